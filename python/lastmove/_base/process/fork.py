"""Runs the user's code in a forked child process, so that its side effects are discarded."""

import gc
import io
import math
import os
import pickle
import select
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, NoReturn, TypeVar

from lastmove._base.output.renderers import NotebookRenderer
from lastmove._base.process import tracer, write_guard
from lastmove._base.process.signals import defer_signals
from lastmove._base.process.write_guard import FileWriteError

_Item = TypeVar("_Item")

# How far the child's data segment may grow beyond its size at the fork.
_MAX_EXTRA_MEMORY_BYTES = 512 << 20
# A child whose parent was killed terminates itself this long after its timeout.
_GRACE_SECONDS = 5
# `catch_warnings` is not thread-safe.
_fork_lock = threading.Lock()


def can_fork() -> bool:
    return hasattr(os, "fork")


if sys.platform == "win32":

    def run_in_fork(
        generate_items: Callable[[], Iterable[_Item]],
        timeout_seconds: float,
        trace_writes: bool = False,
    ) -> list[_Item]:
        raise NotImplementedError

else:
    import resource

    from lastmove._base.process.tree import kill_process_tree, reap_child

    def run_in_fork(
        generate_items: Callable[[], Iterable[_Item]],
        timeout_seconds: float,
        trace_writes: bool = False,
    ) -> list[_Item]:
        """Returns what `generate_items` yields in a child until it finishes, crashes or times out.

        Raises FileWriteError if the child was terminated for an attempt to modify a file. With
        `trace_writes`, which slows system calls, that includes a write that Landlock denied.
        """
        deadline = time.monotonic() + timeout_seconds
        received = io.BytesIO()
        exit_codes: list[int] = []
        with ExitStack() as stack:
            read_fd, write_fd = os.pipe()
            stack.callback(os.close, read_fd)
            with defer_signals(), open(write_fd, "wb") as pipe:
                with _fork_lock, warnings.catch_warnings(action="ignore"):
                    child_pid = os.fork()
                if child_pid == 0:
                    _run_child(generate_items, pipe, timeout_seconds, trace_writes)
                stack.callback(_terminate_child, child_pid, exit_codes)
            poller = select.poll()
            poller.register(read_fd, select.POLLIN)
            while (remaining := deadline - time.monotonic()) > 0 and poller.poll(1000 * remaining):
                if not received.write(os.read(read_fd, 1 << 16)):
                    break
        items = list(_unpickle_items(received))
        for item in items:
            if isinstance(item, FileWriteError):
                raise item
        if -signal.SIGSEGV in exit_codes and not trace_writes:
            mappings = write_guard.read_writable_shared_mappings()
            if any(os.path.isfile(mapping.name) for mapping in mappings):
                # Only the fault address distinguishes a write to a mapped file from another crash.
                run_in_fork(generate_items, timeout_seconds, trace_writes=True)
        return items

    def _terminate_child(pid: int, exit_codes: list[int]) -> None:
        with defer_signals():
            kill_process_tree(pid)
            exit_codes.append(reap_child(pid))

    def _run_child(
        generate_items: Callable[[], Iterable[object]],
        pipe: io.BufferedWriter,
        timeout_seconds: float,
        trace_writes: bool,
    ) -> NoReturn:
        def send_item(item: object) -> None:
            pickle.dump(item, pipe)
            pipe.flush()

        def exit_with_error(error: FileWriteError) -> NoReturn:
            try:
                send_item(error)
            finally:
                os._exit(0)

        try:
            os.setsid()
            gc.freeze()  # The finalizers of the parent's garbage may delete files.
            _set_resource_limits(math.ceil(timeout_seconds) + _GRACE_SECONDS)
            NotebookRenderer.disable_iopub()
            _redirect_fds_to_devnull(kept_fd=pipe.fileno())
            _replace_tqdm_lock()
            if trace_writes:
                tracer.trace_denied_writes(exit_with_error)
            write_guard.install_write_guard(exit_with_error)
            for item in generate_items():
                send_item(item)
        finally:
            os._exit(0)

    def _set_resource_limits(timeout_seconds: int) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(timeout_seconds)
        # Subprocesses do not inherit the alarm, but do inherit these limits.
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: timeout_seconds}
        if sys.platform == "linux":  # Other systems do not count mapped memory as data.
            with open("/proc/self/statm") as statm:
                data_bytes = int(statm.read().split()[5]) * resource.getpagesize()
            limits[resource.RLIMIT_DATA] = data_bytes + _MAX_EXTRA_MEMORY_BYTES
        for resource_id, limit in limits.items():
            soft_limit, _ = resource.getrlimit(resource_id)
            if not 0 <= soft_limit <= limit:
                resource.setrlimit(resource_id, (limit, limit))


def _redirect_fds_to_devnull(kept_fd: int) -> None:
    """Redirects every open file descriptor except `kept_fd` to os.devnull, opened write-only.

    Writes are then discarded, and reads raise OSError.
    """
    devnull_fd = os.open(os.devnull, os.O_WRONLY)
    for fd in {0, 1, 2, *map(int, os.listdir("/dev/fd"))} - {kept_fd, devnull_fd}:
        os.dup2(devnull_fd, fd, inheritable=fd <= 2)
    sys.stdin = open(devnull_fd, closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr = open(devnull_fd, "w", errors="replace")  # noqa: SIM115


def _replace_tqdm_lock() -> None:
    """tqdm shares one lock between processes, which a killed child would never release."""
    tqdm_classes = [sys.modules["tqdm.std"].tqdm] if "tqdm.std" in sys.modules else []
    lock = threading.RLock()
    for cls in tqdm_classes:
        cls.set_lock(lock)
        tqdm_classes += cls.__subclasses__()


def _unpickle_items(stream: io.BytesIO) -> Iterator[Any]:
    stream.seek(0)
    with suppress(EOFError, pickle.UnpicklingError):  # The last pickle may be truncated.
        while True:
            yield pickle.load(stream)
