"""A table as input-output examples: sampling, the holdout split and the tests for overfitting."""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias

from lastmove._base.output.formatting import format_repr
from lastmove._base.output.progress import Progress
from lastmove._core import SAMPLE_MAGNITUDE_LIMIT, SAMPLE_ROW_COUNT
from lastmove._tables.formula.codegen import compile_formula, encode_state, generate_source
from lastmove._tables.formula.expressions import Expression
from lastmove._tables.formula.shapes import (
    INTEGER,
    compute_max_sequence_length,
    compute_size_key,
    infer_shape,
    iter_integers,
    normalize_state,
)
from lastmove._tables.synthesis.equivalence import label_equivalence_classes
from lastmove._tables.synthesis.features import FeatureSet
from lastmove._tables.synthesis.state_generator import StateGenerator

Branch: TypeAlias = tuple[Expression | None, Expression, int]
"""The predicate, result and cost of one branch of a decision list. The last has no predicate."""

MIN_EXAMPLE_COUNT = 20
# A sample is drawn from the smallest `_SAMPLE_POOL_SIZE` states, and always includes the smallest
# `_ALWAYS_SAMPLED_COUNT` of that pool.
_SAMPLE_POOL_SIZE = 4096
_ALWAYS_SAMPLED_COUNT = 48
_SEQUENCE_LENGTH_LIMIT = 200
# One special case is allowed per `_STATES_PER_SPECIAL_CASE` states, up to a limit for the shape.
_STATES_PER_SPECIAL_CASE = 16
MAX_SPECIAL_CASES = 16
_MAX_NON_INTEGER_SPECIAL_CASES = 4
# Subtracted from the entropy of the values, so that a chance fit has probability at most 1/256.
_MARGIN_BITS = 8
# There are few formulas of cost up to `_SHORT_FORMULA_COST`, so they need a smaller margin.
_SHORT_FORMULA_MARGIN_BITS = 5
_SHORT_FORMULA_COST = 10
# The lower bound on a run-length encoding: even a single run justifies one or two comparisons.
_MIN_RUN_LENGTH_BITS = 56
_MAX_SUMMARY_STATES = 16
_PROGRESS_INTERVAL = 256


