//! A game's cached results, and their invalidation.
//!
//! A cache becomes stale when `invalidate_all_caches` is called, or when the value of any object
//! reachable from the rules changes.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{OnceLock, RwLock};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PySet;
use pyo3::{PyTraverseError, PyVisit};

use super::State;
use super::rules::Rules;
use crate::python::runtime::gil_mutex::GilMutex;
use crate::python::watch::{InvalidationStats, Watcher, start_case};
use crate::solver::TranspositionTable;

/// The watcher of a stale cache, if the next cache can reuse it.
pub type ReusableWatcher = Option<Box<Watcher>>;

static EPOCH: AtomicU64 = AtomicU64::new(0);

/// Make every game, in every thread, reset its cache at its next query.
#[pyfunction]
pub fn invalidate_all_caches() {
    EPOCH.fetch_add(1, Relaxed);
    start_case();
}

pub struct ResultCache {
    /// The value of `EPOCH` when this cache was created.
    epoch: u64,
    is_stale: AtomicBool,
    /// Python code runs while this lock is held, so never block on it. If it is unavailable or
    /// holds `None`, the state of the rules' dependencies is unknown.
    watcher: RwLock<Option<Box<Watcher>>>,
    has_called_rules: AtomicBool,
    /// The functions from which the cached results are computed.
    pub rules: Rules,
    /// Whether the rules' iterators are safe to suspend.
    pub is_pure: OnceLock<bool>,
    /// Each `(state, whether Bob's rule is next)` whose length search raised `LimitError`.
    pub failed_length_queries: Py<PySet>,
    /// Must be unlocked while Python code runs, which includes comparing or dropping a state.
    pub table: GilMutex<TranspositionTable<State>>,
}

impl ResultCache {
    pub fn new(
        py: Python<'_>,
        rules: Rules,
        watcher: Box<Watcher>,
        table: TranspositionTable<State>,
    ) -> PyResult<Self> {
        Ok(Self {
            epoch: EPOCH.load(Relaxed),
            is_stale: AtomicBool::new(false),
            watcher: RwLock::new(Some(watcher)),
            has_called_rules: AtomicBool::new(false),
            rules,
            is_pure: OnceLock::new(),
            failed_length_queries: PySet::empty(py)?.unbind(),
            table: GilMutex::new(table),
        })
    }

    #[inline]
    pub fn has_expired_epoch(&self) -> bool {
        self.epoch != EPOCH.load(Relaxed)
    }

    /// Runs a change check, and returns whether the cache is still valid. If a dependency has
    /// changed, may move the watcher to `reusable_watcher`.
    #[inline]
    pub fn revalidate(
        &self,
        py: Python,
        stats: &InvalidationStats,
        reusable_watcher: &mut ReusableWatcher,
    ) -> PyResult<bool> {
        let is_unchanged = self.check_dependencies_unchanged(py, stats, reusable_watcher);
        if !matches!(is_unchanged, Ok(true)) {
            self.is_stale.store(true, Relaxed);
        }
        is_unchanged.map(|_| !self.is_stale.load(Relaxed))
    }

    #[inline]
    fn check_dependencies_unchanged(
        &self,
        py: Python<'_>,
        stats: &InvalidationStats,
        reusable_watcher: &mut ReusableWatcher,
    ) -> PyResult<bool> {
        let Ok(guard) = self.watcher.try_read() else { return Ok(false) };
        let Some(watcher) = &*guard else { return Ok(false) };
        if let Some(lru_cache) = watcher.find_cleared_lru_cache(py)? {
            return stats.record_invalidation(py, lru_cache).map(|()| false);
        }
        let changed_indices = watcher.find_changed_records(py)?;
        if changed_indices.is_empty() && !watcher.needs_compaction() {
            return Ok(true);
        }
        drop(guard);
        self.update_watcher(|mut watcher| {
            if let Some(changed_object) = watcher.find_changed_value(py, &changed_indices)? {
                stats.record_invalidation(py, changed_object)?;
                let is_reusable =
                    watcher.should_reuse(&changed_indices) && !watcher.needs_compaction();
                *reusable_watcher = is_reusable.then_some(watcher);
                return Ok(None);
            }
            if watcher.needs_compaction() {
                return Ok(watcher.to_compacted(py)?.map(Box::new));
            }
            Ok(Some(watcher))
        })
    }

    #[inline]
    pub fn record_rule_call(&self) {
        self.has_called_rules.store(true, Relaxed);
    }

    /// Call at the end of a query, to accept the mutations that the rules made during it. If the
    /// watcher is unavailable, the next change check reports them as changes.
    #[inline]
    pub fn try_accept_rule_changes(&self, py: Python<'_>) -> PyResult<()> {
        if !self.has_called_rules.load(Relaxed) {
            return Ok(());
        }
        self.has_called_rules.store(false, Relaxed);
        let Ok(guard) = self.watcher.try_read() else { return Ok(()) };
        let Some(watcher) = &*guard else { return Ok(()) };
        watcher.find_cleared_lru_cache(py)?;
        let changed_indices = watcher.find_changed_records(py)?;
        drop(guard);
        if !changed_indices.is_empty() {
            self.update_watcher(|mut watcher| {
                Ok(watcher.try_accept_rule_changes(py, &changed_indices)?.then_some(watcher))
            })?;
        }
        Ok(())
    }

    /// Adds `state` to the watched objects. Returns false if the cache may not be valid for it.
    pub fn watch_state(&self, state: &Bound<PyAny>) -> PyResult<bool> {
        self.update_watcher(|mut watcher| Ok(watcher.add_state(state)?.then_some(watcher)))
    }

    /// Replaces the watcher with the result of `update`. Returns false if that is `None` or the
    /// lock is unavailable; the cache is then stale.
    #[inline(never)]
    fn update_watcher(
        &self,
        update: impl FnOnce(Box<Watcher>) -> PyResult<Option<Box<Watcher>>>,
    ) -> PyResult<bool> {
        let Ok(mut guard) = self.watcher.try_write() else {
            self.is_stale.store(true, Relaxed);
            return Ok(false);
        };
        *guard = guard.take().map(update).transpose()?.flatten();
        Ok(guard.is_some())
    }

    pub fn last_change_check_duration(&self) -> Duration {
        let Ok(guard) = self.watcher.try_read() else { return Duration::ZERO };
        guard.as_ref().map_or(Duration::ZERO, |watcher| watcher.timings.last_check.get())
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.failed_length_queries)?;
        visit.call(&self.rules.moves)?;
        visit.call(&self.rules.bob_moves)?;
        visit.call(&self.rules.over)?;
        // Omitting references is safe for the garbage collector. Blocking on a lock is not.
        if let Ok(guard) = self.watcher.try_read() {
            guard.iter().try_for_each(|watcher| watcher.traverse(visit))?;
        }
        let Some(table) = self.table.try_lock(visit) else { return Ok(()) };
        table.states().try_for_each(|state| visit.call(state))
    }
}
