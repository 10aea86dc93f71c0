"""The shape (structural type) of a formula's states, and conversions of states.

A normalized state consists only of the exact types `int`, `str` and `tuple`.
"""

import itertools
import sys
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from lastmove._base.output.formatting import format_repr
from lastmove._base.validation.scalars import convert_to_int, unwrap_numpy_scalar, validate_sequence
from lastmove._core import Sum

Shape: TypeAlias = Any
"""One of:

- INTEGER, TEXT, or LIST for an integer sequence of any length;
- a positive `int`, for a tuple of that many integers;
- a tuple of INTEGER, TEXT and LIST, for a tuple with fields of those shapes.
"""

# Pickles contain these values.
INTEGER = 0
LIST = None
TEXT = "text"
FIELD_NAMES = "abcdef"

_MAX_DESCRIBED_ALPHABET_SIZE = 10


def normalize_state(state: Any) -> Any:
    """Convert `state` to the exact types `int`, `str` and `tuple`, or raise TypeError."""
    if isinstance(state, tuple | Sum | range):
        return tuple(_normalize_field(field, state) for field in state)
    return _normalize_field(state, state)


def _normalize_field(field: Any, state: Any) -> Any:
    if type(field) is int or _is_integral(field):
        return _convert_int_or_bool(field, "")
    if isinstance(field, str):
        return str.__str__(field)
    if isinstance(field, tuple | Sum | range) and all(map(_is_integral, field)):
        return tuple(map(int, field))
    raise TypeError(
        f"the state {format_repr(state)} is not an integer, a string, a list of integers or a "
        "tuple of those; tabulate a function that makes the position from such a state"
    )


def _is_integral(value: Any) -> bool:
    return type(value) is int or isinstance(unwrap_numpy_scalar(value), Integral)


def _convert_int_or_bool(value: Any, name: str) -> int:
    """Like `convert_to_int`, but also accept a bool, as 0 or 1."""
    return int(value) if type(unwrap_numpy_scalar(value)) is bool else convert_to_int(value, name)


def infer_shape(states: Sequence[Any]) -> Shape:
    """Return the common shape of the normalized `states`. Raise TypeError if there is none."""
    state_by_shape = {_infer_state_shape(state): state for state in states}
    if len(state_by_shape) == 1:
        [shape] = state_by_shape
        if isinstance(shape, tuple) and len(shape) > len(FIELD_NAMES):
            raise TypeError(
                f"the states have over {len(FIELD_NAMES)} parts, and not all are integers"
            )
        return shape
    nested_states = [state for shape, state in state_by_shape.items() if isinstance(shape, tuple)]
    lengths = {len(state) if type(state) is tuple else None for state in state_by_shape.values()}
    if nested_states and None not in lengths and len(lengths) > 1:
        item_type = "strings" if str in map(type, nested_states[0]) else "lists"
        raise TypeError(
            f"the state {format_repr(nested_states[0], 60)} is a list of {item_type}, and guess "
            "does not support those; tabulate a function of integers or of one string instead"
        )
    non_list_shapes = [
        shape for shape in state_by_shape if shape in (INTEGER, TEXT) or isinstance(shape, tuple)
    ]
    if non_list_shapes:
        first_state = state_by_shape.pop(non_list_shapes[0])
        _, second_state = state_by_shape.popitem()
        raise TypeError(
            f"the states {format_repr(first_state, 60)} and {format_repr(second_state, 60)} are "
            "of different kinds, but a formula is for one"
        )
    return LIST


def _infer_state_shape(state: Any) -> Shape:
    if type(state) is not tuple:
        return INTEGER if type(state) is int else TEXT
    if all(type(field) is int for field in state):
        return len(state) or LIST
    return tuple(LIST if type(field) is tuple else _infer_state_shape(field) for field in state)


def get_field_shapes(shape: Shape) -> tuple[Shape, ...]:
    """Return the shape of each named field, or () if `shape` has no named fields."""
    if isinstance(shape, tuple):
        return shape
    return (INTEGER,) * shape if isinstance(shape, int) and shape <= len(FIELD_NAMES) else ()


