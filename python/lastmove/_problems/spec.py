"""Problem specs: the cases of a game, their serialization, and how a solution is called."""

import itertools
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

from lastmove._base.analysis.performance_warnings import UNWATCHED_CONDITION
from lastmove._base.answer_codecs import AnswerCodec, WinnerCodec, select_answer_codec
from lastmove._base.output.formatting import Label, format_repr, make_repr_label
from lastmove._base.players import Player
from lastmove._base.validation.signatures import wrap_unpacking_required_args
from lastmove._core import invalidate_all_caches
from lastmove._games.batch_evaluation import (
    EvaluatedBatch,
    evaluate_in_batches,
    get_batch_evaluator,
)
from lastmove._games.oracle import Oracle, OracleAnswer
from lastmove._games.position import Position, make_adapter
from lastmove._games.states import to_hashable, validate_game_and_states
from lastmove._games.user_game import find_unwatched_games, has_default_game_call
from lastmove._problems.answer_warnings import AnswerWarnings
from lastmove._problems.help_text import HelpText
from lastmove._problems.input_formats import DEFAULT_MAX_CASES, CountPrefixedFormat, InputFormat
from lastmove._problems.shrink_passes import GetCurrent, TryCandidate

_SAMPLE_CASE_COUNT = 5


@dataclass(eq=False, slots=True)  # frozen=True would triple the cost of construction.
class Case:
    """A test case with its expected answer."""

    solution_input: Any
    """The value passed to the solution."""
    game_input: Any
    """The value passed to the game."""
    position: Position | None
    expected: Any
    first_player: Player = "Alice"
    """The player whose win is denoted by True, or by the judge's first answer."""
    size: int = 0
    """The `size` passed to `generate`, or 0 if the case was not generated."""


