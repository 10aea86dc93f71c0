"""A game's rules as Python functions that `prove` can execute symbolically."""

from dataclasses import dataclass
from typing import Any

from lastmove._base.output.formatting import format_repr
from lastmove._base.players import Player

_HOOK_NAME = "_make_reference_rules"


@dataclass(frozen=True)
class ReferenceRules:
    """A game and its rules. Each rule raises an error on the states that `game` rejects."""

    game: Any
    moves: Any
    bob_moves: Any = None
    over: Any = None
    is_misere: bool = False
    is_search_backed: bool = False
    """Whether `game` is solved by a search that calls these functions. If so, a move is the next
    state, and larger states take longer to solve."""

    @property
    def is_turn_independent(self) -> bool:
        """Whether a formula for Alice's turn also applies to Bob's turn."""
        return self.bob_moves is None and self.over is None

    def get_move_function(self, turn: Player) -> Any:
        return self.moves if turn == "Alice" or self.bob_moves is None else self.bob_moves


def make_reference_rules(game: Any) -> ReferenceRules | None:
    """Return the rules of `game`, or None if its moves can produce sums."""
    game_class = game if isinstance(game, type) else type(game)
    defining_class = next((base for base in game_class.__mro__ if _HOOK_NAME in vars(base)), None)
    # A subclass that constructs its own positions may be a different game from the inherited rules.
    if defining_class is None:
        has_matching_rules = False
    elif isinstance(vars(defining_class)[_HOOK_NAME], classmethod):
        has_matching_rules = game is defining_class
    else:
        has_matching_rules = type(game).__call__ is defining_class.__call__
    if not has_matching_rules:
        raise TypeError(
            f"game is {format_repr(game)}, but it must be a Game, Divisor, Piles or a Subtraction; "
            "put any parameter of the game into its state"
        )
    rules: ReferenceRules | None = game._make_reference_rules()  # noqa: SLF001
    return rules
