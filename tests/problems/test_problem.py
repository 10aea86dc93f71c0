"""`Problem`: argument validation, answer tokens, calling conventions and warnings."""

import functools
import itertools
import os
import pickle
import re

import pytest

from lastmove import CheckError, Divisor, Failure, Game, LimitError, Problem, check, table
from support.assertions import capture_check_error
from support.marks import needs_fork
from support.problems import (
    export_inputs,
    generate_bit_string,
    has_odd_one_count,
    make_subtraction_game,
    read_inputs,
)
from support.processes import (
    make_python_command,
    run_command,
)

pytestmark = pytest.mark.usefixtures("isolated_tempdir")


def test_problem_accepts_game_parameters_in_cases_codeforces_1194d():
    def is_win(case):
        n, k = case
        return n % 3 != 0 if k % 3 else n % (k + 1) % 3 != 0 or n % (k + 1) == k

    problem = Problem(
        lambda case: make_subtraction_game(1, 2, case[1])(case[0]),
        itertools.product(range(30), range(3, 10)),
    )
    assert check(is_win, problem) == check(is_win, problem) == 210
    error = capture_check_error(lambda case: case[0] % 3 != 0, problem)
    assert error.failures[0] == Failure((3, 3), "Alice", False, "wrong")
    assert str(error).startswith("Wrong answer on the case (3, 3)")
    assert check(is_win, Problem(is_win, [(10**9, 3)]), cases=[(1, 3), (2, 3)]) == 2


def test_problem_uses_custom_write_and_answers_cses_nim_game_ii(tmp_path):
    problem = Problem(
        lambda heaps: functools.reduce(int.__xor__, [heaps.pop() % 4 for _ in heaps[:]]) != 0,
        [[10**9] * 2000, [5, 7, 2, 5], [4, 1], [4, 4, 4]],
        write=lambda heaps: f"{len(heaps)}\n{' '.join(map(str, heaps))}\n",
        answers=("first", "second"),
    )
    code = """for _ in range(int(input())):
    x = 0 * len(input())
    for heap in input().split(): x ^= int(heap) % 4
    print(WORDS[x > 0])"""
    (tmp_path / "a.py").write_text(code.replace("WORDS", "['SECOND', 'First']"))
    assert check(tmp_path / "a.py", problem) == 4
    report = str(
        capture_check_error(make_python_command(code.replace("WORDS", "['Bob', 'Alice']")), problem)
    )
    assert (
        "expected: second\n  got:      'Bob', which is not an answer: give first or second"
        in report
    )
    assert problem.export(tmp_path / "tests", suffix=".out") == 2
    assert (tmp_path / "tests/01.in").read_bytes() == b"1\n2\n4 1\n"
    assert (tmp_path / "tests/02.out").read_bytes() == b"second\nfirst\nsecond\n"


def test_uncounted_problem_runs_one_case_per_input_atcoder_dp_k():
    problem = Problem(
        lambda case: make_subtraction_game(*case[1])(case[0]),
        [(4, [2, 3]), (5, [2, 3]), (20, [1, 2, 3])],
        write=lambda case: f"{len(case[1])} {case[0]}\n{' '.join(map(str, case[1]))}",
        answers=("First wins", "Second wins"),
        counted=False,
    )
    code = """_, k, *amounts = map(int, open(0).read().split()); wins = []
for n in range(k + 1): wins.append(any(a <= n and not wins[n - a] for a in amounts))
print("first  wins" if wins[k] else "Second wins")"""
    assert check(make_python_command(code), problem) == 3
    assert "    2 5\n    2 3" in str(
        capture_check_error(make_python_command("print('First wins')"), problem)
    )


def test_check_compares_grundy_values_and_lengths():
    assert check(lambda n: (n & -n).bit_length() - 1, Divisor, value="grundy") == 1000
    error = capture_check_error(
        lambda n: n % 3 > 0, make_subtraction_game(1, 2), cases=[1], value="grundy"
    )
    assert error.failures == [Failure(1, 1, True, "wrong")]
    assert "give an integer" in str(error)
    assert "expected: 0" in str(
        capture_check_error(abs, make_subtraction_game(1, 2), cases=[3], value="grundy")
    )
    length_problem = Problem(make_subtraction_game(1), range(5), counted=False)
    assert check(make_python_command("print(input())"), length_problem, value="length") == 5


