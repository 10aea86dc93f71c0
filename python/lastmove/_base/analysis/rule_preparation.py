"""Validates a game's rules, and selects the functions to call, each time its results are reset.

None of the user's code is run, and a container is only sampled.
"""

import inspect
import itertools
import operator
import sys
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, WrapperDescriptorType
from typing import Any

from lastmove._base.analysis.call_scanner import Operand, scan_code
from lastmove._base.analysis.purity import is_deterministic_on_user_data
from lastmove._base.analysis.type_descriptors import is_native_type
from lastmove._base.validation.signatures import LRU_CACHE_TYPE

_MAX_VISITED_CALLS = 200
_SAMPLE_SIZE = 4
_ITERATING_FUNCTIONS = """
    Counter Sum accumulate all any array batched bytearray bytes chain combinations
    combinations_with_replacement compress deque dict difference dropwhile enumerate extend filter
    filterfalse from_iterable fromiter fromkeys frozenset fsum groupby intersection isdisjoint
    islice issubset issuperset iter join
    list map max merge min nlargest nsmallest pairwise permutations
    prod product reduce set sorted starmap sum takewhile tee tuple union update zip zip_longest
""".split()  # noqa: SIM905
_ITERATING_PACKAGES = sys.stdlib_module_names | {"lastmove", "numpy"}
_TUPLE_FIELD_TYPE = type(vars(Operand)["kind"])
_BINDING_DESCRIPTOR_TYPES = (FunctionType, LRU_CACHE_TYPE, MemberDescriptorType, _TUPLE_FIELD_TYPE)
_RETURN_SELF_BYTECODE = (lambda self: self).__code__.co_code


def prepare_rules(rules: tuple[Any, ...], is_watched: bool) -> tuple[Any, ...]:
    """Returns `rules`, without each cache that could return moves for outdated data."""
    return tuple([None if rule is None else _prepare_rule(rule, is_watched) for rule in rules])


def _prepare_rule(rule: Any, is_watched: bool) -> Any:
    analysis = _RuleAnalysis(rule)
    for expression in analysis.one_shot_iterators:
        if not analysis.calls_seek and _make_target_key(expression) not in analysis.targets:
            name = _format_expression(expression)
            raise TypeError(
                f"a rule iterates over {name}, a one-shot iterator, so each call would get "
                f"different items. Store a list instead, as in {name} = list(...), or read an "
                "endless iterator with next()"
            )
    may_bypass = is_watched and type(rule) is LRU_CACHE_TYPE and not analysis.is_stateful
    return rule.__wrapped__ if may_bypass and is_deterministic_on_user_data(rule) else rule


class _RuleAnalysis:
    """Follows the calls of one rule, with the values that their variables have now."""

    def __init__(self, rule: Any) -> None:
        self.one_shot_iterators: list[Operand] = []
        self.calls_seek = False
        """Whether the rule rewinds a file, which any of its iterators may read."""
        self.targets: set[Any] = set()
        """What the rule assigns, or calls a method of. It may be refilled in each call."""
        self.is_stateful = False
        """Whether the rule pops or assigns an item of shared data, as a random generator does."""
        self._visited: set[tuple[int, ...]] = set()
        self._visit_call(rule, [], {}, None)

    def _visit_call(self, callee: Any, arguments: list[Any], keywords: Any, caller: Any) -> None:
        cls = type(callee)
        if cls is MethodType:
            self._visit_call(callee.__func__, [callee.__self__, *arguments], keywords, caller)
        elif cls is partial:
            all_arguments = [*callee.args, *arguments]
            self._visit_call(callee.func, all_arguments, callee.keywords | keywords, caller)
        elif cls is LRU_CACHE_TYPE:
            runs_once = caller is not None and not arguments and not keywords
            if not runs_once:
                self._visit_call(callee.__wrapped__, arguments, keywords, caller)
        elif cls is FunctionType:
            key = (id(callee), *[id(type(value)) for value in (*arguments, *keywords.values())])
            is_new = key not in self._visited and len(self._visited) < _MAX_VISITED_CALLS
            if is_new and not _is_library_call(callee, caller):
                self._visited.add(key)
                self._visit_function(callee, _bind_variables(callee, arguments) | keywords)
        elif not is_native_type(cls):
            method = _get_attribute(cls, "__call__")
            if type(method) is FunctionType:
                self._visit_call(method, [callee, *arguments], keywords, caller)

    def _visit_function(self, function: FunctionType, variables: dict[str, Any]) -> None:
        evaluate = partial(_evaluate_expression, function, variables)
        calls, targets = scan_code(function.__code__)
        for target in targets:
            self.targets.add(_make_target_key(target))
            self.is_stateful |= target.kind == "item" and evaluate(target.base) is not None
        for call in calls:
            callee = evaluate(call.callee)
            values = list(map(evaluate, call.arguments))
            positional_count = len(values) - len(call.keywords)
            name = call.callee and call.callee.key
            if call.callee and call.callee.kind == "attribute":
                owner = evaluate(call.callee.base)
                self.calls_seek |= name == "seek"
                self.is_stateful |= name in ("pop", "popitem") and owner is not None
                if _is_one_shot_iterator(owner):  # As `execute` refills a database cursor.
                    self.targets.add(_make_target_key(call.callee.base))
            for expression, value in zip(call.arguments[:positional_count], values, strict=False):
                if (
                    expression
                    and _is_one_shot_iterator(value)
                    and _iterates_over_arguments(callee, name)
                ):
                    self.one_shot_iterators.append(expression)
            keywords = dict(zip(call.keywords, values[positional_count:], strict=False))
            self._visit_call(callee, values[:positional_count], keywords, function)
            for callback in filter(callable, values):
                self._visit_call(callback, [], {}, function)


