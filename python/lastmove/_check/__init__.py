"""`check`: test a solution, and report the simplest case that it gets wrong."""

from __future__ import annotations

import numbers
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex

from lastmove._base.answer_codecs import Value
from lastmove._base.output.formatting import escape_unprintable, format_repr
from lastmove._base.output.progress import Progress
from lastmove._base.tracebacks import hide_internal_frames
from lastmove._base.validation.scalars import convert_to_int
from lastmove._check.failures import CheckError
from lastmove._check.report import FailureReport
from lastmove._check.runner import CheckRunner
from lastmove._check.solutions.base import Solution
from lastmove._check.solutions.callable_solution import CallableSolution, try_wrap_callable
from lastmove._check.solutions.process import Command, ProcessRunner, defer_termination_signals
from lastmove._check.solutions.source_file import SourceFile
from lastmove._check.solutions.stdio_solution import StdioSolution
from lastmove._core import invalidate_all_caches
from lastmove._games.position import Position
from lastmove._games.states import validate_game_and_states
from lastmove._problems import make_spec
from lastmove._problems.case_isolation import isolate_case
from lastmove._problems.problem import Problem
from lastmove._problems.reference_spec import ReferenceSpec, select_spec
from lastmove._problems.spec import Case, ProblemSpec
from lastmove._tables.formula.formula import Formula

_FORMULA_SAMPLE_SIZE = 50
"""The number of cases used to infer whether a `Formula` takes cases or states."""


@hide_internal_frames
def check(
    solution: Callable[..., object] | str | os.PathLike[str] | Command,
    game: Callable[..., object] | Problem,
    *,
    cases: Iterable[Any] | None = None,
    seed: SupportsIndex = 0,
    timeout: float = 10.0,
    value: Value = "winner",
) -> int:
    """Test a solution, and return how many cases it passed.

    Args:
        solution: A function of the state, or a class with one such method. For `Divisor`,
            `Piles` or a `Problem`, it may also be a source file's path, or a command as a list.
            It returns "Alice", "Bob", a bool that is True if Alice wins, or None for a draw.
            Nothing is sandboxed.
        game: `Divisor`, `Piles`, a `Problem`, a `Game`, or a function that returns a position
            or the answer itself, such as a brute force.
        cases: The states to test, instead of the defaults. Required for a `Game` or a function.
        seed: The seed for the random cases.
        timeout: The time limit in seconds for each run of a program. A Python function has none.
        value: What the solution computes: "winner", "length" or "grundy".

    Raises:
        CheckError: The solution is wrong. The message shows the simplest failing case.
        ValueError: The solution cannot be judged, as when it does not compile.
        TypeError: An argument is of the wrong type.
        FileNotFoundError: The file, the program or its compiler is missing.

    >>> check(lambda n: n % 2 == 0, Divisor)
    1000
    """
    spec = make_spec(game, value)
    result = run_check(solution, spec, cases, seed, timeout)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    if result.source_file and result.source_file.is_ambiguous:
        print(format_entry_point_note(result.source_file), file=sys.stderr)
    return result.case_count


class CheckResult(NamedTuple):
    """The result of a check that passed."""

    case_count: int
    source_file: SourceFile | None
    """None unless the solution is the path of a source file."""
    warnings: list[str]
    """The reasons why the pass may be weaker evidence than it appears."""


def run_check(
    solution: Any,
    spec: ProblemSpec,
    cases: Iterable[Any] | None,
    seed: SupportsIndex,
    timeout: float,
) -> CheckResult:
    """Implement `check` and `lastmove check`. Raise `CheckError` if `solution` fails a case."""
    seed = convert_to_int(seed, "seed")
    timeout = _convert_timeout_to_float(timeout)
    invalidate_all_caches()
    if cases is None:
        total_cases = 0 if spec.max_size else spec.count_default_cases(seed)
    else:
        validate_game_and_states(spec.game, cases, "cases")
        total_cases = length_hint(cases)
    with Progress("Checking", "cases", total_cases or None) as progress, ExitStack() as exit_stack:
        if cases is not None and type(spec) is ProblemSpec and not _is_game(spec.game):
            spec, cases = select_spec(spec, cases)
        if isinstance(spec, ReferenceSpec) and _is_game(solution):
            raise TypeError(
                "solution and game are swapped: game, the second argument, must be Divisor, Piles "
                "or a Game, and solution must be the function that gives the answer"
            )
        if isinstance(solution, Formula) and cases is not None:
            spec, cases = _select_spec_for_formula(solution, spec, cases)
        wrapped_solution, source_file = _wrap_solution(
            solution, spec, timeout, progress, exit_stack
        )
        runner = CheckRunner(wrapped_solution, spec, seed, progress)
        if cases is None:
            failures, provenance = runner.run_default_cases()
        else:
            failures, provenance = runner.run_explicit_cases(cases)
        if failures:
            report = FailureReport(
                spec, wrapped_solution, failures, provenance, runner.case_count, seed
            )
            lines = list(report.format_lines())
            if source_file:
                lines.append(format_entry_point_note(source_file))
            raise CheckError("\n".join(lines), [failure.public_failure for failure in failures])
    if runner.case_count == 0:
        raise ValueError("cases is empty, so nothing would be checked")
    return CheckResult(runner.case_count, source_file, runner.collect_warnings())


