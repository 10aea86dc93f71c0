"""`lastmove piles` and `lastmove divisor`."""

import os
import signal
import subprocess
from subprocess import PIPE

import pytest

from lastmove._cli.solve import _transcode_to_utf8
from support.marks import linux_only, posix_only
from support.processes import LASTMOVE_COMMAND, measure_peak_growth_mb, run_command
from support.sample_input import SAMPLE_INPUT, SAMPLE_OUTPUT


@pytest.mark.parametrize(
    "content",
    [
        *(
            SAMPLE_INPUT.replace("\n", "\r\n").encode(encoding)
            for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")
        ),
        *(
            SAMPLE_INPUT.replace("\n", separator).encode()
            for separator in ("\n", "\r", "\n\n \n", "\u2028", " ")
        ),
        *(
            SAMPLE_INPUT.replace(" ", separator).encode()
            for separator in ("\t", "\xa0", "\u2003", "\u3000")
        ),
        *(SAMPLE_INPUT.strip().encode() + suffix for suffix in (b"", b"\x1a", b"\r\n\x1a\r\n")),
        SAMPLE_INPUT.replace("2 1 1", "+2 01 001").encode(),
    ],
)
def test_solve_accepts_common_encodings_and_separators(content, tmp_path):
    (tmp_path / "in.txt").write_bytes(content)
    assert run_command("piles", tmp_path / "in.txt") == (0, SAMPLE_OUTPUT, "")


def test_solve_reads_stdin_by_default():
    assert run_command("piles", stdin=SAMPLE_INPUT.encode()) == (0, SAMPLE_OUTPUT, "")
    assert run_command("divisor", "-", stdin=b"2\n1\n2\n") == (
        0,
        "Bob\nAlice\n",
        "",
    )  # CodeChef NUMGAME
    assert run_command("piles", stdin=b"0") == (0, "", "")


def test_solve_accepts_integers_of_any_length():
    huge = b"1" + b"0" * 500_000
    assert run_command("piles", stdin=b"2 1 %b 2 %b2 0" % (huge, huge)) == (0, "Alice\nAlice\n", "")


@pytest.mark.parametrize(
    ("game", "text", "answers", "message"),
    [
        ("piles", b"", "", "line 1, before case 1: the input is empty"),
        (
            "piles",
            b"3\n3\n2 1 1\n3\n3 1",
            "Alice\n",
            "line 5, case 2 of 3: the input ends before pile 3 of 3",
        ),
        (
            "piles",
            b"3\n2 1 1\n",
            "Bob\n",
            "line 2, case 2 of 3: the input ends before the number of piles",
        ),
        (
            "piles",
            b"1\r\n1\r\n2\r\n7\r\n",
            "Alice\n",
            'line 4, after case 1 of 1: "7" is left over',
        ),
        (
            "piles",
            b"1\n3\n2 -1 1\n",
            "",
            "line 3, case 1 of 1: pile 2 of 3 is -1, but it cannot be negative",
        ),
        (
            "piles",
            b"1\r0\r",
            "",
            "line 2, case 1 of 1: the number of piles is 0, but it must be at least 1",
        ),
        (
            "piles",
            b"1\n1\n1.5\n",
            "",
            'line 3, case 1 of 1: pile 1 of 1 is "1.5", but it must be a whole number',
        ),
        ("piles", b"1\n2\n1,000 2\n", "", 'pile 1 of 2 is "1,000"'),
        ("piles", b"1 3 2,1,1", "", "the layout is the number of cases, then N and N piles"),
        ("divisor", b"n = 2", "", "the layout is the number of cases, then n for each"),
        ("divisor", b"1 2\x1a3" + b" 4" * 99, "", "byte 0x1A is not text"),
        ("divisor", b"2 2 \x1a " + b" 4" * 99, "Alice\n", "byte 0x1A is not text"),
        ("divisor", b"10000000000", "", "case 1 of 10000000000: the input ends"),
        ("piles", b"2 1 -0", "Bob\n", "case 2 of 2: the input ends"),
        ("piles", b"1\n1\n+\n", "", 'pile 1 of 1 is "+"'),
        ("piles", "1\n1\n1\u200b2".encode(), "", r'pile 1 of 1 is "1\u{200b}2"'),
        ("piles", b"1\n999999999999999999\n1 2\n", "", "is 999999999999999999, but the limit is"),
        ("piles", b"\x89PNG\r\n", "", "line 1, before case 1: byte 0x89 is not text"),
        ("piles", b"1\n1\n\x1b[2J", "", "line 3, case 1 of 1: byte 0x1B is not text"),
        (
            "divisor",
            "1\n23".encode("utf-16")[:-1],
            "",
            "line 2, case 1 of 1: byte 0xFF is not text",
        ),
        (
            "divisor",
            b"2\n2\n0\n",
            "Alice\n",
            "line 3, case 2 of 2: n is 0, but it must be at least 1",
        ),
    ],
)
def test_malformed_input_prints_earlier_answers_and_one_error_line(game, text, answers, message):
    status, stdout, stderr = run_command(game, stdin=text)
    assert (status, stdout, stderr.count("\n")) == (2, answers, 1)
    assert message in stderr


@posix_only
@pytest.mark.parametrize("send_sigint", [False, True])
def test_solve_answers_each_terminal_case_immediately(send_sigint):
    controller_fd, terminal_fd = os.openpty()
    with subprocess.Popen(
        [*LASTMOVE_COMMAND, "piles"],
        stdin=terminal_fd,
        stdout=PIPE,
        stderr=PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.write(controller_fd, b"2\n3\n2 1 1\n")
        assert process.stdout.readline() == b"Alice\n"
        if send_sigint:
            process.send_signal(signal.SIGINT)
        else:
            os.write(controller_fd, b"2\n2 2\n")
        outcome = (*process.communicate(timeout=60), process.returncode)
    os.close(controller_fd)
    os.close(terminal_fd)
    assert outcome == ((b"", b"", 130) if send_sigint else (b"Bob\n", b"", 0))


@linux_only
@pytest.mark.parametrize(("head", "body"), [(b"1 15000000 ", b"7 "), (b"1 1 ", b"77")])
def test_solve_uses_constant_memory_on_large_input(head, body, tmp_path):
    (tmp_path / "in.txt").write_bytes(head + body * 15_000_000)
    setup = f"import os, sys, lastmove._cli; sys.argv[1:] = 'piles', {str(tmp_path / 'in.txt')!r}"
    work = "out = os.dup(1); os.dup2(2, 1); assert lastmove._cli.main() == 0; os.dup2(out, 1)"
    assert measure_peak_growth_mb(setup, work) < 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-be"])
def test_transcode_to_utf8_accepts_any_chunk_size(encoding):
    data = SAMPLE_INPUT.encode(encoding)
    for chunk_size in (1, 2, 3, 5):
        chunks = list(
            _transcode_to_utf8(
                data[offset : offset + chunk_size] for offset in range(0, len(data), chunk_size)
            )
        )
        assert (b"".join(chunks).decode("utf-8-sig"), all(chunks)) == (SAMPLE_INPUT, True)
