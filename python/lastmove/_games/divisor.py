"""Positions of the divisor game."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self, SupportsIndex

from lastmove import reference
from lastmove._base.players import Player, get_opponent
from lastmove._base.validation.scalars import convert_to_int
from lastmove._core import DivisorPosition, LimitError
from lastmove._games.position import BuiltInPosition, PositionAdapter
from lastmove._games.reference_rules import ReferenceRules
from lastmove._games.sums import MAX_POSITIONS, Summand


class Divisor(BuiltInPosition, Summand):
    """A position of the divisor game. A move takes a divisor x of n, below n, and leaves n - x.

    Args:
        n: An integer from 1 to 2**64 - 1. `length` and `line` go up to 10**8.
        turn: Who moves first, "Alice" or "Bob".

    Raises:
        TypeError, ValueError: n is not an integer, or is below 1.
        LimitError: n is 2**64 or more.

    >>> position = Divisor(24)
    >>> position.winner(), position.length(), position.play(3)
    ('Alice', 9, Divisor(21, turn='Bob'))
    """

    __slots__ = ("_core",)

    def __init__(self, n: SupportsIndex, *, turn: Player = "Alice") -> None:
        self._core = DivisorPosition(n, turn)

    @property
    def state(self) -> int:
        return self._core.n

    @property
    def turn(self) -> Player:
        return self._core.turn

    def winner(self) -> Player:
        return self._core.winner()

    def moves(self) -> Iterator[int]:
        """Yield the divisors of n below n, ascending. A move is the number that is taken.

        >>> list(Divisor(6).moves())
        [1, 2, 3]
        """
        return iter(self._core.moves())

    def play(self, move: SupportsIndex) -> Self:
        """Return the position after a move.

        Args:
            move: The number to take: a divisor of n, below n.

        Raises:
            IllegalMoveError: The move is not legal. The message names the broken rule.

        >>> Divisor(6).play(2)
        Divisor(4, turn='Bob')
        """
        next_n = self._core.play(convert_to_int(move, "move"))
        return type(self)(next_n, turn=get_opponent(self.turn))

    def winning_move(self) -> int | None:
        """Return 1 if the player to move wins, or else None. `line` may win faster.

        >>> Divisor(6).winning_move()
        1
        """
        return 1 if self.winner() == self.turn else None

    def length(self) -> int:
        return self._core.length()

    def line(self) -> Iterator[int]:
        return iter(self._core.line())

    def grundy(self) -> int:
        return self._core.grundy()

    def _make_adapter(self) -> _DivisorAdapter:
        return _DivisorAdapter(self)

    @classmethod
    def _make_reference_rules(cls) -> ReferenceRules:
        def moves(n: int) -> list[int]:
            assert n >= 1
            return reference._list_divisor_options(n)  # noqa: SLF001

        return ReferenceRules(cls, moves)


class _DivisorAdapter(PositionAdapter[Divisor]):
    state_prefix = "n = "

    def explain_outcome(self) -> str:
        n = self.position.state
        winner = self.position.winner()
        loser = get_opponent(winner)
        if n == 1:
            return f"{loser} is to move from 1, which has no smaller divisor to take."
        if n == 2:
            return f"{winner} should take 1 from 2. That leaves {loser} with 1 and no move."
        if winner == self.position.turn:
            return (
                f"{n} is even, so {winner} can take 1 and leave {n - 1}, which is odd. "
                f"An odd number has only odd divisors, so whatever {loser} takes, {winner} gets "
                f"an even number back. Taking 1 each time leaves {loser} with 1 and no move in the "
                "end. Any other odd divisor wins too, and may be faster."
            )
        return (
            f"{n} is odd, so it has only odd divisors, and whatever {loser} takes leaves an "
            f"even number: taking 1 leaves {n - 1}. {winner} can then take 1 each time, or "
            "another odd divisor, which may be faster. That always hands back an odd number, "
            f"until {loser} is left with 1 and no move."
        )

    def format_name(self, width: int) -> str:
        return f"Divisor({self.position.state})"

    def validate_search_size(self) -> None:
        if self.position.state > MAX_POSITIONS:
            raise LimitError(f"a sum's length is out of reach once an n is over {MAX_POSITIONS:,}")

    def describe_move(self, move: int) -> str:
        return f"take {move}"
