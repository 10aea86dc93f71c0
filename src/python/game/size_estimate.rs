//! Estimates the memory used by the user's states and by suspended move iterators.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyFrozenSet, PyInt, PyString, PyTuple};
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::SolveError;
use crate::fallible::{OutOfMemory, try_push};
use crate::python::convert::integer::PILE_CONSTRAINT;
use crate::python::runtime::gc::{get_reference_count, get_referents};
use crate::solver::{ResourceError, StateKey};

// Limits on a state's tuples, which Python hashes recursively and in full on every lookup.
const MAX_TUPLE_DEPTH: usize = 10_000;
const MAX_TUPLE_ITEMS: usize = 100_000_000;

// Approximate sizes of CPython objects, excluding their items.
pub const INT_BYTES: u64 = 32;
const STRING_BYTES: u64 = 50;
const TUPLE_BYTES: u64 = 56;
const PACKED_STATE_BYTES: u64 = 64;
/// Strings of at least this length use `sys.getsizeof`, since a character may take four bytes.
const LONG_STRING_LENGTH: usize = 256;
/// An object shared between states is counted once if it exceeds this size, and otherwise ignored.
const LARGE_OBJECT_BYTES: u64 = 1024;

/// Estimates the bytes that each new state retains. A shared object is counted at most once.
#[derive(Default)]
pub struct SizeEstimator<'py> {
    /// The addresses of the large shared objects already counted.
    counted_addresses: FxHashSet<usize>,
    /// Objects to visit, each with its tuple depth and whether the state is its only owner.
    pending: Vec<(Bound<'py, PyAny>, usize, bool)>,
}

impl<'py> SizeEstimator<'py> {
    pub fn estimate_size(&mut self, state: &Bound<'py, PyAny>) -> Result<u64, SolveError> {
        let mut size_bytes = 0;
        let mut item_count = 0;
        let mut next = Some((state.clone(), 0, true));
        while let Some((object, depth, is_owned)) = next.take().or_else(|| self.pending.pop()) {
            let is_leaf = object.is_instance_of::<PyInt>()
                || object.is_instance_of::<PyString>()
                || object.is_instance_of::<PyBytes>();
            let tuple = object.cast::<PyTuple>().ok();
            let shallow_size =
                if is_owned || is_leaf || tuple.is_some() || object.is_instance_of::<PyFrozenSet>()
                {
                    estimate_shallow_size(&object)?
                } else {
                    0
                };
            self.counted_addresses
                .try_reserve(usize::from(shallow_size > LARGE_OBJECT_BYTES))
                .map_err(ResourceError::from)?;
            if is_owned
                || (shallow_size > LARGE_OBJECT_BYTES
                    && self.counted_addresses.insert(object.as_ptr().addr()))
            {
                size_bytes += shallow_size;
            }
            if let Some(tuple) = tuple {
                item_count += tuple.len();
                if depth > MAX_TUPLE_DEPTH || item_count > MAX_TUPLE_ITEMS {
                    return Err(ResourceError::NestingLimit(MAX_TUPLE_DEPTH).into());
                }
                tuple
                    .as_slice()
                    .iter()
                    .try_for_each(|item| self.schedule_visit(item, depth + 1, is_owned, 1))?;
            } else if is_owned && !is_leaf {
                // `object`, the list of referents and `item` each hold one reference.
                get_referents(&object)?
                    .iter()
                    .try_for_each(|item| self.schedule_visit(&item, 0, true, 3))?;
            }
        }
        Ok(size_bytes)
    }

    /// Schedules `item` for a visit, unless it is a shared small integer. It is uniquely owned if
    /// its parent is, and its reference count is at most `known_reference_count`.
    #[inline]
    fn schedule_visit(
        &mut self,
        item: &Bound<'py, PyAny>,
        depth: usize,
        is_parent_owned: bool,
        known_reference_count: isize,
    ) -> Result<(), OutOfMemory> {
        let is_owned = is_parent_owned && get_reference_count(item) <= known_reference_count;
        if !is_owned && PILE_CONSTRAINT.extract_exact_int(item.as_borrowed()).is_some() {
            return Ok(());
        }
        try_push(&mut self.pending, (item.clone(), depth, is_owned))
    }
}

/// The size of a state with an exact key, or of a short string. Runs no Python code.
#[inline]
pub fn estimate_simple_size(state: &Bound<PyAny>, key: StateKey) -> Option<u64> {
    if key.tag >= StateKey::EXACT_TAG {
        Some(PACKED_STATE_BYTES)
    } else {
        estimate_short_string_size(state)
    }
}

#[inline]
fn estimate_short_string_size(object: &Bound<PyAny>) -> Option<u64> {
    let length = object.cast_exact::<PyString>().ok()?.len().ok()?;
    (length < LONG_STRING_LENGTH).then_some(STRING_BYTES + length as u64)
}

/// The size of `object` in bytes, excluding the objects that it references.
fn estimate_shallow_size(object: &Bound<PyAny>) -> PyResult<u64> {
    static GETSIZEOF: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if PILE_CONSTRAINT.extract_exact_int(object.as_borrowed()).is_some() {
        Ok(INT_BYTES)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        Ok(TUPLE_BYTES + 8 * tuple.len() as u64)
    } else if let Some(size_bytes) = estimate_short_string_size(object) {
        Ok(size_bytes)
    } else {
        GETSIZEOF.import(object.py(), "sys", "getsizeof")?.call1((object, 0))?.extract()
    }
}

/// The bytes that freeing `root` would release, including objects reachable only from it.
pub fn measure_retained_size(root: &Bound<PyAny>) -> Result<u64, SolveError> {
    let mut size_bytes = 0;
    let mut owned = vec![root.clone()];
    // Possibly shared objects by address, each with the number of references to it found so far.
    let mut candidates: FxHashMap<usize, (Bound<PyAny>, isize)> = FxHashMap::default();
    let mut updated_addresses = Vec::new();
    while let Some(object) = owned.pop() {
        size_bytes += estimate_shallow_size(&object)?;
        if object.is_instance_of::<PyInt>() || object.is_instance_of::<PyString>() {
            continue;
        }
        let referents = match object.cast::<PyTuple>() {
            Ok(tuple) => tuple.to_list(),
            Err(_) => get_referents(&object)?,
        };
        for item in referents.iter() {
            // `object`, `referents` and `item` each hold one reference.
            if get_reference_count(&item) <= 3 {
                try_push(&mut owned, item)?;
            } else if !item.is_instance_of::<PyInt>() {
                let address = item.as_ptr().addr();
                candidates.try_reserve(1).map_err(ResourceError::from)?;
                candidates.entry(address).or_insert((item, 0)).1 += 1;
                try_push(&mut updated_addresses, address)?;
            }
        }
        drop(referents);
        for address in updated_addresses.drain(..) {
            // `candidates` holds one reference in addition to those found.
            let is_owned = candidates
                .get(&address)
                .is_some_and(|(item, found_count)| get_reference_count(item) == found_count + 1);
            if is_owned && let Some((item, _)) = candidates.remove(&address) {
                try_push(&mut owned, item)?;
            }
        }
    }
    Ok(size_bytes)
}
