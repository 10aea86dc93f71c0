"""Formats the message of the `CheckError` that a failed check raises."""

import enum
import re
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from lastmove._base.answer_codecs import TextCodec, WinnerCodec
from lastmove._base.output.diff import disambiguate_labels
from lastmove._base.output.formatting import (
    MAX_STATE_WIDTH,
    escape_unprintable,
    format_count,
    format_repr,
    truncate_middle,
    use_symbols,
)
from lastmove._check.answer_diff import MAX_ANSWER_WIDTH, AnswerDiff, diff_answers
from lastmove._check.failures import BatchFailure
from lastmove._check.solutions.base import Solution
from lastmove._games.position import Position
from lastmove._problems.spec import Case, ProblemSpec

_LINE_WIDTH = 88
_MAX_PRINTED_CHARACTERS = 400
_MAX_OTHER_FAILURES = 8
_MAX_OTHER_ACTUAL_WIDTH = 50
_MAX_LOG_LINES = 30
# Replaces the spaces inside a state during wrapping, which drops a space at the end of a line.
_SPACE_PLACEHOLDER = "\0"
# If only a batch larger than this fails, the hint suggests a capacity limit in the solution.
_LARGE_BATCH_SIZE = 50
_HEADLINES = {"wrong": "Wrong answer", "crash": "Crash", "timeout": "Timeout"}


class FailureProvenance(enum.Enum):
    """How the first failure was found. Each value is a template for the report's summary line."""

    ENUMERATED = "This is the smallest failing case{order_note}."
    SHRUNK = "This is the simplest failing case found, after shrinking (seed {seed})."
    EXPLICIT = "This is the first failing case: {failure_ratio} failed."
    EXPLICIT_UNTIL_TIMEOUT = (
        "This is the first failing case. The check stopped at the first timeout."
    )
    EXPLICIT_UNTIL_NO_ANSWER = (
        "This is the first failing case. The check stopped after ten cases that got no answer."
    )
    ORDER_DEPENDENT = (
        "Asked again, it is right, so it fails only after earlier calls. "
        "Does it keep something from one call to the next?"
    )


@dataclass(frozen=True)
class FailureReport:
    """Describes `failures[0]` in detail, and each other failure in one line."""

    spec: ProblemSpec
    solution: Solution
    failures: Sequence[BatchFailure]
    provenance: FailureProvenance
    case_count: int
    seed: int

    def format_lines(self) -> Iterator[str]:
        failure = self.failures[0]
        case_description = self.spec.describe_case(failure.case, _MAX_PRINTED_CHARACTERS)
        yield f"{_HEADLINES[failure.kind]} on {case_description}"
        yield from self._format_answers(failure)
        if explanation := self._explain_expected(failure.case):
            yield _format_field("why", explanation).replace(_SPACE_PLACEHOLDER, " ")
        yield from self.spec.warnings.formula_warnings.values()
        yield self._format_summary_line()
        hints = list(self.solution.iter_hints(failure))
        yield from hints
        if len(failure.batch) > 1 and not hints:
            yield _format_batch_hint(failure, self.spec.as_judge_spec().format_input(failure.batch))
        yield from self._format_reproduction(failure)
        for title, text in failure.logs:
            yield from _format_log(title, text)
        yield from self._format_other_failures(self.failures[1:])

    def _format_answers(self, failure: BatchFailure) -> Iterator[str]:
        if diff := self._diff_text_answers(failure):
            yield _format_field("expected", diff.expected_excerpt)
            yield _format_field("got", diff.actual_excerpt)
            yield f"They first differ at {diff.location}, which is in brackets."
        else:
            expected = truncate_middle(self._format_expected(failure.case), _MAX_PRINTED_CHARACTERS)
            yield _format_field("expected", expected)
            yield _format_field("got", self._format_actual(failure))

    def _diff_text_answers(self, failure: BatchFailure) -> AnswerDiff | None:
        """Return a diff if `failure.actual` is a single text answer and either answer is long."""
        # With an `error_message`, `actual` is the program's output for the entire batch.
        is_single_answer = not failure.error_message or len(failure.batch) == 1
        is_text = isinstance(self.spec.answers, TextCodec) and isinstance(failure.actual, str)
        if not (is_single_answer and is_text):
            return None
        return diff_answers(str(failure.case.expected), str(failure.actual))

    def _explain_expected(self, case: Case) -> str:
        """Return why the expected player wins `case`, or "" if there is no explanation."""
        if not (case.position and isinstance(codec := self.spec.answers, WinnerCodec)):
            return ""
        with self.spec.open_position(case) as position, use_symbols(_SPACE_PLACEHOLDER, "->"):
            if not position:
                return ""
            hide_player_names = codec.swaps_player_names(case.first_player)
            return _explain_position(position, hide_player_names=hide_player_names)

    def _format_expected(self, case: Case) -> str:
        answer_text = self.spec.answers.format_answer(case.expected, case.first_player)
        if answer_text is None:
            return "None, for a draw"
        return escape_unprintable(answer_text) or "''"

    def _format_actual(self, failure: BatchFailure) -> str:
        if failure.error_message:
            return failure.error_message
        if failure.actual is None:
            return "None, so the function returned nothing. Is a return missing?"
        if failure.is_valid_answer:
            return format_repr(failure.actual)
        valid_answers = escape_unprintable(self.spec.answers.expected_description)
        return f"{format_repr(failure.actual)}, which is not an answer: give {valid_answers}"

    def _format_summary_line(self) -> str:
        return self.provenance.value.format(
            order_note=self.spec.help_text.shrink_order_note,
            seed=format_repr(self.seed),
            failure_ratio=f"{len(self.failures):,} of {format_count(self.case_count, 'case')}",
        )

    def _format_reproduction(self, failure: BatchFailure) -> Iterator[str]:
        """Yield the input that reproduces `failure`. A long input is saved to a file instead."""
        spec = self.spec
        if self.solution.runs_in_subprocess:
            text = spec.as_judge_spec().format_input(failure.batch)
            if len(text) > _MAX_PRINTED_CHARACTERS:
                yield _save_to_temporary_file(text, "The input, in contest format,")
            else:
                yield from _format_log(
                    "Input that reproduces it:", text, max_lines=_MAX_PRINTED_CHARACTERS
                )
        elif not spec.make_label(failure.case, _MAX_PRINTED_CHARACTERS).is_complete:
            with suppress(Exception):  # `repr` can raise for a user's class or a huge integer.
                description, text = spec.format_full_case(failure.case)
                yield _save_to_temporary_file(text, description)

    def _format_other_failures(self, failures: Sequence[BatchFailure]) -> Iterator[str]:
        if failures:
            yield "Other failing cases:"
        listed_failures = failures[:_MAX_OTHER_FAILURES]
        labels = disambiguate_labels(
            self.spec.make_label(failure.case, MAX_STATE_WIDTH).text for failure in listed_failures
        )
        for label, failure in zip(labels, listed_failures, strict=True):
            expected = truncate_middle(self._format_expected(failure.case), MAX_ANSWER_WIDTH)
            actual = truncate_middle(
                failure.error_message or format_repr(failure.actual), _MAX_OTHER_ACTUAL_WIDTH
            )
            if diff := self._diff_text_answers(failure):
                location, expected, actual = diff
                label += f", at {location}"
            batch_note = ", in a run with other cases" if len(failure.batch) > 1 else ""
            yield f"    {label}: expected {expected}, got {actual}{batch_note}"
        if len(failures) > _MAX_OTHER_FAILURES:
            yield f"    and {len(failures) - _MAX_OTHER_FAILURES:,} more"


