"""Validation and conversion of integer and sequence arguments."""

import array
import collections
import ctypes
import decimal
import enum
import fractions
import io
import itertools
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastmove import LimitError, Piles, batch, divisor_game, piles_winner, reference
from support.assertions import assert_interruptible
from support.marks import linux_only, make_polars_cases, pl, posix_only
from support.processes import measure_peak_growth_mb, run_python
from support.reference_solvers import compute_piles_winner


class Index:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


def make_unaligned_array(piles):
    return np.array([(1, pile) for pile in piles], dtype=[("pad", "u1"), ("pile", "i8")])["pile"]


CONTAINERS = {
    "tuple": tuple,
    "deque": collections.deque,
    "iterator": iter,
    "dict values": lambda piles: dict(enumerate(piles)).values(),
    "__index__": lambda piles: [Index(pile) for pile in piles],
    "array.array": lambda piles: array.array("q", piles),
    "array.array of bytes": lambda piles: array.array("B", piles),
    "memoryview": lambda piles: memoryview(array.array("H", piles)),
    "ctypes": lambda piles: (ctypes.c_int * len(piles))(*piles),
    "NumPy scalars": lambda piles: list(np.array(piles, "u2")),
    "object array": lambda piles: np.array(piles, object),
    "strided": lambda piles: np.repeat(piles, 3)[::3],
    "reversed": lambda piles: np.array(piles[::-1])[::-1],
    "unaligned": make_unaligned_array,
    "nothing masked": lambda piles: np.ma.array(piles, mask=False),
    "pandas": lambda piles: pd.Series(piles, index=["columns"] * len(piles)),
    "pandas nullable": lambda piles: pd.Series(piles, dtype="Int64"),
    "pandas object": lambda piles: pd.Series(piles, dtype=object),
    "pandas category": lambda piles: pd.Series(piles, dtype="category"),
    "pandas sparse": lambda piles: pd.arrays.SparseArray(np.array(piles, "u8")),
    "ctypes bytes": lambda piles: (ctypes.c_ubyte * len(piles))(*piles),
    **make_polars_cases(
        lambda: {
            "polars": pl.Series,
            "polars Int128": lambda piles: pl.Series(piles, dtype=pl.Int128),
        }
    ),
    "Arrow": pa.array,
    "Arrow chunks": lambda piles: pa.chunked_array([piles[:1], piles[1:]], pa.int16()),
    "Arrow scalars": lambda piles: list(pa.array(piles)),
    **{
        dtype: lambda piles, dtype=dtype: np.array(piles, dtype)
        for dtype in map("".join, itertools.product("<>", "iu", "1248"))
    },
}

