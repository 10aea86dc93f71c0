"""Determines which objects the core scans as the dependencies of a game's rules.

The core records them, and a game keeps its cached results while their values are unchanged. All of
the data of an object of an unknown type is watched. But the scan skips library modules and classes,
such as `os` with its `environ`, the contents of files, and the targets of weak references. A native
object that the garbage collector cannot read is compared by its pickled state.
"""

import functools
import gc
import itertools
import operator
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

from lastmove._base.analysis.performance_warnings import reset_for_notebook_cell
from lastmove._base.analysis.purity import iter_instructions
from lastmove._base.analysis.type_descriptors import (
    TypeDescriptor,
    build_type_descriptor,
    find_class_member,
    is_native_type,
    is_opaque,
    is_opaque_wrapper,
)
from lastmove._base.validation.signatures import LRU_CACHE_TYPE
from lastmove._core import Solver

Edge: TypeAlias = tuple[str, Any, str | None]
"""A dependency: its kind, the target object, and the target's name in the user's code.

The kind is the name of an accessor, "lru cache", or "value" to use the target's `TypeDescriptor`.
"""

_CODE_TYPES = (type, ModuleType, Solver, LRU_CACHE_TYPE)
# The paths of frozen modules, the standard library and this package.
_LIBRARY_PATH_PREFIXES = (
    "<frozen",
    f"{Path(os.__file__).parent}{os.sep}",
    f"{Path(__file__).parents[2]}{os.sep}",
)
_PACKAGE_DIRECTORIES = ("site-packages", "dist-packages")
# Their objects reference framework internals that no rule reads: a compiled function its compiler,
# a widget its kernel, and a test case its runner.
_FRAMEWORK_MODULES = (
    *("numba.core.dispatcher", "numba.np.ufunc.dufunc"),
    *("traitlets.config.configurable", "unittest.case"),
)
_WILDCARD = "*"
# Code that references one of these names may read any global, read any attribute, or call `repr`.
_GLOBAL_REFLECTION_NAMES = frozenset({"eval", "exec", "globals"})
_ATTRIBUTE_REFLECTION_NAMES = _GLOBAL_REFLECTION_NAMES.union(
    """__dict__ __getattribute__ __getstate__ __match_args__ asdict astuple attrgetter dir dumps
    getattr getmembers hasattr methodcaller repr vars""".split()  # noqa: SIM905
)
_FORMATTING_NAMES = frozenset(
    """__str__ ascii format format_map mod pformat print safe_substitute str
    substitute""".split()  # noqa: SIM905
)

_native_type_descriptors: dict[type, TypeDescriptor] = {}
_unique_ids = itertools.count()


class _ReferencedNames(NamedTuple):
    globals: frozenset[str]
    attributes: frozenset[str]
    modules: frozenset[str]
    assigned: frozenset[str]


