"""The fixed text that describes a problem in help, error messages and reports."""

from typing import NamedTuple


class HelpText(NamedTuple):
    """The text of one spec. A field is empty if it does not apply."""

    input_format: str = ""
    """The section of `--help` on the contest input."""
    position_syntax: str = ""
    """How to write a position on the command line."""
    move_syntax: str = ""
    """How to enter a move in `lastmove play`."""
    shrink_order_note: str = ""
    """The clause of a failure report that says how "smallest" is measured."""
    function_hint: str = ""
    """A template, appended to the error for a file that has the function `name` but no program."""


USER_PROBLEM_HELP = HelpText(
    function_hint='. If it calls a function, give Problem function="{name}"'
)

DIVISOR_HELP = HelpText(
    input_format=r"""Input for divisor: the number of cases T, then one n for each case.

  $ printf '2\n1\n2\n' | lastmove divisor
  Bob
  Alice""",
    position_syntax="give n alone, as in: divisor 24",
    move_syntax="A move is the divisor to take, such as: 1",
)

PILES_HELP = HelpText(
    input_format=r"""Input for piles: the number of cases T, then for each case N and N piles.

  $ printf '2\n3\n2 1 1\n2\n2 2\n' | lastmove piles
  Alice
  Bob""",
    position_syntax="give the piles as in: piles 2 1 1, or: piles [2,1,1]",
    move_syntax=(
        "A move is two indices from 0, such as: 0 2. Alice takes a stone at each, and they have "
        "the same parity. Bob moves a stone from the first to the second, of the other parity."
    ),
    shrink_order_note=", by total stones and with no pile empty",
)
