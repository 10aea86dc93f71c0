"""Sums and splits, against a reference search of the combined state."""

import collections.abc
import functools
import itertools
import pickle
import random
import re
from collections import Counter

import pytest

from lastmove import Divisor, Game, IllegalMoveError, LimitError, Octal, Piles, Sum, check, table
from support.marks import linux_only
from support.processes import measure_peak_growth_mb
from support.reference_solvers import OPPONENT, iter_sum_moves, solve_sum

KAYLES_SOURCE = "lambda n: [Sum(i, n - k - i) for k in (1, 2) for i in range(n - k + 1)]"
kayles = Game(eval(KAYLES_SOURCE))


def test_sum_is_flat_immutable_sequence():
    state = Sum(1, Sum("a", Sum()), (2, 3))
    assert (list(state), len(state), state[-1], state[:1]) == ([1, "a", (2, 3)], 3, (2, 3), Sum(1))
    assert (repr(state), next(reversed(state))) == ("Sum(1, 'a', (2, 3))", (2, 3))
    assert isinstance(state, collections.abc.Sequence)
    assert len({Sum(1, 2), Sum(1, 2), Sum(2, 1), (1, 2), Sum(1), 1}) == 5
    assert Sum(1, 2) != (1, 2)
    assert pickle.loads(pickle.dumps(state)) == state


def make_random_graph(rng, state_count, has_cycles):
    """No move increases the total of n // 2 over components, so even a cyclic sum is finite."""

    def generate_move(n):
        if has_cycles and rng.random() < 0.25:
            return n ^ rng.randrange(2)
        successor = rng.randrange(n - n % 2)
        return (
            Sum(successor, rng.randrange(2, n - successor + 1 - n % 2 + successor % 2))
            if successor and successor < n - 3 and rng.random() < 0.6
            else rng.choice([successor, successor, Sum(successor), Sum()])
        )

    return [
        [generate_move(n) for _ in range(rng.randrange(4))] if n > 1 else []
        for n in range(state_count)
    ]


@pytest.mark.parametrize("has_cycles", [False, True])
@pytest.mark.parametrize("variant", ["normal", "misere", "partizan", "added"])
def test_random_sums_match_reference_solver(variant, has_cycles):
    rng, winner_counts = random.Random(variant), Counter()
    for _ in range(250):
        graphs = dict.fromkeys(OPPONENT, make_random_graph(rng, 10, has_cycles))
        if variant == "partizan":
            graphs["Bob"] = make_random_graph(rng, 10, has_cycles)
        expected_results = solve_sum(
            graphs, tuple(rng.choices(range(10), k=2)), variant == "misere"
        )
        bob_moves = graphs["Bob"].__getitem__ if variant == "partizan" else None
        game = Game(graphs["Alice"].__getitem__, bob_moves=bob_moves, misere=variant == "misere")
        for components, turn in rng.sample(
            list(expected_results or ()), min(20, len(expected_results or ()))
        ):
            position = game(Sum(*components), turn=turn)
            if variant == "added":
                position = sum(
                    (game(component, turn=turn) for component in components), game(Sum(), turn=turn)
                )
            winner, length = expected_results[components, turn]
            moves = dict(iter_sum_moves(graphs[turn], components))
            winning_moves = [
                move
                for move, successor in moves.items()
                if expected_results[successor, OPPONENT[turn]][0] == turn
            ]
            assert (position.winner(), position.winning_move()) == (
                winner,
                next(iter(winning_moves), None),
            )
            assert {move: tuple(position.play(move).state) for move in position.moves()} == moves
            if len(components) == 1:
                assert game(components[0], turn=turn).winner() == winner
            if rng.random() < 0.4:
                line = list(position.line())
                assert (position.length(), length in (None, len(line))) == (length, True)
                assert position.explain().startswith(f"{winner} wins" if winner else "Neither")
            winner_counts[winner] += 1
    assert min(winner_counts["Alice"], winner_counts["Bob"]) > 100
    assert (winner_counts[None] > 10) == has_cycles


def test_kayles_grundy_values_have_published_period():
    values = [kayles(n).grundy() for n in range(200)]
    assert values[:13] == [0, 1, 2, 3, 1, 4, 3, 2, 1, 4, 2, 6, 4]
    assert (values[71:188] == values[83:], values[70] == values[82]) == (True, False)


