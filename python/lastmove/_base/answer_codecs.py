"""Parses and formats the answer to a case. All parsing of answers is in this module."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias, get_args

from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player, get_opponent
from lastmove._base.validation.scalars import unwrap_numpy_scalar

Value: TypeAlias = Literal["winner", "length", "grundy"]

INVALID_ANSWER = object()
_WINNERS = ("Alice", "Bob", None)
_WINNER_BY_NAME: dict[str, str | None] = {"alice": "Alice", "bob": "Bob"}
_WINNER_BY_BOOL_TEXT: dict[str, str | None] = {"true": "Alice", "false": "Bob"}
_OUTCOME_BY_NAME = _WINNER_BY_NAME | {"draw": None}
_BOOL_BY_DIGIT = {"1": True, "0": False}


class AnswerCodec(ABC):
    """Each `parse_` method returns the canonical answer, or `INVALID_ANSWER`.

    `first_player` is the winner that True, or the judge's first word, denotes.
    """

    value_type: str
    """The name of the position method that returns the expected answer, or "" if none does."""
    expected_description: str
    min_distinct_count = 2
    """The minimum number of distinct answers in a balanced set of cases."""

    @abstractmethod
    def parse_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        """Parses the return value of a Python function."""

    def parse_printed_text(self, word: str, first_player: Player = "Alice") -> Any:
        """Parses one answer from a program's output."""
        return self.parse_value(word, first_player)

    def parse_judge_return_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        """Parses the return value of the function that a judge calls, in any language."""
        return self.parse_value(answer, first_player)

    def format_answer(self, expected: Any, first_player: Player = "Alice") -> str | None:
        """Returns None for a draw that the judge has no word for."""
        return None if expected is None else str(expected)

    def split_output(self, output: str, expected: Sequence[Any]) -> list[str]:
        """Splits a program's `output` into one string per answer."""
        return output.split()

    def select_first_player(self, mover: Player) -> Player:
        return mover

    def get_draw_answer(self, first_player: Player) -> Any:
        return None

    def is_ambiguous(self, answer: Any) -> bool:
        return False

    def describe_expected_game_result(self) -> str:
        return f"a position or the {self.value_type}: {self.expected_description}"


class WinnerCodec(AnswerCodec):
    """Answers are "Alice", "Bob" or None. With `words`, a program must print the judge's own."""

    value_type = "winner"

    def __init__(self, words: Sequence[str] = ()) -> None:
        self._word_by_winner = dict(zip(_WINNERS, words or _WINNERS[:2], strict=False))
        # Reversed, so that a word for both a draw and a player maps to the player.
        winner_by_word = {
            _normalize_text(word): winner for winner, word in reversed(self._word_by_winner.items())
        }
        self._winner_by_word = winner_by_word if words else _WINNER_BY_NAME | _WINNER_BY_BOOL_TEXT
        self._draw_winner = winner_by_word[_normalize_text(words[2])] if len(words) > 2 else None
        self._has_phrases = any(len(word.split()) > 1 for word in words)
        self._has_numbers = any(word.isdigit() for word in words)
        self.min_distinct_count = len(winner_by_word)
        self.expected_description = (
            " or ".join(dict.fromkeys(words)) if words else "Alice, Bob, True or False"
        )

    def parse_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        answer = unwrap_numpy_scalar(answer)
        if isinstance(answer, bool):
            return first_player if answer else get_opponent(first_player)
        if answer is None:
            return self.get_draw_answer(first_player)
        word = _normalize_answer(answer)
        for winner_by_word in (self._winner_by_word, _WINNER_BY_BOOL_TEXT):
            if word in winner_by_word:
                return _swap_if_bob_is_first(first_player, winner_by_word[word])
        return (
            self.get_draw_answer(first_player)
            if word == "draw"
            else _WINNER_BY_NAME.get(word, INVALID_ANSWER)
        )

    def parse_printed_text(self, word: str, first_player: Player = "Alice") -> Any:
        if (word := _normalize_text(word)) not in self._winner_by_word:
            return INVALID_ANSWER
        return _swap_if_bob_is_first(first_player, self._winner_by_word[word])

    def parse_judge_return_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        word = _normalize_answer(unwrap_numpy_scalar(answer))
        if word in self._winner_by_word:
            return self.parse_printed_text(word, first_player)
        # LeetCode accepts 1 and 0 as bools. That is ambiguous if the judge's words are numbers.
        return self.parse_value(
            answer if self._has_numbers else _BOOL_BY_DIGIT.get(word, answer), first_player
        )

    def format_answer(self, expected: Any, first_player: Player = "Alice") -> str | None:
        return self._word_by_winner.get(_swap_if_bob_is_first(first_player, expected))

    def split_output(self, output: str, expected: Sequence[Any]) -> list[str]:
        if self._has_phrases:
            return [line for line in output.splitlines() if line.strip()]
        return output.split()

    def select_first_player(self, mover: Player) -> Player:
        """Returns `mover`, or "Alice" if the judge's words are the players' names."""
        return "Alice" if _WINNER_BY_NAME.items() <= self._winner_by_word.items() else mover

    def get_draw_answer(self, first_player: Player) -> Any:
        """The judge may count a draw as a win."""
        return _swap_if_bob_is_first(first_player, self._draw_winner)

    def is_ambiguous(self, answer: Any) -> bool:
        """Whether `answer` is a player's name, and also the judge's word for another outcome."""
        name = _WINNER_BY_NAME.get(_normalize_text(answer)) if isinstance(answer, str) else None
        return name is not None and self.parse_value(answer) != name

    def describe_expected_game_result(self) -> str:
        return (
            f"{super().describe_expected_game_result()}, or a bool. For a score, use answers=None"
        )

    def swaps_player_names(self, first_player: Player) -> bool:
        """Whether the judge uses one player's name for a win of the other."""
        return any(self.parse_value(name, first_player) != name for name in ("Alice", "Bob"))


