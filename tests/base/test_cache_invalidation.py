"""A query uses the current definition of the rule, not results cached before an edit."""

import concurrent.futures
import functools
import gc
import sys
import textwrap
import threading
import types
import weakref
from importlib import import_module
from pathlib import Path
from unittest import mock

import pytest

from lastmove import CheckError, Divisor, Game, Problem, Sum, check, prove, table
from lastmove._base.analysis.dependencies import DependencyAnalyzer
from support.notebooks import run_cells
from support.states import list_losing_states

format_moves = "[n - k for k in range(1, {} + 1) if k <= n]".format
# Values are (code that defines `game`, edit after which `game` is "subtract 1 to 3").
EDITS = {
    "a global": (
        f"MAX_AMOUNT = 2\ngame = Game(lambda n: {format_moves('MAX_AMOUNT')})",
        "MAX_AMOUNT = 3",
    ),
    "a helper": (
        "def get_max_amount(): return 2\n"
        f"game = Game(lambda n: {format_moves('get_max_amount()')})",
        "def get_max_amount(): return 3",
    ),
    "a helper's global": (
        "MAX_AMOUNT = 2\ndef get_max_amount(): return MAX_AMOUNT\n"
        f"game = Game(lambda n: {format_moves('get_max_amount()')})",
        "MAX_AMOUNT = 3",
    ),
    "a shadowed built-in": (f"game = Game(lambda n: {format_moves('abs(2)')})", "abs = 1 .__add__"),
    "a closure": (
        f"""
        def make_game(max_amount):
            def edit():
                nonlocal max_amount
                max_amount = 3
            return Game(lambda n: {format_moves("max_amount")}), edit
        game, edit = make_game(2)""",
        "edit()",
    ),
    "behind a partial and a decorator": (
        f"""
        MAX_AMOUNT = 2
        def decorate(f): return lambda *args: f(*args)
        @decorate
        def get_moves(_, n): return {format_moves("MAX_AMOUNT")}
        game = Game(functools.partial(get_moves, 0))""",
        "MAX_AMOUNT = 3",
    ),
    "behind a library's wrapper": (
        "MAX_AMOUNT = 2\n"
        f"game = Game(functools.singledispatch(lambda n: {format_moves('MAX_AMOUNT')}))",
        "MAX_AMOUNT = 3",
    ),
    "a list of helpers": (
        f"MAX_AMOUNT = 2\nhelpers = [lambda n: {format_moves('MAX_AMOUNT')}]\n"
        "game = Game(lambda n: helpers[0](n))",
        "MAX_AMOUNT = 3",
    ),
    "a default": (
        "MAX_AMOUNT = 2\n"
        f"game = Game(lambda n, get_limit=lambda: MAX_AMOUNT: {format_moves('get_limit()')})",
        "MAX_AMOUNT = 3",
    ),
    "Bob's rule": (
        f"MAX_AMOUNT = 2\ngame = Game(lambda n: {format_moves(3)}, "
        f"bob_moves=lambda n: {format_moves('MAX_AMOUNT')})",
        "MAX_AMOUNT = 3",
    ),
    "over": (
        f"N = 4\ngame = Game(lambda n: {format_moves(3)}, "
        "over=lambda n, _: 'Alice' if n == N else None)",
        "N = -1",
    ),
    "another game": (
        f"MAX_AMOUNT = 2\ninner = Game(lambda n: {format_moves('MAX_AMOUNT')})\n"
        "game = Game(lambda n: inner(n).moves())",
        "MAX_AMOUNT = 3",
    ),
    "a module's attribute": (
        f"import types\nconfig = types.ModuleType('config')\nconfig.MAX_AMOUNT = 2\n"
        f"game = Game(lambda n: {format_moves('config.MAX_AMOUNT')})",
        "config.MAX_AMOUNT = 3",
    ),
    **{
        f"an object's attribute, {slots}": (
            f"""
            class Rules:
                {slots}
                def __init__(self): self.max_amount = 2
                def __call__(self, n): return self.get_moves(n)
                def get_moves(self, n): return {format_moves("self.max_amount")}
            game = Game(rules := Rules())""",
            "rules.max_amount = 3",
        )
        for slots in ("pass", "__slots__ = ['max_amount']")
    },
    **{
        f"a class's attribute, {edit}": (
            f"""
            class Rules:
                MAX_AMOUNT = 2
                @property
                def max_amount(self): return self.MAX_AMOUNT
                def get_moves(self, n): return {format_moves("self.max_amount")}
            game = Game((rules := Rules()).get_moves)""",
            edit,
        )
        for edit in ("Rules.MAX_AMOUNT = 3", "rules.MAX_AMOUNT = 3")
    },
    "an attribute that the rule assigns elsewhere": (
        f"""
        from types import SimpleNamespace
        config = SimpleNamespace(max_amount=2)
        def get_moves(n):
            SimpleNamespace().max_amount = 0
            return {format_moves("config.max_amount")}
        game = Game(get_moves)""",
        "config.max_amount = 3",
    ),
    "an import in the rule": (
        f"""
        import support
        support.MAX_AMOUNT = 2
        def get_moves(n):
            from support import MAX_AMOUNT
            return {format_moves("MAX_AMOUNT")}
        game = Game(get_moves)""",
        "support.MAX_AMOUNT = 3",
    ),
    "a method of a sum's component": (
        f"""
        from lastmove import Sum
        MAX_AMOUNT = 2
        class Pile(int):
            def get_moves(n): return list(map(Pile, {format_moves("MAX_AMOUNT")}))
        def game(n, game=Game(lambda pile: pile.get_moves())): return game(Sum(Pile(n)))""",
        "MAX_AMOUNT = 3",
    ),
    "a state's method": (
        f"""
        MAX_AMOUNT = 2
        class Pile(int):
            def get_moves(n): return list(map(Pile, {format_moves("MAX_AMOUNT")}))
        def game(n, game=Game(lambda pile: pile.get_moves())): return game(Pile(n))""",
        "MAX_AMOUNT = 3",
    ),
}
# Each value defines the rule `get_moves`, and `get_call_count`, which returns its call count.
COUNTERS = {
    "a global": """
        call_count = 0
        def get_moves(n):
            global call_count
            call_count += 1
            return [n - 1] * (n > 0)
        def get_call_count(): return call_count""",
    "a closure, through a helper": """
        def make_rule(call_count=0):
            def increment_calls():
                nonlocal call_count
                call_count += 1
            return lambda n: increment_calls() or [n - 1] * (n > 0), lambda: call_count
        get_moves, get_call_count = make_rule()""",
    "an attribute": """
        class Rules:
            call_count = 0
            @classmethod
            def get_step(cls): return 1
            def get_moves(self, n):
                self.call_count += 1
                return [n - self.get_step()] * (n > 0)
        get_moves, get_call_count = (rules := Rules()).get_moves, lambda: rules.call_count""",
    "a memo": """
        memo = {}
        def get_moves(n):
            memo[n] = memo.get(n, 0) + 1
            return [n - 1] * (n > 0)
        def get_call_count(): return sum(memo.values())""",
}


