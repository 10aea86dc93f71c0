"""A reference function, such as a brute force, as the `game` of `check`."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any

from lastmove._base.answer_codecs import WinnerCodec
from lastmove._games.position import Position
from lastmove._problems.input_formats import InputFormat
from lastmove._problems.spec import JudgeSpec, ProblemSpec
from lastmove._problems.user_spec import ProblemConfig, UserSpec


class _ReferenceWinnerCodec(WinnerCodec):
    def describe_expected_game_result(self) -> str:
        return (
            "a position, a bool, 'Alice', 'Bob' or 'Draw'. For an integer, pass value='length' or "
            "value='grundy', or use Problem(game, cases, answers=None)"
        )


class ReferenceSpec(UserSpec):
    """A `UserSpec` that has no input format, and accepts "Draw" as an answer."""

    def as_judge_spec(self) -> JudgeSpec:
        return ProblemSpec.as_judge_spec(self)

    def _make_draw_error(self, result: Any, case: Any, index: int | None) -> TypeError | None:
        if result is not None:
            return None
        error = self.oracle.make_invalid_result_error(result, case, index)
        error.add_note("Is a return missing?")
        return error


def select_spec(spec: ProblemSpec, cases: Iterable[Any]) -> tuple[ProblemSpec, Iterable[Any]]:
    """Return `spec` if `spec.game` returns a position for the first case, else a `ReferenceSpec`.

    Also return the cases, with the first already solved, so that `spec.game` is called on it only
    once.
    """
    config = ProblemConfig(
        game=spec.game,
        cases=[],
        write=None,
        answers=_ReferenceWinnerCodec(),
        input_format=InputFormat(max_cases=1, max_total=1),
        function_name="",
        generate=None,
        max_size=0,
    )
    reference_spec = ReferenceSpec(config, spec.answers.value_type)
    remaining_cases = iter(cases)
    if not (first_cases := list(islice(remaining_cases, 1))):
        return spec, ()
    game_input = first_cases[0]
    copy_error: Exception | None = None
    # The function may mutate the case. If it returns a position, the copy is not needed,
    # so an error in copying is deferred.
    if not isinstance(game_input, Iterator):
        try:
            snapshot = reference_spec.snapshot_case(game_input)
        except Exception as error:
            copy_error = error
    elif type(game_input).__module__ in ("builtins", "itertools"):
        game_input, snapshot = tee(game_input)
    else:
        copy_error = TypeError("cases[0] is an iterator that cannot be copied; pass a list")
    result = reference_spec.oracle.call_game(game_input, 0)
    if isinstance(result, Position):
        return spec, chain([spec.make_case(result, game_input, 0)], remaining_cases)
    if copy_error:
        raise copy_error
    first_case = reference_spec.make_case(result, reference_spec.snapshot_case(snapshot), 0)
    return reference_spec, chain([first_case], remaining_cases)
