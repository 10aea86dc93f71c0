"""Rules with mutable state shared between calls, and concurrent searches of one game."""

import collections
import concurrent.futures
import functools
import itertools
import math
import operator
import random
import threading

import numpy as np
import pytest

from lastmove import Game, LimitError, Sum, check, table
from lastmove._base.analysis.purity import is_pure_rule

NIM_STATES = list(itertools.product(range(6), repeat=2))[::-1]
AMOUNTS = [1, 3, 4]
board = []


def list_nim_moves(piles):
    return [(*piles[:i], k, *piles[i + 1 :]) for i, pile in enumerate(piles) for k in range(pile)]


def make_refilling_rule(container, fill, wrap=lambda container: container):
    def get_moves(piles):
        container.clear()
        fill(container, list_nim_moves(piles)[::-1])
        return wrap(container)

    return get_moves


def iter_moves_on_global_board(piles):
    board[:] = piles
    for i, pile in enumerate(piles):
        for k in range(1, pile + 1):
            board[i] -= k
            yield tuple(board)
            board[i] += k


def iter_moves_via_helper(piles):
    yield from iter_moves_on_global_board(piles)


def iter_moves_without_reset(piles, removed_counts=[0, 0]):  # noqa: B006
    for i, pile in enumerate(piles):
        for k in range(1, pile + 1):
            removed_counts[i] += k
            yield piles[0] - removed_counts[0], piles[1] - removed_counts[1]
            removed_counts[i] -= k


def make_shared_variable_rule():
    current = None

    def get_moves(piles):
        nonlocal current
        current = piles
        return (list_nim_moves(current)[-i] for i in range(sum(piles)) if i < sum(current))

    return get_moves


class Board:
    def get_moves(self, piles):
        self.piles = list(piles)
        for i in range(2):
            while self.piles[i]:
                self.piles[i] -= 1
                yield tuple(self.piles)
            self.piles[i] = piles[i]


def iter_moves_via_operator(piles, seen=set()):  # noqa: B006
    operator.iand(seen, set())
    operator.ior(seen, {piles})
    return (list_nim_moves(min(seen))[-i] for i in range(sum(piles)) if i < sum(min(seen)))


def iter_moves_via_class_body(piles):
    class Store:
        board[:] = piles

    return (list_nim_moves(tuple(board))[-i] for i in range(sum(piles)) if i < sum(board))


def make_attribute_rule(name):
    namespace = {}
    exec(
        f"def get_moves(piles):\n get_moves.{name}[:] = piles\n"
        " for i in range(sum(piles)):"
        f" yield from list_nim_moves(tuple(get_moves.{name}))[i : i + 1]",
        {"list_nim_moves": list_nim_moves, "get_moves": (get_moves := lambda: None)},
        namespace,
    )
    setattr(get_moves, name, [])
    return namespace["get_moves"]


IMPURE_RULES = {
    "operator.ior": iter_moves_via_operator,
    "a class body": iter_moves_via_class_body,
    "an attribute named as in functools": make_attribute_rule("cache"),
    "an attribute named as a tuple's": make_attribute_rule("count"),
    "one list": make_refilling_rule([], list.extend),
    "an iterator of one list": make_refilling_rule([], list.extend, iter),
    "one set": make_refilling_rule(set(), set.update),
    "one deque": make_refilling_rule(collections.deque(), collections.deque.extend),
    "the keys of one dict": make_refilling_rule(
        {}, lambda d, keys: d.update(d.fromkeys(keys)), dict.keys
    ),
    "a global board": iter_moves_on_global_board,
    "a helper": iter_moves_via_helper,
    "a partial": functools.partial(iter_moves_via_helper),
    "never reset": iter_moves_without_reset,
    "a variable": make_shared_variable_rule(),
    "a method": Board().get_moves,
}


@pytest.mark.parametrize("name", IMPURE_RULES)
def test_rule_reusing_shared_state_gives_correct_results(name):
    rule = IMPURE_RULES[name]
    expected = {(a, b): "Bob" if a == b else "Alice" for a, b in NIM_STATES}
    assert {state: Game(rule)(state).winner() for state in NIM_STATES} == expected
    assert table(Game(rule), NIM_STATES) == expected
    assert check(lambda s: s[0] != s[1], Game(rule), cases=NIM_STATES) == 36
    game = Game(rule)
    interleaved = [move for move in game((4, 3)).moves() if game(move).winner()]
    assert sorted(interleaved) == sorted(list_nim_moves((4, 3)))
    assert Game(rule)(Sum((4, 3), (2, 5))).grundy() == 0


def test_impure_generator_with_many_moves_gives_correct_results():
    current = [0]

    def get_moves(n):
        current[0] = n
        for k in range(10_000 if n == 2 else n):
            yield 1 if current[0] == 2 and k < 9_999 else current[0] - n

    assert list(Game(get_moves)(2).moves()) == [1, 0]
    assert Game(get_moves)(2).winner() == "Alice"


