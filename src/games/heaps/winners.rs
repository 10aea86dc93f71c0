//! The winners of a subtraction game, as a bitset with one bit per heap.
//!
//! A heap is winning if a move leads to a losing heap, so the winning set is the union of the
//! losing set shifted by each amount. An amount `k` applies to `k` consecutive heaps at once.

use multiversion::multiversion;

use super::table::{TableError, ValueSequence};

const BLOCK_WORDS: usize = 32;
const BLOCK_BITS: usize = 64 * BLOCK_WORDS;

pub struct SubtractionWinners {
    amounts: Vec<usize>,
    /// The losing heaps, after one block of zero padding for the negative heap sizes.
    losing_bits: Vec<u64>,
}

impl SubtractionWinners {
    pub fn new(amounts: Vec<usize>) -> Self {
        Self { amounts, losing_bits: vec![0; BLOCK_WORDS] }
    }
}

impl ValueSequence for SubtractionWinners {
    fn heap_count(&self) -> usize {
        64 * self.losing_bits.len() - BLOCK_BITS
    }

    /// Returns 1 if the mover wins, and otherwise 0.
    fn get(&self, heap: usize) -> u32 {
        (!self.losing_bits[BLOCK_WORDS + heap / 64] >> (heap % 64) & 1) as u32
    }

    fn append_values(&mut self) -> Result<u64, TableError> {
        let Self { amounts, losing_bits } = self;
        let first_word = losing_bits.len();
        let first_bit = 64 * first_word;
        let count_amounts_below = |bound| amounts.partition_point(|&amount| amount < bound);
        let intra_word_end = count_amounts_below(64);
        let intra_block_end = count_amounts_below(BLOCK_BITS);
        let usable_end = count_amounts_below(first_bit);
        // The extra word keeps the two-word reads in bounds.
        losing_bits.try_reserve(BLOCK_WORDS + 1)?;
        losing_bits.resize(first_word + BLOCK_WORDS + 1, 0);
        let intra_word_mask =
            amounts[..intra_word_end].iter().fold(0u64, |mask, amount| mask | 1 << amount);
        let inter_block_amounts = &amounts[intra_block_end..usable_end];
        let inter_block_wins = union_shifted_blocks(losing_bits, first_bit, inter_block_amounts);
        for (word_index, mut winning) in (first_word..).zip(inter_block_wins) {
            for amount in &amounts[..intra_block_end] {
                let source_bit = 64 * word_index - amount;
                let low_word = losing_bits[source_bit / 64];
                let high_word = losing_bits[source_bit / 64 + 1];
                winning |= funnel_shift_right(low_word, high_word, source_bit % 64);
            }
            // The lowest undecided heap has no move to a losing heap, so it is losing.
            let mut losing = 0;
            while winning | losing != u64::MAX {
                let bit_index = (winning | losing).trailing_ones();
                losing |= 1 << bit_index;
                winning |= intra_word_mask << bit_index;
            }
            losing_bits[word_index] = losing;
        }
        losing_bits.pop();
        let intra_block_steps = 2 * BLOCK_WORDS * intra_block_end;
        let inter_block_steps = 5 * inter_block_amounts.len();
        let cache_miss_steps = (16 * usable_end).min(first_bit / 128);
        Ok((4 * BLOCK_BITS + intra_block_steps + inter_block_steps + cache_miss_steps) as u64)
    }

    fn min_repeated_suffix_length(&self) -> usize {
        self.amounts.last().map_or(1, |&max_amount| max_amount)
    }
}

/// Returns the bitwise OR, over `shifts`, of the block of `bits` at `first_bit - shift`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn union_shifted_blocks(bits: &[u64], first_bit: usize, shifts: &[usize]) -> [u64; BLOCK_WORDS] {
    let mut union = [0; BLOCK_WORDS];
    for source_bit in shifts.iter().map(|shift| first_bit - shift) {
        let words = &bits[source_bit / 64..][..=BLOCK_WORDS];
        for (index, word) in union.iter_mut().enumerate() {
            *word |= funnel_shift_right(words[index], words[index + 1], source_bit % 64);
        }
    }
    union
}

/// Returns the 64 bits from bit `shift` of the 128-bit `high_word:low_word`. `shift` is below 64.
#[inline(always)]
fn funnel_shift_right(low_word: u64, high_word: u64, shift: usize) -> u64 {
    low_word >> shift | high_word << 1 << (63 - shift)
}
