"""A problem's cases in batches, one per input. `export` writes them, and `check` runs them."""

from collections.abc import Iterator
from dataclasses import replace

from lastmove._problems.case_generator import CaseGenerator
from lastmove._problems.spec import Case, JudgeSpec


def iter_all_batches(spec: JudgeSpec, generator: CaseGenerator, seed: int) -> Iterator[list[Case]]:
    """Yield the explicit cases, the generated ones, and then the batches at the input limits."""
    yield from iter_explicit_batches(spec, seed)
    for phase in generator.generate_phases():
        yield from spec.input_format.split_into_batches(phase, spec.compute_input_length)
    yield from filter(None, generator.generate_max_batches())


def iter_explicit_batches(spec: JudgeSpec, seed: int) -> Iterator[list[Case]]:
    """Yield the cases that are not generated, shortest text first."""

    def compute_text_sort_key(case: Case) -> tuple[int, str]:
        text = spec.serialize_case(case)
        return len(text), text

    input_format = spec.input_format
    # Drop each position, which would keep its game and that game's cache in memory.
    cases = [replace(case, position=None) for case in spec.solve_explicit_cases(seed)]
    cases.sort(key=compute_text_sort_key)
    max_batch_size = 0
    for batch in input_format.split_into_batches(cases, spec.compute_input_length):
        max_batch_size = max(max_batch_size, len(batch))
        yield batch
    # If no batch reached `max_cases`, add one that starts with that capacity.
    if max_batch_size < input_format.max_cases <= len(cases):
        yield next(
            input_format.split_into_batches(
                cases, spec.compute_input_length, initial_capacity=input_format.max_cases
            )
        )
