"""The SVG graph of a position."""

import base64
import itertools
import pickle
import random
import re

import pytest

from lastmove import (
    Divisor,
    Game,
    Graph,
    LimitError,
    Octal,
    Piles,
    Sum,
)
from support.display import ParsedGraph, ParsedHtml
from support.marks import linux_only
from support.processes import measure_peak_growth_mb


def test_graph_draws_each_state_and_move_once():
    parsed_graph = ParsedGraph(Divisor(20))
    assert sorted(parsed_graph.nodes) == sorted(
        (str(n), "lost" if n % 2 else "won") for n in range(1, 21)
    )
    move_count = sum(len(list(Divisor(n).moves())) for n in range(1, 21))
    assert (parsed_graph.class_counts["line"], parsed_graph.class_counts["move"]) == (
        9,
        move_count - 9,
    )
    assert "Cut" not in parsed_graph.text


def test_graph_labels_turns_only_in_partizan_game():
    game = Game(lambda n: [n], bob_moves=lambda n: [n])
    assert ParsedGraph(game(1)).nodes == [("1 Alice's turn", "drawn"), ("1 Bob's turn", "drawn")]
    assert ParsedGraph(Game(lambda n: [n])(1)).nodes == [("1", "drawn")]
    assert ParsedGraph(Piles([2, 0])).nodes == [
        ("[2, 0] Alice's turn", "won"),
        ("[0, 0] Bob's turn", "lost"),
    ]


@pytest.mark.parametrize(
    "position",
    [Divisor(1000), Divisor(10**18), Piles([10**9] * 100_000), Game(range)(500)],
    ids=repr,
)
def test_graph_of_large_game_is_truncated_with_note(position):
    parsed_graph = ParsedGraph(position)
    assert f"Cut to {len(parsed_graph.nodes)} positions" in parsed_graph.text
    assert 5 < len(parsed_graph.nodes) <= 20
    assert int(parsed_graph.root.get("width")) <= 700
    assert parsed_graph.class_counts["line"] > 0
    assert ("Lengths are out of reach" in parsed_graph.text) == (position.state == 10**18)


def test_graph_renders_random_games_and_raises_over_move_limit():
    rng = random.Random(8)
    for n in (1, 40, 121, 132, 191):
        assert ParsedGraph(Divisor(n)).nodes[0][0] == str(n)
    for size in range(1, 40):
        successors = [rng.choices(range(size), k=rng.randrange(4)) for _ in range(size)]
        game = Game(successors.__getitem__)
        for label, outcome in ParsedGraph(game(0)).nodes:
            assert (
                outcome == {"Alice": "won", "Bob": "lost", None: "drawn"}[game(int(label)).winner()]
            )
    with pytest.raises(LimitError):
        Game(itertools.count, max_moves=9)(0).graph()


def test_graph_renders_as_svg_and_html_image():
    graph = Divisor(6).graph()
    [(tag, attributes)] = ParsedHtml(graph).tags
    assert (type(graph), tag) == (Graph, "img")
    assert (
        base64.b64decode(attributes["src"].split(",")[1]).decode()
        == graph._repr_svg_()
        == graph.svg
    )
    assert pickle.loads(pickle.dumps(graph)).svg == graph.svg


@linux_only
@pytest.mark.parametrize("work", ["start.graph()", "pickle.loads(pickle.dumps(start))"])
def test_graph_and_pickle_of_million_piles_use_bounded_memory(work):
    setup = "import pickle; from lastmove import Piles; Piles([2]).graph()"
    assert measure_peak_growth_mb(f"{setup}; start = Piles(range(10**6))", work) < 50


def test_graph_shows_winner_and_labels_optimal_moves():
    parsed_graph = ParsedGraph(Divisor(7, turn="Bob"))
    assert "Bob to move: Alice wins" in parsed_graph.text
    assert parsed_graph.edge_labels == ["take 1", "take 3", "take 1", "take 1"]
    assert ParsedGraph(Divisor(10**18)).edge_labels == ["take 1"]
    assert "Alice to move: a draw" in ParsedGraph(Game(lambda n: [n])(1)).text


