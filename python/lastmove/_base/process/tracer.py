"""Uses ptrace to detect the writes that `write_guard` denies.

The kernel reports a denied write only to the process that attempted it.
"""

import errno
import os
import signal
import struct
import sys
from collections.abc import Callable
from typing import NoReturn

from lastmove._base.process.libc import call_libc
from lastmove._base.process.write_guard import FileWriteError, read_writable_shared_mappings

# From linux/ptrace.h.
_PTRACE_TRACEME = 0
_PTRACE_SYSCALL = 24
_PTRACE_SETOPTIONS = 0x4200
_PTRACE_GETSIGINFO = 0x4202
_PTRACE_GET_SYSCALL_INFO = 0x420E
_PTRACE_SYSCALL_INFO_EXIT = 2
_PTRACE_OPTIONS = 0x10001F  # EXITKILL, TRACESYSGOOD, and TRACE{FORK,VFORK,CLONE,EXEC}.
_SYSCALL_STOP = 0x85  # SIGTRAP | 0x80, under TRACESYSGOOD.


def trace_denied_writes(on_write: Callable[[FileWriteError], NoReturn]) -> None:
    """Forks, and returns only in the child, which the parent traces. Does nothing outside Linux.

    `on_write` is called if a write is denied or if ptrace is unavailable. The parent exits when
    the child exits.
    """
    if sys.platform == "linux":
        if (child_pid := os.fork()) == 0:
            if call_libc("ptrace", _PTRACE_TRACEME, 0, 0, 0):
                on_write(FileWriteError(""))  # Tracing failed, so assume a denied write.
            signal.raise_signal(signal.SIGSTOP)
            return
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        pid, status = os.wait()
        call_libc("ptrace", _PTRACE_SETOPTIONS, child_pid, 0, _PTRACE_OPTIONS)
        while pid != child_pid or os.WIFSTOPPED(status):
            if os.WIFSTOPPED(status):
                stop_signal = os.WSTOPSIG(status)
                if error := _find_denied_write(pid, stop_signal):
                    on_write(error)
                ptrace_event = status >> 16
                is_ptrace_stop = ptrace_event or stop_signal in (_SYSCALL_STOP, signal.SIGSTOP)
                call_libc("ptrace", _PTRACE_SYSCALL, pid, 0, 0 if is_ptrace_stop else stop_signal)
            pid, status = os.wait()
        os._exit(0)


def _find_denied_write(pid: int, stop_signal: int) -> FileWriteError | None:
    """Returns an error if `pid` stopped on an EACCES result, or a SIGSEGV in a shared mapping."""
    info = bytearray(128)
    if stop_signal == _SYSCALL_STOP:
        call_libc("ptrace", _PTRACE_GET_SYSCALL_INFO, pid, len(info), info)
        if struct.unpack_from("=B23xq", info) == (_PTRACE_SYSCALL_INFO_EXIT, -errno.EACCES):
            return FileWriteError("")
    elif stop_signal == signal.SIGSEGV:
        call_libc("ptrace", _PTRACE_GETSIGINFO, pid, 0, info)
        *_, fault_address = struct.unpack_from("iiiP", info)
        for start, end, name in read_writable_shared_mappings():
            if start <= fault_address < end:
                return FileWriteError(name if os.path.isfile(name) else "")
    return None
