"""Evaluates many states per call, without constructing their positions."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from lastmove._base.analysis.purity import is_pure_iterator
from lastmove._core import start_case
from lastmove._games.oracle import Oracle
from lastmove._games.position import convert_stop_iteration

EvaluatedBatch: TypeAlias = tuple[list[Any], list[Any]]
"""A list of states, and the list of their values."""
BatchEvaluator: TypeAlias = Callable[[list[Any], list[Any]], float | None]
"""`evaluate(states, values)` appends the value of each state to `values`. It may stop after any
state. It may return its fixed overhead per call, in seconds."""

_MAX_BATCH_SIZE = 4096
_GROWTH_FACTOR = 16
# Batches grow only while they take less than this, so that a progress bar keeps updating.
_TARGET_BATCH_SECONDS = 0.02
# If the evaluator reports a fixed overhead per call, increase the batch size to amortise it.
_STATES_PER_OVERHEAD_SECOND = 100_000_000
_MAX_AMORTIZING_BATCH_SIZE = 1_000_000
# The number of objects that purity analysis may visit. It grows with each query and its overhead,
# so that the analysis costs no more than the unbatched queries so far.
_INITIAL_OBJECT_BUDGET = 1000
_OBJECTS_PER_QUERY = 4
_OBJECTS_PER_SECOND = 1_000_000


def get_batch_evaluator(game: Any, states: Iterable[Any], value_type: str) -> BatchEvaluator | None:
    """Return an evaluator for `evaluate_in_batches`, or None if `game` has none for these inputs.

    Do not call the evaluator directly.
    """
    hook = getattr(type(game), "_get_batch_evaluator", None)
    return hook(game, states, value_type) if hook else None


def evaluate_in_batches(
    evaluate: BatchEvaluator,
    states: Iterator[Any],
    oracle: Oracle,
    peeked_states: Iterable[Any] = (),
) -> Iterator[EvaluatedBatch]:
    """Yield the values of `peeked_states` and then of `states`, in batches.

    Batches have size 1 until the iterator `states` is proved pure. `oracle` is used only to
    annotate an error.
    """
    is_pure = None
    object_budget = float(_INITIAL_OBJECT_BUDGET)
    retry_budget = object_budget
    evaluated_count = 0
    batch_size = 1
    batch = list(peeked_states)
    while batch := batch or list(itertools.islice(states, batch_size)):
        start_case()
        start_time = time.monotonic()
        values: list[Any] = []
        try:
            overhead_seconds = evaluate(batch, values) or 0
        except Exception as error:
            evaluation_error = error
            break
        yield batch[: len(values)], values
        del batch[: len(values)]
        evaluated_count += len(values)
        is_within_target = time.monotonic() - start_time < _TARGET_BATCH_SECONDS
        object_budget += _OBJECTS_PER_QUERY + overhead_seconds * _OBJECTS_PER_SECOND
        if is_pure is None and object_budget >= retry_budget:
            is_pure = is_pure_iterator(states, object_budget)
            retry_budget = 2 * object_budget
        if not is_pure:
            continue
        if is_within_target:
            batch_size = min(_GROWTH_FACTOR * batch_size, _MAX_BATCH_SIZE)
        else:
            batch_size = max(batch_size // _GROWTH_FACTOR, 1)
        amortizing_size = int(overhead_seconds * _STATES_PER_OVERHEAD_SECOND)
        batch_size = max(batch_size, min(amortizing_size, _MAX_AMORTIZING_BATCH_SIZE))
    else:
        return
    failed_position = oracle.call_game(batch[len(values)], evaluated_count + len(values))
    oracle.add_state_note(evaluation_error, failed_position)
    if isinstance(evaluation_error, StopIteration):
        raise convert_stop_iteration(evaluation_error)
    raise evaluation_error
