"""Positions whose length requires a search, which may exceed a limit even if `winner()` works."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from lastmove._base.output.formatting import format_count
from lastmove._base.players import Player, get_opponent
from lastmove._core import LimitError, run_in_query_scope
from lastmove._games.position import Position, PositionAdapter, make_adapter, share_change_check


class SearchedPosition(Position):
    __slots__ = ()

    @share_change_check
    def length(self) -> int | None:
        return self._make_adapter().compute_game_length(use_reduced_limits=False)

    def line(self) -> Iterator[Any]:
        self.length()  # Raise any error from this call, not from the first `next()`.
        return _prefetch_moves(_iter_principal_variation(self))

    @abstractmethod
    def _make_adapter(self) -> "SearchedPositionAdapter[Any]": ...


_Position = TypeVar("_Position", bound=SearchedPosition)


class SearchedPositionAdapter(PositionAdapter[_Position]):
    has_over = False
    """Whether the game has an `over` function."""

    @abstractmethod
    def compute_game_length(self, use_reduced_limits: bool) -> int | None:
        """Return the position's `length()`.

        With `use_reduced_limits`, a search that visits many sums raises LimitError early.
        """

    @cached_property
    def can_compute_length(self) -> bool:
        try:
            self.compute_game_length(use_reduced_limits=True)
        except LimitError:
            return False
        return True

    def find_principal_variation(self) -> Iterator[Any] | None:
        return self.position.line() if self.can_compute_length else None

    def classify_legal_moves(self) -> tuple[Mapping[Player | None, Iterable[Any]], bool]:
        if self.can_compute_length:
            return super().classify_legal_moves()
        return self.classify_leading_moves(0)

    def classify_leading_moves(
        self, max_count: int
    ) -> tuple[Mapping[Player | None, Iterable[Any]], bool]:
        """Like `classify_legal_moves`, but evaluate only the first `max_count` moves.

        If none of them preserves the outcome, add one that does. In a lost position all moves lose,
        so all are returned without evaluation.
        """
        position = self.position
        winner = self.position.winner()
        if winner == get_opponent(position.turn):
            return {winner: position.moves()}, True
        leading_moves = list(itertools.islice(position.moves(), max_count + 1))
        groups = self.group_moves_by_winner(leading_moves[:max_count])
        if leading_moves and winner not in groups:
            groups[winner] = [self.find_outcome_preserving_move()]
        return groups, len(leading_moves) <= max_count

    def explain_outcome(self) -> str:
        # Compute the length before the winner: if that search succeeds, it solves both.
        position = self.position
        state = self.format_label().text
        can_compute_length = self.can_compute_length
        winner = position.winner()
        mover = position.turn
        move = self.find_best_move()
        if self.is_game_over():
            outcome = f"a win for {winner}" if winner else "a draw"
            return f"The game is over at {state}: it has ended in {outcome}."
        if move is None:
            outcome = "wins under the misere rule" if winner == mover else "loses"
            return f"{mover} has no move from {state}; whoever has none {outcome}."
        best_move = self.describe_move(move)
        if not can_compute_length:
            if winner == get_opponent(mover):
                conclusion = f"every move of {mover}'s loses"
            else:
                effect = "wins" if winner else "keeps the draw"
                conclusion = f"{mover} can {best_move}, which {effect}"
            return (
                f"A search from {state} proved that {conclusion}. There are too many plays to "
                "search them all, so their lengths are left out, and so is which move is best."
            )
        moves_by_winner = self.group_moves_by_winner(position.moves())
        nouns_by_winner = {
            mover: "winning move",
            None: "drawing move",
            get_opponent(mover): "losing move",
        }
        move_counts = " and ".join(
            format_count(len(moves_by_winner[player]), noun)
            for player, noun in nouns_by_winner.items()
            if player in moves_by_winner
        )
        if (length := position.length()) is None:
            draw_description = self._describe_draw()
            hint = f"{mover} should {best_move}. With best play on both sides, {draw_description}."
        else:
            objective = "The fastest win" if winner == mover else "The slowest loss"
            duration = format_count(length, "move")
            hint = f"{objective} is to {best_move}; with best play the game lasts {duration}."
        return f"A search of every play from {state} found that {mover} has {move_counts}. {hint}"

    def can_end_in_a_draw(self) -> bool:
        if not self.has_over:
            return False
        position: Position = self.position
        for move in position.line():
            position = make_adapter(position).apply_move(move)
        return make_adapter(position).is_game_over()

    def _describe_draw(self) -> str:
        if self.can_end_in_a_draw():
            length = sum(1 for _ in self.position.line())
            return f"the game can end in a draw after {format_count(length, 'move')}"
        return "play can go round for ever" if self.has_over else "the game never ends"


def _prefetch_moves(moves: Iterator[Any]) -> Iterator[Any]:
    """Yield `moves`, reading them in batches of doubling size, with one query per batch.

    A change check of the rules' data can cost more than many moves.
    """
    batch_size = 1
    while batch := run_in_query_scope(list[Any], itertools.islice(moves, batch_size)):
        yield from batch
        batch_size *= 2


def _iter_principal_variation(position: Position) -> Iterator[Any]:
    remaining_length = position.length()
    visited_keys = {_make_repetition_key(position)} if remaining_length is None else set()
    winner = position.winner()
    while remaining_length != 0:
        adapter = make_adapter(position)
        if remaining_length is not None:
            remaining_length -= 1
        for move in position.moves():
            position = adapter.apply_move(move)
            # Compare winners first: detecting a draw is cheaper than computing a length.
            if position.winner() == winner and (
                winner is None or position.length() == remaining_length
            ):
                break
        else:
            if winner is None and position is adapter.position:
                return  # There is no move, so the game has ended in a draw.
            name = adapter.format_name(60)
            raise ValueError(f"the rule gave other moves than before for {name}")
        if remaining_length is None:
            if (key := _make_repetition_key(position)) in visited_keys:
                return
            visited_keys.add(key)
        yield move


def _make_repetition_key(position: Position) -> tuple[Any, ...]:
    """Return the turn and the components in which either player can still move.

    Finished components can accumulate during a cycle, and would hide the repetition.
    """
    return position.turn, *(
        (game, state)
        for game, state in make_adapter(position).get_components()
        if any(next(game(state, turn=turn).moves(), None) is not None for turn in ("Alice", "Bob"))
    )
