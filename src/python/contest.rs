//! Python bindings of the contest parser, for the command-line interface.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::contest::{self, InputFormat};

/// Whether `text` has the syntax of an integer token in contest input.
#[pyfunction]
pub fn is_integer(text: &Bound<PyString>) -> bool {
    text.to_str().is_ok_and(contest::is_integer)
}

/// Streaming parser that writes the answer to each case of contest input.
#[pyclass(module = "lastmove._core")]
pub struct ContestReader {
    reader: contest::ContestReader,
    answers: Vec<u8>,
}

#[pymethods]
impl ContestReader {
    #[new]
    fn new(game: &str) -> PyResult<Self> {
        let entry = InputFormat::BY_NAME.into_iter().find(|&(name, _)| name == game);
        let (_, format) = entry.ok_or_else(|| PyKeyError::new_err(game.to_owned()))?;
        Ok(Self { reader: contest::ContestReader::new(format), answers: Vec::new() })
    }

    /// Parse `chunk`; b"" marks the end of input. Return the new answers and any error message.
    fn feed<'py>(
        &mut self,
        py: Python<'py>,
        chunk: &[u8],
    ) -> (Bound<'py, PyBytes>, Option<String>) {
        self.answers.clear();
        let result = match chunk {
            [] => self.reader.finish(&mut self.answers),
            _ => self.reader.feed(chunk, &mut self.answers),
        };
        (PyBytes::new(py, &self.answers), result.err().map(|error| error.to_string()))
    }

    /// Whether every declared case has been answered.
    fn is_complete(&self) -> bool {
        self.reader.is_complete()
    }
}
