"""Enumerations of small states."""

import itertools


def iter_small_arrays(max_size_by_count):
    """Yield every tuple of k piles with sizes from 0 to `max_size_by_count[k - 1]`."""
    for count, max_size in enumerate(max_size_by_count, 1):
        yield from itertools.product(range(max_size + 1), repeat=count)


def list_tuples(items, lengths):
    """Return every tuple of `items` whose length is in `lengths`."""
    return [state for length in lengths for state in itertools.product(items, repeat=length)]


def list_losing_states(game):
    """Return each state below 13 that the player to move loses."""
    return [n for n in range(13) if game(n).winner() == "Bob"]
