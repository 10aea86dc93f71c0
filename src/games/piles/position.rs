//! A position of the piles game: its rules, and its outcome in closed form.

use std::collections::TryReserveError;
use std::fmt;

use super::line::LineIterator;
use super::{PileSizes, PileSummary};
use crate::games::Player;

/// Two pile indices. Bob moves a stone from the first to the second.
pub type Move = (usize, usize);

#[derive(Clone)]
pub struct Position {
    piles: PileSizes,
    turn: Player,
    stone_count: u64,
    summary: PileSummary,
    /// The XOR of `hash_pile` over all piles, which a move updates incrementally.
    piles_hash: u64,
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        (self.turn, self.piles_hash) == (other.turn, other.piles_hash)
            && self.piles.iter().eq(other.piles.iter())
    }
}

fn hash_pile(index: usize, size: u64) -> u64 {
    let mixed = (size ^ (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15))
        .wrapping_mul(0xBF58_476D_1CE4_E5B9);
    mixed ^ mixed >> 31
}

impl Position {
    pub fn new(piles: Vec<u64>, turn: Player) -> Result<Self, InvalidPilesError> {
        if piles.is_empty() {
            return Err(InvalidPilesError::Empty);
        }
        let stone_count: u128 = piles.iter().map(|&pile| u128::from(pile)).sum();
        let stone_count =
            stone_count.try_into().map_err(|_| InvalidPilesError::TotalOverflow(stone_count))?;
        let summary = piles.iter().copied().collect();
        let piles_hash =
            piles.iter().enumerate().fold(0, |hash, (i, &pile)| hash ^ hash_pile(i, pile));
        Ok(Self { piles: PileSizes::new(piles), turn, stone_count, summary, piles_hash })
    }

    pub fn piles(&self) -> &PileSizes {
        &self.piles
    }

    pub fn turn(&self) -> Player {
        self.turn
    }

    pub fn zobrist_hash(&self) -> u64 {
        self.piles_hash ^ self.turn as u64
    }

    pub fn stone_count(&self) -> u64 {
        self.stone_count
    }

    pub fn winner(&self) -> Player {
        if self.length() % 2 == 1 { self.turn } else { self.turn.opponent() }
    }

    /// The number of remaining moves, which is the same for every line of play.
    pub fn length(&self) -> u64 {
        let is_single_pile = self.piles.pile_count() == 1;
        let compute_length_for_alice = |summary: PileSummary| match summary.alice_wins() {
            true if is_single_pile => 1,
            false if is_single_pile => 0,
            false if self.stone_count.is_multiple_of(2) => self.stone_count.saturating_sub(2),
            _ => self.stone_count - 1,
        };
        match self.turn {
            Player::Alice => compute_length_for_alice(self.summary),
            Player::Bob if is_single_pile || self.stone_count == 0 => 0,
            Player::Bob => {
                // Every move by Bob changes the alternating sum by 2.
                let alternating_sum = self.summary.alternating_sum ^ 2;
                1 + compute_length_for_alice(PileSummary { alternating_sum, ..self.summary })
            }
        }
    }

    /// Yields the legal moves `(i, j)` lazily, in ascending order. Alice's have `i <= j`.
    pub fn iter_moves(&self) -> impl Iterator<Item = Move> + use<> {
        let position = self.clone();
        let pile_count = self.piles.pile_count();
        let sources = (0..pile_count).filter({
            let piles = self.piles.clone();
            move |&i| piles.get(i) > 0
        });
        sources.flat_map(move |i| {
            let position = position.clone();
            let min_j = if position.turn == Player::Alice { i } else { 1 - i % 2 };
            let pairs = (min_j..pile_count).step_by(2).map(move |j| (i, j));
            pairs.filter(move |&pair| position.validate_move(pair).is_ok())
        })
    }

    /// Yields the line of play in which each move is the first item of `iter_moves`.
    pub fn iter_line(&self) -> Result<impl Iterator<Item = Move> + use<>, TryReserveError> {
        LineIterator::new(&self.piles, self.turn)
    }

    /// Returns the position after the move. The outer error is an allocation failure.
    pub fn apply_move(&self, (i, j): Move) -> Result<Result<Self, MoveError>, TryReserveError> {
        if let Err(error) = self.validate_move((i, j)) {
            return Ok(Err(error));
        }
        let mut successor = Self { turn: self.turn.opponent(), ..self.clone() };
        successor.adjust_pile(i, -1)?;
        successor.adjust_pile(j, if self.turn == Player::Alice { -1 } else { 1 })?;
        Ok(Ok(successor))
    }

    fn adjust_pile(&mut self, index: usize, delta: i64) -> Result<(), TryReserveError> {
        let old_size = self.piles.get(index);
        let new_size = old_size.wrapping_add_signed(delta);
        let sum = &mut self.summary.alternating_sum;
        *sum = sum.wrapping_add_signed(if index.is_multiple_of(2) { delta } else { -delta });
        self.stone_count = self.stone_count.wrapping_add_signed(delta);
        self.piles_hash ^= hash_pile(index, old_size) ^ hash_pile(index, new_size);
        self.piles.set(index, new_size)
    }

    #[inline]
    fn validate_move(&self, (i, j): Move) -> Result<(), MoveError> {
        if i.max(j) >= self.piles.pile_count() {
            return Err(MoveError::IndexOutOfRange { max_index: self.piles.pile_count() - 1 });
        }
        let first_size = self.piles.get(i);
        let second_size = self.piles.get(j);
        let is_alice = self.turn == Player::Alice;
        if (i % 2 == j % 2) != is_alice {
            Err(MoveError::WrongParity(self.turn))
        } else if first_size == 0 {
            Err(MoveError::EmptyPile(i))
        } else if is_alice && second_size == 0 {
            Err(MoveError::EmptyPile(j))
        } else if i == j && first_size == 1 {
            Err(MoveError::SingleStone(i))
        } else {
            Ok(())
        }
    }
}

/// The reason that `Position::new` rejects `piles`.
pub enum InvalidPilesError {
    Empty,
    TotalOverflow(u128),
}

#[derive(Debug, PartialEq)]
pub enum MoveError {
    IndexOutOfRange { max_index: usize },
    WrongParity(Player),
    EmptyPile(usize),
    SingleStone(usize),
}

impl fmt::Display for MoveError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::IndexOutOfRange { max_index } => {
                write!(f, "the piles are numbered from 0 to {max_index}")
            }
            Self::WrongParity(Player::Alice) => {
                write!(f, "her two indices must have the same parity")
            }
            Self::WrongParity(Player::Bob) => {
                write!(f, "his two indices must have different parity")
            }
            Self::EmptyPile(index) => write!(f, "pile {index} is empty"),
            Self::SingleStone(index) => write!(f, "pile {index} has one stone, and she needs two"),
        }
    }
}
