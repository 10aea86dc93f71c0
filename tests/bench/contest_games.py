"""Twenty contest problems, whose small tables are prone to overfitting.

The rules are restated from memory of each statement, and were not picked for having a formula.
All expected values come from the game solver.
"""

import itertools
import math
import random
from collections import Counter
from functools import reduce
from operator import xor

from known_games import GameFixture, change, list_divisors, make_integer_fixture, make_pair_fixture
from lastmove import Game


def list_arrays(items, lengths):
    return [a for n in lengths for a in itertools.product(items, repeat=n)]


def list_strings(alphabet, lengths):
    return list(map("".join, list_arrays(alphabet, lengths)))


def sample_states(states):
    return random.Random(0).sample(states, min(len(states), 600))


def make_array_fixture(game, min_item=1, lengths=range(1, 5), larger_lengths=(5, 6)):
    larger_states = sample_states(list_arrays(range(min_item, 10), lengths)) + sample_states(
        list_arrays(range(min_item, 6), larger_lengths)
    )
    return GameFixture(game, list_arrays(range(min_item, min_item + 5), lengths), larger_states)


def make_string_fixture(game, alphabet, max_length, is_valid=bool):
    states = [s for s in list_strings(alphabet, range(1, max_length + 1)) if is_valid(s)]
    larger_states = [
        s for s in list_strings(alphabet, [max_length + 1, max_length + 2]) if is_valid(s)
    ]
    return GameFixture(game, states, sample_states(larger_states))


def remove_at(a, i):
    return a[:i] + a[i + 1 :]


def make_slice_removal_rule(is_removable):
    def list_moves(a):
        spans = itertools.combinations(range(len(a) + 1), 2)
        return [a[:i] + a[j:] for i, j in spans if is_removable(a[i:j])]

    return list_moves


def make_vowel_removal_rule(parity):
    return make_slice_removal_rule(lambda s: sum(letter in "aeiou" for letter in s) % 2 == parity)


def list_increasing_ends_moves(state):
    a, last = state
    return [(remove_at(a, i), a[i]) for i in {0, len(a) - 1} if a and a[i] > last]


def list_chip_game_moves(state):
    return [change(state, i, -k) for i in (0, 1) for k in range(1, state[i], 2)]


def list_everything_nim_moves(a):
    return [tuple(x - k for x in a if x > k) for k in range(1, min(a, default=0) + 1)]


def get_palindrome_outcome(s, turn):
    return turn if sum(count % 2 for count in Counter(s).values()) <= 1 else None


def list_thanos_nim_moves(a):
    for indices in itertools.combinations(range(len(a)), len(a) // 2):
        options = (range(x) if i in indices else [x] for i, x in enumerate(a))
        yield from (tuple(sorted(b)) for b in itertools.product(*options))


def list_distinct_piles_moves(a):
    options = (change(a, i, -1) for i, x in enumerate(a) if x)
    return [tuple(sorted(b)) for b in options if len(set(b)) == len(b)]


def list_ordinary_game_moves(s):
    return [remove_at(s, i) for i in range(1, len(s) - 1) if s[i - 1] != s[i + 1]]


def make_doubling_position(n):
    return Game(lambda x: [y for y in (2 * x, 2 * x + 1) if y <= n])(1)


def list_candy_piles_moves(a):
    return [remove_at(a, a.index(max(a))), tuple(x - 1 for x in a if x > 1)] if a else []


def list_decrementing_moves(a):
    options = (change(a, i, -1) for i, x in enumerate(a) if x > 1)
    return [tuple(sorted(x // math.gcd(*b) for x in b)) for b in options]


def make_parity_rule(weight):
    return lambda s: [(remove_at(s[0], i), (s[1] + x * weight) % 2) for i, x in enumerate(s[0])]


def remove_card_and_lower(a, x):
    remaining = [y for y in a if y >= x]
    remaining.remove(x)
    return tuple(remaining)


def list_removals(a):
    return [remove_at(a, i) for i in range(len(a))]


INCREASING_ENDS_GAME = Game(list_increasing_ends_moves)
EVEN_SUM_GAME = Game(
    make_parity_rule(1),
    bob_moves=make_parity_rule(0),
    over=lambda s, _: None if s[0] else ["Alice", "Bob"][s[1]],
)
DECREMENTING_FIXTURE = make_array_fixture(Game(list_decrementing_moves), lengths=range(2, 5))
CONTEST = {
    "Codeforces 150A": make_integer_fixture(
        Game(lambda n: list_divisors(n)[1:-1], misere=True), 1, 400
    ),
    "Codeforces 276B": make_string_fixture(
        Game(list_removals, over=get_palindrome_outcome), "abcd", 5
    ),
    "Codeforces 832A": make_pair_fixture(
        Game(lambda s: [(s[0] - s[1], s[1])] if s[0] >= s[1] else []), range(1, 50), range(1, 12)
    ),
    "Codeforces 841B": make_array_fixture(
        Game(
            make_slice_removal_rule(lambda a: sum(a) % 2 == 1),
            bob_moves=make_slice_removal_rule(lambda a: sum(a) % 2 == 0),
        )
    ),
    "Codeforces 914B": make_array_fixture(Game(lambda a: [remove_card_and_lower(a, x) for x in a])),
    "Codeforces 959A": make_integer_fixture(
        Game(lambda n: range(n - 2, -1, -2), bob_moves=lambda n: range(n - 1, -1, -2)), 1, 200
    ),
    "Codeforces 1104B": make_string_fixture(
        Game(make_slice_removal_rule(lambda s: s == s[0] * 2)), "abc", 6
    ),
    "Codeforces 1147C": make_array_fixture(
        Game(list_thanos_nim_moves), lengths=(2, 4), larger_lengths=(6,)
    ),
    "Codeforces 1191D": make_array_fixture(Game(list_distinct_piles_moves), min_item=0),
    "Codeforces 1600E": make_array_fixture(lambda a: INCREASING_ENDS_GAME((a, -1))),
    "Codeforces 1719A": make_pair_fixture(Game(list_chip_game_moves), range(1, 20), range(1, 20)),
    "Codeforces 1738C": make_array_fixture(
        lambda a: EVEN_SUM_GAME((a, 0)), lengths=range(1, 6), larger_lengths=(6, 7)
    ),
    "Codeforces 1919A": make_pair_fixture(
        Game(lambda s: [(b, a - 1) for a, b in (s, s[::-1]) if a]), range(1, 20), range(1, 20)
    ),
    "Codeforces 1965A": make_array_fixture(Game(list_everything_nim_moves)),
    "AtCoder ABC 027 C": make_integer_fixture(make_doubling_position, 1, 300),
    "AtCoder ABC 048 D": make_string_fixture(
        Game(list_ordinary_game_moves),
        "abc",
        8,
        lambda s: len(s) > 2 and all(map(str.__ne__, s, s[1:])),
    ),
    "AtCoder AGC 002 E": make_array_fixture(Game(list_candy_piles_moves, misere=True)),
    "AtCoder AGC 010 D": GameFixture(
        DECREMENTING_FIXTURE.game,
        [a for a in DECREMENTING_FIXTURE.states if math.gcd(*a) == 1],
        [a for a in DECREMENTING_FIXTURE.larger_states if math.gcd(*a) == 1],
    ),
    "LeetCode 810": make_array_fixture(
        Game(list_removals, over=lambda a, turn: None if reduce(xor, a, 0) else turn), min_item=0
    ),
    "LeetCode 3227": make_string_fixture(
        Game(make_vowel_removal_rule(1), bob_moves=make_vowel_removal_rule(0)), "abec", 5
    ),
}
