//! The base class of a `Game`'s position, and its move iterator: the hot paths of a position.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use super::error::SolveError;
use super::move_iterator::MoveIterator;
use super::result_cache::ResultCache;
use super::solver::Solver;
use super::states::{compute_key, normalize_state};
use super::sum::{Sum, get_components};
use crate::fallible::try_collect;
use crate::games::Player;
use crate::python::convert::player::validate_turn;
use crate::python::errors::filter_traceback;
use crate::python::runtime::finalization::install_finalization_guard;
use crate::solver::SearchContext;

#[pyclass(frozen, subclass, module = "lastmove._core")]
pub struct RulePosition {
    #[pyo3(get, name = "_game")]
    game: Py<PyAny>,
    #[pyo3(get, name = "_solver")]
    solver: Py<Solver>,
    /// Your own value.
    ///
    /// >>> Game(range)(3).state
    /// 3
    #[pyo3(get)]
    state: Py<PyAny>,
    /// Who is to move: "Alice" or "Bob".
    ///
    /// >>> Game(range)(3).turn
    /// 'Alice'
    #[pyo3(get)]
    turn: Player,
}

#[pymethods]
impl RulePosition {
    #[new]
    fn new(
        game: Py<PyAny>,
        solver: Py<Solver>,
        state: Bound<PyAny>,
        turn: &Bound<PyAny>,
    ) -> PyResult<Self> {
        Ok(Self {
            game,
            solver,
            state: normalize_state(state)?.unbind(),
            turn: validate_turn(turn)?,
        })
    }

    /// Return who wins with perfect play, or None if neither player can force a win.
    ///
    /// Raises:
    ///     LimitError: The search is too large.
    ///
    /// >>> Game(range)(3).winner()
    /// 'Alice'
    fn winner(&self, py: Python<'_>) -> PyResult<Option<Player>> {
        self.solver
            .get()
            .compute_winner(self.state.bind(py), self.turn, None)
            .map_err(|error| filter_traceback(error, py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.game)?;
        visit.call(&self.solver)?;
        visit.call(&self.state)
    }
}

/// The states that a rule returned for one position. Used by `moves()`.
#[pyclass(module = "lastmove._core")]
pub struct PyMoveIterator {
    pub iterator: MoveIterator,
    pub solver: Py<Solver>,
    /// The cache that was valid when the rule was called.
    pub cache: Arc<ResultCache>,
    pub move_count: usize,
}

#[pymethods]
impl PyMoveIterator {
    /// Return the next state, or None at the end. distinct_count is the number of distinct states
    /// that the caller has stored, and is checked against the limits.
    fn read_next_state<'py>(
        &mut self,
        py: Python<'py>,
        distinct_count: usize,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        install_finalization_guard();
        let solver = self.solver.get();
        let state = self.iterator.state.bind(py).clone();
        let convert_error =
            |error: SolveError| error.with_state_note(&state).into_py_err(&state, []);
        let Some(next_state) = self.iterator.next_state(py).map_err(convert_error)? else {
            return Ok(None);
        };
        for component in get_components(&next_state) {
            compute_key(component).map_err(|error| convert_error(error.into()))?;
        }
        self.move_count += 1;
        match solver.limits.check_counts(distinct_count, self.move_count) {
            Ok(()) => Ok(Some(next_state)),
            Err(error) => {
                Err(SolveError::Resource(error).into_py_err(&state, [next_state.unbind()]))
            }
        }
    }

    /// Cache moves, the complete list of the rule's states, unless one of them is a Sum.
    fn cache_moves(&self, moves: &Bound<PyList>) -> PyResult<()> {
        let solver = self.solver.get();
        let turn = self.iterator.next_turn.opponent();
        // An empty list does not record who has won, so a search must call `over` itself.
        let may_be_over = moves.is_empty() && solver.has_over();
        if may_be_over || moves.iter().any(|state| state.is_exact_instance_of::<Sum>()) {
            return Ok(());
        }
        let state = self.iterator.state.bind(moves.py());
        solver.run_transaction(&self.cache, state, turn, |transaction, components| {
            for next_state in moves.iter() {
                transaction.intern_components(&next_state, turn, components)?;
            }
            let options = try_collect(components[1..].iter().map(|component| component.id))?;
            let mut table = transaction.lock_table();
            let node = table.encode_node(components[0].id, turn);
            Ok(table.set_options(node, options, false)?)
        })
    }
}
