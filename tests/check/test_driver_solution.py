"""Functions called by a driver: the same verdict as a callable, and exact argument passing."""

import itertools
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lastmove import CheckError, Divisor, Game, Problem, check, table
from support.marks import linux_only
from support.processes import (
    LASTMOVE_COMMAND,
)

pytestmark = pytest.mark.usefixtures("isolated_tempdir")

RETURN_EXPRESSIONS = [
    *("True", "False", "None", "0", "1", "2", "1.0", "'1'", "'true'", "'True'", "'None'", "''"),
    *("'Alice'", "'bob'", "'Draw'", "'YES'", "'a\\nb'", "'a  b'", "[1]", "(1, 2)", "10**30"),
]
JUDGES = [
    *itertools.product(
        [("Alice", "Bob"), ("Bob", "Alice"), ("YES", "NO"), (False, True), (1, 2), (0, 1)],
        [True, False],
    ),
    *itertools.product([("YES", "NO", "Tie"), ("YES", "NO", "NO")], [True, False, None]),
    *itertools.product([None], [1, 10**30, "a b", "True", "None", "", "1.0"]),
]
CALL_FORMS = [
    ("a", 3),
    ("a", ([1, 2],)),
    ("a, b", (1, "x")),
    ("a, b=0", (1, 2)),
    ("a, memo=None", 3),
]


def is_accepted(solution, problem):
    try:
        return check(solution, problem) > 0
    except CheckError:
        return False


@settings(max_examples=25)
@given(
    returned=st.sampled_from(RETURN_EXPRESSIONS),
    judge=st.sampled_from(JUDGES),
    form=st.sampled_from(CALL_FORMS),
)
@example(returned="True", judge=((False, True), False), form=CALL_FORMS[0])
@example(returned="0", judge=((1, 2), False), form=CALL_FORMS[0])
@example(returned="1", judge=(("YES", "NO"), True), form=CALL_FORMS[3])
@example(returned="'a\\nb'", judge=(None, "a b"), form=CALL_FORMS[1])
@example(returned="True", judge=(None, "True"), form=CALL_FORMS[0])
@example(returned="None", judge=(("YES", "NO", "Tie"), None), form=CALL_FORMS[2])
def test_callable_and_source_file_get_same_verdict(returned, judge, form, tmp_path_factory):
    answers, expected = judge
    parameters, case = form
    problem = Problem(lambda *_: expected, [case], function="f", answers=answers)
    code = f"def f({parameters}): return {returned} if type(a) is not tuple else 1 / 0"
    (path := tmp_path_factory.mktemp("f") / "f.py").write_text(code)
    exec(code, namespace := {})
    assert is_accepted(path, problem) == is_accepted(namespace["f"], problem)


@pytest.mark.parametrize(
    ("answers", "expected", "returned", "is_correct"),
    [
        ((False, True), False, True, True),
        ((False, True), False, False, False),
        ((1, 2), False, 0, False),
        ((1, 2), False, 2, True),
        (("YES", "NO"), False, 0, True),
        (None, "a b", "a\nb", True),
    ],
)
def test_function_result_is_parsed_with_judge_answer_tokens(
    answers, expected, returned, is_correct
):
    problem = Problem(lambda n: expected, [1], function="f", answers=answers)
    assert is_accepted(lambda n: returned, problem) == is_correct


def test_only_judge_function_may_return_1_and_0():
    def divisorGame(n):
        return 1 - n % 2

    assert check(divisorGame, Divisor) == 1000
    with pytest.raises(CheckError, match="0, which is not an answer"):
        check(lambda n: n % 2, Game(lambda n: [n - 1] if n else []), cases=range(9))


def test_one_element_tuple_is_unpacked_for_every_function(tmp_path):
    def is_even(a):
        return len(a) % 2 == 0

    problem = Problem(is_even, [([1, 2],)], function="f", write=lambda a: [len(a), a])
    assert check(is_even, problem) == problem.export(tmp_path) == 1
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["Alice\n", "1\n2\n1 2\n"]


def test_check_and_table_both_unpack_tuple_for_position_factory():
    def make_nim_position(a, b):
        return Game(range)(a + b)

    assert check(lambda n: n > 0, make_nim_position, cases=[(0, 0), (1, 2)]) == len(
        table(make_nim_position, [(0, 0), (1, 2)])
    )


