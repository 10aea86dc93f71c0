//! Exceptions for invalid arguments and illegal moves.

use std::convert::identity;
use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{IllegalMoveError, LimitError, format_repr};
use crate::array::ScanError;
use crate::games::Player;
use crate::games::heaps::ParseOctalError;
use crate::games::piles::InvalidPilesError;
use crate::python::convert::integer::IntegerConstraint;
use crate::python::convert::sequence::ItemNameFn;

pub fn make_illegal_move_error(
    mover: Player,
    played_move: &Bound<PyAny>,
    reason: impl Display,
) -> PyErr {
    format_repr(played_move).map_or_else(identity, |move_repr| {
        IllegalMoveError::new_err(format!("{} cannot play {move_repr}: {reason}", mover.name()))
    })
}

impl From<ParseOctalError> for PyErr {
    fn from(error: ParseOctalError) -> Self {
        PyValueError::new_err(error.to_string())
    }
}

impl From<InvalidPilesError> for PyErr {
    fn from(error: InvalidPilesError) -> Self {
        match error {
            InvalidPilesError::Empty => make_empty_piles_error("piles"),
            InvalidPilesError::TotalOverflow(total) => {
                make_u64_overflow_error(format!("the total of piles is {total}"))
            }
        }
    }
}

pub fn make_empty_piles_error(name: &str) -> PyErr {
    PyValueError::new_err(format!("{name} is empty, but the game needs at least one pile"))
}

/// `description` names the parameter and its value, as in "n is 18446744073709551616".
pub fn make_u64_overflow_error(description: String) -> PyErr {
    LimitError::new_err(format!(
        "{description}, but a position must stay below 2**64; \
         divisor_game and piles_winner take numbers of any size"
    ))
}

pub fn convert_scan_error(
    error: ScanError<PyErr>,
    constraint: IntegerConstraint,
    item_name: ItemNameFn,
) -> PyErr {
    match error {
        ScanError::OutOfRange(item) => item_name(item.index)
            .map_or_else(identity, |name| constraint.make_below_min_error(name, item.value)),
        ScanError::Interrupted(exception) => exception,
    }
}
