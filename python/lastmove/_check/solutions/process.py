"""Runs a subprocess with a timeout and output limits, and then kills its process tree."""

import enum
import io
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeAlias

from lastmove._base.process.tree import spawn_process_tree
from lastmove._check.stack_limit import raise_stack_limit

Command: TypeAlias = Sequence[str | os.PathLike[str]]

_MAX_STDOUT_BYTES = 1 << 20
_MAX_STDERR_BYTES = 64 << 20
_STDERR_TAIL_BYTES = 1 << 20
_POLL_INTERVAL_SECONDS = 0.002
# A descendant that escaped the process tree may hold a pipe open.
_PIPE_CLOSE_TIMEOUT_SECONDS = 2
# POSIX's minimum PIPE_BUF, so that a write to an empty pipe never blocks.
_MAX_PROBE_BYTES = 512


class TerminationReason(enum.Enum):
    EXITED = enum.auto()
    TIMED_OUT = enum.auto()
    STDOUT_LIMIT_EXCEEDED = "stdout"
    STDERR_LIMIT_EXCEEDED = "stderr"


@dataclass(frozen=True)
class ProcessResult:
    command: Command
    timeout: float
    termination_reason: TerminationReason
    returncode: int
    stdout: bytes
    stderr: str
    """Only the last `_STDERR_TAIL_BYTES`."""
    compiler_warnings: str = ""
    """Set only if `returncode` is not 0."""


@dataclass(frozen=True)
class ProcessRunner:
    command: Command
    timeout: float
    on_poll: Callable[[], None]
    working_directory: Path | None = None
    extra_environment: dict[str, str] = field(default_factory=dict)
    """Variables that are added to `os.environ`."""
    original_paths: dict[str, str] = field(default_factory=dict)
    """Maps the name of a copy in `working_directory` to the path that replaces it in stderr."""
    on_failure: Callable[[ProcessResult], ProcessResult] | None = None
    """Adds diagnostics to a result whose `returncode` is not 0."""
    inherits_stack_limit: bool = False
    """Whether `command` is spawned under `raise_stack_limit`."""

    def run_with_input(self, data: bytes = b"", expected_output_bytes: int = 0) -> ProcessResult:
        # stdin is a file, so a program need not read it. stdout is a pipe, since opening
        # /dev/stdout would truncate a file.
        with tempfile.TemporaryFile() as stdin:
            stdin.write(data)
            stdin.seek(0)
            max_stdout_bytes = _MAX_STDOUT_BYTES + 2 * expected_output_bytes
            return self._run_process(stdin, None, max_stdout_bytes, reset_timeout=False)

    def probe_stdin(self, data: bytes) -> tuple[ProcessResult, bool]:
        """Run on a prefix of `data`. Return the result, and whether the process read any input.

        stdin is a pipe, since a file's offset does not show a read through /dev/stdin on Linux.
        """
        read_end, write_end = os.pipe()
        with open(read_end, "rb") as stdin:
            with open(write_end, "wb") as writer:
                byte_count = writer.write(data[:_MAX_PROBE_BYTES])
            result = self._run_process(stdin, None, _MAX_STDOUT_BYTES, reset_timeout=False)
            return result, len(stdin.read()) < byte_count

    def run_driver(self, serialized_cases: str, *, reset_timeout: bool) -> ProcessResult:
        """Run a driver, and return its `answers` file as the result's `stdout`.

        If `reset_timeout` is true, the timeout restarts after each answer.
        """
        Path(self.working_directory or "", "cases").write_bytes(serialized_cases.encode())
        answers_path = Path(self.working_directory or "", "answers")
        answers_path.write_bytes(b"")
        with tempfile.TemporaryFile() as stdin:
            return self._run_process(
                stdin, answers_path, _MAX_STDOUT_BYTES, reset_timeout=reset_timeout
            )

    def _run_process(
        self,
        stdin: IO[bytes],
        answers_path: Path | None,
        max_stdout_bytes: int,
        *,
        reset_timeout: bool,
    ) -> ProcessResult:
        with ExitStack() as cleanup:
            deadline = time.monotonic() + self.timeout
            process_context = spawn_process_tree(
                list(self.command),
                bufsize=0,
                stdin=stdin,
                stdout=subprocess.DEVNULL if answers_path else subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.working_directory,
                env=_remove_color_variables(os.environ) | self.extra_environment,
            )
            with raise_stack_limit() if self.inherits_stack_limit else nullcontext():
                process = cleanup.enter_context(process_context)
            stdout_reader = _PipeReader(process.stdout, max_stdout_bytes, max_stdout_bytes)
            stderr_reader = _PipeReader(process.stderr, _MAX_STDERR_BYTES, _STDERR_TAIL_BYTES)
            last_size = 0
            while process.poll() is None and not _find_exceeded_limit(stdout_reader, stderr_reader):
                now = time.monotonic()
                size = answers_path.stat().st_size if answers_path and reset_timeout else 0
                if size > last_size:
                    last_size = size
                    deadline = time.monotonic() + self.timeout
                elif now >= deadline:
                    break
                self.on_poll()
                time.sleep(_POLL_INTERVAL_SECONDS)
            is_running = process.poll() is None
            reason = TerminationReason.TIMED_OUT if is_running else TerminationReason.EXITED
        stdout = stdout_reader.wait_for_output()
        stderr = stderr_reader.wait_for_output().decode(errors="replace")
        stderr = self._restore_paths(stderr.replace("\r\n", "\n"))
        if answers_path:
            stdout = answers_path.read_bytes()
        reason = _find_exceeded_limit(stdout_reader, stderr_reader) or reason
        result = ProcessResult(
            self.command, self.timeout, reason, process.returncode, stdout, stderr
        )
        return self.on_failure(result) if result.returncode and self.on_failure else result

    def _restore_paths(self, stderr: str) -> str:
        """Replace the URI, path or name of each copy in `stderr` with the original's path."""
        for copy_name, original_path in self.original_paths.items():
            copy_uri = Path(self.working_directory or "", copy_name).as_uri()
            stderr = stderr.replace(copy_uri, copy_name)
            stderr = stderr.replace(f"{self.working_directory}{os.sep}{copy_name}", copy_name)
            stderr = original_path.join(re.split(rf"(?<![\w/\\-]){re.escape(copy_name)}", stderr))
        return stderr


