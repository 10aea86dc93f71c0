//! Enumerates the items of a Python object, without copying them where possible.

use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyDict, PyList, PyString};
use rustc_hash::FxHashSet;

use super::array::copy_array_items;
use crate::python::callbacks;

/// Selects which items of an object are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Accessor {
    List,
    /// Alternating keys and values.
    Dict,
    /// One value in a module's globals.
    Global,
    Cell,
    /// A function's code object and default arguments.
    Function,
    /// Alternating names and values of `__dict__`.
    Attributes,
    /// Like `Attributes`, but only those in the `AttributeFilter`.
    FilteredAttributes,
    /// The result of `gc.get_referents`.
    Referents,
    /// The referents of an immutable object. They are scanned once, and need no `Record`.
    ImmutableReferents,
    /// A copy of an array's bytes and layout.
    Array,
    /// The pickled state of a native object whose contents cannot be read directly.
    Pickled,
    /// No items. `DependencyAnalyzer.iter_edges` lists the object's dependencies.
    Code,
}

/// The accessors that Python code may select, and its name for each.
const ACCESSORS_BY_NAME: [(&str, Accessor); 10] = [
    ("global", Accessor::Global),
    ("dict", Accessor::Dict),
    ("function", Accessor::Function),
    ("attributes", Accessor::Attributes),
    ("filtered attributes", Accessor::FilteredAttributes),
    ("referents", Accessor::Referents),
    ("immutable referents", Accessor::ImmutableReferents),
    ("array", Accessor::Array),
    ("pickled", Accessor::Pickled),
    ("code", Accessor::Code),
];

impl Accessor {
    pub fn from_name(name: &str) -> PyResult<Self> {
        let entry = ACCESSORS_BY_NAME.iter().find(|(valid_name, _)| *valid_name == name);
        entry.map(|&(_, accessor)| accessor).ok_or_else(|| {
            let valid_names = ACCESSORS_BY_NAME.map(|(valid_name, _)| valid_name);
            PyValueError::new_err(format!(
                "accessor is {name:?}, but it must be one of {valid_names:?}"
            ))
        })
    }

    #[inline]
    pub fn is_for_attributes(self) -> bool {
        matches!(self, Self::Attributes | Self::FilteredAttributes)
    }
}

/// The attribute names that the scanned code references.
#[derive(Default)]
pub struct AttributeFilter {
    /// A hash collision only causes an extra attribute to be watched.
    pub name_hashes: FxHashSet<isize>,
    pub matches_all: bool,
}

impl AttributeFilter {
    /// Runs no Python code: it hashes only an exact `str`.
    #[inline]
    fn contains(&self, name: Borrowed<PyAny>) -> bool {
        self.matches_all
            || !name.is_exact_instance_of::<PyString>()
            || name.hash().is_ok_and(|hash| self.name_hashes.contains(&hash))
    }
}

/// Calls `visitor` on each item of `owner` until it returns false, and returns whether it never
/// did. `global_name` is the key for `Accessor::Global`.
///
/// # Safety
///
/// `visitor` must not run Python code, detach the thread, or drop the last reference to an object.
/// Any of those could mutate `owner` and free the borrowed items.
#[inline(always)]
pub unsafe fn visit_items<'py>(
    accessor: Accessor,
    owner: &Bound<'py, PyAny>,
    global_name: Option<&Py<PyString>>,
    filter: &AttributeFilter,
    mut visitor: impl FnMut(Borrowed<'_, 'py, PyAny>) -> bool,
) -> PyResult<bool> {
    let py = owner.py();
    Ok(match accessor {
        Accessor::List => {
            let list = owner.cast()?;
            // SAFETY: the closure calls only `visitor`, for which the caller guarantees the same
            // contract. So the list keeps each `item` alive.
            unsafe {
                with_list_items(list, |items| {
                    items.iter().all(|&item| visitor(Borrowed::from_ptr(py, item)))
                })
            }
        }
        Accessor::Dict => {
            // SAFETY: the closure calls only `visitor`, which has the same contract.
            unsafe { visit_dict_entries(owner, |key, value| visitor(key) && visitor(value)) }
        }
        Accessor::Global => {
            let value = owner.cast::<PyDict>()?.get_item(global_name)?;
            value.is_none_or(|value| visitor(value.as_borrowed()))
        }
        Accessor::Cell => {
            // SAFETY: `PyCell_Get` checks the type, and returns a new reference, or null if the
            // cell is empty.
            let value =
                unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyCell_Get(owner.as_ptr())) };
            value.is_none_or(|value| visitor(value.as_borrowed()))
        }
        #[cfg(not(Py_GIL_DISABLED))]
        Accessor::Function => {
            use ffi::{PyFunction_GetCode, PyFunction_GetDefaults, PyFunction_GetKwDefaults};
            let function = owner.cast::<pyo3::types::PyFunction>()?.as_ptr();
            let getters = [PyFunction_GetCode, PyFunction_GetDefaults, PyFunction_GetKwDefaults];
            getters.into_iter().all(|getter| {
                // SAFETY: `getter` returns a borrowed reference or null. It stays valid, because
                // this thread holds the GIL and `visitor` runs no Python code.
                unsafe { Borrowed::from_ptr_or_opt(py, getter(function)) }.is_none_or(&mut visitor)
            })
        }
        // Another thread could free an item that was only borrowed.
        #[cfg(Py_GIL_DISABLED)]
        Accessor::Function => {
            let items = [
                owner.getattr("__code__")?,
                owner.getattr("__defaults__")?,
                owner.getattr("__kwdefaults__")?,
            ];
            items.iter().all(|item| visitor(item.as_borrowed()))
        }
        Accessor::Attributes => {
            let dict = get_attribute_dict(owner)?;
            // SAFETY: the closure calls only `visitor`, which has the same contract.
            unsafe { visit_dict_entries(&dict, |name, value| visitor(name) && visitor(value)) }
        }
        Accessor::FilteredAttributes => {
            let dict = get_attribute_dict(owner)?;
            // SAFETY: `visitor` has the same contract, and `filter.contains` runs no Python code.
            unsafe {
                visit_dict_entries(&dict, |name, value| {
                    !filter.contains(name) || (visitor(name) && visitor(value))
                })
            }
        }
        Accessor::Referents | Accessor::ImmutableReferents => {
            // SAFETY: `visitor` has the same contract.
            unsafe { visit_referents(owner, visitor) }?
        }
        Accessor::Array => copy_array_items(owner)?.iter().all(|item| visitor(item.as_borrowed())),
        Accessor::Pickled => visitor(pickle_state(owner)?.as_borrowed()),
        Accessor::Code => true,
    })
}

