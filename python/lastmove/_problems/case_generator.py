"""Stratified sampling of cases from a user's `generate`, by size and by answer."""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lastmove._base.output.formatting import escape_unprintable, format_repr
from lastmove._games.states import to_hashable
from lastmove._problems.spec import Case, JudgeSpec


class _SamplingBudget(NamedTuple):
    """The limits on drawing cases from one stratum, which is a set of sizes."""

    quota: int
    """The target number of cases for each answer."""
    max_total_length: int = 1_500_000
    """Drawing also stops when the total length of the drawn cases exceeds this."""
    max_draws: int = 200


# Each size up to this is a separate stratum.
_MAX_SMALL_SIZE = 20
_DEFAULT_BUDGET = _SamplingBudget(6)
# For problems where each case needs its own input file and process.
_REDUCED_BUDGET = _SamplingBudget(2)
# With 20 buckets, any tenth of the size range contains a whole bucket.
_BUCKET_COUNT = 20
_BUCKET_BUDGET = _SamplingBudget(1, max_total_length=150_000, max_draws=40)
_BOUNDARY_BUDGET = _SamplingBudget(1, max_total_length=100_000, max_draws=12)
_SINGLE_DRAW_BUDGET = _SamplingBudget(1, max_draws=1)
# Enough draws for a `generate` that returns `randint(1, size)` to cover every tenth of its range
# with each answer.
_MAX_SIZE_BUDGET = _SamplingBudget(50, max_total_length=5_000, max_draws=400)
# Longer cases are unlikely to repeat, so they are not deduplicated.
_MAX_DEDUPLICATED_LENGTH = 100


