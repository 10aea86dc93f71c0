//! One search's access to the transposition table. Interns the user's states as ids for the solver,
//! and rolls back its insertions on failure.

use std::ops::DerefMut;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::State;
use super::error::SolveError;
use super::move_iterator::{MoveIterator, MoveSource};
use super::result_cache::ResultCache;
use super::size_estimate::{INT_BYTES, SizeEstimator, estimate_simple_size, measure_retained_size};
use super::solver::Solver;
use super::states::compute_key;
use super::sum::{Sum, get_components};
use crate::fallible::try_push;
use crate::games::Player;
use crate::python::convert::integer::PILE_CONSTRAINT;
use crate::python::runtime::gil_mutex::GilMutex;
use crate::python::runtime::poller::Poller;
use crate::solver::{
    Component, NodeId, OutcomeWithLength, ResourceError, SearchContext, TranspositionTable,
};

/// The retained size of one suspended move iterator in this many is measured, and is used as the
/// estimate until the next sample.
const SAMPLE_INTERVAL: usize = 128;
/// The number of suspended iterators at the first sample. Smaller searches are not measured.
const FIRST_SAMPLE_COUNT: usize = 8;
/// If the last inserted state exceeds this size, every suspended iterator is measured.
const LARGE_STATE_BYTES: u64 = 1024;
/// Upper bound on the size of a generator that retains no moves.
const LAZY_ITERATOR_BYTES: u64 = 2048;
/// The number of evenly spaced states from which a `LimitError` infers its hint.
const ERROR_SAMPLE_SIZE: usize = 64;
/// The steps recorded with the poller for comparing two unequal states in one bucket.
const COLLISION_STEPS: usize = 16;

/// Transactions may nest, and may overlap across threads.
pub struct Transaction<'a, 'py> {
    py: Python<'py>,
    solver: &'a Solver,
    cache: &'a ResultCache,
    table: &'a GilMutex<TranspositionTable<State>>,
    pub poller: &'a mut Poller<'py>,
    size_estimator: SizeEstimator<'py>,
    /// Moves stored in the table or read from a rule. Duplicates count, so that a rule that yields
    /// one state infinitely reaches the limit.
    move_count: usize,
    suspended_iterator_count: usize,

    last_sample_bytes: u64,
    last_state_bytes: u64,
}

impl<'a, 'py> Transaction<'a, 'py> {
    pub fn new(
        solver: &'a Solver,
        cache: &'a ResultCache,
        py: Python<'py>,
        poller: &'a mut Poller<'py>,
    ) -> Self {
        Self {
            py,
            solver,
            cache,
            table: &cache.table,
            poller,
            size_estimator: SizeEstimator::default(),
            move_count: 0,
            suspended_iterator_count: 0,
            last_sample_bytes: 0,
            last_state_bytes: 0,
        }
    }

    /// Fills `components` from `state` and runs `search` on them. Rolls back on failure.
    #[inline(always)]
    pub fn run<T, F>(
        &mut self,
        state: &Bound<'py, PyAny>,
        turn: Player,
        components: &mut Vec<Component>,
        search: &mut F,
    ) -> PyResult<T>
    where
        F: FnMut(&mut Transaction<'_, 'py>, &mut Vec<Component>) -> Result<T, SolveError>,
    {
        self.move_count = self.table.lock(self.py).begin_transaction();
        components.clear();
        match self
            .intern_components(state, turn, components)
            .and_then(|()| search(self, components))
        {
            Ok(result) => {
                self.end(false);
                Ok(result)
            }
            Err(error) => match self.abort(error, state) {
                Some(error) => Err(error),
                None => self.run_isolated(state, turn, search),
            },
        }
    }

    /// Retries with an empty table, in which no other transaction's states count toward the limits.
    #[cold]
    fn run_isolated<T, F>(
        &mut self,
        state: &Bound<'py, PyAny>,
        turn: Player,
        search: &mut F,
    ) -> PyResult<T>
    where
        F: FnMut(&mut Transaction<'_, 'py>, &mut Vec<Component>) -> Result<T, SolveError>,
    {
        let table = GilMutex::new(self.solver.create_table());
        let mut isolated = Transaction {
            table: &table,
            ..Transaction::new(self.solver, self.cache, self.py, self.poller)
        };
        isolated.run(state, turn, &mut Vec::new(), search)
    }

    #[inline(always)]
    fn end(&self, has_failed: bool) {
        let _dropped_when_unlocked = self.table.lock(self.py).end_transaction(has_failed);
    }

    /// Ends the failed transaction and converts `error`. Returns `None` if overlapping transactions
    /// may have caused a limit to be exceeded, in which case the caller must retry.
    #[cold]
    fn abort(&self, error: SolveError, start: &Bound<'py, PyAny>) -> Option<PyErr> {
        let table = self.table.lock(self.py);
        let has_overlap = table.has_overlapping_transactions;
        let stride = table.uncommitted_states().count() / ERROR_SAMPLE_SIZE;
        let mut states = table.uncommitted_states();
        let latest_states = [(); 3].map(|()| Some(states.next_back()?.clone_ref(self.py)));
        let earlier_states =
            [(); ERROR_SAMPLE_SIZE].map(|()| Some(states.nth(stride)?.clone_ref(self.py)));
        drop(states);
        drop(table);
        self.end(true);
        let sample = earlier_states.into_iter().chain(latest_states.into_iter().rev()).flatten();
        match error {
            SolveError::Resource(
                ResourceError::PositionLimit(_)
                | ResourceError::MoveLimit(_)
                | ResourceError::ByteLimit(_),
            ) if has_overlap => None,
            error => Some(error.into_py_err(start, sample)),
        }
    }

