"""The piles game as a problem. The bounds on its cases are the library's, not a contest's."""

import itertools
import random
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from lastmove._games.piles import Piles
from lastmove._problems.help_text import PILES_HELP
from lastmove._problems.input_formats import CountPrefixedFormat
from lastmove._problems.shrink_passes import (
    MAX_ITEMWISE_LENGTH,
    GetCurrent,
    TryCandidate,
    iter_powers_of_two,
    shrink_by_deletion,
)
from lastmove._problems.spec import BuiltInSpec, Case

MAX_PILE_SIZE = 10**9
MAX_PILE_COUNT = 100_000
_MAX_ENUMERATED_STONES = 11

# (minimum pile count, maximum pile count, cases per winner)
_RANDOM_STRATA = [
    (2, 4, 120),
    (5, 12, 120),
    (13, 100, 60),
    (101, 1000, 24),
    (1001, 10_000, 12),
    (10_001, MAX_PILE_COUNT - 1, 3),
    (MAX_PILE_COUNT, MAX_PILE_COUNT, 3),
]
# Values of the alternating sum modulo 4, by winner. Residues 1 and 3 have an odd total, an easy win
# for Bob, so together they get only half of his cases.
_ALICE_RESIDUE = 2
_BOB_RESIDUES = (0, 1, 0, 3)


class PilesSpec(BuiltInSpec):
    help_text = PILES_HELP
    accepts_list_syntax = True
    game = Piles
    input_format = CountPrefixedFormat(max_cases=500)

    def generate_default_phases(self, seed: int) -> list[Iterable[Sequence[int]]]:
        return [_enumerate_small_cases(), _generate_boundary_cases(), _generate_random_cases(seed)]

    def count_default_cases(self, seed: int) -> int:
        fixed_count = sum(
            1 for _ in itertools.chain(_enumerate_small_cases(), _generate_boundary_cases())
        )
        return fixed_count + sum(2 * cases_per_winner for _, _, cases_per_winner in _RANDOM_STRATA)

    def describe_coverage(self) -> str:
        return (
            f"every array of up to {_MAX_ENUMERATED_STONES} stones, and boundary and random ones "
            f"of up to {MAX_PILE_COUNT:,} piles of up to {MAX_PILE_SIZE:,}, with no pile empty"
        )

    def make_position(self, numbers: list[int]) -> Piles:
        return Piles(numbers)

    def make_move(self, numbers: list[int]) -> tuple[int, ...] | None:
        return tuple(numbers) if len(numbers) == 2 else None

    def isolate_argument(self, case: Case) -> AbstractContextManager[list[int]]:
        return nullcontext(list(case.solution_input))

    def serialize_case(self, case: Case) -> str:
        return f"{len(case.solution_input)}\n{' '.join(map(str, case.solution_input))}"

    def compute_input_length(self, case: Case) -> int:
        return len(case.solution_input)

    def compute_sort_key(self, value: Sequence[int]) -> tuple[object, ...]:
        return sum(value), len(value), tuple(value)

    def shrink_case(self, get_current: GetCurrent, try_candidate: TryCandidate) -> None:
        def try_piles(piles: Sequence[int]) -> bool:
            """Try `piles`, then `piles` with the current residue, which decides the winner."""
            return try_candidate(piles) or try_candidate(
                with_residue(piles, compute_alternating_sum_mod_4(get_current()))
            )

        try_piles([1] * len(get_current()))
        try_piles([_reduce_modulo_4(pile) for pile in get_current()])
        shrink_by_deletion(get_current, try_piles)
        if len(get_current()) > MAX_ITEMWISE_LENGTH:
            for decrement in iter_powers_of_two(max(get_current())):
                try_piles([max(pile - decrement, _reduce_modulo_4(pile)) for pile in get_current()])
            return
        for index in range(len(get_current())):
            for decrement in iter_powers_of_two(get_current()[index]):
                piles = get_current()
                try_piles([*piles[:index], max(piles[index] - decrement, 1), *piles[index + 1 :]])


def _reduce_modulo_4(pile: int) -> int:
    """Return the smallest positive pile size that is congruent to `pile` modulo 4."""
    return (pile - 1) % 4 + 1


def compute_alternating_sum_mod_4(piles: Sequence[int]) -> int:
    """Return the alternating sum of `piles` modulo 4."""
    return (sum(piles[::2]) - sum(piles[1::2])) % 4


def with_residue(piles: Sequence[int], target_residue: int, index: int = -1) -> list[int]:
    """Copy `piles`, and change `piles[index]` by at most 3, within bounds, for `target_residue`."""
    adjusted = list(piles)
    index = index % len(piles)
    adjusted[index] -= (compute_alternating_sum_mod_4(piles) - target_residue) * (-1) ** index % 4
    if adjusted[index] < 1:
        adjusted[index] += 4
    return adjusted


def _enumerate_small_cases() -> Iterator[list[int]]:
    """Yield every array of up to `_MAX_ENUMERATED_STONES` stones, fewest stones first."""
    for stone_count in range(1, _MAX_ENUMERATED_STONES + 1):
        for pile_count in range(1, stone_count + 1):
            for split_points in itertools.combinations(range(1, stone_count), pile_count - 1):
                yield [
                    end - start
                    for start, end in itertools.pairwise([0, *split_points, stone_count])
                ]


def _generate_boundary_cases() -> Iterator[Sequence[int]]:
    yield from ([pile] for pile in range(_MAX_ENUMERATED_STONES + 1, 101))
    yield from ([2**exponent + offset] for exponent in (7, 8, 15, 16, 24) for offset in (-1, 0, 1))
    extremes = (1, 2, MAX_PILE_SIZE - 2, MAX_PILE_SIZE - 1, MAX_PILE_SIZE)
    for pile_count in (1, 2, 3):
        yield from (
            piles for piles in itertools.product(extremes, repeat=pile_count) if max(piles) > 2
        )
    for pile_count, pile in [
        *((pile_count, MAX_PILE_SIZE) for pile_count in range(4, 13)),
        *(
            (pile_count, 1)
            for pile_count in (101, 1001, 10_001, MAX_PILE_COUNT - 1, MAX_PILE_COUNT)
        ),
        (MAX_PILE_COUNT, MAX_PILE_SIZE),
    ]:
        yield from (
            with_residue([pile] * pile_count, target_residue)
            for target_residue in (0, _ALICE_RESIDUE)
        )


def _generate_random_cases(seed: int) -> Iterator[list[int]]:
    rng = random.Random(f"{seed:x}")  # As an integer, -1 would be the same seed as 1.
    for min_count, max_count, cases_per_winner in _RANDOM_STRATA:
        for case_index in range(cases_per_winner):
            pile_count = rng.randint(min_count, max_count)
            max_pile_size = (MAX_PILE_SIZE, 20, 1000)[case_index % 3]
            for target_residue in rng.sample([_ALICE_RESIDUE, _BOB_RESIDUES[case_index % 4]], 2):
                draws = struct.unpack(f"<{pile_count}Q", rng.randbytes(8 * pile_count))
                piles = [1 + draw % max_pile_size for draw in draws]
                yield with_residue(piles, target_residue, rng.randrange(pile_count))
