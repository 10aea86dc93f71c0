//! `Solver`, the Python class that answers the queries of a `Game`.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use super::State;
use super::error::SolveError;
use super::move_iterator::MoveIterator;
use super::position::PyMoveIterator;
use super::result_cache::ResultCache;
use super::rules::call_over;
use super::transaction::Transaction;
use crate::fallible::try_collect;
use crate::games::Player;
use crate::python::callbacks;
use crate::python::convert::player::validate_turn;
use crate::python::errors::{LimitError, NoGrundyError, format_repr, new_py_int};
use crate::python::runtime::gil_mutex::GilMutex;
use crate::python::runtime::poller::{Poller, ProgressSpec, compute_deadline};
use crate::python::watch::InvalidationStats;
use crate::solver::{
    self, Component, CycleError, Limits, PlayConvention, SearchBudget, SearchContext,
    TranspositionTable, WinnerSearch,
};

type Function = Py<PyAny>;

pub const SEARCH_PROGRESS: ProgressSpec = ("Searching", "positions", None);

/// Solves one game and caches the results. The state of a query may be a Sum.
#[pyclass(frozen, module = "lastmove._core")]
pub struct Solver {
    pub(super) moves: Py<PyAny>,
    pub(super) bob_moves: Option<Py<PyAny>>,
    pub(super) over: Option<Py<PyAny>>,
    is_misere: bool,
    pub(super) limits: Limits,
    /// Number of dicts returned by a rule that were checked for a warning.
    pub(super) checked_dict_count: AtomicU32,
    /// The roots of the dependency scan: the rules, or the watched games of a sum's components.
    #[pyo3(get)]
    pub(super) watched: Py<PyAny>,
    /// False if the user declared, with `watch=False`, that the moves never change.
    pub(super) is_watched: bool,
    /// Whether `moves` only forwards the moves of a sum's components, so it can be iterated lazily.
    pub(super) is_sum_solver: bool,
    pub(super) invalidation_stats: InvalidationStats,
    /// `None` until the first query. A running search keeps the cache that it started with.
    pub(super) cache: GilMutex<Option<Arc<ResultCache>>>,
}

#[pymethods]
impl Solver {
    #[new]
    fn new(
        moves: Py<PyAny>,
        bob_moves: Option<Py<PyAny>>,
        over: Option<Py<PyAny>>,
        is_misere: bool,
        limits: (u32, u32),
        watched: Bound<PyAny>,
        is_sum_solver: bool,
    ) -> PyResult<Self> {
        let (max_positions, max_moves) = limits;
        Ok(Self {
            moves,
            bob_moves,
            over,
            is_misere,
            // A `NodeId` reserves one bit for the turn.
            limits: Limits { max_positions: max_positions.min(u32::MAX / 2 - 1), max_moves },
            checked_dict_count: AtomicU32::new(0),
            is_watched: watched.is_truthy()?,
            watched: watched.unbind(),
            is_sum_solver,
            invalidation_stats: InvalidationStats::default(),
            cache: GilMutex::new(None),
        })
    }

    /// Whether both players have the same moves. over may end the game on only one player's turn.
    #[getter]
    fn is_impartial(&self) -> bool {
        self.bob_moves.is_none() && self.over.is_none()
    }

