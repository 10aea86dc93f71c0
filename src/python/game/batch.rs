//! Evaluates a list of states in one query, so that they share one change check.

use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::result_cache::ResultCache;
use super::solver::{SEARCH_PROGRESS, Solver};
use super::states::normalize_state;
use super::transaction::Transaction;
use crate::games::Player;
use crate::python::runtime::poller::Poller;
use crate::solver::WinnerSearch;

/// Number of states evaluated between two checks of the batch's deadline.
const DEADLINE_CHECK_INTERVAL: usize = 8;
/// A batch ends after this duration, unless `TIMEOUT_PER_CHANGE_CHECK` allows a longer one.
const BATCH_TIMEOUT: Duration = Duration::from_millis(50);
/// The minimum timeout as a multiple of the change check's duration, to amortize that check.
const TIMEOUT_PER_CHANGE_CHECK: u32 = 20;

impl Solver {
    /// Implements `evaluate_batch`.
    pub(super) fn run_batch_query(
        &self,
        value: &str,
        states: &Bound<PyList>,
        values: &Bound<PyList>,
    ) -> PyResult<f64> {
        self.run_query(&states.get_item(0)?, |cache| {
            match value {
                "length" => self.for_each_batch_state(cache, states, |state| {
                    values.append(self.compute_length(state, Player::Alice, false)?)
                }),
                "grundy" => self.for_each_batch_state(cache, states, |state| {
                    values.append(self.compute_grundy(state)?)
                }),
                "winner" => self.append_winners(cache, states, values),
                _ => Err(PyValueError::new_err(format!(
                    "value is {value:?}, but it must be \"winner\", \"length\" or \"grundy\""
                ))),
            }?;
            Ok(cache.last_change_check_duration().as_secs_f64())
        })
    }

    fn append_winners(
        &self,
        cache: &ResultCache,
        states: &Bound<PyList>,
        winners: &Bound<PyList>,
    ) -> PyResult<()> {
        let mut search = WinnerSearch::default();
        let mut components = Vec::new();
        Poller::run_with_progress(states.py(), SEARCH_PROGRESS, |poller| {
            let mut transaction = Transaction::new(self, cache, states.py(), poller);
            self.for_each_batch_state(cache, states, |state| {
                let outcome = transaction.run(
                    state,
                    Player::Alice,
                    &mut components,
                    &mut |transaction, components| {
                        search
                            .compute_outcome(transaction, components, Player::Alice)
                            .inspect_err(|_| search = WinnerSearch::default())
                    },
                )?;
                winners.append(outcome.winner(Player::Alice))
            })
        })
    }

    /// Normalizes each of `states` in place and passes it to `callback`. Stops early at the batch's
    /// deadline, or at a state for which `cache` is not valid.
    #[inline(always)]
    fn for_each_batch_state<'py>(
        &self,
        cache: &ResultCache,
        states: &Bound<'py, PyList>,
        mut callback: impl FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
    ) -> PyResult<()> {
        let min_timeout = TIMEOUT_PER_CHANGE_CHECK * cache.last_change_check_duration();
        let deadline = Instant::now() + BATCH_TIMEOUT.max(min_timeout);
        for (index, original) in states.iter().enumerate() {
            let state = normalize_state(original.clone())?;
            if !state.is(original) {
                states.set_item(index, &state)?;
            }
            // `run_query` has watched `states[0]`. After a break, the next query resets the cache.
            if index > 0 && !self.watch_state(cache, &state)? {
                break;
            }
            callback(&state)?;
            if index % DEADLINE_CHECK_INTERVAL == DEADLINE_CHECK_INTERVAL - 1
                && Instant::now() > deadline
            {
                break;
            }
        }
        Ok(())
    }
}
