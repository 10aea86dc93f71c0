"""Synthesizes witnesses for "some move wins": terms to substitute for a move's loop variables.

A wrong witness can only leave an obligation unproved, because it keeps the guard of its move.
"""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lastmove._base.players import Player, get_opponent
from lastmove._proof.claim import TupleLength, get_elements, get_tuple_length
from lastmove._proof.deadline import check_deadline
from lastmove._proof.induction.concrete_evaluation import MoveEvaluator
from lastmove._proof.induction.encoding import Encoding
from lastmove._proof.smt.terms import Term, TermNode, compile_terms, iter_subterms, make_term
from lastmove._proof.symbolic.values import GuardedValue, LoopVariable, substitute_in_value

_SCORING_SAMPLE_SIZE = 24
_MAX_FORMULA_SUBTERMS = 8
_MAX_CANDIDATES_PER_MOVE = 600
_MAX_WITNESSES = 12
_MAX_SCORED_CANDIDATES = 25


class _Witness(NamedTuple):
    """A move, and a term for each of its loop variables."""

    evaluator: MoveEvaluator
    loop_values: tuple[Term, ...]


def iter_boundary_moves(move: GuardedValue) -> Iterator[GuardedValue]:
    """Yield `move` at the ends of its loop ranges, where it is likely to be legal if it ever is."""
    bounds = [(variable.first, variable.last) for variable in move.loop_variables]
    for loop_values in itertools.product(*bounds):
        yield _bind_loop_variables(move, loop_values)


def synthesize_witnesses(
    encoding: Encoding,
    move_evaluators: list[MoveEvaluator],
    length: TupleLength,
    turn: Player,
    accepts_draw: bool,
) -> list[GuardedValue]:
    """Return moves without loop variables, of which one should succeed wherever any move does.

    They are chosen by greedy set cover. A witness covers a reachable state if it meets the
    objective of the player `turn` there.
    """
    claim = encoding.claim
    witnesses = [
        _Witness(evaluator, ())
        for evaluator in move_evaluators
        if not evaluator.move.loop_variables
    ]
    if len(witnesses) == len(move_evaluators):
        return [evaluator.move for evaluator in move_evaluators]
    reachable = set(claim.reachable_states)
    next_turn = turn if claim.rules.is_turn_independent else get_opponent(turn)
    compile_cached: Callable[..., Any] = functools.cache(compile_terms)

    def is_covered(state: Any, witness: _Witness) -> bool:
        check_deadline()
        values = get_elements(state)
        for term in witness.loop_values:
            bound_variables = tuple(witness.evaluator.variables[: len(values)])
            values += compile_cached((term,), bound_variables)(*values)
        successor = witness.evaluator.compute_successor(values)
        return (successor, next_turn) in reachable and is_objective_met(
            successor, get_opponent(turn)
        )

    @functools.cache
    def is_objective_met(state: Any, mover: Player) -> bool:
        """Whether the player `turn` succeeds from `state`, with `mover` to move."""
        winner = claim.compute_winner(state, mover)
        alice_succeeds = winner == "Alice" or (accepts_draw and winner is None)
        return alice_succeeds == (turn == "Alice")

    terms = _generate_candidate_terms(encoding, encoding.get_generic_state(length))
    candidates = [
        _Witness(evaluator, loop_values)
        for evaluator in move_evaluators
        for loop_values in _iter_loop_values(evaluator.move, terms)
    ]
    states = [
        state
        for state, mover in claim.reachable_states
        if mover == turn and get_tuple_length(state) == length
    ]
    random.Random(0).shuffle(states)
    successful_states = (
        state for state in states if is_objective_met(state, turn) and encoding.is_in_bounds(state)
    )
    target_states = list(itertools.islice(successful_states, _SCORING_SAMPLE_SIZE * _MAX_WITNESSES))
    uncovered_states = [
        state
        for state in target_states
        if not any(is_covered(state, witness) for witness in witnesses)
    ]

    def score_candidate(candidate: _Witness) -> int:
        sample = uncovered_states[:_SCORING_SAMPLE_SIZE]
        return sum(1 for state in sample if is_covered(state, candidate))

    for _ in range(_MAX_WITNESSES):
        if not uncovered_states:
            break
        # The largest state is the least likely to be covered by coincidence.
        largest_state = max(uncovered_states, key=lambda state: sum(map(abs, get_elements(state))))
        uncovered_states.remove(largest_state)
        covering = (candidate for candidate in candidates if is_covered(largest_state, candidate))
        if shortlist := list(itertools.islice(covering, _MAX_SCORED_CANDIDATES)):
            best = max(shortlist, key=score_candidate)
            witnesses.append(best)
            uncovered_states = [state for state in uncovered_states if not is_covered(state, best)]
    moves = [
        _bind_loop_variables(witness.evaluator.move, witness.loop_values) for witness in witnesses
    ]
    # Add both ends of each constant range, since small states may never need the far end.
    for evaluator in move_evaluators:
        if any(map(_has_constant_range, evaluator.move.loop_variables)):
            moves.extend(iter_boundary_moves(evaluator.move))
    return moves


