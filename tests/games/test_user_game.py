"""`Game`: the solver, its limits, and invalid rules."""

import concurrent.futures
import dataclasses
import enum
import gc
import itertools
import math
import random
import re
import sys
import time
import weakref
from collections import Counter

import numpy as np
import pytest

from lastmove import Game, LimitError, Sum, check, table
from support.assertions import assert_interruptible
from support.marks import linux_only, posix_only
from support.processes import measure_peak_growth_mb
from support.reference_solvers import OPPONENT, compute_grundy, find_line, solve_graph

ZERO_ONE_ITEM_SOURCE = "s[:i] + (0,) + s[i + 1 :] for i in range(len(s)) if s[i]"


def iter_square_moves(n):
    return (n - k * k for k in range(1, math.isqrt(n) + 1))


def list_countdown_moves(n):
    return [n - 1] if n else []


def make_random_graph(rng, state_count):
    back_edge_probability = rng.choice([0, 0.1, 1])
    return [
        [
            rng.randrange(state_count if rng.random() < back_edge_probability else state)
            for _ in range(rng.randrange(4))
        ]
        if state
        else []
        for state in range(state_count)
    ]


@pytest.mark.parametrize("misere", [False, True])
@pytest.mark.parametrize("is_partizan", [False, True])
def test_random_graph_results_match_reference_solver(misere, is_partizan):
    rng, winner_counts = random.Random(4), Counter()
    for _ in range(600):
        state_count = rng.randrange(1, 25)
        alice_graph = make_random_graph(rng, state_count)
        graphs = {
            "Alice": alice_graph,
            "Bob": make_random_graph(rng, state_count) if is_partizan else alice_graph,
        }
        bob_moves = graphs["Bob"].__getitem__ if is_partizan else None
        game = Game(alice_graph.__getitem__, bob_moves=bob_moves, misere=misere)
        expected_results, length_query_probability = (
            solve_graph(graphs, misere),
            rng.choice([0, 0.2, 1]),
        )
        for state, turn in rng.sample(
            list(itertools.product(range(state_count), OPPONENT)), 2 * state_count
        ):
            position = game(state, turn=turn)
            winner, length = expected_results.get((state, turn), (None, None))
            if rng.random() < 0.5:
                assert list(position.moves()) == list(dict.fromkeys(graphs[turn][state]))
            assert position.winner() == winner
            if rng.random() < length_query_probability:
                assert position.length() == length
                assert list(position.line()) == find_line(graphs, expected_results, state, turn)
            winner_counts[winner] += 1
    assert min(winner_counts[winner] for winner in ("Alice", "Bob", None)) > 100


def test_random_graph_grundy_values_match_reference():
    rng = random.Random(5)
    for _ in range(200):
        graph = make_random_graph(rng, 14)
        game = Game(graph.__getitem__)
        for state in rng.sample(range(14), 14):
            try:
                expected = compute_grundy(graph, state)
            except ValueError:
                with pytest.raises(ValueError, match="can cycle through the state"):
                    game(state).grundy()
            else:
                assert game(state).grundy() == expected


def test_grundy_rejects_misere_game():
    with pytest.raises(ValueError, match="misere"):
        Game(list_countdown_moves, misere=True)(3).grundy()


def test_subtract_a_square_matches_oeis_a030193_and_a338027():
    game = Game(iter_square_moves)
    losing_states = "0 2 5 7 10 12 15 17 20 22 34 39 44 52 57 62 65 67 72 85 95 109 119 124"
    lengths = "0 1 2 3 1 2 3 4 5 1 4 3 6 7 3 4 1 8 3 5 6 3 8 5 5 1 5 3 7 7 3 5"
    assert [str(n) for n in range(125) if game(n).winner() == "Bob"] == losing_states.split()
    assert [str(game(n).length()) for n in range(32)] == lengths.split()


def test_winner_matches_codeforces_1537d_sample():
    game = Game(lambda n: [n - x for x in range(2, n) if n % x == 0])
    assert [game(n).winner() for n in (1, 4, 12, 69)] == ["Bob", "Alice", "Alice", "Bob"]


def test_search_handles_depth_of_one_million():
    position = Game(list_countdown_moves)(10**6)
    assert (position.winner(), position.length(), position.grundy()) == ("Bob", 10**6, 0)


