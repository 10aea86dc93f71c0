"""The claim to be proved: its formula, rules and domain, evaluated on concrete states."""

import itertools
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, TypeAlias

from lastmove._base.answer_codecs import INVALID_ANSWER, WinnerCodec
from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player, get_opponent
from lastmove._base.validation.scalars import unwrap_numpy_scalar
from lastmove._base.validation.signatures import wrap_unpacking_required_args
from lastmove._check.failures import CheckError, Failure
from lastmove._core import LimitError
from lastmove._games.position import make_adapter
from lastmove._games.reference_rules import ReferenceRules
from lastmove._games.states import to_hashable
from lastmove._proof.deadline import check_deadline, iter_with_deadline
from lastmove._proof.results import UnprovedError

TupleLength: TypeAlias = int | None
"""The length of a tuple state, or None for an integer state."""
StateAndTurn: TypeAlias = tuple[Any, Player]
Winner: TypeAlias = Player | None
"""None is a draw."""

_MAX_CASES = 1_000_000
_MAX_TUPLE_LENGTH = 12
_MAX_MOVES_FOLLOWED = 200_000
_MAX_FAILURES = 10
# Up to this length, the game usually fixes the length of its tuples, so they cannot be shortened.
_MAX_FIXED_TUPLE_LENGTH = 3
_WINNER_CODEC = WinnerCodec()


class Claim:
    """The claim that `formula` gives the winner of every state in a domain.

    The domain has the tuple lengths of `cases`. It is the states that `where` accepts or, without
    `where`, those whose elements are at least `lower_bounds`. The constructor raises `CheckError`
    if the formula is wrong at a case, or at a state of the domain in `reachable_states`.
    """

    def __init__(
        self, formula: Any, rules: ReferenceRules, cases: Iterable[Any], where: Any
    ) -> None:
        self.formula = formula
        self.rules = rules
        self.where = where
        self.has_long_loop_with_exit = False
        self._call_formula = wrap_unpacking_required_args(formula, "formula")
        self._call_where = wrap_unpacking_required_args(where, "where") if where else None
        limited_cases = itertools.islice(cases, _MAX_CASES + 1)
        all_cases = [_normalize_state(case) for case in iter_with_deadline(limited_cases)]
        if len(all_cases) > _MAX_CASES:
            raise LimitError(f"cases has more than {_MAX_CASES:,} items, the limit for prove")
        if not all_cases:
            raise ValueError("cases is empty, but it must contain at least one state")
        self.lengths: list[TupleLength] = sorted(
            set(map(get_tuple_length, all_cases)), key=lambda length: length or 0
        )
        if None in self.lengths and len(self.lengths) > 1:
            raise _make_mixed_cases_error(all_cases)
        if any((length or 0) > _MAX_TUPLE_LENGTH for length in self.lengths):
            raise UnprovedError(f"tuples of more than {_MAX_TUPLE_LENGTH} numbers are out of scope")
        self.cases = dict.fromkeys(
            case for case in all_cases if not where or self.is_in_domain(case)
        )
        if not self.cases:
            items = "the only item" if len(all_cases) == 1 else f"all {len(all_cases):,} items"
            raise ValueError(
                f"where returned False for {items} of cases; pass at least one that it accepts"
            )
        for case in self.cases:
            self._validate_case(case)
        self.check_formula(self.cases)
        self.reachable_states = self._find_reachable_states()
        self.lower_bounds = {} if where else self._compute_lower_bounds()
        other_states = (state for state, _ in self.reachable_states if state not in self.cases)
        self.check_formula(filter(self.is_in_domain, other_states))

    def get_hint(self) -> str:
        """Return a change that may make the claim easier for the SMT solver, or ""."""
        if self.has_long_loop_with_exit:
            return "skip rounds of the rule's long loop with if, and not with break or return"
        return "try shorter tuples" if (self.lengths[-1] or 0) > _MAX_FIXED_TUPLE_LENGTH else ""

    def is_in_domain(self, state: Any) -> bool:
        length = get_tuple_length(state)
        if length not in self.lengths:
            return False
        if self._call_where:
            check_deadline()
            return bool(self._call_where(state))
        pairs = zip(get_elements(state), self.lower_bounds[length], strict=True)
        return all(element >= lower_bound for element, lower_bound in pairs)

    def evaluate_formula(self, state: Any) -> Any:
        """Return the formula's answer for `state`, with Alice to move."""
        check_deadline()
        try:
            answer = unwrap_numpy_scalar(self._call_formula(state))
        except (ArithmeticError, AssertionError, LookupError, ValueError) as error:
            raise UnprovedError(
                f"the formula raises {format_repr(error)} at {format_repr(state)}, which is in the "
                "claim. Give it a value there, or leave such states out with where="
            ) from error
        if not parse_winners(answer):
            raise UnprovedError(
                f"the formula gives {format_repr(answer)} at {format_repr(state)}, but it must "
                "give True where Alice wins, or else False. Grundy values and scores are out of "
                "scope"
            )
        return answer

    def compute_winner(self, state: Any, turn: Player = "Alice") -> Any:
        adapter = make_adapter(self.rules.game(state, turn=turn))
        return adapter.compute_winner_with_timeout(check_deadline())

    def iter_successors(self, state: Any, turn: Player) -> Iterator[Any]:
        check_deadline()
        position = self.rules.game(state, turn=turn)
        if self.rules.is_search_backed:
            return map(_normalize_state, iter_with_deadline(position.moves()))
        adapter = make_adapter(position)
        return (adapter.apply_move(move).state for move in iter_with_deadline(position.moves()))

    def check_formula(self, states: Iterable[Any]) -> None:
        """Raise `CheckError` if the formula disagrees with the game solver at any of `states`."""
        results = (
            (state, self.compute_winner(state), self.evaluate_formula(state)) for state in states
        )
        mismatches = (
            Failure(state, winner, answer, "wrong")
            for state, winner, answer in results
            if winner not in parse_winners(answer)
        )
        if failures := list(itertools.islice(mismatches, _MAX_FAILURES)):
            first = failures[0]
            outcome = f"{first.expected} wins" if first.expected else "it is a draw"
            case = format_repr(first.case)
            message = f"The formula is wrong at {case}: it gives {first.got!r}, but {outcome}."
            if first.case not in self.cases:
                message += " If that state is not meant, leave it out with where=."
            raise CheckError(message, failures)

    def _validate_case(self, case: Any) -> None:
        try:
            self.rules.game(case)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"cases holds {format_repr(case)}, which the game rejects: {error}. Leave it out"
            ) from None

    def _find_reachable_states(self) -> list[StateAndTurn]:
        """Search breadth first from `cases`, for at most `_MAX_MOVES_FOLLOWED` moves."""
        reachable: list[StateAndTurn] = [(case, "Alice") for case in self.cases]
        visited = set(reachable)
        remaining_moves = _MAX_MOVES_FOLLOWED
        for state, turn in reachable:
            next_turn = turn if self.rules.is_turn_independent else get_opponent(turn)
            for successor in itertools.islice(self.iter_successors(state, turn), remaining_moves):
                remaining_moves -= 1
                if (successor, next_turn) not in visited:
                    visited.add((successor, next_turn))
                    reachable.append((successor, next_turn))
            if remaining_moves == 0:
                break
        return reachable

    def _compute_lower_bounds(self) -> dict[TupleLength, tuple[int, ...]]:
        """Return the minimum reached at each index or, with several lengths, at any index."""
        rows = [
            get_elements(state)
            for state, _ in self.reachable_states
            if get_tuple_length(state) in self.lengths
        ]
        if len(self.lengths) == 1:
            return {self.lengths[0]: tuple(map(min, zip(*rows, strict=True)))}
        minimum = min(itertools.chain(*rows))
        return {length: (minimum,) * (length or 0) for length in self.lengths}