def convert_to_shape(state: Any, shape: Shape, name: str = "state") -> Any:
    """Validate the user's `state` against `shape`, and return it normalized.

    The length of a tuple of integers is not checked. Error messages refer to `state` as `name`.
    """
    if shape == INTEGER:
        return _convert_int_or_bool(state, name)
    if shape == TEXT:
        if not isinstance(state, str):
            raise TypeError(
                f"{name} is {format_repr(state)}, but it must be a string, as in the table"
            )
        return state
    if not isinstance(shape, tuple):
        validate_sequence(state, name, "a sequence of integers, as in the table")
        items = tuple(state)
        if set(map(type, items)) <= {int}:
            return items
        return tuple(
            _convert_int_or_bool(item, f"{name}[{index}]") for index, item in enumerate(items)
        )
    if not isinstance(state, tuple | list) or len(state) != len(shape):
        raise TypeError(
            f"{name} is {format_repr(state)}, but it must be a tuple of {len(shape)} parts"
        )
    return tuple(
        convert_to_shape(state[index], field_shape, f"{name}[{index}]")
        for index, field_shape in enumerate(shape)
    )


def iter_integers(state: Any) -> Iterator[int]:
    if type(state) is int:
        yield state
    elif type(state) is tuple:
        for field in state:
            yield from iter_integers(field)


def collect_characters(state: Any) -> set[str]:
    if isinstance(state, str):
        return set(state)
    is_nested = isinstance(state, tuple | list) and not {int}.issuperset(map(type, state))
    return set().union(*map(collect_characters, state)) if is_nested else set()


def compute_max_sequence_length(state: Any) -> int:
    """Return the length of the longest integer tuple or string in `state`, or 0 for an integer."""
    if type(state) is int:
        return 0
    if type(state) is tuple and any(type(field) is not int for field in state):
        return max(map(compute_max_sequence_length, state))
    return len(state)


def describe_states(states: Sequence[Any], shape: Shape) -> str:
    """Summarize the range of `states`, as in "lists of 2 to 5 items from 1 to 4"."""
    if shape == INTEGER:
        return f"integers from {_format_range(states)}"
    if field_shapes := get_field_shapes(shape):
        columns = zip(*states, strict=True)
        descriptions = [
            describe_states(column, field_shape).removeprefix("integers from ")
            for column, field_shape in zip(columns, field_shapes, strict=True)
        ]
        return f"tuples ({'; '.join(descriptions)})"
    length_range = _format_range(list(map(len, states)))
    items = sorted(set().union(*states))
    if shape == TEXT:
        description = f"strings of {length_range} letters"
        if len(items) <= _MAX_DESCRIBED_ALPHABET_SIZE:
            description += f" from {''.join(items)!r}"
        return description
    return f"lists of {length_range} items from {_format_range(items or [0])}"


def _format_range(numbers: Sequence[int]) -> str:
    low, high = min(numbers), max(numbers)
    return format_repr(low) if low == high else f"{format_repr(low)} to {format_repr(high)}"


def compute_size_key(state: Any) -> tuple[int, Any]:
    """Return a key that sorts normalized states from smallest to largest."""
    return sum(map(abs, iter_integers(state))) + compute_max_sequence_length(state), state


def make_type_template(state: Any) -> Any:
    """Return a template of the types in `state`, for `restore_types`.

    Lists are copied, so the template stays valid if the user's function mutates `state`.
    """
    if type(state) in (list, tuple):
        return type(state)(map(make_type_template, state))
    return () if isinstance(state, Iterator) else state


def restore_types(template: Any, state: Any) -> Any:
    """Convert the normalized `state` to the types of `template`, such as list, Sum or ndarray."""
    if type(state) is not tuple:
        is_bool = type(unwrap_numpy_scalar(template)) is bool and state in (0, 1)
        return bool(state) if is_bool else state
    if hasattr(template, "dtype"):
        return sys.modules["numpy"].array(state, template.dtype)
    # Items beyond the length of `template` take the type of its first item.
    item_templates = itertools.chain(template, itertools.repeat(next(iter(template), 0)))
    items = list(map(restore_types, item_templates, state))
    if isinstance(template, Sum) or hasattr(template, "_fields"):
        return type(template)(*items)
    return items if isinstance(template, list) else tuple(items)