def execute_source(code):
    namespace = {"Game": Game, "functools": functools}
    exec(textwrap.dedent(code), namespace)
    return namespace


@pytest.mark.parametrize("name", EDITS)
def test_rebinding_name_invalidates_results(name):
    setup, edit = EDITS[name]
    namespace = execute_source(setup)
    assert list_losing_states(namespace["game"]) != [0, 4, 8, 12]
    exec(edit, namespace)
    assert list_losing_states(namespace["game"]) == [0, 4, 8, 12]


@pytest.mark.parametrize(
    ("name", "file", "rule"),
    [
        ("__main__", str(Path(textwrap.__file__).with_name("_pyrepl")), "Rules().get_moves"),
        ("installed", "site-packages/installed.py", "lambda n: Rules().get_moves(n)"),
    ],
    ids=["at the prompt of Python 3.13", "the installed module of the rule itself"],
)
def test_user_module_at_library_path_is_watched(name, file, rule, monkeypatch):
    module = types.ModuleType(name)
    module.__file__ = file
    monkeypatch.setitem(sys.modules, name, module)
    source = f"""
        MAX_AMOUNT = 2
        class Rules:
            def get_max_amount(self): return MAX_AMOUNT
            def get_moves(self, n): return {format_moves("self.get_max_amount()")}
        rule = {rule}"""
    code_filename = "<python-input-0>" if name == "__main__" else file
    exec(compile(textwrap.dedent(source), code_filename, "exec"), vars(module))
    game = Game(module.rule)
    assert list_losing_states(game) == [0, 3, 6, 9, 12]
    module.MAX_AMOUNT = 3
    assert list_losing_states(game) == [0, 4, 8, 12]


