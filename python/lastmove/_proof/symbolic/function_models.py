"""Python models of functions that have no source file: native functions and formulas.

`prove` executes a model symbolically and prints its source in the proof. Any edit to `divisor_game`
or `piles_winner`, even a docstring, therefore changes the text of proofs.
"""

import hashlib
import linecache
from collections.abc import Sequence
from typing import Any

from lastmove import _core
from lastmove._tables.formula.codegen import compile_formula
from lastmove._tables.formula.formula import Formula


def get_function_model(function: Any) -> Any:
    """Return the Python model of `function`, or `function` itself if it has none."""
    if function is _core.divisor_game:
        return divisor_game
    if function is _core.piles_winner:
        return piles_winner
    if type(function) is Formula:
        return _compile_with_linecache(function.source)
    return function


def divisor_game(n: int) -> bool:
    assert n >= 1
    return n % 2 == 0


def piles_winner(piles: Sequence[int]) -> str:
    assert min(piles) >= 0
    total = sum(piles)
    if len(piles) == 1:
        return "Alice" if total >= 2 else "Bob"
    return "Alice" if total % 2 == 0 and (sum(piles[::2]) + total // 2) % 2 == 1 else "Bob"


def _compile_with_linecache(source: str) -> Any:
    """Compile a formula's `source`, and register it in `linecache` for source lookup."""
    filename = f"<formula {hashlib.sha256(source.encode()).hexdigest()}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    return compile_formula(source, filename)
