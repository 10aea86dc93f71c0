//! Iterative solvers for a game that is defined by a move function.
//!
//! `transposition_table` caches states and results, and `options` enumerates moves. There is one
//! search for each kind of query: `winner` stops at the first winning move, `grundy` caches no
//! moves, and `lengths` expands every reachable node. `retrograde` solves graphs with cycles.
//!
//! Move generation runs user code, which may re-enter the solver, so the table is unlocked then.

mod grundy;
mod hashing;
mod lengths;
mod options;
mod retrograde;
#[cfg(test)]
mod tests;
mod transposition_table;
mod winner;

pub use grundy::{CycleError, compute_grundy};
pub use lengths::{SearchBudget, compute_outcome_with_length};
pub use transposition_table::{Component, Limits, ResourceError, StateKey, TranspositionTable};
pub use winner::WinnerSearch;

use std::ops::DerefMut;

use crate::fallible::OutOfMemory;
use crate::games::Player;

/// The index of a state, or of a sum of states, in the transposition table.
pub type StateId = u32;

/// Encodes a `StateId` and the player to move. In an impartial game it equals the `StateId`.
pub type NodeId = u32;

/// The result of perfect play for the mover.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Win,
    Loss,
    Draw,
}

impl Outcome {
    pub fn winner(self, mover: Player) -> Option<Player> {
        match self {
            Self::Win => Some(mover),
            Self::Loss => Some(mover.opponent()),
            Self::Draw => None,
        }
    }
}

/// The result of perfect play for the mover, and the number of moves until the game ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutcomeWithLength {
    WinIn(u32),
    LossIn(u32),
    Draw,
}

impl OutcomeWithLength {
    pub fn new(outcome: Outcome, length: u32) -> Self {
        match outcome {
            Outcome::Win => Self::WinIn(length),
            Outcome::Loss => Self::LossIn(length),
            Outcome::Draw => Self::Draw,
        }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::WinIn(_) => Outcome::Win,
            Self::LossIn(_) => Outcome::Loss,
            Self::Draw => Outcome::Draw,
        }
    }

    pub fn length(self) -> Option<u32> {
        match self {
            Self::WinIn(length) | Self::LossIn(length) => Some(length),
            Self::Draw => None,
        }
    }
}

/// Whether a player with no move loses (`Normal`) or wins (`Misere`).
#[derive(Clone, Copy, PartialEq)]
pub enum PlayConvention {
    Normal,
    Misere,
}

impl PlayConvention {
    pub fn from_is_misere(is_misere: bool) -> Self {
        if is_misere { Self::Misere } else { Self::Normal }
    }
}

/// Provides a search with its transposition table, move generation and interruption checks.
pub trait SearchContext {
    type State;
    type MoveIterator;
    type Error: From<ResourceError> + From<OutOfMemory>;

    /// The caller must drop the guard before it calls any other method.
    fn lock_table(&self) -> impl DerefMut<Target = TranspositionTable<Self::State>>;

    /// Calls the move function for `node`, which must not be a sum. If an end condition holds at
    /// `node`, stores its outcome in the table and returns an empty iterator.
    fn generate_moves(&mut self, node: NodeId) -> Result<Self::MoveIterator, Self::Error>;

    /// Appends the components of the next option to `components`. Returns whether the move
    /// function gave that option as a sum, or `None` if `moves` is exhausted.
    fn read_next_move(
        &mut self,
        moves: &mut Self::MoveIterator,
        components: &mut Vec<Component>,
    ) -> Result<Option<bool>, Self::Error>;

    /// Estimates the memory that `moves` keeps alive while it is suspended.
    fn estimate_retained_bytes(&mut self, moves: &Self::MoveIterator) -> Result<u64, Self::Error>;

    /// Reports `step_count` cheap steps, for periodic polling. An error aborts the search.
    fn record_steps(&mut self, step_count: usize) -> Result<(), Self::Error>;
}
