"""The base class of all positions, and the package-internal interface to them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar, cast

from lastmove._base.output.diff import format_diff, format_relative_to
from lastmove._base.output.formatting import MAX_STATE_WIDTH, Label, format_count, make_repr_label
from lastmove._base.players import Player
from lastmove._base.public_api import PublicClassMeta
from lastmove._core import LimitError, run_in_query_scope

if TYPE_CHECKING:
    from lastmove._display.graph import Graph

Component: TypeAlias = tuple[Callable[..., "Position"], Any]
"""A game and one of its states."""

# A state up to this many characters is easier to read in full than as a diff.
_MAX_UNDIFFED_STATE_WIDTH = 60
# A caption wider than this is replaced with a diff, if the diff is shorter.
_MAX_UNDIFFED_CAPTION_WIDTH = 28
_MAX_REPR_STATE_WIDTH = 2000

_Method = TypeVar("_Method", bound=Callable[[Any], Any])


def share_change_check(method: _Method) -> _Method:
    """Decorate `method` so that all of its queries share one change check of the rules' data."""

    @wraps(method)
    def run_method(self: Any) -> Any:
        return run_in_query_scope(method, self)

    return cast(_Method, run_method)


class Position(metaclass=PublicClassMeta):
    """A state of a game, and whose turn it is. It is immutable, hashable and comparable with `==`.

    Make one by calling a game. This class itself is for annotations and `isinstance`.

    >>> isinstance(Divisor(6), Position)
    True
    """

    __slots__ = ()

    @property
    @abstractmethod
    def state(self) -> Any:
        """The number, the tuple of piles, or your own value.

        >>> Divisor(6).state
        6
        """

    @property
    @abstractmethod
    def turn(self) -> Player:
        """Who is to move: "Alice" or "Bob".

        >>> Divisor(6).play(1).turn
        'Bob'
        """

    @abstractmethod
    def winner(self) -> Player | None:
        """Return who wins with perfect play, or None if neither player can force a win.

        Raises:
            LimitError: The search is too large.

        >>> Divisor(6).winner()
        'Alice'
        """

    @abstractmethod
    def moves(self) -> Iterator[Any]:
        """Yield the legal moves, each once.

        >>> list(Divisor(6).moves())
        [1, 2, 3]
        """

    @abstractmethod
    def play(self, move: Any) -> Self:
        """Return the position after a move.

        Args:
            move: One of `moves()`.

        Raises:
            IllegalMoveError: The move is not legal. The message names the broken rule.

        >>> Divisor(6).play(2)
        Divisor(4, turn='Bob')
        """

    @share_change_check
    def winning_move(self) -> Any:
        """Return a move that wins, or None if the player to move has none.

        Raises:
            LimitError: The search is too large.

        >>> Piles([2, 1, 1]).winning_move()
        (0, 0)
        """
        if self.winner() != self.turn:
            return None
        return self._make_adapter().find_best_move()

    @abstractmethod
    def length(self) -> int | None:
        """Return how many moves are left with perfect play, or None for a draw.

        The winner wins as fast as possible, and the loser loses as slowly as possible.

        Raises:
            LimitError: The search is too large.

        >>> Divisor(6).length()
        3
        """

    @abstractmethod
    def line(self) -> Iterator[Any]:
        """Yield the moves of the play that `length` counts.

        Ties go to the first of `moves()`. In a draw, it stops before a position would repeat.

        Raises:
            LimitError: The search is too large.

        >>> list(Divisor(6).line())
        [3, 1, 1]
        """

    @abstractmethod
    def grundy(self) -> int:
        """Return the Sprague-Grundy value. It is 0 where the player to move loses.

        Raises:
            ValueError: There is none, as in misere play. The message says why.
            LimitError: The search is too large.

        >>> Divisor(8).grundy()
        3
        """

    @share_change_check
    def explain(self) -> str:
        """Return a few plain sentences on who wins, why, and what to play.

        Raises:
            LimitError: The search is too large.

        >>> Divisor(2).explain()
        'Alice wins. Alice should take 1 from 2. That leaves Bob with 1 and no move.'
        """
        explanation = self._make_adapter().explain_outcome()
        winner = self.winner()
        outcome = f"{winner} wins." if winner else "Neither player can force a win: it is a draw."
        return f"{outcome} {explanation}"

    @share_change_check
    def graph(self) -> Graph:
        """Return a `Graph`: a picture of the play from here, truncated to a readable size.

        Raises:
            LimitError: The search is too large.

        >>> Divisor(6).graph()
        <Graph: show it in a notebook, or save its .svg>
        """
        from lastmove._display.graph import render_graph

        return render_graph(self)

    @share_change_check
    def _repr_html_(self) -> str:
        from lastmove._display.card import render_card_html

        return render_card_html(self)

    def __eq__(self, another: object) -> bool:
        if not isinstance(another, Position):
            return NotImplemented
        return self._make_equality_key() == another._make_equality_key()

    def __hash__(self) -> int:
        return hash(self._make_equality_key())

    def _make_equality_key(self) -> Hashable:
        return type(self), self.turn, self.state

    @abstractmethod
    def _make_adapter(self) -> PositionAdapter[Any]: ...


_Position = TypeVar("_Position", bound=Position)


