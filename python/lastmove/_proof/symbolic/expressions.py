"""Symbolic evaluation of expressions."""

import ast
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

from lastmove._base.output.formatting import escape_unprintable, truncate_middle
from lastmove._proof.deadline import check_deadline
from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.smt.terms import Term, is_boolean, make_and, make_not, make_or
from lastmove._proof.symbolic.arithmetic import BINARY_OPERATORS
from lastmove._proof.symbolic.builtin_models import (
    NON_ESCAPING_BUILTINS,
    BuiltinModels,
    make_concatenation_error,
)
from lastmove._proof.symbolic.name_resolution import (
    find_assigned_names,
    get_stored_attribute,
    lift_value,
    reject_subscript_loop_target,
    resolve_nonlocal_name,
)
from lastmove._proof.symbolic.source_lookup import FunctionNode
from lastmove._proof.symbolic.state import LOOP_CARRIED, Scope, SymbolicState, make_list, make_set
from lastmove._proof.symbolic.values import (
    ConcreteInstance,
    GuardedValue,
    SymbolicList,
    SymbolicSet,
    SymbolicUnion,
    describe_value,
    is_constant,
)

_MAX_STEPS = 100_000
_MAX_SEQUENCE_REPEATS = 1000
_ORDER_OPERATORS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass(frozen=True)
class Closure:
    """A lambda or nested function that the executed code defines, with its enclosing scope."""

    python_type_name: ClassVar[str] = "function"

    definition: FunctionNode
    scope: Scope

    def __post_init__(self) -> None:
        if defaults := self.definition.args.defaults:
            raise UnsupportedCodeError(
                f"an inner function has a default value, {ast.unparse(defaults[0])}",
                "Pass that as an argument.",
            )


