//! The user's functions that define a game: `moves`, `bob_moves` and `over`.

use pyo3::prelude::*;

use super::error::add_state_note;
use super::solver::Solver;
use crate::games::Player;
use crate::python::callbacks;
use crate::python::convert::player::validate_turn;
use crate::solver::Outcome;

/// A solver's rules, unwrapped from any cache that could return moves computed from stale data.
#[derive(FromPyObject)]
pub struct Rules {
    #[pyo3(item(0))]
    pub moves: Py<PyAny>,
    #[pyo3(item(1))]
    pub bob_moves: Option<Py<PyAny>>,
    #[pyo3(item(2))]
    pub over: Option<Py<PyAny>>,
}

impl Rules {
    /// Raises `TypeError` if a rule iterates over a one-shot iterator.
    pub fn prepare(py: Python<'_>, solver: &Solver) -> PyResult<Self> {
        if solver.is_sum_solver {
            return Ok(Self { moves: solver.moves.clone_ref(py), bob_moves: None, over: None });
        }
        let rules = (&solver.moves, &solver.bob_moves, &solver.over);
        callbacks::PREPARE_RULES.call(py, (rules, solver.is_watched))?.extract()
    }

    pub fn get_move_function(&self, turn: Player) -> &Py<PyAny> {
        self.bob_moves.as_ref().filter(|_| turn == Player::Bob).unwrap_or(&self.moves)
    }
}

/// Calls `over(state, turn)`. Returns the outcome for `turn`, or `None` if the game has not ended.
pub fn call_over(
    over: &Py<PyAny>,
    state: &Bound<PyAny>,
    turn: Player,
) -> PyResult<Option<Outcome>> {
    let result =
        over.bind(state.py()).call1((state, turn)).map_err(|error| add_state_note(error, state))?;
    if result.is_none() {
        return Ok(None);
    }
    let winner = callbacks::PARSE_OVER_RESULT.call(state.py(), (result, state))?;
    if winner.is_none() {
        return Ok(Some(Outcome::Draw));
    }
    Ok(Some(if validate_turn(&winner)? == turn { Outcome::Win } else { Outcome::Loss }))
}
