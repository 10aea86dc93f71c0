"""Renders the game graph of a position as SVG."""

from __future__ import annotations

import base64
import itertools
import math
import operator
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import lastmove._core as _core
from lastmove._base.output.diff import disambiguate_labels
from lastmove._base.output.formatting import format_count, use_symbols
from lastmove._base.public_api import PublicClassMeta
from lastmove._display.markup import (
    BACKGROUND,
    FOREGROUND,
    GREY,
    ORANGE,
    OUTCOME_COLOURS,
    Markup,
    classify_outcome,
    render_element,
)
from lastmove._display.subgraph import (
    COMPLETE_GRAPH_LIMITS,
    TRUNCATED_GRAPH_LIMITS,
    Subgraph,
    SubgraphNode,
    build_subgraph,
)
from lastmove._games.position import Position, make_adapter

Point: TypeAlias = tuple[float, float]

# In characters.
_NODE_LABEL_WRAP_WIDTH = 24
_MAX_EDGE_LABEL_LENGTH = 48
# In pixels.
_MAX_WIDTH = 684
_MARGIN = 8
_EDGE_LABEL_GAPS = (8, 24, 48, 96)
_CHARACTER_WIDTH = 7.3
_LINE_HEIGHT = 15
_LEGEND_WIDTH = 380
_LEGEND_ROW_HEIGHT = 24
# The weights of a cubic Bezier segment's four control points at t = 0.8.
_ARROWHEAD_BEZIER_WEIGHTS = (0.008, 0.096, 0.384, 0.512)


class Graph(metaclass=PublicClassMeta):
    """A picture of the play from a position, made by its `graph()`. A notebook shows it.

    Args:
        svg: The picture as SVG text.

    >>> Divisor(6).graph()
    <Graph: show it in a notebook, or save its .svg>
    """

    __slots__ = ("_svg",)

    def __init__(self, svg: str) -> None:
        self._svg = str(svg)

    @property
    def svg(self) -> str:
        """The picture as SVG text, to save in a file.

        >>> Divisor(6).graph().svg[:4]
        '<svg'
        """
        return self._svg

    def __reduce__(self) -> tuple[type[Graph], tuple[str]]:
        return Graph, (self._svg,)

    def __repr__(self) -> str:
        return "<Graph: show it in a notebook, or save its .svg>"

    def _repr_svg_(self) -> str:
        return self._svg

    def _repr_html_(self) -> str:
        # Jupyter hides inline SVG in an untrusted notebook, but displays an `img` element.
        data = base64.b64encode(self._svg.encode()).decode()
        return render_element(
            "img", src=f"data:image/svg+xml;base64,{data}", alt="The graph of the game"
        )


@use_symbols()
def render_graph(start: Position) -> Graph:
    """Render the complete graph if it fits in `_MAX_WIDTH`, or else a truncated one."""
    start.winner()  # If the game cannot be solved, raise here, after a single search.
    adapter = make_adapter(start)
    for limits in (COMPLETE_GRAPH_LIMITS, *TRUNCATED_GRAPH_LIMITS):
        subgraph = build_subgraph(adapter, limits)
        if limits is COMPLETE_GRAPH_LIMITS and subgraph.is_truncated:
            continue
        layout = _GraphLayout(subgraph)
        if layout.width <= _MAX_WIDTH:
            break
    return Graph(layout.render_svg())


@dataclass(frozen=True)
class _NodeBox:
    lines: list[str]
    outcome: str
    """For the player to move: "won", "lost" or "drawn"."""
    is_dashed: bool
    is_terminal: bool

    @property
    def size(self) -> Point:
        column_count = max(map(_count_text_columns, self.lines))
        width = max(34.0, column_count * _CHARACTER_WIDTH + 22)
        height = len(self.lines) * _LINE_HEIGHT + 10
        return width, height