@pytest.mark.parametrize("is_first_import", [False, True])
@pytest.mark.parametrize(
    ("statement", "max_amount", "module"),
    [
        ("from .settings import MAX_AMOUNT", "MAX_AMOUNT", "pack.inner.settings"),
        ("from . import settings", "settings.MAX_AMOUNT", "pack.inner.settings"),
        ("from ..settings import MAX_AMOUNT", "MAX_AMOUNT", "pack.settings"),
        ("import pack.settings as settings", "settings.MAX_AMOUNT", "pack.settings"),
        ("import pack.settings", "pack.MAX_AMOUNT", "pack"),
        (
            "import importlib",
            "importlib.import_module('pack.settings').MAX_AMOUNT",
            "pack.settings",
        ),
        ("name = 'pack'", "__import__(name).MAX_AMOUNT", "pack"),
        ("import sys", "sys.modules[__package__].MAX_AMOUNT", "pack.inner"),
    ],
)
def test_edit_of_module_imported_by_rule_invalidates_results(
    statement, max_amount, module, is_first_import, tmp_path, monkeypatch
):
    (tmp_path / "pack/inner").mkdir(parents=True)
    for name in ("__init__", "settings", "inner/__init__", "inner/settings"):
        (tmp_path / f"pack/{name}.py").write_text("MAX_AMOUNT = 2")
    rule = (
        f"visited = []\ndef get_moves(n):\n {statement}\n"
        f" visited.append(n)\n return {format_moves(max_amount)}"
    )
    (tmp_path / "pack/inner/rules.py").write_text(rule)
    monkeypatch.syspath_prepend(tmp_path)
    with mock.patch.dict(sys.modules):
        rules = import_module("pack.inner.rules")
        if not is_first_import:
            import_module(module)
        game = Game(rules.get_moves)
        assert list_losing_states(game) == [0, 3, 6, 9, 12]
        assert len(rules.visited) == 13
        sys.modules[module].MAX_AMOUNT = 3
        assert list_losing_states(game) == [0, 4, 8, 12]


def test_user_attribute_named_modules_does_not_watch_sys_modules(monkeypatch):
    monkeypatch.setitem(sys.modules, "script", script := types.ModuleType("script"))
    course = types.SimpleNamespace(modules=[1, 2], visited=[])
    game = Game(lambda n: course.visited.append(n) or [n - k for k in course.modules if k <= n])
    for n in range(13):
        script.visited = n
        assert game(n).winner() == ("Alice" if n % 3 else "Bob")
    assert len(course.visited) == 13


def test_mock_is_accepted_as_rule_state_or_solution():
    rule = mock.MagicMock(side_effect=lambda n: range(max(0, n - 2), n))
    game = Game(rule)
    assert list_losing_states(game) == [0, 3, 6, 9, 12]
    assert rule.call_count == 13
    assert check(mock.MagicMock(side_effect=lambda n: n % 3 > 0), game, cases=range(9)) == 9
    rule.side_effect = lambda n: range(max(0, n - 3), n)
    assert list_losing_states(game) == [0, 4, 8, 12]
    node = mock.MagicMock(successors=[])
    game = Game(lambda state: [(child,) for child in state[0].successors])
    assert game((node,)).winner() == "Bob"
    node.successors.append(mock.MagicMock(successors=[]))
    assert game((node,)).winner() == "Alice"


@pytest.mark.parametrize("name", COUNTERS)
def test_mutation_by_rule_does_not_invalidate_results(name):
    namespace = execute_source(COUNTERS[name])
    game = Game(namespace["get_moves"])
    assert [game(n).winner() for n in range(300)] == ["Bob", "Alice"] * 150
    assert (len(list(game(400).line())), game(Sum(3, 401)).grundy()) == (400, 0)
    assert namespace["get_call_count"]() <= 2 * 402  # Winners and lengths are two searches.
    before = namespace["get_call_count"]()
    assert table(game, range(100), value="grundy")[99] == 1
    assert namespace["get_call_count"]() == before + 100


QUERIES = {
    "winner": lambda position: position.winner(),
    "grundy": lambda position: position.grundy(),
    "length": lambda position: position.length(),
    "moves": lambda position: list(position.moves()),
    "line": lambda position: list(position.line()),
    "winning_move": lambda position: position.winning_move(),
    "explain": lambda position: position.explain(),
    "card": lambda position: position._repr_html_(),
    "graph": lambda position: position.graph().svg,
}


@pytest.mark.parametrize("query_name", QUERIES)
@pytest.mark.parametrize(
    "make_position", [lambda g: g(4), lambda g: g(Sum(4, 1)), lambda g: Divisor(2) + g(4)]
)
def test_existing_position_uses_edited_rule_in_another_thread(make_position, query_name):
    query = QUERIES[query_name]
    max_amount = 2
    position = make_position(Game(lambda n: [n - k for k in range(1, max_amount + 1) if k <= n]))
    before = query(position)
    max_amount = 3
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        after = pool.submit(query, position).result()
    assert (
        before
        != after
        == query(make_position(Game(lambda n: [n - k for k in (1, 2, 3) if k <= n])))
    )