INVALID_PILES = [
    ([1, 2, 3, -2], ValueError, "piles[3] is -2, but a pile cannot be negative"),
    ((1, -(10**5000)), ValueError, "piles[1] is about -1.00e5000, but a pile cannot be negative"),
    ([Index(-1)], ValueError, "piles[0] is -1,"),
    (range(2, -5, -1), ValueError, "piles[3] is -1,"),
    (np.array([1, -256], ">i4"), ValueError, "piles[1] is -256,"),
    (np.array([-1], "i1"), ValueError, "piles[0] is -1,"),
    (pd.Series([5, -5], index=[7, 8]), ValueError, "piles[1] is -5,"),
    ([], ValueError, "piles is empty"),
    (range(0), ValueError, "piles is empty"),
    (np.array([]), ValueError, "piles is empty"),
    (np.ones((2, 2), int), ValueError, "piles is 2-dimensional, but it must be 1-dimensional"),
    (np.array(4), ValueError, "piles is 0-dimensional"),
    (memoryview(np.ones((2, 2), int)), ValueError, "piles is 2-dimensional"),
    ([1, True], TypeError, "piles[1] is True, but it must be an integer, not bool"),
    ([1, np.True_], TypeError, "but it must be an integer, not bool"),
    ([4.0], TypeError, "piles[0] is 4.0, but it must be an integer, not float; convert it"),
    (["4"], TypeError, "piles[0] is '4', but it must be an integer, not str"),
    ([[10**5000]], TypeError, "piles[0] is [about 1.00e5000], but it must be an integer"),
    ([np.timedelta64(4, "s")], TypeError, "not timedelta64"),
    (np.array([4.0]), TypeError, "piles[0] is 4.0, but it must be an integer, not float64"),
    (np.array([True]), TypeError, "piles[0] is True, but it must be an integer, not bool"),
    (np.array([4], "m8[ns]"), TypeError, "not timedelta64"),
    (array.array("d", [4]), TypeError, "piles[0] is 4.0"),
    *make_polars_cases(lambda: [(pl.Series([True]), TypeError, "not bool")]),
    (4, TypeError, "piles is 4, but it must be a sequence of integers; for one pile, write [4]"),
    (np.int64(4), TypeError, "for one pile"),
    ("123", TypeError, "piles is '123', but it must be a sequence of integers"),
    (b"123", TypeError, "piles is b'123'"),
    (bytearray(b"123"), TypeError, "piles is bytearray(b'123')"),
    (memoryview(b"123"), TypeError, "piles is a view of bytes"),
    (io.BytesIO(b"2 1 1").getbuffer(), TypeError, "piles is a view of bytes"),
    (pa.py_buffer(b"2 1 1"), TypeError, "piles is a view of bytes"),
    (memoryview(pa.py_buffer(b"2 1 1")), TypeError, "piles is a view of bytes"),
    ([-9999 * 10**50], ValueError, "piles[0] is about -1.00e54,"),
    ({1, 2}, TypeError, "piles is {1, 2}"),
    ({1: 2}, TypeError, "piles is {1: 2}"),
    (pd.DataFrame([[1, 2]]), TypeError, "piles is a DataFrame"),
    *make_polars_cases(lambda: [(pl.DataFrame({"a": [1]}), TypeError, "piles is a DataFrame")]),
    (None, TypeError, "piles is None: a value is missing"),
    (range(10**10 + 1), LimitError, "piles has more than 10,000,000,000 items"),
    (range(10**30), LimitError, "piles has more than"),
    (np.broadcast_to(1, 10**10 + 1), LimitError, "piles has more than"),
]

PILES_MISSING_AT_INDEX_1 = [
    [1, None],
    [1, float("nan")],
    [1, pd.NA],
    [1, np.ma.masked],
    [1, np.ma.array(4, mask=True)],
    np.ma.array([1, 2], mask=[False, True]),
    np.array([1, np.nan]),
    np.array([1, None]),
    pd.Series([1, None]),
    pd.Series([1, None], dtype="Int64"),
    pd.Series([1, None], dtype="int64[pyarrow]"),
    pd.Series([1, None], dtype="category"),
    *make_polars_cases(lambda: [pl.Series([1, None])]),
    pa.array([1, None]),
    list(pa.array([1, None])),
    pa.chunked_array([pa.array([1, None]).dictionary_encode()]),
]


@pytest.fixture(params=[piles_winner, Piles])
def entry_point(request):
    """Each entry point that takes piles."""
    return request.param


@pytest.mark.parametrize("container", CONTAINERS)
@settings(max_examples=25)
@given(piles=st.lists(st.integers(0, 127), min_size=1, max_size=70))
def test_container_gives_same_result_as_list(container, piles):
    assert (
        piles_winner(CONTAINERS[container](piles))
        == piles_winner(piles)
        == compute_piles_winner(piles)
    )
    assert Piles(CONTAINERS[container](piles)).state == tuple(piles)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "u4", "u8", ">u8", "i1", ">i8"])