    #[inline]
    fn sample_retained_size(&mut self, moves: &Bound<'py, PyAny>) -> Result<u64, SolveError> {
        self.suspended_iterator_count += 1;
        if self.suspended_iterator_count % SAMPLE_INTERVAL == FIRST_SAMPLE_COUNT
            || self.last_state_bytes > LARGE_STATE_BYTES
        {
            self.last_sample_bytes = measure_retained_size(moves)?;
        }
        Ok(self.last_sample_bytes)
    }

    /// Interns each component of `state`, and appends it to `components`.
    #[inline(always)]
    pub fn intern_components(
        &mut self,
        state: &Bound<'py, PyAny>,
        turn: Player,
        components: &mut Vec<Component>,
    ) -> Result<(), SolveError> {
        if self.solver.over.is_some() && state.is_exact_instance_of::<Sum>() {
            let reason = self.solver.no_grundy_reason();
            return Err(PyValueError::new_err(format!("there can be no Sum: {reason}")).into());
        }
        for component_state in get_components(state) {
            let interned = match PILE_CONSTRAINT.extract_exact_int(component_state.as_borrowed()) {
                Some(number) => self.lock_table().find_small_integer(number, turn),
                None => None,
            };
            let component = match interned {
                Some(component) => component,
                None => self.intern_state(component_state, turn)?,
            };
            try_push(components, component)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn intern_next_move(
        &mut self,
        iterator: &mut MoveIterator,
        components: &mut Vec<Component>,
    ) -> Result<Option<bool>, SolveError> {
        let Some(state) = iterator.next_state(self.py)? else { return Ok(None) };
        self.move_count += 1;
        self.solver.limits.check_counts(0, self.move_count)?;
        self.intern_components(&state, iterator.next_turn, components)?;
        self.poller.record_fast_call()?;
        Ok(Some(state.is_exact_instance_of::<Sum>()))
    }

    fn intern_state(
        &mut self,
        state: &Bound<'py, PyAny>,
        turn: Player,
    ) -> Result<Component, SolveError> {
        let key = compute_key(state)?;
        let mut previous_id = None;
        let mut size_bytes = None;
        loop {
            let mut table = self.table.lock(self.py);
            match table.find_next_candidate(key, previous_id) {
                Ok((id, true)) => return Ok(table.probe_component(id, turn)),
                Ok((id, false)) => {
                    let candidate =
                        table.state(id).map(|candidate| candidate.bind(self.py).clone());
                    let component = table.probe_component(id, turn);
                    drop(table);
                    // Identity, then equality, as for dict keys.
                    if let Some(candidate) = candidate
                        && (candidate.is(state) || candidate.eq(state)?)
                    {
                        return Ok(component);
                    }
                    previous_id = Some(id);
                    self.poller.record_steps(COLLISION_STEPS)?;
                }
                Err(last_id) => {
                    if let Some(size_bytes) =
                        size_bytes.or_else(|| estimate_simple_size(state, key))
                    {
                        self.last_state_bytes = size_bytes;
                        let id =
                            table.insert_state(key, last_id, state.clone().unbind(), size_bytes)?;
                        return Ok(table.probe_component(id, turn));
                    }
                    // `estimate_size` may run Python code, so unlock, then search the bucket again.
                    drop(table);
                    size_bytes = Some(self.size_estimator.estimate_size(state)?);
                    previous_id = last_id;
                }
            }
        }
    }
}

impl SearchContext for Transaction<'_, '_> {
    type State = State;
    type MoveIterator = MoveIterator;
    type Error = SolveError;

    #[inline]
    fn lock_table(&self) -> impl DerefMut<Target = TranspositionTable<State>> {
        self.table.lock(self.py)
    }

    #[inline]
    fn generate_moves(&mut self, node: NodeId) -> Result<MoveIterator, SolveError> {
        let table = self.table.lock(self.py);
        let (id, turn) = table.decode_node(node);
        let state = table
            .state(id)
            .expect("moves are generated only for components, not for sums")
            .bind(self.py)
            .clone();
        drop(table);
        self.poller.completed_count += 1;
        self.poller.record_fast_call()?;
        let iterator = MoveIterator::from_state(self.solver, self.cache, state, turn)?;
        if let MoveSource::Over(outcome) = iterator.source {
            self.lock_table().set_outcome_with_length(node, OutcomeWithLength::new(outcome, 0));
        }
        Ok(iterator)
    }

    #[inline(always)]
    fn read_next_move(
        &mut self,
        iterator: &mut MoveIterator,
        components: &mut Vec<Component>,
    ) -> Result<Option<bool>, SolveError> {
        self.intern_next_move(iterator, components)
            .map_err(|error| error.with_state_note(iterator.state.bind(self.py)))
    }

    #[inline]
    fn estimate_retained_bytes(&mut self, iterator: &MoveIterator) -> Result<u64, SolveError> {
        let py = self.py;
        let (moves, move_count) = match &iterator.source {
            MoveSource::List(list, _) => (list.bind(py).as_any(), list.bind(py).len()),
            MoveSource::Tuple(tuple, _) => (tuple.bind(py).as_any(), tuple.bind(py).len()),
            MoveSource::Iterator(moves) => {
                let size_bytes = self.sample_retained_size(moves.bind(py))?;
                return Ok(size_bytes.saturating_sub(LAZY_ITERATOR_BYTES));
            }
            MoveSource::Over(_) => return Ok(0),
        };
        let min_bytes = iterator.materialized_bytes.max(move_count as u64 * INT_BYTES);
        Ok(self.sample_retained_size(moves)?.max(min_bytes))
    }

    #[inline]
    fn record_steps(&mut self, steps: usize) -> Result<(), SolveError> {
        Ok(self.poller.record_steps(steps)?)
    }
}
