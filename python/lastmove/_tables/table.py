"""`table`: one value for each of many states."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import length_hint
from typing import Any

from lastmove._base.answer_codecs import AnswerCodec, Value, WinnerOrScoreCodec, select_answer_codec
from lastmove._base.output.formatting import format_repr
from lastmove._base.output.progress import Progress
from lastmove._base.public_api import PublicClassMeta
from lastmove._base.tracebacks import hide_internal_frames
from lastmove._base.validation.signatures import (
    validate_case_function,
    wrap_unpacking_required_args,
)
from lastmove._core import invalidate_all_caches
from lastmove._display.table import render_table_html, render_table_text
from lastmove._games.batch_evaluation import evaluate_in_batches, get_batch_evaluator
from lastmove._games.oracle import Oracle
from lastmove._games.states import peek_states, to_hashable, validate_game_and_states
from lastmove._games.user_game import clone_without_cache
from lastmove._tables.formula.formula import Formula
from lastmove._tables.formula.shapes import make_type_template
from lastmove._tables.synthesis.out_of_sample import TableOracle
from lastmove._tables.synthesis.search import synthesize_formula


class Table(Mapping[Any, Any], metaclass=PublicClassMeta):
    """A read-only mapping from states to values, made by `table`. In a notebook it is a picture.

    Args:
        values: A mapping from each state to its value. A winner is "Alice", "Bob" or None.
        value: What the values are: "winner", "length", "grundy" or "score".

    >>> winners = table(Divisor, range(1, 4))
    >>> winners[2], dict(winners)
    ('Alice', {1: 'Bob', 2: 'Alice', 3: 'Bob'})
    """

    __slots__ = ("_oracle", "_value_type", "_values", "_warning")

    def __init__(self, values: Mapping[Any, Any], value: str) -> None:
        self._values = dict(values)
        self._value_type = value
        self._oracle: TableOracle | None = None
        self._warning = ""

    def __getitem__(self, state: Any) -> Any:
        return self._values[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def guess(
        self, *, names: str | None = None, where: Callable[..., object] | None = None
    ) -> Formula:
        """Return the simplest `Formula` that gives every value. A guess can be false.

        The formula is then tested against the game on larger states, for a second or two, in
        a copy of this process. Its text says how far, or names a state where the two differ.

        Args:
            names: Names for the parts of a tuple in the formula's source, such as "n k".
            where: A function of the state. The test tries only states for which it is true.

        Raises:
            LookupError: No formula is convincing. A few hundred states usually do.
            TypeError: The states are not integers, strings, lists of integers or tuples of those.
            ValueError: The table holds a draw, or `names` does not match the shape of the states.

        >>> table(Divisor, range(1, 101)).guess()
        def solve(n):
            return n % 2 == 0
        # Fits all 100 states: integers from 1 to 100.
        # ...
        """
        if self._warning:
            raise ValueError(f"a formula cannot give a draw. {self._warning}")
        if where is not None:
            validate_case_function(where, "where", "state")
            where = _wrap_where(where)
        return synthesize_formula(self._values, self._value_type, names, self._oracle, where)

    def __reduce__(self) -> tuple[type[Table], tuple[dict[Any, Any], str]]:
        return Table, (self._values, self._value_type)

    def __repr__(self) -> str:
        return render_table_text(self._values, self._value_type, self._warning)

    def _repr_html_(self) -> str:
        return render_table_html(self._values, self._value_type, self._warning)


@hide_internal_frames
def table(game: Callable[..., object], states: Iterable[Any], *, value: Value = "winner") -> Table:
    """Return a `Table` with the value of each state, with Alice to move.

    Args:
        game: A game, or a function of the state. The function may give a position. It may also
            give the answer itself: a bool, "Alice", "Bob", "Draw" or None, or an integer score.
        states: The states. Lists and arrays become tuples in the table's keys.
        value: What to query for each position: "winner", "length" or "grundy".

    Raises:
        TypeError: The function gave something that is no answer, or nothing but None.
        ValueError: A position has no such value.
        LimitError: A search passed the game's limits.

    >>> dict(table(Divisor, range(1, 5), value="length"))
    {1: 0, 2: 1, 3: 2, 4: 3}
    """
    answer_codec = select_answer_codec(value, WinnerOrScoreCodec())
    validate_game_and_states(game, states, "states")
    invalidate_all_caches()
    state_count = length_hint(states) or None
    batch_evaluator = get_batch_evaluator(game, states, value)
    remaining_states = iter(states)
    peeked_states, states = peek_states(remaining_states, 1)
    oracle = _make_oracle(game, answer_codec)
    # This copies the first state, so it must precede any call of `game`, which may mutate it.
    table_oracle = (
        _make_table_oracle(game, peeked_states[0], answer_codec) if peeked_states else None
    )
    values: dict[Any, Any] = {}
    none_states: list[Any] = []
    with Progress("Tabulating", "states", state_count) as progress:
        if batch_evaluator:
            batches = evaluate_in_batches(batch_evaluator, remaining_states, oracle, peeked_states)
            for batch_states, batch_values in batches:
                values.update(zip(batch_states, batch_values, strict=True))
                progress.advance(len(batch_states))
        else:
            for key, state_value in _evaluate_states(game, states, oracle, none_states):
                values[key] = state_value
                progress.advance(1)
    result = Table({}, _infer_value_type(values, value))
    result._values = values  # noqa: SLF001
    result._oracle = table_oracle  # noqa: SLF001
    result._warning = _format_none_warning(none_states[0]) if none_states else ""  # noqa: SLF001
    return result


def _wrap_where(where: Callable[..., object]) -> Callable[[Any], object]:
    """Wrap `where` to take one state. If it has several parameters, even a list is unpacked."""
    wrapper = wrap_unpacking_required_args(where, "where")
    if wrapper is where:
        return where
    return lambda state: wrapper(to_hashable(state))


def _make_oracle(game: Any, answer_codec: AnswerCodec) -> Oracle:
    return Oracle(wrap_unpacking_required_args(game, "game"), answer_codec, "states", "tabulating")


def _make_table_oracle(
    game: Any, first_state: Any, answer_codec: AnswerCodec
) -> TableOracle | None:
    if isinstance(first_state, Iterator) and not isinstance(game, type):
        return None  # `game` takes iterators, so it cannot be called with the table's keys.
    oracle = _make_oracle(clone_without_cache(game), answer_codec)

    def compute_value(state: Any) -> Any:
        if (result := oracle.call_game(state, None)) is None:
            # Treat None as a missing value, as from `dict.get`: a table with a draw has no formula.
            raise LookupError
        return oracle.resolve_answer(result, state, None).expected

    return TableOracle(compute_value, make_type_template(first_state))


def _evaluate_states(
    game: Any, states: Iterable[Any], oracle: Oracle, none_states: list[Any]
) -> Iterator[tuple[Any, Any]]:
    """Yield each key and value, and append to `none_states` the keys for which `game` gave None.

    None counts as a draw only if some other state has a winner. Otherwise raise TypeError.
    """
    has_winner = False
    for index, state in enumerate(states):
        uses_position_key = isinstance(game, type) or isinstance(state, Iterator)
        # Copy `state` before the call, which may mutate it.
        key = state if uses_position_key else to_hashable(state)
        result = oracle.call_game(state, index)
        position, expected, _ = oracle.resolve_answer(result, key, index)
        if result is None:
            none_states.append(key)
        has_winner = has_winner or type(expected) is str
        yield position.state if position and uses_position_key else key, expected
    if none_states and not has_winner:
        raise TypeError(
            f"game gave None for the state {format_repr(none_states[0], 60)}, and a winner for no "
            "state. Is a return missing?"
        )


def _format_none_warning(state: Any) -> str:
    return (
        f"Your function gave None for the state {format_repr(state, 60)}, which counts as a "
        'draw. Is a `return` missing? For a real draw, return "Draw".'
    )


def _infer_value_type(values: dict[Any, Any], requested_type: Value) -> str:
    """Return "score" if winners were requested but `values` are integers, else `requested_type`."""
    python_types = set(map(type, values.values()))
    if requested_type != "winner" or int not in python_types:
        return requested_type
    if len(python_types) > 1:
        score_states = [state for state, value in values.items() if type(value) is int]
        winner_states = [state for state, value in values.items() if type(value) is not int]
        raise TypeError(
            f"game gave a score for the state {format_repr(score_states[-1], 60)} and a winner "
            f"for the state {format_repr(winner_states[-1], 60)}, but a table holds one kind of "
            "answer"
        )
    return "score"
