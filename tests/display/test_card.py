"""The HTML card of a position, and the state formatting that all displays share."""

import itertools
import re
from collections import namedtuple
from dataclasses import dataclass

import pytest

from lastmove import (
    CheckError,
    Divisor,
    Game,
    Piles,
    Sum,
    check,
    table,
)
from support.display import ParsedGraph, ParsedHtml
from support.marks import linux_only
from support.processes import measure_peak_growth_mb

ALLOWED_TAGS = {"div", "span", "b", "code", "table", "tr", "td"}


class MarkupRepr:
    def __repr__(self):
        return '<script>alert("x")</script>\x00\ud800&'


def test_card_shows_winner_reason_and_moves_by_outcome():
    text = ParsedHtml(Divisor(12, turn="Bob")).text
    assert text.startswith("n = 12Bob wins Bob is to move.12 is even")
    assert text.endswith("Winning moves: take 1, take 3Losing moves: take 2, take 4, take 6")
    assert ParsedHtml(Piles([2, 2])).text.endswith(
        "Winning moves: noneLosing moves: take two stones from pile 0, take two stones from pile 1"
    )
    game = Game({1: [2, 0], 2: [2], 0: []}.get, misere=True)
    assert ParsedHtml(game(1)).text.endswith(
        "Winning moves: noneDrawing moves: move to 2Losing moves: move to 0"
    )


def test_card_bar_style_depends_on_pile_index_parity():
    styles = [attributes.get("style", "") for _, attributes in ParsedHtml(Piles([4, 2, 1])).tags]
    bars = [
        (style.split(";")[0], "background" in style)
        for style in styles
        if style.startswith("height")
    ]
    assert bars == [("height:48px", True), ("height:24px", False), ("height:12px", True)]


@linux_only
def test_card_of_large_divisor_allocates_no_table():
    setup = "from lastmove import Divisor; Divisor(2)._repr_html_()"
    assert measure_peak_growth_mb(setup, "Divisor(10**8)._repr_html_()") < 5


@pytest.mark.parametrize("position", [Piles([10**9] * 100_000), Divisor(18401055938125660800)])
def test_card_of_huge_position_is_truncated(position):
    assert len(position._repr_html_()) < 10_000
    assert "and more" in ParsedHtml(position).text


