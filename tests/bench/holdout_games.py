"""The holdout set: twenty contest problems that `guess` must never be tuned on.

The rules are restated from memory of each statement, and were not picked for having a formula.
All expected values come from the game solver.
"""

import itertools

from contest_games import (
    list_arrays,
    list_removals,
    make_array_fixture,
    make_string_fixture,
    remove_at,
    sample_states,
)
from known_games import (
    GameFixture,
    change,
    list_divisors,
    make_integer_fixture,
    make_pair_fixture,
    nim,
)
from lastmove import Game


def make_triple_fixture(game, end):
    return GameFixture(
        game, list_arrays(range(1, end), [3]), sample_states(list_arrays(range(1, 2 * end), [3]))
    )


def make_parameterized_array_fixture(game, is_valid):
    def list_states(items, lengths, ks):
        return [(k, a) for a in list_arrays(items, lengths) for k in ks if is_valid(k, a)]

    larger_states = list_states(range(1, 8), range(1, 5), range(1, 7)) + list_states(
        range(1, 5), (5, 6), range(1, 7)
    )
    return GameFixture(
        game, list_states(range(1, 6), range(1, 5), range(1, 5)), sample_states(larger_states)
    )


def make_sorted_rule(list_moves):
    return lambda a: (tuple(sorted(b)) for b in list_moves(a))


def list_take_one_moves(a):
    return [change(a, i, -1) for i, x in enumerate(a) if x]


def list_one_or_all_piles_moves(a):
    yield from nim(a)
    yield from (tuple(x - k for x in a) for k in range(1, min(a) + 1))


def make_parity_position(case):
    k, cities = case
    game = Game(
        list_removals, over=lambda a, _: None if len(a) > k else ["Bob", "Alice"][sum(a) % 2]
    )
    return game(cities)


