//! The error that ends a search, and its conversion to a Python exception.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use super::State;
use crate::fallible::OutOfMemory;
use crate::python::errors::{convert_resource_error, format_repr};
use crate::solver::ResourceError;

/// Each nested search adds a note, so unbounded recursion would add hundreds without this limit.
const MAX_NOTES: usize = 5;

/// The reason that a search failed. `PyErr` is boxed to keep each step's `Result` small.
pub enum SolveError {
    Resource(ResourceError),
    Python(Box<PyErr>),
}

impl SolveError {
    /// Applies `add_state_note` to a `Python` error.
    #[cold]
    pub fn with_state_note(self, state: &Bound<PyAny>) -> Self {
        match self {
            Self::Python(error) => add_state_note(*error, state).into(),
            Self::Resource(_) => self,
        }
    }

    /// `start` is the search's initial state. `sample` is a subset of the states that it visited,
    /// in order of discovery.
    #[cold]
    pub fn into_py_err(
        self,
        start: &Bound<PyAny>,
        sample: impl IntoIterator<Item = State>,
    ) -> PyErr {
        match self {
            Self::Python(error) => *error,
            Self::Resource(error) => convert_resource_error(error, start, sample),
        }
    }
}

impl From<ResourceError> for SolveError {
    fn from(error: ResourceError) -> Self {
        Self::Resource(error)
    }
}

impl From<OutOfMemory> for SolveError {
    fn from(error: OutOfMemory) -> Self {
        Self::Resource(error.into())
    }
}

impl From<PyErr> for SolveError {
    fn from(error: PyErr) -> Self {
        Self::Python(Box::new(error))
    }
}

/// Adds a note to `error` that it was raised while generating the moves of `state`.
#[cold]
pub fn add_state_note(error: PyErr, state: &Bound<PyAny>) -> PyErr {
    let exception = error.value(state.py());
    let notes: Vec<String> =
        exception.getattr("__notes__").and_then(|notes| notes.extract()).unwrap_or_default();
    let note = format!(
        "while finding the moves from the state {}",
        format_repr(state).unwrap_or_default()
    );
    if exception.is_instance_of::<PyException>()
        && notes.len() < MAX_NOTES
        && !notes.contains(&note)
    {
        // `add_note` fails on a frozen exception, which must still propagate.
        let _ = exception.call_method1("add_note", (note,));
    }
    error
}
