"""`prove`: show that a formula is right for every state, or find one where it is wrong.

The domain is the set of states that the proof covers. An obligation is a condition that the SMT
solver must find unsatisfiable there. The phases of a proof share mutable state, and soundness
depends on their order. `induction.prover` runs phases 2 to 9.

1. `Claim` fixes the domain, and tests the formula on the states that play reaches from `cases`.
2. `Encoding` turns the functions into terms, on demand, over unbounded integers. If any later
   phase meets a bit operation, `prove_claim` clears `unproved_obligations`, sets
   `SmtSolver.uses_bit_vectors`, and restarts here with a new `Encoding`. No result is carried over.
3. `EncodingValidator` compares the encoding with the concrete functions on small states.
4. With bit vectors, a trial closure check may set `Encoding.bounds_sum`. That changes the domain,
   so it must precede every obligation, and the flag must not change afterwards.
5. Error freedom and closure: the code cannot raise, and play that leaves the domain has ended.
   `_Prover._is_closed` then records whether both were proved. Replay reads it in phases 6 and 7,
   to decide whether it may rule out a draw.
6. The inductive steps for Alice's wins, which assume phase 5.
7. The inductive steps for draws, if there can be any. A counterexample in phase 6 or 7 is reported
   with a proved winner only while `unproved_obligations` is empty, so each failure must be appended
   before the next obligation is checked. Any entry in that list after phase 7 ends the proof.
8. Termination: a ranking function decreases. A counterexample in phase 6 or 7 can run this early.
9. `EncodingValidator` compares the encoding with the concrete functions on every branch, which
   requires error freedom. Only then does `ProofFormatter` run. It reads the flags that phases 6 to
   8 set: `_Prover._witnesses_suffice` and `Obligations.can_shorten_tuple`.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any

from lastmove._base.output.progress import Progress
from lastmove._base.tracebacks import hide_internal_frames
from lastmove._base.validation.signatures import validate_case_function
from lastmove._core import LimitError, SearchTimeoutError, invalidate_all_caches
from lastmove._games.reference_rules import ReferenceRules, make_reference_rules
from lastmove._games.states import AnyGame, validate_game_and_states
from lastmove._proof.claim import Claim
from lastmove._proof.deadline import limit_time
from lastmove._proof.induction.prover import prove_claim
from lastmove._proof.results import Proof, UnprovedError
from lastmove._proof.smt.solver import SmtSolver
from lastmove._proof.smt.terms import intern_terms

_PROOF_TIMEOUT_SECONDS = 30


@hide_internal_frames
def prove(
    formula: Callable[..., object],
    game: AnyGame,
    cases: Iterable[Any],
    *,
    where: Callable[..., object] | None = None,
) -> Proof:
    """Prove that a formula gives the winner of every state, and return the `Proof`.

    It reads the source of the rule and the formula, and needs the extra `lastmove[prove]`.

    Args:
        formula: A `Formula`, or a function of the state. It is True where Alice, to move, wins.
        game: A `Game`, a `Subtraction`, `Divisor` or `Piles`.
        cases: Small states: integers, or tuples of up to 12 integers. The proof covers all states
            of the same shape, from the smallest numbers that play reaches.
        where: A function of the state, which says which states to cover instead.

    Raises:
        CheckError: The formula is wrong. The message names a state.
        UnprovedError: Nothing was shown in 30 seconds, or the code could not be read.
        TypeError, ValueError: An argument is of the wrong kind, or a case is not a state.
        ModuleNotFoundError: The solver Z3 is not installed.

    >>> formula = table(Divisor, range(1, 100)).guess()
    >>> prove(formula, Divisor, range(1, 20))
    Proved for every n >= 1.
    ...
    """
    validate_case_function(formula, "formula", "state")
    if where is not None:
        validate_case_function(where, "where", "state")
    if (rules := make_reference_rules(game)) is None:
        raise UnprovedError("an octal game makes sums, which are out of scope")
    validate_game_and_states(game, cases, "cases")
    invalidate_all_caches()
    claim: Claim | None = None
    unproved_obligations: list[str] = []
    start_time = time.monotonic()

    def update_progress() -> None:
        progress.update(int(time.monotonic() - start_time))

    with (
        SmtSolver() as solver,
        Progress("Proving", "seconds", _PROOF_TIMEOUT_SECONDS) as progress,
        limit_time(_PROOF_TIMEOUT_SECONDS, on_poll=update_progress),
        intern_terms(),
    ):
        try:
            claim = _make_claim(formula, rules, cases, where)
            return prove_claim(claim, solver, unproved_obligations)
        except SearchTimeoutError:
            if unproved_obligations:
                raise UnprovedError(unproved_obligations[0]) from None
            raise UnprovedError(_format_timeout_message(claim)) from None


def _make_claim(formula: Any, rules: ReferenceRules, cases: Iterable[Any], where: Any) -> Claim:
    try:
        return Claim(formula, rules, cases, where)
    except LimitError as error:
        raise UnprovedError(f"the cases must be small enough to search, but {error}") from error


def _format_timeout_message(claim: Claim | None) -> str:
    """`claim` is None if the timeout expired while the cases were being solved."""
    duration = f"{_PROOF_TIMEOUT_SECONDS} seconds"
    if claim is None:
        return f"the cases were not solved in {duration}. Give fewer and smaller ones"
    hint = claim.get_hint() or "it is out of this solver's reach; test the formula with check"
    return f"no proof was found in {duration}. {hint.capitalize()}"
