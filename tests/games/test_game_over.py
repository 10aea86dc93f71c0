"""Games with a terminal condition, `over`."""

import random

import pytest

from lastmove import Divisor, Game, IllegalMoveError, Sum, prove, table
from support.reference_solvers import OPPONENT, solve_graph


@pytest.mark.parametrize("seed", range(150))
def test_random_games_with_over_match_reference_solver(seed):
    rng = random.Random(seed)
    states = range(rng.randint(2, 9))
    graphs = {turn: [rng.choices(states, k=rng.randrange(4)) for _ in states] for turn in OPPONENT}
    if is_impartial := seed % 2:
        graphs["Bob"] = graphs["Alice"]
    misere = seed % 3 == 0
    nodes = [(state, turn) for state in states for turn in OPPONENT]
    outcomes = {node: rng.choice(["Alice", "Bob", "Draw"]) for node in rng.sample(nodes, 3)}
    expected_results = solve_graph(graphs, misere, outcomes)
    game = Game(
        graphs["Alice"].__getitem__,
        bob_moves=None if is_impartial else graphs["Bob"].__getitem__,
        over=lambda state, turn: outcomes.get((state, turn)),
        misere=misere,
    )
    queries = [(node, query) for node in nodes for query in ("moves", "winner", "length", "line")]
    for (state, turn), query in rng.sample(queries, len(queries)):
        position = game(state, turn=turn)
        winner, length = expected_results.get((state, turn), (None, None))
        if query == "moves":
            moves = [] if (state, turn) in outcomes else graphs[turn][state]
            assert list(position.moves()) == list(dict.fromkeys(moves))
        elif query == "line":
            line = list(position.line())
            for move in line:
                position = position.play(move)
                assert position.winner() == winner
            assert length in (None, len(line))
        else:
            assert getattr(position, query)() == (winner if query == "winner" else length)


def make_countdown_game(outcome):
    return Game(lambda n: [n - 1], over=lambda n, turn: None if n else outcome)


def test_search_skips_terminal_state_moves_and_moves_after_win():
    game = Game(lambda n: (1 // k for k in (1, 0)), over=lambda n, turn: "Alice" if n else None)
    assert (game(0).winner(), game(1).winner(), game(1).winning_move()) == ("Alice", "Alice", None)


def test_output_distinguishes_terminal_draw_from_cycle():
    assert make_countdown_game("Draw")(0).explain().endswith("over at 0: it has ended in a draw.")
    assert make_countdown_game("Alice")(0).explain().endswith("it has ended in a win for Alice.")
    assert make_countdown_game("Draw")(3).explain().endswith("can end in a draw after 3 moves.")
    cyclic_game = Game(lambda n: [1 - n], over=lambda n, turn: None)
    assert cyclic_game(0).explain().endswith("play can go round for ever.")
    assert "it has ended in a draw" in make_countdown_game("Draw")(0)._repr_html_()
    assert "a draw" in make_countdown_game("Draw")(2).graph().svg
    assert "Alice wins" in make_countdown_game("Alice")(2).graph().svg
    with pytest.raises(IllegalMoveError, match="the game is over"):
        make_countdown_game("Bob")(0).play(-1)


@pytest.mark.parametrize(
    "query",
    [
        lambda game: game(1).grundy(),
        lambda game: game(Sum(1, 2)),
        lambda game: game(1) + Divisor(2),
        lambda game: table(game, [Sum(1, 2)]),
        lambda _: Game(lambda n: [Sum(0, 0)], over=lambda n, turn: None)(1).winner(),
    ],
)
def test_game_with_over_rejects_sums_and_grundy_values(query):
    with pytest.raises(ValueError, match="ends by a condition"):
        query(make_countdown_game("Bob"))


@pytest.mark.parametrize("outcome", [True, False, "true", "tie", 0])
def test_over_rejects_invalid_outcome(outcome):
    with pytest.raises(TypeError, match=f"over gave {outcome!r} for the state 0"):
        make_countdown_game(outcome)(2).winner()


@pytest.mark.parametrize(
    ("outcome", "winner"), [("draw", None), ("alice", "Alice"), (" BOB", "Bob")]
)
def test_over_accepts_same_outcome_strings_as_table(outcome, winner):
    game = Game(lambda n: [n - 1], over=lambda n, turn: outcome if n == 0 else None)
    assert game(2).winner() == table(lambda n: outcome, [2])[2] == winner


@pytest.mark.parametrize("outcome", ["draw", "alice", " BOB"])
@pytest.mark.timed_proof
def test_prove_accepts_unnormalized_outcome_strings(outcome):
    game = Game(lambda n: [n - 1], over=lambda n, turn: outcome if n == 0 else None)
    assert str(prove(lambda n: outcome, game, range(5))).startswith("Proved for every n >= 0.")
