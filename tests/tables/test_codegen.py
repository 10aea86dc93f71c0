"""Each formula operator has the same semantics in the Rust search and in generated source."""

import ast
import itertools

import pytest

from lastmove._tables.formula import codegen, grammar
from lastmove._tables.formula.codegen import compile_formula
from support.paths import TESTS_DIRECTORY

# `cargo test` verifies that this file matches the values that the Rust search computes.
TERMS = (TESTS_DIRECTORY / "formula_terms.txt").read_text().splitlines()
PREDICATE_OPERATORS = ("==", ">", "is_power_of_2", "is_square", "is_even")
# The Rust search never evaluates these: they are Python-side features or rewritten predicates.
CODEGEN_ONLY_OPERATORS = {
    *("and", "or", "!=", "<", "<=", ">=", "any", "all", "[::-1]", "count", "occurrences"),
    *("frequencies", "runs", "runs_of", "digits", "steps", "rises", "with_index", "each_item"),
    *("prefix_sums", "prefix_xors", "prefix_maxima"),
}


def iter_operators(tree):
    if isinstance(tree, tuple):
        yield tree[0]
        for operand in tree[1:]:
            yield from iter_operators(operand)


def test_generated_source_matches_rust_values_for_terms_and_negations():
    used_operators = set()
    for tree, values in map(ast.literal_eval, TERMS):
        if tree in ("pairs", "lists"):
            shape = 2 if tree == "pairs" else None
            states = values
            continue
        used_operators.update(iter_operators(tree))
        assert list(map(compile_formula(codegen.generate_source(tree, shape)), states)) == values, (
            tree
        )
        if tree[0] in PREDICATE_OPERATORS:
            negation = compile_formula(codegen.generate_source(("not", tree), shape))
            assert [not negation(state) for state in states] == values, tree
    assert {
        *grammar.OPERATOR_TEMPLATES,
        *grammar.FOLD_TEMPLATES,
    } - CODEGEN_ONLY_OPERATORS <= used_operators


@pytest.mark.parametrize("is_left_nested", [False, True])
def test_generated_parentheses_preserve_tree_evaluation_order(is_left_nested):
    operators = ["+", "-", "*", "//", "%", "^", "&", "|", "==", ">"]
    for outer, inner in itertools.product(operators, repeat=2):
        if is_left_nested:
            tree, expression = (outer, (inner, "a", "b"), "c"), f"(a {inner} b) {outer} c"
        else:
            tree, expression = (outer, "a", (inner, "b", "c")), f"a {outer} (b {inner} c)"
        solve = compile_formula(codegen.generate_source(tree, 3))
        for state in [(100, 23, 7), (45, 14, 4), (9, 9, 1)]:
            try:
                expected = eval(expression, dict(zip("abc", state, strict=True)))
            except ZeroDivisionError:
                continue
            assert solve(state) == expected, expression
