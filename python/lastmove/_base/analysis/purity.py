"""Decides whether the user's iterators may be suspended or prefetched with no visible effect.

A rule's iterator may be suspended while the rule is called on other states, if the calls share no
data that they mutate. The analysis accepts only what the allow-lists here contain. The core checks
separately that the state consists of immutable values.
"""

import bisect
import dis
import functools
import gc
import inspect
import itertools
import math
import operator
import random
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from numbers import Number
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from lastmove._base.analysis.type_descriptors import is_native_type
from lastmove._base.validation.signatures import LRU_CACHE_TYPE
from lastmove._core import Sum

ATOM_TYPES = frozenset({int, bool, float, str, bytes, type(None)})
_SCALAR_TYPES = ATOM_TYPES | {range}
_MUTABLE_CONTAINER_TYPES = (list, dict, set)
_MAX_OBJECTS = 10_000
_SCALARS_PER_OBJECT = 100  # A scalar is only type-checked, so it costs far less than an object.
_OTHER_SCALAR_TYPE_NAMES = ("numpy.bool", "numpy.bool_", "fractions.Fraction")
_MAX_SAMPLED_ITEMS = 100
_MAX_SAMPLED_CONTAINERS = 100
_EAGER_ITERATOR_TYPES = (itertools.combinations, itertools.permutations, itertools.product)

_ALLOWED_NAMES_BY_MODULE = {
    sys.modules["builtins"]: """abs all any bin bool chr dict divmod enumerate filter float
        frozenset int isinstance iter len list map max min next ord pow range reversed round set
        sorted str sum tuple zip""",
    sys.modules["lastmove"]: "Sum",
    bisect: "bisect bisect_left bisect_right",
    functools: "reduce",
    itertools: """accumulate chain combinations combinations_with_replacement count groupby islice
        pairwise permutations product repeat takewhile""",
    math: "ceil comb exp factorial floor gcd isqrt lcm log log10 log2 perm prod sqrt",
    operator: "add and_ mul or_ sub xor",
}
_ALLOWED_LIBRARY_NAMES = {
    name for names in _ALLOWED_NAMES_BY_MODULE.values() for name in names.split()
}
_ALLOWED_LIBRARY_IDS = {
    id(vars(module).get(name, Sum))
    for module, names in _ALLOWED_NAMES_BY_MODULE.items()
    for name in names.split()
}

_RANDOM_METHODS = {"choice", "choices", "getrandbits", "randint", "random", "randrange", "sample"}
_READ_ONLY_METHODS = {
    "copy",
    "from_iterable",
    "get",
    "item",
    "items",
    "keys",
    "shape",
    "size",
    "tolist",
    "values",
}.union(name for cls in (int, str, tuple, frozenset) for name in dir(cls) if name[0] != "_")
_MUTATING_METHODS = {
    name for cls in _MUTABLE_CONTAINER_TYPES for name in dir(cls) if name[0] != "_"
} - _READ_ONLY_METHODS

# These modify only the frame, or call an object that is itself analyzed.
_READ_ONLY_OPCODES = """
    BINARY_OP BINARY_SLICE BINARY_SUBSCR BUILD_CONST_KEY_MAP BUILD_LIST BUILD_MAP BUILD_SET
    BUILD_SLICE BUILD_STRING BUILD_TUPLE CALL CALL_FUNCTION_EX CALL_INTRINSIC_1 CALL_KW
    CLEANUP_THROW COMPARE_OP CONTAINS_OP CONVERT_VALUE COPY COPY_FREE_VARS END_FOR END_SEND
    EXTENDED_ARG FORMAT_SIMPLE FORMAT_VALUE FORMAT_WITH_SPEC FOR_ITER GET_ITER GET_YIELD_FROM_ITER
    IS_OP JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD JUMP_IF_FALSE_OR_POP
    JUMP_IF_TRUE_OR_POP KW_NAMES LIST_APPEND LIST_EXTEND LIST_TO_TUPLE LOAD_ASSERTION_ERROR
    LOAD_ATTR LOAD_CLOSURE LOAD_COMMON_CONSTANT LOAD_CONST LOAD_DEREF LOAD_FAST LOAD_FAST_AND_CLEAR
    LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW LOAD_FAST_CHECK LOAD_FAST_LOAD_FAST
    LOAD_GLOBAL LOAD_METHOD LOAD_SMALL_INT MAKE_CELL MAKE_FUNCTION MAP_ADD NOP NOT_TAKEN POP_ITER
    POP_JUMP_BACKWARD_IF_FALSE POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE
    POP_JUMP_BACKWARD_IF_TRUE POP_JUMP_FORWARD_IF_FALSE POP_JUMP_FORWARD_IF_NONE
    POP_JUMP_FORWARD_IF_NOT_NONE POP_JUMP_FORWARD_IF_TRUE POP_JUMP_IF_FALSE POP_JUMP_IF_NONE
    POP_JUMP_IF_NOT_NONE POP_JUMP_IF_TRUE POP_TOP PRECALL PUSH_NULL RAISE_VARARGS RERAISE RESUME
    RETURN_CONST RETURN_GENERATOR RETURN_VALUE SEND SET_ADD SET_FUNCTION_ATTRIBUTE SET_UPDATE
    STORE_DEREF STORE_FAST STORE_FAST_LOAD_FAST STORE_FAST_STORE_FAST SWAP TO_BOOL UNARY_INVERT
    UNARY_NEGATIVE UNARY_NOT UNPACK_EX UNPACK_SEQUENCE YIELD_VALUE
""".split()  # noqa: SIM905
_MUTATING_OPCODES = ("DELETE_SUBSCR", "STORE_SLICE", "STORE_SUBSCR")


