"""Measure the accuracy of `Table.guess` on games, and its false positives on random tables.

python tests/bench/guess_accuracy.py [games] [noise]
"""

import itertools
import random
import sys
import time
from collections import Counter
from dataclasses import replace

from contest_games import CONTEST
from holdout_games import HOLDOUT
from known_games import CLASSICS, TUNED_ON, TUNED_ON_LATER
from lastmove import Table

ALL_GAMES = CLASSICS | TUNED_ON | TUNED_ON_LATER | CONTEST | HOLDOUT
SMALL_TABLE_SIZE = 100
STATES_BY_SHAPE = {
    "integers": range(1000),
    "pairs": sorted(itertools.product(range(32), repeat=2), key=max),
    "lists": [s for length in (1, 2, 3, 4) for s in itertools.product(range(1, 6), repeat=length)],
}
# Trials per shape and density. A failed search on a large table takes seconds.
TRIAL_COUNT_BY_TABLE_SIZE = {24: 100, 48: 20, 96: 4, 400: 2}


def get_state_size(state):
    if isinstance(state, int):
        return state
    return (
        len(state)
        if isinstance(state, str)
        else sum(get_state_size(component) + 1 for component in state)
    )


def classify_guess(fixture):
    try:
        formula = fixture.guess()
    except LookupError:
        return "not found"
    has_warning = "# Wrong at" in repr(formula)
    if fixture.holds(formula):
        return "correct, with warning" if has_warning else "correct"
    return "incorrect, with warning" if has_warning else "incorrect, no warning"


def truncate_table(fixture):
    """Keep the `SMALL_TABLE_SIZE` smallest states, and test the formula on all states."""
    states = sorted(fixture.states, key=get_state_size)
    return replace(
        fixture, states=states[:SMALL_TABLE_SIZE], larger_states=[*states, *fixture.larger_states]
    )


def report_game_accuracy():
    for title, group in {
        "Classics": CLASSICS,
        "Tuning set": TUNED_ON | TUNED_ON_LATER | CONTEST,
        "Holdout": HOLDOUT,
        "All, from small tables": {
            name: truncate_table(fixture) for name, fixture in ALL_GAMES.items()
        },
    }.items():
        outcomes = Counter()
        for name, fixture in group.items():
            start, result = time.perf_counter(), classify_guess(fixture)
            outcomes[result] += 1
            print(f"  {name}: {result}, {time.perf_counter() - start:.1f} s", flush=True)
        print(f"{title}: {dict(outcomes)}")


def make_random_table(rng, states, density):
    """Mark at least two `states` as losing; a constant with one exception would fit just one."""
    losing_states = set(rng.sample(states, max(2, round(density * len(states)))))
    return Table(
        {state: "Bob" if state in losing_states else "Alice" for state in states}, "winner"
    )


def report_noise_fits():
    rng = random.Random(0)
    for table_size, trial_count in TRIAL_COUNT_BY_TABLE_SIZE.items():
        fit_count, max_seconds = 0, 0
        trials = [
            *itertools.product(STATES_BY_SHAPE.values(), (0.5, 0.1, 0.02), range(trial_count))
        ]
        for states, density, _ in trials:
            start = time.perf_counter()
            try:
                print(make_random_table(rng, states[:table_size], density).guess())
                fit_count += 1
            except LookupError:
                max_seconds = max(max_seconds, time.perf_counter() - start)
        print(
            f"{table_size} states: {fit_count} fits in {len(trials)} tables; "
            f"slowest {max_seconds:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    for section in sys.argv[1:] or ["games", "noise"]:
        {"games": report_game_accuracy, "noise": report_noise_fits}[section]()
