"""Computes the expected answer of a case, for `table`, `check` and `export`."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from lastmove._base.answer_codecs import INVALID_ANSWER, AnswerCodec
from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player
from lastmove._core import start_case
from lastmove._games.position import Position, convert_stop_iteration, make_adapter


class OracleAnswer(NamedTuple):
    position: Position | None
    """None if the game returned the answer directly."""
    expected: Any
    first_player: Player = "Alice"
    """The player whose win is denoted by True, or by the first of the judge's answers."""


class Oracle:
    """Calls a game on cases, and converts its results to expected answers.

    Args:
        game: A function that takes the case as its only argument.
        codec: The format of the answers.
        parameter_name: The name of the user's argument that holds the cases, for error messages.
        activity: A verb such as "tabulating". If given, an error from a search gets a note that
            names the state.
    """

    def __init__(
        self,
        game: Callable[[Any], Any],
        codec: AnswerCodec,
        parameter_name: str,
        activity: str = "",
    ) -> None:
        self._game = game
        self._codec = codec
        self._parameter_name = parameter_name
        self._activity = activity

    def call_game(self, case: Any, index: int | None, original_case: Any = None) -> Any:
        """Return the game's result for `case`: a position or an answer.

        `index` is None for a generated case. If `case` is a copy, an error note shows
        `original_case` instead.
        """
        start_case()
        try:
            return self._game(case)
        except Exception as error:
            description = self._describe_case(
                case if original_case is None else original_case, index
            )
            error.add_note(f"while finding the answer or position of {description}")
            raise

    def resolve_answer(self, result: Any, case: Any, index: int | None) -> OracleAnswer:
        """Convert a `result` of `call_game` to an answer, solving it if it is a position."""
        codec = self._codec
        if isinstance(result, Position) and codec.value_type:
            first_player = codec.select_first_player(result.turn)
            expected = self._compute_position_value(result)
            if expected is None:
                expected = codec.get_draw_answer(first_player)
            return OracleAnswer(result, expected, first_player)
        if codec.is_ambiguous(result):
            raise ValueError(
                f"{self._describe_result(result, case, index)} which is ambiguous where the "
                f"answers are {codec.expected_description}; give a position, or a bool that is "
                "True where the player to move wins"
            )
        if (expected := codec.parse_value(result)) is INVALID_ANSWER:
            raise self.make_invalid_result_error(result, case, index)
        return OracleAnswer(None, expected)

    def make_invalid_result_error(self, result: Any, case: Any, index: int | None) -> TypeError:
        expected = self._codec.describe_expected_game_result()
        message = f"{self._describe_result(result, case, index)} but it must give {expected}"
        if isinstance(result, Iterable) and not isinstance(result, str | bytes | Position):
            message += ". If game is a rule that returns the next states, wrap it: Game(moves)"
        return TypeError(message)

    def make_unsupported_draw_error(self, result: Any, case: Any, index: int | None) -> TypeError:
        return TypeError(
            f"{self._describe_result(result, case, index)} but the judge has no word for a draw; "
            "give Problem a third word in answers"
        )

    def add_state_note(self, error: Exception, position: Position) -> None:
        if self._activity:
            label = make_adapter(position).format_label()
            error.add_note(f"while {self._activity} the state {label.text}")

    def _compute_position_value(self, position: Position) -> Any:
        try:
            return getattr(position, self._codec.value_type)()
        except Exception as error:
            self.add_state_note(error, position)
            if isinstance(error, StopIteration):
                raise convert_stop_iteration(error) from error
            raise

    def _describe_result(self, result: Any, case: Any, index: int | None) -> str:
        return f"game gave {format_repr(result)} for {self._describe_case(case, index)},"

    def _describe_case(self, case: Any, index: int | None) -> str:
        location = "the case" if index is None else f"{self._parameter_name}[{index}],"
        return f"{location} {format_repr(case, 60)}"