class _PipeReader(threading.Thread):
    """Reads `pipe` until EOF or more than `max_bytes`, and keeps the last `tail_bytes`."""

    def __init__(self, pipe: IO[bytes] | None, max_bytes: int, tail_bytes: int) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self._buffer = bytearray()
        self._remaining_bytes = max_bytes
        self._tail_bytes = tail_bytes
        self.start()

    @property
    def is_limit_exceeded(self) -> bool:
        return self._remaining_bytes < 0

    def run(self) -> None:
        with self._pipe or io.BytesIO() as pipe:
            while not self.is_limit_exceeded and (chunk := pipe.read(1 << 16)):
                self._remaining_bytes -= len(chunk)
                self._buffer += chunk
                del self._buffer[: -self._tail_bytes]

    def wait_for_output(self) -> bytes:
        self.join(_PIPE_CLOSE_TIMEOUT_SECONDS)
        return bytes(self._buffer)


def _remove_color_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Jupyter sets these variables, and Node would then color the values that it prints."""
    color_variables = ("FORCE_COLOR", "CLICOLOR_FORCE", "PYTHON_COLORS")
    return {name: value for name, value in environment.items() if name not in color_variables}


def _find_exceeded_limit(stdout: _PipeReader, stderr: _PipeReader) -> TerminationReason | None:
    if stdout.is_limit_exceeded:
        return TerminationReason.STDOUT_LIMIT_EXCEEDED
    return TerminationReason.STDERR_LIMIT_EXCEEDED if stderr.is_limit_exceeded else None


@contextmanager
def defer_termination_signals() -> Iterator[None]:
    """On a fatal SIGTERM or SIGHUP, unwind the block, and then raise the signal again.

    This lets the block kill its subprocesses and delete its temporary files.
    """
    received_signals: list[int] = []

    def handle_signal(signal_number: int, frame: object) -> None:
        received_signals.append(signal_number)
        if len(received_signals) == 1:
            raise SystemExit(128 + signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    fatal_signals = [
        signal_number
        for signal_number in signal.Signals
        if is_main_thread
        and signal_number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(signal_number) is signal.SIG_DFL
    ]
    try:
        for signal_number in fatal_signals:
            signal.signal(signal_number, handle_signal)
        yield
    finally:
        for signal_number in fatal_signals:
            signal.signal(signal_number, signal.SIG_DFL)
        if received_signals:
            signal.raise_signal(received_signals[0])
