"""`lastmove.batch`: the winners of many positions in one call."""

import itertools
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lastmove import LimitError, piles_winner
from lastmove.batch import divisor_alice_wins, piles_alice_wins
from support.assertions import assert_interruptible
from support.marks import linux_only, make_polars_cases, pl, posix_only
from support.processes import measure_peak_growth_mb, run_python
from support.reference_solvers import compute_piles_winner

LAYOUTS = {
    "C": lambda grid: grid,
    "Fortran": np.asfortranarray,
    "reversed": lambda grid: grid[::-1, ::-1].copy()[::-1, ::-1],
    "strided columns": lambda grid: np.repeat(grid, 2, axis=1)[:, ::2],
    "strided rows": lambda grid: np.repeat(grid, 2, axis=0)[::2],
    "memoryview": memoryview,
    "objects": lambda grid: grid.astype(object),
    "lists": lambda grid: grid.tolist(),
    "list of arrays": list,
    "iterator": lambda grid: map(tuple, grid.tolist()),
    "pandas": lambda grid: pd.DataFrame(grid.tolist()),
    "pandas nullable": lambda grid: pd.DataFrame(grid.tolist(), dtype="Int64"),
    **make_polars_cases(lambda: {"polars": lambda grid: pl.DataFrame(grid.tolist(), orient="row")}),
    "Arrow": lambda grid: pa.table({str(j): column for j, column in enumerate(grid.T.tolist())}),
}


def compute_expected_results(rows):
    return [compute_piles_winner(list(row)) == "Alice" for row in rows]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", ">u2", "<u4", ">i4", "<i8", ">i8", "<u8"])
def test_batch_matches_reference_for_every_dtype_and_layout(layout, dtype):
    for column_count in (1, 2, 3, 8, 11):
        grid = np.random.default_rng(column_count).integers(1, 9, (37, column_count)).astype(dtype)
        piles_results, divisor_results = (
            function(LAYOUTS[layout](grid)) for function in (piles_alice_wins, divisor_alice_wins)
        )
        assert (piles_results.dtype, divisor_results.dtype) == (bool, bool)
        assert piles_results.tolist() == compute_expected_results(grid.tolist())
        assert divisor_results.tolist() == (grid % 2 == 0).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_batch_error_reports_row_and_column(layout):
    grid = np.ones((5, 4), int)
    grid[3, 2] = -6
    with pytest.raises(ValueError, match=re.escape("rows[3][2] is -6, but a pile cannot be")):
        piles_alice_wins(LAYOUTS[layout](grid))
    with pytest.raises(ValueError, match=re.escape("ns[3][2] is -6, but n must be at least 1")):
        divisor_alice_wins(LAYOUTS[layout](grid))


@pytest.mark.parametrize("shape", [(), (5,), (0,), (2, 0), (2, 3, 4), (2, 1, 0)])
def test_divisor_batch_preserves_input_shape(shape):
    ns = np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape)
    for batch in (ns, ns.tolist()):
        results = divisor_alice_wins(batch)
        assert (results.shape, results.tolist()) == (shape, (ns % 2 == 0).tolist())


@pytest.mark.parametrize(
    "container", [list, iter, pd.Series, pa.array, *make_polars_cases(lambda: [pl.Series])]
)
def test_piles_batch_accepts_ragged_rows(container):
    rows = [[2, 1, 1], [4], [4, 0], [0]]
    assert piles_alice_wins(container(rows)).tolist() == [True, True, False, False]


def test_batch_does_not_round_large_integers():
    rows = [[2**63 + 3, 1], [2**64 - 1, 2]]
    frame = pd.DataFrame({"a": np.array([row[0] for row in rows], "u8"), "b": [1, 2]})
    assert piles_alice_wins(frame).tolist() == piles_alice_wins(rows).tolist() == [True, False]
    assert divisor_alice_wins([1, 2**63 + 1, 10**50]).tolist() == [False, False, True]


@pytest.mark.parametrize("empty", [[], np.array([]), np.empty((0, 3)), pd.DataFrame(), iter(())])
def test_empty_batch_returns_empty_array(empty):
    assert piles_alice_wins(empty).shape == (0,)
    assert divisor_alice_wins(empty).size == 0


