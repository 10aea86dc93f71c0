//! Scans the objects that are reachable from a game's rules, and records the items of each.

use std::collections::hash_map::Entry;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PySet, PyString};
use pyo3::{PyTraverseError, PyVisit, ffi, intern};
use rustc_hash::{FxHashMap, FxHashSet};

use super::STEPS_PER_OBJECT;
use super::accessor::{Accessor, AttributeFilter, get_attribute_dict, visit_items};
use super::lru_cache::LruCacheWatcher;
use super::record::{Changes, ItemLocation, Name, Record, Replacement, is_atom};
use super::timings::Phase;
use super::type_descriptor::TypeDescriptor;
use super::warnings::{NamedObject, add_memory_error_context};
use crate::fallible::{OutOfMemory, try_push};
use crate::python::callbacks;
use crate::python::runtime::poller::Poller;

/// In `DependencyAnalyzer.attribute_names`, this matches every attribute.
const WILDCARD: &str = "*";

pub struct Snapshot {
    /// A `dependencies.DependencyAnalyzer`, which analyzes bytecode and types.
    pub analyzer: Py<PyAny>,
    pub records: Vec<Record>,
    pub lru_caches: Vec<LruCacheWatcher>,
    pub attribute_filter: AttributeFilter,
    /// The sum of `check_cost` over `records`.
    pub check_cost: usize,
    immutable_item_count: usize,
    visited: VisitedSet,
    /// The indices in `visited` of the queried states, or of their members.
    state_indices: FxHashSet<usize>,
    /// Whether an object that is reachable from a state has `TypeDescriptor::has_partial_eq`.
    pub has_partial_eq_states: bool,
    /// For each scanned object, the index of its first record. The scanned objects are a prefix of
    /// `visited`, and the rest of it is the scan's queue.
    record_offsets: Vec<usize>,
    /// Keyed by the address of the type.
    type_descriptors: FxHashMap<usize, TypeDescriptor>,
}

/// The reached objects, in order of discovery. Strong references prevent the reuse of an address.
#[derive(Default)]
struct VisitedSet {
    objects: Vec<(Py<PyAny>, Name)>,
    indices_by_address: FxHashMap<usize, usize>,
}

impl VisitedSet {
    /// Runs no Python code, and drops only the references that it took.
    #[inline]
    fn insert(
        &mut self,
        object: &Bound<PyAny>,
        name: Option<&Py<PyString>>,
    ) -> Result<(), OutOfMemory> {
        self.indices_by_address.try_reserve(1)?;
        if let Entry::Vacant(entry) = self.indices_by_address.entry(object.as_ptr().addr()) {
            let name = name.map(|name| name.clone_ref(object.py()));
            try_push(&mut self.objects, (object.clone().unbind(), name))?;
            entry.insert(self.objects.len() - 1);
        }
        Ok(())
    }
}

impl Snapshot {
    pub fn new(rules: &Bound<PyAny>) -> PyResult<Self> {
        let py = rules.py();
        let mut snapshot = Self {
            analyzer: callbacks::DEPENDENCY_ANALYZER.call(py, (rules,))?.unbind(),
            records: Vec::new(),
            lru_caches: Vec::new(),
            attribute_filter: AttributeFilter::default(),
            check_cost: 0,
            immutable_item_count: 0,
            visited: VisitedSet::default(),
            state_indices: FxHashSet::default(),
            has_partial_eq_states: false,
            record_offsets: Vec::new(),
            type_descriptors: FxHashMap::default(),
        };
        snapshot.visited.insert(rules, None)?;
        snapshot.scan_reachable(py)?;
        Ok(snapshot)
    }

    /// The approximate number of words of memory that the snapshot keeps alive.
    pub fn size_words(&self) -> usize {
        self.check_cost + self.immutable_item_count
    }

