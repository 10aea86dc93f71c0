"""The out-of-sample test compares a guessed formula with its oracle on states outside the table."""

import ast
import itertools
import os
import pickle
import re
from collections import namedtuple
from functools import cache

import numpy as np
import pytest

from lastmove import Divisor, Formula, Game, Problem, Subtraction, Sum, Table, check, table
from support.marks import needs_fork
from support.paths import PROJECT_DIRECTORY
from support.states import list_tuples

pytestmark = [pytest.mark.usefixtures("out_of_sample_test_enabled"), needs_fork]


SHORT_LISTS = list_tuples(range(1, 5), range(1, 5))
PAIRS = list_tuples(range(15), [2])
STRINGS = list(map("".join, list_tuples("ab", range(1, 8))))
PERMUTATIONS = [p for n in range(1, 6) for p in itertools.permutations(range(1, n + 1))]


def assert_holds_out_of_sample(states, invariant, **options):
    """Assert `invariant` for all generated states: any violation refutes the formula `True`."""
    text = repr(table(invariant, states).guess(**options))
    assert "return True\n" in text
    assert int(re.search(r"Tested on ([0-9,]+) more", text)[1].replace(",", "")) > 20


def get_last_line(formula):
    return repr(formula).splitlines()[-1].removesuffix(" This is a guess, not a proof.")


@pytest.mark.parametrize(
    ("states", "is_win", "state", "hint"),
    [
        (range(100), lambda n: n % 2 == 0 or n in (351, 391), "351", "larger numbers"),
        (range(9000), lambda n: n % 2 == 0 or n == 9003, "9003", "larger numbers"),
        (range(-50, 50), lambda n: n % 2 == 0 or n < -90, "-91", "larger numbers"),
        (PAIRS, lambda s: s[0] != s[1] and s[1] - s[0] != 21, "(0, 21)", "larger numbers"),
        (PAIRS, lambda s: s[0] != s[1] or s[0] > 25, "(26, 26)", "larger numbers"),
        (SHORT_LISTS, lambda a: sum(a) % 2 == 0 or len(a) == 5, "(1, 1, 1, 1, 1)", "longer lists"),
        (SHORT_LISTS, lambda a: sum(a) % 2 == 0 or max(a) > 8, "(9,)", "larger numbers"),
        (STRINGS, lambda s: len(s) % 2 == 0 or len(s) > 8, "'aaaaaaaaa'", "longer strings"),
        (
            [n for n in range(99) if n != 41],
            lambda n: n % 2 == 0 or n == 41,
            "41",
            "more states like it",
        ),
    ],
)
def test_incorrect_formula_reports_minimal_counterexample(states, is_win, state, hint):
    formula = table(is_win, states).guess()
    expected_win = is_win(ast.literal_eval(state))
    line = (
        f"# Wrong at {state}, where your function says that "
        f"{'Alice' if expected_win else 'Bob'} wins. "
        f"If that state is part of the problem, tabulate {hint}. "
        "If not, leave it out with guess(where=...)."
    )
    assert line in repr(formula).splitlines()
    assert formula(ast.literal_eval(state)) != expected_win
    assert "Wrong" not in formula.source
    assert repr(pickle.loads(pickle.dumps(formula))) == repr(formula)


