"""Isolation of cases from the functions that receive them.

A function may mutate its case, for example by sorting it, so each call gets a copy. An object that
is compared by identity, such as a node that is a dict key, has no equal copy. It is passed itself,
with a copy of its original attributes installed for the duration of the call.
"""

import copy
import gc
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from enum import Enum
from numbers import Integral
from random import Random
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from lastmove._base.analysis.purity import ATOM_TYPES
from lastmove._base.output.formatting import format_repr
from lastmove._games.user_game import has_default_game_call

_Attributes: TypeAlias = tuple[dict[str, Any], dict[str, Any]]
"""An object's `__dict__`, and its slots."""

# Instances of these types are assumed never to be mutated.
_CONSTANT_TYPES = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType, Enum)
_MUTABLE_CONTAINER_TYPES = (list, dict, set, deque, bytearray)


class CaseSnapshot:
    """A copy of a case that contains objects, with their attributes at the time of the copy."""

    def __init__(self, case: Any) -> None:
        self._shared_objects = _find_shared_objects(case)
        self._identity_objects = [
            value for value in self._shared_objects if not _is_constant(value)
        ]
        attributes = list(map(_get_attributes, self._identity_objects))
        self.case, self._attributes = _copy_except_shared(
            (case, attributes), self._shared_objects, case
        )

    def __repr__(self) -> str:
        return repr((self.case, self._attributes))

    def validate_unchanged_since(self, earlier: "CaseSnapshot") -> None:
        """Raise ValueError if an identity object shared with `earlier` has different attributes.

        A cache keyed by that object would return the earlier case's answer. A `Game` detects the
        change, but its rule or the solution may have a cache too.
        """
        earlier_ids = map(id, earlier._identity_objects)  # noqa: SLF001
        earlier_attributes = dict(zip(earlier_ids, earlier._attributes, strict=True))  # noqa: SLF001
        for instance, attributes in zip(self._identity_objects, self._attributes, strict=True):
            previous_attributes = earlier_attributes.get(id(instance), attributes)
            if not _are_attributes_equal(previous_attributes, attributes):
                raise ValueError(
                    f"two cases hold one {type(instance).__name__}, which was changed between "
                    "them. It is compared by identity, so they cannot be told apart; make a new "
                    "one for each case, or finish building it before you give the cases"
                )

    @contextmanager
    def isolate(self) -> Iterator[Any]:
        """Yield a copy of the case, with the saved attributes installed until the block exits."""
        case, attributes = _copy_except_shared(
            (self.case, self._attributes), self._shared_objects, self.case
        )
        current_attributes = list(map(_get_attributes, self._identity_objects))
        try:
            self._install_attributes(attributes)
            yield case
        finally:
            self._install_attributes(current_attributes)

    def _install_attributes(self, attributes: list[_Attributes]) -> None:
        for instance, instance_attributes in zip(self._identity_objects, attributes, strict=True):
            _set_attributes(instance, instance_attributes)


class CaseSnapshotter:
    """Protects cases from mutation.

    A call returns a copy of a case made of atoms, lists and tuples, a `Game` state that is compared
    by value as it is, and otherwise a `CaseSnapshot`.
    """

    def __init__(self, game: Any) -> None:
        self._is_user_game = has_default_game_call(game)
        self._latest_snapshot: CaseSnapshot | None = None

    def __call__(self, original: Any) -> Any:
        if isinstance(original, CaseSnapshot):
            return original
        if _has_only_atoms(case := _copy_sequences(original)):
            return case
        if self._is_user_game and all(map(_is_constant, _find_shared_objects(case))):
            return case  # A state that is compared by value cannot change.
        snapshot = CaseSnapshot(case)
        if self._latest_snapshot:
            snapshot.validate_unchanged_since(self._latest_snapshot)
        self._latest_snapshot = snapshot
        return snapshot


def unwrap_case(stored_case: Any) -> Any:
    """Return the case in a result of `CaseSnapshotter`. The caller must not mutate it."""
    return stored_case.case if isinstance(stored_case, CaseSnapshot) else stored_case


def isolate_case(stored_case: Any) -> AbstractContextManager[Any]:
    """Return a context manager for a copy of the case, which may be mutated inside the block."""
    return (
        stored_case.isolate()
        if isinstance(stored_case, CaseSnapshot)
        else nullcontext(_copy_sequences(stored_case))
    )