class WinnerOrScoreCodec(WinnerCodec):
    """Also accepts an integer score, which the function passed to `table` may return."""

    def parse_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        return int(answer) if _is_integer(answer) else super().parse_value(answer, first_player)

    def describe_expected_game_result(self) -> str:
        return "a position, a bool, 'Alice', 'Bob', 'Draw' or an integer"


class IntegerCodec(AnswerCodec):
    """Answers are lengths or Grundy values. None is the length of a draw."""

    expected_description = "an integer"

    def __init__(self, value_type: str) -> None:
        self.value_type = value_type

    def parse_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        if answer is None and self.value_type == "length":
            return None
        is_digits = isinstance(answer, str) and re.fullmatch(r"[+-]?[0-9]{1,4000}", answer)
        return int(answer) if is_digits or _is_integer(answer) else INVALID_ANSWER


class TextCodec(AnswerCodec):
    """Answers are integers or text, and are compared word by word."""

    value_type = ""
    expected_description = "an integer or text"

    def parse_value(self, answer: Any, first_player: Player = "Alice") -> Any:
        if not isinstance(answer := unwrap_numpy_scalar(answer), str):
            return int(answer) if _is_integer(answer) else INVALID_ANSWER
        text = " ".join(answer.split())
        return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,3999}", text) else text

    def split_output(self, output: str, expected: Sequence[Any]) -> list[str]:
        """Each case consumes as many words as its expected answer has."""
        words = output.split()
        texts = []
        start = 0
        for word_count in (len(str(answer).split()) for answer in expected):
            if start < len(words) or not word_count:
                texts.append(" ".join(words[start : start + word_count]))
            start += word_count
        return [*texts, *words[start:]]

    def describe_expected_game_result(self) -> str:
        return f"{self.expected_description}, since answers is None"


def select_answer_codec(value: object, winner_codec: AnswerCodec) -> AnswerCodec:
    """Validates the `value` argument of `table` and `check`, and returns its codec."""
    if not isinstance(value, str) or value not in get_args(Value):
        raise ValueError(
            f"value is {format_repr(value)}, but it must be 'winner', 'length' or 'grundy'"
        )
    return winner_codec if value == "winner" else IntegerCodec(value)


def parse_outcome(answer: Any) -> Any:
    """Parses a terminal result of `over`. A bool is invalid: it might only mean "game over"."""
    if not isinstance(answer, str):
        return INVALID_ANSWER
    return _OUTCOME_BY_NAME.get(_normalize_text(answer), INVALID_ANSWER)


def parse_over_result(answer: Any, state: Any) -> Player | None:
    winner: Player | None = parse_outcome(answer)
    if winner is INVALID_ANSWER:
        raise TypeError(
            f"over gave {format_repr(answer)} for the state {format_repr(state)}, "
            "but it must give None while play goes on, or 'Alice', 'Bob' or 'Draw'"
        )
    return winner


def _swap_if_bob_is_first(first_player: Player, winner: Any) -> Any:
    """Converts `winner` between absolute names and those in which Alice is `first_player`."""
    return get_opponent(winner) if winner and first_player == "Bob" else winner


def _is_integer(answer: Any) -> bool:
    answer = unwrap_numpy_scalar(answer)
    return isinstance(answer, Integral) and not isinstance(answer, bool)


def _normalize_answer(answer: Any) -> str:
    if isinstance(answer, str):
        return _normalize_text(answer)
    return format_repr(answer).casefold() if isinstance(answer, int) else ""


def _normalize_text(word: str) -> str:
    return " ".join(word.split()).casefold()
