"""Direct fits for four patterns: a constant, a residue class, a periodic sequence and a nim-sum."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from lastmove._base.periods import guess_value_period
from lastmove._tables.formula.expressions import Expression
from lastmove._tables.synthesis.examples import MAX_SPECIAL_CASES, MIN_EXAMPLE_COUNT, ExampleSet

# The limit on a period, on its special cases, and on the inferred Grundy values of a component.
_MAX_TABLE_ENTRIES = 500
# A Boolean period within both limits is marked `is_simplest`.
_MAX_SIMPLE_PERIOD = 16
_MAX_SIMPLE_SPECIAL_CASES = 4
# A residue class with this many examples is accepted, however large its modulus.
_MIN_RESIDUE_OCCURRENCES = 5
# The examples after the last special case must span this many times the widest gap between special
# cases, and this many periods.
_MIN_TAIL_GAPS = 7
_MIN_TAIL_PERIODS = 3
# Approximate description lengths, in bits.
_PERIOD_COST = 9
_SALTUS_COST = 8
_SPECIAL_CASE_COST = 8
_NIM_SUM_COST = 12


class Fit(NamedTuple):
    """An expression that matches every example, and its description length in bits."""

    expression: Expression
    cost: int
    is_simplest: bool = False
    """True if no cheaper expression would be more readable, so that none is searched for."""


def fit_constant(examples: ExampleSet) -> Fit | None:
    """Fit a single value, with special cases for a few of the smallest states."""
    _, constant = examples.rows[-1]
    mismatches = [index for index, (_, value) in enumerate(examples.rows) if value != constant]
    if len(mismatches) > MAX_SPECIAL_CASES:
        return None
    if max(mismatches, default=0) >= examples.small_state_count:
        return None
    expression = str(constant) if examples.is_boolean else constant
    cost = _SPECIAL_CASE_COST * len(mismatches)
    return Fit(examples.add_special_cases(expression, mismatches), cost)


def fit_residue_class(examples: ExampleSet) -> Fit | None:
    """Fit a Boolean table whose rarer value occurs exactly where `n % modulus == residue`."""
    rare_value, rare_count = examples.value_counts.most_common()[-1]
    if not examples.is_boolean or len(examples.value_counts) == 1:
        return None
    if rare_count < _MIN_RESIDUE_OCCURRENCES:
        return None
    rare_states = [state for state, value in examples.rows if value == rare_value]
    first_state = rare_states[0]
    rare_stride = math.gcd(*(state - first_state for state in rare_states))
    # A table with a stride, such as one of odd numbers, may omit members of the residue class.
    table_stride = math.gcd(*(state - first_state for state in examples.states))
    comparison = "==" if rare_value else "!="
    for modulus in (rare_stride // table_stride, rare_stride):
        expression = comparison, ("%", "n", modulus), first_state % modulus
        if examples.is_matched_by(expression):
            return Fit(expression, _PERIOD_COST + 2 * modulus.bit_length(), is_simplest=True)
    return None


def fit_periodic_sequence(examples: ExampleSet) -> Fit | None:
    """Fit consecutive integer states whose values are eventually periodic or arithmetic-periodic.

    In an arithmetic-periodic sequence, the values increase by a constant saltus in each period.
    """
    rows = examples.rows[: examples.training_count]
    first_state, _ = rows[0]
    if any(state != first_state + index for index, (state, _) in enumerate(rows)):
        return None
    values = [value for _, value in rows]
    periodicity = guess_value_period(values if examples.is_boolean else _list_differences(values))
    if not periodicity:
        return None
    _, period = periodicity
    if period > _MAX_TABLE_ENTRIES:
        return None
    saltus = values[-1] - values[-1 - period]
    entry_by_residue = {
        state % period: value - _compute_trend(state, period, saltus)
        for state, value in rows[-period:]
    }
    entries = [entry_by_residue[residue] for residue in range(period)]
    expression = _build_residue_lookup(entries, examples.is_boolean)
    if saltus:
        expression = _add_trend(expression, period, saltus)
    mismatches = list(itertools.islice(examples.find_mismatches(expression), _MAX_TABLE_ENTRIES))
    if len(mismatches) == _MAX_TABLE_ENTRIES:
        return None
    if not _has_long_matching_tail(examples, mismatches, period):
        return None
    entry_bits = max(1, (max(entries) - min(entries)).bit_length())
    cost = _PERIOD_COST + period.bit_length() + period * entry_bits
    cost += (_SPECIAL_CASE_COST + entry_bits) * len(mismatches)
    if saltus:
        cost += _SALTUS_COST
    is_simplest = (
        examples.is_boolean
        and period <= _MAX_SIMPLE_PERIOD
        and len(mismatches) <= _MAX_SIMPLE_SPECIAL_CASES
    )
    return Fit(examples.add_special_cases(expression, mismatches), cost, is_simplest)


def _list_differences(numbers: list[int]) -> list[int]:
    return [current - previous for previous, current in itertools.pairwise(numbers)]


def _build_residue_lookup(entries: list[int], is_boolean: bool) -> Expression:
    """Return an expression for `entries[n % len(entries)]`."""
    period = len(entries)
    if period == 1:
        return str(bool(entries[0])) if is_boolean else entries[0]
    residue = "%", "n", period
    if is_boolean:
        return "test_table", residue, *entries
    if entries == list(range(period)):
        return residue
    return "table", residue, *entries


def _compute_trend(state: int, period: int, saltus: int) -> int:
    """Return the value at `state` of the term that `_add_trend` adds."""
    if saltus % period == 0:
        return state * (saltus // period)
    return state // period * saltus


def _add_trend(lookup: Expression, period: int, saltus: int) -> Expression:
    """Return `lookup` plus a term that increases by `saltus` in each period."""
    trend: Expression
    if saltus % period == 0:
        trend = "n"
        factor = saltus // period
    else:
        trend = "//", "n", period
        factor = saltus
    if factor != 1:
        trend = "*", trend, factor
    # If `period` is 1, `lookup` is an integer constant.
    if period > 1 or lookup > 0:
        return "+", trend, lookup
    if lookup < 0:
        return "-", trend, -lookup
    return trend


def _has_long_matching_tail(examples: ExampleSet, mismatches: list[int], period: int) -> bool:
    """Return True if `mismatches` ends early enough to have stopped, not just become sparse."""
    widest_gap = max(_list_differences([-1, *mismatches]), default=0)
    tail_length = len(examples.rows) - 1 - max(mismatches, default=-1)
    # The training rows are three quarters of the table.
    half_table_length = examples.training_count * 2 // 3
    min_length = max(_MIN_TAIL_GAPS * widest_gap, _MIN_TAIL_PERIODS * period, half_table_length)
    return tail_length >= min_length


def fit_nim_sum(
    examples: ExampleSet, fit_component: Callable[[ExampleSet], Fit | None]
) -> Fit | None:
    """Fit the XOR of the Grundy values of the items of a state (the Sprague-Grundy theorem).

    `fit_component` fits a formula to the Grundy values of single items.
    """
    value_by_piles = {
        tuple(sorted(filter(None, state))): value
        for state, value in examples.rows[: examples.training_count]
    }
    grundy_values = {0: 0}
    if examples.is_boolean:
        grundy_values |= _infer_grundy_values(value_by_piles)
    else:
        grundy_values |= {
            piles[0]: value for piles, value in value_by_piles.items() if len(piles) == 1
        }
    if len(grundy_values) < MIN_EXAMPLE_COUNT:
        return None
    component_fit = fit_component(ExampleSet(grundy_values, is_boolean=False))
    if component_fit is None:
        return None
    expression = "each_wins" if examples.is_boolean else "each", component_fit.expression
    if not examples.is_matched_by(expression):
        return None
    return Fit(expression, component_fit.cost + _NIM_SUM_COST)


def _infer_grundy_values(is_win_by_piles: dict[tuple[int, ...], int]) -> dict[int, int]:
    """Return the Grundy values of the piles 1, 2, ..., as far as `is_win_by_piles` determines them.

    A pair of piles loses exactly if their Grundy values are equal, and Grundy values first occur in
    increasing order. So each pile is paired with the smallest pile of each known value.
    """
    grundy_values: dict[int, int] = {}
    smallest_pile_by_value = [0]
    for pile in range(1, _MAX_TABLE_ENTRIES):
        for value, other_pile in enumerate(smallest_pile_by_value):
            is_win = is_win_by_piles.get((other_pile, pile) if other_pile else (pile,))
            if is_win is None:
                return grundy_values
            if not is_win:
                grundy_values[pile] = value
                break
        else:
            grundy_values[pile] = len(smallest_pile_by_value)
            smallest_pile_by_value.append(pile)
    return grundy_values
