"""Symbolic execution either matches Python's semantics or rejects the code."""

import itertools
import random

import pytest

from lastmove import CheckError, Game, UnprovedError, prove
from lastmove._proof.smt.lemmas import generate_division_lemmas
from lastmove._proof.smt.solver import SmtSolver
from lastmove._proof.smt.terms import (
    compile_terms,
    make_and,
    make_equal,
    make_fresh_variable,
    make_not,
    make_or,
    make_term,
)
from lastmove._proof.symbolic.arithmetic import (
    BitVectorArithmetic,
    BitVectorsRequiredError,
    IntegerArithmetic,
)
from lastmove._proof.symbolic.interpreter import Interpreter
from lastmove._proof.symbolic.state import SymbolicState


@pytest.fixture(scope="module")
def solver():
    with SmtSolver() as solver:
        yield solver


EXPRESSION_TEMPLATES = [
    *(f"({{}} {op} {{}})" for op in "+ - * // % & | ^ < <= == != and or".split()),  # noqa: SIM905
    *["(-{})", "(~int({}))", "(not {})", "abs({})", "({} >> 1)", "({} << 2)", "({} ** 2)"],
    *["({} & 3)", "min({}, {})", "max([{}, {}, {}])", "({} if {} else {})", "({} < {} <= {})"],
    *["({}, {}, {})[{}]", "sorted(({}, {}, {}))[1]", "({} in ({}, {}))", "divmod({}, {})[0]"],
    *["({} in range({}, {}, -2))", "sum(x for x in ({}, {}) if x > {})", "({}).bit_length()"],
    "({}).bit_count()",
    *["(({}, {}) < ({}, {}))", "([{}, {}] >= [{}])", "((({},) if {} else ()) <= ({}, {}))"],
    "sum([x for x in ({}, {}) if x > 0].copy())",
    *["sum([{}] + ([{}] if {} else []))", "sum((({},) if {} else ()) + ({},))"],
    "sum(x * y for x, y in product([{}, {}] if {} else [{}], repeat=2))",
    *[
        "next((x for x in ({}, {}) if x), {})",
        "[{}, {}].count({})",
        "({}, {}).index({})",
        "(({}, 1) == ({}, {}))",
    ],
    *["len({{{}, {}, {}}})", "({} in {{{}, 2}})", "{{0: {}, 1: {}}}[{}]", "{{1: {}}}.get({}, {})"],
    *["len(tuple(x for x in ({}, {}) if x > 0))", "sorted(x for x in ({}, {}, {}) if x)[-1]"],
    "reduce(lambda x, y: 2 * x - y, (x for x in ({}, {}, {}) if x > 0))",
    "reduce(lambda x, y: 2 * x - y, (x for x in ({}, {}) if x > 0), {})",
    "sum(sum([[x for x in ({}, {}) if x > 0], [{}] * ({} > 0)], []))",
    *["max((x for x in ({}, {}) if x % 2), default={})", "all(x for x in [{}, {}] if x != 1)"],
]


def generate_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "a", "b", "0", "1", "2", "(-3)"])
    template = rng.choice(EXPRESSION_TEMPLATES)
    return template.format(*(generate_expression(rng, rng.randrange(depth)) for _ in range(4)))


@pytest.mark.parametrize("arithmetic", [IntegerArithmetic, BitVectorArithmetic])
@pytest.mark.parametrize("seed", range(4))
def test_symbolic_execution_matches_python_on_random_expressions(
    arithmetic, seed, load_source, solver, term_cache
):
    rng = random.Random(seed)
    solver.uses_bit_vectors = arithmetic is BitVectorArithmetic
    imports = "from functools import reduce\nfrom itertools import product"
    for _ in range(80):
        source = generate_expression(rng, 3)
        function = load_source(f"{imports}\nf = lambda a, b: {source}")["f"]
        symbolic_state = SymbolicState(arithmetic)
        variables = make_fresh_variable(), make_fresh_variable()
        try:
            value = symbolic_state.arithmetic.to_integer_term(
                Interpreter(symbolic_state).call_function(function, *variables)
            )
        except BitVectorsRequiredError:
            continue
        error_condition = make_or(*symbolic_state.error_conditions)
        evaluate_terms = compile_terms([error_condition, value], variables)
        disagreements = []
        for _ in range(8):
            arguments = rng.randint(-7, 7), rng.randint(-3, 3)
            try:
                expected = int(function(*arguments))
            except (ArithmeticError, LookupError, TypeError, ValueError):
                assert evaluate_terms(*arguments)[0], (source, arguments)
                differs = make_not(error_condition)
            else:
                assert evaluate_terms(*arguments) == (False, expected), (source, arguments)
                differs = make_or(error_condition, make_not(make_equal(value, expected)))
            disagreements.append(make_and(*map(make_equal, variables, arguments), differs))
        for disagreement in disagreements[:3]:
            assert solver.check_sat_limited(disagreement).is_unsat, source


def test_division_lemmas_hold_for_small_integers(term_cache):
    a, b, c = variables = make_fresh_variable(), make_fresh_variable(), make_fresh_variable()
    evaluate_lemmas = compile_terms(
        list(generate_division_lemmas(make_term("%", a, b) + make_term("//", c, b) > 0)), variables
    )
    for arguments in itertools.product(range(-9, 14), range(-1, 7), range(-4, 9, 3)):
        assert evaluate_lemmas(*arguments) == (True, True, True)


