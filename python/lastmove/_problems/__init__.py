"""Games as contest problems. `BUILT_IN_SPECS` lists the games that the command supports."""

from collections.abc import Callable

from lastmove._base.answer_codecs import WinnerCodec, select_answer_codec
from lastmove._problems.divisor import DivisorSpec
from lastmove._problems.piles import PilesSpec
from lastmove._problems.problem import Problem, make_user_spec
from lastmove._problems.spec import BuiltInSpec, ProblemSpec

BUILT_IN_SPECS: dict[str, BuiltInSpec] = {"piles": PilesSpec(), "divisor": DivisorSpec()}


def make_spec(game: Callable[..., object] | Problem, value: str = "winner") -> ProblemSpec:
    """Create the spec of `game` for one check. `value` is the type of answer to compare."""
    if isinstance(game, Problem):
        return make_user_spec(game, value)
    for spec in BUILT_IN_SPECS.values():
        if spec.game is game:
            return type(spec)(value)
    return ProblemSpec(game, select_answer_codec(value, WinnerCodec()))
