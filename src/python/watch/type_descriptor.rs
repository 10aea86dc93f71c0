//! How the instances of each type are read and compared.

use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyCode, PyDict, PyFrozenSet, PyFunction, PyList, PySet, PyTuple};

use super::accessor::Accessor;

/// When replacing an instance with another does not count as a change.
#[derive(Clone, Copy, Default)]
pub enum Equality {
    #[default]
    Never,
    ByRepr,
    ByContents,
}

#[derive(Clone, Copy, Default)]
pub struct TypeDescriptor {
    accessors: [Option<Accessor>; 4],
    pub equality: Equality,
    /// Whether instances are hashed and compared by value, as states usually are.
    pub has_value_semantics: bool,
    /// Whether instances that are equal under `==` may contain different data.
    pub has_partial_eq: bool,
}

impl TypeDescriptor {
    /// Fast path for the most common types, which avoids a call to Python.
    #[inline]
    pub fn from_builtin(instance: &Bound<PyAny>) -> Option<Self> {
        let (accessor, equality) = if instance.is_exact_instance_of::<PyList>() {
            (Accessor::List, Equality::ByContents)
        } else if instance.is_exact_instance_of::<PyTuple>()
            || instance.is_exact_instance_of::<PyFrozenSet>()
        {
            (Accessor::ImmutableReferents, Equality::ByContents)
        } else if instance.is_exact_instance_of::<PyDict>() {
            (Accessor::Dict, Equality::ByContents)
        } else if instance.is_exact_instance_of::<PySet>() {
            (Accessor::Referents, Equality::ByContents)
        } else if instance.is_exact_instance_of::<PyFunction>() {
            (Accessor::Code, Equality::Never)
        } else if instance.get_type_ptr() == &raw mut ffi::PyCell_Type {
            (Accessor::Cell, Equality::Never)
        } else if instance.is_exact_instance_of::<PyCode>() {
            return Some(Self::default());
        } else {
            return None;
        };
        Some(Self {
            accessors: [Some(accessor), None, None, None],
            equality,
            has_value_semantics: accessor == Accessor::ImmutableReferents,
            has_partial_eq: false,
        })
    }

    /// Converts a `type_descriptors.TypeDescriptor`.
    pub fn from_python(descriptor: &Bound<PyAny>) -> PyResult<Self> {
        type Fields = (Vec<PyBackedStr>, PyBackedStr, bool, bool);
        let (accessor_names, equality, has_value_semantics, has_partial_eq) =
            descriptor.extract::<Fields>()?;
        let mut accessors = [None; 4];
        for (accessor, name) in accessors.iter_mut().zip(accessor_names) {
            *accessor = Some(Accessor::from_name(&name)?);
        }
        let equality = match &*equality {
            "repr" => Equality::ByRepr,
            "contents" => Equality::ByContents,
            "never" => Equality::Never,
            other => {
                return Err(PyValueError::new_err(format!(
                    "equality is {other:?}, but it must be \"never\", \"repr\" or \"contents\""
                )));
            }
        };
        Ok(Self { accessors, equality, has_value_semantics, has_partial_eq })
    }

    #[inline]
    pub fn accessors(self) -> impl Iterator<Item = Accessor> {
        self.accessors.into_iter().map_while(|accessor| accessor)
    }
}
