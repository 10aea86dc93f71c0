"""The soundness checks of `prove`, each with an input that only that check rejects."""

import re

import pytest

from lastmove import CheckError, Game, UnprovedError, prove
from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.smt.terms import compile_terms, make_fresh_variable, make_or
from lastmove._proof.symbolic.arithmetic import BitVectorArithmetic, IntegerArithmetic
from lastmove._proof.symbolic.interpreter import Interpreter
from lastmove._proof.symbolic.state import SymbolicState

pytestmark = pytest.mark.usefixtures("term_cache")
IMPORTS = "from functools import cache, reduce\nfrom itertools import *\nK = 1\n"

# The body of f(n), and a substring of the expected error message.
UNSUPPORTED_BODIES = [
    ("return 2**n", "depends on the state"),
    ("return n << -1", "the shift count is -1, but prove supports only 0 to 1000"),
    ("return n + 'a'", "only on integers"),
    ("return n < 'a'", "only on integers"),
    ("return (lambda k=1: k)()", "has a default"),
    ("return [n] + (n,)", "only a list can be added"),
    ("return sum([(n,)], [])", "only a list can be added"),
    ("return f'{n}'", "this kind of expression"),
    ("n.x = 1", "only a name or an item"),
    ("return (1, 2).bit_length()", "the method bit_length"),
    ("return sorted(tuple(k for k in range(9) if n % (k + 2)))", "too many forms"),
    (
        "return [a + b + c for a in range(50) for b in range(50) for c in range(50)]",
        "too many steps",
    ),
    ("return n[0]", "can be indexed"),
    ("return n.real", "the attribute real"),
    ("return {n: 1}", "a key of this dict"),
    ("return n is 1", "only with None"),
    ("return (1, 2)[:n]", "the slice [:n] depends"),
    ("return [k for k in (1, 2) for k in (k, 3)]", "share a variable"),
    ("return [j for k in range(n) if k == 0 or j for j in (1,)]", "j is unset"),
    ("g = cached(n)\n return list(g)", "a cached iterator"),
    ("return cached([n])", "cannot be hashed"),
    ("return {([n],)}", "cannot be hashed"),
    ("return [n] in {1}", "cannot be hashed"),
    ("return {1: 2}.get([n])", "cannot be hashed"),
    ("global K\n K = n", "outside itself"),
    ("def g(a): a.append(1)\n return g([n])", "it is a parameter or comes from outside"),
    ("return f(n - 1)", "nest too deeply"),
    ("a = [n]\n a *= 2\n return a", "in place"),
    ("a = [n]\n b = a\n b.append(1)", "may be aliased"),
    ("a = [n]\n b = (a,)\n a.append(1)", "may get an alias"),
    ("a = (n,)\n a[0] = 1", "mutated in place"),
    ("a = [n] if n else [n, n]\n a.append(1)", "mutated in place"),
    ("a = [0]\n if n: a = [1]\n a.append(1)", "not surely one list"),
    ("a = [0]\n for a[0] in (1, 2): pass", "stores into a list"),
    ("a = [0]\n return [1 for a[0] in (1, 2)]", "stores into a list"),
    ("for k in range(n): return k", "ends early"),
    ("for k in (1, 2): pass\n else: return 1", "this kind of statement"),
    ("t = 0\n for k in range(n): t = t + 1", "t is unset here, or keeps"),
    ("t = 0\n for k in range(n): t = k\n return t", "t is unset here, or keeps"),
    ("t = [0]\n for k in range(n): t[0] = k\n return t[0]", "t is unset here, or keeps"),
    ("t = []\n for k in range(n): t.append(len(t))", "t is unset here, or keeps"),
    ("return (lambda *a: 1)(n)", "among its parameters"),
    ("return (lambda a, b: 1)(n)", "b must be given"),
    ("return (lambda a: 1)(n, a=n)", "multiple values"),
    ("return abs(value=n)", "abs with value="),
    ("return max(n, 1, default=2)", "default= requires 1 positional argument"),
    ("return len(k for k in (n,))", "has no length"),
    ("return next([n])", "needs a generator"),
    ("return range(n, n, 1, 1)", "one to three integers"),
    ("return range(0, n, 0)", "must not be 0"),
    ("return sorted([n, 'a'])", "can be sorted"),
    ("return sorted([(n, 1), (1, n)])[0]", "come from a set"),
    ("return reversed({n})", "needs a tuple or a list"),
    ("return list(combinations(range(90), 3))", "too many items"),
    ("return list(enumerate((1,), n))", "depends on the state"),
    ("g = (k for k in (n,))\n return [*g, *g]", "read twice"),
    ("g = (k for k in (n,))\n return [k for _ in range(n) for k in g]", "read twice"),
    ("g = (n for _ in (1,))\n n = 2\n return list(g)", "n changes while a generator"),
    ("for k in (n for _ in (1, 2)): n = 2", "n changes while a generator"),
    (
        "return [lambda: k for k in (1, 2)]",
        "type function is used where prove supports only integers, strings",
    ),
    ("return list(lambda: k for k in (1, 2))", "only integers, strings"),
    ("return (list(map(lambda _: lambda: k, (0,))) for k in (1, 2))", "only integers, strings"),
    ("for k in (1, 2): yield tuple(zip(map(lambda _: lambda: k, (0,))))", "only integers, strings"),
    ("a = []\n a.append(list(map(lambda _: (n for _ in (0,)), (0,))))", "only integers, strings"),
    ("return (n, 1).copy()", "the method copy"),
    ("return (n, 1) < [n, 2]", "only on integers"),
    ("return tuple({n, 1})", "come from a set"),
    ("return sum(range(n))", "come from a set, or from a range"),
    ("a, b = [k for k in (1, 2) if k < n]", "number of items"),
    ("return [k for k in n]", "cannot iterate over a value of type int"),
    ("return missing", "missing is not defined"),
]
CACHED_GENERATOR_SOURCE = "@cache\ndef cached(n): return (k for k in (1, 2))\n"


