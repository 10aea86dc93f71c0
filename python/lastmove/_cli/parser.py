"""The argument parser: subcommands, options and help text."""

import argparse
from typing import TYPE_CHECKING, Any, NoReturn

from lastmove._cli.check import run_check_command
from lastmove._cli.explain import run_explain_command
from lastmove._cli.export import run_tests_command
from lastmove._cli.play import run_play_command
from lastmove._cli.solve import run_solve_command
from lastmove._cli.streams import CommandError, write_stdout
from lastmove._core import VERSION
from lastmove._problems import BUILT_IN_SPECS

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

_EXIT_STATUS_HELP = "Exit status: 0 success, 1 a failed check, 2 bad input or usage."


class _CommandParser(argparse.ArgumentParser):
    """Prints with `write_stdout`, and raises a one-line `CommandError` for a usage error."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
        super().__init__(**kwargs)

    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message} (see {self.prog} --help)")

    def _print_message(self, message: str, file: "SupportsWrite[str] | None" = None) -> None:
        write_stdout(message.rstrip())


def parse_and_run_command(arguments: list[str]) -> int:
    solution_command: list[str] = []
    if arguments[:1] == ["check"] and "--" in arguments:
        # Split here, since argparse would also drop a "--" that belongs to the program.
        separator_index = arguments.index("--")
        solution_command = arguments[separator_index + 1 :]
        arguments = arguments[:separator_index]
    parser = _build_parser()
    options, unknown_arguments = parser.parse_known_args(arguments)
    if options.action == "check":
        # argparse leaves an optional positional in `unknown_arguments` if it follows an option.
        if (
            options.file is None
            and not solution_command
            and unknown_arguments
            and not unknown_arguments[0].startswith("-")
        ):
            options.file = unknown_arguments.pop(0)
        if bool(options.file) == bool(solution_command):
            parser.error("name a source file, or a program after --, as in: -- ./a.out")
    if unknown_arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    options.solution_command = solution_command
    exit_status: int = options.run(options)
    return exit_status


def _build_parser() -> _CommandParser:
    parser = _CommandParser(
        prog="lastmove",
        description="Who wins when Alice and Bob take turns and whoever cannot move loses?",
        epilog="\n\n".join(
            [*(spec.help_text.input_format for spec in BUILT_IN_SPECS.values()), _EXIT_STATUS_HELP]
        ),
    )
    parser.add_argument("--version", action="version", version=f"lastmove {VERSION}")
    subparsers = parser.add_subparsers(dest="action", required=True, title="commands")
    for game_name, spec in BUILT_IN_SPECS.items():
        solve_parser = subparsers.add_parser(
            game_name,
            help=f"answer contest input for the {game_name} game",
            description="Print Alice or Bob for each case.",
            epilog=f"{spec.help_text.input_format}\n\n{_EXIT_STATUS_HELP}",
        )
        solve_parser.add_argument(
            "file", nargs="?", default="-", metavar="FILE", help='the input (default or "-": stdin)'
        )
        solve_parser.set_defaults(
            run=lambda options: run_solve_command(options.action, options.file)
        )
    _configure_explain_parser(
        subparsers.add_parser("explain", help="say who wins, why, and how the play starts")
    )
    _configure_play_parser(subparsers.add_parser("play", help="play against a perfect opponent"))
    _configure_check_parser(subparsers.add_parser("check", help="test a source file or a program"))
    _configure_tests_parser(subparsers.add_parser("tests", help="write test files for a judge"))
    return parser


def _configure_explain_parser(parser: _CommandParser) -> None:
    parser.description = "Say who wins when Alice moves first, why, and how the play starts."
    parser.epilog = "Examples:\n  lastmove explain piles 2 1 1\n  lastmove explain divisor 24"
    _add_position_arguments(parser)
    parser.set_defaults(
        run=lambda options: run_explain_command(BUILT_IN_SPECS[options.game], options.numbers)
    )


def _configure_play_parser(parser: _CommandParser) -> None:
    parser.description = "Play as Alice against perfect play. Type a move a line, hint or quit."
    parser.epilog = "Examples:\n  lastmove play divisor 24\n  lastmove play piles 2 1 1 --second"
    _add_position_arguments(parser)
    parser.add_argument("--second", action="store_true", help="play as Bob")
    parser.set_defaults(
        run=lambda options: run_play_command(
            BUILT_IN_SPECS[options.game], options.numbers, options.second
        )
    )


def _add_position_arguments(parser: _CommandParser) -> None:
    parser.add_argument("game", choices=BUILT_IN_SPECS)
    parser.add_argument("numbers", nargs="+", metavar="NUMBER", help="the piles, or n")


def _configure_check_parser(parser: _CommandParser) -> None:
    parser.usage = "lastmove check GAME [options] (FILE | -- COMMAND...)"
    parser.description = (
        "Build and run FILE, or run COMMAND, and show the simplest case that it gets wrong.\n"
        "Nothing is sandboxed."
    )
    parser.epilog = (
        "Examples:\n  lastmove check divisor Solution.java\n  lastmove check piles -- ./a.out\n\n"
        + _EXIT_STATUS_HELP
    )
    _add_problem_arguments(parser)
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="in Python, C, C++, Java, JavaScript or Rust"
    )
    parser.add_argument(
        "--timeout", type=float, default=10.0, metavar="SECONDS", help="for each run (default: 10)"
    )
    parser.add_argument("--max-n", type=int, metavar="N", help="for divisor: add n up to N")
    parser.set_defaults(
        run=lambda options: run_check_command(
            options.game,
            options.solution_command or options.file,
            options.seed,
            options.timeout,
            options.max_n,
        )
    )


def _configure_tests_parser(parser: _CommandParser) -> None:
    parser.description = "Write numbered .in and .ans files, small cases first. Overwrites nothing."
    _add_problem_arguments(parser)
    parser.add_argument("output_directory", metavar="FOLDER")
    parser.add_argument("--suffix", default=".ans", help="of the answers (default: .ans)")
    parser.set_defaults(
        run=lambda options: run_tests_command(
            options.game, options.output_directory, options.seed, options.suffix
        )
    )


def _add_problem_arguments(parser: _CommandParser) -> None:
    game_names = ", ".join(BUILT_IN_SPECS)
    parser.add_argument(
        "game", metavar="GAME", help=f"{game_names}, or a .py file that defines problem"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="picks the random cases")
