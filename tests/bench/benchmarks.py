"""Benchmark definitions. Each factory takes `scale` and `scratch_directory`."""

import itertools
import math
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import baselines
import lastmove
from lastmove import Sum, batch

# The reference workload with this label is reported as a share of lastmove's time.
USER_CODE_LABEL = "the user's own functions"


@dataclass
class Benchmark:
    """Statements to time in `namespace`. Results of `reference_workloads` are not compared."""

    description: str
    statement: str
    baseline_statements: dict[str, str]
    namespace: dict[str, object]
    reference_workloads: dict[str, str] = field(default_factory=dict)
    normalize_result: Callable = lambda result: result
    """Converts the results of lastmove and the baselines to a common form for comparison."""


def get_short_name(factory):
    """Return the command-line name of `factory`: "kayles" for `make_kayles_benchmark`."""
    return factory.__name__.partition("make_")[2].rpartition("_")[0]


def make_random_piles(count):
    return np.random.default_rng(0).integers(1, 10**9, max(2, int(count)))


def make_one_call_benchmark(scale, scratch_directory):
    namespace = {"run_lastmove": lastmove.divisor_game, "f": baselines.is_even}
    return Benchmark(
        "`divisor_game(998)`", "run_lastmove(998)", {"Python function": "f(998)"}, namespace
    )


def make_piles_list_benchmark(scale, scratch_directory):
    piles = make_random_piles(1e5 * scale).tolist()
    return Benchmark(
        f"list of {len(piles):,} piles",
        "lastmove.piles_winner(piles)",
        {"Python formula": "baselines.find_winner_python(piles)"},
        {"piles": piles},
        {"`sum(piles)`": "sum(piles)"},
    )


def make_small_array_benchmark(scale, scratch_directory):
    piles = make_random_piles(1e5 * scale)
    baseline_statements = {
        "Numba": "baselines.find_winner_numba(a)",
        "NumPy": "baselines.find_winner_numpy(a)",
    }
    return Benchmark(
        f"{len(piles):,} `int64` piles",
        "lastmove.piles_winner(a)",
        baseline_statements,
        {"a": piles},
    )


def make_large_array_benchmark(scale, scratch_directory):
    benchmark = make_small_array_benchmark(1000 * scale, scratch_directory)
    benchmark.reference_workloads = {
        "`a.max()`": "a.max()",
        "the same on two threads": "baselines.find_max_on_two_threads(a)",
    }
    return benchmark


def make_strided_array_benchmark(scale, scratch_directory):
    return _make_array_view_benchmark(
        make_small_array_benchmark(scale, scratch_directory),
        make_random_piles(2e5 * scale)[::2],
        "`a[::2]`",
    )


def make_reversed_array_benchmark(scale, scratch_directory):
    return _make_array_view_benchmark(
        make_small_array_benchmark(scale, scratch_directory),
        make_random_piles(1e5 * scale)[::-1],
        "`a[::-1]`",
    )


def _make_array_view_benchmark(benchmark, view, view_expression):
    return Benchmark(
        f"{benchmark.description}, as {view_expression}",
        benchmark.statement,
        benchmark.baseline_statements,
        {"a": view},
    )


def make_rows_benchmark(scale, scratch_directory):
    grid = make_random_piles(8 * int(1e6 * scale)).reshape(-1, 8)
    namespace = {"run_lastmove": batch.piles_alice_wins, "a": grid}
    return Benchmark(
        f"{len(grid):,} rows of 8",
        "run_lastmove(a)",
        {"Numba": "baselines.solve_rows_numba(a)"},
        namespace,
    )


def make_divisor_batch_benchmark(scale, scratch_directory):
    ns = make_random_piles(1e7 * scale)
    baseline_statements = {
        "Numba": "baselines.solve_divisor_batch_numba(a)",
        "NumPy": "baselines.solve_divisor_batch_numpy(a)",
    }
    namespace = {"run_lastmove": batch.divisor_alice_wins, "a": ns}
    return Benchmark(
        f"{len(ns):,} divisor verdicts", "run_lastmove(a)", baseline_statements, namespace
    )


def make_divisor_lengths_benchmark(scale, scratch_directory):
    """lastmove caches its table between calls, so each timed call starts a new process."""
    max_n = min(10**8, max(100, int(1e7 * scale)))
    code = f"import lastmove; print(*(lastmove.Divisor({max_n} - k).length() for k in range(100)))"

    def run_lastmove():
        return list(map(int, subprocess.check_output([sys.executable, "-c", code]).split()))

    baseline_statements = {"Numba": f"baselines.compute_divisor_lengths({max_n})[:-101:-1]"}
    return Benchmark(
        f"divisor lengths to {max_n:,}",
        "run_lastmove()",
        baseline_statements,
        {"run_lastmove": run_lastmove},
    )


