"""`prove` proves correct formulas and refutes incorrect ones."""

import itertools
import pickle

import pytest

from known_games import CLASSICS, change, nim, stairs
from lastmove import (
    CheckError,
    Divisor,
    Failure,
    Game,
    Octal,
    Piles,
    Subtraction,
    Sum,
    UnprovedError,
    check,
    divisor_game,
    piles_winner,
    prove,
    table,
)
from support.processes import run_python
from support.states import list_tuples


def take_1_3_or_4(n):
    return [n - k for k in (1, 3, 4) if k <= n]


def take_up_to_k(state):
    n, k = state
    for taken in range(1, min(n, k) + 1):
        yield n - taken, k


def list_divisor_moves(n):
    moves = []
    for x in range(1, n):
        if n % x:
            continue
        moves.append(n - x)
    return moves


def make_button_rule(button_index):
    return lambda s: [change(s, i, -1) for i in (button_index, 2) if s[i]]


GAMES = {
    "divisor game": (Divisor, range(1, 100), "n >= 1."),
    "misere divisor game": (Game(list_divisor_moves, misere=True), range(1, 200), "n >= 1."),
    "take 1, 3 or 4": (Subtraction([1, 3, 4]), range(100), "n >= 0."),
    "take up to k": (
        Game(take_up_to_k),
        [*itertools.product(range(30), range(1, 8))],
        "tuple of 2 integers, each at least as in (0, 1).",
    ),
    "Codeforces 1194D": (
        Game(lambda s: [(s[0] - x, s[1]) for x in (1, 2, s[1]) if x <= s[0]]),
        CLASSICS["Codeforces 1194D"].states,
        "tuple of 2 integers, each at least as in (0, 3).",
    ),
    "Codeforces 1858A": (
        Game(make_button_rule(0), bob_moves=make_button_rule(1)),
        list_tuples(range(8), [3]),
        "tuple of 3 integers >= 0.",
    ),
    "Nim": (
        Game(nim),
        list_tuples(range(6), range(1, 5)),
        "tuple of 1, 2, 3 or 4 integers >= 0, with numbers below 2**64 in size.",
    ),
    "Stair Game": (
        Game(stairs),
        list_tuples(range(5), range(1, 5)),
        "tuple of 1, 2, 3 or 4 integers >= 0, with numbers below 2**64 in size.",
    ),
}


@pytest.mark.parametrize("name", GAMES)
def test_prove_accepts_guessed_formula(name):
    game, cases, claim = GAMES[name]
    proof = prove(table(game, cases).guess(), game, cases)
    assert str(proof).startswith(f"Proved for every {claim}\n")
    assert proof.bound == (2**64 if "2**64" in claim else None)
    assert (proof.lengths is None) == claim.startswith("n")
    assert pickle.loads(pickle.dumps(proof)) == proof


def test_proof_text_states_winning_move_and_ranking_function():
    text = " ".join(str(prove(lambda n: n % 2 == 0, Divisor, range(1, 50))).split())
    assert "From n, move to n - 1." in text
    assert text.endswith("Play ends: with every move, n falls.")


def test_proof_text_states_winning_move_to_constant():
    game = Game(lambda n: [d for d in range(1, n) if n % d == 0])
    assert "From n, move to 1." in str(prove(lambda n: n > 1, game, range(1, 50)))


def take_one_from_any_piles(piles):
    options = itertools.product(*[(x, x - 1) if x else (0,) for x in piles])
    return [option for option in options if option != piles]


@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        (take_one_from_any_piles, lambda s: any(x % 2 for x in s)),
        (
            lambda s: {(k, s[1]) for k in range(s[0])} | {(s[0], k) for k in range(s[1])},
            lambda s: s[0] != s[1],
        ),
        (
            lambda s: ([(s[0] - 1, s[1])] if s[0] else []) + ([(s[0], s[1] - 1)] if s[1] else []),
            lambda s: sum(s) % 2 == 1,
        ),
    ],
)
def test_prove_supports_product_union_and_concatenation_of_moves(rule, formula):
    proof = prove(formula, Game(rule), list_tuples(range(6), [2]))
    assert str(proof).startswith("Proved for every tuple of 2 integers >= 0.")


