"""The out-of-sample test has no side effects on the user's process or files."""

import ctypes
import gc
import itertools
import logging
import mmap
import multiprocessing
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from lastmove import table
from support.marks import linux_only, needs_fork
from support.notebooks import run_cells
from support.processes import run_python

pytestmark = [pytest.mark.usefixtures("out_of_sample_test_enabled"), needs_fork]
needs_landlock = pytest.mark.skipif(
    sys.platform != "linux" or ctypes.CDLL(None).syscall(444, None, ctypes.c_long(0), 1) < 1,
    reason="the kernel has no Landlock",
)
SETUP_CODE = """from unittest.mock import patch
from lastmove import *
patch("lastmove._tables.synthesis.out_of_sample._TEST_TIMEOUT_SECONDS", 3600).start()
"""


def guess_with_side_effect(side_effect, **options):
    """Return the repr of a guess whose oracle calls `side_effect` on out-of-sample states."""

    def is_win(n):
        if n >= 100:
            side_effect()
        return n % 2 == 0

    return repr(table(is_win, range(100)).guess(**options))


@pytest.fixture
def pid_socket(tmp_path, monkeypatch):
    """Receives a PID at ./pid from a child, which cannot write it to a file."""
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("pid")
        receiver.setblocking(False)
        yield receiver


def read_child_pids():
    return Path(f"/proc/self/task/{threading.get_native_id()}/children").read_text()


def wait_for_exit(pid):
    for _ in range(10_000):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def test_guess_leaves_oracle_memo_and_shared_state_unchanged():
    memo = {}
    board = []

    def is_win(n):
        if n not in memo:
            memo[n] = False
            board.append(n)
            assert n < 300
            memo[n] = any(not is_win(n - k) for k in (1, 3, 4) if k <= n)
            board.pop()
        return memo[n]

    text = repr(table(is_win, range(200)).guess())
    assert "Tested on" in text
    assert (memo, board) == ({n: n % 7 not in (0, 2) for n in range(200)}, [])


def test_non_terminating_oracle_times_out(monkeypatch):
    monkeypatch.setattr("lastmove._tables.synthesis.out_of_sample._TEST_TIMEOUT_SECONDS", 0.1)
    text = guess_with_side_effect(lambda: all(itertools.count(1)))
    assert "# Not tested past the table, where your function gave no answer." in text


def test_oracle_crash_aborts_only_current_strategy():
    def is_win(items):
        if max(items) > 4:
            os.abort()
        return sum(items) % 2 == 0 or len(items) == 5

    lists = [a for n in range(1, 5) for a in itertools.product(range(1, 5), repeat=n)]
    assert "# Wrong at (1, 1, 1, 1, 1)," in repr(table(is_win, lists).guess())


@linux_only
def test_child_has_memory_limit_and_no_core_dump():
    import resource

    def assert_limits():
        assert resource.getrlimit(resource.RLIMIT_CORE) == (0, 0)
        assert os.getpgrp() == os.getpid()
        with pytest.raises(MemoryError):
            bytes(1 << 30)

    original_limits = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (original_limits[1], original_limits[1]))
    try:
        assert "Tested on 300 more" in guess_with_side_effect(assert_limits)
    finally:
        resource.setrlimit(resource.RLIMIT_CORE, original_limits)


def test_child_cannot_use_parent_streams_files_or_pipes(tmp_path, capfd):
    (tmp_path / "input").write_text("first")
    read_fd, write_fd = os.pipe()
    with open(tmp_path / "log", "w") as log, open(tmp_path / "input") as input_file:
        handler = logging.StreamHandler(log)

        def use_parent_streams():
            print("out", flush=True)
            os.write(2, b"err")
            os.write(write_fd, b"child")
            handler.emit(logging.makeLogRecord({"msg": "logged"}))
            for read in (input_file.read, input):
                with pytest.raises(OSError, match="Bad file descriptor"):
                    read()

        log.write("not yet flushed")
        assert "Tested on 300 more" in guess_with_side_effect(use_parent_streams)
        assert input_file.read() == "first"
    os.close(write_fd)
    with open(read_fd) as pipe:
        assert pipe.read() == ""
    assert (tmp_path / "log").read_text() == "not yet flushed"
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_child_does_not_finalize_parent_garbage(tmp_path):
    gc.disable()
    try:
        cycle = [tempfile.TemporaryDirectory(dir=tmp_path)]
        cycle.append(cycle)
        del cycle
        assert "Tested on 1 more" in guess_with_side_effect(gc.collect, where=lambda n: n <= 100)
        assert len(list(tmp_path.iterdir())) == 1
    finally:
        gc.enable()
        gc.collect()


