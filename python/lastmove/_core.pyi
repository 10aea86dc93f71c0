from collections.abc import Callable, Iterable
from typing import Final, Literal, Self, SupportsIndex, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "MAX_LENGTH",
    "VERSION",
    "Judge",
    "LimitError",
    "divisor_game",
    "divisor_verdicts",
    "piles_verdicts",
    "piles_winner",
]

MAX_LENGTH: Final[int]
VERSION: Final[str]

class LimitError(ValueError): ...

def divisor_game(n: SupportsIndex) -> bool: ...
def piles_winner(piles: Iterable[SupportsIndex]) -> Literal["Alice", "Bob"]: ...
def divisor_verdicts(ns: object, item_name: Callable[[int], str]) -> NDArray[np.bool_]: ...
def piles_verdicts(rows: object) -> NDArray[np.bool_]: ...

@final
class Judge:
    def __new__(cls, game: str) -> Self: ...
    def feed(self, piece: bytes) -> tuple[bytes, str | None]: ...
    def is_complete(self) -> bool: ...
