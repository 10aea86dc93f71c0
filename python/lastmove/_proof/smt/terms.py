"""Terms: expressions over integer variables. Each operation has its Python semantics."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

from lastmove._proof.deadline import check_deadline

Term: TypeAlias = Any
"""A `TermNode`, an integer or a bool."""
Substitution: TypeAlias = Sequence[tuple["TermNode", Term]]
"""Pairs of a variable and the term that replaces it."""

BIT_VECTOR_BOUND = 2**74
"""Bit vectors represent an integer exactly if its absolute value is below this bound."""

# Division by zero is recorded separately as an error condition, so its result is arbitrary.
_PYTHON_TEMPLATES = {
    **{op: f"{{0}} {op} {{1}}" for op in ("+", "-", "*", "&", "|", "^", "==", "<", "<=")},
    "//": "{1} and {0} // {1}",
    "%": "{1} and {0} % {1}",
    "bit_length": "{0}.bit_length()",
    "bit_count": "{0}.bit_count()",
    "is_huge_product": f"abs({{0}} * {{1}}) >= {BIT_VECTOR_BOUND}",
    "not": "not {0}",
    "xor": "{0} != {1}",
    "if": "{1} if {0} else {2}",
}
_LINEAR_OPS = {"+", "-", "==", "<", "<=", "not", "xor", "and", "or", "if"}
_BOOLEAN_OPS = {"==", "<", "<=", "is_huge_product", "not", "xor", "and", "or", "exists"}


@dataclass(eq=False, slots=True, repr=False)
class TermNode:
    """A variable, or `op` applied to `operands`. Nodes are compared by identity."""

    op: str
    operands: tuple[Term, ...] = ()
    is_boolean: bool = False

    def __bool__(self) -> bool:
        raise TypeError("a value that depends on the state is used where a constant is required")

    def __add__(self, other: Term) -> Term:
        return make_term("+", self, other)

    def __radd__(self, other: Term) -> Term:
        return make_term("+", other, self)

    def __sub__(self, other: Term) -> Term:
        return make_term("-", self, other)

    def __rsub__(self, other: Term) -> Term:
        return make_term("-", other, self)

    def __neg__(self) -> Term:
        return make_term("-", 0, self)

    def __lt__(self, other: Term) -> Term:
        return make_term("<", self, other)

    def __le__(self, other: Term) -> Term:
        return make_term("<=", self, other)

    def __gt__(self, other: Term) -> Term:
        return make_term("<", other, self)

    def __ge__(self, other: Term) -> Term:
        return make_term("<=", other, self)


_interned_nodes: ContextVar[dict[tuple[Any, ...], TermNode]] = ContextVar("interned_nodes")


@contextmanager
def intern_terms() -> Iterator[None]:
    """Open the context that `make_term` requires, in which equal nodes are the same object."""
    token = _interned_nodes.set({})
    try:
        yield
    finally:
        _interned_nodes.reset(token)


def make_fresh_variable() -> TermNode:
    return TermNode("unknown")


def is_boolean(value: Any) -> bool:
    return value.is_boolean if type(value) is TermNode else isinstance(value, bool)


def make_term(op: str, *operands: Term) -> Term:
    """Return the interned node for `op` applied to `operands`, after constant folding."""
    if op in ("and", "or"):
        identity = op == "and"
        operands = tuple(dict.fromkeys(operand for operand in operands if operand is not identity))
        if any(type(operand) is bool for operand in operands):
            return not identity
        if len(operands) < 2:
            return operands[0] if operands else identity
    elif op == "if" and type(operands[0]) is bool:
        return operands[1] if operands[0] else operands[2]
    elif TermNode not in map(type, operands):
        return _compile_operation(op)(*operands)
    key = op, operands, op in _BOOLEAN_OPS or (op == "if" and is_boolean(operands[1]))
    interned_nodes = _interned_nodes.get()
    if (node := interned_nodes.get(key)) is None:
        check_deadline()
        node = interned_nodes[key] = TermNode(*key)
    return node


def make_and(*conditions: Term) -> Term:
    return make_term("and", *conditions)


def make_or(*conditions: Term) -> Term:
    return make_term("or", *conditions)


def make_not(condition: Term) -> Term:
    return make_term("not", condition)


def make_implies(premise: Term, conclusion: Term) -> Term:
    return make_or(make_not(premise), conclusion)


def make_equal(left: Term, right: Term) -> Term:
    return make_term("==", left, right)


def iter_subterms(*terms: Term, opaque_op: str = "") -> Iterator[TermNode]:
    """Yield each node once, in post-order. The operands of an `opaque_op` node are not visited."""
    check_deadline()
    visited = set()
    stack = [(term, False) for term in reversed(terms) if type(term) is TermNode]
    while stack:
        node, is_expanded = stack.pop()
        if is_expanded:
            yield node
        elif node not in visited:
            visited.add(node)
            stack.append((node, True))
            if node.op != opaque_op:
                stack += [
                    (operand, False) for operand in node.operands[::-1] if type(operand) is TermNode
                ]


def find_variables(*terms: Term) -> list[TermNode]:
    return [node for node in iter_subterms(*terms) if node.op == "unknown"]


def is_linear(terms: Sequence[Term], variables: Sequence[TermNode]) -> bool:
    """Whether `terms` only add and compare `variables`, or multiply or divide them by constants."""
    dependent_nodes = set(variables)
    for node in iter_subterms(*terms):
        if dependent_nodes.isdisjoint(node.operands):
            continue
        dependent_nodes.add(node)
        is_by_constant = {
            "*": int in map(type, node.operands),
            "//": type(node.operands[-1]) is int,
            "%": type(node.operands[-1]) is int,
        }
        if not is_by_constant.get(node.op, node.op in _LINEAR_OPS):
            return False
    return True


def substitute_in_terms(terms: Sequence[Term], substitution: Substitution) -> list[Term]:
    replacements: dict[TermNode, Term] = {old: new for old, new in substitution if old is not new}
    for node in iter_subterms(*terms) if replacements else ():
        if not replacements.keys().isdisjoint(node.operands):
            operands = (replacements.get(operand, operand) for operand in node.operands)
            replacements[node] = make_term(node.op, *operands)
    return [replacements.get(term, term) for term in terms]


def compile_terms(
    terms: Sequence[Term], variables: Sequence[TermNode]
) -> Callable[..., tuple[Any, ...]]:
    """Compile a function that takes the values of `variables` and returns those of `terms`."""
    names = {node: f"t{index}" for index, node in enumerate(variables)}
    lines = [f"def evaluate_terms({', '.join(names.values())}):"]

    def format_operand(term: Term) -> str:
        return names[term] if type(term) is TermNode else f"({term!r})"

    for node in iter_subterms(*terms):
        if node not in names:
            names[node] = f"t{len(names)}"
            expression = _format_operation(node.op, list(map(format_operand, node.operands)))
            lines.append(f" {names[node]} = {expression}")
    lines.append(f" return ({''.join(f'{format_operand(term)},' for term in terms)})")
    namespace: dict[str, Callable[..., tuple[Any, ...]]] = {}
    exec("\n".join(lines), namespace)
    return namespace["evaluate_terms"]


def _format_operation(op: str, operands: Sequence[str]) -> str:
    """Return the Python source of `op` applied to `operands`."""
    if op in ("and", "or"):
        return f" {op} ".join(operands)
    return _PYTHON_TEMPLATES[op].format(*operands)


@functools.cache
def _compile_operation(op: str) -> Any:
    return eval(f"lambda a, b=0, c=0: {_format_operation(op, 'abc')}")
