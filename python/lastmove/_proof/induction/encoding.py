"""The claim's functions as terms. Each is executed symbolically once per tuple length."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from lastmove._base.answer_codecs import INVALID_ANSWER, parse_outcome
from lastmove._base.players import Player
from lastmove._base.validation.signatures import inspect_arity
from lastmove._proof.claim import (
    Claim,
    TupleLength,
    Winner,
    get_elements,
    get_tuple_length,
    parse_winners,
)
from lastmove._proof.results import UnprovedError, UnsupportedCodeError
from lastmove._proof.smt.solver import SmtModel
from lastmove._proof.smt.terms import (
    Substitution,
    Term,
    TermNode,
    find_variables,
    is_boolean,
    is_linear,
    make_and,
    make_fresh_variable,
    make_not,
    make_or,
)
from lastmove._proof.symbolic.arithmetic import BitVectorsRequiredError, IntegerArithmetic
from lastmove._proof.symbolic.interpreter import Interpreter
from lastmove._proof.symbolic.source_lookup import FunctionNode
from lastmove._proof.symbolic.state import SymbolicState
from lastmove._proof.symbolic.values import (
    GuardedValue,
    SymbolicUnion,
    get_alternatives,
    is_term,
    substitute_in_value,
)
from lastmove._tables.formula.formula import Formula

_MAX_STATE_VARIABLES = 26


class FunctionSummary(NamedTuple):
    """The result of executing a function symbolically on a generic state."""

    value: Any
    error_condition: Term
    """When the concrete function may raise, or differ from `value`. It can have loop variables."""
    branch_conditions: list[Term]
    """The path condition of each branch."""
    variable_names: dict[TermNode, str]
    """The names that the source gives to the state variables."""
    definition: FunctionNode | None = None


class SymbolicOutcome(NamedTuple):
    """The condition under which the formula, or `over`, returns each outcome.

    Where the formula returns False, none of the three holds.
    """

    alice_wins: Term = False
    bob_wins: Term = False
    is_draw: Term = False

    @classmethod
    def from_winners(cls, *winners: Winner) -> Self:
        """Make a constant outcome. All fields are False unless there is exactly one winner."""
        return cls(*(winners == (winner,) for winner in ("Alice", "Bob", None)))

    def is_alice_objective_met(self, accepts_draw: bool) -> Term:
        return make_or(self.alice_wins, self.is_draw) if accepts_draw else self.alice_wins


class Encoding:
    """Encodes the formula, `where`, `over` and the rule of `claim` at any state.

    A state is a term or a tuple of terms. For a concrete state, conditions fold to bools.
    """

    def __init__(self, claim: Claim, arithmetic_type: type[IntegerArithmetic]) -> None:
        self.claim = claim
        self.input_bound = arithmetic_type.input_bound
        """The bound on the elements of a state with bit vectors, or None with integers."""
        self.bounds_sum = False
        """Whether `is_in_bounds` limits the sum, so that moves between piles stay in bounds."""
        self._arithmetic_type = arithmetic_type
        self._arithmetic = arithmetic_type(lambda _: None)
        self._state_variables = tuple(make_fresh_variable() for _ in range(_MAX_STATE_VARIABLES))
        self._summaries: dict[tuple[Any, ...], FunctionSummary] = {}

    def get_generic_state(self, length: TupleLength) -> Any:
        """Return the state of `length` whose elements are the state variables."""
        if length is None:
            return self._state_variables[0]
        if length > _MAX_STATE_VARIABLES:
            raise UnprovedError("play makes the tuples ever longer, which is out of scope")
        return self._state_variables[:length]

    def encode_formula(self, state: Any) -> SymbolicOutcome:
        conditions = self.summarize_formula(state).value
        return SymbolicOutcome(*substitute_in_value(conditions, self.make_substitution(state)))

    def encode_moves(self, state: Any, turn: Player) -> list[GuardedValue]:
        substitution = self.make_substitution(state)
        return [move.instantiate(substitution) for move in self.summarize_rule(state, turn).value]

    def encode_over(self, state: Any, turn: Player) -> SymbolicOutcome:
        conditions = self.summarize_over(state, turn).value
        return SymbolicOutcome(*substitute_in_value(conditions, self.make_substitution(state)))

    def is_game_over(self, state: Any, turn: Player) -> Term:
        return make_or(*self.encode_over(state, turn))

    def is_in_bounds(self, state: Any) -> Term:
        """Whether `state` is small enough for bit vectors. Always True with integers."""
        if not self.input_bound:
            return True
        elements = get_elements(state)
        bound = self.input_bound * len(elements) if self.bounds_sum else self.input_bound
        are_elements_in_bounds = make_and(
            *(make_and(element < bound, element > -bound) for element in elements)
        )
        if not (self.bounds_sum and elements):
            return are_elements_in_bounds
        return make_and(are_elements_in_bounds, sum(elements) < bound)

    def is_in_domain(self, state: Any) -> Term:
        length = get_tuple_length(state)
        if length not in self.claim.lengths:
            return False
        if self.claim.where:
            condition = self.summarize_where(state).value
            is_accepted = substitute_in_value(condition, self.make_substitution(state))
            return make_and(self.is_in_bounds(state), is_accepted)
        pairs = zip(get_elements(state), self.claim.lower_bounds[length], strict=True)
        comparisons = (self._arithmetic.compare(operator.ge, *pair) for pair in pairs)
        return make_and(self.is_in_bounds(state), *comparisons)

    def encode_rule_error(self, state: Any, turn: Player) -> Term:
        """Return the error condition of `over` and, unless the game is over, of the rule."""
        rule_error = self._instantiate_condition(
            self.summarize_rule(state, turn).error_condition, state
        )
        over_error = self._instantiate_condition(
            self.summarize_over(state, turn).error_condition, state
        )
        return make_or(make_and(make_not(self.is_game_over(state, turn)), rule_error), over_error)

    def make_substitution(self, state: Any) -> Substitution:
        """Map the state variables to the elements of `state`."""
        return list(zip(self._state_variables, get_elements(state), strict=False))

    def summarize_formula(self, state: Any) -> FunctionSummary:
        return self._summarize_function(
            "formula", self.claim.formula, state, _convert_formula_result
        )

    def summarize_where(self, state: Any) -> FunctionSummary:
        if not self.claim.where:
            return FunctionSummary(True, False, [], {})
        return self._summarize_function("where", self.claim.where, state, SymbolicState.to_boolean)

    def summarize_over(self, state: Any, turn: Player) -> FunctionSummary:
        over = self.claim.rules.over
        if not over:
            return FunctionSummary((False, False, False), False, [], {})
        return self._summarize_function("over", over, state, _convert_over_result, turn)

    def summarize_rule(self, state: Any, turn: Player) -> FunctionSummary:
        rule = self.claim.rules.get_move_function(turn)
        return self._summarize_function("rule", rule, state, _convert_rule_result)

    def _instantiate_condition(self, condition: Term, state: Any) -> Term:
        """Substitute `state` into a summary's `condition`, and make its loop variables fresh."""
        renaming = [
            (variable, make_fresh_variable())
            for variable in find_variables(condition)
            if variable not in self._state_variables
        ]
        return substitute_in_value(condition, [*self.make_substitution(state), *renaming])

    def _summarize_function(
        self,
        role: str,
        function: Any,
        state: Any,
        convert_result: Callable[..., Any],
        *extra_arguments: Any,
    ) -> FunctionSummary:
        """Return the cached summary of `function` for the generic state as long as `state`."""
        length = get_tuple_length(state)
        key = role, id(function), length, *extra_arguments
        if key not in self._summaries:
            execute = functools.partial(
                self._execute_symbolically, role, function, length, convert_result, extra_arguments
            )
            summary = self._try_summarizing_progressions(execute) if role == "rule" else None
            self._summaries[key] = summary or execute(SymbolicState(self._arithmetic_type))
        return self._summaries[key]

    def _try_summarizing_progressions(
        self, execute: Callable[[SymbolicState], FunctionSummary]
    ) -> FunctionSummary | None:
        """Execute a rule with a loop such as "take 1 to 100" kept as one symbolic move.

        Return None if that is unsupported or nonlinear, as with `2**k`, so that it is unrolled.
        """
        symbolic_state = SymbolicState(self._arithmetic_type, summarize_progressions=True)
        try:
            summary = execute(symbolic_state)
        except (UnprovedError, BitVectorsRequiredError):
            self.claim.has_long_loop_with_exit |= symbolic_state.has_loop_with_exit
            return None
        moves = summary.value
        variables = [variable.term for move in moves for variable in move.loop_variables]
        terms = [term for move in moves for term in (move.guard, *get_elements(move.value))]
        if symbolic_state.has_summarized_progression and not is_linear(terms, variables):
            return None
        return summary

    def _execute_symbolically(
        self,
        role: str,
        function: Any,
        length: TupleLength,
        convert_result: Callable[..., Any],
        extra_arguments: tuple[Any, ...],
        symbolic_state: SymbolicState,
    ) -> FunctionSummary:
        interpreter = Interpreter(symbolic_state)
        arguments = [self.get_generic_state(length), *extra_arguments]
        if role in ("formula", "where") and 1 < inspect_arity(function).min_count == length:
            arguments = arguments[0]  # The function takes one parameter per element.
        try:
            with UnsupportedCodeError.convert_python_errors():
                result = interpreter.call_function(function, *arguments)
                value = convert_result(symbolic_state, result)
        except UnsupportedCodeError as error:
            if isinstance(function, Formula):
                raise UnprovedError(error.format_for_guessed_formula()) from None
            raise UnprovedError(error.format_for_user_code(role)) from None
        return FunctionSummary(
            value=value,
            error_condition=make_or(*symbolic_state.error_conditions),
            branch_conditions=list(symbolic_state.branch_conditions),
            variable_names=symbolic_state.variable_names,
            definition=next(iter(interpreter.definitions.values()), None),
        )