def test_dtype_maximum_is_read_exactly(dtype):
    max_value = np.iinfo(dtype).max
    for piles in (
        [max_value],
        [max_value // 2 + 1],
        [max_value, 1],
        [max_value, max_value, max_value - 1],
    ):
        assert piles_winner(np.array(piles, dtype)) == compute_piles_winner(piles)


@pytest.mark.parametrize(("piles", "error", "message"), INVALID_PILES, ids=itertools.count())
def test_invalid_piles_error_names_value(entry_point, piles, error, message):
    with pytest.raises(error, match=re.escape(message)) as caught:
        entry_point(piles)
    assert caught.type is error


@pytest.mark.parametrize("piles", PILES_MISSING_AT_INDEX_1)
def test_missing_pile_error_names_index(entry_point, piles):
    with pytest.raises(TypeError, match=r"piles\[1\] is .*: a value is missing"):
        entry_point(piles)


@pytest.mark.parametrize(
    "n", [np.uint8(4), np.array(4), Index(4), enum.IntEnum("Level", {"A": 4}).A, pa.scalar(4)]
)
def test_divisor_game_accepts_object_with_index_method(n):
    assert divisor_game(n) is True


@pytest.mark.parametrize(
    ("n", "error", "message"),
    [
        (0, ValueError, "n is 0, but n must be at least 1"),
        (-(2**70), ValueError, f"n is {-(2**70)},"),
        (True, TypeError, "n is True, but it must be an integer, not bool"),
        (4.0, TypeError, "not float"),
        ("4", TypeError, "not str"),
        (decimal.Decimal(4), TypeError, "not Decimal"),
        (fractions.Fraction(4), TypeError, "not Fraction"),
        (np.array([4, 4]), TypeError, "not ndarray"),
        (None, TypeError, "n is None: a value is missing"),
    ],
)
def test_invalid_n_error_names_value(n, error, message):
    with pytest.raises(error, match=re.escape(message)):
        divisor_game(n)


def test_piles_winner_handles_list_cleared_during_iteration():
    class ListClearingIndex:
        def __index__(self):
            piles.clear()
            return 1

    piles = [3, ListClearingIndex(), *range(1000, 2000)]
    assert piles_winner(piles) == compute_piles_winner([3, 1])


def test_piles_winner_uses_list_subclass_iter():
    class DoublingList(list):
        def __iter__(self):
            return (2 * pile for pile in super().__iter__())

    assert piles_winner(DoublingList([1, 0])) == "Alice"


def test_piles_winner_propagates_iterator_exception():
    with pytest.raises(ZeroDivisionError):
        piles_winner(1 // pile for pile in (1, 0))


@posix_only
@pytest.mark.parametrize(
    "make_piles",
    [
        lambda: [1] * 20_000_000,
        lambda: (1,) * 20_000_000,
        lambda: itertools.repeat(1, 10**9),
        lambda: np.broadcast_to(1, 10**10),
    ],
)
def test_piles_winner_is_interruptible(make_piles):
    piles = make_piles()
    assert_interruptible(lambda: piles_winner(piles))


@linux_only
@pytest.mark.parametrize("piles", ["[7] * 10**7", "np.ones(10**7, int)", "iter(range(10**7))"])
def test_piles_winner_does_not_copy_input(piles):
    setup = f"import numpy as np, lastmove; lastmove.piles_winner(range(3)); piles = {piles}"
    assert measure_peak_growth_mb(setup, "lastmove.piles_winner(piles)") < 2


def test_piles_winner_does_not_import_numpy():
    code = "import sys, lastmove; lastmove.piles_winner(range(3)); print('numpy' in sys.modules)"
    assert run_python(code) == "False"


def test_batch_and_reference_reject_byte_buffer():
    for entry_point in (
        batch.divisor_alice_wins,
        reference.piles_winner,
        lambda row: batch.piles_alice_wins([row]),
    ):
        with pytest.raises(TypeError, match="must be"):
            entry_point(pa.py_buffer(b"\2\1"))


@pytest.mark.skipif(not pl, reason="polars is not installed, so its parameter cases are omitted")
def test_batch_reads_polars_struct_as_data_frame():
    for entry_point in (batch.divisor_alice_wins, batch.piles_alice_wins):
        with pytest.raises(TypeError, match=r"\[0\]\[1\] is True, but it must be an integer"):
            entry_point(pl.DataFrame({"a": [1], "b": [True]}).to_struct())
    rows = pl.DataFrame({"a": [2, 2], "b": [0, 2]}).to_struct()
    assert batch.piles_alice_wins(rows).tolist() == [True, False]


def test_sparse_array_preserves_uint64_values():
    piles = [2**63 + 1, 0, 1]
    assert Piles(pd.Series(pd.arrays.SparseArray(np.array(piles, "u8")))).state == tuple(piles)
