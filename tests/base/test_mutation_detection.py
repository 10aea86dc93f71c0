"""A game keeps its cached results until the value of data reachable from its rules changes."""

import array
import collections
import contextlib
import contextvars
import dataclasses
import datetime
import enum
import functools
import gc
import itertools
import logging
import operator
import random
import re
import sqlite3
import textwrap
import threading
import types
import weakref
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from lastmove import CheckError, Divisor, Game, Problem, Sum, check, table
from lastmove._base.analysis import dependencies, type_descriptors
from support.marks import make_polars_cases, pl
from support.states import list_losing_states

# Values are (setup code, expression that evaluates to 2, edit that changes its value to 3).
EDITS = {
    "list": ("data = [1, 2]", "max(data)", "data.append(3)"),
    "last element": ("data = [2] * 100_000", "data[-1]", "data[-1] = 3"),
    "deep": ("data = {'a': ([{0: [2]}],)}", "data['a'][0][0][0][0]", "data['a'][0][0][0][0] = 3"),
    "key": ("data = {'ab': 0}", "len(*data)", "data['abc'] = data.pop('ab')"),
    "set": ("data = {2}", "max(data)", "data.add(3)"),
    "Counter": ("data = collections.Counter(a=2)", "data['a']", "data.update('a')"),
    "order": ("data = collections.OrderedDict({2: 0, 3: 0})", "[*data][0]", "data.move_to_end(2)"),
    "deque": ("data = collections.deque([2, 3])", "data[0]", "data.rotate()"),
    "UserDict": ("class D(collections.UserDict): pass\ndata = D({0: 2})", "data[0]", "data[0] = 3"),
    "list's subclass": ("class L(list): pass\ndata = L([2])", "data[0]", "data[0] = 3"),
    "bound method": ("data = {0: 2}\nget = data.get", "get(0)", "data[0] = 3"),
    "view": ("data = {0: 2}\nview = data.values()", "max(view)", "data[0] = 3"),
    "partial": ("data = [2]\nget = functools.partial(max, data)", "get()", "data[0] = 3"),
    "bytearray": ("data = bytearray([2])", "data[-1]", "data.append(3)"),
    "memoryview": ("data = bytearray([2])\nview = memoryview(data)", "view[0]", "data[0] = 3"),
    "array": ("data = array.array('i', [2])", "data[0]", "data[0] = 3"),
    "NumPy": ("data = np.full((9, 9), 2, order='F')", "data[8, 8]", "data[8, 8] = 3"),
    "strided": ("base = np.full(9, 2)\ndata = base[::2]", "data[4]", "base[8] = 3"),
    "shape": ("data = np.zeros((2, 3))", "len(data)", "data = data.reshape(3, 2)"),
    "objects": ("data = np.array([[2], None], object)", "data[0][0]", "data[0][0] = 3"),
    **{
        name: (
            f"import tempfile\nwith tempfile.TemporaryFile() as file:\n"
            f" data = np.memmap(file, 'i1', 'w+', shape=1){suffix}\ndata[0] = 2",
            "data[0]",
            "data[0] = 3",
        )
        for name, suffix in [("memmap", ""), ("memmap's copy", ".astype(int)")]
    },
    "dates": ("data = np.array([2], 'm8[D]')", "data.astype(int)[0]", "data[0] = 3"),
    "NumPy scalar": ("data = [np.int64(2)]", "data[0]", "data[0] += 1"),
    "pandas": ("data = pd.DataFrame({'a': [2]})", "data['a'][0]", "data.loc[0, 'a'] = 3"),
    "Decimal": ("data = Decimal(2)", "data", "data += 1"),
    "Fraction": ("data = Fraction(2)", "data", "data += 1"),
    "range": ("data = range(2, 2)", "data.start", "data = range(3, 3)"),
    "type": ("data = 1", "2 + (type(data) is bool)", "data = True"),
    "sign": ("data = 0.0", "len(str(data)) - 1", "data = -0.0"),
    "identity": ("a, b = Box(0), Box(0)\ndata = a", "2 + (data is b)", "data = b"),
    "cycle": ("data = [2]\ndata.append(data)", "data[1][1][0]", "data = [3, data]; data[1] = data"),
    "slots": ("class S: __slots__ = ['x']\ndata = S()\ndata.x = 2", "data.x", "data.x = 3"),
    "class": ("class C: x = [2]\nclass D(C): pass", "D.x[0]", "C.x[0] = 3"),
    "new attribute": ("data = Box(0)", "getattr(data, 'y', 2)", "data.y = 3"),
    "vars": ("data = Box(2)", "max(vars(data).values())", "data.x = 3"),
    "attrgetter": ("data = Box(2)\nget = operator.attrgetter('x')", "get(data)", "data.x = 3"),
    "format": ("data = Box(2)", "'{0.x}'.format(data)", "data.x = 3"),
    **{
        text: (
            "import io, string\n"
            "class R(Box):\n def __repr__(self): return str(self.x)\ndata = R(2)",
            text,
            "data.x = 3",
        )
        for text in (
            "str(data)",
            "f'{data}'",
            "'%s' % data",
            "max(['%r']) % data",
            "ascii(data)",
            "'%s' % (data or 0)",
            "operator.mod('%s', data)",
            "string.Template('$x').substitute(x=data)",
            "string.Template('$x').safe_substitute(x=data)",
            "print(data, file=(out := io.StringIO())) or out.getvalue()",
        )
    },
    "namespace": (
        "from types import SimpleNamespace as S\ndata, other = S(a=0), S(a=1)",
        "2 + (data == other)",
        "data.a = 1",
    ),
    "namespace's subclass": (
        "import types\nclass S(types.SimpleNamespace): pass\ndata, other = S(a=0), S(a=1)",
        "2 + (data in [other])",
        "data.a = 1",
    ),
    "keys only": (
        "data = collections.defaultdict(int, a=2, b=3)",
        "data['a']",
        "data.clear(); data.update(b=2, a=3)",
    ),
    "mock": (
        "from unittest import mock\ndata = mock.MagicMock(return_value=2)",
        "data()",
        "data.return_value = 3",
    ),
    "mock's method": (
        "from unittest import mock\ndata = mock.MagicMock()\ndata.__len__.return_value = 2",
        "len(data)",
        "data.__len__.return_value = 3",
    ),
    "eval": ("data = [2]", "eval('data[0]')", "data[0] = 3"),
    "match": (
        "data = Box(2)\ndef get():\n match data:\n  case Box(x=x): return x",
        "get()",
        "data.x = 3",
    ),
    "attribute name winners after its object": (
        "data = [Box(2), [[[lambda box: box.x]]]]",
        "data[1][0][0][0](data[0])",
        "data[0].x = 3",
    ),
    "default": ("def get(data=[2]): return data[0]", "get()", "get.__defaults__[0][0] = 3"),
    "new default": ("def get(*, x=2): return x", "get()", "get.__kwdefaults__ = {'x': 3}"),
    "function's attribute": ("def get(): pass\nget.x = [2]", "get.x[0]", "get.x[0] = 3"),
    "enum": ("class E(enum.Enum): A = [2]", "E.A.value[0]", "E.A.value[0] = 3"),
    **make_polars_cases(
        lambda: {
            "polars Series": ("data = pl.Series([2])", "data[0]", "data[0] = 3"),
            "polars DataFrame": ("data = pl.DataFrame({'a': [2]})", "data[0, 0]", "data[0, 0] = 3"),
        }
    ),
}