def make_subtract_a_square_inputs(scale):
    def list_moves(n):
        return (n - k * k for k in range(math.isqrt(n), 0, -1))

    max_n = int(2e4 * scale)
    return f"subtract a square, largest first, each n to {max_n:,}", list_moves, range(max_n + 1)


def make_take_1_3_or_4_inputs(scale):
    def list_moves(n):
        return [n - k for k in (1, 3, 4) if k <= n]

    max_n = int(2e5 * scale)
    return f"take 1, 3 or 4, each n to {max_n:,}", list_moves, range(max_n + 1)


def make_nim_inputs(scale):
    def list_moves(piles):
        for i, pile in enumerate(piles):
            for remaining in range(pile):
                yield (*piles[:i], remaining, *piles[i + 1 :])

    piles = tuple(round(pile * scale**0.2) for pile in (12, 13, 14, 15))
    return f"Nim from {piles}", list_moves, [piles]


def make_can_i_win_inputs(scale):
    count = max(4, 16 + round(math.log2(scale)))

    def list_moves(state):
        used, remaining_total = state
        if remaining_total > 0:
            yield from (
                (used | 1 << k, remaining_total - k)
                for k in range(1, count + 1)
                if not used >> k & 1
            )

    target = count * (count - 1) // 2
    return f"Can I Win, {count} numbers, target {target}", list_moves, [(0, target)]


def make_flip_game_inputs(scale):
    def list_moves(s):
        return (s[:i] + "--" + s[i + 2 :] for i in range(len(s) - 1) if s[i : i + 2] == "++")

    sign_count = max(4, 24 + round(math.log2(scale)))
    return f"Flip Game II, {sign_count} signs", list_moves, ["+" * sign_count]


def make_integers_inputs(scale):
    return *make_take_1_3_or_4_inputs(scale), lambda n: n % 7 not in (0, 2)


def make_graph_inputs(scale):
    count = int(2e4 * scale)
    rng = random.Random(0)
    adjacency = [rng.sample(range(v), min(v, 3)) for v in range(count)]
    return f"a graph of {count:,} nodes, as lists", lambda v: adjacency[v], range(count), None


def make_listed_amounts_inputs(scale):
    amounts = [1, 3, 4]

    def list_moves(n):
        return [n - k for k in amounts if k <= n]

    max_n = int(2e5 * scale)
    return f"take an amount from a list, each n to {max_n:,}", list_moves, range(max_n + 1)


def make_pairs_inputs(scale):
    def list_moves(state):
        a, b = state
        return [(a - i, b - j) for i, j in ((0, 1), (1, 0), (1, 1)) if i <= a and j <= b]

    def solution(state):
        return state[0] % 2 == 1 or state[1] % 2 == 1

    side = round(300 * scale**0.5)
    states = list(itertools.product(range(side), repeat=2))
    return f"king to the corner, {side} by {side}", list_moves, states, solution


def make_strings_inputs(scale):
    def list_moves(s):
        return [s[:i] + s[i + 2 :] for i in range(len(s) - 1) if s[i] != s[i + 1]]

    def solution(s):
        return min(s.count("0"), s.count("1")) % 2 == 1

    max_length = max(4, 14 + round(math.log2(scale)))
    digit_tuples = (itertools.product("01", repeat=length) for length in range(max_length + 1))
    states = list(map("".join, itertools.chain(*digit_tuples)))
    return f"delete 01 or 10, strings of up to {max_length}", list_moves, states, solution


def make_short_strings_inputs(scale):
    return make_strings_inputs(scale / 32)


def make_divisors_inputs(scale):
    def list_moves(n):
        return [n - x for x in range(1, n) if n % x == 0]

    max_n = round(1000 * scale**0.5)
    return (
        f"the divisor game, each n to {max_n:,}",
        list_moves,
        range(1, max_n + 1),
        baselines.is_even,
    )


def _make_winner_benchmark(list_moves, states):
    def run_lastmove():
        game = lastmove.Game(list_moves)
        return [game(state).winner() == "Alice" for state in states]

    def run_baseline():
        is_win = baselines.make_memoized_solver(list_moves)
        return [is_win(state) for state in states]

    return Benchmark(
        "`winner()`", "run_lastmove()", {"`functools.cache`": "run_baseline()"}, locals()
    )


def _make_table_benchmark(list_moves, states, solution):
    def run_baseline():
        is_win = baselines.make_memoized_solver(list_moves)
        return {state: is_win(state) for state in states}

    def normalize_result(table):
        return [winner in ("Alice", True) for winner in table.values()]

    statement = "lastmove.table(lastmove.Game(list_moves), states)"
    reference_workloads = {USER_CODE_LABEL: "for state in states: list_moves(state)"}
    return Benchmark(
        "`table`",
        statement,
        {"`functools.cache`": "run_baseline()"},
        locals(),
        reference_workloads,
        normalize_result,
    )