def execute_symbolically(load_source, body, arithmetic=IntegerArithmetic):
    function = load_source(f"{IMPORTS}{CACHED_GENERATOR_SOURCE}def f(n):\n {body}")["f"]
    symbolic_state = SymbolicState(arithmetic)
    n = make_fresh_variable()
    Interpreter(symbolic_state).call_function(function, n)
    may_raise = compile_terms([make_or(*symbolic_state.error_conditions)], [n])
    return function, lambda number: may_raise(number)[0]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("body", "message"), UNSUPPORTED_BODIES)
def test_interpreter_rejects_unsupported_code(body, message, load_source):
    with pytest.raises(UnsupportedCodeError, match=re.escape(message)):
        execute_symbolically(load_source, body)


@pytest.mark.parametrize(
    "body",
    [
        "return 1 // (n - 7)",
        "return (1, 2)[2 * (n == 7)]",
        "return ([] if n == 7 else [1])[0]",
        "return {6: 1}[n]",
        "return (6,).index(n)",
        "return max(k for k in (1,) if n != 7)",
        "return next(k for k in (1,) if n != 7)",
        "return reduce(max, [k for k in (1,) if n != 7])",
        "assert n != 7",
        "if n == 7: raise ValueError",
        "if n != 7: k = 1\n return k",
    ],
)
def test_error_condition_holds_exactly_where_python_raises(body, load_source):
    function, may_raise = execute_symbolically(load_source, body)
    function(6)
    with pytest.raises(Exception):  # noqa: B017, PT011
        function(7)
    assert not may_raise(6)
    assert may_raise(7)


@pytest.mark.parametrize("body", ["n + 2**73", "-(2**73) - n", "n * 2", "(-n) & (-1 - 2**73)"])
def test_bit_vector_overflow_is_detected(body, load_source):
    _, may_overflow = execute_symbolically(load_source, f"return {body}", BitVectorArithmetic)
    assert not may_overflow(0)
    assert may_overflow(2**73)
    with pytest.raises(UnsupportedCodeError, match="constants must be below"):
        execute_symbolically(load_source, "return n ^ 2**74", BitVectorArithmetic)


DEFAULT_CLAIM_SOURCE = "formula = lambda n: n % 2 == 1\ncases = range(9)\nwhere = over = None\n"
TAKE_ONE_SOURCE = "rule = lambda n: [n - 1] if n > 0 else []\n"

