"""Compares a program's stdout with the expected answers, and classifies abnormal terminations."""

import signal
import subprocess
from collections.abc import Sequence

from lastmove._base.output.formatting import format_count, format_repr
from lastmove._check.failures import BatchFailure, FailureKind, make_wrong_answer_failure
from lastmove._check.solutions.process import ProcessResult, TerminationReason
from lastmove._problems.spec import Case, ProblemSpec

_MAX_EXCERPT_LENGTH = 200
_MIN_WINDOWS_ERROR_CODE = 0xC0000000
_WINDOWS_CRASH_DESCRIPTIONS = {
    0xC0000005: "an access violation",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
}
_WINDOWS_DLL_ERROR_CODES = (0xC0000135, 0xC0000139)


def find_output_failures(
    result: ProcessResult, batch: Sequence[Case], spec: ProblemSpec
) -> list[BatchFailure]:
    """Return a failure for each wrong answer.

    If the process terminated abnormally or its output is malformed, return one failure for the
    whole batch, with an `error_message`.
    """
    text = result.stdout.decode("utf-8-sig", "replace")
    logs = collect_diagnostics(result)
    tokens = spec.answers.split_output(text, [case.expected for case in batch])

    def make_batch_failure(kind: FailureKind, actual: object, error_message: str) -> BatchFailure:
        stdout_logs = [] if kind == "wrong" else [("Its output before that:", text)]
        failing_index = min(len(tokens), len(batch) - 1)
        return BatchFailure(batch, failing_index, kind, actual, error_message, stdout_logs + logs)

    if termination := classify_abnormal_termination(result):
        return [make_batch_failure(*termination)]
    if text.count("\ufffd") > result.stdout.count("\ufffd".encode()):
        message = f"output that is not UTF-8: {format_repr(result.stdout)}"
        return [make_batch_failure("wrong", result.stdout, message)]
    if len(tokens) != len(batch):
        mismatch = "missing" if len(tokens) < len(batch) else "extra"
        counts = f"{format_count(len(tokens), 'word')} for {format_count(len(batch), 'case')}"
        detail = format_repr(text) if tokens else "as it printed nothing"
        return [make_batch_failure("wrong", text, f"{mismatch} answers: {counts}, {detail}")]
    failures = []
    for index, (token, case) in enumerate(zip(tokens, batch, strict=True)):
        parsed_answer = spec.answers.parse_printed_text(token, case.first_player)
        if parsed_answer == case.expected:
            spec.warnings.record_text_answer(token, case.expected, case.first_player)
        else:
            failures.append(make_wrong_answer_failure(batch, index, token, parsed_answer, logs))
    return failures


def collect_diagnostics(result: ProcessResult) -> list[tuple[str, str]]:
    return [("Its stderr:", result.stderr), ("The compiler warned:", result.compiler_warnings)]


def classify_abnormal_termination(result: ProcessResult) -> tuple[FailureKind, object, str] | None:
    """Return a failure's `kind`, `actual` and `error_message`, or None for exit status 0."""
    reason = result.termination_reason
    if reason is TerminationReason.TIMED_OUT:
        timeout_error = subprocess.TimeoutExpired(result.command, result.timeout, result.stdout)
        return "timeout", timeout_error, f"no end within the timeout of {result.timeout:g} s"
    if reason is not TerminationReason.EXITED:
        if reason is TerminationReason.STDOUT_LIMIT_EXCEEDED:
            excerpt = result.stdout[:_MAX_EXCERPT_LENGTH].decode(errors="replace")
        else:
            excerpt = result.stderr[:_MAX_EXCERPT_LENGTH]
        message = f"too much output on {reason.value}, so it was stopped: {format_repr(excerpt)}"
        return "wrong", excerpt, message
    returncode = result.returncode
    if returncode == 0:
        return None
    if returncode in _WINDOWS_DLL_ERROR_CODES:
        raise OSError(
            f"the program could not start (0x{returncode:X}), as a DLL is missing or a wrong "
            "one is first on PATH; link it with -static"
        )
    error = subprocess.CalledProcessError(returncode, result.command, result.stdout, result.stderr)
    if returncode >= _MIN_WINDOWS_ERROR_CODE:
        description = _WINDOWS_CRASH_DESCRIPTIONS.get(returncode, "a crash")
        return "crash", error, f"exit status 0x{returncode:X}, {description}"
    if returncode > 0:
        return "crash", error, f"exit status {returncode}"
    signal_names = {member.value: member.name for member in signal.Signals}
    return "crash", error, f"killed by signal {signal_names.get(-returncode, -returncode)}"
