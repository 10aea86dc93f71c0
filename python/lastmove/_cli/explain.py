"""`lastmove explain GAME NUMBER...`"""

import itertools
import textwrap
from collections.abc import Iterator

from lastmove._cli.number_parsing import parse_position
from lastmove._cli.streams import LINE_WIDTH, write_stdout
from lastmove._games.position import Position, make_adapter
from lastmove._problems.spec import BuiltInSpec

_MAX_MOVES_SHOWN = 6
_MAX_LABEL_WIDTH = 40


def run_explain_command(spec: BuiltInSpec, tokens: list[str]) -> int:
    position = parse_position(spec, tokens)
    write_stdout(textwrap.fill(position.explain(), LINE_WIDTH))
    if next(position.moves(), None) is not None:
        write_stdout("\n".join(["", *_format_principal_variation_start(position)]))
    return 0


def _format_principal_variation_start(position: Position) -> Iterator[str]:
    """Yield a heading, then one line for each of the first moves from `position`."""
    adapter = make_adapter(position)
    principal_variation = adapter.find_principal_variation()
    if principal_variation:
        yield adapter.format_principal_variation_heading()
    else:
        yield "The fastest win is out of reach. One way to start:"
    for move_number in itertools.count(1):
        adapter = make_adapter(position)
        if next(position.moves(), None) is None:
            yield f"  {position.turn} cannot move."
            return
        if move_number > _MAX_MOVES_SHOWN:
            yield "  ..."
            return
        move = next(principal_variation) if principal_variation else adapter.find_best_move()
        mover = position.turn
        position = adapter.apply_move(move)
        successor_label = make_adapter(position).format_label(_MAX_LABEL_WIDTH).text
        yield f"  {move_number}. {mover}: {adapter.describe_move(move)}, leaving {successor_label}"