    /// The reason that no state has a Grundy value, or "" if the rules allow one.
    #[getter]
    pub(super) fn no_grundy_reason(&self) -> &'static str {
        if self.over.is_some() {
            "the game ends by a condition, and not only where a player cannot move"
        } else if self.bob_moves.is_some() {
            "Alice and Bob have unequal moves"
        } else if self.is_misere {
            "the game is played under the misere rule"
        } else {
            ""
        }
    }

    /// The tuple (moves, bob_moves, over, is_misere).
    #[getter]
    fn rules(&self) -> (&Function, &Option<Function>, &Option<Function>, bool) {
        (&self.moves, &self.bob_moves, &self.over, self.is_misere)
    }

    #[getter]
    pub(super) fn has_over(&self) -> bool {
        self.over.is_some()
    }

    /// Return whether over(state, turn) ends the game.
    fn is_over(
        &self,
        state: &Bound<PyAny>,
        #[pyo3(from_py_with = validate_turn)] turn: Player,
    ) -> PyResult<bool> {
        if self.over.is_none() {
            return Ok(false);
        }
        self.run_query(state, |cache| {
            let Some(over) = &cache.rules.over else { return Ok(false) };
            cache.record_rule_call();
            Ok(call_over(over, state, turn)?.is_some())
        })
    }

    /// Return a solver with the same rules and limits, and no cached results.
    fn clone_without_cache(&self, py: Python<'_>) -> Self {
        let clone_rule = |rule: &Option<Function>| rule.as_ref().map(|rule| rule.clone_ref(py));
        Self {
            moves: self.moves.clone_ref(py),
            bob_moves: clone_rule(&self.bob_moves),
            over: clone_rule(&self.over),
            checked_dict_count: AtomicU32::new(0),
            watched: self.watched.clone_ref(py),
            invalidation_stats: InvalidationStats::default(),
            cache: GilMutex::new(None),
            ..*self
        }
    }

    /// Return the winner, or None for a draw.
    #[pyo3(signature = (state, turn, timeout_seconds=None))]
    pub(super) fn compute_winner(
        &self,
        state: &Bound<PyAny>,
        #[pyo3(from_py_with = validate_turn)] turn: Player,
        timeout_seconds: Option<f64>,
    ) -> PyResult<Option<Player>> {
        let deadline = compute_deadline(timeout_seconds);
        let outcome = self.run_search(state, turn, |transaction, components| {
            transaction.poller.deadline = deadline;
            WinnerSearch::default().compute_outcome(transaction, components, turn)
        })?;
        Ok(outcome.winner(turn))
    }

    /// Append to values the "winner", "length" or "grundy" of each of states, with Alice to move.
    /// Each state is normalized in place. A slow batch stops early, so that the caller can update
    /// its progress bar. Return the duration of the last change check, in seconds.
    fn evaluate_batch(
        &self,
        value: &str,
        states: &Bound<PyList>,
        values: &Bound<PyList>,
    ) -> PyResult<f64> {
        self.run_batch_query(value, states, values)
    }

    /// Return the length of optimal play, or None for a draw. If is_quick, a search that visits
    /// many sums raises LimitError early, and a search that failed before is not repeated.
    pub(super) fn compute_length<'py>(
        &self,
        state: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = validate_turn)] turn: Player,
        is_quick: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = state.py();
        let position = (state, turn == Player::Bob && !self.is_impartial());
        self.run_query(state, |cache| {
            let failed_queries = cache.failed_length_queries.bind(py);
            let budget = if !is_quick {
                SearchBudget::Unbounded
            } else if failed_queries.contains(position)? {
                SearchBudget::CacheOnly
            } else {
                SearchBudget::Bounded
            };
            let result = self.run_transaction(cache, state, turn, |transaction, components| {
                solver::compute_outcome_with_length(transaction, components, turn, budget)
            });
            if result.as_ref().is_err_and(|error| error.is_instance_of::<LimitError>(py)) {
                failed_queries.add(position)?;
            }
            result?.length().map(|length| new_py_int(py, length.into())).transpose()
        })
    }

    pub(super) fn compute_grundy<'py>(
        &self,
        state: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = state.py();
        let make_error =
            |reason: &str| NoGrundyError::new_err(format!("there is no Grundy value: {reason}"));
        if !self.no_grundy_reason().is_empty() {
            return Err(make_error(self.no_grundy_reason()));
        }
        let result = self.run_search(state, Player::Alice, |transaction, components| {
            let value_or_cycle = solver::compute_grundy(transaction, components)?;
            Ok(value_or_cycle.map_err(|CycleError(id)| {
                transaction.lock_table().state(id).map(|state| state.clone_ref(py))
            }))
        })?;
        match result {
            Ok(value) => new_py_int(py, value.into()),
            Err(cycle_state) => {
                let state_repr = format_repr(&cycle_state.into_pyobject(py)?)?;
                Err(make_error(&format!("play can cycle through the state {state_repr}")))
            }
        }
    }

    /// Return the moves of state, which must not be a Sum, or None if they are not cached.
    fn get_cached_moves<'py>(
        &self,
        state: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = validate_turn)] turn: Player,
    ) -> PyResult<Option<Bound<'py, PyList>>> {
        let py = state.py();
        let cached_moves = self.run_search(state, turn, |transaction, components| {
            let table = transaction.lock_table();
            let options = table.non_sum_options(table.encode_node(components[0].id, turn));
            let get_state = |&id| table.state(id).map(|state| state.clone_ref(py));
            Ok(options
                .map(|options| try_collect(options.iter().filter_map(get_state)))
                .transpose()?)
        })?;
        let Some(moves) = cached_moves else { return Ok(None) };
        let list = PyList::empty(py);
        moves.into_iter().try_for_each(|state| list.append(state))?;
        Ok(Some(list))
    }

    /// Call the rule, and return an iterator over its moves, which may contain duplicates.
    fn generate_moves(
        this: Py<Self>,
        state: Bound<PyAny>,
        #[pyo3(from_py_with = validate_turn)] turn: Player,
    ) -> PyResult<PyMoveIterator> {
        // Safe to read after the query: it is a list, or an iterator that mutates no shared data.
        let (iterator, cache) = this.get().run_query(&state, |cache| {
            let iterator = MoveIterator::from_state(this.get(), cache, state.clone(), turn)
                .map_err(|error| error.into_py_err(&state, []))?;
            Ok((iterator, cache.clone()))
        })?;
        Ok(PyMoveIterator { iterator, solver: this, cache, move_count: 0 })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.moves)?;
        visit.call(&self.bob_moves)?;
        visit.call(&self.over)?;
        visit.call(&self.watched)?;
        let Some(cache) = self.cache.try_lock(&visit) else { return Ok(()) };
        // Skip a cache that has another owner, so that the collector keeps what it references.
        let unshared_cache = cache.as_ref().filter(|cache| Arc::strong_count(cache) == 1);
        unshared_cache.map_or(Ok(()), |cache| cache.traverse(&visit))
    }

    fn __clear__(&self, py: Python<'_>) {
        let _dropped_when_unlocked = self.cache.lock(py).take();
    }
}

