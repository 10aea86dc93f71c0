//! `lastmove.Sum`. It is implemented in Rust because a rule may create millions of instances.

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PySlice, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::fallible::try_push;
use crate::python::errors::filter_traceback;
use crate::python::runtime::finalization::install_finalization_guard;

/// A state made of independent states of one game. Each move is made in exactly one part.
///
/// It is an immutable, hashable sequence. Nested sums flatten, and order is kept.
///
/// Args:
///     *parts: The states.
///
/// >>> Sum(3, Sum(1, 2))
/// Sum(3, 1, 2)
#[pyclass(frozen, sequence, module = "lastmove")]
pub struct Sum(pub Py<PyTuple>);

#[pymethods]
impl Sum {
    #[new]
    #[pyo3(signature = (*parts))]
    fn new(parts: Bound<PyTuple>) -> PyResult<Self> {
        if !parts.as_slice().iter().any(|part| part.is_exact_instance_of::<Self>()) {
            return Ok(Self(parts.unbind()));
        }
        let py = parts.py();
        let mut flattened = Vec::new();
        for part in parts.as_slice() {
            let nested_parts = part.cast_exact::<Self>().map(|sum| sum.get().0.bind(py).as_slice());
            nested_parts
                .unwrap_or(std::slice::from_ref(part))
                .iter()
                .try_for_each(|part| try_push(&mut flattened, part.clone()))?;
        }
        Ok(Self(PyTuple::new(py, flattened)?.unbind()))
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.0.bind(py).len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let item = self.bind_parts(index.py()).get_item(index)?;
        match index.is_instance_of::<PySlice>() {
            true => Ok(Bound::new(index.py(), Self(item.extract()?))?.into_any()),
            false => Ok(item),
        }
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.bind_parts(py).try_iter()
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> PyResult<bool> {
        other
            .cast_exact::<Self>()
            .map_or(Ok(false), |other| self.bind_parts(other.py()).eq(&other.get().0))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        Ok(self.bind_parts(py).hash()? ^ 0x5355)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let reprs = self.bind_parts(py).try_iter()?.map(|part| part?.repr()?.extract());
        Ok(format!("Sum({})", reprs.collect::<PyResult<Vec<String>>>()?.join(", ")))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, Py<PyTuple>) {
        (py.get_type::<Self>(), self.0.clone_ref(py))
    }

    /// Return how many parts equal part.
    ///
    /// >>> Sum(3, 1, 3).count(3)
    /// 2
    fn count<'py>(&self, part: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.bind_parts(part.py()).call_method1("count", (part,))
    }

    /// Return the index of the first occurrence of part, or raise ValueError.
    ///
    /// >>> Sum(3, 1, 3).index(1)
    /// 1
    fn index<'py>(&self, part: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.bind_parts(part.py())
            .call_method1("index", (part,))
            .map_err(|error| filter_traceback(error, part.py()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.0)
    }
}

impl Sum {
    /// Installs the finalization guard, since an operation on the tuple may run Python code.
    fn bind_parts<'a, 'py>(&'a self, py: Python<'py>) -> &'a Bound<'py, PyAny> {
        install_finalization_guard();
        self.0.bind(py).as_any()
    }
}

/// The components of `state` if it is a `Sum`, or else a slice of only `state`.
#[inline]
pub fn get_components<'a, 'py>(state: &'a Bound<'py, PyAny>) -> &'a [Bound<'py, PyAny>] {
    let sum = state.cast_exact::<Sum>();
    sum.map_or(std::slice::from_ref(state), |sum| sum.get().0.bind(state.py()).as_slice())
}
