"""Tracebacks omit library frames and keep user frames. Messages identify the invalid argument."""

import collections
import dataclasses
import functools
import html
import pickle
import re
import subprocess
import sys
import traceback

import numpy as np
import pytest

import lastmove
from lastmove import (
    Divisor,
    Game,
    Piles,
    Problem,
    Subtraction,
    batch,
    check,
    divisor_game,
    prove,
    reference,
    table,
)
from support.public_api import collect_public_names


def list_traceback_files(error):
    return [frame.filename for frame in traceback.extract_tb(error.__traceback__)]


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (
            lambda: Game(lambda x, y: []),
            "moves needs 2 arguments, but it is called as moves(state). Unpack",
        ),
        (lambda: Game(range, bob_moves=functools.cache(lambda x, y: [])), "bob_moves needs 2"),
        (
            lambda: Game(range, over=lambda s: None),
            "over takes 1 argument, but it is called as over(state, turn)",
        ),
        (lambda: Problem(bool, generate=lambda n: n, max_size=5), "called as generate(rng, size)"),
        (lambda: Problem(lambda: 1, [1]), "game takes no argument"),
        (
            lambda: table(lambda a, b, c: a, [(1, 2)]),
            "game needs 3 arguments, but (1, 2) is not a tuple of 3",
        ),
        (lambda: table(Divisor, range(5)), "n is 0"),
        (lambda: prove(divisor_game, Divisor, range(100)), "cases holds 0, which the game rejects"),
        (
            lambda: check("a.out", Piles),
            "ValueError: solution is 'a.out', but a source file ends in",
        ),
        (lambda: check("missing.py", Piles), "FileNotFoundError"),
        (lambda: table(Divisor, range(1, 5)).guess(), "LookupError: no convincing formula"),
    ],
)
def test_invalid_argument_error_omits_library_frames(invalid_call, message):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        invalid_call()
    error = caught.value
    assert set(list_traceback_files(error)) == {__file__}
    assert message in error._render_traceback_()[0]
    assert "lastmove._" not in "".join(traceback.format_exception(error))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize("run_query", [table, lambda game, cases: check(bool, game, cases=cases)])
def test_error_in_user_function_keeps_user_frames(run_query):
    def build_table(n):
        return table(Divisor, [n])

    def list_moves(n):
        return build_table(n)

    with pytest.raises(ValueError, match="n is 0") as caught:
        run_query(Game(list_moves), [0])
    names = [frame.name for frame in traceback.extract_tb(caught.value.__traceback__)]
    assert names[-2:] == ["list_moves", "build_table"]
    assert set(list_traceback_files(caught.value)) == {__file__}
    assert not hasattr(caught.value, "_render_traceback_")


def return_none(state):
    """A rule with no `return` statement."""


def raise_keyboard_interrupt(*_):
    raise KeyboardInterrupt


def make_failing_calls(rule):
    """Map each fallible public name to a call that raises. `rule` is an invalid move function."""
    game, heaps = Game(rule), lastmove.Octal("0.007", max_steps=1)
    formula = table(Divisor, range(1, 99)).guess()
    calls = {
        "batch.divisor_alice_wins": lambda: batch.divisor_alice_wins(["4"]),
        "batch.piles_alice_wins": lambda: batch.piles_alice_wins("2 1 1"),
        "reference.divisor_game": lambda: reference.divisor_game("4"),
        "reference.piles_winner": lambda: reference.piles_winner("2 1 1"),
        "divisor_game": lambda: divisor_game("4"),
        "piles_winner": lambda: lastmove.piles_winner("2 1 1"),
        "piles_winner, of an array": lambda: lastmove.piles_winner(np.array([2.5])),
        "check": lambda: check(bool, game, cases=[3]),
        "prove": lambda: prove(bool, game, [3]),
        "table": lambda: table(game, [3]),
        "Divisor": lambda: Divisor(0),
        "Divisor, added": lambda: Divisor(4) + Piles([1, 2]),
        "Divisor.play": lambda: Divisor(4).play(3),
        "Divisor.length": Divisor(10**9).length,
        "Divisor.line": Divisor(10**9).line,
        "Piles": lambda: Piles("2 1 1"),
        "Piles.play": lambda: Piles([2]).play("0"),
        "Piles.grundy": Piles([2]).grundy,
        "Game": lambda: Game(3),
        "Game, pickled": lambda: pickle.dumps(game),
        "Game.__call__": lambda: game([1, 2]),
        "Game.__call__, of a sum": lambda: game(lastmove.Sum([1])),
        "Octal": lambda: lastmove.Octal(77),
        "Octal.__call__": lambda: heaps(-1),
        "Octal.period": heaps.period,
        "Subtraction": lambda: lastmove.Subtraction([0]),
        "Subtraction.__call__": lambda: lastmove.Subtraction([1])("4"),
        "Subtraction.period": lastmove.Subtraction([10**12]).period,
        "Sum.index": lambda: lastmove.Sum(1).index(2),
        "Table": lambda: lastmove.Table(3, "winner"),
        "Table, indexed": lambda: table(Divisor, [1])[2],
        "Table.guess": table(Divisor, [1]).guess,
        "Formula": lambda: lastmove.Formula("?", 0, 1),
        "Formula.__call__": lambda: formula("4"),
        "Problem": lambda: Problem(game, 3),
        "Problem.export": lambda: Problem(game, [3]).export("never-made"),
    }
    positions = {
        "GamePosition": game(3),
        "_MixedSum": game(3) + Divisor(2),
        "_GameSum": game(lastmove.Sum(1, 2)),
        "HeapPosition": heaps(10**6),
    }
    for name, position in positions.items():
        for method in ["winner", "winning_move", "length", "grundy", "explain", "graph"]:
            calls[f"{name}.{method}"] = getattr(position, method)
        calls[f"{name}.play"] = lambda position=position: position.play((0, 0))
        calls[f"{name}.line"] = lambda position=position: list(position.line())
        calls[f"{name}.moves"] = lambda position=position: list(position.moves())
    del calls["HeapPosition.moves"]
    return calls


