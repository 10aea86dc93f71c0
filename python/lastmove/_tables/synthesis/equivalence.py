"""Equivalence classes of a table's states. The overfitting test counts each class once."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from lastmove._tables.formula.shapes import INTEGER, LIST, TEXT, Shape

_Abstraction: TypeAlias = Callable[[Any], Any]
"""Maps a list or a string to the information in it that a game's value may depend on."""


def _compute_ranks(items: Sequence[int]) -> list[int]:
    rank_by_item = {item: rank for rank, item in enumerate(sorted(set(items)))}
    return [rank_by_item[item] for item in items]


def _compute_parities(items: Sequence[int]) -> list[int]:
    return [item % 2 for item in items]


def _compute_frequencies(items: Sequence[Any]) -> list[int]:
    return sorted(Counter(items).values())


_TEXT_ABSTRACTIONS: list[_Abstraction] = [sorted, _compute_frequencies]
_LIST_ABSTRACTIONS: list[_Abstraction] = [
    *_TEXT_ABSTRACTIONS,
    _compute_ranks,
    _compute_parities,
    lambda items: sorted(set(items)),
    lambda items: sorted(_compute_ranks(items)),
    lambda items: sorted(_compute_parities(items)),
]


def label_equivalence_classes(rows: Sequence[tuple[Any, int]], shape: Shape) -> list[Any]:
    """Return a class label per row, under the coarsest abstraction that determines every value."""
    field_shapes = shape if isinstance(shape, tuple) else (shape,)
    coarsest_labels = [state for state, _ in rows]
    if LIST not in field_shapes and TEXT not in field_shapes:
        return coarsest_labels
    for abstraction in _TEXT_ABSTRACTIONS if TEXT in field_shapes else _LIST_ABSTRACTIONS:
        value_by_label: dict[Any, int] = {}
        labels = []
        for state, value in rows:
            label = _apply_abstraction(abstraction, state, shape)
            labels.append(label)
            if value_by_label.setdefault(label, value) != value:
                break
        else:
            if len(value_by_label) < len(set(coarsest_labels)):
                coarsest_labels = labels
    return coarsest_labels


def _apply_abstraction(abstraction: _Abstraction, state: Any, shape: Shape) -> Any:
    if isinstance(shape, tuple):
        return tuple(
            _apply_abstraction(abstraction, field, field_shape)
            for field, field_shape in zip(state, shape, strict=True)
        )
    return state if shape == INTEGER else tuple(abstraction(state))
