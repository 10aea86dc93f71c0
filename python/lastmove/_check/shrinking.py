"""Shrinks a failing batch to a simpler one that fails with the same `kind`."""

import itertools
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lastmove._check.failures import BatchFailure
from lastmove._check.solutions.base import Solution
from lastmove._problems.case_generator import CaseGenerator
from lastmove._problems.shrink_passes import iter_powers_of_two, shrink_by_deletion
from lastmove._problems.spec import Case, ProblemSpec

_SHRINK_TIMEOUT_SECONDS = 3.0
_DRAWS_PER_SIZE = 6


class _ShrinkTimeoutError(Exception):
    pass


class Shrinker:
    """Applies shrink passes until none makes progress or `_SHRINK_TIMEOUT_SECONDS` have elapsed.

    If `keep_failing_case` is True, it only deletes the other cases of the batch.
    """

    def __init__(
        self,
        solution: Solution,
        spec: ProblemSpec,
        generator: CaseGenerator | None,
        *,
        keep_failing_case: bool,
    ) -> None:
        self._solution = solution
        self._spec = spec
        self._generator = generator
        self._keep_failing_case = keep_failing_case
        self._deadline = time.monotonic() + _SHRINK_TIMEOUT_SECONDS
        self._tried_batch_hashes: set[int] = set()

    def shrink_failure(self, failure: BatchFailure) -> BatchFailure:
        self._best_failure = failure
        previous_best = None
        with suppress(_ShrinkTimeoutError):
            while self._best_failure is not previous_best:
                previous_best = self._best_failure
                shrink_by_deletion(lambda: self._best_failure.batch, self._try_batch)
                if not self._keep_failing_case:
                    for index in range(len(self._best_failure.batch)):
                        self._shrink_case_at(index)
                if len(self._best_failure.batch) == 1:
                    self._try_smaller_generated_cases()
        return self._best_failure

    def _try_smaller_generated_cases(self) -> None:
        """Draw smaller cases from the generator, which alone defines which cases are valid."""
        if self._generator is None:
            return
        for decrement in iter_powers_of_two(self._best_failure.case.size):
            if (size := self._best_failure.case.size - decrement) > 0:
                for case in itertools.islice(self._generator.draw_cases([size]), _DRAWS_PER_SIZE):
                    if self._try_batch([case]):
                        break

    def _shrink_case_at(self, index: int) -> None:
        compute_sort_key = self._spec.compute_sort_key

        def get_current_input() -> Any:
            return self._best_failure.batch[index].solution_input

        def try_candidate(candidate: Any) -> bool:
            batch = self._best_failure.batch
            is_simpler = compute_sort_key(candidate) < compute_sort_key(get_current_input())
            return is_simpler and self._try_batch(
                [*batch[:index], *self._spec.solve_cases([candidate]), *batch[index + 1 :]]
            )

        self._spec.shrink_case(get_current_input, try_candidate)

    def _try_batch(self, batch: Sequence[Case]) -> bool:
        """Run `batch`, and return whether its failure replaced `_best_failure`."""
        if time.monotonic() > self._deadline:
            raise _ShrinkTimeoutError
        batch_hash = hash(repr([case.solution_input for case in batch]))
        if batch_hash in self._tried_batch_hashes:
            return False
        self._tried_batch_hashes.add(batch_hash)
        failure = self._solution.run_batch(batch)
        if not failure or failure.kind != self._best_failure.kind:
            return False
        if not self._can_replace_failing_case(failure.case):
            return False
        self._best_failure = failure
        return True

    def _can_replace_failing_case(self, case: Case) -> bool:
        """Whether the shrunk failure would still be first in the report if `case` were its case."""
        best_case = self._best_failure.case
        if case is best_case:
            return True
        if self._keep_failing_case:
            return False
        compute_sort_key = self._spec.compute_sort_key
        return compute_sort_key(case.solution_input) <= compute_sort_key(best_case.solution_input)
