"""Validation and conversion of the states that a user passes to `table`, `check` and `prove`."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, TypeAlias

from lastmove._base.output.formatting import format_repr
from lastmove._base.validation.scalars import (
    is_data_frame,
    is_iterable,
    is_raw_bytes,
    validate_length,
)
from lastmove._games.position import Position

AnyGame: TypeAlias = Callable[[Any], Position]


def validate_game_and_states(game: object, states: Iterable[Any], parameter_name: str) -> None:
    """Raise an error unless `game` is callable and `states` is an iterable of states.

    `parameter_name` is the name of `states` in error messages.
    """
    if not callable(game):
        raise _make_invalid_game_error(game)
    is_text = isinstance(states, str) or is_raw_bytes(states)
    if is_text or is_data_frame(states) or not is_iterable(states):
        raise TypeError(
            f"{parameter_name} is {format_repr(states)}, but it must be a sequence of states"
        )
    validate_length(states, parameter_name)


def peek_states(states: Iterable[Any], count: int) -> tuple[list[Any], Iterable[Any]]:
    """Return the first `count` states, and an iterable of all states, including those."""
    iterator = iter(states)
    peeked_states = list(itertools.islice(iterator, count))
    if isinstance(states, Sequence):
        return peeked_states, states
    return peeked_states, itertools.chain(tuple(peeked_states), iterator)


def to_hashable(state: Any) -> Any:
    """Return a hashable value with the content of `state`. Lists and arrays become tuples."""
    if type(state) is int or type(state) is str:
        return state
    if isinstance(state, Integral) and not isinstance(state, int):
        return int(state)
    if type(state) is not tuple and isinstance(state, Hashable):
        return state
    if isinstance(state, Mapping | Set):
        return frozenset(map(to_hashable, state.items() if isinstance(state, Mapping) else state))
    if is_iterable(state):
        return tuple(map(to_hashable, state))
    return to_hashable(getattr(state, "__dict__", None) or repr(state))


def _make_invalid_game_error(game: object) -> TypeError:
    return TypeError(
        f"game is {format_repr(game)}, but it must be Divisor, Piles or a Game, "
        "or another function of a state"
    )
