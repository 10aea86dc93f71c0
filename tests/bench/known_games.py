"""Games with known formulas, defined only by their rules, for testing `Table.guess`.

Each fixture has the `states` to tabulate, and `larger_states` for an out-of-sample test.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lastmove import Divisor, Game, Octal, Piles, Subtraction, Sum, table


@dataclass(frozen=True, eq=False)
class GameFixture:
    game: Callable
    states: Sequence
    larger_states: Sequence
    value: str = "winner"

    @functools.cache  # noqa: B019
    def guess(self):
        return table(self.game, self.states, value=self.value).guess()

    def holds(self, formula):
        expected = table(self.game, self.larger_states, value=self.value)
        return all(
            formula(s) == {"Alice": True, "Bob": False}.get(v, v) for s, v in expected.items()
        )


def make_integer_fixture(game, first, end, value="winner"):
    return GameFixture(game, range(first, end), range(end, 4 * end), value)


def make_pair_fixture(game, first_range, second_range, value="winner"):
    larger_states = (range(axis.start, 2 * axis.stop) for axis in (first_range, second_range))
    return GameFixture(
        game,
        [*itertools.product(first_range, second_range)],
        [*itertools.product(*larger_states)],
        value,
    )


def make_list_fixture(game, min_pile, max_pile, value="winner", max_length=4):
    def iter_states(length, upper_bound):
        return itertools.product(range(min_pile, upper_bound + 1), repeat=length)

    states = [
        state for length in range(1, max_length + 1) for state in iter_states(length, max_pile)
    ]
    larger_states = [
        *iter_states(1, 30),
        *iter_states(2, 13),
        *iter_states(3, 8),
        *iter_states(5, min_pile + 2),
        *iter_states(6, min_pile + 1),
    ]
    return GameFixture(game, states, larger_states, value)


def change(piles, index, delta):
    return (*piles[:index], piles[index] + delta, *piles[index + 1 :])


def make_multi_heap_game(game):
    return lambda piles: game(Sum(*piles))


def nim(piles):
    return (change(piles, i, -k) for i, pile in enumerate(piles) for k in range(1, pile + 1))


def stairs(piles):
    for i in range(1, len(piles)):
        yield from (change(change(piles, i, -k), i - 1, k) for k in range(1, piles[i] + 1))


def list_another_game_moves(piles):
    options = itertools.product(*({pile, max(pile - 1, 0)} for pile in piles))
    return (option for option in options if option != piles)


def list_wythoff_moves(state):
    a, b = state
    return [*nim(state), *((a - k, b - k) for k in range(1, min(a, b) + 1))]


def make_bounded_take_game(factor):
    """The first move takes fewer than n; each later one at most `factor` times the previous."""
    game = Game(lambda s: ((s[0] - k, min(factor * k, s[0] - k)) for k in range(1, s[1] + 1)))
    return lambda n: game((n, n - 1))


@functools.cache
def get_subtraction_game(*amounts):
    return Subtraction(amounts)


def make_take_l_to_r_position(state):
    n, low, high = state
    return get_subtraction_game(*range(low, high + 1))(n)


def list_range_states(heap_limit, max_amount):
    intervals = itertools.combinations_with_replacement(range(1, max_amount + 1), 2)
    return [(n, low, high) for low, high in intervals for n in range(heap_limit)]


def list_divisors(n):
    return [x for x in range(1, n + 1) if n % x == 0]


CLASSICS = {
    "divisor game": make_integer_fixture(Divisor, 1, 300),
    "divisor game, values": make_integer_fixture(Divisor, 1, 300, "grundy"),
    "piles game": make_list_fixture(Piles, 1, 5),
    "piles game, with empty piles": make_list_fixture(Piles, 0, 5),
    "take 1, 3 or 4": make_integer_fixture(get_subtraction_game(1, 3, 4), 0, 300),
    "misere divisor game": make_integer_fixture(
        Game(lambda n: [n - x for x in list_divisors(n)[:-1]], misere=True), 1, 300
    ),
    "Codeforces 1537D": make_integer_fixture(
        Game(lambda n: [n - x for x in list_divisors(n)[1:-1]]), 1, 600
    ),
    "Fibonacci Nim": make_integer_fixture(make_bounded_take_game(2), 1, 200),
    "Codeforces 1194D": make_pair_fixture(
        lambda s: get_subtraction_game(1, 2, s[1])(s[0]), range(60), range(3, 16)
    ),
    "Wythoff": make_pair_fixture(Game(list_wythoff_moves), range(30), range(30)),
    "take l to r, values": GameFixture(
        make_take_l_to_r_position, list_range_states(40, 6), list_range_states(90, 11), "grundy"
    ),
    "Nim": make_list_fixture(Game(nim), 1, 5),
    "misere Nim": make_list_fixture(Game(nim, misere=True), 1, 5),
    "CSES Stair Game": make_list_fixture(Game(stairs), 0, 4),
    "CSES Another Game": make_list_fixture(Game(list_another_game_moves), 1, 5),
    "Kayles, values": make_integer_fixture(Octal("0.77"), 0, 300, "grundy"),
}


def list_euclid_moves(state):
    a, b = sorted(state)
    return [(a, b - k * a) for k in range(1, b // a + 1)] if a else []


def list_number_game_moves(n):
    return [n - 1] * (n > 1) + [n // x for x in list_divisors(n)[1:] if x % 2]


def list_lasker_moves(n):
    return [*range(n), *(Sum(a, n - a) for a in range(1, n // 2 + 1))]


def list_sequential_nim_moves(piles):
    return [
        (remaining, *piles[1:]) if remaining else piles[1:]
        for remaining in range(piles[0] if piles else 0)
    ]


def list_stoned_game_moves(state):
    piles, last = state
    return [(change(piles, i, -1), i) for i, pile in enumerate(piles) if pile and i != last]


def list_take_two_give_one_moves(state):
    a, b = state
    return [
        *((a - 2 * k, b + k) for k in range(1, a // 2 + 1)),
        *((a + k, b - 2 * k) for k in range(1, b // 2 + 1)),
    ]


def list_knight_moves(state):
    steps = [(-2, 1), (-2, -1), (1, -2), (-1, -2)]
    return [(a, b) for i, j in steps if (a := state[0] + i) > 0 and (b := state[1] + j) > 0]


STONED_GAME = Game(list_stoned_game_moves)
TUNED_ON = {
    "Euclid's game": make_pair_fixture(Game(list_euclid_moves), range(1, 30), range(1, 30)),
    "Codeforces 1370C": make_integer_fixture(Game(list_number_game_moves), 1, 500),
    "Lasker's Nim, values": make_integer_fixture(Game(list_lasker_moves), 0, 200, "grundy"),
    "Codeforces 1382B": make_list_fixture(Game(list_sequential_nim_moves), 1, 4, max_length=5),
    "Codeforces 1396B": make_list_fixture(lambda piles: STONED_GAME((piles, -1)), 1, 5),
    "AtCoder ARC 072 D": make_pair_fixture(
        Game(list_take_two_give_one_moves), range(25), range(25)
    ),
    "HackerRank Chessboard Game": make_pair_fixture(
        Game(list_knight_moves), range(1, 25), range(1, 25)
    ),
    "take up to half, values": make_integer_fixture(
        Game(lambda n: range((n + 1) // 2, n)), 0, 300, "grundy"
    ),
    "take 1 to k, lengths": make_pair_fixture(
        lambda s: get_subtraction_game(*range(1, s[1] + 1))(s[0]), range(50), range(1, 10), "length"
    ),
    "CSES Nim Game II": make_list_fixture(
        make_multi_heap_game(get_subtraction_game(1, 2, 3)), 1, 9, max_length=3
    ),
}


def make_coin_ring_position(state):
    n, k = state
    row_game, first_options = Octal("0." + "7" * k), range(max(0, n - k), n)
    return Game(lambda s: first_options if s == "ring" else row_game(s).moves())("ring")


def list_empty_and_divide_moves(state):
    return [(k, kept_pile - k) for kept_pile in state for k in range(1, kept_pile)]


def list_swap_game_moves(piles):
    if not piles[0]:
        return []
    return [(piles[i], *piles[1:i], piles[0] - 1, *piles[i + 1 :]) for i in range(1, len(piles))]


def list_circle_game_moves(piles):
    return [(*piles[1:], remaining) for remaining in range(piles[0])]


def list_nimble_moves(coins):
    squares = (i for i, count in enumerate(coins) if count)
    return (change(change(coins, i, -1), j, 1) for i in squares for j in range(i))


def list_king_moves(state):
    a, b = state
    return [(a - i, b - j) for i, j in ((0, 1), (1, 0), (1, 1)) if i <= a and j <= b]


def list_moore_moves(piles):
    options = itertools.product(*(range(pile + 1) for pile in piles))
    return (option for option in options if 1 <= sum(map(int.__ne__, option, piles)) <= 2)


TUNED_ON_LATER = {
    "take at most the last take": make_integer_fixture(make_bounded_take_game(1), 1, 200),
    "take a coprime number, values": make_integer_fixture(
        Game(lambda n: [n - k for k in range(1, n + 1) if math.gcd(n, k) == 1]), 0, 300, "grundy"
    ),
    "divide by any divisor, values": make_integer_fixture(
        Game(lambda n: list_divisors(n)[:-1]), 1, 300, "grundy"
    ),
    "ring of coins, take up to k in a row": make_pair_fixture(
        make_coin_ring_position, range(1, 30), range(1, 9)
    ),
    "empty and divide, values": make_pair_fixture(
        Game(list_empty_and_divide_moves), range(1, 25), range(1, 25), "grundy"
    ),
    "king to the corner": make_pair_fixture(Game(list_king_moves), range(20), range(20)),
    "Codeforces 1747C": GameFixture(
        Game(list_swap_game_moves),
        [s for k in (2, 3, 4) for s in itertools.product(range(1, 6), repeat=k)],
        [*itertools.product(range(1, 9), repeat=3), *itertools.product(range(1, 4), repeat=5)],
    ),
    "Codeforces 1695B": make_list_fixture(Game(list_circle_game_moves), 1, 5),
    "Nimble": make_list_fixture(Game(list_nimble_moves), 0, 2, max_length=6),
    "Moore's Nim, from up to two piles": make_list_fixture(Game(list_moore_moves), 1, 5),
}
