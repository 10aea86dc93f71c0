"""The implementation of `Table.guess`: counterexample-guided inductive synthesis (CEGIS).

The search runs on a sample of the table. Its result is checked on every example, and rejected if it
is long enough to fit by chance.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lastmove._base.output.formatting import format_count
from lastmove._core import SAMPLE_ROW_COUNT, find_formula
from lastmove._tables.formula.codegen import generate_source, parse_variable_names
from lastmove._tables.formula.expressions import (
    Expression,
    build_decision_list,
    has_any_operator,
    iter_numeric_xor_folds,
)
from lastmove._tables.formula.formula import Formula
from lastmove._tables.formula.grammar import NON_ARITHMETIC_OPERATORS, OPAQUE_OPERATORS
from lastmove._tables.formula.shapes import INTEGER, LIST, collect_characters, describe_states
from lastmove._tables.synthesis.examples import MIN_EXAMPLE_COUNT, Branch, ExampleSet, try_evaluate
from lastmove._tables.synthesis.features import inline_features
from lastmove._tables.synthesis.out_of_sample import TableOracle, run_out_of_sample_test
from lastmove._tables.synthesis.pattern_fits import (
    Fit,
    fit_constant,
    fit_nim_sum,
    fit_periodic_sequence,
    fit_residue_class,
)

_MAX_SEARCH_STEPS = 3_200_000_000
# The step budget for a formula that is cheaper than a pattern fit.
_MAX_IMPROVEMENT_STEPS = 150_000_000
# The step budget for the rejected candidate that the LookupError shows.
_MAX_UNCONSTRAINED_STEPS = 60_000_000
# The step budget and the allowed extra cost for an equivalent formula without OPAQUE_OPERATORS.
_MAX_ARITHMETIC_STEPS = 800_000_000
_MAX_ARITHMETIC_EXTRA_COST = 20
# The step budget is divided by this for the formula of one component of a sum.
_COMPONENT_STEP_DIVISOR = 8
_MAX_ITERATIONS = 8
_COUNTEREXAMPLES_PER_ITERATION = 8
_MIN_SAMPLE_SIZE = MIN_EXAMPLE_COUNT // 2
_MAX_SEARCH_COST = 90
# Short lists have too few distinct arrangements to justify a long formula, whatever their count.
_MAX_LIST_SEARCH_COST = 44
# `_is_overfit_xor` applies only if every integer in the states is below this in magnitude.
_SMALL_ITEM_LIMIT = 10


class _SearchResult(NamedTuple):
    fit: Fit | None
    needs_more_examples: bool = False
    """True if a larger table might give a fit. It has no meaning if `fit` is set."""
    rejected_candidate: Expression | None = None
    """An expression that matches every example, but was rejected as an overfit."""


def synthesize_formula(
    values: Mapping[Any, Any],
    value_type: str,
    names: str | None,
    oracle: TableOracle | None,
    where: Callable[[Any], object] | None,
) -> Formula:
    """Return a formula for `values`, tested against `oracle`, or raise LookupError."""
    examples = ExampleSet(values, is_boolean=value_type == "winner")
    variable_names = parse_variable_names(names, examples.shape) if values else ()
    if len(values) < MIN_EXAMPLE_COUNT:
        result = _SearchResult(None, needs_more_examples=True)
    else:
        # A search step takes longer for integer values than for Boolean ones.
        max_steps = _MAX_SEARCH_STEPS if examples.is_boolean else _MAX_SEARCH_STEPS * 2 // 3
        result = _find_best_fit(examples, max_steps)
    if result.fit is None:
        raise _make_no_formula_error(examples, result, variable_names)
    expression = _select_arithmetic_equivalent(examples, result.fit).expression
    solve = examples.compile_expression(expression)
    report = run_out_of_sample_test(solve, examples, oracle, where, value_type)
    return Formula(
        expression,
        examples.shape,
        len(values),
        names=" ".join(variable_names) or None,
        covers=describe_states(examples.states, examples.shape),
        letters="".join(sorted(collect_characters(examples.states))),
        tested=report.coverage_message,
        wrong=report.counterexample_message,
    )


def _make_no_formula_error(
    examples: ExampleSet, result: _SearchResult, variable_names: tuple[str, ...]
) -> LookupError:
    state_count = len(examples.rows)
    if state_count >= MIN_EXAMPLE_COUNT and len(examples.select_sample([])) < _MIN_SAMPLE_SIZE:
        size_limit = examples.describe_size_limit()
        hint = f"Smaller states might help: the search reads only {size_limit}."
    elif result.needs_more_examples:
        hint = "More states might help: these are too few to vouch for a longer formula."
    else:
        hint = "More states would help only if the values have a long period."
    if examples.rows and examples.shape is LIST:
        hint += (
            " If the items are piles that do not affect each other, tabulate one pile with "
            'value="grundy": the first player wins where the XOR of those values is not 0.'
        )
    message = f"no convincing formula was found for {format_count(state_count, 'state')}. {hint}"
    if examples.rows:
        message += f" {examples.summarize_values()}"
    if candidate := result.rejected_candidate or _find_unconstrained_candidate(examples):
        source = generate_source(candidate, examples.shape, variable_names).rstrip()
        message += f"\nThe best candidate is unconvincing, and may fit by chance:\n{source}"
    return LookupError(message)


def _find_unconstrained_candidate(examples: ExampleSet) -> Expression | None:
    """Search for an expression that matches every example, ignoring `compute_max_cost`."""
    sample_size = min(len(examples.rows), SAMPLE_ROW_COUNT)
    sample = list(filter(examples.is_within_size_limit, range(sample_size)))
    if not sample or examples.compute_max_cost() >= _MAX_SEARCH_COST:
        return None
    branches, _ = _search_sample(
        examples, sample, max_cost=_MAX_SEARCH_COST, max_steps=_MAX_UNCONSTRAINED_STEPS
    )
    if not branches:
        return None
    expression = _build_expression(branches)
    return expression if expression and examples.is_matched_by(expression) else None


def _select_arithmetic_equivalent(examples: ExampleSet, fit: Fit) -> Fit:
    """Return a purely arithmetic fit that agrees with `fit` out of sample too, or else `fit`."""
    if type(examples.shape) is not int or not has_any_operator(fit.expression, OPAQUE_OPERATORS):
        return fit
    max_cost = min(fit.cost + _MAX_ARITHMETIC_EXTRA_COST, examples.compute_max_cost())
    result = _run_cegis(examples, max_cost, _MAX_ARITHMETIC_STEPS, NON_ARITHMETIC_OPERATORS)
    if result.fit is None:
        return fit
    solve_original = examples.compile_expression(fit.expression)
    solve_arithmetic = examples.compile_expression(result.fit.expression)
    is_equivalent = all(
        try_evaluate(solve_original, state) == try_evaluate(solve_arithmetic, state)
        for generate_states in examples.state_generator.strategies
        for state in generate_states()
    )
    return result.fit if is_equivalent else fit


def _find_best_fit(examples: ExampleSet, max_steps: int) -> _SearchResult:
    """Try the pattern fits for the shape of `examples`, and then the general search."""
    max_cost = examples.compute_max_cost()
    pattern_fit = None
    if examples.shape == INTEGER:
        pattern_fit = fit_periodic_sequence(examples)
        has_simplest_fit = pattern_fit is not None and pattern_fit.is_simplest
        if not has_simplest_fit and (residue_fit := fit_residue_class(examples)):
            return _SearchResult(residue_fit)
    elif examples.shape is LIST or isinstance(examples.shape, int):
        component_steps = max_steps // _COMPONENT_STEP_DIVISOR
        pattern_fit = fit_nim_sum(
            examples, lambda grundy_examples: _find_best_fit(grundy_examples, component_steps).fit
        )
    if pattern_fit and pattern_fit.cost <= max_cost:
        if pattern_fit.is_simplest:
            return _SearchResult(pattern_fit)
        cheaper_fit = _run_cegis(examples, pattern_fit.cost - 1, _MAX_IMPROVEMENT_STEPS).fit
        return _SearchResult(cheaper_fit or pattern_fit)
    result = _run_cegis(examples, max_cost, max_steps)
    is_limited_by_cost = pattern_fit is not None or max_cost < _MAX_SEARCH_COST
    return _SearchResult(
        result.fit or fit_constant(examples),
        result.needs_more_examples or is_limited_by_cost,
        result.rejected_candidate,
    )


def _run_cegis(
    examples: ExampleSet, max_cost: int, max_steps: int, excluded_operators: Sequence[str] = ()
) -> _SearchResult:
    """Search a sample, add the examples that the result mismatches to the sample, and repeat."""
    counterexamples: list[int] = []
    used_steps = 0
    cost_limit = _MAX_LIST_SEARCH_COST if examples.shape is LIST else _MAX_SEARCH_COST
    for iteration in range(_MAX_ITERATIONS):
        sample = examples.select_sample(counterexamples)
        optional_count = sum(index < examples.max_special_cases for index in sample)
        if len(sample) - optional_count < _MIN_SAMPLE_SIZE:
            break
        branches, used_steps = _search_sample(
            examples,
            sample,
            max_cost=min(max(max_cost - iteration, 0), cost_limit),
            max_steps=max_steps,
            used_steps=used_steps,
            optional_count=optional_count,
            excluded_operators=excluded_operators,
        )
        if not branches:
            return _SearchResult(None)
        expression = _build_expression(branches)
        max_mismatches = optional_count + _COUNTEREXAMPLES_PER_ITERATION
        mismatches = list(itertools.islice(examples.find_mismatches(expression), max_mismatches))
        required_mismatches = [index for index in mismatches if index >= examples.max_special_cases]
        if not required_mismatches:
            candidate = examples.add_special_cases(expression, mismatches)
            if not examples.passes_mdl_test(branches) or _is_overfit_xor(examples, branches):
                return _SearchResult(None, needs_more_examples=True, rejected_candidate=candidate)
            return _SearchResult(Fit(candidate, sum(cost for _, _, cost in branches)))
        new_counterexamples = [
            index
            for index in required_mismatches
            if examples.is_within_size_limit(index) and index not in sample
        ]
        counterexamples += new_counterexamples
        if not new_counterexamples or _is_holdout_exhausted(examples, counterexamples):
            break
    return _SearchResult(None, needs_more_examples=True)


def _is_holdout_exhausted(examples: ExampleSet, counterexamples: list[int]) -> bool:
    """Return True if `counterexamples` includes over half of a holdout group of two or more."""
    return any(
        len(group) > 1 and 2 * len(group.intersection(counterexamples)) > len(group)
        for group in examples.holdout_groups
    )


def _search_sample(
    examples: ExampleSet,
    sample: list[int],
    *,
    max_cost: int,
    max_steps: int,
    used_steps: int = 0,
    optional_count: int = 0,
    excluded_operators: Sequence[str] = (),
) -> tuple[list[Branch], int]:
    """Run the native search on the rows whose indices are in `sample`.

    The formula may mismatch the last `optional_count` of them. Return its branches, which are empty
    if there is no formula, and the updated `used_steps`.
    """
    rows = [examples.rows[index] for index in sample]
    features = examples.features.evaluate([state for state, _ in rows], excluded_operators)
    native_branches, used_steps = find_formula(
        features.native_columns,
        [value for _, value in rows],
        examples.is_boolean,
        optional_count,
        (max_cost, excluded_operators),
        (used_steps, max_steps),
    )
    branches = [
        (inline_features(predicate, features), inline_features(result, features), cost)
        for predicate, result, cost in native_branches or ()
    ]
    return branches, used_steps


def _build_expression(branches: list[Branch]) -> Expression:
    return build_decision_list([(predicate, result) for predicate, result, _ in branches])


def _is_overfit_xor(examples: ExampleSet, branches: list[Branch]) -> bool:
    """Return True if `branches` do arithmetic on an XOR of small items.

    That acts as a hash function, and can match nearly any table. The only exemption is the XOR of
    the unmodified items in a formula of one branch, which has few degrees of freedom.
    """
    if not examples.is_boolean or examples.compute_max_magnitude() >= _SMALL_ITEM_LIMIT:
        return False
    xor_folds = set(iter_numeric_xor_folds(_build_expression(branches)))
    if len(branches) == 1:
        xor_folds.discard(("xor", "list", "x"))
    return bool(xor_folds)
