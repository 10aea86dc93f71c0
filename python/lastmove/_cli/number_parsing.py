"""Parses integers and positions from command-line arguments and interactive input."""

import re

from lastmove._base.output.formatting import format_repr
from lastmove._cli.streams import CommandError
from lastmove._core import is_integer
from lastmove._games.position import Position
from lastmove._problems.spec import BuiltInSpec


def parse_position(spec: BuiltInSpec, tokens: list[str]) -> Position:
    text = " ".join(tokens).strip()
    # A comma before a zero-padded number, as in "[1,000]", does not separate list items.
    has_thousands_separator = re.search(r",0\d", text)
    if spec.accepts_list_syntax and re.fullmatch(r"\[.*\]", text) and not has_thousands_separator:
        tokens = re.split(r"\s*,\s*|\s+", text[1:-1].strip().removesuffix(","))
    try:
        numbers = [parse_integer(token) for token in tokens]
    except ValueError as error:
        raise CommandError(f"{error}; {spec.help_text.position_syntax}") from error
    try:
        return spec.make_position(numbers)
    except ValueError as error:
        raise CommandError(str(error)) from error


def parse_integer(token: str) -> int:
    token = token.strip()
    if not is_integer(token):
        raise ValueError(f"{format_repr(token)} is not a whole number in plain digits")
    try:
        magnitude = int(token.lstrip("+-0") or "0")
    except ValueError as error:
        raise ValueError(f"{format_repr(token)} has too many digits") from error
    return -magnitude if token[0] == "-" else magnitude
