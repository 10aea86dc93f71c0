"""Formula synthesis by `Table.guess`."""

import ast
import functools
import itertools
import math
import pickle
import random

import numpy as np
import pytest

from contest_games import CONTEST
from known_games import CLASSICS, TUNED_ON, TUNED_ON_LATER
from lastmove import (
    Divisor,
    Game,
    Octal,
    Subtraction,
    Sum,
    Table,
    table,
)
from lastmove._tables.synthesis import search
from lastmove._tables.synthesis.examples import ExampleSet
from support.assertions import assert_interruptible
from support.formulas import BIT_STRINGS, LISTS, SHORT_LISTS, load_solve_function, make_winner_table
from support.marks import posix_only
from support.states import list_tuples

KNOWN_GAMES = CLASSICS | TUNED_ON | {"Nimble": TUNED_ON_LATER["Nimble"]}
NIM = Game(range)
EXPECTED_LAST_LINES = {
    "divisor game": "return n % 2 == 0",
    "divisor game, values": "return (n & -n).bit_length() - 1",
    "piles game": "return (sum(a[::2]) - sum(a[1::2])) % 4 == 2",
    "Codeforces 1537D": "return n.bit_count() != 1 or is_square(n)",
    "take 1, 3 or 4": "return n % 7 not in (0, 2)",
    "Fibonacci Nim": "return not is_fibonacci(n)",
    "Wythoff": "return golden(abs(a - b)) != min(a, b)",
    "take l to r, values": "return a % (b + c) // b",
    "Nim": "return reduce(xor, a, 0) != 0",
    "CSES Stair Game": "return reduce(xor, a[1::2], 0) != 0",
    "CSES Another Game": "return any(x % 2 == 1 for x in a)",
    "Kayles, values": "return period[n % 12]",
    "HackerRank Chessboard Game": "return a % 4 in (0, 3) or b % 4 in (0, 3)",
}


@pytest.fixture
def reduced_search_limit(monkeypatch):
    monkeypatch.setattr(search, "_MAX_SEARCH_STEPS", 200_000_000)


@pytest.mark.parametrize("name", KNOWN_GAMES)
def test_guess_for_known_game_holds_on_larger_states(name):
    formula = KNOWN_GAMES[name].guess()
    assert KNOWN_GAMES[name].holds(formula)
    if name in EXPECTED_LAST_LINES:
        assert formula.source.splitlines()[-1].strip() == EXPECTED_LAST_LINES[name]
    nodes = list(ast.walk(ast.parse(formula.source)))
    assert not any(isinstance(node, ast.Div) for node in nodes)
    assert {type(node.value) for node in nodes if isinstance(node, ast.Constant)} <= {
        int,
        bool,
        str,
    }


@pytest.mark.parametrize(
    ("game", "value", "states"),
    [
        (NIM, "grundy", LISTS),
        (Subtraction([1, 3, 4]), "winner", [*itertools.product(range(12), repeat=3), *LISTS]),
        (Subtraction([2, 5]), "winner", [*itertools.product(range(50), repeat=2), *LISTS]),
        (Octal("0.77"), "grundy", [(a, b) for a in range(400) for b in range(3)]),
    ],
)
def test_guess_for_sums_holds_on_sums_with_more_components(game, value, states):
    formula = table(game, [Sum(*state) for state in states], value=value).guess()
    rng = random.Random(0)
    larger_states = [Sum(*rng.choices(range(500), k=rng.randrange(7))) for _ in range(100)]
    for state, expected in table(game, larger_states, value=value).items():
        assert (
            formula(state)
            == load_solve_function(formula)(state)
            == {"Alice": True, "Bob": False}.get(expected, expected)
        )


@pytest.mark.parametrize(
    ("states", "is_win", "expected_expression"),
    [
        (range(-300, 1), lambda n: n % 3, "n % 3 != 0"),
        (range(10**18, 10**18 + 99), lambda n: n % 2, "n % 2 == 1"),
        (CLASSICS["Nim"].states, lambda a: a.count(max(a)) % 2, "a.count(max(a)) % 2 == 1"),
        (range(1, 900, 2), lambda n: False, "False"),
        (np.arange(100), lambda n: n % 5 > 1, "n % 5 >= 2"),
        (range(299, -1, -1), lambda n: n & (n + 1), "(n + 1).bit_count() != 1"),
        ([*itertools.product(range(20), repeat=2)], lambda s: s[0] != s[1], "a != b"),
    ],
)
def test_guess_returns_minimal_expression_for_simple_pattern(states, is_win, expected_expression):
    assert (
        make_winner_table(states, is_win)
        .guess()
        .source.endswith(f"    return {expected_expression}\n")
    )


