"""Loads the GAME argument of `check` and `tests`, and converts errors to `CommandError`."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lastmove._base.output.formatting import format_repr
from lastmove._check.solutions.builder import BuildError
from lastmove._cli.streams import CommandError
from lastmove._problems import BUILT_IN_SPECS
from lastmove._problems.problem import Problem, make_user_spec
from lastmove._problems.spec import JudgeSpec


def load_problem_spec(game_argument: str) -> JudgeSpec:
    """`game_argument` is the name of a built-in game, or a .py file that defines `problem`."""
    if game_argument in BUILT_IN_SPECS:
        return BUILT_IN_SPECS[game_argument]
    if not game_argument.lower().endswith(".py"):
        raise CommandError(
            f"GAME is {format_repr(game_argument)}, but it must be {', '.join(BUILT_IN_SPECS)}, "
            "or a Python file that defines problem"
        )
    sys.dont_write_bytecode = True
    sys.path.append(str(Path(game_argument).parent))
    problem = runpy.run_path(game_argument).get("problem")
    if not isinstance(problem, Problem):
        raise CommandError(f"{game_argument} must define problem = lastmove.Problem(...)")
    return make_user_spec(problem)


@contextmanager
def convert_to_command_errors() -> Iterator[None]:
    """Re-raise exceptions as `CommandError`, which exits with status 2.

    A user's problem file may raise anything. Uncaught, that would exit with status 1, which means
    a failed check.
    """
    try:
        yield
    except (CommandError, BrokenPipeError):
        raise
    except BuildError as error:
        raise CommandError(*str(error).splitlines()) from error
    except OSError as error:
        raise CommandError(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        ) from error
    except (Exception, SystemExit) as error:
        type_prefix = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise CommandError(f"{type_prefix}{error}", *getattr(error, "__notes__", ())) from error
