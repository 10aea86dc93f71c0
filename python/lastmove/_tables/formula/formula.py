"""`Formula`: a synthesized formula that can be printed, called and pickled."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from lastmove._base.output.formatting import escape_unprintable, format_count, format_repr
from lastmove._base.public_api import PublicClassMeta
from lastmove._base.validation.scalars import convert_to_int
from lastmove._tables.formula.codegen import (
    compile_formula,
    generate_source,
    has_field_references,
    parse_variable_names,
)
from lastmove._tables.formula.expressions import Expression
from lastmove._tables.formula.out_of_sample_messages import (
    is_untested_message,
    parse_counterexample_state,
)
from lastmove._tables.formula.shapes import (
    INTEGER,
    LIST,
    TEXT,
    Shape,
    collect_characters,
    convert_to_shape,
    get_field_shapes,
)

# The dict that `wrap_collecting_warnings` is currently filling, if any.
_active_warnings: ContextVar[dict[str, str] | None] = ContextVar("active_warnings", default=None)


class Formula(metaclass=PublicClassMeta):
    """A formula that fits a table. It is a guess, not a proof.

    Get one from `Table.guess`, and call it with a state. The constructor's arguments are the
    serialized form that pickles use.

    >>> formula = table(Divisor, range(1, 100)).guess()
    >>> formula(10**18)
    True
    """

    __slots__ = (
        "_alphabet",
        "_ambiguous_state",
        "_compiled_function",
        "_counterexample_message",
        "_coverage_message",
        "_expression",
        "_names",
        "_shape",
        "_source",
        "_state_count",
        "_table_description",
    )

    def __init__(
        self,
        tree: Expression,
        shape: Shape,
        fits: int,
        *,
        names: str | None = None,
        covers: str = "",
        rival: str = "",
        letters: str = "",
        tested: str = "",
        wrong: str = "",
    ) -> None:
        self._expression = tree
        self._state_count = convert_to_int(fits, "fits")
        self._shape = (
            shape
            if shape in (LIST, TEXT) or type(shape) is tuple
            else convert_to_int(shape, "shape")
        )
        self._names = names
        self._table_description = escape_unprintable(covers)
        self._ambiguous_state = escape_unprintable(rival)  # Only in 0.3.0 pickles.
        self._alphabet = letters
        self._coverage_message = escape_unprintable(tested)
        self._counterexample_message = escape_unprintable(wrong)
        self._source = generate_source(tree, self._shape, parse_variable_names(names, self._shape))
        self._compiled_function: Callable[[Any], Any] | None = None

    @property
    def source(self) -> str:
        """Python text that defines the same function as `solve`, on the standard library alone.

        >>> print(table(Divisor, range(1, 100)).guess().source)
        def solve(n):
            return n % 2 == 0
        """
        return self._source

    def __call__(self, state: Any) -> bool | int:
        """Return True if Alice wins, or the integer for a table of other values.

        Args:
            state: A state of the same kind as the table's.

        Raises:
            TypeError, ValueError: The state is of another kind or length.

        >>> table(Divisor, range(1, 100), value="grundy").guess()(40)
        3
        """
        self._compiled_function = self._compiled_function or compile_formula(self._source)
        normalized_state = self._convert_state(state)
        if (warnings := _active_warnings.get()) is not None:
            self._record_warnings(normalized_state, warnings)
        result: bool | int = self._compiled_function(normalized_state)
        return result

    def _record_warnings(self, state: Any, warnings: dict[str, str]) -> None:
        if (state_repr := parse_counterexample_state(self._counterexample_message)) is not None:
            warnings["wrong"] = (
                f"The answers rest on a guess that differs from its game at {state_repr}. If that "
                "state is part of the problem, they may be wrong. If it is outside, leave it out "
                "with guess(where=...)."
            )
        if is_untested_message(self._coverage_message):
            warnings["untested"] = (
                f"The answers rest on a guess, so they may be wrong. {self._coverage_message}"
            )
        if self._alphabet and (unseen := collect_characters(state).difference(self._alphabet)):
            warnings.setdefault(
                "letters",
                "The answers rest on a guess whose table never saw some of the letters in the "
                f"cases, such as {min(unseen)!r}. They may be wrong: tabulate those letters too.",
            )

    def _has_single_field(self) -> bool:
        return len(get_field_shapes(self._shape)) == 1

    def _convert_state(self, state: Any) -> Any:
        normalized_state = convert_to_shape(state, self._shape)
        is_integer_tuple = type(self._shape) is int and self._shape != INTEGER
        # A formula that treats the tuple only as a list accepts any length.
        if (
            is_integer_tuple
            and len(normalized_state) != self._shape
            and (self._names or has_field_references(self._expression))
        ):
            raise ValueError(
                f"state is {format_repr(state)}, but the formula is for {self._shape} numbers"
            )
        return normalized_state

    def __eq__(self, another: object) -> bool:
        return (
            isinstance(another, Formula) and self._get_equality_key() == another._get_equality_key()
        )

    def _get_equality_key(self) -> tuple[str, int, str]:
        """The key omits the out-of-sample results, which depend on the machine's speed."""
        return self._source, self._state_count, self._table_description

    def __hash__(self) -> int:
        return hash(self._source)

    def __reduce__(self) -> tuple[Callable[..., Formula], tuple[Expression, Shape, int]]:
        constructor = partial(
            Formula,
            names=self._names,
            covers=self._table_description,
            rival=self._ambiguous_state,
            letters=self._alphabet,
            tested=self._coverage_message,
            wrong=self._counterexample_message,
        )
        return constructor, (self._expression, self._shape, self._state_count)

    def __repr__(self) -> str:
        fit_summary = format_count(self._state_count, "state")
        if self._table_description:
            fit_summary += f": {self._table_description}"
        text = self._source
        if self._ambiguous_state:
            text += (
                "# Another formula, about as short, fits too and differs at "
                f"{self._ambiguous_state}.\n"
            )
        if self._counterexample_message:
            text += f"# {self._counterexample_message}\n"
        text += f"# Fits all {fit_summary}."
        if self._coverage_message:
            text += f"\n# {self._coverage_message}"
        return f"{text} This is a guess, not a proof."


def wrap_collecting_warnings(
    function: Callable[[Any], Any], warnings: dict[str, str]
) -> Callable[[Any], Any]:
    """Wrap `function` so that each `Formula` it calls records in `warnings` why it may be wrong."""

    def call_with_warnings(case: Any) -> Any:
        token = _active_warnings.set(warnings)
        try:
            return function(case)
        finally:
            _active_warnings.reset(token)

    return call_with_warnings
