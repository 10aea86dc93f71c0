//! Calls a user's rule, validates its result, and iterates over the next states.

use std::sync::atomic::Ordering::Relaxed;

use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyIterator, PyList, PyRange, PyString, PyTuple};

use super::error::SolveError;
use super::materialize::materialize_moves;
use super::result_cache::ResultCache;
use super::rules::call_over;
use super::solver::Solver;
use super::states::is_builtin_value;
use super::sum::Sum;
use crate::games::Player;
use crate::python::callbacks;
use crate::python::errors::{LimitError, format_repr};
use crate::python::runtime::gc::get_reference_count;
use crate::solver::Outcome;

/// Maximum number of dicts returned by a rule that are checked for states in their values.
const MAX_CHECKED_DICTS: u32 = 1000;
const WRAP_IN_LIST_HINT: &str = "put a single next state in a list";

/// The moves that a rule returned for `state`. Later calls of the rule cannot change them.
pub struct MoveIterator {
    pub state: Py<PyAny>,
    pub next_turn: Player,
    pub source: MoveSource,
    /// The size of the moves as estimated by `materialize_moves`, or 0 if it was not called.
    pub materialized_bytes: u64,
}

pub enum MoveSource {
    /// A list that has no other owner, and the index of the next item.
    List(Py<PyList>, usize),
    Tuple(Py<PyTuple>, usize),
    Iterator(Py<PyIterator>),
    /// `over` ended the game with this outcome, so the move function was not called.
    Over(Outcome),
}

impl MoveIterator {
    #[inline]
    pub fn from_state(
        solver: &Solver,
        cache: &ResultCache,
        state: Bound<PyAny>,
        turn: Player,
    ) -> Result<Self, SolveError> {
        cache.record_rule_call();
        let mut materialized_bytes = 0;
        let source = if let Some(over) = &cache.rules.over
            && let Some(outcome) = call_over(over, &state, turn)?
        {
            MoveSource::Over(outcome)
        } else {
            MoveSource::from_rule(solver, cache, &state, turn, &mut materialized_bytes)
                .map_err(|error| error.with_state_note(&state))?
        };
        Ok(Self { source, state: state.unbind(), next_turn: turn.opponent(), materialized_bytes })
    }

    /// The caller must apply `with_state_note` to an error.
    #[inline(always)]
    pub fn next_state<'py>(
        &mut self,
        py: Python<'py>,
    ) -> Result<Option<Bound<'py, PyAny>>, SolveError> {
        match &mut self.source {
            MoveSource::List(list, index) if *index < list.bind(py).len() => {
                *index += 1;
                Ok(Some(list.bind(py).get_item(*index - 1)?))
            }
            MoveSource::List(..) | MoveSource::Over(_) => Ok(None),
            MoveSource::Tuple(tuple, index) => {
                *index += 1;
                Ok(tuple.bind(py).as_slice().get(*index - 1).cloned())
            }
            MoveSource::Iterator(moves) => Ok(moves.bind(py).clone().next().transpose()?),
        }
    }
}

impl MoveSource {
    /// Calls the move function of `turn`. Sets `materialized_bytes` if it materializes the result.
    #[inline]
    fn from_rule(
        solver: &Solver,
        cache: &ResultCache,
        state: &Bound<PyAny>,
        turn: Player,
        materialized_bytes: &mut u64,
    ) -> Result<Self, SolveError> {
        let py = state.py();
        let rule = cache.rules.get_move_function(turn).bind(py);
        let mut result = rule.call1((state,))?;
        let is_shared = get_reference_count(&result) > 1;
        if let Ok(list) = result.cast_exact::<PyList>() {
            // Copy a shared list, since the rule may mutate it in a later call.
            let owned_list = if is_shared { list.as_sequence().to_list()? } else { list.clone() };
            return Ok(Self::List(owned_list.unbind(), 0));
        }
        if let Ok(tuple) = result.cast::<PyTuple>() {
            validate_tuple_result(solver, cache, state, turn, tuple)?;
        }
        if let Ok(tuple) = result.cast_exact::<PyTuple>() {
            return Ok(Self::Tuple(tuple.clone().unbind(), 0));
        }
        if is_shared && result.is_instance_of::<PyIterator>() {
            result = request_new_iterator(rule, state, &result)?;
        }
        let is_range = result.is_exact_instance_of::<PyRange>();
        let moves = convert_to_iterator(solver, state, result)?;
        if is_range
            || solver.is_sum_solver
            || (solver.has_pure_rules(py, cache)? && is_builtin_value(state))
        {
            return Ok(Self::Iterator(moves.unbind()));
        }
        let (list, size_bytes) = materialize_moves(moves, solver.limits)?;
        *materialized_bytes = size_bytes;
        Ok(Self::List(list.unbind(), 0))
    }
}

