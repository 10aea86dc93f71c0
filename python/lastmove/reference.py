"""Reference solvers for the divisor and piles games: pure Python minimax over the rules.

Nothing here uses a formula or the Rust core, so it is an independent check on both. It is
slow, and raises ValueError for a game that would take more than a few seconds to solve.

>>> from lastmove import reference
>>> reference.divisor_game(1000), reference.piles_winner([2, 1, 1])
(True, 'Alice')
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, Literal, SupportsIndex, TypeVar

from lastmove._base.output.formatting import format_repr
from lastmove._base.tracebacks import hide_internal_frames

__all__ = ["divisor_game", "piles_winner"]

_MAX_N = 10_000
_MAX_PILE_COUNT = 100
_MAX_SEARCH_COST = 5_000_000
_TOO_LARGE_MESSAGE = "piles is too large for the reference"

_Position = TypeVar("_Position")
_PilesPosition = tuple[tuple[int, ...], str]

_divisor_result_cache: dict[int, bool] = {}


@hide_internal_frames
def divisor_game(n: SupportsIndex) -> bool:
    """Return True if Alice, moving first, wins the divisor game. The search is exhaustive.

    Args:
        n: An integer from 1 to 10,000.

    Raises:
        TypeError, ValueError: n is not such an integer.

    >>> divisor_game(2)
    True
    """
    n = _convert_to_int(n, "n")
    if n < 1:
        raise ValueError(f"n is {format_repr(n)}, but n must be at least 1")
    if n > _MAX_N:
        raise ValueError(
            f"n is too large for the reference: it is {format_repr(n)}, and the limit is {_MAX_N:,}"
        )
    return _solve_by_minimax(n, _list_divisor_options, _divisor_result_cache)


@hide_internal_frames
def piles_winner(piles: Iterable[SupportsIndex]) -> Literal["Alice", "Bob"]:
    """Return who wins the piles game when Alice moves first. The search is exhaustive.

    Args:
        piles: A few small piles. With k piles (at most 100) and S stones, comb(S + k, k) * k**2
            must be at most 5,000,000.

    Raises:
        TypeError, ValueError: The piles are not such integers.

    >>> piles_winner([2, 1, 1])
    'Alice'
    """
    if (
        isinstance(piles, str | Set | Mapping)
        or _is_bytes(piles)
        or hasattr(type(piles), "columns")
    ):
        raise TypeError(f"piles must be a sequence of integers, not {type(piles).__name__}")
    if (ndim := getattr(piles, "ndim", 1)) != 1:
        raise ValueError(f"piles has {ndim} dimensions, but it must have 1; pass one row of piles")
    first_piles = itertools.islice(piles, _MAX_PILE_COUNT + 1)
    start = tuple(
        _convert_to_int(pile, f"piles[{index}]") for index, pile in enumerate(first_piles)
    )
    if not start:
        raise ValueError("piles is empty, but the game needs at least one pile")
    if (smallest_pile := min(start)) < 0:
        raise ValueError(
            f"piles[{start.index(smallest_pile)}] is {format_repr(smallest_pile)}, "
            "but it must not be negative"
        )
    if len(start) > _MAX_PILE_COUNT:
        raise ValueError(
            f"{_TOO_LARGE_MESSAGE}: it has over {_MAX_PILE_COUNT} piles; use lastmove.piles_winner"
        )
    stone_count = min(sum(start), _MAX_SEARCH_COST)  # The cap keeps comb fast.
    if math.comb(stone_count + len(start), len(start)) * len(start) ** 2 > _MAX_SEARCH_COST:
        raise ValueError(
            f"{_TOO_LARGE_MESSAGE}: with k = {len(start)} piles "
            f"and S = {format_repr(sum(start))} stones, "
            f"comb(S + k, k) * k**2 is over {_MAX_SEARCH_COST:,}; use lastmove.piles_winner"
        )
    return "Alice" if _solve_by_minimax((start, "Alice"), _list_piles_options, {}) else "Bob"


# `prove` executes `_list_divisor_options` and `_iter_piles_moves` symbolically, so they must use
# only the Python subset that it supports.
def _list_divisor_options(n: int) -> list[int]:
    return [n - x for x in range(1, n) if n % x == 0]


def _list_piles_options(position: _PilesPosition) -> list[_PilesPosition]:
    return [successor for _, successor in _iter_piles_moves(*position)]


def _iter_piles_moves(
    piles: tuple[int, ...], turn: str
) -> Iterator[tuple[tuple[int, int], _PilesPosition]]:
    """Yield (move, successor position) for each legal move of the player `turn`."""
    for i, j in itertools.product(range(len(piles)), repeat=2):
        next_piles = list(piles)
        next_piles[i] -= 1
        if turn == "Alice" and i % 2 == j % 2 and i <= j:
            next_piles[j] -= 1
        elif turn == "Bob" and i % 2 != j % 2:
            next_piles[j] += 1
        else:
            continue
        if next_piles[i] >= 0 and next_piles[j] >= 0:
            yield (i, j), (tuple(next_piles), "Bob" if turn == "Alice" else "Alice")


def _solve_by_minimax(
    start: _Position,
    list_options: Callable[[_Position], list[_Position]],
    mover_wins: dict[_Position, bool],
) -> bool:
    """Return whether the mover wins at `start`, memoizing each solved position in `mover_wins`.

    The mover wins if some option is a loss for the next mover.
    """
    # An explicit stack, since the depth of a game can exceed Python's recursion limit.
    stack = [(start, list_options(start))]
    while stack:
        position, options = stack[-1]
        unsolved_option = next((option for option in options if option not in mover_wins), None)
        if unsolved_option is None:
            mover_wins[position] = any(not mover_wins[option] for option in options)
            stack.pop()
        else:
            stack.append((unsolved_option, list_options(unsolved_option)))
    return mover_wins[start]


def _is_bytes(value: Any) -> bool:
    try:
        view = memoryview(value)
    except (TypeError, ValueError):
        return False
    return view.itemsize == 1 and not (hasattr(view.obj, "itemsize") or hasattr(view.obj, "_type_"))


def _convert_to_int(value: SupportsIndex, name: str) -> int:
    is_masked = getattr(value, "ndim", None) == 0 and getattr(value, "mask", False)
    if value is None or is_masked:
        raise TypeError(f"{name} is missing")
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    return operator.index(value)
