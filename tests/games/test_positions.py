"""Tests shared by every position type, against the reference rules."""

import copy
import itertools
import math
import pickle
import pickletools
import re

import numpy as np
import pytest

from lastmove import (
    Divisor,
    Game,
    IllegalMoveError,
    LimitError,
    Octal,
    Piles,
    Position,
    Subtraction,
    Sum,
    reference,
)
from support.assertions import assert_interruptible
from support.marks import linux_only, posix_only
from support.processes import measure_peak_growth_mb
from support.reference_solvers import (
    OPPONENT,
    find_perfect_play,
    make_octal_game,
    make_subtraction_game,
)
from support.states import iter_small_arrays

SMALL_NS = range(1, 130)
SMALL_PILES = list(iter_small_arrays([7, 5, 3, 2, 1, 1]))


def get_divisor_moves(n, turn):
    """Return a dict from each legal move, in order, to its successor state."""
    return {n - successor: successor for successor in reference._list_divisor_options(n)}


def get_piles_moves(piles, turn):
    return {move: successor for move, (successor, _) in reference._iter_piles_moves(piles, turn)}


def make_successor_keyed_rule(rule):
    return lambda state, turn: {successor: successor for successor in rule(state, turn).values()}


def make_piles_game():
    alice_moves, bob_moves = (
        lambda piles, turn=turn: get_piles_moves(piles, turn).values() for turn in OPPONENT
    )
    return Game(alice_moves, bob_moves=bob_moves)


def make_heap_rule(reference_game):
    return lambda n, turn: {successor: successor for successor in reference_game(n).moves()}


def make_sum_rule(component_rule):
    def get_moves(components, turn):
        return {
            (i, move): Sum(*components[:i], successor, *components[i + 1 :])
            for i, component in enumerate(components)
            for move, successor in component_rule(component, turn).items()
        }

    return get_moves


def make_split_rule(component_rule):
    return lambda state, turn: (
        make_sum_rule(component_rule) if isinstance(state, Sum) else component_rule
    )(state, turn)


def add_divisor_positions(components, *, turn):
    return sum(Divisor(n, turn=turn) for n in components)


SUBTRACTION_RULE = make_heap_rule(make_subtraction_game([1, 3, 4]))
SMALL_SUMS = [Sum(a, b) for a in range(1, 8) for b in range(1, 8)]
POSITION_TYPES = {
    "Divisor": (Divisor, get_divisor_moves, SMALL_NS),
    "Piles": (Piles, get_piles_moves, SMALL_PILES),
    "divisor Game": (
        Game(reference._list_divisor_options),
        make_successor_keyed_rule(get_divisor_moves),
        SMALL_NS,
    ),
    "piles Game": (make_piles_game(), make_successor_keyed_rule(get_piles_moves), SMALL_PILES),
    "Subtraction": (Subtraction([1, 3, 4]), SUBTRACTION_RULE, range(60)),
    "Octal": (Octal("0.137"), make_split_rule(make_heap_rule(make_octal_game("0.137"))), range(12)),
    "sum of heaps": (Subtraction([1, 3, 4]), make_sum_rule(SUBTRACTION_RULE), SMALL_SUMS),
    "sum in a Game": (
        make_subtraction_game([1, 3, 4]),
        make_sum_rule(SUBTRACTION_RULE),
        SMALL_SUMS,
    ),
    "added": (add_divisor_positions, make_sum_rule(get_divisor_moves), SMALL_SUMS),
}


@pytest.fixture(params=POSITION_TYPES)
def positions(request):
    """(position, reference rule) for every small state and each turn."""
    game, rule, states = POSITION_TYPES[request.param]
    return [(game(state, turn=turn), rule) for state in states for turn in OPPONENT]


def test_moves_and_play_match_reference_rules(positions):
    for position, rule in positions:
        expected = rule(position.state, position.turn)
        assert list(position.moves()) == list(expected)
        for move, successor in expected.items():
            next_position = position.play(move)
            assert (next_position.state, next_position.turn) == (successor, OPPONENT[position.turn])


def test_winner_length_and_line_match_minimax(positions):
    for position, rule in positions:
        winner, line = find_perfect_play(rule, position.state, position.turn)
        assert (position.winner(), position.length()) == (winner, len(line))
        assert tuple(position.line()) == line
        if isinstance(position, Piles) or "Game position" in repr(position):
            expected_move = next(iter(line), None)
        else:
            expected_move = next(iter(list_moves_won_by(position.turn, position, rule)), None)
        assert position.winning_move() == (expected_move if winner == position.turn else None)


