"""Reference implementations of the solvers: slow, and written directly from the definitions."""

import functools
import itertools

import numpy as np

from lastmove import Game, Sum

OPPONENT = {"Alice": "Bob", "Bob": "Alice"}


def compute_piles_winner(piles):
    """Return the winner by the first formula in docs/games.md, in pure Python."""
    if len(piles) == 1:
        return "Alice" if piles[0] >= 2 else "Bob"
    total, even_index_sum = sum(piles), sum(piles[::2])
    return "Alice" if total % 2 == 0 and (even_index_sum + total // 2) % 2 == 1 else "Bob"


@functools.cache
def find_perfect_play(rule, state, turn):
    """Return the winner and the line whose length the winner minimizes and the loser maximizes."""
    plays = []
    for move, successor in rule(state, turn).items():
        winner, line = find_perfect_play(rule, successor, OPPONENT[turn])
        plays.append((winner, (move, *line)))
    if winning_plays := [play for play in plays if play[0] == turn]:
        return min(winning_plays, key=lambda play: len(play[1]))
    return max(plays, key=lambda play: len(play[1]), default=(OPPONENT[turn], ()))


def solve_graph(graphs, misere, endings=None):
    """Map (state, turn) to (winner, length). Iteration k resolves the games of length k."""
    endings = endings or {}
    outcomes = {}
    for length in range(2 * len(graphs["Alice"]) + 1):
        new_outcomes = {}
        for turn, graph in graphs.items():
            for state, options in enumerate(graph):
                winners = [outcomes.get((option, OPPONENT[turn]), (None,))[0] for option in options]
                if (state, turn) in endings:
                    if endings[state, turn] != "Draw":
                        new_outcomes[state, turn] = endings[state, turn], 0
                elif turn in winners or (misere and not options):
                    new_outcomes[state, turn] = turn, length
                elif None not in winners:
                    new_outcomes[state, turn] = OPPONENT[turn], length
        outcomes = new_outcomes | outcomes
    return outcomes


def compute_grundy(graph, state, path=()):
    if state in path:
        raise ValueError("cycle")
    values = {compute_grundy(graph, option, (*path, state)) for option in set(graph[state])}
    return next(value for value in itertools.count() if value not in values)


def find_line(graphs, outcomes, state, turn):
    line, seen = [], set()
    while graphs[turn][state]:
        seen.add((state, turn))
        outcome = outcomes.get((state, turn))
        expected_outcome = outcome and (outcome[0], outcome[1] - 1)
        state = next(
            successor
            for successor in graphs[turn][state]
            if outcomes.get((successor, OPPONENT[turn])) == expected_outcome
        )
        turn = OPPONENT[turn]
        if (state, turn) in seen:
            break
        line.append(state)
    return line


def iter_sum_moves(rule, components):
    for i, component in enumerate(components):
        for move in dict.fromkeys(rule[component]):
            yield (i, move), (*components[:i], *Sum(move), *components[i + 1 :])


def solve_sum(rules, start, misere):
    states, graphs = [start], {"Alice": [], "Bob": []}
    index_by_state = {start: 0}
    for components in states:
        for turn, graph in graphs.items():
            graph.append([])
            for _, successor in iter_sum_moves(rules[turn], components):
                if successor not in index_by_state:
                    index_by_state[successor] = len(states)
                    states.append(successor)
                graph[-1].append(index_by_state[successor])
        if len(states) > 70:
            return None
    outcomes = solve_graph(graphs, misere)
    return {
        (components, turn): outcomes.get((index_by_state[components], turn), (None, None))
        for components in states
        for turn in OPPONENT
    }


def make_subtraction_game(amounts):
    return Game(lambda n: [n - k for k in sorted(set(amounts)) if k <= n])


def make_octal_game(code):
    def iter_moves(n):
        for taken, digit in enumerate(map(int, code.replace(".", "")[: n + 1])):
            remaining = n - taken
            if digit & (2 if remaining else 1):
                yield remaining
            if digit & 4:
                yield from (Sum(a, remaining - a) for a in range(1, remaining // 2 + 1))

    return Game(iter_moves)


def compute_octal_values(code, count):
    values = np.zeros(count, int)
    for n in range(1, count):
        seen = np.zeros(2 * values.max() + 2, bool)
        for taken, digit in enumerate(map(int, code.replace(".", "")[: n + 1])):
            remaining = n - taken
            seen[values[remaining]] |= bool(digit & (2 if remaining else 1))
            if digit & 4 and remaining:
                seen[values[1:remaining] ^ values[1:remaining][::-1]] = True
        values[n] = seen.argmin()
    return values.tolist()


def compute_subtraction_values(amounts, count):
    values = []
    for n in range(count):
        seen = {values[n - k] for k in amounts if k <= n}
        values.append(next(value for value in itertools.count() if value not in seen))
    return values