class CaseGenerator:
    """Generates the cases for one seed lazily, without storing them."""

    def __init__(self, spec: JudgeSpec, seed: int) -> None:
        self._spec = spec
        self._seed = seed
        self._max_size = spec.max_size
        self._seen_hashes: set[int] = set()
        self._large_case_answers: set[str | None] = set()
        self._min_large_size = self._max_size // 10 + 1

    def generate_phases(self) -> list[Iterable[Case]]:
        """Return three phases: each small size, the whole range ascending, and the maximum size."""
        if not (max_size := self._max_size):
            return []
        supports_batching = self._spec.input_format.max_cases > 1 or self._spec.function_name
        default_budget = _DEFAULT_BUDGET if supports_batching else _REDUCED_BUDGET
        small_strata = [
            ([size], default_budget) for size in range(1, min(max_size, _MAX_SMALL_SIZE) + 1)
        ]
        middle_strata: list[tuple[Sequence[int], _SamplingBudget]] = []
        middle_strata += [(sizes, default_budget) for sizes in _split_by_magnitude(max_size)]
        middle_strata += [(sizes, _BUCKET_BUDGET) for sizes in _split_sizes_evenly(max_size)]
        middle_strata += [
            ([size], _BOUNDARY_BUDGET if supports_batching else _SINGLE_DRAW_BUDGET)
            for size in _compute_boundary_sizes(max_size)
        ]
        middle_strata.sort(key=lambda stratum: stratum[0][0])
        # The winner may depend only on the size, so include the sizes just below the maximum.
        near_max_strata = (
            [([max_size, max_size, max_size, max_size - 1, max_size - 2], default_budget)]
            if max_size > _MAX_SMALL_SIZE
            else []
        )
        largest_strata = [*near_max_strata, ([max_size], _MAX_SIZE_BUDGET)]
        return [
            (case for sizes, budget in strata for case in self._draw_balanced_cases(sizes, budget))
            for strata in (small_strata, middle_strata, largest_strata)
        ]

    def generate_max_batches(self) -> Iterator[list[Case]]:
        """Yield a batch with as many cases as the limits allow, and one with the largest cases."""
        input_format = self._spec.input_format
        if not self._max_size or input_format.max_cases == 1:
            return
        rng = self._make_rng("full")
        min_length = self._spec.compute_input_length(self._draw_case(rng, 1))
        case_count = min(input_format.max_cases, max(input_format.max_total // min_length, 1))
        yield self._generate_max_count_batch(rng, case_count, min_length)
        if self._spec.compute_input_length(self._draw_case(rng, self._max_size)) > min_length:
            yield self._generate_max_size_batch(rng)

    def draw_cases(self, sizes: Sequence[int]) -> Iterator[Case]:
        """Yield a case of size `sizes[0]`, then infinitely many of random sizes from `sizes`."""
        rng = self._make_rng(f"{sizes[0]:x} {sizes[-1]:x}")
        yield self._draw_case(rng, sizes[0])
        while True:
            # `choice` cannot take a range of over 2**63 sizes.
            size = rng.randint(sizes[-1], sizes[0]) if type(sizes) is range else rng.choice(sizes)
            yield self._draw_case(rng, size)

    def get_warnings(self) -> list[str]:
        """Return a warning if all the large cases drawn so far have the same answer."""
        if len(self._large_case_answers) != 1:
            return []
        answer = escape_unprintable(str(next(iter(self._large_case_answers))))
        return [
            f"Every generated case of size {self._min_large_size:,} or more has the answer "
            f"{answer}, so a solution could pass them without solving them. Have generate aim at "
            "the other answer too."
        ]

    def _generate_max_count_batch(
        self, rng: random.Random, case_count: int, min_length: int
    ) -> list[Case]:
        """Draw up to `case_count` cases, reducing their size so that they fit in `max_total`."""
        batch: list[Case] = []
        remaining_length = self._spec.input_format.max_total
        size = self._max_size
        while len(batch) < case_count:
            length_per_case = max(remaining_length // (case_count - len(batch)), min_length)
            case = self._draw_case(rng, rng.choice((size, rng.randint(1, size))))
            length = self._spec.compute_input_length(case)
            if length > length_per_case and size > 1:
                size = max(case.size * length_per_case // length, 1)
            elif length > remaining_length and batch:
                break
            else:
                batch.append(case)
                remaining_length -= length
        return batch

    def _generate_max_size_batch(self, rng: random.Random) -> list[Case]:
        """Fill a batch greedily with the largest cases that fit in `max_total`."""
        batch: list[Case] = []
        input_format = self._spec.input_format
        remaining_length = input_format.max_total
        size = self._max_size
        while size and remaining_length and len(batch) < input_format.max_cases:
            case = self._draw_case(rng, size)
            if (length := self._spec.compute_input_length(case)) > remaining_length:
                size = size * remaining_length // length
            else:
                batch.append(case)
                remaining_length -= length
        return batch

    def _make_rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self._seed:x} {purpose}")

    def _draw_case(self, rng: random.Random, size: int) -> Case:
        try:
            return self._spec.draw_case(rng, size)
        except Exception as error:
            error.add_note(
                f"for a generated case of size {size}, with seed {format_repr(self._seed)}"
            )
            raise

    def _draw_balanced_cases(self, sizes: Sequence[int], budget: _SamplingBudget) -> Iterator[Case]:
        """Yield up to `budget.quota` cases for each answer, until `budget` is exhausted."""
        spec = self._spec
        target_count = budget.quota * spec.answers.min_distinct_count
        answer_counts: Counter[str | None] = Counter()
        total_length = 0
        for case in itertools.islice(self.draw_cases(sizes), budget.max_draws):
            length = spec.compute_input_length(case)
            answer = spec.answers.format_answer(case.expected, case.first_player)
            if case.size >= self._min_large_size:
                self._large_case_answers.add(answer)
            is_under_quota = answer_counts[answer] < budget.quota
            if is_under_quota and (length > _MAX_DEDUPLICATED_LENGTH or self._record_if_new(case)):
                answer_counts[answer] += 1
                yield case
            total_length += length
            if answer_counts.total() == target_count or total_length > budget.max_total_length:
                return

    def _record_if_new(self, case: Case) -> bool:
        """Record the hash of `case`, and return whether it was not recorded before."""
        previous_count = len(self._seen_hashes)
        self._seen_hashes.add(hash(repr(to_hashable(case.game_input))))
        return len(self._seen_hashes) > previous_count


def _split_by_magnitude(max_size: int) -> Iterator[range]:
    """Split the sizes at `max_size`, `max_size // 10`, `max_size // 100` and so on."""
    bounds = [max_size // 10**exponent for exponent in reversed(range(len(str(max_size))))]
    return _split_at_bounds([_MAX_SMALL_SIZE, *bounds])


def _split_sizes_evenly(max_size: int) -> Iterator[range]:
    """Split the sizes into at most `_BUCKET_COUNT` ranges at evenly spaced bounds."""
    return _split_at_bounds(
        [
            _MAX_SMALL_SIZE,
            *(max_size * bucket // _BUCKET_COUNT for bucket in range(1, _BUCKET_COUNT + 1)),
        ]
    )


def _split_at_bounds(bounds: list[int]) -> Iterator[range]:
    """Yield a descending range of the sizes above `_MAX_SMALL_SIZE` between adjacent `bounds`."""
    large_bounds = sorted({bound for bound in bounds if bound >= _MAX_SMALL_SIZE})
    return (range(high, low, -1) for low, high in itertools.pairwise(large_bounds))


def _compute_boundary_sizes(max_size: int) -> set[int]:
    """Return the sizes within 1 of a power of two or ten, where integers and arrays overflow."""
    powers = {base**exponent for base in (2, 10) for exponent in range(max_size.bit_length() + 1)}
    near_powers = {power + offset for power in powers for offset in (-1, 0, 1)}
    return {size for size in near_powers if _MAX_SMALL_SIZE < size <= max_size}
