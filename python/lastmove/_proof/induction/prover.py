"""Discharges the proof obligations for each tuple length.

Soundness depends on the order of the phases, which the docstring of `lastmove._proof` states.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from lastmove._base.output.formatting import format_repr
from lastmove._core import SearchTimeoutError
from lastmove._proof.claim import Claim, TupleLength, Winner, get_elements, get_tuple_length
from lastmove._proof.deadline import check_deadline, limit_time
from lastmove._proof.induction.concrete_evaluation import ConcreteEvaluator
from lastmove._proof.induction.encoding import Encoding, decode_state
from lastmove._proof.induction.encoding_validation import EncodingValidator
from lastmove._proof.induction.obligations import Obligations, iter_ranking_functions
from lastmove._proof.induction.proof_formatter import ProofFormatter
from lastmove._proof.induction.replay import (
    check_against_proved_winners,
    make_contradiction_error,
    replay_counterexample,
)
from lastmove._proof.results import Proof, UnprovedError, UnsupportedCodeError
from lastmove._proof.smt.solver import SatResult, SmtModel, SmtSolver
from lastmove._proof.smt.terms import Term, make_and, make_or
from lastmove._proof.symbolic.arithmetic import (
    BitVectorArithmetic,
    BitVectorsRequiredError,
    IntegerArithmetic,
)

# Keyed by `(accepts_draw, alice_succeeds)`.
_STEP_DESCRIPTIONS = {
    (False, True): "where the formula says that Alice wins, she has a winning move",
    (False, False): "where the formula says that Alice loses, every move of hers fails",
    (True, True): "where the formula says that Bob does not win, Alice has a move that stops him",
    (True, False): "where the formula says that Bob wins, no move of Alice's stops him",
}


def prove_claim(claim: Claim, solver: SmtSolver, unproved_obligations: list[str]) -> Proof:
    """Prove `claim` over integers or, if it has bit operations, over bit vectors.

    Append a message to `unproved_obligations` for each obligation that is not discharged, so that
    the caller can report it even after a timeout.
    """
    try:
        try:
            return _Prover(Encoding(claim, IntegerArithmetic), solver, unproved_obligations).run()
        except BitVectorsRequiredError:
            unproved_obligations.clear()
            solver.uses_bit_vectors = True
            return _Prover(Encoding(claim, BitVectorArithmetic), solver, unproved_obligations).run()
    except UnsupportedCodeError as error:
        raise UnprovedError(error.format_for_user_code("claim")) from None


class _Prover:
    """One proof attempt. The checks of obligations yield a message for each that is unproved."""

    def __init__(
        self, encoding: Encoding, solver: SmtSolver, unproved_obligations: list[str]
    ) -> None:
        self._encoding = encoding
        self._claim = encoding.claim
        self._solver = solver
        self._unproved_obligations = unproved_obligations
        self._evaluator = ConcreteEvaluator(encoding)
        self._win_obligations = Obligations(encoding, self._evaluator, accepts_draw=False)
        self._generic_states = {
            length: encoding.get_generic_state(length) for length in self._claim.lengths
        }
        self._witnesses_suffice = True
        """False once a step in which Alice succeeds has needed a quantifier."""

    def run(self) -> Proof:
        encoding = self._encoding
        if not any(map(encoding.is_in_bounds, self._claim.cases)):
            raise UnprovedError(
                "with bit operations, a proof covers only numbers below 2**64, and no case is that "
                "small. Larger numbers are out of scope"
            )
        validator = EncodingValidator(encoding, self._evaluator)
        validator.validate_small_states()
        if encoding.input_bound and next(self._check_closure(), None):
            encoding.bounds_sum = True
        self._unproved_obligations.extend(self._check_error_freedom())
        self._unproved_obligations.extend(self._check_closure())
        self._is_closed = not self._unproved_obligations
        # Check every step before reporting an unproved one: a later step may refute the formula.
        self._unproved_obligations.extend(self._check_inductive_steps(self._win_obligations))
        if needs_draw_steps := self._needs_draw_steps():
            draw_obligations = Obligations(encoding, self._evaluator, accepts_draw=True)
            self._unproved_obligations.extend(self._check_inductive_steps(draw_obligations))
        if self._unproved_obligations:
            raise UnprovedError(self._unproved_obligations[0])
        if self._ranking_descriptions is None:
            raise UnprovedError(
                "this step stayed open: play ends. Nothing was found that falls with every move. "
                "If the numbers rise to a fixed end, as a date does, count down to 0 instead. "
                "Games with cycles, or with play that never ends, are out of scope"
            )
        validator.validate_branches(self._win_obligations, self._solver)
        formatter = ProofFormatter(encoding, self._win_obligations, self._solver)
        text = formatter.format_proof(
            self._ranking_descriptions, self._witnesses_suffice, needs_draw_steps
        )
        lengths = self._claim.lengths
        tuple_lengths = None if None in lengths else tuple(length or 0 for length in lengths)
        return Proof(text, tuple_lengths, encoding.input_bound)

    def _check_sat_in_domain(self, state: Any, condition: Term) -> SatResult:
        is_in_domain = self._encoding.is_in_domain(state)
        return self._solver.check_sat(make_and(is_in_domain, condition), get_elements(state))

    def _check_error_freedom(self) -> Iterator[str]:
        """Check that `where` cannot raise at any state, nor the other functions in the domain."""
        encoding = self._encoding
        for state in self._generic_states.values():
            where_error = make_and(
                encoding.is_in_bounds(state), encoding.summarize_where(state).error_condition
            )
            result = self._solver.check_sat(where_error, get_elements(state))
            if not result.is_unsat:
                reason, hint = self._explain_where_error(decode_state(result.model, state))
                yield _format_unproved_obligation(result, state, reason, hint)
                continue
            result = self._check_sat_in_domain(state, self._win_obligations.encode_error(state))
            if not result.is_unsat:
                overflow = " or outgrow 2**74," if encoding.input_bound else ""
                reason = f"the code may raise,{overflow} or give no proper answer"
                hint = "Mend it there, or leave such states out with where="
                yield _format_unproved_obligation(result, state, reason, hint)

    def _explain_where_error(self, concrete_state: Any) -> tuple[str, str]:
        """Return a reason and a hint. If `where` does not raise here, a bit vector overflowed."""
        if self._encoding.input_bound and concrete_state is not None:
            with suppress(Exception):
                self._claim.is_in_domain(concrete_state)
                return (
                    "a number in where may outgrow 2**74",
                    "That is the limit beside bit operations, so start where with n < 10**9, say",
                )
        return "where may raise", "Make it give False there"

    def _check_closure(self) -> Iterator[str]:
        """Check that play has ended whenever it leaves the domain."""
        hint = "Add cases like the states that it reaches, or name the claim's states with where="
        if self._claim.where:
            hint = "Make where= accept the states that it reaches"
        if self._claim.where and None not in self._generic_states:
            hint += ", and give a case of each length that they have"
        reason = "play may leave the claim and go on"
        for state in self._generic_states.values():
            violation = self._win_obligations.encode_closure_violation(state)
            result = self._check_sat_in_domain(state, violation)
            if not result.is_unsat:
                yield _format_unproved_obligation(result, state, reason, hint)

    def _needs_draw_steps(self) -> bool:
        """Whether the formula tells a draw from a win for Bob, which the steps for wins do not."""
        encoding = self._encoding
        outcomes = [encoding.encode_formula(state) for state in self._generic_states.values()]
        can_predict_bob = any(outcome.bob_wins is not False for outcome in outcomes)
        can_predict_draw = any(outcome.is_draw is not False for outcome in outcomes)
        can_end_in_draw = any(
            encoding.encode_over(state, turn).is_draw is not False
            for state, turn, _ in self._win_obligations.iter_expanded_states()
        )
        return can_predict_draw or (can_predict_bob and can_end_in_draw)

    def _check_inductive_steps(self, obligations: Obligations) -> Iterator[str]:
        """Try each step without quantifiers, then with them. A refutation raises `CheckError`."""
        for state in self._generic_states.values():
            for alice_succeeds in (True, False):
                for is_quantified in (False, True):
                    violation = obligations.encode_step_violation(
                        state, alice_succeeds, is_quantified
                    )
                    result = self._check_sat_in_domain(state, violation)
                    if result.is_unsat:
                        if is_quantified and alice_succeeds:
                            self._witnesses_suffice = False
                        break
                    if result.model is not None:
                        self._try_refutation(obligations, state, result.model)
                else:
                    step = _STEP_DESCRIPTIONS[obligations.accepts_draw, alice_succeeds]
                    location = _format_location(result, state)
                    hint = self._claim.get_hint() or "its proof is out of this solver's reach"
                    yield (
                        f"this step stayed open{location}: {step}. The formula may "
                        f"be wrong, so test it with check on larger cases. If it passes, {hint}"
                    )

    def _try_refutation(self, obligations: Obligations, state: Any, model: SmtModel) -> None:
        """Raise `CheckError` if the concrete functions confirm the counterexample in `model`."""
        counterexample = decode_state(model, state)
        if not self._replay_state(obligations, counterexample):
            return
        # The formula contradicts itself. Spend half of the remaining time locating the wrong value.
        contradiction_error = make_contradiction_error(self._claim, counterexample)
        with suppress(SearchTimeoutError, UnprovedError), limit_time(check_deadline() / 2):
            minimal_state = self._find_minimal_counterexample(obligations, state, model)
            if minimal_state is not None:
                winners = self._replay_state(obligations, minimal_state)
                # The steps for wins do not tell a draw from a win for Bob, so allow both.
                if winners - {"Alice"} and self._can_draw() and not obligations.accepts_draw:
                    winners |= {"Bob", None}
                check_against_proved_winners(self._claim, minimal_state, winners)
        raise contradiction_error

    def _replay_state(self, obligations: Obligations, concrete_state: Any) -> set[Winner]:
        turns = obligations.turns
        iteration_count = sum(
            self._evaluator.estimate_iterations(concrete_state, turn) for turn in turns
        )
        return replay_counterexample(
            self._claim, concrete_state, turns, iteration_count, self._can_draw
        )

    def _find_minimal_counterexample(
        self, obligations: Obligations, state: Any, model: SmtModel
    ) -> Any:
        """Return a state of minimal rank at which a step fails, or None if none is proved minimal.

        Every step holds at every state that play can reach from it, so the formula is right there.
        """
        if self._unproved_obligations or self._ranking_descriptions is None:
            return None
        length = get_tuple_length(state)
        description = self._find_ranking_description(length, self._ranking_descriptions)
        rank = dict(iter_ranking_functions(length))[description or ""]
        violations = [
            obligations.encode_step_violation(state, alice_succeeds, is_quantified=True)
            for alice_succeeds in (True, False)
        ]
        condition = make_and(self._encoding.is_in_domain(state), make_or(*violations))
        minimal_model = self._solver.minimize_model(condition, rank(get_elements(state)), model)
        return decode_state(minimal_model, state)

    def _can_draw(self) -> bool:
        """Whether a draw is not ruled out: `over` may return one, or play may never end."""
        return (
            bool(self._claim.rules.over)
            or not self._is_closed
            or self._ranking_descriptions is None
        )

    @cached_property
    def _ranking_descriptions(self) -> list[str] | None:
        """Descriptions of the ranking functions that prove termination, or None if it is unproved.

        A function that works for a longer tuple is tried first on the shorter ones.
        """
        descriptions: list[str] = []
        for length in reversed(self._generic_states):
            if (description := self._find_ranking_description(length, descriptions)) is None:
                return None
            if description not in descriptions:
                descriptions.append(description)
        return descriptions

    def _find_ranking_description(self, length: TupleLength, preferred: list[str]) -> str | None:
        """Describe the first ranking function that provably decreases, trying `preferred` first."""
        state = self._generic_states[length]
        candidates = sorted(
            iter_ranking_functions(length), key=lambda candidate: candidate[0] not in preferred
        )
        for description, rank in candidates:
            is_in_domain = self._encoding.is_in_domain(state)
            violation = self._win_obligations.encode_ranking_violation(state, rank)
            if self._solver.check_sat(make_and(is_in_domain, violation)).is_unsat:
                return description
        return None


def _format_location(result: SatResult, state: Any) -> str:
    if result.model is None:
        return ""
    return f" from {format_repr(decode_state(result.model, state))}"


def _format_unproved_obligation(result: SatResult, state: Any, reason: str, hint: str) -> str:
    if result.model is None:
        return (
            f"the solver could not tell whether {reason}. Try shorter tuples or simpler code, or "
            "test the formula with check instead"
        )
    return f"{reason}{_format_location(result, state)}. {hint}"
