"""`check` on Python callables: sample solutions, default cases and reference functions."""

import functools
import multiprocessing
import pickle
import re
import sys
from collections import Counter

import numpy as np
import pytest

from data.sample_solutions.bugs import LARGE_BUGS, SMALL_BUGS, in_32_bits, with_sums
from data.sample_solutions.divisor import alice_wins as solve_divisor_by_dp
from lastmove import Divisor, Failure, Game, LimitError, Piles, Problem, check
from lastmove._check.solutions import callable_solution
from lastmove._games.oracle import Oracle
from support.assertions import capture_check_error
from support.marks import HAS_C_RECURSION_LIMIT, needs_deep_c_recursion
from support.processes import (
    run_python,
)
from support.reference_solvers import compute_piles_winner

pytestmark = pytest.mark.usefixtures("isolated_tempdir")


def collect_checked_cases(game, **options):
    checked_cases = []
    assert check(
        lambda state: checked_cases.append(state) or game(state).winner(), game, **options
    ) == len(checked_cases)
    return checked_cases


def sum_recursively(piles):
    return piles[0] + sum_recursively(piles[1:]) if piles else 0


def solve_and_clear_piles(piles):
    winner = compute_piles_winner(piles)
    piles.clear()
    return winner


@pytest.mark.parametrize(
    ("solution", "game"),
    [
        (compute_piles_winner, Piles),
        (solve_and_clear_piles, Piles),
        (with_sums(lambda total, firsts: np.bool_((2 * firsts - total) % 4 == 2)), Piles),
        (with_sums(lambda total, firsts: (2 * in_32_bits(firsts) - total) % 4 == 2), Piles),
        (solve_divisor_by_dp, Divisor),
        (lambda n: "bOB" if n % 2 else "ALICE", Divisor),
        (lambda n: "false" if n % 2 else "True", Divisor),
    ],
)
def test_check_accepts_correct_solutions(solution, game):
    assert check(solution, game) >= 1000


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("bug", SMALL_BUGS)
def test_check_reports_smallest_failing_case_for_small_bugs(bug, seed):
    solution, game, expected_case = SMALL_BUGS[bug]
    error = capture_check_error(solution, game, seed=seed)
    assert error.failures[0].case == expected_case
    assert "the smallest failing case" in str(error)


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("bug", LARGE_BUGS)
def test_check_finds_and_shrinks_failing_case_for_large_bugs(bug, seed):
    solution, expected_case = LARGE_BUGS[bug]
    error = capture_check_error(solution, Piles, seed=seed)
    case = error.failures[0].case
    if expected_case:
        assert case == expected_case
    else:
        # The overflow requires a sum of 2**31, which at most 12 piles can reach.
        assert sum(case[::2]) + sum(case) // 2 >= 2**31
        assert len(case) <= 12
    assert 1 <= min(case) <= max(case) <= 10**9
    assert "smallest" not in str(error)
    totals = [sum(failure.case) for failure in error.failures]
    assert totals == sorted(totals)


def test_default_cases_cover_small_states_and_limits():
    assert collect_checked_cases(Divisor) == list(range(1, 1001))
    cases = collect_checked_cases(Piles)
    small_cases = cases[:2047]
    assert small_cases == sorted(small_cases, key=lambda piles: (sum(piles), len(piles), piles))
    assert Counter(map(sum, set(map(tuple, small_cases)))) == {
        s: 2 ** (s - 1) for s in range(1, 12)
    }
    assert all(piles in cases for piles in ([10**9], [1] * 100_000, [10**9] * 100_000))
    assert (min(map(min, cases)), max(map(max, cases)), max(map(len, cases))) == (1, 10**9, 100_000)


def test_random_cases_are_seeded_and_balanced_between_winners():
    cases, other_cases = collect_checked_cases(Piles, seed=7), collect_checked_cases(Piles, seed=-7)
    assert cases == collect_checked_cases(Piles, seed=7)
    first_random_index = next(
        index for index, piles in enumerate(cases) if piles != other_cases[index]
    )
    alice_counts, bob_counts = (
        Counter(len(a) for a in cases[first_random_index:] if compute_piles_winner(a) == winner)
        for winner in ("Alice", "Bob")
    )
    assert alice_counts == bob_counts
    assert alice_counts.total() > 300


