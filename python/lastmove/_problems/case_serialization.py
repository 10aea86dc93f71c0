"""Measurement of a user-supplied case, and its serialization as input text."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

from lastmove._base.output.formatting import format_repr

_TEXT_TYPES = str | bytes | bytearray


def convert_lists_to_tuples(case: Any) -> Any:
    """Convert lists to tuples at any depth: a `Game` needs hashable states."""
    return tuple(map(convert_lists_to_tuples, case)) if type(case) in (list, tuple) else case


def compute_case_length(case: Any) -> int:
    """Return the length of the longest list, tuple or string in `case`, and at least 1."""
    if isinstance(case, _TEXT_TYPES):
        return max(1, len(case))
    if not _is_sequence(case):
        return 1
    is_flat = all(issubclass(item_type, Number) for item_type in set(map(type, case)))
    return max([1, len(case)] if is_flat else [len(case), *map(compute_case_length, case)])


def count_numeric_fields(case: Any) -> int | None:
    """Return 1 for a number, the length of a tuple of numbers, and otherwise None."""
    fields = case if isinstance(case, tuple) else (case,)
    return len(fields) if all(isinstance(field, Number) for field in fields) else None


def format_write_result(result: Any, case: Any) -> str:
    """Convert `result`, the string or lines that `write` returned for `case`, to input text."""
    if isinstance(result, str):
        return result.removesuffix("\n")
    if not _is_sequence(result) or None in (lines := list(map(_try_format_line, result))):
        raise TypeError(
            f"write gave {format_repr(result)} for {format_repr(case, 60)}, but it must give a "
            "str, or a list of lines: each a number, a string or a sequence of them"
        )
    return "\n".join(map(str, lines))


def serialize_as_line(case: Any) -> str:
    """Format a number, a string or a flat sequence as one line. Raise TypeError for the rest."""
    if (line := _try_format_line(case)) is None:
        raise TypeError(
            f"the case {format_repr(case, 60)} is not a number, a string or a flat list of them; "
            "give Problem a function that writes it, as write="
        )
    return line


def serialize_arguments(case: Any) -> Any:
    """Return `case` as one line if it is flat, else unchanged, to be written one item per line."""
    return case if (line := _try_format_line(case)) is None else line


def _try_format_line(value: Any) -> str | None:
    """Join the items of `value` with spaces. Return None unless all are numbers or text."""
    items = value if _is_sequence(value) else [value]
    item_types = set(map(type, items))
    if not all(issubclass(item_type, _TEXT_TYPES | Number) for item_type in item_types):
        return None
    return " ".join(
        item.decode() if isinstance(item, bytes | bytearray) else str(item) for item in items
    )


def _is_sequence(value: Any) -> bool:
    """Whether `value` is a sequence or an array, other than text."""
    is_sequence = isinstance(value, Sequence) or getattr(value, "ndim", 0) >= 1
    return is_sequence and not isinstance(value, _TEXT_TYPES)