def format_entry_point_note(source_file: SourceFile) -> str:
    return f"Checked {escape_unprintable(source_file.entry_point_description)}."


def _is_game(value: object) -> bool:
    """Whether `value` is one of this package's games, as opposed to a user's function."""
    is_position_class = isinstance(value, type) and issubclass(value, Position)
    return is_position_class or hasattr(type(value), "_get_batch_evaluator")


def _select_spec_for_formula(
    formula: Formula, spec: ProblemSpec, cases: Iterable[Any]
) -> tuple[ProblemSpec, Iterable[Any]]:
    """Decide whether `formula` is called with each raw case or with the state of its position.

    It receives raw cases, as the function of its table did, unless a sample of `cases` fails that
    way and passes as states. Return the spec to use, and an iterable that replaces `cases`.
    """
    raw_case_spec = spec.as_raw_case_spec()
    cases_are_states = spec.has_state_cases or (_is_game(spec.game) and type(cases) is range)
    if raw_case_spec is spec or cases_are_states:
        return spec, cases
    remaining_cases = iter(cases)
    state_sample: list[Case] = []
    raw_sample: list[Case] = []
    has_distinct_inputs = False
    # Each case is solved and copied before the next is read, since a generator may change state.
    for case in spec.solve_cases(islice(remaining_cases, _FORMULA_SAMPLE_SIZE)):
        state_sample.append(case)
        if isinstance(case.game_input, Iterator):
            return spec, chain(state_sample, remaining_cases)
        has_distinct_inputs |= spec.has_distinct_inputs(case)
        with isolate_case(case.game_input) as raw_case:
            raw_sample.append(replace(case, solution_input=raw_case, game_input=raw_case))

    def is_formula_correct(candidate_spec: ProblemSpec, sample: list[Case]) -> bool:
        solution = CallableSolution(formula, candidate_spec, candidate_spec.answers.parse_value)
        return not any(solution.find_failures(sample))

    if has_distinct_inputs and (
        is_formula_correct(raw_case_spec, raw_sample) or not is_formula_correct(spec, state_sample)
    ):
        return raw_case_spec, chain(raw_sample, remaining_cases)
    return spec, chain(state_sample, remaining_cases)


def _wrap_solution(
    solution: Any, spec: ProblemSpec, timeout: float, progress: Progress, exit_stack: ExitStack
) -> tuple[Solution, SourceFile | None]:
    """Adapt a callable, a command or a path to `Solution`. Register any cleanup on `exit_stack`."""
    is_path = isinstance(solution, str | os.PathLike) and not callable(solution)
    if not is_path and (callable_solution := try_wrap_callable(solution, spec)) is not None:
        return callable_solution, None
    is_command = isinstance(solution, list | tuple) and all(
        isinstance(argument, str | os.PathLike) for argument in solution
    )
    if not is_path and not is_command:
        raise TypeError(
            f"solution is {format_repr(solution)}, but it must be a function, a source file's "
            'path, or a command as a list of strings, such as ["python", "solution.py"]'
        )
    if is_command and not solution:
        raise ValueError("solution is an empty list, but a command needs a program")
    judge_spec = spec.as_judge_spec()
    exit_stack.enter_context(defer_termination_signals())
    if is_command:
        runner = ProcessRunner(list(solution), timeout, progress.refresh, inherits_stack_limit=True)
        return StdioSolution(runner, judge_spec), None
    source_file = SourceFile(Path(solution), judge_spec, timeout, progress.refresh)
    build_directory = exit_stack.enter_context(
        tempfile.TemporaryDirectory(prefix="lastmove-", ignore_cleanup_errors=True)
    )
    return source_file.build(Path(build_directory).resolve()), source_file


def _convert_timeout_to_float(timeout: Any) -> float:
    is_number = isinstance(timeout, numbers.Real) and not isinstance(timeout, bool)
    if is_number and timeout > 0:
        return float(timeout)
    error_type = ValueError if is_number else TypeError
    raise error_type(
        f"timeout is {format_repr(timeout)}, but it must be a number of seconds above 0"
    )