class DependencyAnalyzer:
    """Analyzes bytecode and types for one snapshot. The core uses the public members by name."""

    def __init__(self, rules: Iterable[Any]) -> None:
        self.attribute_names = {"__wrapped__"}
        """The attributes that are watched in the user's objects, classes and modules."""
        self.assigned_names: set[str] = set()
        """The variables that the rules' code may assign."""
        self._rule_namespaces = [rule.__globals__ for rule in rules if type(rule) is FunctionType]
        self._visited_globals: set[tuple[int, str]] = set()
        self._canonical_instances: dict[Any, Any] = {}
        if shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
            shell.events.register("pre_execute", reset_for_notebook_cell)

    def describe_type(self, instance: Any) -> TypeDescriptor:
        """Return the descriptor for all instances of `type(instance)`."""
        cls = type(instance)
        if issubclass(cls, _CODE_TYPES):
            return TypeDescriptor(["code"])
        if issubclass(cls, (operator.attrgetter, operator.methodcaller)):
            self.attribute_names.add(_WILDCARD)
        if cls.__dictoffset__ and any(
            base.__module__ in _FRAMEWORK_MODULES for base in cls.__mro__
        ):
            return TypeDescriptor(["filtered attributes"])
        if is_native_type(cls):
            if cls not in _native_type_descriptors:
                accessor = self._select_attribute_accessor(cls)
                _native_type_descriptors[cls] = build_type_descriptor(instance, accessor)
            return _native_type_descriptors[cls]
        accessor = self._select_attribute_accessor(cls)
        descriptor = build_type_descriptor(instance, accessor)
        is_filtered = accessor == "filtered attributes"
        if descriptor.has_value_semantics and is_filtered and _has_partial_eq(instance):
            return descriptor._replace(has_value_semantics=False, has_partial_eq=True)
        return descriptor

    def intern_instance(self, instance: Any) -> Any:
        """Return the first interned object that equals `instance`, which may be itself."""
        with suppress(Exception):
            return self._canonical_instances.setdefault(instance, instance)
        return instance

    def iter_edges(self, source: Any) -> Iterator[Edge]:
        """Iterate over the dependencies of a function, or of an instance of `_CODE_TYPES`."""
        cls = type(source)
        if cls is FunctionType:
            return self._iter_function_edges(source)
        if cls is LRU_CACHE_TYPE:
            return _iter_lru_cache_edges(source)
        if cls is Solver:
            return iter([("value", source.watched, None)])
        if issubclass(cls, type):
            return self._iter_class_edges(source)
        return self._iter_module_edges(source)

    def _iter_function_edges(self, function: FunctionType) -> Iterator[Edge]:
        code = function.__code__
        namespace = function.__globals__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            yield "value", cell, name
        if self._is_library_code(code.co_filename, namespace):
            # Only the closure of a library function can reference the user's code.
            self.assigned_names.update(code.co_freevars)
            return
        referenced = _find_referenced_names(code)
        self.attribute_names |= referenced.attributes
        self.assigned_names |= referenced.assigned
        yield from self._iter_global_edges(namespace, referenced.globals)
        for name in _expand_module_names(referenced.modules, namespace.get("__package__")):
            self.assigned_names.add(name)
            yield "global", sys.modules, name
        names = referenced.globals | referenced.attributes | referenced.modules
        if names & {"__import__", "import_module"} or names >= {"sys", "modules"}:
            yield "value", sys.modules, "sys.modules"
        parameters = reversed(code.co_varnames[: code.co_argcount])
        for name, default in zip(parameters, reversed(function.__defaults__ or ()), strict=False):
            yield "value", default, name
        yield "function", function, None
        if vars(function) or _WILDCARD in referenced.attributes:
            yield "filtered attributes", function, None

    def _iter_global_edges(
        self, namespace: dict[str, Any], names: frozenset[str]
    ) -> Iterator[Edge]:
        if not names.isdisjoint(_GLOBAL_REFLECTION_NAMES):
            names = names.union(name for name in namespace if not _is_special_name(name))
        for name in names:
            if (id(namespace), name) not in self._visited_globals:
                self._visited_globals.add((id(namespace), name))
                yield "global", namespace, name

    def _iter_class_edges(self, cls: type) -> Iterator[Edge]:
        if self._is_library_class(cls):
            return
        # Operators and calls invoke special methods that the bytecode does not reference.
        # `__repr__` is excluded, because it usually reads every attribute.
        method_names = [name for name, member in vars(cls).items() if callable(member)]
        self.attribute_names.update(
            name for name in method_names if _is_special_name(name) and name != "__repr__"
        )
        yield self._select_attribute_accessor(cls), cls, None
        for base in cls.__bases__:
            yield "value", base, None

    def _iter_module_edges(self, module: ModuleType) -> Iterator[Edge]:
        if not self._is_library_module(module):
            self.attribute_names.add("__getattr__")
            yield "filtered attributes", module, None

    def _select_attribute_accessor(self, cls: type) -> str:
        """Watch every attribute if `cls` has library methods, whose bytecode is not analyzed."""
        for base in filter(self._is_library_class, cls.__mro__[:-1]):
            has_methods = base is SimpleNamespace or FunctionType in map(type, vars(base).values())
            if has_methods and base.__module__ not in _FRAMEWORK_MODULES:
                return "attributes"
        return "filtered attributes"

    def _is_library_class(self, cls: type) -> bool:
        if is_native_type(cls):
            return True
        module = sys.modules.get(str(cls.__module__))
        if not isinstance(module, ModuleType) or not self._is_library_module(module):
            return False
        # A class from `exec` or `make_dataclass` has a `__module__` that does not contain it.
        return cls.__qualname__.partition(".")[0] in vars(module)

    def _is_library_module(self, module: ModuleType) -> bool:
        namespace = object.__getattribute__(module, "__dict__")
        if path := namespace.get("__file__"):
            return self._is_library_code(str(path), namespace)
        return str(namespace.get("__name__")).partition(".")[0] in sys.stdlib_module_names

    def _is_library_code(self, path: str, namespace: dict[str, Any]) -> bool:
        if namespace.get("__name__") == "__main__":
            return False  # In the REPL, `__main__.__file__` is in the standard library.
        is_installed = path.startswith(_LIBRARY_PATH_PREFIXES) or any(
            directory in path for directory in _PACKAGE_DIRECTORIES
        )
        return is_installed and not any(namespace is other for other in self._rule_namespaces)


