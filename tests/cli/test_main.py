"""The command as a whole: usage errors, help, imports and write errors."""

import errno
import subprocess
import sys
from importlib import metadata
from subprocess import PIPE

import pytest

import lastmove
from lastmove._cli import streams
from lastmove._cli.streams import CommandError
from support.marks import linux_only
from support.processes import LASTMOVE_COMMAND, run_command, run_python
from support.sample_input import SAMPLE_INPUT


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["piles", "no\nsuch.txt"], r"cannot read no\nsuch.txt: "),
        (["piles", "."], "cannot read .: "),
        ([], "required"),
        (["explain", "piles", "1", "-2"], "piles[1] is -2"),
        (["explain", "piles", "1_0"], "'1_0' is not a whole number"),
        (["explain", "piles", "9" * 5000], "too many digits"),
        (["explain", "divisor", "1", "2"], "takes one number"),
        (["explain", "divisor", str(2**64)], "below 2**64"),
        (["explain", "piles", "2,1,1"], "give the piles as in: piles 2 1 1"),
        (["explain", "piles", "[1,000]"], "give the piles as in: piles 2 1 1"),
        (["explain", "divisor", "[2]"], "give n alone"),
        (["play", "divisor", "n", "=", "2"], "give n alone"),
        (["nim"], "invalid choice"),
        (["piles", "a", "b"], "unrecognized arguments: b"),
    ],
)
def test_invalid_usage_prints_one_error_line_and_exits_with_status_2(arguments, message):
    status, stdout, stderr = run_command(*arguments)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert message in stderr


def test_help_shows_input_format_and_version_matches_package():
    assert "| lastmove divisor\n  Bob\n  Alice" in run_command("--help")[1]
    assert "N piles" in run_command("piles", "--help")[1]
    assert run_command("--version") == (0, f"lastmove {metadata.version('lastmove')}\n", "")
    assert lastmove.__version__ == metadata.version("lastmove")


def test_closed_stdout_pipe_exits_silently_with_status_141():
    with subprocess.Popen(
        [*LASTMOVE_COMMAND, "piles"], stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as process:
        process.stdout.close()
        with process.stdin:
            process.stdin.write(SAMPLE_INPUT.encode())
        assert process.stderr.read() == b""
    assert process.returncode == 141


@linux_only
@pytest.mark.parametrize("argument", ["piles", "--help"])
def test_full_disk_prints_error_and_exits_with_status_2(argument):
    with open("/dev/full", "wb") as full_device:
        result = subprocess.run(
            [*LASTMOVE_COMMAND, argument],
            input=SAMPLE_INPUT.encode(),
            stdout=full_device,
            stderr=PIPE,
        )
    assert result.returncode == 2
    assert result.stderr == b"lastmove: cannot write the output: No space left on device\n"


def test_cli_import_loads_only_lastmove_modules():
    code = "import sys; old = {*sys.modules}; import lastmove._cli; print(*{*sys.modules} - old)"
    assert {name.split(".")[0] for name in run_python(code).split()} == {"lastmove"}


@pytest.mark.parametrize(
    ("platform", "error"), [("win32", BrokenPipeError), ("linux", CommandError)]
)
def test_einval_is_broken_pipe_only_on_windows(platform, error, monkeypatch):
    def raise_einval(descriptor, data):
        raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch:
        patch.setattr(streams, "_write_all", raise_einval)
        patch.setattr(sys, "platform", platform)
        with pytest.raises(error):
            streams.write_stdout_bytes(b"Alice")
