"""Export of a problem's cases as a judge's test files."""

import errno
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from lastmove._base.output.formatting import format_repr
from lastmove._base.output.progress import Progress
from lastmove._core import invalidate_all_caches
from lastmove._problems.batches import iter_all_batches
from lastmove._problems.case_generator import CaseGenerator
from lastmove._problems.case_serialization import count_numeric_fields
from lastmove._problems.input_formats import DEFAULT_MAX_TOTAL
from lastmove._problems.spec import Case, JudgeSpec


def export_tests(
    spec: JudgeSpec, output_directory: str | os.PathLike[str], suffix: str, seed: int
) -> tuple[int, list[str]]:
    """Write all the test files or none. Return the number of tests, and warnings about them."""
    if (
        not isinstance(suffix, str)
        or not re.fullmatch(r"(\.\w+)+", suffix)
        or suffix.lower() == ".in"
    ):
        raise ValueError(
            f"suffix is {format_repr(suffix)}, but it must be like '.ans', and not '.in'"
        )
    # Fail early if test 1 exists. Its zero padding depends on the test count, not yet known.
    first_test_pattern = rf"0+1(\.in|{re.escape(suffix)})"
    _validate_paths_absent(
        path
        for path in Path(output_directory).glob("0*")
        if re.fullmatch(first_test_pattern, path.name)
    )
    invalidate_all_caches()
    generator = CaseGenerator(spec, seed)
    field_counts: set[int | None] = set()
    # Stage the files on disk, so that only one input is in memory at a time.
    with tempfile.TemporaryDirectory(prefix="lastmove-") as staging_directory:
        batches = iter_all_batches(spec, generator, seed)
        test_count = _stage_files(
            spec, _record_field_counts(batches, field_counts), Path(staging_directory)
        )
        digit_count = max(2, len(str(test_count)))
        staged_paths = {}
        for number in range(1, test_count + 1):
            for staged_suffix, output_suffix in [(".in", ".in"), (".ans", suffix)]:
                output_path = Path(output_directory, f"{number:0{digit_count}}{output_suffix}")
                staged_paths[output_path] = Path(staging_directory, f"{number}{staged_suffix}")
        _commit_files(staged_paths)
    warnings = [*spec.warnings.formula_warnings.values(), *generator.get_warnings()]
    # Tuples that all have one length are records of scalars, such as (n, k), and not arrays.
    has_only_scalars = len(field_counts) == 1 and None not in field_counts
    if has_only_scalars and (max_total := spec.input_format.max_total) != DEFAULT_MAX_TOTAL:
        warnings.append(
            f"max_total={max_total:,} bounds nothing about the size of these cases' numbers: it "
            "counts the items of lists and strings. To bound the sum of n in a file, set max_cases "
            "so that max_cases times the largest n is within that sum."
        )
    return test_count, warnings


def _record_field_counts(
    batches: Iterable[list[Case]], field_counts: set[int | None]
) -> Iterator[list[Case]]:
    """Yield `batches` unchanged, and add the numeric field count of each case to `field_counts`."""
    for batch in batches:
        field_counts.update(count_numeric_fields(case.solution_input) for case in batch)
        yield batch


def _stage_files(spec: JudgeSpec, batches: Iterable[list[Case]], staging_directory: Path) -> int:
    """Write a numbered input and answer file for each distinct batch. Return the test count."""
    digests: set[bytes] = set()
    with Progress("Writing", "tests") as progress:
        for batch in batches:
            input_bytes = spec.format_input(batch).encode()
            if (digest := hashlib.sha256(input_bytes).digest()) not in digests:
                digests.add(digest)
                answers = "".join(f"{spec.format_expected_answer(case)}\n" for case in batch)
                (staging_directory / f"{len(digests)}.in").write_bytes(input_bytes)
                (staging_directory / f"{len(digests)}.ans").write_bytes(answers.encode())
            progress.update(len(digests))
    return len(digests)


def _validate_paths_absent(paths: Iterable[Path]) -> None:
    if existing_path := min(filter(os.path.lexists, paths), default=None):
        reason = "it exists, and tests are never overwritten"
        raise FileExistsError(errno.EEXIST, reason, str(existing_path))


def _commit_files(staged_paths: dict[Path, Path]) -> None:
    """Copy each value of `staged_paths` to its key. On any error, delete the copies."""
    _validate_paths_absent(staged_paths)
    created_paths = []
    try:
        for path, staged_path in staged_paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                created_paths.append(path)
                file.write(staged_path.read_bytes())
    except BaseException:
        for path in created_paths:
            path.unlink()
        raise
