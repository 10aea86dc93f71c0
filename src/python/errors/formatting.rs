//! Formatting of values for error messages.

use pyo3::prelude::*;

use crate::python::callbacks;
use crate::python::runtime::finalization::install_finalization_guard;

/// Formats `number` with a comma between groups of three digits.
pub fn format_thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", format_thousands(number / 1000), number % 1000),
    }
}

/// Returns a truncated `repr` of `value`, even if its `__repr__` raises.
pub fn format_repr(value: &Bound<PyAny>) -> PyResult<String> {
    install_finalization_guard();
    callbacks::FORMAT_REPR.call(value.py(), (value,))?.extract()
}