class PositionAdapter(ABC, Generic[_Position]):
    """The game-independent interface to a position, for displays, reports and the CLI."""

    is_impartial = True
    """Whether the moves from a state are the same for both players."""
    state_prefix = ""
    """Text that is displayed before the state, such as `n = `."""
    index_note = ""
    """A sentence that explains the indices in move captions, or empty if they have none."""
    unsummable_reason = ""
    """Why XOR does not apply to a sum that contains this position, or empty if it does apply."""

    def __init__(self, position: _Position) -> None:
        self.position = position

    @abstractmethod
    def explain_outcome(self) -> str:
        """Return sentences that explain why the winner wins, and which move to play."""

    def get_components(self) -> Sequence[Component]:
        """Return the position's (game, state) pairs. There is one, unless it is a sum."""
        return [(type(self.position), self.position.state)]

    def validate_search_size(self) -> None:
        """Raise LimitError if the state's size alone rules out an exhaustive search."""
        return

    def format_label(self, width: int = MAX_STATE_WIDTH) -> Label:
        """Format the state in at most about `width` characters."""
        return make_repr_label(self.position.state, width)

    def format_name(self, width: int) -> str:
        """Return a noun phrase for the position, such as `the state 5`."""
        return f"the state {self.format_label(width).text}"

    def describe_move(self, move: Any) -> str:
        """Return a verb phrase for the legal `move`, such as `take 3`."""
        text, is_complete = make_repr_label(move, MAX_STATE_WIDTH)
        if not is_complete or len(text) > _MAX_UNDIFFED_STATE_WIDTH:
            diff = format_diff(self.position.state, move)
            if diff.is_complete and (len(diff.text) < len(text) or not is_complete):
                return f"change {diff.text}"
        return f"move to {text}"

    def format_move_caption(self, move: Any) -> str:
        """Return a short form of `describe_move`, for an edge of a graph."""
        description = self.describe_move(move).removeprefix("change ")
        if len(description) <= _MAX_UNDIFFED_CAPTION_WIDTH:
            return description
        diff = format_diff(self.position.state, self.apply_move(move).state)
        return min(description, diff.text, key=len)

    def format_relative_label(self, start: _Position) -> str:
        """Return a label that distinguishes this position from others reachable from `start`."""
        return format_relative_to(self.position.state, start.state, "the start")

    def format_board_rows(self) -> list[str]:
        """Return the state as rows of text, or an empty list if it is not a board."""
        return []

    def is_game_over(self) -> bool:
        """Return whether `over` ends the game here. Having no legal move does not count."""
        return False

    def can_end_in_a_draw(self) -> bool:
        """For a drawn position, return whether `line()` ends the game instead of cycling."""
        return False

    def apply_move(self, move: Any) -> Position:
        """Return the position after `move`. Unlike `play`, this may assume that it is legal."""
        return self.position.play(move)

    def compute_winner_with_timeout(self, timeout_seconds: float) -> Player | None:
        """Return the winner, or raise SearchTimeoutError after `timeout_seconds`.

        The timeout never interrupts a call of the user's rule.
        """
        return self.position.winner()

    def compute_winner_after(self, move: Any) -> Player | None:
        return self.apply_move(move).winner()

    def find_move_to_grundy_value(self, value: int) -> Any:
        """Return the first move to a position whose Grundy value is `value`, or None."""
        moves = self.position.moves()
        return next((move for move in moves if self.apply_move(move).grundy() == value), None)

    def classify_legal_moves(self) -> tuple[Mapping[Player | None, Iterable[Any]], bool]:
        """Return legal moves grouped by the winner after them, and whether all are included."""
        return self.group_moves_by_winner(self.position.moves()), True

    def group_moves_by_winner(self, moves: Iterable[Any]) -> dict[Player | None, list[Any]]:
        groups: dict[Player | None, list[Any]] = {}
        for move in moves:
            groups.setdefault(self.compute_winner_after(move), []).append(move)
        return groups

    def find_principal_variation(self) -> Iterator[Any] | None:
        """Return `line()`, or None if the search for `length()` exceeds a limit."""
        try:
            return self.position.line()
        except LimitError:
            return None

    def find_outcome_preserving_move(self) -> Any:
        """Return the first move that does not change the winner, or None."""
        winner = self.position.winner()
        moves = self.position.moves()
        return next((move for move in moves if self.compute_winner_after(move) == winner), None)

    def find_best_move(self) -> Any:
        """Return the first move of the principal variation, or None if there is no move.

        If that search exceeds a limit, return an outcome-preserving move instead.
        """
        line = self.find_principal_variation()
        if line is None:
            return self.find_outcome_preserving_move()
        return next(line, None)

    def format_principal_variation_heading(self) -> str:
        """Return the heading that is printed above the principal variation."""
        length = format_count(self.position.length() or 0, "move")
        return f"Best play (winner hurries, loser stalls) lasts {length}:"

    def get_leading_piles(self, max_count: int) -> tuple[Sequence[int], int]:
        """Return the first `max_count` piles and the total pile count, for a bar chart.

        A state that is not drawn as bars has no piles.
        """
        return (), 0


def make_adapter(position: Position) -> PositionAdapter[Any]:
    return position._make_adapter()  # noqa: SLF001


class BuiltInPosition(Position):
    """A position whose class is its game: it is constructed by `Class(state, turn=turn)`."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any]]:
        # Only public names go into a pickle, so that every later release can load it.
        game: Callable[..., Self] = type(self)
        if self.turn != "Alice":
            game = partial(game, turn=self.turn)
        return game, (self._get_pickled_state(),)

    def _get_pickled_state(self) -> Any:
        return self.state

    def __repr__(self) -> str:
        turn_argument = "" if self.turn == "Alice" else f", turn={self.turn!r}"
        label = self._make_adapter().format_label(_MAX_REPR_STATE_WIDTH)
        return f"{type(self).__name__}({label.text}{turn_argument})"


def convert_stop_iteration(stop_iteration: StopIteration) -> RuntimeError:
    """Convert a rule's StopIteration, which would silently end an internal loop."""
    error = RuntimeError("the rule raised StopIteration")
    error.__notes__ = getattr(stop_iteration, "__notes__", [])
    return error
