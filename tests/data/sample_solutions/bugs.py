"""Incorrect solutions, each with its minimal failing case."""

import numpy as np

from lastmove import Divisor, Piles
from support.reference_solvers import compute_piles_winner


def with_sums(decide):
    return lambda a: a[0] >= 2 if len(a) == 1 else decide(sum(a), sum(a[::2]))


def in_32_bits(number):
    return (number + 2**31) % 2**32 - 2**31


SMALL_BUGS = {
    "no special case for one pile": (lambda a: compute_piles_winner([*a, 0]), Piles, (3,)),
    "one pile always wins": (lambda a: len(a) == 1 or compute_piles_winner(a), Piles, (1,)),
    "the wrong parity class": (
        with_sums(lambda s, f: s % 2 == 0 and (f + s // 2) % 2 == 0),
        Piles,
        (1, 1),
    ),
    "no test for an odd total": (with_sums(lambda s, f: (f + s // 2) % 2 == 1), Piles, (2, 1)),
    "only the total": (with_sums(lambda s, f: s % 4 == 0), Piles, (2, 2)),
    "sorting the piles": (lambda a: compute_piles_winner(sorted(a)), Piles, (1, 2, 1)),
    "dropping equal piles": (lambda a: compute_piles_winner(list(dict.fromkeys(a))), Piles, (2, 2)),
    "reading a second pile": (lambda a: a[1] and compute_piles_winner(a), Piles, (1,)),
    "forgetting to return": (lambda a: None, Piles, (1,)),
    "one wrong n": (lambda n: n % 2 == 0 and n != 738, Divisor, 738),
    "a table one too short": (lambda n: ([True, False] * 500)[n], Divisor, 1000),
    "odd for even": (lambda n: n % 2 == 1, Divisor, 1),
    "1 and 0 for bools": (lambda n: 1 - n % 2, Divisor, 1),
}

LARGE_BUGS = {
    "a fixed array": (
        lambda a: [0, *range(5000)][len(a)] * 0 or compute_piles_winner(a),
        (1,) * 5001,
    ),
    "only the first 64 piles": (lambda a: compute_piles_winner(a[:64]), (1,) * 64 + (2,)),
    "a lone pile kept in a byte": (
        lambda a: compute_piles_winner([a[0] % 256] if len(a) == 1 else a),
        (256,),
    ),
    "an overflow that turns negative": (
        with_sums(lambda s, f: s % 2 == 0 and np.fmod(in_32_bits(f + s // 2), 2) == 1),
        None,
    ),
}
