"""A progress bar for work that takes over a second, in a terminal or a notebook."""

import os
import sys
import threading
import time
from typing import Self

from lastmove._base.output.renderers import NotebookRenderer, TerminalRenderer

_DISPLAY_DELAY_SECONDS = 1.0
_REDRAW_INTERVAL_SECONDS = 0.1

# Held by the one visible bar. Nested and concurrent bars are not displayed.
_display_lock = threading.Lock()


class Progress:
    def __init__(self, label: str, unit: str, total: int | None = None) -> None:
        self._label = label
        self._unit = unit
        self._total = total
        self._start_time = time.monotonic()
        self._next_draw_time = self._start_time + _DISPLAY_DELAY_SECONDS
        self._completed_count = 0
        self._renderer: NotebookRenderer | TerminalRenderer | None = None

    def update(self, completed_count: int) -> None:
        """Sets the total number of completed units."""
        self._completed_count = completed_count
        self.refresh()

    def advance(self, increment: int) -> None:
        self.update(self._completed_count + increment)

    def refresh(self) -> None:
        if (now := time.monotonic()) < self._next_draw_time:
            return
        self._next_draw_time = now + _REDRAW_INTERVAL_SECONDS
        if (
            self._renderer is None
            and (renderer_class := _select_renderer())
            and _display_lock.acquire(blocking=False)
        ):
            self._renderer = renderer_class()
        if self._renderer is not None:
            # Only for formatting: an instance would overwrite the line and create a process lock.
            from tqdm.std import tqdm

            self._renderer.draw(
                tqdm.format_meter(
                    self._completed_count,
                    self._total or 0,
                    now - self._start_time,
                    self._renderer.columns,
                    self._label,
                    unit=f" {self._unit}",
                    unit_scale=(self._total or self._completed_count) >= 100_000,
                )
            )

    def close(self) -> None:
        renderer = self._renderer
        self._renderer = None
        if renderer is not None:
            _display_lock.release()
            renderer.erase()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def _select_renderer() -> type[NotebookRenderer | TerminalRenderer] | None:
    tqdm_class = getattr(sys.modules.get("tqdm.std"), "tqdm", None)
    if "PYTEST_CURRENT_TEST" in os.environ or getattr(tqdm_class, "_instances", None):
        return None  # A test is running, or the user's own tqdm bar is active.
    if NotebookRenderer.is_available():
        return NotebookRenderer
    return TerminalRenderer if TerminalRenderer.is_available() else None