# Values are (setup code, expression that evaluates to 2, statement that preserves its value).
NON_EDITS = {
    "equal list": ("data = [1000, [2.0]]", "data[1][0]", "data = [int('1000'), [float(2)]]"),
    "refilled": ("data = {0: [2]}", "data[0][0]", "data.clear(); data[0] = [2]"),
    "equal tuple": ("data = (2, 'a b')", "data[0]", "data = tuple([2, ' '.join('ab')])"),
    "equal array": ("data = np.array([2])", "data[0]", "data = np.array([2])"),
    "equal range": ("data = range(2)", "len(data)", "data = range(2)"),
    "equal record": (
        "D = dataclasses.make_dataclass('D', 'x')\ndata = D(2)",
        "data.x",
        "data = D(2)",
    ),
    "unread attribute": ("data = Box(2)\ndata.log = []", "data.x", "data.log.append(0)"),
    "new attribute": ("data = Box(2)", "data.x", "setattr(data, f'y{len(vars(data))}', 0)"),
    "attribute read only by repr": (
        "class R(Box):\n def __repr__(self): return str(self.log)\ndata = R(2)\ndata.log = []",
        "data.x % 5",
        "data.log.append(0)",
    ),
    "TestCase": (
        "import unittest\nclass T(unittest.TestCase): x = 2\ndata = T()",
        "data.x",
        "data.addCleanup(print)",
    ),
    "Configurable": (
        "from traitlets.config import Configurable\nkernel = Configurable()\nkernel.names = []",
        "kernel and 2",
        "kernel.names.append(0)",
    ),
    "logger": ("log = logging.getLogger('a')", "log.debug('') or 2", "log.getChild('b')"),
    "growing cache": (
        "get = functools.cache(lambda n: 2)\ncount = itertools.count()",
        "get(0)",
        "get(next(count))",
    ),
    "full cache": (
        "get = functools.lru_cache(2)(lambda n: [2])\ncount = itertools.count()",
        "get(0)[0]",
        "get(next(count))",
    ),
    "random generators": (
        "data = [random.Random(0), np.random.default_rng(0)]",
        "len(data)",
        "data[0].random(), data[1].random()",
    ),
    "pandas index lookup": (
        "data = pd.DataFrame({'a': [2], 'b': ['x']}, index=['row']); data.at['row', 'a']",
        "data.at['row', 'a']",
        "len(data)",
    ),
    **make_polars_cases(
        lambda: {
            "equal polars Series": ("data = pl.Series([2])", "data[0]", "data[0] = 2"),
            "equal polars DataFrame": (
                "data = pl.DataFrame({'a': [2]})",
                "data[0, 0]",
                "data[0, 0] = 2",
            ),
        }
    ),
}


