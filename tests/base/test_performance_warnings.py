"""Warnings about slow change checks and frequent invalidation, and `watch=False`."""

import dataclasses
import fractions
import functools
import itertools
import random
import time
import types

import numpy as np
import pytest

from lastmove import CheckError, Divisor, Game, Problem, Sum, check, prove, table
from lastmove._base.analysis import dependencies, performance_warnings, purity
from lastmove._games.batch_evaluation import evaluate_in_batches, get_batch_evaluator
from support.marks import linux_only
from support.notebooks import run_cells
from support.processes import run_python

HINT = (
    "pass watch=False, and then make a new Game, and new positions, whenever anything that moves, "
    "bob_moves or over reads changes"
)
# FAST_STATE_COUNT exceeds the number of invalidations allowed without a warning. The remaining
# states, up to TOTAL_STATE_COUNT, sleep long enough to exceed the warning's time threshold.
FAST_STATE_COUNT, TOTAL_STATE_COUNT = 300, 500


class Node:
    __slots__ = ("__dict__", "data")  # A slot is watched whether or not a rule names it.

    def __init__(self, *successors):
        self.successors = list(successors)


@pytest.fixture(autouse=True)
def fresh_warning_state():
    performance_warnings.reset_for_notebook_cell()


@pytest.fixture
def warning_collector(capsys):
    def run_until_warning(run_step):
        """Call run_step(0), run_step(1), ... and return the first output on stderr, if any."""
        for n in range(200_000):
            run_step(n)
            if warning := capsys.readouterr().err:
                return warning
        return ""

    return run_until_warning


def get_no_moves(n):
    """Return no moves. Sleep if `n` > FAST_STATE_COUNT, so the duration has a lower bound."""
    time.sleep(0.02 if n > FAST_STATE_COUNT else 0)
    return []


def test_large_data_warning_is_printed_once_with_name_and_hint(warning_collector, capsys):
    amounts = [1, 2]
    graph = [[] for _ in range(100_000)]
    game = Game(lambda v: graph[v] * len(amounts))
    warning = warning_collector(lambda _: game(0).winner())
    assert warning.startswith("This is slow because a Game copies `graph`, which is large")
    assert warning.endswith(f"To be fast, {HINT}.\n")
    performance_warnings.warn_large_data("graph", graph)
    performance_warnings.warn_frequent_invalidation("graph", graph)
    assert capsys.readouterr().err == ""


def test_new_games_on_large_tuple_or_many_nodes_print_warning(warning_collector):
    amounts = [1, 2]
    graph = tuple((n,) for n in range(100_000))
    warning = warning_collector(lambda _: Game(lambda n: graph[n][1:] * len(amounts))(0).winner())
    assert "`graph`, which is large" in warning
    root = Node()
    root.others = [Node() for _ in range(50_000)]
    warning = warning_collector(lambda _: Game(lambda node: node.others[:0])(root).winner())
    assert "`others`, which is large" in warning


def test_repeated_tables_on_large_data_print_warning(warning_collector):
    graph = [[] for _ in range(100_000)]
    game = Game(lambda v: graph[v])
    assert "`graph`, which is large" in warning_collector(lambda n: table(game, [0]))


def test_no_warning_if_change_checks_are_small_fraction_of_time(capsys, monkeypatch):
    data = np.zeros(8000)[::2]  # The core calls `copy_array_items` for a non-contiguous array.
    original = dependencies.copy_array_items
    monkeypatch.setattr(
        dependencies, "copy_array_items", lambda array: time.sleep(0.1) or original(array)
    )
    game = Game(lambda n: data[:0].tolist())
    for _ in range(16):
        start = time.monotonic()
        game(0).winner()
        time.sleep(3 * (time.monotonic() - start))
    assert capsys.readouterr().err == ""


def make_dataclass_results_scenario():
    @dataclasses.dataclass
    class Experiment:
        amounts: list
        results: list

        def get_moves(self, n):
            return get_no_moves(n) * len(self.amounts)

    experiment = Experiment([1], [])
    game = Game(experiment.get_moves)
    return "`results`", lambda n: experiment.results.append(game(n).winner())