def test_rule_is_called_once_per_state():
    calls = []
    game = Game(lambda n: calls.append(n) or iter_square_moves(n))
    list(game(50).moves())
    game(60).play(59)
    for n, turn in itertools.product(range(100), OPPONENT):
        position = game(n, turn=turn)
        position.explain(), position.grundy(), list(position.line()), list(position.moves())
    assert sorted(calls) == list(range(100))


def test_states_use_dict_key_equality():
    assert hash(-1) == hash(-2)
    game = Game(lambda state: [1, 1.0, True, -1, -2] if state == "start" else [0] * (state == -1))
    assert [game(-1).length(), game(-2).length(), game("start").length()] == [1, 0, 1]
    assert list(game("start").moves()) == [1, -1, -2]


def test_moves_and_play_accept_infinite_iterator():
    position = Game(itertools.count)(5)
    assert list(itertools.islice(position.moves(), 3)) == [5, 6, 7]
    assert position.play(9).state == 9


def test_explain_counts_moves_by_outcome():
    game = Game({"a": ["b", "c", "end"], "b": ["b"], "c": ["end"], "end": []}.get)
    assert "1 winning move and 1 drawing move and 1 losing move" in game("a").explain()
    assert "The fastest win is to move to 'end'" in game("a").explain()
    assert game("b").explain().startswith("Neither player can force a win")


@pytest.mark.parametrize(
    ("limit", "limit_value"), [("max_positions", 11), ("max_moves", 10)], ids=["positions", "moves"]
)
def test_limit_error_names_limit_and_failed_search_releases_budget(limit, limit_value):
    game = Game(list_countdown_moves, **{limit: limit_value})
    assert game(3).length() == 3
    assert list(game(6).moves()) == [5]
    for n in (11, 500, 11):
        with pytest.raises(LimitError, match=rf"more than {limit_value} .* Game\(moves, {limit}="):
            game(n).winner()
    assert game(10).length() == 10
    assert list(game(77).moves()) == [76]


@linux_only
@pytest.mark.parametrize(
    ("rule", "start"),
    [
        ("lambda n: (n + 1, 2 * n)", "1"),
        ("itertools.count", "1"),
        ("itertools.repeat", "1"),
        ("lambda path: [(*path, 0)]", "()"),
        ("lambda s: [(s[0] + 'a', 1 - s[1])]", "('', 0)"),
        ("lambda s: [(s[0] + 1, s[1] + (s[0],))]", "(0, ())"),
        ("lambda s: [(s[0] + 1, s)]", "(0, ())"),
        ("lambda s: [(s, s)]", "()"),
        ("lambda n: [2 * n]", "1"),
        (f"lambda s: [{ZERO_ONE_ITEM_SOURCE}]", "(1,) * 1000"),
        (f"lambda s: (t for t in [{ZERO_ONE_ITEM_SOURCE}])", "(1,) * 1000"),
        ("lambda s: ((i, time.sleep, *s[2:]) for i in itertools.count(s[0] + 1))", "(1,) * 1000"),
        ("lambda n: list(range(n + 1, n + 10**5))", "1"),
        ("lambda n: tuple(range(n - 1, -1, -1))", "30_000"),
        ("lambda n: reversed(list(range(n)))", "30_000"),
        ("lambda n: (k for k in sorted(range(n), reverse=True))", "30_000"),
        (
            "lambda s: [type(s)(s.text + 'a')]",
            "dataclasses.make_dataclass('S', ['text'], frozen=True)('')",
        ),
    ],
)
def test_infinite_game_raises_limit_error_in_bounded_memory(rule, start):
    statement = f"with pytest.raises(lastmove.LimitError): lastmove.Game({rule})({start}).winner()"
    assert (
        measure_peak_growth_mb("import dataclasses, itertools, lastmove, pytest, time", statement)
        < 900
    )


@linux_only
def test_eagerly_read_infinite_generator_stops_at_memory_limit():
    setup = """import lastmove, pytest
board = []
def iter_moves(s):
    board[:] = s
    while True: yield tuple(board)"""
    statement = """with pytest.raises(lastmove.LimitError, match="700 MB"):
    lastmove.Game(iter_moves)((1,) * 20).winner()"""
    assert measure_peak_growth_mb(setup, statement) < 800