def list_moves_won_by(player, position, rule):
    moves = rule(position.state, position.turn).items()
    return [
        m
        for m, successor in moves
        if find_perfect_play(rule, successor, OPPONENT[position.turn])[0] == player
    ]


def test_card_groups_moves_by_outcome(positions):
    for position, rule in positions[:120]:
        text = re.sub("<.*?>", "", position._repr_html_())
        move_lists = re.search("Winning moves: (.*)Losing moves: (.*)", text).groups()
        for actual, player in zip(
            move_lists, (position.turn, OPPONENT[position.turn]), strict=True
        ):
            moves = list(
                map(
                    position._make_adapter().describe_move,
                    list_moves_won_by(player, position, rule),
                )
            )
            expected = [*moves[:10], "and more"] if len(moves) > 10 else moves
            assert actual == (", ".join(expected) or "none")


def test_graph_marks_root_outcome_and_principal_variation(positions):
    for position, rule in positions[5:45:4]:
        winner, line = find_perfect_play(rule, position.state, position.turn)
        svg = position.graph().svg
        assert re.search('class="node (.*?)"', svg)[1] == (
            "won" if winner == position.turn else "lost"
        )
        assert min(len(line), 3) <= svg.count('class="line"') <= len(line)


def test_explain_starts_with_winner(positions):
    for position, _ in positions:
        assert position.explain().startswith(f"{position.winner()} wins. ")


def test_positions_are_immutable_and_hashable(positions):
    assert len({position for position, _ in positions}) == len(positions)
    for position, _ in positions[:50]:
        position_copy = copy.copy(position)
        assert isinstance(position_copy, Position)
        assert (position_copy, hash(position_copy)) == (position, hash(position))
        assert position != position.state
        for name in ("state", "turn", "anything"):
            with pytest.raises(AttributeError):
                setattr(position, name, 1)


@pytest.mark.parametrize("position_type", POSITION_TYPES)
def test_position_rejects_invalid_turn(position_type):
    game, _, states = POSITION_TYPES[position_type]
    with pytest.raises(ValueError, match="turn is 'bob', but it must be 'Alice' or 'Bob'"):
        game(states[0], turn="bob")


def test_piles_play_accepts_only_legal_moves():
    for turn in OPPONENT:
        for piles in SMALL_PILES:
            legal_moves = set(get_piles_moves(piles, turn))
            legal_moves |= {(j, i) for i, j in legal_moves if turn == "Alice"}
            for move in itertools.product(range(-1, len(piles) + 1), repeat=2):
                if move in legal_moves:
                    assert Piles(piles, turn=turn).play(move).turn == OPPONENT[turn]
                else:
                    with pytest.raises(IllegalMoveError):
                        Piles(piles, turn=turn).play(move)


def test_piles_winner_and_length_are_independent_of_move():
    for piles, turn in itertools.product(SMALL_PILES, OPPONENT):
        results = [
            find_perfect_play(get_piles_moves, successor, OPPONENT[turn])
            for successor in get_piles_moves(piles, turn).values()
        ]
        assert len({(winner, len(line)) for winner, line in results}) <= 1


@pytest.mark.parametrize(
    ("position", "move", "message"),
    [
        (Divisor(6), 4, "Alice cannot play 4: a move must divide 6"),
        (Divisor(6), 6, "more than 0 and less than 6"),
        (Divisor(6), -(10**99), "more than 0 and less than 6"),
        (
            Piles([1, 1]),
            (0, 1),
            "Alice cannot play (0, 1): her two indices must have the same parity",
        ),
        (Piles([1, 1]), (1, 1), "pile 1 has one stone"),
        (Piles([1, 1, 0]), [0, 2], "pile 2 is empty"),
        (Piles([1, 1], turn="Bob"), (0, 0), "his two indices must have different parity"),
        (Piles([2, 2]), (0, 2**70), "numbered from 0 to 1"),
        (Piles([2, 2]), 0, "a move is a pair"),
        (Piles([2, 2], turn="Bob"), {0, 1}, "a move is a pair"),
        (Game(range)(3), 3, "Alice cannot play 3: it is not among the states"),
        (Game(range)(3), [1], "not among the states"),
    ],
)
def test_illegal_move_error_names_violated_rule(position, move, message):
    with pytest.raises(IllegalMoveError, match=re.escape(message)):
        position.play(move)


def test_play_accepts_numpy_integers_and_rejects_bool():
    assert Divisor(np.int8(6)).play(np.uint64(3)) == Divisor(3, turn="Bob")
    assert Piles([2]).play(np.zeros(2, int)) == Piles([0], turn="Bob")
    with pytest.raises(TypeError, match="move is True"):
        Divisor(6).play(True)