def test_check_lists_all_failures_for_user_game():
    game = Game(lambda n: [n - x for x in range(2, n) if n % x == 0])
    error = capture_check_error(lambda n: n % 2 == 0, game, cases=range(1, 600))
    assert error.failures == [Failure(n, "Bob", True, "wrong") for n in (2, 8, 32, 128, 512)]
    assert "5 of 599 cases failed" in str(error)
    assert pickle.loads(pickle.dumps(error)).failures == error.failures


def test_explicit_cases_all_run_in_order_without_shrinking():
    cases = [[n, 0] for n in range(198, 0, -4)]
    error = capture_check_error(lambda piles: piles.clear() or "Bob", Piles, cases=iter(cases))
    assert [list(failure.case) for failure in error.failures] == cases
    assert "Piles([198, 0])" in str(error)


def test_none_is_accepted_only_for_draw():
    game = Game(lambda n: [n] if n else [])
    assert check(lambda n: None if n else False, game, cases=[0, 1]) == 2
    assert [
        failure.case for failure in capture_check_error(lambda n: None, game, cases=[0, 1]).failures
    ] == [0]
    assert "None, for a draw" in str(capture_check_error(lambda n: False, game, cases=[1]))


@pytest.mark.parametrize(
    "answer", [1, 1.0, "yes", "Alice wins", b"Alice", [True], np.ones(2, bool)]
)
def test_invalid_answer_fails_and_is_reported_verbatim(answer):
    error = capture_check_error(lambda n: answer, Divisor, cases=[2])
    assert error.failures[0].got is answer
    assert f"{answer!r}, which is not an answer" in str(error)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((compute_piles_winner, Piles), {"cases": []}, ValueError, "cases is empty"),
        ((compute_piles_winner, Piles), {"cases": [[1], [-1]]}, ValueError, "position of cases[1]"),
        ((compute_piles_winner, Piles), {"cases": 5}, TypeError, "cases is 5"),
        ((compute_piles_winner, Piles), {"seed": None}, TypeError, "seed is None"),
        ((compute_piles_winner, Piles), {"timeout": 0}, ValueError, "timeout is 0"),
        ((compute_piles_winner, Piles), {"timeout": "1"}, TypeError, "timeout is '1'"),
        ((compute_piles_winner, Game(range)), {}, TypeError, "pass some, such as cases="),
        (
            (Piles, compute_piles_winner),
            {"cases": [[1]]},
            TypeError,
            "must be Divisor, Piles or a Game",
        ),
        (
            (bool, Game(lambda n: range(n)[-1:], max_moves=1)),
            {"cases": [9]},
            LimitError,
            "max_moves",
        ),
        (("./a.out", Piles), {}, ValueError, "a command as a list"),
        (([], Piles), {}, ValueError, "needs a program"),
        ((["true"], Game(range)), {"cases": [1]}, TypeError, "pass a function"),
        ((["./no-such-program"], Piles), {}, FileNotFoundError, ""),
    ],
)
def test_invalid_check_argument_raises_descriptive_error(arguments, options, error, message):
    with pytest.raises(error, match=re.escape(message) or None):
        check(*arguments, **options)


def test_half_of_random_losing_cases_have_even_total():
    parities = [
        sum(piles) % 2
        for piles in collect_checked_cases(Piles)[-684:]
        if compute_piles_winner(piles) == "Bob"
    ]
    assert 0.45 < sum(parities) / len(parities) < 0.55


def test_shrinking_preserves_failure_kind():
    def solve(piles):
        if len(piles) == 101:
            raise IndexError
        return "nobody" if 20 < len(piles) < 101 else compute_piles_winner(piles)

    first_failure = capture_check_error(solve, Piles).failures[0]
    assert (first_failure.kind, first_failure.case) == ("crash", (1,) * 101)


