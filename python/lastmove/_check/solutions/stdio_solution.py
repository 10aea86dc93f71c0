"""A solution that is a program: it reads cases from stdin and prints one answer per case."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lastmove._check.failures import BatchFailure
from lastmove._check.solutions.output_checker import find_output_failures
from lastmove._check.solutions.process import ProcessRunner
from lastmove._check.solutions.subprocess_solution import SubprocessSolution
from lastmove._check.stack_limit import NODE_HINT_STACK_KILOBYTES
from lastmove._problems.input_formats import InputFormat
from lastmove._problems.spec import Case, JudgeSpec

# An aborted batch of at most this many cases is rerun case by case. A larger one is bisected.
_MAX_CASES_TO_RERUN = 50
_HINT_TIMEOUT_SECONDS = 2
_MAX_SAMPLE_CASES = 6
_PYTHON_RECURSION_HINT = (
    "Python stops a recursion at 1,000 calls, on a judge too. If yours does end, start the "
    "program with import sys; sys.setrecursionlimit(10**6)."
)
_NODE_RECURSION_HINT = (
    "Node.js stops a recursion at about 10,000 calls, and so do some judges. Use a loop. If your "
    "judge gives more, check the command "
    f'["node", "--stack-size={NODE_HINT_STACK_KILOBYTES}", FILE].'
)
_NODE_STACK_SIZE_HINT = (
    "The recursion is too deep for that --stack-size. If it does end, use a loop."
)


class StdioSolution(SubprocessSolution):
    def __init__(
        self, runner: ProcessRunner, spec: JudgeSpec, input_format: InputFormat | None = None
    ) -> None:
        super().__init__(spec)
        self._runner = runner
        self._input_format = input_format or spec.get_check_input_format()
        self._sample_cases: list[Case] = []
        self._passed_input_hashes: set[int] = set()

    def find_failures_in_test_files(
        self, test_files: Iterable[Sequence[Case]]
    ) -> Iterator[BatchFailure]:
        for batch in test_files:
            if batch and hash(self._encode_input(batch)) not in self._passed_input_hashes:
                yield from self._find_isolated_failures(batch)

    def iter_hints(self, failure: BatchFailure) -> Iterator[str]:
        is_user_command = self._runner.working_directory is None
        is_output_empty = failure.kind == "wrong" and failure.actual == ""
        if is_user_command and is_output_empty and self._spec.function_name:
            yield "If it only defines a function, check the file itself, and not a command."
        log = "".join(text for _, text in failure.logs)
        if "RecursionError" in log:
            yield _PYTHON_RECURSION_HINT
        if "Maximum call stack size exceeded" in log:
            command = self._runner.command
            has_stack_size = any(re.match("--stack.size", str(argument)) for argument in command)
            yield _NODE_STACK_SIZE_HINT if has_stack_size else _NODE_RECURSION_HINT
        if failure.actual in ("0", "1") and not failure.is_valid_answer:
            yield (
                "It prints 1 and 0, but the answers must be words: "
                f"{self._spec.answers.expected_description}."
            )
        alternative_format, hint = self._input_format.get_alternative_format()
        if failure.kind != "timeout" and self._is_correct_with_format(alternative_format, failure):
            yield hint

    def _check_batch(self, batch: Sequence[Case]) -> list[BatchFailure]:
        # This raises if a case has no valid output, so that the solution is not failed for it.
        expected_output = "\r\n".join(map(self._spec.format_expected_answer, batch))
        data = self._encode_input(batch)
        result = self._runner.run_with_input(data, len(expected_output.encode()))
        failures = find_output_failures(result, batch, self._spec)
        if not failures:
            self._passed_input_hashes.add(hash(data))
        return failures

    def _encode_input(self, batch: Sequence[Case]) -> bytes:
        return self._spec.format_input(batch, self._input_format).encode()

    def _is_correct_with_format(self, input_format: InputFormat, failure: BatchFailure) -> bool:
        """Whether the program passes `failure.case` and the sample cases in `input_format`."""
        runner = replace(self._runner, timeout=min(self._runner.timeout, _HINT_TIMEOUT_SECONDS))
        solution = StdioSolution(runner, self._spec, input_format)
        cases = [failure.case, *self._sample_cases]
        # If all the expected answers were equal, a program that prints a constant would pass.
        has_distinct_answers = len({case.expected for case in cases}) > 1
        return has_distinct_answers and not any(solution.run_batch([case]) for case in cases)

    def _split_into_batches(self, cases: Iterable[Case]) -> Iterator[list[Case]]:
        for batch in self._input_format.split_into_batches(cases, self._spec.compute_input_length):
            self._sample_cases += batch[: _MAX_SAMPLE_CASES - len(self._sample_cases)]
            yield batch

    def _rerun_aborted_batch(
        self, batch: Sequence[Case], batch_failure: BatchFailure
    ) -> Iterator[BatchFailure]:
        # The output does not show which case aborted the batch, so any case may be the cause.
        if len(batch) > _MAX_CASES_TO_RERUN:
            yield from self._bisect_aborted_batch(batch, batch_failure)
            return
        is_reproduced = False
        for case in batch:
            if failure := self.run_batch([case]):
                if failure.error_message:
                    is_reproduced = True
                yield failure
                if batch_failure.kind == "timeout":
                    self.stopped_early = True
                    return
        if not is_reproduced:
            yield batch_failure

    def _bisect_aborted_batch(
        self, batch: Sequence[Case], batch_failure: BatchFailure
    ) -> Iterator[BatchFailure]:
        middle = len(batch) // 2
        # A batch that timed out is not bisected, since each half could time out again.
        halves = () if batch_failure.kind == "timeout" else (batch[:middle], batch[middle:])
        failures = (failure for half in halves for failure in self._find_isolated_failures(half))
        yield next(failures, batch_failure)