def make_table_graph_generator_benchmark(scale, scratch_directory):
    description, list_moves, nodes, _ = make_graph_inputs(scale)
    benchmark = _make_table_benchmark(list_moves, nodes, None)
    benchmark.description += f": {description}, from a generator"
    benchmark.statement = "lastmove.table(lastmove.Game(list_moves), (state for state in states))"
    return benchmark


def _make_check_benchmark(list_moves, states, solution):
    def run_baseline():
        is_win = baselines.make_memoized_solver(list_moves)
        for state in states:
            assert solution(state) == is_win(state)
        return len(states)

    statement = "lastmove.check(solution, lastmove.Game(list_moves), cases=states)"
    reference_workloads = {
        USER_CODE_LABEL: "for state in states: list_moves(state); solution(state)"
    }
    return Benchmark(
        "`check`",
        statement,
        {"a loop of `assert`": "run_baseline()"},
        locals(),
        reference_workloads,
    )


def _make_rules_factory(make_query_benchmark, make_inputs):
    def make_benchmark(scale, scratch_directory):
        description, *arguments = make_inputs(scale)
        benchmark = make_query_benchmark(*arguments)
        benchmark.description += f": {description}"
        return benchmark

    query_name, inputs_name = get_short_name(make_query_benchmark), get_short_name(make_inputs)
    make_benchmark.__name__ = f"make_{query_name}_{inputs_name}_benchmark"
    return make_benchmark


def make_kayles_benchmark(scale, scratch_directory):
    def list_moves(n):
        return [Sum(i, n - k - i) for k in (1, 2) for i in range(n - k + 1)]

    return _make_splitting_benchmark("Kayles", list_moves, baselines.make_kayles_solver, scale)


