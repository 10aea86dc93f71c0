"""The failure report of `check`, and pickling of `CheckError`."""

import multiprocessing
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lastmove import CheckError, Divisor, Game, Piles, Problem, check
from support.assertions import capture_check_error
from support.problems import generate_up_to_size
from support.processes import (
    make_python_command,
)

pytestmark = pytest.mark.usefixtures("isolated_tempdir")

LONG_ANSWER = " ".join(map(str, range(1001, 7001)))


@pytest.mark.parametrize("is_program", [False, True])
@pytest.mark.parametrize(
    ("expected_answer", "actual_answer", "expected_excerpt", "actual_excerpt", "location"),
    [
        (
            LONG_ANSWER,
            LONG_ANSWER.replace(" 4001 ", " 400 "),
            "... 3998 3999 4000 [4001] 4002 4003 4004 ...",
            "... 3998 3999 4000 [400] 4002 4003 4004 ...",
            "word 3,001",
        ),
        (
            LONG_ANSWER,
            LONG_ANSWER.removesuffix(" 7000"),
            "... 6997 6998 6999 [7000]",
            "... 6997 6998 6999 [nothing]",
            "word 6,000",
        ),
        (
            LONG_ANSWER,
            f"{LONG_ANSWER} 5",
            "... 6998 6999 7000 [nothing]",
            "... 6998 6999 7000 [5]",
            "word 6,001",
        ),
        (
            "W" * 9000,
            "W" * 8998 + "LW",
            f"...{'W' * 20}[WW]",
            f"...{'W' * 20}[LW]",
            "word 1, character 8,999",
        ),
    ],
    ids=["other", "missing", "extra", "one word"],
)
def test_report_shows_first_difference_in_long_answer(
    expected_answer,
    actual_answer,
    expected_excerpt,
    actual_excerpt,
    location,
    is_program,
    write_source_file,
):
    solution = (
        write_source_file("a.py", f"input()\nprint({actual_answer!r})")
        if is_program
        else lambda n: actual_answer
    )
    with pytest.raises(CheckError) as caught:
        check(solution, Problem(lambda n: expected_answer, [1, 2], answers=None, counted=False))
    lines = str(caught.value).splitlines()
    assert lines[1:4] == [
        f"  expected: {expected_excerpt}",
        f"  got:      {actual_excerpt}",
        f"They first differ at {location}, which is in brackets.",
    ]
    assert f"    2, at {location}: expected {expected_excerpt}, got {actual_excerpt}" in lines


def test_report_omits_reset_hint_when_case_fails_alone():
    problem = Problem(bool, generate=generate_up_to_size, max_size=20_000, max_cases=1000)
    checked_cases = []
    check(lambda n: checked_cases.append(n) or True, problem)
    code = f"checked = {set(checked_cases)}\nfor n in map(int, open(0).read().split()[1:]): "
    code += "print('Bob' if n > 9000 and n not in checked else 'Alice')"
    with pytest.raises(CheckError, match=r"Input that reproduces it:\n    1\n    \d+") as caught:
        check(make_python_command(code), problem)
    assert "reset" not in str(caught.value)


def test_report_suggests_read_overflow_when_large_number_breaks_later_cases():
    code = """read_failed = False
for n in map(int, open(0).read().split()[1:]):
    print('Bob' if read_failed else 'Alice')
    read_failed |= n >= 2**31"""
    with pytest.raises(CheckError, match="Does it overflow when it is read") as caught:
        check(make_python_command(code), Problem(bool, [1, 2**31, 6]))
    assert "reset" not in str(caught.value)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("encode", "decode"),
    [
        (list, list),
        (np.array, np.ndarray.tolist),
        (lambda a: "".join(map(str, a)), lambda text: list(map(int, text))),
        (lambda a: {"items": [-x for x in a]}, lambda case: [-x for x in case["items"]]),
    ],
)
def test_failures_are_sorted_simplest_first(encode, decode, seed):
    def generate_case(rng, size):
        return encode([rng.randint(1, 9) for _ in range(rng.randint(1, size + 3))])

    problem = Problem(lambda case: len(decode(case)) > 1, generate=generate_case, max_size=30)
    with pytest.raises(CheckError, match="simplest") as caught:
        check(lambda case: False, problem, seed=seed)
    cases = [decode(failure.case) for failure in caught.value.failures]
    sizes = [(len(case), sum(case)) for case in cases]
    assert len(sizes) > 1
    assert sizes == sorted(sizes)