def make_namespace_result_scenario():
    experiment = types.SimpleNamespace(amounts=[], last=None, max_count=0)
    game = Game(lambda n: get_no_moves(n) * len(experiment.amounts))

    def run_step(n):
        experiment.amounts = [1, 2]
        experiment.max_count = int("1000")
        experiment.last = (n, game(n).winner())

    return "`last`", run_step


def make_counter_reset_scenario():
    class Rules:
        def get_moves(self, n):
            self.calls += 1
            return get_no_moves(n)

    rules = Rules()
    amounts = [1]
    game = Game(lambda n: rules.get_moves(n) * len(amounts))

    def run_step(n):
        nonlocal amounts
        amounts = [1]
        rules.calls = 0
        game(n).winner()

    return "`calls`", run_step


def make_cache_clear_scenario():
    get_moves = functools.cache(get_no_moves)
    game = Game(get_moves)
    return "the cache of `get_no_moves`", lambda n: (game(n).winner(), get_moves.cache_clear())


@pytest.mark.parametrize(
    "make_scenario",
    [
        make_dataclass_results_scenario,
        make_namespace_result_scenario,
        make_counter_reset_scenario,
        make_cache_clear_scenario,
    ],
)
def test_frequent_invalidation_warning_names_changed_data(make_scenario, warning_collector):
    name, run_step = make_scenario()
    warning = warning_collector(run_step)
    assert warning.startswith(f"This is slow because {name} keeps changing")
    assert warning.endswith(f"store it where they cannot reach it. Or {HINT}.\n")


@pytest.fixture
def mutating_oracle():
    """An oracle that mutates the rule's data for each case."""
    amounts = []
    game = Game(lambda n: get_no_moves(n) * len(amounts))

    def get_position(n):
        amounts[:] = [n]
        return game(n)

    return get_position


@pytest.mark.parametrize(
    "task",
    [
        lambda mutating_oracle, _: check(
            lambda n: False, mutating_oracle, cases=range(TOTAL_STATE_COUNT)
        ),
        lambda mutating_oracle, output_directory: Problem(
            mutating_oracle, range(TOTAL_STATE_COUNT)
        ).export(output_directory),
        lambda mutating_oracle, _: table(mutating_oracle, range(TOTAL_STATE_COUNT)),
        lambda mutating_oracle, _: [
            mutating_oracle(n).winner() for n in range(FAST_STATE_COUNT, TOTAL_STATE_COUNT)
        ],
    ],
    ids=["check", "export", "table", "sweep"],
)
def test_no_warning_for_one_search_per_case_or_parameter(task, mutating_oracle, tmp_path, capsys):
    task(mutating_oracle, tmp_path)
    assert capsys.readouterr().err == ""


def test_large_data_warning_is_printed_once_per_notebook_cell():
    loop = """
        with contextlib.redirect_stderr(io.StringIO()) as stderr:
            for _ in range(200_000):
                if game(0).winner() and stderr.getvalue():
                    break
        print(stderr.getvalue().count("`graph`"))"""
    outputs = run_cells(
        "import contextlib, io\nfrom lastmove import Game",
        "graph = [[] for _ in range(100_000)]\ngame = Game(lambda v: graph[v])",
        loop,
        loop,
    )
    assert [output.text.strip() for output in outputs if output.text.strip()] == ["1", "1"]


@linux_only
@pytest.mark.parametrize(
    "data", ["np.broadcast_to(1, (10**5, 10**5))", "np.zeros(250_000_000)", "[0] * 40_000_000"]
)
def test_memory_error_names_data_too_large_to_copy(data):
    """The zeros use no physical memory, and exceed the 1 GB that free-threaded Python reserves."""
    code = f"""if True:
        import resource, numpy as np
        from lastmove import Game
        large_data = {data}
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (200 << 20),) * 2)
        def get_moves(n): return range(min(n, len(large_data)))
        print(Game(get_moves, watch=False)(3).winner())
        try:
            Game(get_moves)(3).winner()
        except MemoryError as error:
            print(error)"""
    winner, message = run_python(code).splitlines()
    assert winner == "Alice"
    assert message.endswith(f"`large_data` is too large for that; {HINT}")


