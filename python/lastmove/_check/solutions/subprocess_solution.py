"""The base class of solutions that run in a subprocess."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from lastmove._check.failures import BatchFailure
from lastmove._problems.spec import Case, JudgeSpec

# A report lists at most this many failures, so later wrong answers are not rerun individually.
_MAX_RERUNS = 10


class SubprocessSolution(ABC):
    """A solution that answers a batch of cases in each process."""

    runs_in_subprocess = True

    def __init__(self, spec: JudgeSpec) -> None:
        self._spec = spec
        self._rerun_count = 0
        self._has_failed = False
        self.stopped_early = False

    def find_failures(self, cases: Iterable[Case]) -> Iterator[BatchFailure]:
        for batch in self._split_into_batches(cases):
            for failure in self._find_isolated_failures(batch):
                self._has_failed = True
                yield failure
            if self.stopped_early:
                return

    def find_failures_in_test_files(
        self, test_files: Iterable[Sequence[Case]]
    ) -> Iterator[BatchFailure]:
        return iter(())

    def run_batch(self, batch: Sequence[Case]) -> BatchFailure | None:
        return next(iter(self._check_batch(batch)), None)

    def is_order_dependent(self, failure: BatchFailure) -> bool:
        return False  # `failure.batch` includes every case that is needed to reproduce it.

    @abstractmethod
    def iter_hints(self, failure: BatchFailure) -> Iterator[str]: ...

    @abstractmethod
    def _check_batch(self, batch: Sequence[Case]) -> list[BatchFailure]:
        """Run `batch` in one process, and return all its failures.

        A failure with an `error_message` aborted the batch, and comes last.
        """

    @abstractmethod
    def _split_into_batches(self, cases: Iterable[Case]) -> Iterator[list[Case]]: ...

    @abstractmethod
    def _rerun_aborted_batch(
        self, batch: Sequence[Case], batch_failure: BatchFailure
    ) -> Iterator[BatchFailure]:
        """Rerun parts of `batch`, which `batch_failure` aborted, to find the cases that fail."""

    def _find_isolated_failures(self, batch: Sequence[Case]) -> Iterator[BatchFailure]:
        """Yield the failures of `batch`, each reproduced on a single case where possible."""
        for failure in self._check_batch(batch):
            if failure.kind == "timeout" and self._has_failed:
                # A failure is already recorded, so stop at this timeout.
                self.stopped_early = True
            elif len(batch) == 1:
                yield failure
            elif failure.error_message:
                yield from self._rerun_aborted_batch(batch, failure)
            elif self._rerun_count < _MAX_RERUNS:
                self._rerun_count += 1
                yield self.run_batch([failure.case]) or failure
            else:
                yield failure