def list_cycle_split_moves(a):
    return [(*remove_at(a, i), p, x - p) for i, x in enumerate(a) for p in range(1, x // 2 + 1)]


def make_circle_position(case):
    d, k = case
    game = Game(lambda s: [t for t in (change(s, 0, k), change(s, 1, k)) if is_inside_circle(t, d)])
    return game((0, 0))


def is_inside_circle(point, radius):
    return point[0] ** 2 + point[1] ** 2 <= radius**2


def list_integer_game_moves(state):
    n, count = state
    return [(n - 1, count + 1), (n + 1, count + 1)]


def get_divisibility_outcome(state, turn):
    n, count = state
    if turn == "Bob" and n % 3 == 0:
        return "Alice"
    return "Bob" if count == 10 else None


def make_path_position(case):
    n, start = case

    def list_moves(state):
        node, previous = state
        return [
            (neighbor, node)
            for neighbor in (node - 1, node + 1)
            if 1 <= neighbor <= n and neighbor != previous
        ]

    return Game(list_moves)((start, 0))


def list_coin_game_moves(s):
    flip = str.maketrans("UD", "DU")
    for rest in (s[i + 1 :] + s[:i] for i, coin in enumerate(s) if coin == "U"):
        flipped = rest.translate(flip)
        yield rest if len(rest) < 2 else flipped[0] + rest[1:-1] + flipped[-1]


def list_apple_game_moves(state):
    k, a = state
    return [(k, tuple(sorted(b))) for b in list_take_one_moves(a) if max(b) - min(b) <= k]


def list_bags_then_nim_moves(state):
    bags, dishes = state
    if not bags:
        return [((), b) for b in make_sorted_rule(nim)(dishes)]
    index_pairs = itertools.product(range(len(bags)), range(len(dishes)))
    return [(remove_at(bags, i), tuple(sorted(change(dishes, j, bags[i])))) for i, j in index_pairs]


def make_take_multiple_position(case):
    n, a, b = case
    return Game(lambda n: range(n - a, -1, -a), bob_moves=lambda n: range(n - b, -1, -b))(n)


def make_take_up_to_position(case):
    n, a, b = case
    return Game(lambda n: range(max(n - a, 0), n), bob_moves=lambda n: range(max(n - b, 0), n))(n)


def list_fennec_moves(state):
    untouched, spare = state
    if untouched:
        yield from ((remove_at(untouched, i), spare + x - 1) for i, x in enumerate(untouched))
        yield from [(untouched, spare - 1)] if spare else []


def get_opponent(player):
    return "Alice" if player == "Bob" else "Bob"


def list_dividing_game_moves(a):
    return [(*remove_at(a, i), d) for i, x in enumerate(a) for d in list_divisors(x)[:-1]]


def list_take_by_index_moves(a):
    return [change(a, i, -i - 1) for i, x in enumerate(a) if x > i]


def list_digit_removal_moves(a):
    return [b for b in list_removals(a) if sum(b) % 3 == 0]


def list_take_and_share_moves(a):
    for i, x in enumerate(a):
        others = [y for y in remove_at(a, i) if y]
        for transfers in itertools.product(range(x), repeat=len(others)):
            updated = [y + transfer for y, transfer in zip(others, transfers, strict=True)]
            yield from ((*updated, remaining) for remaining in range(x - sum(transfers)))


def list_permutation_game_moves(a):
    return list_removals(a) if list(a) != sorted(a) else []


def list_permutations(lengths):
    return [p for n in lengths for p in itertools.permutations(range(1, n + 1))]


INTEGER_GAME = Game(list_integer_game_moves, over=get_divisibility_outcome)
DISHES_GAME = Game(list_bags_then_nim_moves)
FENNEC_GAME = Game(list_fennec_moves)
HOLDOUT = {
    "Codeforces 282D": GameFixture(
        Game(list_one_or_all_piles_moves),
        list_arrays(range(8), [3]),
        sample_states(list_arrays(range(16), [3])),
    ),
    "Codeforces 451A": make_pair_fixture(
        Game(lambda s: [(s[0] - 1, s[1] - 1)] if min(s) else []), range(1, 20), range(1, 20)
    ),
    "Codeforces 549C": make_parameterized_array_fixture(
        make_parity_position, lambda k, a: k <= len(a)
    ),
    "Codeforces 705B": make_array_fixture(Game(make_sorted_rule(list_cycle_split_moves))),
    "Codeforces 1451D": make_pair_fixture(make_circle_position, range(1, 30), range(1, 12)),
    "Codeforces 1899A": make_integer_fixture(lambda n: INTEGER_GAME((n, 0)), 1, 200),
    "Codeforces 1970C1": GameFixture(
        make_path_position,
        [(n, t) for n in range(2, 25) for t in range(1, n + 1)],
        [(n, t) for n in range(25, 50) for t in range(1, n + 1)],
    ),
    "Codeforces 1972B": make_string_fixture(Game(list_coin_game_moves), "UD", 9),
    "Codeforces 2107B": make_parameterized_array_fixture(
        Game(list_apple_game_moves), lambda k, a: len(a) > 1
    ),
    "AtCoder ABC 368 F": GameFixture(
        Game(make_sorted_rule(list_dividing_game_moves)),
        list_arrays(range(2, 13), (1, 2, 3)),
        sample_states(list_arrays(range(2, 33), (2, 3))),
    ),
    "AtCoder ARC 046 B": make_triple_fixture(make_take_up_to_position, 11),
    "AtCoder ARC 105 D": GameFixture(
        lambda a: DISHES_GAME((tuple(sorted(a)), (0,) * len(a))),
        list_arrays(range(1, 6), range(1, 5)),
        sample_states(list_arrays(range(1, 8), range(1, 5)))
        + sample_states(list_arrays(range(1, 4), (5, 6))),
    ),
    "AtCoder ARC 145 B": make_triple_fixture(make_take_multiple_position, 11),
    "AtCoder ARC 192 B": make_array_fixture(lambda a: FENNEC_GAME((tuple(sorted(a)), 0))),
    "CodeChef GAMEOFPILES1": make_array_fixture(
        Game(
            make_sorted_rule(list_take_one_moves),
            over=lambda a, turn: None if min(a) else get_opponent(turn),
        )
    ),
    "CodeChef RESN04": make_array_fixture(Game(list_take_by_index_moves)),
    "HackerRank Permutation Game": GameFixture(
        Game(list_permutation_game_moves),
        list_permutations(range(1, 7)),
        sample_states(list_permutations([7, 8])),
    ),
    "POJ 1740": GameFixture(
        Game(make_sorted_rule(list_take_and_share_moves)),
        list_arrays(range(1, 6), range(1, 5)),
        sample_states(list_arrays(range(1, 7), range(1, 5)))
        + sample_states(list_arrays(range(1, 4), (5, 6))),
    ),
    "SPOJ NGM": make_integer_fixture(
        Game(lambda n: [n - int(d) for d in str(n) if d != "0"]), 1, 300
    ),
    "UVa 11489": make_array_fixture(Game(list_digit_removal_moves)),
}