def test_prove_supports_over_with_custom_where():
    game = Game(lambda n: [n + 1, n + 2], over=lambda n, turn: turn if n >= 100 else None)
    proof = prove(lambda n: n >= 100 or n % 3 != 0, game, range(90, 103), where=lambda n: n > 0)
    assert str(proof).startswith("Proved for every n that where= accepts.")
    assert "n rises towards a limit" in " ".join(str(proof).split())


@pytest.mark.parametrize("wrong_state", [5000, 5001, 10**18, 10**18 + 1])
@pytest.mark.parametrize("game", [Subtraction([1, 3, 4]), Game(take_1_3_or_4)])
def test_prove_refutes_formula_wrong_at_one_large_state(game, wrong_state):
    with pytest.raises(CheckError) as caught:
        prove(lambda n: (n % 7 not in (0, 2)) != (n == wrong_state), game, range(50))
    [failure] = caught.value.failures
    assert (failure.case, failure.expected) == (
        wrong_state,
        Subtraction([1, 3, 4])(wrong_state).winner(),
    )


@pytest.mark.parametrize(
    ("formula", "rule", "first_wrong_state"),
    [
        (lambda n: n % 7 not in (0, 2) or n > 7 * 10**12, take_1_3_or_4, 7 * 10**12 + 2),
        (lambda n: n % 7 not in (0, 2) and n % 10**9 != 10**9 - 1, take_1_3_or_4, 10**9 - 1),
        (lambda n: n % 4 != 0 or n == 10**12, lambda n: range(max(0, n - 3), n), 10**12),
    ],
)
def test_prove_reports_first_wrong_state_for_large_counterexample(formula, rule, first_wrong_state):
    winner = "Bob" if formula(first_wrong_state) else "Alice"
    with pytest.raises(
        CheckError, match=f"wrong at {first_wrong_state}: .* but {winner} wins"
    ) as caught:
        prove(formula, Game(rule), range(50))
    assert caught.value.failures == [
        Failure(first_wrong_state, winner, formula(first_wrong_state), "wrong")
    ]


def test_failure_has_no_expected_winner_when_winner_is_undetermined():
    game_with_draw = Game(take_one, over=lambda n, turn: "Draw" if n == 10**8 else None)
    with pytest.raises(CheckError, match=r"wrong at 100000001: .* is not the result") as caught:
        prove(is_odd, game_with_draw, range(20))
    assert caught.value.failures[0].expected is None
    game_with_cycle = Game(lambda n: [n] if n == 10**20 else take_one(n))
    with pytest.raises(CheckError, match="contradicts itself at") as caught:
        prove(lambda n: is_odd(n) or n == 10**9, game_with_cycle, range(20))
    assert caught.value.failures[0].expected is None