@needs_deep_c_recursion
def test_check_allows_deep_cached_recursion():
    def solve_with_new_cache(n):
        is_win = functools.cache(lambda n: any(not is_win(n - x) for x in (1,) if x < n))
        return is_win(n)

    assert check(solve_with_new_cache, Divisor, cases=[1000]) == 1
    assert check(solve_with_new_cache, Game(lambda n: [n - 1] * (n > 1)), cases=[1000]) == 1


def test_check_allows_recursion_up_to_max_frames_and_restores_limit(monkeypatch):
    original_limit = sys.getrecursionlimit()
    assert (
        check(
            lambda a: sum_recursively(a) * 0 or compute_piles_winner(a), Piles, cases=[[1] * 4000]
        )
        == 1
    )
    # Shrinking time is quadratic in this limit.
    monkeypatch.setattr(callable_solution, "_MAX_FRAMES", 1500)
    first_failure = capture_check_error(
        lambda a: sum_recursively(a) * 0 or compute_piles_winner(a), Piles
    ).failures[0]
    assert (type(first_failure.got), set(first_failure.case), sys.getrecursionlimit()) == (
        RecursionError,
        {1},
        original_limit,
    )
    assert 1000 < len(first_failure.case) < 1500


class Solution:
    def __init__(self):
        self.call_count = 0

    def divisorGame(self, N):
        self.call_count += 1
        return np.array(self.is_even(N) and self.call_count == 1)

    def is_even(self, n):
        return n % 2 == 0


def test_solution_class_is_instantiated_per_case():
    assert check(Solution, Divisor) == 1000
    with pytest.raises(TypeError, match="has the methods divisorGame, is_even; pass the one"):
        check(Solution, Piles)


def test_keyboard_interrupt_note_names_current_case():
    def solve_or_interrupt(n):
        if n == 7:
            raise KeyboardInterrupt
        return n % 2 == 0

    with pytest.raises(KeyboardInterrupt) as caught:
        check(solve_or_interrupt, Divisor)
    assert caught.value.__notes__ == ["while the solution was working on Divisor(7)"]


@pytest.mark.parametrize("step", ["not is_win(n - 1)", "any(not is_win(m) for m in [n - 1])"])
def test_infinite_recursion_fails_without_crashing_interpreter(step):
    code = (
        f"from functools import cache; from lastmove import *; is_win = cache(lambda n: {step})\n"
        "try: check(is_win, Divisor, cases=[1])\n"
        "except CheckError as error: print(type(error.failures[0].got).__name__)\n"
        "except ValueError as error: print(error)"
    )
    if HAS_C_RECURSION_LIMIT:
        # The C recursion limit is low enough for a correct solution to reach it too.
        assert "That is this Python's limit" in run_python(code)
    else:
        assert run_python(code) == "RecursionError"


