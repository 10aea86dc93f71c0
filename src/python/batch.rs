//! Batch evaluation of the divisor and piles games, for `batch.py`.

use pyo3::prelude::*;

use super::convert::buffer::{IntegerBuffer, new_bool_array};
use super::convert::integer::{N_CONSTRAINT, PILE_CONSTRAINT};
use super::convert::sequence::{IntegerSequence, validate_iterator_index};
use super::errors::{convert_scan_error, make_empty_piles_error};
use super::runtime::poller::Poller;
use super::winners::extract_pile_summary;
use crate::array::{self, OutputSlot};
use crate::fallible::try_push;
use crate::games::divisor;

/// Return a bool array: whether Alice wins from each item of the flat sequence `numbers`.
///
/// `format_item_name(index)` names an invalid item in the error message.
#[pyfunction]
pub fn evaluate_divisor_games<'py>(
    numbers: &Bound<'py, PyAny>,
    format_item_name: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = numbers.py();
    let mut poller = Poller::new(py);
    let format_name = &|index| format_item_name.call1((index,))?.extract();
    match IntegerSequence::extract(numbers, &|| "ns".into())? {
        IntegerSequence::Array(buffer) => {
            let view = buffer.as_view1();
            let fill = |output: &mut [OutputSlot]| {
                let result = poller.run_scan(view.item_count(), |poll| {
                    array::evaluate_divisor_games(view, output, poll)
                });
                result.map_err(|error| convert_scan_error(error, N_CONSTRAINT, format_name))
            };
            // SAFETY: if the scan returns `Ok`, it has initialized one slot per item of `view`.
            unsafe { new_bool_array(py, view.item_count(), fill) }
        }
        sequence => {
            let mut alice_wins = Vec::new();
            sequence.for_each(N_CONSTRAINT, format_name, &mut poller, |n| {
                Ok(try_push(&mut alice_wins, divisor::is_winning(n))?)
            })?;
            copy_to_bool_array(py, &alice_wins)
        }
    }
}

/// Return a bool array: whether Alice wins each of `rows`, a 2-D buffer or an iterable.
#[pyfunction]
pub fn evaluate_piles_games<'py>(rows: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = rows.py();
    let mut poller = Poller::new(py);
    let format_row_name = |index| format!("rows[{index}]");
    if let Some(buffer) = IntegerBuffer::from_object(rows, 2) {
        let view = buffer.as_view2();
        let (row_count, column_count) = view.shape();
        if column_count == 0 && row_count > 0 {
            return Err(make_empty_piles_error(&format_row_name(0)));
        }
        let format_name = &|index| {
            Ok(format!("{}[{}]", format_row_name(index / column_count), index % column_count))
        };
        let fill = |output: &mut [OutputSlot]| {
            let item_count = row_count * column_count;
            let result =
                poller.run_scan(item_count, |poll| array::evaluate_piles_games(view, output, poll));
            result.map_err(|error| convert_scan_error(error, PILE_CONSTRAINT, format_name))
        };
        // SAFETY: if the scan returns `Ok`, it has initialized one slot per row of `view`.
        return unsafe { new_bool_array(py, row_count, fill) };
    }
    let mut alice_wins = Vec::new();
    for (index, row) in rows.try_iter()?.enumerate() {
        validate_iterator_index(index, &|index| Ok(format_row_name(index)))?;
        let summary = extract_pile_summary(&row?, &|| format_row_name(index), &mut poller)?;
        try_push(&mut alice_wins, summary.alice_wins())?;
        poller.record_slow_call()?;
    }
    copy_to_bool_array(py, &alice_wins)
}

fn copy_to_bool_array<'py>(py: Python<'py>, alice_wins: &[bool]) -> PyResult<Bound<'py, PyAny>> {
    let fill = |output: &mut [OutputSlot]| {
        output.write_copy_of_slice(alice_wins);
        Ok(())
    };
    // SAFETY: `output` has the length of `alice_wins`, so `fill` initializes every slot.
    unsafe { new_bool_array(py, alice_wins.len(), fill) }
}