def test_counterexample_reports_expected_value_or_draw():
    score_formula = table(lambda n: min(n, 150) // 2, range(100)).guess()
    assert "# Wrong at 152, where your function says that the value is 75." in repr(score_formula)
    game = Game(lambda n: [n] if n == 120 else [n - 1] if n else [])
    for draw_oracle in (game, lambda n: "Draw" if n == 120 else n % 2 == 1):
        text = repr(table(draw_oracle, range(100)).guess())
        assert "# Wrong at 120, where your function says that it is a draw." in text


def test_out_of_sample_none_result_counts_as_no_answer():
    winners = {n: "Alice" if n % 3 else "Bob" for n in range(100)}
    assert get_last_line(table(winners.get, winners).guess()) == (
        "# Not tested past the table, where your function gave no answer."
    )


def test_correct_formula_reports_tested_range():
    source_table = table(Divisor, range(1, 101))
    assert repr(source_table.guess()).splitlines()[-1] == (
        "# Tested on 300 more states: integers from 101 to 400. This is a guess, not a proof."
    )
    for copy in (pickle.loads(pickle.dumps(source_table)), Table(source_table, "winner")):
        assert repr(copy.guess()).splitlines()[-1].startswith("# Not tested past the table")
        assert copy.guess() == source_table.guess()


@pytest.mark.parametrize(
    ("states", "invariant"),
    [
        (range(1, 200, 2), lambda n: n % 2 == 1 and n > 0),
        ([(a, b) for a, b in PAIRS if a >= b], lambda s: s[0] >= s[1] >= 0),
        ([(a, b) for a, b in PAIRS if a != b], lambda s: s[0] != s[1]),
        ([(n, flag) for n in range(60) for flag in (0, 1)], lambda s: s[1] in (0, 1)),
        (
            [a for a in list_tuples(range(7), range(1, 5)) if a == tuple(sorted(a))],
            lambda a: list(a) == sorted(a),
        ),
        (
            [a for a in list_tuples(range(6), range(1, 4)) if len(set(a)) == len(a)],
            lambda a: len(set(a)) == len(a),
        ),
        (PERMUTATIONS, lambda a: sorted(a) == list(range(1, len(a) + 1))),
        (list_tuples(range(1, 4), [2, 4]), lambda a: len(a) % 2 == 0),
        (
            [
                (a, b)
                for n in (1, 2, 3)
                for a in list_tuples((1, 2), [n])
                for b in list_tuples((1, 2), [n])
            ],
            lambda s: len(s[0]) == len(s[1]),
        ),
        ([(k, s) for s in STRINGS[:62] for k in range(1, len(s) + 1)], lambda s: s[0] <= len(s[1])),
    ],
)
def test_generated_states_preserve_table_invariants(states, invariant):
    assert_holds_out_of_sample(states, invariant)


Point = namedtuple("Point", "x y")


@pytest.mark.parametrize("state_type", [list, np.array, lambda s: Sum(*s), lambda s: Point(*s)])
def test_generated_states_have_type_of_table_states(state_type):
    assert_holds_out_of_sample(
        map(state_type, PAIRS), lambda state: type(state) is type(state_type((1, 2)))
    )


def test_tested_count_excludes_table_states():
    source_table = table(lambda n: n % 2 == 0, [n for n in range(100) if n not in (41, 60)])
    assert get_last_line(source_table.guess(where=lambda n: n < 100)) == (
        "# Tested on 2 more states: integers from 41 to 60."
    )


def test_out_of_sample_test_skips_state_where_oracle_raises():
    def is_win(n):
        if n > 110:
            raise ValueError("too large")
        return n % 2 == 0

    assert "Tested on 11 more states: integers from 100 to 110." in repr(
        table(is_win, range(100)).guess()
    )


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_out_of_sample_test_preserves_game_limits_and_cache(is_wrapped):
    queried_states = []

    def list_moves(n):
        queried_states.append(n)
        return [n - 1] if 0 < n < 1000 else []

    game = Game(list_moves, max_positions=150)
    formula = table((lambda n: game(n)) if is_wrapped else game, range(100)).guess()
    assert "integers from 100 to 149." in repr(formula)
    initial_query_count = len(queried_states)
    assert game(99).winner() == "Alice"
    assert queried_states[initial_query_count:] == []
    assert {game(n).winner() for n in range(1000, 1050)} == {"Bob"}


def test_where_restricts_tested_states():
    winner_table = table(Game(lambda n: [n + k for k in (1, 2) if n + k <= 100]), range(60))
    assert "# Wrong at 101," in repr(winner_table.guess())
    restricted_formula = winner_table.guess(where=lambda n: n <= 100)
    assert (
        get_last_line(restricted_formula) == "# Tested on 41 more states: integers from 60 to 100."
    )
    assert (
        pickle.loads(pickle.dumps(restricted_formula)) == restricted_formula == winner_table.guess()
    )
    assert get_last_line(winner_table.guess(where=lambda n: n < 60)) == (
        "# Not tested past the table, as no other state that where= accepts was found."
    )


def test_where_accepts_unpacked_state_and_constrains_counterexample():
    source_table = table(lambda a, b: a != b and max(a, b) <= 20, PAIRS)
    assert "# Wrong at (0, 21)," in repr(source_table.guess())
    assert "# Wrong at (21, 3)," in repr(source_table.guess(where=lambda a, b: a // b and b >= 3))
    assert_holds_out_of_sample(PAIRS, lambda s: s[0] < 20, where=lambda s: s[0] < 20)


@pytest.mark.parametrize(
    ("where", "error", "message"),
    [
        (5, TypeError, "where is 5, but it must be a function"),
        (lambda a, b, c: True, TypeError, "where needs 3 arguments"),
        (lambda a, b: a.size, AttributeError, "size"),
    ],
)
def test_invalid_where_raises_error(where, error, message):
    with pytest.raises(error, match=message):
        table(lambda a, b: a != b, PAIRS).guess(where=where)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_out_of_sample_test_is_skipped_when_oracle_changed(is_wrapped):
    amounts = [1, 2]
    game = Game(lambda n: [n - k for k in amounts if k <= n])
    source_table = table((lambda n: game(n)) if is_wrapped else game, range(100))
    amounts.append(3)
    text = repr(source_table.guess())
    assert "Wrong at" not in text
    assert (
        "# Not tested past the table, as your function has changed since: at 3 it now says that "
        "Alice wins."
    ) in text


def test_out_of_sample_test_ignores_mismatch_from_corrupted_shared_state():
    counts = [0] * 7

    def is_win(items):
        for item in items:
            counts[item] += 1
        is_odd = sum(value * frequency for value, frequency in enumerate(counts)) % 2 == 1
        for item in items:
            counts[item] -= 1
        return is_odd

    formula = table(is_win, SHORT_LISTS).guess(where=lambda items: len(items) <= 2)
    assert (
        get_last_line(formula) == "# Tested on 21 more states: lists of 1 to 2 items from 1 to 6."
    )
    assert not any(counts)


def test_bottom_up_oracle_is_queried_in_ascending_order():
    dp = [False] * 1000

    def is_win(n):
        dp[n] = any(not dp[n - k] for k in (1, 3, 4) if k <= n)
        return dp[n]

    assert get_last_line(table(is_win, range(100)).guess()).startswith("# Tested on 300 more")


def test_where_receives_same_state_type_as_oracle():
    source_table = table(lambda a: a[0] != a[1] or a[0] > 20, map(list, PAIRS))
    assert "# Wrong at (21, 21)," in repr(source_table.guess(where=lambda a: a == sorted(a)))
    assert "Tested on" in repr(source_table.guess(where=lambda a, b: a < b))


def test_memoized_recursive_oracle_yields_counterexample():
    @cache
    def is_win(n):
        return n == 2500 or (n > 0 and not is_win(n - 1))

    assert "# Wrong at 2500," in repr(table(is_win, range(1000)).guess())


@pytest.mark.parametrize(
    ("game", "value"),
    [(Divisor, "winner"), (Divisor, "grundy"), (lambda n: n % 2 == 0, "winner"), (abs, "winner")],
)
def test_guess_without_fork_skips_oracle_and_suggests_check(game, value, monkeypatch):
    queried_states = []
    source_table = table(lambda n: queried_states.append(n) or game(n), range(1, 100), value=value)
    monkeypatch.delattr("os.fork")
    formula = source_table.guess()
    assert len(queried_states) == 99
    pattern = r"# Not tested past the table, as this system has no fork. Test it with (.*)\."
    namespace = {"formula": formula, "game": game, "larger_states": range(100, 150)}
    call = re.fullmatch(pattern, get_last_line(formula))[1]
    assert eval(call, namespace | {"check": check, "Problem": Problem}) == 50


def test_fork_failure_skips_only_out_of_sample_test(monkeypatch):
    def fork():
        raise BlockingIOError(11, "No room")

    monkeypatch.setattr("os.fork", fork)
    assert get_last_line(table(Divisor, range(1, 99)).guess()) == (
        "# Not tested past the table, as no process could start: No room."
    )


def test_documented_counterexample_comment_matches_output():
    page = (PROJECT_DIRECTORY / "docs/guessing.md").read_text("utf-8")
    game = Game(lambda n: [n - k for k in range(1, min(n, 20) + 1)])
    formula = table(lambda a, b: game(Sum(a, b)), PAIRS).guess()
    [line] = re.findall("# Wrong at.*", repr(formula))
    assert line in " ".join(page.split())


def test_formula_from_previous_release_reports_rival():
    old_formula = Formula(("is_even", "n"), 0, 20, covers="integers from 1 to 20", rival="25")
    assert re.search(
        r"differs at 25.\n# Fits all 20 states: integers from 1 to 20. This", repr(old_formula)
    )


def test_heap_game_is_tested_out_of_sample():
    assert "Tested on 600 more" in repr(table(Subtraction([1, 3, 4]), range(200)).guess())


@pytest.mark.parametrize("stop_reason", ["timeout", "corrupted state"])
def test_restarted_child_refills_memo_and_finds_counterexample(stop_reason):
    board = []

    @cache
    def is_win_memoized(n):
        return n > 0 and not is_win_memoized(n - 1)

    def is_win(n):
        if n == 1500 and stop_reason == "timeout":
            os._exit(0)  # Simulate a kill at the timeout.
        if n == 1500:
            board.append(n)
            raise IndexError
        return (is_win_memoized(n) or n >= 1700) != bool(board)

    text = repr(table(is_win, range(500)).guess())
    assert int(re.search(r"# Wrong at ([0-9]+),", text)[1]) in range(1700, 1800)
