"""Generates and shrinks out-of-sample states: those that resemble a table's, but are not in it."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

from lastmove._tables.formula.shapes import INTEGER, LIST, TEXT, Shape, compute_size_key
from lastmove._tables.synthesis.invariants import (
    Invariants,
    StateFields,
    has_distinct_items,
    is_ascending,
    is_descending,
    is_palindrome,
)

# The factors by which the table's ranges of integers are widened.
_RANGE_SCALES = (1.25, 1.5, 2, 3, 4)
# The numbers of items by which its longest lists are extended. A repeated entry is more likely.
_EXTRA_LENGTHS = (1, 1, 1, 2, 2, 3, 4)
_MAX_DRAWS = 3000
_MAX_DRAWN_ITEMS = 100_000
# A grid of integer states up to this size is enumerated, because counterexamples may be rare.
_MAX_GRID_SIZE = 5000


def _infer_range(numbers: Iterable[int]) -> range:
    """Return the smallest range that contains `numbers`. Its step preserves their parity."""
    distinct_numbers = set(numbers) or {0}
    minimum = min(distinct_numbers)
    step = math.gcd(*(number - minimum for number in distinct_numbers)) or 1
    return range(minimum, max(distinct_numbers) + 1, step)


def _count_range(numbers: range) -> int:
    return (numbers[-1] - numbers[0]) // numbers.step + 1  # `len` overflows at 2**63.


def _scale_range(numbers: range, scale: float) -> range:
    """Widen `numbers` away from zero, unless it is a constant or a flag (within -1 to 1)."""
    minimum = numbers[0]
    maximum = numbers[-1]
    if minimum == maximum or -1 <= minimum <= maximum <= 1:
        return numbers
    extra_percent = round(100 * (scale - 1))
    extra_count = -(-_count_range(numbers) * extra_percent // 100)  # Rounded up.
    if minimum < 0:
        minimum -= extra_count * numbers.step
    if maximum > 0:
        maximum += extra_count * numbers.step
    return range(minimum, maximum + 1, numbers.step)


def _draw_integer(rng: random.Random, numbers: range) -> int:
    return rng.randrange(numbers.start, numbers.stop, numbers.step)


def _shrink_integer(number: int, table_range: range) -> Iterator[int]:
    """Yield the value of `table_range` nearest zero, then integers ever closer to `number`."""
    target = min(max(table_range[0], table_range[0] % table_range.step), table_range[-1])
    step_count = (number - target) // table_range.step
    while step_count:
        yield number - step_count * table_range.step
        # Halve it, rounding toward zero.
        step_count = step_count // 2 if step_count > 0 else -(-step_count // 2)


class _IntegerGenerator:
    def __init__(self, table_values: Sequence[int]) -> None:
        self.value_range = _infer_range(table_values)

    def draw(self, rng: random.Random, scale: float, extra_length: int, quantile: float) -> int:
        return _draw_integer(rng, _scale_range(self.value_range, rng.choice((1, scale))))

    def shrink(self, number: int) -> Iterator[int]:
        return _shrink_integer(number, self.value_range)

    def exceeds_length_range(self, number: int) -> bool:
        return False

    def is_out_of_range(self, number: int) -> bool:
        return not self.value_range[0] <= number <= self.value_range[-1]


class _ListGenerator:
    def __init__(self, table_values: Sequence[Sequence[Any]]) -> None:
        self.length_range = _infer_range(map(len, table_values))
        self.value_range = _infer_range(itertools.chain.from_iterable(table_values))
        self._is_ascending = all(map(is_ascending, table_values))
        self._is_descending = all(map(is_descending, table_values))
        self._has_distinct_items = all(map(has_distinct_items, table_values))
        self._is_palindrome = all(map(is_palindrome, table_values))

    def draw(self, rng: random.Random, scale: float, extra_length: int, quantile: float) -> Any:
        """Draw a list, `extra_length` steps longer than the table's longest if that is not 0.

        Otherwise, half of the draws take the length at `quantile` of `length_range`. The lists of
        one state share `quantile`, so that they often have equal lengths.
        """
        lengths = self.length_range
        length = lengths[int(len(lengths) * rng.choice((quantile, rng.random())))]
        if extra_length and len(lengths) > 1:
            length = lengths[-1] + extra_length * lengths.step
        values = _scale_range(self.value_range, scale)
        if self._has_distinct_items:
            # If `value_count` equals `length`, the result is a permutation.
            max_value_count = max(length, min(_count_range(values), _MAX_DRAWN_ITEMS))
            value_count = rng.choice((length, max_value_count))
            indices = rng.sample(range(value_count), length)
            items = [values.start + values.step * index for index in indices]
        else:
            # Favor small items, which are fast to solve, and duplicates, a common edge case.
            values = values[: rng.choice((None, None, rng.randint(2, 4), length + 1))]
            items = [_draw_integer(rng, values) for _ in range(length)]
            items = rng.choice((items, items, rng.choices(items, k=length)))
        if self._is_ascending or self._is_descending:
            items.sort(reverse=not self._is_ascending)
        elif self._is_palindrome:
            items[length - length // 2 :] = reversed(items[: length // 2])
        return tuple(items)

    def shrink(self, items: Any) -> Iterator[Any]:
        length_step = self.length_range.step
        for index, item in enumerate(items):
            if len(items) > self.length_range[0] and index + length_step <= len(items):
                yield items[:index] + items[index + length_step :]
            for shrunk_item in _shrink_integer(item, self.value_range):
                yield (*items[:index], shrunk_item, *items[index + 1 :])

    def exceeds_length_range(self, items: Any) -> bool:
        return len(items) > self.length_range[-1]

    def is_out_of_range(self, items: Any) -> bool:
        return not all(self.value_range[0] <= item <= self.value_range[-1] for item in items)


class _TextGenerator(_ListGenerator):
    """Generates a string as a list of indices into the table's alphabet, which is not extended."""

    def __init__(self, table_values: Sequence[str]) -> None:
        self._alphabet = sorted(set().union(*table_values)) or ["a"]
        super().__init__(list(map(self._encode_text, table_values)))

    def draw(self, rng: random.Random, scale: float, extra_length: int, quantile: float) -> str:
        return self._decode_text(super().draw(rng, 1, extra_length, quantile))

    def shrink(self, items: str) -> Iterator[str]:
        return map(self._decode_text, super().shrink(self._encode_text(items)))

    def is_out_of_range(self, items: str) -> bool:
        return False

    def _encode_text(self, text: str) -> tuple[int, ...]:
        return tuple(map(self._alphabet.index, text))

    def _decode_text(self, indices: Iterable[int]) -> str:
        return "".join(self._alphabet[index % len(self._alphabet)] for index in indices)


