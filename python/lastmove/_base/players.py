"""The two players."""

from typing import Literal, TypeAlias

Player: TypeAlias = Literal["Alice", "Bob"]


def get_opponent(player: Player) -> Player:
    return "Bob" if player == "Alice" else "Alice"