@pytest.mark.parametrize(
    ("function", "name"), [(piles_alice_wins, "rows"), (divisor_alice_wins, "ns")]
)
@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        ([[1, 2], [3, True]], TypeError, "[1][1] is True"),
        ([[1, 2], [None, 3]], TypeError, "[1][0] is None: a value is missing"),
        ([[1, 2], None], TypeError, "[1] is None: a value is missing"),
        ([[1, 2], {3, 4}], TypeError, "[1] is {3, 4}"),
        (np.ones((2, 2)), TypeError, "[0][0] is 1.0"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), TypeError, "[1][0] is masked"),
        (pd.DataFrame({"a": [1, 2], "b": [3, None]}), TypeError, "[1][1] is NaN or NA"),
        *make_polars_cases(
            lambda: [
                (pl.DataFrame({"a": [1, 2], "b": [3, None]}), TypeError, "[1][1] is null"),
                (pl.DataFrame({"a": [1], "b": [True]}), TypeError, "[0][1] is True"),
                (pl.LazyFrame({"a": [1]}), TypeError, " is a LazyFrame"),
            ]
        ),
        ("12", TypeError, " is '12'"),
        ({(1, 2)}, TypeError, " is {(1, 2)}"),
        (np.broadcast_to(1, (10**6, 10**6)), LimitError, " has more than"),
        (range(10**30), LimitError, " has more than"),
    ],
    ids=itertools.count(),
)
def test_batch_rejects_invalid_types_and_oversized_input(function, name, batch, error, message):
    with pytest.raises(error, match=re.escape(name + message)):
        function(batch)


@pytest.mark.parametrize(
    ("function", "batch", "message"),
    [
        (piles_alice_wins, np.ones(3, int), "rows is 1-dimensional, but it must be 2-dimensional"),
        (piles_alice_wins, np.ones((1, 1, 1), int), "rows is 3-dimensional"),
        (piles_alice_wins, np.ones((3, 0), int), "rows[0] is empty"),
        (piles_alice_wins, [[1], []], "rows[1] is empty"),
        (divisor_alice_wins, np.array([1, 0], "u1"), "ns[1] is 0"),
        (divisor_alice_wins, [[1, 2], [3]], "ns[1] is [3], but it must have 2 items"),
        (divisor_alice_wins, [[1, 2], 3], "ns[1] is 3, but it must have 2 items"),
    ],
)
def test_batch_rejects_invalid_shapes_and_zeros(function, batch, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        function(batch)


def test_large_strided_array_is_read_correctly_in_chunks():
    ns = np.random.default_rng(1).integers(1, 99, (70, 70, 70))[::-1, :, :65]
    assert np.array_equal(divisor_alice_wins(ns), ns % 2 == 0)
    ns[66, 5, 4] = 0
    with pytest.raises(ValueError, match=re.escape("ns[66][5][4] is 0")):
        divisor_alice_wins(ns)


def test_batch_reads_all_items_of_single_pass_iterable():
    class SinglePassIterable:
        def __init__(self, items):
            self.items = iter(items)

        def __iter__(self):
            return self.items

    assert divisor_alice_wins(SinglePassIterable([2, 3])).tolist() == [True, False]
    assert piles_alice_wins(
        SinglePassIterable([SinglePassIterable([2]), SinglePassIterable([2, 2])])
    ).tolist() == [True, False]


def test_batch_rejects_self_referential_list():
    ns = []
    ns += [ns, ns]
    with pytest.raises(ValueError, match="more than 32 dimensions"):
        divisor_alice_wins(ns)


def test_multithreaded_batch_matches_reference():
    piles = np.random.default_rng(0).integers(1, 10**9, 1_000_000)
    assert piles_winner(piles) == compute_piles_winner(piles.tolist())
    assert np.array_equal(divisor_alice_wins(piles), piles % 2 == 0)
    rows = piles.reshape(-1, 8)
    assert piles_alice_wins(rows).tolist() == compute_expected_results(rows.tolist())


@linux_only
def test_multithreaded_call_succeeds_after_fork():
    code = """
import os, numpy as np, lastmove
piles = np.full(2_000_001, 2)
lastmove.piles_winner(piles)
if os.fork() == 0:
    os._exit(7 if lastmove.piles_winner(piles) == "Alice" else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code) == "7"


@posix_only
def test_long_batch_is_interruptible():
    assert_interruptible(lambda: piles_alice_wins(np.broadcast_to(1, (10**7, 1000))))
    assert_interruptible(lambda: piles_alice_wins(itertools.repeat([1], 10**8)))
    assert_interruptible(lambda: divisor_alice_wins(np.broadcast_to(1, 10**9)))


@linux_only
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("function", "result_count"), [("piles", 10**6), ("divisor", 8 * 10**6)])
def test_batch_peak_memory_is_close_to_result_size(function, result_count, order):
    setup = f"import numpy as np, lastmove.batch; grid = np.ones((10**6, 8), int, order={order!r})"
    work = f"lastmove.batch.{function}_alice_wins(grid)"
    assert measure_peak_growth_mb(setup, work) < result_count / 2**20 + 2


def test_batch_import_without_numpy_names_required_extra():
    code = """
import sys
sys.modules["numpy"] = None
try:
    import lastmove.batch
except ImportError as error:
    print(error)
"""
    assert "lastmove[numpy]" in run_python(code)
