"""Validation and conversion of NumPy arrays, and of pandas, polars and Arrow data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lastmove._base.output.formatting import format_item_name, format_repr
from lastmove._base.validation.scalars import (
    make_missing_value_error,
    make_too_long_error,
    validate_dimension_count,
)
from lastmove._core import MAX_LENGTH


def convert_to_array(
    value: Any, name: str, dimension_count: int | None = None, column_index: Sequence[int] = ()
) -> NDArray[Any]:
    """Convert `value` to an array of integers, or of objects that the caller must validate.

    `column_index` is the index of `value` in its data frame, for error messages.
    """

    def format_first_match(mask: NDArray[np.bool_]) -> str:
        first_index = map(int, np.unravel_index(mask.argmax(), mask.shape))
        return format_item_name(name, (*first_index, *column_index))

    # Check nulls first: conversion turns them into floats, or even into other integers.
    if _has_nulls(value):
        raise make_missing_value_error(format_first_match(np.asarray(value.is_null())), "null")
    # A polars struct has columns like a data frame, and NumPy would cast its bools to integers.
    is_struct = type(getattr(value, "dtype", None)).__name__ == "Struct"
    if is_struct:
        array = convert_data_frame_to_array(value.struct.unnest(), name)
    else:
        array = _convert_unchecked(value)
    if dimension_count is not None:
        validate_dimension_count(array.ndim, dimension_count, name)
    if array.size > MAX_LENGTH:
        raise make_too_long_error(name)
    if array.size == 0:
        return np.empty(array.shape, np.int64)
    if array.dtype.kind in "iuOf" and hasattr(type(value), "filled") and np.ma.is_masked(value):
        raise make_missing_value_error(format_first_match(np.ma.getmaskarray(value)), "masked")
    if array.dtype.kind in "iuO":
        return array
    if array.dtype.kind == "f" and np.isnan(array.min()):
        raise make_missing_value_error(format_first_match(np.isnan(array)), "NaN or NA")
    if getattr(getattr(value, "dtype", None), "kind", None) in ("i", "u"):
        # NumPy converted a sparse uint64 column with a signed fill value to floats.
        return _make_object_array(list(value))
    hint = "; convert whole numbers with .astype(int)" if array.dtype.kind == "f" else ""
    item_name = format_item_name(name, (*[0] * array.ndim, *column_index))
    raise TypeError(
        f"{item_name} is {format_repr(array.item(0))}, "
        f"but it must be an integer, not {array.dtype}{hint}"
    )


def convert_data_frame_to_array(frame: Any, name: str) -> NDArray[Any]:
    """Convert a pandas, polars or Arrow table to a 2-D array of integers or objects."""
    if not hasattr(type(frame), "shape"):
        raise TypeError(
            f"{name} is a {type(frame).__name__}, but it must be a frame that holds its data"
        )
    if math.prod(frame.shape) > MAX_LENGTH:
        raise make_too_long_error(name)
    if hasattr(type(frame), "iloc"):
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iu" for dtype in set(frame.dtypes)):
            array = np.asarray(frame)
            if array.dtype.kind in "iu":
                return array
        columns = [column for _, column in frame.items()]
    else:
        columns = frame.get_columns() if hasattr(type(frame), "get_columns") else frame.columns
    # Convert by column: a single conversion would accept bools, and round int64 mixed with uint64.
    arrays = [convert_to_array(column, name, 1, [index]) for index, column in enumerate(columns)]
    common_dtype = np.result_type(np.uint8, *{array.dtype for array in arrays})
    stacked = np.empty(
        frame.shape, common_dtype if common_dtype.kind in "iu" else object, order="F"
    )
    for index, array in enumerate(arrays):
        stacked[:, index] = array
    return stacked


def _make_object_array(items: Sequence[object]) -> NDArray[np.object_]:
    """Return a 1-D object array of `items`, without converting them or unpacking nested ones."""
    return np.fromiter(items, object, len(items))


def _has_nulls(value: Any) -> bool:
    if not hasattr(type(value), "null_count"):
        return False
    return bool(value.null_count() if callable(value.null_count) else value.null_count)


def _convert_unchecked(value: Any) -> NDArray[Any]:
    to_list = getattr(type(value), "to_pylist", None) or getattr(type(value), "to_list", None)
    if to_list and "Struct" in repr(getattr(value, "dtype", None)):
        return _make_object_array(to_list(value))
    try:
        array = np.asarray(value)
    except Exception:
        # NumPy has no 128-bit integers, and each library raises a different exception for them.
        if to_list is None:
            raise
        return _make_object_array(to_list(value))
    # In a column of lists, one null would turn every row into floats.
    return _make_object_array(to_list(value)) if to_list and array.dtype == object else array
