"""Output backends that draw a temporary line of text, separate from the user's own output."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

# An output with no data at all would make nbconvert warn.
_EMPTY_OUTPUT = {"text/plain": ""}


class NotebookRenderer:
    """Draws in a display output, which `erase` leaves empty. All bars of a cell share one."""

    columns = 90
    _handle_by_cell: ClassVar[dict[object, Any]] = {}

    @staticmethod
    def is_available() -> bool:
        return type(sys.stdout).__module__.startswith("ipykernel")

    @staticmethod
    def disable_iopub() -> None:
        """Call it in a forked child, where the kernel's streams would connect to the parent."""
        if iostream := sys.modules.get("ipykernel.iostream"):
            iostream.IOPubThread.send_multipart = lambda *_, **__: None

    def __init__(self) -> None:
        self._cell_id = getattr(sys.stdout, "parent_header", {}).get("msg_id")

    def draw(self, text: str) -> None:
        if self._cell_id not in self._handle_by_cell:
            self._handle_by_cell.clear()
            self._handle_by_cell[self._cell_id] = import_module("IPython.display").DisplayHandle()
            self._handle_by_cell[self._cell_id].display(_EMPTY_OUTPUT, raw=True)
        self._handle_by_cell[self._cell_id].update({"text/plain": text}, raw=True)

    def erase(self) -> None:
        if handle := self._handle_by_cell.get(self._cell_id):
            handle.update(_EMPTY_OUTPUT, raw=True)


class TerminalRenderer:
    """Draws on the line below the cursor, and erases it before any other output is written."""

    @staticmethod
    def is_available() -> bool:
        is_dumb = "WT_SESSION" not in os.environ if os.name == "nt" else os.getenv("TERM") == "dumb"
        return not is_dumb and all(
            hasattr(stream, "isatty") and not stream.closed and stream.isatty()
            for stream in (sys.stdout, sys.stderr)
        )

    def __init__(self) -> None:
        self._stdout = sys.stdout
        self._stderr = sys.stderr
        self._unpatched_write = sys.stderr.write
        self._patched_stream_dicts: list[dict[str, Any]] = []

    @property
    def columns(self) -> int:
        with suppress(OSError, ValueError):
            return (os.get_terminal_size(self._stderr.fileno()).columns or 80) - 1
        return 79

    def draw(self, text: str) -> None:
        self._stdout.flush()
        for stream in (self._stdout, self._stderr):
            if "write" not in (stream_dict := getattr(stream, "__dict__", {"write": None})):
                stream_dict["write"] = partial(self._erase_and_write, stream.write)
                self._patched_stream_dicts.append(stream_dict)
        self._write_below_cursor(text)

    def erase(self) -> None:
        stream_dicts = self._patched_stream_dicts
        self._patched_stream_dicts = []
        for stream_dict in stream_dicts:
            stream_dict.pop("write", None)
        self._write_below_cursor("")

    def _erase_and_write(self, write: Callable[[str], int], text: str) -> int:
        self.erase()
        return write(text)

    def _write_below_cursor(self, text: str) -> None:
        # Scroll if on the last row, save the cursor, move down, write, erase to the end, restore.
        self._unpatched_write(f"\x1bD\x1bM\x1b7\x1b[B\r{text}\x1b[K\x1b8")
        self._stderr.flush()
