"""Renders a table as HTML or as text, from the same layout of rows and cells."""

import heapq
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from lastmove._base.output.diff import disambiguate_labels, format_relative_to
from lastmove._base.output.formatting import EXACT_INT_LIMIT, format_count, format_repr, use_symbols
from lastmove._base.periods import guess_value_period
from lastmove._display.markup import (
    FOREGROUND,
    GREY,
    OUTCOME_COLOURS,
    WHITE,
    Markup,
    classify_outcome,
    render_code,
    render_container,
    render_element,
)

_MAX_WIDTH_PIXELS = 690
_DIGIT_WIDTH_PIXELS = 7
_CELL_PADDING_PIXELS = 6
_DEFAULT_CELL_PIXELS = 20
_MAX_COLUMNS = 24
_DEFAULT_COLUMNS = 20
_DEFAULT_COLUMNS_BONUS = 0.15
_MAX_SEQUENCE_CELLS = 600
_MAX_SEQUENCE_ROWS = 30
_MAX_PERIOD_COLUMNS = 48
_MAX_GRID_SIDE = 32
_MAX_LIST_ROWS = 40
_TITLES = {"winner": "Winner", "length": "Length", "grundy": "Grundy value", "score": "Score"}
_TABLE_STYLE = "border-collapse:collapse;table-layout:auto;margin:4px 0;font:12px/1.3 sans-serif"
_LIST_HEADER_STYLE = "padding:2px 12px 2px 0;text-align:left;max-width:620px;overflow-wrap:anywhere"
# Pairs of (background colour, text colour), from light to dark.
_POSITIVE_COLOUR_SCALE = [
    *((background, FOREGROUND) for background in ("#f1f9f1", "#d3ecd0", "#a9d9a5", "#78c07c")),
    *((background, WHITE) for background in ("#2a7f43", "#14632f", "#06421d")),
]
_NEGATIVE_COLOUR_SCALE = [
    *((background, FOREGROUND) for background in ("#e9ddf1", "#d5bfe4", "#bb99d1")),
    *((background, WHITE) for background in ("#8a56a8", "#6b3489", "#4a1766")),
]


@dataclass(frozen=True)
class _ValueCell:
    value: Any
    text: str


# A cell of type `str` is a header.
_CellRows: TypeAlias = list[list[str | _ValueCell]]


@dataclass(frozen=True)
class _TableLayout:
    rows: _CellRows
    note: str = ""
    is_list: bool = False
    cell_width_pixels: int = _DEFAULT_CELL_PIXELS
    cell_height_pixels: int = _DEFAULT_CELL_PIXELS
    selected_state_count: int = 0
    """The number of states that a list layout selected, before truncation. 0 means all states."""

    @property
    def value_cells(self) -> list[_ValueCell]:
        return [cell for row in self.rows for cell in row if isinstance(cell, _ValueCell)]


