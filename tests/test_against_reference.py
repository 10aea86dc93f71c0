"""`divisor_game` and `piles_winner` against the reference, the formulas and published samples."""

import concurrent.futures
import functools
import multiprocessing
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastmove import Divisor, LimitError, Piles, divisor_game, piles_winner, prove, reference
from support.processes import run_python
from support.reference_solvers import compute_piles_winner
from support.states import iter_small_arrays

SMALL_ARRAYS = list(iter_small_arrays([40, 9, 5, 3, 2, 1, 1]))
nonnegative_integers = (
    st.integers(0, 9) | st.integers(0, 2**200) | st.integers(2**63 - 4, 2**64 + 4)
)
get_reference_winner = functools.cache(reference.piles_winner)


def find_mismatches(get_winner):
    return [
        piles for piles in SMALL_ARRAYS if get_winner(list(piles)) != get_reference_winner(piles)
    ]


def test_divisor_game_matches_reference():
    assert [n for n in range(1, 3001) if divisor_game(n) is not reference.divisor_game(n)] == []


def test_piles_winner_matches_reference():
    assert find_mismatches(piles_winner) == []


@pytest.mark.timed_proof
def test_formulas_are_proved_from_reference_rules():
    """The tests below compare `divisor_game` and `piles_winner` with these formulas."""
    assert str(prove(lambda n: n % 2 == 0, Divisor, range(1, 100))).startswith(
        "Proved for every n >= 1."
    )
    proof = prove(compute_piles_winner, Piles, iter_small_arrays([3, 2, 2, 1, 1, 1]))
    assert (proof.lengths, proof.bound) == ((1, 2, 3, 4, 5, 6), None)
    assert "6 integers >= 0." in str(proof)


@pytest.mark.parametrize(
    ("wrong_formula", "first_mismatch"),
    [
        (lambda piles: compute_piles_winner([*piles, 0]), (3,)),
        (lambda piles: compute_piles_winner([0, *piles]) if len(piles) > 1 else "Bob", (2,)),
        (lambda piles: compute_piles_winner([pile for pile in piles if pile] or [0]), (0, 3)),
        (lambda piles: compute_piles_winner(sorted(piles)), (1, 0, 1)),
        (lambda piles: "Alice" if sum(piles) >= 2 else "Bob", (0, 3)),
    ],
)
def test_reference_comparison_detects_wrong_formulas(wrong_formula, first_mismatch):
    assert find_mismatches(wrong_formula)[0] == first_mismatch


@given(st.lists(nonnegative_integers, min_size=1, max_size=40))
def test_piles_winner_matches_formula_for_any_pile_size(piles):
    assert piles_winner(piles) == compute_piles_winner(piles)


@given(st.integers(0, 2**32), st.sampled_from([65_535, 65_536, 65_537, 140_001]))
def test_piles_winner_matches_formula_for_long_lists(seed, pile_count):
    rng = random.Random(seed)
    piles = list(rng.randbytes(pile_count))
    piles[rng.randrange(pile_count)] = rng.getrandbits(100)
    assert piles_winner(piles) == compute_piles_winner(piles)


@given(nonnegative_integers.filter(bool))
def test_divisor_game_matches_parity_for_any_n(n):
    assert divisor_game(n) is (n % 2 == 0)


@pytest.mark.parametrize("get_winner", [piles_winner, reference.piles_winner])
def test_piles_winner_matches_codechef_agame_sample_and_edge_cases(get_winner):
    assert [get_winner(piles) for piles in ([2, 1, 1], [3, 1, 2], [2, 2])] == [
        "Alice",
        "Bob",
        "Bob",
    ]
    assert [get_winner(piles) for piles in ([4], [4, 0], [0])] == ["Alice", "Bob", "Bob"]


@pytest.mark.parametrize("alice_wins", [divisor_game, reference.divisor_game])
def test_divisor_game_matches_leetcode_1025_examples(alice_wins):
    assert [alice_wins(n) for n in (2, 3, 4)] == [True, False, True]


def test_reference_solves_deep_games_in_fresh_process():
    code = "from lastmove.reference import *; print(divisor_game(1000), piles_winner([900, 2]))"
    assert run_python(code) == "True Alice"


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (reference.divisor_game, 10_001),
        (reference.piles_winner, [10**9]),
        (reference.piles_winner, [9] * 9),
        (reference.piles_winner, range(10**18)),
    ],
)
def test_reference_rejects_oversized_input(function, argument):
    with pytest.raises(ValueError, match="too large for the reference") as caught:
        function(argument)
    assert caught.type is ValueError


@pytest.mark.parametrize(
    ("piles", "error"),
    [
        ([], ValueError),
        ([1, -1], ValueError),
        ([True], TypeError),
        ([2.0], TypeError),
        ([None], TypeError),
        (b"12", TypeError),
        ({1, 2}, TypeError),
    ],
)
def test_reference_rejects_invalid_piles(piles, error):
    with pytest.raises(error, match="piles"):
        reference.piles_winner(piles)


@pytest.mark.parametrize(
    ("piles", "message"),
    [
        (np.ones((2, 2), int), "piles has 2 dimensions"),
        (np.ones((2, 1), int), "piles has 2 dimensions"),
        ([50] * 9, "k = 9 piles and S = 450 stones.*5,000,000; use lastmove.piles_winner"),
        ([10**5000], "S = about 1.00e5000 stones"),
        ([0] * 500, "over 100 piles"),
    ],
    ids=["matrix", "column", "work", "large pile", "pile count"],
)
def test_reference_error_names_size_and_limit(piles, message):
    with pytest.raises(ValueError, match=message):
        reference.piles_winner(piles)


def test_functions_work_in_spawned_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(divisor_game, [1, 2]) == [False, True]
        assert pool.map(piles_winner, [[2, 1, 1], [2, 2]]) == ["Alice", "Bob"]
    assert type(pickle.loads(pickle.dumps(LimitError("message")))) is LimitError


def test_piles_winner_matches_formula_in_threads():
    pile_lists = [[1] * 200_000 + [extra] for extra in range(16)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(piles_winner, pile_lists)) == list(
            map(compute_piles_winner, pile_lists)
        )