class ExpressionEvaluator(ABC):
    """Evaluates expressions to symbolic values. `Interpreter` adds statements and calls."""

    def __init__(self, state: SymbolicState) -> None:
        self.state = state
        self.builtin_models = BuiltinModels(state, self.call_function)
        self.scopes: list[Scope] = []
        """Every scope created so far, in order of creation."""
        self._step_count = 0

    @abstractmethod
    def call_function(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any: ...

    @abstractmethod
    def assign_target(self, target: ast.expr, value: Any, scope: Scope) -> None: ...

    @contextmanager
    def track_node(self, node: ast.expr | ast.stmt, scope: Scope) -> Iterator[None]:
        """Count one step, and give the location of `node` to an error that has none yet."""
        check_deadline()
        self._step_count += 1
        try:
            if self._step_count > _MAX_STEPS:
                raise UnsupportedCodeError(
                    f"the code takes too many steps: prove executes at most {_MAX_STEPS:,}"
                )
            with UnsupportedCodeError.convert_python_errors():
                yield
        except UnsupportedCodeError as error:
            if not error.location:
                error.location = f"line {node.lineno}, in {scope.function.__name__}"
                first_line = ast.unparse(node).partition("\n")[0]
                error.source_line = escape_unprintable(truncate_middle(first_line, 100))
            raise

    def evaluate_expression(
        self, node: ast.expr, scope: Scope, is_non_escaping: bool = False
    ) -> Any:
        """`is_non_escaping` means that the caller keeps no reference to the resulting list."""
        with self.track_node(node, scope):
            if isinstance(node, ast.Name):
                return self._load_name(node.id, scope, is_non_escaping)
            return self._dispatch_expression(node, scope)

    def _dispatch_expression(self, node: ast.expr, scope: Scope) -> Any:
        state = self.state
        match node:
            case ast.Constant(value=None | int() | str() as constant):
                return constant
            case ast.Tuple(elts=elements):
                return state.map_possible_lists(self._evaluate_elements(elements, scope), tuple)
            case ast.List(elts=elements):
                return self._evaluate_elements(elements, scope)
            case ast.Set(elements):
                return make_set(state.collect_items(self._evaluate_elements(elements, scope)))
            case ast.Dict(keys, values) if None not in keys:
                return self._evaluate_dict(keys, values, scope)
            case ast.BinOp(left, op, right):
                left_value = self.evaluate_expression(left, scope, is_non_escaping=True)
                right_value = self.evaluate_expression(right, scope, is_non_escaping=True)
                return self.apply_binary_operator(op, left_value, right_value)
            case ast.UnaryOp(ast.Not(), operand):
                return make_not(self.evaluate_condition(operand, scope))
            case ast.UnaryOp(ast.USub() | ast.Invert() as op, operand):
                # -x is 0 - x, and ~x is -1 - x.
                minuend = 0 if isinstance(op, ast.USub) else -1
                value = self.evaluate_expression(operand, scope)
                return state.arithmetic.apply_operator(operator.sub, minuend, value)
            case ast.BoolOp(op, operands):
                return self._evaluate_short_circuit(isinstance(op, ast.And), operands, scope)
            case ast.Compare(left, ops, comparators):
                return self._evaluate_comparison_chain(left, ops, comparators, scope)
            case ast.IfExp(test, body, orelse):
                condition = self.evaluate_condition(test, scope)
                if_true = self._evaluate_assuming(condition, body, scope)
                if_false = self._evaluate_assuming(make_not(condition), orelse, scope)
                return state.merge_values(condition, if_true, if_false)
            case ast.Subscript(container_node, index):
                container = self.evaluate_expression(container_node, scope, is_non_escaping=True)
                return self._evaluate_subscript(container, index, scope)
            case ast.Attribute(receiver, name):
                return self._load_attribute(self.evaluate_expression(receiver, scope), name)
            case ast.Call():
                return self._evaluate_call(node, scope)
            case ast.Lambda():
                return Closure(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._evaluate_comprehension(node, scope)
            case ast.NamedExpr():
                raise UnsupportedCodeError(
                    "prove cannot read :=", "Assign it on a line of its own."
                )
        raise UnsupportedCodeError(
            f"prove cannot read this kind of expression (ast.{type(node).__name__})"
        )

    def evaluate_condition(self, node: ast.expr, scope: Scope) -> Term:
        value = self.evaluate_expression(node, scope, is_non_escaping=True)
        return self.state.record_branch(self.state.to_boolean(value))

    def apply_binary_operator(self, op: ast.operator, left: Any, right: Any) -> Any:
        state = self.state
        if isinstance(left, SymbolicUnion):
            return state.map_alternatives(
                left, lambda alternative: self.apply_binary_operator(op, alternative, right)
            )
        if isinstance(right, SymbolicUnion):
            return state.map_alternatives(
                right, lambda alternative: self.apply_binary_operator(op, left, alternative)
            )
        if isinstance(op, ast.Add) and isinstance(left, tuple) and isinstance(right, tuple):
            return left + right
        if isinstance(op, ast.Add) and isinstance(left, list | SymbolicList):
            if not isinstance(right, list | SymbolicList):
                raise make_concatenation_error(right)
            return make_list([*state.collect_items(left), *state.collect_items(right)])
        if (
            isinstance(op, ast.BitOr)
            and isinstance(left, SymbolicSet)
            and isinstance(right, SymbolicSet)
        ):
            return SymbolicSet([*left.items, *right.items])
        if isinstance(op, ast.Mult) and isinstance(left, tuple | list):
            if isinstance(right, int) and right <= _MAX_SEQUENCE_REPEATS:
                return left * right
            if isinstance(left, list) and is_boolean(right):
                return state.merge_values(right, left, [])
        if isinstance(op, ast.Div):
            raise UnsupportedCodeError("/ gives a float", "For whole numbers, use //.")
        return state.arithmetic.apply_operator(BINARY_OPERATORS[type(op)], left, right)

    def make_index_conditions(self, sequence: Any, index: Any) -> list[Term]:
        """Return, for each item of `sequence`, the condition that `index` selects it.

        An `index` that is out of range becomes an error condition.
        """
        if not isinstance(sequence, tuple | list) or not sequence:
            raise UnsupportedCodeError(
                "only a tuple, a list or a dict that has items can be indexed, "
                f"not {describe_value(sequence)}"
            )
        compare = self.state.arithmetic.compare
        conditions = [
            make_or(
                compare(operator.eq, index, item_index),
                compare(operator.eq, index, item_index - len(sequence)),
            )
            for item_index in range(len(sequence))
        ]
        self.state.add_error_condition(make_not(make_or(*conditions)))
        return conditions

    def _load_name(self, name: str, scope: Scope, is_non_escaping: bool) -> Any:
        defining_scope: Scope | None = scope
        while defining_scope and name not in defining_scope.local_names:
            defining_scope = defining_scope.parent
        if defining_scope is None:
            return lift_value(resolve_nonlocal_name(scope.function, name))
        if name in defining_scope.mutated_names and not is_non_escaping:
            raise UnsupportedCodeError(
                f"{name} is mutated in place and may get an alias here",
                f"Use a copy, such as list({name}).",
            )
        return self.state.load_variable(defining_scope, name)

    def _load_attribute(self, receiver: Any, name: str) -> Any:
        if isinstance(receiver, ModuleType):
            return lift_value(getattr(receiver, name))
        if isinstance(receiver, ConcreteInstance):
            return lift_value(get_stored_attribute(receiver.value, name))
        raise UnsupportedCodeError(f"prove cannot read the attribute {name}")

    def _evaluate_dict(
        self, key_nodes: list[Any], value_nodes: list[ast.expr], scope: Scope
    ) -> dict[Any, Any]:
        keys = tuple(self.evaluate_expression(node, scope) for node in key_nodes)
        for key, node in zip(keys, key_nodes, strict=True):
            if not is_constant(key):
                raise UnsupportedCodeError(
                    f"a key of this dict, {ast.unparse(node)}, depends on the state",
                    "Use if instead.",
                )
        values = (self.evaluate_expression(node, scope) for node in value_nodes)
        return dict(zip(keys, values, strict=True))

    def _evaluate_assuming(self, condition: Term, node: ast.expr, scope: Scope) -> Any:
        with self.state.assume(condition):
            return None if condition is False else self.evaluate_expression(node, scope)

    def _evaluate_elements(
        self, elements: Sequence[ast.expr], scope: Scope
    ) -> list[Any] | SymbolicList:
        """Evaluate the `elements` of a tuple, list or set literal, and expand the starred ones."""
        items = []
        for element in elements:
            if isinstance(element, ast.Starred):
                iterable = self.evaluate_expression(element.value, scope, is_non_escaping=True)
                items += self.state.collect_items(iterable)
            else:
                value = self.evaluate_expression(element, scope)
                items.append(GuardedValue((), True, self.state.to_plain_data(value)))
        return make_list(items)

    def _evaluate_short_circuit(self, is_and: bool, operands: list[ast.expr], scope: Scope) -> Any:
        first_value = self.evaluate_expression(operands[0], scope)
        if len(operands) == 1:
            return first_value
        is_truthy = self.state.record_branch(self.state.to_boolean(first_value))
        evaluates_rest = is_truthy if is_and else make_not(is_truthy)
        rest_value = None
        with self.state.assume(evaluates_rest):
            if evaluates_rest is not False:
                rest_value = self._evaluate_short_circuit(is_and, operands[1:], scope)
        return self.state.merge_values(evaluates_rest, rest_value, first_value)

    def _evaluate_comparison_chain(
        self, first: ast.expr, ops: list[ast.cmpop], comparators: list[ast.expr], scope: Scope
    ) -> Term:
        left = self.evaluate_expression(first, scope, is_non_escaping=True)
        result: Term = True
        for op, comparator in zip(ops, comparators, strict=True):
            if result is not False:
                with self.state.assume(result):
                    right = self.evaluate_expression(comparator, scope, is_non_escaping=True)
                    condition = self.state.record_branch(self._compare_values(op, left, right))
                    result = make_and(result, condition)
                left = right
        return result

    def _compare_values(self, op: ast.cmpop, left: Any, right: Any) -> Term:
        if type(op) in _ORDER_OPERATORS:
            return self.state.compare_order(_ORDER_OPERATORS[type(op)], left, right)
        if isinstance(op, ast.Is | ast.IsNot) and right is not None:
            raise UnsupportedCodeError(
                f"prove supports 'is' only with None, not with {describe_value(right)}", "Use ==."
            )
        if isinstance(op, ast.In | ast.NotIn):
            condition = self.state.test_membership(right, left)
        else:
            condition = self.state.compare_equal(left, right)
        is_negated = isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot)
        return make_not(condition) if is_negated else condition

    def _evaluate_alternative_subscript(
        self, alternative: Any, index: ast.expr, scope: Scope
    ) -> Any:
        """Evaluate `alternative[index]` for one alternative of a union.

        An empty `alternative` may be unreachable, so it adds an error condition and does not raise.
        """
        if alternative in ([], ()) and not isinstance(index, ast.Slice):
            self.state.add_error_condition(True)
            return 0
        return self._evaluate_subscript(alternative, index, scope)

    def _evaluate_subscript(self, container: Any, index: ast.expr, scope: Scope) -> Any:
        state = self.state
        if isinstance(container, SymbolicUnion | SymbolicList):
            if isinstance(container, SymbolicList):
                container = state.to_plain_data(container)
            return state.map_alternatives(
                container,
                lambda alternative: self._evaluate_alternative_subscript(alternative, index, scope),
            )
        if isinstance(container, dict):
            key = self.evaluate_expression(index, scope)
            state.add_error_condition(make_not(state.test_membership(container, key)))
            # A missing key is an error condition, so the default is arbitrary.
            default = next(iter(container.values()), None)
            return self.builtin_models.call_method(container, "get", [key, default])
        if not isinstance(index, ast.Slice):
            index_value = self.evaluate_expression(index, scope)
            conditions = self.make_index_conditions(container, index_value)
            return state.select_first(list(zip(conditions, container, strict=True)))
        bound_nodes = index.lower, index.upper, index.step
        bounds: list[Any] = [node and self.evaluate_expression(node, scope) for node in bound_nodes]
        has_constant_bounds = all(isinstance(bound, int | None) for bound in bounds)
        if not isinstance(container, tuple | list) or not has_constant_bounds:
            raise UnsupportedCodeError(
                f"the slice [{ast.unparse(index)}] depends on the state, "
                "or is not of a tuple or a list",
                "Loop over range(len(...)), and test the index with if.",
            )
        return container[slice(*bounds)]

    def _evaluate_call(self, node: ast.Call, scope: Scope) -> Any:
        if isinstance(node.func, ast.Attribute):
            receiver = self.evaluate_expression(node.func.value, scope, is_non_escaping=True)
            if not isinstance(receiver, ModuleType | ConcreteInstance) and not node.keywords:
                arguments = [self.evaluate_expression(argument, scope) for argument in node.args]
                return self.builtin_models.call_method(receiver, node.func.attr, arguments)
        function = self.evaluate_expression(node.func, scope)
        if function is print:
            raise UnsupportedCodeError("prove cannot read a print", "Remove it.")
        is_non_escaping = len(node.args) == 1 and any(
            function is builtin for builtin in NON_ESCAPING_BUILTINS
        )
        arguments = []
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                iterable = self.evaluate_expression(argument.value, scope, is_non_escaping=True)
                arguments += self.state.to_fixed_list(iterable)
            else:
                arguments.append(self.evaluate_expression(argument, scope, is_non_escaping))
        keywords = {
            str(keyword.arg): self.evaluate_expression(keyword.value, scope)
            for keyword in node.keywords
        }
        return self.call_function(function, *arguments, **keywords)

    def _evaluate_comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: Scope
    ) -> Any:
        state = self.state
        is_lazy = isinstance(node, ast.GeneratorExp)
        outermost_iterable = self.evaluate_expression(
            node.generators[0].iter, scope, is_non_escaping=not is_lazy
        )
        first_read_index = state.get_read_count()
        first_scope_index = len(self.scopes)
        target_names = find_assigned_names(clause.target for clause in node.generators)
        inner_scope = Scope(scope.function, scope, target_names)
        self.scopes.append(inner_scope)
        path_start = len(state.path_condition)
        loop_depth = len(state.loop_variables)
        items = []

        def emit_item() -> None:
            value = self.evaluate_expression(node.elt, inner_scope)
            items.append(state.make_guarded_value(value, path_start, loop_depth))

        self._execute_clauses(node.generators, outermost_iterable, inner_scope, emit_item)
        contents = make_set(items) if isinstance(node, ast.SetComp) else make_list(items)
        if is_lazy:
            return state.make_iterator(contents, first_read_index, self.scopes[first_scope_index:])
        return contents

    def _execute_clauses(
        self,
        clauses: list[ast.comprehension],
        iterable: Any,
        scope: Scope,
        emit_item: Callable[[], None],
    ) -> None:
        """Execute the nested `for` clauses of a comprehension. The first loops over `iterable`."""
        clause, *inner_clauses = clauses
        reject_subscript_loop_target(clause.target)
        inner_names = find_assigned_names(inner_clause.target for inner_clause in inner_clauses)
        if shared_names := find_assigned_names([clause.target]) & inner_names:
            raise UnsupportedCodeError(
                f"two loops of a comprehension share a variable, {min(shared_names)}", "Rename one."
            )
        for item in self.state.iter_items(iterable):
            for name in inner_names:
                self.state.bind_variable(scope, name, LOOP_CARRIED)
            self.assign_target(clause.target, item.value, scope)
            for test in clause.ifs:
                if (condition := self.evaluate_condition(test, scope)) is False:
                    break
                if condition is not True:
                    self.state.path_condition.append(condition)
            else:
                if inner_clauses:
                    inner_iterable = self.evaluate_expression(inner_clauses[0].iter, scope)
                    self._execute_clauses(inner_clauses, inner_iterable, scope, emit_item)
                else:
                    emit_item()