def _format_field(name: str, text: str) -> str:
    return textwrap.fill(
        text, _LINE_WIDTH, initial_indent=f"  {name + ':':10}", subsequent_indent=" " * 12
    )


def _explain_position(position: Position, *, hide_player_names: bool) -> str:
    """Return `position.explain()`, adapted to a report.

    `hide_player_names` replaces Alice and Bob with "the first player" and "the second player".
    It is for a judge that assigns the two names in the opposite order.
    """
    text = position.explain()
    if not hide_player_names:
        return text if position.turn == "Alice" else f"Bob moves first. {text}"

    def replace_player_name(match: re.Match[str]) -> str:
        starts_sentence = match.start() == 0 or text.endswith(". ", 0, match.start())
        article = "The" if starts_sentence else "the"
        ordinal = "first" if match[0] == position.turn else "second"
        return f"{article} {ordinal} player"

    return re.sub(r"(?<!['\"])\b(Alice|Bob)\b", replace_player_name, text)


def _format_batch_hint(failure: BatchFailure, input_text: str) -> str:
    """Suggest why `failure.case` passes alone but fails in `failure.batch`."""
    batch_size = len(failure.batch)
    if failure.kind == "timeout":
        return f"Alone it is in time, but a run of {batch_size} cases is too slow."
    hint = "Is everything reset between cases, and every case read and answered?"
    if batch_size > _LARGE_BATCH_SIZE:
        hint = "Is there room for that many cases, and is every case read and answered?"
    elif any(int(number) >= 2**31 for number in re.findall(r"\b[0-9]{10,20}\b", input_text)):
        # In C++, an overflowing read sets the stream's failbit, so every later read fails.
        hint = "The input has a number beyond 32 bits. Does it overflow when it is read?"
    case_number = failure.failing_index + 1
    return f"It failed as case {case_number} of {batch_size} in one run, and not alone. {hint}"


def _save_to_temporary_file(text: str, description: str) -> str:
    """Save `text`, and return a sentence about `description` with the path or the OS error."""
    try:
        with tempfile.NamedTemporaryFile(
            "wb", prefix="lastmove-", suffix=".txt", delete=False
        ) as file:
            file.write(text.encode(errors="backslashreplace"))
    except OSError as error:
        return f"{description} is too large to print, and could not be saved: {error.strerror}."
    return f"{description} is too large to print. It is in {file.name}"


def _format_log(title: str, text: str, max_lines: int = _MAX_LOG_LINES) -> Iterator[str]:
    """Yield `title` and the last `max_lines` lines of `text`, or nothing if `text` is empty."""
    lines = text.expandtabs().splitlines()
    if lines:
        yield title
    if len(lines) > max_lines:
        yield "    ..."
    for line in lines[-max_lines:]:
        yield f"    {escape_unprintable(truncate_middle(line, _MAX_PRINTED_CHARACTERS))}"
