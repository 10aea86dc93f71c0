"""Tests the encoding against the concrete functions, so that a wrong encoding proves nothing."""

from collections.abc import Iterator
from typing import Any

from lastmove._base.answer_codecs import parse_over_result
from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player
from lastmove._core import LimitError, SearchTimeoutError
from lastmove._proof.claim import get_elements, parse_winners
from lastmove._proof.deadline import check_deadline
from lastmove._proof.induction.concrete_evaluation import ConcreteEvaluator
from lastmove._proof.induction.encoding import Encoding, SymbolicOutcome, decode_state
from lastmove._proof.induction.obligations import Obligations
from lastmove._proof.results import UnprovedError, UnsupportedCodeError
from lastmove._proof.smt.solver import SmtSolver
from lastmove._proof.smt.terms import Term, compile_terms, find_variables, make_and, make_not
from lastmove._proof.symbolic.arithmetic import BitVectorsRequiredError

_MAX_SMALL_STATES = 200
# Limits on the iterations of the rule's loops: over all small states, and at one state from Z3.
_MAX_SMALL_STATE_ITERATIONS = 6_000
_MAX_BRANCH_STATE_ITERATIONS = 300_000


class EncodingValidator:
    """Raises `UnprovedError` at a state where the encoding and the concrete functions differ."""

    def __init__(self, encoding: Encoding, evaluator: ConcreteEvaluator) -> None:
        self._encoding = encoding
        self._claim = encoding.claim
        self._evaluator = evaluator
        self._validated: set[tuple[Any, Player | None]] = set()

    def validate_small_states(self) -> None:
        """Validate a sample of the states that play reaches from the cases, smallest first."""
        reachable = self._claim.reachable_states
        sample = reachable[:: len(reachable) // _MAX_SMALL_STATES + 1]
        sample.sort(key=lambda state_and_turn: sum(map(abs, get_elements(state_and_turn[0]))))
        remaining_iterations = _MAX_SMALL_STATE_ITERATIONS
        for state, turn in sample:
            if not self._encoding.is_in_bounds(state):
                continue
            self._validate_state(state, None)
            if remaining_iterations <= 0:
                continue
            iteration_count = self._evaluator.estimate_iterations(state, turn)
            if iteration_count <= _MAX_SMALL_STATE_ITERATIONS:
                remaining_iterations -= iteration_count
                self._validate_state(state, turn)

    def validate_branches(self, obligations: Obligations, solver: SmtSolver) -> None:
        """Validate a state on each branch. Error freedom must already be proved."""
        encoding = self._encoding
        for length in self._claim.lengths:
            generic_state = encoding.get_generic_state(length)
            is_in_bounds = encoding.is_in_bounds(generic_state)
            branches = encoding.summarize_where(generic_state).branch_conditions
            for state in _find_covering_states(solver, generic_state, is_in_bounds, branches):
                self._validate_state(state, None)
            branches = encoding.summarize_formula(generic_state).branch_conditions
            is_in_domain = encoding.is_in_domain(generic_state)
            for state in _find_covering_states(solver, generic_state, is_in_domain, branches):
                self._validate_state(state, None)
        for generic_state, turn, is_expanded in obligations.iter_expanded_states():
            continues = make_not(encoding.is_game_over(generic_state, turn))
            rule_branches = encoding.summarize_rule(generic_state, turn).branch_conditions
            branches = [
                *encoding.summarize_over(generic_state, turn).branch_conditions,
                *(make_and(continues, branch) for branch in rule_branches),
            ]
            for state in _find_covering_states(solver, generic_state, is_expanded, branches):
                if self._evaluator.estimate_iterations(state, turn) <= _MAX_BRANCH_STATE_ITERATIONS:
                    self._validate_state(state, turn)

    def _validate_state(self, state: Any, turn: Player | None) -> None:
        """Compare the rule and `over` on `turn` or, if `turn` is None, the formula and `where`."""
        if (state, turn) in self._validated:
            return
        check_deadline()
        self._validated.add((state, turn))
        message = (
            "the source, as prove reads it, differs from the real functions at "
            f"{format_repr(state)}. Do they depend on something that changes, such as a cache or a "
            "global variable?"
        )
        try:
            is_same = self._has_same_moves(state, turn) if turn else self._has_same_answer(state)
        except (BitVectorsRequiredError, SearchTimeoutError, UnprovedError, UnsupportedCodeError):
            raise
        except Exception as error:
            raise UnprovedError(f"{message} They raise {format_repr(error)} there.") from error
        if not is_same:
            raise UnprovedError(message)

    def _has_same_answer(self, state: Any) -> bool:
        is_in_domain = self._claim.is_in_domain(state)
        if self._encoding.is_in_domain(state) != is_in_domain:
            return False
        if not is_in_domain:
            return True
        winners = parse_winners(self._claim.evaluate_formula(state))
        return self._encoding.encode_formula(state) == SymbolicOutcome.from_winners(*winners)

    def _has_same_moves(self, state: Any, turn: Player) -> bool:
        over = self._claim.rules.over
        over_result = over(state, turn) if over else None
        encoded_outcome = self._encoding.encode_over(state, turn)
        if over_result is not None:
            winner = parse_over_result(over_result, state)
            return encoded_outcome == SymbolicOutcome.from_winners(winner)
        if encoded_outcome != SymbolicOutcome():
            return False
        try:
            expected_successors = set(self._claim.iter_successors(state, turn))
        except LimitError:  # A built-in game is limited to 2**64, but its reference rules are not.
            return True
        return self._evaluator.compute_successors(state, turn) == expected_successors


def _find_covering_states(
    solver: SmtSolver, generic_state: Any, condition: Term, branches: list[Term]
) -> Iterator[Any]:
    """Yield concrete states that satisfy `condition` and together cover its feasible `branches`."""
    if solver.check_sat_limited(condition).model is None:
        return
    state_variables = get_elements(generic_state)
    branch_variables = find_variables(*branches)
    evaluate_branches = compile_terms(branches, branch_variables)
    covered_indices: set[int] = set()
    for branch_index, branch in reversed(list(enumerate(branches))):
        if branch_index in covered_indices:
            continue
        model = solver.find_small_model(make_and(condition, branch), state_variables)
        if model is not None:
            results = evaluate_branches(*(model.get(variable, 0) for variable in branch_variables))
            covered_indices.update(index for index, is_taken in enumerate(results) if is_taken)
            yield decode_state(model, generic_state)
