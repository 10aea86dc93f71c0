"""Validation of the signatures of user functions, and unpacking of tuples into their arguments."""

import functools
import inspect
import math
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from lastmove._base.output.formatting import format_count, format_repr

LRU_CACHE_TYPE = type(functools.cache(abs))
"""The type of the wrappers that `functools.cache` and `functools.lru_cache` return."""


class Arity(NamedTuple):
    """The range of positional argument counts that a function accepts."""

    min_count: int
    max_count: float


def inspect_arity(function: Callable[..., Any]) -> Arity:
    # Fast path, because `inspect.signature` is slow.
    if type(function) is FunctionType and not vars(function):
        code = function.__code__
        max_count = math.inf if code.co_flags & inspect.CO_VARARGS else code.co_argcount
        return Arity(code.co_argcount - len(function.__defaults__ or ()), max_count)
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return Arity(0, 1)
    positional = [param for param in parameters if param.kind <= param.POSITIONAL_OR_KEYWORD]
    has_varargs = any(param.kind is param.VAR_POSITIONAL for param in parameters)
    min_count = sum(param.default is param.empty for param in positional)
    return Arity(min_count, math.inf if has_varargs else len(positional))


def validate_function(value: Any, name: str, *parameters: str) -> None:
    """Raise TypeError unless `value` can be called with one argument for each of `parameters`."""
    expected_call = f"{name}({', '.join(parameters)})"
    _validate_callable(value, name, expected_call)
    min_count, max_count = _infer_reliable_arity(value)
    if min_count > len(parameters):
        hint = ". Unpack a tuple inside it, as in: x, y = state" if "state" in parameters else ""
        raise TypeError(
            f"{name} needs {min_count} arguments, but it is called as {expected_call}{hint}"
        )
    if max_count < len(parameters):
        raise TypeError(
            f"{name} takes {format_count(int(max_count), 'argument')}, "
            f"but it is called as {expected_call}; "
            "give it a parameter for each, even if it uses only one"
        )


def validate_case_function(value: Any, name: str, case_name: str) -> None:
    """Raise TypeError unless `value` accepts a case, as one argument or unpacked into several."""
    _validate_callable(value, name, f"{name}({case_name})")
    if not _infer_reliable_arity(value).max_count:
        raise TypeError(f"{name} takes no argument, but it is called as {name}({case_name})")


def _validate_callable(value: object, name: str, expected_call: str) -> None:
    if not callable(value):
        raise TypeError(
            f"{name} is {format_repr(value)}, but it must be a function, as in {expected_call}"
        )


def _infer_reliable_arity(function: Any) -> Arity:
    """Return the arity of `function`, or an unbounded one if it cannot be known for certain.

    A decorator may change the signature, but `functools.cache` does not.
    """
    unwrapped = function.__wrapped__ if type(function) is LRU_CACHE_TYPE else function
    if isinstance(unwrapped, FunctionType | MethodType) and not hasattr(unwrapped, "__wrapped__"):
        return inspect_arity(unwrapped)
    return Arity(0, math.inf)


def wrap_unpacking_required_args(function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
    """Wrap `function` to unpack a tuple with one item per required argument.

    A function with fewer than two required arguments is returned unchanged.
    """
    min_count = inspect_arity(function).min_count
    if min_count < 2:
        return function
    return _wrap_unpacking(function, name, Arity(min_count, min_count))


def wrap_unpacking_all_args(function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
    """Wrap `function` to unpack every tuple whose length is within its arity."""
    return _wrap_unpacking(function, name, inspect_arity(function))


def _wrap_unpacking(function: Callable[..., Any], name: str, arity: Arity) -> Callable[[Any], Any]:
    min_count, max_count = arity

    def call(case: Any) -> Any:
        if isinstance(case, tuple) and min_count <= len(case) <= max_count:
            return function(*case)
        if min_count > 1 and _infer_reliable_arity(function).min_count > 1:
            raise TypeError(
                f"{name} needs {min_count} arguments, but {format_repr(case, 60)} is not a tuple "
                f"of {min_count} parts; give it a parameter for each part, or one for the whole"
            )
        return function(case)

    return call
