"""Assertions that several test files share."""

import itertools
import signal

import pytest

from lastmove import CheckError, check


def assert_interruptible(operation):
    """Assert that a signal handler can raise `KeyboardInterrupt` during `operation`.

    Only the third signal raises: code that never polls for signals handles just one, on return.
    """
    signal_counter = itertools.count(1)

    def handle_signal(signal_number, frame):
        if next(signal_counter) == 3:
            raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGALRM, handle_signal)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    try:
        with pytest.raises(KeyboardInterrupt):
            operation()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


def capture_check_error(solution, game, **options):
    """Assert that `check` fails, and return its `CheckError`."""
    with pytest.raises(CheckError) as caught:
        check(solution, game, **options)
    return caught.value
