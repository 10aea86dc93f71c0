"""Formats and parses the messages that a `Formula` stores about its out-of-sample test.

Pickles hold these messages as text, so the parsers must accept those of every released version.
"""

import re

_COUNTEREXAMPLE_PATTERN = r"Wrong at (.*), (?:where|which) "
_UNTESTED_PREFIX = "Not tested"


def format_counterexample_message(state_repr: str, expected_result: str, coverage_gap: str) -> str:
    return (
        f"Wrong at {state_repr}, where your function says that {expected_result}. "
        f"If that state is part of the problem, tabulate {coverage_gap}. "
        "If not, leave it out with guess(where=...)."
    )


def parse_counterexample_state(message: str) -> str | None:
    """Return the `state_repr` in a counterexample message, or None for any other `message`."""
    match = re.match(_COUNTEREXAMPLE_PATTERN, message)
    return match[1] if match else None


def format_untested_message(reason: str) -> str:
    return f"{_UNTESTED_PREFIX} past the table, {reason}."


def is_untested_message(message: str) -> bool:
    return message.startswith(_UNTESTED_PREFIX)
