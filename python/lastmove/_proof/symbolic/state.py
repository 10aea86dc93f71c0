"""The state of symbolic execution: path condition, variables and error conditions.

It also defines the operations on symbolic values that depend on the path condition.
"""

import itertools
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple, cast

from lastmove._proof.results import UnsupportedCodeError
from lastmove._proof.smt.terms import (
    Term,
    TermNode,
    is_boolean,
    make_and,
    make_fresh_variable,
    make_not,
    make_or,
    make_term,
)
from lastmove._proof.symbolic.arithmetic import IntegerArithmetic
from lastmove._proof.symbolic.values import (
    GuardedValue,
    LoopVariable,
    SymbolicIterator,
    SymbolicList,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    describe_value,
    get_alternatives,
    is_plain_data,
    is_term,
)

# A constant range with more items is not unrolled, but summarized by one loop variable.
_MAX_UNROLLED_RANGE = 100
# The same limit for arithmetic progressions, under `summarize_progressions`. With more unrolled
# moves than this, the SMT solver takes seconds to find the right one.
_MAX_UNROLLED_PROGRESSION = 20
_MAX_ALTERNATIVES = 256
LOOP_CARRIED = object()
"""Marks a variable that another iteration of a loop may have assigned. Loading it is an error."""


class Binding(NamedTuple):
    """An assigned value, with the path condition and loop variable count at the assignment."""

    value: Any
    path_condition: tuple[Term, ...]
    loop_depth: int


@dataclass(eq=False)
class Scope:
    """The local variables of one function call or comprehension."""

    function: FunctionType
    """The function object that contains the code, and that resolves its non-local names."""
    parent: "Scope | None"
    local_names: set[str]
    mutated_names: set[str] = field(default_factory=set)
    """The lists and sets that are mutated in place, and so must not be aliased."""
    accumulator_names: set[str] = field(default_factory=set)
    """The lists and sets that a summarized loop is appending to, and so must not be loaded."""
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """Every assignment to each variable, oldest first."""
    versions: Counter[str] = field(default_factory=Counter)
    """The number of assignments and appends to each variable."""