@pytest.mark.parametrize(
    ("value", "reference", "solution", "expected"),
    [
        ("winner", lambda n: n % 3 != 0, lambda n: "Alice" if n % 3 else "Bob", "Bob"),
        ("winner", lambda n: "Draw" if n % 3 == 0 else True, lambda n: n % 3 != 0 or None, None),
        ("grundy", lambda n: n % 3, lambda n: n - n // 3 * 3, 0),
        ("length", lambda n: n // 3, lambda n: len(range(2, n, 3)), 2),
    ],
)
def test_reference_function_supplies_expected_answers(value, reference, solution, expected):
    assert check(solution, reference, cases=iter(range(9)), value=value) == 9
    error = capture_check_error(
        lambda n: solution(1 if n == 6 else n), reference, cases=range(9), value=value
    )
    assert [(failure.case, failure.expected) for failure in error.failures] == [(6, expected)]
    assert str(error).startswith("Wrong answer on the case 6")


@pytest.mark.parametrize("convert", [list, iter, set])
def test_reference_is_called_once_per_case_and_may_consume_it(convert):
    totals = []

    def consume_items(items):
        totals.append(total := sum(items))
        if hasattr(items, "clear"):
            items.clear()
        return total % 2 == 1

    assert check(consume_items, consume_items, cases=map(convert, [[1, 2], [3, 4], [2]])) == 3
    assert totals == [3, 3, 7, 7, 2, 2]


def test_reference_receives_unpacked_tuple():
    assert check(lambda a, b: a != b, lambda a, b: a ^ b > 0, cases=[(1, 1), (1, 2)]) == 2


@pytest.mark.parametrize(
    ("solution", "reference", "message"),
    [
        (lambda n: None, lambda n: None, "game gave None"),
        (bool, lambda n: n == 1 or None, "game gave None"),
        (bool, lambda n: n, "value='grundy'"),
        (bool, lambda n: Divisor(n) if n == 1 else True, "use Problem"),
        (["true"], bool, "pass a function"),
    ],
)
def test_invalid_reference_raises_type_error(solution, reference, message):
    with pytest.raises(TypeError, match=message):
        check(solution, reference, cases=[1, 2])


def test_position_factory_accepts_uncopyable_case():
    assert check(bool, lambda case: Divisor(2), cases=[{"lock": multiprocessing.Lock()}]) == 1


NODE_COUNT = 2000


@pytest.fixture
def chain_game():
    graph = [[node - 1] if node else [] for node in range(NODE_COUNT)]
    return Game(lambda node: graph[node])


@pytest.fixture
def single_queries(monkeypatch):
    """The positions that are queried outside a batch. Each query scans the whole graph."""
    positions = []
    get_value = Oracle._compute_position_value

    def record_query(oracle, position):
        positions.append(position)
        return get_value(oracle, position)

    monkeypatch.setattr(Oracle, "_compute_position_value", record_query)
    return positions


@pytest.mark.parametrize("value", ["winner", "grundy", "length"])
@pytest.mark.parametrize("is_problem", [False, True])
@pytest.mark.parametrize("solution", [lambda node: True, lambda node: 1, lambda node: 1 // 0])
def test_failing_check_queries_in_batches(chain_game, single_queries, solution, is_problem, value):
    nodes = range(NODE_COUNT)
    if is_problem:
        error = capture_check_error(solution, Problem(chain_game, nodes), value=value)
        query_count = len(single_queries)
        unbatched = capture_check_error(
            solution, Problem(lambda n: chain_game(n), nodes), value=value
        )
    else:
        error = capture_check_error(solution, chain_game, cases=nodes, value=value)
        query_count = len(single_queries)
        unbatched = capture_check_error(solution, lambda n: chain_game(n), cases=nodes, value=value)
    assert query_count <= 2
    assert str(error) == str(unbatched)
    assert repr(error.failures) == repr(unbatched.failures)


def test_passing_check_of_numbers_queries_in_batches(chain_game, single_queries):
    nodes = range(NODE_COUNT)
    assert check(lambda node: node % 2, chain_game, cases=nodes, value="grundy") == NODE_COUNT
    assert check(lambda node: node, chain_game, cases=nodes, value="length") == NODE_COUNT
    assert not single_queries


def test_export_queries_in_batches(chain_game, single_queries, tmp_path):
    Problem(chain_game, range(NODE_COUNT), max_cases=NODE_COUNT).export(tmp_path)
    assert not single_queries
    for path in tmp_path.glob("*.in"):
        expected = ["Alice" if int(node) % 2 else "Bob" for node in path.read_text().split()[1:]]
        assert path.with_suffix(".ans").read_text().split() == expected


def test_batched_draw_maps_to_judge_answer_token():
    problem = Problem(Game(lambda state: [state]), [[0], [1]], answers=("Yes", "No", "No"))
    assert check(lambda state: False, problem) == 2


def test_check_formats_traceback_only_for_first_crash(chain_game, monkeypatch):
    errors = []
    monkeypatch.setattr("traceback.format_exception", lambda error: errors.append(error) or [])
    capture_check_error(lambda node: 1 // 0, chain_game, cases=range(NODE_COUNT))
    assert len(errors) == 1
