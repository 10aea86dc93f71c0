"""The spec of a user-defined `Problem`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import Any

from lastmove._base.answer_codecs import AnswerCodec, select_answer_codec
from lastmove._base.output.formatting import Label, make_repr_label
from lastmove._base.validation.signatures import (
    wrap_unpacking_all_args,
    wrap_unpacking_required_args,
)
from lastmove._games.oracle import OracleAnswer
from lastmove._games.user_game import has_default_game_call
from lastmove._problems.argument_types import convert_to_arguments
from lastmove._problems.case_isolation import (
    CaseSnapshot,
    CaseSnapshotter,
    isolate_case,
    measure_case,
    unwrap_case,
)
from lastmove._problems.case_serialization import (
    compute_case_length,
    convert_lists_to_tuples,
    format_write_result,
    serialize_arguments,
    serialize_as_line,
)
from lastmove._problems.help_text import USER_PROBLEM_HELP
from lastmove._problems.input_formats import InputFormat
from lastmove._problems.spec import Case, JudgeSpec, RawCaseSpec
from lastmove._tables.formula.formula import Formula, wrap_collecting_warnings


@dataclass(frozen=True)
class ProblemConfig:
    """The validated arguments of a `Problem`."""

    game: Any
    cases: list[Any]
    """The results of `CaseSnapshotter` for the explicit cases."""
    write: Callable[..., object] | None
    answers: AnswerCodec
    input_format: InputFormat
    function_name: str
    generate: Any
    max_size: int


class UserSpec(RawCaseSpec, JudgeSpec):
    """The spec of a `Problem`. Each check or export creates a new instance."""

    help_text = USER_PROBLEM_HELP
    explicit_cases: list[Any]

    def __init__(self, config: ProblemConfig, value: str) -> None:
        self.explicit_cases = config.cases
        self.input_format = config.input_format
        self.function_name = config.function_name
        self.max_size = config.max_size
        self._generate = config.generate
        default_write = serialize_arguments if self.function_name else serialize_as_line
        self._write = self.wrap_function(config.write, "write") if config.write else default_write
        self.snapshot_case = CaseSnapshotter(config.game)
        answers = select_answer_codec(value, config.answers)
        super().__init__(config.game, answers, compare_return_values=bool(self.function_name))

    def solve_cases(self, values: Iterable[Any]) -> Iterator[Case]:
        """Solve `explicit_cases` in batches, since each `Game` query scans its rule's data."""
        can_batch = (
            values is self.explicit_cases
            and has_default_game_call(self.game)
            and self.answers.value_type
        )
        # Isolating a CaseSnapshot installs attributes that the rule may read.
        if can_batch and CaseSnapshot not in map(type, values):
            states = list(map(convert_lists_to_tuples, values))
            if batches := super().solve_in_batches(states):
                expected = chain.from_iterable(batch_values for _, batch_values in batches)
                return map(self._make_explicit_case, values, states, expected)
        return super().solve_cases(values)

    def solve_explicit_cases(self, seed: int) -> Iterator[Case]:
        return self.solve_cases(self.explicit_cases)

    def generate_default_phases(self, seed: int) -> list[Iterable[Any]]:
        return []

    def count_default_cases(self, seed: int) -> int:
        return len(self.explicit_cases)

    def solve_in_batches(self, values: Iterable[Any]) -> None:
        return None

    def draw_case(self, rng: Random, size: int) -> Case:
        if (game_input := self._generate(rng, size)) is None:
            raise TypeError("generate gave None, but it must return a case")
        return replace(self._solve_case(game_input, None), size=size)

    def isolate_argument(self, case: Case) -> AbstractContextManager[Any]:
        if not self.function_name:
            return isolate_case(case.game_input)
        arguments = convert_to_arguments(case.solution_input)
        if isinstance(case.solution_input, tuple):
            return nullcontext(tuple(arguments))
        return nullcontext(arguments[0])

    @contextmanager
    def _solve_again(self, case: Case) -> Iterator[OracleAnswer]:
        """Rebuild the position, whose rule may read attributes that `isolate_case` installs."""
        with isolate_case(case.game_input) as case_copy:
            result = self.oracle.call_game(case_copy, None)
            yield self.oracle.resolve_answer(result, case.solution_input, None)

    def has_distinct_inputs(self, case: Case) -> bool:
        return False

    def make_label(self, case: Case, width: int) -> Label:
        with isolate_case(case.game_input) as case_copy:
            return make_repr_label(case_copy, width)

    def wrap_function(self, function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
        if isinstance(function, Formula) and function._has_single_field():  # noqa: SLF001
            return function
        if self.function_name:
            return wrap_unpacking_all_args(function, name)
        return wrap_unpacking_required_args(function, name)

    def is_judge_function(self, name: str) -> bool:
        return bool(self.function_name)

    def serialize_case(self, case: Case) -> str:
        with isolate_case(case.game_input) as case_copy:
            return format_write_result(self._write(case_copy), case.solution_input)

    def compute_input_length(self, case: Case) -> int:
        return compute_case_length(case.solution_input)

    def compute_sort_key(self, value: Any) -> tuple[int, int]:
        return measure_case(value)

    def describe_coverage(self) -> str:
        parts = ["the problem's own cases"] if self.explicit_cases else []
        if self.max_size:
            parts.append(f"generated cases of sizes from 1 to {self.max_size:,}")
        return ", and ".join(parts)

    def _make_game_caller(self) -> Callable[[Any], Any]:
        game = self.game
        if has_default_game_call(game):
            return lambda case: game(convert_lists_to_tuples(case))
        return wrap_collecting_warnings(
            self.wrap_function(game, "game"), self.warnings.formula_warnings
        )

    def _make_explicit_case(self, game_input: Any, state: Any, expected: Any) -> Case:
        if expected is None:
            expected = self.answers.get_draw_answer("Alice")
        return Case(game_input, game_input, self.game(state), expected)

    def _solve_case(self, game_input: Any, index: int | None) -> Case:
        game_input = self.snapshot_case(game_input)
        with isolate_case(game_input) as case_copy:
            result = self.oracle.call_game(case_copy, index, unwrap_case(game_input))
            return self.make_case(result, game_input, index)

    def make_case(self, result: Any, game_input: Any, index: int | None) -> Case:
        solution_input = unwrap_case(game_input)
        position, expected, first_player = self.oracle.resolve_answer(result, solution_input, index)
        is_unsupported_draw = position is None and self.answers.format_answer(expected) is None
        if is_unsupported_draw and (error := self._make_draw_error(result, solution_input, index)):
            raise error
        return Case(solution_input, game_input, position, expected, first_player)

    def _make_draw_error(self, result: Any, case: Any, index: int | None) -> TypeError | None:
        # None may mean a missing return statement, not a draw.
        if result is None:
            return self.oracle.make_invalid_result_error(result, case, index)
        return self.oracle.make_unsupported_draw_error(result, case, index)
