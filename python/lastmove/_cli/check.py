"""`lastmove check GAME FILE` and `lastmove check GAME -- COMMAND...`"""

from lastmove._base.output.formatting import format_count, format_repr
from lastmove._check import format_entry_point_note, run_check
from lastmove._check.failures import CheckError
from lastmove._cli.problem_loader import convert_to_command_errors, load_problem_spec
from lastmove._cli.streams import CommandError, write_stdout
from lastmove._problems.divisor import DivisorSpec
from lastmove._problems.spec import JudgeSpec


def run_check_command(
    game_argument: str, solution: str | list[str], seed: int, timeout: float, max_n: int | None
) -> int:
    with convert_to_command_errors():
        spec = load_problem_spec(game_argument)
        if max_n is not None:
            spec = _apply_max_n(spec, max_n)
        try:
            result = run_check(solution, spec, None, seed, timeout)
        except CheckError as error:
            write_stdout(str(error))
            return 1
    write_stdout(
        f"Passed {format_count(result.case_count, 'case')}.\nCovered {spec.describe_coverage()}."
    )
    if result.source_file:
        write_stdout(format_entry_point_note(result.source_file))
    for warning in result.warnings:
        write_stdout(warning)
    return 0


def _apply_max_n(spec: JudgeSpec, max_n: int) -> JudgeSpec:
    if not isinstance(spec, DivisorSpec):
        raise CommandError("--max-n is only for the divisor game")
    if not 1 <= max_n < 2**64:
        raise CommandError(f"--max-n is {format_repr(max_n)}, but it must be from 1 to 2**64 - 1")
    return DivisorSpec(max_n=max_n)
