//! Decides when to warn the user that change detection is what makes a program slow.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use super::record::Name;
use super::timings::AtomicDuration;
use crate::python::callbacks;
use crate::python::runtime::gil_mutex::GilMutex;

/// The overhead that must accumulate before a warning.
const WARNING_THRESHOLD: Duration = Duration::from_millis(1500);
/// A warning also requires the overhead to exceed the elapsed time divided by this.
const ELAPSED_TIME_DIVISOR: u32 = 3;
/// So many invalidations in one case are not overhead: a parameter sweep may need them.
const MAX_EXPECTED_INVALIDATIONS: u64 = 300;

/// The start of the current measurement, and the overhead since then. It is the total for all
/// games, because many may share their dependencies.
static OVERHEAD: GilMutex<Option<(Instant, Duration)>> = GilMutex::new(None);
static CURRENT_CASE_ID: AtomicU64 = AtomicU64::new(0);

/// An object, with its name in the user's code.
pub type NamedObject = (Name, Py<PyAny>);

/// Discard the accumulated overhead, so that it does not count against the next notebook cell.
#[pyfunction]
pub fn reset_watch_overhead(py: Python<'_>) {
    *OVERHEAD.lock(py) = None;
}

/// Reset every game's invalidation count. Each case of a table, a check or an export may have its
/// own moves, and so need its own search.
#[pyfunction]
pub fn start_case() {
    CURRENT_CASE_ID.fetch_add(1, Relaxed);
}

/// Adds `duration` to the overhead, and returns whether a warning is due.
pub fn record_overhead(py: Python<'_>, duration: Duration) -> bool {
    let mut overhead = OVERHEAD.lock(py);
    let (start, total) = overhead.get_or_insert_with(|| (Instant::now(), Duration::ZERO));
    *total += duration;
    let is_significant = ELAPSED_TIME_DIVISOR * *total > start.elapsed();
    overhead.take_if(|(_, total)| *total >= WARNING_THRESHOLD).is_some() && is_significant
}

/// Replaces a `MemoryError` with one that names `object` and has a hint. Returns any other `error`.
#[cold]
pub fn add_memory_error_context(error: PyErr, name: &Name, object: &Bound<PyAny>) -> PyErr {
    let py = object.py();
    if !error.is_instance_of::<PyMemoryError>(py) {
        return error;
    }
    callbacks::RAISE_DATA_TOO_LARGE.call(py, (name, object)).err().unwrap_or(error)
}

/// How often a game's result cache was invalidated in one case, and the search time since the last
/// invalidation.
#[derive(Default)]
pub struct InvalidationStats {
    count: AtomicU64,
    case_id: AtomicU64,
    search_time: AtomicDuration,
}

impl InvalidationStats {
    /// Calls `search`, and measures it if `count` exceeds `MAX_EXPECTED_INVALIDATIONS`.
    #[inline(always)]
    pub fn time_search<T>(&self, search: impl FnOnce() -> T) -> T {
        let start = (self.count.load(Relaxed) > MAX_EXPECTED_INVALIDATIONS).then(Instant::now);
        let result = search();
        if let Some(start) = start {
            self.search_time.add(start.elapsed());
        }
        result
    }

    /// Counts an invalidation that a change to `cause` requires, and warns if they are frequent.
    pub fn record_invalidation(&self, py: Python<'_>, cause: NamedObject) -> PyResult<()> {
        let search_time = self.search_time.replace(Duration::ZERO);
        let case_id = CURRENT_CASE_ID.load(Relaxed);
        if self.case_id.swap(case_id, Relaxed) != case_id {
            self.count.store(0, Relaxed);
        }
        let previous_count = self.count.fetch_add(1, Relaxed);
        if previous_count > MAX_EXPECTED_INVALIDATIONS && record_overhead(py, search_time) {
            callbacks::WARN_FREQUENT_INVALIDATION.call(py, cause)?;
        }
        Ok(())
    }
}
