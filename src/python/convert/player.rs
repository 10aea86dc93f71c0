//! Conversion between `Player` and the strings "Alice" and "Bob".

use std::convert::Infallible;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::games::Player;
use crate::python::errors::format_repr;

impl<'py> IntoPyObject<'py> for Player {
    type Target = PyString;
    type Output = Bound<'py, PyString>;
    type Error = Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Infallible> {
        Ok(match self {
            Self::Alice => intern!(py, "Alice").clone(),
            Self::Bob => intern!(py, "Bob").clone(),
        })
    }
}

/// Return turn if it is 'Alice' or 'Bob'. Otherwise raise ValueError or TypeError.
#[pyfunction]
pub fn validate_turn(turn: &Bound<PyAny>) -> PyResult<Player> {
    if turn.is(intern!(turn.py(), "Alice")) {
        return Ok(Player::Alice);
    }
    let text = turn.cast::<PyString>().ok();
    let matching_player = [Player::Alice, Player::Bob]
        .into_iter()
        .find(|player| text.is_some_and(|text| text == player.name()));
    if let Some(player) = matching_player {
        return Ok(player);
    }
    let message = format!("turn is {}, but it must be 'Alice' or 'Bob'", format_repr(turn)?);
    Err(if text.is_some() { PyValueError::new_err(message) } else { PyTypeError::new_err(message) })
}
