"""Renders a position as an HTML card: its state, its winner and its classified moves."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from lastmove._base.output.diff import disambiguate_labels
from lastmove._base.output.formatting import (
    escape_unprintable,
    format_count,
    truncate_middle,
    use_symbols,
)
from lastmove._base.players import get_opponent
from lastmove._display.markup import (
    GREY,
    OUTCOME_COLOURS,
    Markup,
    classify_outcome,
    render_code,
    render_container,
    render_element,
)
from lastmove._games.position import Position, PositionAdapter, make_adapter

_MAX_MOVES_PER_GROUP = 10
_MAX_CHART_PILES = 24
_MAX_LARGE_LABEL_LENGTH = 40
_MAX_ERROR_MESSAGE_LENGTH = 600
_CHART_WIDTH_PIXELS = 560
_CHART_HEIGHT_PIXELS = 48
_SMALL_FONT_STYLE = "font-size:11px;"
_CARD_STYLE = (
    f"border:1px solid {GREY};border-radius:8px;padding:8px 14px;max-width:620px;"
    "overflow-wrap:anywhere"
)


@use_symbols()
def render_card_html(position: Position) -> str:
    adapter = make_adapter(position)
    status = f"{position.turn} is to move."
    try:
        if adapter.is_game_over():
            status = "The game is over."
        body = list(_render_analysis(adapter))
        badge = _render_winner_badge(position)
    except Exception as error:
        badge = _render_badge("Not solved", "drawn")
        body = [_render_error(error)]
    heading = render_element("div", badge, f" {status}", style="margin:6px 0")
    return render_container(_render_state(adapter), heading, *body, style=_CARD_STYLE)


def _render_state(adapter: PositionAdapter[Any]) -> Markup:
    piles, total_pile_count = adapter.get_leading_piles(_MAX_CHART_PILES)
    if total_pile_count:
        return _render_bar_chart(piles, total_pile_count)
    if rows := adapter.format_board_rows():
        text = "\n".join(rows)
        font_size = 16
    else:
        label = adapter.format_label().text
        text = adapter.state_prefix + label
        font_size = 20 if len(label) <= _MAX_LARGE_LABEL_LENGTH else 13
    return render_element("div", render_code(text, f"font-size:{font_size}px;font-weight:bold"))


def _render_bar_chart(piles: Sequence[int], total_pile_count: int) -> Markup:
    """Render one bar for each of `piles`, as many as fit in `_CHART_WIDTH_PIXELS`."""
    column_width = max(22, 7 * len(str(max(piles))) + 10)
    piles = piles[: _CHART_WIDTH_PIXELS // (column_width + 2)]
    column_style = (
        "display:inline-block;vertical-align:bottom;text-align:center;"
        f"width:{column_width}px;{_SMALL_FONT_STYLE}"
    )
    index_style = f"border-top:1px solid {GREY};font-style:italic"
    columns = []
    for index, pile in enumerate(piles):
        height = max(2, round(_CHART_HEIGHT_PIXELS * pile / max(piles))) if pile else 0
        fill = f"background:{GREY};" if index % 2 == 0 else ""
        border = f"border:2px solid {GREY};" if pile else ""
        bar_style = f"height:{height}px;width:12px;margin:0 auto;{fill}{border}"
        size_label = render_element("div", pile)
        bar = render_element("div", style=bar_style)
        index_label = render_element("div", index, style=index_style)
        columns.append(render_element("div", size_label, bar, index_label, style=column_style))
    if total_pile_count > len(piles):
        summary = f"The first {len(piles)} of {total_pile_count:,} piles"
    else:
        summary = format_count(total_pile_count, "pile")
    legend = f"{summary}: stones above, index below. Even indices are solid, odd ones hollow."
    chart = render_element("div", *columns)
    return render_element("div", chart, render_element("div", legend, style=_SMALL_FONT_STYLE))


def _render_winner_badge(position: Position) -> Markup:
    winner = position.winner()
    text = f"{winner} wins" if winner else "Draw"
    return _render_badge(text, classify_outcome(position.turn, winner))


def _render_badge(text: str, outcome: str) -> Markup:
    background, text_colour = OUTCOME_COLOURS[outcome]
    style = (
        f"background:{background};color:{text_colour};"
        "border-radius:4px;padding:2px 8px;margin-right:4px;font-weight:bold"
    )
    return render_element("span", text, style=style)


def _render_analysis(adapter: PositionAdapter[Any]) -> Iterator[Markup]:
    """Yield the explanation of the outcome, then the winning, drawing and losing moves."""
    yield render_element("div", adapter.explain_outcome(), style="margin-bottom:6px")
    moves_by_winner, is_complete = adapter.classify_legal_moves()
    mover = adapter.position.turn
    titles = {mover: "Winning", None: "Drawing", get_opponent(mover): "Losing"}
    # The one extra move tells `_render_move_list` that the group is truncated.
    groups = {
        winner: list(itertools.islice(moves_by_winner.get(winner, ()), _MAX_MOVES_PER_GROUP + 1))
        for winner in titles
        if (winner and is_complete) or winner in moves_by_winner
    }
    descriptions = (adapter.describe_move(move) for moves in groups.values() for move in moves)
    labels = iter(disambiguate_labels(descriptions))
    for winner, moves in groups.items():
        group_labels = list(itertools.islice(labels, len(moves))) or ["none"]
        title = render_element("b", f"{titles[winner]} moves: ")
        yield render_element("div", title, *_render_move_list(group_labels))
    if not is_complete:
        yield render_element("div", "Other moves are left out: they were not examined.")


def _render_move_list(labels: list[str]) -> Iterator[str]:
    if len(labels) > _MAX_MOVES_PER_GROUP:
        labels[-1] = "and more"
    # With inline-block, the browser wraps between labels before it wraps inside one.
    for label in labels[:-1]:
        yield render_element("span", f"{label},", style="display:inline-block")
        yield " "
    yield render_element("span", labels[-1], style="display:inline-block")


def _render_error(error: Exception) -> Markup:
    try:
        message = " ".join([f"{error}", *(f"({note})" for note in getattr(error, "__notes__", ()))])
    except Exception:
        message = ""
    message = escape_unprintable(truncate_middle(message, _MAX_ERROR_MESSAGE_LENGTH))
    return render_element("div", render_code(f"{type(error).__name__}: {message}"))
