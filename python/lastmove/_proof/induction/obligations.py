"""The proof obligations, each encoded as a violation that must be unsatisfiable in the domain.

The formula is for Alice to move. If the rules are turn-independent it applies to Bob too, and an
inductive step is one move. Otherwise a step is two moves, to Alice's next turn.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from lastmove._base.players import Player, get_opponent
from lastmove._proof.claim import TupleLength, get_elements, get_tuple_length
from lastmove._proof.induction.concrete_evaluation import ConcreteEvaluator
from lastmove._proof.induction.encoding import Encoding
from lastmove._proof.induction.witnesses import iter_boundary_moves, synthesize_witnesses
from lastmove._proof.smt.terms import (
    Term,
    make_and,
    make_equal,
    make_fresh_variable,
    make_implies,
    make_not,
    make_or,
    make_term,
)
from lastmove._proof.symbolic.values import GuardedValue, substitute_in_value

RankingFunction: TypeAlias = Callable[..., list[Term]]
"""Maps the elements of a state to its rank. Ranks are compared in lexicographic order."""

# Any constant is sound: an integer that decreases only while above it cannot decrease forever.
_RANK_LOWER_BOUND = -(2**70)
# Ranking functions of one or two elements use only this many leading elements.
_MAX_PAIRED_ELEMENTS = 4


class Obligations:
    """The obligations for one objective of Alice's: a win or, if `accepts_draw`, a win or a draw.

    A parameter `alice_succeeds` selects what is to be shown: that she meets the objective, or that
    she does not.
    """

    def __init__(
        self, encoding: Encoding, evaluator: ConcreteEvaluator, accepts_draw: bool
    ) -> None:
        self._encoding = encoding
        self._evaluator = evaluator
        self.accepts_draw = accepts_draw
        self._rules = encoding.claim.rules
        self.turns: list[Player] = (
            ["Alice"] if self._rules.is_turn_independent else ["Alice", "Bob"]
        )
        """The movers in one inductive step."""
        self._turn_after_step = get_opponent(self.turns[-1])
        self.can_shorten_tuple = False
        """Whether `encode_ranking_violation` has found a step that shortens the tuple."""
        self._witnesses: dict[tuple[TupleLength, Player], list[GuardedValue]] = {}

    def find_witnesses(self, length: TupleLength, turn: Player) -> list[GuardedValue]:
        """Return the cached result of `synthesize_witnesses`."""
        if (length, turn) not in self._witnesses:
            move_evaluators = self._evaluator.get_move_evaluators(length, turn)
            self._witnesses[length, turn] = synthesize_witnesses(
                self._encoding, move_evaluators, length, turn, self.accepts_draw
            )
        return self._witnesses[length, turn]

    def encode_error(self, state: Any) -> Term:
        """The code may raise or overflow at the generic `state`, or within one step from it."""
        encoding = self._encoding
        errors = [
            encoding.summarize_formula(state).error_condition,
            encoding.encode_rule_error(state, "Alice"),
        ]
        for move_count in range(1, len(self.turns) + 1):
            turn = get_opponent(self.turns[move_count - 1])
            for guard, successor in self._iter_paths(state, self.turns[:move_count]):
                needs_check = self._needs_separate_check(successor, move_count)
                error = make_or(
                    encoding.encode_rule_error(successor, turn), self._can_overflow_where(successor)
                )
                errors.append(make_and(guard, needs_check, error))
        return make_or(*errors)

    def encode_closure_violation(self, state: Any) -> Term:
        """A step from `state` leaves the domain, and play continues."""
        violations = []
        for guard, successor in self._iter_paths(state, self.turns):
            next_moves = self._iter_paths(successor, [self._turn_after_step])
            continues = make_or(*(next_guard for next_guard, _ in next_moves))
            is_outside = make_not(self._encoding.is_in_domain(successor))
            violations.append(make_and(guard, is_outside, continues))
        return make_or(*violations)

    def can_stay_in_domain(self, state: Any) -> Term:
        conditions = [
            make_and(guard, self._encoding.is_in_domain(successor))
            for guard, successor in self._iter_paths(state, self.turns)
        ]
        return make_or(*conditions)

    def can_leave_domain(self, state: Any) -> Term:
        conditions = [
            make_and(guard, make_not(self._encoding.is_in_domain(successor)))
            for guard, successor in self._iter_paths(state, self.turns)
        ]
        return make_or(*conditions)

    def iter_expanded_states(self) -> Iterator[tuple[Any, Player, Term]]:
        """Yield the states whose moves the obligations depend on.

        Each item is a generic state, a turn, and the condition under which its moves are used.
        """
        encoding = self._encoding
        for length in encoding.claim.lengths:
            state = encoding.get_generic_state(length)
            yield state, "Alice", encoding.is_in_domain(state)
            renaming = [(variable, make_fresh_variable()) for variable in get_elements(state)]
            start = substitute_in_value(state, renaming)
            for move_count, turn in enumerate(map(get_opponent, self.turns), 1):
                paths_by_length: dict[TupleLength, list[Term]] = {}
                for guard, successor in self._iter_paths(start, self.turns[:move_count]):
                    target_length = get_tuple_length(successor)
                    target = encoding.get_generic_state(target_length)
                    equalities = map(make_equal, get_elements(target), get_elements(successor))
                    path = make_and(guard, *equalities)
                    paths_by_length.setdefault(target_length, []).append(path)
                for target_length, paths in paths_by_length.items():
                    target = encoding.get_generic_state(target_length)
                    needs_check = self._needs_separate_check(target, move_count)
                    condition = make_and(encoding.is_in_domain(start), needs_check, make_or(*paths))
                    yield target, turn, condition

    def encode_step_violation(self, state: Any, alice_succeeds: bool, is_quantified: bool) -> Term:
        """The formula predicts `alice_succeeds`, but its values a step later do not imply that."""
        predicts_success = self._encode_prediction(state)
        is_forced = self._can_force(state, self.turns, alice_succeeds, is_quantified)
        is_predicted = predicts_success if alice_succeeds else make_not(predicts_success)
        return make_and(is_predicted, make_not(is_forced))

    def is_winning_move(self, state: Any, move: GuardedValue) -> Term:
        """`state` is in the domain, the formula predicts success, and Alice's `move` forces it."""
        is_forced = self._can_force(
            move.value, self.turns[1:], alice_succeeds=True, is_quantified=True
        )
        continues = make_not(self._encoding.is_game_over(state, "Alice"))
        is_in_domain = self._encoding.is_in_domain(state)
        return make_and(
            is_in_domain, self._encode_prediction(state), continues, move.guard, is_forced
        )

    def encode_ranking_violation(self, state: Any, rank: RankingFunction) -> Term:
        """A step stays in the domain and does not decrease `rank`.

        A step that shortens the tuple counts as a decrease, whatever its elements are.
        """
        violations = []
        for guard, successor in self._iter_paths(state, self.turns):
            decreases: Term = len(get_elements(successor)) < len(get_elements(state))
            self.can_shorten_tuple |= decreases
            if get_tuple_length(successor) == get_tuple_length(state):
                decreases = _is_rank_decreasing(
                    rank(get_elements(state)), rank(get_elements(successor))
                )
            is_in_domain = self._encoding.is_in_domain(successor)
            violations.append(make_and(guard, is_in_domain, make_not(decreases)))
        return make_or(*violations)

    def _encode_prediction(self, state: Any) -> Term:
        """The formula predicts that Alice meets her objective from `state`."""
        return self._encoding.encode_formula(state).is_alice_objective_met(self.accepts_draw)

    def _needs_separate_check(self, successor: Any, move_count: int) -> Term:
        """False after a full step into the domain, where `successor` is itself a start state."""
        if move_count == len(self.turns):
            return make_not(self._encoding.is_in_domain(successor))
        return True

    def _can_overflow_where(self, state: Any) -> Term:
        """There is a `where`, and `state` is outside the bounds in which its encoding is exact."""
        return make_not(self._encoding.is_in_bounds(state)) if self._encoding.claim.where else False

    def _iter_paths(self, state: Any, turns: list[Player]) -> Iterator[tuple[Term, Any]]:
        """Yield the guard and the final state of each sequence of one move per item of `turns`."""
        if not turns:
            yield True, state
            return
        is_game_over = self._encoding.is_game_over(state, turns[0])
        for move in self._encoding.encode_moves(state, turns[0]):
            for guard, final_state in self._iter_paths(move.value, turns[1:]):
                yield make_and(make_not(is_game_over), move.guard, guard), final_state

    def _can_force(
        self, state: Any, turns: list[Player], alice_succeeds: bool, is_quantified: bool
    ) -> Term:
        """Return a sufficient condition for `alice_succeeds`, by minimax over `turns`.

        If `is_quantified` is False, "some move" ranges over the witnesses only, and "every move"
        leaves its loop variables free. No variable is used twice, so the condition must hold for
        all of their values.
        """
        if not turns:
            return self._apply_hypothesis(state, alice_succeeds)
        turn = turns[0]

        def can_force_after(move: GuardedValue) -> Term:
            return self._can_force(move.value, turns[1:], alice_succeeds, is_quantified)

        mover_succeeds = (turn == "Alice") == alice_succeeds
        if mover_succeeds:
            if is_quantified:
                moves = self._encoding.encode_moves(state, turn)
            else:
                moves = self._instantiate_witnesses(state, turn)
            result = make_or(
                *(_make_exists(move, make_and(move.guard, can_force_after(move))) for move in moves)
            )
            if self._rules.is_misere:
                result = make_or(result, self._has_no_legal_moves(state, turn, is_quantified))
        else:
            conditions = [
                _make_for_all(move, make_implies(move.guard, can_force_after(move)), is_quantified)
                for move in self._encoding.encode_moves(state, turn)
            ]
            result = make_and(*conditions)
            if self._rules.is_misere:
                result = make_and(result, self._has_legal_move(state, turn, is_quantified))
        return self._apply_over(state, turn, alice_succeeds, result)

    def _apply_hypothesis(self, state: Any, alice_succeeds: bool) -> Term:
        """Decide `alice_succeeds` after a full step, by the induction hypothesis.

        Inside the domain, assume that the formula is right. Outside it, assume that play has
        ended, which is the closure obligation.
        """
        turn = self._turn_after_step
        mover_succeeds = (turn == "Alice") == alice_succeeds
        holds_without_moves = mover_succeeds == self._rules.is_misere
        holds_outside = self._apply_over(state, turn, alice_succeeds, holds_without_moves)
        if (is_inside := self._encoding.is_in_domain(state)) is False:
            return holds_outside
        prediction = self._encode_prediction(state)
        holds_inside = prediction if mover_succeeds else make_not(prediction)
        return make_or(
            make_and(is_inside, holds_inside), make_and(make_not(is_inside), holds_outside)
        )

    def _apply_over(self, state: Any, turn: Player, alice_succeeds: bool, otherwise: Term) -> Term:
        """Decide `alice_succeeds` by `over` if the game is over, and by `otherwise` if not."""
        outcome = self._encoding.encode_over(state, turn)
        is_game_over = make_or(*outcome)
        is_objective_met = outcome.is_alice_objective_met(self.accepts_draw)
        holds_at_end = is_objective_met if alice_succeeds else make_not(is_objective_met)
        return make_or(
            make_and(is_game_over, holds_at_end), make_and(make_not(is_game_over), otherwise)
        )

    def _instantiate_witnesses(self, state: Any, turn: Player) -> list[GuardedValue]:
        substitution = self._encoding.make_substitution(state)
        witnesses = self.find_witnesses(get_tuple_length(state), turn)
        return [witness.instantiate(substitution) for witness in witnesses]

    def _has_no_legal_moves(self, state: Any, turn: Player, is_quantified: bool) -> Term:
        moves = self._encoding.encode_moves(state, turn)
        return make_and(
            *(_make_for_all(move, make_not(move.guard), is_quantified) for move in moves)
        )

    def _has_legal_move(self, state: Any, turn: Player, is_quantified: bool) -> Term:
        moves = self._encoding.encode_moves(state, turn)
        if not is_quantified:
            moves = [boundary_move for move in moves for boundary_move in iter_boundary_moves(move)]
        return make_or(*(_make_exists(move, move.guard) for move in moves))


