//! The limit on the work of a search, counted in steps.

use std::collections::TryReserveError;

/// Interval at which `Budget::consume` checks `max_steps` and calls `poll`.
const STEPS_PER_POLL: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum SearchError {
    BudgetExhausted,
    Interrupted,
    OutOfMemory,
}

impl From<TryReserveError> for SearchError {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

pub struct Budget<'a> {
    pub used_steps: u64,
    pub max_steps: u64,
    /// Called periodically with `used_steps`. Returns false to interrupt the search.
    pub poll: &'a mut dyn FnMut(u64) -> bool,
}

impl Budget<'_> {
    #[inline]
    pub(super) fn consume(&mut self, steps: u64) -> Result<(), SearchError> {
        let previous_steps = self.used_steps;
        self.used_steps += steps;
        if previous_steps / STEPS_PER_POLL == self.used_steps / STEPS_PER_POLL {
            Ok(())
        } else if self.used_steps > self.max_steps {
            Err(SearchError::BudgetExhausted)
        } else {
            (self.poll)(self.used_steps).ok_or(SearchError::Interrupted)
        }
    }
}