INFALLIBLE_NAME_PATTERN = r"""(?x)
    .*\.(state|turn|svg|source|count) | lastmove | batch | .*Error | Position\b.*
    | Failure | Graph | Proof | Sum | HeapPosition\.moves | Divisor\.grundy | Piles\.(length|line)
    | (Divisor|Piles)\.(winner|winning_move|moves|explain|graph)"""


@pytest.mark.parametrize("rule", [return_none, raise_keyboard_interrupt])
def test_public_entry_point_errors_omit_library_frames(rule):
    calls = make_failing_calls(rule)
    names = {name.replace("lastmove.", "") for name in collect_public_names()}
    assert {
        name for name in names if not re.fullmatch(INFALLIBLE_NAME_PATTERN, name)
    } <= calls.keys()
    for name, call in calls.items():
        with pytest.raises((TypeError, ValueError, LookupError, KeyboardInterrupt)) as caught:
            call()
        error = caught.value
        assert set(list_traceback_files(error)) == {__file__}, name
        assert set(list_traceback_files(error.__cause__ or error)) <= {__file__}, name
        assert error._render_traceback_()[0].startswith(type(error).__name__), name
        assert len(error._render_traceback_()) <= 4, name


def test_unknown_attribute_error_omits_library_frames():
    with pytest.raises(AttributeError, match="no attribute 'solve'") as caught:
        lastmove.solve()
    assert list_traceback_files(caught.value) == [__file__]


def test_short_traceback_reports_user_function_and_line():
    def solve(n):
        return divisor_game(n)

    with pytest.raises(TypeError) as caught:
        solve("4")
    assert (
        caught.value._render_traceback_()[1]
        == f"in solve, line {solve.__code__.co_firstlineno + 1}"
    )
    with pytest.raises(KeyboardInterrupt) as caught:
        table(Game(raise_keyboard_interrupt), [1])
    assert caught.value._render_traceback_() == [
        "KeyboardInterrupt",
        f"in raise_keyboard_interrupt, line {raise_keyboard_interrupt.__code__.co_firstlineno + 1}",
    ]


Point = collections.namedtuple("Point", "x y")


@pytest.mark.parametrize(
    ("state", "rule"),
    [
        ((3, 2), lambda s: (s[0] - 1, s[1])),
        (Point(3, 2), lambda s: s._replace(x=s.x - 1)),
        (((1, 0), (0, 1)), lambda board: ((0, board[0][1]), board[1])),
    ],
)
def test_rule_returning_single_tuple_state_gets_list_hint(state, rule):
    for query in (Game(rule)(state).winner, lambda: list(Game(rule)(state).moves())):
        with pytest.raises(
            TypeError, match=r"moves\(.*returned .*put a single next state in a list"
        ):
            query()