class _Effects(NamedTuple):
    global_names: frozenset[str]
    mutates_containers: bool
    is_supported: bool


def is_pure_rule(rule: object) -> bool:
    """True if the rule can reach no shared container, or mutates no container at all."""
    return bool(_check_purity(rule, _list_references, _MAX_OBJECTS))


def is_pure_iterator(states: Iterator[Any], max_objects: float) -> bool | None:
    """Whether `states` may be prefetched, or None if the analysis exceeds `max_objects`."""
    return _is_container_iterator(states) or _check_purity(
        states, _list_iterator_references, max_objects
    )


def is_deterministic_on_user_data(cached_rule: Any) -> bool:
    """Whether a cached rule reads a variable of the user's, and reaches only the allow-list."""
    container_counter = itertools.count()

    def sample_references(value: Any) -> list[Any] | None:
        if type(value) not in (*_MUTABLE_CONTAINER_TYPES, tuple, frozenset):
            return _list_references(value)
        if next(container_counter) >= _MAX_SAMPLED_CONTAINERS:
            return []
        items = itertools.chain.from_iterable(value.items()) if type(value) is dict else value
        return list(itertools.islice(items, _MAX_SAMPLED_ITEMS))

    variables = _list_references(cached_rule.__wrapped__) or ()
    if all(value is cached_rule or _is_allowed_library_object(value) for value in variables):
        return False
    return bool(_check_purity(cached_rule, sample_references, math.inf, may_mutate=True))


def _is_allowed_library_object(value: Any) -> bool:
    return id(value) in _ALLOWED_LIBRARY_IDS or (
        type(value) is ModuleType and value in _ALLOWED_NAMES_BY_MODULE
    )


def _check_purity(
    root: object,
    list_references: Callable[[Any], list[Any] | None],
    max_objects: float,
    may_mutate: bool = False,
) -> bool | None:
    """Traverses the objects reachable from `root`. Returns None if they exceed `max_objects`."""
    total_cost = 0
    has_container = False
    mutates_containers = False
    queue = [root]
    visited_ids = {id(root)}
    for value in queue:
        if type(value) is FunctionType:
            effects = _analyze_effects(value.__code__)
            if not effects.is_supported:
                return False
            mutates_containers |= effects.mutates_containers
        has_container |= type(value) is LRU_CACHE_TYPE or type(value).__hash__ is None
        if has_container and mutates_containers and not may_mutate:
            return False
        total_cost += _estimate_object_count(value)
        if max(total_cost, len(queue)) > max_objects:
            return None
        if (references := list_references(value)) is None:
            return False
        for item in references:
            if type(item) not in _SCALAR_TYPES and id(item) not in visited_ids:
                visited_ids.add(id(item))
                queue.append(item)
    return True


def _estimate_object_count(value: Any) -> int:
    if type(value) not in (
        *_MUTABLE_CONTAINER_TYPES,
        tuple,
        frozenset,
        deque,
        defaultdict,
        OrderedDict,
    ):
        return 0
    first_item = next(iter(value.values() if isinstance(value, dict) else value), None)
    return len(value) // _SCALARS_PER_OBJECT if type(first_item) in _SCALAR_TYPES else len(value)