def decode_state(model: SmtModel | None, generic_state: Any) -> Any:
    """Return the concrete state that `model` assigns to `generic_state`, or None for no model."""
    if model is None:
        return None
    elements = tuple(model.get(variable, 0) for variable in get_elements(generic_state))
    return elements if isinstance(generic_state, tuple) else elements[0]


def _convert_formula_result(symbolic_state: SymbolicState, result: Any) -> tuple[Term, ...]:
    """Return the fields of a `SymbolicOutcome`. An invalid answer adds an error condition."""
    conditions_by_winner: dict[Any, list[Term]] = {"Alice": [], "Bob": [], None: []}
    for condition, value in get_alternatives(result):
        if is_boolean(value):
            conditions_by_winner["Alice"].append(make_and(condition, value))
        elif isinstance(value, str | None) and (winners := parse_winners(value)):
            conditions_by_winner[winners[0]].append(condition)
        else:
            symbolic_state.add_error_condition(condition)
    return tuple(make_or(*conditions) for conditions in conditions_by_winner.values())


def _convert_over_result(symbolic_state: SymbolicState, result: Any) -> tuple[Term, ...]:
    """Return the fields of a `SymbolicOutcome`. Where `result` is None, play continues."""
    conditions_by_winner: dict[Any, list[Term]] = {"Alice": [], "Bob": [], None: []}
    for condition, value in get_alternatives(result):
        if (winner := parse_outcome(value)) is not INVALID_ANSWER:
            conditions_by_winner[winner].append(condition)
        elif value is not None:
            symbolic_state.add_error_condition(condition)
    return tuple(make_or(*conditions) for conditions in conditions_by_winner.values())


def _convert_rule_result(symbolic_state: SymbolicState, result: Any) -> list[GuardedValue]:
    """Return the moves. The value of each is a successor state, and its guard is its legality."""
    moves = []
    for condition, collection in get_alternatives(result):
        if collection is None:
            symbolic_state.add_error_condition(condition)
            continue
        for item in symbolic_state.collect_items(SymbolicUnion([(condition, collection)])):
            for successor_condition, successor in get_alternatives(item.value):
                if not all(map(is_term, get_elements(successor))):
                    raise UnsupportedCodeError("a move is not an integer or a tuple of integers")
                elements = tuple(
                    map(symbolic_state.arithmetic.to_integer_term, get_elements(successor))
                )
                guard = make_and(item.guard, successor_condition)
                if guard is False:
                    continue
                used_variables = find_variables(guard, *elements)
                loop_variables = tuple(
                    variable for variable in item.loop_variables if variable.term in used_variables
                )
                value = elements if isinstance(successor, tuple) else elements[0]
                moves.append(GuardedValue(loop_variables, guard, value))
    return moves