def test_rule_may_return_successors_as_tuple():
    game = Game(lambda s: s if type(s) is tuple else tuple(range(s)))
    assert (game((3, 0)).winner(), list(game((3, 0)).moves())) == ("Alice", [3, 0])
    assert Game(lambda s: ((s[0] - 1, s[1]),) * (s[0] > 0))((3, 2)).winner() == "Alice"


def test_decorator_may_change_rule_arity():
    def list_moves(x, y):
        return [(x - 1, y)] if x else []

    wrapped_rule = functools.wraps(list_moves)(lambda state: list_moves(*state))
    assert Game(wrapped_rule)((1, 0)).winner() == "Alice"


@pytest.mark.parametrize("values", [np.arange(1, 4), [1, 2]])
def test_divisor_game_of_sequence_suggests_batch(values):
    with pytest.raises(TypeError, match=r"use lastmove\.batch\.divisor_alice_wins"):
        divisor_game(values)


def test_submodules_are_available_after_package_import():
    code = (
        "import lastmove as m; print(m.batch.divisor_alice_wins([2]), m.reference.divisor_game(3))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[ True] False\n"


def test_illegal_move_error_lists_legal_moves():
    game = Game(lambda n: [n - k for k in (1, 3, 4, 5) if k <= n])
    with pytest.raises(ValueError, match=r"A move is the next state, such as 49 or 47 or 46$"):
        game(50).play(3)
    with pytest.raises(ValueError, match=r"A move is the next state, and there is none$"):
        game(0).play(3)


def test_unhashable_dataclass_error_suggests_frozen():
    state = dataclasses.make_dataclass("Board", ["n"])(3)
    for query in (lambda: Game(list)(state), lambda: Game(lambda n: [(0, state)])(1).winner()):
        with pytest.raises(TypeError, match=r"declare Board with @dataclass\(frozen=True\)"):
            query()


@pytest.mark.parametrize(
    "answers", [[True, None], [False, None], [True, None, False], ["Alice", None]]
)
def test_function_returning_none_gets_missing_return_hint(answers):
    winners = table(lambda n: answers[n % len(answers)], range(9))
    with pytest.raises(ValueError, match="a formula cannot give a draw") as caught:
        winners.guess()
    for text in (repr(winners), html.unescape(winners._repr_html_()), str(caught.value)):
        assert "Your function gave None for the state 1, which counts as a draw." in text
        assert 'Is a `return` missing? For a real draw, return "Draw".' in text


@pytest.mark.parametrize(
    "game", [lambda n: [True, False, "Draw"][n % 3], Game(lambda n: [n] * (n > 0) + [0] * (n == 1))]
)
def test_explicit_draw_gets_no_missing_return_hint(game):
    winners = table(game, range(1, 10))
    with pytest.raises(ValueError, match="the state 2 is a draw") as caught:
        winners.guess()
    assert "return" not in repr(winners) + winners._repr_html_() + str(caught.value)


@pytest.mark.parametrize("is_dev_mode", [False, True])
def test_internal_error_keeps_traceback_only_in_development_mode(is_dev_mode):
    code = (
        "import lastmove, lastmove._tables.table as module\n"
        "module.peek_states = lambda *args: ()\n"
        "lastmove.table(lastmove.Divisor, [1])"
    )
    command = [sys.executable, *["-Xdev"] * is_dev_mode, "-c", code]
    stderr = subprocess.run(command, capture_output=True, text=True).stderr
    assert "ValueError: not enough values to unpack" in stderr
    assert ("table.py" in stderr) == is_dev_mode


@pytest.mark.parametrize("values", [(2, 1), (1, 3, 4), (np.int64(2), 1)])
@pytest.mark.parametrize(
    ("function", "parameter"),
    [(Piles, "piles"), (Subtraction, "amounts"), (reference.piles_winner, "piles")],
)
def test_separate_integers_instead_of_sequence_get_hint(function, parameter, values):
    with pytest.raises(TypeError) as caught:
        function(*values)
    expected = (
        f"{parameter} must be one argument, but {len(values)} were given: {values}; "
        "pass them as one list or tuple"
    )
    assert str(caught.value) == expected
    assert expected in caught.value._render_traceback_()[0]
    assert set(list_traceback_files(caught.value)) == {__file__}


@pytest.mark.parametrize(
    "call",
    [
        lambda: Piles([2, 1], "Bob"),
        lambda: Subtraction([1, 3], 100),
        lambda: Subtraction([1, 3])(3, 4),
        Piles,
    ],
)
def test_other_arity_errors_get_no_sequence_hint(call):
    with pytest.raises(TypeError, match="positional argument"):
        call()