# False claims, each of which satisfies every proof obligation but one.
FALSE_CLAIMS = [
    (
        "rule = lambda n: [n - 1] if n else []\nwhere = lambda n: True",
        "play ends",
    ),
    (
        "rule = lambda s: [(s[0] - 1,) * len(s)] if 0 < s[0] < 99 else [] if s[0] < 99 else"
        " [(s[0] + 1,) * (3 - len(s))]\n"
        "formula = lambda s: s[0] % 2 == 1\ncases = [(3,), (3, 3)]",
        "play ends",
    ),
    (
        TAKE_ONE_SOURCE + "formula = lambda n: n % 2 == 1 if n != 777 else 'no'",
        "no proper answer from 777",
    ),
    (
        # Above the bit-vector bound, the encoding of `where` may differ from the function.
        "rule = lambda n: [2**65] if n == 777 else [n - 1] if 0 < n != 2**65 else []\n"
        "formula = lambda n: n ^ (n + 1) > 1\nwhere = lambda n: n >= 0",
        "outgrow",
    ),
    (
        TAKE_ONE_SOURCE + "over = lambda n, turn: 5 if n == 777 else None",
        "no proper answer from 77",
    ),
    ("rule = lambda n: None if n == 778 else [n - 1] * (n > 0)", "no proper answer from 778"),
    ("rule = lambda n: [n - 1] * (n > 0) + ['a'] * (n == 777)", "a move is not an integer"),
    (TAKE_ONE_SOURCE + "formula = lambda n: n * 2**20 * 2**20 ^ 1 > 0 and n % 2 == 1", "outgrow"),
    (
        "rule = lambda n: [n - 1] * (0 < n != 778) + [-1] * (n == 778) + [1 // (n + 1)] * 0\n"
        "where = lambda n: n >= 0",
        "may raise.* 778",
    ),
]


@pytest.mark.parametrize(("source", "message"), FALSE_CLAIMS)
def test_prove_rejects_claim_with_one_false_obligation(source, message, load_source):
    namespace = load_source(DEFAULT_CLAIM_SOURCE + source)
    game = Game(namespace["rule"], over=namespace["over"], max_positions=10_000)
    with pytest.raises(UnprovedError, match=message):
        prove(namespace["formula"], game, namespace["cases"], where=namespace["where"])


@pytest.mark.parametrize(
    ("formula", "cases", "error", "message"),
    [
        (bool, [1, (1,)], TypeError, r"the integer 1 and the tuple \(1,\), but"),
        (bool, [(0,) * 13], UnprovedError, "more than 12 numbers"),
        (lambda n: 1 // n > 0, [0], UnprovedError, "the formula raises ZeroDivisionError"),
    ],
)
def test_prove_rejects_unsupported_cases(formula, cases, error, message):
    with pytest.raises(error, match=message):
        prove(formula, Game(lambda state: []), cases)


def test_encoding_validation_detects_exception_missing_from_model(load_source, monkeypatch):
    namespace = load_source(
        f"HIDDEN = lambda k: 1 // 0\nidentity = lambda k: k\n{DEFAULT_CLAIM_SOURCE}{MISMODELED_SOURCES[0]}",
    )
    monkeypatch.setattr(
        "lastmove._proof.symbolic.interpreter.get_function_model",
        lambda function: namespace["identity"] if function is namespace["HIDDEN"] else function,
    )
    with pytest.raises(UnprovedError, match="They raise ZeroDivisionError"):
        prove(namespace["formula"], Game(namespace["rule"]), namespace["cases"])


# Each claim holds if HIDDEN is modeled as `identity`, but HIDDEN differs at a state outside `cases`.
MISMODELED_SOURCES = [
    "rule = lambda n: [n - HIDDEN(1)] if n == 7777 else [n - 1] if n > 0 else []",
    TAKE_ONE_SOURCE + "formula = lambda n: n % 2 == (HIDDEN(1) if n == 7777 else 1)",
    TAKE_ONE_SOURCE + "where = lambda n: HIDDEN(1) == 1 if n == 7777 else n >= 0",
    TAKE_ONE_SOURCE + "over = lambda n, turn: turn if n == 7777 and HIDDEN(1) == 2 else None",
    "rule = lambda n: [n - HIDDEN(1)] if n > 0 else []\ncases = [0]",
]


@pytest.mark.parametrize("source", MISMODELED_SOURCES)
def test_encoding_validation_detects_mismatch_in_any_branch(source, load_source, monkeypatch):
    namespace = load_source(
        f"HIDDEN = lambda k: 2\nidentity = lambda k: k\n{DEFAULT_CLAIM_SOURCE}{source}"
    )
    monkeypatch.setattr(
        "lastmove._proof.symbolic.interpreter.get_function_model",
        lambda function: namespace["identity"] if function is namespace["HIDDEN"] else function,
    )
    game = Game(namespace["rule"], over=namespace["over"])
    with pytest.raises(UnprovedError, match="differs from the real functions"):
        prove(namespace["formula"], game, namespace["cases"], where=namespace["where"])


def test_prove_refutes_formula_that_treats_misere_terminal_state_as_loss():
    game = Game(lambda n: [n - 1] if 0 < n != 777 else [], misere=True)
    with pytest.raises(CheckError, match="wrong at 77"):
        prove(lambda n: n % 2 == 0, game, range(9))
