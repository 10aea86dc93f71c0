"""Finds the names that a function assigns or mutates, and resolves its non-local names."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from types import MemberDescriptorType, ModuleType
from typing import Any

from lastmove._base.output.formatting import format_repr
from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.symbolic.source_lookup import FunctionNode
from lastmove._proof.symbolic.values import GuardedValue, SymbolicRange, SymbolicSet

_NESTED_SCOPE_NODES = FunctionNode | ast.ListComp | ast.SetComp | ast.GeneratorExp
APPEND_METHODS = ("append", "extend", "add", "update")


def iter_scope_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield `nodes` and their descendants, without descending into nested scopes."""
    for node in nodes:
        yield node
        if not isinstance(node, _NESTED_SCOPE_NODES):
            yield from iter_scope_nodes(ast.iter_child_nodes(node))


def find_assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that `nodes` bind. `name += [...]` and `name |= {...}` count as appends."""
    names = set()
    extended_targets = []
    for node in iter_scope_nodes(nodes):
        match node:
            case ast.AugAssign(target) if _is_in_place_extension(node):
                extended_targets.append(target)
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if node not in extended_targets:
                names.add(name)
            case ast.FunctionDef(name=name):
                names.add(name)
    return names


def find_appended_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names of the lists and sets that `nodes` add items to."""
    names = set()
    for node in iter_scope_nodes(nodes):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method_name))) if (
                method_name in APPEND_METHODS
            ):
                names.add(name)
            case ast.AugAssign(ast.Name(name)) if _is_in_place_extension(node):
                names.add(name)
    return names


def _is_in_place_extension(node: ast.AugAssign) -> bool:
    if isinstance(node.op, ast.BitOr):
        return isinstance(node.value, ast.Set | ast.SetComp)
    return isinstance(node.op, ast.Add) and isinstance(node.value, ast.List | ast.ListComp)


def find_item_assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return each `name` for which `nodes` assign to `name[index]`."""
    names = set()
    for node in iter_scope_nodes(nodes):
        match node:
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                names.add(name)
    return names


def reject_subscript_loop_target(target: ast.expr) -> None:
    if any(isinstance(node, ast.Subscript) for node in ast.walk(target)):
        raise UnsupportedCodeError(
            f"the loop target {ast.unparse(target)} stores into a list", "Loop over a plain name."
        )


def resolve_nonlocal_name(function: Any, name: str) -> Any:
    """Look up `name` in the closure of `function`, then in its globals, then in its built-ins."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if name in cells:
        return cells[name].cell_contents
    for namespace in (function.__globals__, function.__builtins__):
        if name in namespace:
            return namespace[name]
    raise UnsupportedCodeError(f"{name} is not defined", "Define it, or run the cell that does.")


def get_stored_attribute(instance: Any, name: str) -> Any:
    """Return a data attribute or method. Reject a property, which is recomputed on each access."""
    attribute = inspect.getattr_static(instance, name)
    is_descriptor = hasattr(type(attribute), "__get__")
    is_stored = not is_descriptor or isinstance(attribute, MemberDescriptorType)
    if not (is_stored or callable(attribute) or isinstance(attribute, classmethod)):
        raise UnsupportedCodeError(
            f"{name} is a property", "Make it a plain attribute or a method."
        )
    return getattr(instance, name)


def lift_value(value: Any) -> Any:
    """Convert the concrete `value` to a symbolic value."""
    value_type = type(value)
    if value is None or value_type in (int, bool, str, ModuleType) or callable(value):
        return value
    if value_type is range:
        return SymbolicRange(value.start, value.stop, value.step)
    if value_type in (tuple, list):
        return value_type(map(lift_value, value))
    if value_type in (set, frozenset):
        items = [GuardedValue((), True, lift_value(member)) for member in value]
        return SymbolicSet(items, is_concrete=True)
    if value_type is dict:
        return {lift_value(key): lift_value(item) for key, item in value.items()}
    if value_type.__module__ == "numpy" and value.dtype.kind in "iub":
        raise UnsupportedCodeError(
            f"{format_repr(value, 60)} is NumPy's, whose arithmetic differs from Python's",
            "Convert it outside the function, with .tolist() or int().",
        )
    raise UnsupportedCodeError(
        f"{format_repr(value, 60)} is not an integer, a tuple, a list, a set, a dict or a function"
    )
