//! The core of `lastmove`: games in which Alice and Bob take turns and whoever cannot move loses.
//!
//! `piles_winner` and `divisor_game` are in `python/winners.rs`. Their formulas are
//! [`games::piles::PileSummary::alice_wins`] and [`games::divisor::is_winning`].
//!
//! - [`games`] has a directory for each built-in game. `docs/development.md` says how to add one.
//! - [`mod@array`] evaluates those games on borrowed integer buffers.
//! - [`contest`] evaluates them on a stream of contest input.
//! - [`solver`] solves any game that is defined by a move generator.
//! - [`formula`] synthesizes a formula for a table of values.
//! - [`period`] finds the period of a sequence.
//! - [`graph_layout`] computes the layered layout of a game graph.
//! - [`fallible`] allocates without aborting, and [`limits`] has the documented size limits.
//! - `python` is the binding, and the only module that uses PyO3.

pub mod array;
pub mod contest;
pub mod fallible;
pub mod formula;
pub mod games;
pub mod graph_layout;
pub mod limits;
pub mod period;
pub mod solver;

#[cfg(feature = "python")]
mod python;