def test_move_iterator_started_before_edit_is_not_cached():
    max_amount = 2
    game = Game(lambda n: [n - k for k in range(1, max_amount + 1) if k <= n])
    moves, line = game(3).moves(), game(3).line()
    next(moves)
    max_amount = 3
    list(moves)
    assert (game(3).winner(), list(game(3).moves()), list(line)) == ("Alice", [2, 1, 0], [0])


def test_edit_from_another_thread_during_search_invalidates_results():
    rule_entered, resume = threading.Event(), threading.Event()

    def get_moves(n):
        if n == 1:
            rule_entered.set()
            resume.wait()
        return [n - k for k in range(1, max_amount + 1) if k <= n]

    max_amount = 2
    game = Game(get_moves)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(game(12).winner)
        rule_entered.wait()
        max_amount = 3
        resume.set()
    assert list_losing_states(game) == [0, 4, 8, 12]


def test_new_notebook_cell_invalidates_results():
    outputs = run_cells(
        "from lastmove import *\nimport os\nos.environ['MAX_AMOUNT'] = '2'\nvisited = []",
        "def get_max_amount(): return int(os.environ['MAX_AMOUNT'])",
        f"game = Game(lambda n: visited.append(n) or {format_moves('get_max_amount()')})",
        "position = game(30)\nprint(position.winner(), position.winner(), len(visited))",
        "os.environ['MAX_AMOUNT'] = '3'",
        "print(position.winner())",
    )
    assert [output.text for output in outputs] == ["Bob Bob 31\n", "Alice\n"]


@pytest.fixture
def stale_game(tmp_path_factory):
    """A game with cached results for "subtract 1 or 2", whose rule now reads 3 from its file."""
    path = str(tmp_path_factory.mktemp("rule") / "max_amount.txt")

    def get_moves(n):
        return [n - k for k in range(1, int(Path(path).read_text()) + 1) if k <= n]

    Path(path).write_text("2")
    game = Game(get_moves)
    list_losing_states(game)
    Path(path).write_text("3")
    assert list_losing_states(game) == [0, 3, 6, 9, 12]
    return game


def test_table_invalidates_results_for_other_threads(stale_game):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        winners = table(lambda n: pool.submit(stale_game(n).winner).result(), [3, 4])
    assert winners == {3: "Alice", 4: "Bob"}


def test_table_invalidates_results_before_reading_lazy_states(stale_game):
    assert list(table(stale_game, (n for n in range(1, 9) if stale_game(n).winner() == "Bob"))) == [
        4,
        8,
    ]


def test_nested_table_invalidates_results_of_sum():
    amounts = []
    game = Game(lambda n: [n - k for k in amounts if k <= n])
    position = game(Sum(4, 1))

    def get_winner_with_amount(amount):
        amounts.append(amount)
        return table(lambda _: position, [0])[0]

    assert table(get_winner_with_amount, [1, 2, 3]) == {1: "Alice", 2: "Bob", 3: "Alice"}


def test_check_invalidates_results(stale_game):
    with pytest.raises(CheckError, match="on the state 3"):
        check(lambda n: n % 3 != 0, stale_game, cases=range(14))


def test_prove_invalidates_results():
    game = Game(lambda n: [n - k for k in (1, 2, 3) if k <= n])
    list_losing_states(game)
    with mock.patch(
        "lastmove._base.analysis.dependencies.DependencyAnalyzer", wraps=DependencyAnalyzer
    ) as analyzer_class:
        assert str(prove(lambda n: n % 4 != 0, game, range(14))).startswith("Proved")
    assert analyzer_class.call_count == 1


def test_export_invalidates_results(stale_game, tmp_path):
    Problem(stale_game, [4]).export(tmp_path)
    assert (tmp_path / "01.ans").read_text() == "Bob\n"


def test_game_referenced_by_own_rule_is_garbage_collected():
    namespace = execute_source("game = Game(lambda n: [n - 1] * (n > 0 and game is not None))")
    namespace["game"](5).winner()
    game = weakref.ref(namespace["game"])
    del namespace
    gc.collect()
    assert game() is None


def test_table_and_check_iterate_states_once():
    amounts = []

    class States:
        def __iter__(self):
            amounts.append(len(amounts) + 1)
            return iter(range(10))

    game = Game(lambda n: [n - k for k in amounts if k <= n])
    assert table(game, States())[2] == "Bob"
    assert check(lambda n: n % 3 != 0, game, cases=States()) == 10
