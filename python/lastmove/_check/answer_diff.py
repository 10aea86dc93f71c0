"""Excerpts of two long text answers, around their first difference."""

from typing import NamedTuple

from lastmove._base.output.diff import count_common_prefix
from lastmove._base.output.formatting import escape_unprintable

MAX_ANSWER_WIDTH = 70
"""The length of the longest answer that fits on one line of a report."""
_CONTEXT_WIDTH = 20
"""The maximum number of characters shown on each side of the differing token."""
_MAX_TOKEN_WIDTH = 2 * _CONTEXT_WIDTH


class AnswerDiff(NamedTuple):
    location: str
    """Where the answers first differ, such as "word 3" or "word 3, character 25"."""
    expected_excerpt: str
    actual_excerpt: str


def diff_answers(expected: str, actual: str) -> AnswerDiff | None:
    """Locate the first difference. Return None if both answers are short or have equal tokens."""
    expected = " ".join(expected.split())
    actual = " ".join(actual.split())
    if max(len(expected), len(actual)) <= MAX_ANSWER_WIDTH or expected == actual:
        return None
    # The trailing space terminates the last token, so that it differs from a longer token.
    prefix_length = count_common_prefix(f"{expected} ", f"{actual} ")
    common_prefix = f"{expected} "[:prefix_length]
    start = common_prefix.rfind(" ") + 1
    location = f"word {common_prefix.count(' ') + 1:,}"
    offset_in_token = prefix_length - start
    if offset_in_token > _CONTEXT_WIDTH:
        location += f", character {offset_in_token + 1:,}"
        start = prefix_length
    return AnswerDiff(location, _format_excerpt(expected, start), _format_excerpt(actual, start))


def _format_excerpt(text: str, start: int) -> str:
    """Return the token at index `start` of `text` in brackets, with context on both sides."""
    token = text[start : start + _MAX_TOKEN_WIDTH].partition(" ")[0]
    end = start + len(token)
    before = f"{text} "[:start]
    after = text[end:]
    if len(before) > _CONTEXT_WIDTH:
        before = "..." + _drop_leading_partial_token(before[-_CONTEXT_WIDTH:])
    if len(after) > _CONTEXT_WIDTH:
        reversed_after = after[:_CONTEXT_WIDTH][::-1]
        after = _drop_leading_partial_token(reversed_after)[::-1] + "..."
    return escape_unprintable(f"{before}[{token or 'nothing'}]{after}")


def _drop_leading_partial_token(text: str) -> str:
    """Return `text` from its first space, if any: a truncated number looks like another number."""
    return text[max(text.find(" "), 0) :]
