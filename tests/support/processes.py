"""Subprocesses: the command, compilers and fresh interpreters."""

import shutil
import subprocess
import sys
from functools import cache

LASTMOVE_COMMAND = [sys.executable, "-m", "lastmove"]
STATIC_LINK_FLAGS = ["-static"] if sys.platform == "win32" else []


@cache
def has_executable(name):
    """Return whether `name` runs. macOS has javac and cc stubs that only print an install hint."""
    version_command = [name, "-version" if name == "javac" else "--version"]
    return (
        shutil.which(name) and subprocess.run(version_command, capture_output=True).returncode == 0
    )


def run_command(*arguments, stdin=b""):
    """Run `lastmove` with `arguments`, and return its exit status, stdout and stderr."""
    result = subprocess.run(
        [*LASTMOVE_COMMAND, *arguments], input=stdin, capture_output=True, timeout=120
    )
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def run_python(code):
    """Run `code` in a new interpreter, and return its stripped stdout."""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def measure_peak_growth_mb(setup_code, measured_code):
    """Return the increase in a new interpreter's peak RSS, in MiB, caused by `measured_code`."""
    peak_expression = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    code = f"{setup_code}\nbefore = {peak_expression}\n{measured_code}\n"
    return int(run_python(f"{code}print({peak_expression} - before)")) / 1024


def make_python_command(code):
    """Return the command line that runs the Python source `code`."""
    return [sys.executable, "-S", "-c", code]
