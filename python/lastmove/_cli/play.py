"""`lastmove play GAME NUMBER... [--second]`"""

import re
import sys
import textwrap

from lastmove._base.output.formatting import escape_unprintable
from lastmove._base.players import Player, get_opponent
from lastmove._cli.number_parsing import parse_integer, parse_position
from lastmove._cli.streams import LINE_WIDTH, CommandError, write_stdout
from lastmove._games.position import Position, make_adapter
from lastmove._problems.spec import BuiltInSpec

_MAX_LINE_BYTES = 10_000
_MAX_LABEL_WIDTH = 400


def run_play_command(spec: BuiltInSpec, tokens: list[str], human_moves_second: bool) -> int:
    position = parse_position(spec, tokens)
    human_player: Player = "Bob" if human_moves_second else "Alice"
    move_syntax = spec.help_text.move_syntax
    instructions = f'You are {human_player}. Type a move, "hint" or "quit". {move_syntax}'
    write_stdout(textwrap.fill(instructions, LINE_WIDTH))
    while True:
        adapter = make_adapter(position)
        write_stdout(
            f"\nPosition: {adapter.state_prefix}{adapter.format_label(_MAX_LABEL_WIDTH).text}"
        )
        if next(position.moves(), None) is None:
            write_stdout(f"{position.turn} cannot move.\n{get_opponent(position.turn)} wins")
            return 0
        if position.turn != human_player:
            move = adapter.find_best_move()
            write_stdout(f"{position.turn}: {adapter.describe_move(move)}")
            position = adapter.apply_move(move)
        elif (successor := _prompt_for_move(spec, position)) is not None:
            position = successor
        else:
            return 0


def _prompt_for_move(spec: BuiltInSpec, position: Position) -> Position | None:
    """Prompt until the user enters a legal move. Return the new position, or None on "quit"."""
    while (input_text := _read_line(f"{position.turn}, your move: ").lower()) not in ("quit", "q"):
        if input_text in ("hint", "h", "?", "help"):
            adapter = make_adapter(position)
            evaluation = "You can win" if position.winner() == position.turn else "Every move loses"
            write_stdout(f"{evaluation}. Try: {adapter.describe_move(adapter.find_best_move())}.")
            continue
        try:
            tokens = re.split(r"\s*,\s*|\s+", input_text.removeprefix("take").strip("()[] "))
            move = spec.make_move([parse_integer(token) for token in tokens])
        except ValueError:
            move = None
        try:
            if move is not None:
                return position.play(move)
            message = f"That is not a move. {spec.help_text.move_syntax}"
            write_stdout(textwrap.fill(message, LINE_WIDTH))
        except ValueError as error:
            write_stdout(f"{error}.")
    return None


def _read_line(prompt: str) -> str:
    write_stdout(prompt, end="")
    try:
        line = sys.stdin.buffer.readline(_MAX_LINE_BYTES) if sys.stdin else b""
    except OSError as error:
        raise CommandError(f"cannot read standard input: {error.strerror}") from error
    # "\x1a" is Ctrl-Z, the end-of-file marker on Windows.
    input_text = line.decode("utf-8-sig", "replace").strip().rstrip("\x1a")
    if not line or not sys.stdin.isatty():
        # Echo the input as a terminal would, so that piped and interactive transcripts match.
        write_stdout(escape_unprintable(input_text[:LINE_WIDTH]))
    if not line:
        raise CommandError("the input ended before the game did")
    if len(line) == _MAX_LINE_BYTES:
        raise CommandError(f"a move's line must have fewer than {_MAX_LINE_BYTES:,} bytes")
    return input_text