class Box:
    def __init__(self, x):
        self.x = x


def make_game_namespace(setup, max_amount):
    """Execute `setup` and return its namespace, with a subtraction `game` and a `visited` list.

    `max_amount` is the source of an expression for the largest amount that a move subtracts.
    """
    modules = [array, collections, dataclasses, enum, functools, itertools, logging, operator]
    namespace = {module.__name__: module for module in modules}
    namespace.update(random=random, pl=pl)
    namespace.update(np=np, pd=pd, Box=Box, Decimal=Decimal, Fraction=Fraction, Game=Game)
    rule = f"""
        def get_moves(n):
            visited.append(n)
            return range(max(0, n - int({max_amount})), n)
        visited = []
        game = Game(get_moves)"""
    exec(setup + textwrap.dedent(rule), namespace)
    return namespace


@pytest.mark.parametrize("name", EDITS)
def test_game_detects_mutation_of_rule_data(name):
    setup, max_amount, edit = EDITS[name]
    namespace = make_game_namespace(setup, max_amount)
    assert list_losing_states(namespace["game"]) == [0, 3, 6, 9, 12]
    assert len(namespace["visited"]) == 13
    exec(edit, namespace)
    assert list_losing_states(namespace["game"]) == [0, 4, 8, 12]


@pytest.mark.parametrize("name", NON_EDITS)
def test_game_keeps_results_when_rule_data_stays_equal(name):
    setup, max_amount, statement = NON_EDITS[name]
    namespace = make_game_namespace(setup, max_amount)
    statement = compile(statement, "", "exec")
    for n in range(600):
        exec(statement, namespace)
        assert namespace["game"](n).winner() == ("Alice" if n % 3 else "Bob")
    assert len(namespace["visited"]) == 600


def test_unpicklable_native_object_counts_as_changed():
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        # Reusing one cursor keeps the connection's visible references unchanged by the edit.
        cursor = database.executescript("create table amounts as select 1 amount union select 2")
        query = "select ?1 - amount from amounts where amount <= ?1"
        game = Game(lambda n: [row[0] for row in database.execute(query, [n])])
        assert list_losing_states(game) == [0, 3, 6, 9, 12]
        cursor.executescript("insert into amounts values (3)")
        assert list_losing_states(game) == [0, 4, 8, 12]