def test_node_label_of_many_piles_shows_difference_from_start():
    labels = [" ".join(label.split()) for label, _ in ParsedGraph(Piles([1] * 80)).nodes]
    assert labels[1] == "the start, but [0]=0 [2]=0 Bob's turn"
    assert len(set(labels)) == len(labels)


def test_edge_label_shows_difference_without_truncating_numbers():
    parsed_graph = ParsedGraph(Octal("0.77")(Sum(300, 17, 5)))
    assert (parsed_graph.edge_labels, parsed_graph.class_counts["line"]) == (
        ["part 0: 300 → Sum(5, 293)"],
        1,
    )
    assert "Parts are numbered from 0" in parsed_graph.text
    assert "name piles by their index, from 0" in ParsedGraph(Piles([2, 1])).text
    start = tuple(range(10**6, 10**6 + 9))
    parsed_graph = ParsedGraph(Game(lambda s: [(*s[:4], 7, *s[5:])] * (s == start))(start))
    assert parsed_graph.edge_labels == ["[4]: 1000004 → 7"]
    assert {len(number) for number in re.findall(r"\d+", parsed_graph.nodes[0][0])} == {7}
    assert ParsedGraph(Game(lambda s: [s[:-2]] * (len(s) == 40))("ab" * 20)).edge_labels == [
        "[38:40]: 'ab' → ''"
    ]


def test_graph_highlights_entire_optimal_line_when_it_fits():
    position = Divisor(8) + Game(lambda n: [n - k for k in (1, 3, 4) if k <= n])(5)
    assert ParsedGraph(position).class_counts["line"] == position.length()


def make_countdown_game(outcome):
    return Game(lambda n: [n - 1], over=lambda n, turn: outcome if n == 0 else None)


def test_graph_distinguishes_terminal_draw_from_cycle():
    terminal_graph = ParsedGraph(make_countdown_game("Draw")(2))
    assert terminal_graph.nodes[-1] == ("0 ended in a draw", "drawn")
    assert "the game ends in a draw" in terminal_graph.text
    assert "A bar under a position" in terminal_graph.text
    cyclic_graph = ParsedGraph(Game(lambda n: [(n + 1) % 4])(0))
    assert "goes round for ever" in cyclic_graph.text
    assert "A bar under" not in cyclic_graph.text
    assert "winner" not in terminal_graph.text + cyclic_graph.text
    assert cyclic_graph.edge_labels == ["move to 1", "move to 2", "move to 3", "move to 0"]
    assert (cyclic_graph.class_counts["line"], cyclic_graph.class_counts["move"]) == (4, 0)


def test_terminal_position_shows_outcome_instead_of_turn():
    parsed_graph = ParsedGraph(make_countdown_game("Bob")(0))
    assert parsed_graph.nodes == [("0 Bob has won", "lost")]
    assert "Game over: Bob has won" in parsed_graph.text
    assert "Bob wins The game is over." in ParsedHtml(make_countdown_game("Bob")(0)).text


def test_start_node_of_long_sum_shows_state_instead_of_difference():
    labels = [label for label, _ in ParsedGraph(Game(range)(Sum(1, *[0] * 80))).nodes]
    assert labels[0].startswith("Sum(1, 0, 0,")
    assert " ".join(labels[1].split()) == "the start, but [0]: 1 → 0"


@pytest.mark.parametrize("states", [(0, 1), ("a long way down", "a long way up")])
def test_edge_labels_of_two_node_cycle_do_not_overlap(states):
    game = Game(lambda state: [states[state == states[0]]])
    backgrounds = ParsedGraph(game(states[0])).root.iterfind(".//*[@class='caption']/{*}rect")
    (left, width), (right, _) = sorted(
        (float(rect.get("x")), float(rect.get("width"))) for rect in backgrounds
    )
    assert left + width < right
