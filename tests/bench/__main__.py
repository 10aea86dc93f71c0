"""Time lastmove against hand-written baselines: python tests/bench"""

import argparse
import platform
import tempfile
import timeit
from pathlib import Path

import numba
import numpy as np

import baselines
import lastmove
from benchmarks import BENCHMARK_FACTORIES, USER_CODE_LABEL, get_short_name

MIN_SAMPLE_SECONDS = 0.02


def measure_min_times(benchmark, round_count):
    """Check that the results agree, then return each statement's minimum seconds per call."""
    namespace = {"lastmove": lastmove, "baselines": baselines, **benchmark.namespace}
    result = benchmark.normalize_result(eval(benchmark.statement, namespace))
    for label, statement in benchmark.baseline_statements.items():
        if not np.array_equal(benchmark.normalize_result(eval(statement, namespace)), result):
            raise SystemExit(f"{benchmark.description}: {label} disagrees with lastmove")
    statements = {
        "lastmove": benchmark.statement,
        **benchmark.baseline_statements,
        **benchmark.reference_workloads,
    }
    timers = {label: timeit.Timer(code, globals=namespace) for label, code in statements.items()}
    call_counts = {label: calibrate_call_count(timer) for label, timer in timers.items()}
    samples = [
        {label: timers[label].timeit(count) / count for label, count in call_counts.items()}
        for _ in range(round_count)
    ]
    return {label: min(sample[label] for sample in samples) for label in timers}


def calibrate_call_count(timer):
    call_count = 1
    while timer.timeit(call_count) < MIN_SAMPLE_SECONDS:
        call_count *= 2
    return call_count


def format_duration(seconds):
    units = [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]
    unit, unit_seconds = next((pair for pair in units if seconds >= pair[1]), ("ns", 1e-9))
    return f"{seconds / unit_seconds:.3g} {unit}"


def format_row(description, seconds_by_label):
    lastmove_seconds = seconds_by_label["lastmove"]
    comparisons = []
    for label, seconds in seconds_by_label.items():
        ratio = seconds / lastmove_seconds
        if label == USER_CODE_LABEL:
            # lastmove makes the same calls, so the true share is under 100%. The two times are
            # minima of separate samples, so noise can give 100% or more, which is omitted.
            if round(ratio, 2) < 1:
                comparisons.append(f"{label} are {ratio:.0%} of ours")
        elif label != "lastmove":
            comparisons.append(f"{label} {format_duration(seconds)}, **{ratio:.2f}x**")
    return f"| {description} | {format_duration(lastmove_seconds)} | {'; '.join(comparisons)} |"


def main():
    factories = {get_short_name(factory): factory for factory in BENCHMARK_FACTORIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(factories))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    if unknown_names := set(options.names) - set(factories):
        parser.error(f"unknown benchmark names: {', '.join(sorted(unknown_names))}")

    print(f"CPython {platform.python_version()}, NumPy {np.__version__}, Numba {numba.__version__}")
    print("\n| Benchmark | lastmove | Baseline time, and its ratio to ours |\n|---|---|---|")
    for name, make_benchmark in factories.items():
        if options.names and name not in options.names:
            continue
        with tempfile.TemporaryDirectory() as scratch_directory:
            benchmark = make_benchmark(options.scale, Path(scratch_directory))
            seconds_by_label = measure_min_times(benchmark, options.rounds)
        print(format_row(benchmark.description, seconds_by_label), flush=True)


if __name__ == "__main__":
    main()
