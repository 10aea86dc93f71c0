//! Layered layout of a small directed graph. `layout-rs` positions the nodes, and this module
//! routes the edges.

use std::cmp::Reverse;
use std::fmt;

use layout::adt::dag::NodeHandle;
use layout::core::base::Orientation;
use layout::core::format::Visible;
use layout::core::geometry::{self, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use layout::topo::placer::Placer;

const NODE_MARGIN: Size = (22.0, 36.0);

/// The minimum distance from a port, where an edge meets a node, to a corner of the node.
const PORT_INSET: f64 = 8.0;

/// The horizontal offset that separates a back edge from a forward edge between the same nodes.
const BACK_EDGE_OFFSET: f64 = 9.0;

/// `(x, y)`, with `y` increasing downwards.
pub type Point = (f64, f64);

/// `(width, height)`.
pub type Size = (f64, f64);

/// `(source, target)`, as node indices.
pub type Edge = (usize, usize);

/// A start point, then two control points and an end point for each cubic Bezier segment.
pub type Curve = Vec<Point>;

#[derive(Debug)]
pub enum LayoutError {
    EmptyGraph,
    InvalidEdge {
        index: usize,
        edge: Edge,
        node_count: usize,
    },
    /// The edge is missing from the graph that `layout-rs` produced.
    UnroutableEdge {
        index: usize,
    },
}

impl fmt::Display for LayoutError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::EmptyGraph => {
                write!(f, "sizes is empty, but the graph must have at least one node")
            }
            Self::InvalidEdge { index, edge, node_count } => write!(
                f,
                "edges[{index}] is {edge:?}, but it must be two distinct node indices below \
                 {node_count}"
            ),
            Self::UnroutableEdge { index } => {
                write!(f, "the layout has no route for edges[{index}]")
            }
        }
    }
}

/// Returns the center of each node and the curve of each edge. `sizes` has one item per node.
pub fn compute_layout(
    sizes: &[Size],
    edges: &[Edge],
) -> Result<(Vec<Point>, Vec<Curve>), LayoutError> {
    validate_graph(sizes.len(), edges)?;
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let nodes: Vec<_> = sizes.iter().map(|&size| graph.add_node(make_node(size))).collect();
    // `layout-rs` detects cycles by enumerating every path, in exponential time. So every edge is
    // oriented downwards and added in topological order, while its target has no outgoing edges.
    graph.dag.set_validate(false);
    let postorder = compute_postorder_numbers(sizes.len(), edges);
    let orient_downwards =
        |&(a, b): &Edge| if postorder[a] > postorder[b] { (a, b) } else { (b, a) };
    let mut downward_edges: Vec<_> = edges.iter().map(orient_downwards).collect();
    downward_edges.sort_by_key(|&(upper, _)| Reverse(postorder[upper]));
    for (upper, lower) in downward_edges {
        graph.add_edge(Arrow::simple(""), nodes[upper], nodes[lower]);
    }
    // The steps of `VisualGraph::do_it` except rendering, which can panic.
    graph.to_valid_dag();
    graph.split_long_edges(false);
    graph.iter_nodes().for_each(|node| graph.element_mut(node).resize());
    Placer::new(&mut graph).layout(false);

    let centers =
        nodes.iter().map(|&node| graph.pos(node).center()).map(|point| (point.x, point.y));
    let curves = edges.iter().enumerate().map(|(index, &(source, target))| {
        route_edge(&graph, nodes[source], nodes[target])
            .ok_or(LayoutError::UnroutableEdge { index })
    });
    Ok((centers.collect(), curves.collect::<Result<_, _>>()?))
}

fn validate_graph(node_count: usize, edges: &[Edge]) -> Result<(), LayoutError> {
    if node_count == 0 {
        return Err(LayoutError::EmptyGraph);
    }
    for (index, &(source, target)) in edges.iter().enumerate() {
        if source == target || source.max(target) >= node_count {
            return Err(LayoutError::InvalidEdge { index, edge: (source, target), node_count });
        }
    }
    Ok(())
}

/// Numbers the nodes in depth-first postorder. Only a back edge leads to a higher number.
fn compute_postorder_numbers(node_count: usize, edges: &[Edge]) -> Vec<usize> {
    let mut numbers = vec![0; node_count];
    let mut is_visited = vec![false; node_count];
    let mut finished_count = 0;
    let mut stack: Vec<_> = (0..node_count).rev().map(|node| (node, false)).collect();
    while let Some((node, is_finished)) = stack.pop() {
        if is_finished {
            finished_count += 1;
            numbers[node] = finished_count;
        } else if !is_visited[node] {
            is_visited[node] = true;
            stack.push((node, true));
            let outgoing_edges = edges.iter().rev().filter(|&&(source, _)| source == node);
            stack.extend(outgoing_edges.map(|&(_, target)| (target, false)));
        }
    }
    numbers
}

fn make_node((width, height): Size) -> Element {
    let size = geometry::Point::new(width, height);
    let margin = geometry::Point::new(NODE_MARGIN.0, NODE_MARGIN.1);
    let origin = geometry::Point::zero();
    let pos = Position::new(origin, size, origin, margin);
    let shape = ShapeKind::new_box("");
    Element { pos, ..Element::create(shape, StyleAttr::simple(), Orientation::LeftToRight, size) }
}

