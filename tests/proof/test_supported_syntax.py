"""`prove` supports common Python idioms, and its hints fix the unsupported ones."""

import importlib
import itertools
import re
from pathlib import Path

import pytest

from lastmove import Formula, Game, UnprovedError, prove
from support.notebooks import run_cells

PRELUDE_SOURCE = """
import numpy as np
from functools import cache, lru_cache, reduce
from math import gcd, isqrt
from operator import xor
formula = lambda n: n % 3 != 0
cases = range(20)
where = None
"""
PILES_SOURCE = """
cases = [(), *((a,) for a in range(5)), *((a, b) for a in range(5) for b in range(5))]
formula = lambda s: sum(s) % 2 == 1
def decrement_pile(s, i): return s[:i] + (s[i] - 1,) + s[i + 1:]
"""
TAKE_ONE_OR_TWO_SOURCE = "rule = lambda n: [n - k for k in (1, 2) if k <= n]\n"

SUPPORTED_SOURCES = [
    "@cache\ndef rule(n): return [n - k for k in (1, 2) if k <= n]",
    TAKE_ONE_OR_TWO_SOURCE + "@lru_cache(None)\ndef formula(n): return n % 3 > 0",
    "def rule(n):\n assert n >= 0, 'no'\n return range(max(0, n - 2), n)",
    "def rule(n):\n if n < 0: raise ValueError(n)\n return range(max(0, n - 2), n)",
    "TAKES = {1, 2}\nrule = lambda n: [n - k for k in TAKES if k <= n]",
    "rule = lambda n: [n - k for k in {1, 2} if k <= n]\nformula = lambda n: n % 3 in {1, 2}",
    "T = {'a': 1, 'b': 2}\nrule = lambda n: [n - k for _, k in T.items() if k <= n]",
    TAKE_ONE_OR_TWO_SOURCE + "formula = lambda n: {0: 'Bob', 1: 'Alice', 2: 'Alice'}[n % 3]",
    "T = {0: [], 1: [1]}\nrule = lambda n: [n - k for k in T.get(n, [1, 2])]",
    "def rule(n):\n out = set()\n for k in (1, 2):\n  if k <= n: out.add(n - k)\n return out",
    "def rule(n):\n out = set()\n for k in range(n):\n  if n - k < 3: out |= {k}\n return sorted(out)",
    "def rule(n):\n out = []\n for k in range(1, 21):\n  if k <= n and k % 3: out = out + [n - k]\n return out",
    "rule = lambda n: sum([[n - k for k in (1, 4) if k <= n], [n - 2] if n > 1 else []], [])",
    "rule = lambda n: [m for row in [[n - 1] * (n > 0), [n - 2] * (n > 1)] for m in row]",
    TAKE_ONE_OR_TWO_SOURCE + "T = [[False, True, True], [False]]\nformula = lambda n: T[0][n % 3]",
    "class Rules:\n def __init__(self): self.__max_take = 2\n def __is_legal(self, __k, n): return __k <= min(n, self.__max_take)\n"
    " def moves(self, n): return [n - k for k in range(1, 5) if self.__is_legal(k, n)]\nrule = Rules().moves",
    "def rule(n):\n plans = [(k, [0]) if k % 2 else (k, [0, 7]) for k in range(1, n + 1)]\n"
    " return [n - k for k, extras in plans for extra in extras if k + extra <= 2]",
    PILES_SOURCE + "rule = lambda s: [decrement_pile(s, i) for i in range(len(s)) if s[i]]\n"
    "import operator\nformula = lambda s: reduce(operator.add, s, 0) % 2 == 1",
    PILES_SOURCE
    + "def rule(s):\n piles = list(s)\n for i in range(len(s)):\n  after = piles.copy()\n"
    "  after[i] -= 1\n  if after[i] >= 0 and tuple(after) < s: yield tuple(after)",
    "class Rules:\n max_take = 2\n def is_legal(self, n, k): return k <= min(n, self.max_take)\n"
    " def moves(self, n): return [n - k for k in range(1, 5) if self.is_legal(n, k)]\n"
    "rule = Rules().moves",
    PILES_SOURCE
    + "rule = lambda s: [tuple(x for x in decrement_pile(s, i) if x) for i in range(len(s)) if s[i]]",
    PILES_SOURCE + "rule = lambda s: {tuple(sorted(x for x in decrement_pile(s, i) if x > 0))"
    " for i, pile in enumerate(s) if pile}",
    PILES_SOURCE + "rule = lambda s: [decrement_pile(s, i) for i in range(len(s)) if s[i]]\n"
    "formula = lambda s: reduce(xor, (1 for x in s if x % 2), 0) == 1",
]


def prove_namespace(namespace):
    return prove(
        namespace["formula"], Game(namespace["rule"]), namespace["cases"], where=namespace["where"]
    )


@pytest.mark.parametrize("source", SUPPORTED_SOURCES)
def test_prove_accepts_supported_syntax(source, load_source):
    assert str(prove_namespace(load_source(PRELUDE_SOURCE + source))).startswith("Proved for every")


