"""Tests a formula against the user's function, on states that are not in the table.

That function may mutate a board or a memo, print, or crash, so only forked children call it.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lastmove._base.output.formatting import escape_unprintable, format_count, format_repr
from lastmove._base.process.fork import can_fork, run_in_fork
from lastmove._base.process.write_guard import FileWriteError, get_landlock_abi
from lastmove._core import invalidate_all_caches
from lastmove._games.states import to_hashable
from lastmove._tables.formula.out_of_sample_messages import (
    format_counterexample_message,
    format_untested_message,
)
from lastmove._tables.formula.shapes import compute_size_key, describe_states, restore_types
from lastmove._tables.synthesis.examples import ExampleSet, try_evaluate

# The timeout of the main pass. The other timeouts are multiples of it.
_TEST_TIMEOUT_SECONDS = 1.0
# The number of evenly spaced states per strategy in the second pass, so that a slow game is tested
# on large states before the timeout.
_SPARSE_SAMPLE_SIZE = 40
# Comparing one state gives `_MATCH`, or a description of the function's result if the formula's
# differs, or None if the function gave no result.
_MATCH = ""


class TableOracle(NamedTuple):
    """The function that computed a table's values."""

    compute_value: Callable[[Any], Any]
    """Raises an exception for a state that has no value."""
    type_template: Any
    """A state with the types that `compute_value` takes."""

    def to_argument(self, state: Any) -> Any:
        """Convert the normalized `state` to the types that the user's functions take."""
        return restore_types(self.type_template, state)

    def to_table_key(self, state: Any) -> Any:
        return to_hashable(self.to_argument(state))


class OutOfSampleReport(NamedTuple):
    """The `tested` and `wrong` arguments of `Formula`. Exactly one is non-empty."""

    coverage_message: str = ""
    counterexample_message: str = ""


def run_out_of_sample_test(
    solve: Callable[[Any], Any],
    examples: ExampleSet,
    oracle: TableOracle | None,
    where: Callable[[Any], object] | None,
    value_type: str,
) -> OutOfSampleReport:
    """Compare the compiled formula `solve` with `oracle` on new states that `where` accepts."""
    if oracle is None:
        return _make_untested_report("which does not know its game")
    if where:
        # The test suppresses exceptions from `where`, so call it once here to expose a bug in it.
        where(oracle.to_argument(examples.states[-1]))
    hint = f"Test it with {_format_check_call(value_type)}"
    if not can_fork():
        return _make_untested_report(f"as this system has no fork. {hint}")
    try:
        return FormulaTester(solve, examples, oracle, where).run()
    except FileWriteError as error:
        path = str(error)
        target = f"the file {format_repr(path)}" if path else "a file"
        return _make_untested_report(
            f"as your function may change {target}, which a test might leave half written. {hint}"
        )
    except OSError as error:
        return _make_untested_report(f"as no process could start: {error.strerror}")


def _make_untested_report(reason: str) -> OutOfSampleReport:
    return OutOfSampleReport(coverage_message=format_untested_message(reason))


def _format_check_call(value_type: str) -> str:
    """The call uses `Problem`, which accepts every kind of function that `table` does."""
    if value_type == "score":
        return "check(formula, Problem(game, larger_states, answers=None))"
    value_argument = "" if value_type == "winner" else f", value={value_type!r}"
    return f"check(formula, Problem(game, larger_states){value_argument})"


