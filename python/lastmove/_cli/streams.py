"""Unbuffered stdout and stderr, so that a write error is raised by the call that caused it."""

import sys

LINE_WIDTH = 80
_STDOUT_FILENO = 1
_STDERR_FILENO = 2


class CommandError(Exception):
    """Ends the command with exit status 2. Each item of `args` is printed as a line on stderr."""


def write_stdout_bytes(data: bytes) -> None:
    try:
        _write_all(_STDOUT_FILENO, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        from errno import EINVAL

        if sys.platform == "win32" and error.errno == EINVAL:  # Windows: the pipe is closed.
            raise BrokenPipeError from error
        raise CommandError(f"cannot write the output: {error.strerror}") from error


def write_stdout(text: str, end: str = "\n") -> None:
    write_stdout_bytes(_encode_for_stream(text + end, sys.stdout))


def write_stderr(lines: tuple[str, ...]) -> None:
    from contextlib import suppress

    from lastmove._base.output.formatting import escape_unprintable

    with suppress(OSError):
        text = "lastmove: " + "".join(f"{escape_unprintable(line)}\n" for line in lines)
        _write_all(_STDERR_FILENO, _encode_for_stream(text, sys.stderr))


def wait_until_ready(descriptor: int, *, for_writing: bool) -> None:
    """Block until `descriptor` is ready. Another process may have set it to non-blocking mode."""
    import select
    import time

    if sys.platform == "win32":  # On Windows, `select` accepts only sockets.
        time.sleep(0.001)
    elif for_writing:
        select.select([], [descriptor], [])
    else:
        select.select([descriptor], [], [])


def _encode_for_stream(text: str, stream: object) -> bytes:
    return text.encode(getattr(stream, "encoding", "utf-8"), "backslashreplace")


def _write_all(descriptor: int, data: bytes) -> None:
    # Unlike `os.write`, a raw file object transcodes UTF-8 for the Windows console.
    while data:
        with open(descriptor, "wb", buffering=0, closefd=False) as stream:
            bytes_written = stream.write(data)
        if bytes_written is None:
            wait_until_ready(descriptor, for_writing=True)
        else:
            data = data[bytes_written:]
