"""Likely invariants of a table's states. A state that violates one may be outside the problem."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

StateFields: TypeAlias = tuple[Any, ...]
"""A state as a tuple of its integers, lists and strings."""
_StateProperty: TypeAlias = Callable[[StateFields], Any]

# A tuple of more integers than this is treated as a list, and its fields are not compared pairwise.
_MAX_COMPARED_FIELDS = 12


def is_ascending(items: Sequence[Any]) -> bool:
    return all(map(operator.le, items, items[1:]))


def is_descending(items: Sequence[Any]) -> bool:
    return all(map(operator.ge, items, items[1:]))


def has_distinct_items(items: Sequence[Any]) -> bool:
    return len(set(items)) == len(items)


def is_palindrome(items: Sequence[Any]) -> bool:
    return items == items[::-1]


def _has_balanced_parentheses(text: str) -> bool:
    depth_changes = (1 if character == "(" else -1 for character in text)
    depths = list(itertools.accumulate(depth_changes, initial=0))
    return min(depths) == depths[-1] == 0


_SEQUENCE_PROPERTIES: list[_StateProperty] = [
    is_ascending,
    is_descending,
    has_distinct_items,
    is_palindrome,
    lambda items: any(map(operator.eq, items, items[1:])),
    lambda items: len(set(items)) == 1,
    lambda items: items[:1],
    lambda items: items[-1:],
]
_INTEGER_LIST_PROPERTIES: list[_StateProperty] = [
    sum,
    lambda numbers: sum(numbers) % 2,
    lambda numbers: math.gcd(*numbers) == 1,
    lambda numbers: min(numbers, default=None),
    any,
]
_TEXT_PROPERTIES = [_has_balanced_parentheses, lambda text: text.startswith("0")]


class Invariants:
    """The properties that have the same value for all of `states`."""

    def __init__(self, states: Sequence[StateFields]) -> None:
        first_state = states[0]
        self._expected_values: list[tuple[_StateProperty, Any]] = []
        for evaluate in [*_iter_properties(first_state), *_iter_comparisons(states)]:
            expected = evaluate(first_state)
            if all(evaluate(state) == expected for state in states):
                self._expected_values.append((evaluate, expected))

    def is_satisfied_by(self, state: StateFields) -> bool:
        return all(evaluate(state) == expected for evaluate, expected in self._expected_values)


def _make_field_property(function: Callable[[Any], Any], index: int) -> _StateProperty:
    return lambda state: function(state[index])


def _make_comparison(
    relation: Callable[[Any, Any], bool], left: _StateProperty, right: _StateProperty
) -> _StateProperty:
    return lambda state: relation(left(state), right(state))


def _iter_properties(state: StateFields) -> Iterator[_StateProperty]:
    """Yield the properties that apply to states with the field types of `state`."""
    if len(state) > 1 and all(type(field) is int for field in state):
        yield from _INTEGER_LIST_PROPERTIES
        if len(state) > _MAX_COMPARED_FIELDS:
            yield from _SEQUENCE_PROPERTIES
    for index, field in enumerate(state):
        if type(field) is not int:
            type_properties = _TEXT_PROPERTIES if type(field) is str else _INTEGER_LIST_PROPERTIES
            for function in [*_SEQUENCE_PROPERTIES, *type_properties]:
                yield _make_field_property(function, index)
    for left_index, right_index in itertools.combinations(range(len(state)), 2):
        if type(state[left_index]) is type(state[right_index]) is not int:
            sorted_left = _make_field_property(sorted, left_index)
            sorted_right = _make_field_property(sorted, right_index)
            yield _make_comparison(operator.eq, sorted_left, sorted_right)


def _iter_comparisons(states: Sequence[StateFields]) -> Iterator[_StateProperty]:
    """Yield comparisons such as `a >= b`, `k <= len(s)` and `max(a) <= len(a)`."""
    operands = list(_iter_integer_properties(states[0]))
    if not 1 < len(operands) <= _MAX_COMPARED_FIELDS:
        return
    minimums = {operand: min(map(operand, states)) for operand in operands}
    maximums = {operand: max(map(operand, states)) for operand in operands}
    for left, right in itertools.permutations(operands, 2):
        # If the ranges do not overlap, the comparison is an artifact of the table's size.
        if maximums[left] > minimums[right] and maximums[right] > minimums[left]:
            yield _make_comparison(operator.le, left, right)
            yield _make_comparison(operator.eq, left, right)


def _iter_integer_properties(state: StateFields) -> Iterator[_StateProperty]:
    """Yield a property for each integer field, each sequence length and each list maximum."""
    for index, field in enumerate(state):
        yield _make_field_property(int if type(field) is int else len, index)
        if type(field) is tuple:
            yield _make_field_property(lambda items: max(items, default=0), index)
