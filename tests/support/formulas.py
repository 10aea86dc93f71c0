"""States and helpers shared by the synthesis and `Formula` tests."""

import itertools

from lastmove import Table
from support.states import list_tuples

LISTS = [s for length in range(4) for s in itertools.product(range(8), repeat=length)]
BIT_STRINGS = list(map("".join, list_tuples("01", range(1, 9))))
SHORT_LISTS = list_tuples(range(1, 5), range(2, 6))


def make_winner_table(states, is_win):
    return Table({state: "Alice" if is_win(state) else "Bob" for state in states}, "winner")


def load_solve_function(formula):
    namespace = {}
    exec(formula.source, namespace)
    return namespace["solve"]
