"""Symbolic models of the built-in functions and methods that `prove` supports."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

from lastmove._base.output.formatting import truncate_middle
from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.smt.terms import Term, make_and, make_implies, make_not, make_or
from lastmove._proof.symbolic.arithmetic import BINARY_OPERATORS
from lastmove._proof.symbolic.state import SymbolicState, make_list, make_set, validate_hashable
from lastmove._proof.symbolic.values import (
    GuardedValue,
    SymbolicIterator,
    SymbolicList,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    describe_value,
    get_alternatives,
    is_term,
)

_ITERATOR_ITEM_LIMIT = 5000
# These functions keep no reference to a list that is their only positional argument.
NON_ESCAPING_BUILTINS = (all, any, len, list, max, min, set, sorted, sum, tuple)
# The one keyword argument that each model accepts. Its parameter must have the same name.
_SUPPORTED_KEYWORDS: dict[Any, str] = {
    enumerate: "start",
    max: "default",
    min: "default",
    sorted: "reverse",
    sum: "start",
    zip: "strict",
    itertools.product: "repeat",
}


class BuiltinModels:
    """`call_function` symbolically calls the function argument of `map` and `reduce`."""

    def __init__(self, state: SymbolicState, call_function: Callable[..., Any]) -> None:
        self._state = state
        self._arithmetic = state.arithmetic
        self._call_function = call_function
        self._function_models: dict[Any, Callable[..., Any]] = {
            abs: self._call_abs,
            all: self._call_all,
            any: self._call_any,
            bool: state.to_boolean,
            divmod: self._call_divmod,
            int: lambda value: self._arithmetic.apply_operator(operator.add, 0, value),
            len: self._call_len,
            list: lambda iterable=(): make_list(state.collect_items(iterable)),
            max: functools.partial(self._select_extremum, operator.gt),
            min: functools.partial(self._select_extremum, operator.lt),
            next: self._call_next,
            range: self._call_range,
            set: lambda iterable=(): make_set(state.collect_items(iterable)),
            sorted: self._call_sorted,
            sum: self._call_sum,
            tuple: self._call_tuple,
            functools.reduce: self._call_reduce,
            **{
                op: functools.partial(self._arithmetic.apply_operator, op)
                for op in BINARY_OPERATORS.values()
            },
        }
        # Each returns a Python iterable, which `call_builtin` converts to a `SymbolicIterator`.
        self._iterator_models: dict[Any, Callable[..., Any]] = {
            enumerate: self._call_enumerate,
            map: self._call_map,
            reversed: self._call_reversed,
            zip: self._call_zip,
            itertools.pairwise: lambda iterable: itertools.pairwise(state.to_fixed_list(iterable)),
            itertools.product: self._call_product,
            **{
                function: functools.partial(self._call_combinatoric, function)
                for function in (itertools.combinations, itertools.permutations)
            },
        }

    def has_model(self, function: Any) -> bool:
        builtins = [*self._function_models, *self._iterator_models]
        return any(function is builtin for builtin in builtins)

    def call_builtin(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        for keyword in keywords.keys() - {_SUPPORTED_KEYWORDS.get(function)}:
            raise UnsupportedCodeError(f"prove cannot read {function.__name__} with {keyword}=")
        if function in self._function_models:
            return self._function_models[function](*arguments, **keywords)
        first_read_index = self._state.get_read_count()
        iterable = self._iterator_models[function](*arguments, **keywords)
        values = list(itertools.islice(iterable, _ITERATOR_ITEM_LIMIT))
        if len(values) == _ITERATOR_ITEM_LIMIT:
            raise UnsupportedCodeError(
                f"{function.__name__} yields too many items: "
                f"prove supports fewer than {_ITERATOR_ITEM_LIMIT:,}"
            )
        items = [
            value if isinstance(value, GuardedValue) else GuardedValue((), True, value)
            for value in values
        ]
        return self._state.make_iterator(make_list(items), first_read_index, [])

    def call_method(self, receiver: Any, name: str, arguments: list[Any]) -> Any:
        state = self._state
        if isinstance(receiver, list | SymbolicList) and name == "copy" and not arguments:
            return make_list(state.collect_items(receiver))
        if isinstance(receiver, SymbolicList):
            receiver = state.to_plain_data(receiver)
        if isinstance(receiver, SymbolicUnion):
            return state.map_alternatives(
                receiver, lambda alternative: self.call_method(alternative, name, arguments)
            )
        match name, arguments:
            case "get", [key, *default] if isinstance(receiver, dict) and len(default) < 2:
                validate_hashable(key)
                alternatives = [
                    (state.compare_equal(stored_key, key), value)
                    for stored_key, value in receiver.items()
                ]
                return state.select_first([*alternatives, (True, default[0] if default else None)])
            case "items" | "keys" | "values", [] if isinstance(receiver, dict):
                view = getattr(receiver, name)()
                items = [GuardedValue((), True, state.to_plain_data(entry)) for entry in view]
                return state.make_iterator(make_list(items), state.get_read_count(), [])
            case "bit_length" | "bit_count", [] if is_term(receiver):
                if isinstance(receiver, int):
                    return getattr(receiver, name)()
                return self._arithmetic.count_bits(name, self._arithmetic.to_integer_term(receiver))
            case "count", [value] if isinstance(receiver, tuple | list):
                return self._call_sum([state.compare_equal(item, value) for item in receiver])
            case "index", [value] if isinstance(receiver, tuple | list) and receiver:
                state.add_error_condition(make_not(state.test_membership(receiver, value)))
                alternatives = [
                    (state.compare_equal(item, value), index) for index, item in enumerate(receiver)
                ]
                return state.select_first(alternatives)
        raise UnsupportedCodeError(f"prove cannot read the method {name} here")

    def _call_abs(self, value: Any) -> Term:
        is_negative = self._arithmetic.compare(operator.lt, value, 0)
        negation = self._arithmetic.apply_operator(operator.sub, 0, value)
        return self._state.merge_values(is_negative, negation, self._call_sum([value]))

    def _call_all(self, iterable: Any) -> Term:
        state = self._state
        items = state.collect_unrolled_items(iterable)
        return make_and(*(make_implies(item.guard, state.to_boolean(item.value)) for item in items))

    def _call_any(self, iterable: Any) -> Term:
        state = self._state
        items = state.collect_unrolled_items(iterable)
        return make_or(*(make_and(item.guard, state.to_boolean(item.value)) for item in items))

    def _call_divmod(self, dividend: Any, divisor: Any) -> tuple[Term, ...]:
        quotient = self._arithmetic.apply_operator(operator.floordiv, dividend, divisor)
        remainder = self._arithmetic.apply_operator(operator.mod, dividend, divisor)
        return quotient, remainder

    def _call_len(self, container: Any) -> Term:
        state = self._state
        if isinstance(container, SymbolicUnion):
            return state.map_alternatives(container, self._call_len)
        if isinstance(container, SymbolicIterator):
            raise UnsupportedCodeError("an iterator has no length", "Make it a list.")
        members = state.collect_members(container)
        is_counted = [item.guard for item in members]
        if isinstance(container, SymbolicSet):
            for index, item in enumerate(members):
                is_duplicate = state.test_membership(SymbolicList(members[:index]), item.value)
                is_counted[index] = make_and(item.guard, make_not(is_duplicate))
        return self._call_sum(is_counted)

    def _call_tuple(self, iterable: Any = ()) -> Any:
        return self._state.map_possible_lists(iterable, tuple)

    def _call_sum(self, iterable: Any, start: Any = 0) -> Term:
        total = start
        for item in self._state.collect_unrolled_items(iterable):
            if isinstance(total, list | SymbolicList):
                total = self._concatenate_lists(total, item)
            else:
                addend = self._state.merge_values(item.guard, item.value, 0)
                total = self._arithmetic.apply_operator(operator.add, total, addend)
        return total

    def _concatenate_lists(
        self, prefix: list[Any] | SymbolicList, suffix: GuardedValue
    ) -> list[Any] | SymbolicList:
        if not all(isinstance(value, list) for _, value in get_alternatives(suffix.value)):
            raise make_concatenation_error(suffix.value)
        suffix_items = self._state.collect_items(SymbolicUnion([(suffix.guard, suffix.value)]))
        return make_list([*self._state.collect_items(prefix), *suffix_items])

    def _select_extremum(self, op: Any, *arguments: Any, default: Any = ...) -> Any:
        """Model `max` if `op` is `operator.gt`, and `min` if it is `operator.lt`."""
        state = self._state
        if len(arguments) != 1 and default is not ...:
            raise UnsupportedCodeError(
                f"default= requires 1 positional argument, but the call has {len(arguments)}",
                "Remove it.",
            )
        best: Any = 0 if default is ... else default
        has_best: Term = False
        for item in state.collect_members(arguments[0] if len(arguments) == 1 else arguments):
            is_better = make_implies(has_best, self._arithmetic.compare(op, item.value, best))
            best = state.merge_values(make_and(item.guard, is_better), item.value, best)
            has_best = make_or(has_best, item.guard)
        if default is ...:
            state.add_error_condition(make_not(has_best))
        return best

    def _call_next(self, iterator: Any, default: Any = ...) -> Any:
        if not isinstance(iterator, SymbolicIterator):
            raise UnsupportedCodeError(
                f"next needs a generator, but its argument is {describe_value(iterator)}"
            )
        items = self._state.collect_unrolled_items(iterator)
        alternatives = [(item.guard, item.value) for item in items]
        if default is ...:
            self._state.add_error_condition(make_not(make_or(*(item.guard for item in items))))
            default = alternatives[-1][1]
        return self._state.select_first([*alternatives, (True, default)])

    def _call_range(self, *arguments: Any) -> SymbolicRange:
        if not 1 <= len(arguments) <= 3 or not all(map(is_term, arguments)):
            raise UnsupportedCodeError(
                "range takes one to three integers, but its arguments are "
                f"({', '.join(map(describe_value, arguments))})"
            )
        start, stop, *optional_step = (0, *arguments) if len(arguments) == 1 else arguments
        step = _require_constant("step", optional_step[0]) if optional_step else 1
        if not step:
            raise UnsupportedCodeError("the step of a range must not be 0")
        return SymbolicRange(self._call_sum([start]), self._call_sum([stop]), step)

    def _call_sorted(self, iterable: Any, *, reverse: Any = False) -> Any:
        items = self._state.collect_items(iterable)
        values = [value for item in items for _, value in get_alternatives(item.value)]
        are_integers = all(map(is_term, values))
        if are_integers and not any(item.loop_variables for item in items):
            return self._state.map_possible_lists(
                SymbolicList(items), lambda terms: self._sort_terms(terms, reverse)
            )
        # The order is not modelled here, so the result is marked as unordered. The values must
        # still be comparable, or Python's `sorted` would raise.
        are_tuples = all(type(value) is tuple and all(map(is_term, value)) for value in values)
        if not (are_tuples or are_integers):
            descriptions = dict.fromkeys(map(describe_value, values))
            raise UnsupportedCodeError(
                "only integers, or tuples of integers, can be sorted, but the items are "
                + truncate_middle(", ".join(descriptions), 100)
            )
        return make_list([item.to_unordered() for item in items])

    def _sort_terms(self, terms: list[Any], reverse: Any) -> list[Any]:
        """Sort `terms` in place with a sorting network, and return them in the requested order."""
        for i, j in itertools.combinations(range(len(terms)), 2):
            pair = terms[i], terms[j]
            terms[i] = self._select_extremum(operator.lt, pair)
            terms[j] = self._select_extremum(operator.gt, pair)
        return terms[::-1] if _require_constant("reverse", reverse) else terms

    def _call_reduce(self, function: Any, iterable: Any, *initial: Any) -> Any:
        state = self._state
        if not initial:
            return state.map_possible_lists(
                iterable, lambda values: self._reduce_without_initial(function, values)
            )
        [result] = initial
        for item in state.collect_unrolled_items(iterable):
            with state.assume(item.guard):
                next_result = self._call_function(function, result, item.value)
            result = state.merge_values(item.guard, next_result, result)
        return result

    def _reduce_without_initial(self, function: Any, values: list[Any]) -> Any:
        self._state.add_error_condition(not values)
        return self._call_reduce(function, values[1:], values[0]) if values else 0

    def _call_enumerate(self, iterable: Any, start: Any = 0) -> Any:
        return enumerate(self._state.to_fixed_list(iterable), _require_constant("start", start))

    def _call_map(self, function: Any, iterable: Any) -> list[Any]:
        values = self._state.to_fixed_list(iterable)
        return [self._call_function(function, value) for value in values]

    def _call_zip(self, *iterables: Any, strict: Any = False) -> Any:
        lists = map(self._state.to_fixed_list, iterables)
        return zip(*lists, strict=_require_constant("strict", strict))

    def _call_reversed(self, sequence: Any) -> Any:
        if not isinstance(sequence, tuple | list | SymbolicRange):
            raise UnsupportedCodeError(
                "reversed needs a tuple or a list of fixed length, "
                f"but its argument is {describe_value(sequence)}"
            )
        return reversed(self._state.to_fixed_list(sequence))

    def _call_product(self, *iterables: Any, repeat: Any = 1) -> Iterator[GuardedValue]:
        factors = map(self._state.collect_items, iterables)
        for combination in itertools.product(*factors, repeat=_require_constant("repeat", repeat)):
            # With `repeat`, each occurrence of a summarized range needs its own loop variable.
            items = [item.instantiate([]) if item.loop_variables else item for item in combination]
            loop_variables = tuple(variable for item in items for variable in item.loop_variables)
            guard = make_and(*(item.guard for item in items))
            yield GuardedValue(loop_variables, guard, tuple(item.value for item in items))

    def _call_combinatoric(self, function: Any, iterable: Any, *lengths: Any) -> Any:
        """Model `function`, which is `itertools.combinations` or `itertools.permutations`."""
        values = self._state.to_fixed_list(iterable)
        return function(values, *(_require_constant("r", length) for length in lengths))


def make_concatenation_error(operand: Any) -> UnsupportedCodeError:
    return UnsupportedCodeError(
        f"only a list can be added to a list, but the operand is {describe_value(operand)}"
    )


def _require_constant(parameter_name: str, value: Any) -> Any:
    if not isinstance(value, int):
        raise UnsupportedCodeError(
            f"the argument {parameter_name} depends on the state, or is not an integer: "
            f"it is {describe_value(value)}",
            "Use a constant, and pick the items with if.",
        )
    return value