def test_context_variable_change_is_detected():
    max_amount = contextvars.ContextVar("max_amount", default=2)
    game = Game(lambda n: range(max(0, n - max_amount.get()), n))
    assert list_losing_states(game) == [0, 3, 6, 9, 12]
    max_amount.set(3)
    assert list_losing_states(game) == [0, 4, 8, 12]


def test_picklable_native_object_invalidates_results_only_after_edit(monkeypatch):
    # Without the exemption, `Random` behaves like any third-party native class.
    monkeypatch.setattr(
        type_descriptors, "_READABLE_PACKAGES", type_descriptors._READABLE_PACKAGES - {"_random"}
    )
    namespace = make_game_namespace("data = random.Random(2)", "data.getstate()[1][1] % 2 + 2")
    version, state_words, gauss_next = namespace["data"].getstate()
    namespace["data"].setstate((version, (0, 0, *state_words[2:]), gauss_next))
    assert list_losing_states(namespace["game"]) == [0, 3, 6, 9, 12]
    assert len(namespace["visited"]) == 13
    namespace["data"].setstate((version, (0, 1, *state_words[2:]), gauss_next))
    assert list_losing_states(namespace["game"]) == [0, 4, 8, 12]


@pytest.mark.skipif(not pl, reason="needs polars")
def test_extra_attribute_of_native_wrapper_is_watched():
    unannotated = pl.Series([0])
    annotated = pl.Series([0])
    annotated.max_amount = 2
    series_list = [unannotated, annotated]
    game = Game(lambda n: range(max(0, n - series_list[1].max_amount), n))
    assert list_losing_states(game) == [0, 3, 6, 9, 12]
    annotated.max_amount = 3
    assert list_losing_states(game) == [0, 4, 8, 12]


