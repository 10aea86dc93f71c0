"""Errors and warnings about a user's rules and states, which the Rust core reports."""

import dataclasses
import itertools
import math
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from numbers import Real
from typing import Any

from lastmove._base.output.formatting import format_repr
from lastmove._core import LimitError, Sum

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_MAX_INSPECTED_ITEMS = 1000
_MAX_CELL_VALUE = 9  # A smaller increase may be a mark on a board.
_NOISE_DIVISOR = 10  # The peaks of two samples of a bounded game may differ by 10%.
_IDENTITY_EQ: Any = object.__eq__
_REAL: Any = Real
_MISSING_BOUND_HINT = "does the rule lack a bound?"


def make_unhashable_error(state: Any) -> TypeError:
    hint = "use a tuple for a list, and a frozenset for a set"
    queue = [state]
    for item in itertools.islice(queue, _MAX_INSPECTED_ITEMS):
        if isinstance(item, tuple):
            queue += item
        elif dataclasses.is_dataclass(item) and type(item).__hash__ is None:
            hint = f"declare {type(item).__name__} with @dataclass(frozen=True)"
            break
    return TypeError(f"the state {format_repr(state)} is not hashable; {hint}")


def make_limit_error(
    limit_description: str, parameter: str, start_state: Any, sample_states: list[Any]
) -> LimitError:
    """Build the error for a search from `start_state` that exceeded a limit.

    `parameter` is the parameter of `Game` that sets the limit, or "" if none does.
    `sample_states` ends with the last three states discovered.
    """
    parameter_note = f", the limit set by {parameter}" if parameter else ""
    sentences = [f"the game would hold more than {limit_description}{parameter_note}."]
    if last_states := sample_states[-3:]:
        state_reprs = ", ".join(format_repr(state, 60) for state in last_states)
        sentences.append(f"The last states found: {state_reprs}.")
        leaves = [
            list(itertools.islice(_flatten_state(state), _MAX_INSPECTED_ITEMS))
            for state in (start_state, *sample_states)
        ]
        sentences += filter(None, [_make_equality_hint(leaves), _make_bound_hint(leaves)])
    if parameter:
        sentences.append(f"If the rule is right, raise the limit: Game(moves, {parameter}=...)")
    return LimitError(" ".join(sentences))


def _make_equality_hint(leaves: list[list[Any]]) -> str | None:
    types = {id(x): type(x) for row in leaves for x in row if type(x).__eq__ is _IDENTITY_EQ}
    for cls, instance_count in Counter(types.values()).items():
        # Shared constants, such as None or enum members, have few instances.
        if instance_count > len(leaves) // 2:
            hint = "define __eq__ and __hash__, or use @dataclass(frozen=True)"
            return f"{cls.__name__} has no __eq__, so each instance is a new state: {hint}."
    return None


def _make_bound_hint(leaves: list[list[Any]]) -> str | None:
    rows = [[int(x) for x in row if isinstance(x, _REAL) and abs(x) < math.inf] for row in leaves]
    min_value = min(itertools.chain(*rows[-3:]), default=0)
    if min_value < 0 <= min(rows[0], default=0):
        return f"A number ran below zero, to {format_repr(min_value)}: {_MISSING_BOUND_HINT}"
    increases = [(new - old, new) for row in rows for old, new in zip(rows[0], row, strict=False)]
    increase, number = max(increases, default=(0, 0))
    # In a bounded game, the sum of a state's numbers peaks in the first half of the search.
    totals = [sum(row) - sum(rows[0]) for row in rows]
    early_peak = max(totals[: len(totals) // 2])
    if increase > _MAX_CELL_VALUE and max(totals) > early_peak + early_peak // _NOISE_DIVISOR:
        return f"A number kept rising, to {format_repr(number)}: {_MISSING_BOUND_HINT}"
    return None


def _flatten_state(state: Any, max_depth: int = 4) -> Iterator[Any]:
    if dataclasses.is_dataclass(state) and type(state).__eq__ is not _IDENTITY_EQ:
        state = tuple(getattr(state, f.name, None) for f in dataclasses.fields(state) if f.compare)
    if isinstance(state, tuple | frozenset | Sum) and max_depth:
        for item in itertools.islice(state, _MAX_INSPECTED_ITEMS):
            yield from _flatten_state(item, max_depth - 1)
    else:
        yield state


def warn_if_dict_values_are_states(state: Any, moves: dict[Any, Any]) -> bool:
    """Warn if the values of `moves` appear to be states, not weights. Return whether it warned."""
    state_types = (type(state), Sum)
    if not moves or any(type(value) not in state_types for value in moves.values()):
        return False
    if all(type(key) in state_types for key in moves) and len(set(map(id, moves.values()))) == 1:
        return False
    frame = sys._getframe()  # noqa: SLF001
    stack_level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_DIRECTORY):
        frame = frame.f_back
        stack_level += 1
    warnings.warn(
        f"moves({format_repr(state, 40)}) returned the dict {format_repr(moves, 80)}, "
        "so its keys are the next states. If its values are, return its .values(); "
        "to keep the keys without this warning, return its .keys()",
        stacklevel=stack_level,
    )
    return True
