"""Formats values as text of bounded width, for messages and labels."""

import itertools
import math
import re
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

MAX_STATE_WIDTH = 200
"""A state whose `repr` has more characters than this is truncated."""
_MAX_EXAMPLES = 3
_MAX_DEPTH = 12
_MAX_DIGITS = 40
EXACT_INT_LIMIT: int = 10**_MAX_DIGITS
"""In a narrow label, an integer of at least this magnitude is shown in scientific notation."""
_STRING_OR_NUMBER = rf"'[^']*'|(?P<number>(?<!\d)-?\d{{1,{_MAX_DIGITS}}}(?!\d))"
# Spaces that must stay visible: in string literals and, for a custom `repr`, at an end or in runs.
_SIGNIFICANT_SPACES = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|^ +| +$| {2,}"""

_symbols = ContextVar("symbols", default=(" ", "->"))


@contextmanager
def use_symbols(space: str = "␣", arrow: str = "→") -> Iterator[None]:
    """Sets the symbols for a significant space and for a move, until the block exits.

    The defaults are for HTML and SVG, where a browser collapses spaces. Outside the block the
    symbols are ASCII, which a pipe's encoding may require.
    """
    token = _symbols.set((space, arrow))
    try:
        yield
    finally:
        _symbols.reset(token)


def get_arrow_symbol() -> str:
    return _symbols.get()[1]


class _BoundedRepr(reprlib.Repr):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.maxlevel = _MAX_DEPTH
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = width // 3
        self.maxstring = self.maxother = width
        self.is_truncated = False
        self._exact_int_limit = 10**width if width >= MAX_STATE_WIDTH else EXACT_INT_LIMIT
        self._remaining_width = width

    def repr1(self, x: Any, level: int) -> str:
        self._remaining_width -= 1  # Each value takes at least one character.
        return super().repr1(x, level if self._remaining_width > 0 else 0)

    @property
    def fillvalue(self) -> str:
        self.is_truncated = True  # reprlib reads `fillvalue` only when it truncates.
        return "..."

    @fillvalue.setter
    def fillvalue(self, _: str) -> None:
        pass

    def repr_Sum(self, components: Any, level: int) -> str:
        if type(components).__module__ != "lastmove":
            return self.repr_instance(components, level)
        return f"Sum({self.repr_list(list(components[: self.maxlist + 1]), level)[1:-1]})"

    def repr_int(self, x: int, level: int) -> str:
        if abs(x) < self._exact_int_limit:
            return repr(x)
        self.is_truncated = True
        # `repr` of a very long integer is slow, or raises ValueError.
        exponent, fraction = divmod(math.log10(abs(x)), 1)
        mantissa, carry = f"{10**fraction:.2e}".split("e")
        return f"about {'-' if x < 0 else ''}{mantissa}e{int(exponent) + int(carry)}"


class Label(NamedTuple):
    """`is_complete` is False if `text` omits part of the value."""

    text: str
    is_complete: bool = True


def make_repr_label(value: object, width: int) -> Label:
    """Returns a `repr` on one printable line, even if `value.__repr__` raises.

    It has at most `width` characters, unless it is a single number.
    """
    label = _truncate_repr(value, width)
    if not label.is_complete and type(value) in (tuple, list):
        label = _truncate_between_items(value, width) or label
    space, _ = _symbols.get()
    text = re.sub(_SIGNIFICANT_SPACES, lambda match: match[0].replace(" ", space), label.text)
    return Label(text, label.is_complete)


def _truncate_between_items(items: Any, width: int) -> Label | None:
    """Keeps as many complete items from both ends as fit in `width`. Returns None if none fits.

    Truncating inside two items would join their remainders into an item that does not exist.
    """
    opening, closing = "()" if type(items) is tuple else "[]"
    head: list[str] = []
    tail: list[str] = []
    remaining_width = width - len("(...)")
    for count in range(len(items)):
        is_head = count % 2 == 0
        index = len(head) if is_head else -1 - len(tail)
        text, is_complete = _truncate_repr(items[index], width)
        remaining_width -= len(text) + len(", ")
        if remaining_width < 0 or not is_complete:
            body = ", ".join([*head, "...", *reversed(tail)])
            return Label(f"{opening}{body}{closing}", is_complete=False) if count else None
        (head if is_head else tail).append(text)
    body = ", ".join([*head, *reversed(tail)])
    return Label(f"{opening}{body}{closing}")


def _truncate_repr(value: object, width: int) -> Label:
    formatter = _BoundedRepr(width)
    try:
        text = escape_unprintable(formatter.repr(value))
    except Exception:
        return Label(truncate_middle(escape_unprintable(f"<{type(value).__name__}>"), width))
    truncated = truncate_middle(text, width)
    return Label(truncated, is_complete=truncated == text and not formatter.is_truncated)


def format_repr(value: object, width: int = 160) -> str:
    return make_repr_label(value, width).text


def truncate_middle(text: str, width: int) -> str:
    """Keeps both ends, since similar values often differ at the end. Never splits a number."""
    if len(text) <= width:
        return text
    kept_length = width - len("...")
    tail_length = kept_length // 2
    head_end = kept_length - tail_length
    tail_start = len(text) - tail_length
    for token in re.finditer(_STRING_OR_NUMBER, text):
        if token["number"] and token.start() < head_end < token.end():
            head_end = token.start()
        if token["number"] and token.start() < tail_start < token.end():
            tail_start = token.end()
    if head_end == 0 and tail_start == len(text):
        return text
    return f"{text[:head_end]}...{text[tail_start:]}"


def escape_unprintable(text: str) -> str:
    """Escapes the characters that a terminal would interpret, or that are invalid in markup."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def format_item_name(name: str, indices: Iterable[int]) -> str:
    """Returns a subscript expression, such as `rows[2][5]`."""
    return name + "".join(f"[{index}]" for index in indices)


def format_examples(values: Iterable[object]) -> str:
    examples = [format_repr(value, 60) for value in itertools.islice(values, _MAX_EXAMPLES)]
    return f"such as {' or '.join(examples)}" if examples else "and there is none"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
