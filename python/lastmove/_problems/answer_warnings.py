"""Warnings about answers, collected during one check or export."""

from lastmove._base.answer_codecs import AnswerCodec
from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player


class AnswerWarnings:
    """Collects warnings about the solution's accepted answers, and about the expected answers."""

    def __init__(self, answers: AnswerCodec, *, compare_return_values: bool) -> None:
        """`compare_return_values` is whether the judge compares returned strings exactly."""
        self._answers = answers
        self._compare_return_values = compare_return_values
        self.format_warning = ""
        """Describes the first accepted answer that is not exactly the judge's text, if any."""
        self.formula_warnings: dict[str, str] = {}
        """The values say why the expected answers that a `Formula` computed may be wrong."""

    def record_text_answer(self, text: str, expected: object, first_player: Player) -> None:
        """Set `format_warning` if the accepted `text` is not the judge's text for `expected`."""
        actual_text = " ".join(text.split())
        expected_text = self._answers.format_answer(expected, first_player)
        if expected_text and actual_text != expected_text and not self.format_warning:
            self.format_warning = (
                f"It answers {format_repr(actual_text, 60)} where the judge's answer is "
                f"{format_repr(expected_text, 60)}. That passed here, but a judge that compares "
                "them exactly would reject it."
            )

    def record_return_value(self, actual: object, expected: object, first_player: Player) -> None:
        """Like `record_text_answer`, for a function's accepted return value."""
        if not (self._compare_return_values and isinstance(actual, str)):
            return
        # A driver writes a bool as "true" or "false".
        if actual not in ("true", "false"):
            self.record_text_answer(actual, expected, first_player)