class StateGenerator:
    """Generates new states with the invariants of `states`, which are normalized and sorted."""

    def __init__(self, states: Sequence[Any], shape: Shape) -> None:
        self._has_fields = shape not in (INTEGER, LIST, TEXT)
        table_states = list(map(self._to_fields, states))
        self._table_states = set(table_states)
        self._invariants = Invariants(table_states)
        generator_types = {int: _IntegerGenerator, tuple: _ListGenerator, str: _TextGenerator}
        self._field_generators: list[_IntegerGenerator | _ListGenerator] = [
            generator_types[type(column[0])](column) for column in zip(*table_states, strict=True)
        ]
        self._list_generators = [
            generator
            for generator in self._field_generators
            if isinstance(generator, _ListGenerator)
        ]

    @cached_property
    def strategies(self) -> list[Callable[[], list[Any]]]:
        """Cached functions that each return a list of states, smallest first.

        They give states within the table's ranges, with larger integers, and with longer lists.
        """
        parameters: list[tuple[Sequence[float], Sequence[int]]] = [([1], [0]), (_RANGE_SCALES, [0])]
        if self._list_generators:
            parameters.append(([1, 1, *_RANGE_SCALES[:2]], _EXTRA_LENGTHS))
        return [
            cache(partial(self._generate_states, scales, extra_lengths))
            for scales, extra_lengths in parameters
        ]

    def shrink_state(self, state: Any) -> Iterator[Any]:
        """Yield the out-of-sample states that result from shrinking one field of `state`."""
        fields = self._to_fields(state)
        candidates = (
            (*fields[:index], shrunk_field, *fields[index + 1 :])
            for index, generator in enumerate(self._field_generators)
            for shrunk_field in generator.shrink(fields[index])
        )
        return self._filter_candidates(candidates)

    def describe_coverage_gap(self, state: Any) -> str:
        """Describe what the table must add to cover `state`, such as "longer lists"."""
        generators_and_fields = list(
            zip(self._field_generators, self._to_fields(state), strict=True)
        )
        gaps = [
            "longer strings" if type(field) is str else "longer lists"
            for generator, field in generators_and_fields
            if generator.exceeds_length_range(field)
        ]
        if any(generator.is_out_of_range(field) for generator, field in generators_and_fields):
            gaps.append("larger numbers")
        return " and ".join(dict.fromkeys(gaps)) or "more states like it"

    def _generate_states(self, scales: Sequence[float], extra_lengths: Sequence[int]) -> list[Any]:
        grid, remaining_scales = self._enumerate_grid(scales)
        candidates = set(grid)
        if remaining_scales:
            rng = random.Random(0)
            items_per_state = len(self._field_generators)
            items_per_state += sum(
                generator.length_range[-1] for generator in self._list_generators
            )
            for _ in range(min(_MAX_DRAWS, _MAX_DRAWN_ITEMS // items_per_state + 1)):
                scale = rng.choice(remaining_scales)
                extra_length = rng.choice(extra_lengths)
                candidates.add(self._draw_fields(rng, scale, extra_length))
        return sorted(self._filter_candidates(candidates), key=compute_size_key)

    def _enumerate_grid(
        self, scales: Sequence[float]
    ) -> tuple[Iterable[StateFields], Sequence[float]]:
        """Return the largest scaled grid within `_MAX_GRID_SIZE`, and the remaining scales."""
        if self._list_generators:
            return (), scales
        value_ranges = [generator.value_range for generator in self._field_generators]
        for index in reversed(range(len(scales))):
            axes = [_scale_range(value_range, scales[index]) for value_range in value_ranges]
            if math.prod(map(_count_range, axes)) <= _MAX_GRID_SIZE:
                return itertools.product(*axes), scales[index + 1 :]
        if len(value_ranges) == 1:
            # No grid is small enough, so enumerate the integers just above the table.
            [value_range] = value_ranges
            stop = _scale_range(value_range, scales[-1]).stop
            next_values = range(value_range[-1], stop, value_range.step)
            return zip(next_values[:_MAX_GRID_SIZE]), scales
        return (), scales

    def _draw_fields(self, rng: random.Random, scale: float, extra_length: int) -> StateFields:
        quantile = rng.random()
        extended_generators = self._list_generators
        # The lengths of several lists may be independent, so half of the draws extend only one.
        if len(self._list_generators) > 1 and rng.random() < 1 / 2:
            extended_generators = [rng.choice(self._list_generators)]
        return tuple(
            generator.draw(
                rng, scale, extra_length if generator in extended_generators else 0, quantile
            )
            for generator in self._field_generators
        )

    def _filter_candidates(self, candidates: Iterable[StateFields]) -> Iterator[Any]:
        """Yield, as states, the `candidates` that are new and satisfy the invariants."""
        for fields in candidates:
            if fields not in self._table_states and self._invariants.is_satisfied_by(fields):
                yield fields if self._has_fields else fields[0]

    def _to_fields(self, state: Any) -> StateFields:
        return state if self._has_fields else (state,)
