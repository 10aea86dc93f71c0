"""Baselines: what a skilled user would write without lastmove. None validates its input."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import z3


def is_even(n):
    return n % 2 == 0


def find_winner_python(piles):
    return _find_winner_from_sums(len(piles), sum(piles), sum(piles[::2]))


def find_winner_numpy(piles):
    return _find_winner_from_sums(len(piles), int(piles.sum()), int(piles[::2].sum()))


def find_winner_numba(piles):
    return "Alice" if _is_alice_win_numba(piles) else "Bob"


def find_max_on_two_threads(piles):
    """A reference workload that measures the memory bandwidth of two cores."""
    with ThreadPoolExecutor(2) as pool:
        return max(pool.map(np.max, np.array_split(piles, 2)))


def _find_winner_from_sums(count, total, even_index_sum):
    alice_wins = (
        total >= 2 if count == 1 else total % 2 == 0 and (even_index_sum + total // 2) % 2 == 1
    )
    return "Alice" if alice_wins else "Bob"


@numba.njit(inline="always")
def _is_alice_win_numba(piles):
    total = even_index_sum = 0
    for i in range(len(piles)):
        total += piles[i]
        even_index_sum += piles[i] & ((i & 1) - 1)
    if len(piles) == 1:
        return total >= 2
    return ((total & 1) == 0) & (((even_index_sum + (total >> 1)) & 1) == 1)


@numba.njit
def solve_rows_numba(rows):
    verdicts = np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        verdicts[i] = _is_alice_win_numba(rows[i])
    return verdicts


@numba.njit
def solve_divisor_batch_numba(ns):
    verdicts = np.empty(len(ns), np.bool_)
    for i in range(len(ns)):
        verdicts[i] = (ns[i] & 1) == 0
    return verdicts


def solve_divisor_batch_numpy(ns):
    return (ns & 1) == 0


@numba.njit
def compute_divisor_lengths(max_n):
    """A segmented sieve over odd divisors; one of at least `width` leads to an earlier block."""
    lengths = np.zeros(max_n + 1, np.uint8)
    start = 2
    while start <= max_n:
        width = min(int(start**0.5), max_n + 1 - start)
        min_lengths, max_lengths = np.full(width, 255, np.uint8), np.zeros(width, np.uint8)
        for cofactor in range(2, (start + width) // width + 1):
            large_divisor = max(width, (start + cofactor - 1) // cofactor) | 1
            for n in range(large_divisor * cofactor, start + width, 2 * cofactor):
                option = lengths[n - large_divisor]
                min_lengths[n - start] = min(min_lengths[n - start], option)
                max_lengths[n - start] = max(max_lengths[n - start], option)
                large_divisor += 2
        small_divisors, counts = np.empty((width, 256), np.uint16), np.zeros(width, np.uint8)
        for divisor in range(1, width, 2):
            for offset in range(-start % divisor, width, divisor):
                small_divisors[offset, counts[offset]] = divisor
                counts[offset] += 1
        for offset in range(width):
            n, low, high = start + offset, min_lengths[offset], max_lengths[offset]
            for index in range(counts[offset]):
                option = lengths[n - small_divisors[offset, index]]
                low, high = min(low, option), max(high, option)
            lengths[n] = 1 + (high if n & 1 else low)
        start += width
    return lengths


@numba.njit
def compute_square_winners(max_n):
    wins = np.zeros(max_n + 1, np.bool_)
    for n in range(max_n + 1):
        k = 1
        while k * k <= n:
            if not wins[n - k * k]:
                wins[n] = True
                break
            k += 1
    return wins


@numba.njit
def compute_stick_winners(amounts, max_n):
    wins = np.zeros(max_n + 1, np.bool_)
    for n in range(max_n + 1):
        for k in amounts:
            if k <= n and not wins[n - k]:
                wins[n] = True
                break
    return wins


@numba.njit
def compute_square_values(max_n):
    values, seen = np.zeros(max_n + 1, np.int32), np.full(1024, -1, np.int32)
    for n in range(max_n + 1):
        k = 1
        while k * k <= n:
            seen[values[n - k * k]] = n
            k += 1
        while seen[values[n]] == n:
            values[n] += 1
    return values


@numba.njit
def compute_octal_values(digits, max_n):
    values, seen = np.zeros(max_n + 1, np.int32), np.full(1 << 16, -1, np.int32)
    for n in range(1, max_n + 1):
        for k in range(min(n + 1, len(digits))):
            remaining = n - k
            if digits[k] & (2 if remaining else 1):
                seen[values[remaining]] = n
            if digits[k] & 4:
                for a in range(1, remaining // 2 + 1):
                    seen[values[a] ^ values[remaining - a]] = n
        mex = 0
        while seen[mex] == n:
            mex += 1
        values[n] = mex
    return values


def make_memoized_solver(list_moves):
    @functools.cache
    def is_win(state):
        return any(not is_win(successor) for successor in list_moves(state))

    return is_win


def make_kayles_solver():
    @functools.cache
    def compute_grundy(n):
        return _compute_mex(
            {
                compute_grundy(i) ^ compute_grundy(n - k - i)
                for k in (1, 2)
                for i in range(n - k + 1)
            }
        )

    return compute_grundy


def make_grundys_game_solver():
    @functools.cache
    def compute_grundy(n):
        return _compute_mex(
            {compute_grundy(i) ^ compute_grundy(n - i) for i in range(1, (n + 1) // 2)}
        )

    return compute_grundy


def _compute_mex(values):
    mex = 0
    while mex in values:
        mex += 1
    return mex


def _is_valid(claim):
    solver = z3.Solver()
    solver.add(z3.Not(claim))
    return solver.check() == z3.unsat


def prove_take_1_3_or_4():
    def is_win(n):
        return z3.And(n % 7 != 0, n % 7 != 2)

    n = z3.Int("n")
    can_win = z3.Or([z3.And(k <= n, z3.Not(is_win(n - k))) for k in (1, 3, 4)])
    return _is_valid(z3.Implies(n >= 0, is_win(n) == can_win))


def prove_two_piles():
    a, b, k = z3.Ints("a b k")
    can_win = z3.Exists(k, z3.And(k >= 0, z3.Or(z3.And(k < a, k == b), z3.And(k < b, k == a))))
    return _is_valid(z3.Implies(z3.And(a >= 0, b >= 0), (a != b) == can_win))