def test_guess_verifies_every_state_of_large_table(reduced_search_limit):
    assert "Fits all 99,999 states" in repr(table(Divisor, range(1, 10**5), value="grundy").guess())
    with pytest.raises(LookupError):
        make_winner_table(range(10**5), lambda n: n % 2 == 0 or n == 99_001).guess()


@pytest.mark.parametrize("state_count", [24, 48, 300])
@pytest.mark.parametrize("states", [range(300), LISTS, [*itertools.product(range(18), repeat=2)]])
def test_guess_raises_lookup_error_for_random_values(states, state_count, reduced_search_limit):
    rng = random.Random(state_count)
    for density in (0.5, 0.2):
        with pytest.raises(LookupError, match="no convincing formula"):
            make_winner_table(
                states[:state_count], lambda _, density=density: rng.random() < density
            ).guess()


def test_guess_does_not_overfit_few_long_runs():
    with pytest.raises(LookupError, match="More states might help"):
        table(Game(lambda n: [n // k for k in (2, 3, 6) if n]), range(600)).guess()


def test_guess_prefers_fold_to_branches_that_overfit_short_lists():
    def iter_coin_moves(row):
        for i, (previous_coin, coin) in enumerate(itertools.pairwise((0, *row))):
            yield from (
                (*row[:i], target, *row[i + 1 :]) for target in range(previous_coin + 1, coin)
            )

    rows = [row for k in range(1, 5) for row in itertools.combinations(range(1, 13), k)]
    formula = table(Game(iter_coin_moves), rows).guess()
    assert "return reduce(xor, (x - 1 for x in gaps(a)[::-2]), 0) != 0" in formula.source


def test_guess_raises_lookup_error_for_subtract_a_square_after_full_search():
    with pytest.raises(LookupError) as caught:
        table(Subtraction(k * k for k in range(1, 40)), range(1000)).guess()
    assert str(caught.value).startswith(
        "no convincing formula was found for 1,000 states. More states would help only if the "
        "values have a long period. The first losing states are 0, 2, 5, 7, 10, 12, 15,"
    )


@pytest.mark.parametrize(
    ("states", "value", "error", "message"),
    [
        ([], "winner", LookupError, "0 states. More states might help"),
        (range(1, 8), "winner", LookupError, "might help.*losing states are 1, 3, 5, 7."),
        (range(1, 5), "grundy", LookupError, "values are 1: 0, 2: 1, 3: 0, 4: 2."),
        (range(10**18, 10**18 + 300), "grundy", LookupError, "Smaller states might help"),
    ],
)
def test_guess_lookup_error_includes_hint(states, value, error, message):
    with pytest.raises(error, match=message):
        table(Divisor, states, value=value).guess()


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"a": "Bob", 1: "Bob"}, TypeError, "'a' and 1 are of different kinds"),
        ({(1, ((2,),)): "Bob"}, TypeError, r"\(1, \(\(2,\),\)\) is not an integer"),
        ({1.0: "Bob"}, TypeError, "1.0 is not an integer"),
        ({1: "Bob", (1, 2): "Bob"}, TypeError, "are of different kinds"),
        ({("a",): "Bob", ("a", "b"): "Bob"}, TypeError, "list of strings, and guess does not sup"),
        ({(): "Bob", ((1,), (2,)): "Bob"}, TypeError, "list of lists, and guess does not support"),
        ({1: "Bob", 2: None}, ValueError, "the state 2 is a draw"),
    ],
)
def test_guess_rejects_unsupported_states_and_draws(values, error, message):
    with pytest.raises(error, match=message):
        Table(values, "winner").guess()


@posix_only
def test_guess_is_interrupted_by_sigint():
    rng = random.Random(0)
    assert_interruptible(make_winner_table(range(200), lambda _: rng.random() < 0.5).guess)


def test_guess_lookup_error_reports_list_length_limit():
    rng = random.Random(0)
    states = [tuple(rng.choices(range(9), k=200)) for _ in range(40)]
    with pytest.raises(LookupError, match="reads only lists of fewer than 200 items"):
        make_winner_table(states, lambda a: sum(a) % 2).guess()


def test_guess_verifies_per_component_formula_on_every_state(reduced_search_limit):
    states = [*itertools.product(range(40), repeat=2), *LISTS]
    with pytest.raises(LookupError):
        make_winner_table(
            states, lambda a: functools.reduce(int.__xor__, a, 0) or a == (39, 39)
        ).guess()


