"""Finds the syntax tree of a function object."""

import __future__

import ast
import copy
import functools
import inspect
import linecache
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from lastmove._proof.results import UnsupportedCodeError

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda

# For each `co_filename` that has no source, how such a function was defined.
_SOURCELESS_ORIGINS = {
    "<stdin>": "at the plain prompt",
    "<string>": "by exec or python -c",
    "<timed exec>": "under %%time",
    "<timed eval>": "under %time",
    "<magic-timeit>": "under %timeit",
}
_IDENTIFIER_FIELDS = {ast.Attribute: "attr", ast.Name: "id", ast.arg: "arg"}

# Neither Python 3.11's parser nor `catch_warnings` is thread-safe.
_parser_lock = threading.Lock()


def find_definition(function: FunctionType) -> FunctionNode:
    """Return a syntax tree that compiles to the bytecode of `function`.

    The bytecode is compared because the file may have been edited since `function` was defined.
    """
    filename = function.__code__.co_filename
    has_source = False
    for source in filter(None, _iter_source_texts(function)):
        has_source = True
        if definition := _find_definition_in_source(source, function):
            return definition
    if has_source:
        reason = f"the source of {function.__name__} has changed since it ran"
        raise UnsupportedCodeError(reason, "Run it again, or reload its module.")
    origin = _SOURCELESS_ORIGINS.get(filename, f"from {filename}")
    raise UnsupportedCodeError(
        f"Python keeps no source for {function.__name__}, which was defined {origin}",
        "Define it in a file, or in a notebook cell of its own.",
    )


def _iter_source_texts(function: FunctionType) -> Iterator[str]:
    """Yield the cached text of the file of `function`, its current text, and a REPL's copy."""
    path = function.__code__.co_filename
    yield "".join(linecache.getlines(path, function.__globals__))
    linecache.checkcache(path)
    yield "".join(linecache.getlines(path, function.__globals__))
    with suppress(OSError):
        yield "".join(inspect.findsource(function)[0])


def _find_definition_in_source(source: str, function: FunctionType) -> FunctionNode | None:
    code = function.__code__
    with _parser_lock, warnings.catch_warnings(action="ignore"):
        module = _parse_module(source)
        # %autoreload makes `co_firstlineno` unreliable, so it only orders the candidates.
        # Any candidate that compiles to the same bytecode is accepted.
        candidates = list(_iter_definitions(module, code.co_name, class_name=""))
        candidates.sort(key=lambda pair: abs(_get_first_line(pair[0]) - code.co_firstlineno))
        for candidate, class_name in candidates:
            definition = candidate
            if class_name.lstrip("_"):
                definition = _mangle_private_names(candidate, class_name)
            # `name.method()` compiles to different bytecode if the module imports `name`.
            for imported_names in ([], _find_imported_names(module)):
                compiled_code = _compile_definition(definition, function, imported_names, source)
                if _compute_fingerprint(code) == _compute_fingerprint(compiled_code):
                    return definition
    return None


def _iter_definitions(
    node: ast.AST, function_name: str, class_name: str
) -> Iterator[tuple[FunctionNode, str]]:
    """Yield each definition of `function_name` in `node`, with the name of its enclosing class."""
    if isinstance(node, FunctionNode) and getattr(node, "name", "<lambda>") == function_name:
        yield node, class_name
    if isinstance(node, ast.ClassDef):
        class_name = node.name
    for child in ast.iter_child_nodes(node):
        yield from _iter_definitions(child, function_name, class_name)


def _mangle_private_names(definition: FunctionNode, class_name: str) -> FunctionNode:
    """Return a copy with Python's name mangling: in class `Take`, `__limit` is `_Take__limit`."""
    mangled = copy.deepcopy(definition)
    for node in ast.walk(mangled):
        field = _IDENTIFIER_FIELDS.get(type(node))
        if field and (name := getattr(node, field)).startswith("__") and not name.endswith("__"):
            setattr(node, field, f"_{class_name.lstrip('_')}{name}")
    return mangled


@functools.lru_cache(4)
def _parse_module(source: str) -> ast.Module:
    """Parse `source`. Return an empty module if it has a syntax error."""
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.Module([], [])


def _get_first_line(definition: FunctionNode) -> int:
    return min(node.lineno for node in [definition, *getattr(definition, "decorator_list", ())])


def _find_imported_names(node: ast.AST) -> list[str]:
    """Return the names that `node` imports outside functions and classes."""
    if isinstance(node, ast.alias):
        return [] if node.name == "*" else [node.asname or node.name.partition(".")[0]]
    children = [] if isinstance(node, FunctionNode | ast.ClassDef) else ast.iter_child_nodes(node)
    return [name for child in children for name in _find_imported_names(child)]


def _compile_definition(
    definition: FunctionNode, function: FunctionType, imported_names: list[str], source: str
) -> CodeType | None:
    """Compile `definition` inside an outer function that binds the free variables of `function`."""
    original_code = function.__code__
    lines = [f"import {name}" for name in imported_names]
    lines.append(f"def outer({', '.join(original_code.co_freevars)}):")
    if isinstance(definition, ast.FunctionDef) and definition.name not in original_code.co_freevars:
        lines.append(f" global {definition.name}")
    module: Any = ast.parse("\n".join([*lines, " pass"]))
    statement = ast.Expr(definition) if isinstance(definition, ast.Lambda) else definition
    module.body[-1].body.append(statement)
    flags = original_code.co_flags & __future__.annotations.compiler_flag
    ast.fix_missing_locations(module)
    # If pytest rewrote the assert statements of `function`, apply the same rewrite.
    if assert_rewriter := function.__globals__.get("@pytest_ar"):
        module = copy.deepcopy(module)
        config = getattr(function.__globals__.get("__loader__"), "config", None)
        assert_rewriter.rewrite_asserts(module, source.encode(), original_code.co_filename, config)
    try:
        code: CodeType = compile(module, "", "exec", flags, dont_inherit=True)
    except SyntaxError:
        # `definition` declares a nonlocal that `function` lacks, so it is a different function.
        return None
    for _ in range(2):  # Descend from the module to `outer`, and then to `definition`.
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    return code


def _compute_fingerprint(value: Any) -> object:
    """Return a comparison key for a code object or a constant. It ignores source locations."""
    if isinstance(value, frozenset):
        return frozenset(map(_compute_fingerprint, value))
    if not isinstance(value, CodeType):
        return repr(value)
    names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
    argument_counts = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount
    flags = value.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR)
    constants = list(map(_compute_fingerprint, value.co_consts))
    return value.co_code, names, argument_counts, flags, constants