def test_prove_reports_overflow_or_error_in_where_as_unproved():
    with pytest.raises(UnprovedError, match=r"^a number in where may outgrow 2\*\*74 from"):
        prove(
            lambda n: n | 1 == n,
            Subtraction([1, 5000]),
            range(50),
            where=lambda n: n >= 0 and n * 10000 < 10**7,
        )
    game = Game(lambda s: [(s[0] - s[1], s[1])] if 0 < s[1] <= s[0] else [])
    with pytest.raises(UnprovedError, match=r"^where may raise from \(\d+, 0\)"):
        prove(
            lambda n, k: is_odd(n // max(k, 1)),
            game,
            [(6, 1), (6, 2)],
            where=lambda n, k: min(n, k) >= 0 == n % k,
        )
    with pytest.raises(UnprovedError, match=r"^where may raise from 99"):
        prove(lambda n: n | 1 == n, Game(take_one), [3], where=lambda n: n >= 0 == [0][n == 99])


def test_prove_refutes_divisor_and_bitwise_formulas_at_large_states():
    with pytest.raises(CheckError, match=f"wrong at {10**18}: it gives False, but Alice wins"):
        prove(lambda n: n % 2 == 0 and n != 10**18, Divisor, range(1, 50))
    with pytest.raises(CheckError):
        prove(lambda a, b: (a ^ b) & 2047 != 0, Game(nim), list_tuples(range(5), [2]))


@pytest.mark.parametrize(
    ("formula", "game", "where", "message"),
    [
        (lambda n: False, Game(lambda n: [n]), None, "where the formula says that Alice loses"),
        (
            lambda n: n % 2 == 1,
            Game(lambda n: [n - 1] if 0 < n < 999 else [n + 1] if n else []),
            None,
            "play ends",
        ),
        (lambda n: n % 2 == 1, Game(lambda n: [n - 1] if n else []), lambda n: n > 3, "leave the"),
        (lambda n: n % 2 == 0 * (1 // (n - 777)), Divisor, None, "raise.* 777"),
        (lambda n: n % 2 == 1, Game(lambda n: [n - 1], max_positions=99), None, "small enough"),
        (lambda n: n % 2, Divisor, None, "Grundy values and scores are out of scope"),
        (lambda n: n / 2 == n // 2, Divisor, None, r"could not read line \d+.*\n    n / 2\n"),
        (bool, Game(lambda n: [Sum(0, 0)] if n else []), None, "no strings, sums"),
        (bool, Octal("0.77"), None, "out of scope"),
    ],
)
def test_unproved_error_states_reason(formula, game, where, message):
    with pytest.raises(UnprovedError, match=message):
        prove(formula, game, range(1, 30), where=where)


def test_prove_rejects_empty_domain_and_string_states():
    with pytest.raises(ValueError, match="where returned False for all 8 items of cases"):
        prove(bool, Divisor, range(1, 9), where=lambda n: n < 0)
    with pytest.raises(UnprovedError, match="the state 'ab' is out of scope"):
        prove(bool, Game(lambda s: []), ["ab"])


def test_missing_z3_raises_import_error_only_in_prove():
    code = """import sys; sys.modules["z3"] = None
from lastmove import *
check(table(Divisor, range(1, 99)).guess(), Divisor)
try: prove(bool, Divisor, [1])
except ImportError as error: print(error)"""
    assert run_python(code).endswith('pip install "lastmove[prove]"')


def test_import_error_names_module_that_shadows_z3(tmp_path):
    (tmp_path / "z3.py").touch()
    code = f"""import sys; sys.path.insert(0, {str(tmp_path)!r})
from lastmove import *
try: prove(bool, Divisor, [1])
except ImportError as error: print(error)"""
    assert "z3.py is something else. Remove that; install it with" in run_python(code)


def is_odd(n):
    return n % 2 == 1


def take_one(n):
    return [n - 1] if n > 0 else []


def format_on_one_line(proof):
    return " ".join(str(proof).split())


def test_prove_distinguishes_draw_from_win_and_loss():
    game = Game(lambda n: [n - 1], over=lambda n, turn: "Draw" if n == 0 else None)
    with pytest.raises(CheckError, match="wrong at 0: it gives 'Bob', but it is a draw"):
        prove(lambda n: "Bob", game, range(20))
    assert "The same steps" not in format_on_one_line(prove(lambda n: False, game, range(20)))
    text = format_on_one_line(prove(lambda n: "Draw", game, range(20)))
    assert "it is a draw exactly where the formula says so" in text
    assert "Bob wins" not in text
    game_with_draw = Game(take_one, over=lambda n, turn: "Draw" if n == 500 else None)
    with pytest.raises(CheckError, match=r"at 50.: it gives 'Bob', but it is a draw"):
        prove(lambda n: "Alice" if is_odd(n) and n < 500 else "Bob", game_with_draw, range(20))
    with pytest.raises(CheckError, match="it gives 'Draw', but Bob wins"):
        prove(lambda n: "Draw" if n == 500 else is_odd(n), Game(take_one), range(20))


def test_draw_beyond_search_limit_does_not_refute_correct_formula():
    game = Game(lambda n: [n] if n >= 10**7 else take_one(n))
    with pytest.raises(UnprovedError, match="stayed open from 10000"):
        prove(lambda n: n < 10**7 and is_odd(n), game, range(50))


def test_prove_rejects_subclasses_and_non_game_arguments():
    class ShiftedSubtraction(Subtraction):
        def __call__(self, n, *, turn="Alice"):
            return super().__call__(n if n < 300 else n + 1, turn=turn)

    class DivisorSubclass(Divisor):
        pass

    for game in (ShiftedSubtraction([1, 2]), DivisorSubclass, Divisor(3), Game):
        with pytest.raises(TypeError, match="must be a Game, Divisor"):
            prove(lambda n: n % 3 != 0, game, range(10))


@pytest.mark.parametrize(
    ("formula", "game", "cases"),
    [
        (lambda n: n % 2 == 0 and n > 0, Divisor, range(1, 9)),
        (lambda n: n % 2 == 1 and n > 0, Subtraction([1]), range(9)),
        (lambda a: a[0] > 1, Piles, [(1,), (2,)]),
    ],
)
def test_prove_fails_when_where_accepts_invalid_states(formula, game, cases):
    with pytest.raises(UnprovedError, match="may raise"):
        prove(formula, game, cases, where=lambda state: True)


def test_prove_fails_when_all_cases_exceed_bit_vector_bound():
    min_state = 2**70
    game = Game(lambda n: [n - 1] if n > min_state else [])
    with pytest.raises(UnprovedError, match="no case is that small"):
        prove(
            lambda n: (n ^ 1) % 2 == 0 and n < min_state + 100,
            game,
            range(min_state, min_state + 20),
        )


def test_prove_raises_unproved_error_when_counterexample_replay_fails():
    game = Game(lambda s: [(s[0] - 1, s[1])] if s[0] > 0 and s[0] % s[1] >= 0 else [])
    cases = itertools.product(range(9), range(1, 5))
    with pytest.raises(UnprovedError, match=r"may raise.* from \(\d+, 0\)"):
        prove(lambda a, b: is_odd(a) and b > 0, game, cases, where=lambda a, b: a >= 0 <= b)
    with pytest.raises(UnprovedError, match="stayed open from 3000"):
        prove(lambda n: n % 3 != 0 or n == 3 * 10**30, Subtraction([1, 2]), range(1, 50))


def list_grid_moves(state):
    rows, columns = state
    steps = [(-1, 0), (0, -1)]
    return [(rows + x, columns + y) for x, y in steps if rows + x >= 0 and columns + y >= 0]


def test_proof_text_uses_python_syntax_and_user_variable_names():
    text = format_on_one_line(
        prove(lambda a, b: (a ^ b) & 1 == 1, Game(list_grid_moves), list_tuples(range(8), [2]))
    )
    assert "From (rows, columns), move to (rows - 1, columns) or (rows, columns - 1)" in text
    text = format_on_one_line(
        prove(is_odd, Game(lambda left: [max(left - 1, 0)] * (left > 0)), range(9))
    )
    assert "Proved for every left >= 0." in text
    assert "move to" not in text


def test_proof_text_states_only_established_facts():
    game = Game(lambda n: [n - 1] * (n > 0) + [n - 2] * (n > 2 and n % 2 == 1))
    assert "From n, move to n - 1. 2." in format_on_one_line(prove(is_odd, game, range(30)))
    game = Game(lambda n: [2 * n, 3 * n] if n < 100 else [])
    text = format_on_one_line(
        prove(lambda n: True, game, range(50, 100), where=lambda n: 50 <= n < 100)
    )
    assert "some move leaves Bob with no move" in text
    assert text.endswith("2. Play ends within one move.")
    assert "False" not in text
    game = Game(lambda n: [] if n > 99 else [100] if n == 0 else [n - 1])
    text = format_on_one_line(
        prove(lambda n: n % 2 == 0, game, range(9), where=lambda n: 0 <= n < 100)
    )
    assert text.endswith("n falls, or else the game is over.")


def test_proof_text_includes_formula_source_only_when_short():
    def is_odd_in_many_lines(n):
        a = n
        b = a
        c = b
        d = c
        e = d
        f = e
        g = f
        return is_odd(g)

    game = Game(take_one)
    assert "\n    lambda n: n % 2 == 1\n1. " in str(prove(lambda n: n % 2 == 1, game, range(9)))
    guess = table(game, range(99)).guess()
    assert "\n    def solve(n):\n        return n % 2 == 1\n1. " in str(
        prove(guess, game, range(9))
    )
    assert "is True.\n1. " in str(prove(is_odd_in_many_lines, game, range(9)))


@pytest.mark.parametrize("executable", ["", None])
def test_prove_and_check_report_empty_sys_executable(executable, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", executable)
    (tmp_path / "a.py").write_text("print(input())")
    for call in (lambda: prove(is_odd, Divisor, [1]), lambda: check(tmp_path / "a.py", Divisor)):
        with pytest.raises(FileNotFoundError, match=r"sys\.executable is empty"):
            call()


def test_prove_verifies_divisor_game_and_piles_winner():
    assert format_on_one_line(prove(divisor_game, Divisor, range(1, 30))).startswith(
        "Proved for every n >= 1"
    )
    proof = prove(piles_winner, Piles, list_tuples(range(4), [1, 2, 3]))
    assert format_on_one_line(proof).startswith(
        "Proved for every tuple of 1, 2 or 3 integers >= 0."
    )


def test_failure_has_no_expected_winner_when_large_states_are_draws():
    """A proved result of "Bob" means only that Alice does not win, so it may be a draw."""
    game = Game(take_one, over=lambda n, turn: "Draw" if n == 10**8 else None)

    def formula(n):
        return "Alice" if (is_odd(n) and n < 10**8) or n == 10**8 + 6 else "Bob"

    with pytest.raises(CheckError, match=r"at 100000006: .* that is not the result") as caught:
        prove(formula, game, range(20))
    assert caught.value.failures[0].expected is None


def take_1_to_100(n):
    return [n - k for k in range(1, 101) if k <= n]


@pytest.mark.parametrize("cases", [range(20), range(200)])
@pytest.mark.parametrize("game", [Game(take_1_to_100), Subtraction(range(1, 101))])
def test_prove_finds_modular_winning_move_for_take_1_to_100(game, cases):
    proof = prove(lambda n: n % 101 != 0, game, cases)
    assert "From n, move to n - (n % 101)." in format_on_one_line(proof)


def test_prove_handles_fixed_range_larger_than_cases():
    proof = prove(lambda n: n % 101 != 1, Game(take_1_to_100, misere=True), range(10))
    assert format_on_one_line(proof).startswith("Proved for every n >= 0.")
    proof = prove(lambda n: n % 30 >= 5, Subtraction(range(5, 26)), range(20))
    assert "move to n - (n % 30) or n - 25, whichever" in format_on_one_line(proof)


@pytest.mark.parametrize(
    "amounts",
    [range(1, 23), range(2, 24), range(1, 25), range(1, 70, 3), [*range(1, 10), *range(11, 24)]],
)
def test_prove_refutes_range_formula_for_slightly_different_amounts(amounts):
    with pytest.raises(CheckError, match="The formula is wrong at"):
        prove(lambda n: n % 24 != 0, Subtraction(amounts), [0])


@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        (lambda n: [n - 2**k for k in range(64) if 2**k <= n], lambda n: n % 3 != 0),
        (lambda n: [n - k * k for k in range(1, 60, 2) if k * k <= n], is_odd),
        (lambda n: [n - (k | 1) for k in range(60) if k | 1 <= n], is_odd),
        (lambda n: [n - k for k in range(99, 0, -2) if k <= n], is_odd),
    ],
)
def test_prove_unrolls_long_fixed_range_with_nonlinear_or_strided_amounts(rule, formula):
    assert str(prove(formula, Game(rule), range(100))).startswith("Proved for every n >= 0.")
