"""The text and HTML layouts of a table."""

import itertools
import re

import pytest

from lastmove import (
    Divisor,
    Game,
    Octal,
    Piles,
    Sum,
    table,
)
from support.display import ParsedHtml


def test_sequence_layout_wraps_at_multiple_of_period():
    game = Game(lambda n: [n - k for k in (1, 3, 4) if k <= n])
    rows = repr(table(game, range(105))).splitlines()[2::2]
    assert [row.replace(" ", "") for row in rows] == ["BABAAAA" * 3] * 5


def test_table_uses_grid_layout_for_pairs_and_list_layout_otherwise():
    grid = table(Piles, [(0, 0), (0, 2), (2, 0), (1, 1)])
    assert repr(grid).splitlines()[1:] == ["  0 1 2", "0 B   A", "1   B", "2 A"]
    lengths = table(Game({"up": ["up"], "down": []}.get), ["up", "down"], value="length")
    assert repr(lengths).splitlines()[1:] == ["'up'    draw", "'down'  0"]
    assert ParsedHtml(table(Divisor, [])).text == repr(table(Divisor, [])) == "Winner of 0 states."


def test_numeric_cells_are_labelled_and_shaded_by_value():
    page = ParsedHtml(table(Divisor, range(1, 5), value="length"))
    shades = [
        match[1]
        for _, cell in page.tags
        if (match := re.search("background:(#.{6})", cell.get("style", "")))
    ]
    assert page.text_nodes[-4:] == ["0", "1", "2", "3"]
    assert shades[0] > shades[1] > shades[2] > shades[3]


@pytest.mark.parametrize(
    ("game", "states"),
    [
        (Divisor, range(1, 10_001)),
        (Piles, list(itertools.product(range(100), repeat=2))),
        (Piles, list(itertools.product(range(10), repeat=4))),
    ],
    ids=["strip", "grid", "list"],
)
def test_large_table_truncates_display_but_not_data(game, states):
    large_table = table(game, states)
    assert len(large_table) == 10_000
    assert re.search(r"10,000 states.* Only [\d,]+ are shown", repr(large_table))
    assert len(repr(large_table)) < 6000
    assert len(large_table._repr_html_()) < 200_000


def test_table_display_explains_grundy_zero_and_marks_draws():
    assert "0 means that the player to move loses" in repr(table(Divisor, [1], value="grundy"))
    assert repr(table(Game(lambda n: [n]), [1])).splitlines()[1:] == ["1", "="]


@pytest.mark.parametrize(("max_take", "preperiod"), [(16, 0), (22, 0), (33, 0), (16, 100)])
def test_sequence_layout_wraps_at_long_period_and_reports_it(max_take, preperiod):
    game = Game(
        lambda n: range(max(preperiod, n - max_take), n) if n > preperiod else [0] * (n % 10 == 3)
    )
    caption, *rows = repr(table(game, range(600))).splitlines()
    expected = f"Period {max_take + 1} from {preperiod} on, as seen in these states, not proved."
    assert expected in caption
    cells = [re.findall("[AB]", row) for row in rows if "A" in row]
    assert cells[-2] == cells[-3]
    assert len(cells[-2]) == max_take + 1


def test_caption_omits_period_violated_by_undisplayed_state():
    game = Game(lambda n: [0] * (n % 2 or n == 990))
    assert "Period" not in repr(table(game, range(1000)))
    assert "Period 6 from 3 on" in repr(table(game, range(3, 900, 3)))


def test_grid_of_32_by_32_is_complete_with_square_cells():
    grid = table(Piles, list(itertools.product(range(32), repeat=2)))
    assert "Only" not in repr(grid)
    assert grid._repr_html_().count("width:20px;height:20px") == 32 * 32


@pytest.mark.parametrize("end", [120, 600, 10**6 + 99])
def test_sequence_layout_fits_700_pixels(end):
    grundy_table = table(Octal("0.77"), range(max(0, end - 600), end), value="grundy")
    rows = grundy_table._repr_html_().split("<tr")[1:]
    widths = [
        [re.findall(r"[;\"]width:(\d+)", td)[-1] for td in row.split("<td")[1:]] for row in rows
    ]
    assert 300 < max(sum(map(int, row)) for row in widths) <= 700
    assert "so move to a 0" in repr(grundy_table)


def test_long_list_layout_shows_only_states_of_rarer_outcome():
    triples = list(itertools.product(range(4), repeat=3))
    caption, *rows = repr(table(lambda s: Game(range)(Sum(*s)), triples)).splitlines()
    assert caption.endswith(
        "48 won by Alice, 16 won by Bob. Listed are all but those won by Alice."
    )
    assert rows == [f"{(a, b, c)}  Bob" for a, b, c in triples if a ^ b == c]


def test_score_cells_are_coloured_by_sign_and_magnitude():
    page = ParsedHtml(table(lambda n: n, [-50, -1, 0, 1, 50]))
    styles = [tag["style"] for _, tag in page.tags if "border:1px" in tag.get("style", "")]
    assert len(set(styles)) == 5
    assert "Green is above 0 and purple below" in page.text


@pytest.mark.parametrize("states", [range(2), ["a", "b"], [(0, 0), (0, 1)]])
def test_huge_score_is_shown_in_scientific_notation(states):
    scores = table(lambda state: 10**5000, states)
    assert "about 1.00e5000" in repr(scores)
    assert "about 1.00e5000" in ParsedHtml(scores).text


def test_list_caption_omits_truncation_note_when_rarest_outcome_is_complete():
    caption = repr(table(lambda s: len(s) % 10 > 0, ["a" * n for n in range(60)])).splitlines()[0]
    assert caption.endswith("6 won by Bob. Listed are all but those won by Alice.")


def test_long_list_layout_counts_all_outcomes_and_lists_rarest_first():
    states = ["a" * n for n in range(150)]
    winners = table(lambda s: "Draw" if len(s) == 149 else len(s) % 3 > 0, states)
    caption, *rows = repr(winners).splitlines()
    assert "99 won by Alice, 50 won by Bob, 1 drawn. Listed are all but those won by A" in caption
    assert caption.endswith("Only 40 are shown.")
    assert [row.split()[-1] for row in rows] == ["draw"] + ["Bob"] * 39
    caption = repr(table(lambda s: True, states)).splitlines()[0]
    assert caption == "Winner of 150 states. In all: 150 won by Alice. Only 40 are shown."
