"""`lastmove tests GAME FOLDER`"""

from lastmove._base.output.formatting import escape_unprintable, format_count
from lastmove._cli.problem_loader import convert_to_command_errors, load_problem_spec
from lastmove._cli.streams import write_stdout
from lastmove._problems.export import export_tests


def run_tests_command(game_argument: str, output_directory: str, seed: int, suffix: str) -> int:
    with convert_to_command_errors():
        spec = load_problem_spec(game_argument)
        test_count, warnings = export_tests(spec, output_directory, suffix, seed)
    summary = f"Wrote {format_count(test_count, 'test')} to {escape_unprintable(output_directory)}."
    write_stdout("\n".join([summary, *warnings]))
    return 0
