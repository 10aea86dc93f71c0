"""Defers termination signals where their exceptions would be lost, or would leak a child."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_TERMINATION_SIGNALS = [
    signum for signum in signal.Signals if signum.name in ("SIGINT", "SIGTERM", "SIGHUP")
]


@contextmanager
def defer_signals() -> Iterator[None]:
    """Delays the Python handlers of `_TERMINATION_SIGNALS` until the block exits.

    Python ignores a handler's exception inside a fork hook or a `__del__`.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    pending_signals: list[int] = []
    try:
        with ExitStack() as stack:
            for signum in _TERMINATION_SIGNALS:
                if is_main_thread and callable(handler := signal.getsignal(signum)):
                    stack.callback(signal.signal, signum, handler)
                    signal.signal(signum, lambda received, _: pending_signals.append(received))
            yield
    finally:
        for pending in dict.fromkeys(pending_signals):
            signal.raise_signal(pending)
