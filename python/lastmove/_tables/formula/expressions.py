"""The expression tree of a formula, with its traversals and simplification rules.

An expression is an integer, a variable name, or a tuple of an operator and its operands. Pickles
contain expressions, so an operator may be added, but never removed, renamed or redefined.
"""

from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

Expression: TypeAlias = Any

_NEGATED_COMPARISONS = {"==": "!=", "!=": "==", ">": "<=", "<=": ">"}
_BOOLEAN_LITERALS = ("True", "False")
# For m up to this size, `n % m % k == r` is more readable as a test on the values of `n % m`.
_MAX_TRUTH_TABLE_SIZE = 12


def simplify_expression(expression: Expression) -> Expression:
    """Return an equivalent expression that generates more idiomatic source."""
    while (rewritten := _apply_rewrite_rule(expression)) is not None:
        expression = rewritten
    match expression:
        case ("except", default, *special_cases):
            return "except", simplify_expression(default), *special_cases
        case (op, *operands):
            return op, *map(simplify_expression, operands)
    return expression


def iter_leaves(expression: Expression) -> Iterator[Expression]:
    if type(expression) is not tuple:
        yield expression
        return
    for operand in expression[1:]:
        yield from iter_leaves(operand)


def has_any_operator(expression: Expression, operators: Collection[str]) -> bool:
    if type(expression) is not tuple or not expression:
        return False
    if expression[0] in operators:
        return True
    return any(has_any_operator(operand, operators) for operand in expression[1:])


def iter_numeric_xor_folds(expression: Expression) -> Iterator[Expression]:
    """Yield each "xor" fold in `expression`, except those only tested for zero or for parity."""
    match expression:
        case ("==", ("xor", _, _), 0) | ("is_even", ("xor", _, _)):
            return
        case ("xor", _, _):
            yield expression
        case (_, *operands):
            for operand in operands:
                yield from iter_numeric_xor_folds(operand)


def _apply_rewrite_rule(expression: Expression) -> Expression | None:
    """Apply the first rule that matches the root of `expression`. Return None if none does."""
    match expression:
        case ("is_even", ("or_all", sequence, mapper)):
            return "all", sequence, ("is_even", mapper)
        case ("not", ("is_even", ("or_all", sequence, mapper))):
            return "any", sequence, ("not", ("is_even", mapper))
        case ("is_even", ("and_all", sequence, mapper)):
            return "any", sequence, ("is_even", mapper)
        case ("==", ("min", sequence, ("%", _, 2) as parity), 0):
            return "any", sequence, ("==", parity, 0)
        case ("not", ("==", ("min", sequence, ("%", _, 2) as parity), 0)):
            return "all", sequence, ("==", parity, 1)
        case ("is_even", operand):
            return "==", ("%", operand, 2), 0
        case ("not", ("is_even", operand)):
            return "==", ("%", operand, 2), 1
        case ("==", ("count" | "occurrences", container, item), 0):
            return "lacks", container, item
        case ("not", ("==", ("count" | "occurrences", container, item), 0)):
            return "contains", container, item
        case ("is_power_of_2", operand):
            return "==", ("bit_count", operand), 1
        case ("not", ("is_power_of_2", operand)):
            return "!=", ("bit_count", operand), 1
        case (
            "==",
            ("%", ("%", _, int(inner_modulus)) as index, int(outer_modulus)),
            int(remainder),
        ) if inner_modulus <= _MAX_TRUTH_TABLE_SIZE:
            truth_values = (value % outer_modulus == remainder for value in range(inner_modulus))
            return "test_table", index, *truth_values
        case (
            "not",
            (
                "==",
                ("%", ("%", _, int(inner_modulus)) as index, int(outer_modulus)),
                int(remainder),
            ),
        ) if inner_modulus <= _MAX_TRUTH_TABLE_SIZE:
            truth_values = (value % outer_modulus != remainder for value in range(inner_modulus))
            return "test_table", index, *truth_values
        case ("or", ("==", left, int(first)), ("==", other_left, int(second))) if (
            left == other_left
        ):
            return "in", left, *sorted((first, second))
        case (
            "and",
            ("not", ("==", left, int(first))),
            ("not", ("==", other_left, int(second))),
        ) if left == other_left:
            return "not in", left, *sorted((first, second))
        case ("not", ("==", ("%", _, 2) as parity, int(bit))):
            return "==", parity, 1 - bit
        case (
            "not",
            ("==", ("sum", sequence, ("==" | ">" | "!=" | "is_even", *_) as predicate), 0),
        ):
            return "any", sequence, predicate
        case ("not", ("==", ("sum", sequence, ("%", "x", 2) as parity), 0)):
            return "any", sequence, ("==", parity, 1)
        case ("==", ("sum", sequence, ("==" | ">" | "is_even", *_) as predicate), 0):
            return "all", sequence, ("not", predicate)
        case ("not", (op, left, right)) if op in _NEGATED_COMPARISONS:
            return _NEGATED_COMPARISONS[op], left, right
        case ("test_table", index, *entries):
            return _convert_truth_table(index, entries)
    return None


def _convert_truth_table(index: Expression, entries: list[Any]) -> Expression:
    """Return a comparison or membership test that is equivalent to `entries[index]`."""
    true_count = sum(entries)
    is_monotonic = entries in (sorted(entries), sorted(entries, reverse=True))
    if is_monotonic and 1 < true_count < len(entries) - 1:
        return "<" if entries[0] else ">=", index, entries.count(entries[0])
    minority_value = 2 * true_count <= len(entries)
    minority_indices = [i for i, entry in enumerate(entries) if entry == minority_value]
    if len(minority_indices) == 1:
        return "==" if minority_value else "!=", index, minority_indices[0]
    return "in" if minority_value else "not in", index, *minority_indices


def _negate_predicate(predicate: Expression) -> Expression:
    match predicate:
        case ("not", operand):
            return operand
        case "True" | "False":
            return str(predicate == "False")
    return "not", predicate


def build_decision_list(branches: list[tuple[Expression, Expression]]) -> Expression:
    """Combine (predicate, result) pairs into an if-else chain, using `and` and `or` if possible.

    The last pair is the default, and its predicate is ignored.
    """
    *conditional_branches, (_, expression) = [
        (predicate, "False" if result == ("not", "True") else result)
        for predicate, result in branches
    ]
    # Build from the end: `expression` is the else branch of each earlier predicate.
    for predicate, result in reversed(conditional_branches):
        is_simple = type(expression) is not tuple or expression[0] not in ("if", "and", "or")
        # Swap the branches if that puts a Boolean literal first or removes a `not`.
        if is_simple and (
            expression in _BOOLEAN_LITERALS
            or (predicate[0] == "not" and result not in _BOOLEAN_LITERALS)
        ):
            predicate = _negate_predicate(predicate)
            result, expression = expression, result
        op = {"True": "or", "False": "and"}.get(result)
        if op and (is_simple or expression[0] == op):
            expression = (op, predicate if op == "or" else _negate_predicate(predicate), expression)
        else:
            expression = ("if", predicate, result, expression)
    return expression