def _bind_loop_variables(move: GuardedValue, loop_values: tuple[Term, ...]) -> GuardedValue:
    """Substitute from the innermost loop outwards, since a value may use an outer variable."""
    guard = move.guard
    successor = move.value
    for variable, value in reversed(list(zip(move.loop_variables, loop_values, strict=True))):
        guard, successor = substitute_in_value((guard, successor), [(variable.term, value)])
    return GuardedValue((), guard, successor)


def _has_constant_range(variable: LoopVariable) -> bool:
    return type(variable.first) is int and type(variable.last) is int


def _iter_loop_values(move: GuardedValue, terms: list[Term]) -> Iterator[tuple[Term, ...]]:
    """Return up to `_MAX_CANDIDATES_PER_MOVE` assignments to the loop variables of `move`."""
    if not move.loop_variables:
        return iter(())
    max_per_variable = int(_MAX_CANDIDATES_PER_MOVE ** (1 / len(move.loop_variables)))
    return itertools.product(
        *(_rank_terms(variable, terms)[:max_per_variable] for variable in move.loop_variables)
    )


def _rank_terms(variable: LoopVariable, terms: list[Term]) -> list[Term]:
    """Return the two bounds of `variable`, then `terms`, in the order in which to try them.

    For a constant range, terms with `%` come first: `n` and `n % 101` agree on small states, but
    only the remainder stays in the range.
    """
    if _has_constant_range(variable):
        terms = sorted(terms, key=lambda term: all(node.op != "%" for node in iter_subterms(term)))
    return [variable.first, variable.last, *terms]


def _generate_candidate_terms(encoding: Encoding, state: Any) -> list[Term]:
    """Return the terms that winning moves commonly use, simplest first."""
    elements = get_elements(state)
    formula: Term = False
    if get_tuple_length(state) in encoding.claim.lengths:
        formula = encoding.encode_formula(state).alice_wins
    subterms = list(itertools.islice(_iter_integer_subterms(formula), _MAX_FORMULA_SUBTERMS))
    symbolic_atoms = [*elements, *subterms]
    atoms = [*range(5), *symbolic_atoms]
    terms = [*atoms]
    if encoding.input_bound:
        for element, subterm in itertools.product(elements, subterms):
            xor = make_term("^", element, subterm)
            terms += [xor, element - xor]
    pairs = itertools.product(symbolic_atoms, atoms[1:])
    terms += [left - right for left, right in pairs if left is not right]
    return terms + [atom + 1 for atom in symbolic_atoms]


def _iter_integer_subterms(term: Term) -> Iterator[TermNode]:
    """Yield the integer-valued operations in `term`, breadth first."""
    queue = [term] if type(term) is TermNode else []
    visited = set(queue)
    for node in queue:
        if node.operands and not node.is_boolean:
            yield node
        unvisited = [
            operand
            for operand in node.operands
            if type(operand) is TermNode and operand not in visited
        ]
        visited.update(unvisited)
        queue += dict.fromkeys(unvisited)