@pytest.mark.parametrize(
    "value",
    [
        re.compile("a"),
        Decimal(1),
        datetime.date(2000, 1, 1),
        threading.Lock(),
        threading.Event(),
        random.randint,
        np.add,
        np.random.default_rng(0),
        pd.Series(["a"], dtype="category"),
        Divisor(3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_readable_native_object_is_not_pickled(monkeypatch, value):
    pickled = []
    monkeypatch.setattr(dependencies, "pickle_state", pickled.append)
    assert Game(lambda n: [] if value is None else range(n))(3).winner() == "Alice"
    assert pickled == []


def make_random_data(rng, depth, containers):
    """Return nested data. New containers are added to `containers`, and reused to form cycles."""
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(containers) if containers and rng.random() < 0.2 else rng.randrange(3)
    items = [make_random_data(rng, depth - 1, containers) for _ in range(rng.randrange(1, 4))]
    numbers = [rng.randrange(3) for _ in items]
    if rng.random() < 0.2:
        return tuple(items)
    choices = [items, collections.deque(items), dict(enumerate(items)), Box(items[0])]
    choices += [collections.defaultdict(int, enumerate(items)), types.SimpleNamespace(x=items[0])]
    containers.append(rng.choice([*choices, set(numbers), bytearray(numbers), np.array(numbers)]))
    return containers[-1]


def apply_random_edit(rng, containers):
    container = rng.choice(containers)
    if isinstance(container, set):
        container ^= {rng.randrange(3)}
    elif isinstance(container, bytearray | np.ndarray):
        container[rng.randrange(len(container))] = rng.randrange(3)
    elif isinstance(container, Box | types.SimpleNamespace):
        container.x = make_random_data(rng, 2, containers)
    elif isinstance(container, dict) or rng.random() < 0.5:
        container[rng.randrange(len(container) + isinstance(container, dict))] = make_random_data(
            rng, 2, containers
        )
    elif len(container) > 1 and rng.random() < 0.5:
        container.pop()
    else:
        container.append(make_random_data(rng, 1, containers))


def compute_digest(value, depth=5):
    if isinstance(value, Box | types.SimpleNamespace):
        value = [value.x]
    if not isinstance(value, collections.abc.Iterable):
        return int(value)
    items = value.values() if isinstance(value, dict) else value
    return hash((0, *(compute_digest(item, depth - 1) for item in items if depth)))


@pytest.mark.parametrize("padding_size", [0, 100_000])
@pytest.mark.parametrize("seed", range(40))
def test_game_matches_new_game_after_random_edits(seed, padding_size):
    """With a large `padding_size`, a change updates the snapshot instead of rebuilding it."""
    rng = random.Random(seed)
    containers = [[0]]
    data = [containers[0], make_random_data(rng, 4, containers)]
    padding = [0] * padding_size

    def get_moves(n):
        return [compute_digest(data) + len(padding)] if n == "start" else []

    game = Game(get_moves)
    for _ in range(60):
        assert list(game("start").moves()) == list(Game(get_moves)("start").moves())
        for _ in range(rng.randrange(3)):
            apply_random_edit(rng, containers)


def test_game_detects_edit_of_data_mutated_by_rule():
    graph = collections.defaultdict(list)
    game = Game(lambda v: graph[v])
    assert game(1).winner() == "Bob"
    graph[1].append(2)
    assert game(1).winner() == "Alice"
    graph[2].append(3)
    assert game(1).winner() == "Bob"


@pytest.mark.parametrize("container", [list, iter])
def test_game_detects_edit_during_move_iteration(container):
    amounts = [2, 1]
    game = Game(lambda n: amounts.sort() or container([n - k for k in amounts if k <= n]))
    assert list_losing_states(game) == [0, 3, 6, 9, 12]
    for _ in game(50).moves():
        amounts[:] = [1, 2, 3]
    assert list_losing_states(game) == [0, 4, 8, 12]


def test_impure_rule_querying_own_game_visits_each_state_once():
    visited = []

    def get_moves(n):
        visited.append(n)
        return [k for k in range(n) if game(k).winner() == "Bob"]

    game = Game(get_moves)
    assert game(30).winner() == "Alice"
    assert sorted(visited) == list(range(31))


def test_inner_game_detects_mutation_by_outer_rule():
    amounts = []
    inner = Game(lambda n: [n - k for k in amounts if k <= n])

    def get_moves(max_amount):
        amounts[:] = range(1, max_amount + 1)
        return [0] if inner(12).winner() == "Alice" else []

    winners = table(Game(get_moves), range(1, 7))
    assert [max_amount for max_amount in winners if winners[max_amount] == "Bob"] == [1, 2, 3, 5]


@pytest.mark.parametrize("size", [None, 128])
@pytest.mark.parametrize(
    "make_result", [lambda max_amount: max_amount, lambda max_amount: [max_amount]]
)
def test_all_games_detect_cleared_shared_cache(size, make_result):
    max_amount = 2
    get_max_amount = functools.lru_cache(size)(lambda n: make_result(max_amount))
    first_game, second_game = (
        Game(lambda n: range(max(0, n - np.max(get_max_amount(n))), n)) for _ in "12"
    )
    list_losing_states(first_game), list_losing_states(second_game)
    max_amount = 3
    assert list_losing_states(first_game) == list_losing_states(second_game) == [0, 3, 6, 9, 12]
    get_max_amount.cache_clear()
    assert list_losing_states(first_game) == list_losing_states(second_game) == [0, 4, 8, 12]


def test_game_detects_cache_cleared_and_refilled_to_larger_size():
    max_amount = 2
    get_moves = functools.cache(lambda n: range(max(0, n - max_amount), n))
    game = Game(get_moves)
    list_losing_states(game)
    max_amount = 3
    list_losing_states(game)
    get_moves.cache_clear()
    list(map(get_moves, [*range(100)] * 2))
    assert list_losing_states(game) == [0, 4, 8, 12]


class Node:
    def __init__(self):
        self.successors = []


@dataclasses.dataclass(unsafe_hash=True)
class NamedNode:
    name: int = dataclasses.field(default_factory=itertools.count().__next__)
    successors: list = dataclasses.field(default_factory=list, compare=False)


@dataclasses.dataclass(frozen=True)
class NodeState:
    node: object


@pytest.mark.parametrize("node_class", [Node, NamedNode])
@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda node: node, lambda node: node),
        (lambda node: (0, frozenset([node])), lambda state: min(state[1])),
        (NodeState, lambda state: state.node),
        (Sum, lambda node: node),
    ],
)
def test_game_detects_mutation_of_node_in_state(node_class, wrap, unwrap):
    nodes = [node_class() for _ in range(4)]
    game = Game(lambda state: list(map(wrap, unwrap(state).successors)))
    winners = []
    for node, successor in itertools.pairwise(nodes):
        winners.append(game(wrap(nodes[0])).winner())
        node.successors.append(successor)
    assert winners == ["Bob", "Alice", "Bob"]


