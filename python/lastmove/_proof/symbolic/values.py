"""Symbolic values: the representation of Python values during symbolic execution.

A symbolic value is a constant, a term, a tuple, list or dict of symbolic values, or an instance
of a class in this module. `python_type_name` is the type that an error message reports for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from lastmove._base.output.formatting import format_repr
from lastmove._proof.smt.terms import (
    Substitution,
    Term,
    TermNode,
    make_fresh_variable,
    substitute_in_terms,
)


@dataclass(frozen=True)
class SymbolicUnion:
    """Values of different types or lengths, each with a condition. Exactly one condition holds."""

    alternatives: list[tuple[Term, Any]]


@dataclass(frozen=True)
class SymbolicRange:
    python_type_name: ClassVar[str] = "range"

    start: Term
    stop: Term
    step: int


@dataclass(frozen=True)
class LoopVariable:
    """A free integer variable, `term`, that lies between `first` and `last`, inclusive."""

    term: Term
    first: Term
    last: Term


@dataclass(frozen=True)
class GuardedValue:
    """An item that is present for each assignment of `loop_variables` that satisfies `guard`."""

    loop_variables: tuple[LoopVariable, ...]
    guard: Term
    value: Any

    def instantiate(self, substitution: Substitution) -> "GuardedValue":
        """Apply `substitution`, and use fresh loop variables so that no two uses share one."""
        renaming = [(variable.term, make_fresh_variable()) for variable in self.loop_variables]
        loops = [(variable.term, variable.first, variable.last) for variable in self.loop_variables]
        loops, guard, value = substitute_in_value(
            (loops, self.guard, self.value), [*substitution, *renaming]
        )
        return GuardedValue(tuple(LoopVariable(*loop) for loop in loops), guard, value)

    def to_unordered(self) -> "GuardedValue":
        """Add a dummy loop variable, so that code that observes order or duplicates is rejected."""
        dummy_variable = LoopVariable(make_fresh_variable(), 0, 0)
        return GuardedValue((*self.loop_variables, dummy_variable), self.guard, self.value)


@dataclass(frozen=True)
class SymbolicList:
    """A list whose length depends on the game state."""

    python_type_name: ClassVar[str] = "list"

    items: list[GuardedValue]


@dataclass(frozen=True)
class SymbolicSet:
    """A set, whose `items` may contain duplicates."""

    python_type_name: ClassVar[str] = "set"

    items: list[GuardedValue]
    is_concrete: bool = False
    """Whether it was lifted from a Python set, so `items` are unique and in iteration order."""


@dataclass(frozen=True)
class ConcreteInstance:
    """The Python object that a method is bound to."""

    value: Any


@dataclass
class SymbolicIterator:
    """An iterator whose `contents` are evaluated eagerly.

    That matches Python's lazy evaluation only if the iterator is consumed once, and before any
    variable in `reads` changes.
    """

    python_type_name: ClassVar[str] = "iterator"

    contents: Any
    reads: list[Any]
    """The (scope, name, version) of each outer variable that `contents` was computed from."""
    loop_depth: int
    """The number of active loop variables when the iterator was created."""
    is_consumed: bool = False


def is_term(value: Any) -> bool:
    return isinstance(value, int | TermNode)


def is_plain_data(value: Any) -> bool:
    """Whether `value` contains only terms, strings and None, and so references no scope."""
    if isinstance(value, SymbolicUnion):
        return all(is_plain_data(alternative) for _, alternative in value.alternatives)
    if isinstance(value, tuple | list):
        return all(map(is_plain_data, value))
    return value is None or is_term(value) or isinstance(value, str)


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return isinstance(value, int | str | None)


def get_alternatives(value: Any) -> list[tuple[Term, Any]]:
    """Return the (condition, value) pairs of a union. Any other value is its only alternative."""
    return value.alternatives if isinstance(value, SymbolicUnion) else [(True, value)]


def describe_value(value: Any) -> str:
    """Describe `value` for an error message: a constant by its repr, anything else by its type."""
    if is_constant(value):
        return format_repr(value, 60)
    return f"a value of type {_get_type_name(value)}"


def _get_type_name(value: Any) -> str:
    """Return the name of the type that `value` has in the user's code."""
    if isinstance(value, TermNode):
        return "bool" if value.is_boolean else "int"
    if isinstance(value, SymbolicUnion):
        names = (_get_type_name(alternative) for _, alternative in value.alternatives)
        return " or ".join(dict.fromkeys(names))
    if isinstance(value, ConcreteInstance):
        return type(value.value).__name__
    return getattr(type(value), "python_type_name", type(value).__name__)


def substitute_in_value(value: Any, substitution: Substitution) -> Any:
    nodes = list(_iter_term_nodes(value))
    replacements = dict(zip(nodes, substitute_in_terms(nodes, substitution), strict=True))

    def rebuild_value(element: Any) -> Any:
        if isinstance(element, tuple | list):
            return type(element)(map(rebuild_value, element))
        if isinstance(element, SymbolicUnion):
            return SymbolicUnion(rebuild_value(element.alternatives))
        return replacements[element] if type(element) is TermNode else element

    return rebuild_value(value)


def _iter_term_nodes(value: Any) -> Iterator[TermNode]:
    if type(value) is TermNode:
        yield value
    elif isinstance(value, tuple | list | SymbolicUnion):
        for element in value.alternatives if isinstance(value, SymbolicUnion) else value:
            yield from _iter_term_nodes(element)
