"""Conversion of a case to the arguments of a function that a judge such as LeetCode calls."""

import enum
from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeAlias

from lastmove._base.output.formatting import format_repr

Arguments: TypeAlias = list[int | str | list[int]]

_INT32_RANGE = range(-(2**31), 2**31)
_INT64_RANGE = range(-(2**63), 2**63)


class ArgumentType(enum.Enum):
    """The type of one parameter. The Java driver compares the member names as strings."""

    INT = enum.auto()
    LONG = enum.auto()
    """An integer that needs more than 32 bits."""
    HUGE = enum.auto()
    """An integer that needs more than 64 bits."""
    STRING = enum.auto()
    LIST = enum.auto()


def convert_to_arguments(case: Any) -> Arguments:
    """Convert a tuple to one argument per item, and any other case to a single argument."""
    values = case if isinstance(case, tuple) else [case]
    return [_convert_argument(value, case) for value in values]


def _convert_argument(value: Any, case: Any) -> int | str | list[int]:
    if isinstance(value, str):
        return value
    if isinstance(value, Integral):
        return int(value)
    is_sequence = isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1
    if is_sequence and all(issubclass(item_type, Integral) for item_type in set(map(type, value))):
        return list(map(int, value))
    raise TypeError(
        f"the case {format_repr(case, 60)} has the argument {format_repr(value, 60)}, but a "
        "judge's function takes only integers, strings and lists of integers"
    )


def infer_argument_types(cases: list[Arguments]) -> tuple[ArgumentType, ...]:
    """Return the narrowest type of each parameter that holds its argument in all `cases`."""
    for arguments in cases:
        if list(map(type, arguments)) != list(map(type, cases[0])):
            raise TypeError(
                f"one case has the arguments {format_repr(tuple(cases[0]), 60)} and another "
                f"{format_repr(tuple(arguments), 60)}, which no one function takes. A tuple is "
                "several arguments, so give an array as a list"
            )
    return tuple(map(_infer_argument_type, zip(*cases, strict=True)))


def _infer_argument_type(values: tuple[Any, ...]) -> ArgumentType:
    if isinstance(values[0], int):
        for argument_type, value_range in [
            (ArgumentType.INT, _INT32_RANGE),
            (ArgumentType.LONG, _INT64_RANGE),
        ]:
            if min(values) in value_range and max(values) in value_range:
                return argument_type
        return ArgumentType.HUGE
    return ArgumentType.STRING if isinstance(values[0], str) else ArgumentType.LIST