def test_export_detects_nodes_relinked_between_cases(tmp_path):
    nodes = [Node(), Node(), Node()]

    def iter_cases():
        for length in (1, 2):
            for i, node in enumerate(nodes):
                node.successors = [nodes[i + 1]] if i < length else []
            yield from nodes

    def count_steps(node):
        return 1 + count_steps(node.successors[0]) if node.successors else 0

    game = Game(lambda node: node.successors)
    Problem(game, iter_cases(), write=lambda node: [count_steps(node)], counted=False).export(
        tmp_path
    )
    answers = {x.read_text(): x.with_suffix(".ans").read_text() for x in tmp_path.glob("*.in")}
    assert answers == {"0\n": "Bob\n", "1\n": "Alice\n", "2\n": "Bob\n"}


class NumberedNode:
    """A node whose `__eq__` ignores `successors`, the attribute that rules read."""

    def __init__(self, number, successors):
        self.number = number
        self.successors = successors

    def __eq__(self, other):
        return self.number == other.number

    def __hash__(self):
        return self.number


@dataclasses.dataclass(unsafe_hash=True, slots=True)
class SlottedNode:
    number: int
    successors: object = dataclasses.field(compare=False)


@pytest.mark.parametrize("node_class", [NumberedNode, SlottedNode])
@pytest.mark.parametrize("container", [list, tuple])
def test_game_distinguishes_equal_nodes_with_different_successors(node_class, container):
    def make_path(numbers):
        return node_class(numbers[0], container([make_path(numbers[1:])] if numbers[1:] else []))

    paths = [[1], [1, 2], [3, 1], [4, 3], [3], [5, 4, 3, 2], [4, 1]]
    expected = ["Bob" if len(numbers) % 2 else "Alice" for numbers in paths]
    game = Game(lambda node: node.successors)
    assert [game(make_path(numbers)).winner() for numbers in paths] == expected
    cases = [(i, make_path(numbers)) for i, numbers in enumerate(paths)]
    tagged = Game(lambda state: [(-1, node) for node in state[1].successors])
    assert list(table(tagged, cases).values()) == expected
    node = make_path([1])
    assert game(node).winner() == "Bob"
    node.successors = container([make_path([2])])
    assert game(node).winner() == "Alice"


def test_game_distinguishes_equal_nodes_after_one_is_mutated():
    padding = [0] * 100_000
    game = Game(lambda node: node.successors * len(padding))
    first_node, second_node = NumberedNode(1, []), NumberedNode(1, [])
    assert game(first_node).winner() == game(second_node).winner() == "Bob"
    second_node.successors.append(NumberedNode(2, []))
    assert [game(second_node).winner(), game(first_node).winner()] == ["Alice", "Bob"]


def test_game_detects_mutation_of_detached_node():
    padding = [0] * 100_000
    game = Game(lambda node: padding and node.successors)
    root, branch, star = Node(), Node(), Node()
    root.successors.append(branch)
    star.successors = [Node() for _ in range(50_000)]
    game(root).winner()
    root.successors.clear()
    assert [game(node).winner() for node in (branch, star, star)] == ["Bob", "Alice", "Alice"]
    branch.successors.append(Node())
    assert game(branch).winner() == "Alice"


