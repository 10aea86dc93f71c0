//! The Grundy values of an octal game.
//!
//! The first few splits of a heap reach most small values. A vectorized search over the remaining
//! splits tests each other value, and the first value that no split reaches is the mex.
//!
//! Often there is a mask such that `value & mask` has even parity for only a few heaps: the sparse
//! space of Winning Ways, chapter 4. Those values are rare, and the others are common. Only a split
//! with a rare part can reach a common value, so a common value needs no search.

use std::sync::Arc;

use multiversion::multiversion;

use super::rules::{Remainder, Rules};
use super::table::{TableError, ValueSequence};

/// The number of splits that the vectorized search tests between two early exits.
const CHUNK_SIZE: usize = 128;

/// A mask is used only if fewer than one heap in this many has a rare value.
const MIN_HEAPS_PER_RARE_HEAP: usize = 24;

pub struct OctalValues {
    rules: Arc<Rules>,
    values: Vec<u16>,
    /// A power of two above every value, and so above every XOR of two values.
    value_bound: usize,
    /// The mask of the sparse space, or 0 if there is none.
    mask: u16,
    /// `(heap, value)` for each nonempty heap whose value is rare, ascending.
    rare_heaps: Vec<(u32, u16)>,
    /// For each value below `value_bound`, whether a move from the next heap reaches it.
    is_reached: Vec<bool>,
}

impl OctalValues {
    pub fn new(rules: Arc<Rules>) -> Self {
        Self {
            rules,
            values: Vec::new(),
            value_bound: 1,
            mask: 0,
            rare_heaps: Vec::new(),
            is_reached: Vec::new(),
        }
    }

    /// Selects the mask with the fewest rare heaps, and rebuilds `rare_heaps`.
    fn update_mask(&mut self) -> Result<(), TableError> {
        // After the Walsh-Hadamard transform of the histogram of `values`, `spectrum[mask]` is the
        // number of rare heaps minus the number of common heaps.
        let mut spectrum = Vec::new();
        spectrum.try_reserve_exact(self.value_bound)?;
        spectrum.resize(self.value_bound, 0i64);
        self.values.iter().for_each(|&value| spectrum[usize::from(value)] += 1);
        for bit in (0..self.value_bound.ilog2()).map(|shift| 1 << shift) {
            for index in (0..self.value_bound).filter(|index| index & bit == 0) {
                let (a, b) = (spectrum[index], spectrum[index | bit]);
                spectrum[index] = a + b;
                spectrum[index | bit] = a - b;
            }
        }
        let best_mask = (0..self.value_bound).min_by_key(|&mask| spectrum[mask]).unwrap_or(0);
        let rare_count = (spectrum[0] + spectrum[best_mask]) as usize / 2;
        self.rare_heaps.clear();
        self.mask = 0;
        if MIN_HEAPS_PER_RARE_HEAP * rare_count < self.values.len() {
            self.rare_heaps.try_reserve(rare_count)?;
            self.mask = best_mask as u16;
            let heaps = (0..).zip(self.values.iter().copied()).skip(1);
            self.rare_heaps.extend(heaps.filter(|&(_, value)| !is_common(value, self.mask)));
        }
        Ok(())
    }

