//! Validated extraction of one integer. `validation/scalars.py` handles every type other than
//! `int` and NumPy integers.

use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyInt, PyType};
use pyo3::{ffi, intern};

use crate::limits::find_max_u64_congruent_mod_4;
use crate::python::callbacks;
use crate::python::errors::{format_repr, make_u64_overflow_error};
use crate::python::runtime::finalization::install_finalization_guard;

/// The valid range of an integer argument.
#[derive(Clone, Copy)]
pub struct IntegerConstraint {
    pub min: u64,
    /// The end of the error message for a value below `min`.
    requirement: &'static str,
    /// Whether a value above `u64::MAX` is an error. Otherwise `find_max_u64_congruent_mod_4` replaces it.
    rejects_overflow: bool,
}

pub const PILE_CONSTRAINT: IntegerConstraint =
    IntegerConstraint { min: 0, requirement: "a pile cannot be negative", rejects_overflow: false };
pub const N_CONSTRAINT: IntegerConstraint =
    IntegerConstraint { min: 1, requirement: "n must be at least 1", rejects_overflow: false };

impl IntegerConstraint {
    /// Rejects values above `u64::MAX`. A position needs the exact value, not its residue modulo 4.
    pub const fn with_overflow_check(self) -> Self {
        Self { rejects_overflow: true, ..self }
    }

    /// Extracts and validates `value`. `name` is called only on the slow path.
    #[inline]
    pub fn extract(
        self,
        value: &Bound<PyAny>,
        name: impl Fn() -> PyResult<String>,
    ) -> PyResult<u64> {
        match self.extract_exact_int(value.as_borrowed()) {
            Some(number) => Ok(number),
            None => self.extract_slow(value, &name),
        }
    }

    /// Returns `None` unless `value` is an exact `int` in `min..2^63`. Runs no Python code.
    #[inline(always)]
    pub fn extract_exact_int(self, value: Borrowed<PyAny>) -> Option<u64> {
        if !value.is_exact_instance_of::<PyInt>() {
            return None;
        }
        // SAFETY: `value` is a live `int`, for which this cannot raise. Overflow returns -1.
        let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut 0) };
        (number >= self.min as i64).then_some(number as u64)
    }

    #[cold]
    fn extract_slow(
        self,
        value: &Bound<PyAny>,
        name: &dyn Fn() -> PyResult<String>,
    ) -> PyResult<u64> {
        install_finalization_guard();
        let int = convert_to_exact_int(value, name)?;
        if let Some(number) = self.extract_exact_int(int.as_borrowed()) {
            return Ok(number);
        }
        if int.lt(self.min)? {
            return Err(self.make_below_min_error(name()?, format_repr(&int)?));
        }
        if int.le(u64::MAX)? {
            return int.extract();
        }
        if self.rejects_overflow {
            return Err(make_u64_overflow_error(format!("{} is {}", name()?, format_repr(&int)?)));
        }
        Ok(find_max_u64_congruent_mod_4(int.bitand(3)?.extract()?))
    }

    pub fn make_below_min_error(self, name: impl Display, value: impl Display) -> PyErr {
        PyValueError::new_err(format!("{name} is {value}, but {}", self.requirement))
    }
}

/// Converts `value` to an object whose type is exactly `int`.
fn convert_to_exact_int<'py>(
    value: &Bound<'py, PyAny>,
    name: &dyn Fn() -> PyResult<String>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = value.py();
    if value.is_exact_instance_of::<PyInt>() {
        return Ok(value.clone());
    }
    if let Some(numpy) = NumpyTypes::get_if_imported(py)
        && numpy.is_integer(value)
        && let Ok(index_method) = value.getattr(intern!(py, "__index__"))
    {
        return Ok(index_method.call0()?.cast_into_exact::<PyInt>()?.into_any());
    }
    callbacks::CONVERT_TO_INT.call(py, (value, name()?))
}

pub struct NumpyTypes {
    integer: Py<PyType>,
    pub ndarray: Py<PyType>,
}

impl NumpyTypes {
    pub fn is_integer(&self, value: &Bound<PyAny>) -> bool {
        value.get_type().is_subclass(self.integer.bind(value.py())).unwrap_or(false)
    }

    /// Never imports NumPy: no value can have one of its types until the user imports it.
    pub fn get_if_imported(py: Python<'_>) -> Option<&'static Self> {
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        static TYPES: PyOnceLock<NumpyTypes> = PyOnceLock::new();
        TYPES.get(py).or_else(|| {
            let modules = MODULES.import(py, "sys", "modules").ok()?;
            let numpy = modules.get_item(intern!(py, "numpy")).ok()??;
            let get_type = |name| numpy.getattr(name).ok()?.extract().ok();
            let types = Self { integer: get_type("integer")?, ndarray: get_type("ndarray")? };
            Some(TYPES.get_or_init(py, || types))
        })
    }
}
