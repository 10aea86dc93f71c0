"""The `Formula` object: evaluation, source, repr, pickling and use as a solution."""

import itertools
import pickle
import pickletools
import random

import numpy as np
import pytest

from known_games import CLASSICS
from lastmove import (
    CheckError,
    Divisor,
    Formula,
    Game,
    Piles,
    Sum,
    check,
    table,
)
from support.formulas import BIT_STRINGS, LISTS, SHORT_LISTS, load_solve_function, make_winner_table
from support.reference_solvers import compute_piles_winner
from support.states import list_tuples


def test_formula_is_exact_for_values_near_1e18():
    fibonacci = [1, 2]
    while fibonacci[-1] < 10**18:
        fibonacci.append(sum(fibonacci[-2:]))
    # The Fibonacci numbers at indices 84 and 85 are a losing pair of Wythoff's game.
    a, b = fibonacci[84:86]
    wythoff, nim = CLASSICS["Wythoff"].guess(), CLASSICS["Fibonacci Nim"].guess()
    assert [wythoff((a + d, b + d)) for d in (-1, 0, 1)] == [True, False, True]
    assert [nim(b + d) for d in (-1, 0, 1)] == [True, False, True]
    formula, rng = CLASSICS["piles game"].guess(), random.Random(0)
    for _ in range(200):
        piles = [rng.randrange(1, 10**18) for _ in range(rng.randrange(1, 9))]
        assert formula(piles) is (compute_piles_winner(piles) == "Alice")


@pytest.mark.parametrize("state_type", [tuple, list, lambda parts: Sum(*parts)])
def test_formula_and_source_accept_tuple_list_and_sum_states(state_type):
    stairs, piles = CLASSICS["CSES Stair Game"].guess(), CLASSICS["piles game"].guess()
    assert (
        load_solve_function(stairs)(state_type([5, 3, 9, 3]))
        is stairs(state_type([5, 3, 9, 3]))
        is False
    )
    assert load_solve_function(piles)(state_type([2, 1, 1])) is piles(state_type([2, 1, 1])) is True


def test_check_accepts_formula_as_solution():
    game = Game(lambda n: [n - x for x in range(2, n) if n % x == 0])
    assert check(table(game, range(1, 600)).guess(), game, cases=range(1, 2100)) == 2099
    assert check(CLASSICS["piles game"].guess(), Piles, cases=LISTS[100:]) > 0


def test_formula_rejects_state_of_different_shape():
    parity, wythoff = CLASSICS["divisor game"].guess(), CLASSICS["Wythoff"].guess()
    for formula, state, error, message in [
        (parity, 2.0, TypeError, "2.0"),
        (wythoff, 5, TypeError, "a sequence of integers"),
        (wythoff, (1, 2.5), TypeError, r"state\[1\]"),
        (wythoff, (1, 2, 3), ValueError, "the formula is for 2 numbers"),
    ]:
        with pytest.raises(error, match=message):
            formula(state)


def test_formula_source_ignores_repr_of_int_subclass():
    class CodeReprInt(int):
        def __repr__(self):
            return "print('hello')"

        __str__ = __repr__

    formula = make_winner_table(
        map(CodeReprInt, range(200)), lambda n: n % 2 == 0 or n == 3
    ).guess()
    assert (
        formula.source
        == "def solve(n):\n    if n == 3:\n        return True\n    return n % 2 == 0\n"
    )


@pytest.mark.parametrize("name", ["Kayles, values", "misere Nim", "Wythoff"])
def test_formula_pickle_contains_public_path_and_no_source(name):
    formula = CLASSICS[name].guess()
    strings = [arg for _, arg, _ in pickletools.genops(pickle.dumps(formula)) if type(arg) is str]
    assert [string for string in strings if "lastmove" in string or "return" in string] == [
        "lastmove:Formula"
    ]
    unpickled = pickle.loads(pickle.dumps(formula))
    assert (unpickled, repr(unpickled)) == (formula, repr(formula))
    assert CLASSICS[name].holds(unpickled)


