"""Solve many games at once. Each result is a NumPy bool: True if Alice, moving first, wins.

>>> from lastmove import batch
>>> batch.divisor_alice_wins([1, 2, 3]).tolist()
[False, True, False]
"""

from __future__ import annotations

import itertools
from array import ArrayType
from collections.abc import Iterable, Sized
from typing import Any, Literal, SupportsIndex

try:
    import numpy as np
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "lastmove.batch needs NumPy. Install the extra lastmove[numpy]: "
        'in a clone, pip install ".[numpy]"; or just pip install numpy',
        name="numpy",
    ) from error
from numpy.typing import ArrayLike, NDArray

import lastmove._core as _core
from lastmove._base.output import formatting
from lastmove._base.tracebacks import hide_internal_frames
from lastmove._base.validation import arrays, scalars

__all__ = ["divisor_alice_wins", "piles_alice_wins"]

_MAX_DIMENSIONS = 32
_CHUNK_SIZE = 1 << 16


@hide_internal_frames
def divisor_alice_wins(ns: ArrayLike | Iterable[Any]) -> NDArray[np.bool_]:
    """Return `divisor_game(n)` for each n, in an array of the same shape.

    Args:
        ns: An integer array, a DataFrame or its column, or a flat or nested sequence.

    Raises:
        TypeError, ValueError: An item is not an integer, or is below 1. The message has its index.

    >>> divisor_alice_wins([[1, 2], [4, 5]]).tolist()
    [[False, True], [True, False]]
    """
    array = _try_convert_to_array(ns, "ns")
    if array is None:
        items, shape = _flatten_nested_sequence(ns)
        results = _core.evaluate_divisor_games(
            items, lambda index: _format_ns_item_name(index, shape)
        )
        return results.reshape(shape)
    order: Literal["C", "F"] = "F" if array.flags.fnc else "C"

    def evaluate_chunk(chunk: object, start: int) -> NDArray[np.bool_]:
        return _core.evaluate_divisor_games(
            chunk, lambda index: _format_ns_item_name(start + index, array.shape, order)
        )

    if array.ndim == 1 or array.flags.forc:
        return evaluate_chunk(array.reshape(-1, order=order), 0).reshape(array.shape, order=order)
    # Flattening a non-contiguous `array` would copy all of it, and Ctrl-C cannot interrupt that.
    results = np.empty(array.size, bool)
    chunks = np.nditer(
        array, ["buffered", "external_loop", "refs_ok"], order="C", buffersize=_CHUNK_SIZE
    )
    for chunk in chunks:
        start = chunks.iterindex
        results[start : start + len(chunk)] = evaluate_chunk(chunk, start)
    return results.reshape(array.shape)


@hide_internal_frames
def piles_alice_wins(rows: ArrayLike | Iterable[Iterable[SupportsIndex]]) -> NDArray[np.bool_]:
    """Return whether Alice wins the piles game on each row.

    Args:
        rows: A 2-D integer array, a DataFrame, or a sequence of rows that may differ in length. Do
            not pad a row of one pile with zeros: Alice wins `[4]`, but loses `[4, 0]`.

    Raises:
        TypeError, ValueError: As for `piles_winner`, with the row and column of the bad item.

    >>> piles_alice_wins([[2, 1, 1], [4], [4, 0]]).tolist()
    [True, True, False]
    """
    array = _try_convert_to_array(rows, "rows")
    if array is None:
        scalars.validate_sequence(rows, "rows", "a sequence of rows")
        return _core.evaluate_piles_games(rows)
    is_ragged = array.ndim == 1 and (array.dtype == object or array.size == 0)
    if not is_ragged:
        scalars.validate_dimension_count(array.ndim, 2, "rows")
    return _core.evaluate_piles_games(array)


def _try_convert_to_array(value: object, name: str) -> NDArray[Any] | None:
    """Return `value` as an array, or None if it is not array-like, such as an iterator."""
    if scalars.is_data_frame(value):
        return arrays.convert_data_frame_to_array(value, name)
    is_shaped_memoryview = isinstance(value, memoryview) and value.ndim != 1
    if is_shaped_memoryview or scalars.is_numpy_convertible(value):
        return arrays.convert_to_array(value, name)
    return None


def _flatten_nested_sequence(ns: Any) -> tuple[Any, tuple[int, ...]]:
    """Return the items of the nested sequence `ns` as one flat iterable, and the shape of `ns`.

    `np.asarray` is not used, since it converts bools to integers and large integers to floats.
    """
    if not scalars.is_iterable(ns):
        return [ns], ()
    scalars.validate_sequence(ns, "ns", "integers")
    items = iter(ns)
    head = list(itertools.islice(items, 1))
    if type(ns) not in (list, tuple, ArrayType, memoryview):
        ns = itertools.chain(head, items)  # Other types may support only one iteration.
    shape = [-1]  # An iterator's length is unknown until it is exhausted.
    row_lengths = _infer_shape(head[0]) if head else []
    for length in row_lengths:
        flattened_items: list[Any] = []
        for index, row in enumerate(ns):
            if type(row) not in (list, tuple) or len(row) != length:
                _validate_row(row, length, _format_ns_item_name(index, shape))
            flattened_items.extend(row)
        ns = flattened_items
        shape = [index + 1, length] if len(shape) == 1 else [*shape, length]
    return ns, tuple(shape)


def _infer_shape(item: Any) -> list[int]:
    """Return `[len(item), len(item[0]), ...]`, stopping at the first scalar."""
    lengths: list[int] = []
    while _is_row(item):
        scalars.validate_length(item, "ns")
        lengths.append(len(item))
        if len(lengths) == _MAX_DIMENSIONS:
            raise ValueError(f"ns has more than {_MAX_DIMENSIONS} dimensions")
        item = next(iter(item), None)
    return lengths


def _is_row(item: object) -> bool:
    is_scalar = isinstance(item, str | bytes) or getattr(item, "ndim", None) == 0
    return isinstance(item, Sized) and not is_scalar


def _validate_row(row: Any, expected_length: int, name: str) -> None:
    if row is None or _is_row(row):
        scalars.validate_sequence(row, name, "a row of integers")
    if not _is_row(row) or len(row) != expected_length:
        raise ValueError(
            f"{name} is {formatting.format_repr(row)}, but it must have {expected_length} items "
            "like the first row, so that the result has a shape"
        )


def _format_ns_item_name(flat_index: int, shape: Any, order: Literal["C", "F"] = "C") -> str:
    indices = [flat_index] if len(shape) == 1 else np.unravel_index(flat_index, shape, order)
    return formatting.format_item_name("ns", map(int, indices))