@pytest.fixture
def instrumented_array(monkeypatch):
    """An array, and a list that gains one item each time that a game copies the array."""
    reads = []
    original = dependencies.copy_array_items
    monkeypatch.setattr(
        dependencies, "copy_array_items", lambda array: reads.append(0) or original(array)
    )
    return np.zeros(4)[::2], reads


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("location", ["rule", "state"])
@pytest.mark.parametrize(
    "query",
    [
        lambda game, node: game(node).winner() == "Alice",
        lambda game, node: game(Sum(node, node)).length() == 2,
        lambda game, node: (game(node) + Divisor(2)).length() == 2,
        lambda game, node: (game(node) + Game(lambda node: [])(Node())).length() == 1,
        lambda game, node: table(game, [Node(), node])[node] == "Alice",
        lambda game, node: check(lambda _: True, game, cases=[node]) == 1,
    ],
)
def test_game_copies_data_only_if_watched(query, location, watch, instrumented_array):
    data, reads = instrumented_array
    node = Node(Node())
    node.data = data if location == "state" else None
    in_rule = data if location == "rule" else None
    game = Game(lambda node: node.successors or [in_rule][:0], watch=watch)
    assert query(game, node)
    assert bool(reads) == watch


@pytest.mark.parametrize("watch", [False, True])
def test_outer_rule_copies_data_of_inner_game_only_if_watched(watch, instrumented_array):
    data, reads = instrumented_array
    inner = Game(lambda n: range(max(0, n - len(data)), n), watch=watch)
    assert Game(lambda n: list(inner(n).moves()))(3).winner() == "Bob"
    assert bool(reads) == watch


def test_sum_with_unwatched_component_watches_other_components():
    node = Node()
    position = Game(lambda node: node.successors)(node) + Game(range, watch=False)(1)
    assert position.length() == 1
    node.successors.append(Node())
    assert position.length() == 2


def test_unwatched_game_keeps_results_until_task_starts(tmp_path):
    visited = []
    game = Game(lambda n: visited.append(n) or range(n), watch=False)
    tasks = [
        lambda: table(abs, [0]),
        lambda: check(lambda n: True, Divisor, cases=[2]),
        lambda: prove(lambda n: n % 2 == 0, Divisor, [2]),
        lambda: Problem(Divisor, [2]).export(tmp_path),
    ]
    game(0).winner()
    for task in tasks:
        visited.clear()
        assert (game(0).winner(), visited) == ("Bob", [])
        task()
        assert (game(0).winner(), visited) == ("Bob", [0])


def test_new_notebook_cell_invalidates_unwatched_game():
    outputs = run_cells(
        "from lastmove import Game\ngraph = []\ngame = Game(lambda n: graph[:n], watch=False)",
        "print(game(1).winner())",
        "graph.append(0)\nprint(game(1).winner())",
    )
    assert [output.text for output in outputs] == ["Bob\n", "Alice\n"]


def test_unwatched_table_evaluates_each_state_before_reading_next():
    consumed = []
    read_ahead_counts = []
    game = Game(lambda n: read_ahead_counts.append(len(consumed) - n) or [], watch=False)
    table(game, (consumed.append(n) or n for n in range(5000)))
    assert set(read_ahead_counts) == {1}


def test_unwatched_check_calls_solution_before_reading_next_case():
    consumed = []
    game = Game(lambda n: range(n)[-1:], watch=False)
    cases = (consumed.append(n) or n for n in range(300))
    assert check(lambda _: consumed[-1] % 2 == 1, game, cases=cases) == 300


@pytest.fixture
def reference_counts(monkeypatch):
    """The length of each list of references that purity analysis builds."""
    counts = []

    def count_references(get_references, value):
        references = get_references(value)
        counts.append(len(references or ()))
        return references

    for name in ("_list_references", "_list_iterator_references"):
        monkeypatch.setattr(
            purity, name, functools.partial(count_references, getattr(purity, name))
        )
    return counts


def get_batch_sizes(states, watch=False):
    add_values = get_batch_evaluator(Game(lambda _: [], watch=watch), states, "winner")
    assert add_values
    return [len(batch) for batch, _ in evaluate_in_batches(add_values, iter(states), None)]


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("make_state", [int, lambda n: (n, n)])
@pytest.mark.parametrize(
    "select_states",
    [
        lambda states: itertools.islice(states, 100),
        lambda states: (random.choice(states) for _ in range(100)),
        lambda states: (states[index] for index in range(3) if states[index]),
    ],
)
def test_table_of_few_states_does_not_traverse_their_source(
    select_states, make_state, watch, reference_counts
):
    states = list(map(make_state, range(300_000)))
    assert set(table(Game(lambda _: [], watch=watch), select_states(states)).values()) == {"Bob"}
    assert sum(reference_counts) < 100


