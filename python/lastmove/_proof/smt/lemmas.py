"""Linear lemmas about division by a variable, which is nonlinear and so hard for Z3."""

import itertools
from collections.abc import Iterator

from lastmove._proof.smt.smtlib import is_general_division
from lastmove._proof.smt.terms import (
    Term,
    iter_subterms,
    make_and,
    make_equal,
    make_implies,
    make_not,
    make_or,
    make_term,
)

_LEMMA_MODULI = (2, 3)


def generate_division_lemmas(condition: Term) -> Iterator[Term]:
    """Yield valid linear facts about each `a // b` and `a % b` in `condition` with a variable `b`.

    Yield nothing if `condition` has a quantifier.
    """
    nodes = list(iter_subterms(condition))
    if any(node.op == "exists" for node in nodes):
        return
    divisions = dict.fromkeys(node.operands for node in nodes if is_general_division(node))
    for dividend, divisor in divisions:
        facts = _make_division_facts(dividend, divisor)
        yield make_implies(divisor > 0, make_and(*facts))
    for (dividend, divisor), (other_dividend, other_divisor) in itertools.combinations(
        divisions, 2
    ):
        other_remainder = make_term("%", other_dividend, other_divisor)
        other_quotient = make_term("//", other_dividend, other_divisor)
        offset_facts = _generate_offset_facts(
            dividend, divisor, other_dividend, other_remainder, other_quotient
        )
        has_same_divisor = make_and(divisor > 0, make_equal(divisor, other_divisor))
        yield make_implies(has_same_divisor, make_and(*offset_facts))


def _make_division_facts(dividend: Term, divisor: Term) -> list[Term]:
    """Return facts about one division that hold if `divisor` is positive."""
    remainder = make_term("%", dividend, divisor)
    quotient = make_term("//", dividend, divisor)
    twice_divisor = make_term("*", 2, divisor)
    large_dividend_bounds = make_and(
        quotient >= 2, quotient <= dividend, remainder <= dividend - twice_divisor
    )
    facts = [
        remainder >= 0,
        remainder < divisor,
        *_generate_offset_facts(dividend, divisor, 0, 0, 0),
        make_implies(dividend >= twice_divisor, large_dividend_bounds),
        make_implies(make_equal(divisor, 1), make_equal(quotient, dividend)),
    ]
    for modulus in _LEMMA_MODULI:
        equals_constant_division = make_and(
            make_equal(remainder, make_term("%", dividend, modulus)),
            make_equal(quotient, make_term("//", dividend, modulus)),
        )
        facts.append(make_implies(make_equal(divisor, modulus), equals_constant_division))
        # A prime divides `divisor * quotient` exactly when it divides one of the factors.
        divides_factor = make_or(_is_multiple(divisor, modulus), _is_multiple(quotient, modulus))
        divides_product = _is_multiple(dividend - remainder, modulus)
        facts.append(make_not(make_term("xor", divides_factor, divides_product)))
    return facts


def _is_multiple(number: Term, modulus: int) -> Term:
    return make_equal(make_term("%", number, modulus), 0)


def _generate_offset_facts(
    dividend: Term, divisor: Term, base_dividend: Term, base_remainder: Term, base_quotient: Term
) -> Iterator[Term]:
    """Derive `divmod(dividend, divisor)` from `divmod(base_dividend, divisor)`.

    There is one fact for each case in which the quotients differ by at most 1.
    """
    shifted_remainder = base_remainder + dividend - base_dividend
    for quotient_offset in (-1, 0, 1):
        start = make_term("*", quotient_offset, divisor)
        result = make_and(
            make_equal(make_term("%", dividend, divisor), shifted_remainder - start),
            make_equal(make_term("//", dividend, divisor), base_quotient + quotient_offset),
        )
        is_in_range = make_and(shifted_remainder >= start, shifted_remainder < start + divisor)
        yield make_implies(is_in_range, result)
