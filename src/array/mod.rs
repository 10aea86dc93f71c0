//! Evaluates the piles and divisor games on borrowed integer buffers of any item width, byte order
//! and stride.
//!
//! `scan` splits an array into chunks, which `parallel` distributes among threads. Each chunk goes
//! to a fast path in `kernels`. If no kernel supports the format, or an item is out of range, the
//! scalar fallback reads the chunk through `view`.

mod kernels;
mod parallel;
mod scan;
#[cfg(test)]
mod tests;
mod view;

pub use kernels::OutputSlot;
pub use parallel::{PollFn, ScanError};
pub use scan::{evaluate_divisor_games, evaluate_piles_games, summarize_piles};
pub use view::{ArrayView1, ArrayView2, IntegerFormat, OutOfRangeItem};