class FormulaTester:
    """One run of the out-of-sample test, which finds and shrinks a counterexample."""

    def __init__(
        self,
        solve: Callable[[Any], Any],
        examples: ExampleSet,
        oracle: TableOracle,
        where: Callable[[Any], object] | None,
    ) -> None:
        self._solve = solve
        self._examples = examples
        self._oracle = oracle
        self._where = where
        self._state_generator = examples.state_generator
        self._attempted_states: set[Any] = set()
        self._matching_states: dict[Any, None] = {}
        """An ordered set, in the order of testing."""
        self._counterexamples: dict[Any, str] = {}
        """Maps each confirmed counterexample to a description of the function's result."""

    def run(self) -> OutOfSampleReport:
        batches = [
            self._filter_by_where(generate_states())
            for generate_states in self._state_generator.strategies
        ]
        sparse_batches = [batch[:: len(batch) // _SPARSE_SAMPLE_SIZE + 1] for batch in batches]
        # The formula matches the table, so a mismatch here means that the function has changed.
        if self._test_states(self._examples.states, _TEST_TIMEOUT_SECONDS / 4, clear_caches=True):
            return self._make_changed_function_report()
        self._matching_states.clear()
        try:
            # The dense pass is first: a function that memoizes bottom-up needs the states in order.
            self._test_time_sliced(batches, _TEST_TIMEOUT_SECONDS)
            self._test_time_sliced(sparse_batches, _TEST_TIMEOUT_SECONDS / 3)
            if self._counterexamples:
                self._shrink_counterexample(time.monotonic() + _TEST_TIMEOUT_SECONDS / 2)
        except FileWriteError:
            if not self._counterexamples:
                raise
        if self._counterexamples:
            return self._make_counterexample_report()
        if self._matching_states:
            state_count = format_count(len(self._matching_states), "more state")
            coverage = describe_states(list(self._matching_states), self._examples.shape)
            return OutOfSampleReport(coverage_message=f"Tested on {state_count}: {coverage}.")
        if any(batches):
            return _make_untested_report("where your function gave no answer")
        requirement = "that where= accepts" if self._where else "like its own"
        return _make_untested_report(f"as no other state {requirement} was found")

    def _test_time_sliced(self, batches: list[list[Any]], timeout_seconds: float) -> None:
        """Divide `timeout_seconds` among `batches`, so that a slow one cannot starve the rest."""
        deadline = time.monotonic() + timeout_seconds
        for index, batch in enumerate(batches):
            slice_seconds = (deadline - time.monotonic()) / (len(batches) - index)
            self._test_states(self._filter_below_counterexamples(batch), slice_seconds)

    def _filter_by_where(self, states: list[Any], trace_writes: bool = False) -> list[Any]:
        if (where := self._where) is None:
            return states

        def is_accepted(state: Any) -> bool:
            with suppress(Exception):
                return bool(where(self._oracle.to_argument(state)))
            return False

        return run_in_fork(lambda: filter(is_accepted, states), _TEST_TIMEOUT_SECONDS, trace_writes)

    def _filter_below_counterexamples(self, states: list[Any]) -> list[Any]:
        """Return the `states` that are smaller than every known counterexample."""
        if not self._counterexamples:
            return states
        size_limit = compute_size_key(self._find_smallest_counterexample())
        return [state for state in states if compute_size_key(state) < size_limit]

    def _shrink_counterexample(self, deadline: float) -> None:
        while True:
            shrunk_states = self._state_generator.shrink_state(self._find_smallest_counterexample())
            candidates = self._filter_by_where(list(shrunk_states))
            if not self._test_states(candidates, deadline - time.monotonic()):
                return

    def _find_smallest_counterexample(self) -> Any:
        return min(self._counterexamples, key=compute_size_key)

    def _test_states(
        self, states: list[Any], timeout_seconds: float, clear_caches: bool = False
    ) -> bool:
        """Test `states` in order, and return True as soon as a counterexample is recorded.

        With `clear_caches`, each child first discards the cached results of all games.
        """
        deadline = time.monotonic() + timeout_seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            if self._attempted_states.issuperset(states):
                break
            # A new child lacks the previous child's memo, so it replays the matching states.
            child_states = [
                state
                for state in states
                if state in self._matching_states or state not in self._attempted_states
            ]
            results = self._compare_in_child(child_states, remaining_seconds, clear_caches)
            self._attempted_states.update(results)
            self._matching_states.update(
                (state, None) for state, result in results.items() if result == _MATCH
            )
            mismatched_state = next((state for state, result in results.items() if result), None)
            if mismatched_state is None:
                break
            # An earlier exception in that child may have corrupted the function's mutable data.
            confirmation = self._confirm_mismatch(mismatched_state, clear_caches)
            if confirmation == _MATCH:
                self._matching_states[mismatched_state] = None
            elif confirmation is not None:
                self._counterexamples[mismatched_state] = confirmation
                return True
        return False

    def _confirm_mismatch(self, state: Any, clear_caches: bool) -> str | None:
        """Compare `state` alone in a new child.

        If that gives no result, retry after the matching states: the function may exceed the
        recursion limit unless its memo holds them.
        """
        # A denied file write may have changed the result of the function or of `where`. With
        # `trace_writes`, such a write raises FileWriteError.
        trace_writes = get_landlock_abi() > 0
        if trace_writes and not clear_caches:
            self._filter_by_where([state], trace_writes)
        timeout_seconds = 2 * _TEST_TIMEOUT_SECONDS
        for states in ([state], [*self._matching_states, state]):
            results = self._compare_in_child(states, timeout_seconds, clear_caches, trace_writes)
            if (result := results.get(state)) is not None:
                return result
        return None

    def _compare_in_child(
        self,
        states: list[Any],
        timeout_seconds: float,
        clear_caches: bool,
        trace_writes: bool = False,
    ) -> dict[Any, str | None]:
        results = run_in_fork(
            lambda: self._compare_states(states, clear_caches), timeout_seconds, trace_writes
        )
        return dict(results)

    def _compare_states(
        self, states: list[Any], clear_caches: bool
    ) -> Iterator[tuple[Any, str | None]]:
        """Yield each state with its comparison result (see `_MATCH`), up to the first mismatch."""
        if clear_caches:
            invalidate_all_caches()
        for state in states:
            try:
                value = self._oracle.compute_value(self._oracle.to_argument(state))
            except (Exception, SystemExit):
                yield state, None  # The state is invalid for the game, or exceeds its limits.
                continue
            if state in self._matching_states:
                continue
            expected = {"Alice": True, "Bob": False}.get(value, value)
            if expected is None or try_evaluate(self._solve, state) != expected:
                yield state, _describe_value(value)
                return
            yield state, _MATCH

    def _make_changed_function_report(self) -> OutOfSampleReport:
        state = self._find_smallest_counterexample()
        state_repr = format_repr(self._oracle.to_table_key(state))
        return _make_untested_report(
            f"as your function has changed since: at {state_repr} it now says that "
            f"{self._counterexamples[state]}"
        )

    def _make_counterexample_report(self) -> OutOfSampleReport:
        state = self._find_smallest_counterexample()
        message = format_counterexample_message(
            state_repr=escape_unprintable(repr(self._oracle.to_table_key(state))),
            expected_result=self._counterexamples[state],
            coverage_gap=self._state_generator.describe_coverage_gap(state),
        )
        return OutOfSampleReport(counterexample_message=message)


def _describe_value(value: Any) -> str:
    if value is None:
        return "it is a draw"
    return f"{value} wins" if type(value) is str else f"the value is {format_repr(value)}"