@pytest.mark.parametrize(
    ("name", "code", "actual_text"),
    [
        ("a.py", "def f(n): return True", "'True'\n"),
        ("a.js", "const f = n => true", "'true'\n"),
        ("a.py", "def f(n): pass", "None, so the function returned nothing"),
        ("a.js", "function f(n) {}", "None, so the function returned nothing"),
        ("a.py", "def f(n): os._exit(0)", "it exited early: 0 answers for 1 call"),
    ],
)
def test_report_shows_value_returned_by_source_file(name, code, actual_text, write_source_file):
    with pytest.raises(CheckError) as caught:
        check(write_source_file(name, code), Problem(lambda n: False, [1], function="f"))
    assert f"got:      {actual_text}" in str(caught.value)


OVERLOADS = {
    "a.java": """class Solution {
    public boolean f(String s) { return false; }
    public boolean f(int n) { return f(n, 3); }
    public boolean f(int[] a) { return false; }
    private boolean f(int n, int period) { return n % period != 0; } }""",
    "a.cpp": """class Solution { public: bool f(int n) { return f(n, 3); }
    private: bool f(int n, int period) { return n % period != 0; } };""",
}


@pytest.mark.parametrize("name", OVERLOADS)
def test_driver_selects_entry_point_among_overloads(name, write_source_file):
    problem = Problem(lambda n: n % 3 != 0, range(1, 5), function="f")
    assert check(write_source_file(name, OVERLOADS[name]), problem) == 4


@pytest.mark.parametrize(
    ("name", "code", "cases"),
    [
        ("a.c", "unsigned long long f(unsigned long long n) { return n; }", [2**64 - 1]),
        ("a.c", "long long f(long long n) { return n; }", [2**31, -(2**31) - 1, -(2**63), -7]),
        ("a.c", "long long f(long long n) { return n; }", [2**31]),
        ("a.cpp", "__int128 f(__int128 n) { return n; }", [-(10**20) - 1]),
        ("a.java", "BigInteger f(BigInteger n) { return n; }", [10**40]),
        ("a.js", "const f = n => n", [2**53]),
    ],
)
def test_driver_passes_and_returns_large_integers_exactly(name, code, cases, write_source_file):
    problem = Problem(lambda n: n, cases, function="f", answers=None)
    assert check(write_source_file(name, code), problem) == len(cases)


@pytest.mark.parametrize(
    ("name", "code", "case"),
    [
        ("a.js", "const f = a => true", [1, 2**53 + 1]),
        ("a.c", "bool f(int n) { return 1; }", 2**127),
    ],
)
def test_unrepresentable_integer_argument_raises_value_error(name, code, case, write_source_file):
    with pytest.raises(ValueError, match=r"has an integer that \w+ cannot hold exactly"):
        check(write_source_file(name, code), Problem(bool, [case], function="f"))


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.c", "double f(int n) { return n + 0.5; }"),
        ("a.cpp", "double f(int n) { return n + 1e-9; }"),
    ],
)
def test_driver_does_not_round_fractional_result(name, code, write_source_file):
    with pytest.raises(CheckError, match=r"got:      '1\.\d+'"):
        check(write_source_file(name, code), Problem(abs, [1], function="f", answers=None))


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        (
            "a.rs",
            "use proconio::input;\nfn f(n: u8) {}\nfn main() {}",
            "unresolved import `proconio`",
        ),
        ("a.js", "print(readline())", r"it uses print\(\) of the V8 shell"),
    ],
)
def test_error_names_unavailable_judge_dependency(name, code, message, write_source_file):
    with pytest.raises(ValueError, match=message):
        check(write_source_file(name, code), Problem(bool, [1], counted=False))


def test_force_color_does_not_affect_program_output(write_source_file, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    path = write_source_file("a.js", "require('fs').readFileSync(0); console.log(false)")
    assert check(path, Divisor, cases=[1]) == check(["node", path], Divisor, cases=[1]) == 1


@linux_only
@pytest.mark.parametrize(
    ("name", "code", "expected_status"),
    [
        ("a.js", "const d = n => n && d(n - 1) + 0, divisorGame = n => d(9000) + n % 2 == 0", 0),
        ("a.js", "const d = n => n && d(n - 1) + 0, divisorGame = n => d(1e6) + n % 2 == 0", 2),
        (
            "a.c",
            "int d(int n) { volatile char a[99] = {0}; return n ? d(n - 1) + a[5] : 0; }\n"
            "bool divisorGame(int n) { return d(500000) + n % 2 == 0; }",
            2,
        ),
    ],
)
def test_stack_overflow_under_low_hard_limit_exits_with_status_2(
    name, code, expected_status, write_source_file
):
    command = ["sh", "-c", 'ulimit -s 8192; exec "$@"', "sh", *LASTMOVE_COMMAND, "check", "divisor"]
    result = subprocess.run(
        [*command, write_source_file(name, code)], capture_output=True, text=True
    )
    assert result.returncode == expected_status
    assert ("hard limit is 8 MB" in result.stderr) == (expected_status == 2)
