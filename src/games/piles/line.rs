//! Plays the first legal move repeatedly, in constant time per move even if most piles are empty.

use std::collections::TryReserveError;

use super::{Move, PileSizes};
use crate::games::Player;

pub struct LineIterator {
    /// For each index parity, `(index, size)` of the nonempty piles, with the lowest index on top.
    stacks: [Vec<(usize, u64)>; 2],
    has_odd_index: bool,
    turn: Player,
}

impl LineIterator {
    pub fn new(piles: &PileSizes, turn: Player) -> Result<Self, TryReserveError> {
        let mut stacks = [Vec::new(), Vec::new()];
        for stack in &mut stacks {
            stack.try_reserve_exact(piles.pile_count() / 2 + 1)?;
        }
        for (index, size) in piles.iter().enumerate().rev().filter(|&(_, size)| size > 0) {
            stacks[index % 2].push((index, size));
        }
        Ok(Self { stacks, has_odd_index: piles.pile_count() > 1, turn })
    }

    /// Among the parities that hold at least `min_stones` in total, returns the one with the
    /// lowest nonempty pile index. `min_stones` is 1 or 2.
    fn find_source_parity(&self, min_stones: u64) -> Option<usize> {
        let top_indices = self.stacks.iter().filter_map(|stack| {
            let &(index, size) = stack.last()?;
            (size >= min_stones || stack.len() > 1).then_some(index)
        });
        top_indices.min().map(|index| index % 2)
    }

    /// Removes a stone from the first nonempty pile of `parity`, and returns that pile's index.
    fn remove_stone(&mut self, parity: usize) -> Option<usize> {
        let (index, size) = self.stacks[parity].pop()?;
        if size > 1 {
            self.stacks[parity].push((index, size - 1));
        }
        Some(index)
    }

    /// Adds a stone to the first pile of `parity`, and returns its index, which equals `parity`.
    fn add_stone(&mut self, parity: usize) -> usize {
        match self.stacks[parity].last_mut() {
            Some((index, size)) if *index == parity => *size += 1,
            _ => self.stacks[parity].push((parity, 1)),
        }
        parity
    }
}

impl Iterator for LineIterator {
    type Item = Move;

    fn next(&mut self) -> Option<Move> {
        let next_move = if self.turn == Player::Alice {
            let parity = self.find_source_parity(2)?;
            (self.remove_stone(parity)?, self.remove_stone(parity)?)
        } else {
            let parity = self.find_source_parity(1).filter(|_| self.has_odd_index)?;
            (self.remove_stone(parity)?, self.add_stone(1 - parity))
        };
        self.turn = self.turn.opponent();
        Some(next_move)
    }
}