class SymbolicState:
    """Tracks all branches of the code, each under its path condition, and merges their values."""

    def __init__(
        self, arithmetic_type: type[IntegerArithmetic], summarize_progressions: bool = False
    ) -> None:
        self._summarize_progressions = summarize_progressions
        """Whether one loop variable also replaces a long arithmetic progression of constants."""
        self.has_summarized_progression = False
        self.has_loop_with_exit = False
        """Whether a summarized loop contains `break` or `return`."""
        self.arithmetic = arithmetic_type(self.add_error_condition)
        self.path_condition: list[Term] = []
        """The conjuncts of the condition under which the current code runs."""
        self.loop_variables: list[LoopVariable] = []
        """The variables of the enclosing summarized loops, outermost first."""
        self.error_conditions: list[Term] = []
        """The conditions under which the concrete code raises, or differs from its encoding."""
        self.branch_conditions: dict[Term, None] = {True: None}
        """The path condition of each branch, as an ordered set."""
        self.variable_names: dict[TermNode, str] = {}
        """For each free variable, the first name that the code bound it to."""
        self._reads: list[tuple[Scope, str, int]] = []
        """The (scope, name, version) of every variable load so far."""

    def add_error_condition(self, condition: Term) -> None:
        if condition is not False:
            self.error_conditions.append(make_and(*self.path_condition, condition))

    def record_branch(self, condition: Term) -> Term:
        """Add both outcomes of `condition` to `branch_conditions`, and return `condition`."""
        for outcome in (condition, make_not(condition)):
            self.branch_conditions[make_and(*self.path_condition, outcome)] = None
        return condition

    @contextmanager
    def assume(self, *conditions: Term) -> Iterator[None]:
        """Add `conditions` to `path_condition`. On exit, remove them and any added after them."""
        path_start = len(self.path_condition)
        self.path_condition += [condition for condition in conditions if condition is not True]
        self.branch_conditions[make_and(*self.path_condition)] = None
        yield
        del self.path_condition[path_start:]

    def bind_variable(self, scope: Scope, name: str, value: Any) -> None:
        binding = Binding(value, tuple(self.path_condition), len(self.loop_variables))
        scope.bindings.setdefault(name, []).append(binding)
        scope.versions[name] += 1
        if type(value) is TermNode and not value.operands:
            self.variable_names.setdefault(value, name)

    def load_variable(self, scope: Scope, name: str) -> Any:
        """Merge the assignments to `name` that can reach this path. The latest has priority."""
        alternatives = []
        for binding in reversed(scope.bindings.get(name, [])):
            if binding.value is LOOP_CARRIED or name in scope.accumulator_names:
                break
            if is_path_prefix(binding.path_condition, self.path_condition):
                alternatives.append((True, binding.value))
                break
            alternatives.append((make_and(*binding.path_condition), binding.value))
        if not alternatives:
            raise UnsupportedCodeError(
                f"{name} is unset here, or keeps its value from one loop iteration to the next",
                "Compute it again in each iteration, or give the loop a fixed range.",
            )
        is_assigned = make_or(*(condition for condition, _ in alternatives))
        self.add_error_condition(make_not(is_assigned))
        self._reads.append((scope, name, scope.versions[name]))
        return self.select_first(alternatives)

    def append_to_variable(self, scope: Scope, name: str, value: Any, is_set: bool) -> None:
        bindings = scope.bindings.get(name)
        latest = bindings[-1] if bindings else None
        expected_type = SymbolicSet if is_set else list | SymbolicList
        if not (
            latest
            and isinstance(latest.value, expected_type)
            and is_path_prefix(latest.path_condition, self.path_condition)
        ):
            raise UnsupportedCodeError(
                f"{name} is not surely one {'set' if is_set else 'list'} here",
                "Make it once, before any if or loop that adds to it.",
            )
        item = self.make_guarded_value(value, len(latest.path_condition), latest.loop_depth)
        if is_set:
            extended: Any = make_set([*cast(SymbolicSet, latest.value).items, item])
        else:
            extended = make_list([*self.collect_items(latest.value), item])
        scope.bindings[name][-1] = latest._replace(value=extended)
        scope.versions[name] += 1

    def make_guarded_value(self, value: Any, path_start: int, loop_depth: int) -> GuardedValue:
        """Wrap `value` with `path_condition[path_start:]` and `loop_variables[loop_depth:]`."""
        return GuardedValue(
            tuple(self.loop_variables[loop_depth:]),
            make_and(*self.path_condition[path_start:]),
            self.to_plain_data(value),
        )

    def get_read_count(self) -> int:
        return len(self._reads)

    def make_iterator(
        self, contents: Any, first_read_index: int, local_scopes: list[Scope]
    ) -> SymbolicIterator:
        """Wrap `contents` with the loads since `first_read_index`, except from `local_scopes`."""
        reads = [read for read in self._reads[first_read_index:] if read[0] not in local_scopes]
        return SymbolicIterator(contents, reads, len(self.loop_variables))

    def consume_iterator(self, value: Any) -> Any:
        """Mark an iterator as consumed and return its contents. Return other values unchanged."""
        if not isinstance(value, SymbolicIterator):
            return value
        if value.is_consumed or len(self.loop_variables) > value.loop_depth:
            raise UnsupportedCodeError("an iterator may be read twice here", "Make it a list.")
        value.is_consumed = True
        self._reads += value.reads
        _validate_reads_unchanged(value)
        return value.contents

    def collect_items(self, iterable: Any) -> list[GuardedValue]:
        """Return the items of `iterable`. An item with loop variables represents many values."""
        match iterable := self.consume_iterator(iterable):
            case tuple() | list() if self._summarize_progressions and (
                progression := _detect_long_progression(iterable)
            ):
                self.has_summarized_progression = True
                return [self._summarize_range(progression)]
            case tuple() | list() | dict():
                return [GuardedValue((), True, value) for value in iterable]
            case SymbolicSet(items, is_concrete=False):
                return [item.instantiate([]).to_unordered() for item in items]
            case SymbolicList(items) | SymbolicSet(items):
                return [item.instantiate([]) if item.loop_variables else item for item in items]
            # Slice the range, because `len` overflows on a huge one.
            case SymbolicRange(int(start), int(stop), step) if not (
                range(start, stop, step)[_MAX_UNROLLED_RANGE:]
            ):
                return self.collect_items(list(range(start, stop, step)))
            case SymbolicRange():
                return [self._summarize_range(iterable)]
            case SymbolicUnion(alternatives):
                return [
                    _restrict_guard(condition, item)
                    for condition, alternative in alternatives
                    for item in self._collect_items_assuming(condition, alternative)
                ]
        raise UnsupportedCodeError(
            f"prove cannot iterate over {describe_value(iterable)}; "
            "it supports tuple, list, set, dict, range and generators"
        )

    def _summarize_range(self, values: SymbolicRange) -> GuardedValue:
        """Represent all of `values` by one fresh loop variable."""
        arithmetic = self.arithmetic
        term = make_fresh_variable()
        last = arithmetic.apply_operator(operator.sub, values.stop, 1 if values.step > 0 else -1)
        variable = LoopVariable(
            term, arithmetic.to_integer_term(values.start), arithmetic.to_integer_term(last)
        )
        return GuardedValue((variable,), self.test_membership(values, term), term)

    def _collect_items_assuming(self, condition: Term, iterable: Any) -> list[GuardedValue]:
        with self.assume(condition):
            return self.collect_items(iterable)

    def iter_items(self, iterable: Any) -> Iterator[GuardedValue]:
        """Yield each item while its loop variables are active and its guard is assumed."""
        for item in self.collect_items(iterable):
            loop_depth = len(self.loop_variables)
            self.loop_variables += item.loop_variables
            with self.assume(item.guard):
                yield item
            del self.loop_variables[loop_depth:]
            for _, alternative in get_alternatives(iterable):
                _validate_reads_unchanged(alternative)

    def to_fixed_list(self, iterable: Any) -> list[Any]:
        """Return the values in `iterable`, whose length must not depend on the game state."""
        values = make_list(self.collect_items(iterable))
        if isinstance(values, SymbolicList):
            raise UnsupportedCodeError(
                f"the number of items in {describe_value(iterable)} depends on the state"
            )
        return values

    def map_possible_lists(self, iterable: Any, function: Callable[[list[Any]], Any]) -> Any:
        """Apply `function` to each list that `iterable` may equal, and merge the results."""
        possible_lists: list[tuple[Term, list[Any]]] = []
        for condition, alternative in get_alternatives(iterable):
            with self.assume(condition):
                items = self.collect_unrolled_items(alternative)
                possible_lists += _enumerate_possible_lists(condition, items)
        return self.map_alternatives(SymbolicUnion(possible_lists), function)

    def to_plain_data(self, value: Any) -> Any:
        """Convert `value` so that it may escape its scope, or be an item of a tuple or a list."""
        if is_plain_data(value):
            return value
        if isinstance(value, SymbolicUnion):
            alternatives = []
            for condition, alternative in value.alternatives:
                with self.assume(condition):
                    plain_data = self.to_plain_data(alternative)
                alternatives += _restrict_alternatives(condition, plain_data)
            return _make_union(alternatives)
        if isinstance(value, tuple | list):
            return type(value)(map(self.to_plain_data, value))
        if isinstance(value, SymbolicList):
            possible_lists = _enumerate_possible_lists(True, self.collect_unrolled_items(value))
            return self.to_plain_data(SymbolicUnion(possible_lists))
        raise UnsupportedCodeError(
            f"{describe_value(value)} is used where prove supports "
            "only integers, strings, None, tuples and lists"
        )

    def collect_members(self, iterable: Any) -> list[GuardedValue]:
        """Like `collect_unrolled_items`, for callers that ignore order and duplicates in a set."""
        if isinstance(iterable, SymbolicSet):
            iterable = SymbolicList(iterable.items)
        return self.collect_unrolled_items(iterable)

    def collect_unrolled_items(self, iterable: Any) -> list[GuardedValue]:
        """Return the items of `iterable`, none of which may have loop variables."""
        items = self.collect_items(iterable)
        if any(item.loop_variables for item in items):
            raise UnsupportedCodeError(
                f"the items of {describe_value(iterable)} come from a set, "
                "or from a range that depends on the state",
                "If they are the moves, return them as a list. Otherwise write out the set's items "
                "in order, or use a fixed range with a test: for k in range(10) if k <= n.",
            )
        return items

    def select_first(self, alternatives: list[tuple[Term, Any]]) -> Any:
        """Return the first value whose condition holds, or the last value if none holds."""
        result = alternatives[-1][1]
        for condition, value in reversed(alternatives[:-1]):
            result = self.merge_values(condition, value, result)
        return result

    def map_alternatives(self, union: SymbolicUnion, function: Callable[[Any], Any]) -> Any:
        """Apply `function` to each alternative under its condition, and merge the results."""
        results = []
        for condition, alternative in union.alternatives:
            with self.assume(condition):
                results.append((condition, function(alternative)))
        return self.select_first(results)

    def merge_values(self, condition: Term, if_true: Any, if_false: Any) -> Any:
        """Return the symbolic value of `if_true if condition else if_false`."""
        if isinstance(condition, bool) or if_true is if_false:
            return if_false if condition is False else if_true
        if is_boolean(if_true) and is_boolean(if_false):
            return make_term("if", condition, if_true, if_false)
        if is_term(if_true) and is_term(if_false):
            true_term = self.arithmetic.to_integer_term(if_true)
            false_term = self.arithmetic.to_integer_term(if_false)
            return make_term("if", condition, true_term, false_term)
        if (
            isinstance(if_true, tuple | list)
            and type(if_true) is type(if_false)
            and len(if_true) == len(if_false)
        ):
            pairs = zip(if_true, if_false, strict=True)
            return type(if_true)(self.merge_values(condition, *pair) for pair in pairs)
        if merged_list := _merge_with_prefix(condition, if_true, if_false):
            return merged_list
        negation = make_not(condition)
        if merged_list := _merge_with_prefix(negation, if_false, if_true):
            return merged_list
        return _make_union(
            _restrict_alternatives(condition, if_true) + _restrict_alternatives(negation, if_false)
        )

    def to_boolean(self, value: Any) -> Term:
        """Return the term for `bool(value)`."""
        if is_term(value):
            return value if is_boolean(value) else self.arithmetic.compare(operator.ne, value, 0)
        if isinstance(value, SymbolicUnion):
            disjuncts = [
                make_and(condition, self.to_boolean(alternative))
                for condition, alternative in value.alternatives
            ]
            return make_or(*disjuncts)
        if isinstance(value, SymbolicList | SymbolicRange | SymbolicSet):
            return make_or(*(item.guard for item in self.collect_members(value)))
        return bool(self.to_plain_data(value))

    def compare_equal(self, left: Any, right: Any) -> Term:
        """Return the term for `left == right`."""
        left = self.to_plain_data(left)
        right = self.to_plain_data(right)
        if isinstance(right, SymbolicUnion):
            left, right = right, left
        if isinstance(left, SymbolicUnion):
            disjuncts = [
                make_and(condition, self.compare_equal(alternative, right))
                for condition, alternative in left.alternatives
            ]
            return make_or(*disjuncts)
        if is_term(left) and is_term(right):
            return self.arithmetic.compare(operator.eq, left, right)
        if type(left) is not type(right):
            return False
        if isinstance(left, tuple | list):
            return len(left) == len(right) and make_and(*map(self.compare_equal, left, right))
        return left == right

    def compare_order(self, op: Callable[[Any, Any], Any], left: Any, right: Any) -> Term:
        """Return the term for `op(left, right)`. Tuples and lists compare lexicographically."""
        if isinstance(left, SymbolicUnion):
            return self.map_alternatives(left, lambda value: self.compare_order(op, value, right))
        if isinstance(right, SymbolicUnion):
            return self.map_alternatives(right, lambda value: self.compare_order(op, left, value))
        if not (isinstance(left, tuple | list) and type(left) is type(right)):
            return self.arithmetic.compare(op, left, right)
        result: Term = op(len(left), len(right))
        for left_item, right_item in reversed(list(zip(left, right, strict=False))):
            is_equal = self.compare_equal(left_item, right_item)
            is_ordered = self.compare_order(op, left_item, right_item)
            result = self.merge_values(is_equal, result, is_ordered)
        return result

    def test_membership(self, container: Any, value: Any) -> Term:
        """Return the term for `value in container`."""
        if isinstance(container, SymbolicSet | dict):
            validate_hashable(value)
        if not isinstance(container, SymbolicRange):
            disjuncts = [
                make_and(item.guard, self.compare_equal(item.value, value))
                for item in self.collect_members(container)
            ]
            return make_or(*disjuncts)
        arithmetic = self.arithmetic
        if container.step > 0:
            start_op, stop_op = operator.ge, operator.lt
        else:
            start_op, stop_op = operator.le, operator.gt
        is_in_bounds = make_and(
            arithmetic.compare(start_op, value, container.start),
            arithmetic.compare(stop_op, value, container.stop),
        )
        if abs(container.step) == 1:
            return is_in_bounds
        with self.assume(is_in_bounds):
            offset = arithmetic.apply_operator(operator.sub, value, container.start)
        remainder = arithmetic.apply_operator(operator.mod, offset, abs(container.step))
        return make_and(is_in_bounds, self.compare_equal(remainder, 0))


