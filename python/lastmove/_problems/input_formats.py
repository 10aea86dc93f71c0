"""Input formats: how serialized cases are combined into one input file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from lastmove._base.output.formatting import format_repr

_Case = TypeVar("_Case")

DEFAULT_MAX_CASES = 50
DEFAULT_MAX_TOTAL = 200_000


@dataclass(frozen=True)
class InputFormat:
    """The base format: one case per input, with no header or terminator."""

    max_cases: int = 1
    max_total: int = DEFAULT_MAX_TOTAL
    """The upper bound on the sum of the lengths of the cases in one input."""

    def join_cases(self, cases: Sequence[str]) -> str:
        return "".join(f"{case}\n" for case in cases)

    def get_alternative_format(self) -> tuple["InputFormat", str]:
        """Return the format that a program may expect by mistake, and the hint for that mistake."""
        hint = "It seems to expect the number of cases first, but the Problem is not counted."
        return CountPrefixedFormat(), hint

    def split_into_batches(
        self,
        cases: Iterable[_Case],
        get_length: Callable[[_Case], int],
        initial_capacity: int = 1,
        growth_factor: int = 3,
    ) -> Iterator[list[_Case]]:
        """Split `cases` into batches within `max_cases` and `max_total`.

        The capacity grows from `initial_capacity` by `growth_factor` per batch, so that a solution
        that is always wrong fails fast.
        """
        batch: list[_Case] = []
        capacity = initial_capacity
        total_length = 0
        for case in cases:
            case_length = get_length(case)
            if batch and (len(batch) == capacity or total_length + case_length > self.max_total):
                yield batch
                batch = []
                total_length = 0
                capacity = min(growth_factor * capacity, self.max_cases)
            batch.append(case)
            total_length += case_length
        if batch:
            yield batch


@dataclass(frozen=True)
class CountPrefixedFormat(InputFormat):
    """The first line is the number of cases."""

    def join_cases(self, cases: Sequence[str]) -> str:
        return f"{len(cases)}\n{super().join_cases(cases)}"

    def get_alternative_format(self) -> tuple[InputFormat, str]:
        return InputFormat(), (
            "It seems to read one case with no count, but the input starts with the number of "
            "cases. If the judge gives no count, use a Problem with counted=False."
        )


@dataclass(frozen=True)
class SentinelFormat(InputFormat):
    """The cases are followed by the line `sentinel`, or by end of file if that is empty."""

    sentinel: str = ""

    def join_cases(self, cases: Sequence[str]) -> str:
        if not (sentinel_tokens := self.sentinel.split()):
            return super().join_cases(cases)
        for case in cases:
            if case.partition("\n")[0].split() == sentinel_tokens:
                raise ValueError(
                    f"the case {format_repr(case, 60)} starts with the line that ends the input, "
                    "so a right program would stop there; leave it out, or change end"
                )
        return super().join_cases([*cases, self.sentinel.removesuffix("\n")])