def test_guess_excludes_largest_states_from_training_set(monkeypatch):
    training_states, find_formula = set(), search.find_formula

    def record_training_states(features, *arguments):
        training_states.update(features[0][0][1])
        return find_formula(features, *arguments)

    monkeypatch.setattr(search, "find_formula", record_training_states)
    make_winner_table(range(200), lambda n: n & (n + 1)).guess()
    assert training_states == set(range(150))


@pytest.mark.parametrize(
    ("states", "is_win", "expected_expression"),
    [
        (SHORT_LISTS, lambda a: len(a) % 2, "len(a) % 2 == 1"),
        (range(1, 45), lambda n: n > 4, "n > 4"),
        (BIT_STRINGS, lambda s: "101" in s, "'101' in s"),
        (
            BIT_STRINGS,
            lambda s: min(map(s.count, "01")) % 2,
            "min(s.count('0'), s.count('1')) % 2 == 1",
        ),
        (BIT_STRINGS, lambda s: s.count("01") + s.count("10") > 1, "len(run_lengths(s)) > 2"),
        (
            SHORT_LISTS,
            lambda a: any(a.count(x) % 2 for x in a),
            "any(x % 2 == 1 for x in Counter(a).values())",
        ),
        (list_tuples(range(1, 21), [2]), lambda s: s[0] % 2 and s[1] > 1, "a % 2 == 1 and b != 1"),
        (
            [*itertools.product(range(5), BIT_STRINGS)],
            lambda s: s[1].count("1") > s[0],
            "b.count('1') > a",
        ),
    ],
)
def test_guess_returns_idiomatic_expression_for_contest_pattern(
    states, is_win, expected_expression
):
    formula = make_winner_table(states, is_win).guess()
    assert formula.source.endswith(f"    return {expected_expression}\n")
    assert pickle.loads(pickle.dumps(formula)) == formula


