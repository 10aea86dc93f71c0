"""Formats the difference between two states, which may be shorter than either state."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from typing import Any

from lastmove._base.output.formatting import (
    MAX_STATE_WIDTH,
    Label,
    escape_unprintable,
    get_arrow_symbol,
    make_repr_label,
)
from lastmove._core import Sum

_MAX_DEPTH = 6
# This many changes already exceed `MAX_STATE_WIDTH`.
_MAX_CHANGES = MAX_STATE_WIDTH // 8
_BOARD_SIDE_LENGTHS = range(2, 13)


def format_diff(before: Any, after: Any, path: str = "", depth: int = 0) -> Label:
    """Returns the shortest complete description, such as `[2]: 5 → 3`, or else a truncated one.

    `path` locates the two values inside their states, as in `.piles[2]`.
    """
    replacement = _format_replacement(path, before, after)
    candidates = [replacement]
    if type(before) is type(after) and depth < _MAX_DEPTH:
        if items := _find_differing_items(before, after):
            diffs = [format_diff(old, new, path + suffix, depth + 1) for suffix, old, new in items]
            candidates.append(_join_labels(diffs))
        if isinstance(before, str | tuple | Sum):
            if slice_diff := _format_slice_diff(path, before, after):
                candidates.append(slice_diff)
        elif isinstance(before, Set):
            candidates.append(_format_set_diff(path, before, after))
        elif type(before) is int and not replacement.is_complete:
            sign = "+" if after > before else "-"
            candidates.append(_format_value(f"{path} {sign}", abs(after - before)))
    complete = [
        label
        for label in candidates
        if label.is_complete and 0 < len(label.text) <= MAX_STATE_WIDTH
    ]
    fallback = Label(replacement.text, is_complete=False)
    return min(complete, key=lambda label: len(label.text), default=fallback)


def _find_differing_items(before: Any, after: Any) -> list[tuple[str, Any, Any]]:
    """Returns `(path suffix, old, new)` for up to `_MAX_CHANGES` items of two values of a type."""
    items: Iterable[tuple[str, Any, Any]] = ()
    if dataclasses.is_dataclass(before) and before.__dataclass_params__.eq:  # type: ignore[union-attr]
        names = [field.name for field in dataclasses.fields(before) if field.compare]
        items = ((f".{name}", getattr(before, name), getattr(after, name)) for name in names)
    elif isinstance(before, str | tuple | Sum) and len(before) == len(after):
        if hasattr(before, "_fields"):
            suffixes = (f".{name}" for name in before._fields)
        else:
            suffixes = (f"[{index}]" for index in itertools.count())
        items = zip(suffixes, before, after, strict=False)
    differing = ((suffix, old, new) for suffix, old, new in items if old != new)
    return list(itertools.islice(differing, _MAX_CHANGES))


def _format_slice_diff(path: str, before: Any, after: Any) -> Label | None:
    """Describes the slice that differs. Returns None if at most one item was replaced."""
    start = count_common_prefix(before, after)
    suffix_length = count_common_prefix(before[start:][::-1], after[start:][::-1])
    old = before[start : len(before) - suffix_length]
    new = after[start : len(after) - suffix_length]
    if len(old) == len(new) <= 1:
        return None
    return _format_replacement(f"{path}[{start}:{start + len(old)}]", old, new)


def _format_set_diff(path: str, before: Set[Any], after: Set[Any]) -> Label:
    items_by_suffix = {" out": set(before - after), " in": set(after - before)}
    labels = [
        _format_value(f"{path} ", items, suffix)
        for suffix, items in items_by_suffix.items()
        if items
    ]
    return _join_labels(labels)


def count_common_prefix(left: Sequence[Any], right: Sequence[Any]) -> int:
    """Returns the number of leading items that are equal in `left` and `right`."""
    mismatches = (index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(mismatches, min(len(left), len(right)))


def _format_replacement(path: str, old: Any, new: Any) -> Label:
    labels = [_format_value(f"{path}: " if path else "", old), _format_value("", new)]
    return _join_labels(labels, f" {get_arrow_symbol()} ")


def _format_value(prefix: str, value: Any, suffix: str = "") -> Label:
    text, is_complete = make_repr_label(value, MAX_STATE_WIDTH)
    return Label(prefix.lstrip() + text + suffix, is_complete)


def _join_labels(labels: list[Label], separator: str = " and ") -> Label:
    text = separator.join(label.text for label in labels)
    return Label(text, all(label.is_complete for label in labels))


def format_relative_to(state: Any, baseline: Any, baseline_name: str) -> str:
    """Returns the `repr` of `state` or, if that is truncated, its difference from `baseline`."""
    text, is_complete = make_repr_label(state, MAX_STATE_WIDTH)
    if is_complete or state == baseline:
        return text
    diff = format_diff(baseline, state)
    return f"{baseline_name}, but {diff.text}" if diff.is_complete else text


def disambiguate_labels(labels: Iterable[str]) -> list[str]:
    """Appends `#1`, `#2` and so on to each label that occurs more than once."""
    labels = list(labels)
    total_counts = Counter(labels)
    running_counts: Counter[str] = Counter()
    result = []
    for label in labels:
        running_counts[label] += 1
        result.append(label if total_counts[label] == 1 else f"{label} #{running_counts[label]}")
    return result


def format_board_rows(state: Any) -> list[str]:
    """Returns the rows of a small board of characters or digits, or [] for any other state."""
    if type(state) is not tuple or len(state) not in _BOARD_SIDE_LENGTHS:
        return []
    if not all(type(row) in (str, tuple) and len(row) == len(state[0]) for row in state):
        return []
    if len(state[0]) not in _BOARD_SIDE_LENGTHS:
        return []
    cells = [cell for row in state for cell in row]
    is_text = all(type(cell) is str and len(cell) == 1 for cell in cells)
    # Pairs of numbers are more often coordinates than rows.
    is_digits = len(state[0]) > 2 and all(type(cell) is int and -9 <= cell <= 9 for cell in cells)
    if not (is_text or is_digits):
        return []
    rows = [[escape_unprintable(str(cell)).replace(" ", "␣") for cell in row] for row in state]
    width = max(len(text) for row in rows for text in row)
    # A browser does not collapse no-break spaces, so columns stay aligned around a -1.
    return [" ".join(text.rjust(width, "\xa0") for text in row) for row in rows]