    /// Returns the mex of the next heap's options, and the number of steps taken.
    fn compute_next_value(&mut self) -> (usize, usize) {
        let Self { rules, values, value_bound, mask, rare_heaps, is_reached } = self;
        let heap = values.len() as u64;
        let mut step_count = 32 + *value_bound;
        // The number of splits of each remainder that are enumerated before any search.
        let sample_size =
            if *mask == 0 { 4 * *value_bound + values.len() / 16 } else { *value_bound };
        is_reached.clear();
        is_reached.resize(*value_bound, false);
        let is_reached = &mut is_reached[..];
        let values = &values[..];
        for Remainder { size, may_stay_whole, may_split } in rules.iter_remainders(heap) {
            let size = size as usize;
            if may_stay_whole {
                is_reached[usize::from(values[size])] = true;
            }
            if may_split {
                let rare_count = rare_heaps.partition_point(|&(part, _)| (part as usize) < size);
                for &(part, value) in &rare_heaps[..rare_count] {
                    is_reached[usize::from(value ^ values[size - part as usize])] = true;
                }
                let part_values = &values[1..size];
                let split_count = sample_size.min(size / 2);
                for (a, b) in part_values[..split_count].iter().zip(part_values.iter().rev()) {
                    is_reached[usize::from(a ^ b)] = true;
                }
                step_count += 2 * rare_count + split_count;
            }
            step_count += 8;
        }
        let mut has_unsampled_split = |value: u16| {
            rules.iter_remainders(heap).any(|remainder| {
                let size = remainder.size as usize;
                step_count += 8;
                if !remainder.may_split || size / 2 <= sample_size {
                    return false;
                }
                let part_values = &values[1 + sample_size..size - sample_size];
                has_split_with_value(part_values, value, &mut step_count)
            })
        };
        let mex = (0..*value_bound).find(|&value| {
            !is_reached[value]
                && (is_common(value as u16, *mask) || !has_unsampled_split(value as u16))
        });
        (mex.unwrap_or(*value_bound), step_count)
    }
}

fn is_common(value: u16, mask: u16) -> bool {
    (value & mask).count_ones() % 2 == 1
}

/// Whether `part_values[i] ^ part_values[len - 1 - i] == value` for some `i`.
/// Adds the cost of the search to `step_count`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn has_split_with_value(part_values: &[u16], value: u16, step_count: &mut usize) -> bool {
    let front_chunks = part_values.as_chunks::<CHUNK_SIZE>().0;
    let back_chunks = part_values.as_rchunks::<CHUNK_SIZE>().1;
    if front_chunks.len() < 2 {
        *step_count += part_values.len() / 2;
        return part_values.iter().zip(part_values.iter().rev()).any(|(a, b)| a ^ b == value);
    }
    // The pairs are symmetric, so the first half covers them all.
    let chunk_count = part_values.len().div_ceil(2 * CHUNK_SIZE);
    let mut chunk_pairs = front_chunks[..chunk_count].iter().zip(back_chunks.iter().rev());
    let match_index = chunk_pairs.position(|(front, back)| {
        (0..CHUNK_SIZE)
            .fold(false, |has_match, i| has_match | (front[i] ^ value == back[CHUNK_SIZE - 1 - i]))
    });
    *step_count += 16 + CHUNK_SIZE / 16 * match_index.map_or(chunk_count, |index| index + 1);
    match_index.is_some()
}

impl ValueSequence for OctalValues {
    fn heap_count(&self) -> usize {
        self.values.len()
    }

    fn get(&self, heap: usize) -> u32 {
        self.values[heap].into()
    }

    fn append_values(&mut self) -> Result<u64, TableError> {
        if self.values.len().is_power_of_two() {
            self.update_mask()?;
        }
        self.values.try_reserve(1)?;
        self.rare_heaps.try_reserve(1)?;
        self.is_reached.try_reserve(self.value_bound - self.is_reached.len())?;
        let (value, step_count) = self.compute_next_value();
        let value = u16::try_from(value).map_err(|_| TableError::ValueOverflow)?;
        if self.mask != 0 && !is_common(value, self.mask) {
            self.rare_heaps.push((self.values.len() as u32, value));
        }
        self.value_bound = self.value_bound.max((usize::from(value) + 1).next_power_of_two());
        self.values.push(value);
        Ok(step_count as u64)
    }

    /// The Guy-Smith theorem requires `heap_count >= 2 * (preperiod + length) + max_amount`.
    fn min_repeated_suffix_length(&self) -> usize {
        (self.values.len() + self.rules.max_amount() as usize).div_ceil(2)
    }
}
