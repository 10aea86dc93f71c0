"""`check` on stdin/stdout programs, through the Python API and the command line."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from lastmove import CheckError, Divisor, Piles, check
from lastmove._base.process.tree import spawn_process_tree
from lastmove._check.solutions.output_checker import classify_abnormal_termination
from lastmove._check.solutions.process import ProcessResult, TerminationReason
from support.assertions import capture_check_error
from support.marks import linux_only, posix_only
from support.paths import SAMPLE_SOLUTIONS_DIRECTORY
from support.processes import (
    LASTMOVE_COMMAND,
    STATIC_LINK_FLAGS,
    has_executable,
    make_python_command,
    run_command,
)

pytestmark = pytest.mark.usefixtures("isolated_tempdir")


@pytest.fixture(scope="module")
def piles_executable(tmp_path_factory):
    if not has_executable("c++"):
        pytest.skip("needs a C++ compiler")
    program = tmp_path_factory.mktemp("sample_solutions") / "a program"
    subprocess.run(
        ["c++", "-O2", *STATIC_LINK_FLAGS, "-o", program, SAMPLE_SOLUTIONS_DIRECTORY / "piles.cpp"],
        check=True,
    )
    return program


def extract_reported_input(report):
    if path_match := re.search(r"It is in (.*)", report):
        return Path(path_match[1]).read_bytes()
    return textwrap.dedent(re.search(r"reproduces it:\n((?:    .*\n?)+)", report)[1]).encode()


def test_check_passes_correct_programs(piles_executable):
    assert check([piles_executable], Piles) == check([*LASTMOVE_COMMAND, "piles"], Piles) > 2047
    assert check([sys.executable, SAMPLE_SOLUTIONS_DIRECTORY / "divisor.py"], Divisor) == 1000


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    ("bug", "kind", "minimal_case", "case_count"),
    [
        ("short-array", "crash", (1,) * 10_001, 1),
        ("not-reset", "wrong", (1, 1), 2),
        ("first-case-only", "wrong", (1,), 2),
        ("overflow", "wrong", None, 1),
        ("float", "wrong", None, 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reported_input_reproduces_bug(piles_executable, bug, kind, minimal_case, case_count, seed):
    error = capture_check_error([piles_executable, bug], Piles, seed=seed)
    first_failure, input_bytes = error.failures[0], extract_reported_input(str(error))
    assert (first_failure.kind, int(input_bytes.split()[0])) == (kind, case_count)
    assert first_failure.case == minimal_case if minimal_case else len(first_failure.case) <= 4
    expected_output, buggy_output = (
        subprocess.run(command, input=input_bytes, capture_output=True).stdout
        for command in ([piles_executable], [piles_executable, bug])
    )
    assert (
        buggy_output.split()
        != expected_output.split()
        == run_command("piles", stdin=input_bytes)[1].encode().split()
    )
    assert "smallest" not in str(error)
    assert ("case 2 of 2 in one run" in str(error)) == (case_count == 2)


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("pass", "wrong", "missing answers: 0 words for 1 case"),
        ("class Solution: pass", "wrong", "as it printed nothing"),
        ("class Solution: pass", "wrong", "only defines a function, check the file itself"),
        ("print(0)", "wrong", "It prints 1 and 0, but the answers must be words"),
        ("print('so far'); 1 / 0", "crash", "Its output before that:\n    so far"),
        ("print('Bob Bob')", "wrong", "extra answers: 2 words for 1 case"),
        ("print('NO')", "wrong", "'NO', which is not an answer"),
        ("while True: print('Bob' * 99)", "wrong", "too much output on stdout"),
        ("import os\nwhile True: os.write(2, b'x' * 99999)", "wrong", "too much output on stderr"),
        (r"import os; os.write(1, b'\xff')", "wrong", r"not UTF-8: b'\xff'"),
        ("print('Bob'); raise SystemExit(3)", "crash", "exit status 3"),
        ("1 / 0", "crash", "ZeroDivisionError: division by zero"),
        pytest.param("import os; os.kill(os.getpid(), 9)", "crash", "SIGKILL", marks=posix_only),
    ],
)
def test_faulty_program_report_gives_failure_kind_and_reason(code, kind, message):
    error = capture_check_error(make_python_command(code), Divisor)
    assert (error.failures[0].case, error.failures[0].kind) == (1, kind)
    assert message in str(error)
    assert len(str(error)) < 3000


def test_program_that_never_reads_stdin_times_out():
    error = capture_check_error(
        make_python_command("while True: pass"), Piles, cases=[[10**9] * 100_000], timeout=0.2
    )
    assert error.failures[0].kind == "timeout"
    assert "timeout of 0.2 s" in str(error)


def test_check_isolates_crashing_or_hanging_case_in_batch(advance_clock_code):
    def make_faulty_command(fault):
        loop = "for n in map(int, open(0).read().split()[1:]):"
        return make_python_command(f"{loop}\n while n == 9: {fault}\n print(n % 2 == 0)")

    error = capture_check_error(make_faulty_command("1 / 0"), Divisor, cases=range(1, 30))
    assert [(failure.case, failure.kind) for failure in error.failures] == [(9, "crash")]
    error = capture_check_error(
        make_faulty_command(f"{advance_clock_code(10)}; __import__('time').sleep(999)"), Divisor
    )
    assert [(failure.case, failure.kind) for failure in error.failures] == [(9, "timeout")]


def test_check_lists_all_failing_explicit_cases():
    error = capture_check_error(
        make_python_command("print('Bob\\n' * int(input()))"), Divisor, cases=range(200, 0, -1)
    )
    assert [(failure.case, failure.got) for failure in error.failures] == [
        (n, "Bob") for n in range(200, 0, -2)
    ]


def is_running(pid):
    """Return whether `pid` is still running after polling for up to 2 seconds for its exit."""
    for _ in range(200):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return False
        except OSError:
            return False
        time.sleep(0.01)
    return True


@linux_only
@pytest.mark.parametrize(
    "script",
    [
        "sleep 99 & echo $! >&2; wait",
        "setsid sleep 99 & echo $! >&2; wait",
        "sleep 99 & echo $! >&2",
    ],
)
def test_check_kills_shell_child_processes(script, advance_clock_code):
    script = script.replace("; wait", '; "$@"; wait')
    report = str(
        capture_check_error(
            ["sh", "-c", script, "sh", *make_python_command(advance_clock_code(10))],
            Divisor,
            cases=[1],
        )
    )
    assert not is_running(int(report.split()[-1]))


def test_check_kills_child_processes_after_program_exits(tmp_path):
    heartbeat_path = tmp_path / "heartbeat"
    child_code = (
        "import time\nfor _ in range(3000): "
        f"open({str(heartbeat_path)!r}, 'a').write('.'); time.sleep(0.01)"
    )
    parent_code = (
        f"import os, subprocess, time; subprocess.Popen({make_python_command(child_code)!r})\n"
        f"while not os.path.exists({str(heartbeat_path)!r}): time.sleep(0.01)\nprint('Bob')"
    )
    assert check(make_python_command(parent_code), Divisor, cases=[1]) == 1
    time.sleep(0.2)
    heartbeats = heartbeat_path.read_text()
    time.sleep(0.2)
    assert heartbeat_path.read_text() == heartbeats


def test_windows_exit_status_is_classified():
    stack_overflow_result = ProcessResult(
        ["a.exe"], 1, TerminationReason.EXITED, 0xC00000FD, b"", ""
    )
    assert classify_abnormal_termination(stack_overflow_result)[::2] == (
        "crash",
        "exit status 0xC00000FD, a stack overflow",
    )
    with pytest.raises(OSError, match=r"could not start \(0xC0000139\).* -static"):
        classify_abnormal_termination(
            ProcessResult(["a.exe"], 1, TerminationReason.EXITED, 0xC0000139, b"", "")
        )


@linux_only
def test_sigint_stops_check_and_kills_program(tmp_path):
    script = 'echo $$ > "$0"; sleep 0.5; kill -INT $PPID; sleep 99'
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            check(["sh", "-c", script, tmp_path / "pid"], Divisor)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_check_command_exit_status_distinguishes_pass_failure_and_usage_error():
    assert run_command("check", "divisor", "--", *LASTMOVE_COMMAND, "divisor") == (
        0,
        "Passed 1,000 cases.\nCovered every n from 1 to 1,000; --max-n adds larger ones.\n",
        "",
    )
    status, stdout, _ = run_command(
        "check", "piles", "--seed", "3", "--", *make_python_command("print('Alice')"), "--"
    )
    assert (status, stdout.splitlines()[0]) == (1, "Wrong answer on Piles([1])")
    for invalid_arguments in (["--", "./no-such-program"], [], ["--timeout", "nan", "--", "true"]):
        status, stdout, stderr = run_command("check", "piles", *invalid_arguments)
        assert (status, stdout, stderr.count("\n")) == (2, "", 1)


def test_check_accepts_output_with_byte_order_mark():
    assert (
        check(
            make_python_command(r"import os; os.write(1, b'\xef\xbb\xbfBob')"), Divisor, cases=[1]
        )
        == 1
    )


def test_check_stops_explicit_cases_at_first_timeout():
    error = capture_check_error(
        make_python_command("while True: pass"), Divisor, cases=range(1, 9), timeout=0.05
    )
    assert [failure.case for failure in error.failures] == [1]
    assert "The check stopped at the first timeout" in str(error)


def test_check_stops_after_ten_cases_without_answer(tmp_path):
    log_path = tmp_path / "starts"
    error = capture_check_error(
        make_python_command(f"open({str(log_path)!r}, 'a').write('.')"),
        Divisor,
        cases=range(1, 201),
    )
    assert len(log_path.read_text()) < 20
    assert "stopped after ten cases that got no answer" in str(error)


def test_batch_is_limited_to_50_cases_and_200_000_piles(tmp_path):
    log_path = tmp_path / "runs"
    code = f"t = int(input()); print(t, file=open({str(log_path)!r}, 'a')); print('Bob ' * t)"
    check(make_python_command(code), Piles, cases=[[1]] * 140 + [[1] * 99_999] * 5)
    assert log_path.read_text().split() == ["1", "3", "9", "27", "50", "50", "2", "2", "1"]


@posix_only
def test_program_may_write_to_dev_stdout():
    loop = (
        "for n in open(0).read().split()[1:]: print(int(n) % 2 == 0, file=open('/dev/stdout', 'w'))"
    )
    assert check(make_python_command(loop), Divisor, cases=range(1, 20)) == 19


def test_report_hints_at_unread_case_count():
    assert "one case with no count" in str(
        capture_check_error(make_python_command("print(int(input()) % 2 == 0)"), Divisor)
    )
    assert "no count" not in str(capture_check_error(make_python_command("print('Bob')"), Divisor))


def test_batch_timeout_report_omits_reset_hint(advance_clock_code):
    code = (
        f"import time\nif int(input()) > 1: {advance_clock_code(10)}; time.sleep(999)\nprint('Bob')"
    )
    report = str(capture_check_error(make_python_command(code), Divisor, cases=[1, 3, 5]))
    assert "Alone it is in time, but a run of 2 cases is too slow" in report
    assert "reset" not in report


@posix_only
def test_program_is_reaped_after_signal_inside_poll():
    statuses = []

    def simulate_interrupted_poll():
        with spawn_process_tree([sys.executable, "-c", "import time; time.sleep(99)"]) as process:
            process._waitpid_lock.acquire()  # An interrupted poll() leaves this lock held.
        statuses.append(process.returncode)

    thread = threading.Thread(target=simulate_interrupted_poll, daemon=True)
    thread.start()
    thread.join(30)
    assert statuses == [-signal.SIGKILL]


@linux_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_fatal_signal_kills_program_and_removes_temporary_directory(name, tmp_path):
    source, temporary_directory = tmp_path / "slow.py", tmp_path / "scratch"
    temporary_directory.mkdir()
    source.write_text(
        f"import os, signal, time\nprint(os.getpid(), file=open({str(tmp_path / 'pid')!r}, 'w'))\n"
        f"os.kill(os.getppid(), signal.{name})\ntime.sleep(99)"
    )
    result = subprocess.run(
        [*LASTMOVE_COMMAND, "check", "divisor", source],
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    assert (result.returncode, list(temporary_directory.iterdir())) == (-signal.Signals[name], [])
    assert not is_running(int((tmp_path / "pid").read_text()))


@linux_only
def test_sigint_during_spawn_kills_program(monkeypatch):
    started_processes = []

    class InterruptedPopen(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started_processes.append(self)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(subprocess, "Popen", InterruptedPopen)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), spawn_process_tree(["sleep", "99"]):
            pass
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not is_running(started_processes[0].pid)


def test_case_of_aborted_run_is_reported_once():
    with pytest.raises(CheckError) as caught:
        check(
            make_python_command("input(); print('Alice' if int(input()) % 2 else 'Bob')"),
            Divisor,
            cases=range(1, 9),
        )
    assert sorted(failure.case for failure in caught.value.failures) == list(range(1, 9))