/// Calls `rule` again, for a rule that retains the iterator that it returned, as a cache does.
/// Raises `TypeError` if the result is `previous_iterator` again.
#[cold]
fn request_new_iterator<'py>(
    rule: &Bound<'py, PyAny>,
    state: &Bound<'py, PyAny>,
    previous_iterator: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let result = rule.call1((state,))?;
    if !result.is(previous_iterator) {
        return Ok(result);
    }
    Err(PyTypeError::new_err(format!(
        "moves({}) returns the same iterator each time, which is empty once it has been read; \
         remove the cache, or return a list",
        format_repr(state)?
    )))
}

/// Raises `TypeError` if `result` is a single state instead of a tuple of states. That is assumed
/// if it has the same tuple depth as `state`, and the rule raises on its first item.
#[inline]
fn validate_tuple_result(
    solver: &Solver,
    cache: &ResultCache,
    state: &Bound<PyAny>,
    turn: Player,
    result: &Bound<PyTuple>,
) -> Result<(), SolveError> {
    let py = state.py();
    let Some(first) = result.as_slice().first() else { return Ok(()) };
    if first.is_exact_instance_of::<Sum>()
        || count_tuple_depth(first) + 1 != count_tuple_depth(state)
    {
        return Ok(());
    }
    match MoveIterator::from_state(solver, cache, first.clone(), turn.opponent()) {
        Err(SolveError::Python(cause))
            if cause.is_instance_of::<PyException>(py)
                && !cause.is_instance_of::<LimitError>(py) =>
        {
            let error = make_invalid_moves_error(state, result, WRAP_IN_LIST_HINT)?;
            error.set_cause(py, Some(*cause));
            Err(error.into())
        }
        other => other.map(drop),
    }
}

/// Counts the nested tuples along `value`, `value[0]`, `value[0][0]` and so on.
fn count_tuple_depth(value: &Bound<PyAny>) -> usize {
    std::iter::successors(Some(value.clone()), |item| item.cast::<PyTuple>().ok()?.get_item(0).ok())
        .filter(|item| item.is_instance_of::<PyTuple>())
        .count()
}

/// Returns `iter(result)`. Raises `TypeError` if `result` is not an iterable of states.
fn convert_to_iterator<'py>(
    solver: &Solver,
    state: &Bound<'py, PyAny>,
    result: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyIterator>> {
    if result.is_instance_of::<PyDict>()
        && solver.checked_dict_count.load(Relaxed) < MAX_CHECKED_DICTS
    {
        let has_warned = callbacks::WARN_IF_DICT_VALUES_ARE_STATES
            .call(state.py(), (state, &result))?
            .is_truthy()?;
        solver
            .checked_dict_count
            .fetch_add(if has_warned { MAX_CHECKED_DICTS } else { 1 }, Relaxed);
    }
    // Strings, bytes and sums are iterable, but their items are not the next states.
    let is_sum = result.is_exact_instance_of::<Sum>();
    if !is_sum && !result.is_instance_of::<PyString>() && !result.is_instance_of::<PyBytes>() {
        let iterator = result.try_iter();
        if iterator.is_ok() || result.hasattr("__iter__")? {
            return iterator;
        }
    }
    let hint = if result.is_none() {
        "return [] where there is no move".into()
    } else if is_sum {
        format!("a Sum is one state, so return [{}]", format_repr(&result)?)
    } else {
        WRAP_IN_LIST_HINT.into()
    };
    Err(make_invalid_moves_error(state, &result, &hint)?)
}

#[cold]
fn make_invalid_moves_error(
    state: &Bound<PyAny>,
    result: &Bound<PyAny>,
    hint: &str,
) -> PyResult<PyErr> {
    Ok(PyTypeError::new_err(format!(
        "moves({}) returned {}, but it must return or yield the next states; {hint}",
        format_repr(state)?,
        format_repr(result)?
    )))
}