# Rejected source, the expected hint, and the (old, new) replacement that applies the hint.
HINT_CASES = [
    (
        "rule = lambda n: [n - 2**k for k in range(n) if 2**k <= n]",
        "Give the exponent a fixed bound, as in: for k in range(64) if 2**k <= n.",
        ("range(n)", "range(64)"),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE + "formula = lambda n: n / 3 != n // 3",
        "use //",
        ("n / 3 != n // 3", "n // 3 * 3 != n"),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE + "formula = lambda n: (n % 3 == 0) is False",
        "Use ==.",
        (" is ", " == "),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE + "def formula(n):\n return (r := n % 3) > 0",
        "on a line of its own",
        ("return (r := n % 3)", "r = n % 3\n return r"),
    ),
    (
        "def rule(n):\n k = 1\n while k <= min(n, 2):\n  yield n - k\n  k += 1",
        "Write a for loop over a range",
        ("while k <= min(n, 2)", "for k in range(1, min(n, 2) + 1)"),
    ),
    (
        "def rule(n):\n for k in range(1, n + 1):\n  if k > 2: break\n  yield n - k",
        "Skip the other iterations with if or continue",
        ("break", "continue"),
    ),
    (
        "def rule(n):\n m = n\n for k in range(min(n, 2)):\n  m = m - 1\n  yield m",
        "Compute it again in each iteration",
        ("m = m - 1", "m = n - k - 1"),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE
        + "formula = lambda n: any((n - k) % 3 == 0 for k in range(1, min(n, 2) + 1))",
        "a fixed range with a test",
        ("range(1, min(n, 2) + 1)", "range(1, 3) if k <= n"),
    ),
    (
        "def rule(n):\n g = (n - k for k in (1, 2) if k <= n)\n return [*g, *g]",
        "Make it a list.",
        ("(n - k for k in (1, 2) if k <= n)", "[n - k for k in (1, 2) if k <= n]"),
    ),
    (
        "def rule(n):\n a = [n - 1] * (n > 0)\n b = a\n if n > 1: b.append(n - 2)\n return b",
        "Start it as a copy, with list(...).",
        ("b = a", "b = list(a)"),
    ),
    (
        "def rule(n):\n a = []\n a.extend(range(max(0, n - 2), n))\n b = a\n return b",
        "Use a copy, such as list(a).",
        ("b = a", "b = list(a)"),
    ),
    (
        "def rule(n):\n a = []\n b = [n - k for k in (1, 2) if k <= n]\n a += b\n return a",
        "Use extend or update.",
        ("a += b", "a.extend(b)"),
    ),
    (
        "rule = lambda n: [n - k for k in (1, 2)[:n]]",
        "Loop over range(len(...)), and test the index with if.",
        ("k for k in (1, 2)[:n]", "(1, 2)[i] for i in range(len((1, 2))) if i < n"),
    ),
    (
        "rule = lambda n: [m for m in range(0, n, 1 + (n < 0)) if n - m < 3]",
        "Use a constant, and pick the items with if.",
        ("1 + (n < 0)", "1"),
    ),
    (
        "TAKES = np.array([1, 2])\nrule = lambda n: [n - k for k in TAKES if k <= n]",
        "with .tolist()",
        ("([1, 2])", "([1, 2]).tolist()"),
    ),
    (
        "TAKES = [np.int64(1), 2]\nrule = lambda n: [n - k for k in TAKES if k <= n]",
        "or int()",
        ("np.int64(1)", "int(np.int64(1))"),
    ),
    (
        "@cache\ndef rule(n): return tuple(range(max(0, n - 2), n))",
        "If they are the moves, return them as a list.",
        ("tuple", "list"),
    ),
    (
        "def rule(n):\n k = 1\n while k <= n:\n  yield n - k\n  k *= 2",
        "a fixed range and a test, as in: for i in range(64): if 2**i <= n.",
        ("while k <= n:\n  yield n - k", "for i in range(64):\n  if 2**i <= n: yield n - 2**i"),
    ),
    (
        "DATES = 1\nif DATES:\n"
        " rule = lambda s: [(s[0], s[1] + 1)] if s[1] < 30 else [(s[0] + 1, 1)] if s[0] < 12 else []\n"
        " formula = lambda month, day: day % 2 == 1\nelse:\n"
        " rule = lambda s: [(s[0], s[1] - 1)] if s[1] > 1 else [(s[0] - 1, 30)] if s[0] > 1 else []\n"
        " formula = lambda months, days: days % 2 == 0\n"
        "cases = [(1, 1), (12, 3)]\nwhere = lambda m, d: 1 <= m <= 12 and 1 <= d <= 30",
        "as a date does, count down",
        ("DATES = 1", "DATES = 0"),
    ),
    ("rule = lambda n, *, m=2: range(max(0, n - m), n)", "Use plain ones.", ("*, ", "")),
    (
        "class R:\n @property\n def max_take(self): return 2\n"
        " def moves(self, n): return range(max(0, n - self.max_take), n)\nrule = R().moves",
        "Make it a plain attribute",
        ("@property\n def max_take(self): return 2", "max_take = 2"),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE + "where = lambda n: n > 3",
        "Make where= accept the states",
        ("n > 3", "n >= 0"),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE + "where = lambda n: n >= 0 and 1 // (n - 99) < 9",
        "where may raise from 99. Make it give False there",
        ("n >= 0 and 1 // (n - 99) < 9", "0 <= n < 99 and 1 // (n - 99) < 9"),
    ),
    (
        TAKE_ONE_OR_TWO_SOURCE + "formula = lambda n: n % 3 != 0 * (1 // (n - 99))",
        "leave such states out with where=",
        ("where = None", "where = lambda n: 0 <= n < 99"),
    ),
    (
        PILES_SOURCE
        + "rule = lambda s: [tuple(x for x in decrement_pile(s, i) if x) for i in range(len(s)) if s[i]]\n"
        "cases = cases[6:]",
        "Add cases like the states that it reaches",
        ("cases[6:]", "cases"),
    ),
]