class ProblemSpec:
    """The base spec, for any game. A solution receives the state of each case's position.

    It has no default cases and no input format, so it can check only Python callables.
    """

    help_text = HelpText()
    function_name = ""
    """The name of the function that the judge calls, or "" if it runs a program."""
    max_size = 0
    """The largest size for `draw_case`, or 0 if cases are not generated."""
    explicit_cases: Sequence[Any] | None = None

    def __init__(
        self, game: Any, answers: AnswerCodec, *, compare_return_values: bool = False
    ) -> None:
        self.game = game
        self.answers = answers
        self.warnings = AnswerWarnings(answers, compare_return_values=compare_return_values)
        self.oracle = Oracle(self._make_game_caller(), answers, "cases")

    @property
    def has_state_cases(self) -> bool:
        """Whether `game` is a `Game`, whose cases are the states of its positions."""
        return has_default_game_call(self.game)

    def solve_cases(self, values: Iterable[Any]) -> Iterator[Case]:
        """Compute the expected answer of each value lazily. A `Case` is passed through."""
        validate_game_and_states(self.game, values, "cases")
        return (
            game_input if type(game_input) is Case else self._solve_case(game_input, index)
            for index, game_input in enumerate(values)
        )

    def solve_in_batches(self, values: Iterable[Any]) -> Iterator[EvaluatedBatch] | None:
        """Return batches of states with their answers, or None if `solve_cases` is as fast."""
        if evaluator := get_batch_evaluator(self.game, values, self.answers.value_type):
            return evaluate_in_batches(evaluator, iter(values), self.oracle)
        return None

    def make_solved_case(self, state: Any, expected: Any) -> Case:
        """Build a case from `solve_in_batches`. A query would scan the rule's data again."""
        position = self.game(state)
        return Case(position.state, state, position, expected)

    def generate_default_phases(self, seed: int) -> list[Iterable[Any]]:
        """Return the default cases, grouped into phases, smallest first."""
        raise TypeError(
            f"game is {format_repr(self.game)}, but only Divisor, Piles and a Problem have "
            "default cases; for a Game or a function, pass some, such as cases=range(100)"
        )

    def count_default_cases(self, seed: int) -> int:
        """Count the cases of all default phases."""
        return sum(1 for phase in self.generate_default_phases(seed) for _ in phase)

    def draw_case(self, rng: random.Random, size: int) -> Case:
        """Generate a random case of `size`. Requires `max_size` > 0."""
        raise NotImplementedError

    def as_judge_spec(self) -> "JudgeSpec":
        raise TypeError(
            "this game has no contest input for a program; pass a function, or use Problem"
        )

    def as_raw_case_spec(self) -> "ProblemSpec":
        """Return a spec whose solution receives each case itself, not its position's state."""
        return RawCaseSpec(self.game, self.answers)

    @contextmanager
    def open_position(self, case: Case) -> Iterator[Position | None]:
        """Yield the position of `case`, valid inside the block, or None if its answer changed.

        `case` must have a position.
        """
        with self._solve_again(case) as answer:
            yield answer.position if answer and answer.expected == case.expected else None

    def validate_expected(self, case: Case) -> None:
        """Raise ValueError if `case.expected` is a stale result of a Game with watch=False."""
        if not (games := find_unwatched_games(case.position)):
            return
        invalidate_all_caches()
        with self._solve_again(case) as answer:
            is_same_game = answer and games & find_unwatched_games(answer.position)
        if answer and is_same_game and answer.expected != case.expected:
            raise ValueError(
                f"the solution cannot be judged on {self.describe_case(case, 80)}: "
                f"a Game with watch=False gave {case.expected!r}, "
                f"but a new search gives {answer.expected!r}. "
                f"Remove watch=False, or {UNWATCHED_CONDITION}"
            )

    def _solve_again(self, case: Case) -> AbstractContextManager[OracleAnswer | None]:
        """Call `game` on `case` again, since that call may also set data that its rule reads.

        The context value is None if the call raises or returns a different position, as when the
        first call consumed the case.
        """
        with suppress(Exception):
            is_consumed = isinstance(case.game_input, Iterator)
            result = case.position if is_consumed else self.oracle.call_game(case.game_input, None)
            answer = self.oracle.resolve_answer(result, case.game_input, None)
            if _format_without_addresses(answer.position) == _format_without_addresses(
                case.position
            ):
                return nullcontext(answer)
        return nullcontext()

    def make_label(self, case: Case, width: int) -> Label:
        assert case.position
        return make_adapter(case.position).format_label(width)

    def describe_case(self, case: Case, width: int) -> str:
        assert case.position
        return make_adapter(case.position).format_name(width)

    def format_full_case(self, case: Case) -> tuple[str, str]:
        """Return a description and the full text of a case that is too large to print."""
        return "The whole state", repr(case.solution_input)

    def has_distinct_inputs(self, case: Case) -> bool:
        """Whether `case.solution_input` differs from the case that the user passed."""
        if case.game_input is case.solution_input or isinstance(self.game, type):
            return False
        return (
            not isinstance(case.game_input, Iterator)
            and to_hashable(case.game_input) != case.solution_input
        )

    def isolate_argument(self, case: Case) -> AbstractContextManager[Any]:
        """Return a context manager for a solution's argument, valid for one call."""
        return nullcontext(case.solution_input)

    def wrap_function(self, function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
        """Adapt `function` to take the value of `isolate_argument` as its only argument."""
        return wrap_unpacking_required_args(function, name)

    def is_judge_function(self, name: str) -> bool:
        """Whether the return values of the function `name` are parsed as the judge parses them."""
        return normalize_function_name(name) == normalize_function_name(self.function_name) != ""

    def compute_sort_key(self, value: Any) -> tuple[Any, ...]:
        """Return a key that sorts the simplest case first."""
        return ()

    def shrink_case(self, get_current: GetCurrent, try_candidate: TryCandidate) -> None:
        """Call `try_candidate` on values simpler than `get_current()`.

        The candidates stay within the bounds of the default cases.
        """

    def _make_game_caller(self) -> Callable[[Any], Any]:
        return self.wrap_function(self.game, "game")

    def _solve_case(self, game_input: Any, index: int | None) -> Case:
        return self.make_case(self.oracle.call_game(game_input, index), game_input, index)

    def make_case(self, result: Any, game_input: Any, index: int | None) -> Case:
        """Build the case for `game_input` from `result`, the return value of `game`."""
        if not isinstance(result, Position):
            raise TypeError(
                f"game gave {format_repr(result)} for the case {format_repr(game_input, 60)}, but "
                "a position is expected. If it gives both positions and answers, use Problem(game, "
                "cases)"
            )
        answer = self.oracle.resolve_answer(result, game_input, index)
        return Case(result.state, game_input, result, answer.expected, answer.first_player)


class RawCaseSpec(ProblemSpec):
    """A spec whose solution receives the same input as the game."""

    def as_raw_case_spec(self) -> ProblemSpec:
        return self

    def make_label(self, case: Case, width: int) -> Label:
        return make_repr_label(case.solution_input, width)

    def describe_case(self, case: Case, width: int) -> str:
        return f"the case {self.make_label(case, width).text}"

    def _solve_case(self, game_input: Any, index: int | None) -> Case:
        case = super()._solve_case(game_input, index)
        return (
            case if isinstance(game_input, Iterator) else replace(case, solution_input=game_input)
        )


class JudgeSpec(ProblemSpec, ABC):
    """A spec with an input format, which is needed to check programs and to export tests."""

    input_format: InputFormat

    @abstractmethod
    def serialize_case(self, case: Case) -> str:
        """Format `case` as contest input."""

    @abstractmethod
    def describe_coverage(self) -> str:
        """Describe the cases that `check` tests when it is given no `cases`."""

    def compute_input_length(self, case: Case) -> int:
        """Return the length of the longest list or string in `case`, or 1."""
        return 1

    def as_judge_spec(self) -> "JudgeSpec":
        return self

    def get_check_input_format(self) -> InputFormat:
        return self.input_format

    def can_accept_any_function(self) -> bool:
        """Whether a solution may be either a program or a function of any name."""
        return False

    def solve_explicit_cases(self, seed: int) -> Iterator[Case]:
        """Solve `explicit_cases` and the default phases: all cases not from `draw_case`."""
        return self.solve_cases(
            itertools.chain(self.explicit_cases or (), *self.generate_default_phases(seed))
        )

    def make_sample_batch(self) -> list[Case]:
        """Return a few small cases that fit in one input."""
        count = min(_SAMPLE_CASE_COUNT, self.input_format.max_cases)
        cases = list(itertools.islice(self.solve_explicit_cases(0), count))
        return cases or [self.draw_case(random.Random(0), 1)]

    def format_input(self, batch: Sequence[Case], input_format: InputFormat | None = None) -> str:
        return (input_format or self.input_format).join_cases(list(map(self.serialize_case, batch)))

    def format_expected_answer(self, case: Case) -> str:
        if (answer_text := self.answers.format_answer(case.expected, case.first_player)) is None:
            raise ValueError(
                f"{self.describe_case(case, 80)} is a draw, but the judge has no word for one; "
                "give Problem a third word in answers"
            )
        return answer_text


class BuiltInSpec(JudgeSpec):
    """The spec of a built-in game, which has default cases and a name on the command line."""

    game: Any
    accepts_list_syntax = False

    def __init__(self, value: str = "winner") -> None:
        super().__init__(type(self).game, select_answer_codec(value, WinnerCodec()))

    @abstractmethod
    def generate_default_phases(self, seed: int) -> list[Iterable[Any]]:
        """Return the phases. The first has every case up to some size, simplest first."""

    @abstractmethod
    def make_position(self, numbers: list[int]) -> Position:
        """Build the position from the command-line arguments `numbers`."""

    @abstractmethod
    def make_move(self, numbers: list[int]) -> Any:
        """Build a move from the `numbers` that a player entered. None if their count is wrong."""

    def as_raw_case_spec(self) -> ProblemSpec:
        return self

    def get_check_input_format(self) -> InputFormat:
        """Use small batches, so that a slow solution can meet the timeout of each run."""
        return CountPrefixedFormat(DEFAULT_MAX_CASES)

    def can_accept_any_function(self) -> bool:
        return bool(self.function_name)

    def format_full_case(self, case: Case) -> tuple[str, str]:
        return "The input, in contest format,", self.format_input([case])


def _format_without_addresses(position: Position | None) -> str:
    """Return `repr(position)` without memory addresses, which differ for rebuilt objects."""
    return re.sub(r" at 0x\w+", "", repr(position))


def normalize_function_name(name: str) -> str:
    """Remove underscores and case, so that snake_case and camelCase names compare equal."""
    return name.replace("_", "").lower()
