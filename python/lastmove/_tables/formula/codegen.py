"""Generates Python source from a formula's expression tree, and compiles it.

The source contains only integers, quoted strings, validated variable names and the templates of
`grammar`, so an expression cannot inject code.
"""

import builtins
import keyword
import re
import textwrap
from collections.abc import Callable
from typing import Any

from lastmove._base.output.formatting import format_count, format_repr
from lastmove._tables.formula.expressions import Expression, iter_leaves, simplify_expression
from lastmove._tables.formula.grammar import (
    ATOM,
    COMPARISON,
    FOLD_TEMPLATES,
    HELPER_BODIES,
    IMPORT_MODULES,
    OPERATOR_TEMPLATES,
    OR,
    PRODUCT,
    SUM,
)
from lastmove._tables.formula.shapes import (
    FIELD_NAMES,
    INTEGER,
    LIST,
    TEXT,
    Shape,
    get_field_shapes,
)

_MAX_UNWRAPPED_LENGTH = 64
_WRAP_WIDTH = 76
# Above this count, special cases are generated as a dict lookup instead of `if` statements.
_MAX_INLINE_SPECIAL_CASES = 12
_ASSOCIATIVE_OPERATORS = ("and", "or", "^", "&", "|")
_HELPER_SIGNATURES = {signature.partition("(")[0]: signature for signature in HELPER_BODIES}
# The names that `names=` may not use. Adding one would stop a pickle that uses it from loading.
_RESERVED_NAMES = {
    *vars(builtins),
    *_HELPER_SIGNATURES,
    *IMPORT_MODULES,
    "exceptions",
    "period",
    "state",
    "value",
}


def parse_variable_names(names: object, shape: Shape) -> tuple[str, ...]:
    """Split and validate `names`: one name per field of `shape`, or one if it has no fields."""
    if names is None:
        return ()
    tokens = names.replace(",", " ").split() if isinstance(names, str) else names
    if not isinstance(tokens, list | tuple) or not all(type(token) is str for token in tokens):
        raise TypeError(f"names is {format_repr(names)}, but it must be a string such as 'n k'")
    expected_count = len(get_field_shapes(shape)) or 1
    if len(set(tokens)) != expected_count or len(tokens) != expected_count:
        expected = format_count(expected_count, "different name")
        raise ValueError(f"names is {format_repr(names)}, but these states need {expected}")
    for name in tokens:
        is_identifier = name.isascii() and name.isidentifier()
        if not is_identifier or keyword.iskeyword(name) or name in _RESERVED_NAMES:
            raise ValueError(
                f"names contains {format_repr(name)}, but each name must be an ASCII identifier "
                "that is not a keyword, a built-in or a formula helper"
            )
    return tuple(tokens)


def compile_formula(source: str, filename: str = "<formula>") -> Callable[[Any], Any]:
    """Execute `source`, which must come from `generate_source`, and return its `solve`."""
    namespace: dict[str, Callable[[Any], Any]] = {}
    exec(compile(source, filename, "exec"), namespace)
    return namespace["solve"]


def generate_source(expression: Expression, shape: Shape, names: tuple[str, ...] = ()) -> str:
    """Return source that defines `solve`. Raise ValueError if `expression` is malformed."""
    try:
        match simplify_expression(expression):
            case ("each" | "each_wins" as op, heap_value):
                return_statement = "return reduce(xor, map(value, a), 0)"
                if op == "each_wins":
                    return_statement += " != 0"
                functions = [
                    _generate_function("value", heap_value, INTEGER, ()),
                    _format_function("solve(a)", [return_statement]),
                ]
            case simplified:
                functions = [_generate_function("solve", simplified, shape, names)]
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise ValueError(
            f"{format_repr(expression)} is not a formula that this release knows"
        ) from None
    for name, signature in _HELPER_SIGNATURES.items():
        if any(f"{name}(" in function for function in functions):
            functions.insert(0, _format_function(signature, HELPER_BODIES[signature].splitlines()))
    definitions = "\n\n".join(functions)
    imported_names = [name for name in IMPORT_MODULES if re.search(rf"\b{name}[(,)]", definitions)]
    imports = "".join(f"from {IMPORT_MODULES[name]} import {name}\n" for name in imported_names)
    return f"{imports}\n{definitions}\n".lstrip()


def has_field_references(expression: Expression) -> bool:
    return any(leaf in tuple(FIELD_NAMES) for leaf in iter_leaves(expression))


