//! Exceptions for exceeded limits of heap tables and of the solver.

use std::convert::identity;

use pyo3::prelude::*;

use super::{LimitError, format_repr, format_thousands};
use crate::fallible::OutOfMemory;
use crate::games::heaps::TableError;
use crate::limits::MAX_TABLED_N;
use crate::python::callbacks;
use crate::solver::ResourceError;

/// Return the error for an amount that exceeds the maximum table size.
#[pyfunction]
pub fn make_oversized_amount_error(amount: &str) -> PyErr {
    LimitError::new_err(format!(
        "the amount {amount} is larger than a table can be, which is {} heaps, so only smaller \
         heaps can be solved, and no period can be proved",
        format_thousands(MAX_TABLED_N)
    ))
}

/// Converts the `error` of a table that has computed the heap sizes below `table_len`.
pub fn convert_table_error(
    error: TableError,
    max_steps: u64,
    table_len: u64,
    may_be_periodic: bool,
) -> PyErr {
    let max_heap = format_thousands(table_len.saturating_sub(1));
    let reason = match error {
        TableError::StepLimit => format!(
            "it took {} steps, the limit set by max_steps. To go further, make the game with a \
             greater max_steps",
            format_thousands(max_steps)
        ),
        TableError::HeapLimit => "that is the maximum heap size of a table".into(),
        TableError::ValueOverflow => {
            return LimitError::new_err(format!(
                "cannot compute heap sizes above {max_heap}: a Grundy value could exceed 65,535, \
                 the maximum that the table stores"
            ));
        }
        TableError::OutOfMemory => return OutOfMemory.into(),
    };
    let period_note = if may_be_periodic { " with no period proved" } else { "" };
    LimitError::new_err(format!(
        "the table got to the heap of {max_heap}{period_note}, and stopped: {reason}"
    ))
}

/// Converts the `error` of a search from `start_state`. `sample_states` is in discovery order.
#[cold]
pub fn convert_resource_error(
    error: ResourceError,
    start_state: &Bound<PyAny>,
    sample_states: impl IntoIterator<Item = Py<PyAny>>,
) -> PyErr {
    let (limit_description, parameter) = match error {
        ResourceError::BudgetExhausted => return make_search_budget_error(start_state),
        ResourceError::OutOfMemory => return OutOfMemory.into(),
        _ => describe_exceeded_limit(error),
    };
    let arguments = (limit_description, parameter, start_state, Vec::from_iter(sample_states));
    let exception = callbacks::MAKE_LIMIT_ERROR.call(start_state.py(), arguments);
    exception.map_or_else(identity, PyErr::from_value)
}

fn make_search_budget_error(state: &Bound<PyAny>) -> PyErr {
    format_repr(state).map_or_else(identity, |state_repr| {
        LimitError::new_err(format!(
            "the length of state {state_repr} is not cached and exceeds the search budget for \
             is_quick=True; call length() to run the full search"
        ))
    })
}

/// Returns the exceeded limit with its unit, and the parameter of `Game` that sets it, or "".
pub fn describe_exceeded_limit(error: ResourceError) -> (String, &'static str) {
    match error {
        ResourceError::PositionLimit(limit) => {
            (format!("{} positions", format_thousands(limit.into())), "max_positions")
        }
        ResourceError::MoveLimit(limit) => {
            (format!("{} moves", format_thousands(limit.into())), "max_moves")
        }
        ResourceError::ByteLimit(limit) => {
            (format!("{} MB of states", format_thousands(limit / 1_000_000)), "max_positions")
        }
        ResourceError::NestingLimit(depth) => (
            format!(
                "{} levels of tuples in a state, or 10**8 items",
                format_thousands(depth as u64)
            ),
            "",
        ),
        ResourceError::BudgetExhausted | ResourceError::OutOfMemory => ("it can".into(), ""),
    }
}
