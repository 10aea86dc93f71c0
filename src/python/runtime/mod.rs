//! Cooperation with the interpreter: signals, the GIL, finalization and the garbage collector.

pub mod finalization;
pub mod gc;
pub mod gil_mutex;
pub mod poller;
