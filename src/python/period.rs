//! The binding of `crate::period`.

use pyo3::prelude::*;

/// Returns `(preperiod, length)` of a conjectured period of `values`, or `None`.
#[pyfunction]
pub fn guess_period(values: Vec<u32>) -> Option<(usize, usize)> {
    crate::period::guess_period(&values).map(|period| (period.preperiod, period.length))
}