def test_rule_exception_propagates_and_leaves_game_valid():
    failing_states = {7}

    def get_moves(n):
        yield from iter_square_moves(n)
        if n in failing_states:
            raise KeyError("mine")

    game = Game(get_moves)
    for query in (game(30).winner, lambda: list(game(7).moves())):
        with pytest.raises(KeyError, match="mine") as caught:
            query()
        assert caught.value.__notes__ == ["while finding the moves from the state 7"]
    failing_states.clear()
    reference_game = Game(iter_square_moves)
    assert [game(n).length() for n in range(40)] == [reference_game(n).length() for n in range(40)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            lambda n: None,
            "moves(1) returned None, but it must return or yield the next states; return []",
        ),
        (lambda n: 0, "put a single next state in a list"),
        (lambda n: Sum(0, 0), "a Sum is one state, so return [Sum(0, 0)]"),
        (lambda n: "ab", "put a single next state in a list"),
        (lambda n: [[0]], "the state [0] is not hashable; use a tuple"),
        (lambda n: [None], "a state cannot be None"),
    ],
)
def test_invalid_rule_result_error_includes_hint(rule, message):
    for query in (Game(rule)(1).winner, lambda: list(Game(rule)(1).moves())):
        with pytest.raises(TypeError, match=re.escape(message)):
            query()


