"""The interface that every form of solution implements."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from lastmove._check.failures import BatchFailure
from lastmove._problems.spec import Case


class Solution(Protocol):
    """The code under test: a Python callable, or a program that runs in a subprocess."""

    runs_in_subprocess: bool
    stopped_early: bool
    """Whether `find_failures` skipped cases because of a timeout, after reporting a failure."""

    def find_failures(self, cases: Iterable[Case], /) -> Iterator[BatchFailure]:
        """Run `cases` lazily, and yield their failures in order."""

    def run_batch(self, batch: Sequence[Case], /) -> BatchFailure | None:
        """Run exactly the cases in `batch` together. Return the first failure, or None."""

    def find_failures_in_test_files(
        self, batches: Iterable[Sequence[Case]], /
    ) -> Iterator[BatchFailure]:
        """Run each of `batches` as one test file, unless it has already passed. Yield the failures.

        A solution that does not read stdin yields nothing.
        """

    def is_order_dependent(self, failure: BatchFailure, /) -> bool:
        """Whether `failure.case` passes when rerun, so it fails only after earlier calls."""

    def iter_hints(self, failure: BatchFailure, /) -> Iterable[str]:
        """Yield sentences that suggest the cause of `failure`."""
