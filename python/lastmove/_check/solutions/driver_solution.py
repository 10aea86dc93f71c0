"""A solution that is a function in a source file, called by a generated driver."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lastmove._base.output.formatting import format_count, format_repr
from lastmove._check.failures import BatchFailure, make_wrong_answer_failure
from lastmove._check.languages.base import CallSignature, EntryPoint
from lastmove._check.languages.python_driver import ANSWER_TERMINATOR, REPR_PREFIX
from lastmove._check.solutions.builder import Builder
from lastmove._check.solutions.output_checker import (
    classify_abnormal_termination,
    collect_diagnostics,
)
from lastmove._check.solutions.process import ProcessResult, ProcessRunner
from lastmove._check.solutions.subprocess_solution import SubprocessSolution
from lastmove._problems.argument_types import (
    ArgumentType,
    convert_to_arguments,
    infer_argument_types,
)
from lastmove._problems.input_formats import InputFormat
from lastmove._problems.spec import Case, JudgeSpec

_MAX_BATCH_SIZE = 1000
_BATCH_GROWTH_FACTOR = 6


class DriverSolution(SubprocessSolution):
    """The driver appends each answer to a file as soon as the call returns.

    So the solution may print freely, the timeout applies to each case, and the number of answers
    identifies the case that aborted a batch.
    """

    def __init__(self, builder: Builder, entry_point: EntryPoint, spec: JudgeSpec) -> None:
        super().__init__(spec)
        self._builder = builder
        self._entry_point = entry_point
        self._runners: dict[tuple[ArgumentType, ...], ProcessRunner] = {}

    def iter_hints(self, failure: BatchFailure) -> Iterator[str]:
        return iter(())

    def _check_batch(self, batch: Sequence[Case]) -> list[BatchFailure]:
        result = self._run_driver(batch)
        records = result.stdout.decode(errors="replace").split(ANSWER_TERMINATOR)[:-1]
        logs = collect_diagnostics(result)
        failures: list[BatchFailure] = []
        for index, (case, record) in enumerate(zip(batch, records, strict=False)):
            actual, answer = _decode_answer(record)
            parsed_answer = self._spec.answers.parse_judge_return_value(answer, case.first_player)
            if parsed_answer != case.expected:
                # This raises if the case is a draw and the problem defines no output for draws.
                self._spec.format_expected_answer(case)
                failures.append(
                    make_wrong_answer_failure(
                        batch[: index + 1], index, actual, parsed_answer, logs
                    )
                )
            else:
                self._spec.warnings.record_return_value(answer, case.expected, case.first_player)
        termination = classify_abnormal_termination(result)
        if not termination and len(records) != len(batch):
            answers = format_count(len(records), "answer")
            calls = format_count(len(batch), "call")
            termination = "wrong", "\n".join(records), f"it exited early: {answers} for {calls}"
        if termination:
            index = min(len(records), len(batch) - 1)
            failures.append(BatchFailure(batch[: index + 1], index, *termination, logs))
        return failures

    def _split_into_batches(self, cases: Iterable[Case]) -> Iterator[list[Case]]:
        input_format = InputFormat(_MAX_BATCH_SIZE, self._spec.input_format.max_total)
        return input_format.split_into_batches(
            cases, self._spec.compute_input_length, growth_factor=_BATCH_GROWTH_FACTOR
        )

    def _run_driver(self, batch: Sequence[Case]) -> ProcessResult:
        argument_lists = [convert_to_arguments(case.solution_input) for case in batch]
        language = self._builder.language
        for case, arguments in zip(batch, argument_lists, strict=True):
            if not language.can_represent(arguments):
                description = self._spec.describe_case(case, 80)
                raise self._builder.make_unjudgeable_error(
                    f"{description} has an integer that {language.name} cannot hold exactly"
                )
        runner = self._ensure_runner(infer_argument_types(argument_lists), batch[0])
        serialized_cases = language.serialize_cases(argument_lists)
        return runner.run_driver(serialized_cases, reset_timeout=not self._has_failed)

    def _ensure_runner(
        self, argument_types: tuple[ArgumentType, ...], example_case: Case
    ) -> ProcessRunner:
        """Return the runner of the driver for `argument_types`, building it on first use."""
        entry_point = self._entry_point
        if not entry_point.can_accept(argument_types):
            raise TypeError(
                f"{entry_point} has {format_count(len(entry_point.parameters), 'parameter')}, "
                f"but the case {format_repr(example_case.solution_input, 60)} is "
                f"{format_count(len(argument_types), 'argument')}"
            )
        if argument_types not in self._runners:
            signature = CallSignature(entry_point, argument_types)
            self._runners[argument_types] = self._builder.build_runner(signature)
        return self._runners[argument_types]

    def _rerun_aborted_batch(
        self, batch: Sequence[Case], batch_failure: BatchFailure
    ) -> Iterator[BatchFailure]:
        if batch_failure.kind == "timeout":
            yield replace(batch_failure, batch=[batch_failure.case], failing_index=0)
        else:
            yield self.run_batch([batch_failure.case]) or batch_failure
        if remaining_cases := batch[batch_failure.failing_index + 1 :]:
            yield from self._find_isolated_failures(remaining_cases)


def _decode_answer(record: str) -> tuple[str | None, object]:
    """Return one record of the `answers` file as a report shows it, and as a Python value."""
    if not record.startswith(REPR_PREFIX):
        return record, record
    answer_repr = record.removeprefix(REPR_PREFIX)
    if answer_repr == "None":
        return None, None
    return answer_repr, {"True": True, "False": False}.get(answer_repr, object())
