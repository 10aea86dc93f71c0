//! Detects `cache_clear()` on a `functools.lru_cache` function. New entries are not a change.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, intern};

use super::accessor::visit_dict_entries;
use crate::python::runtime::gc::get_reference_count;
use crate::python::runtime::gil_mutex::GilMutex;

/// The references to the first result from the cache, from `first_result`, and from a local
/// variable of `check_cleared`.
const INTERNAL_REFERENCE_COUNT: isize = 3;

pub struct LruCacheWatcher {
    pub function: Py<PyAny>,
    /// The cache's dict, or Python's `None` if the cache evicts entries.
    results: Py<PyAny>,
    hit_count: AtomicU64,
    miss_count: AtomicU64,
    /// Detects a cache that was cleared, and then used until it exceeded its old counts.
    first_result: GilMutex<Option<Py<PyAny>>>,
}

impl LruCacheWatcher {
    pub fn new(function_and_results: &Bound<PyAny>) -> PyResult<Self> {
        let (function, results) = function_and_results.extract()?;
        let watcher = Self {
            function,
            results,
            hit_count: AtomicU64::new(0),
            miss_count: AtomicU64::new(0),
            first_result: GilMutex::new(None),
        };
        watcher.check_cleared(function_and_results.py())?;
        Ok(watcher)
    }

    /// Returns whether the cache was cleared since the previous call.
    pub fn check_cleared(&self, py: Python<'_>) -> PyResult<bool> {
        let mut first = None;
        // SAFETY: the closure runs at most once. It takes a reference, and overwrites only `None`.
        unsafe {
            visit_dict_entries(self.results.bind(py), |_, result| {
                first = Some(result.to_owned());
                false
            })
        };
        let new_first = first.clone().map(Bound::unbind);
        let old_first = std::mem::replace(&mut *self.first_result.lock(py), new_first);
        let is_first_replaced =
            old_first.is_some_and(|old| !first.as_ref().is_some_and(|first| first.is(old)));
        // Without another reference to `first`, the function cannot return the same object again,
        // so identity is sufficient.
        if first.is_some_and(|first| get_reference_count(&first) <= INTERNAL_REFERENCE_COUNT) {
            return Ok(is_first_replaced);
        }
        Ok(self.check_counts_decreased(py)? || is_first_replaced)
    }

    /// Stores the counts of `cache_info()`, and returns whether either has decreased.
    fn check_counts_decreased(&self, py: Python<'_>) -> PyResult<bool> {
        let info = self.function.bind(py).call_method0(intern!(py, "cache_info"))?;
        let (hit_count, miss_count, _, _): (u64, u64, Bound<PyAny>, Bound<PyAny>) =
            info.extract()?;
        let has_fewer_hits = self.hit_count.swap(hit_count, Relaxed) > hit_count;
        let has_fewer_misses = self.miss_count.swap(miss_count, Relaxed) > miss_count;
        Ok(has_fewer_hits || has_fewer_misses)
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.function)?;
        visit.call(&self.results)?;
        self.first_result.try_lock(visit).map_or(Ok(()), |first| visit.call(&*first))
    }
}