def parse_winners(answer: Any) -> tuple[Winner, ...]:
    """Return the winners that a formula's `answer` allows, or () if it is invalid.

    False means only that Alice does not win, so it allows both Bob and a draw.
    """
    if isinstance(answer, bool):
        return ("Alice",) if answer else ("Bob", None)
    winner = _WINNER_CODEC.parse_value(answer)
    return () if winner is INVALID_ANSWER else (winner,)


def get_tuple_length(state: Any) -> TupleLength:
    return len(state) if isinstance(state, tuple) else None


def get_elements(state: Any) -> tuple[Any, ...]:
    """Return a tuple state as it is, and an integer state as a tuple of one element."""
    return state if isinstance(state, tuple) else (state,)


def _normalize_state(state: Any) -> Any:
    """Return `state` as an integer or a tuple of integers, or raise `UnprovedError`."""
    if type(state) is int or (type(state) is tuple and {int}.issuperset(map(type, state))):
        return state
    normalized = to_hashable(state)
    if type(normalized) not in (int, bool, tuple) or not all(
        isinstance(element, Integral) for element in get_elements(normalized)
    ):
        raise UnprovedError(
            f"the state {format_repr(state, 60)} is out of scope: only integers and tuples of "
            "integers are in scope: no strings, sums or nested tuples"
        )
    return normalized


def _make_mixed_cases_error(cases: list[Any]) -> TypeError:
    integer_case = next(case for case in cases if not isinstance(case, tuple))
    tuple_case = next(case for case in cases if isinstance(case, tuple))
    return TypeError(
        f"cases contains the integer {format_repr(integer_case)} and the tuple "
        f"{format_repr(tuple_case)}, but it must be all integers or all tuples"
    )
