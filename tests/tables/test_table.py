"""`table`: its arguments, keys, values and progress reports."""

import pickle
import re
import time
from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from lastmove import (
    Divisor,
    Game,
    LimitError,
    Piles,
    Table,
    table,
)


def test_table_is_read_only_mapping():
    winners = table(Divisor, np.array([3, 1, 2]))
    assert isinstance(winners, Table)
    assert isinstance(winners, Mapping)
    assert list(dict(winners).items()) == [(3, "Bob"), (1, "Bob"), (2, "Alice")]
    assert pd.Series(winners).to_dict() == winners == pickle.loads(pickle.dumps(winners))
    assert table(Piles, [[2, 1], [4]], value="length") == {(2, 1): 2, (4,): 1}
    assert table(Divisor, iter([8]), value="grundy") == {8: 3}
    with pytest.raises(TypeError):
        winners[1] = "Alice"


@pytest.mark.parametrize(
    ("arguments", "value", "error", "message"),
    [
        ((Divisor, [1]), "moves", ValueError, "value is 'moves'"),
        ((Divisor, [1, 0]), "winner", ValueError, "position of states[1]"),
        ((Divisor, 10), "winner", TypeError, "states is 10"),
        ((Divisor, range(10**30)), "winner", LimitError, "states has more than"),
        ((range(3), Divisor), "winner", TypeError, "game is range(0, 3)"),
        ((Piles, [[1]]), "grundy", ValueError, "while tabulating the state [1]"),
    ],
)
def test_table_rejects_invalid_arguments(arguments, value, error, message):
    with pytest.raises(error, match=re.escape(message)):
        table(*arguments, value=value)


def test_table_keys_are_input_states():
    def make_position(case):
        n, k = case
        return Game(lambda n: range(max(0, n - k), n))(n)

    assert table(make_position, [(3, 2), [3, 4]]) == {(3, 2): "Bob", (3, 4): "Alice"}
    assert table(lambda n: Piles([n, 0]), [2, 4]) == {2: "Alice", 4: "Bob"}
    assert list(table(lambda a: Piles(a), [np.ones(2, int), iter([3])])) == [(1, 1), (3,)]


def test_table_keys_unhashable_object_by_its_fields():
    cases = [SimpleNamespace(n=2), SimpleNamespace(n=3)]
    winners = table(lambda case: Divisor(case.n), cases)
    assert winners == {frozenset({("n", 2)}): "Alice", frozenset({("n", 3)}): "Bob"}


def test_table_of_function_accepts_draws():
    answers = [True, "Draw", None, "Bob"]
    assert list(table(answers.__getitem__, range(4)).values()) == ["Alice", None, None, "Bob"]
    assert dict(table(lambda n: "Draw", [1])) == {1: None}
    with pytest.raises(TypeError, match="game gave None for the state 0"):
        table(lambda n: n or None, range(3))


def test_table_reports_progress_in_smaller_batches_when_rules_slow_down(monkeypatch):
    counts = []
    monkeypatch.setattr(
        "lastmove._base.output.progress.Progress.advance", lambda _, n: counts.append(n)
    )
    table(Game(lambda n: time.sleep(0.02 * (n >= 5000)) or []), range(5000 + 40))
    assert sum(counts) == 5040
    assert counts[-1] < 40
