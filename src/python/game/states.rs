//! Validates and normalizes the user's states, and computes their keys in the transposition table.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyInt, PyString, PyTuple};

use super::sum::{Sum, get_components};
use crate::fallible::try_push;
use crate::python::callbacks;
use crate::python::convert::integer::{NumpyTypes, PILE_CONSTRAINT};
use crate::python::runtime::finalization::install_finalization_guard;
use crate::python::watch::is_atom;
use crate::solver::StateKey;

/// Maximum depth of nested containers that is inspected in a state.
const MAX_INSPECTED_DEPTH: u8 = 20;

#[inline(always)]
pub fn compute_key(state: &Bound<PyAny>) -> PyResult<StateKey> {
    match PILE_CONSTRAINT.extract_exact_int(state.as_borrowed()) {
        Some(hash @ ..0x7FFF_FFFF) => Ok(StateKey { hash, tag: StateKey::EXACT_TAG }),
        _ => compute_key_slow(state),
    }
}

fn compute_key_slow(state: &Bound<PyAny>) -> PyResult<StateKey> {
    let py = state.py();
    if state.is_none() {
        return Err(PyTypeError::new_err(
            "a state cannot be None, which stands for no move; use another value, such as ()",
        ));
    }
    // Powers of two have only 61 distinct hashes, so an integer past 64 bits is tagged with its
    // bit length.
    let mut overflow = 0;
    if state.is_exact_instance_of::<PyInt>() {
        // SAFETY: `state` is a live `int`, for which this cannot raise.
        unsafe { pyo3::ffi::PyLong_AsLongLongAndOverflow(state.as_ptr(), &mut overflow) };
    }
    let tag = match overflow {
        0 => state
            .cast_exact::<PyTuple>()
            .ok()
            .and_then(|tuple| pack_integers(tuple.as_slice()))
            .unwrap_or(0),
        _ => state.call_method0(intern!(py, "bit_length"))?.extract::<u64>()?,
    };
    state.hash().map(|hash| StateKey { hash: hash as u64, tag }).or_else(|cause| {
        if !cause.is_instance_of::<PyTypeError>(py) {
            return Err(cause);
        }
        let error = PyErr::from_value(callbacks::MAKE_UNHASHABLE_ERROR.call(py, (state,))?);
        error.set_cause(py, Some(cause));
        Err(error)
    })
}

/// Packs up to 11 small integers into an exact tag, so that a lookup need not compare the stored
/// tuple. The item count starts at bit 59, and the items share the bits below it equally.
#[inline]
fn pack_integers(items: &[Bound<PyAny>]) -> Option<u64> {
    let item_bits = *[0, 59, 29, 19, 14, 11, 9, 8, 7, 6, 5, 5]
        .get(items.len())
        .filter(|&&item_bits| item_bits > 0)?;
    let packed = items.iter().try_fold(0, |packed, item| {
        PILE_CONSTRAINT
            .extract_exact_int(item.as_borrowed())
            .filter(|n| n >> item_bits == 0)
            .map(|n| packed << item_bits | n)
    })?;
    Some(StateKey::EXACT_TAG | (items.len() as u64) << 59 | packed)
}

/// Validate an initial state. Return it with NumPy integers, which can overflow, converted to int.
#[pyfunction]
#[inline]
pub fn normalize_state<'py>(state: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let is_packed =
        state.cast_exact::<PyTuple>().is_ok_and(|tuple| pack_integers(tuple.as_slice()).is_some());
    if is_packed
        || state.is_exact_instance_of::<PyInt>()
        || state.is_exact_instance_of::<PyString>()
    {
        return Ok(state);
    }
    install_finalization_guard();
    get_components(&state).iter().try_for_each(|component| compute_key(component).map(drop))?;
    match NumpyTypes::get_if_imported(state.py()) {
        Some(numpy) => convert_numpy_integers(&state, numpy, MAX_INSPECTED_DEPTH),
        None => Ok(state),
    }
}

/// Replaces NumPy integers in `value` with `int`. Returns the same object if it contains none.
fn convert_numpy_integers<'py>(
    value: &Bound<'py, PyAny>,
    numpy: &NumpyTypes,
    remaining_depth: u8,
) -> PyResult<Bound<'py, PyAny>> {
    let py = value.py();
    if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyString>() {
        return Ok(value.clone());
    }
    if numpy.is_integer(value) {
        return py.get_type::<PyInt>().call1((value,));
    }
    let is_tuple_or_frozenset =
        value.is_exact_instance_of::<PyTuple>() || value.is_exact_instance_of::<PyFrozenSet>();
    let is_named_tuple =
        || value.is_instance_of::<PyTuple>() && value.hasattr("_make").unwrap_or(false);
    if remaining_depth == 0
        || !(is_tuple_or_frozenset || value.is_exact_instance_of::<Sum>() || is_named_tuple())
    {
        return Ok(value.clone());
    }
    let mut items = Vec::new();
    let mut has_changed = false;
    for item in value.try_iter()? {
        let item = item?;
        let converted = convert_numpy_integers(&item, numpy, remaining_depth - 1)?;
        has_changed |= !converted.is(item);
        try_push(&mut items, converted)?;
    }
    if !has_changed {
        return Ok(value.clone());
    }
    let items = PyTuple::new(py, items)?;
    if is_tuple_or_frozenset {
        value.get_type().call1((items,))
    } else {
        value.get_type().call1(items)
    }
}

/// Whether `state` consists only of immutable built-in values, whose methods and operators have no
/// side effects.
#[inline]
pub fn is_builtin_value(state: &Bound<PyAny>) -> bool {
    is_builtin_to_depth(state, MAX_INSPECTED_DEPTH)
}

fn is_builtin_to_depth(value: &Bound<PyAny>, remaining_depth: u8) -> bool {
    let is_builtin_item =
        |item: &Bound<PyAny>| remaining_depth > 0 && is_builtin_to_depth(item, remaining_depth - 1);
    if is_atom(value) {
        true
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        tuple.as_slice().iter().all(is_builtin_item)
    } else if let Ok(set) = value.cast_exact::<PyFrozenSet>() {
        set.iter().all(|item| is_builtin_item(&item))
    } else {
        false
    }
}
