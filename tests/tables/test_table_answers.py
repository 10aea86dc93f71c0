"""`table` of a function that returns winners or scores instead of positions."""

import pickle

import pytest

from lastmove import table


def test_table_stores_winners_or_scores_returned_by_function():
    assert dict(table(lambda a, b: a > b, [(1, 0), (0, 1)])) == {(1, 0): "Alice", (0, 1): "Bob"}
    scores = table(lambda n: n // 2, range(99))
    assert repr(pickle.loads(pickle.dumps(scores))).startswith("Score of 99 states.")
    assert scores.guess()(1001) == 500
    assert list(table(list.pop, [[1, 2]])) == [(1, 2)]
    with pytest.raises(TypeError, match="a score for the state 1 and a winner for the state 0"):
        table(lambda n: n or True, range(2))
    with pytest.raises(TypeError, match="game gave None for the state 0"):
        table(lambda n: None, range(2))