def test_child_never_returns_to_caller_and_emits_no_warning():
    code = f"""{SETUP_CODE}
import atexit, sys, threading, warnings
warnings.simplefilter("error")
threading.Thread(target=threading.Event().wait, daemon=True).start()
atexit.register(print, "exit")
def is_win(n):
    if n > 150: raise KeyboardInterrupt
    if n > 120: sys.exit()
    return n % 2 == 0
print("before")
try: print(repr(table(is_win, range(100)).guess()).splitlines()[-1][:19])
finally: print("finally")
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("before\n# Tested on 21 more\nfinally\nexit\n", "")


@linux_only
@pytest.mark.parametrize("has_own_group", [False, True])
def test_sigint_kills_child_and_its_subprocesses(has_own_group, pid_socket):
    parent_pid = os.getpid()

    def start_subprocess():
        program = subprocess.Popen(["sleep", "1000"], start_new_session=has_own_group)
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"%d" % program.pid, "pid")
        os.kill(parent_pid, signal.SIGINT)
        program.wait()

    initial_child_pids = read_child_pids()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            guess_with_side_effect(start_subprocess)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert read_child_pids() == initial_child_pids
    assert wait_for_exit(int(pid_socket.recv(32)))


def test_sigint_during_fork_raises_and_leaves_no_child():
    code = f"""{SETUP_CODE}
import os, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try: table(Divisor, range(1, 99)).guess()
except KeyboardInterrupt: print("interrupted")
try: os.wait()
except ChildProcessError: print("no child")
"""
    assert run_python(code).splitlines() == ["interrupted", "no child"]


def test_jupyter_kernel_hides_child_output_and_survives_child_crash():
    cell = f"""{SETUP_CODE}
import functools, logging, sys
write = sys.stdout.write
logging.basicConfig()
sys.setrecursionlimit(10**6)
@functools.cache
def is_win(n):
    if n > 100:
        print(n), write("held"), logging.error("logged"), display(n), sys.stdout.flush()
    if n > 110:
        functools.cache(recurse)(n)
    return n % 3 != 0
def recurse(n): return functools.cache(recurse)(n + 1)
print(repr(table(is_win, range(101)).guess()).splitlines()[-1][:19])
"""
    assert [output.text for output in run_cells(cell)] == ["# Tested on 10 more\n"]


FILE_MODIFICATIONS = {
    "write": lambda path: path.write_text(""),
    "append": lambda path: path.open("a").close(),
    "update": lambda path: path.open("r+b").close(),
    "os.open": lambda path: os.open(path, os.O_WRONLY | os.O_TRUNC),
    "remove": Path.unlink,
    "rename": lambda path: path.replace(path.with_name("other")),
    "truncate": lambda path: os.truncate(path, 0),
    "a tree": lambda path: shutil.rmtree(path.parent),
    "a database": lambda path: sqlite3.connect(path),
}


@pytest.mark.parametrize("name", FILE_MODIFICATIONS)
def test_out_of_sample_test_is_skipped_when_oracle_modifies_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("saved", "memo")).parent.mkdir()
    path.write_text("original")

    def modify_file_despite_error():
        try:
            FILE_MODIFICATIONS[name](path)
        finally:
            path.write_text("")

    text = " ".join(guess_with_side_effect(modify_file_despite_error).split())
    assert re.search(
        r"# Not tested past the table, as your function may change the file '.*memo'", text
    )
    assert (os.listdir("saved"), path.read_text()) == (["memo"], "original")


@linux_only
@pytest.mark.parametrize("should_write", [False, True])
def test_mapped_file_is_readable_and_unmodified(should_write, tmp_path):
    memo = np.memmap(tmp_path / "memo", "i1", "w+", shape=10)
    text = " ".join(
        guess_with_side_effect(lambda: memo.fill(1) if should_write else memo.sum()).split()
    )
    skip_pattern = "# Not tested past the table, as your function may change the file '.*memo'"
    assert re.search(skip_pattern if should_write else "# Tested on", text)
    assert (tmp_path / "memo").read_bytes() == bytes(10)
    memo.fill(2)
    assert (tmp_path / "memo").read_bytes() == bytes([2] * 10)


def test_oracle_may_read_files_import_modules_and_use_pipes(tmp_path, monkeypatch):
    (tmp_path / "new_helper.py").write_text("TEXT = b'text'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)

    def run_read_only_operations():
        from new_helper import TEXT

        assert (tmp_path / "new_helper.py").read_text()
        tmp_path.mkdir(exist_ok=True)
        result = subprocess.run(
            "cat", input=TEXT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert result.stdout == TEXT

    assert "Tested on 3 more" in guess_with_side_effect(
        run_read_only_operations, where=lambda n: n < 103
    )
    assert os.listdir(tmp_path) == ["new_helper.py"]


def test_counterexample_is_reported_despite_later_file_write(tmp_path):
    def is_win(a):
        if len(a) > 3 and sum(a) < 6:
            (tmp_path / "log").touch()
        return sum(a) % 2 == 1 and a[-1] < 7

    lists = [a for n in (1, 2, 3) for a in itertools.product(range(1, 6), repeat=n)]
    assert "# Wrong at (7,)," in repr(table(is_win, lists).guess())


@pytest.mark.parametrize("module", ["tqdm", "tqdm.auto"])
def test_child_exit_while_holding_tqdm_lock_leaves_parent_lock_free(module):
    code = f"""{SETUP_CODE}
