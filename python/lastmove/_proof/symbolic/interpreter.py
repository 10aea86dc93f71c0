"""Symbolic execution of statements and function calls, for all game states at once."""

import ast
import inspect
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from lastmove._base.validation.signatures import LRU_CACHE_TYPE
from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.smt.terms import Term, make_and, make_not, make_or
from lastmove._proof.symbolic.expressions import Closure, ExpressionEvaluator
from lastmove._proof.symbolic.function_models import get_function_model
from lastmove._proof.symbolic.name_resolution import (
    APPEND_METHODS,
    find_appended_names,
    find_assigned_names,
    find_item_assigned_names,
    iter_scope_nodes,
    lift_value,
    reject_subscript_loop_target,
)
from lastmove._proof.symbolic.source_lookup import FunctionNode, find_definition
from lastmove._proof.symbolic.state import (
    LOOP_CARRIED,
    Scope,
    SymbolicState,
    is_path_prefix,
    make_list,
    validate_hashable,
)
from lastmove._proof.symbolic.values import (
    ConcreteInstance,
    GuardedValue,
    SymbolicIterator,
    SymbolicList,
    SymbolicSet,
    get_alternatives,
)

_MAX_CALL_DEPTH = 12


class _Jump(NamedTuple):
    """A `return`, `break` or `continue` that has been executed on some path."""

    statement_type: type
    path_condition: list[Term]
    """The condition under which the jump is taken, relative to the start of the function."""
    return_value: Any


@dataclass
class _CallFrame:
    scope: Scope
    path_start: int
    """The length of `SymbolicState.path_condition` when the function was called."""
    loop_depth: int
    """The number of active loop variables when the function was called."""
    jumps: list[_Jump] = field(default_factory=list)
    yielded_items: list[GuardedValue] = field(default_factory=list)


