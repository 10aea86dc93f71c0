"""A proof's cooperative deadline. Only library code checks it, so user code is not interrupted."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from lastmove._core import SearchTimeoutError

_Item = TypeVar("_Item")


class _Deadline(NamedTuple):
    expires_at: float
    on_poll: Callable[[], None]


_NO_DEADLINE = _Deadline(math.inf, lambda: None)
_current_deadline = ContextVar("current_deadline", default=_NO_DEADLINE)


@contextmanager
def limit_time(seconds: float, on_poll: Callable[[], None] | None = None) -> Iterator[None]:
    """Set the deadline to `seconds` from now, for the duration of the block.

    Each `check_deadline` calls `on_poll`, which defaults to that of the enclosing block.
    """
    deadline = _Deadline(time.monotonic() + seconds, on_poll or _current_deadline.get().on_poll)
    token = _current_deadline.set(deadline)
    try:
        yield
    finally:
        _current_deadline.reset(token)


def check_deadline() -> float:
    """Return the remaining seconds, or raise `SearchTimeoutError` if the deadline has passed."""
    expires_at, on_poll = _current_deadline.get()
    on_poll()
    if (remaining_seconds := expires_at - time.monotonic()) <= 0:
        raise SearchTimeoutError
    return remaining_seconds


def iter_with_deadline(items: Iterable[_Item]) -> Iterator[_Item]:
    for item in items:
        check_deadline()
        yield item
