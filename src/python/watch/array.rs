//! Copies an array's contents into items that a `Record` can store and compare.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::record::are_equal_atoms;
use crate::python::callbacks;

/// Returns `[bytes, layout]` for a contiguous buffer without objects. Any other array falls back to
/// `dependencies.copy_array_items`.
pub fn copy_array_items<'py>(array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let py = array.py();
    let Some(buffer) = acquire_contiguous_buffer(array) else {
        return Ok(callbacks::COPY_ARRAY_ITEMS.call(py, (array,))?.cast_into()?);
    };
    let bytes = PyBytes::new_with(py, buffer.len_bytes(), |destination| {
        destination.copy_from_slice(as_bytes(&buffer));
        Ok(())
    })?;
    PyList::new(py, [bytes, PyBytes::new(py, &encode_layout(&buffer))])
}

/// Whether `copy_array_items(array)` would equal `old_items`.
pub fn is_array_unchanged(array: &Bound<PyAny>, old_items: &[Py<PyAny>]) -> PyResult<bool> {
    let py = array.py();
    if let Some(buffer) = acquire_contiguous_buffer(array)
        && let [bytes, layout] = old_items
        && let Ok(bytes) = bytes.cast_bound::<PyBytes>(py)
        && let Ok(layout) = layout.cast_bound::<PyBytes>(py)
    {
        let has_same_bytes = bytes.as_bytes() == as_bytes(&buffer);
        return Ok(has_same_bytes && layout.as_bytes() == encode_layout(&buffer));
    }
    let new_items = copy_array_items(array)?;
    let is_equal = |(old, new): (&Py<PyAny>, Bound<PyAny>)| {
        old.is(&new) || are_equal_atoms(old.bind(py), &new)
    };
    Ok(new_items.len() == old_items.len() && old_items.iter().zip(new_items).all(is_equal))
}

/// Returns `None` unless the buffer is contiguous and contains no objects. Do not store the result:
/// an array cannot be resized while its buffer is exported.
fn acquire_contiguous_buffer(array: &Bound<PyAny>) -> Option<PyUntypedBuffer> {
    let buffer = PyUntypedBuffer::get(array).ok()?;
    let has_objects = buffer.format().to_bytes().contains(&b'O');
    let is_contiguous = buffer.is_c_contiguous() || buffer.is_fortran_contiguous();
    (is_contiguous && !has_objects).then_some(buffer)
}

/// `buffer` must come from `acquire_contiguous_buffer`.
fn as_bytes(buffer: &PyUntypedBuffer) -> &[u8] {
    match buffer.len_bytes() {
        0 => &[],
        // SAFETY: `buffer` is `len` contiguous bytes, which are readable until it is released.
        // As with NumPy's own functions, other threads must not write to them concurrently.
        len => unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast(), len) },
    }
}

fn encode_layout(buffer: &PyUntypedBuffer) -> Vec<u8> {
    let shape = buffer.shape().iter().flat_map(|length| length.to_ne_bytes());
    let strides = buffer.strides().iter().flat_map(|stride| stride.to_ne_bytes());
    shape.chain(strides).chain(buffer.format().to_bytes().iter().copied()).collect()
}
