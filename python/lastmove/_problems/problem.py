"""`Problem`: a game with the input format, answers and limits of a contest problem."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import length_hint
from random import Random
from typing import Any, SupportsIndex

from lastmove._base.answer_codecs import TextCodec, WinnerCodec
from lastmove._base.output.formatting import format_count, format_repr
from lastmove._base.public_api import PublicClassMeta
from lastmove._base.validation.scalars import convert_to_int
from lastmove._base.validation.signatures import validate_case_function, validate_function
from lastmove._core import LimitError
from lastmove._games.states import validate_game_and_states
from lastmove._problems.argument_types import convert_to_arguments, infer_argument_types
from lastmove._problems.case_isolation import CaseSnapshotter, unwrap_case
from lastmove._problems.export import export_tests
from lastmove._problems.input_formats import (
    DEFAULT_MAX_CASES,
    DEFAULT_MAX_TOTAL,
    CountPrefixedFormat,
    InputFormat,
    SentinelFormat,
)
from lastmove._problems.user_spec import ProblemConfig, UserSpec

_MAX_CASES = 10_000_000
_MAX_CASES_PER_INPUT = 1_000_000
# The constructor validates the argument types of this many cases, to report a mistake early.
_PREVALIDATED_CASE_COUNT = 100


class Problem(metaclass=PublicClassMeta):
    """A contest problem: its input format, its answers and its limits. Use it with `check`.

    Args:
        game: A function from a case to a position, or to the answer itself.
        cases: Your own cases.
        write: A function from a case to its input text, or to a list of lines. By default, a
            tuple or list is written as its items on one line.
        answers: The judge's words for a win of the first player, of the second, and perhaps for
            a draw. None means that the answer is an integer or text.
        counted: Whether an input starts with the number of cases. If not, it is one case.
        end: With `counted=False`, an input has several cases and then this line, such as "0 0".
            With "", they run to the end of the file.
        function: The name of the function that the judge calls, as on LeetCode.
        generate: `generate(rng, size)` returns a random case of that size.
        max_size: The largest size for `generate`.
        max_cases: The maximum number of cases in one input.
        max_total: The maximum total length of the cases in one input.

    Raises:
        TypeError, ValueError: An argument is invalid, or there are no cases.
        LimitError: There are over 10**7 cases, or `max_cases` is over 10**6.

    >>> nim = Problem(lambda a, b: a != b, [(1, 1), (1, 2)], answers=("Yes", "No"))
    >>> check(lambda a, b: "no" if a == b else "yes", nim)
    2
    """

    __slots__ = ("_config", "_options")

    def __init__(
        self,
        game: Callable[..., object],
        cases: Iterable[Any] = (),
        *,
        write: Callable[..., object] | None = None,
        answers: Sequence[str] | None = ("Alice", "Bob"),
        counted: bool = True,
        end: str | None = None,
        function: str | None = None,
        generate: Callable[[Random, int], Any] | None = None,
        max_size: SupportsIndex | None = None,
        max_cases: SupportsIndex = DEFAULT_MAX_CASES,
        max_total: SupportsIndex = DEFAULT_MAX_TOTAL,
    ) -> None:
        validate_case_function(game, "game", "case")
        if write is not None:
            validate_case_function(write, "write", "case")
        explicit_cases = _collect_cases(cases, game)
        self._config = ProblemConfig(
            game=game,
            cases=explicit_cases,
            write=write,
            answers=TextCodec() if answers is None else WinnerCodec(_normalize_answers(answers)),
            input_format=_make_input_format(counted, end, function, max_cases, max_total),
            function_name=_validate_function_name(function, explicit_cases),
            generate=generate,
            max_size=_validate_max_size(generate, max_size),
        )
        if not explicit_cases and generate is None:
            raise ValueError("cases is empty and there is no generate, so nothing would be checked")
        self._options: dict[str, Any] = {
            "write": write,
            "answers": None if answers is None else tuple(answers),
            "counted": counted,
            "end": end,
            "function": function,
            "generate": generate,
            "max_size": max_size,
            "max_cases": max_cases,
            "max_total": max_total,
        }

    def export(
        self, folder: str | os.PathLike[str], *, suffix: str = ".ans", seed: SupportsIndex = 0
    ) -> int:
        """Write numbered test files, small cases first, and return how many tests there are.

        Args:
            folder: The output directory. It is created if it is missing.
            suffix: The suffix of the answer files. The inputs end in ".in".
            seed: The random seed for the generated cases.

        Raises:
            FileExistsError: One of the files exists. Then none is written.
            ValueError: The suffix is invalid, or the judge has no word for a case's draw.

        >>> Problem(Divisor, [2, 3], counted=False).export("divisor-tests")
        2
        """
        test_count, warnings = export_tests(
            make_user_spec(self), folder, suffix, convert_to_int(seed, "seed")
        )
        for warning in warnings:
            print(warning, file=sys.stderr)
        return test_count

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._config.game, list(map(unwrap_case, self._config.cases))
        return partial(type(self), **self._options), arguments

    def __repr__(self) -> str:
        max_size = self._config.max_size
        generated = f", and generated ones up to size {max_size:,}" if max_size else ""
        return f"<Problem with {format_count(len(self._config.cases), 'case')}{generated}>"


def make_user_spec(problem: Problem, value: str = "winner") -> UserSpec:
    """Create the spec of `problem` for one check or export."""
    return UserSpec(problem._config, value)  # noqa: SLF001


def _make_input_format(
    counted: object,
    end: object,
    function: object,
    max_cases: SupportsIndex,
    max_total: SupportsIndex,
) -> InputFormat:
    if counted not in (True, False):
        raise TypeError(f"counted is {format_repr(counted)}, but it must be True or False")
    total_limit = _convert_to_positive_int(max_total, "max_total")
    if (case_limit := _convert_to_positive_int(max_cases, "max_cases")) > _MAX_CASES_PER_INPUT:
        raise LimitError(
            f"max_cases is {format_repr(case_limit)}, "
            f"but it must be at most {_MAX_CASES_PER_INPUT:,}"
        )
    if end is None:
        return (
            CountPrefixedFormat(case_limit, total_limit) if counted else InputFormat(1, total_limit)
        )
    if not isinstance(end, str):
        raise TypeError(f"end is {format_repr(end)}, but it must be a line, such as '0 0', or ''")
    if counted:
        raise ValueError("end is for input that has no count of cases; pass counted=False with it")
    if function is not None:
        raise ValueError(
            f"end={format_repr(end)} and function={format_repr(function)} are mutually exclusive: "
            "end applies only to programs that read stdin"
        )
    return SentinelFormat(case_limit, total_limit, end)


def _convert_to_positive_int(number: SupportsIndex, name: str) -> int:
    if (value := convert_to_int(number, name)) < 1:
        raise ValueError(f"{name} is {format_repr(value)}, but it must be at least 1")
    return value


def _validate_max_size(generate: object, max_size: SupportsIndex | None) -> int:
    """Return `max_size` as an int, or 0 if there is no `generate`."""
    if (generate is None) != (max_size is None):
        raise TypeError("generate and max_size go together: give both, or neither")
    if max_size is None:
        return 0
    validate_function(generate, "generate", "rng", "size")
    return _convert_to_positive_int(max_size, "max_size")


def _validate_function_name(function: object, cases: list[Any]) -> str:
    """Return `function`, or "" for None. Raise if it is no name, or `cases` are not arguments."""
    if function is None:
        return ""
    error_message = (
        f"function is {format_repr(function)}, but it must be a name, such as 'canWinNim'"
    )
    if not isinstance(function, str):
        raise TypeError(error_message)
    if not function.isidentifier():
        raise ValueError(error_message)
    infer_argument_types(
        [convert_to_arguments(unwrap_case(case)) for case in cases[:_PREVALIDATED_CASE_COUNT]]
    )
    return function


def _collect_cases(cases: Iterable[Any], game: object) -> list[Any]:
    """Read `cases` into a list, each protected from mutation by `CaseSnapshotter`."""
    validate_game_and_states(list, cases, "cases")
    exceeds_length_range = length_hint(cases) > _MAX_CASES
    limited_cases = () if exceeds_length_range else itertools.islice(cases, _MAX_CASES + 1)
    stored_cases = list(map(CaseSnapshotter(game), limited_cases))
    if exceeds_length_range or len(stored_cases) > _MAX_CASES:
        raise LimitError(f"cases has more than {_MAX_CASES:,} items, the limit for a Problem")
    return stored_cases


def _normalize_answers(answers: Any) -> list[str]:
    """Validate `answers`, and return them as strings with normalized whitespace."""
    error_message = (
        f"answers is {format_repr(answers)}, but it must be two different words, "
        "and perhaps a third for a draw"
    )
    if not isinstance(answers, list | tuple) or not all(
        isinstance(word, str | int) for word in answers
    ):
        raise TypeError(error_message)
    words = [" ".join(str(word).split()) for word in answers]
    if len(words) not in (2, 3) or not all(words) or words[0].casefold() == words[1].casefold():
        raise ValueError(error_message)
    return words
