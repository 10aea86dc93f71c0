//! The items that one object contained when it was last read.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyString};

use super::accessor::{Accessor, AttributeFilter, pickle_state, visit_items, with_list_items};
use super::array::is_array_unchanged;
use super::warnings::add_memory_error_context;
use crate::fallible::{OutOfMemory, try_push};

/// The `check_cost` of a record with no items.
const BASE_CHECK_COST: usize = 16;

/// The name in the user's code of an object, or of the nearest object that it is reachable from.
pub type Name = Option<Py<PyString>>;

pub struct Record {
    pub owner: Py<PyAny>,
    pub accessor: Accessor,
    pub name: Name,
    /// Strong references, so that an equal address implies the same object.
    pub items: Vec<Py<PyAny>>,
}

/// The differences that were found while refreshing records.
#[derive(Default)]
pub struct Changes {
    /// A record that has gained or lost items, and its previous length.
    pub resize_location: Option<ItemLocation>,
    pub replacements: Vec<Replacement>,
}

#[derive(Clone, Copy, Default)]
pub struct ItemLocation {
    pub record_index: usize,
    pub item_index: usize,
}

pub struct Replacement {
    pub old: Py<PyAny>,
    pub new: Py<PyAny>,
    pub location: ItemLocation,
}

impl Record {
    /// The approximate time of `is_unchanged`, in units of one list item.
    #[inline]
    pub fn estimate_check_cost(&self, py: Python<'_>) -> usize {
        let bytes_per_item = match self.accessor {
            Accessor::Array => 8,
            Accessor::Pickled => 1,
            _ => return BASE_CHECK_COST + self.items.len(),
        };
        let bytes = self.items.first().and_then(|item| item.cast_bound::<PyBytes>(py).ok());
        let byte_count = bytes.map_or(0, |bytes| bytes.as_bytes().len());
        BASE_CHECK_COST + self.items.len() + byte_count / bytes_per_item
    }

    /// Whether the items of `owner` are identical to `items`. Copied bytes are compared by value.
    #[inline(always)]
    pub fn is_unchanged(&self, py: Python<'_>, filter: &AttributeFilter) -> PyResult<bool> {
        let owner = self.owner.bind(py);
        match self.accessor {
            Accessor::List => {
                let list = owner.cast()?;
                // SAFETY: the closure only compares addresses.
                Ok(unsafe { with_list_items(list, |items| are_identical(&self.items, items)) })
            }
            Accessor::Array => is_array_unchanged(owner, &self.items)
                .map_err(|error| add_memory_error_context(error, &self.name, owner)),
            Accessor::Pickled => {
                let state = pickle_state(owner)?;
                Ok(self.items.first().is_some_and(|old| are_equal_atoms(old.bind(py), &state)))
            }
            _ => self.has_identical_items(owner, filter),
        }
    }

    fn has_identical_items(
        &self,
        owner: &Bound<PyAny>,
        filter: &AttributeFilter,
    ) -> PyResult<bool> {
        let mut old_items = self.items.iter();
        let matches_next = |item: Borrowed<PyAny>| old_items.next().is_some_and(|old| old.is(item));
        // SAFETY: `matches_next` only compares addresses.
        let is_prefix =
            unsafe { visit_items(self.accessor, owner, self.name.as_ref(), filter, matches_next) }?;
        Ok(is_prefix && old_items.next().is_none())
    }

    /// Reads `owner` again into `items`, and adds the differences to `changes`. Returns the index
    /// of the first item that may be new.
    #[inline]
    pub fn refresh_items(
        &mut self,
        py: Python<'_>,
        record_index: usize,
        filter: &AttributeFilter,
        changes: &mut Changes,
    ) -> PyResult<usize> {
        let Self { owner, accessor, name, items } = self;
        let old_len = items.len();
        if *accessor == Accessor::List {
            let additional = owner.bind(py).len()?.saturating_sub(old_len);
            items.try_reserve_exact(additional).map_err(OutOfMemory::from)?;
        }
        let mut new_len = 0;
        let mut first_new_index = old_len;
        // SAFETY: the closure only compares addresses and takes references. `replace_item` keeps
        // the old item alive. If `try_push` fails and drops its reference, `item` has another.
        let is_complete = unsafe {
            visit_items(
                *accessor,
                owner.bind(py),
                name.as_ref(),
                filter,
                #[inline(always)]
                |item| {
                    let item_index = new_len;
                    new_len += 1;
                    match items.get_mut(item_index) {
                        None => try_push(items, item.to_owned().unbind()).is_ok(),
                        Some(old) if old.is(item) => true,
                        Some(old) => {
                            first_new_index = first_new_index.min(item_index);
                            let location = ItemLocation { record_index, item_index };
                            changes.replace_item(old, item, location).is_ok()
                        }
                    }
                },
            )
        }?;
        if !is_complete {
            return Err(OutOfMemory.into());
        }
        if new_len != old_len {
            changes.resize_location = Some(ItemLocation { record_index, item_index: old_len });
        }
        items.truncate(new_len);
        Ok(first_new_index)
    }

    /// The name of `items[index]` in messages: its attribute name, if that is public or the user's
    /// code references it, and otherwise the record's `name`.
    #[inline]
    pub fn item_name<'a>(&'a self, py: Python<'a>, index: usize) -> Option<&'a Py<PyString>> {
        let key_index = index.checked_sub(1).filter(|_| self.accessor.is_for_attributes());
        let key =
            key_index.and_then(|index| self.items.get(index)?.cast_bound::<PyString>(py).ok());
        let is_public = |key: &Bound<PyString>| key.to_str().is_ok_and(|key| !key.starts_with('_'));
        let key = key.filter(|key| self.accessor == Accessor::FilteredAttributes || is_public(key));
        key.map(Bound::as_unbound).or(self.name.as_ref())
    }
}

impl Changes {
    /// Stores `new` in `slot`, and records the replacement.
    #[inline(never)]
    fn replace_item(
        &mut self,
        slot: &mut Py<PyAny>,
        new: Borrowed<PyAny>,
        location: ItemLocation,
    ) -> Result<(), OutOfMemory> {
        // Reserve first: dropping `old` could run Python code, which `visit_items` forbids.
        self.replacements.try_reserve(1)?;
        let old = std::mem::replace(slot, new.to_owned().unbind());
        self.replacements.push(Replacement { old, new: new.to_owned().unbind(), location });
        Ok(())
    }
}

#[inline(always)]
fn are_identical(old_items: &[Py<PyAny>], new_items: &[*mut pyo3::ffi::PyObject]) -> bool {
    // There is no early exit, so that the loop is vectorized.
    let pairs = old_items.iter().zip(new_items);
    let difference = pairs.fold(0, |bits, (old, new)| bits | (old.as_ptr().addr() ^ new.addr()));
    old_items.len() == new_items.len() && difference == 0
}

/// Whether `value` is an immutable scalar, which references no other object.
#[inline(always)]
pub fn is_atom(value: &Bound<PyAny>) -> bool {
    value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyString>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyBytes>()
        || value.is_none()
}

/// Stricter than `==`, because a rule can distinguish 1 from 1.0, and 0.0 from -0.0.
pub fn are_equal_atoms(left: &Bound<PyAny>, right: &Bound<PyAny>) -> bool {
    if let (Ok(left), Ok(right)) = (left.cast_exact::<PyFloat>(), right.cast_exact::<PyFloat>()) {
        return left.value().to_bits() == right.value().to_bits();
    }
    is_atom(left) && left.get_type_ptr() == right.get_type_ptr() && left.eq(right).unwrap_or(false)
}
