"""Exact answers for games in which Alice and Bob take turns and whoever cannot move loses.

>>> from lastmove import Divisor, divisor_game, piles_winner
>>> divisor_game(998), piles_winner([2, 1, 1])
(True, 'Alice')
>>> list(Divisor(6).line())
[3, 1, 1]
"""

from lastmove import _core
from lastmove._base.ipython_hooks import render_without_traceback as _render_without_traceback
from lastmove._core import IllegalMoveError, LimitError, divisor_game, piles_winner

LimitError._render_traceback_ = _render_without_traceback  # type: ignore[attr-defined]

__version__: str = _core.VERSION
__all__ = [
    "CheckError",
    "Divisor",
    "Failure",
    "Formula",
    "Game",
    "Graph",
    "IllegalMoveError",
    "LimitError",
    "Octal",
    "Piles",
    "Player",
    "Position",
    "Problem",
    "Proof",
    "Subtraction",
    "Sum",
    "Table",
    "UnprovedError",
    "check",
    "divisor_game",
    "piles_winner",
    "prove",
    "table",
]

# These names are imported on first use, and `typing` is not imported, to keep CLI start-up fast.
_LAZY_EXPORT_MODULES = {
    "CheckError": "_check.failures",
    "Divisor": "_games.divisor",
    "Failure": "_check.failures",
    "Formula": "_tables.formula.formula",
    "Game": "_games.user_game",
    "Graph": "_display.graph",
    "Octal": "_games.heaps",
    "Piles": "_games.piles",
    "Player": "_base.players",
    "Position": "_games.position",
    "Problem": "_problems.problem",
    "Proof": "_proof.results",
    "Subtraction": "_games.heaps",
    "Sum": "_games.sums",
    "Table": "_tables.table",
    "UnprovedError": "_proof.results",
    "check": "_check",
    "prove": "_proof",
    "table": "_tables.table",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lastmove import batch as batch
    from lastmove import reference as reference
    from lastmove._base.players import Player
    from lastmove._check import check
    from lastmove._check.failures import CheckError, Failure
    from lastmove._display.graph import Graph
    from lastmove._games.divisor import Divisor
    from lastmove._games.heaps import Octal, Subtraction
    from lastmove._games.piles import Piles
    from lastmove._games.position import Position
    from lastmove._games.sums import Sum
    from lastmove._games.user_game import Game
    from lastmove._problems.problem import Problem
    from lastmove._proof import prove
    from lastmove._proof.results import Proof, UnprovedError
    from lastmove._tables.formula.formula import Formula
    from lastmove._tables.table import Table, table
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("batch", "reference"):
            return import_module(f"lastmove.{name}")
        if name not in _LAZY_EXPORT_MODULES:
            try:
                raise AttributeError(f"module 'lastmove' has no attribute {name!r}")
            except AttributeError as error:
                error.__traceback__ = None  # Hide this frame from the traceback.
                raise
        module = import_module(f"lastmove.{_LAZY_EXPORT_MODULES[name]}")
        value = getattr(module, name)
        globals()[name] = value
        return value


del TYPE_CHECKING


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