class Interpreter(ExpressionEvaluator):
    """Executes a function's source symbolically. The entry point is `call_function`."""

    def __init__(self, state: SymbolicState) -> None:
        super().__init__(state)
        self._call_depth = 0
        self.definitions: dict[FunctionType, FunctionNode] = {}
        """The syntax tree of each called function, in the order of the first calls."""

    def call_function(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if self.builtin_models.has_model(function):
            return self.builtin_models.call_builtin(function, list(arguments), keywords)
        if isinstance(function, Closure):
            scope = Scope(function.scope.function, function.scope, set())
            bound_arguments = _bind_arguments(function.definition, arguments, keywords, {})
            return self._execute_function(function.definition, scope, bound_arguments)
        if isinstance(function, MethodType):
            instance = ConcreteInstance(function.__self__)
            return self.call_function(function.__func__, instance, *arguments, **keywords)
        if isinstance(function, LRU_CACHE_TYPE):
            return self._call_cached_function(function.__wrapped__, arguments, keywords)
        function = get_function_model(function)
        if type(function) is not FunctionType:
            name = getattr(function, "__name__", type(function).__name__)
            raise UnsupportedCodeError(f"prove cannot reason about {name}")
        if function not in self.definitions:
            self.definitions[function] = find_definition(function)
        definition = self.definitions[function]
        # Default values belong to the last parameters, so the two are paired from the end.
        parameter_names = reversed(function.__code__.co_varnames[: function.__code__.co_argcount])
        default_values = map(lift_value, reversed(function.__defaults__ or ()))
        defaults = dict(zip(parameter_names, default_values, strict=False))
        bound_arguments = _bind_arguments(definition, arguments, keywords, defaults)
        return self._execute_function(definition, Scope(function, None, set()), bound_arguments)

    def _call_cached_function(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        for argument in [*arguments, *keywords.values()]:
            validate_hashable(argument)
        result = self.call_function(function, *arguments, **keywords)
        if any(isinstance(value, SymbolicIterator) for _, value in get_alternatives(result)):
            raise UnsupportedCodeError(
                "a cached iterator is empty the second time", "Return a list."
            )
        return result

    def _execute_function(
        self, definition: FunctionNode, scope: Scope, arguments: dict[str, Any]
    ) -> Any:
        state = self.state
        body: list[Any] = definition.body if isinstance(definition.body, list) else []
        if isinstance(definition, ast.Lambda):
            body = [ast.copy_location(ast.Return(definition.body), definition.body)]
        for node in ast.walk(definition):
            if isinstance(node, ast.Global | ast.Nonlocal):
                raise UnsupportedCodeError(
                    f"the function changes a variable outside itself, {node.names[0]}",
                    "Keep that in the state.",
                )
        scope.local_names = {*arguments, *find_assigned_names(body)}
        scope.mutated_names = find_appended_names(body) | find_item_assigned_names(body)
        if shared_names := scope.mutated_names - (scope.local_names - arguments.keys()):
            name = min(shared_names)
            raise UnsupportedCodeError(
                f"{name} is changed in place, and it is a parameter or comes from outside",
                f"Change a copy under a new name, as in: after = list({name}).",
            )
        if self._call_depth == _MAX_CALL_DEPTH:
            raise UnsupportedCodeError(
                "calls nest too deeply, as in a recursion: "
                f"prove supports a depth of at most {_MAX_CALL_DEPTH}"
            )
        first_read_index = state.get_read_count()
        first_scope_index = len(self.scopes)
        self.scopes.append(scope)
        for name, value in arguments.items():
            state.bind_variable(scope, name, value)
        frame = _CallFrame(scope, len(state.path_condition), len(state.loop_variables))
        self._call_depth += 1
        self._execute_block(body, frame)
        self._call_depth -= 1
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in iter_scope_nodes(body)):
            contents = make_list(frame.yielded_items)
            return state.make_iterator(contents, first_read_index, self.scopes[first_scope_index:])
        results = [(make_and(*jump.path_condition), jump.return_value) for jump in frame.jumps]
        if not (results and _is_terminating(body)):
            results.append((True, None))  # The implicit `return None`.
        return state.select_first(results)

    def _execute_block(self, statements: list[ast.stmt], frame: _CallFrame) -> None:
        with self.state.assume():
            for statement in statements:
                first_jump_index = len(frame.jumps)
                with self.track_node(statement, frame.scope):
                    self._execute_statement(statement, frame)
                if isinstance(statement, ast.Return | ast.Continue | ast.Break):
                    return
                if not self._try_assume_not_taken(frame.jumps[first_jump_index:], frame):
                    return

    def _try_assume_not_taken(self, jumps: list[_Jump], frame: _CallFrame) -> bool:
        """Add to the path condition that none of `jumps` was taken.

        Return False instead if the path condition shows that one was: the code is unreachable.
        """
        current_path = self.state.path_condition[frame.path_start :]
        if any(is_path_prefix(jump.path_condition, current_path) for jump in jumps):
            return False
        if jumps:
            is_any_taken = make_or(*(make_and(*jump.path_condition) for jump in jumps))
            self.state.path_condition.append(make_not(is_any_taken))
        return True

    def _execute_statement(self, node: ast.stmt, frame: _CallFrame) -> None:
        state = self.state
        scope = frame.scope
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Assign([target], source) | ast.AnnAssign(target, _, ast.expr() as source):
                value = self.evaluate_expression(source, scope)
                self.assign_target(target, value, scope, self._is_unaliased(source, scope))
            case ast.Assert(test):
                state.add_error_condition(make_not(self.evaluate_condition(test, scope)))
            case ast.Raise():
                state.add_error_condition(True)
            case ast.AugAssign(ast.Name(name), ast.Add(), source) if name in scope.mutated_names:
                self._execute_append(name, "extend", source, scope)
            case ast.AugAssign(ast.Name(name), ast.BitOr(), ast.Set() | ast.SetComp() as source):
                self._execute_append(name, "update", source, scope)
            case ast.AugAssign():
                self._execute_augmented_assignment(node, scope)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method_name), [source], [])) if (
                method_name in APPEND_METHODS
            ):
                self._execute_append(name, method_name, source, scope)
            case ast.Expr(ast.Yield(ast.expr() as source)):
                self._record_yield(self.evaluate_expression(source, scope), frame)
            case ast.Expr(ast.YieldFrom(source)):
                for item in state.iter_items(self.evaluate_expression(source, scope)):
                    self._record_yield(item.value, frame)
            case ast.If(test, body, orelse):
                is_true = self.evaluate_condition(test, scope)
                for condition, block in [(is_true, body), (make_not(is_true), orelse)]:
                    if condition is not False:
                        with state.assume(condition):
                            self._execute_block(block, frame)
            case ast.For(orelse=[]):
                self._execute_loop(node, frame)
            case ast.Return() | ast.Continue() | ast.Break():
                operand = getattr(node, "value", None)
                # Returning a local list creates no alias, because its variable goes out of scope.
                is_local = isinstance(operand, ast.Name) and operand.id in scope.local_names
                value = operand and self.evaluate_expression(
                    operand, scope, is_non_escaping=is_local
                )
                path_condition = state.path_condition[frame.path_start :]
                frame.jumps.append(_Jump(type(node), path_condition, value))
            case ast.FunctionDef(decorator_list=[]):
                state.bind_variable(scope, node.name, Closure(node, scope))
            case ast.Expr(ast.Call(ast.Name("print")) as call):
                self.evaluate_expression(call, scope)
            case ast.While():
                raise UnsupportedCodeError(
                    "prove cannot read a while loop",
                    "Write a for loop over a range. For a number that doubles, use a fixed range "
                    "and a test, as in: for i in range(64): if 2**i <= n.",
                )
            case _:
                raise UnsupportedCodeError("prove cannot read this kind of statement")

    def _execute_augmented_assignment(self, node: ast.AugAssign, scope: Scope) -> None:
        old_value = self.evaluate_expression(node.target, scope)
        alternatives = get_alternatives(old_value)
        if any(isinstance(value, list | SymbolicList | SymbolicSet) for _, value in alternatives):
            raise UnsupportedCodeError(
                f"{ast.unparse(node.target)} is a list or a set, and this changes it in place",
                "Use extend or update.",
            )
        operand = self.evaluate_expression(node.value, scope)
        new_value = self.apply_binary_operator(node.op, old_value, operand)
        self.assign_target(node.target, new_value, scope)

    def _record_yield(self, value: Any, frame: _CallFrame) -> None:
        item = self.state.make_guarded_value(value, frame.path_start, frame.loop_depth)
        frame.yielded_items.append(item)

    def _execute_append(
        self, name: str, method_name: str, argument: ast.expr, scope: Scope
    ) -> None:
        """Execute `name.method_name(argument)`, where `method_name` is in `APPEND_METHODS`."""
        value = self.evaluate_expression(argument, scope)
        is_set = method_name in ("add", "update")
        iterable = (value,) if method_name in ("append", "add") else value
        for item in self.state.iter_items(iterable):
            self.state.append_to_variable(scope, name, item.value, is_set)

    def _is_unaliased(self, node: ast.expr, scope: Scope) -> bool:
        """Whether a list or set that `node` evaluates to is always a new object."""
        match node:
            case ast.Call(ast.Name() as function_node):
                function = self.evaluate_expression(function_node, scope)
                return any(function is builtin for builtin in (list, set, sorted))
            case ast.Call(ast.Attribute(ast.Name() as receiver_node, "copy"), []):
                receiver = self.evaluate_expression(receiver_node, scope, is_non_escaping=True)
                alternatives = get_alternatives(receiver)
                return all(isinstance(value, list | SymbolicList) for _, value in alternatives)
            case ast.Subscript(slice=ast.Slice()):
                return True
            case ast.List() | ast.ListComp() | ast.Set() | ast.SetComp() | ast.BinOp():
                return True
        return False

    def assign_target(
        self, target: ast.expr, value: Any, scope: Scope, is_unaliased: bool = False
    ) -> None:
        state = self.state
        match target:
            case ast.Name(name):
                if name in scope.mutated_names and not is_unaliased:
                    raise UnsupportedCodeError(
                        f"{name} is mutated in place and may be aliased",
                        "Start it as a copy, with list(...).",
                    )
                state.bind_variable(scope, name, value)
            case ast.Tuple(targets) | ast.List(targets):
                values = _group_starred_values(state.to_fixed_list(value), targets)
                for element, element_value in zip(targets, values, strict=True):
                    element_target = element.value if isinstance(element, ast.Starred) else element
                    self.assign_target(element_target, element_value, scope)
            case ast.Subscript(ast.Name(name), index) if (
                type(state.load_variable(scope, name)) is list
            ):
                old_items = state.load_variable(scope, name)
                index_value = self.evaluate_expression(index, scope)
                conditions = self.make_index_conditions(old_items, index_value)
                new_items = [
                    state.merge_values(is_selected, state.to_plain_data(value), old_item)
                    for is_selected, old_item in zip(conditions, old_items, strict=True)
                ]
                state.bind_variable(scope, name, new_items)
            case _:
                raise UnsupportedCodeError(
                    f"only a name or an item of a list can be assigned, not {ast.unparse(target)}"
                )

    def _execute_loop(self, node: ast.For, frame: _CallFrame) -> None:
        reject_subscript_loop_target(node.target)
        first_jump_index = len(frame.jumps)
        for item in self.state.iter_items(self.evaluate_expression(node.iter, frame.scope)):
            # An iteration runs only if no earlier iteration executed `return` or `break`.
            if self._try_assume_not_taken(frame.jumps[first_jump_index:], frame):
                if item.loop_variables:
                    self._execute_symbolic_iteration(node, item, frame)
                else:
                    self._execute_iteration(node, item, frame)
        frame.jumps[first_jump_index:] = [
            jump for jump in frame.jumps[first_jump_index:] if jump.statement_type is ast.Return
        ]

    def _execute_iteration(self, node: ast.For, item: GuardedValue, frame: _CallFrame) -> None:
        first_jump_index = len(frame.jumps)
        self.assign_target(node.target, item.value, frame.scope)
        self._execute_block(node.body, frame)
        new_jumps = frame.jumps[first_jump_index:]
        frame.jumps[first_jump_index:] = [
            jump for jump in new_jumps if jump.statement_type is not ast.Continue
        ]

    def _execute_symbolic_iteration(
        self, node: ast.For, item: GuardedValue, frame: _CallFrame
    ) -> None:
        """Summarize a loop by executing its body once, with a symbolic loop variable.

        That is sound only if the iterations are independent, so raise `UnsupportedCodeError` on
        a loop-carried dependency, `break` or `return`.
        """
        scope = frame.scope
        appended_names = find_appended_names(node.body) & scope.mutated_names
        rebound_names = find_assigned_names([node.target, *node.body])
        rebound_names |= find_item_assigned_names(node.body)
        self.state.has_loop_with_exit |= any(
            isinstance(child, ast.Break | ast.Return) for child in iter_scope_nodes(node.body)
        )
        outer_accumulator_names = scope.accumulator_names
        scope.accumulator_names = outer_accumulator_names | (appended_names - rebound_names)
        first_jump_index = len(frame.jumps)
        for name in rebound_names:
            self.state.bind_variable(scope, name, LOOP_CARRIED)
        self._execute_iteration(node, item, frame)
        for name in rebound_names:
            self.state.bind_variable(scope, name, LOOP_CARRIED)
        scope.accumulator_names = outer_accumulator_names
        if new_jumps := frame.jumps[first_jump_index:]:
            keyword = new_jumps[0].statement_type.__name__.lower()
            raise UnsupportedCodeError(
                "a loop over a set, or over a range that depends on the state, "
                f"ends early with {keyword}",
                "Skip the other iterations with if or continue, or give the loop a fixed range.",
            )


