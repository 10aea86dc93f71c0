"""Generated cases and test inputs: size coverage, balance, limits and shrinking."""

from collections import Counter

import pytest

from lastmove import CheckError, Divisor, Piles, Problem, check
from lastmove._problems import make_spec
from support.marks import linux_only
from support.problems import (
    export_inputs,
    generate_bit_string,
    generate_up_to_size,
    has_odd_one_count,
)
from support.processes import (
    make_python_command,
    measure_peak_growth_mb,
)

pytestmark = pytest.mark.usefixtures("isolated_tempdir")


def generate_exact_size(rng, size):
    return size


def generate_array(rng, size):
    return [rng.randint(1, 10**9) for _ in range(size)]


def is_win(n):
    return n % 5 != 0


def collect_checked_cases(problem, seed=0):
    checked_cases = []
    check(lambda n: checked_cases.append(n) or is_win(n), problem, seed=seed)
    return checked_cases


def generate_permutation(rng, size):
    return rng.sample(range(size), size)


@pytest.mark.parametrize("game", [Divisor, Piles])
def test_default_case_count_equals_generated_case_count(game):
    spec = make_spec(game)
    assert spec.count_default_cases(0) == sum(
        1 for phase in spec.generate_default_phases(0) for _ in phase
    )


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("generate", [generate_up_to_size, generate_exact_size])
def test_generator_covers_each_decile_with_losing_case_on_19_of_20_seeds(generate, counted):
    max_size = 2**32
    problem = Problem(is_win, generate=generate, max_size=max_size, counted=counted)
    losing_cases_by_seed = [
        [n for n in collect_checked_cases(problem, seed) if not is_win(n)] for seed in range(20)
    ]
    for decile in range(10):
        assert (
            sum(any(10 * n // max_size == decile for n in cases) for cases in losing_cases_by_seed)
            >= 19
        )


def test_generator_covers_sizes_around_powers_of_two_and_ten():
    checked_cases = set(
        collect_checked_cases(
            Problem(is_win, generate=generate_exact_size, max_size=10**18, counted=False)
        )
    )
    powers = [2**8, 2**31, 2**32, 2**53, 10**3, 10**9]
    assert {power + offset for power in powers for offset in (-1, 0, 1)} | {10**18} <= checked_cases


@pytest.mark.parametrize(
    "generate",
    [generate_up_to_size, generate_exact_size, lambda rng, n: (generate_up_to_size(rng, n), 1)],
)
def test_max_cases_input_has_large_and_distinct_cases(generate, tmp_path):
    problem = Problem(bool, generate=generate, max_size=10**18, max_cases=2000)
    count, *lines = max(export_inputs(problem, tmp_path), key=len).splitlines()
    assert int(count) == len(lines) == 2000
    assert len(set(lines)) > 900
    assert sum(int(line.split()[0]) > 10**17 for line in lines) > 1000


def test_inputs_reach_but_never_exceed_max_cases_and_max_total(tmp_path):
    problem = Problem(bool, generate=generate_array, max_size=300, max_cases=100, max_total=1000)
    inputs = [
        [len(line.split()) for line in text.splitlines()[1:]]
        for text in export_inputs(problem, tmp_path)
    ]
    assert max(map(sum, inputs)) == 1000
    assert [300, 300, 300, 100] in inputs
    assert any(len(lengths) == 100 and sum(lengths) > 700 for lengths in inputs)
    assert max(map(len, inputs)) == 100


def test_generator_does_not_warn_when_two_of_three_answers_occur(capsys):
    def compute_answer(n):
        return "Alice" if n % 2 else "Draw"

    answer_tokens = ("Alice", "Bob", "Draw")
    check(
        compute_answer,
        Problem(compute_answer, answers=answer_tokens, generate=lambda rng, n: n, max_size=99),
    )
    assert capsys.readouterr().err == ""


def test_generated_cases_are_balanced_per_magnitude_and_seeded(capsys):
    def collect_cases(seed):
        checked_cases = []
        problem = Problem(is_rare_win, generate=generate_bit_string, max_size=20_000)
        check(lambda text: checked_cases.append(text) or is_rare_win(text), problem, seed=seed)
        return checked_cases

    def is_rare_win(text):
        return text.startswith("11")

    checked_cases = collect_cases(0)
    assert checked_cases == collect_cases(0) != collect_cases(1)
    counts = Counter((len(str(len(text))), is_rare_win(text)) for text in checked_cases)
    assert all(
        counts[digit_count, outcome] > 0 for digit_count in range(1, 6) for outcome in (True, False)
    )
    assert counts[5, True] >= counts[5, False] - 2
    assert max(map(len, checked_cases)) == 20_000
    assert capsys.readouterr().err == ""


def test_generator_warns_when_large_cases_have_one_answer(tmp_path, capsys):
    problem = Problem(
        lambda text: "11" in text, generate=generate_bit_string, max_size=2000, answers=("Y", "N")
    )
    check(lambda text: "11" in text, problem)
    problem.export(tmp_path)
    assert capsys.readouterr().err.count("of size 201 or more has the answer Y, so") == 2


def test_failing_case_is_shrunk_with_generator():
    problem = Problem(lambda a: a[0] % 2 == 0, generate=generate_permutation, max_size=5000)
    with pytest.raises(CheckError, match="after shrinking") as caught:
        check(lambda a: a[0] % 2 == 0 and len(a) < 777, problem)
    assert sorted(caught.value.failures[0].case) == list(range(777))


def test_generator_error_note_names_size_and_seed():
    problem = Problem(bool, generate=lambda rng, size: 1 // (size - 7), max_size=9)
    with pytest.raises(ZeroDivisionError) as caught:
        check(bool, problem, seed=5)
    assert caught.value.__notes__ == ["for a generated case of size 7, with seed 5"]


def test_program_receives_input_with_max_cases():
    problem = Problem(has_odd_one_count, generate=generate_bit_string, max_size=3, max_cases=70)
    code = "for s in open(0).read().split()[1:MAX_CASES + 1]: "
    code += "print(['Bob', 'Alice'][s.count('1') % 2])"
    assert check(make_python_command(code.replace("MAX_CASES", "70")), problem) > 70
    with pytest.raises(CheckError, match="69 words for 70 cases"):
        check(make_python_command(code.replace("MAX_CASES", "69")), problem)


@linux_only
def test_peak_memory_is_bounded_by_largest_case():
    setup = """from lastmove import Problem, check
is_win = lambda a: a[0] % 2 == 0
problem = Problem(is_win, generate=lambda r, n: [r.randrange(2)] * n, max_size=200_000)"""
    assert measure_peak_growth_mb(setup, "check(is_win, problem)") < 15