@linux_only
def test_grundy_search_memory_scales_with_states_not_moves():
    setup = "from lastmove import Game, Sum"
    assert measure_peak_growth_mb(setup, f"assert Game({KAYLES_SOURCE})(2000).grundy() == 1") < 10


def test_adding_positions_of_different_games_gives_sum_position():
    sum_position = Divisor(12) + kayles(7)
    assert (sum_position.state, sum_position.grundy(), sum_position.winner()) == (
        Sum(12, 7),
        0,
        "Bob",
    )
    assert sum_position.play((0, 4)) == Divisor(8, turn="Bob") + kayles(7, turn="Bob")
    assert sum_position.play((1, Sum(2, 4))).state == Sum(12, 2, 4)
    assert kayles(3) + kayles(4) == kayles(Sum(3, 4)) != kayles(4) + kayles(3)
    assert len(list(sum_position.line())) == sum_position.length()
    assert pickle.loads(pickle.dumps(Divisor(4) + Divisor(6))) == Divisor(4) + Divisor(6)
    for move in (1, (2, 1), (-1, 1), (0, 5)):
        with pytest.raises(IllegalMoveError):
            sum_position.play(move)


def test_sum_of_200_000_heaps_has_winning_move_and_short_card():
    heaps = [n % 50 for n in range(200_000)] + [5]
    for position in (kayles(Sum(*heaps)), sum(map(kayles, heaps))):
        assert position.play(position.winning_move()).grundy() == 0
        assert len(position._repr_html_()) < 5000


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (Piles([1]), "Piles([1]) cannot be added: Alice and Bob have unequal moves"),
        (Game(range, misere=True)(1), "misere rule"),
        (Game(range, misere=True)(Sum()), "misere rule"),
        (Game(range, bob_moves=range)(1), "unequal moves"),
        (Divisor(2, turn="Bob"), "different turns"),
    ],
)
def test_adding_incompatible_positions_raises_with_reason(other, reason):
    for first, second in itertools.permutations([other, Divisor(2)]):
        with pytest.raises(ValueError, match=re.escape(reason)):
            first + second


def test_sum_explain_shows_xor_and_winning_move():
    text = (Divisor(8) + kayles(2)).explain()
    assert "3 ^ 2 = 1. Alice should take 4 in part 0" in text
    assert "from 3 into 2, and makes the XOR 0" in text
    assert "2 ^ 2 = 0. Alice cannot keep it 0" in kayles(Sum(2, 2)).explain()
    assert "XOR does not apply, since the game is played under the misere" in (
        Game(range, misere=True)(Sum(1, 1)).explain()
    )


def test_card_graph_table_and_check_accept_sums():
    nim, states = Game(range), [Sum(a, b) for a in range(4) for b in range(4)]
    assert check(lambda heaps: heaps[0] != heaps[1], nim, cases=states) == 16
    assert table(nim, states, value="grundy")[Sum(1, 3)] == 2
    assert "move to 1 in part 1" in nim(Sum(1, 3))._repr_html_()
    assert "Alice to move: Alice wins" in nim(Sum(1, 3)).graph().svg
    for large_position in (kayles(300), kayles(Sum(300, 17, 5)), Divisor(10**18) + Divisor(3)):
        assert large_position.play(large_position.winning_move()).winner() == "Alice"
        assert "Alice wins" in large_position._repr_html_()
        assert "A winning move. Lengths are out of reach" in large_position.graph().svg
    with pytest.raises(LimitError, match="max_positions"):
        Game(eval(KAYLES_SOURCE), max_positions=1000)(Sum(300, 17)).length()


def test_limit_error_names_cycle_in_sum_with_large_heap():
    position = Game(lambda n: [n])(1) + Octal("0.77")(10**6)
    for query in (position.winner, position.length):
        with pytest.raises(LimitError, match="play can cycle in a part") as caught:
            query()
        assert "not need" not in str(caught.value)


@pytest.mark.parametrize("component_count", [1, 2, 3, 12, 13])
def test_sum_explain_shows_first_12_component_values(component_count):
    xor_expression, nim_sum = re.search(
        r"values is (.*?) = (\d+)", kayles(Sum(*range(1, component_count + 1))).explain()
    ).groups()
    values = [kayles(n).grundy() for n in range(1, component_count + 1)]
    assert xor_expression.split(" ^ ") == [
        *map(str, values[:12]),
        *["..."] * (component_count > 12),
    ]
    assert int(nim_sum) == functools.reduce(int.__xor__, values)