def _make_exists(move: GuardedValue, body: Term) -> Term:
    """Quantify `body` existentially over the loop variables of `move`."""
    if isinstance(body, bool) or not move.loop_variables:
        return body
    return make_term("exists", body, *(variable.term for variable in move.loop_variables))


def _make_for_all(move: GuardedValue, body: Term, is_quantified: bool) -> Term:
    """Quantify `body` universally over the loop variables of `move`, or leave them free."""
    return make_not(_make_exists(move, make_not(body))) if is_quantified else body


def _is_rank_decreasing(old_rank: list[Term], new_rank: list[Term]) -> Term:
    """Compare in lexicographic order. A decrease counts only from above `_RANK_LOWER_BOUND`."""
    result: Term = False
    for old, new in reversed(list(zip(old_rank, new_rank, strict=True))):
        decreases = make_and(new < old, old > _RANK_LOWER_BOUND)
        result = make_or(decreases, make_and(make_equal(new, old), result))
    return result


def iter_ranking_functions(length: TupleLength) -> Iterator[tuple[str, RankingFunction]]:
    """Yield each candidate with its description, in which `{i}` stands for element i's name."""
    if length is None:
        yield "{0} falls", list
        yield "{0} rises towards a limit", lambda elements: [-elements[0]]
        return
    yield "the tuple falls in dictionary order", list
    if length == 0:
        return
    yield (
        "the tuple, read backwards, falls in dictionary order",
        lambda elements: list(elements[::-1]),
    )
    yield "the sum falls", lambda elements: [sum(elements)]
    yield "the greatest number falls", lambda elements: [_make_max(elements)]
    yield "the sum rises towards a limit", lambda elements: [-sum(elements)]
    for i, j in itertools.permutations(range(min(length, _MAX_PAIRED_ELEMENTS)), 2):
        yield f"{{{i}}} falls", lambda elements, i=i: [elements[i]]
        yield f"{{{i}}} - {{{j}}} falls", lambda elements, i=i, j=j: [elements[i] - elements[j]]


def _make_max(terms: tuple[Term, ...]) -> Term:
    return functools.reduce(lambda left, right: make_term("if", left > right, left, right), terms)