class _GraphLayout:
    """The coordinates of a subgraph's nodes, edges and edge labels."""

    def __init__(self, subgraph: Subgraph) -> None:
        self._subgraph = subgraph
        self._boxes = _build_node_boxes(subgraph.nodes)
        sizes = [box.size for box in self._boxes]
        non_loop_edges = [(source, target) for source, target in subgraph.edges if source != target]
        self._centres, curves = _core.compute_graph_layout(sizes, non_loop_edges)
        self._curves = dict(zip(non_loop_edges, curves, strict=True))
        for index, size in enumerate(sizes):
            if (index, index) in subgraph.edges:
                self._curves[index, index] = _compute_self_loop_curve(self._centres[index], size)

        occupied_rectangles = list(zip(self._centres, sizes, strict=True))
        self._edge_labels = [
            _render_edge_label(
                text,
                self._curves[source, target],
                occupied_rectangles,
                has_labelled_reverse_edge=(target, source) in subgraph.edge_labels,
            )
            for (source, target), text in subgraph.edge_labels.items()
            # Omit a longer label: the target node's label has the same information.
            if len(text) <= _MAX_EDGE_LABEL_LENGTH
        ]

        points = [point for curve in self._curves.values() for point in curve]
        for (x, y), (width, height) in occupied_rectangles:
            points.append((x - width / 2, y - height / 2))
            points.append((x + width / 2, y + height / 2))
        xs, ys = zip(*points, strict=True)
        self._left = min(xs)
        self._top = min(ys)
        self.width = max(xs) - min(xs)
        self._height = max(ys) - min(ys)

    def render_svg(self) -> str:
        legend, legend_height = _render_legend(self._subgraph)
        width = math.ceil(max(self.width, _LEGEND_WIDTH) + 2 * _MARGIN)
        height = math.ceil(legend_height + self._height + 4 * _MARGIN)
        legend_x = (width - _LEGEND_WIDTH) // 2
        offset_x = (width - self.width) / 2 - self._left
        offset_y = legend_height + 3 * _MARGIN - self._top
        start_label = make_adapter(self._subgraph.nodes[0].position).format_label().text
        nodes = zip(self._subgraph.nodes, self._boxes, self._centres, strict=True)
        return render_element(
            "svg",
            render_element("title", f"The play from {start_label}"),
            render_element("g", *legend, transform=f"translate({legend_x} {_MARGIN})"),
            render_element(
                "g",
                *self._render_edges(),
                *(_render_node(node, box, centre) for node, box, centre in nodes),
                *self._edge_labels,
                transform=f"translate({_format_points([(offset_x, offset_y)])})",
                font_family="monospace",
                text_anchor="middle",
            ),
            xmlns="http://www.w3.org/2000/svg",
            width=width,
            height=height,
            viewBox=f"0 0 {width} {height}",
            font_size=12,
            role="img",
        )

    def _render_edges(self) -> Iterator[Markup]:
        edges = self._subgraph.edges
        # Highlighted edges sort last, so that they are painted on top.
        for edge in sorted(edges, key=edges.__getitem__):
            is_highlighted = edges[edge]
            arrow = _render_arrow(self._curves[edge], is_highlighted)
            yield render_element("g", *arrow, class_="line" if is_highlighted else "move")


def _build_node_boxes(nodes: Sequence[SubgraphNode]) -> list[_NodeBox]:
    start = nodes[0].position
    labels = disambiguate_labels(
        "\n".join(_format_node_lines(node.position, start)) for node in nodes
    )
    return [
        _NodeBox(
            lines=label.split("\n"),
            outcome=classify_outcome(node.position.turn, node.position.winner()),
            is_dashed=node.has_hidden_moves,
            is_terminal=node.is_terminal,
        )
        for node, label in zip(nodes, labels, strict=True)
    ]


def _format_node_lines(position: Position, start: Position) -> list[str]:
    adapter = make_adapter(position)
    label = adapter.format_relative_label(start)
    lines = adapter.format_board_rows() or textwrap.wrap(
        label, _NODE_LABEL_WRAP_WIDTH, drop_whitespace=False, break_on_hyphens=False
    )
    if adapter.is_game_over():
        lines.append(_format_game_result(position))
    elif not adapter.is_impartial:
        lines.append(f"{position.turn}'s turn")
    return lines or [label]


def _format_game_result(position: Position) -> str:
    return f"{position.winner()} has won" if position.winner() else "ended in a draw"


