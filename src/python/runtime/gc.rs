//! The referents and reference count of an object.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyList;

pub fn get_referents<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    static GET_REFERENTS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(GET_REFERENTS.import(object.py(), "gc", "get_referents")?.call1((object,))?.cast_into()?)
}

#[inline(always)]
pub fn get_reference_count(object: &Bound<PyAny>) -> isize {
    // SAFETY: `object` is live.
    unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) }
}
