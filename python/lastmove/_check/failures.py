"""The records of failed cases, and the exception that carries them."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from lastmove._base.answer_codecs import INVALID_ANSWER
from lastmove._base.ipython_hooks import render_without_traceback
from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player
from lastmove._base.public_api import PublicClassMeta
from lastmove._problems.spec import Case

FailureKind: TypeAlias = Literal["wrong", "crash", "timeout"]


@dataclass(frozen=True)
class Failure(metaclass=PublicClassMeta):
    """A case that a solution got wrong. `CheckError.failures` is a list of these.

    Attributes:
        case: The state, or a `Problem`'s case.
        expected: The correct answer: the winner, or another value.
        got: The solution's answer, or the exception that it raised.
        kind: "wrong", "crash" or "timeout".

    In a pickle, a `case` or `got` that cannot be pickled and unpickled is replaced by its `repr`.

    >>> try:
    ...     check(lambda n: True, Divisor, cases=[3])
    ... except CheckError as error:
    ...     print(error.failures[0])
    Failure(case=3, expected='Bob', got=True, kind='wrong')
    """

    case: Any
    expected: Player | int | None
    got: Any
    kind: FailureKind

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={format_repr(value)}" for name, value in vars(self).items())
        return f"Failure({fields})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: _make_picklable(value) for name, value in vars(self).items()}


def _make_picklable(value: object) -> object:
    """Return `value`, or else its `repr`. A result that fails to unpickle hangs a process pool."""
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return format_repr(value)
    return value


class CheckError(AssertionError):
    """A solution failed `check`, or `prove` found that a formula is wrong.

    Args:
        report: The message.
        failures: The failing cases, each a `Failure`. They are stored in the list `failures`.

    >>> check(lambda n: True, Divisor)
    Traceback (most recent call last):
    lastmove.CheckError: Wrong answer on Divisor(1)
    ...
    """

    __module__ = "lastmove"  # Tracebacks then show `lastmove.CheckError`.

    def __init__(self, report: str, failures: Iterable[Failure] = ()) -> None:
        super().__init__(report)
        self.failures = list(failures)

    _render_traceback_ = render_without_traceback


@dataclass(slots=True)  # frozen=True would triple the cost of construction.
class BatchFailure:
    """A failed case, with the batch and the diagnostics that the report needs."""

    batch: Sequence[Case]
    """The cases that were run together. Only a subprocess solution runs more than one."""
    failing_index: int
    """The index of the failing case in `batch`."""
    kind: FailureKind
    actual: object
    """The solution's answer, output or exception."""
    error_message: str = ""
    """Why a subprocess gave no answer. If it is not empty, the report shows it for `actual`."""
    logs: Sequence[tuple[str, str]] = ()
    """(title, text) pairs, such as a traceback or a program's stderr."""
    is_valid_answer: bool = True
    """Whether `actual` could be parsed as an answer."""

    @property
    def case(self) -> Case:
        return self.batch[self.failing_index]

    @property
    def public_failure(self) -> Failure:
        return Failure(self.case.solution_input, self.case.expected, self.actual, self.kind)


def make_wrong_answer_failure(
    batch: Sequence[Case],
    failing_index: int,
    actual: object,
    parsed_answer: object,
    logs: Sequence[tuple[str, str]] = (),
) -> BatchFailure:
    """`parsed_answer` is the result of parsing `actual`, which may be `INVALID_ANSWER`."""
    is_valid_answer = parsed_answer is not INVALID_ANSWER
    return BatchFailure(
        batch, failing_index, "wrong", actual, logs=logs, is_valid_answer=is_valid_answer
    )
