"""Spawns a subprocess so that it can be killed together with all its descendants."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from lastmove._base.process.signals import defer_signals

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _CREATE_SUSPENDED = 4
    _PROCESS_ALL_ACCESS = 0x1FFFFF
    _EXTENDED_LIMIT_INFORMATION = 9
    # A crash opens no dialog. The job is killed when its handle closes, even if this process dies.
    _DIE_ON_UNHANDLED_EXCEPTION = 0x400
    _KILL_ON_JOB_CLOSE = 0x2000
    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only `flags` is used."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("rest", ctypes.c_byte * (124 if sys.maxsize > 2**32 else 92)),
        )

    def _check_winapi_result(result: Any) -> Any:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    @contextmanager
    def _close_handle_on_exit(raw_handle: int) -> Iterator[wintypes.HANDLE]:
        handle = wintypes.HANDLE(_check_winapi_result(raw_handle))
        try:
            yield handle
        finally:
            _kernel32.CloseHandle(handle)

    @contextmanager
    def spawn_process_tree(command: list[Any], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """The process is suspended until it is in a job object, so no descendant can escape."""
        limits = _JobLimits(flags=_DIE_ON_UNHANDLED_EXCEPTION | _KILL_ON_JOB_CLOSE)
        with _close_handle_on_exit(_kernel32.CreateJobObjectW(None, None)) as job:
            limit_arguments = (
                _EXTENDED_LIMIT_INFORMATION,
                ctypes.byref(limits),
                ctypes.sizeof(limits),
            )
            _check_winapi_result(_kernel32.SetInformationJobObject(job, *limit_arguments))
            process = subprocess.Popen(command, creationflags=_CREATE_SUSPENDED, **options)
            try:
                raw_handle = _kernel32.OpenProcess(_PROCESS_ALL_ACCESS, False, process.pid)
                with _close_handle_on_exit(raw_handle) as process_handle:
                    _check_winapi_result(_kernel32.AssignProcessToJobObject(job, process_handle))
                    # Popen keeps no handle of the thread, which ResumeThread would need.
                    ctypes.WinDLL("ntdll").NtResumeProcess(process_handle)
                yield process
            finally:
                _kernel32.TerminateJobObject(job, 1)
                process.kill()
                process.wait()

else:

    @contextmanager
    def spawn_process_tree(command: list[Any], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        with ExitStack() as stack:
            # The process starts before Popen returns, so an interrupt inside Popen would leak it.
            with defer_signals():
                process = subprocess.Popen(command, start_new_session=True, **options)
                stack.callback(_kill_and_reap_process_tree, process)
            yield process

    def _kill_and_reap_process_tree(process: subprocess.Popen[bytes]) -> None:
        kill_process_tree(process.pid, is_running=process.poll() is None)
        # Popen.wait would hang on the lock that Ctrl-C inside Popen.poll can leave held.
        if process.returncode is None:
            process.returncode = reap_child(process.pid)

    def reap_child(pid: int) -> int:
        """Waits for the child `pid` to exit, and returns its exit code."""
        try:
            _, status = os.waitpid(pid, 0)
        except ChildProcessError:  # The kernel reaps it if SIGCHLD is ignored.
            return 0
        return os.waitstatus_to_exitcode(status)

    def kill_process_tree(leader_pid: int, is_running: bool = True) -> None:
        """Kills `leader_pid`, its process group, and its descendants in other groups."""
        pids = [leader_pid, *_find_descendants(leader_pid)] if is_running else []
        for pid in [*pids, -leader_pid]:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def _find_descendants(ancestor_pid: int) -> list[int]:
    """Reads /proc, so the result is empty except on Linux."""
    children_by_parent: dict[int, list[int]] = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent_pid = int((directory / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children_by_parent.setdefault(parent_pid, []).append(int(directory.name))
    pids = [ancestor_pid]
    for pid in pids:
        pids += children_by_parent.pop(pid, [])
    return pids[1:]


def get_python_executable() -> str:
    if not sys.executable:
        raise FileNotFoundError(
            "sys.executable is empty, so no second Python can be started; set it to Python's path"
        )
    return sys.executable
