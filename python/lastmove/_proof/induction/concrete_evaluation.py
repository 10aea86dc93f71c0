"""Evaluates the encoded rule on concrete states."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lastmove._base.players import Player
from lastmove._proof.claim import TupleLength, get_elements, get_tuple_length
from lastmove._proof.deadline import iter_with_deadline
from lastmove._proof.induction.encoding import Encoding
from lastmove._proof.smt.terms import TermNode, compile_terms
from lastmove._proof.symbolic.values import GuardedValue


class MoveEvaluator:
    """One symbolic move, compiled to Python functions.

    In each method, `values` holds the elements of a state, then the values of the loop variables
    that are already bound, outermost first.
    """

    def __init__(self, move: GuardedValue, state_variables: Sequence[TermNode]) -> None:
        self.move = move
        self.variables = [*state_variables, *(variable.term for variable in move.loop_variables)]
        self._evaluate_move = compile_terms([move.guard, *get_elements(move.value)], self.variables)
        self._loop_bound_functions = [
            compile_terms([variable.first, variable.last], self.variables[:index])
            for index, variable in enumerate(move.loop_variables, len(state_variables))
        ]

    def compute_successor(self, values: Sequence[int]) -> Any:
        """Return the successor state, or None if the move is illegal."""
        results = self._evaluate_move(*values)
        is_legal = results[0]
        if not is_legal:
            return None
        return results[1:] if isinstance(self.move.value, tuple) else results[1]

    def iter_successors(self, values: Sequence[int], depth: int = 0) -> Iterator[Any]:
        """Yield `compute_successor` for each iteration of the loops from `depth` inwards."""
        if depth == len(self._loop_bound_functions):
            yield self.compute_successor(values)
            return
        low, high = sorted(self._loop_bound_functions[depth](*values))
        for value in iter_with_deadline(range(low, high + 1)):
            yield from self.iter_successors([*values, value], depth + 1)

    def estimate_iterations(self, values: Sequence[int], depth: int = 0) -> int:
        """Estimate the iteration count of the loops from `depth` inwards."""
        if depth == len(self._loop_bound_functions):
            return 1
        low, high = sorted(self._loop_bound_functions[depth](*values))
        inner_count = max(
            self.estimate_iterations([*values, end], depth + 1) for end in (low, high)
        )
        return int(high - low + 1) * inner_count


class ConcreteEvaluator:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self.get_move_evaluators: Callable[[TupleLength, Player], list[MoveEvaluator]] = (
            functools.cache(self._compile_moves)
        )

    def estimate_iterations(self, state: Any, turn: Player) -> int:
        """Estimate the total iteration count of the rule's loops at `state`."""
        evaluators = self.get_move_evaluators(get_tuple_length(state), turn)
        return sum(evaluator.estimate_iterations(get_elements(state)) for evaluator in evaluators)

    def compute_successors(self, state: Any, turn: Player) -> set[Any]:
        successors: set[Any] = set()
        for evaluator in self.get_move_evaluators(get_tuple_length(state), turn):
            successors.update(evaluator.iter_successors(get_elements(state)))
        return successors - {None}

    def _compile_moves(self, length: TupleLength, turn: Player) -> list[MoveEvaluator]:
        state = self._encoding.get_generic_state(length)
        moves = self._encoding.summarize_rule(state, turn).value
        return [MoveEvaluator(move, get_elements(state)) for move in moves]
