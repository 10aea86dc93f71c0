//! The binding of `crate::graph_layout`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::graph_layout::{self, Curve, Edge, Point, Size};

/// Returns the center of each node and the Bezier points of each edge.
#[pyfunction]
pub fn compute_graph_layout(
    sizes: Vec<Size>,
    edges: Vec<Edge>,
) -> PyResult<(Vec<Point>, Vec<Curve>)> {
    graph_layout::compute_layout(&sizes, &edges)
        .map_err(|error| PyValueError::new_err(error.to_string()))
}
