"""The outcomes of `prove` other than a counterexample: a proof, or the reason for having none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lastmove._base.ipython_hooks import render_without_traceback
from lastmove._base.public_api import PublicClassMeta


@dataclass(frozen=True, repr=False)
class Proof(metaclass=PublicClassMeta):
    """A proof, made by `prove`. Its text is the exact claim, and then the argument in words.

    Attributes:
        lengths: The lengths of the tuples that it covers, or None if it is about integers.
        bound: None, or 2**64 if bit operations limit it to smaller numbers.

    >>> proof = prove(divisor_game, Divisor, range(1, 20))
    >>> proof.lengths, proof.bound
    (None, None)
    """

    _text: str
    lengths: tuple[int, ...] | None
    bound: int | None

    def __reduce__(self) -> tuple[type["Proof"], tuple[object, ...]]:
        return Proof, (self._text, self.lengths, self.bound)

    def __repr__(self) -> str:
        return self._text


class UnprovedError(Exception):
    """`prove` showed neither that the formula is right nor that it is wrong. The message says why.

    >>> prove(bool, Octal("0.77"), range(9))
    Traceback (most recent call last):
    lastmove.UnprovedError: an octal game makes sums, which are out of scope
    """

    __module__ = "lastmove"  # The name that a traceback shows.
    _render_traceback_ = render_without_traceback


class UnsupportedCodeError(Exception):
    """Code is outside the subset of Python that `prove` can execute symbolically.

    Following `hint` must lead to code that is inside the subset.
    """

    def __init__(self, reason: str, hint: str = "That is out of scope for prove.") -> None:
        super().__init__(reason)
        self.hint = hint
        self.location = ""
        """The line number and function name. Empty until the interpreter sets it."""
        self.source_line = ""

    @classmethod
    @contextmanager
    def convert_python_errors(cls) -> Iterator[None]:
        """Re-raise the errors of Python operations on symbolic values as this class."""
        try:
            yield
        except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
            raise cls(str(error)) from None

    def format_for_user_code(self, role: str) -> str:
        """`role`, such as "rule", names the code if `location` is empty."""
        if not self.location:
            return f"could not read the {role}: {self}. {self.hint}"
        return f"could not read {self.location}: {self}.\n    {self.source_line}\n{self.hint}"

    def format_for_guessed_formula(self) -> str:
        """Omit `hint`, since the user did not write the formula and cannot rewrite it."""
        return (
            f"this formula is out of scope for prove: {self}.\n    {self.source_line}\n"
            "Test it with check on larger cases instead."
        )
