//! Reports allocation failures as `MemoryError`.

use std::collections::TryReserveError;

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::fallible::OutOfMemory;
use crate::formula;

pub fn make_memory_error(_: TryReserveError) -> PyErr {
    OutOfMemory.into()
}

impl From<OutOfMemory> for PyErr {
    fn from(_: OutOfMemory) -> Self {
        PyMemoryError::new_err(())
    }
}

/// Only an allocation failure reaches this conversion. A search that ends for any other reason
/// returns a result or a Python exception.
impl From<formula::SearchError> for PyErr {
    fn from(_: formula::SearchError) -> Self {
        OutOfMemory.into()
    }
}

/// Converts `number` to an `int`. Returns `MemoryError` where PyO3's conversion would panic.
pub fn new_py_int(py: Python<'_>, number: u64) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: this returns a new reference, or null with an error set.
    unsafe { Bound::from_owned_ptr_or_err(py, pyo3::ffi::PyLong_FromUnsignedLongLong(number)) }
}
