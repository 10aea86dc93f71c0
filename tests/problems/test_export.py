"""`Problem.export` and `lastmove tests`: file contents, limits and cleanup after errors."""

import re
import subprocess
import weakref
from pathlib import Path

import pytest

from data.sample_solutions.bugs import LARGE_BUGS, SMALL_BUGS
from lastmove import CheckError, Divisor, Game, Piles, Problem, check
from support.paths import SAMPLE_SOLUTIONS_DIRECTORY
from support.problems import (
    export_inputs,
    generate_bit_string,
    generate_up_to_size,
    has_odd_one_count,
    read_inputs,
)
from support.processes import (
    STATIC_LINK_FLAGS,
    has_executable,
    make_python_command,
    run_command,
)
from support.reference_solvers import compute_piles_winner

pytestmark = pytest.mark.usefixtures("isolated_tempdir")


def test_cli_loads_problem_file_and_never_overwrites_tests(tmp_path):
    problem_path, output_directory = tmp_path / "game.py", tmp_path / "tests"
    problem_path.write_text(
        "from lastmove import *\nproblem = Problem(Divisor, [9, 2], counted=False)"
    )
    assert (
        run_command(
            "check",
            problem_path,
            "--",
            *make_python_command("print(['Alice', 'Bob'][int(input()) % 2])"),
        )[0]
        == 0
    )
    assert run_command("tests", problem_path, output_directory) == (
        0,
        f"Wrote 2 tests to {output_directory}.\n",
        "",
    )
    (output_directory / "01.in").unlink()
    status, _, stderr = run_command("tests", problem_path, output_directory)
    assert (status, "never overwritten" in stderr) == (2, True)
    assert {path.name: path.read_text() for path in output_directory.iterdir()} == {
        "01.ans": "Alice\n",
        "02.in": "9\n",
        "02.ans": "Bob\n",
    }
    problem_path.write_text("1 / 0")
    assert run_command("tests", problem_path, output_directory) == (
        2,
        "",
        "lastmove: ZeroDivisionError: division by zero\n",
    )


@pytest.fixture(scope="module")
def exported_tests(tmp_path_factory):
    """The exported (input text, answer text) pairs of each built-in game."""
    tests_by_game = {}
    for game in (Divisor, Piles):
        output_directory = tmp_path_factory.mktemp("tests")
        assert run_command("tests", game.__name__.lower(), output_directory)[0] == 0
        tests_by_game[game] = [
            (path.read_text(), path.with_suffix(".ans").read_text())
            for path in sorted(output_directory.glob("*.in"))
        ]
    return tests_by_game


def parse_cases(text, game):
    lines = text.splitlines()
    cases = (
        list(map(int, lines[1:]))
        if game is Divisor
        else [list(map(int, line.split())) for line in lines[2::2]]
    )
    assert len(cases) == int(lines[0])
    return cases


def test_built_in_export_is_small_correct_and_deterministic(exported_tests, tmp_path):
    assert [len(tests) <= 60 for tests in exported_tests.values()] == [True, True]
    assert exported_tests[Piles][0] == ("1\n1\n1\n", "Bob\n")
    for text, answers in exported_tests[Piles]:
        assert list(map(compute_piles_winner, parse_cases(text, Piles))) == answers.split()
    for seed in ("0", "1"):
        run_command("tests", "piles", tmp_path / seed, "--seed", seed)
        texts = [path.read_text() for path in sorted((tmp_path / seed).glob("*.in"))]
        assert (texts == [text for text, _ in exported_tests[Piles]]) == (seed == "0")


@pytest.mark.parametrize("bug", [*SMALL_BUGS, *LARGE_BUGS])
def test_exported_tests_reject_every_buggy_function(bug, exported_tests):
    solution, game = SMALL_BUGS[bug][:2] if bug in SMALL_BUGS else (LARGE_BUGS[bug][0], Piles)
    with pytest.raises(CheckError):  # noqa: PT012
        for text, _ in exported_tests[game]:
            check(solution, game, cases=parse_cases(text, game))


@pytest.mark.skipif(not has_executable("c++"), reason="needs c++")
def test_exported_tests_reject_every_buggy_program(exported_tests, tmp_path):
    program = tmp_path / "a.exe"
    subprocess.run(
        [
            "c++",
            "-O2",
            *STATIC_LINK_FLAGS,
            "-o",
            program,
            SAMPLE_SOLUTIONS_DIRECTORY / "piles.cpp",
        ],
        check=True,
    )
    for bug in ("", "short-array", "not-reset", "first-case-only", "overflow", "float"):
        matches = (
            subprocess.run([program, bug], input=text, capture_output=True, text=True).stdout
            == answers
            for text, answers in exported_tests[Piles]
        )
        assert all(matches) == (bug == "")


