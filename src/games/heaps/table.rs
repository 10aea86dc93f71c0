//! A table of one value per heap size, which grows within a step limit until a period is proved.

use std::collections::TryReserveError;

use crate::limits::MAX_TABLED_N;
use crate::period::{Period, find_suffix_repeat};

/// One call of `Table::grow_toward` returns after about this many steps, so the caller can poll.
const STEPS_PER_CALL: u64 = 1 << 18;

/// The reason that a table cannot grow.
#[derive(Debug, PartialEq)]
pub enum TableError {
    /// The table has used `max_steps`.
    StepLimit,
    /// The table holds every heap up to `MAX_TABLED_N`.
    HeapLimit,
    /// A Grundy value could exceed `u16::MAX`.
    ValueOverflow,
    OutOfMemory,
}

impl From<TryReserveError> for TableError {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// The values of the heaps in `0..heap_count()`, computed in ascending order.
pub trait ValueSequence {
    fn heap_count(&self) -> usize;
    fn get(&self, heap: usize) -> u32;
    /// Computes the values of one or more further heaps, and returns the number of steps taken.
    /// A step examines one move, or one vector of moves. The count is the same on every processor.
    fn append_values(&mut self) -> Result<u64, TableError>;
    /// A suffix of this length proves a period if it also occurs earlier, excluding heap 0.
    fn min_repeated_suffix_length(&self) -> usize;
}

pub struct Table<S: ?Sized> {
    /// The minimal period, once it is proved.
    pub period: Option<Period>,
    step_count: u64,
    heap_count_at_last_search: usize,
    step_count_at_last_search: u64,
    pub values: S,
}

impl<S> Table<S> {
    pub fn new(values: S) -> Self {
        Self {
            period: None,
            step_count: 0,
            heap_count_at_last_search: 0,
            step_count_at_last_search: 0,
            values,
        }
    }
}

impl<S: ValueSequence + ?Sized> Table<S> {
    /// Returns the value of `heap` if it is stored or follows from the period.
    #[inline]
    pub fn get(&self, heap: u64) -> Option<u32> {
        if heap < self.values.heap_count() as u64 {
            return Some(self.values.get(heap as usize));
        }
        let Period { preperiod, length } = self.period?;
        let offset = (heap - preperiod as u64) % length as u64;
        Some(self.values.get(preperiod + offset as usize))
    }

    /// Grows the table until `get(heap)` has a value, or for `STEPS_PER_CALL` steps.
    /// The result does not depend on how the work is divided between calls.
    pub fn grow_toward(&mut self, heap: u64, max_steps: u64) -> Result<(), TableError> {
        let call_step_limit = self.step_count + STEPS_PER_CALL;
        while self.period.is_none()
            && self.values.heap_count() as u64 <= heap
            && self.step_count < call_step_limit
        {
            if self.step_count >= max_steps {
                return Err(TableError::StepLimit);
            }
            let heap_count = self.values.heap_count();
            let is_full = heap_count as u64 > MAX_TABLED_N;
            // Period searches are spaced so that they take a small fraction of the total time.
            let is_search_due = heap_count >= 4 * self.heap_count_at_last_search
                || self.step_count - self.step_count_at_last_search >= 64 * heap_count as u64;
            if heap_count > self.heap_count_at_last_search && (is_search_due || is_full) {
                self.period = self.find_period();
                self.heap_count_at_last_search = heap_count;
                self.step_count_at_last_search = self.step_count;
            } else if is_full {
                return Err(TableError::HeapLimit);
            } else {
                self.step_count += self.values.append_values()?;
            }
        }
        Ok(())
    }

    /// Returns the minimal period, if the stored values prove one. `values` must not be empty.
    fn find_period(&self) -> Option<Period> {
        let values = &self.values;
        let heap_count = values.heap_count();
        let proof_length = values.min_repeated_suffix_length();
        let length =
            find_suffix_repeat(|index| values.get(index + 1), heap_count - 1, proof_length)?;
        let last_mismatch =
            (0..heap_count - length).rfind(|&heap| values.get(heap) != values.get(heap + length));
        Some(Period { preperiod: last_mismatch.map_or(0, |heap| heap + 1), length })
    }
}