@pytest.mark.parametrize("turn", OPPONENT)
@pytest.mark.parametrize(("game", "state"), [(Divisor, 2**64 - 1), (Piles, range(200))])
def test_built_in_position_round_trips_through_pickle_and_repr(game, state, turn):
    position = game(state, turn=turn)
    assert eval(repr(position)) == position
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        data = pickle.dumps(position, protocol)
        assert pickle.loads(data) == position
        assert not any("lastmove." in str(argument) for _, argument, _ in pickletools.genops(data))


def test_stored_position_pickles_load():
    assert pickle.loads(b"clastmove\nDivisor\n(I24\ntR.") == Divisor(24)
    stored = (
        b"cfunctools\npartial\n(clastmove\nPiles\ntR"
        b"(clastmove\nPiles\n(t(dVturn\nVBob\nsNtb((I2\nI1\nttR."
    )
    assert pickle.loads(stored) == Piles([2, 1], turn="Bob")


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: Divisor(2**64), f"n is {2**64}, but a position must stay below 2**64"),
        (lambda: Piles([1, 2**64]), f"piles[1] is {2**64}"),
        (lambda: Piles([2**63, 2**63]), f"the total of piles is {2**64}"),
        (lambda: Piles(range(10**7 + 1)), "more than 10,000,000 items"),
        (lambda: Piles(itertools.repeat(0)), "more than 10,000,000 items"),
        (Divisor(10**8 + 1).length, "stop at 100,000,000; winner(), moves()"),
        (Divisor(10**8 + 1).line, "stop at 100,000,000"),
    ],
)
def test_oversized_position_raises_limit_error(invalid_call, message):
    with pytest.raises(LimitError, match=re.escape(message)):
        invalid_call()


@pytest.mark.parametrize(
    "piles",
    [[10**9] * 100_000, [0] * 99_999 + [10**9], [1] + [0] * 99_998 + [10**9], [2**64 - 2, 0]],
    ids=["full", "one nonempty", "both ends", "largest"],
)
@pytest.mark.parametrize("turn", OPPONENT)
def test_huge_piles_queries_are_lazy(piles, turn):
    position = Piles(piles, turn=turn)
    assert sum(piles) - 2 <= position.length() <= sum(piles)
    assert max(len(position.explain()), len(repr(position))) < 700
    moves = list(itertools.islice(position.moves(), 1000))
    assert moves == sorted(set(moves))
    winner, length = position.winner(), position.length()
    for move in itertools.islice(position.line(), 100):
        assert move == next(position.moves())
        position = position.play(move)
    assert (position.winner(), position.length()) == (winner, length - 100)


def test_explain_includes_position_values():
    assert "S = 12 stones, with F = 9 " in Piles([5, 3, 4]).explain()
    assert "9 + 6 = 15 is odd" in Piles([5, 3, 4]).explain()
    assert "9 + 6 = 15 now" in Piles([5, 3, 4], turn="Bob").explain()
    assert "Bob can take 1 and leave 997" in Divisor(998, turn="Bob").explain()


@pytest.mark.parametrize(
    "factors",
    [
        {2**64 - 59: 1},
        {2**32 - 5: 2},
        {2**32 - 5: 1, 2**32 - 17: 1},
        {2_642_239: 3},
        {2: 63},
        {149_491: 1, 747_451: 1, 34_233_211: 1},  # A strong pseudoprime to nine bases.
        {2: 7, 3: 4, 5: 2, 7: 2} | dict.fromkeys([11, 13, 17, 19, 23, 29, 31, 37, 41], 1),
    ],
)
def test_divisor_moves_match_factorization_of_64_bit_numbers(factors):
    powers = [[prime**k for k in range(exponent + 1)] for prime, exponent in factors.items()]
    *expected, n = sorted(map(math.prod, itertools.product(*powers)))
    assert list(Divisor(n).moves()) == expected


def test_divisor_length_matches_known_values():
    assert [Divisor(n).length() for n in (24, 1000, 10**5)] == [9, 33, 75]


def test_largest_odd_divisor_strategy_is_first_suboptimal_at_24():
    def compute_greedy_length(n):
        return 1 + Divisor(n - max(x for x in Divisor(n).moves() if x % 2)).length()

    assert next(n for n in range(2, 99, 2) if compute_greedy_length(n) != Divisor(n).length()) == 24


