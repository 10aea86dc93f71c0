//! Detects changes to a game's dependencies: the objects that are reachable from its rules.
//!
//! The initial scan records the items of every reachable mutable object. A change check compares
//! item pointers. Only the records that differ are read again and compared by value.

mod accessor;
mod array;
mod equality;
mod lru_cache;
mod record;
mod snapshot;
mod timings;
mod type_descriptor;
mod warnings;

pub use record::is_atom;
pub use warnings::{InvalidationStats, reset_watch_overhead, start_case};

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, intern};

use crate::fallible::try_push;
use crate::python::callbacks;
use accessor::Accessor;
use equality::find_unequal_item;
use record::Changes;
use snapshot::Snapshot;
use timings::{Phase, TIMING_THRESHOLD, Timings};
use warnings::NamedObject;

/// If more states than this have added dependencies, most are probably from finished cases.
const MAX_RETAINED_STATES: usize = 8;
/// Growth of the snapshot, in words of memory, that never triggers compaction by size.
const SIZE_SLACK_WORDS: usize = 100_000;
/// A watcher whose scan took no longer than this is rebuilt instead of reused.
const REUSE_THRESHOLD: Duration = Duration::from_micros(200);
/// The `Poller` steps for scanning or comparing one object.
const STEPS_PER_OBJECT: usize = 4;

pub struct Watcher {
    rules: Py<PyAny>,
    /// The number of states that added an object to the snapshot.
    state_count: usize,
    snapshot: Snapshot,
    initial_record_count: usize,
    initial_size_words: usize,
    pub timings: Timings,
}

impl Watcher {
    /// Scans `rules` and the states of `previous`. Objects that are now unreachable are omitted.
    pub fn new(rules: &Bound<PyAny>, previous: Option<&Self>) -> PyResult<Self> {
        let start = Instant::now();
        let mut snapshot = Snapshot::new(rules)?;
        for state in previous.iter().flat_map(|previous| previous.snapshot.states()) {
            snapshot.add_state(state.bind(rules.py()), &mut Changes::default())?;
        }
        let timings = Timings::from_scan_start(start);
        record_snapshot_overhead(rules.py(), &snapshot, timings.scan, Phase::Scan)?;
        Ok(Self {
            rules: rules.clone().unbind(),
            state_count: previous.map_or(0, |previous| previous.state_count),
            initial_record_count: snapshot.records.len(),
            initial_size_words: snapshot.size_words(),
            timings,
            snapshot,
        })
    }

    /// Starts to watch the objects that are reachable from `state`. Returns false if cached results
    /// may be invalid for `state`.
    pub fn add_state(&mut self, state: &Bound<PyAny>) -> PyResult<bool> {
        let start = Instant::now();
        let mut changes = Changes::default();
        if self.snapshot.add_state(state, &mut changes)? {
            self.state_count += 1;
            record_snapshot_overhead(state.py(), &self.snapshot, start.elapsed(), Phase::Scan)?;
        }
        Ok(find_unequal_item(state.py(), &mut self.snapshot, changes)?.is_none())
    }

    /// Returns a reachable `lru_cache` function that was cleared since the previous call.
    #[inline]
    pub fn find_cleared_lru_cache(&self, py: Python<'_>) -> PyResult<Option<NamedObject>> {
        let mut cleared = None;
        for cache in &self.snapshot.lru_caches {
            if cache.check_cleared(py)? {
                cleared = Some((None, cache.function.clone_ref(py)));
            }
        }
        Ok(cleared)
    }

    /// Returns the indices of the records whose items are not identical to the live object's.
    #[inline]
    pub fn find_changed_records(&self, py: Python<'_>) -> PyResult<Vec<usize>> {
        let snapshot = &self.snapshot;
        let start = (snapshot.check_cost > TIMING_THRESHOLD).then(Instant::now);
        let mut changed_indices = Vec::new();
        for (index, record) in snapshot.records.iter().enumerate() {
            if !record.is_unchanged(py, &snapshot.attribute_filter)? {
                try_push(&mut changed_indices, index)?;
            }
        }
        if let Some(start) = start {
            let elapsed = start.elapsed();
            self.timings.record_check(elapsed);
            record_snapshot_overhead(py, snapshot, elapsed, Phase::Check)?;
        }
        Ok(changed_indices)
    }