import os
from {module} import tqdm
lock = tqdm.get_lock()
def is_win(n):
    if n > 100:
        with tqdm.get_lock(): os._exit(0)
    return n % 2 == 0
table(is_win, range(100)).guess()
print(lock.mp_lock.acquire(block=False))
"""
    assert run_python(code) == "True"


@linux_only
def test_blocked_child_exits_after_parent_is_killed(pid_socket):
    code = """if True:
        import os, socket, threading
        from unittest.mock import patch
        from lastmove._base.process.fork import run_in_fork
        patch("lastmove._base.process.fork._GRACE_SECONDS", 0).start()
        def kill_parent_and_block():
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"%d" % os.getpid(), "pid")
            os.kill(os.getppid(), 9)
            threading.Event().wait()
        run_in_fork(kill_parent_and_block, 3)
    """
    subprocess.run([sys.executable, "-c", code])
    assert wait_for_exit(int(pid_socket.recv(32)))


@linux_only
def test_write_only_mapping_is_protected_and_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mappings = {}
    for name in ("before", "memo", "after"):
        Path(name).write_bytes(b"0")
        with open(name, "r+b") as file:
            access = mmap.PROT_WRITE if name == "memo" else mmap.PROT_READ | mmap.PROT_WRITE
            mappings[name] = mmap.mmap(file.fileno(), 0, prot=access)
    text = " ".join(guess_with_side_effect(lambda: mappings["memo"].write(b"1")).split())
    assert re.search("may change the file '.*memo'", text)
    assert Path("memo").read_bytes() == b"0"


@linux_only
def test_unrelated_crash_names_no_mapped_file(tmp_path):
    unrelated = np.memmap(tmp_path / "unrelated", "i1", "w+", shape=10)
    text = guess_with_side_effect(lambda: unrelated.sum() + len(ctypes.string_at(8)))
    assert "where your function gave no answer" in text


@needs_landlock
@pytest.mark.parametrize(
    "command",
    ["echo >>memo", ": >memo", "rm memo", "mv memo new", "ln memo new", "mkdir new", ": >new"],
)
def test_subprocess_changes_no_file(command, tmp_path):
    (tmp_path / "memo").write_text("original")
    guess_with_side_effect(
        lambda: subprocess.run(command, shell=True, cwd=tmp_path), where=lambda n: n < 103
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"memo": "original"}


def create_in_subprocess(path):
    subprocess.run(["sh", "-c", '(touch "$0"); true', path])


def create_in_native_code(path):
    libc = ctypes.CDLL(None)
    libc.close(libc.creat(bytes(path), 0o600))


def create_in_thread(path):
    thread = threading.Thread(target=create_in_native_code, args=[path])
    thread.start()
    thread.join()


@needs_landlock
@pytest.mark.parametrize(
    "create_file", [create_in_subprocess, create_in_native_code, create_in_thread]
)
def test_denied_write_is_no_counterexample(create_file, tmp_path):
    def is_win(n):
        path = tmp_path / str(n)
        if n % 2 == 0 and not path.exists():
            create_file(path)
        return path.exists()

    text = repr(table(is_win, range(100)).guess())
    assert "# Not tested past the table, as your function may change a file," in text
    assert len(os.listdir(tmp_path)) == 50


@needs_landlock
def test_denied_write_in_where_is_no_counterexample(tmp_path):
    def is_valid(n):
        if n >= 100:
            create_in_native_code(tmp_path / "invalid")
        return not (tmp_path / "invalid").exists()

    text = repr(table(lambda n: n % 2 == 0 or n >= 100, range(100)).guess(where=is_valid))
    assert "may change a file" in text


def run_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(abs, [-1]) == 1


READ_ONLY_CALLS = {
    "shell": lambda: subprocess.run(["bash", "-c", "echo | cat >/dev/null"], check=True),
    "python": lambda: subprocess.run([sys.executable, "-S", "-c", "import helper"], check=True),
    "pool": run_pool,
}


@linux_only
@pytest.mark.parametrize("name", READ_ONLY_CALLS)
def test_subprocess_that_writes_no_file_keeps_counterexample(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("helper.py").touch()

    def is_win(n):
        if n >= 100:
            READ_ONLY_CALLS[name]()
        return n % 2 == 0 or n > 102

    assert "# Wrong at 103," in repr(table(is_win, range(100)).guess(where=lambda n: n < 105))


def test_kernel_without_landlock_keeps_audit_hook(tmp_path, monkeypatch):
    monkeypatch.setattr("lastmove._base.process.write_guard._CREATE_RULESET", -1)
    assert "may change the file" in guess_with_side_effect((tmp_path / "memo").touch)
    assert "# Wrong at 101," in repr(table(lambda n: n % 2 == 0 or n > 99, range(100)).guess())
