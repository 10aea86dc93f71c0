//! Safe array views of Python's integer buffers.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBool;

use crate::array::{ArrayView1, ArrayView2, IntegerFormat, OutputSlot};

pub struct IntegerBuffer {
    buffer: PyUntypedBuffer,
    format: IntegerFormat,
}

impl IntegerBuffer {
    /// Returns `None` unless `value` exports an integer buffer with `dimension_count` dimensions.
    pub fn from_object(value: &Bound<PyAny>, dimension_count: usize) -> Option<Self> {
        // The typed `PyBuffer` ignores byte order, so the format is parsed here.
        let buffer = PyUntypedBuffer::get(value).ok()?;
        let (is_big_endian, type_code) = match *buffer.format().to_bytes() {
            [type_code] | [b'@' | b'=', type_code] => (cfg!(target_endian = "big"), type_code),
            [b'<', type_code] => (false, type_code),
            [b'>' | b'!', type_code] => (true, type_code),
            _ => return None,
        };
        let format = IntegerFormat {
            width: buffer.item_size(),
            is_signed: type_code.is_ascii_lowercase(),
            is_big_endian,
        };
        let is_supported = b"bhilqnBHILQN".contains(&type_code)
            && matches!(format.width, 1 | 2 | 4 | 8)
            && buffer.dimensions() == dimension_count
            && buffer.suboffsets().is_none();
        is_supported.then_some(Self { buffer, format })
    }

    /// The buffer must be one-dimensional.
    pub fn as_view1(&self) -> ArrayView1<'_> {
        self.as_view2().row(0)
    }

    /// A one-dimensional buffer becomes a single row.
    pub fn as_view2(&self) -> ArrayView2<'_> {
        let (shape, strides) = match (self.buffer.shape(), self.buffer.strides()) {
            (&[row_count, column_count], &[row_stride, column_stride]) => {
                ([row_count, column_count], [row_stride, column_stride])
            }
            (shape, strides) => ([1, shape[0]], [0, strides[0]]),
        };
        // SAFETY: the exporter keeps its items readable until `self.buffer` is released. As with
        // NumPy's own functions, callers must not write to them while the view exists.
        unsafe { ArrayView2::new(self.buffer.buf_ptr().cast(), self.format, shape, strides) }
    }
}

/// Creates a NumPy array of `len` bools, which `fill` initializes.
///
/// # Safety
///
/// `fill` must write every slot unless it fails, since Python may read them all.
pub unsafe fn new_bool_array(
    py: Python<'_>,
    len: usize,
    fill: impl FnOnce(&mut [OutputSlot]) -> PyResult<()>,
) -> PyResult<Bound<'_, PyAny>> {
    static NUMPY_EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = NUMPY_EMPTY.import(py, "numpy", "empty")?.call1((len, py.get_type::<PyBool>()))?;
    let buffer = PyUntypedBuffer::get(&array)?;
    if buffer.readonly() || !buffer.is_c_contiguous() || buffer.len_bytes() != len {
        return Err(PyBufferError::new_err(format!(
            "numpy.empty did not return a writable, contiguous array of {len} bools"
        )));
    }
    if len > 0 {
        // SAFETY: these bytes are contiguous and writable while `buffer` lives, and a slot need
        // not be initialized.
        fill(unsafe { std::slice::from_raw_parts_mut(buffer.buf_ptr().cast(), len) })?;
    }
    Ok(array)
}
