import itertools
import runpy
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from lastmove._proof.smt.terms import intern_terms

pytest.register_assert_rewrite("support")

from support.processes import has_executable  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

EXECUTABLE_BY_SUFFIX = {".c": "cc", ".cpp": "c++", ".java": "javac", ".js": "node", ".rs": "rustc"}
EXECUTABLE_BY_SUFFIX |= {".C": "c++", ".mjs": "node"}

# Timeouts after which lastmove raises an error or returns a partial result.
TIMEOUT_NAMES = [
    "_check.shrinking._SHRINK_TIMEOUT_SECONDS",
    "_check.runner._EXTRA_FAILURES_TIMEOUT_SECONDS",
    "_proof._PROOF_TIMEOUT_SECONDS",
    "_proof.induction.replay._REPLAY_TIMEOUT_SECONDS",
    "_proof.smt.solver._CHECK_TIMEOUT_SECONDS",
]


def pytest_configure(config):
    """Ignore a deprecation between libraries, unless it is attributed to a project module."""
    module_names = [
        "lastmove",
        "support",
        *(path.stem for path in Path(__file__).parent.rglob("*.py")),
    ]
    module_pattern = rf"(?!({'|'.join(module_names)})\b)"
    category = "support.library_warnings.CrossLibraryDeprecation"
    config.addinivalue_line("filterwarnings", f"ignore::{category}:{module_pattern}")


@pytest.fixture(autouse=True)
def relaxed_timeouts(monkeypatch):
    """Make results independent of machine speed, and disable the out-of-sample test."""
    for name in TIMEOUT_NAMES:
        monkeypatch.setattr(f"lastmove.{name}", 3600)
    monkeypatch.setattr("lastmove._tables.synthesis.out_of_sample._TEST_TIMEOUT_SECONDS", 0)
    # If a formula needs bitwise operators, the arithmetic search takes seconds to fail.
    monkeypatch.setattr("lastmove._tables.synthesis.search._MAX_ARITHMETIC_STEPS", 50_000_000)


@pytest.fixture
def out_of_sample_test_enabled(relaxed_timeouts, monkeypatch):
    """Run the out-of-sample test of each guess to completion. The game must be fast to solve."""
    monkeypatch.setattr("lastmove._tables.synthesis.out_of_sample._TEST_TIMEOUT_SECONDS", 3600)


@pytest.fixture
def term_cache():
    """Enable term interning, for a test that constructs SMT terms directly."""
    with intern_terms():
        yield


@pytest.fixture
def isolated_tempdir(tmp_path, monkeypatch):
    """Redirect the files of reports from the system's temporary directory to `tmp_path`."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.fixture
def load_source(tmp_path):
    """A function that runs `text` from a new file, for source lookup, and returns its globals."""
    paths = (tmp_path / f"rule{number}.py" for number in itertools.count())

    def load_source(text):
        (path := next(paths)).write_text(text)
        return runpy.run_path(str(path))

    return load_source


@pytest.fixture
def advance_clock_code(tmp_path, monkeypatch):
    """Fake the timeout clock. `advance_clock_code(k)` is source that advances it by k seconds."""
    clock_file = tmp_path / "clock"
    clock_file.touch()
    fake_time = SimpleNamespace(monotonic=lambda: clock_file.stat().st_size, sleep=time.sleep)
    monkeypatch.setattr("lastmove._check.solutions.process.time", fake_time)

    def make_advance_code(seconds):
        return f"print(end='.' * ({seconds}), file=open({str(clock_file)!r}, 'a'), flush=True)"

    return make_advance_code


@pytest.fixture
def write_source_file(tmp_path):
    """A function that writes a source file, or skips the test if its toolchain is missing."""

    def write_source_file(name, text):
        path = tmp_path / "mine" / name
        if (executable := EXECUTABLE_BY_SUFFIX.get(path.suffix)) and not has_executable(executable):
            pytest.skip(f"needs {executable}")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    return write_source_file
