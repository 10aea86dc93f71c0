"""The client of the Z3 process: satisfiability checks, and the search for small models."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from lastmove._base.process.signals import defer_signals
from lastmove._base.process.tree import get_python_executable
from lastmove._proof.deadline import check_deadline
from lastmove._proof.results import UnprovedError
from lastmove._proof.smt.lemmas import generate_division_lemmas
from lastmove._proof.smt.smtlib import BitVectorSerializer, IntegerSerializer
from lastmove._proof.smt.terms import (
    Term,
    TermNode,
    compile_terms,
    find_variables,
    make_and,
    make_equal,
)

SmtModel: TypeAlias = dict[TermNode, int]
"""A satisfying assignment. A variable that is missing has the value 0."""

_CHECK_TIMEOUT_SECONDS = 10.0
_LIMITED_CHECK_RLIMIT = 1_500_000  # In Z3's resource units: about half a second.
_SMALL_MODEL_BOUNDS = (10, 1000, 100_000)


class SatResult(NamedTuple):
    """If `is_unsat` is False and `model` is None, Z3's result was "unknown"."""

    is_unsat: bool
    model: SmtModel | None = None


class SmtSolver:
    """Owns a Z3 process. The constructor starts it, so that Z3 loads while the cases are solved."""

    def __init__(self) -> None:
        self.uses_bit_vectors = False
        script_path = Path(__file__).with_name("z3_process.py")
        self._process = subprocess.Popen(
            [get_python_executable(), "-I", "-S", script_path, _find_z3_import_directory()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,  # Ctrl-C reaches only the parent, which then kills the child.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with defer_signals():
            self._process.kill()
            self._process.wait()
            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with suppress(OSError):
                    pipe.close()
            del self._process

    def check_sat(self, condition: Term, small_variables: Sequence[TermNode] = ()) -> SatResult:
        """Check whether `condition` is satisfiable.

        Prefer a model with small values for `small_variables`, since it is cheaper to replay.
        """
        lemmas = [] if self.uses_bit_vectors else list(generate_division_lemmas(condition))
        condition = make_and(condition, *lemmas)
        # The lemmas alone may suffice, with division left as an uninterpreted function.
        if lemmas and self._run_check(condition, IntegerSerializer(is_exact=False)).is_unsat:
            return SatResult(is_unsat=True)
        result = self._run_check(condition, self._make_serializer())
        if result.model is None:
            return result
        for variable in small_variables:
            for bound in _SMALL_MODEL_BOUNDS:
                bounded_condition = make_and(condition, _is_within_bound([variable], bound))
                bounded_result = self.check_sat_limited(bounded_condition)
                if bounded_result.model is not None:
                    condition = bounded_condition
                    result = bounded_result
                    break
        return result

    def check_sat_limited(self, condition: Term) -> SatResult:
        """Check `condition` under a low resource limit. For callers that can accept "unknown"."""
        return self._run_check(condition, self._make_serializer(), is_limited=True)

    def find_small_model(
        self, condition: Term, small_variables: Sequence[TermNode]
    ) -> SmtModel | None:
        """Find a model within the tightest of `_SMALL_MODEL_BOUNDS` that has one, or any model."""
        bounds = [_is_within_bound(small_variables, bound) for bound in _SMALL_MODEL_BOUNDS]
        result = self.check_sat_limited(make_and(condition, bounds[0]))
        if not result.is_unsat:
            return result.model
        if (unbounded_model := self.check_sat_limited(condition).model) is None:
            return None
        for bound in bounds[1:]:
            if (model := self.check_sat_limited(make_and(condition, bound)).model) is not None:
                return model
        return unbounded_model

    def minimize_model(
        self, condition: Term, objectives: Sequence[Term], model: SmtModel
    ) -> SmtModel | None:
        """Starting from `model`, find one that minimizes `objectives` in lexicographic order.

        Return None if Z3 cannot prove that a model is minimal.
        """
        for objective in objectives:
            variables = find_variables(objective)
            evaluate_objective = compile_terms([objective], variables)
            step = 1
            while step:
                [value] = evaluate_objective(*(model.get(variable, 0) for variable in variables))
                result = self.check_sat(make_and(condition, objective <= value - step))
                if result.model is not None:
                    model = result.model
                    step *= 2
                elif result.is_unsat:
                    step //= 2
                else:
                    return None
            condition = make_and(condition, make_equal(objective, value))
        return model

    def _make_serializer(self) -> IntegerSerializer:
        return BitVectorSerializer() if self.uses_bit_vectors else IntegerSerializer()

    def _run_check(
        self, condition: Term, serializer: IntegerSerializer, is_limited: bool = False
    ) -> SatResult:
        if condition is False:
            return SatResult(is_unsat=True)
        variables = find_variables(condition)
        limits = {"rlimit": _LIMITED_CHECK_RLIMIT} if is_limited else {}
        limits["timeout"] = int(1000 * _CHECK_TIMEOUT_SECONDS)
        use_simple_solver = is_limited and not self.uses_bit_vectors
        script = serializer.format_script(condition, variables)
        status, values = self._send_request([script, limits, use_simple_solver])
        if status != "sat":
            return SatResult(is_unsat=status == "unsat")
        model = {variables[int(name[1:])]: value for name, value in values.items()}
        return SatResult(is_unsat=False, model=model)

    def _send_request(self, request: list[object]) -> tuple[str, dict[str, int]]:
        """Send `request` to the Z3 process, and wait for its status and variable values."""
        assert self._process.stdin
        assert self._process.stdout
        # If the process has exited, ignore the write error: its last output line gives the cause.
        with suppress(OSError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
        exit_reason = "it may have run out of memory"
        while line := self._process.stdout.readline():
            check_deadline()
            if line.startswith('["'):
                status, values = json.loads(line)
                return status, values
            exit_reason = line.strip() or exit_reason
        if "out of memory" in exit_reason:
            exit_reason = "it may have run out of memory. Try shorter tuples"
        raise UnprovedError(f"the solver Z3 stopped: {exit_reason}")


def _find_z3_import_directory() -> Path:
    """Return the directory that contains the `z3` package, without importing it."""
    spec = find_spec("z3")
    if spec and spec.origin and Path(spec.origin).with_name("z3core.py").exists():
        return Path(spec.origin).parent.parent
    reason = "prove needs the solver Z3"
    if spec:
        reason += f", but the z3 in {spec.origin or 'use'} is something else. Remove that"
    message = f'{reason}; install it with: pip install "lastmove[prove]"'
    raise ModuleNotFoundError(message, name="z3")


def _is_within_bound(terms: Sequence[Term], bound: int) -> Term:
    return make_and(*(make_and(term <= bound, term >= -bound) for term in terms))
