//! The length of the divisor game when the winner minimizes it and the loser maximizes it.
//!
//! Only odd divisors matter: an odd number has no others, and from an even number they are the
//! winning moves. A segmented sieve fills the table, in blocks of `start.isqrt()` numbers.

use std::collections::TryReserveError;

use super::list_moves;

/// The game length for each `n` in `0..entry_count()`. It grows on demand.
pub struct LengthTable {
    /// The length for an even `n`, and its complement for an odd `n`. The winner moves to odd
    /// numbers and minimizes the length, so both players maximize the entry.
    entries: Vec<u8>,
}

impl LengthTable {
    pub const fn new() -> Self {
        Self { entries: Vec::new() }
    }

    pub fn entry_count(&self) -> u64 {
        self.entries.len() as u64
    }

    pub fn get(&self, n: u64) -> u8 {
        toggle_encoding(n as usize, self.entries[n as usize])
    }

    /// Returns the moves of optimal play from `n`. Ties go to the smallest move.
    pub fn find_optimal_line(&self, mut n: u64) -> Vec<u64> {
        let mut line = Vec::new();
        while let Some(x) = list_moves(n).into_iter().find(|x| self.get(n - x) + 1 == self.get(n)) {
            line.push(x);
            n -= x;
        }
        line
    }

    /// Sieves the next block, and returns its size.
    pub fn append_block(&mut self) -> Result<usize, TryReserveError> {
        if self.entries.is_empty() {
            self.entries.extend([0, toggle_encoding(1, 0)]);
        }
        let start = self.entries.len();
        let block_size = start.isqrt();
        self.entries.try_reserve(block_size)?;
        let best_entries = self.find_best_inter_block_entries(start, block_size);
        let DivisorLists { heads, nodes } = sieve_small_divisors(start, block_size);
        for (n, (mut best_entry, mut node_index)) in
            (start..).zip(best_entries.into_iter().zip(heads))
        {
            while let Some(&(divisor, next_index)) = nodes.get(node_index as usize) {
                best_entry = best_entry.max(self.entries[n - divisor as usize]);
                node_index = next_index;
            }
            // Subtracting an odd divisor gives a number with the parity of `n - 1`.
            let length = toggle_encoding(n - 1, best_entry) + 1;
            self.entries.push(toggle_encoding(n, length));
        }
        Ok(block_size)
    }

    /// For each number in the block, returns the maximum entry that an odd divisor of at least
    /// `block_size` leads to. Those entries precede `start`, so they can be read in any order.
    fn find_best_inter_block_entries(&self, start: usize, block_size: usize) -> Vec<u8> {
        let mut best_entries = vec![0; block_size];
        for cofactor in 2..=(start + block_size) / block_size {
            let mut divisor = start.div_ceil(cofactor).max(block_size) | 1;
            while let Some(best_entry) = best_entries.get_mut(divisor * cofactor - start) {
                *best_entry = self.entries[divisor * (cofactor - 1)].max(*best_entry);
                divisor += 2;
            }
        }
        best_entries
    }
}

impl Default for LengthTable {
    fn default() -> Self {
        Self::new()
    }
}

/// Converts the length for `n` to its entry, or its entry to the length.
fn toggle_encoding(n: usize, value: u8) -> u8 {
    if n.is_multiple_of(2) { value } else { !value }
}

/// One linked list of divisors for each number in a block. The index `u32::MAX` ends a list.
struct DivisorLists {
    /// The index in `nodes` of the first node of each list.
    heads: Vec<u32>,
    /// `(divisor, index of the next node)`.
    nodes: Vec<(u32, u32)>,
}

/// Lists the odd divisors below `block_size` of each number in `start..start + block_size`.
fn sieve_small_divisors(start: usize, block_size: usize) -> DivisorLists {
    let mut heads = vec![u32::MAX; block_size];
    let mut nodes = Vec::with_capacity(6 * block_size);
    for divisor in (1..block_size).step_by(2) {
        let mut offset = start.next_multiple_of(divisor) - start;
        while let Some(head) = heads.get_mut(offset) {
            nodes.push((divisor as u32, *head));
            *head = nodes.len() as u32 - 1;
            offset += divisor;
        }
    }
    DivisorLists { heads, nodes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sieve_matches_minimax_over_all_divisors() {
        let mut table = LengthTable::new();
        let mut expected = vec![0, 0];
        while table.entry_count() < 200_000 {
            table.append_block().unwrap();
        }
        for n in 2..200_000 {
            let iter_lengths = || list_moves(n).into_iter().map(|x| expected[(n - x) as usize]);
            let shortest_win = iter_lengths().filter(|length| length % 2 == 0).min();
            expected.push(1 + shortest_win.or_else(|| iter_lengths().max()).unwrap());
            assert_eq!(table.get(n), expected[n as usize], "{n}");
        }
    }
}
