"""Prevents a child process from modifying a file, which it might leave partially written.

An audit hook terminates the child before Python code writes. On Linux, Landlock denies the writes
of native code and subprocesses, and `tracer` detects those denials.
"""

import os
import re
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from lastmove._base.process.libc import call_libc, get_errno

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_PROT_READ = 1  # From linux/mman.h.
_EXEMPT_PATHS = (os.devnull, "/dev/stdout", "/dev/stderr", ":memory:")
# Audit events whose first argument is a path.
_WRITE_EVENTS = frozenset(
    """os.chmod os.chown os.link os.remove os.rename os.rmdir os.symlink os.truncate os.utime
    sqlite3.connect""".split()  # noqa: SIM905
)
# From linux/landlock.h.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_CREATE_RULESET_VERSION = 1
_RULE_PATH_BENEATH = 1
_ACCESS_WRITE_FILE = 0x2
# The rights WRITE_FILE, REMOVE_* and MAKE_*. ABI 2 adds REFER, and ABI 3 adds TRUNCATE.
_WRITE_ACCESS_BY_ABI = {1: 0x1FF2, 2: 0x3FF2, 3: 0x7FF2}
_PR_SET_NO_NEW_PRIVS = 38


class FileWriteError(Exception):
    """An attempt to modify a file. The message is its path, or empty if that is unknown."""


class MemoryMapping(NamedTuple):
    start: int
    end: int
    name: str


def install_write_guard(on_write: Callable[[FileWriteError], NoReturn]) -> None:
    """Blocks file writes until this process exits. Calls `on_write` before one by Python code."""

    def audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _is_write_event(event, arguments):
            path = _format_path(arguments[0])
            if path not in _EXEMPT_PATHS:
                on_write(FileWriteError(path))

    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    sys.addaudithook(audit_hook)
    _protect_shared_memory()
    _apply_landlock_ruleset()


def _is_write_event(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        path, _, flags = arguments
        # An int is a file descriptor that is already open, such as a pipe.
        return not isinstance(path, int) and bool(flags & _WRITE_FLAGS)
    if event == "os.mkdir":
        return not os.path.isdir(arguments[0])
    return event in _WRITE_EVENTS


def _format_path(path: Any) -> str:
    return str(path) if isinstance(path, int) else os.fsdecode(path)


def get_landlock_abi() -> int:
    """Returns the kernel's Landlock ABI version, or 0 if Landlock is unavailable."""
    with suppress(ImportError):
        if sys.platform == "linux":
            return max(0, call_libc("syscall", _CREATE_RULESET, 0, 0, _CREATE_RULESET_VERSION))
    return 0


def _apply_landlock_ruleset() -> None:
    if sys.platform == "linux" and (abi := get_landlock_abi()):
        write_access = _WRITE_ACCESS_BY_ABI[min(abi, 3)]
        attributes = struct.pack("Q", write_access)
        ruleset_fd = call_libc("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
        allowed_access = {
            os.devnull: _ACCESS_WRITE_FILE,
            "/dev/tty": _ACCESS_WRITE_FILE,  # bash opens it at startup.
            "/dev/shm": write_access,  # multiprocessing creates its semaphores there.
        }
        for path, access in allowed_access.items():
            with suppress(OSError):
                rule = struct.pack("=Qi", access, os.open(path, os.O_PATH))
                call_libc("syscall", _ADD_RULE, ruleset_fd, _RULE_PATH_BENEATH, rule, 0)
        call_libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        call_libc("syscall", _RESTRICT_SELF, ruleset_fd, 0)


def _protect_shared_memory() -> None:
    """Makes any later write to a mapped file, such as an `np.memmap`, raise SIGSEGV."""
    for start, end, name in read_writable_shared_mappings():
        size = end - start
        if call_libc("mprotect", start, size, _PROT_READ):
            raise OSError(
                f"mprotect({start:#x}, {size}, PROT_READ) failed for the shared mapping "
                f"{name!r}: {os.strerror(get_errno())}"
            )


def read_writable_shared_mappings() -> list[MemoryMapping]:
    """Parses /proc/self/maps. The result is empty except on Linux."""
    maps = Path("/proc/self/maps").read_bytes() if sys.platform == "linux" else b""
    rows = re.findall(r"(?m)^(\w+)-(\w+) .w.s \S+ \S+ \S+ *(.*)", os.fsdecode(maps))
    return [MemoryMapping(int(start, 16), int(end, 16), name) for start, end, name in rows]
