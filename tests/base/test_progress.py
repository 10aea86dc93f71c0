"""Progress bars in terminals, pipes and notebooks."""

import os
import subprocess
import sys
from contextlib import suppress

import pyte
import pytest

from lastmove import Divisor
from support.marks import posix_only
from support.notebook_outputs import join_output_text
from support.notebooks import run_cells
from support.progress import SLOW_CODE_BY_LABEL, SLOW_CODE_PRELUDE


def run_in_terminal(code):
    import termios

    controller_fd, terminal_fd = os.openpty()
    termios.tcsetwinsize(terminal_fd, (24, 100))
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=terminal_fd, stderr=terminal_fd
    ) as process:
        os.close(terminal_fd)
        output = b""
        with suppress(OSError):  # Linux raises EIO once the terminal is closed.
            while chunk := os.read(controller_fd, 4096):
                output += chunk
    os.close(controller_fd)
    assert process.returncode == 0, output
    return output.decode()


@posix_only
@pytest.mark.parametrize("label", SLOW_CODE_BY_LABEL)
def test_slow_operation_shows_progress_bar_on_terminal(label, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    assert f"\r{label}: " in run_in_terminal(SLOW_CODE_PRELUDE + SLOW_CODE_BY_LABEL[label])


@posix_only
def test_tqdm_is_not_imported_for_fast_operation_under_pytest_or_in_pipe(monkeypatch):
    report_code = "\nprint('tqdm' in sys.modules, end='')"
    slow_code = SLOW_CODE_PRELUDE + "\n".join(SLOW_CODE_BY_LABEL.values()) + report_code
    assert run_in_terminal(slow_code) == "False"
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    assert (
        run_in_terminal(f"import sys; from lastmove import *; table(Divisor, [1]){report_code}")
        == "False"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", slow_code], stderr=subprocess.STDOUT)
        == b"False"
    )


@posix_only
def test_progress_bar_preserves_user_output_on_terminal(monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    code = """
print("mine", end=" ")
table(lambda n: Divisor(sleep_briefly(n) or n % 15 or print(n) or 1), range(1, 40))
print("end")
import multiprocessing; multiprocessing.set_start_method("spawn")
"""
    output, screen = run_in_terminal(SLOW_CODE_PRELUDE + code), pyte.Screen(100, 24)
    pyte.Stream(screen).feed(output)
    assert "Tabulating" in output
    assert "\n".join(map(str.rstrip, screen.display)).strip() == "mine 15\n30\nend"


def test_notebook_progress_bar_preserves_output_and_is_cleared(monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    spy_code = """
publisher, published = get_ipython().display_pub, []
publish = publisher.publish
publisher.publish = lambda data, **kwargs: published.append(data) or publish(data, **kwargs)
"""
    loop_code = "for n in (10, 100, 1000, 10**7, 12): print(Divisor(n).length(), end=' ')"
    user_tqdm_code = (
        "from tqdm import tqdm\npublished.clear()\n"
        f"for _ in tqdm([1]): {SLOW_CODE_BY_LABEL['Tabulating']}"
    )
    report_code = "print('Finding lengths: ' in str(published), 'Tabulating' in str(published))"
    outputs = run_cells(
        SLOW_CODE_PRELUDE + spy_code, loop_code, report_code, user_tqdm_code, report_code
    )
    lengths = " ".join(str(Divisor(n).length()) for n in (10, 100, 1000, 10**7, 12))
    printed = join_output_text(output for output in outputs if output.get("name") == "stdout")
    assert printed == f"{lengths} True False\nFalse False\n"
    remaining_displays = [output.data for output in outputs if output.output_type == "display_data"]
    assert remaining_displays == [{"text/plain": ""}]
