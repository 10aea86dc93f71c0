"""Validation of inputs other than an exact `int`, `list`, `tuple` or integer array.

The Rust core extracts those types itself, and checks the range of every integer.
"""

import mmap
import operator
import sys
from collections import UserString
from collections.abc import Iterable, Mapping, Set, Sized
from typing import Any

from lastmove._base.output.formatting import format_repr
from lastmove._core import MAX_LENGTH, LimitError

INTEGER_SEQUENCE_DESCRIPTION = "a sequence of integers"


def convert_to_int(value: Any, name: str) -> int:
    """Convert `value` to an exact `int`. Raise TypeError for a bool or a non-integer."""
    if _is_missing(value):
        raise make_missing_value_error(name, format_repr(value))
    # In older NumPy versions, `bool_` also has `__index__`.
    is_bool = isinstance(value, (bool, getattr(sys.modules.get("numpy"), "bool_", bool)))
    if is_bool or not hasattr(type(value), "__index__"):
        raise _make_non_integer_error(value, name)
    try:
        return operator.index(value)
    except TypeError as error:
        raise _make_non_integer_error(value, name) from error


def convert_to_limit(value: Any, name: str, maximum: int) -> int:
    """Convert `value` to a positive `int`, clamped to `maximum`."""
    if (limit := convert_to_int(value, name)) < 1:
        raise ValueError(f"{name} is {format_repr(limit)}, but it must be at least 1")
    return min(limit, maximum)


def validate_sequence(value: Any, name: str, expected: str) -> None:
    """Raise if `value` is not iterable, is too long, or would yield the wrong items.

    `expected` describes a valid value in the error message.
    """
    if _is_missing(value):
        raise make_missing_value_error(name, format_repr(value))
    if is_data_frame(value):
        raise TypeError(
            f"{name} is a {type(value).__name__}, but it must be {expected}; "
            "pick a column, or use lastmove.batch for a game per row"
        )
    if isinstance(value, str | UserString | bytes | bytearray):
        hint = "; for text, use [int(word) for word in text.split()]"
    elif is_raw_bytes(value):
        raise TypeError(f"{name} is a view of bytes, but it must be {expected}")
    elif isinstance(value, Set | Mapping):
        hint = f"; a {type(value).__name__} does not give its values in order"
    elif is_iterable(value):
        validate_length(value, name)
        return
    elif expected == INTEGER_SEQUENCE_DESCRIPTION and hasattr(type(value), "__index__"):
        hint = f"; for one pile, write [{format_repr(value)}]"
    else:
        hint = ""
    raise TypeError(f"{name} is {format_repr(value)}, but it must be {expected}{hint}")


def validate_length(value: object, name: str) -> None:
    try:
        exceeds_length_range = isinstance(value, Sized) and len(value) > MAX_LENGTH
    except OverflowError:
        exceeds_length_range = True
    except TypeError:  # A 0-dimensional array has no length.
        return
    if exceeds_length_range:
        raise make_too_long_error(name)


def validate_dimension_count(actual: int, expected: int, name: str) -> None:
    if actual != expected:
        hint = "; use lastmove.batch for a game per row" if (actual, expected) == (2, 1) else ""
        raise ValueError(
            f"{name} is {actual}-dimensional, but it must be {expected}-dimensional{hint}"
        )


def make_too_long_error(name: str) -> LimitError:
    return LimitError(f"{name} has more than {MAX_LENGTH:,} items, which is the limit")


def make_missing_value_error(name: str, value_repr: str) -> TypeError:
    return TypeError(f"{name} is {value_repr}: a value is missing")


def is_iterable(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        return False
    return isinstance(value, Iterable) or hasattr(type(value), "__getitem__")


def is_raw_bytes(value: Any) -> bool:
    """Whether `value` is a buffer of untyped bytes, as opposed to an array of 8-bit integers."""
    try:
        view = memoryview(value)
    except (TypeError, ValueError, BufferError):
        return False
    if isinstance(view.obj, bytes | bytearray | mmap.mmap):
        return view.format in ("B", "c")  # Any other format is a deliberate cast.
    is_array = hasattr(view.obj, "itemsize") or hasattr(view.obj, "_type_")
    return view.itemsize == 1 and not is_array


def is_data_frame(value: object) -> bool:
    # Check the type, because a Series exposes its index labels as instance attributes.
    return hasattr(type(value), "columns")


def is_numpy_convertible(value: object) -> bool:
    """Whether NumPy is installed and `value` implements `__array__`."""
    if not hasattr(type(value), "__array__"):
        return False
    try:
        import numpy  # noqa: F401
    except ImportError:
        return False
    return True


def _is_missing(value: Any) -> bool:
    cls = type(value)
    if value is None or cls.__name__ in ("NAType", "NaTType"):
        return True
    if cls.__module__ == "pyarrow.lib":
        return getattr(value, "is_valid", None) is False
    numpy_ma = sys.modules.get("numpy.ma")
    numpy = sys.modules.get("numpy")
    if numpy_ma and isinstance(value, numpy_ma.MaskedArray):
        return bool(value.ndim == 0 and numpy_ma.is_masked(value))
    is_float = isinstance(value, float) or (numpy and isinstance(value, numpy.floating))
    return bool(is_float and value != value)


def _make_non_integer_error(value: object, name: str) -> TypeError:
    is_convertible = isinstance(value, str) or (isinstance(value, float) and value.is_integer())
    hint = "; convert it with int()" if is_convertible else ""
    if name == "n" and is_iterable(value) and not isinstance(value, str | bytes):
        hint = "; for many numbers, use lastmove.batch.divisor_alice_wins"
    return TypeError(
        f"{name} is {format_repr(value)}, but it must be an integer, "
        f"not {type(value).__name__}{hint}"
    )


def unwrap_numpy_scalar(value: Any) -> Any:
    """Return the Python item of a NumPy scalar or 0-d array, and any other `value` unchanged."""
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0
    return value.item() if is_scalar else value