@pytest.mark.parametrize(
    ("invalid_call", "error", "message"),
    [
        (lambda: Game([1]), TypeError, "moves is [1]"),
        (lambda: Game(range, bob_moves=3), TypeError, "bob_moves is 3"),
        (lambda: Game(range, misere="no"), TypeError, "misere is 'no'"),
        (lambda: Game(range, max_moves=0), ValueError, "max_moves is 0"),
        (lambda: Game(range, max_positions=1e6), TypeError, "max_positions is 1000000.0"),
        (lambda: Game(range)([1]), TypeError, "not hashable"),
    ],
)
def test_invalid_game_argument_error_names_cause(invalid_call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        invalid_call()


@posix_only
def test_keyboard_interrupt_leaves_game_usable():
    game = Game(range, max_positions=10**30)
    assert_interruptible(game(9000).length)
    assert [game(n).grundy() for n in range(50)] == list(range(50))


def test_rule_can_query_own_game_unless_recursion_is_infinite():
    def list_winning_moves(n):
        return [
            successor for successor in iter_square_moves(n) if game(successor).winner() == "Bob"
        ]

    game, reference_game = Game(list_winning_moves), Game(iter_square_moves)
    assert [game(n).winner() for n in range(60, 0, -1)] == [
        reference_game(n).winner() for n in range(60, 0, -1)
    ]
    self_recursive_game = Game(lambda n: [self_recursive_game(n).winner()])
    with pytest.raises(RecursionError):
        self_recursive_game(1).winner()
    unbounded_game = Game(lambda n: [unbounded_game(n + 1).winner()])
    with pytest.raises(RecursionError) as caught:
        unbounded_game(1).winner()
    assert len(caught.value.__notes__) == 5


def test_game_accepts_limits_of_one():
    assert Game(range, max_positions=1, max_moves=1)(0).length() == 0


def test_concurrent_queries_are_correct_when_some_raise():
    def get_moves(n):
        time.sleep(0)
        return iter_square_moves(n) if n < 1000 else [n - 1, n % 300, 1 // (n % 50)]

    def query_state(n):
        try:
            return game(n).length(), game(n).grundy()
        except ZeroDivisionError:
            return None

    game, reference_game = Game(get_moves), Game(iter_square_moves)
    ns = random.Random(6).sample([*range(300), *range(1001, 1200)], 400)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(query_state, ns))
    assert results == [
        (reference_game(n).length(), reference_game(n).grundy()) if n < 1000 else None for n in ns
    ]


def test_game_in_reference_cycle_is_garbage_collected():
    sentinel = object()
    initial_refcount = sys.getrefcount(sentinel)
    game = Game(lambda state: [])
    game((game, sentinel)).winner()
    game_ref = weakref.ref(game)
    del game
    gc.collect()
    assert (game_ref(), sys.getrefcount(sentinel)) == (None, initial_refcount)


def test_winner_stops_at_first_winning_move():
    position = Game(range, max_positions=1000)(10**12)
    assert (position.winner(), position.winning_move()) == ("Alice", 0)
    assert "Alice can move to 0, which wins" in position.explain()
    assert "lengths are left out" in position.explain()
    assert "Other moves are left out" in position._repr_html_()
    assert "Losing moves" not in position._repr_html_()
    assert "move to 0" in position.graph().svg
    with pytest.raises(AssertionError, match="Alice can move to 0"):
        check(lambda n: False, Game(range, max_positions=1000), cases=[10**12])
    with pytest.raises(LimitError):
        position.length()


def test_winning_move_is_fastest_when_lengths_are_within_limits():
    position = Game({3: [2, 0], 2: [1], 1: [0], 0: []}.get)(3)
    assert (position.winner(), position.winning_move()) == ("Alice", 0)


def test_winner_is_correct_with_long_pending_move_lists():
    game = Game(lambda n: [n - 1] * 3000 + [max(0, n - 2)] if n else [])
    assert [game(n).winner() for n in (3000, 3001)] == ["Bob", "Alice"]


def test_tuple_states_use_dict_key_equality():
    calls = []
    game = Game(lambda state: calls.append(state) or [])
    states = [
        (1, 2),
        (1.0, 2),
        (True, 2),
        (2, 1),
        (0,),
        (0, 0),
        (2**29, 0),
        2**70,
        2.0**70,
        2**131,
        2**9,
    ]
    assert {game(state).winner() for state in states} == {"Bob"}
    assert calls == list(dict.fromkeys(states))


def test_search_accepts_states_sharing_large_objects():
    board, text = tuple(range(1000)), "x" * 10**7
    game = Game(lambda s: [(board, text, s[2] - 1)] * (s[2] > 0))
    assert game((board, text, 30_001)).winner() == "Alice"


def test_limit_error_shows_last_states_and_negative_value_hint():
    with pytest.raises(LimitError, match=r"found: -87, -88, -89\. A number ran below zero, to -89"):
        Game(lambda n: [n - 1, n - 2], max_positions=100)(10).winner()
    with pytest.raises(LimitError, match=r"found: 903, 902, 901\. If the rule is right") as caught:
        Game(list_countdown_moves, max_positions=100)(1000).winner()
    assert not re.search("for ever|endless|zero|bound", str(caught.value))


@pytest.mark.parametrize(
    ("rule", "start"), [(lambda n: [n + 1], 0), (lambda s: [(s[0] + 1, s[1])], (0, 10**6))]
)
def test_limit_error_suggests_bound_for_increasing_value(rule, start):
    with pytest.raises(LimitError, match=r"A number kept rising, to 99: does the rule lack a"):
        Game(rule, max_positions=100)(start).winner()


@dataclasses.dataclass(frozen=True)
class Score:
    points: int


def get_limit_message(rule, start, query="length", **limits):
    with pytest.raises(LimitError) as caught:
        getattr(Game(rule, **limits)(start), query)()
    return str(caught.value)


def test_limit_error_suggests_bound_at_default_limit():
    assert "lack a bound" in get_limit_message(lambda n: [n + 2, n + 1], 0, "winner")


@pytest.mark.parametrize("query", ["winner", "grundy", "length"])
@pytest.mark.parametrize(
    ("rule", "start"),
    [
        (lambda n: [n + 3, n + 2, n + 1], 10**9),
        (lambda s: [(s[0] + 1, s[1]), (s[0], s[1] + 1)], (0, 0)),
        (lambda s: [(s[0] + 1, 1 - s[1])], (0, 1)),
        (lambda s: [Score(s.points + 1)], Score(0)),
    ],
)
def test_limit_error_suggests_bound_for_unbounded_game(rule, start, query):
    assert "lack a bound" in get_limit_message(rule, start, query, max_positions=5000)


@pytest.mark.parametrize("query", ["grundy", "length"])
@pytest.mark.parametrize(
    ("rule", "start"),
    [
        (lambda mask: [mask | 1 << i for i in range(20) if not mask >> i & 1], 0),
        (lambda s: [(s[0] - 1, s[1] + 1)] if s[0] else [], (10**6, 0)),
        (lambda s: [(s[0] - 1, None, enum.STRICT, math.inf)] if s[0] else [], (10**6,)),
    ],
)
def test_limit_error_omits_hints_for_bounded_game(rule, start, query):
    message = get_limit_message(rule, start, query, max_positions=5000)
    assert not re.search("bound|__eq__", message)


def test_equality_hint_names_state_class():
    class Heap:
        pass

    for rule in (lambda _: [Heap()], lambda _: [(0, (Heap(),))], lambda _: [Score(Heap())]):
        assert "Heap has no __eq__" in get_limit_message(rule, Heap(), max_positions=500)


@pytest.mark.parametrize(
    "rule", [list_countdown_moves, iter_square_moves, range, lambda n: set(range(n))]
)
def test_rule_passed_as_game_suggests_wrapping(rule):
    with pytest.raises(TypeError, match=r"wrap it: Game\(moves\)"):
        table(rule, range(5))
    for value in ("winner", "grundy"):
        with pytest.raises(TypeError, match=r"wrap it: Game\(moves\)"):
            check(bool, rule, cases=range(5), value=value)


def test_limit_error_omits_bound_hint_for_large_board():
    def list_board_moves(board):
        return [(*board[:i], 1, *board[i + 1 :]) for i, cell in enumerate(board) if not cell]

    with pytest.raises(LimitError, match=r"\)\. If the rule is right"):
        Game(list_board_moves, max_positions=100)((0,) * 16).length()


def test_numpy_integer_states_are_converted_to_int():
    game = Game(lambda n: [n - k for k in (1, 3, 4) if n - k >= 0])
    assert (
        "".join(winner[0] for winner in table(game, np.arange(8, dtype=np.uint8)).values())
        == "BABAAAAB"
    )
    assert repr(game((np.uint8(1), (np.int8(2),))).state) == "(1, (2,))"


def test_rule_warns_for_named_move_dict_but_not_adjacency_dict():
    for key_type in (str, int):
        with pytest.warns(UserWarning, match=r"keys are the next states.*\.values\(\)") as caught:
            Game(lambda n, key_type=key_type: {key_type(1): 8, key_type(2): 7} if n == 9 else {})(
                9
            ).winner()
        assert caught[0].filename == __file__
    for edges in ({"a": {"b": 2, "c": 3}}, {1: {2: 1, 3: 1}}, {1: {2: {}}}, {1: {2: None}}):
        assert Game(lambda s, edges=edges: edges.get(s, {}))(*edges).winner() == "Alice"


def test_stop_iteration_from_rule_keeps_exception_note():
    game = Game(lambda n: [next(iter(()))])
    for query in (
        game(1).winner,
        lambda: list(game(1).moves()),
        lambda: check(bool, game, cases=[1]),
    ):
        with pytest.raises((StopIteration, RuntimeError)) as caught:
            query()
        assert caught.value.__notes__ == ["while finding the moves from the state 1"]


def test_grundy_caches_cycle_for_all_predecessors():
    calls = []
    game = Game(lambda n: calls.append(n) or [max(0, n - 1)])
    for n in range(500, 0, -1):
        with pytest.raises(ValueError, match="can cycle through the state 0"):
            game(n).grundy()
    assert len(calls) == 501


def test_winning_move_does_not_repeat_failed_length_search():
    calls = []
    game = Game(lambda n: calls.append(n) or ([0, n + 1] if n else []), max_positions=500)
    assert game(5).winning_move() == 0
    call_count = len(calls)
    assert (game(5).winning_move(), game(5, turn="Bob").winning_move()) == (0, 0)
    assert set(calls[call_count:]) <= {0, 5}


def test_shared_list_does_not_count_toward_max_moves():
    amounts = list(range(1, 10**5))
    game = Game(lambda n: (n - k for k in amounts if k <= n), max_moves=10**5)
    assert game(400).winner() == "Alice"


@pytest.mark.parametrize(
    ("invalid_state", "error", "note"),
    [([1], TypeError, "position of states[70]"), (-1, KeyError, "while tabulating the state -1")],
)
def test_table_error_names_failing_state(invalid_state, error, note):
    game = Game(dict.fromkeys(range(99), ()).__getitem__)
    with pytest.raises(error, match=re.escape(note)):
        table(game, [*range(70), invalid_state, 71])


def test_table_and_check_match_position_winners_on_random_graphs():
    rng = random.Random(7)
    for _ in range(100):
        rule, states = make_random_graph(rng, 20).__getitem__, rng.sample(range(20), 20)
        winners = {state: Game(rule)(state).winner() for state in states}
        assert list(table(Game(rule), states).items()) == list(winners.items())
        assert check(winners.get, Game(rule), cases=states) == 20
        with pytest.raises(AssertionError) as caught:
            check(lambda state: True, Game(rule), cases=states)
        failures = [(failure.case, failure.expected) for failure in caught.value.failures]
        assert failures == [item for item in winners.items() if item[1] != "Alice"]