@pytest.mark.parametrize("value", ["winner", "length", "grundy"])
@pytest.mark.parametrize(
    "states_source",
    [
        "iter_cases()",
        "itertools.chain(iter_cases())",
        "iter(LoadingSequence())",
        "(load_case(*case) for case in CASES)",
        "itertools.starmap(load_case, CASES)",
        "(loader.load_case(*case) for case in CASES)",
        "(loaders['take'](*case) for case in CASES)",
        "(function(*case) for case in CASES for function in loaders.values())",
        "(in_list[0](*case) for case in CASES)",
        "(in_array[0](*case) for case in CASES)",
        "iter_cases_mutating_array()",
        "itertools.chain.from_iterable([iter_cases()])",
        "(case for case in LoadingSequence())",
    ],
)
def test_table_and_check_detect_mutation_by_state_iterator(value, states_source):
    source = """
        CASES = [(n, k) for k in (1, 2, 3) for n in range(8)]
        amounts = []
        def get_moves(state):
            return [(state[0] - k, state[1]) for k in amounts if k <= min(state[0], *max_amounts)]
        def load_case(n, k):
            amounts[:] = range(1, k + 1)
            return n, k
        def iter_cases():
            global amounts
            for n, k in CASES:
                amounts = list(range(1, k + 1))
                yield n, k
        class LoadingSequence:
            def __getitem__(self, index): return load_case(*CASES[index])
        loader = types.SimpleNamespace(load_case=load_case)
        loaders = {"take": load_case}
        in_list = [load_case]
        in_array = np.array([load_case])
        max_amounts = np.array([3])
        def iter_cases_mutating_array():
            for n, k in CASES:
                max_amounts[0] = k
                yield n, k"""
    namespace = {"itertools": itertools, "types": types, "np": np}
    exec(textwrap.dedent(source), namespace)
    game = Game(namespace["get_moves"])
    expected = {
        case: getattr(game(namespace["load_case"](*case)), value)() for case in namespace["CASES"]
    }
    assert table(game, eval(states_source, namespace), value=value) == expected
    assert check(expected.get, game, cases=eval(states_source, namespace), value=value) == 24


def test_value_compared_states_are_searched_once():
    visited = []
    game = Game(lambda state: visited.append(0) or [NodeState(state.node - 1)] * (state.node > 0))
    assert [game(NodeState(n)).winner() for n in range(3000)] == ["Bob", "Alice"] * 1500
    assert len(visited) == 3000


def test_equal_states_with_equal_attributes_are_searched_once():
    visited = []

    def get_moves(state):
        visited.append(0)
        return [NumberedNode(state.successors, state.successors - 1)] * (state.number > 0)

    states = [NumberedNode(n, n - 1) for n in [*range(20)] * 2]
    assert list(table(Game(get_moves), states).values()) == ["Bob", "Alice"] * 10
    assert len(visited) == 20


def test_game_releases_unreachable_rule_data():
    references = []
    game = Game(lambda n: range(len(amounts)))
    for _ in range(20_000):
        amounts = set()
        references.append(weakref.ref(amounts))
        game(0).winner()
    assert sum(reference() is not None for reference in references) < 10_000


def test_game_releases_nodes_of_previous_queries():
    alive = weakref.WeakSet()
    game = Game(lambda node: node.successors)
    for _ in range(20_000):
        alive.add(node := Node())
        game(node).winner()
    assert len(alive) < 10_000


def count_down(n):
    while n:
        n -= 1
        yield n


@pytest.fixture
def instrumented_game(monkeypatch):
    """A game, and a list that gains one item per change check of its data."""
    data = np.zeros(4)[::2]  # The core calls `copy_array_items` for a non-contiguous array.
    calls = []
    original = dependencies.copy_array_items
    monkeypatch.setattr(
        dependencies, "copy_array_items", lambda array: calls.append(0) or original(array)
    )
    return Game(lambda n: [n - k for k in (1, 2) if k <= n and len(data)]), calls


@pytest.mark.parametrize(
    ("query", "max_check_count"),
    [
        (lambda game: game(500).winner(), 2),
        (lambda game: game(500).explain(), 2),
        (lambda game: game(500).winning_move(), 2),
        (lambda game: game(500).graph(), 2),
        (lambda game: game(500)._repr_html_(), 2),
        (lambda game: game(Sum(*range(500))).winner(), 2),
        (lambda game: (game(50) + Divisor(12)).length(), 4),
        (lambda game: list(game(500).line()), 30),
        (lambda game: check(lambda n: n % 3 > 0, game, cases=range(500)), 30),
        (lambda game: table(game, (abs(n) for n in range(500))), 30),
        (lambda game: table(game, (random.randrange(9) for _ in range(500))), 30),
        (lambda game: table(game, count_down(500)), 30),
        (lambda game: table(game, np.arange(500)), 30),
        *[
            (lambda game, data=data: table(game, (n for n in range(500) if len(data[n]))), 30)
            for data in (
                [[n] for n in range(500)],
                collections.defaultdict(list, {n: [n] for n in range(500)}),
                np.ones((500, 1)),
            )
        ],
        (lambda game: table(game, {Fraction(n) for n in range(500)}), 30),
        (lambda game: table(game, map(sum, itertools.product(range(30), repeat=2))), 30),
        *[
            (lambda game, value=value: table(game, iter(range(500)), value=value), 30)
            for value in ("winner", "length", "grundy")
        ],
    ],
)
def test_query_bounds_change_check_count(instrumented_game, query, max_check_count):
    game, calls = instrumented_game
    query(game)
    assert 0 < len(calls) <= max_check_count