/// Returns a curve that crosses each layer vertically at the edge's dummy node, and bends only
/// between layers. It therefore never overlaps a node.
fn route_edge(graph: &VisualGraph, source: NodeHandle, target: NodeHandle) -> Option<Curve> {
    let is_back_edge = graph.dag.level(source) > graph.dag.level(target);
    let (upper, lower) = if is_back_edge { (target, source) } else { (source, target) };
    let mut chains = iter_dummy_chains(graph, upper, lower);
    let dummy_xs = if is_back_edge { chains.last() } else { chains.next() }?;
    let compute_port_x = |node, adjacent_dummy_x: Option<&f64>, other_node| {
        let center_x = graph.pos(node).center().x;
        let max_offset = graph.pos(node).size(false).x / 2.0 - PORT_INSET;
        let adjacent_x = adjacent_dummy_x.copied().unwrap_or(graph.pos(other_node).center().x);
        let offset =
            (adjacent_x - center_x) / 6.0 + if is_back_edge { BACK_EDGE_OFFSET } else { 0.0 };
        center_x + offset.min(max_offset).max(-max_offset)
    };
    let upper_x = compute_port_x(upper, dummy_xs.first(), lower);
    let lower_x = compute_port_x(lower, dummy_xs.last(), upper);
    let layer_xs = [&[upper_x], &dummy_xs[..], &[lower_x]].concat();
    let mut waypoints = vec![(upper_x, graph.pos(upper).bbox(false).1.y)];
    for (level, &x) in (graph.dag.level(upper)..).zip(&layer_xs) {
        let nodes = graph.dag.row(level).iter().filter(|&&node| !graph.is_connector(node));
        let y_ranges =
            nodes.map(|&node| graph.pos(node).bbox(false)).map(|(top, bottom)| (top.y, bottom.y));
        if let Some((top, bottom)) = y_ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
            waypoints.extend([(x, top), (x, bottom)]);
        }
    }
    // The curve spans from the bottom of `upper` to the top of `lower`, so drop the top of the
    // first layer and the bottom of the last.
    waypoints.remove(1);
    waypoints.pop();
    waypoints.push((lower_x, graph.pos(lower).bbox(false).0.y));
    waypoints.dedup_by(|a, b| a.0 == b.0 && (a.1 - b.1).abs() < 0.1);
    if is_back_edge {
        waypoints.reverse();
    }
    let segments = waypoints.array_windows().flat_map(|&[start, end]| {
        let middle_y = start.1.midpoint(end.1);
        [(start.0, middle_y), (end.0, middle_y), end]
    });
    Some([waypoints[0]].into_iter().chain(segments).collect())
}

/// For each edge from `upper` to `lower`, yields the x coordinates of its dummy nodes, one for
/// each intermediate layer.
fn iter_dummy_chains(
    graph: &VisualGraph,
    upper: NodeHandle,
    lower: NodeHandle,
) -> impl Iterator<Item = Vec<f64>> {
    graph.succ(upper).iter().filter_map(move |&successor| {
        let mut node = successor;
        let mut dummy_xs = Vec::new();
        while graph.is_connector(node) {
            dummy_xs.push(graph.pos(node).center().x);
            node = *graph.succ(node).first()?;
        }
        (node == lower).then_some(dummy_xs)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_terminates_on_graph_with_billions_of_paths() {
        let edges =
            (0..40).flat_map(|source| (source + 1..40).take(3).map(move |target| (source, target)));
        let (centers, _) = compute_layout(&[(34.0, 25.0); 40], &edges.collect::<Vec<_>>()).unwrap();
        assert!(centers.is_sorted_by(|upper, lower| upper.1 < lower.1));
    }

    #[test]
    fn invalid_graph_error_names_parameter_and_value() {
        let format_error = |node_count, edges: &[Edge]| {
            compute_layout(&vec![(34.0, 25.0); node_count], edges).unwrap_err().to_string()
        };
        assert!(format_error(0, &[]).starts_with("sizes is empty"));
        assert!(format_error(2, &[(1, 1)]).starts_with("edges[0] is (1, 1)"));
        assert_eq!(
            format_error(2, &[(0, 1), (0, 2)]),
            "edges[1] is (0, 2), but it must be two distinct node indices below 2"
        );
    }

    #[test]
    fn edges_touch_their_endpoints_and_nothing_overlaps_a_node() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let sizes: Vec<Size> = (0..rng.usize(1..16))
                .map(|_| (rng.u8(30..).into(), *rng.choice(&[25.0, 40.0]).unwrap()))
                .collect();
            let mut edges: Vec<_> = (0..rng.usize(..30))
                .map(|_| (rng.usize(..sizes.len()), rng.usize(..sizes.len())))
                .collect();
            edges.retain(|(source, target)| source != target);
            edges.sort_unstable();
            edges.dedup();
            let (centers, curves) = compute_layout(&sizes, &edges).unwrap();
            let is_inside = |(x, y): Point, node: usize, (margin_x, margin_y): Size| {
                (x - centers[node].0).abs() < sizes[node].0 / 2.0 + margin_x
                    && (y - centers[node].1).abs() < sizes[node].1 / 2.0 + margin_y
            };
            for (a, b) in (0..sizes.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                assert!(!is_inside(centers[a], b, (sizes[a].0 / 2.0, sizes[a].1 / 2.0)));
            }
            for (&(source, target), curve) in edges.iter().zip(&curves) {
                assert_eq!(curve.len() % 3, 1);
                let is_inside_any_node = |&point: &Point| {
                    (0..sizes.len()).any(|node| is_inside(point, node, (-1.0, -1.0)))
                };
                assert!(!curve.iter().any(is_inside_any_node));
                assert!(is_inside(curve[0], source, (1.0, 1.0)));
                assert!(is_inside(curve[curve.len() - 1], target, (1.0, 1.0)));
            }
        }
    }
}
