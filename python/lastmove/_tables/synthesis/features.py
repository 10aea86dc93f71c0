"""The inputs of the formula search: numbers, predicates and lists that are common in editorials.

A feature is an expression with a cost. It is evaluated by running its generated source, so the
search and the final formula cannot disagree about its values.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lastmove._core import SAMPLE_MAGNITUDE_LIMIT, get_operator_costs
from lastmove._tables.formula.codegen import compile_formula, generate_source
from lastmove._tables.formula.expressions import Expression, has_any_operator
from lastmove._tables.formula.shapes import (
    FIELD_NAMES,
    INTEGER,
    LIST,
    TEXT,
    Shape,
    get_field_shapes,
)

# The extra cost of treating a fixed-length tuple as a list. More often it is a record of fields.
_TUPLE_AS_LIST_COST = 2
_INTEGER_FIELD_COST = 2
_SEQUENCE_FIELD_COST = 1
# A commutative operator on both items of a pair costs 1 for the two operands together.
_PAIR_COSTS = {operator: cost + 1 for operator, cost in get_operator_costs().items()}
_COMMUTATIVE_ARITHMETIC_COSTS = {
    operator: _PAIR_COSTS[operator] for operator in ("+", "*", "distance", "least", "greatest")
}
_COMMUTATIVE_OPAQUE_COSTS = {
    operator: _PAIR_COSTS[operator] for operator in ("^", "&", "|", "common")
}
# Operators that map a list of integers to another list.
_LIST_TRANSFORM_COSTS = {
    "with_index": 5,
    "prefix_sums": 5,
    "prefix_xors": 6,
    "prefix_maxima": 6,
    "steps": 6,
}
# The largest alphabet for which the substrings of each length are counted.
_MAX_ALPHABET_SIZE_BY_LENGTH = {1: 12, 2: 4, 3: 2}


class Feature(NamedTuple):
    expression: Expression
    cost: int
    is_list: bool = False
    is_ordered: bool = True


class EvaluatedFeatures(NamedTuple):
    """The features that are usable on one sample."""

    native_columns: tuple[list[Any], ...]
    """The costs and values of the numbers, predicates and lists, as `find_formula` takes them."""
    expressions: dict[str, list[Expression]]
    """Their expressions in the same order, under the keys "number", "test" and "list"."""


class FeatureSet:
    """The compiled features for the states of one table."""

    def __init__(self, states: Sequence[Any], shape: Shape) -> None:
        self._compiled_features = [
            (feature, compile_formula(generate_source(feature.expression, shape)))
            for feature in _iter_features(states, shape)
        ]

    def evaluate(
        self, states: Sequence[Any], excluded_operators: Collection[str]
    ) -> EvaluatedFeatures:
        """Evaluate the features on `states`, omitting those that are undefined or too large."""
        columns: dict[str, list[Any]] = {"number": [], "test": [], "list": []}
        expressions: dict[str, list[Expression]] = {category: [] for category in columns}
        for feature, function in self._compiled_features:
            if has_any_operator(feature.expression, excluded_operators):
                continue
            try:
                values = [
                    list(function(state)) if feature.is_list else function(state)
                    for state in states
                ]
            except (ArithmeticError, LookupError):
                continue
            numbers: Iterable[Any] = itertools.chain(*values) if feature.is_list else values
            if max(map(abs, numbers), default=0) >= SAMPLE_MAGNITUDE_LIMIT // 2:
                continue
            if feature.is_list:
                category = "list"
                columns[category].append((feature.cost, feature.is_ordered, values))
            else:
                category = "test" if feature.expression[0] == "==" else "number"
                columns[category].append((feature.cost, values))
            expressions[category].append(feature.expression)
        return EvaluatedFeatures(tuple(columns.values()), expressions)


def inline_features(expression: Expression, features: EvaluatedFeatures) -> Expression:
    """Replace each feature index in a result of `find_formula` with that feature's expression."""
    match expression:
        case ("number" | "test" | "list" as category, index):
            return features.expressions[category][index]
        case (operator, *operands):
            return operator, *(inline_features(operand, features) for operand in operands)
    return expression


def _iter_features(states: Sequence[Any], shape: Shape) -> Iterator[Feature]:
    if shape == INTEGER:
        yield Feature("n", 1)
    elif shape == TEXT:
        yield from _iter_text_features("list", 0, states)
    elif shape is LIST:
        yield from _iter_list_features("list", 0, states)
    elif isinstance(shape, tuple):
        yield from _iter_field_features(states, shape)
    else:
        yield from _iter_field_features(states, get_field_shapes(shape))
        if shape == 2:
            pair_costs = _COMMUTATIVE_ARITHMETIC_COSTS | _COMMUTATIVE_OPAQUE_COSTS
            for operator, cost in pair_costs.items():
                yield Feature((operator, "a", "b"), cost)
        elif shape > 2:
            yield from _iter_list_features("list", _TUPLE_AS_LIST_COST, states)