def test_report_explains_case_with_its_rule_parameters():
    max_amount = 0
    game = Game(lambda n: range(max(0, n - max_amount), n))

    def get_position(n, k):
        nonlocal max_amount
        max_amount = k
        return game(n)

    with pytest.raises(CheckError, match=r"expected: Bob\n.*\n  why: +Bob wins"):
        check(lambda n: n > 0, get_position, cases=[(2, 1), (2, 5)])


def test_report_explains_case_after_graph_is_rebuilt():
    graph = {}
    game = Game(lambda node: graph.get(node, []))

    class Named(Node):
        def __repr__(self):
            return "a node"

    def get_position(length):
        nodes = [Named() for _ in range(length + 1)]
        graph.clear()
        graph.update((node, [child]) for node, child in itertools.pairwise(nodes))
        return game(nodes[0])

    with pytest.raises(CheckError, match=r"why: +Bob wins") as caught:
        check(lambda node: True, get_position, cases=[2])
    assert "no move from" not in str(caught.value)


def test_report_explains_case_whose_nodes_have_default_repr():
    def get_position(length):
        nodes = [Node() for _ in range(length + 1)]
        for node, successor in itertools.pairwise(nodes):
            node.successors.append(successor)
        return Game(lambda node: node.successors)(nodes[0])

    with pytest.raises(CheckError, match=r"(?s)why: +Bob wins.*lasts\s+2\s+moves"):
        check(lambda node: True, get_position, cases=[2])


def test_report_omits_explanation_if_oracle_returns_different_position():
    game = Game(lambda n: range(max(0, n - 1), n))
    with pytest.raises(CheckError, match="on the state 4\n  expected: Bob") as caught:
        check(lambda n: True, lambda stack: game(stack.pop()), cases=[[2, 4]])
    assert "why" not in str(caught.value)


def test_report_omits_explanation_that_contradicts_expected_answer():
    amounts = []
    game = Game(lambda n: [n - k for k in amounts if k <= n])

    def get_position(case):
        amounts[:] = case
        return game(2)

    with pytest.raises(CheckError, match="expected: Bob") as caught:
        check(lambda n: True, get_position, cases=[iter([1]), iter([1, 2])])
    assert "why" not in str(caught.value)


def test_table_releases_searched_states_and_supports_out_of_sample_test(out_of_sample_test_enabled):
    alive = weakref.WeakSet()

    class Pile(frozenset):
        pass

    def get_moves(state):
        successors = [
            Pile(range(n - 1)) for n in [state if type(state) is int else len(state)] if n
        ]
        alive.update(successors)
        return successors

    winners = table(Game(get_moves), range(100))
    gc.collect()
    assert len(alive) == 0
    assert "Tested on" in repr(winners.guess())


@pytest.mark.parametrize("container_name", ["List", "Dict"])
def test_numba_container_keeps_results_until_edited(container_name):
    typed = pytest.importorskip("numba.typed")
    amounts = getattr(typed, container_name)([1] if container_name == "List" else [(0, 1)])
    visited = []

    def get_moves(n):
        visited.append(n)
        return [n - amounts[0]] if n >= amounts[0] else []

    game = Game(get_moves)
    assert [game(2).winner(), game(2).winner()] == ["Bob", "Bob"]
    assert visited == [2, 1, 0]
    amounts[0] = 2
    assert game(2).winner() == "Alice"


def test_generator_over_large_data_is_batched_once_analysis_is_amortized(instrumented_game):
    game, calls = instrumented_game
    data = [[n] for n in range(20_000)]
    table(game, (n for n in range(100_000) if data[n % 20_000]))
    assert len(calls) < len(data)