def _bind_arguments(
    definition: FunctionNode, arguments: Any, keywords: dict[str, Any], defaults: dict[str, Any]
) -> dict[str, Any]:
    """Return the value of each parameter of `definition`, by name."""
    parameters = definition.args
    if parameters.vararg or parameters.kwarg or parameters.kwonlyargs or parameters.posonlyargs:
        raise UnsupportedCodeError(
            f"the function has *, ** or / among its parameters ({ast.unparse(parameters)})",
            "Use plain ones.",
        )
    parameter_kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature(
        [inspect.Parameter(parameter.arg, parameter_kind) for parameter in parameters.args]
    )
    bound_arguments = signature.bind_partial(*arguments, **keywords).arguments
    for name in signature.parameters.keys() - bound_arguments.keys():
        if name not in defaults:
            raise UnsupportedCodeError(f"the argument {name} must be given")
        bound_arguments[name] = defaults[name]
    return bound_arguments


def _group_starred_values(values: list[Any], targets: list[ast.expr]) -> list[Any]:
    """Return `values`, with those that a starred target receives grouped into one list."""
    for start, target in enumerate(targets):
        if isinstance(target, ast.Starred) and len(values) >= len(targets) - 1:
            end = len(values) - (len(targets) - 1 - start)
            return [*values[:start], values[start:end], *values[end:]]
    return values


def _is_terminating(body: list[ast.stmt]) -> bool:
    """Whether every path through `body` certainly ends in `return` or `raise`."""
    match body[-1:]:
        case [ast.If(body=if_body, orelse=else_body)]:
            return _is_terminating(if_body) and _is_terminating(else_body)
    return any(isinstance(statement, ast.Return | ast.Raise) for statement in body)