def _has_partial_eq(instance: Any) -> bool:
    """Whether `==` may ignore an attribute of `instance`, such as a graph node's neighbours."""
    methods = [find_class_member(type(instance), name) for name in ("__eq__", "__hash__")]
    codes = [method.__code__ for method in methods if type(method) is FunctionType]
    compared_names = {name for code in codes for name in _find_referenced_names(code).attributes}
    state: Any = object.__getstate__(instance)
    attribute_dicts = state if type(state) is tuple else [state]
    stored_names = {name for attributes in attribute_dicts for name in attributes or ()}
    return _WILDCARD not in compared_names and not stored_names <= compared_names


def _expand_module_names(imported_names: frozenset[str], package: object) -> set[str]:
    """Return every absolute module name that importing `imported_names` in `package` may bind.

    An import may be relative, by any number of dots, and `import a.b` binds `a`.
    """
    segments = package.split(".") if isinstance(package, str) else []
    prefixes = [segments[:count] for count in range(len(segments) + 1)]
    names = imported_names.union(name.partition(".")[0] for name in imported_names)
    return {".".join([*prefix, name]).strip(".") for prefix in prefixes for name in names}


def _iter_lru_cache_edges(function: Any) -> Iterator[Edge]:
    """The cached results are not scanned, or each new entry would count as a change."""
    attribute_dict = vars(function)
    results = None
    if function.cache_info().maxsize is None:
        dicts = (referent for referent in gc.get_referents(function) if type(referent) is dict)
        results = next((referent for referent in dicts if referent is not attribute_dict), None)
    yield "lru cache", (function, results), None
    yield "filtered attributes", function, None


def copy_array_items(array: Any) -> list[Any]:
    """The core's fallback for an array that is not a contiguous buffer, or contains objects."""
    if not hasattr(array, "dtype"):
        return [bytes(array)]
    ndarray = sys.modules["numpy"].asarray(array)
    items = ndarray.ravel().tolist() if ndarray.dtype.hasobject else [ndarray.tobytes()]
    return [*items, ndarray.dtype.str, repr(ndarray.shape)]


def pickle_state(value: Any) -> bytes | int:
    """The pickle of `value`, or else a new integer on each call, so that it counts as changed."""
    import pickle

    # Descriptors are per type, but this instance may hold more than the one that was analyzed.
    if is_opaque(value) or is_opaque_wrapper(value):
        with suppress(Exception):
            return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with suppress(Exception):
            return pickle.dumps(_copy_to_lists(value), pickle.HIGHEST_PROTOCOL)
    return next(_unique_ids)


def _copy_to_lists(value: Any) -> Any:
    """Replace each opaque sequence or mapping with a list of its items."""
    if not isinstance(value, Sequence | Mapping) or not is_opaque_wrapper(value):
        return value
    if isinstance(value, Mapping):
        return [(key, _copy_to_lists(item)) for key, item in value.items()]
    return [_copy_to_lists(item) for item in value]


def _is_special_name(name: object) -> bool:
    return not isinstance(name, str) or name.startswith("__")


@functools.lru_cache(1024)
def _find_referenced_names(code: CodeType) -> _ReferencedNames:
    global_names: set[str] = set()
    attributes: set[str] = set()
    modules: set[str] = set()
    assigned: set[str] = set()
    follows_constant = False
    for instruction in iter_instructions(code):
        match instruction.opname:
            case "LOAD_GLOBAL" | "LOAD_NAME":
                global_names.add(instruction.argval)
            case "LOAD_ATTR" | "LOAD_METHOD" | "LOAD_SUPER_ATTR" | "IMPORT_FROM":
                attributes.add(instruction.argval)
            case "MATCH_CLASS":
                attributes.add("__match_args__")
            case "LOAD_CONST" if isinstance(instruction.argval, str):
                # The string may be a template for `str.format`.
                attributes.update(re.findall(r"(?<=\.)\w+", instruction.argval))
            case "FORMAT_VALUE" | "FORMAT_SIMPLE" | "FORMAT_WITH_SPEC":
                attributes.add("__repr__")
            case "BINARY_OP" if "%" in instruction.argrepr:
                # Unless its right operand is a constant, as in `n % 3`, it may format an object.
                if instruction.is_jump_target or not follows_constant:
                    attributes.add("__repr__")
            case "IMPORT_NAME":
                modules.add(instruction.argval)
            case "STORE_GLOBAL" | "STORE_DEREF" | "DELETE_GLOBAL" | "DELETE_DEREF":
                assigned.add(instruction.argval)
        follows_constant = instruction.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
    names = global_names | attributes
    if not names.isdisjoint(_ATTRIBUTE_REFLECTION_NAMES):
        attributes.add(_WILDCARD)
    if not names.isdisjoint(_FORMATTING_NAMES):
        attributes.add("__repr__")
    return _ReferencedNames(*map(frozenset, (global_names, attributes, modules, assigned)))