def _detect_long_progression(values: Sequence[Any]) -> SymbolicRange | None:
    """Return `values` as a range, if they are an arithmetic progression too long to unroll."""
    if len(values) <= _MAX_UNROLLED_PROGRESSION or any(type(value) is not int for value in values):
        return None
    steps = {current - previous for previous, current in itertools.pairwise(values)}
    if len(steps) > 1 or (step := steps.pop()) == 0:
        return None
    return SymbolicRange(values[0], values[-1] + (1 if step > 0 else -1), step)


def is_path_prefix(prefix: Sequence[Term], path_condition: Sequence[Term]) -> bool:
    """Whether `path_condition` starts with `prefix`, and therefore implies it."""
    return len(prefix) <= len(path_condition) and all(map(operator.is_, prefix, path_condition))


def make_list(items: list[GuardedValue]) -> list[Any] | SymbolicList:
    """Return a Python list if the length is constant, and a `SymbolicList` otherwise."""
    items = [item for item in items if item.guard is not False]
    has_fixed_length = all(item.guard is True and not item.loop_variables for item in items)
    return [item.value for item in items] if has_fixed_length else SymbolicList(items)


def make_set(items: list[GuardedValue]) -> SymbolicSet:
    for item in items:
        validate_hashable(item.value)
    return SymbolicSet(items)