def _render_edge_label(
    text: str,
    curve: Sequence[Point],
    occupied_rectangles: list[tuple[Point, Point]],
    has_labelled_reverse_edge: bool,
) -> Markup:
    """Render `text` on or beside `curve`, where it overlaps `occupied_rectangles` least.

    Append the label's own (centre, size) to `occupied_rectangles`.
    """
    width = _count_text_columns(text) * _CHARACTER_WIDTH + 6
    height = _LINE_HEIGHT

    def compute_overlap_area(centre: Point) -> float:
        return sum(
            max(0, (width + other_width) / 2 - abs(centre[0] - x))
            * max(0, (height + other_height) / 2 - abs(centre[1] - y))
            for (x, y), (other_width, other_height) in occupied_rectangles
        )

    # Every third point of `curve` is an endpoint of a Bezier segment.
    midpoints = [
        ((x1 + x2) / 2, (y1 + y2) / 2 - 3) for (x1, y1), (x2, y2) in itertools.pairwise(curve[::3])
    ]
    # Of two opposite edges, the upward one is on the right, so label the downward one on the left.
    is_downward = curve[0][1] < curve[-1][1]
    direction = -1 if has_labelled_reverse_edge and is_downward else 1
    candidates = [
        (x + direction * (width / 2 + gap), y) for gap in _EDGE_LABEL_GAPS for x, y in midpoints
    ]
    if not has_labelled_reverse_edge:
        candidates = midpoints + candidates
    x, y = min(candidates, key=compute_overlap_area)
    occupied_rectangles.append(((x, y), (width, height)))
    style = {"rx": 3, "fill": BACKGROUND, "stroke": ORANGE}
    background = render_element(
        "rect", x=x - width / 2, y=y - height / 2, width=width, height=height, **style
    )
    label = render_element("text", text, x=x, y=y + 4, fill=FOREGROUND)
    return render_element("g", background, label, class_="caption")


def _count_text_columns(text: str) -> int:
    """Return the monospace width of `text`, in which a wide East Asian character counts as 2."""
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def _render_node(node: SubgraphNode, box: _NodeBox, centre: Point) -> Markup:
    x, y = centre
    top = y - box.size[1] / 2
    _, text_colour = OUTCOME_COLOURS[box.outcome]
    text_elements = (
        render_element("text", line, x=x, y=top + 1.5 + _LINE_HEIGHT * row, fill=text_colour)
        for row, line in enumerate(box.lines, 1)
    )
    adapter = make_adapter(node.position)
    if adapter.is_game_over():
        status = _format_game_result(node.position)
    else:
        status = f"{box.outcome} for the player to move"
    tooltip = render_element("title", f"{adapter.format_label().text}: {status}")
    shape = _render_node_shape(box.outcome, centre, box.size, box.is_dashed, box.is_terminal)
    return render_element("g", tooltip, *shape, *text_elements, class_=f"node {box.outcome}")


def _render_node_shape(
    outcome: str, centre: Point, size: Point, is_dashed: bool = False, is_terminal: bool = False
) -> Iterator[Markup]:
    """Render a rectangle for "won", a rounded rectangle for "lost", or a hexagon for "drawn"."""
    x, y = centre
    width, height = size
    left = x - width / 2
    top = y - height / 2
    background, _ = OUTCOME_COLOURS[outcome]
    style = {"fill": background, "stroke": GREY}
    if is_terminal:
        yield _render_terminal_marker((left, top + height + 2), width)
    if is_dashed:
        yield _render_dashed_outline((left - 3, top - 3), (width + 6, height + 6))
    if outcome == "drawn":
        left_corners = [(left + 7, top), (left, y), (left + 7, top + height)]
        right_corners = [
            (2 * x - corner_x, 2 * y - corner_y) for corner_x, corner_y in left_corners
        ]
        points = _format_points(left_corners + right_corners)
        yield render_element("polygon", points=points, **style)
    else:
        radius = min(height / 2, 16) if outcome == "lost" else 0
        yield render_element("rect", x=left, y=top, width=width, height=height, rx=radius, **style)


def _render_terminal_marker(top_left: Point, width: float) -> Markup:
    """Render the horizontal bar under a terminal position."""
    x, y = top_left
    path = f"M{x:.1f},{y + 1.5:.1f} h{width:.1f}"
    return render_element("path", d=path, stroke=GREY, stroke_width=3, class_="end")


def _render_dashed_outline(top_left: Point, size: Point) -> Markup:
    x, y = top_left
    width, height = size
    style = {"fill": "none", "stroke": GREY, "stroke_width": 1.5, "stroke_dasharray": "4 3"}
    return render_element("rect", x=x, y=y, width=width, height=height, **style)


def _compute_self_loop_curve(centre: Point, size: Point) -> list[Point]:
    """Return the Bezier control points of a loop on the right side of a node."""
    x = centre[0] + size[0] / 2 - 3
    y = centre[1]
    return [(x, y - 7), (x + 26, y - 18), (x + 26, y + 18), (x, y + 7)]