def test_draw_requires_third_answer_token():
    cyclic_game = Game(lambda n: [n])
    assert (
        check(
            make_python_command("print('tie')"),
            Problem(cyclic_game, [1], answers=["W", "L", "Tie"]),
        )
        == 1
    )
    with pytest.raises(ValueError, match="the case 1 is a draw, but the judge has no word"):
        check(make_python_command("print('tie')"), Problem(cyclic_game, [1]))


@pytest.mark.parametrize(
    ("invalid_call", "error", "message"),
    [
        (lambda: Problem(3, [1]), TypeError, "game is 3"),
        (lambda: Problem(bool, []), ValueError, "cases is empty"),
        (lambda: Problem(bool, "12"), TypeError, "cases is '12'"),
        (lambda: Problem(bool, range(10**9)), LimitError, "cases has more than"),
        (lambda: Problem(bool, [1], answers="AB"), TypeError, "answers is 'AB'"),
        (lambda: Problem(bool, [1], answers=("a", "A")), ValueError, "different words"),
        (lambda: Problem(bool, [1], counted="no"), TypeError, "counted is 'no'"),
        (lambda: check(bool, Problem(abs, [1])), TypeError, "game gave 1 for cases[0]"),
        (lambda: check(bool, Problem(print, [1])), TypeError, "game gave None"),
        (lambda: check(make_python_command(""), Problem(bool, [[[1]]])), TypeError, "as write="),
        (
            lambda: check(make_python_command(""), Problem(bool, [1], write=abs)),
            TypeError,
            "write gave 1",
        ),
        (lambda: Problem(bool, [1]).export("x", suffix=".in"), ValueError, "suffix is '.in'"),
    ],
)
def test_invalid_problem_raises_descriptive_error(invalid_call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        invalid_call()


def make_bob_first_position(n):
    return make_subtraction_game(1, 2)(n, turn="Bob")


@pytest.mark.parametrize(
    ("answers", "expected_tokens"),
    [
        (("First", "Second"), "Second First"),
        (("Bob", "Alice"), "Alice Bob"),
        (("Alice", "Bob"), "Alice Bob"),
    ],
)
def test_first_answer_token_denotes_mover_unless_tokens_are_player_names(
    answers, expected_tokens, tmp_path
):
    problem = Problem(make_bob_first_position, [3, 4], answers=answers)
    problem.export(tmp_path)
    assert [
        path.read_text().strip() for path in sorted(tmp_path.glob("*.ans"))
    ] == expected_tokens.split()
    assert check(lambda n: expected_tokens.split()[n - 3], problem) == 2
    assert check(lambda n: make_bob_first_position(n).winner(), problem) == 2


def test_true_denotes_player_to_move():
    problem = Problem(make_bob_first_position, range(9), answers=("First", "Second"))
    assert check(lambda n: n % 3 != 0, problem) == 9
    report = str(capture_check_error(lambda n: n % 3 == 0, problem))
    assert "expected: Second" in report
    assert "Bob moves first. Alice wins." in report


def test_swapped_player_names_are_rejected_from_game_and_omitted_from_report():
    with pytest.raises(
        ValueError, match=r"game gave 'Alice' for cases\[0\], 1, which is ambiguous"
    ):
        check(bool, Problem(lambda n: "Alice", [1], answers=("Bob", "Alice")))
    report = str(
        capture_check_error(lambda n: "Alice", Problem(Divisor, [2], answers=("Bob", "Alice")))
    )
    assert "expected: Bob\n  got:      'Alice'\n  why:      The first player wins." in report
    assert report.count("Alice") == 1


def test_game_receives_list_arguments_as_tuples():
    game = Game(lambda s: [(s[0], s[1][s[0] :])] if len(s[1]) >= s[0] else [])
    cases = [(k, [7] * n) for k in (1, 2) for n in range(1, 6)]
    problem = Problem(game, cases, function="wins")
    assert check(lambda k, a: type(a) is list and len(a) // k % 2 == 1, problem) == 10
    assert capture_check_error(lambda k, a: len(a) % 2 == 1, problem).failures[0].case == (2, [7])


def test_problem_raises_limit_error_above_max_case_count(monkeypatch):
    monkeypatch.setattr("lastmove._problems.problem._MAX_CASES", 5)
    assert check(bool, Problem(bool, (n for n in range(5)))) == 5
    with pytest.raises(LimitError, match="more than 5 items"):
        Problem(bool, (n for n in range(6)))


def test_draw_without_third_token_raises_error_with_hint():
    with pytest.raises(TypeError, match=r"gave 'Draw' .* give Problem a third word in answers"):
        check(lambda n: "Draw", Problem(lambda n: "Draw", [1]))


@pytest.mark.parametrize(("end", "last_line"), [("0 0", "0 0\n"), ("", "")])
def test_input_ends_with_sentinel_line_or_end_of_file(end, last_line, tmp_path):
    pairs = list(itertools.product(range(1, 11), repeat=2))
    problem = Problem(lambda a, b: a != b, pairs, counted=False, end=end, max_cases=30)
    inputs = export_inputs(
        pickle.loads(pickle.dumps(Problem(bool, pairs, counted=False, end=end))), tmp_path
    )
    assert inputs[:2] == [f"1 1\n{last_line}", f"1 2\n1 3\n1 4\n{last_line}"]
    code = """lines = open(0).read().splitlines()
assert len(lines) <= 31
for a, b in (line.split() for line in lines if line != '0 0'):
    print('Bob' if a == b else 'Alice')"""
    assert check(make_python_command(code), problem) == 100
    with pytest.raises(CheckError, match="missing answers"):
        check(make_python_command(code.replace("in lines if", "in lines[:29] if")), problem)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"counted": True}, ValueError, "pass counted=False"),
        ({"function": "f"}, ValueError, "are mutually exclusive"),
        ({"end": 0}, TypeError, "end is 0, but it must be a line"),
        ({"cases": [(0, 0)]}, ValueError, "starts with the line that ends the input"),
    ],
)
def test_invalid_end_raises_descriptive_error(options, error, message, tmp_path):
    with pytest.raises(error, match=re.escape(message)):
        Problem(bool, **{"cases": [1], "counted": False, "end": "0 0"} | options).export(tmp_path)


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda s: f(s)])
def test_guessed_answers_warn_on_characters_outside_table_alphabet(wrap, tmp_path, capsys):
    def has_vowel(s):
        return any(c in "aeiou" for c in s)

    words = ["".join(w) for n in range(1, 6) for w in itertools.product("aeb", repeat=n)]
    formula = pickle.loads(pickle.dumps(table(has_vowel, words).guess()))
    problem = Problem(wrap(formula), ["ab", "pp"])
    warning = "rest on a guess whose table never saw some of the letters in the cases, such as 'p'"
    with pytest.raises(CheckError, match=warning):
        check(has_vowel, problem)
    problem.export(tmp_path)
    assert warning in capsys.readouterr().err
    assert check(has_vowel, problem, cases=["ab"]) == 1
    reason = "where your function gave no answer."
    if not hasattr(os, "fork"):
        reason = (
            "as this system has no fork. Test it with check(formula, Problem(game, larger_states))."
        )
    assert capsys.readouterr().err == (
        f"The answers rest on a guess, so they may be wrong. Not tested past the table, {reason}\n"
    )