def test_card_shows_error_when_solving_fails():
    assert (
        "LimitError: the game would hold more"
        in ParsedHtml(Game(itertools.count, max_moves=9)(0)).text
    )
    assert (
        "(while finding the moves from the state 0)" in ParsedHtml(Game(lambda n: [1 // n])(0)).text
    )


@pytest.mark.parametrize("state", ["<script>", MarkupRepr()], ids=["string", "repr"])
def test_html_and_svg_escape_states_and_use_inline_styles(state):
    def raise_value_error(state):
        raise ValueError(repr(state))

    game = Game(lambda current: [state] if current == 1 else [])
    for displayable in (game(state), game(1), Game(raise_value_error)(state), table(game, [state])):
        page = ParsedHtml(displayable)
        assert "<script>" in page.text
        assert page.text.isprintable()
        assert {tag for tag, _ in page.tags} <= ALLOWED_TAGS
        assert {name for _, attributes in page.tags for name in attributes} == {"style", "class"}
    parsed_graph = ParsedGraph(game(1))
    assert "<script>" in parsed_graph.nodes[1][0]
    assert not [
        node
        for node in parsed_graph.root.iter()
        if re.search("script|style", node.tag) or node.get("id")
    ]


def find_background_colour(displayable, text):
    return re.search(rf"background:(#\w+)[^>]*>{text}<", displayable._repr_html_())[1]


def test_winner_colours_match_across_card_graph_and_table():
    blue, sand = "#2166ac", "#fbe8c4"
    winners = table(Divisor, [1, 2])
    assert (
        find_background_colour(Divisor(2), "Alice wins")
        == find_background_colour(winners, "A")
        == blue
    )
    assert (
        find_background_colour(Divisor(1), "Bob wins")
        == find_background_colour(winners, "B")
        == sand
    )
    assert find_background_colour(table(Divisor, [1, 2], value="grundy"), "0") == sand
    for position, colour in [(Divisor(2, turn="Bob"), blue), (Divisor(1, turn="Bob"), sand)]:
        assert find_background_colour(position, f"{position.winner()} wins") == colour
        assert ParsedGraph(position).root.find(".//*[@class]/{*}rect").get("fill") == colour
    assert (
        blue not in Piles([2, 2])._repr_html_() + table(Divisor, [2], value="length")._repr_html_()
    )


def test_small_board_is_rendered_as_rows():
    def list_moves(board):
        cells = "".join(map("".join, board))
        marked = (cells[:i] + "X" + cells[i + 1 :] for i in (0, 4) if cells[i] == ".")
        return [tuple(tuple(text[row : row + 3]) for row in (0, 3, 6)) for text in marked]

    position = Game(list_moves)(((".",) * 3,) * 3)
    assert ParsedHtml(position).text.startswith(". . .\n. . .\n. . .")
    assert ". . . . X . . . ." in dict(ParsedGraph(position).nodes)
    signed_text = ParsedHtml(Game(lambda _: [])(((0, 1, -1), (-1, 0, 1)))).text.replace("\xa0", " ")
    assert signed_text.startswith(" 0  1 -1\n-1  0  1")


LONG_STATES = [tuple(int(i != index) for i in range(60)) for index in range(25, 35)]


@pytest.mark.parametrize(
    "states",
    [
        LONG_STATES,
        [state[18:42] for state in LONG_STATES],
        ["".join(map(str, state)) * 2 for state in LONG_STATES],
        [frozenset(range(60)) - {index} for index in range(40, 50)],
        [10**50 + k for k in range(10)],
        [MarkupRepr() for _ in range(10)],
    ],
)
def test_distinct_states_have_distinct_labels(states):
    start, *successors = states
    game = Game(lambda state: successors if state == start else [])
    moves = [
        text
        for text in ParsedHtml(game(start)).text_nodes
        if text.startswith(("move to", "change"))
    ]
    assert len({text.rstrip(",") for text in moves}) == 9
    labels = [label for label, _ in ParsedGraph(game(start)).nodes]
    assert len(set(labels)) == len(labels) > 2
    assert len(set(repr(table(lambda state: True, states)).splitlines())) == 11


def make_depth_one_position(start, *successors):
    return Game(lambda state: list(successors) if state == start else [])(start)


def test_truncated_state_is_rendered_as_difference():
    states = [state + (1,) * 20 for state in LONG_STATES[:3]]
    assert (
        "change [25]: 0 → 1 and [27]: 1 → 0"
        in ParsedHtml(make_depth_one_position(*states)).text_nodes
    )
    labels = [
        " ".join(label.split()) for label, _ in ParsedGraph(make_depth_one_position(*states)).nodes
    ]
    assert labels[0].startswith("(1, 1, 1,")
    assert labels[2] == "the start, but [25]: 0 → 1 and [27]: 1 → 0"
    assert "the first, but [25]: 0 -> 1 and [27]: 1 -> 0" in repr(table(bool, states))
    assert (repr(table(bool, states)) + make_depth_one_position(*states).explain()).isascii()
    rows = tuple(letter * 80 for letter in "abcdef")
    assert f"({rows[0]!r}, ..., {rows[-1]!r})" in repr(Game(bool)(rows))


@dataclass(frozen=True)
class Board:
    cells: tuple
    player: str


Row = namedtuple("Row", "cells player")


@pytest.mark.parametrize(
    "state",
    [
        LONG_STATES[0],
        "x" * 190,
        10**190,
        Sum(*range(40)),
        Board(("X",) * 30, "O"),
        ((((((1, 2),),),),),),
    ],
    ids=lambda state: type(state).__name__,
)
def test_state_of_up_to_200_characters_is_never_truncated(state):
    position = Game(lambda _: [])(state)
    texts = [repr(position), ParsedHtml(position).text, repr(table(bool, [state, ""]))]
    assert all(repr(state) in text for text in texts)
    assert ParsedGraph(position).nodes[0][0].replace(" ", "") == repr(state).replace(" ", "")
    assert int(ParsedGraph(position).root.get("width")) <= 700


@pytest.mark.parametrize(
    ("start", "successor", "expected"),
    [
        ((1,) * 24, (0,) * 15 + (1,) * 9, f"move to {(0,) * 15 + (1,) * 9}"),
        ((1,) * 24, (1,) * 23 + (0,), "change [23]: 1 → 0"),
        ((1,) * 24, (1,) * 22, "change [22:24]: (1, 1) → ()"),
        (("abcdefghi",) * 9, ("abcdefghi",) * 8 + ("Xbcdefghi",), "change [8][0]: 'a' → 'X'"),
        ("+" * 70, "+" * 5 + "--" + "+" * 63, "change [5:7]: '++' → '--'"),
        (frozenset(range(30)), frozenset(range(1, 31)), "change {0} out and {30} in"),
        (10**300, 10**300 - 7, "change -7"),
        *(
            (
                state_type((".",) * 9, "X"),
                state_type(("X",) + (".",) * 8, "O"),
                "change .cells[0]: '.' → 'X' and .player: 'X' → 'O'",
            )
            for state_type in (Board, Row)
        ),
    ],
    ids=itertools.count(),
)
def test_card_shows_move_as_difference_only_if_complete_and_shorter(start, successor, expected):
    assert expected in ParsedHtml(make_depth_one_position(start, successor)).text_nodes


def test_spaces_are_visible_in_html_and_svg_and_unchanged_in_text():
    position = make_depth_one_position(" X   ", "  X  ")
    assert ParsedGraph(position).nodes == [("'␣X␣␣␣'", "won"), ("'␣␣X␣␣'", "lost")]
    assert ParsedGraph(position).edge_labels == ["move to '␣␣X␣␣'"]
    assert (
        ParsedHtml(position).text.count("'␣X␣␣␣'")
        == ParsedHtml(position).text.count("'␣␣X␣␣'")
        == 2
    )
    assert "'␣X␣'" in ParsedHtml(table(bool, [" X "])).text
    assert (
        "Board(cells=('␣', 'X'), player='O')"
        in ParsedHtml(make_depth_one_position(Board((" ", "X"), "O"))).text
    )
    assert "from ' X   ' found" in position.explain()
    assert "␣" not in repr(position) + repr(table(bool, [" X "]))


def test_check_report_does_not_wrap_inside_consecutive_spaces():
    state = "X" + " " * 70 + "O"
    with pytest.raises(CheckError) as caught:
        check(lambda _: True, Game(lambda _: []), cases=[state])
    assert str(caught.value).count(repr(state)) == 2
