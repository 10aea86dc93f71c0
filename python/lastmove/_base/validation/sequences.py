"""Conversion of any container of integers to a type that the Rust core can read."""

from collections.abc import Iterable
from typing import Any

from lastmove._base.validation.scalars import (
    INTEGER_SEQUENCE_DESCRIPTION,
    is_numpy_convertible,
    validate_dimension_count,
    validate_sequence,
)


def convert_to_buffer_or_iterator(value: Any, name: str) -> Iterable[Any]:
    """Return `value` as a 1-D buffer if possible, and otherwise as an iterator."""
    validate_sequence(value, name, INTEGER_SEQUENCE_DESCRIPTION)
    if is_numpy_convertible(value):
        from lastmove._base.validation.arrays import convert_to_array

        array = convert_to_array(value, name, dimension_count=1)
        return iter(array) if array.dtype == object else array
    try:
        view = memoryview(value)
    except (TypeError, ValueError, BufferError):
        items: Iterable[Any] = iter(value)
        return items
    validate_dimension_count(view.ndim, 1, name)
    return view
