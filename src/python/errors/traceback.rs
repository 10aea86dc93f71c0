//! Removal of the package's frames from tracebacks.

use pyo3::prelude::*;

use crate::python::callbacks;
use crate::python::runtime::finalization::install_finalization_guard;

/// Removes the package's Python frames from the traceback of `error`. Call it on each error that
/// a public function returns.
#[cold]
pub fn filter_traceback(error: PyErr, py: Python<'_>) -> PyErr {
    install_finalization_guard();
    let exception = error.into_value(py).into_bound(py);
    // If filtering runs out of memory, the unfiltered exception is still correct.
    let _ = callbacks::FILTER_TRACEBACK.call(py, (&exception,));
    PyErr::from_value(exception.into_any())
}
