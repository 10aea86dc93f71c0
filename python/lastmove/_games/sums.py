"""Disjunctive sums of games: `Sum` states, and `+` on positions."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial, reduce
from typing import Any, SupportsIndex

from lastmove._base.output.diff import format_diff
from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player, get_opponent
from lastmove._base.validation.scalars import convert_to_int
from lastmove._core import IllegalMoveError, LimitError, NoGrundyError, Solver
from lastmove._core import Sum as Sum
from lastmove._games.position import (
    Component,
    Position,
    PositionAdapter,
    make_adapter,
    share_change_check,
)
from lastmove._games.searched_position import SearchedPosition, SearchedPositionAdapter

Sequence.register(Sum)

MAX_POSITIONS = 2_000_000
MAX_MOVES = 50_000_000
_MAX_DISPLAYED_VALUES = 12
_MAX_CLASSIFIED_MOVES = 200
_CYCLE_LIMIT_MESSAGE = (
    "play can cycle in a part of this sum, so XOR does not apply and the sum must be searched "
    f"whole; that stops at {MAX_POSITIONS:,} positions, at {MAX_MOVES:,} moves, at large heaps, "
    "and at the limits of each part's game"
)
_LENGTH_LIMIT_MESSAGE = (
    f"length() and line() search a sum whole, and this one takes more than {MAX_POSITIONS:,} "
    f"positions or {MAX_MOVES:,} moves, or than a part's game allows; winner(), grundy(), "
    "winning_move() and explain() do not need them"
)

# The sum classes and their adapter access each other's private members.
# ruff: noqa: SLF001


class Summand(Position):
    """A position that supports `+`."""

    __slots__ = ()

    def __add__(self, another: Position) -> SumPosition:
        """Return the sum of both positions. A move is made in one of them."""
        if not isinstance(another, Position):
            return NotImplemented
        for position in (self, another):
            if reason := make_adapter(position).unsummable_reason:
                name = make_adapter(position).format_name(60)
                raise ValueError(f"{name} cannot be added: {reason}, so XOR is wrong")
        if self.turn != another.turn:
            raise ValueError(
                f"positions with different turns cannot be added: {self.turn} and {another.turn}"
            )
        return _MixedSum([self, another], self.turn)

    def __radd__(self, zero: int) -> Position:
        """Accept 0 on the left, so that `sum(positions)` works."""
        return self if type(zero) is int and zero == 0 else NotImplemented


class SumPosition(SearchedPosition, Summand):
    """A sum of games. A move is (i, move): the index of a part, from 0, and a move in that part."""

    __slots__ = ("_turn",)

    def __init__(self, turn: Player) -> None:
        self._turn = turn

    @abstractmethod
    def _get_components(self) -> tuple[Component, ...]: ...

    @abstractmethod
    def _make_successor(
        self, components: tuple[Component, ...], moved_component: Position
    ) -> SumPosition:
        """Return a sum of this class with `components`, and the turn of `moved_component`."""

    @abstractmethod
    def _prepare_search(self) -> tuple[Solver, Sum]:
        """Return a solver that can search the sum as one game, and the state to pass to it."""

    @property
    def state(self) -> Sum:
        return Sum(*(state for _, state in self._get_components()))

    @property
    def turn(self) -> Player:
        return self._turn

    @share_change_check
    def winner(self) -> Player | None:
        try:
            return self._turn if self.grundy() else get_opponent(self._turn)
        except NoGrundyError:
            solver, search_state = self._prepare_search()
        try:
            return solver.compute_winner(search_state, self._turn)
        except LimitError as error:
            raise self._make_limit_error(error, has_cycle=True) from None

    def moves(self) -> Iterator[tuple[int, Any]]:
        """Yield each (i, move): the index of a part, and a move in that part.

        >>> list((Divisor(2) + Divisor(3)).moves())
        [(0, 1), (1, 1)]
        """
        for index, (game, state) in enumerate(self._get_components()):
            yield from ((index, move) for move in game(state, turn=self._turn).moves())

    def play(self, move: tuple[SupportsIndex, Any]) -> SumPosition:
        """Return the position after a move.

        Args:
            move: A pair (i, move). The result replaces part i.

        Raises:
            IllegalMoveError: The move is not legal. The message names the broken rule.

        >>> (Divisor(2) + Divisor(3)).play((1, 1)).state
        Sum(2, 2)
        """
        components = self._get_components()
        if (
            not isinstance(move, tuple | list)
            or len(move) != 2
            or not 0 <= (index := convert_to_int(move[0], "move[0]")) < len(components)
        ):
            raise IllegalMoveError(
                f"{self._turn} cannot play {format_repr(move)}: a move is a pair (i, move), "
                f"with i from 0 and below {len(components)}"
            )
        game, state = components[index]
        return self._replace_component(index, game(state, turn=self._turn).play(move[1]))

    @share_change_check
    def winning_move(self) -> tuple[int, Any] | None:
        """Return the first of `moves()` that wins, or None. It may not be the fastest.

        Raises:
            LimitError: The search is too large.

        >>> (Divisor(2) + Divisor(3)).winning_move()
        (0, 1)
        """
        if self.winner() != self._turn:
            return None
        move: tuple[int, Any] | None = self._make_adapter().find_outcome_preserving_move()
        return move

    @share_change_check
    def grundy(self) -> int:
        values = (game(state).grundy() for game, state in self._get_components())
        return reduce(operator.xor, values, 0)

    def __repr__(self) -> str:
        return f"<{self._make_adapter().format_label().text}, {self._turn} to move>"

    def __copy__(self) -> SumPosition:
        return self

    def _make_limit_error(self, error: LimitError, has_cycle: bool) -> LimitError:
        """Return the error to raise when the search of the entire sum raises `error`."""
        return LimitError(_CYCLE_LIMIT_MESSAGE if has_cycle else _LENGTH_LIMIT_MESSAGE)

    def _replace_component(self, index: int, moved_component: Position) -> SumPosition:
        components = self._get_components()
        replacements = make_adapter(moved_component).get_components()
        next_components = (*components[:index], *replacements, *components[index + 1 :])
        return self._make_successor(next_components, moved_component)

    def _make_equality_key(self) -> Hashable:
        return self._turn, self._get_components()

    def _make_adapter(self) -> SumAdapter:
        return SumAdapter(self)


class SingleGameSum(SumPosition):
    """The position that a game returns for a `Sum` of its states."""

    __slots__ = ("_components", "_game")

    def __init__(self, game: Any, components: tuple[Component, ...], turn: Player) -> None:
        super().__init__(turn)
        self._game = game
        self._components = components

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return partial(self._game, turn=self._turn), (self.state,)

    def _get_components(self) -> tuple[Component, ...]:
        return self._components

    def _make_successor(
        self, components: tuple[Component, ...], moved_component: Position
    ) -> SumPosition:
        return type(self)(self._game, components, moved_component.turn)

    def _make_equality_key(self) -> Hashable:
        return self._turn, self._components or self._game


class _MixedSum(SumPosition):
    """The result of `+`. Its operands are flattened lazily, so that `+` takes constant time."""

    __slots__ = ("_components", "_empty_sum_game", "_operands", "_sum_solver")

    def __init__(self, operands: Sequence[Position], turn: Player) -> None:
        super().__init__(turn)
        self._operands = operands
        self._components: tuple[Component, ...] = ()
        self._sum_solver: Solver | None = None
        self._empty_sum_game: Any = None
        """A game that contributed an empty sum. If None, there are at least two components."""

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        operands = [game(state, turn=self._turn) for game, state in self._get_components()]
        while len(operands) < 2:  # Only `+` constructs a `_MixedSum`, so pad to two operands.
            operands.append(self._empty_sum_game(Sum(), turn=self._turn))
        return sum, (operands,)

    def _get_components(self) -> tuple[Component, ...]:
        if pending := list(reversed(self._operands)):
            components: list[Component] = []
            while pending:
                operand = pending.pop()
                if isinstance(operand, _MixedSum) and (nested_operands := operand._operands):
                    pending += reversed(nested_operands)
                else:
                    components += make_adapter(operand).get_components()
                    self._record_empty_sum_game(operand)
            self._components = tuple(components)
            self._operands = ()
        return self._components

    def _record_empty_sum_game(self, operand: Position) -> None:
        if isinstance(operand, _MixedSum):
            self._empty_sum_game = self._empty_sum_game or operand._empty_sum_game
        elif isinstance(operand, SingleGameSum) and not operand._components:
            self._empty_sum_game = operand._game

    def _make_successor(
        self, components: tuple[Component, ...], moved_component: Position
    ) -> SumPosition:
        successor = _MixedSum((), moved_component.turn)
        successor._components = components
        successor._sum_solver = self._sum_solver
        successor._record_empty_sum_game(self)
        successor._record_empty_sum_game(moved_component)
        return successor

    def _prepare_search(self) -> tuple[Solver, Sum]:
        if self._sum_solver is None:
            self._sum_solver = make_sum_solver(game for game, _ in self._get_components())
        return self._sum_solver, Sum(*self._get_components())


def make_sum_solver(games: Iterable[Any]) -> Solver:
    """Return a solver for sums of (game, state) pairs, which watches `games` for changes."""
    watched = frozenset(game for game in games if hasattr(game, "_solver") and game._solver.watched)
    limits = (MAX_POSITIONS, MAX_MOVES)
    return Solver(_iter_component_successors, None, None, False, limits, watched, True)


def _iter_component_successors(component: Component) -> Iterator[Sum]:
    game, state = component
    adapter = make_adapter(game(state))
    adapter.validate_search_size()
    return (
        Sum(*make_adapter(adapter.apply_move(move)).get_components())
        for move in adapter.position.moves()
    )


class SumAdapter(SearchedPositionAdapter[SumPosition]):
    index_note = "Parts are numbered from 0."

    def get_components(self) -> Sequence[Component]:
        return self.position._get_components()

    def compute_game_length(self, use_reduced_limits: bool) -> int | None:
        for game, state in self.get_components():
            try:
                make_adapter(game(state)).validate_search_size()
            except LimitError:
                if use_reduced_limits or not self._has_cycle():
                    raise
                raise LimitError(_CYCLE_LIMIT_MESSAGE) from None
        solver, search_state = self.position._prepare_search()
        try:
            return solver.compute_length(search_state, self.position.turn, use_reduced_limits)
        except LimitError as error:
            has_cycle = not use_reduced_limits and self._has_cycle()
            raise self.position._make_limit_error(error, has_cycle) from None

    def _has_cycle(self) -> bool:
        with suppress(LimitError):
            return self._nim_sum is None
        return False

    def describe_move(self, move: tuple[int, Any]) -> str:
        index, component_move = move
        component = self._make_component_adapter(index)
        return f"{component.describe_move(component_move)} in part {index}"

    def format_move_caption(self, move: tuple[int, Any]) -> str:
        index, component_move = move
        component = self._make_component_adapter(index)
        diff = format_diff(component.position.state, component.apply_move(component_move).state)
        return f"part {index}: {diff.text}"

    def apply_move(self, move: tuple[int, Any]) -> Position:
        index, component_move = move
        component = self._make_component_adapter(index)
        return self.position._replace_component(index, component.apply_move(component_move))

    def compute_winner_after(self, move: tuple[int, Any]) -> Player | None:
        if (nim_sum := self._nim_sum) is None:
            return super().compute_winner_after(move)
        index, component_move = move
        component = self._make_component_adapter(index)
        mover = self.position.turn
        old_value = component.position.grundy()
        new_value = component.apply_move(component_move).grundy()
        return get_opponent(mover) if nim_sum ^ old_value ^ new_value else mover

    def find_outcome_preserving_move(self) -> Any:
        if not (nim_sum := self._nim_sum):
            return super().find_outcome_preserving_move()
        visited_components = set()
        for index, component in enumerate(self.get_components()):
            if component in visited_components:
                continue
            visited_components.add(component)
            adapter = self._make_component_adapter(index)
            target_value = adapter.position.grundy() ^ nim_sum
            if (move := adapter.find_move_to_grundy_value(target_value)) is not None:
                return index, move
        return None

    def classify_legal_moves(self) -> tuple[Mapping[Player | None, Iterable[Any]], bool]:
        if self._nim_sum is None:
            return super().classify_legal_moves()
        return self.classify_leading_moves(_MAX_CLASSIFIED_MOVES)

    def explain_outcome(self) -> str:
        if (nim_sum := self._nim_sum) is None:
            reason = self.unsummable_reason or "play can cycle"
            return f"XOR does not apply, since {reason}. {super().explain_outcome()}"
        mover = self.position.turn
        components = self.get_components()
        values = [str(game(state).grundy()) for game, state in components[:_MAX_DISPLAYED_VALUES]]
        if len(components) > _MAX_DISPLAYED_VALUES:
            values.append("...")
        expression = " ^ ".join(values) or "0"
        evidence = f"The XOR of the parts' Grundy values is {expression} = {nim_sum}."
        if not nim_sum:
            return (
                f"{evidence} {mover} cannot keep it 0, and {get_opponent(mover)} can always make "
                "it 0 again."
            )
        index, move = self.find_outcome_preserving_move()
        value = self._make_component_adapter(index).position.grundy()
        return (
            f"{evidence} {mover} should {self.describe_move((index, move))}, counted from 0. "
            f"That turns its value from {value} into {value ^ nim_sum}, and makes the XOR 0."
        )

    @cached_property
    def _nim_sum(self) -> int | None:
        """The XOR of the components' Grundy values, or None if a component has none."""
        try:
            return self.position.grundy()
        except NoGrundyError:
            return None

    def _make_component_adapter(self, index: int) -> PositionAdapter[Any]:
        game, state = self.get_components()[index]
        return make_adapter(game(state, turn=self.position.turn))