@pytest.mark.parametrize(
    "tree",
    [
        "print(1)",
        ("print", "n"),
        ("+", "n", "print(1)"),
        ("+", "n"),
        ("table", "n", "print(1)"),
        ("except", "n", ("print(1)", 0)),
        ("sum", "list", "print(1)"),
    ],
)
def test_formula_constructor_rejects_tree_containing_code(tree):
    with pytest.raises(ValueError, match="is not a formula"):
        Formula(tree, 0, 1)


def test_check_passes_raw_cases_to_formula_tabulated_from_same_function(capsys):
    def make_shifted_position(n):
        return Divisor(n + 1)

    formula = table(make_shifted_position, range(99)).guess()
    assert (check(formula, make_shifted_position, cases=range(500)), capsys.readouterr().err) == (
        500,
        "",
    )
    assert (
        check(pickle.loads(pickle.dumps(formula)), make_shifted_position, cases=iter(range(500)))
        == 500
    )
    with pytest.raises(CheckError, match="Wrong answer on the case 0"):
        check(
            table(lambda n: n % 3 == 0, range(99)).guess(), make_shifted_position, cases=range(500)
        )
    assert (
        check(table(Divisor, range(1, 99)).guess(), make_shifted_position, cases=range(500)) == 500
    )
    assert check(lambda n: n % 2 == 0, make_shifted_position, cases=range(500)) == 500
    assert "got the position's state, not the case 0" in capsys.readouterr().err


def test_formula_repr_describes_table_coverage():
    formula = make_winner_table(SHORT_LISTS, lambda a: sum(a) % 2).guess()
    assert "# Fits all 1,360 states: lists of 2 to 5 items from 1 to 4.\n" in repr(formula)
    formula = make_winner_table(
        [*itertools.product(range(3), BIT_STRINGS)], lambda s: len(s[1]) % 2
    ).guess()
    assert "tuples (0 to 2; strings of 1 to 8 letters from '01')" in repr(formula)


@pytest.mark.parametrize("flags", [(False, True), np.array([False, True])])
def test_formula_accepts_bool_components_of_table_states(flags):
    winner_table = table(
        lambda n, flag: (n + flag) % 2 == 0, [*itertools.product(range(60), flags)]
    )
    formula = winner_table.guess()
    assert all(formula(state) == (winner == "Alice") for state, winner in winner_table.items())


@pytest.mark.parametrize("names", ["_i i", "i j", "x i"])
def test_formula_names_do_not_collide_with_generated_index_variable(names):
    def compute_score(s, k):
        return sum(s.startswith("00", i) for i in range(len(s))) + k

    formula = table(compute_score, [*itertools.product(BIT_STRINGS[:126], range(6))]).guess(
        names=names
    )
    assert formula(("0000", 2)) == 5


def test_formula_names_are_validated_and_may_equal_loop_variable():
    states = [*itertools.product(range(1, 5), list_tuples(range(1, 13), [2]))]
    winner_table = make_winner_table(states, lambda s: any(item % s[0] for item in s[1]))
    formula = winner_table.guess(names="x, items")
    assert "    x, items = state\n" in formula.source
    assert (formula((7, [14, 21, 70])), formula((7, [14, 22]))) == (False, True)
    assert pickle.loads(pickle.dumps(formula)).source == formula.source
    for names in ("n", "n n", "n len", "n a.b", "n if"):
        with pytest.raises(ValueError, match=r"need 2 different names|must be an ASCII identifier"):
            winner_table.guess(names=names)


def test_formula_source_escapes_string_literals():
    states = list(map("".join, list_tuples("'\\\n_", range(1, 6))))
    winner_table = make_winner_table(states, lambda s: "\\'" in s or s == "\n")
    formula = winner_table.guess()
    assert all(formula(s) == (winner == "Alice") for s, winner in winner_table.items())
    assert formula("_\\'" * 9)