def _iter_field_features(
    states: Sequence[Any], field_shapes: tuple[Shape, ...]
) -> Iterator[Feature]:
    fields = list(zip(FIELD_NAMES, field_shapes, strict=False))
    for index, (name, shape) in enumerate(fields):
        if shape == INTEGER:
            yield Feature(name, _INTEGER_FIELD_COST)
            continue
        field_values = [state[index] for state in states]
        if shape == TEXT:
            yield from _iter_text_features(name, _SEQUENCE_FIELD_COST, field_values)
        else:
            yield from _iter_list_features(name, _SEQUENCE_FIELD_COST, field_values)
    for (left, left_shape), (right, right_shape) in itertools.permutations(fields, 2):
        if left_shape is LIST and right_shape == INTEGER:
            for operator in ("%", "//", "-"):
                yield Feature(("each_item", left, (operator, "x", right)), 5, is_list=True)
            yield Feature(("sum", left, (">", "x", right)), 7)
            yield Feature(("count", left, right), 6)
        elif left_shape == right_shape != INTEGER and left < right:
            yield Feature(("==", left, right), 4)
            yield Feature(("==", left, ("[::-1]", right)), 5)


def _iter_sequence_features(sequence: Expression, base_cost: int) -> Iterator[Feature]:
    """Yield the features that apply to both lists and strings."""
    yield Feature(("frequencies", sequence), base_cost + 2, is_list=True, is_ordered=False)
    yield Feature(("sum", ("frequencies", sequence), ("%", "x", 2)), base_cost + 5)
    yield Feature(("runs", sequence), base_cost + 4, is_list=True)
    yield Feature(("len", ("runs", sequence), "x"), base_cost + 5)
    yield Feature(("==", sequence, ("[::-1]", sequence)), base_cost + 7)


def _iter_list_features(
    sequence: Expression, base_cost: int, lists: Sequence[Sequence[int]]
) -> Iterator[Feature]:
    yield Feature(sequence, base_cost, is_list=True)
    yield Feature(("==", ("len", sequence, "x"), 1), base_cost + 2)
    yield from _iter_sequence_features(sequence, base_cost)
    for operator, operator_cost in _LIST_TRANSFORM_COSTS.items():
        yield Feature((operator, sequence), base_cost + operator_cost, is_list=True)
    yield Feature(("runs", ("rises", sequence)), base_cost + 6, is_list=True, is_ordered=False)
    # Residues modulo 3 are counted only if there are enough distinct items for two periods.
    distinct_items = set().union(*lists)
    moduli = (2, 3) if len(distinct_items) >= 2 * 3 else (2,)
    for modulus in moduli:
        for residue in range(modulus):
            residue_count = "sum", sequence, ("==", ("%", "x", modulus), residue)
            yield Feature(residue_count, base_cost + 3 + modulus)


def _iter_text_features(
    text: Expression, base_cost: int, strings: Sequence[str]
) -> Iterator[Feature]:
    alphabet = sorted(set().union(*strings))
    yield Feature(("len", text, "x"), base_cost + 2)
    yield Feature(("len", ("distinct", text), "x"), base_cost + 6)
    yield Feature(("==", ("[0]", text, "x"), ("[-1]", text, "x")), base_cost + 5)
    yield from _iter_sequence_features(text, base_cost)
    if set(alphabet) <= set("0123456789"):
        yield Feature(("digits", text), base_cost + 2, is_list=True)
    for length, max_alphabet_size in _MAX_ALPHABET_SIZE_BY_LENGTH.items():
        if len(alphabet) > max_alphabet_size:
            continue
        for substring in itertools.product(alphabet, repeat=length):
            # "count" is `str.count`, which skips overlapping matches.
            can_overlap = length > 1 and substring[0] == substring[-1]
            operator = "occurrences" if can_overlap else "count"
            yield Feature((operator, text, _make_text_literal(substring)), base_cost + 2 + length)
    if len(alphabet) > _MAX_ALPHABET_SIZE_BY_LENGTH[1]:
        return
    literals = [_make_text_literal(character) for character in alphabet]
    for literal in literals:
        yield Feature(("==", ("[0]", text, "x"), literal), base_cost + 4)
        yield Feature(("==", ("[-1]", text, "x"), literal), base_cost + 4)
    if len(literals) == 2:
        for literal in literals:
            yield Feature(("runs_of", text, literal), base_cost + 3, is_list=True)
        counts = [("count", text, literal) for literal in literals]
        for operator, operator_cost in _COMMUTATIVE_ARITHMETIC_COSTS.items():
            yield Feature((operator, *counts), base_cost + operator_cost)


def _make_text_literal(characters: Sequence[str]) -> Expression:
    return "text", *map(ord, characters)