@needs_fork
def test_guessed_answers_warn_when_formula_differs_from_game(
    out_of_sample_test_enabled, tmp_path, capsys
):
    formula = table(lambda n: n % 2 == 0 and n < 150, range(100)).guess()
    problem = Problem(formula, range(9))
    check(formula, problem)
    problem.export(tmp_path)
    warning = (
        "The answers rest on a guess that differs from its game at 150. If that state is part of "
        "the problem, they may be wrong. If it is outside, leave it out with guess(where=...).\n"
    )
    assert capsys.readouterr().err == 2 * warning


def test_text_answers_are_compared_by_token(tmp_path):
    problem = Problem(lambda n: f"First {n}" if n % 2 else n, range(1, 9), answers=None)
    code = "for n in open(0).read().split()[1:]: print('First\\n ' * (int(n) % 2) + n)"
    assert check(make_python_command(code), problem) == 8
    assert check(lambda n: f"First  {n}" if n % 2 else str(n), problem) == 8
    for wrong_code in (
        code.replace("First", "first"),
        code + "; print(0)",
        code.replace("+ n", ""),
    ):
        with pytest.raises(CheckError):
            check(make_python_command(wrong_code), problem)
    with pytest.raises(CheckError, match="give an integer or text"):
        check(bool, Problem(abs, [1], answers=None))
    problem.export(tmp_path)
    assert (tmp_path / "02.ans").read_text() == "2\nFirst 3\n4\n"


