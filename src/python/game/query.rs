//! A query checks the rules' dependencies for changes on entry. If it called a rule, it updates the
//! watcher's baseline on exit.
//!
//! Nested queries, including those that a rule makes on its own game, skip the change check:
//! control has not returned to the user's program since the outer query's check.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::result_cache::{ResultCache, ReusableWatcher};
use super::rules::Rules;
use super::solver::Solver;
use super::states::is_builtin_value;
use super::sum::get_components;
use crate::fallible::try_push;
use crate::python::runtime::finalization::install_finalization_guard;
use crate::python::watch::Watcher;

/// The queries in progress on one thread.
#[derive(Default)]
struct QueryStack {
    /// The caches that these queries have checked or created, outermost first.
    checked_caches: RefCell<Vec<Arc<ResultCache>>>,
    /// Whether the caller of the next query is this package's code, as opposed to the user's.
    /// If so, the baseline update is deferred to the end of the enclosing scope.
    is_internal_caller: Cell<bool>,
}

thread_local!(static QUERY_STACK: QueryStack = QueryStack::default());

/// Return function(*arguments). The queries that it makes share one change check per game.
/// function must not run the user's code except through those queries.
#[pyfunction]
#[pyo3(signature = (function, *arguments))]
pub fn run_in_query_scope<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    with_query_scope(function.py(), true, |_| function.call1(arguments))
}

/// Runs `callback` in a new scope. `is_internal` says whether the queries nested in that scope come
/// from this package's code.
#[inline(always)]
fn with_query_scope<T>(
    py: Python<'_>,
    is_internal: bool,
    callback: impl FnOnce(&QueryStack) -> PyResult<T>,
) -> PyResult<T> {
    install_finalization_guard();
    QUERY_STACK.with(|stack| {
        let outer_count = stack.checked_caches.borrow().len();
        let is_internal_caller = stack.is_internal_caller.replace(is_internal);
        let result = callback(stack);
        let exit_result =
            if is_internal_caller { Ok(()) } else { stack.exit_scope(py, outer_count) };
        stack.is_internal_caller.set(is_internal_caller);
        exit_result.and(result)
    })
}

impl QueryStack {
    #[inline(always)]
    fn has_checked(&self, cache: &Arc<ResultCache>) -> bool {
        self.checked_caches.borrow().iter().any(|checked| Arc::ptr_eq(checked, cache))
    }

    /// Pops all but the first `outer_count` caches, and updates the baseline of each.
    #[inline(always)]
    fn exit_scope(&self, py: Python<'_>, outer_count: usize) -> PyResult<()> {
        let mut result = Ok(());
        while let Some(cache) = self.pop_above(outer_count) {
            result = result.and_then(|()| cache.try_accept_rule_changes(py));
        }
        result
    }

    #[inline(always)]
    fn pop_above(&self, outer_count: usize) -> Option<Arc<ResultCache>> {
        let mut caches = self.checked_caches.borrow_mut();
        if caches.len() > outer_count { caches.pop() } else { None }
    }
}

impl Solver {
    /// Runs `callback` with a cache that is valid for `state` and the rules' current dependencies.
    #[inline(always)]
    pub(super) fn run_query<T>(
        &self,
        state: &Bound<PyAny>,
        callback: impl FnOnce(&Arc<ResultCache>) -> PyResult<T>,
    ) -> PyResult<T> {
        // A sum solver's rule is this package's code.
        with_query_scope(state.py(), self.is_sum_solver, |stack| {
            let mut cache = self.ensure_valid_cache(state, stack)?;
            if !self.watch_state(&cache, state)? {
                cache = self.reset_cache(state.py(), None)?;
                stack.checked_caches.borrow_mut().push(cache.clone());
                self.watch_state(&cache, state)?;
            }
            self.invalidation_stats.time_search(|| callback(&cache))
        })
    }

    /// Watches `state`, since a state such as a graph node is also data that the rules read.
    /// Returns false if `cache` may not be valid for it.
    #[inline]
    pub(super) fn watch_state(&self, cache: &ResultCache, state: &Bound<PyAny>) -> PyResult<bool> {
        if !self.is_watched || is_builtin_value(state) {
            return Ok(true);
        }
        if !self.is_sum_solver {
            return cache.watch_state(state);
        }
        let mut watched_components = Vec::new();
        for component in get_components(state) {
            if self.watched.bind(state.py()).contains(component.get_item(0)?)? {
                try_push(&mut watched_components, component)?;
            }
        }
        cache.watch_state(PyTuple::new(state.py(), watched_components)?.as_any())
    }

    #[inline]
    fn ensure_valid_cache(
        &self,
        state: &Bound<PyAny>,
        stack: &QueryStack,
    ) -> PyResult<Arc<ResultCache>> {
        let py = state.py();
        let existing = self.cache.lock(py).clone().filter(|cache| !cache.has_expired_epoch());
        let mut reusable_watcher = None;
        let cache = match existing {
            Some(cache) if stack.has_checked(&cache) => return Ok(cache),
            Some(cache)
                if cache.revalidate(py, &self.invalidation_stats, &mut reusable_watcher)? =>
            {
                cache
            }
            _ => self.reset_cache(py, reusable_watcher)?,
        };
        stack.checked_caches.borrow_mut().push(cache.clone());
        Ok(cache)
    }

    #[cold]
    fn reset_cache(
        &self,
        py: Python<'_>,
        reusable_watcher: ReusableWatcher,
    ) -> PyResult<Arc<ResultCache>> {
        let rules = Rules::prepare(py, self)?;
        let scan = || Watcher::new(self.watched.bind(py), None).map(Box::new);
        let watcher = match reusable_watcher {
            Some(watcher) => watcher,
            None => self.invalidation_stats.time_search(scan)?,
        };
        let cache = Arc::new(ResultCache::new(py, rules, watcher, self.create_table())?);
        let _dropped_when_unlocked = self.cache.lock(py).replace(cache.clone());
        Ok(cache)
    }
}