@pytest.mark.parametrize("game", [Divisor, POSITION_TYPES["divisor Game"][0]])
def test_divisor_grundy_values_match_oeis_a007814(game):
    published = [0, 1, 0, 2, 0, 1, 0, 3, 0, 1, 0, 2, 0, 1, 0, 4]
    assert [game(n).grundy() for n in range(1, 33)] == [*published, *published[:-1], 5]


@pytest.mark.parametrize("game", [Piles, POSITION_TYPES["piles Game"][0]])
def test_grundy_rejects_partizan_game(game):
    with pytest.raises(ValueError, match="unequal moves"):
        game((2, 1)).grundy()


@linux_only
def test_divisor_length_table_at_limit_uses_bounded_memory():
    statement = (
        "root = lastmove.Divisor(10**8); assert len(list(root.line())) == root.length() > 100"
    )
    assert measure_peak_growth_mb("import lastmove", statement) < 200


@posix_only
def test_keyboard_interrupt_leaves_length_table_valid():
    assert_interruptible(Divisor(10**8).length)
    assert_interruptible(lambda: max(Piles([10**8, 0]).line()))
    position = Divisor(300_000)
    for move in position.line():
        position, previous = position.play(move), position
        assert position.length() == previous.length() - 1
    assert position.state == 1


@pytest.mark.parametrize(
    ("position", "fragments"),
    [
        (Piles([5, 3, 4]), ["15 is odd.", "sum is odd on", "of the same parity: she takes both"]),
        (Piles([2, 2]), ["4 is even.", "sum is even on", "different parity, where she cannot"]),
        (Piles([2, 2], turn="Bob"), ["makes it odd", "Bob can play (0, 1): move a stone from"]),
        (Piles([2, 1]), ["3 stones, an odd number", "lasts 2 moves", "two stones from pile 0"]),
        (Piles([0, 0], turn="Bob"), ["no stones, so Bob cannot move"]),
        (Piles([1]), ["only 1 stone"]),
        (Piles([7]), ["Alice takes two, and Bob can never move"]),
        (Piles([7], turn="Bob"), ["Bob has nowhere to move a stone"]),
        (Divisor(9), ["9 is odd", "whatever Alice takes", "Bob can then take 1"]),
        (Divisor(9, turn="Bob"), ["whatever Bob takes", "Alice can then take 1"]),
        (Divisor(8), ["8 is even, so Alice can take 1 and leave 7", "leaves Bob with 1"]),
        (Divisor(2), ["Alice should take 1 from 2"]),
        (Divisor(1), ["Alice is to move from 1"]),
        (Game(reference._list_divisor_options)(9), ["The slowest loss is to move to 8", "6 moves"]),
        (Game(reference._list_divisor_options)(6), ["The fastest win is to move to 3", "3 moves"]),
        (Game(range)(0), ["whoever has none loses"]),
        (Game(range, misere=True)(0), ["whoever has none wins"]),
    ],
    ids=repr,
)
def test_explain_contains_reasoning_for_outcome(position, fragments):
    assert [fragment for fragment in fragments if fragment not in position.explain()] == []


def test_positions_of_different_games_are_unequal():
    game = Game(range)
    assert game(3) == game(3)
    assert len({game(3), Game(range)(3), Divisor(3), Piles([3])}) == 4
    assert game(3) != Game(range)(3)
    games = [Octal("0.7"), Octal("0.07"), Octal("4.7"), Subtraction([1]), Subtraction([2])]
    for state in (3, Sum(), Sum(3, 4)):
        assert all(a(state) != b(state) for a, b in itertools.combinations(games, 2))


def test_truncated_piles_repr_counts_omitted_piles():
    visible_piles, omitted_count = re.fullmatch(
        r"Piles\(\[(.*), ... (.*) more]\)", repr(Piles([7] * 999))
    ).groups()
    assert visible_piles.count("7") + int(omitted_count) == 999


def test_played_piles_position_equals_constructed_position():
    position, piles = Piles([2] * 300), [2] * 300
    for index in range(0, 298, 2):
        position = position.play((index, index)).play((index + 1, index))
        piles[index : index + 2] = 1, 1
        assert (position, hash(position)) == (Piles(piles), hash(Piles(piles)))
        assert (position.state, position.length()) == (tuple(piles), Piles(piles).length())
    assert pickle.loads(pickle.dumps(Piles(range(5000)))) == Piles(range(5000))


def test_divisor_explain_names_successor_after_taking_one():
    assert "take 1 and leave 23," in Divisor(24).explain()
    assert "taking 1 leaves 24." in Divisor(25).explain()