@pytest.mark.parametrize("exception", [KeyError("\x1b[2J"), SystemExit(0)])
def test_crash_report_has_only_solution_frames_and_no_escape_codes(exception):
    def raise_exception(n):
        raise exception

    error = capture_check_error(raise_exception, Divisor, cases=[1])
    assert (error.failures[0].kind, error.failures[0].got) == ("crash", exception)
    assert re.findall(r"line \d+, in (\w+)", str(error)) == ["raise_exception"]
    assert "\x1b" not in str(error)


def test_report_saves_large_case_to_file():
    piles = list(range(1, 3000))
    report = str(capture_check_error(lambda piles: "nobody", Piles, cases=[piles]))
    assert len(report) < 1500
    saved_text = Path(re.search(r"It is in (.*)", report)[1]).read_text()
    assert list(map(int, saved_text.split())) == [1, len(piles), *piles]


def test_pytest_output_shows_report_without_library_frames(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from lastmove import *\ndef test_mine(): check(lambda n: n > 1, Divisor)"
    )
    output = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True
    ).stdout
    assert b"Wrong answer on Divisor(3)" in output
    assert b"_check" not in output.replace(bytes(tmp_path), b"")


@pytest.mark.parametrize(
    ("state", "is_saved"),
    [("wait...", False), (tuple(range(99)), False), (tuple(range(199)), True)],
)
def test_report_saves_state_only_when_truncated(state, is_saved):
    report = str(capture_check_error(lambda state: True, Game(lambda state: []), cases=[state]))
    assert ("It is in" in report) == is_saved


def test_report_counts_omitted_failures():
    assert len(capture_check_error(lambda n: None, Divisor).failures) == 10
    assert str(capture_check_error(lambda n: None, Divisor, cases=range(1, 21))).endswith(
        "and 11 more"
    )


@pytest.mark.parametrize("cases", [None, range(1, 9)])
def test_report_notes_answer_that_changes_between_calls(cases):
    def solve_statefully(n, seen=set()):  # noqa: B006
        is_new = n not in seen
        seen.add(n)
        return n % 2 == 0 or (n == 3 and is_new)

    report = str(capture_check_error(solve_statefully, Divisor, cases=cases))
    assert report.startswith("Wrong answer on Divisor(3)")
    assert "Asked again, it is right" in report
    assert "smallest" not in report


def test_report_notes_when_solution_input_differs_from_case():
    report = str(
        capture_check_error(
            lambda case: case[0] % 2 == 0, lambda case: Divisor(case[0]), cases=[(4, 1)]
        )
    )
    assert "got the position's state, not the case (4, 1)" in report
    assert "Problem(" not in str(capture_check_error(len, Piles, cases=[[1, 1]]))


class TwoArgumentError(Exception):
    def __init__(self, index, size):
        super().__init__(f"index {index} of {size}")


def check_unpicklable_solution(kind):
    def solve(n):
        if kind == "load":
            raise TwoArgumentError(n, 0)
        if kind == "dump":
            raise KeyError(lambda: n)
        return (n for _ in range(1))

    check(solve, Divisor, cases=[3])


@pytest.mark.parametrize(
    ("kind", "text"), [("load", "index 3 of 0"), ("dump", "KeyError"), ("answer", "generator")]
)
def test_unpicklable_failure_propagates_from_process_pool(kind, text):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply_async(check_unpicklable_solution, [kind])
        with pytest.raises(CheckError, match=text) as caught:
            result.get(timeout=60)
    [failure] = caught.value.failures
    assert (failure.case, failure.expected) == (3, "Bob")
    assert text in failure.got


def test_check_error_pickle_keeps_exception_and_replaces_unpicklable_case():
    class Node:
        pass

    error = capture_check_error(lambda node: 1 // 0, Game(lambda node: []), cases=[Node()])
    data = pickle.dumps(error)
    assert b"lastmove." not in data
    [failure] = pickle.loads(data).failures
    assert type(failure.got) is ZeroDivisionError
    assert "Node" in failure.case
    assert type(error.failures[0].case) is Node


def test_report_shows_empty_expected_answer_as_empty_string():
    with pytest.raises(CheckError, match="expected: ''\n"):
        check(lambda n: "x", Problem(lambda n: "", [1], answers=None))