/// Calls `dependencies.pickle_state`, which returns an atom.
pub fn pickle_state<'py>(owner: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    callbacks::PICKLE_STATE.call(owner.py(), (owner,))
}

/// Calls `callback` with the item array of `list`.
///
/// # Safety
///
/// `callback` has the contract of the `visitor` of [`visit_items`]. Otherwise `list` could be
/// resized, which frees the array.
#[inline(always)]
pub unsafe fn with_list_items<T>(
    list: &Bound<PyList>,
    callback: impl FnOnce(&[*mut ffi::PyObject]) -> T,
) -> T {
    with_critical_section(list, || {
        // SAFETY: `list` is locked and has `len` items, and `callback` cannot mutate it. The array
        // pointer of an empty list may be null.
        callback(unsafe {
            match ffi::PyList_GET_SIZE(list.as_ptr()) as usize {
                0 => &[],
                len => std::slice::from_raw_parts(ffi::PySequence_Fast_ITEMS(list.as_ptr()), len),
            }
        })
    })
}

/// Calls `visitor` on each key and value until it returns false, and returns whether it never did.
/// If `dict` is not a dict, it has no entries.
///
/// # Safety
///
/// `visitor` has the contract of the `visitor` of [`visit_items`].
#[inline(always)]
pub unsafe fn visit_dict_entries<'py>(
    dict: &Bound<'py, PyAny>,
    mut visitor: impl FnMut(Borrowed<'_, 'py, PyAny>, Borrowed<'_, 'py, PyAny>) -> bool,
) -> bool {
    let py = dict.py();
    with_critical_section(dict, || {
        let mut position = 0;
        let mut key = std::ptr::null_mut();
        let mut value = std::ptr::null_mut();
        // SAFETY: `dict` is locked and `visitor` cannot mutate it, so the borrowed `key` and
        // `value` stay valid. `PyDict_Next` returns 0 for an object of another type.
        unsafe {
            while ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) != 0 {
                if !visitor(Borrowed::from_ptr(py, key), Borrowed::from_ptr(py, value)) {
                    return false;
                }
            }
        }
        true
    })
}

/// Returns the dict behind `owner.__dict__`, even for a class, without running user code.
#[inline]
pub fn get_attribute_dict<'py>(owner: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: `owner` is live, and the call returns a new reference or sets an exception.
    unsafe {
        let dict = ffi::PyObject_GenericGetDict(owner.as_ptr(), std::ptr::null_mut());
        Bound::from_owned_ptr_or_err(owner.py(), dict)
    }
}

/// Visits the objects that `gc.get_referents` would return. To allocate its list would cost more
/// than the change check itself.
///
/// # Safety
///
/// `visitor` has the contract of the `visitor` of [`visit_items`].
#[cfg(not(Py_GIL_DISABLED))]
#[inline]
unsafe fn visit_referents<'py, Visitor: FnMut(Borrowed<'_, 'py, PyAny>) -> bool>(
    owner: &Bound<'py, PyAny>,
    mut visitor: Visitor,
) -> PyResult<bool> {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" fn call_visitor<'py, Visitor: FnMut(Borrowed<'_, 'py, PyAny>) -> bool>(
        item: *mut ffi::PyObject,
        visitor: *mut c_void,
    ) -> c_int {
        // SAFETY: the thread is attached, `owner` keeps `item` alive, and `visitor` is the pointer
        // that is passed to `traverse` below.
        let should_continue = unsafe {
            Borrowed::from_ptr_or_opt(Python::assume_attached(), item)
                .is_none_or(&mut *visitor.cast::<Visitor>())
        };
        if should_continue { 0 } else { 1 }
    }

    let owner = owner.as_ptr();
    // SAFETY: `owner` is live, and is traversed only if the garbage collector would traverse it.
    // `visitor` cannot mutate it during the traversal.
    Ok(unsafe {
        let traverse =
            (*ffi::Py_TYPE(owner)).tp_traverse.filter(|_| ffi::PyObject_IS_GC(owner) != 0);
        traverse.is_none_or(|traverse| {
            traverse(owner, call_visitor::<Visitor>, (&raw mut visitor).cast()) == 0
        })
    })
}

/// Without a GIL, only `gc` may call `tp_traverse`, because it first stops the other threads.
///
/// # Safety
///
/// There is no requirement. It is `unsafe` to have the same signature as with a GIL.
#[cfg(Py_GIL_DISABLED)]
unsafe fn visit_referents<'py>(
    owner: &Bound<'py, PyAny>,
    mut visitor: impl FnMut(Borrowed<'_, 'py, PyAny>) -> bool,
) -> PyResult<bool> {
    let referents = crate::python::runtime::gc::get_referents(owner)?;
    Ok(referents.iter().all(|item| visitor(item.as_borrowed())))
}
