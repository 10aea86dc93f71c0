"""Describes where the instances of a type store their data, so that the core can watch it."""

import array
import collections
import io
import logging
import mmap
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, MethodType, SimpleNamespace
from typing import Any, Literal, NamedTuple

from lastmove._core import Sum

# Type flags, as in CPython's object.h.
_IMMUTABLE_TYPE_FLAG = 1 << 8
_HEAP_TYPE_FLAG = 1 << 9

# Their contents are outside the Python heap, or do not affect a rule.
_IGNORED_TYPES = (io.IOBase, logging.Logger, logging.LoggerAdapter, mmap.mmap)
_IMMUTABLE_TYPES = (
    *(tuple, frozenset, Sum),
    *(MethodType, BuiltinFunctionType, staticmethod, classmethod),
)
_REPR_COMPARED_TYPES = (range, complex)
# The core can read all of their data, so replacing an instance with an equal one is not a change.
_TRANSPARENT_TYPES = (
    *(object, SimpleNamespace, tuple, frozenset, Sum, MethodType),
    *(list, set, dict, collections.defaultdict, collections.OrderedDict, collections.deque),
    *(bytearray, array.array),
)
# The native objects of these packages are immutable, expose their data to the garbage collector or
# in a buffer, or hold no data of a rule, as with a lock. Skipping them saves pickling and searches.
_READABLE_PACKAGES = sys.stdlib_module_names.union(
    ["lastmove", "numpy", "pandas", "pyarrow"]
).difference(["sqlite3", "_dbm", "_gdbm", "_contextvars"])


class TypeDescriptor(NamedTuple):
    accessors: Sequence[str]
    """Names from the core's `ACCESSORS_BY_NAME`."""
    equality: Literal["never", "repr", "contents"] = "never"
    """When replacing an instance with another does not count as a change."""
    has_value_semantics: bool = False
    """Whether instances are hashed and compared by value, as states usually are."""
    has_partial_eq: bool = False
    """Whether instances that are equal under `==` may contain different data."""


def build_type_descriptor(instance: Any, attribute_accessor: str) -> TypeDescriptor:
    """Return the descriptor for all instances of `type(instance)`."""
    cls = type(instance)
    if issubclass(cls, _IGNORED_TYPES):
        return TypeDescriptor([])
    is_numpy_scalar = issubclass(cls, _get_numpy_types("number", "bool_", "character"))
    if cls in _REPR_COMPARED_TYPES or is_numpy_scalar:
        return TypeDescriptor([], "repr", has_value_semantics=True)
    if attribute_accessor == "attributes" and is_opaque_wrapper(instance):
        return TypeDescriptor(["pickled"])
    solid_base = _find_solid_base(cls)
    accessors = [attribute_accessor] if cls.__dictoffset__ else []
    if issubclass(cls, dict):
        accessors.append("dict")
    if solid_base in _IMMUTABLE_TYPES:
        accessors.append("immutable referents")
    elif solid_base not in (object, SimpleNamespace, int, str) or _has_slots(cls):
        accessors.append("referents")
    if is_opaque(instance):
        accessors.append("pickled")
    elif _is_array(instance):
        accessors.append("array")
    has_custom_eq = _has_custom_eq(cls)
    is_transparent = solid_base in (*_TRANSPARENT_TYPES, *_get_numpy_types("ndarray"))
    return TypeDescriptor(
        accessors,
        equality="contents" if has_custom_eq and is_transparent else "never",
        has_value_semantics=has_custom_eq and find_class_member(cls, "__hash__") is not None,
    )


def find_class_member(cls: type, name: str) -> Any:
    """Look up `name`, which `object` must define, in the MRO of `cls`.

    `getattr` would run a descriptor, such as a mock's.
    """
    return next(vars(base)[name] for base in cls.__mro__ if name in vars(base))


def is_native_type(cls: type) -> bool:
    """Whether `cls` was certainly not created by a `class` statement."""
    return cls.__flags__ & (_IMMUTABLE_TYPE_FLAG | _HEAP_TYPE_FLAG) != _HEAP_TYPE_FLAG


def is_opaque(value: Any) -> bool:
    """Whether `value` may hold mutable data in native memory that the core cannot read."""
    solid_base = _find_solid_base(type(value))
    package = str(solid_base.__module__).partition(".")[0]
    # An extension's class that declares no module reports "builtins".
    is_anonymous = package == "builtins" and solid_base.__flags__ & _HEAP_TYPE_FLAG
    if package in _READABLE_PACKAGES and not is_anonymous:
        return False
    is_function = "__get__" in vars(solid_base)
    return not is_function and not _is_immutable(value)


def is_opaque_wrapper(value: Any) -> bool:
    """Whether `value` exposes an opaque attribute, which may not be picklable by itself.

    It does so through `__getstate__`, like a polars frame, or as its items, like a Numba list.
    """
    cls = type(value)
    has_getstate = type(find_class_member(cls, "__getstate__")) is FunctionType
    exposes_data = has_getstate or issubclass(cls, Sequence | Mapping)
    if not exposes_data or _find_solid_base(cls) is not object:
        return False
    attributes = object.__getstate__(value)
    if type(attributes) is not dict or (has_getstate and len(attributes) > 1):
        return False
    return any(map(is_opaque, attributes.values()))


def _is_immutable(value: Any) -> bool:
    """Whether `value` is hashed by value, and has no container mutators or a read-only buffer."""
    with suppress(Exception):
        if not _has_custom_eq(type(value)) or hash(value) == object.__hash__(value):
            return False
        has_mutators = any(hasattr(type(value), name) for name in ("__setitem__", "clear"))
        return not has_mutators or memoryview(value).readonly
    return False


def _has_custom_eq(cls: type) -> bool:
    return any("__eq__" in vars(base) for base in cls.__mro__[:-1])


def _find_solid_base(cls: type) -> type:
    """Return `cls` or its nearest base that stores more than attributes, or else `object`."""
    while (base := cls.__base__) and not is_native_type(cls):
        adds_attributes = not vars(cls).keys().isdisjoint({"__dict__", "__slots__", "__weakref__"})
        has_native_constructor = getattr(vars(cls).get("__new__"), "__self__", None) is cls
        is_native = has_native_constructor or not adds_attributes
        if cls.__basicsize__ > base.__basicsize__ and is_native:
            break
        cls = base
    return cls


def _has_slots(cls: type) -> bool:
    return any(vars(base).get("__slots__") for base in cls.__mro__)


def _is_array(value: Any) -> bool:
    if issubclass(type(value), _get_numpy_types("ndarray")):
        return True  # Some dtypes do not support the buffer protocol.
    with suppress(TypeError, ValueError, BufferError), memoryview(value):
        return type(value) is not memoryview  # Its underlying array is scanned as a referent.
    return False


def _get_numpy_types(*names: str) -> tuple[type, ...]:
    """Return no types if NumPy is not imported, because no instance can exist yet."""
    numpy = sys.modules.get("numpy")
    return tuple(getattr(numpy, name) for name in names if hasattr(numpy, name))
