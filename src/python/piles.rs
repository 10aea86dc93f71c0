//! The native implementation of `lastmove.Piles`.

use std::sync::{Mutex, PoisonError};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::convert::integer::PILE_CONSTRAINT;
use super::convert::player::validate_turn;
use super::convert::sequence::IntegerSequence;
use super::errors::{LimitError, format_thousands, make_illegal_move_error, make_memory_error};
use super::runtime::poller::Poller;
use crate::fallible::try_push;
use crate::games::Player;
use crate::games::piles::{Move, Position};
use crate::limits::MAX_PILES;

#[pyclass(frozen, eq, module = "lastmove._core")]
#[derive(PartialEq)]
pub struct PilesPosition(Position);

#[pymethods]
impl PilesPosition {
    #[new]
    fn new(piles: &Bound<PyAny>, turn: &Bound<PyAny>) -> PyResult<Self> {
        let turn = validate_turn(turn)?;
        let mut poller = Poller::new(piles.py());
        let sequence = IntegerSequence::extract(piles, &|| "piles".into())?;
        validate_pile_count(piles.len().unwrap_or(0))?;
        let mut sizes = Vec::new();
        let format_item_name = &|index| Ok(format!("piles[{index}]"));
        sequence.for_each(
            PILE_CONSTRAINT.with_overflow_check(),
            format_item_name,
            &mut poller,
            |pile| {
                validate_pile_count(sizes.len() + 1)?;
                Ok(try_push(&mut sizes, pile)?)
            },
        )?;
        Ok(Self(Position::new(sizes, turn)?))
    }

    #[getter]
    fn turn(&self) -> Player {
        self.0.turn()
    }

    #[getter]
    fn pile_count(&self) -> usize {
        self.0.piles().pile_count()
    }

    #[getter]
    fn stone_count(&self) -> u64 {
        self.0.stone_count()
    }

    fn sum_even_indexed_piles(&self) -> u64 {
        self.0.piles().iter().step_by(2).sum()
    }

    /// Returns the first `count` pile sizes, as the bytes of an `array.array` of type "Q".
    fn pack_first_piles<'py>(
        &self,
        py: Python<'py>,
        count: usize,
    ) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, 8 * count.min(self.pile_count()), |bytes| {
            let chunks = bytes.as_chunks_mut().0.iter_mut();
            chunks.zip(self.0.piles().iter()).for_each(|(chunk, pile)| *chunk = pile.to_ne_bytes());
            Ok(())
        })
    }

    /// Returns `(index, size)` for the first `max_count` piles whose size differs in `other`.
    fn find_differing_piles(&self, other: &Self, max_count: usize) -> Vec<(usize, u64)> {
        let pairs = self.0.piles().iter().enumerate().zip(other.0.piles().iter());
        pairs
            .filter(|((_, size), other_size)| size != other_size)
            .map(|(pile, _)| pile)
            .take(max_count)
            .collect()
    }

    fn __hash__(&self) -> u64 {
        self.0.zobrist_hash()
    }

    fn winner(&self) -> Player {
        self.0.winner()
    }

    fn length(&self) -> u64 {
        self.0.length()
    }

    fn moves(&self) -> PilesMoveIterator {
        PilesMoveIterator(Mutex::new(Box::new(self.0.iter_moves())))
    }

    fn line(&self) -> PyResult<PilesMoveIterator> {
        Ok(PilesMoveIterator(Mutex::new(Box::new(self.0.iter_line().map_err(make_memory_error)?))))
    }

    /// Returns the position after the move `pair`, a tuple of two ints.
    fn play(&self, pair: &Bound<PyAny>) -> PyResult<Self> {
        // An int that does not fit in a `usize` is mapped to an index that is also out of range.
        let result = self.0.apply_move(pair.extract().unwrap_or((usize::MAX, usize::MAX)));
        result
            .map_err(make_memory_error)?
            .map(Self)
            .map_err(|reason| make_illegal_move_error(self.0.turn(), pair, reason))
    }
}

fn validate_pile_count(count: usize) -> PyResult<()> {
    if count <= MAX_PILES {
        return Ok(());
    }
    Err(LimitError::new_err(format!(
        "piles has more than {} items, the limit for a position; piles_winner takes more",
        format_thousands(MAX_PILES as u64)
    )))
}

/// An iterator of moves in the piles game.
#[pyclass(frozen, module = "lastmove._core")]
struct PilesMoveIterator(Mutex<Box<dyn Iterator<Item = Move> + Send>>);

#[pymethods]
impl PilesMoveIterator {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        // A loop in C, such as `list`, does not check for signals itself.
        py.check_signals()?;
        let Some((i, j)) = self.0.lock().unwrap_or_else(PoisonError::into_inner).next() else {
            return Ok(None);
        };
        // SAFETY: the format matches the arguments. PyO3's own conversion panics if allocation
        // fails.
        unsafe {
            Bound::from_owned_ptr_or_err(
                py,
                ffi::Py_BuildValue(c"(nn)".as_ptr(), i as isize, j as isize),
            )
        }
        .map(Some)
    }
}