def _render_arrow(curve: Sequence[Point], is_highlighted: bool) -> Iterator[Markup]:
    colour = ORANGE if is_highlighted else GREY
    stroke_width = 3.5 if is_highlighted else 1
    head_length = 10 if is_highlighted else 7
    # Align the arrowhead with the last fifth of the final segment, not with the tangent at the tip.
    tip_x, tip_y = curve[-1]
    base_x, base_y = (
        sum(map(operator.mul, _ARROWHEAD_BEZIER_WEIGHTS, coordinates))
        for coordinates in zip(*curve[-4:], strict=True)
    )
    angle = math.atan2(tip_y - base_y, tip_x - base_x)

    def compute_point_behind_tip(distance: float, rotation: float = 0) -> Point:
        return (
            tip_x - distance * math.cos(angle + rotation),
            tip_y - distance * math.sin(angle + rotation),
        )

    shortened_curve = [
        *curve[1:-2],
        compute_point_behind_tip(head_length * 1.4),
        compute_point_behind_tip(head_length * 0.7),
    ]
    path = f"M{_format_points(curve[:1])} C{_format_points(shortened_curve)}"
    yield render_element("path", d=path, fill="none", stroke=colour, stroke_width=stroke_width)
    head_corners = [
        (tip_x, tip_y),
        compute_point_behind_tip(head_length, 0.5),
        compute_point_behind_tip(head_length, -0.5),
    ]
    yield render_element("polygon", points=_format_points(head_corners), fill=colour)


def _render_legend(subgraph: Subgraph) -> tuple[list[Markup], int]:
    """Return the legend's elements and its height in pixels."""

    def compute_row_y(row: int) -> float:
        return 4 + _LEGEND_ROW_HEIGHT * (row + 0.5)

    def render_text(text: str, x: float, row: int, **style: object) -> Markup:
        y = compute_row_y(row) + 4
        return render_element(
            "text", text, x=x, y=y, fill=FOREGROUND, font_family="sans-serif", **style
        )

    heading = render_text(_format_legend_heading(subgraph), 10, 0, font_size=15, font_weight="bold")
    elements = [heading, render_text("For the mover:", 10, 1)]
    for x, outcome in zip((124, 206, 286), OUTCOME_COLOURS, strict=True):
        elements += _render_node_shape(outcome, (x, compute_row_y(1)), (26, 16))
        elements.append(render_text(outcome, x + 19, 1))
    if subgraph.edge_labels:
        sample_curve = [(x, compute_row_y(2)) for x in (10, 18, 26, 40)]
        elements += _render_arrow(sample_curve, is_highlighted=True)
    description_x = 48 if subgraph.edge_labels else 10
    elements.append(render_text(_describe_highlighted_edges(subgraph), description_x, 2))
    row_count = 3
    if any(node.is_terminal for node in subgraph.nodes):
        elements.append(_render_terminal_marker((12, compute_row_y(row_count) - 1), 26))
        elements.append(render_text("A bar under a position: the game ends there.", 48, row_count))
        row_count += 1
    if subgraph.is_truncated:
        position_count = format_count(len(subgraph.nodes), "position")
        truncation_note = f"Cut to {position_count}. Dashed ones have more moves."
        elements.append(_render_dashed_outline((12, compute_row_y(row_count) - 8), (26, 16)))
        elements.append(render_text(truncation_note, 48, row_count))
        row_count += 1
    if index_note := _find_index_note(subgraph):
        elements.append(render_text(index_note, 10, row_count))
        row_count += 1
    height = _LEGEND_ROW_HEIGHT * row_count + 8
    background = render_element(
        "rect", width=_LEGEND_WIDTH, height=height, rx=6, fill=BACKGROUND, stroke=GREY
    )
    return [background, *elements], height


def _format_legend_heading(subgraph: Subgraph) -> str:
    start = subgraph.nodes[0].position
    if make_adapter(start).is_game_over():
        return f"Game over: {_format_game_result(start)}"
    outcome = f"{start.winner()} wins" if start.winner() else "a draw"
    return f"{start.turn} to move: {outcome}"


def _describe_highlighted_edges(subgraph: Subgraph) -> str:
    start = subgraph.nodes[0]
    if start.is_terminal:
        return "There is no move to play."
    if not subgraph.has_principal_variation:
        if subgraph.edge_labels:
            return "A winning move. Lengths are out of reach."
        return "Perfect play is not marked: lengths are out of reach."
    if start.position.winner():
        return "Perfect play: the winner hurries, the loser stalls"
    if make_adapter(start.position).can_end_in_a_draw():
        return "Perfect play: the game ends in a draw"
    return "Perfect play: it goes round for ever"


def _find_index_note(subgraph: Subgraph) -> str:
    """Return the sentence that explains the indices in edge labels, or "" if none is needed."""
    for node in subgraph.nodes:
        if note := make_adapter(node.position).index_note:
            return note
    has_index = any("[" in label for label in subgraph.edge_labels.values())
    return "Indices count from 0." if has_index else ""


def _format_points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
