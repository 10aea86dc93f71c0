"""Games that are solved by searching user-supplied rules."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, SupportsIndex, TypeAlias

from lastmove._base.analysis.purity import reject_cached_generators
from lastmove._base.output.diff import format_board_rows
from lastmove._base.output.formatting import format_examples, format_repr
from lastmove._base.players import Player, get_opponent
from lastmove._base.public_api import PublicClassMeta
from lastmove._base.tracebacks import filter_traceback
from lastmove._base.validation.scalars import convert_to_limit
from lastmove._base.validation.signatures import validate_function
from lastmove._core import (
    IllegalMoveError,
    LimitError,
    RulePosition,
    Solver,
    Sum,
    normalize_state,
    validate_turn,
)
from lastmove._games.batch_evaluation import BatchEvaluator
from lastmove._games.position import Component, Position, convert_stop_iteration, make_adapter
from lastmove._games.reference_rules import ReferenceRules
from lastmove._games.searched_position import SearchedPosition, SearchedPositionAdapter
from lastmove._games.sums import (
    MAX_MOVES,
    MAX_POSITIONS,
    SingleGameSum,
    SumAdapter,
    Summand,
    SumPosition,
)

Rule: TypeAlias = Callable[[Any], Iterable[Hashable]]

_MAX_LIMIT = 2**32 - 2
_PREFETCHED_MOVE_COUNT = 10_000

# A game, its positions and their adapters access each other's private members.
# ruff: noqa: SLF001


class Game(metaclass=PublicClassMeta):
    """A game that is solved from your own rule. Call it with a state to get a position.

    A state is any hashable value but None. A `Sum` of states is a sum of games: a move is made
    in one of them. Play that can cycle forever is a draw. A search that exceeds a limit raises
    LimitError.

    Args:
        moves: `moves(state)` returns or yields the states that are reachable in one move.
        bob_moves: Bob's rule, if it differs. Then `moves` is Alice's alone.
        over: `over(state, turn)` ends the game by a condition. It returns None while play goes
            on, or else "Alice", "Bob" or "Draw".
        misere: Whether a player who cannot move wins. By default, that player loses.
        max_positions: The maximum number of positions that the game may store.
        max_moves: The maximum number of moves that it may store, and read in one search.
        watch: Whether to copy the data that the rules read, and check it for changes at each query.
            False saves that time and memory, but you must make a new Game, and new
            positions, whenever anything that `moves`, `bob_moves` or `over` reads changes.

    Raises:
        TypeError: A function takes the wrong arguments, or is a cached generator.
        ValueError: A limit is below 1.

    >>> take_two_or_three = Game(lambda n: [n - k for k in (2, 3) if k <= n])
    >>> take_two_or_three(10).winner(), take_two_or_three(12).winning_move()
    ('Bob', 10)
    """

    __slots__ = ("__weakref__", "_solver")
    _unwrapped_methods = ("__call__",)

    def __init__(
        self,
        moves: Rule,
        *,
        bob_moves: Rule | None = None,
        over: Callable[[Any, Player], str | None] | None = None,
        misere: bool = False,
        max_positions: SupportsIndex = MAX_POSITIONS,
        max_moves: SupportsIndex = MAX_MOVES,
        watch: bool = True,
    ) -> None:
        validate_function(moves, "moves", "state")
        if bob_moves is not None:
            validate_function(bob_moves, "bob_moves", "state")
        if over is not None:
            validate_function(over, "over", "state", "turn")
        if misere not in (True, False):
            raise TypeError(f"misere is {format_repr(misere)}, but it must be True or False")
        if not isinstance(watch, bool):
            raise TypeError(f"watch is {format_repr(watch)}, but it must be True or False")
        reject_cached_generators(moves, bob_moves, over)
        limits = (
            convert_to_limit(max_positions, "max_positions", _MAX_LIMIT),
            convert_to_limit(max_moves, "max_moves", _MAX_LIMIT),
        )
        watched = (moves, bob_moves, over) if watch else ()
        self._solver = Solver(moves, bob_moves, over, bool(misere), limits, watched, False)

    def __call__(self, state: Hashable, *, turn: Player = "Alice") -> GamePosition | SumPosition:
        """Return the position with this state. Nothing is searched until you query it.

        Args:
            state: A hashable value, or a `Sum` of states.
            turn: Who moves first, "Alice" or "Bob".

        Raises:
            TypeError, ValueError: The state is None or not hashable, or `turn` is no player.

        >>> Game(range)(3, turn="Bob").winner()
        'Bob'
        """
        try:
            if type(state) is not Sum:
                return GamePosition(self, self._solver, state, turn)
            if self._solver.has_over:
                raise ValueError(
                    f"state is {format_repr(state)}, but a Game with over= does not support sums: "
                    f"{self._solver.no_grundy_reason}"
                )
            components = tuple(zip(itertools.repeat(self), normalize_state(state)))
            return _GameSum(self, components, validate_turn(turn))
        except BaseException as error:
            filter_traceback(error)
            raise

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Game cannot be pickled or copied; make another from the same rules")

    def _get_batch_evaluator(self, states: Iterable[Any], value_type: str) -> BatchEvaluator | None:
        return (
            partial(self._solver.evaluate_batch, value_type)
            if has_default_game_call(self)
            else None
        )

    def _make_reference_rules(self) -> ReferenceRules:
        return ReferenceRules(self, *self._solver.rules, is_search_backed=True)


def has_default_game_call(game: object) -> bool:
    """Return whether `game` is a `Game` that does not override `__call__`.

    An override may expect states in another format.
    """
    return type(game).__call__ is Game.__call__


def find_unwatched_games(position: Position | None) -> set[Game]:
    """Return the games with watch=False that `position`, or a component of it, belongs to."""
    games = [game for game, _ in make_adapter(position).get_components()] if position else []
    return {game for game in games if isinstance(game, Game) and not game._solver.watched}


def clone_without_cache(game: Any) -> Any:
    """Return a copy of a `Game` that retains no search results, or any other `game` unchanged."""
    if not has_default_game_call(game):
        return game
    clone = Game.__new__(Game)
    clone._solver = game._solver.clone_without_cache()
    return clone


class GamePosition(RulePosition, SearchedPosition, Summand):
    """A position of a `Game`. A move is the next state."""

    __slots__ = ()

    def moves(self) -> Iterator[Any]:
        """Yield the states that the rule gives, each once. A move is the next state.

        >>> list(Game(range)(3).moves())
        [0, 1, 2]
        """
        with suppress(LimitError):  # A game at its limits can still list moves.
            if (cached_moves := self._solver.get_cached_moves(self.state, self.turn)) is not None:
                return iter(cached_moves)
        return self._generate_moves()

    def play(self, move: Hashable) -> GamePosition | SumPosition:  # type: ignore[override]
        """Return the position after a move.

        Args:
            move: The next state.

        Raises:
            IllegalMoveError: The move is not legal. The message names the broken rule.

        >>> Game(range)(3).play(1)
        <Game position 1, Bob to move>
        """
        try:
            requested = {move}
        except TypeError:  # An unhashable move matches no legal move.
            requested = set()
        moves = self.moves()
        # Exhaust a short iterator even if `move` comes early, so that the solver caches the moves.
        prefetched_moves = list(itertools.islice(moves, _PREFETCHED_MOVE_COUNT))
        for legal_move in itertools.chain(prefetched_moves, moves):
            if legal_move in requested:
                return self._make_adapter().apply_move(legal_move)
        if self._make_adapter().is_game_over():
            raise IllegalMoveError(f"{self.turn} cannot play {format_repr(move)}: the game is over")
        label = self._make_adapter().format_label()
        raise IllegalMoveError(
            f"{self.turn} cannot play {format_repr(move)}: it is not among the states that the "
            f"rules allow after {label.text}. A move is the next state, "
            f"{format_examples(prefetched_moves)}"
        )

    def length(self) -> int | None:
        return self._solver.compute_length(self.state, self.turn, False)

    def grundy(self) -> int:
        return self._solver.compute_grundy(self.state)

    def __repr__(self) -> str:
        return f"<Game position {self._make_adapter().format_label().text}, {self.turn} to move>"

    def __copy__(self) -> GamePosition:
        return self

    def __reduce__(self) -> NoReturn:
        self._game.__reduce__()

    def _generate_moves(self) -> Iterator[Any]:
        """Call the rule and yield each distinct move. Cache the moves once all have been read."""
        unique_moves: dict[Hashable, None] = {}
        try:
            reader = self._solver.generate_moves(self.state, self.turn)
            while (move := reader.read_next_state(len(unique_moves))) is not None:
                if move not in unique_moves:
                    unique_moves[move] = None
                    yield move
        except StopIteration as error:
            raise convert_stop_iteration(error) from error
        with suppress(LimitError):
            reader.cache_moves(list(unique_moves))

    def _make_equality_key(self) -> Hashable:
        return self._solver, self.turn, self.state

    def _make_adapter(self) -> _GameAdapter:
        return _GameAdapter(self, self._game, self._solver)


class _GameAdapter(SearchedPositionAdapter[GamePosition]):
    def __init__(self, position: GamePosition, game: Game, solver: Solver) -> None:
        self.position = position
        self._game = game
        self._solver = solver
        self.is_impartial = solver.is_impartial
        self.unsummable_reason = solver.no_grundy_reason
        self.has_over = solver.has_over

    def is_game_over(self) -> bool:
        return self._solver.is_over(self.position.state, self.position.turn)

    def compute_winner_with_timeout(self, timeout_seconds: float) -> Player | None:
        return self._solver.compute_winner(self.position.state, self.position.turn, timeout_seconds)

    def format_board_rows(self) -> list[str]:
        return format_board_rows(self.position.state)

    def get_components(self) -> list[Component]:
        return [(self._game, self.position.state)]

    def compute_game_length(self, use_reduced_limits: bool) -> int | None:
        return self._solver.compute_length(
            self.position.state, self.position.turn, use_reduced_limits
        )

    def apply_move(self, move: Hashable) -> GamePosition | SumPosition:
        # Bypass any override of `__call__`, which may expect states in another format.
        return Game.__call__(self._game, move, turn=get_opponent(self.position.turn))


class _GameSum(SingleGameSum):
    """A sum that the game's solver searches, with that game's rules and limits."""

    __slots__ = ()

    def grundy(self) -> int:
        if self._game._solver.no_grundy_reason:
            # This raises the solver's error, even for an empty sum.
            self._game._solver.compute_grundy(self.state)
        return super().grundy()

    def _prepare_search(self) -> tuple[Solver, Sum]:
        return self._game._solver, self.state

    def _make_limit_error(self, error: LimitError, has_cycle: bool) -> LimitError:
        return error

    def _make_adapter(self) -> SumAdapter:
        adapter = SumAdapter(self)
        adapter.is_impartial = self._game._solver.is_impartial
        adapter.unsummable_reason = self._game._solver.no_grundy_reason
        return adapter