    /// Adds the objects that are reachable from `state`, and returns whether any is new. If a new
    /// object equals an earlier one, a game would treat them as the same, so the pair is added to
    /// `changes` to be compared by content.
    ///
    /// A state with value semantics and no mutable member adds only its type. So the cost of a
    /// change check does not grow with the number of such states.
    pub fn add_state(&mut self, state: &Bound<PyAny>, changes: &mut Changes) -> PyResult<bool> {
        let py = state.py();
        let old_object_count = self.visited.objects.len();
        let mut pending = vec![state.clone()];
        let mut visited_members = FxHashSet::default();
        while let Some(object) = pending.pop() {
            let descriptor = self.resolve_type_descriptor(&object)?;
            self.scan_reachable(py)?; // The type's methods may reference more attributes.
            match self.collect_members_if_all_hashable(&object, descriptor)? {
                None => {
                    self.visited.insert(&object, Some(intern!(py, "state").as_unbound()))?;
                    let index = self.visited.indices_by_address[&object.as_ptr().addr()];
                    self.state_indices.try_reserve(1).map_err(OutOfMemory::from)?;
                    self.state_indices.insert(index);
                }
                Some(members) => {
                    let is_new = |member: &Bound<PyAny>| visited_members.insert(member.as_ptr());
                    pending.extend(members.into_iter().filter(is_new));
                }
            }
        }
        self.scan_reachable(py)?;
        let new_indices = old_object_count..self.visited.objects.len();
        for index in new_indices.clone() {
            self.pair_with_canonical_instance(py, index, changes)?;
        }
        Ok(!new_indices.is_empty())
    }

    /// If the visited object at `index` has a partial `==` and equals an earlier instance, adds the
    /// two to `changes`.
    fn pair_with_canonical_instance(
        &mut self,
        py: Python<'_>,
        index: usize,
        changes: &mut Changes,
    ) -> PyResult<()> {
        let new = self.visited.objects[index].0.clone_ref(py);
        if self.resolve_type_descriptor(new.bind(py))?.has_partial_eq {
            self.has_partial_eq_states = true;
            let old = self.analyzer.call_method1(py, intern!(py, "intern_instance"), (&new,))?;
            if !old.is(&new) {
                let location = ItemLocation::default();
                try_push(&mut changes.replacements, Replacement { old, new, location })?;
            }
        }
        Ok(())
    }

    pub fn states(&self) -> impl Iterator<Item = &Py<PyAny>> {
        self.state_indices.iter().map(|&index| &self.visited.objects[index].0)
    }

