"""Each SIMD loop, against a reference implementation in Python.

Dispatch depends on CPU features, so `.ci/run` also runs this file on emulated CPUs.
"""

import os
import random

import numpy as np
import pytest

from known_games import CLASSICS, TUNED_ON
from lastmove import Octal, Subtraction, piles_winner
from lastmove._core import ContestReader
from lastmove.batch import divisor_alice_wins, piles_alice_wins
from support.reference_solvers import (
    compute_octal_values,
    compute_piles_winner,
    compute_subtraction_values,
)

parametrize_dtype = pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8"])


@pytest.mark.skipif("LASTMOVE_TEST_VECTORS" not in os.environ, reason="requires an emulated CPU")
def test_cpu_features_match_requested_instruction_set():
    cpu_features = np._core._multiarray_umath.__cpu_features__
    instruction_set = (
        "avx512" if cpu_features["AVX512F"] else "avx2" if cpu_features["AVX2"] else "portable"
    )
    assert instruction_set == os.environ["LASTMOVE_TEST_VECTORS"]


@parametrize_dtype
def test_piles_winner_matches_reference_for_each_array_length(dtype):
    rng = np.random.default_rng(0)
    for length in [*range(1, 300), *range(5000, 5040)]:
        piles = rng.integers(0, 128, length + 1).astype(dtype)[1:]
        assert piles_winner(piles) == compute_piles_winner(piles.tolist())
        piles[index := rng.integers(length)] = -1
        with pytest.raises(ValueError, match=rf"piles\[{index}\] is -1"):
            piles_winner(piles)


@parametrize_dtype
@pytest.mark.parametrize("order", "CF")
def test_piles_batch_matches_reference_for_each_memory_layout(dtype, order):
    rng = np.random.default_rng(0)
    for column_count in [*range(1, 19), 33, 70, 300]:
        rows = rng.integers(0, 128, (301, column_count)).astype(dtype, order)
        assert piles_alice_wins(rows).tolist() == [
            compute_piles_winner(row) == "Alice" for row in rows.tolist()
        ]
        rows[150, -1] = -1
        with pytest.raises(ValueError, match=rf"rows\[150\]\[{column_count - 1}\] is -1"):
            piles_alice_wins(rows)


@parametrize_dtype
def test_divisor_batch_matches_parity_and_rejects_zero(dtype):
    ns = np.random.default_rng(0).integers(1, 128, 3001).astype(dtype)
    assert divisor_alice_wins(ns).tolist() == [n % 2 == 0 for n in ns.tolist()]
    ns[2000] = 0
    with pytest.raises(ValueError, match=r"ns\[2000\] is 0"):
        divisor_alice_wins(ns)


def test_contest_reader_matches_reference():
    rng = random.Random(0)
    cases = [
        [rng.randrange(10 ** rng.randrange(12)) for _ in range(k % 90 + 1)] for k in range(500)
    ]
    text = "500\n" + "".join(f"{len(case)}\r\n{' '.join(map(str, case))}\n" for case in cases)
    answers, parse_error = ContestReader("piles").feed(text.encode())
    assert (answers.decode().split(), parse_error) == (list(map(compute_piles_winner, cases)), None)


def test_heap_tables_match_reference():
    amounts = [2, 9, 64, 2047, 2048, 2049, 4099]
    game, values = Subtraction(amounts), compute_subtraction_values(amounts, 12_000)
    assert [game(n).winner() == "Alice" for n in range(12_000)] == list(map(bool, values))
    game = Octal("0.007")
    assert [game(n).grundy() for n in range(3000)] == compute_octal_values("0.007", 3000)


@pytest.mark.parametrize(
    ("known_game", "expected_line"),
    [
        (CLASSICS["Codeforces 1537D"], "return n.bit_count() != 1 or is_square(n)"),
        (CLASSICS["CSES Stair Game"], "return reduce(xor, a[1::2], 0) != 0"),
        (TUNED_ON["Euclid's game"], "return a + b <= golden(max(a, b)) or a == b"),
        (TUNED_ON["take up to half, values"], "return odd_part(n + 1) // 2"),
    ],
)
def test_guess_returns_same_formula_on_every_cpu(known_game, expected_line):
    assert expected_line in known_game.guess().source
