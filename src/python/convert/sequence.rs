//! Validated extraction of a sequence of integers. `validation/sequences.py` converts every type
//! other than `list`, `tuple` and integer `ndarray`.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyIterator, PyList, PyMemoryView, PyTuple};

use crate::array::ScanError;
use crate::limits::MAX_LENGTH;
use crate::python::callbacks;
use crate::python::convert::buffer::IntegerBuffer;
use crate::python::convert::integer::{IntegerConstraint, NumpyTypes};
use crate::python::errors::{LimitError, convert_scan_error};
use crate::python::runtime::poller::{Poller, STEPS_PER_POLL};

/// Maps an item's index to its name in error messages, such as `piles[3]`.
pub type ItemNameFn<'a> = &'a dyn Fn(usize) -> PyResult<String>;

pub enum IntegerSequence<'py> {
    List(Bound<'py, PyList>),
    Tuple(Bound<'py, PyTuple>),
    Array(IntegerBuffer),
    Iterator(Bound<'py, PyIterator>),
}

impl<'py> IntegerSequence<'py> {
    pub fn extract(value: &Bound<'py, PyAny>, name: &dyn Fn() -> String) -> PyResult<Self> {
        let py = value.py();
        // Exact types only: a subclass may override iteration, or have a mask.
        if let Ok(list) = value.cast_exact::<PyList>() {
            return Ok(Self::List(list.clone()));
        }
        if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            return Ok(Self::Tuple(tuple.clone()));
        }
        if NumpyTypes::get_if_imported(py).is_some_and(|numpy| value.get_type().is(&numpy.ndarray))
            && let Some(buffer) = IntegerBuffer::from_object(value, 1)
            && buffer.as_view1().item_count() as u64 <= MAX_LENGTH
        {
            return Ok(Self::Array(buffer));
        }
        let converted = callbacks::CONVERT_TO_BUFFER_OR_ITERATOR.call(py, (value, name()))?;
        match IntegerBuffer::from_object(&converted, 1) {
            Some(buffer) => Ok(Self::Array(buffer)),
            None if converted.is_instance_of::<PyMemoryView>() => {
                value.try_iter().map(Self::Iterator)
            }
            None => converted.try_iter().map(Self::Iterator),
        }
    }

    /// Validates each item against `constraint`, and passes it to `visitor`.
    #[inline]
    pub fn for_each(
        &self,
        constraint: IntegerConstraint,
        item_name: ItemNameFn,
        poller: &mut Poller,
        mut visitor: impl FnMut(u64) -> PyResult<()>,
    ) -> PyResult<()> {
        match self {
            Self::List(list) => {
                let mut index = 0;
                while index < list.len() {
                    let start = index;
                    index = visit_exact_ints(list, start, constraint, &mut visitor)?;
                    if index > start {
                        poller.record_steps(index - start)?;
                    } else {
                        // Another thread may have truncated the list since the length check.
                        let Ok(item) = list.get_item(index) else { break };
                        visitor(constraint.extract(&item, || item_name(index))?)?;
                        index += 1;
                        poller.record_slow_call()?;
                    }
                }
            }
            Self::Tuple(tuple) => {
                for (index, item) in tuple.as_slice().iter().enumerate() {
                    visitor(constraint.extract(item, || item_name(index))?)?;
                    poller.record_steps(1)?;
                }
            }
            Self::Array(buffer) => {
                let view = buffer.as_view1();
                for index in 0..view.item_count() {
                    let number = view.read_item(index, constraint.min).map_err(|item| {
                        convert_scan_error(ScanError::OutOfRange(item), constraint, item_name)
                    })?;
                    visitor(number)?;
                    poller.record_steps(1)?;
                }
            }
            Self::Iterator(items) => {
                for (index, item) in items.into_iter().enumerate() {
                    validate_iterator_index(index, item_name)?;
                    visitor(constraint.extract(&item?, || item_name(index))?)?;
                    poller.record_slow_call()?;
                }
            }
        }
        Ok(())
    }
}

/// Passes at most `STEPS_PER_POLL` items from index `start` to `visitor`, and stops at one that
/// needs the slow path. Returns the index of the first unvisited item.
#[inline]
fn visit_exact_ints(
    list: &Bound<PyList>,
    start: usize,
    constraint: IntegerConstraint,
    visitor: &mut impl FnMut(u64) -> PyResult<()>,
) -> PyResult<usize> {
    with_critical_section(list, || {
        let end = list.len().min(start + STEPS_PER_POLL);
        for index in start..end {
            // `visitor` may have truncated the list.
            if index >= list.len() {
                return Ok(index);
            }
            // SAFETY: the list is locked and the index is in range. The item is read before any
            // Python code can run.
            let item = unsafe {
                Borrowed::from_ptr(list.py(), ffi::PyList_GET_ITEM(list.as_ptr(), index as isize))
            };
            match constraint.extract_exact_int(item) {
                Some(number) => visitor(number)?,
                None => return Ok(index),
            }
        }
        Ok(end.max(start))
    })
}

/// Returns `LimitError` if `index >= MAX_LENGTH`. Call it for each item of an iterator of unknown
/// length.
pub fn validate_iterator_index(index: usize, item_name: ItemNameFn) -> PyResult<()> {
    if (index as u64) < MAX_LENGTH {
        return Ok(());
    }
    Err(LimitError::new_err(format!(
        "{} is past the limit of {MAX_LENGTH} items",
        item_name(index)?
    )))
}
