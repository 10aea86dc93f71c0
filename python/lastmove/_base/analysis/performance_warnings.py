"""The warnings and errors for when change detection is slow, or runs out of memory."""

import sys
from typing import Any, NoReturn

from lastmove._base.validation.signatures import LRU_CACHE_TYPE
from lastmove._core import invalidate_all_caches, reset_watch_overhead

UNWATCHED_CONDITION = (
    "make a new Game, and new positions, whenever anything that moves, bob_moves or over reads "
    "changes"
)
_HINT = f"pass watch=False, and then {UNWATCHED_CONDITION}"
_LARGE_DATA_TEMPLATE = (
    "a Game copies {}, which is large, and checks it for changes on each query. To be fast,"
)
_FREQUENT_INVALIDATION_TEMPLATE = (
    "{} keeps changing, so a Game searches again each time. If the rules do not need it, store it "
    "where they cannot reach it. Or"
)

_warned_descriptions: set[str] = set()


def reset_for_notebook_cell() -> None:
    invalidate_all_caches()
    reset_watch_overhead()
    _warned_descriptions.clear()


def warn_large_data(name: str | None, data: Any) -> None:
    _warn_once(_LARGE_DATA_TEMPLATE, _describe_data(name, data))


def warn_frequent_invalidation(name: str | None, data: Any) -> None:
    _warn_once(_FREQUENT_INVALIDATION_TEMPLATE, _describe_data(name, data))


def raise_data_too_large(name: str | None, data: Any) -> NoReturn:
    raise MemoryError(
        f"a Game copies what its rules read, but {_describe_data(name, data)} is too large for "
        f"that; {_HINT}"
    )


def _warn_once(template: str, description: str) -> None:
    if description not in _warned_descriptions and sys.stderr:
        _warned_descriptions.add(description)
        print(f"This is slow because {template.format(description)} {_HINT}.", file=sys.stderr)


def _describe_data(name: str | None, data: Any) -> str:
    if type(data) is LRU_CACHE_TYPE:
        return f"the cache of `{getattr(data, '__name__', 'moves')}`"
    return f"`{name}`" if name else f"a {type(data).__name__}"