def _make_union(alternatives: list[tuple[Term, Any]]) -> SymbolicUnion:
    _validate_alternative_count(len(alternatives))
    return SymbolicUnion(alternatives)


def validate_hashable(value: Any) -> None:
    for _, alternative in get_alternatives(value):
        if isinstance(alternative, list | SymbolicList | SymbolicSet | dict):
            raise UnsupportedCodeError(
                f"{describe_value(alternative)} cannot be hashed", "Make it a tuple."
            )
        if isinstance(alternative, tuple):
            for element in alternative:
                validate_hashable(element)


def _restrict_guard(condition: Term, item: GuardedValue) -> GuardedValue:
    return GuardedValue(item.loop_variables, make_and(condition, item.guard), item.value)


def _restrict_alternatives(condition: Term, value: Any) -> list[tuple[Term, Any]]:
    """Return the alternatives of `value`, with `condition` conjoined to each condition."""
    return [
        (make_and(condition, inner_condition), alternative)
        for inner_condition, alternative in get_alternatives(value)
    ]


def _enumerate_possible_lists(
    base_condition: Term, items: list[GuardedValue]
) -> list[tuple[Term, list[Any]]]:
    """Return each subsequence of `items`, with the condition that exactly its guards hold."""
    possible_lists: list[tuple[Term, list[Any]]] = [(base_condition, [])]
    for item in items:
        with_item = [
            (make_and(condition, item.guard), [*values, item.value])
            for condition, values in possible_lists
        ]
        without_item = [
            (make_and(condition, make_not(item.guard)), values)
            for condition, values in possible_lists
        ]
        possible_lists = [
            (condition, values)
            for condition, values in with_item + without_item
            if condition is not False
        ]
        _validate_alternative_count(len(possible_lists))
    return possible_lists