    /// Refreshes the records at `changed_indices`, and returns an object whose value has changed.
    pub fn find_changed_value(
        &mut self,
        py: Python<'_>,
        changed_indices: &[usize],
    ) -> PyResult<Option<NamedObject>> {
        let changes = self.refresh_records(py, changed_indices)?;
        Ok(find_unequal_item(py, &mut self.snapshot, changes)?.map(|location| {
            let record = &self.snapshot.records[location.record_index];
            // Attribute names and values alternate, and each value has an odd index.
            let value_index = location.item_index | 1;
            let name = record.item_name(py, value_index).map(|name| name.clone_ref(py));
            (name, record.owner.clone_ref(py))
        }))
    }

    /// Accepts the changes that the rules made while they ran, by refreshing the records at
    /// `changed_indices`. Returns false instead if one is a variable that the rules never assign,
    /// because another thread must have set it.
    pub fn try_accept_rule_changes(
        &mut self,
        py: Python<'_>,
        changed_indices: &[usize],
    ) -> PyResult<bool> {
        let assigned = self.snapshot.analyzer.bind(py).getattr(intern!(py, "assigned_names"))?;
        for record in changed_indices.iter().filter_map(|&index| self.snapshot.records.get(index)) {
            let is_variable = matches!(record.accessor, Accessor::Global | Accessor::Cell);
            if is_variable && !assigned.contains(&record.name)? {
                return Ok(false);
            }
        }
        self.refresh_records(py, changed_indices)?;
        Ok(true)
    }

    fn refresh_records(&mut self, py: Python<'_>, indices: &[usize]) -> PyResult<Changes> {
        let mut changes = Changes::default();
        // Another thread may have compacted the snapshot since `indices` was computed.
        let record_count = self.snapshot.records.len();
        for &index in indices.iter().filter(|&&index| index < record_count) {
            self.snapshot.refresh_record(py, index, &mut changes)?;
        }
        self.snapshot.scan_reachable(py)?;
        Ok(changes)
    }

    /// Whether this watcher is valid for a new result cache after the records at `changed_indices`
    /// have changed, and would save a slow scan.
    pub fn should_reuse(&self, changed_indices: &[usize]) -> bool {
        let mut records =
            changed_indices.iter().filter_map(|&index| self.snapshot.records.get(index));
        let has_same_code = records.all(|record| record.accessor != Accessor::Function);
        // Instances that are equal under `==` are compared by content only when first visited, and
        // their contents may now differ.
        let is_sound = has_same_code && !self.snapshot.has_partial_eq_states;
        is_sound && self.can_retain_states() && self.timings.scan > REUSE_THRESHOLD
    }

    /// Whether the snapshot has grown enough to rebuild it. Objects that have become unreachable
    /// are watched until then.
    #[inline]
    pub fn needs_compaction(&self) -> bool {
        let has_doubled = self.snapshot.records.len() > 2 * self.initial_record_count;
        if !self.can_retain_states() {
            return has_doubled && self.timings.is_dominated_by_checks();
        }
        (has_doubled && self.timings.all_checks.get() > self.timings.scan)
            || self.snapshot.size_words() > 2 * self.initial_size_words + SIZE_SLACK_WORDS
    }

    /// Returns an equivalent watcher without the unreachable objects, or `None` if it has too many
    /// states, so that only invalidating the result cache can shrink it.
    pub fn to_compacted(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        self.can_retain_states().then(|| Self::new(self.rules.bind(py), Some(self))).transpose()
    }

    fn can_retain_states(&self) -> bool {
        self.state_count <= MAX_RETAINED_STATES
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.rules)?;
        self.snapshot.traverse(visit)
    }
}

/// If `snapshot` is large, adds `elapsed` to the overhead, and prints a warning when one is due.
fn record_snapshot_overhead(
    py: Python<'_>,
    snapshot: &Snapshot,
    elapsed: Duration,
    phase: Phase,
) -> PyResult<()> {
    if snapshot.size_words() > TIMING_THRESHOLD
        && warnings::record_overhead(py, elapsed)
        && let Some(largest) = snapshot.find_largest_object(py, phase)
    {
        callbacks::WARN_LARGE_DATA.call(py, largest)?;
    }
    Ok(())
}
