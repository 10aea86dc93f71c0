"""Subtraction and octal games, solved at any heap size by value tables and proved periods."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, SupportsIndex

from lastmove._base.output.formatting import format_examples, format_repr
from lastmove._base.players import Player, get_opponent
from lastmove._base.public_api import PublicClassMeta
from lastmove._base.validation.scalars import (
    convert_to_int,
    convert_to_limit,
    is_data_frame,
    is_iterable,
    is_raw_bytes,
)
from lastmove._core import (
    MAX_TABLED_N,
    HeapRules,
    HeapTable,
    IllegalMoveError,
    LimitError,
    Solver,
    Sum,
    make_oversized_amount_error,
    validate_turn,
)
from lastmove._games.batch_evaluation import BatchEvaluator
from lastmove._games.position import Component
from lastmove._games.reference_rules import ReferenceRules
from lastmove._games.searched_position import SearchedPosition, SearchedPositionAdapter
from lastmove._games.sums import SingleGameSum, Summand, SumPosition, make_sum_solver

MAX_STEPS = 5_000_000_000
_MAX_AMOUNT_COUNT = 2_000_000
_MAX_UINT64 = 2**64 - 1
_MAX_SEARCHED_HEAP = 100_000
# With `use_reduced_limits`, a length table is not built if its estimated cost exceeds this.
_REDUCED_MAX_STEPS = 10**8
# The fixed cost of one table entry, in addition to one step per move.
_OVERHEAD_STEPS_PER_HEAP = 10
_MAX_CLASSIFIED_MOVES = 1000

# A game, its positions and their adapters access each other's private members.
# ruff: noqa: SLF001


class HeapGame(metaclass=PublicClassMeta):
    _grundy_table: HeapTable
    _winner_table: HeapTable
    """A table whose value is 0 exactly where the mover loses. It may be `_grundy_table`."""

    def __init__(self, definition: Hashable, rules: HeapRules, max_steps: SupportsIndex) -> None:
        self._definition = definition
        """The normalized constructor argument: the amounts, or the octal code."""
        self._rules = rules
        self._max_steps = convert_to_limit(max_steps, "max_steps", _MAX_UINT64)
        self._hash = hash(definition)

    def __call__(
        self, heap: SupportsIndex | Sum, *, turn: Player = "Alice"
    ) -> HeapPosition | SumPosition:
        """Return the position with this heap.

        Args:
            heap: Its size, from 0 to 2**64 - 1, or a `Sum` of sizes.
            turn: Who moves first, "Alice" or "Bob".

        Raises:
            TypeError, ValueError: The size is not such an integer.

        >>> Subtraction([1, 2])(Sum(4, 7)).winner()
        'Bob'
        """
        if not isinstance(heap, Sum):
            return HeapPosition(self, _convert_to_heap_size(heap, "heap"), validate_turn(turn))
        components = tuple(
            (self, _convert_to_heap_size(size, f"heap[{index}]")) for index, size in enumerate(heap)
        )
        return _HeapSum(self, components, validate_turn(turn))

    def period(self) -> tuple[int, int]:
        """Return the smallest (start, length) such that Grundy values repeat from `start` on.

        The period is proved, not just observed.

        Raises:
            LimitError: No proof was found within `max_steps`.

        >>> Subtraction([1, 2]).period()
        (0, 3)
        """
        period = self._grundy_table.find_covering_period(_MAX_UINT64)
        assert period is not None
        return period

    def __eq__(self, another: object) -> bool:
        return isinstance(another, HeapGame) and self._definition == another._definition

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Callable[..., HeapGame], tuple[Hashable]]:
        game: Callable[..., HeapGame] = type(self)
        if self._max_steps != MAX_STEPS:
            game = partial(game, max_steps=self._max_steps)
        return game, (self._definition,)

    def __repr__(self) -> str:
        limit_argument = "" if self._max_steps == MAX_STEPS else f", max_steps={self._max_steps}"
        return f"{type(self).__name__}({format_repr(self._definition)}{limit_argument})"

    def _get_batch_evaluator(self, heaps: object, value_type: str) -> BatchEvaluator | None:
        are_heap_sizes = type(self).__call__ is HeapGame.__call__ and isinstance(heaps, range)
        if not are_heap_sizes or value_type == "length":
            return None
        if value_type == "grundy":
            return lambda sizes, values: values.extend(map(self._grundy_table.compute_value, sizes))
        is_winning = self._winner_table.compute_value
        return lambda sizes, values: values.extend(
            "Alice" if is_winning(n) else "Bob" for n in sizes
        )

    def _make_reference_rules(self) -> ReferenceRules | None:
        return None

    @cached_property
    def _sum_solver(self) -> Solver:
        return make_sum_solver([])

    def _compute_game_length(self, heap: int, use_reduced_limits: bool) -> int | None:
        position = _HeapSum(self, ((self, heap),), "Alice")
        return position._make_adapter().compute_game_length(use_reduced_limits)


class Subtraction(HeapGame):
    """The game in which a move takes one of some amounts from a heap. Call it with a size.

    A move is written as the size that is left.

    Args:
        amounts: The numbers that a move may take. Each is at least 1.
        max_steps: The step limit for one table of values. A query that exceeds it raises
            LimitError.

    Raises:
        TypeError, ValueError: An amount is not a positive integer.
        LimitError: There are over two million amounts.

    >>> game = Subtraction([1, 3, 4])
    >>> game.period(), game(10**18).winner(), game(10**18).winning_move()
    ((0, 7), 'Alice', 999999999999999999)
    """

    def __init__(
        self, amounts: Iterable[SupportsIndex], *, max_steps: SupportsIndex = MAX_STEPS
    ) -> None:
        self._amounts = _normalize_amounts(amounts)
        playable_amounts = [amount for amount in self._amounts if amount <= _MAX_UINT64]
        super().__init__(self._amounts, HeapRules.from_subtraction_set(playable_amounts), max_steps)
        self._winner_table = HeapTable(self._rules, "winner", self._max_steps)
        self._grundy_table = HeapTable(self._rules, "grundy", self._max_steps)
        self._length_table = HeapTable(self._rules, "length", self._max_steps)

    def period(self) -> tuple[int, int]:
        if self._amounts and self._amounts[-1] > MAX_TABLED_N:
            raise make_oversized_amount_error(format_repr(self._amounts[-1]))
        return super().period()

    def _make_reference_rules(self) -> ReferenceRules:
        amounts = self._amounts

        def moves(n: int) -> list[int]:
            assert n >= 0
            return [n - amount for amount in amounts if amount <= n]

        return ReferenceRules(self, moves)

    def _compute_game_length(self, heap: int, use_reduced_limits: bool) -> int:
        if heap > MAX_TABLED_N:
            raise _make_length_limit_error(heap, MAX_TABLED_N)
        if use_reduced_limits:
            steps_per_heap = _OVERHEAD_STEPS_PER_HEAP + min(heap, len(self._amounts))
            if heap * steps_per_heap > _REDUCED_MAX_STEPS:
                raise LimitError
        return self._length_table.compute_value(heap)


class Octal(HeapGame):
    """An octal game, such as Kayles. Call it with a heap's size.

    A move is written as what is left: a size, or `Sum(a, b)` with 0 < a <= b.

    Args:
        code: The game's code, such as "0.77". Digit k after the point says what taking k may
            leave: 1 for nothing, 2 for one heap, 4 for two heaps, or a sum of these. A 4 before
            the point allows a split that takes nothing.
        max_steps: The step limit for one table of values. A query that exceeds it raises
            LimitError.

    Raises:
        TypeError, ValueError: The code is not an octal code.

    >>> kayles = Octal("0.77")
    >>> kayles.period(), kayles(10**18).grundy(), kayles(5).winning_move()
    ((71, 12), 1, Sum(2, 2))
    """

    def __init__(self, code: str, *, max_steps: SupportsIndex = MAX_STEPS) -> None:
        if not isinstance(code, str):
            raise TypeError(f"code is {format_repr(code)}, but it must be a string, such as '0.77'")
        try:
            rules = HeapRules.from_octal_code(code.encode(errors="replace").decode())
        except ValueError as error:
            raise ValueError(f"code is {format_repr(code)}, but {error}") from None
        leading_digit, digits = code.split(".")
        super().__init__(f"{leading_digit or 0}.{digits.rstrip('0') or 0}", rules, max_steps)
        self._grundy_table = HeapTable(rules, "octal", self._max_steps)
        self._winner_table = self._grundy_table


class HeapPosition(SearchedPosition, Summand):
    """One heap of a `Subtraction` or an `Octal`. A move is what is left."""

    __slots__ = ("_game", "_heap", "_turn")

    def __init__(self, game: HeapGame, heap: int, turn: Player) -> None:
        self._game = game
        self._heap = heap
        self._turn = turn

    @property
    def state(self) -> int:
        return self._heap

    @property
    def turn(self) -> Player:
        return self._turn

    def winner(self) -> Player:
        if self._game._winner_table.compute_value(self._heap):
            return self._turn
        return get_opponent(self._turn)

    def moves(self) -> Iterator[int | Sum]:
        """Yield what can be left: by the amount taken, then by the smaller part of a split.

        >>> list(Octal("0.77")(3).moves())
        [2, Sum(1, 1), 1]
        """
        last_move = None
        while encoded_moves := self._game._rules.list_next_moves(self._heap, last_move):
            yield from (
                Sum(smaller, larger) if smaller else larger for smaller, larger in encoded_moves
            )
            last_move = encoded_moves[-1]

    def play(self, move: SupportsIndex | Sum) -> HeapPosition | SumPosition:  # type: ignore[override]
        """Return the position after a move.

        Args:
            move: What is left: a size, or `Sum(a, b)` with 0 < a <= b.

        Raises:
            IllegalMoveError: The move is not legal. The message names the broken rule.

        >>> Subtraction([1, 2])(5).play(3).state
        3
        """
        if (heaps := _encode_move(move)) is None:
            reason = "a move is the size that is left, or Sum(a, b) with 0 < a <= b"
        elif violation := self._game._rules.explain_illegal_move(self._heap, heaps):
            examples = format_examples(self.moves())
            reason = f"{violation}. A move is what is left of the heap, {examples}"
        else:
            return self._make_adapter().apply_move(move)
        raise IllegalMoveError(f"{self._turn} cannot play {format_repr(move)}: {reason}")

    def winning_move(self) -> int | Sum | None:
        """Return the first of `moves()` that wins, or None. It may not be the fastest.

        Raises:
            LimitError: The search is too large.

        >>> Subtraction([1, 2])(5).winning_move()
        3
        """
        return _decode_move(self._game._winner_table.find_move_to_value(self._heap, 0))

    def grundy(self) -> int:
        return self._game._grundy_table.compute_value(self._heap)

    def __repr__(self) -> str:
        turn_argument = "" if self._turn == "Alice" else f", turn={self._turn!r}"
        return f"{self._game!r}({self._heap}{turn_argument})"

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[int]]:
        return partial(self._game, turn=self._turn), (self._heap,)

    def _make_equality_key(self) -> Hashable:
        return self._game, self._turn, self._heap

    def _make_adapter(self) -> _HeapAdapter:
        return _HeapAdapter(self)


class _HeapSum(SingleGameSum):
    __slots__ = ()

    def _prepare_search(self) -> tuple[Solver, Sum]:
        return self._game._sum_solver, Sum(*self._components)


class _HeapAdapter(SearchedPositionAdapter[HeapPosition]):
    def get_components(self) -> list[Component]:
        return [(self.position._game, self.position.state)]

    def format_name(self, width: int) -> str:
        return f"the heap of {self.position.state}"

    def apply_move(self, move: Any) -> HeapPosition | SumPosition:
        return HeapGame.__call__(self.position._game, move, turn=get_opponent(self.position.turn))

    def compute_game_length(self, use_reduced_limits: bool) -> int | None:
        return self.position._game._compute_game_length(self.position.state, use_reduced_limits)

    def compute_winner_with_timeout(self, timeout_seconds: float) -> Player:
        self.position._game._winner_table.compute_value(self.position.state, timeout_seconds)
        return self.position.winner()

    def validate_search_size(self) -> None:
        if self.position.state > _MAX_SEARCHED_HEAP:
            raise _make_length_limit_error(self.position.state, _MAX_SEARCHED_HEAP)

    def find_move_to_grundy_value(self, value: int) -> Any:
        table = self.position._game._grundy_table
        return _decode_move(table.find_move_to_value(self.position.state, value))

    def find_outcome_preserving_move(self) -> Any:
        move = self.position.winning_move()
        return next(self.position.moves(), None) if move is None else move

    def classify_legal_moves(self) -> tuple[Mapping[Player | None, Iterable[Any]], bool]:
        return self.classify_leading_moves(_MAX_CLASSIFIED_MOVES)

    def explain_outcome(self) -> str:
        game = self.position._game
        heap = self.position.state
        mover = self.position.turn
        value = game._winner_table.compute_value(heap)
        move = self.find_outcome_preserving_move()
        opponent = get_opponent(mover)
        if game._winner_table is game._grundy_table:
            table_name = "Grundy values"
            heap_status = f"has the value {value}"
            successor_status = "has the value 0"
        else:
            table_name = "winners"
            heap_status = "is won for the mover" if value else "is lost for the mover"
            successor_status = f"is lost for {opponent}"
        if period := game._winner_table.find_covering_period(heap):
            start, length = period
            exception_clause = ""
            if oversized_amount := game._winner_table.min_oversized_amount:
                exception_clause = f", until the amount {oversized_amount} comes in"
            equivalent_heap = start + (heap - start) % length
            evidence = (
                f"From the heap of {start} on, the {table_name} repeat with the proved period "
                f"{length}{exception_clause}. So {heap}, like {equivalent_heap}, {heap_status}."
            )
        else:
            evidence = (
                f"In the table of {table_name}, built up from 0, the heap of {heap} {heap_status}."
            )
        if move is None:
            return f"{evidence} {mover} has no move."
        if not value:
            return f"{evidence} Every move leaves {opponent} a win."
        return f"{evidence} {mover} should {self.describe_move(move)}, which {successor_status}."


def _decode_move(heaps: tuple[int, int] | None) -> int | Sum | None:
    """Convert a result of `_encode_move` back to a heap size or a `Sum`."""
    if heaps is None:
        return None
    return Sum(*heaps) if heaps[0] else heaps[1]


def _encode_move(move: Any) -> tuple[int, int] | None:
    """Return the (smaller, larger) heaps that `move` leaves, or None if `move` is malformed.

    If `move` leaves one heap, the smaller is 0.
    """
    try:
        if not isinstance(move, Sum):
            return 0, _convert_to_heap_size(move, "")
        smaller, larger = (_convert_to_heap_size(size, "") for size in move)
    except (TypeError, ValueError):
        return None
    return (smaller, larger) if 0 < smaller <= larger else None


def _convert_to_heap_size(heap: Any, parameter_name: str) -> int:
    if type(heap) is int and 0 <= heap <= _MAX_UINT64:
        return heap
    if isinstance(heap, tuple | list):
        raise TypeError(
            f"{parameter_name} is {format_repr(heap)}, but several heaps are written Sum(a, b, ...)"
        )
    if (size := convert_to_int(heap, parameter_name)) < 0:
        raise ValueError(f"{parameter_name} is {format_repr(size)}, but a heap cannot be negative")
    if size > _MAX_UINT64:
        raise LimitError(
            f"{parameter_name} is {format_repr(size)}, but a heap must stay below 2**64"
        )
    return size


def _normalize_amounts(amounts: Any) -> tuple[int, ...]:
    """Validate `amounts`, and return them sorted and without duplicates."""
    is_text = isinstance(amounts, str) or is_raw_bytes(amounts)
    if (
        is_text
        or is_data_frame(amounts)
        or isinstance(amounts, Mapping)
        or not is_iterable(amounts)
    ):
        raise TypeError(
            f"amounts is {format_repr(amounts)}, but it must be integers, such as [1, 3, 4]"
        )
    unique_amounts = set()
    for index, amount in enumerate(amounts):
        if index == _MAX_AMOUNT_COUNT:
            raise LimitError(
                f"amounts has more than {_MAX_AMOUNT_COUNT:,} items, which is the limit; if it is "
                "endless, stop it at the largest heap that you will ask about"
            )
        if type(amount) is not int:
            amount = convert_to_int(amount, f"amounts[{index}]")
        if amount < 1:
            raise ValueError(
                f"amounts[{index}] is {format_repr(amount)}, but it must be at least 1"
            )
        unique_amounts.add(amount)
    return tuple(sorted(unique_amounts))


def _make_length_limit_error(heap: int, max_heap: int) -> LimitError:
    return LimitError(
        f"a heap is {heap}, but length() and line() stop at {max_heap:,} here; "
        "winner(), grundy(), winning_move() and explain() do not need them"
    )