@pytest.mark.parametrize(("source", "hint", "replacement"), HINT_CASES)
def test_prove_succeeds_after_applying_hint(source, hint, replacement, load_source):
    with pytest.raises(UnprovedError, match=re.escape(hint)):
        prove_namespace(load_source(PRELUDE_SOURCE + source))
    assert str(
        prove_namespace(load_source((PRELUDE_SOURCE + source).replace(*replacement)))
    ).startswith("Proved")


@pytest.mark.parametrize("expression", ["gcd(n, 3) == 1", "isqrt(n) < 0 or n % 3 > 0"])
def test_prove_reports_gcd_and_isqrt_as_out_of_scope(expression, load_source):
    with pytest.raises(UnprovedError, match=r"reason about \w+\.\n.*\nThat is out of scope"):
        prove_namespace(
            load_source(f"{PRELUDE_SOURCE}{TAKE_ONE_OR_TWO_SOURCE}formula = lambda n: {expression}")
        )


def test_unsupported_guessed_formula_gets_no_rewrite_hint():
    formula = Formula(("==", ("factors", "n"), -1), 0, 9)
    with pytest.raises(UnprovedError, match=r"^this formula is out of scope") as caught:
        prove(formula, Game(lambda n: []), range(9))
    assert "Write" not in str(caught.value)


def test_prove_uses_new_source_after_module_reload(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    path = tmp_path / "edited_rule.py"
    path.write_text(PRELUDE_SOURCE + TAKE_ONE_OR_TWO_SOURCE)
    module = importlib.import_module("edited_rule")
    prove_namespace(vars(module))
    path.write_text(PRELUDE_SOURCE + "\nrule = lambda n: range(max(0, n - 2), n)")
    assert str(prove_namespace(vars(importlib.reload(module)))).startswith("Proved")


def test_prove_supports_assert_rewritten_by_pytest():
    def list_moves(n):
        assert n != 777
        return [n - 1] if n else []

    with pytest.raises(UnprovedError, match=r"may raise.* 777"):
        prove(lambda n: n % 2 == 1, Game(list_moves), range(9))


def test_prove_detects_source_edit_in_function_rewritten_by_pytest(monkeypatch):
    def formula(n):
        assert n >= 0
        return n % 2 == 1 and n % 1000003 != 1000001

    edited_source = Path(__file__).read_text("utf-8").replace(" and n % 1000003 != 1000001", "")
    monkeypatch.setattr(
        "lastmove._proof.symbolic.source_lookup._iter_source_texts", lambda _: [edited_source]
    )
    with pytest.raises(UnprovedError, match="the source of formula has changed"):
        prove(formula, Game(lambda n: [n - 1] if n else []), range(9))


def test_prove_finds_rule_source_moved_by_autoreload(tmp_path):
    path = tmp_path / "rules.py"
    path.write_text("def moves(n):\n    return [n - k for k in (1, 2) if k <= n]\n")
    edited_source = "# Up to three.\n\n" + path.read_text().replace("(1, 2)", "(1, 2, 3)")
    outputs = run_cells(
        f"%load_ext autoreload\n%autoreload 2\nimport os, sys; sys.path.append({str(tmp_path)!r})",
        "import rules\nfrom lastmove import *\nfrom unittest.mock import patch",
        "_ = patch('lastmove._proof._PROOF_TIMEOUT_SECONDS', 3600).start()",
        "_ = prove(lambda n: n % 3 != 0, Game(rules.moves), range(30))",
        f"with open(rules.__file__, 'w') as file: file.write({edited_source!r})\n"
        "os.utime(rules.__file__, (0, os.path.getmtime(rules.__file__) + 9))",
        "print(prove(lambda n: n % 4 != 0, Game(rules.moves), range(30)))",
    )
    assert outputs[-1].text.startswith("Proved for every n >= 0.")


@pytest.mark.parametrize(("file", "cause"), [("<timed exec>", "under %%time"), ("<x>", "from <x>")])
def test_missing_source_error_names_cause(file, cause):
    rule = eval(compile("lambda n: []", file, "eval"))
    with pytest.raises(UnprovedError, match=f"no source for <lambda>, which was defined {cause}"):
        prove(lambda a, b: False, Game(rule), itertools.product(range(2), repeat=2))
