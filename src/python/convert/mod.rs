//! Validated conversions between Python objects and Rust values.

pub mod buffer;
pub mod integer;
pub mod player;
pub mod sequence;