@pytest.mark.parametrize("container", [list, tuple, lambda rows: dict(enumerate(rows))])
def test_generator_rule_does_not_copy_large_graph(container, reference_counts):
    graph = container([v // 2] if v else [] for v in range(20_000))

    def iter_moves(v):
        yield from graph[v]

    assert Game(iter_moves, watch=False)(1).winner() == "Alice"
    assert sum(reference_counts) < 100


def test_rule_reading_long_integer_list_is_pure():
    amounts = list(range(1, 200_000))
    assert purity.is_pure_rule(lambda n: (n - k for k in amounts if k <= n))


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("scalar", [int, np.int64, np.float32, np.bool_, fractions.Fraction])
def test_generator_reading_scalar_is_batched(scalar, watch):
    minimum = scalar(0)
    assert max(get_batch_sizes((n for n in range(100) if n >= minimum), watch)) > 1


def test_generator_over_large_data_is_batched_once_analysis_is_amortized(reference_counts):
    graph = [[v] for v in range(20_000)]
    sizes = get_batch_sizes(v for v in range(20_000) if graph[v])
    assert sum(sizes) == len(graph)
    assert sizes[:100] == [1] * 100
    assert max(sizes) > 1
    assert sum(reference_counts) < 10 * len(graph)


@pytest.mark.parametrize("watch", [False, True])
def test_side_effect_in_large_container_prevents_read_ahead(watch):
    consumed = []
    hooks = [abs] * 4999 + [consumed.append]
    cases = (hooks[-1](n) or n for n in range(5000))
    game = Game(lambda n: range(n)[-1:], watch=watch)
    assert check(lambda _: consumed[-1] % 2 == 1, game, cases=cases) == 5000


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_check_evaluates_formula_before_reading_next_case(is_wrapped):
    formula = table(Divisor, range(1, 100)).guess()
    end = [0]
    game = Game(lambda n: [n - 1] if n > end[0] else [])

    def iter_cases():
        for n in range(1, 80):
            end[0] = n if n % 2 else n - 1
            yield n

    assert check(formula, (lambda n: game(n)) if is_wrapped else game, cases=iter_cases()) == 79


@pytest.mark.parametrize("value", ["winner", "grundy"])
@pytest.mark.parametrize("source", ["problem", "function", "generator", "generate"])
def test_check_raises_value_error_for_stale_unwatched_game(source, value):
    limit = [0]
    game = Game(lambda n: range(max(0, n - limit[0]), n), watch=False)

    def get_position(k):
        limit[0] = k
        return game(6)

    def solve(_):
        grundy = 6 % (limit[0] + 1)
        return grundy if value == "grundy" else grundy != 0

    oracle, cases = {
        "problem": (Problem(get_position, [3, 2, 3]), None),
        "function": (get_position, [3, 2, 3]),
        "generator": (game, (get_position(k).state for k in [3, 2, 3])),
        "generate": (Problem(get_position, generate=lambda rng, size: size, max_size=9), None),
    }[source]
    with pytest.raises(ValueError, match="a Game with watch=False gave"):
        check(solve, oracle, cases=cases, value=value)


def test_check_fails_wrong_solution_with_new_unwatched_game_per_case():
    limit = [0]

    def get_position(n):
        return Game(lambda n: range(max(0, n - limit[0]), n), watch=False)(n)

    with pytest.raises(CheckError, match="1 of 2 cases failed"):
        check(lambda n: True, get_position, cases=(6 for limit[0] in [2, 3]))


@pytest.mark.parametrize("watch", [0, 1, None, "False"])
def test_game_rejects_non_bool_watch(watch):
    with pytest.raises(TypeError, match=f"watch is {watch!r}, but it must be True or False"):
        Game(range, watch=watch)


@pytest.mark.parametrize("container_name", ["RangeIndex", "Series"])
def test_pandas_container_is_batched(container_name):
    pandas = pytest.importorskip("pandas")
    assert max(get_batch_sizes(getattr(pandas, container_name)(range(100)))) > 1
