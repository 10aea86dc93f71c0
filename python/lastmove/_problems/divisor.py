"""The divisor game as a problem."""

import random
from collections.abc import Iterable

from lastmove._games.divisor import Divisor
from lastmove._problems.help_text import DIVISOR_HELP
from lastmove._problems.input_formats import CountPrefixedFormat
from lastmove._problems.shrink_passes import GetCurrent, TryCandidate, iter_powers_of_two
from lastmove._problems.spec import BuiltInSpec, Case

_MAX_ENUMERATED_N = 1000  # LeetCode's upper bound on n.


class DivisorSpec(BuiltInSpec):
    help_text = DIVISOR_HELP
    function_name = "divisorGame"
    game = Divisor
    input_format = CountPrefixedFormat(max_cases=100)

    def __init__(self, value: str = "winner", max_n: int = _MAX_ENUMERATED_N) -> None:
        super().__init__(value)
        self._max_n = max_n

    def generate_default_phases(self, seed: int) -> list[Iterable[int]]:
        rng = random.Random(f"{seed:x}")
        max_n = self._max_n
        boundaries = {max_n, *(base**power for base in (2, 10) for power in range(64))}
        large_values = {
            boundary + offset for boundary in boundaries for offset in (-2, -1, 0, 1, 2)
        }
        large_values.update(
            rng.randint(1, max(1, max_n >> rng.choice([0, shift])))
            for shift in [*range(max_n.bit_length())] * 10
        )
        return [
            range(1, min(max_n, _MAX_ENUMERATED_N) + 1),
            sorted(n for n in large_values if _MAX_ENUMERATED_N < n <= max_n),
        ]

    def describe_coverage(self) -> str:
        enumerated = f"every n from 1 to {min(self._max_n, _MAX_ENUMERATED_N):,}"
        if self._max_n <= _MAX_ENUMERATED_N:
            return f"{enumerated}; --max-n adds larger ones"
        return f"{enumerated}, and boundary and random n up to {self._max_n:,}"

    def shrink_case(self, get_current: GetCurrent, try_candidate: TryCandidate) -> None:
        for decrement in iter_powers_of_two(get_current()):
            try_candidate(max(1, get_current() - decrement))

    def make_position(self, numbers: list[int]) -> Divisor:
        if len(numbers) != 1:
            raise ValueError(f"the divisor game takes one number, not {len(numbers)}")
        return Divisor(numbers[0])

    def make_move(self, numbers: list[int]) -> int | None:
        return numbers[0] if len(numbers) == 1 else None

    def serialize_case(self, case: Case) -> str:
        return str(case.solution_input)

    def compute_sort_key(self, value: int) -> tuple[int]:
        return (value,)
