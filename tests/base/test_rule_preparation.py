"""A rule does not read an exhausted iterator, or a cache of moves for outdated data."""

import collections  # noqa: F401
import functools
import heapq  # noqa: F401
import io
import itertools
import random
import types

import pytest

from lastmove import Game, table

PRELUDE = """
def get_moves(n, values): return [n - k for k in values if k <= n]
def iterate_amounts(): yield from amounts
def make_rule(stored): return lambda n: [n - k for k in stored if k <= n]
class Holder:
    __slots__ = ("stored",)
    def __init__(self, stored): self.stored = stored
    def __call__(self, n): return self.get_moves(n)
    def get_moves(self, n): return [n - k for k in self.stored if k <= n]
holder = Holder(amounts)
config = types.SimpleNamespace(stored=amounts)
record = collections.namedtuple("Record", "stored")(amounts)
options = {"stored": amounts, "other": [1]}
def use_alias(n):
    alias = amounts
    try:
        1 / n
    except ZeroDivisionError:
        return []
    return [n - k for _ in [0] for k in alias if k <= n]
"""
ITERABLES = [
    "amounts",
    "amounts or []",
    "sorted(amounts, key=abs if n else None)",
    "(k for _, k in enumerate(amounts))",
    "(k for k in amounts)",
    "[*amounts]",
    "{*amounts}",
    "iter(amounts)",
    "itertools.chain([], amounts)",
    "heapq.nsmallest(3, amounts)",
    "set().union(amounts)",
    "(lambda *values: values)(*amounts)",
    "[k for k in range(9) if k in amounts]",
    "iterate_amounts()",
]
REJECTED = [(f"lambda n: [n - k for k in ({text}) if k <= n]", "amounts") for text in ITERABLES] + [
    ("lambda n: get_moves(n, amounts)", "values"),
    ("lambda n: get_moves(n, values=amounts)", "values"),
    ("functools.partial(get_moves, values=amounts)", "values"),
    ("lambda n, stored=amounts: [n - k for k in stored if k <= n]", "stored"),
    ("lambda n, *, stored=amounts: [n - k for k in stored if k <= n]", "stored"),
    ("make_rule(amounts)", "stored"),
    ("functools.cache(make_rule(amounts))", "stored"),
    ("holder", "self.stored"),
    ("holder.get_moves", "self.stored"),
    ("lambda n: holder.get_moves(n)", "self.stored"),
    ("lambda n: [n - k for k in config.stored if k <= n]", "config.stored"),
    ("lambda n: [n - k for k in record.stored if k <= n]", "record.stored"),
    ("lambda n: [n - k for k in options['stored'] if k <= n]", "options"),
    ("use_alias", "amounts"),
]
ACCEPTED = [
    "next(counter)",
    "next(iter(counter))",
    "next(itertools.islice(counter, 1, None))",
    "counter is None or isinstance(counter, list)",
    "[counter for counter in [[1]] for _ in counter]",
    "(lambda counter: list(counter))([1])",
    "for _ in [counter]: pass",
    "list(zip(range(n), infinite))",
    "list(rewinding)",
    "file.seek(0); list(file)",
    "file.seek(0); list(lines)",
    "cursor.execute('select 1'); list(cursor)",
    "global exhausted; exhausted = iter([1]); list(exhausted)",
    "config.stored = iter([1]); list(config.stored)",
    "list(pair[1])",
    "list(iterators[:1])",
    "list(iterators[n:])",
    "update(counter)",
    "load_once()",
]


class RewindingIterator:
    def __iter__(self):
        self.values = iter([1])
        return self

    def __next__(self):
        return next(self.values)


class FakeCursor:
    def execute(self, query):
        self.values = iter([query])

    def __iter__(self):
        return self

    def __next__(self):
        return next(self.values)


def make_rule(source, amounts):
    namespace = globals() | {"amounts": amounts}
    exec(PRELUDE, namespace)
    return eval(source, namespace)


