"""Positions of the piles game."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set, Sized
from typing import NoReturn, Self, SupportsIndex

from lastmove import reference
from lastmove._base.output.formatting import MAX_STATE_WIDTH, Label, format_count, format_repr
from lastmove._base.players import Player
from lastmove._base.validation.scalars import convert_to_int
from lastmove._core import IllegalMoveError, PilesPosition
from lastmove._games.position import BuiltInPosition, PositionAdapter
from lastmove._games.reference_rules import ReferenceRules
from lastmove._games.sums import Summand

_MAX_DISPLAYED_CHANGES = 6
# Larger states are pickled as an array, because a tuple would take five times the memory.
_MAX_PICKLED_TUPLE_LENGTH = 1000


class Piles(BuiltInPosition, Summand):
    """A position of the piles game. A move is a pair of indices (i, j), counted from 0.

    Alice removes a stone at each of two indices of the same parity, which may be one index.
    Bob moves a stone from i to j, which differ in parity. Every method is fast at any size.

    Args:
        piles: The number of stones in each pile.
        turn: Who moves first, "Alice" or "Bob".

    Raises:
        TypeError, ValueError: There are no piles, or one is negative or not an integer.
        LimitError: There are over 10**7 piles, or their total is 2**64 or more.

    >>> position = Piles([2, 1, 1])
    >>> position.winner(), list(position.moves()), position.play((0, 2))
    ('Alice', [(0, 0), (0, 2)], Piles([1, 1, 0], turn='Bob'))
    """

    __slots__ = ("_core", "_state")

    def __init__(self, piles: Iterable[SupportsIndex], *, turn: Player = "Alice") -> None:
        self._core = PilesPosition(piles, turn)

    @property
    def state(self) -> tuple[int, ...]:
        if not hasattr(self, "_state"):
            self._state = _unpack_leading_piles(self._core, self._core.pile_count)
        return self._state

    @property
    def turn(self) -> Player:
        return self._core.turn

    def winner(self) -> Player:
        return self._core.winner()

    def moves(self) -> Iterator[tuple[int, int]]:
        """Yield the legal pairs of indices (i, j), ascending. Alice's have i <= j.

        >>> list(Piles([2, 1, 1]).moves())
        [(0, 0), (0, 2)]
        """
        return self._core.moves()

    def play(self, move: Iterable[SupportsIndex]) -> Self:
        """Return the position after a move.

        Args:
            move: A pair of indices (i, j), from 0. Alice takes a stone at each. Bob moves a
                stone from i to j.

        Raises:
            IllegalMoveError: The move is not legal. The message names the broken rule.

        >>> Piles([2, 1, 1]).play((0, 2))
        Piles([1, 1, 0], turn='Bob')
        """
        if not _is_pair(move):
            raise IllegalMoveError(
                f"{self.turn} cannot play {format_repr(move)}: a move is a pair of indices (i, j)"
            )
        i, j = move
        successor = object.__new__(type(self))
        indices = (convert_to_int(i, "move[0]"), convert_to_int(j, "move[1]"))
        successor._core = self._core.play(indices)
        return successor

    def length(self) -> int:
        return self._core.length()

    def line(self) -> Iterator[tuple[int, int]]:
        return self._core.line()

    def grundy(self) -> NoReturn:
        raise ValueError("there is no Grundy value: Alice and Bob have unequal moves")

    def _get_pickled_state(self) -> Iterable[int]:
        pile_count = self._core.pile_count
        if pile_count <= _MAX_PICKLED_TUPLE_LENGTH:
            return self.state
        return array("Q", self._core.pack_first_piles(pile_count))

    def _make_equality_key(self) -> Hashable:
        return self._core

    def _make_adapter(self) -> _PilesAdapter:
        return _PilesAdapter(self, self._core)

    @classmethod
    def _make_reference_rules(cls) -> ReferenceRules:
        def moves(piles: tuple[int, ...], turn: Player) -> list[tuple[int, ...]]:
            assert min(piles) >= 0
            return [after for _, (after, _) in reference._iter_piles_moves(piles, turn)]  # noqa: SLF001

        return ReferenceRules(cls, lambda s: moves(s, "Alice"), lambda s: moves(s, "Bob"))


class _PilesAdapter(PositionAdapter[Piles]):
    is_impartial = False
    unsummable_reason = "Alice and Bob have unequal moves"
    index_note = "Moves name piles by their index, from 0."

    def __init__(self, position: Piles, core: PilesPosition) -> None:
        super().__init__(position)
        self._core = core
        self._turn = core.turn

    def explain_outcome(self) -> str:
        if (first_move := next(self._core.moves(), None)) is None:
            return self._explain_winner()
        return (
            f"{self._explain_winner()} No choice matters: every play lasts "
            f"{format_count(self._core.length(), 'move')}. "
            f"{self._turn} can play {first_move}: {self.describe_move(first_move)}."
        )

    def _explain_winner(self) -> str:
        stone_count = self._core.stone_count
        stones = format_count(stone_count, "stone")
        if stone_count == 0:
            return f"There are no stones, so {self._turn} cannot move."
        if self._core.pile_count == 1:
            if self._turn == "Bob":
                return f"There is one pile, of {stones}, so Bob has nowhere to move a stone."
            if stone_count == 1:
                return "There is only 1 stone, and Alice needs two to move."
            return f"There is one pile, of {stones}. Alice takes two, and Bob can never move."
        if stone_count % 2 == 1:
            return (
                f"The piles hold {stones}, an odd number. Alice removes two at a time and Bob "
                "removes none, so he can always move, and she is stuck with the last one."
            )
        even_sum = self._core.sum_even_indexed_piles()
        alice_wins = self._core.winner() == "Alice"
        parity = "odd" if alice_wins else "even"
        half_count = stone_count // 2
        invariant = f"F + S/2 = {even_sum:,} + {half_count:,} = {even_sum + half_count:,}"
        premise = f"{invariant} is {parity}"
        if self._turn == "Bob":
            premise = f"{invariant} now, and any move of Bob's changes F by 1 and makes it {parity}"
        conclusion = "the same parity: she takes both, and Bob has nothing to move"
        if not alice_wins:
            conclusion = "different parity, where she cannot take them"
        return (
            f"The piles hold S = {stones}, with F = {even_sum:,} at the even indices (0, 2, 4...). "
            f"{premise}. Each round lowers S/2 by 1 and changes F by an odd number, so that sum is "
            f"{parity} on all of Alice's turns. She therefore finds the last two stones at "
            f"indices of {conclusion}."
        )

    def format_label(self, width: int = MAX_STATE_WIDTH) -> Label:
        text = str(list(_unpack_leading_piles(self._core, width)))
        if len(text) <= width:
            return Label(text)
        prefix = text[: min(width, 80) - 4]
        visible_text = prefix.rpartition(", ")[0] or text.partition(", ")[0].rstrip("]")
        omitted_count = self._core.pile_count - visible_text.count(",") - 1
        if not omitted_count:
            return Label(text)
        return Label(f"{visible_text}, ... {omitted_count:,} more]", is_complete=False)

    def format_relative_label(self, start: Piles) -> str:
        label, is_complete = self.format_label()
        if is_complete:
            return label
        changes = self._core.find_differing_piles(start._core, _MAX_DISPLAYED_CHANGES + 1)  # noqa: SLF001
        if not changes:
            return label
        # Truncated labels would be identical, so list the piles that differ from `start`.
        change_labels = [f"[{index}]={pile}" for index, pile in changes[:_MAX_DISPLAYED_CHANGES]]
        if len(changes) > _MAX_DISPLAYED_CHANGES:
            change_labels.append("...")
        return " ".join(["the start, but", *change_labels])

    def format_move_caption(self, move: tuple[int, int]) -> str:
        return ("take from {} and {}" if self._turn == "Alice" else "move {} to {}").format(*move)

    def format_name(self, width: int) -> str:
        return f"Piles({self.format_label(width).text})"

    def classify_legal_moves(self) -> tuple[dict[Player | None, Iterator[tuple[int, int]]], bool]:
        # The winner is the same after every move.
        return {self._core.winner(): self._core.moves()}, True

    def format_principal_variation_heading(self) -> str:
        return f"Play from {self.format_label().text}, with the piles numbered from 0:"

    def get_leading_piles(self, max_count: int) -> tuple[tuple[int, ...], int]:
        return _unpack_leading_piles(self._core, max_count), self._core.pile_count

    def describe_move(self, move: tuple[int, int]) -> str:
        i, j = move
        if self._turn == "Bob":
            return f"move a stone from pile {i} to pile {j}"
        if i == j:
            return f"take two stones from pile {i}"
        return f"take a stone each from piles {i} and {j}"


def _unpack_leading_piles(core: PilesPosition, count: int) -> tuple[int, ...]:
    return tuple(memoryview(core.pack_first_piles(count)).cast("Q"))


def _is_pair(move: object) -> bool:
    if isinstance(move, Set | Mapping | str | bytes | bytearray) or getattr(move, "ndim", 1) != 1:
        return False
    return isinstance(move, Sized) and len(move) == 2