def test_draw_may_share_answer_token_with_loss():
    problem = Problem(Game(lambda n: [n]), [1], answers=("Yes", "No", "No"))
    assert (
        check(make_python_command("print('no')"), problem) == check(lambda n: False, problem) == 1
    )
    with pytest.raises(CheckError, match="expected: No"):
        check(lambda n: True, problem)


def test_cli_uses_function_and_generator_from_problem_file(tmp_path):
    problem_path, solution_path = tmp_path / "game.py", tmp_path / "a.py"
    problem_path.write_text(
        "from lastmove import *\nproblem = Problem(lambda n: n > 3, function='wins', "
        "generate=lambda rng, size: size, max_size=1000)"
    )
    solution_path.write_text("def helper(n): pass\ndef wins(n): return n > 3")
    status, stdout, _ = run_command("check", problem_path, solution_path)
    assert (status, "Covered generated cases of sizes from 1 to 1,000." in stdout) == (0, True)
    assert "has the answer Alice" in stdout
    assert "has the answer Alice" in run_command("tests", problem_path, tmp_path / "tests")[1]


def test_python_solution_receives_leetcode_style_arguments():
    class Solution:
        def helper(self): ...
        def is_win(self, k, a):
            return a.pop() > k

    problem = Problem(lambda k, a: a[-1] > k, [(1, (2,)), (5, (7, 3))], function="is_win")
    assert check(Solution, problem) == check(lambda k, a: a[-1] > k, problem) == 2


def test_pickled_problem_exports_identical_inputs(tmp_path):
    problem = Problem(
        has_odd_one_count,
        function="f",
        generate=generate_bit_string,
        max_size=30,
        max_cases=4,
        max_total=40,
    )
    problem.export(tmp_path / "a")
    pickle.loads(pickle.dumps(problem)).export(tmp_path / "b")
    assert read_inputs(tmp_path / "a") == read_inputs(tmp_path / "b")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"generate": generate_bit_string}, TypeError, "generate and max_size go together"),
        ({"generate": generate_bit_string, "max_size": 0}, ValueError, "max_size is 0"),
        ({"generate": 3, "max_size": 1}, TypeError, "generate is 3"),
        ({"generate": lambda rng, size: None, "max_size": 1}, TypeError, "generate gave None"),
        ({"max_cases": 1.5}, TypeError, "max_cases is 1.5"),
        ({"function": "a b"}, ValueError, "function is 'a b'"),
        ({"function": "f", "cases": [(1,), (1, 2)]}, TypeError, "give an array as a list"),
        ({"function": "f", "cases": [[[1]]]}, TypeError, "only integers, strings and lists"),
        ({"answers": None, "game": Divisor}, TypeError, "an integer or text, since answers is"),
    ],
)
def test_invalid_problem_option_raises_descriptive_error(options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        check(bool, Problem(**{"game": bool, "cases": [1]} | options))


def test_untested_formula_warns_only_when_it_supplies_expected_answers(tmp_path, capsys):
    formula = pickle.loads(pickle.dumps(table(Divisor, range(1, 100)))).guess()
    warning = "The answers rest on a guess, so they may be wrong. Not tested past the table"
    problem = Problem(formula, [200, 201])
    assert check(lambda n: n % 2 == 0, problem) == 2
    assert capsys.readouterr().err.count(warning) == 1
    problem.export(tmp_path)
    assert capsys.readouterr().err.count(warning) == 1
    with pytest.raises(CheckError, match=warning):
        check(lambda n: True, problem)
    assert check(formula, Problem(Divisor, [200])) == 1
    assert capsys.readouterr().err == ""
