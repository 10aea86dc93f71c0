"""Shrink passes for sequences."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

GetCurrent: TypeAlias = Callable[[], Any]
"""Returns the smallest failing value found so far."""
TryCandidate: TypeAlias = Callable[[Any], bool]
"""Tests a candidate. Returns True if it became the current value."""

# In a longer sequence, items are deleted only from the ends and decreased only all at once.
MAX_ITEMWISE_LENGTH = 64


def shrink_by_deletion(get_current: GetCurrent, try_candidate: TryCandidate) -> None:
    """Try deleting chunks from either end of the sequence, then from its interior."""
    for chunk_size in iter_powers_of_two(len(get_current())):
        while chunk_size < len(get_current()) and (
            try_candidate(get_current()[:-chunk_size]) or try_candidate(get_current()[chunk_size:])
        ):
            pass
    if len(get_current()) <= MAX_ITEMWISE_LENGTH:
        # Deleting two items preserves the parity of the indices that follow.
        for chunk_size in (2, 1):
            for start in reversed(range(1, len(get_current()))):
                items = get_current()
                if start + chunk_size < len(items):
                    try_candidate([*items[:start], *items[start + chunk_size :]])


def iter_powers_of_two(number: int) -> Iterator[int]:
    """Yield the powers of two up to `number`, largest first."""
    return (1 << bit for bit in reversed(range(number.bit_length())))
