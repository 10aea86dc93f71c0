"""The test loop: runs cases on a solution, decides when to stop, and shrinks the first failure."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from lastmove._base.output.progress import Progress
from lastmove._check.failures import BatchFailure
from lastmove._check.report import FailureProvenance
from lastmove._check.shrinking import Shrinker
from lastmove._check.solutions.base import Solution
from lastmove._check.solutions.callable_solution import CallableSolution, format_state_warning
from lastmove._games.states import to_hashable
from lastmove._problems.batches import iter_explicit_batches
from lastmove._problems.case_generator import CaseGenerator
from lastmove._problems.spec import Case, ProblemSpec

_MAX_FAILURES = 10
"""A phase stops after this many failures. Explicit cases stop after this many with no answer."""
_EXTRA_FAILURES_TIMEOUT_SECONDS = 2.0
"""How long a phase continues after its first failure."""

_RunResult: TypeAlias = tuple[list[BatchFailure], FailureProvenance]
"""The failures, and how the first was found. The provenance is unused if the list is empty."""


class CheckRunner:
    """Runs one check of `solution`. `case_count` is the number of cases run so far."""

    def __init__(
        self, solution: Solution, spec: ProblemSpec, seed: int, progress: Progress
    ) -> None:
        self._solution = solution
        self._spec = spec
        self._seed = seed
        self._generator = CaseGenerator(spec.as_judge_spec(), seed) if spec.max_size else None
        self._progress = progress
        self.case_count = 0
        self._case_with_distinct_inputs: Case | None = None
        """The first case whose `solution_input` differs from its `game_input`."""

    def collect_warnings(self) -> list[str]:
        """Return the reasons why a passed check may be weaker evidence than it appears."""
        warnings = []
        if self._case_with_distinct_inputs:
            warnings.append(format_state_warning(self._case_with_distinct_inputs))
        if self._spec.warnings.format_warning:
            warnings.append(self._spec.warnings.format_warning)
        warnings += filter(None, self._spec.warnings.formula_warnings.values())
        if self._generator:
            warnings += self._generator.get_warnings()
        return warnings

    def run_default_cases(self) -> _RunResult:
        """Run the cases that the problem defines, for a check with no `cases` argument."""
        spec = self._spec
        if spec.explicit_cases is None:
            return self._run_phases(map(spec.solve_cases, spec.generate_default_phases(self._seed)))
        failures, provenance = self.run_explicit_cases(spec.explicit_cases)
        if not failures:
            failures, provenance = self._run_test_files(self._iter_exported_batches())
        if not failures and self._generator:
            failures, provenance = self._run_phases(self._generator.generate_phases())
        if not failures and self._generator:
            max_batches = self._generator.generate_max_batches()
            failures, provenance = self._run_test_files(
                list(self._track_cases(batch)) for batch in max_batches
            )
        return failures, provenance

    def _iter_exported_batches(self) -> Iterator[list[Case]]:
        """Yield the explicit cases as `Problem.export` batches them, which is in another order."""
        judge_spec = self._spec.as_judge_spec()
        if judge_spec.input_format.max_cases > 1:
            yield from iter_explicit_batches(judge_spec, self._seed)

    def _run_test_files(self, batches: Iterable[list[Case]]) -> _RunResult:
        failure = next(self._solution.find_failures_in_test_files(batches), None)
        if failure is None:
            return [], FailureProvenance.SHRUNK
        return self._shrink_first_failure([failure])

    def run_explicit_cases(self, cases: Iterable[Any]) -> _RunResult:
        """Run `cases` in order. The first failing case is reported unshrunk."""
        failures: list[BatchFailure] = []
        provenance = FailureProvenance.EXPLICIT
        unanswered_count = 0
        failed_case_ids = set()
        for failure in self._find_explicit_failures(cases):
            # A case of an aborted batch is rerun alone, so it can fail twice.
            if id(failure.case) in failed_case_ids:
                continue
            failed_case_ids.add(id(failure.case))
            if not failures:
                # Validate now: reading the next case may mutate data that the rules read.
                self._spec.validate_expected(failure.case)
            failures.append(failure)
            if failure.kind == "timeout":
                provenance = FailureProvenance.EXPLICIT_UNTIL_TIMEOUT
                break
            if failure.error_message:
                unanswered_count += 1
            if unanswered_count == _MAX_FAILURES:
                provenance = FailureProvenance.EXPLICIT_UNTIL_NO_ANSWER
                break
        if self._solution.stopped_early:
            provenance = FailureProvenance.EXPLICIT_UNTIL_TIMEOUT
        if failures and len(failures[0].batch) > 1:
            failures[0] = self._shrink_failure(failures[0], keep_failing_case=True)
        if failures and self._solution.is_order_dependent(failures[0]):
            provenance = FailureProvenance.ORDER_DEPENDENT
        return failures, provenance

    def _find_explicit_failures(self, cases: Iterable[Any]) -> Iterator[BatchFailure]:
        solution = self._solution
        spec = self._spec
        if isinstance(solution, CallableSolution) and (batches := spec.solve_in_batches(cases)):
            for states, expected_values in batches:
                yield from solution.find_failures_in_states(states, expected_values)
                self.case_count += len(states)
                self._progress.update(self.case_count)
        else:
            yield from solution.find_failures(self._track_cases(spec.solve_cases(cases)))

    def _run_phases(self, phases: Iterable[Iterable[Case]]) -> _RunResult:
        """Stop at the first phase that fails: a wrong solution may be too slow for larger cases."""
        compute_sort_key = self._spec.compute_sort_key
        for phase_index, phase in enumerate(phases):
            failures = self._collect_phase_failures(phase)
            if not failures:
                continue
            failures.sort(key=lambda failure: compute_sort_key(failure.case.solution_input))
            simplest_failure = failures[0]
            self._spec.validate_expected(simplest_failure.case)
            if self._solution.is_order_dependent(simplest_failure):
                return failures, FailureProvenance.ORDER_DEPENDENT
            is_enumerated = phase_index == 0 and not simplest_failure.case.size
            if is_enumerated and len(simplest_failure.batch) == 1:
                return failures, FailureProvenance.ENUMERATED
            return self._shrink_first_failure(failures)
        return [], FailureProvenance.ENUMERATED

    def _shrink_failure(self, failure: BatchFailure, *, keep_failing_case: bool) -> BatchFailure:
        if len(failure.batch) > 1:
            failure = self._solution.run_batch([failure.case]) or failure
        shrinker = Shrinker(
            self._solution, self._spec, self._generator, keep_failing_case=keep_failing_case
        )
        return shrinker.shrink_failure(failure)

    def _shrink_first_failure(self, failures: list[BatchFailure]) -> _RunResult:
        """Shrink `failures[0]`, and remove duplicate cases from the other failures."""
        shrunk_failure = self._shrink_failure(failures[0], keep_failing_case=False)
        self._spec.validate_expected(shrunk_failure.case)
        other_failures = {
            to_hashable(failure.case.solution_input): failure for failure in failures[1:]
        }
        other_failures.pop(to_hashable(shrunk_failure.case.solution_input), None)
        return [shrunk_failure, *other_failures.values()], FailureProvenance.SHRUNK

    def _collect_phase_failures(self, phase: Iterable[Case]) -> list[BatchFailure]:
        failures: list[BatchFailure] = []
        deadline = float("inf")

        def iter_cases_until_deadline() -> Iterator[Case]:
            for case in phase:
                if time.monotonic() > deadline:
                    return
                yield case

        for failure in self._solution.find_failures(self._track_cases(iter_cases_until_deadline())):
            failures.append(failure)
            deadline = min(deadline, time.monotonic() + _EXTRA_FAILURES_TIMEOUT_SECONDS)
            is_limit_reached = len(failures) == _MAX_FAILURES or time.monotonic() > deadline
            if is_limit_reached or failure.kind == "timeout":
                break
        return failures

    def _track_cases(self, cases: Iterable[Case]) -> Iterator[Case]:
        """Yield `cases`, updating the progress, `case_count` and `_case_with_distinct_inputs`."""
        for case in cases:
            self._progress.update(self.case_count)
            self.case_count += 1
            if self._case_with_distinct_inputs is None and self._spec.has_distinct_inputs(case):
                self._case_with_distinct_inputs = case
            yield case