class ExampleSet:
    """The `(state, value)` rows of a table, with normalized states in increasing order of size."""

    def __init__(self, values: Mapping[Any, Any], is_boolean: bool) -> None:
        self.is_boolean = is_boolean
        self.rows = [
            (normalize_state(state), _normalize_value(state, value, is_boolean))
            for state, value in values.items()
        ]
        self.shape = infer_shape([state for state, _ in self.rows])
        self.rows.sort(key=lambda row: compute_size_key(row[0]))
        self.states = [state for state, _ in self.rows]
        self.value_counts = Counter(value for _, value in self.rows)
        self.training_count = len(self.rows) * 3 // 4
        """The rows from this index on are a holdout group."""
        self.small_state_count = len(self.rows) // _STATES_PER_SPECIAL_CASE
        shape_limit = MAX_SPECIAL_CASES if self.shape == INTEGER else _MAX_NON_INTEGER_SPECIAL_CASES
        self.max_special_cases = min(self.small_state_count, shape_limit)
        """The search may mismatch the rows below this index, which then become special cases."""

    @cached_property
    def features(self) -> FeatureSet:
        return FeatureSet(self.states, self.shape)

    @cached_property
    def state_generator(self) -> StateGenerator:
        return StateGenerator(self.states, self.shape)

    @cached_property
    def holdout_groups(self) -> list[set[int]]:
        """Sets of row indices that are excluded from the initial sample.

        They are the largest states, half of the states with the longest sequences, and half of the
        states with the largest integers.
        """
        groups = [set(range(self.training_count, len(self.rows)))]
        for compute_size in (compute_max_sequence_length, _compute_magnitude):
            sizes = [compute_size(state) for state in self.states]
            if min(sizes) < (max_size := max(sizes)):
                indices = [index for index, size in enumerate(sizes) if size == max_size]
                groups.append(set(sorted(indices, key=_compute_shuffle_key)[::2]))
        return groups

    def compute_max_cost(self) -> int:
        """Return the cost limit for a formula: about half of the bits that encode the values."""
        bits = _compute_entropy_bits(self.value_counts)
        if self.shape == INTEGER and len(self.value_counts) > 1:
            # A run-length encoding may be shorter. It stores the start and the value of each run.
            change_count = sum(
                previous != current for (_, previous), (_, current) in itertools.pairwise(self.rows)
            )
            mean_run_length = len(self.rows) / change_count
            bits_per_run = math.log2(mean_run_length * math.e * (len(self.value_counts) - 1))
            bits = min(bits, max(change_count * bits_per_run, _MIN_RUN_LENGTH_BITS))
        short_formula_cost = min(int(bits - _SHORT_FORMULA_MARGIN_BITS), _SHORT_FORMULA_COST)
        return max(int(bits - _MARGIN_BITS) // 2, short_formula_cost, 0)

    def passes_mdl_test(self, branches: list[Branch]) -> bool:
        """Apply a minimum description length test, which counts equivalent states once.

        Each suffix of `branches` must cost no more bits than the values of the rows that reach it.
        """
        labels = label_equivalence_classes(self.rows, self.shape)
        if len(set(labels)) == len(labels):
            return True
        remaining_rows = list(zip(labels, self.rows, strict=True))
        for index, (predicate, _, _) in enumerate(branches):
            value_by_label = {label: value for label, (_, value) in remaining_rows}
            bits = math.ceil(_compute_entropy_bits(Counter(value_by_label.values())))
            if sum(cost for _, _, cost in branches[index:]) > max(bits, _SHORT_FORMULA_COST):
                return False
            if predicate is not None:
                evaluate_predicate = self.compile_expression(predicate)
                remaining_rows = [
                    (label, (state, value))
                    for label, (state, value) in remaining_rows
                    if not try_evaluate(evaluate_predicate, state)
                ]
        return True

    def select_sample(self, required_indices: list[int]) -> list[int]:
        """Return the row indices for a search, shuffled, with the allowed special cases last.

        They are `required_indices`, the smallest states, and a sample that is stratified by
        sequence length and by whether the value is zero.
        """
        training_indices = set(range(min(self.training_count, _SAMPLE_POOL_SIZE)))
        training_indices = training_indices.difference(*self.holdout_groups)
        pool = list(filter(self.is_within_size_limit, sorted(training_indices)))
        strata: dict[tuple[bool, int], list[int]] = {}
        for index in sorted(pool, key=_compute_shuffle_key):
            state, value = self.rows[index]
            strata.setdefault((not value, compute_max_sequence_length(state)), []).append(index)
        interleaved = (
            index
            for one_per_stratum in itertools.zip_longest(*strata.values())
            for index in one_per_stratum
            if index is not None
        )
        by_priority = itertools.chain(required_indices, pool[:_ALWAYS_SAMPLED_COUNT], interleaved)
        sample = list(dict.fromkeys(by_priority))[:SAMPLE_ROW_COUNT]
        return sorted(
            sample, key=lambda index: (index < self.max_special_cases, _compute_shuffle_key(index))
        )

    def is_within_size_limit(self, index: int) -> bool:
        """Return True if the row at `index` is small enough for the native search."""
        state, value = self.rows[index]
        magnitude = max(abs(value), _compute_magnitude(state))
        return (
            compute_max_sequence_length(state) < _SEQUENCE_LENGTH_LIMIT
            and magnitude < SAMPLE_MAGNITUDE_LIMIT // 2
        )

    def compute_max_magnitude(self) -> int:
        """Return the largest absolute value of an integer in any state."""
        return max(map(_compute_magnitude, self.states))

    def describe_size_limit(self) -> str:
        """Describe the limit of `is_within_size_limit` that the median state exceeds."""
        median_state = self.states[len(self.states) // 2]
        if compute_max_sequence_length(median_state) >= _SEQUENCE_LENGTH_LIMIT:
            return f"lists of fewer than {_SEQUENCE_LENGTH_LIMIT} items"
        return "numbers below 2^28"

    def compile_expression(self, expression: Expression) -> Callable[[Any], Any]:
        return compile_formula(generate_source(expression, self.shape))

    def find_mismatches(self, expression: Expression) -> Iterator[int]:
        """Yield each row index where the compiled `expression` is undefined or incorrect."""
        solve = self.compile_expression(expression)
        with Progress("Confirming", "states", len(self.rows)) as progress:
            for index, (state, value) in enumerate(self.rows):
                if try_evaluate(solve, state) != value:
                    yield index
                if index % _PROGRESS_INTERVAL == 0:
                    progress.update(index)

    def is_matched_by(self, expression: Expression) -> bool:
        return next(self.find_mismatches(expression), None) is None

    def add_special_cases(self, expression: Expression, indices: list[int]) -> Expression:
        """Return `expression`, overridden by the values of the rows at `indices`."""
        rows = [self.rows[index] for index in indices]
        special_cases = [(encode_state(state), value) for state, value in rows]
        return ("except", expression, *special_cases) if special_cases else expression

    def summarize_values(self) -> str:
        if not self.is_boolean:
            entries = [
                f"{format_repr(state, 30)}: {format_repr(value)}"
                for state, value in self.rows[:_MAX_SUMMARY_STATES]
            ]
            return f"The first values are {', '.join(entries)}."
        losing_states = (format_repr(state, 30) for state, is_win in self.rows if not is_win)
        entries = list(itertools.islice(losing_states, _MAX_SUMMARY_STATES))
        if not entries:
            return "No state loses."
        return f"The first losing states are {', '.join(entries)}."


def try_evaluate(solve: Callable[[Any], Any], state: Any) -> Any:
    """Return `solve(state)`, or None if the formula is undefined at `state`."""
    try:
        return solve(state)
    except (ArithmeticError, LookupError, ValueError):
        return None


def _compute_entropy_bits(value_counts: Counter[int]) -> float:
    """Return the total bits that encode a sequence with these frequencies."""
    total = value_counts.total()
    return sum(count * math.log2(total / count) for count in value_counts.values())


def _compute_shuffle_key(index: int) -> int:
    """Return a deterministic pseudorandom sort key."""
    return (index + 1) ** 3 * 2654435761 % 4294967291


def _compute_magnitude(state: Any) -> int:
    return max(map(abs, iter_integers(state)), default=0)


def _normalize_value(state: Any, value: Any, is_boolean: bool) -> int:
    if value is None:
        raise ValueError(f"the state {format_repr(state)} is a draw, and a formula cannot give one")
    return {"Alice": True, "Bob": False}[value] if is_boolean else operator.index(value)
