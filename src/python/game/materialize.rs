//! Collects the moves of a rule whose iterators may share mutable data.
//!
//! Such an iterator is exhausted before the next call of the rule, so that it reverts its
//! mutations, for example of a shared board.

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

use super::error::SolveError;
use super::size_estimate::measure_retained_size;
use crate::python::errors::{LimitError, describe_exceeded_limit};
use crate::solver::{Limits, ResourceError};

/// The size of one move is sampled each time the move count doubles, and at least at this interval.
const MAX_SAMPLE_INTERVAL: usize = 64;
/// The move count at the first sample. The size of fewer moves is ignored.
const MIN_SAMPLE_INTERVAL: usize = 16;

/// Exhausts `moves`. Returns them as a list, with their estimated size in bytes.
#[inline]
pub fn materialize_moves<'py>(
    moves: Bound<'py, PyIterator>,
    limits: Limits,
) -> Result<(Bound<'py, PyList>, u64), SolveError> {
    let list = PyList::empty(moves.py());
    let mut size_bytes = 0;
    let mut estimated_count = 0;
    for state in moves {
        let state = state?;
        list.append(&state)?;
        limits.check_counts(0, list.len()).map_err(make_limit_error)?;
        let pending_count = list.len() - estimated_count;
        if pending_count >= estimated_count.clamp(MIN_SAMPLE_INTERVAL, MAX_SAMPLE_INTERVAL) {
            estimated_count += pending_count;
            size_bytes += pending_count as u64 * measure_retained_size(&state)?;
            if size_bytes > limits.max_bytes() {
                return Err(make_limit_error(ResourceError::ByteLimit(limits.max_bytes())));
            }
            state.py().check_signals()?;
        }
    }
    Ok((list, size_bytes))
}

#[cold]
fn make_limit_error(error: ResourceError) -> SolveError {
    let (limit, parameter) = describe_exceeded_limit(error);
    LimitError::new_err(format!(
        "the rule yielded more than {limit} for one state, the limit set by {parameter}. Its \
         moves are read eagerly, since its calls may share mutable state, such as a board or a \
         counter. It was interrupted, so reset any board that it mutates. A generator may be \
         infinite only if its code mutates no shared data, and its states are built-in values"
    ))
    .into()
}