def encode_state(state: Any) -> Any:
    """Encode a normalized state for use in an expression: a string becomes its code points."""
    if type(state) is str:
        return tuple(map(ord, state))
    return tuple(map(encode_state, state)) if type(state) is tuple else state


def _generate_function(
    function_name: str, expression: Expression, shape: Shape, names: tuple[str, ...]
) -> str:
    field_count = len(get_field_shapes(shape))
    if field_count and (names or has_field_references(expression)):
        field_names = names or tuple(FIELD_NAMES[:field_count])
        targets = f"{field_names[0]}," if field_count == 1 else ", ".join(field_names)
        body = _BodyGenerator("state", field_names, shape).generate_body(expression)
        return _format_function(f"{function_name}(state)", [f"{targets} = state", *body])
    parameter = names[0] if names else {INTEGER: "n", TEXT: "s"}.get(shape, "a")
    body = _BodyGenerator(parameter, (), shape).generate_body(expression)
    return _format_function(f"{function_name}({parameter})", body)


def _format_function(signature: str, body: list[str]) -> str:
    return f"def {signature}:\n" + textwrap.indent("\n".join(body), "    ")


def _format_collection(prefix: str, items: list[str], suffix: str) -> str:
    """Join `items` with commas between `prefix` and `suffix`, wrapping a long result."""
    line = ", ".join(items)
    if len(line) <= _MAX_UNWRAPPED_LENGTH:
        is_one_tuple = len(items) == 1 and suffix == ")"
        return f"{prefix}{line},{suffix}" if is_one_tuple else f"{prefix}{line}{suffix}"
    # Replace the spaces inside each item with NUL, so that lines break only between items.
    # This is reversible, since a quoted string contains no raw NUL.
    lines = textwrap.wrap(
        " ".join(f"{item},".replace(" ", "\0") for item in items),
        _WRAP_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n    ".join([prefix, *lines]).replace("\0", " ") + f"\n{suffix}"


def _format_int_literal(number: Any) -> str:
    if type(number) not in (int, bool):
        raise TypeError
    return repr(number)


def _format_tuple_literal(numbers: Any) -> str:
    return _format_collection("(", list(map(_format_int_literal, numbers)), ")")


def _format_string_literal(code_points: Any) -> str:
    return ascii("".join(map(chr, code_points)))


def _format_state_literal(encoded_state: Any, shape: Shape) -> str:
    if isinstance(shape, tuple):
        fields = [
            _format_state_literal(field, field_shape)
            for field, field_shape in zip(encoded_state, shape, strict=True)
        ]
        return _format_collection("(", fields, ")")
    formatters = {INTEGER: _format_int_literal, TEXT: _format_string_literal}
    return formatters.get(shape, _format_tuple_literal)(encoded_state)


class _BodyGenerator:
    """Generates the body of one function, whose only parameter is named `parameter`."""

    def __init__(self, parameter: str, field_names: tuple[str, ...], shape: Shape) -> None:
        used_names = (parameter, *field_names)
        item_names = [name for name in "xyzuvwqp" if name not in used_names]
        index_names = [name for name in "ijklmrt" if name not in used_names]
        self._loop_variables = {"x": item_names[0], "i": index_names[0]}
        self._source_by_leaf = dict(zip(FIELD_NAMES, field_names, strict=False))
        self._source_by_leaf |= {"list": parameter, "n": parameter, "x": item_names[0]}
        self._source_by_leaf |= {"True": "True", "False": "False"}
        self._parameter = parameter
        self._shape = shape
        self._lookup_table_definitions: list[str] = []

    def generate_body(self, expression: Expression) -> list[str]:
        statements = self._generate_statements(expression)
        return [*self._lookup_table_definitions, *statements]

    def _generate_statements(self, expression: Expression) -> list[str]:
        match expression:
            case ("except", default, *special_cases):
                return [
                    *self._generate_special_cases(special_cases),
                    *self._generate_statements(default),
                ]
            case ("if", predicate, then_branch, else_branch):
                return [
                    f"if {self._generate_expression(predicate)}:",
                    f"    return {self._generate_expression(then_branch)}",
                    *self._generate_statements(else_branch),
                ]
        return [f"return {self._generate_expression(expression)}"]

    def _generate_special_cases(self, special_cases: list[tuple[Any, Any]]) -> list[str]:
        """Generate the early returns for `special_cases`, pairs of (encoded state, value)."""
        key = self._generate_state_key()
        literal_pairs = [
            (_format_state_literal(state, self._shape), _format_int_literal(value))
            for state, value in special_cases
        ]
        states_by_value: dict[str, list[str]] = {}
        for state, value in literal_pairs:
            states_by_value.setdefault(value, []).append(state)

        value_by_condition = {}
        if len(states_by_value) > 2 or len(special_cases) > _MAX_INLINE_SPECIAL_CASES:
            entries = [f"{state}: {value}" for state, value in literal_pairs]
            definition = _format_collection("exceptions = {", entries, "}")
            self._lookup_table_definitions.append(definition)
            value_by_condition[f"{key} in exceptions"] = f"exceptions[{key}]"
        else:
            for value, states in states_by_value.items():
                if len(states) == 1:
                    value_by_condition[f"{key} == {states[0]}"] = value
                else:
                    value_by_condition[f"{key} in ({', '.join(states)})"] = value

        lines = []
        for condition, value in value_by_condition.items():
            lines += [f"if {condition}:", f"    return {value}"]
        return lines

    def _generate_state_key(self) -> str:
        """Generate the state with its lists converted to tuples, to compare with special cases."""
        if not isinstance(self._shape, tuple):
            is_list = self._shape not in (INTEGER, TEXT)
            return f"tuple({self._parameter})" if is_list else self._parameter
        fields = [
            f"tuple(state[{index}])" if field_shape is LIST else f"state[{index}]"
            for index, field_shape in enumerate(self._shape)
        ]
        return _format_collection("(", fields, ")")

    def _generate_expression(self, expression: Expression, min_precedence: int = OR) -> str:
        """Generate `expression`, in parentheses if its precedence is below `min_precedence`."""
        source, precedence = self._generate_with_precedence(expression)
        return source if precedence >= min_precedence else f"({source})"

    def _generate_with_precedence(self, expression: Expression) -> tuple[str, int]:
        """Return the source of `expression` and the precedence of its outermost operator."""
        generate = self._generate_expression
        match expression:
            case int():
                return _format_int_literal(expression), ATOM if expression >= 0 else SUM
            case str():
                return self._source_by_leaf[expression], ATOM
            case ("in" | "not in" as op, left, *numbers):
                return f"{generate(left, SUM)} {op} {_format_tuple_literal(numbers)}", COMPARISON
            case ("text", *code_points):
                return _format_string_literal(code_points), ATOM
            case ("contains" | "lacks" as op, container, item):
                python_op = "in" if op == "contains" else "not in"
                return f"{generate(item, SUM)} {python_op} {generate(container, SUM)}", COMPARISON
            case ("not", predicate):
                return f"not {generate(predicate, ATOM)}", COMPARISON
            case ("-", 0, operand):
                return f"-{generate(operand, ATOM)}", PRODUCT
            case ("twos", str(variable)):
                return "({0} & -{0}).bit_length() - 1".format(generate(variable)), SUM
            case ("+", ("twos", str(variable)), 1):
                return "({0} & -{0}).bit_length()".format(generate(variable)), ATOM
            case ("table", index, *entries):
                self._lookup_table_definitions.append(f"period = {_format_tuple_literal(entries)}")
                return f"period[{generate(index)}]", ATOM
            case (fold, sequence, mapper) if fold in FOLD_TEMPLATES:
                precedence = SUM if fold == "alternating" else ATOM
                return self._generate_fold(fold, sequence, mapper), precedence
        op, *operands = expression
        template, precedence, operand_precedences = OPERATOR_TEMPLATES[op]
        operand_sources = []
        for operand, min_precedence in zip(operands, operand_precedences, strict=True):
            # A chain of one associative operator needs no parentheses.
            is_chain = op in _ASSOCIATIVE_OPERATORS and type(operand) is tuple and operand[0] == op
            operand_sources.append(generate(operand, OR if is_chain else min_precedence))
        return template.format(*operand_sources, **self._loop_variables), precedence

    def _generate_fold(self, fold: str, sequence: Expression, mapper: Expression) -> str:
        sequence_source = self._generate_expression(sequence)
        mapper_source = self._generate_expression(mapper)
        if mapper == "x":
            bare_items = items = sequence_source
        else:
            bare_items = f"{mapper_source} for {self._loop_variables['x']} in {sequence_source}"
            items = f"({bare_items})"
        return FOLD_TEMPLATES[fold].format(
            sequence=sequence_source,
            mapper=mapper_source,
            items=items,
            bare_items=bare_items,
            **self._loop_variables,
        )