def make_grundys_game_benchmark(scale, scratch_directory):
    def list_moves(n):
        return [Sum(i, n - i) for i in range(1, (n + 1) // 2)]

    return _make_splitting_benchmark(
        "Grundy's game", list_moves, baselines.make_grundys_game_solver, scale
    )


def _make_splitting_benchmark(name, list_moves, make_baseline, scale):
    heaps = range(round(2000 * scale**0.5) + 1)

    def run_lastmove():
        game = lastmove.Game(list_moves)
        return [game(n).grundy() for n in heaps]

    namespace = {
        "run_lastmove": run_lastmove,
        "run_baseline": lambda: list(map(make_baseline(), heaps)),
    }
    return Benchmark(
        f"`Game`: {name}, values to {heaps[-1]:,}",
        "run_lastmove()",
        {"cached mex": "run_baseline()"},
        namespace,
    )


def make_square_winners_benchmark(scale, scratch_directory):
    max_n = int(1e7 * scale)
    game = f"Subtraction(k * k for k in range(1, {math.isqrt(max_n) + 1}))"
    return _make_heaps_benchmark(
        "subtract a square, winners", game, "winner", max_n, f"compute_square_winners({max_n})"
    )


def make_square_values_benchmark(scale, scratch_directory):
    max_n = int(1e5 * scale)
    game = f"Subtraction(k * k for k in range(1, {math.isqrt(max_n) + 1}))"
    return _make_heaps_benchmark(
        "subtract a square, values", game, "grundy", max_n, f"compute_square_values({max_n})"
    )


def make_stick_game_benchmark(scale, scratch_directory):
    """The amounts are too large for a period to be detected within the table."""
    max_n = int(1e6 * scale)
    amounts = np.sort(np.random.default_rng(0).choice(max_n // 10, 100, replace=False) + 1)
    game, baseline_call = (
        "Subtraction(amounts.tolist())",
        f"compute_stick_winners(amounts, {max_n})",
    )
    benchmark = _make_heaps_benchmark(
        "Stick Game with 100 amounts, winners", game, "winner", max_n, baseline_call
    )
    benchmark.namespace["amounts"] = amounts
    return benchmark


def make_rare_values_benchmark(scale, scratch_directory):
    return _make_octal_benchmark("0.16", int(1e5 * scale))


def make_no_rare_values_benchmark(scale, scratch_directory):
    return _make_octal_benchmark("0.007", int(1e5 * scale))


def _make_octal_benchmark(code, max_n):
    baseline_call = f"compute_octal_values({(0, *map(int, code[2:]))}, {max_n})"
    return _make_heaps_benchmark(
        f"{code}, values", f"Octal('{code}')", "grundy", max_n, baseline_call
    )


def _make_heaps_benchmark(description, game, value, max_n, baseline_call):
    """Each implementation builds its full table, and reads the last 100 heaps."""

    def read_last_heaps(game):
        values = [getattr(game(max_n - k), value)() for k in range(100)]
        return values if value == "grundy" else [winner == "Alice" for winner in values]

    baseline_statements = {"Numba": f"baselines.{baseline_call}[:-101:-1]"}
    return Benchmark(
        f"{description} to {max_n:,}",
        f"read_last_heaps(lastmove.{game})",
        baseline_statements,
        {"read_last_heaps": read_last_heaps},
    )


def make_long_cases_benchmark(scale, scratch_directory):
    return _make_contest_benchmark(scale, scratch_directory, "cases of 100,000 piles", [100_000])


def make_tiny_cases_benchmark(scale, scratch_directory):
    counts = np.random.default_rng(0).integers(1, 11, 18_000).tolist()
    return _make_contest_benchmark(scale, scratch_directory, "cases of up to 10 piles", counts)


def _make_contest_benchmark(scale, scratch_directory, case_description, counts):
    """Time subprocesses on an input file that repeats a block of about 1 MB of cases."""
    piles = iter(make_random_piles(sum(counts)).tolist())
    block = "".join(f"{n}\n{' '.join(str(next(piles)) for _ in range(n))}\n" for n in counts)
    repeats = max(1, round(1e8 * scale / len(block)))
    path = scratch_directory / "input.txt"
    with path.open("w") as file:
        file.writelines([f"{repeats * len(counts)}\n", *[block] * repeats])
    source = Path(__file__).with_name("baseline.cpp")
    subprocess.run(["c++", "-O2", "-o", scratch_directory / "baseline", source], check=True)

    def run_process(*command, stdout=subprocess.PIPE):
        with path.open() as stdin:
            return subprocess.run(command, stdin=stdin, stdout=stdout, check=True).stdout

    command = shutil.which("lastmove", path=Path(sys.executable).parent)
    return Benchmark(
        f"{path.stat().st_size / 1e6:,.0f} MB of text, {case_description}",
        "run_process(command, 'piles')",
        {"C++": "run_process(baseline)"},
        {
            "run_process": run_process,
            "command": command,
            "baseline": scratch_directory / "baseline",
            "null": subprocess.DEVNULL,
        },
        {"`cat`": "run_process('cat', stdout=null)"},
    )


def _make_proof_factory(name, description, rule, formula, cases, prove_with_z3):
    def make_benchmark(scale, scratch_directory):
        return Benchmark(
            f"`prove`: {description}",
            "lastmove.prove(formula, lastmove.Game(rule), cases)",
            {"an induction written by hand in Z3": "prove_with_z3()"},
            {"rule": rule, "formula": formula, "cases": cases, "prove_with_z3": prove_with_z3},
            normalize_result=bool,
        )

    make_benchmark.__name__ = f"make_{name}_benchmark"
    return make_benchmark


PROOF_FACTORIES = [
    _make_proof_factory(
        "prove_take_1_3_or_4",
        "take 1, 3 or 4",
        lambda n: [n - k for k in (1, 3, 4) if k <= n],
        lambda n: n % 7 not in (0, 2),
        range(400),
        baselines.prove_take_1_3_or_4,
    ),
    _make_proof_factory(
        "prove_two_piles",
        "Nim on two piles",
        lambda s: [(k, s[1]) for k in range(s[0])] + [(s[0], k) for k in range(s[1])],
        lambda a, b: a != b,
        list(itertools.product(range(30), repeat=2)),
        baselines.prove_two_piles,
    ),
]

BENCHMARK_FACTORIES = [
    make_one_call_benchmark,
    make_piles_list_benchmark,
    make_small_array_benchmark,
    make_strided_array_benchmark,
    make_reversed_array_benchmark,
    make_large_array_benchmark,
    make_rows_benchmark,
    make_divisor_batch_benchmark,
    make_long_cases_benchmark,
    make_tiny_cases_benchmark,
    make_divisor_lengths_benchmark,
    *(
        _make_rules_factory(_make_winner_benchmark, make_inputs)
        for make_inputs in (
            make_subtract_a_square_inputs,
            make_take_1_3_or_4_inputs,
            make_listed_amounts_inputs,
            make_nim_inputs,
            make_can_i_win_inputs,
            make_flip_game_inputs,
        )
    ),
    *(
        _make_rules_factory(make_query_benchmark, make_inputs)
        for make_query_benchmark in (_make_table_benchmark, _make_check_benchmark)
        for make_inputs in (
            make_integers_inputs,
            make_pairs_inputs,
            make_strings_inputs,
            make_short_strings_inputs,
            make_divisors_inputs,
        )
    ),
    _make_rules_factory(_make_table_benchmark, make_graph_inputs),
    make_table_graph_generator_benchmark,
    make_kayles_benchmark,
    make_grundys_game_benchmark,
    make_square_winners_benchmark,
    make_square_values_benchmark,
    make_stick_game_benchmark,
    make_rare_values_benchmark,
    make_no_rare_values_benchmark,
    *PROOF_FACTORIES,
]