def _iterates_over_arguments(callee: Any, name: Any) -> bool:
    """`name` identifies a method whose object is unknown. The user's functions are visited."""
    if callee is not None:
        package = str(getattr(callee, "__module__", None) or "builtins").partition(".")[0]
        if package not in _ITERATING_PACKAGES:
            return False
    return getattr(callee, "__name__", name) in _ITERATING_FUNCTIONS


def _is_library_call(function: FunctionType, caller: FunctionType | None) -> bool:
    if caller is None:
        return False
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    is_installed = package == "lastmove" or "-packages" in function.__code__.co_filename
    is_library = is_installed or package in sys.stdlib_module_names
    return is_library and function.__globals__ is not caller.__globals__


def _bind_variables(function: FunctionType, arguments: list[Any]) -> dict[str, Any]:
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount]
    variables = dict(zip(parameters[::-1], (function.__defaults__ or ())[::-1], strict=False))
    variables.update(function.__kwdefaults__ or {})
    variables.update(zip(parameters, arguments, strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # The variable is unbound.
            continue
    return variables


def _evaluate_expression(function: Any, variables: dict[str, Any], expression: Any) -> Any:
    """Returns None if the value is unknown. An unknown index selects a representative item."""
    if expression is None:
        return None
    kind, key, base = expression
    if kind == "constant":
        return key
    if kind == "local":
        return variables.get(key)
    if kind == "global":
        return function.__globals__.get(key, function.__builtins__.get(key))
    if (owner := _evaluate_expression(function, variables, base)) is None:
        return None
    if kind == "attribute":
        return _get_attribute(owner, key)
    index = key.key if key and key.kind == "constant" else None
    if issubclass(type(owner), dict):
        if type(index) in (int, str):
            return dict.get(owner, index)
        sample = list(itertools.islice(reversed(dict.values(owner)), _SAMPLE_SIZE))
    elif type(owner) in (list, tuple):
        if type(index) is int:
            return owner[index] if -len(owner) <= index < len(owner) else None
        sample = owner[-_SAMPLE_SIZE:]
    else:
        return None
    if type(index) is slice:
        return None
    return sample[0] if len(set(map(_is_one_shot_iterator, sample))) == 1 else None


def _get_attribute(owner: Any, name: str) -> Any:
    """Like `getattr`, but it runs no property, and returns None for a missing attribute."""
    if type(owner) is ModuleType:
        return vars(owner).get(name)
    if type(owner) in (list, dict, set, tuple, str, int):
        return None
    value = inspect.getattr_static(owner, name, None)
    is_class = issubclass(type(owner), type)
    if type(value) in (staticmethod, classmethod):
        return value.__get__(None, owner if is_class else type(owner))
    is_binding = type(value) in _BINDING_DESCRIPTOR_TYPES
    if is_binding and not is_class and value is inspect.getattr_static(type(owner), name, None):
        try:
            return value.__get__(owner)
        except AttributeError:  # The slot is empty.
            return None
    return value


def _is_one_shot_iterator(value: Any) -> bool:
    cls = type(value)
    if value is None or not hasattr(cls, "__next__"):
        return False
    if cls is itertools.repeat:
        return operator.length_hint(value, -1) >= 0  # An infinite `repeat` is stateless.
    method = getattr(cls, "__iter__", None)
    # Any other `__iter__` may rewind the object.
    if type(method) is FunctionType:
        return method.__code__.co_code == _RETURN_SELF_BYTECODE
    return type(method) is WrapperDescriptorType


def _make_target_key(expression: Any) -> Any:
    if expression is None:
        return None
    if expression.kind == "item":
        return "item", _make_target_key(expression.base)
    return expression.kind, expression.key


def _format_expression(expression: Operand) -> str:
    if expression.kind == "attribute":
        return f"{_format_expression(expression.base)}.{expression.key}"
    if expression.kind == "item":
        return f"{_format_expression(expression.base)}[...]"
    return str(expression.key)