def test_export_writes_bytes_as_text(tmp_path):
    Problem(bool, [b"ab", (3, b"cd")], counted=False).export(tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("*.in"))] == ["ab\n", "3 cd\n"]


def test_export_releases_games(tmp_path):
    live_games, live_counts = weakref.WeakSet(), []

    def make_position(n):
        live_games.add(game := Game(range))
        live_counts.append(len(live_games))
        return game(n)

    Problem(make_position, range(50)).export(tmp_path)
    assert max(live_counts) <= 2


def test_export_leaves_no_files_after_encoding_error(tmp_path):
    problem = Problem(
        bool, [1, 2, 3], write=lambda n: "\ud800" * n if n == 3 else "1" * n, counted=False
    )
    with pytest.raises(UnicodeError):
        problem.export(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_export_removes_written_files_when_disk_is_full(tmp_path, monkeypatch):
    read_bytes = Path.read_bytes

    def read_or_fail(staged_path):
        if staged_path.name == "2.ans":
            raise OSError("No space left on device")
        return read_bytes(staged_path)

    monkeypatch.setattr(Path, "read_bytes", read_or_fail)
    with pytest.raises(OSError, match="No space"):
        Problem(bool, [1, 2, 3], counted=False).export(tmp_path / "tests")
    assert list((tmp_path / "tests").iterdir()) == []


@pytest.mark.parametrize(
    ("cases", "options", "expects_warning"),
    [
        ([1, 10**6], {"max_total": 10**6}, True),
        ([(1, 2), (10**6, 3)], {"max_total": 10**6}, True),
        ([1, 10**6], {}, False),
        ([(1, 2), (1, 2, 3)], {"max_total": 10**6}, False),
        ([[1, 2]], {"max_total": 10**6}, False),
        (["ab"], {"max_total": 10**6}, False),
    ],
)
def test_export_warns_when_max_total_has_no_effect(
    cases, options, expects_warning, tmp_path, capsys
):
    Problem(lambda case: True, cases, **options).export(tmp_path)
    stderr = capsys.readouterr().err
    assert (
        bool(re.match(r"max_total=1,000,000 bounds nothing.* set max_cases", stderr))
        == expects_warning
    )


@pytest.mark.parametrize(
    "options",
    [
        {"cases": range(300, 0, -1), "max_cases": 200},
        {"cases": range(150), "max_cases": 200},
        {"cases": [9, 1], "generate": generate_up_to_size, "max_size": 40, "max_cases": 70},
    ],
)
def test_check_runs_program_on_every_exported_input(options, tmp_path):
    problem = Problem(bool, **options)
    log_path = tmp_path / "log"
    code = f"text = open(0).read(); print(repr(text), file=open({str(log_path)!r}, 'a'))\n"
    check(
        make_python_command(
            code + "for n in text.split()[1:]: print('Alice' if int(n) else 'Bob')"
        ),
        problem,
    )
    assert set(map(repr, export_inputs(problem, tmp_path / "tests"))) <= set(
        log_path.read_text().splitlines()
    )


@pytest.mark.parametrize("name", ["01.in", "001.ans"])
def test_export_rejects_existing_file_before_solving(name, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(FileExistsError, match=name):
        Problem(lambda n: 1 // 0, [1]).export(tmp_path)


@pytest.mark.parametrize("counted", [True, False])
def test_exported_inputs_are_distinct_and_within_limits(counted, tmp_path):
    limits = {"max_size": 900, "max_cases": 400, "max_total": 1000, "counted": counted}
    problem = Problem(
        has_odd_one_count,
        ["1", "1"],
        write=lambda s: [len(s), s],
        generate=generate_bit_string,
        **limits,
    )
    assert problem.export(tmp_path) == len(set(read_inputs(tmp_path))) < (100 if counted else 200)
    tokens_by_file = [text.split()[counted:] for text in read_inputs(tmp_path)]
    assert all(tokens[::2] == [str(len(s)) for s in tokens[1::2]] for tokens in tokens_by_file)
    assert max(sum(map(int, tokens[::2])) for tokens in tokens_by_file) in range(900, 1001)
    assert max(len(tokens) // 2 for tokens in tokens_by_file) == (400 if counted else 1)