@pytest.mark.parametrize(
    ("is_win", "expected_expression"),
    [
        (lambda s: s[0] // 2 != s[1] // 2, "a // 2 != b // 2"),
        (lambda s: s[0] % 2 or s[1] % 2, "b % 2 == 1 or a % 2 == 1"),
    ],
)
def test_guess_prefers_arithmetic_to_bitwise_operators(is_win, expected_expression):
    assert (
        make_winner_table(list_tuples(range(20), [2]), is_win)
        .guess()
        .source.endswith(f"return {expected_expression}\n")
    )


@pytest.mark.parametrize(
    "losing_states",
    [[(0, 0)], [(0, 0), (1, 1)], [(0, 1), (1, 0), (2, 2)], [(0, 0), (1, 2), (2, 1), (3, 3)]],
)
def test_guess_special_cases_small_losing_pairs(losing_states):
    formula = make_winner_table(
        list_tuples(range(24), [2]), lambda s: s not in losing_states
    ).guess()
    assert [s for s in list_tuples(range(99), [2]) if not formula(s)] == losing_states


def test_guess_special_cases_tuple_containing_list_or_string():
    for parts, special_case in [(SHORT_LISTS[:80], (1, 1)), (BIT_STRINGS[:126], "0")]:
        states = [*itertools.product(range(6), parts)]
        formula = make_winner_table(
            states, lambda s, special_case=special_case: s[0] % 2 or s == (0, special_case)
        ).guess()
        argument = special_case if type(special_case) is str else list(special_case)
        assert load_solve_function(formula)((0, argument)) is formula((0, argument)) is True
        assert pickle.loads(pickle.dumps(formula))((2, argument)) is False


def test_guess_rejects_period_with_mismatch_after_exception_limit(reduced_search_limit):
    """The exception list is truncated at 500 entries, and the next mismatch is at n = 9000."""
    values = {n: n % 2 + (n < 500 or n == 9000) * 2 for n in range(10_000)}
    with pytest.raises(LookupError):
        Table(values, "grundy").guess()


def test_guess_lookup_error_includes_best_candidate():
    with pytest.raises(
        LookupError, match=r"unconvincing.*\ndef solve\(k\):\n    return k % 2 == 0$"
    ):
        table(Divisor, range(1, 12)).guess(names="k")


@pytest.mark.parametrize("name", ["Codeforces 1147C", "Codeforces 1738C", "Codeforces 1965A"])
def test_guess_counts_equivalent_states_as_one_example(name):
    # Each has a short formula that fits its table and fails on longer lists.
    with pytest.raises(LookupError, match="no convincing formula"):
        CONTEST[name].guess()


def test_guess_uses_counter_for_frequency_game():
    source = CONTEST["Codeforces 914B"].guess().source
    assert source.endswith("return any(x % 2 == 1 for x in Counter(a).values())\n")


def test_guess_generalizes_count_of_one_to_odd_parity():
    def count_mixed_parity_pairs(a):
        return min(sum(x % 2 for x in a), sum(1 - x % 2 for x in a))

    lists = [a for n in range(1, 6) for a in itertools.product(range(1, 5), repeat=n)]
    formula = table(lambda a: count_mixed_parity_pairs(a) % 2 == 1, lists).guess()
    assert formula((1, 2) * 3)
    assert not formula((1, 2) * 4)


@pytest.mark.parametrize(
    ("predicates", "is_overfit"),
    [
        ([("==", ("xor", "list", "x"), ("or_all", "list", "x"))], False),
        ([("==", ("xor", "list", ("%", "x", 4)), 0), ("==", ("len", "list", "x"), 1)], False),
        ([("==", ("xor", "list", ("%", "x", 4)), 2)], True),
        ([(">", ("xor", "list", "x"), 2), ("==", ("len", "list", "x"), 1)], True),
    ],
)
def test_is_overfit_xor_detects_arithmetic_on_xor(predicates, is_overfit):
    examples = ExampleSet({(1,): "Alice", (1, 1): "Bob"}, is_boolean=True)
    branches = [(predicate, "True", 0) for predicate in predicates[:-1]] + [
        (None, predicates[-1], 0)
    ]
    assert search._is_overfit_xor(examples, branches) == is_overfit


def test_guess_finds_arithmetic_periodic_sequence():
    period = (4, 1, 0, 7, 2, 2, 9, 5, 3, 8, 6)
    formula = Table({n: n // 11 * 3 + period[n % 11] for n in range(600)}, "length").guess()
    assert formula.source.endswith("return n // 11 * 3 + period[n % 11]\n")


@pytest.mark.parametrize(
    ("max_take", "states", "expected_expression"),
    [
        (36, range(1000), "n % 37 != 0"),
        (100, range(2000), "n % 101 != 0"),
        (100, range(405), "n % 101 != 0"),
        (100, range(1, 2000, 2), "n % 101 != 0"),
        (99, range(0, 2000, 2), "n % 100 != 0"),
        (999, range(1, 5001), "n % 1000 != 0"),
    ],
)
def test_guess_returns_modulo_test_for_single_losing_residue(max_take, states, expected_expression):
    formula = table(Subtraction(range(1, max_take + 1)), states).guess()
    assert formula.source == f"def solve(n):\n    return {expected_expression}\n"


def test_guess_finds_single_winning_residue_and_residue_values():
    assert (
        make_winner_table(range(600), lambda n: n % 97 == 5)
        .guess()
        .source.endswith(" n % 97 == 5\n")
    )
    values = table(Subtraction(range(1, 37)), range(1000), value="grundy")
    assert values.guess().source.endswith(" return n % 37\n")


@pytest.mark.parametrize("losing_states", [range(0, 404, 101), [0, 101, 202, 404, 505, 606]])
def test_guess_rejects_residue_with_gap_or_fewer_than_five_occurrences(
    losing_states, reduced_search_limit
):
    with pytest.raises(LookupError):
        make_winner_table(range(max(losing_states) + 50), lambda n: n not in losing_states).guess()


def test_guess_lookup_error_suggests_grundy_table_only_for_lists():
    with pytest.raises(LookupError, match='tabulate one pile with value="grundy"'):
        make_winner_table(LISTS[:12], any).guess()
    with pytest.raises(LookupError) as caught:
        make_winner_table(range(12), bool).guess()
    assert "grundy" not in str(caught.value)


def test_guess_keeps_gcd_when_arithmetic_differs_out_of_sample():
    """For b <= 3, (a + 1) % b % 2 == 0 is equivalent to gcd(a, b) == 1."""
    formula = make_winner_table(
        itertools.product(range(80), (1, 2, 3)), lambda s: math.gcd(*s) == 1
    ).guess()
    assert formula.source.endswith("return gcd(a, b) == 1\n")


def test_guess_holds_out_half_of_largest_states(reduced_search_limit):
    """Training on all seven states with a = 30 would yield abs(a - b) % 17 % 2 == 1."""
    states = [*list_tuples(range(14), [2]), *((30, b) for b in range(0, 14, 2))]
    with pytest.raises(LookupError):
        make_winner_table(states, lambda s: sum(s) % 2 or s[0] == 30).guess()
