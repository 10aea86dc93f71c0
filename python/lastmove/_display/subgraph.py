"""Selects the subgraph of positions and moves that `Position.graph` renders."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from lastmove._core import LimitError
from lastmove._games.position import Position, PositionAdapter, make_adapter

Edge: TypeAlias = tuple[int, int]
"""The indices of a move's source and target in `Subgraph.nodes`."""


@dataclass(frozen=True)
class SubgraphLimits:
    max_nodes: int
    max_edges: int
    max_out_degree: int
    """Doubled for the start node."""
    max_variation_length: int
    """Applies only to a principal variation that does not fit in `max_nodes`."""


COMPLETE_GRAPH_LIMITS = SubgraphLimits(
    max_nodes=40, max_edges=130, max_out_degree=40, max_variation_length=80
)
# In decreasing order of size.
TRUNCATED_GRAPH_LIMITS = [
    SubgraphLimits(max_nodes=20, max_edges=40, max_out_degree=3, max_variation_length=7),
    SubgraphLimits(max_nodes=12, max_edges=18, max_out_degree=3, max_variation_length=4),
    SubgraphLimits(max_nodes=8, max_edges=10, max_out_degree=2, max_variation_length=4),
    SubgraphLimits(max_nodes=6, max_edges=6, max_out_degree=1, max_variation_length=3),
]


@dataclass
class SubgraphNode:
    position: Position
    has_hidden_moves: bool = False

    @property
    def is_terminal(self) -> bool:
        return next(self.position.moves(), None) is None


@dataclass
class Subgraph:
    nodes: list[SubgraphNode] = field(default_factory=list)
    """The start position is at index 0."""
    edges: dict[Edge, bool] = field(default_factory=dict)
    """Maps each edge to whether it is highlighted as a best move."""
    edge_labels: dict[Edge, str] = field(default_factory=dict)
    """The description of the move of each highlighted edge."""
    has_principal_variation: bool = True
    """If False, at most one edge is highlighted: a winning move from the start position."""
    _has_exceeded_solver_limit: bool = False
    _index_by_key: dict[Hashable, int] = field(default_factory=dict)

    @property
    def is_truncated(self) -> bool:
        return any(node.has_hidden_moves for node in self.nodes)

    def find_or_add_node(self, position: Position, max_nodes: int) -> int | None:
        """Return the index of `position`, adding it if it is new.

        Return None for a new position that would exceed `max_nodes` or cannot be solved.
        """
        adapter = make_adapter(position)
        key = tuple(adapter.get_components()) if adapter.is_impartial else position
        is_new = key not in self._index_by_key
        if is_new and len(self.nodes) < max_nodes and self._try_solve(position):
            self._index_by_key[key] = len(self.nodes)
            self.nodes.append(SubgraphNode(position))
        return self._index_by_key.get(key)

    def _try_solve(self, position: Position) -> bool:
        """Solve `position`, and return whether that succeeded.

        A position that the original search pruned may exceed the solver's limits. Reaching them is
        slow, so after one LimitError no further position is tried.
        """
        if self._has_exceeded_solver_limit:
            return False
        try:
            position.winner()
        except LimitError:
            self._has_exceeded_solver_limit = True
            return False
        return True


def build_subgraph(adapter: PositionAdapter[Any], limits: SubgraphLimits) -> Subgraph:
    """Select the principal variation, then other moves in breadth-first order, up to `limits`."""
    subgraph = _build_highlighted_path(adapter, limits)
    _add_edges_breadth_first(subgraph, limits)
    return subgraph


def _build_highlighted_path(adapter: PositionAdapter[Any], limits: SubgraphLimits) -> Subgraph:
    """Return a prefix of the principal variation or, if that is unavailable, one winning move."""
    start = adapter.position
    max_nodes = limits.max_nodes
    variation = adapter.find_principal_variation()
    subgraph = Subgraph(has_principal_variation=variation is not None)
    subgraph.find_or_add_node(start, max_nodes)
    if variation is None and start.winner() == start.turn:
        winning_move = adapter.find_outcome_preserving_move()
        if winning_move is not None:
            variation = iter([winning_move])
    moves = list(itertools.islice(variation or (), max(limits.max_variation_length, max_nodes)))
    is_complete = len(moves) < max_nodes
    if not is_complete:
        del moves[limits.max_variation_length :]

    source = 0
    for move in moves:
        successor = adapter.apply_move(move)
        target = subgraph.find_or_add_node(successor, max_nodes)
        if target is None:
            return subgraph
        subgraph.edges[source, target] = True
        subgraph.edge_labels[source, target] = adapter.format_move_caption(move)
        source = target
        adapter = make_adapter(successor)

    # The variation of a draw by infinite play omits the move that closes its cycle, so add it.
    may_cycle = is_complete and start.winner() is None and variation is not None
    if may_cycle and (move := adapter.find_outcome_preserving_move()) is not None:
        target = subgraph.find_or_add_node(adapter.apply_move(move), max_nodes)
        if target is not None:
            subgraph.edges[source, target] = True
            subgraph.edge_labels[source, target] = adapter.format_move_caption(move)
    return subgraph


def _add_edges_breadth_first(subgraph: Subgraph, limits: SubgraphLimits) -> None:
    # `subgraph.nodes` is also the queue: it grows during the loop.
    for source, node in enumerate(subgraph.nodes):
        max_out_degree = limits.max_out_degree * (2 if source == 0 else 1)
        for move_index, move in enumerate(node.position.moves()):
            is_at_limit = move_index >= max_out_degree or len(subgraph.edges) >= limits.max_edges
            successor = make_adapter(node.position).apply_move(move)
            target = subgraph.find_or_add_node(successor, 0 if is_at_limit else limits.max_nodes)
            if target is None or (is_at_limit and (source, target) not in subgraph.edges):
                node.has_hidden_moves = True
                break
            subgraph.edges.setdefault((source, target), False)
