//! The rules and formulas of the built-in games.

pub mod divisor;
pub mod heaps;
pub mod piles;
mod player;

pub use player::Player;