def _is_container_iterator(states: Iterator[Any]) -> bool:
    """Such an iterator only yields stored items, so the items need no analysis."""
    is_pandas_range = inspect.isgenerator(states) and states.__qualname__ == "RangeIndex.__iter__"
    if type(states) in _EAGER_ITERATOR_TYPES or is_pandas_range:
        return True
    # Among the built-in iterators, only those of containers have `__length_hint__`.
    classes = map(type, [states, *gc.get_referents(states)])
    return all(map(is_native_type, classes)) and hasattr(states, "__length_hint__")


def _list_iterator_references(value: Any) -> list[Any] | None:
    """Like `_list_references`, but also allows iterators, native containers and `random`."""
    cls = type(value)
    if is_native_type(cls) and (cls.__hash__ is None or issubclass(cls, Iterator)):
        has_untracked_objects = getattr(getattr(value, "dtype", None), "hasobject", False)
        if has_untracked_objects:
            return None
        return [item for item in gc.get_referents(value) if item is not cls]
    if cls is CodeType or cls is random.Random or value is random:
        return []
    if cls in (MethodType, BuiltinFunctionType) and type(value.__self__) is random.Random:
        return [] if value.__name__ in _RANDOM_METHODS else None
    return _list_references(value)


def reject_cached_generators(*rules: Any) -> None:
    """The core detects an exhausted iterator that a rule returns, but not one from a helper."""
    function_types = (FunctionType, LRU_CACHE_TYPE)
    functions = [rule for rule in rules if type(rule) in function_types]
    for value in functions:
        if type(value) is LRU_CACHE_TYPE and inspect.isgeneratorfunction(inspect.unwrap(value)):
            raise TypeError(
                f"{value.__name__} is a cached generator, so it is empty from its second call on; "
                "remove the cache, or return a list"
            )
        references = _list_references(value) or ()
        functions += {item for item in references if type(item) in function_types} - set(functions)


def _list_references(value: Any) -> list[Any] | None:
    """Returns the objects that code can access through `value`, or None if they are unknown."""
    cls = type(value)
    if _is_allowed_library_object(value):
        return []
    if cls in (tuple, frozenset, list, set, Sum):
        return list(value)
    if cls is dict:
        return [*value, *value.values()]
    if cls is FunctionType:
        return _list_function_references(value)
    if cls is functools.partial:
        return [value.func, value.args, *value.keywords.values(), *vars(value).values()]
    if cls is LRU_CACHE_TYPE:
        return [item for name, item in vars(value).items() if name != "cache_parameters"]
    if cls is BuiltinFunctionType and value.__name__ in _READ_ONLY_METHODS:
        return None if isinstance(value.__self__, ModuleType) else [value.__self__]
    is_scalar = is_native_type(cls) and issubclass(cls, Number | str | bytes)
    return (
        [] if is_scalar or f"{cls.__module__}.{cls.__name__}" in _OTHER_SCALAR_TYPE_NAMES else None
    )


def _list_function_references(function: Any) -> list[Any] | None:
    try:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # The variable is unbound.
        return None
    global_values = [
        function.__globals__.get(name, function.__builtins__.get(name))
        for name in _analyze_effects(function.__code__).global_names
    ]
    keywords = function.__kwdefaults__ or {}
    defaults = function.__defaults__ or ()
    return [*cells, *global_values, *defaults, *keywords.values(), *vars(function).values()]


@functools.lru_cache(256)
def _analyze_effects(code: CodeType) -> _Effects:
    global_names = set()
    attributes = set()
    mutates_containers = False
    is_supported = True
    for instruction in iter_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            global_names.add(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.add(instruction.argval)
        is_in_place = instruction.opname == "BINARY_OP" and instruction.argrepr.endswith("=")
        is_nonlocal = instruction.opname == "STORE_DEREF" and instruction.argval in code.co_freevars
        if is_in_place or instruction.opname in _MUTATING_OPCODES:
            mutates_containers = True
        elif is_nonlocal or instruction.opname not in _READ_ONLY_OPCODES:
            is_supported = False
    mutates_containers |= not attributes.isdisjoint(_MUTATING_METHODS)
    is_supported &= (
        attributes
        <= _READ_ONLY_METHODS | _MUTATING_METHODS | _ALLOWED_LIBRARY_NAMES | _RANDOM_METHODS
    )
    return _Effects(frozenset(global_names), mutates_containers, is_supported)


def iter_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yields the instructions of `code`, and of its inner functions and comprehensions."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iter_instructions(constant)
