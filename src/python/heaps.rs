//! The native implementation of `lastmove.Subtraction` and `lastmove.Octal`.
//! The Python layer validates the numeric arguments.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::errors::{convert_table_error, make_oversized_amount_error};
use super::runtime::gil_mutex::GilMutex;
use super::runtime::poller::{Poller, compute_deadline};
use crate::games::heaps::{
    Move, OctalValues, Rules, SubtractionLengths, SubtractionValues, SubtractionWinners, Table,
    ValueSequence,
};
use crate::limits::MAX_TABLED_N;

const MOVE_BATCH_SIZE: usize = 32;

#[pyclass(frozen, module = "lastmove._core")]
pub struct HeapRules(Arc<Rules>);

#[pymethods]
impl HeapRules {
    #[staticmethod]
    fn from_subtraction_set(amounts: Vec<u64>) -> Self {
        Self(Rules::from_subtraction_set(&amounts).into())
    }

    #[staticmethod]
    fn from_octal_code(code: &str) -> PyResult<Self> {
        Ok(Self(Rules::from_octal_code(code)?.into()))
    }

    /// Returns up to `MOVE_BATCH_SIZE` moves after `previous`, each as its two resulting heaps.
    fn list_next_moves(&self, heap: u64, previous: Option<Move>) -> Vec<Move> {
        self.0.iter_moves(heap, previous, u64::MAX).take(MOVE_BATCH_SIZE).collect()
    }

    fn explain_illegal_move(&self, heap: u64, resulting_heaps: Move) -> Option<String> {
        self.0.explain_illegal_move(heap, resulting_heaps)
    }
}

#[pyclass(frozen, module = "lastmove._core")]
pub struct HeapTable {
    rules: Arc<Rules>,
    max_steps: u64,
    /// The minimum amount above `MAX_TABLED_N`. The values of smaller heaps do not depend on it.
    #[pyo3(get)]
    min_oversized_amount: Option<u64>,
    table: GilMutex<Box<Table<dyn ValueSequence + Send>>>,
}

#[pymethods]
impl HeapTable {
    /// `kind` is "octal" for the Grundy values of an octal game, and "winner", "grundy" or
    /// "length" for a subtraction game.
    #[new]
    fn new(rules: &HeapRules, kind: &str, max_steps: u64) -> PyResult<Self> {
        let rules = Arc::clone(&rules.0);
        let amounts = rules
            .iter_amounts()
            .take_while(|&amount| amount <= MAX_TABLED_N)
            .map(|amount| amount as usize)
            .collect();
        let min_oversized_amount = rules.iter_amounts().find(|&amount| amount > MAX_TABLED_N);
        let table: Box<Table<dyn ValueSequence + Send>> = match kind {
            "winner" => Box::new(Table::new(SubtractionWinners::new(amounts))),
            "grundy" => Box::new(Table::new(SubtractionValues::new(amounts))),
            "length" => Box::new(Table::new(SubtractionLengths::new(amounts))),
            "octal" => Box::new(Table::new(OctalValues::new(Arc::clone(&rules)))),
            _ => {
                return Err(PyValueError::new_err(format!(
                    "kind is {kind:?}, but it must be \"octal\", \"winner\", \"grundy\" or \
                     \"length\""
                )));
            }
        };
        Ok(Self { rules, max_steps, min_oversized_amount, table: GilMutex::new(table) })
    }

    /// Returns the value of `heap`, growing the table if necessary.
    #[pyo3(signature = (heap, timeout_seconds=None))]
    fn compute_value(
        &self,
        py: Python<'_>,
        heap: u64,
        timeout_seconds: Option<f64>,
    ) -> PyResult<u32> {
        if let Some(amount) = self.min_oversized_amount.filter(|&amount| amount <= heap) {
            return Err(make_oversized_amount_error(&amount.to_string()));
        }
        if let Some(value) = self.table.lock(py).get(heap) {
            return Ok(value);
        }
        let progress = ("Solving", "heaps", (heap <= MAX_TABLED_N).then_some(heap));
        Poller::run_with_progress(py, progress, |poller| {
            poller.deadline = compute_deadline(timeout_seconds);
            loop {
                let mut table = self.table.lock(py);
                let result = table.grow_toward(heap, self.max_steps);
                if let Some(value) = table.get(heap) {
                    return Ok(value);
                }
                poller.completed_count = table.values.heap_count() as u64;
                let may_be_periodic = table.values.min_repeated_suffix_length() < usize::MAX;
                drop(table);
                result.map_err(|error| {
                    convert_table_error(
                        error,
                        self.max_steps,
                        poller.completed_count,
                        may_be_periodic,
                    )
                })?;
                poller.poll_now()?;
            }
        })
    }

    /// Returns `(preperiod, length)` of the period that determines the value of `heap`, or `None`
    /// if the table stores that value.
    fn find_covering_period(&self, py: Python<'_>, heap: u64) -> PyResult<Option<(usize, usize)>> {
        self.compute_value(py, heap, None)?;
        let table = self.table.lock(py);
        let period = table.period.filter(|_| heap >= table.values.heap_count() as u64);
        Ok(period.map(|period| (period.preperiod, period.length)))
    }

    /// Returns the first move from `heap` to a position with `value`.
    fn find_move_to_value(&self, py: Python<'_>, heap: u64, value: u32) -> PyResult<Option<Move>> {
        self.compute_value(py, heap, None)?;
        let table = self.table.lock(py);
        // A split past this bound has the same value as the split whose smaller heap is one period
        // smaller.
        let max_smaller_heap =
            table.period.map_or(heap, |period| (period.preperiod + period.length) as u64);
        let get_sum_value = |(a, b)| Some(table.get(a)? ^ table.get(b)?);
        let mut moves = self.rules.iter_moves(heap, None, max_smaller_heap);
        Ok(moves.find(|&heaps| get_sum_value(heaps) == Some(value)))
    }
}
