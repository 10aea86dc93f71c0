"""`lastmove play`."""

import os
import subprocess
from subprocess import PIPE

import pytest

from support.marks import posix_only
from support.processes import LASTMOVE_COMMAND, run_command


def test_play_reports_invalid_moves_and_prints_hints():
    status, stdout, _ = run_command("play", "divisor", "6", stdin=b"4\nfour\x1b\nhint\n3\r\ntake 1")
    assert (status, stdout.splitlines()[-2:]) == (0, ["Bob cannot move.", "Alice wins"])
    for expected in (
        "cannot play 4: a move must divide 6",
        "That is not a move",
        "win. Try: take 3.",
    ):
        assert expected in stdout
    assert "Position: n = 3\nBob: take 1\n" in stdout
    assert "\x1b" not in stdout


@pytest.mark.parametrize(
    ("arguments", "stdin", "status", "expected_suffix"),
    [
        (["divisor", "4"], b"2\n", 0, "Alice cannot move.\nBob wins\n"),
        (["divisor", "3", "--second"], b"1\n", 0, "Alice cannot move.\nBob wins\n"),
        (["piles", "[2,1,1]"], b"0 1\n(0, 0)\n0,2\n", 0, "Bob cannot move.\nAlice wins\n"),
        (["divisor", str(10**18), "--second"], b"?\nquit\n", 0, "Bob, your move: quit\n"),
        (["divisor", "4"], b"", 2, "Alice, your move: \n"),
    ],
)
def test_play_reads_moves_from_pipe(arguments, stdin, status, expected_suffix):
    result = run_command("play", *arguments, stdin=stdin)
    assert (result[0], result[1][-len(expected_suffix) :]) == (status, expected_suffix)


@posix_only
def test_play_reads_moves_from_terminal():
    controller_fd, terminal_fd = os.openpty()
    with subprocess.Popen(
        [*LASTMOVE_COMMAND, "play", "divisor", "2"], stdin=terminal_fd, stdout=PIPE
    ) as process:
        output = b""
        while not output.endswith(b"your move: "):
            output += process.stdout.read1()
        os.write(controller_fd, b"1\n")
        assert process.communicate(timeout=60)[0].endswith(b"Alice wins\n")
    os.close(controller_fd)
    os.close(terminal_fd)


def test_play_opponent_moves_optimally_and_hint_reports_loss():
    _, stdout, _ = run_command("play", "divisor", "7", stdin=b"hint\n1\nquit\n")
    assert "Every move loses. Try: take 1." in stdout
    assert "Position: n = 6\nBob: take 3\n" in stdout