def render_table_text(values: Mapping[Any, Any], value_type: str, warning: str) -> str:
    layout = _build_layout(values, value_type)
    rows = [[cell if isinstance(cell, str) else cell.text for cell in row] for row in layout.rows]
    widths = [max(map(len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    if layout.is_list:
        lines = [f"{state:{widths[0]}}  {value}" for state, value in rows]
    else:
        widths[1:] = [max(widths[1:], default=0)] * len(widths[1:])
        lines = [" ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
    return "\n".join([_format_caption(values, value_type, layout, warning), *lines])


@use_symbols()
def render_table_html(values: Mapping[Any, Any], value_type: str, warning: str) -> str:
    layout = _build_layout(values, value_type)
    numbers = [cell.value for cell in layout.value_cells if isinstance(cell.value, int)]
    min_value = min(numbers, default=0)
    max_value = max(numbers, default=0)
    if layout.is_list:
        size_style = "padding:2px 5px"
    else:
        size_style = (
            f"width:{layout.cell_width_pixels}px;height:{layout.cell_height_pixels}px;"
            "box-sizing:border-box;padding:0"
        )

    def render_cell(cell: str | _ValueCell) -> Markup:
        if isinstance(cell, str):
            return _render_header_cell(cell, layout)
        if value_type == "grundy" and cell.value == 0:
            background, text_colour = OUTCOME_COLOURS["lost"]  # Highlight the losing states.
        elif isinstance(cell.value, int):
            background, text_colour = _choose_scale_colours(cell.value, min_value, max_value)
        else:
            background, text_colour = OUTCOME_COLOURS[classify_outcome("Alice", cell.value)]
        style = (
            f"background:{background};color:{text_colour};{size_style};"
            f"text-align:center;border:1px solid {GREY}"
        )
        return render_element("td", cell.text, style=style)

    rows = (
        render_element("tr", *map(render_cell, row), style="background:none") for row in layout.rows
    )
    table = render_element("table", *rows, style=_TABLE_STYLE)
    caption = _format_caption(values, value_type, layout, warning)
    if min_value < 0:
        caption += " Green is above 0 and purple below. Darker is further from 0."
    elif max_value > min_value:
        caption += " Darker is greater."
    return render_container(render_element("div", caption), table, style="overflow-x:auto")


def _render_header_cell(text: str, layout: _TableLayout) -> Markup:
    if layout.is_list:
        return render_element("td", render_code(text), style=_LIST_HEADER_STYLE)
    width = max(layout.cell_width_pixels, _compute_cell_width([text]))
    style = f"width:{width}px;box-sizing:border-box;padding:0;text-align:center;font-size:11px"
    return render_element("td", text, style=style)


def _choose_scale_colours(value: int, min_value: int, max_value: int) -> tuple[str, str]:
    """Return the (background colour, text colour) of `value` in a heat map."""
    if min_value >= 0:
        scale = _POSITIVE_COLOUR_SCALE
        return scale[round((value - min_value) * (len(scale) - 1) / max(1, max_value - min_value))]
    if value == 0:
        return WHITE, FOREGROUND
    scale = _POSITIVE_COLOUR_SCALE[1:] if value > 0 else _NEGATIVE_COLOUR_SCALE
    return scale[round(abs(value) * (len(scale) - 1) / max(max_value, -min_value))]


def _format_caption(
    values: Mapping[Any, Any], value_type: str, layout: _TableLayout, warning: str
) -> str:
    cells = layout.value_cells
    sentences = [f"{_TITLES[value_type]} of {format_count(len(values), 'state')}."]
    if value_type == "winner" and cells and not layout.is_list:
        sentences.append("A is Alice, B is Bob.")
    if value_type == "grundy":
        sentences.append("0 means that the player to move loses, so move to a 0.")
    if any(cell.text == "=" for cell in cells):
        sentences.append("= is a draw.")
    sentences += filter(None, [warning, layout.note])
    if len(cells) < (layout.selected_state_count or len(values)):
        sentences.append(f"Only {len(cells):,} are shown.")
    return " ".join(sentences)


def _build_layout(values: Mapping[Any, Any], value_type: str) -> _TableLayout:
    if values and all(map(_is_header_integer, values)):
        return _build_sequence_layout(values)
    if values and all(map(_is_header_integer_pair, values)):
        return _build_grid_layout(values)
    return _build_list_layout(values, value_type)


def _build_list_layout(values: Mapping[Any, Any], value_type: str) -> _TableLayout:
    """Build one row per state.

    Above `_MAX_LIST_ROWS` states, omit the most frequent outcome: the others show the pattern.
    """
    states = list(values)
    note = ""
    if len(values) > _MAX_LIST_ROWS and value_type in ("winner", "grundy"):
        states_by_outcome: dict[str, list[Any]] = {}
        for state, value in values.items():
            states_by_outcome.setdefault(_describe_outcome(value), []).append(state)
        outcomes = sorted(states_by_outcome, key=lambda outcome: len(states_by_outcome[outcome]))
        counts = (
            f"{len(states_by_outcome[outcome]):,} {outcome}" for outcome in reversed(outcomes)
        )
        note = f"In all: {', '.join(counts)}."
        *minority_outcomes, most_frequent_outcome = outcomes
        if minority_outcomes:
            states = [
                state for outcome in minority_outcomes for state in states_by_outcome[outcome]
            ]
            note += f" Listed are all but those {most_frequent_outcome}."
    visible_states = states[:_MAX_LIST_ROWS]
    labels = disambiguate_labels(
        format_relative_to(state, visible_states[0], "the first") for state in visible_states
    )
    rows: _CellRows = [
        [label, _make_full_cell(values[state])]
        for label, state in zip(labels, visible_states, strict=True)
    ]
    return _TableLayout(rows, note, is_list=True, selected_state_count=len(states))


def _describe_outcome(value: Any) -> str:
    if isinstance(value, str):
        return f"won by {value}"
    if value is None:
        return "drawn"
    return "above 0" if value else "of value 0"


def _build_sequence_layout(values: Mapping[Any, Any]) -> _TableLayout:
    """Wrap integer states into rows, whose length is a multiple of the period if possible."""
    states = sorted(values)
    period, note = _detect_period(states, values)
    del states[_MAX_SEQUENCE_CELLS:]
    headers = list(map(_format_integer, states))
    cells = [_make_abbreviated_cell(values[state]) for state in states]
    cell_texts = [cell.text for cell in cells]
    cell_width = max(_DEFAULT_CELL_PIXELS, _compute_cell_width([*headers, *cell_texts]))
    max_columns = max(1, min(_MAX_COLUMNS, _MAX_WIDTH_PIXELS // cell_width))
    rows: _CellRows = []

    # A period above `max_columns` may still fit in a row if only its first state has a header.
    available_width = _MAX_WIDTH_PIXELS - _compute_cell_width(headers)
    max_period = min(_MAX_PERIOD_COLUMNS, available_width // _compute_cell_width(cell_texts))
    if max_columns < period <= max_period:
        for start in range(0, len(states), period):
            rows.append([headers[start], *cells[start : start + period]])
        note += " Each row starts at the state on its left."
        cell_width = min(cell_width, available_width // period)
        return _TableLayout(rows, note, cell_width_pixels=cell_width)

    if 0 < period <= max_columns < len(cells):
        period_multiples = range(period, max_columns + 1, period)
        column_count = min(period_multiples, key=lambda count: abs(count - _DEFAULT_COLUMNS))
    else:
        column_count = _choose_column_count(cells, max_columns)
    for start in range(0, len(states), column_count)[:_MAX_SEQUENCE_ROWS]:
        rows.append([*headers[start : start + column_count]])
        rows.append([*cells[start : start + column_count]])
    return _TableLayout(rows, note, cell_width_pixels=cell_width)


def _detect_period(states: Sequence[Any], values: Mapping[Any, Any]) -> tuple[int, str]:
    """Return the period of `values`, counted in cells, and a note for the caption; or (0, "")."""
    strides = {int(state) - int(previous) for previous, state in itertools.pairwise(states)}
    periodicity = guess_value_period(values[state] for state in states)
    if len(strides) != 1 or not periodicity:
        return 0, ""
    start_index, period = periodicity
    start = _format_integer(states[start_index])
    length = format_repr(period * strides.pop())
    return period, f"Period {length} from {start} on, as seen in these states, not proved."


def _choose_column_count(cells: Sequence[_ValueCell], max_columns: int) -> int:
    """Return the row length at which the largest fraction of `cells` equal the cell above.

    This makes an approximate period visible.
    """
    if len(cells) <= max_columns:
        return len(cells)
    default_count = min(_DEFAULT_COLUMNS, max_columns)

    def score_column_count(count: int) -> tuple[float, int]:
        match_count = sum(
            above == below for above, below in zip(cells, cells[count:], strict=False)
        )
        score = match_count / (len(cells) - count)
        # Favour the default, so that noise and a few exceptions do not change the row length.
        if count == default_count:
            score += _DEFAULT_COLUMNS_BONUS
        return score, -abs(count - default_count)

    min_count = max_columns // 2 + 1
    max_count = min(max_columns, max(default_count, len(cells) // 2))
    return max(range(min_count, max_count + 1), key=score_column_count)


def _build_grid_layout(values: Mapping[Any, Any]) -> _TableLayout:
    """Build a matrix for states of the form (row key, column key)."""
    row_keys = heapq.nsmallest(_MAX_GRID_SIDE, {row_key for row_key, _ in values})
    row_key_set = set(row_keys)
    column_keys = heapq.nsmallest(
        _MAX_GRID_SIDE, {column_key for row_key, column_key in values if row_key in row_key_set}
    )
    cells = {
        state: _make_abbreviated_cell(values[state])
        for state in itertools.product(row_keys, column_keys)
        if state in values
    }
    texts = [*map(_format_integer, column_keys), *(cell.text for cell in cells.values())]
    cell_width = max(_DEFAULT_CELL_PIXELS, _compute_cell_width(texts))
    row_header_width = max(cell_width, _compute_cell_width(list(map(_format_integer, row_keys))))
    available_width = _MAX_WIDTH_PIXELS - row_header_width
    column_keys = column_keys[: max(1, available_width // cell_width)]
    rows: _CellRows = [["", *map(_format_integer, column_keys)]]
    for row_key in row_keys:
        row_cells = (cells.get((row_key, column_key), "") for column_key in column_keys)
        rows.append([_format_integer(row_key), *row_cells])
    note = "The first number goes down, the second across."
    cell_height = min(cell_width, 2 * _DEFAULT_CELL_PIXELS)
    return _TableLayout(rows, note, cell_width_pixels=cell_width, cell_height_pixels=cell_height)


def _compute_cell_width(texts: Sequence[str]) -> int:
    """Return the width in pixels of a cell that fits the longest of `texts`."""
    return _CELL_PADDING_PIXELS + _DIGIT_WIDTH_PIXELS * max(map(len, texts))


def _make_full_cell(value: Any) -> _ValueCell:
    if value is None:
        return _ValueCell(value, "draw")
    return _ValueCell(value, value if isinstance(value, str) else _format_integer(value))


def _make_abbreviated_cell(value: Any) -> _ValueCell:
    if value is None:
        return _ValueCell(value, "=")
    return _ValueCell(value, value[0] if isinstance(value, str) else _format_integer(value))


def _format_integer(number: Integral) -> str:
    return format_repr(int(number))


def _is_header_integer(state: object) -> bool:
    """Return whether `state` is an integer that a header can show without abbreviation."""
    if type(state) is int:
        return abs(state) < EXACT_INT_LIMIT
    return isinstance(state, Integral) and not isinstance(state, int)


def _is_header_integer_pair(state: object) -> bool:
    return isinstance(state, tuple) and len(state) == 2 and all(map(_is_header_integer, state))