def test_infinite_move_generator_raises_limit_error_only_if_impure():
    assert (
        Game(lambda n: (k for k in itertools.count() if k < n) if n else [])(7).winner() == "Alice"
    )
    visited = []
    game = Game(lambda n: visited.append(n) or itertools.count(), max_moves=9000)
    with pytest.raises(LimitError, match=r"more than 9,000 moves .* max_moves.* eagerly.* share"):
        game(7).winner()
    large_state_game = Game(
        lambda n: visited.append(n) or (bytes(10**6 + k) for k in itertools.count())
    )
    with pytest.raises(LimitError, match=r"more than 700 MB of states .* read eagerly"):
        large_state_game(7).winner()


@pytest.mark.parametrize("rule", [lambda s: s.split(), lambda s: (t for t in -s)])
def test_impure_method_of_state_class_gives_correct_winner(rule):
    class Piles(tuple):
        def split(self):
            return map(Piles, iter_moves_on_global_board(self))

        __neg__ = split

    assert all((Game(rule)(Piles(s)).winner() == "Bob") == (s[0] == s[1]) for s in NIM_STATES)


def test_nondeterministic_move_order_gives_correct_results():
    rng = random.Random(0)

    def get_moves(n):
        options = list(range(n)) if n == 9000 else [0] if n else []
        rng.shuffle(options)
        yield from options

    assert {Game(get_moves)(9000).winner() for _ in range(12)} == {"Alice"}
    assert sorted(Game(get_moves)(9000).moves()) == list(range(9000))
    winners = table(Game(np.random.default_rng(0).permutation), range(4400))
    assert [n for n, winner in winners.items() if winner == "Bob"] == [0]


@pytest.mark.parametrize("move_count", [4096, 4097, 100_000])
def test_impure_generator_runs_cleanup_after_last_move(move_count):
    buffer = []

    def get_moves(state):
        buffer.extend(range(1, move_count + 1) if state == "start" else [0] if state else [])
        yield from buffer
        buffer.clear()

    assert Game(get_moves)("start").winner() == "Bob"


def iter_subtraction_moves(n):
    yield from (n - k for k in (1, 2) if k <= n)


def test_cached_iterator_is_rejected_with_hint():
    cached = functools.cache(iter_subtraction_moves)
    iterators = {}
    for rule in [
        cached,
        lambda n: list(cached(n)),
        functools.lru_cache(lambda n: map(abs, range(n))),
        lambda n: iterators.setdefault(n, iter_subtraction_moves(n)),
    ]:
        with pytest.raises(TypeError, match="remove the cache, or return a list"):
            Game(rule)(4).winner()


def test_rule_storing_latest_iterator_or_caching_lists_is_accepted():
    latest = [None]

    def get_moves(n):
        latest[0] = iter_subtraction_moves(n)
        return latest[0]

    for rule in (get_moves, functools.cache(lambda n: list(iter_subtraction_moves(n)))):
        assert (Game(rule)(4).winner(), Game(rule)(4).length()) == ("Alice", 3)


def test_rule_edited_to_be_impure_is_read_eagerly():
    game = Game(lambda piles: iter_moves(piles))
    iter_moves = iter_moves_on_copy
    table(game, NIM_STATES)
    iter_moves = iter_moves_on_global_board
    assert table(game, NIM_STATES) == table(Game(list_nim_moves), NIM_STATES)


def iter_moves_on_copy(piles):
    for i, pile in enumerate(piles):
        successor = list(piles)
        successor[i] -= 1
        yield from [tuple(successor)] * bool(pile)


@pytest.mark.parametrize(
    "rule",
    [
        iter_moves_on_copy,
        range,
        {1: {0}}.get,
        lambda n: (n - k * k for k in range(1, math.isqrt(n) + 1)),
        lambda n: (n - k for k in AMOUNTS if k <= n),
        lambda s: (Sum(*pair) for pair in itertools.combinations(s.split("0"), 2)),
        lambda piles: iter(list_nim_moves(piles)),
    ],
)
def test_is_pure_rule_accepts_rule_without_shared_mutation(rule):
    assert is_pure_rule(rule)


@pytest.mark.parametrize("limit", ["max_positions", "max_moves"])
def test_limit_error_in_one_thread_does_not_fail_other_searches(limit):
    rule_entered, resume = threading.Event(), threading.Event()

    def get_moves(n):
        if n == 40:
            rule_entered.set()
            resume.wait()
        return [n - 1] if n else []

    game = Game(get_moves, **{limit: 100})
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        blocked_search = pool.submit(game(41).length)
        rule_entered.wait()
        try:
            with pytest.raises(LimitError):
                game(-1).length()
            assert game(31).length() == 31
        finally:
            resume.set()
        assert blocked_search.result() == 41