    /// Returns the items of `object` that are not atoms, or `None` unless `object` has value
    /// semantics and all of them are hashable.
    fn collect_members_if_all_hashable<'py>(
        &self,
        object: &Bound<'py, PyAny>,
        descriptor: TypeDescriptor,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        if !descriptor.has_value_semantics {
            return Ok(None);
        }
        let has_attributes = descriptor.accessors().any(Accessor::is_for_attributes);
        let attribute_dict = has_attributes.then(|| get_attribute_dict(object)).transpose()?;
        let mut members = Vec::new();
        for accessor in descriptor.accessors() {
            // SAFETY: the closure only compares types and addresses, and takes references.
            unsafe {
                visit_items(accessor, object, None, &self.attribute_filter, |item| {
                    if !is_atom(&item) && !attribute_dict.as_ref().is_some_and(|dict| dict.is(item))
                    {
                        members.push(item.to_owned());
                    }
                    true
                })
            }?;
        }
        Ok(members.iter().all(is_hashable).then_some(members))
    }

    /// Refreshes `records[index]`, and enqueues its new items. Call `scan_reachable` afterwards.
    pub fn refresh_record(
        &mut self,
        py: Python<'_>,
        index: usize,
        changes: &mut Changes,
    ) -> PyResult<()> {
        let record = &mut self.records[index];
        self.check_cost -= record.estimate_check_cost(py);
        let first_new_index =
            record.refresh_items(py, index, &self.attribute_filter, changes).map_err(|error| {
                add_memory_error_context(error, &record.name, record.owner.bind(py))
            })?;
        self.check_cost += record.estimate_check_cost(py);
        for (item_index, item) in record.items.iter().enumerate().skip(first_new_index) {
            if !is_atom(item.bind(py)) {
                self.visited.insert(item.bind(py), record.item_name(py, item_index))?;
            }
        }
        Ok(())
    }

    /// Scans the enqueued objects and everything that is reachable from them, breadth first.
    #[inline]
    pub fn scan_reachable(&mut self, py: Python<'_>) -> PyResult<()> {
        let mut poller = None;
        while let Some((object, name)) = self.visited.objects.get(self.record_offsets.len()) {
            let object = object.bind(py).clone();
            let name = name.as_ref().map(|name| name.clone_ref(py));
            try_push(&mut self.record_offsets, self.records.len())?;
            for accessor in self.resolve_type_descriptor(&object)?.accessors() {
                self.scan_object(accessor, &object, name.as_ref())
                    .map_err(|error| add_memory_error_context(error, &name, &object))?;
            }
            if self.record_offsets.len() == self.visited.objects.len() {
                self.update_attribute_filter(py)?;
            }
            poller.get_or_insert_with(|| Poller::new(py)).record_steps(STEPS_PER_OBJECT)?;
        }
        Ok(())
    }

    /// Enqueues the items that `accessor` selects, and adds a record of them if they can change.
    fn scan_object(
        &mut self,
        accessor: Accessor,
        object: &Bound<PyAny>,
        name: Option<&Py<PyString>>,
    ) -> PyResult<()> {
        let py = object.py();
        match accessor {
            Accessor::Code => self.scan_code(object, name),
            Accessor::ImmutableReferents => {
                let enqueue = |item: Borrowed<PyAny>| {
                    self.immutable_item_count += 1;
                    is_atom(&item) || self.visited.insert(&item, name).is_ok()
                };
                // SAFETY: `enqueue` only compares types and calls `VisitedSet::insert`, which runs
                // no Python code and frees no object.
                let is_complete = unsafe {
                    visit_items(accessor, object, None, &self.attribute_filter, enqueue)
                }?;
                if is_complete { Ok(()) } else { Err(OutOfMemory.into()) }
            }
            _ => {
                let name = name.map(|name| name.clone_ref(py));
                let owner = object.clone().unbind();
                let record = Record { owner, accessor, name, items: Vec::new() };
                self.check_cost += record.estimate_check_cost(py);
                try_push(&mut self.records, record)?;
                self.refresh_record(py, self.records.len() - 1, &mut Changes::default())
            }
        }
    }

    /// Follows each `dependencies.Edge` of a function, class, module or solver.
    fn scan_code(&mut self, code: &Bound<PyAny>, name: Option<&Py<PyString>>) -> PyResult<()> {
        let py = code.py();
        let edges = self.analyzer.bind(py).call_method1(intern!(py, "iter_edges"), (code,))?;
        for edge in edges.try_iter()? {
            let (kind, target, target_name): (PyBackedStr, Bound<PyAny>, Name) = edge?.extract()?;
            let name = target_name.as_ref().or(name);
            match &*kind {
                "value" if is_atom(&target) => {}
                "value" => self.visited.insert(&target, name)?,
                "lru cache" => self.lru_caches.push(LruCacheWatcher::new(&target)?),
                accessor => self.scan_object(Accessor::from_name(accessor)?, &target, name)?,
            }
        }
        Ok(())
    }

    /// Copies the analyzer's attribute names to `attribute_filter`, and refreshes the records that
    /// use it. Code that was scanned later may reference an attribute of an earlier object.
    fn update_attribute_filter(&mut self, py: Python<'_>) -> PyResult<()> {
        let names = self.analyzer.bind(py).getattr(intern!(py, "attribute_names"))?;
        let names = names.cast_into::<PySet>()?;
        let filter = &mut self.attribute_filter;
        if names.len() == filter.name_hashes.len() {
            return Ok(());
        }
        filter.name_hashes = names.iter().map(|name| name.hash()).collect::<PyResult<_>>()?;
        filter.matches_all = names.contains(WILDCARD)?;
        for index in 0..self.records.len() {
            if self.records[index].accessor == Accessor::FilteredAttributes {
                self.refresh_record(py, index, &mut Changes::default())?;
            }
        }
        Ok(())
    }

    /// Returns the descriptor for the type of `instance`. A new type is analyzed and enqueued.
    #[inline]
    pub fn resolve_type_descriptor(&mut self, instance: &Bound<PyAny>) -> PyResult<TypeDescriptor> {
        let get_cached = || self.type_descriptors.get(&instance.get_type_ptr().addr()).copied();
        let descriptor = TypeDescriptor::from_builtin(instance).or_else(get_cached);
        descriptor.map_or_else(|| self.register_type(instance), Ok)
    }

    #[cold]
    fn register_type(&mut self, instance: &Bound<PyAny>) -> PyResult<TypeDescriptor> {
        let py = instance.py();
        let analyzer = self.analyzer.bind(py);
        let descriptor = TypeDescriptor::from_python(
            &analyzer.call_method1(intern!(py, "describe_type"), (instance,))?,
        )?;
        self.visited.insert(&instance.get_type(), None)?;
        self.type_descriptors.insert(instance.get_type_ptr().addr(), descriptor);
        Ok(descriptor)
    }

    /// The suffix of `records` that starts with those of `object`, or `None` if it was not scanned.
    pub fn records_starting_at(&self, object: &Bound<PyAny>) -> Option<&[Record]> {
        let index = *self.visited.indices_by_address.get(&object.as_ptr().addr())?;
        self.records.get(*self.record_offsets.get(index)?..)
    }

    /// Returns the largest object under the name with the highest total cost in `phase`. Only a
    /// scan reads tuples and frozensets.
    pub fn find_largest_object(&self, py: Python<'_>, phase: Phase) -> Option<NamedObject> {
        let is_immutable = |object| {
            TypeDescriptor::from_builtin(object)
                .is_some_and(|descriptor| descriptor.has_value_semantics)
        };
        let immutable_costs = (self.visited.objects.iter())
            .filter(|(object, _)| phase == Phase::Scan && is_immutable(object.bind(py)))
            .map(|(object, name)| (name, object, object.bind(py).len().unwrap_or(0)));
        let record_costs = self
            .records
            .iter()
            .map(|record| (&record.name, &record.owner, record.estimate_check_cost(py)));
        let costs = record_costs.chain(immutable_costs);
        let to_key = |name: &Name| name.as_ref().map(Py::as_ptr);
        let mut totals_by_name = FxHashMap::<_, usize>::default();
        for (name, _, cost) in costs.clone() {
            *totals_by_name.entry(to_key(name)).or_default() += cost;
        }
        let (name, object, _) =
            costs.max_by_key(|&(name, _, cost)| (totals_by_name[&to_key(name)], cost))?;
        Some((name.as_ref().map(|name| name.clone_ref(py)), object.clone_ref(py)))
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.analyzer)?;
        for record in &self.records {
            visit.call(&record.owner)?;
            record.items.iter().try_for_each(|item| visit.call(item))?;
        }
        self.lru_caches.iter().try_for_each(|cache| cache.traverse(visit))?;
        self.visited.objects.iter().try_for_each(|(object, _)| visit.call(object))
    }
}

/// Reads the `tp_hash` slot, because looking up `__hash__` could run a descriptor.
fn is_hashable(object: &Bound<PyAny>) -> bool {
    let not_implemented: ffi::hashfunc = ffi::PyObject_HashNotImplemented;
    // SAFETY: the type of a live object is live.
    let hash = unsafe { (*object.get_type_ptr()).tp_hash };
    hash.is_some_and(|hash| !std::ptr::fn_addr_eq(hash, not_implemented))
}
