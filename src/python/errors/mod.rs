//! The package's exceptions, and the conversion of every error of the core to one of them.

mod exceptions;
mod formatting;
mod input;
mod limits;
mod memory;
mod traceback;

pub use exceptions::{IllegalMoveError, LimitError, NoGrundyError, SearchTimeoutError};
pub use formatting::{format_repr, format_thousands};
pub use input::{
    convert_scan_error, make_empty_piles_error, make_illegal_move_error, make_u64_overflow_error,
};
pub use limits::{
    convert_resource_error, convert_table_error, describe_exceeded_limit,
    make_oversized_amount_error,
};
pub use memory::{make_memory_error, new_py_int};
pub use traceback::filter_traceback;