def make_accepted_rule(statement):
    namespace = globals() | {
        "counter": itertools.count(),
        "infinite": itertools.repeat(1),
        "rewinding": RewindingIterator(),
        "file": io.StringIO("1"),
        "lines": map(int, io.StringIO("1")),
        "cursor": FakeCursor(),
        "exhausted": iter([]),
        "config": types.SimpleNamespace(stored=iter([])),
        "pair": (iter([]), [1]),
        "iterators": [iter([]), iter([])],
    }
    exec("def update(values): next(values)", namespace)
    exec("load_once = functools.cache(lambda: list(exhausted))", namespace)
    exec(f"def rule(n):\n {statement}\n return [n - k for k in (1, 2) if k <= n]", namespace)
    return namespace["rule"]


@pytest.mark.parametrize("watch", [True, False])
@pytest.mark.parametrize(("source", "name"), REJECTED)
def test_one_shot_iterator_is_rejected(source, name, watch):
    assert Game(make_rule(source, [1, 2]), watch=watch)(4).winner() == "Alice"
    with pytest.raises(TypeError, match=rf"{name}.*list\(\.\.\.\)"):
        Game(make_rule(source, map(int, "12")), watch=watch)(4).winner()


@pytest.mark.parametrize("statement", ACCEPTED)
def test_other_use_of_iterator_is_accepted(statement):
    assert Game(make_accepted_rule(statement))(6).winner() == "Bob"


@pytest.mark.parametrize("watch", [True, False])
def test_iterator_bound_after_construction_is_rejected_until_replaced(watch):
    game = Game(range, over=lambda n, turn: "Bob" if n in goals else None, watch=watch)
    goals = iter([3])
    for _ in range(2):
        with pytest.raises(TypeError, match="goals"):
            game(3).winner()
    goals = [3]
    assert game(3).winner() == "Bob"


def test_iterator_of_user_class_is_rejected():
    cursor = FakeCursor()
    cursor.execute(0)
    with pytest.raises(TypeError, match="cursor"):
        Game(lambda n: [move for move in cursor if move < n])(1).winner()


def test_adjacency_iterators_are_rejected():
    graph = [map(int, row) for row in ("", "0", "01")]
    with pytest.raises(TypeError, match="graph"):
        Game(range, bob_moves=lambda v: sorted(graph[v]))(2).winner()


@pytest.mark.parametrize("node_count", [3, 30_000])
def test_cached_rule_detects_edits_without_modifying_its_cache(node_count):
    graph = [[] for _ in range(node_count)]

    @functools.cache
    def get_moves(node):
        moves = [None]
        moves[0] = 0
        moves.pop()
        moves.extend(graph[node])
        return moves

    game = Game(get_moves)
    assert (get_moves(1), game(1).winner()) == ([], "Bob")
    graph[1].append(0)
    assert [game(1).winner(), table(game, [1])[1], Game(get_moves)(1).winner()] == ["Alice"] * 3
    assert get_moves(1) == []


def test_cached_over_detects_edits():
    goal = 0
    game = Game(range, over=functools.cache(lambda n, turn: "Bob" if n == goal else "Alice"))
    assert game(1).winner() == "Alice"
    goal = 1
    assert game(1).winner() == "Bob"


def test_cache_is_used_if_rule_is_impure_constant_or_unwatched():
    generator = random.Random(0)
    deck = [1, 2] * 20
    seed = [1]

    def draw_move(n):
        seed[0] = seed[0] * 5 % 7
        return range(n)[: seed[0]]

    for rule, watch in [
        (lambda n: generator.sample(range(n), min(n, 2)), True),
        (lambda n: range(n)[: deck.pop()], True),
        (draw_move, True),
        (lambda n: sorted(range(n)), True),
        (lambda n: range(n)[: deck[0]], False),
    ]:
        cached = functools.cache(rule)
        Game(cached, watch=watch)(5).winner()
        assert cached.cache_info().currsize
