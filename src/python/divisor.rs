//! The native implementation of `lastmove.Divisor`.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use super::convert::integer::N_CONSTRAINT;
use super::convert::player::validate_turn;
use super::errors::{LimitError, format_thousands, make_illegal_move_error, make_memory_error};
use super::runtime::poller::Poller;
use crate::games::Player;
use crate::games::divisor::{self, LengthTable};
use crate::limits::MAX_TABLED_N;

#[pyclass(frozen, module = "lastmove._core")]
pub struct DivisorPosition {
    #[pyo3(get)]
    n: u64,
    #[pyo3(get)]
    turn: Player,
}

#[pymethods]
impl DivisorPosition {
    #[new]
    fn new(n: &Bound<PyAny>, turn: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            n: N_CONSTRAINT.with_overflow_check().extract(n, || Ok("n".into()))?,
            turn: validate_turn(turn)?,
        })
    }

    fn winner(&self) -> Player {
        if divisor::is_winning(self.n) { self.turn } else { self.turn.opponent() }
    }

    fn moves(&self) -> Vec<u64> {
        divisor::list_moves(self.n)
    }

    /// Returns `n - x` if the int `x` is a legal move.
    fn play(&self, x: &Bound<PyAny>) -> PyResult<u64> {
        // An `x` that does not fit in a `u64` is mapped to 0, which is also out of range.
        divisor::apply_move(self.n, x.extract().unwrap_or(0))
            .map_err(|reason| make_illegal_move_error(self.turn, x, reason))
    }

    fn length(&self, py: Python<'_>) -> PyResult<u8> {
        self.query_length_table(py, |table| table.get(self.n))
    }

    fn line(&self, py: Python<'_>) -> PyResult<Vec<u64>> {
        self.query_length_table(py, |table| table.find_optimal_line(self.n))
    }

    fn grundy(&self) -> u32 {
        divisor::compute_grundy(self.n)
    }
}

impl DivisorPosition {
    /// Grows the shared table until it contains `self.n`, then passes it to `callback`.
    fn query_length_table<T>(
        &self,
        py: Python<'_>,
        callback: impl FnOnce(&LengthTable) -> T,
    ) -> PyResult<T> {
        // Never locked while Python code runs, so threads, signal handlers and `fork` cannot
        // deadlock.
        static TABLE: Mutex<LengthTable> = Mutex::new(LengthTable::new());
        if self.n > MAX_TABLED_N {
            return Err(LimitError::new_err(format!(
                "n is {}, but length() and line() stop at {}; winner(), moves(), play(), \
                 winning_move(), grundy() and explain() still work",
                self.n,
                format_thousands(MAX_TABLED_N),
            )));
        }
        Poller::run_with_progress(py, ("Finding lengths", "numbers", Some(self.n)), |poller| {
            loop {
                let mut table = TABLE.lock().unwrap_or_else(PoisonError::into_inner);
                poller.completed_count = table.entry_count();
                if self.n < table.entry_count() {
                    return Ok(callback(&table));
                }
                let block_size = table.append_block().map_err(make_memory_error)?;
                drop(table);
                poller.record_steps(block_size)?;
            }
        })
    }
}