# Each rule equals "take 1" on the cases, and differs for n >= 1000.
DIVERGING_RULE_BODIES = [
    "k = 1\n g = (n - k for _ in [0] if n)\n k = 1 + (n > 999)\n return g",
    "g = (n - 1 for _ in [0] if n)\n if n > 999: sum(g)\n return g",
    "g = (n - 1 for _ in [0] if n)\n t = sum(g) if n > 999 else 0\n return g",
    "g = (n - 1 for _ in [0] if n)\n for i in range(999, n): t = list(g)\n return g",
    "k = 1\n for i in range(999, n): k = 2\n return [n - k] if n else []",
    "k = 1\n for i in range(998, n):\n  if k == 2: yield 0\n  k = 2\n if n: yield n - 1",
    "a = [1]\n b = a\n if n > 999: a[0] = 2\n return [n - b[0]] if n else []",
    "a = [1]\n b = a\n if n > 999: b += [2]\n return [n - k for k in a if n]",
    "a = [1]\n b = a\n if n > 999: b *= 0\n return [n - k for k in a if n]",
    "a = [1]\n def g(b): b[0] = 2\n t = g(a) if n > 999 else 0\n return [n - a[0]] if n else []",
    "a = [1]\n t = (a,)\n if n > 999: a.append(2)\n return [n - k for k in t[0] if n]",
    "a = []\n for i in range(998, n):\n  if a: yield 0\n  a.append(i)\n if n: yield n - 1",
    "for i in range(999, n): return [0]\n return [n - 1] if n else []",
    "for i in range(n - 1, -1, -1):\n  yield i\n  if n < 1000: break",
    "fs = [lambda: k for k in (1, 1 + (n > 999))]\n return [n - fs[0]()] if n else []",
    "k = 1\n f = lambda: k\n if n > 999: k = 2\n return [n - f()] if n else []",
    "k = 1\n for m in (n - k for _ in (0, 1) if n):\n  yield m\n  k = 1 + (n > 999)",
    "r = list(range(998, n))\n yield from [n - 1 - abs(x - y) for x in r for y in r]\n"
    " if n: yield n - 1",
    "a = [1]\n f = lambda: a\n b = f()\n if n > 999: a[0] = 2\n return [n - b[0]] if n else []",
    "if n > 999:\n  for k in (1, 2):\n   if k == 2: return [n - 2]\n return [n - 1] if n else []",
    "yield from (n - 1 - abs(x - y) for x, y in product(range(998, n), repeat=2))\n"
    " if n: yield n - 1",
    "return {n - 1} | {n - 2 for _ in [0] if n > 999} if n else []",
    "global K\n K = 1 + (n > 999)\n return [n - K] if n else []",
    "min = max if n > 999 else abs\n return [n - min(1, 2) if n > 999 else n - 1] if n else []",
    "return [n - 1 - (7 % -2 == -1 and n > 999)] if n else []",
]


@pytest.mark.parametrize("body", DIVERGING_RULE_BODIES)
def test_prove_rejects_rule_that_diverges_outside_cases(body, load_source):
    game = Game(load_source(f"from itertools import product\ndef rule(n):\n {body}")["rule"])
    assert all((game(n).winner() == "Alice") == (n % 2 == 1) for n in range(20))
    assert any((game(n).winner() == "Alice") != (n % 2 == 1) for n in range(998, 1006))
    with pytest.raises((UnprovedError, CheckError)):
        prove(lambda n: n % 2 == 1, game, range(20))


def test_prove_rejects_source_edited_after_import(load_source, tmp_path):
    rule = load_source("rule = lambda n: [n - 1 - (n > 999)] if n else []")["rule"]
    (tmp_path / "rule0.py").write_text("rule = lambda n: [n - 1] if n else []")
    with pytest.raises(UnprovedError, match="has changed"):
        prove(lambda n: n % 2 == 1, Game(rule), range(20))


def generate_rule_source(rng):
    a, b = rng.sample(range(1, 4), 2)
    return rng.choice(
        [
            f"lambda n: {{n - k for k in ({a}, {b}) if k <= n}}",
            f"lambda n: range(max(0, n - {a}), n)",
            f"lambda n: (n - k for k in range(1, n + 1) if k <= {a} or k == {b + 25})",
            f"lambda n: [n - {a}] if n >= {a} and n != {b + 30} else []",
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_prove_agrees_with_search_on_random_games(seed, load_source):
    rng = random.Random(seed)
    verdicts = set()
    for _ in range(24):
        bob_source = rng.choice(["None", "None", generate_rule_source(rng)])
        outcome_source = rng.choice(["turn", "'Alice'", "'Draw'"])
        over = rng.choice(["None", "None", f"lambda n, turn: {outcome_source} if n == 1 else None"])
        namespace = load_source(
            f"alice = {generate_rule_source(rng)}\nbob = {bob_source}\nover = {over}"
        )
        options = {
            "bob_moves": namespace["bob"],
            "over": namespace["over"],
            "misere": rng.random() < 0.4,
        }
        game = Game(namespace["alice"], **options)
        is_win_by_state = [game(n).winner() == "Alice" for n in range(200)]
        period = next(
            (p for p in range(1, 7) if is_win_by_state[8:16] == is_win_by_state[8 + p : 16 + p]), 1
        )
        head, tail = tuple(is_win_by_state[:8]), tuple(is_win_by_state[8 : 8 + period])
        formula = load_source(f"f = lambda n: {head}[n] if n < 8 else {tail}[(n - 8) % {period}]")[
            "f"
        ]
        is_correct = all(formula(n) == is_win_by_state[n] for n in range(200))
        verdicts.add(is_correct)
        if is_correct:
            assert str(prove(formula, game, range(16))).startswith("Proved for every n >= 0.")
        else:
            with pytest.raises(CheckError) as caught:
                prove(formula, game, range(16))
            case = caught.value.failures[0].case
            assert formula(case) != (game(case).winner() == "Alice")
    assert verdicts == {True, False}
