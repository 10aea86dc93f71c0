"""Python's integer operations as terms, over unbounded integers or over bit vectors."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.smt.terms import (
    BIT_VECTOR_BOUND,
    Term,
    TermNode,
    is_boolean,
    make_equal,
    make_not,
    make_or,
    make_term,
)
from lastmove._proof.symbolic.values import describe_value, is_term

BINARY_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Pow: operator.pow,
}
_RING_OPS = {operator.add: "+", operator.sub: "-", operator.mul: "*"}
_DIVISION_OPS = {operator.floordiv: "//", operator.mod: "%"}
_BITWISE_OPS = {operator.and_: "&", operator.or_: "|", operator.xor: "^"}
_LOGICAL_OPS = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
_MAX_EXPONENT = 1000
_MAX_POLYNOMIAL_DEGREE = 4


class BitVectorsRequiredError(Exception):
    """The code uses a bit operation that `IntegerArithmetic` cannot encode."""


class IntegerArithmetic:
    """Arithmetic over unbounded integers.

    `add_error_condition` receives each condition under which a term differs from Python's result.
    """

    input_bound: int | None = None
    """The exclusive bound on the absolute value of each integer in a game state, if any."""

    def __init__(self, add_error_condition: Callable[[Term], None]) -> None:
        self._add_error_condition = add_error_condition

    def to_integer_term(self, value: Any) -> Term:
        """Convert a Boolean `value` to 0 or 1, and return an integer `value` unchanged."""
        if not is_term(value):
            raise _make_operand_error(value)
        return make_term("if", value, 1, 0) if is_boolean(value) else value

    def compare(self, op: Callable[[Any, Any], Any], left: Any, right: Any) -> Term:
        if isinstance(left, int) and isinstance(right, int):
            return op(left, right)
        left = self.to_integer_term(left)
        right = self.to_integer_term(right)
        if op in (operator.eq, operator.ne):
            is_equal = make_equal(left, right)
            return is_equal if op is operator.eq else make_not(is_equal)
        return op(left, right)

    def apply_operator(self, op: Callable[[Any, Any], Any], left: Any, right: Any) -> Term:
        if not (is_term(left) and is_term(right)):
            raise _make_operand_error(right if is_term(left) else left)
        if op in (operator.pow, operator.lshift, operator.rshift):
            return self._apply_power_or_shift(op, left, right)
        if op in _DIVISION_OPS:
            self._add_error_condition(self.compare(operator.eq, right, 0))
        if isinstance(left, int) and isinstance(right, int):
            return 0 if op in _DIVISION_OPS and right == 0 else op(left, right)
        if op in _LOGICAL_OPS and is_boolean(left) and is_boolean(right):
            return make_term(_LOGICAL_OPS[op], left, right)
        left_term = self.to_integer_term(left)
        right_term = self.to_integer_term(right)
        if op in _BITWISE_OPS:
            return self._apply_bitwise_op(op, left_term, right_term)
        if op in _DIVISION_OPS:
            return make_term(_DIVISION_OPS[op], left_term, right_term)
        if (op, left) == (operator.add, 0):
            return right_term
        return self._apply_ring_op(_RING_OPS[op], left_term, right_term)

    def count_bits(self, method_name: str, value: Term) -> Term:
        """Encode `value.bit_length()` or `value.bit_count()`."""
        raise BitVectorsRequiredError

    def _apply_power_or_shift(self, op: Any, left: Any, right: Any) -> Term:
        operand_name = "exponent" if op is operator.pow else "shift count"
        if type(right) is TermNode:
            raise UnsupportedCodeError(
                f"the {operand_name} depends on the state",
                "Give the exponent a fixed bound, as in: for k in range(64) if 2**k <= n.",
            )
        is_polynomial = op is operator.pow and type(left) is TermNode
        max_exponent = _MAX_POLYNOMIAL_DEGREE if is_polynomial else _MAX_EXPONENT
        if not 0 <= right <= max_exponent:
            raise UnsupportedCodeError(
                f"the {operand_name} is {describe_value(right)}, "
                f"but prove supports only 0 to {max_exponent}"
            )
        if op is operator.pow:
            multiply = functools.partial(self.apply_operator, operator.mul)
            return functools.reduce(multiply, [left] * right, 1)
        scaling_op = operator.mul if op is operator.lshift else operator.floordiv
        return self.apply_operator(scaling_op, left, 2**right)

    def _apply_ring_op(self, op: str, left: Term, right: Term) -> Term:
        return make_term(op, left, right)

    def _apply_bitwise_op(self, op: Any, left: Term, right: Term) -> Term:
        is_low_bit_mask = isinstance(right, int) and right >= 0 and right & (right + 1) == 0
        if op is operator.and_ and is_low_bit_mask:
            return self.apply_operator(operator.mod, left, right + 1)
        raise BitVectorsRequiredError


class BitVectorArithmetic(IntegerArithmetic):
    """Arithmetic over signed bit vectors that are wider than the inputs.

    Overflow is an error condition, so a proof must show that it cannot occur.
    """

    input_bound = 2**64

    def to_integer_term(self, value: Any) -> Term:
        if isinstance(value, int) and abs(value) >= BIT_VECTOR_BOUND:
            raise UnsupportedCodeError(
                f"a constant is {describe_value(value)}, "
                "but with bit operations, constants must be below 2**74"
            )
        return super().to_integer_term(value)

    def count_bits(self, method_name: str, value: Term) -> Term:
        return make_term(method_name, value)

    def _apply_ring_op(self, op: str, left: Term, right: Term) -> Term:
        result = make_term(op, left, right)
        if op == "*":
            overflows = make_term("is_huge_product", left, right)
        else:
            overflows = make_or(result >= BIT_VECTOR_BOUND, result <= -BIT_VECTOR_BOUND)
        self._add_error_condition(overflows)
        return result

    def _apply_bitwise_op(self, op: Any, left: Term, right: Term) -> Term:
        result = make_term(_BITWISE_OPS[op], left, right)
        self._add_error_condition(make_equal(result, -BIT_VECTOR_BOUND))
        return result


def _make_operand_error(operand: Any) -> UnsupportedCodeError:
    return UnsupportedCodeError(
        f"an operand is {describe_value(operand)}, but the operation works only on integers"
    )