impl Solver {
    /// Whether the rules' iterators are safe to suspend. Computed when a rule returns its first
    /// iterator, by which time the names that it uses are bound.
    #[inline]
    pub(super) fn has_pure_rules(&self, py: Python<'_>, cache: &ResultCache) -> PyResult<bool> {
        if let Some(&is_pure) = cache.is_pure.get() {
            return Ok(is_pure);
        }
        let rules = (&self.moves, &self.bob_moves, &self.over);
        let is_pure = callbacks::IS_PURE_RULE.call(py, (rules,))?.is_truthy()?;
        Ok(*cache.is_pure.get_or_init(|| is_pure))
    }

    pub(super) fn create_table(&self) -> TranspositionTable<State> {
        TranspositionTable::new(
            self.limits,
            PlayConvention::from_is_misere(self.is_misere),
            !self.is_impartial(),
        )
    }

    /// Runs `search` on the components of `state`, in a transaction inside a new query.
    #[inline]
    fn run_search<'py, T, F>(
        &self,
        state: &Bound<'py, PyAny>,
        turn: Player,
        search: F,
    ) -> PyResult<T>
    where
        F: FnMut(&mut Transaction<'_, 'py>, &mut Vec<Component>) -> Result<T, SolveError>,
    {
        self.run_query(state, |cache| self.run_transaction(cache, state, turn, search))
    }

    /// Runs `search` on the components of `state`, in a transaction on the table of `cache`.
    #[inline]
    pub(super) fn run_transaction<'py, T, F>(
        &self,
        cache: &ResultCache,
        state: &Bound<'py, PyAny>,
        turn: Player,
        mut search: F,
    ) -> PyResult<T>
    where
        F: FnMut(&mut Transaction<'_, 'py>, &mut Vec<Component>) -> Result<T, SolveError>,
    {
        Poller::run_with_progress(state.py(), SEARCH_PROGRESS, |poller| {
            let mut transaction = Transaction::new(self, cache, state.py(), poller);
            transaction.run(state, turn, &mut Vec::new(), &mut search)
        })
    }
}
