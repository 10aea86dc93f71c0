"""An in-process solution: a Python function, or a class with one method, as on LeetCode."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player
from lastmove._base.validation.signatures import wrap_unpacking_required_args
from lastmove._check.failures import BatchFailure, make_wrong_answer_failure
from lastmove._check.languages.python_driver import (
    C_RECURSION_LIMIT_MESSAGE,
    is_c_recursion_limit_error,
)
from lastmove._problems.spec import Case, ProblemSpec

# Each level of a memoized recursion uses up to four frames. A much higher limit could overflow the
# C stack, which for Python 3.11 on Windows is only 2 MB and has no overflow check.
_MAX_FRAMES = 4_200 if sys.platform == "win32" and sys.version_info < (3, 12) else 10_000
# Bounds the frame count times the length of the case, since each frame may hold a slice of it.
_MAX_ITEMS_IN_FRAMES = 50_000_000
_WINNER_TO_BOOL = {"Alice": True, "Bob": False}


class _CRecursionLimitError(Exception):
    """The solution reached the interpreter's fixed limit on recursion through C code."""


class CallableSolution:
    runs_in_subprocess = False
    stopped_early = False

    def __init__(
        self,
        function: Callable[[Any], object],
        spec: ProblemSpec,
        parse_answer: Callable[[Any, Player], Any],
    ) -> None:
        self._function = function
        self._parse_answer = parse_answer
        self._spec = spec
        self._needs_traceback = True
        """False once `find_failures_in_states` finds a failure: a report has only one traceback."""

    def find_failures(self, cases: Iterable[Case]) -> Iterator[BatchFailure]:
        return filter(None, (self.run_batch([case]) for case in cases))

    def find_failures_in_test_files(
        self, test_files: Iterable[Sequence[Case]]
    ) -> Iterator[BatchFailure]:
        return iter(())

    def find_failures_in_states(
        self, states: list[Any], expected_values: list[Any]
    ) -> Iterator[BatchFailure]:
        """The fast path of `find_failures` for a `Game`: it creates no `Case` for a pass."""
        function = self._function
        make_case = self._spec.make_solved_case
        # A winner becomes a bool, and any other value is unchanged.
        alternatives = map(_WINNER_TO_BOOL.get, expected_values, expected_values)
        for state, expected, alternative in zip(states, expected_values, alternatives, strict=True):
            try:
                actual = function(state)
            except RecursionError:
                # Retry with a higher recursion limit.
                failure = self.run_batch([make_case(state, expected)])
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                failure = self._make_crash_failure(make_case(state, expected), error)
            else:
                if actual is alternative or actual is expected:
                    continue
                if (parsed_answer := self._parse_answer(actual, "Alice")) == expected:
                    continue
                batch = [make_case(state, expected)]
                failure = make_wrong_answer_failure(batch, 0, actual, parsed_answer)
            if failure:
                self._needs_traceback = False
                yield failure

    def run_batch(self, batch: Sequence[Case]) -> BatchFailure | None:
        [case] = batch
        with self._spec.isolate_argument(case) as argument:
            try:
                actual = self._call_with_raised_recursion_limit(argument)
            except _CRecursionLimitError:
                description = self._spec.describe_case(case, 80)
                raise ValueError(
                    f"the solution cannot be judged on {description}: {C_RECURSION_LIMIT_MESSAGE}"
                ) from None
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                return self._make_crash_failure(case, error)
        if (parsed_answer := self._parse_answer(actual, case.first_player)) != case.expected:
            return make_wrong_answer_failure(batch, 0, actual, parsed_answer)
        self._spec.warnings.record_return_value(actual, case.expected, case.first_player)
        return None

    def is_order_dependent(self, failure: BatchFailure) -> bool:
        return self.run_batch(failure.batch) is None

    def iter_hints(self, failure: BatchFailure) -> Iterator[str]:
        if self._spec.has_distinct_inputs(failure.case):
            yield format_state_warning(failure.case)

    def _make_crash_failure(self, case: Case, error: BaseException) -> BatchFailure:
        """Strip internal frames from `error` and wrap it. Re-raise a `KeyboardInterrupt`."""
        if isinstance(error, KeyboardInterrupt):
            description = self._spec.describe_case(case, 80)
            error.add_note(f"while the solution was working on {description}")
            raise error
        internal_modules = (__name__, wrap_unpacking_required_args.__module__)
        user_frames = error.__traceback__
        while user_frames and user_frames.tb_frame.f_globals.get("__name__") in internal_modules:
            user_frames = user_frames.tb_next
        traceback.clear_frames(user_frames)
        BaseException.with_traceback(error, user_frames)
        if not self._needs_traceback:
            return BatchFailure([case], 0, "crash", error)
        traceback_text = "".join(traceback.format_exception(error))
        return BatchFailure([case], 0, "crash", error, logs=[("It raised:", traceback_text)])

    def _call_with_raised_recursion_limit(self, argument: Any) -> object:
        original_limit = sys.getrecursionlimit()
        length = len(argument) if isinstance(argument, list | tuple | str) else 1
        raised_limit = max(original_limit, min(_MAX_FRAMES, _MAX_ITEMS_IN_FRAMES // (length or 1)))
        sys.setrecursionlimit(raised_limit)
        try:
            return self._function(argument)
        except RecursionError as error:
            if is_c_recursion_limit_error(error):
                raise _CRecursionLimitError from None
            raise
        finally:
            # Keep a limit that the solution set itself.
            if sys.getrecursionlimit() == raised_limit:
                sys.setrecursionlimit(original_limit)


def format_state_warning(case: Case) -> str:
    return (
        f"The solution got the position's state, not the case {format_repr(case.game_input, 60)}. "
        "To give it the case, use check(solution, Problem(game, cases))."
    )


def try_wrap_callable(solution: Any, spec: ProblemSpec) -> CallableSolution | None:
    """Wrap a function, or a class or object with one public method. Otherwise return None.

    A class is instantiated again for each case.
    """

    def make_solution(name: str, function: Callable[[Any], object]) -> CallableSolution:
        if spec.is_judge_function(name):
            return CallableSolution(function, spec, spec.answers.parse_judge_return_value)
        return CallableSolution(function, spec, spec.answers.parse_value)

    needs_instance = isinstance(solution, type) and not _can_construct_from_case(solution)
    if callable(solution) and not needs_instance:
        name = getattr(solution, "__name__", "")
        return make_solution(name, spec.wrap_function(solution, "the solution"))
    cls = solution if needs_instance else type(solution)
    method_names = [
        name for name in dir(cls) if name[0] != "_" and _is_python_function(getattr(cls, name))
    ]
    if spec.function_name in method_names:
        method_names = [spec.function_name]
    if not method_names:
        return make_solution("", solution) if needs_instance else None
    if len(method_names) > 1:
        raise TypeError(
            f"{cls.__name__} has the methods {', '.join(method_names)}; "
            f"pass the one to check, as in {cls.__name__}().{method_names[0]}"
        )

    def call_method(case: Any) -> object:
        instance = solution() if needs_instance else solution
        return spec.wrap_function(getattr(instance, method_names[0]), "the solution")(case)

    return make_solution(method_names[0], call_method)


def _is_python_function(value: Any) -> bool:
    return callable(value) and hasattr(inspect.unwrap(value), "__code__")


def _can_construct_from_case(cls: type) -> bool:
    try:
        inspect.signature(cls).bind(None)
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)  # A built-in class may have no signature.
    return True
