//! Compares replaced objects with their replacements by value.

use pyo3::prelude::*;
use rustc_hash::FxHashSet;

use super::STEPS_PER_OBJECT;
use super::accessor::{Accessor, visit_items};
use super::record::{Changes, ItemLocation, Replacement, are_equal_atoms, is_atom};
use super::snapshot::Snapshot;
use super::type_descriptor::{Equality, TypeDescriptor};
use crate::fallible::{OutOfMemory, try_push};
use crate::python::runtime::poller::Poller;

/// Returns the location of an item whose value has changed. Both the old and the new objects of
/// `changes` must be in `snapshot`.
pub fn find_unequal_item(
    py: Python,
    snapshot: &mut Snapshot,
    changes: Changes,
) -> PyResult<Option<ItemLocation>> {
    if changes.resize_location.is_some() {
        return Ok(changes.resize_location);
    }
    let mut pending = changes.replacements;
    let mut visited = FxHashSet::default();
    let mut poller = Poller::new(py);
    while let Some(Replacement { old, new, location }) = pending.pop() {
        poller.record_steps(STEPS_PER_OBJECT)?;
        let old = old.bind(py);
        let new = new.bind(py);
        if are_equal_atoms(old, new) {
            continue;
        }
        if is_atom(old) || old.get_type_ptr() != new.get_type_ptr() {
            return Ok(Some(location));
        }
        visited.try_reserve(1).map_err(OutOfMemory::from)?;
        if !visited.insert((old.as_ptr(), new.as_ptr())) {
            continue;
        }
        let descriptor = snapshot.resolve_type_descriptor(old)?;
        let may_be_equal = match descriptor.equality {
            Equality::Never => false,
            Equality::ByRepr => old.repr()?.as_any().eq(new.repr()?)?,
            Equality::ByContents => {
                push_item_pairs(snapshot, descriptor, [old, new], location, &mut pending)?
            }
        };
        if !may_be_equal {
            return Ok(Some(location));
        }
    }
    Ok(None)
}

/// Pushes to `pending` each pair of corresponding items of `old` and `new` that are not identical.
/// Returns false if an item has no counterpart.
fn push_item_pairs(
    snapshot: &Snapshot,
    descriptor: TypeDescriptor,
    [old, new]: [&Bound<PyAny>; 2],
    location: ItemLocation,
    pending: &mut Vec<Replacement>,
) -> PyResult<bool> {
    let py = old.py();
    let Some(old_records) = snapshot.records_starting_at(old) else { return Ok(false) };
    let Some(new_records) = snapshot.records_starting_at(new) else { return Ok(false) };
    let mut record_pairs = old_records.iter().zip(new_records);
    for accessor in descriptor.accessors() {
        let referents;
        let (old_items, new_items) = if accessor == Accessor::ImmutableReferents {
            referents = (collect_referents(snapshot, old)?, collect_referents(snapshot, new)?);
            (&referents.0, &referents.1)
        } else if let Some((old_record, new_record)) = record_pairs.next() {
            (&old_record.items, &new_record.items)
        } else {
            return Ok(false);
        };
        if old_items.len() != new_items.len() {
            return Ok(false);
        }
        for (old, new) in old_items.iter().zip(new_items).filter(|(old, new)| !old.is(new)) {
            let pair = Replacement { old: old.clone_ref(py), new: new.clone_ref(py), location };
            try_push(pending, pair)?;
        }
    }
    Ok(true)
}

fn collect_referents(snapshot: &Snapshot, owner: &Bound<PyAny>) -> PyResult<Vec<Py<PyAny>>> {
    let mut items = Vec::new();
    let push_item = |item: Borrowed<PyAny>| try_push(&mut items, item.to_owned().unbind()).is_ok();
    let filter = &snapshot.attribute_filter;
    // SAFETY: `push_item` only takes a reference. If it fails and drops that, `owner` has another.
    let is_complete =
        unsafe { visit_items(Accessor::ImmutableReferents, owner, None, filter, push_item) }?;
    if is_complete { Ok(items) } else { Err(OutOfMemory.into()) }
}
