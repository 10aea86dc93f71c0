"""Conjectured periods of a table's values. The results are not proved."""

from collections.abc import Hashable, Iterable

from lastmove._core import guess_period


def guess_value_period(values: Iterable[Hashable]) -> tuple[int, int] | None:
    """Return `(preperiod, period length)` if `values` ends in a repeating pattern, else None."""
    value_ids: dict[Hashable, int] = {}
    return guess_period([value_ids.setdefault(value, len(value_ids)) for value in values])
