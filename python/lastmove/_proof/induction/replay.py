"""Replays Z3's counterexamples on the concrete functions. Only those can refute a formula."""

import itertools
from collections.abc import Callable
from typing import Any, TypeVar

from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player, get_opponent
from lastmove._check.failures import CheckError, Failure
from lastmove._proof.claim import Claim, Winner, get_elements, parse_winners
from lastmove._proof.deadline import check_deadline, limit_time

_Result = TypeVar("_Result")

# Limits on the iterations of the rule's loops: for one lookahead, and for a whole game search.
_MAX_LOOKAHEAD_ITERATIONS = 3_000_000
_MAX_SEARCH_ITERATIONS = 50_000_000
_MAX_SEARCHED_MAGNITUDE = 1_000_000
_MAX_SUCCESSORS = 10_000
_REPLAY_TIMEOUT_SECONDS = 2.0
_ALICE_PAYOFFS: dict[Winner, int] = {"Bob": -1, None: 0, "Alice": 1}


def replay_counterexample(
    claim: Claim,
    state: Any,
    turns: list[Player],
    iteration_count: int,
    can_draw: Callable[[], bool],
) -> set[Winner]:
    """Raise `CheckError` if a game search finds the formula wrong at `state`, or a step later.

    If `state` is too large to search, look one step ahead instead. If the formula's values there
    contradict its value at `state`, return the winners that they allow. Otherwise return an empty
    set. `iteration_count` estimates the iterations of the rule's loops at `state`.
    """
    if not _try_with_timeout(lambda: claim.is_in_domain(state)):
        return set()
    magnitude = max(map(abs, get_elements(state)), default=0)
    is_small = (
        magnitude <= _MAX_SEARCHED_MAGNITUDE
        and magnitude * iteration_count <= _MAX_SEARCH_ITERATIONS
    )
    can_search = is_small or not claim.rules.is_search_backed
    if can_search and _try_with_timeout(lambda: _check_by_search(claim, state, turns)):
        return set()
    if iteration_count ** len(turns) > _MAX_LOOKAHEAD_ITERATIONS:
        return set()
    candidates: set[Winner] = {"Alice", "Bob", None} if can_draw() else {"Alice", "Bob"}
    winners = _try_with_timeout(
        lambda: _find_contradicting_winners(claim, state, turns, candidates)
    )
    return winners or set()


def make_contradiction_error(claim: Claim, state: Any) -> CheckError:
    """Report that the formula is wrong at `state` or a step later, when it is not known which."""
    answer = claim.evaluate_formula(state)
    return CheckError(
        f"The formula contradicts itself at {format_repr(state)}: it gives {answer!r}, but its own "
        "values after the moves from there rule that out. So it is wrong there or a step "
        "later, which is too far for a search to tell.",
        [Failure(state, None, answer, "wrong")],
    )


def check_against_proved_winners(claim: Claim, state: Any, winners: set[Winner]) -> None:
    """Raise `CheckError` if the formula allows none of `winners`, unless that set is empty.

    The caller must have proved that the winner of `state` is one of them.
    """
    answer = claim.evaluate_formula(state)
    if not winners or not winners.isdisjoint(parse_winners(answer)):
        return
    winner = winners.pop() if len(winners) == 1 else None
    outcome = f"{winner} wins" if winner else "that is not the result"
    raise CheckError(
        f"The formula is wrong at {format_repr(state)}: it gives {answer!r}, but {outcome}. That "
        "follows from its own values after the moves from there, which are proved right.",
        [Failure(state, winner, answer, "wrong")],
    )


def _try_with_timeout(function: Callable[[], _Result]) -> _Result | None:
    """Return `function()`, or None if it times out or raises anything but `CheckError`.

    Such an exception does not refute the formula, and the error-freedom obligation reports it.
    """
    timeout_seconds = min(_REPLAY_TIMEOUT_SECONDS, check_deadline())
    try:
        with limit_time(timeout_seconds):
            return function()
    except CheckError:
        raise
    except Exception:
        return None


def _check_by_search(claim: Claim, state: Any, turns: list[Player]) -> bool:
    """Check the formula at `state` and a step later. Return True, or raise `CheckError`."""
    claim.check_formula([state])
    frontier = [state]
    for turn in turns:
        successors = (
            successor for parent in frontier for successor in claim.iter_successors(parent, turn)
        )
        frontier = list(itertools.islice(successors, _MAX_SUCCESSORS))
    claim.check_formula(filter(claim.is_in_domain, frontier))
    return True


def _find_contradicting_winners(
    claim: Claim, state: Any, turns: list[Player], candidates: set[Any]
) -> set[Winner]:
    """Return the winners that lookahead allows, or an empty set if the formula allows one too."""
    winners = _infer_winners(claim, state, turns, "Alice", candidates)
    return winners if winners.isdisjoint(parse_winners(claim.evaluate_formula(state))) else set()


def _infer_winners(
    claim: Claim, state: Any, turns: list[Player], turn: Player, candidates: set[Any]
) -> set[Winner]:
    """Return the possible winners by minimax, assuming that the formula is right after `turns`.

    `candidates` holds the winners that are possible where nothing is known.
    """
    if not turns and claim.is_in_domain(state):
        winners = parse_winners(claim.evaluate_formula(state))
        if turn == "Bob":  # The formula is for Alice to move, so swap the players.
            winners = tuple(get_opponent(winner) if winner else None for winner in winners)
        return (candidates & set(winners)) or candidates
    successors = list(claim.iter_successors(state, turn))
    if not successors:
        return {claim.compute_winner(state, turn)}
    if not turns:
        return candidates
    choose_best = max if turn == "Alice" else min
    winner_sets = [
        _infer_winners(claim, successor, turns[1:], get_opponent(turn), candidates)
        for successor in successors
    ]
    payoffs = [[_ALICE_PAYOFFS[winner] for winner in winner_set] for winner_set in winner_sets]
    low = choose_best(map(min, payoffs))
    high = choose_best(map(max, payoffs))
    return {winner for winner, payoff in _ALICE_PAYOFFS.items() if low <= payoff <= high}
