"""Formats the text of a proof. It states only what was proved, with the user's variable names."""

import ast
import string
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from lastmove._base.output.formatting import escape_unprintable
from lastmove._proof.claim import get_elements
from lastmove._proof.induction.encoding import Encoding
from lastmove._proof.induction.obligations import Obligations
from lastmove._proof.induction.term_formatter import format_symbolic_state
from lastmove._proof.smt.solver import SmtSolver
from lastmove._proof.smt.terms import Term, TermNode, make_and, make_not, make_or

_MAX_FORMULA_LINES = 8
_MAX_EXAMINED_MOVES = 12
_MAX_LISTED_MOVES = 6
_LINE_WIDTH = 88


class ProofFormatter:
    def __init__(self, encoding: Encoding, obligations: Obligations, solver: SmtSolver) -> None:
        self._encoding = encoding
        self._claim = encoding.claim
        self._rules = encoding.claim.rules
        self._obligations = obligations
        self._solver = solver
        self._generic_states = [
            encoding.get_generic_state(length) for length in self._claim.lengths
        ]
        self._longest_state = self._generic_states[-1]
        self._variable_names = self._choose_variable_names(self._longest_state)
        self._can_stay_in_domain = self._is_possible(obligations.can_stay_in_domain)
        self._can_leave_domain = self._is_possible(obligations.can_leave_domain)

    def format_proof(
        self, ranking_descriptions: list[str], witnesses_suffice: bool, has_draw_steps: bool
    ) -> str:
        encode_formula = self._encoding.encode_formula
        steps = []
        if self._is_possible(lambda state: encode_formula(state).alice_wins):
            winning_step = self._format_winning_step()
            if witnesses_suffice:
                winning_step += self._format_winning_moves()
            steps.append(winning_step)
        if self._is_possible(lambda state: make_not(encode_formula(state).alice_wins)):
            steps.append(self._format_losing_step())
        if has_draw_steps:
            steps.append(self._format_draw_step())
        steps.append(self._format_termination_step(ranking_descriptions))
        theorem = [textwrap.fill(sentence, _LINE_WIDTH) for sentence in self._format_theorem()]
        numbered_steps = [
            textwrap.fill(f"{number}. {step}", _LINE_WIDTH) for number, step in enumerate(steps, 1)
        ]
        return "\n".join([*theorem, *self._format_formula_source(), *numbered_steps])

    def _format_formula_source(self) -> list[str]:
        """Return the indented lines of the formula, or none if they are too many or too long."""
        definition = self._encoding.summarize_formula(self._longest_state).definition
        lines = ast.unparse(definition).splitlines() if definition else []
        if len(lines) > _MAX_FORMULA_LINES or any(len(line) > _LINE_WIDTH for line in lines):
            return []
        return [f"    {escape_unprintable(line)}" for line in lines]

    def _is_possible(self, make_condition: Callable[[Any], Term]) -> bool:
        """True unless Z3 proves that no state in the domain satisfies `make_condition(state)`."""
        for state in self._generic_states:
            condition = make_and(self._encoding.is_in_domain(state), make_condition(state))
            if not self._solver.check_sat_limited(condition).is_unsat:
                return True
        return False

    def _choose_variable_names(self, state: Any) -> dict[TermNode, str]:
        """Take a distinct name per element from the rule, else the formula, else the alphabet."""
        variables = get_elements(state)
        summaries = (
            self._encoding.summarize_rule(state, "Alice"),
            self._encoding.summarize_formula(state),
        )
        for summary in summaries:
            source_names = summary.variable_names
            names = {
                variable: source_names[variable]
                for variable in variables
                if variable in source_names
            }
            if "_" not in names.values() and len(set(names.values())) == len(variables):
                return names
        default_names = string.ascii_lowercase if isinstance(state, tuple) else "n"
        return dict(zip(variables, default_names, strict=False))

    def _format_theorem(self) -> Iterator[str]:
        claim = self._claim
        lengths = claim.lengths
        if lengths == [None]:
            [domain] = self._variable_names.values()
        else:
            counts = " or ".join(", ".join(map(str, lengths)).rsplit(", ", 1))
            domain = f"tuple of {counts} integer{'' if lengths == [1] else 's'}"
        lower_bounds = claim.lower_bounds.get(lengths[-1], ())
        if claim.where:
            domain += " that where= accepts"
        elif len(set(lower_bounds)) == 1:
            domain += f" >= {lower_bounds[0]}"
        elif lower_bounds:
            domain += f", each at least as in {lower_bounds}"
        if self._encoding.input_bound:
            domain += ", with numbers below 2**64 in size"
        yield f"Proved for every {domain}."
        if self._is_formula_boolean():
            predicate = "is True"
        else:
            predicate = 'gives True or "Alice", called True below'
        yield f"Alice, to move, wins exactly where the formula {predicate}."

    def _is_formula_boolean(self) -> bool:
        outcomes = map(self._encoding.encode_formula, self._generic_states)
        return all((outcome.bob_wins, outcome.is_draw) == (False, False) for outcome in outcomes)

    def _format_winning_step(self) -> str:
        rules = self._rules
        clauses = ["the game is over in her favour"] if rules.over else []
        if rules.is_misere:
            clauses.append("she has no move and so wins")
        if not rules.is_turn_independent:
            clauses.append(
                "she has a move that wins at once, or after which each reply of Bob's loses or "
                "leaves it True"
            )
        if rules.is_turn_independent and self._can_stay_in_domain:
            clauses.append("some move makes it False for Bob")
        if rules.is_turn_independent and self._can_leave_domain and not rules.is_misere:
            clauses.append("some move leaves Bob with no move")
        return f"Where it is True, {', or '.join(clauses)}."

    def _format_losing_step(self) -> str:
        rules = self._rules
        if not rules.is_turn_independent:
            return (
                "Where it is False, whatever she does, Bob can make it False again, or the game "
                "ends without a win for her."
            )
        clauses = ["makes it True for Bob"] if self._can_stay_in_domain else []
        if rules.is_misere and self._can_leave_domain:
            clauses.append("leaves Bob with no move")
        if not clauses:
            return "Where it is False, she has no move."
        misere_clause = "she has a move, and " if rules.is_misere else ""
        return f"Where it is False, {misere_clause}every move of hers {' or '.join(clauses)}."

    def _format_draw_step(self) -> str:
        if self._is_possible(lambda state: self._encoding.encode_formula(state).is_draw):
            return "The same steps show that it is a draw exactly where the formula says so."
        return "The same steps show that there is no draw, so Bob wins wherever Alice does not."

    def _format_termination_step(self, ranking_descriptions: list[str]) -> str:
        step = "move" if self._rules.is_turn_independent else "two moves"
        if not self._can_stay_in_domain:
            return f"Play ends within {'one move' if self._rules.is_turn_independent else step}."
        reason = " or ".join(ranking_descriptions).format(*self._variable_names.values())
        if self._obligations.can_shorten_tuple:
            reason += ", unless the tuple gets shorter"
        if self._can_leave_domain:
            reason += ", or else the game is over"
        uses_names = any("{" in description for description in ranking_descriptions)
        if isinstance(self._longest_state, tuple) and uses_names:
            state_text = format_symbolic_state(self._longest_state, self._variable_names)
            reason += f". Here the state is {state_text}"
        return f"Play ends: with every {step}, {reason}."

    def _format_winning_moves(self) -> str:
        """List the witnesses that are needed, or return "" if they are too many or too complex."""
        state = self._longest_state
        moves = self._obligations.find_witnesses(self._claim.lengths[-1], "Alice")
        if len(moves) > _MAX_EXAMINED_MOVES:
            return ""
        # For the text of each move that may be needed: whether Z3 found a state that needs it.
        is_confirmed = {}
        is_covered: Term = False
        for move in moves:
            wins = self._obligations.is_winning_move(state, move)
            result = self._solver.check_sat_limited(make_and(wins, make_not(is_covered)))
            if not result.is_unsat:
                is_covered = make_or(is_covered, wins)
                move_text = format_symbolic_state(move.value, self._variable_names)
                is_confirmed[move_text] = result.model is not None
        move_texts = list(is_confirmed)
        if None in move_texts or not all(is_confirmed.values()):
            return ""
        if not 0 < len(move_texts) <= _MAX_LISTED_MOVES:
            return ""
        suffix = ", whichever does that" if len(move_texts) > 1 else ""
        state_text = format_symbolic_state(state, self._variable_names)
        return f" From {state_text}, move to {' or '.join(map(str, move_texts))}{suffix}."
