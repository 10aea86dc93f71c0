"""The `lastmove` command.

Start-up is a large share of the run time of `lastmove GAME [FILE]`, so that form bypasses argparse
and imports as few modules as possible.
"""

import sys

from lastmove._cli.solve import run_solve_command
from lastmove._cli.streams import CommandError, write_stderr
from lastmove._core import CONTEST_NAMES


def main() -> int:
    """Run the command and return its exit status."""
    try:
        return _dispatch_command(sys.argv[1:])
    except CommandError as error:
        write_stderr(error.args)
        return 2
    # 130 and 141 are the exit statuses that a shell reports for SIGINT and SIGPIPE.
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141


def _dispatch_command(arguments: list[str]) -> int:
    match arguments:
        case [game_name] if game_name in CONTEST_NAMES:
            return run_solve_command(game_name, "-")
        case [game_name, path] if game_name in CONTEST_NAMES and not path.startswith("-"):
            return run_solve_command(game_name, path)
    from lastmove._cli.parser import parse_and_run_command

    return parse_and_run_command(arguments)