def _validate_alternative_count(count: int) -> None:
    if count > _MAX_ALTERNATIVES:
        raise UnsupportedCodeError(
            f"a value may take too many forms: at least {count}, "
            f"but prove supports at most {_MAX_ALTERNATIVES}",
            "Collect moves in a list with append, or use shorter tuples.",
        )


def _merge_with_prefix(condition: Term, extended: Any, prefix: Any) -> SymbolicList | None:
    """Return `extended if condition else prefix` as one list, without duplicating `prefix`.

    Return None unless both are lists and `extended` starts with `prefix`.
    """
    if not (isinstance(extended, list | SymbolicList) and isinstance(prefix, list | SymbolicList)):
        return None
    prefix_items = _to_guarded_values(prefix)
    items = _to_guarded_values(extended)
    if items[: len(prefix_items)] != prefix_items:
        return None
    suffix_items = [_restrict_guard(condition, item) for item in items[len(prefix_items) :]]
    return SymbolicList(prefix_items + suffix_items)


def _to_guarded_values(values: list[Any] | SymbolicList) -> list[GuardedValue]:
    if isinstance(values, SymbolicList):
        return values.items
    return [GuardedValue((), True, value) for value in values]


def _validate_reads_unchanged(value: Any) -> None:
    """If `value` is an iterator, check that no variable that it read has been modified since."""
    if not isinstance(value, SymbolicIterator):
        return
    for scope, name, version in value.reads:
        if scope.versions[name] != version:
            raise UnsupportedCodeError(
                f"{name} changes while a generator that reads it is waiting", "Make it a list."
            )