def measure_case(case: Any) -> tuple[int, int]:
    """Return the number of items at any depth, and the sum of the integers' absolute values."""
    magnitude = 0
    items = [case]
    visited_ids = set()
    for item in items:
        if isinstance(item, int | Integral):
            magnitude += abs(int(item))
        elif isinstance(item, bytes | bytearray):
            items += item
        elif isinstance(item, str):
            items += map(ord, item)
        elif id(item) not in visited_ids and not _is_constant(item):
            visited_ids.add(id(item))
            is_array = hasattr(type(item), "tolist") and getattr(item, "ndim", 1) != 0
            items += item.tolist() if is_array else gc.get_referents(item)
    return len(items), magnitude


def _copy_sequences(case: Any) -> Any:
    """Copy nested lists and tuples, and convert iterators to lists."""
    case_type = type(case)
    if case_type is list or case_type is tuple:
        return case_type(
            case if ATOM_TYPES.issuperset(map(type, case)) else map(_copy_sequences, case)
        )
    return list(map(_copy_sequences, case)) if isinstance(case, Iterator) else case


def _has_only_atoms(case: Any) -> bool:
    """Whether `case` is an atom, or nested lists and tuples of atoms."""
    if type(case) in (list, tuple):
        return ATOM_TYPES.issuperset(map(type, case)) or all(map(_has_only_atoms, case))
    return type(case) in ATOM_TYPES


def _copy_except_shared(value: Any, shared_objects: list[Any], case: Any) -> Any:
    """Deep-copy `value`, except for `shared_objects`. `case` is for the error message."""
    try:
        return copy.deepcopy(value, {id(item): item for item in shared_objects})
    except TypeError as error:
        raise TypeError(
            f"the case {format_repr(case, 60)} cannot be copied for each function: {error}"
        ) from None


def _find_shared_objects(case: Any) -> list[Any]:
    """Return the constants and identity objects reachable from `case`, which are not copied."""
    shared_objects = []
    queue = [case]
    visited_ids = {id(case)}
    for value in queue:
        if _is_constant(value) or _is_compared_by_identity(value, case):
            shared_objects.append(value)
        if _is_constant(value):
            continue
        for referent in gc.get_referents(value):
            if type(referent) not in ATOM_TYPES and id(referent) not in visited_ids:
                visited_ids.add(id(referent))
                queue.append(referent)
    return shared_objects


def _is_constant(value: Any) -> bool:
    """Whether `value` has one of `_CONSTANT_TYPES`, or is an immutable lastmove object."""
    return isinstance(value, _CONSTANT_TYPES) or any(
        base.__module__.partition(".")[0] == "lastmove" for base in type(value).__mro__
    )


def _is_compared_by_identity(value: Any, case: Any) -> bool:
    """Whether `value` is hashable and has no equal copy. Raise TypeError for such a container."""
    # Iterators and random generators are not used as keys, so a copy is equivalent.
    if isinstance(value, Iterator | Random) or not _is_hashable(value):
        return False
    has_equality = any("__eq__" in vars(base) for base in type(value).__mro__[:-1])
    with suppress(TypeError):
        if has_equality and copy.copy(value) in {value}:
            return False
    if isinstance(value, _MUTABLE_CONTAINER_TYPES):
        raise TypeError(
            f"the case {format_repr(case, 60)} holds a {type(value).__name__} that is compared by "
            "identity, so it can be neither copied nor restored after a function mutates it; "
            "keep its items in an attribute, or give the case as a number"
        )
    return True


def _is_hashable(value: Any) -> bool:
    with suppress(TypeError):
        return isinstance(value, Hashable) and hash(value) is not None
    return False


def _are_attributes_equal(first: _Attributes, second: _Attributes) -> bool:
    with suppress(ValueError):  # Comparing NumPy arrays gives no single bool.
        return first == second
    return repr(first) == repr(second)


def _get_attributes(instance: Any) -> _Attributes:
    state: Any = object.__getstate__(instance)
    fields, slots = state if type(state) is tuple else (state, {})
    return dict(fields or {}), slots


def _set_attributes(instance: Any, attributes: _Attributes) -> None:
    fields, slots = attributes
    for name in _get_attributes(instance)[1].keys() - slots.keys():
        object.__delattr__(instance, name)
    for name, value in slots.items():
        object.__setattr__(instance, name, value)
    if hasattr(instance, "__dict__"):
        vars(instance).clear()
        vars(instance).update(fields)
