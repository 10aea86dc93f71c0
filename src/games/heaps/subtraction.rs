//! The Grundy values and the lengths of a subtraction game. `amounts` is always ascending.

use super::table::{TableError, ValueSequence};

/// The number of consecutive heaps that are computed together, since they read consecutive values.
const LANE_COUNT: usize = 8;

pub struct SubtractionValues {
    amounts: Vec<usize>,
    values: Vec<u16>,
    /// `is_reached[value][lane]`: whether a move from the heap of `lane` reaches `value`.
    is_reached: Vec<[bool; LANE_COUNT]>,
    max_value: usize,
}

impl SubtractionValues {
    pub fn new(amounts: Vec<usize>) -> Self {
        Self { amounts, values: Vec::new(), is_reached: Vec::new(), max_value: 0 }
    }
}

impl ValueSequence for SubtractionValues {
    fn heap_count(&self) -> usize {
        self.values.len()
    }

    fn get(&self, heap: usize) -> u32 {
        self.values[heap].into()
    }

    fn append_values(&mut self) -> Result<u64, TableError> {
        let Self { amounts, values, is_reached, max_value } = self;
        // Each lane can raise `max_value` by 1.
        let max_new_value = *max_value + LANE_COUNT;
        if max_new_value > u16::MAX.into() {
            return Err(TableError::ValueOverflow);
        }
        values.try_reserve(LANE_COUNT)?;
        let first_heap = values.len();
        // `amounts[..usable_end]` are legal in every lane. `amounts[..intra_block_end]` can lead
        // from one lane to another, so they are applied one lane at a time.
        let usable_end = amounts.partition_point(|&amount| amount <= first_heap);
        let intra_block_end = amounts[..usable_end].partition_point(|&amount| amount < LANE_COUNT);
        is_reached.clear();
        is_reached.try_reserve(max_new_value + 1)?;
        is_reached.resize(max_new_value + 1, [false; LANE_COUNT]);
        let is_reached = &mut is_reached[..];
        for amount in &amounts[intra_block_end..usable_end] {
            for (lane, &value) in values[first_heap - amount..][..LANE_COUNT].iter().enumerate() {
                is_reached[usize::from(value)][lane] = true;
            }
        }
        let mut step_count = LANE_COUNT * (usable_end + intra_block_end + 16);
        for (lane, heap) in (first_heap..first_heap + LANE_COUNT).enumerate() {
            let newly_usable = amounts[usable_end..].iter().take_while(|&&amount| amount <= heap);
            for amount in amounts[..intra_block_end].iter().chain(newly_usable) {
                is_reached[usize::from(values[heap - amount])][lane] = true;
            }
            let mex = is_reached.iter().take_while(|lanes| lanes[lane]).count();
            values.push(mex as u16);
            *max_value = mex.max(*max_value);
            step_count += mex;
        }
        Ok(step_count as u64)
    }

    fn min_repeated_suffix_length(&self) -> usize {
        self.amounts.last().map_or(1, |&max_amount| max_amount)
    }
}

pub struct SubtractionLengths {
    amounts: Vec<usize>,
    /// The encoded length of each heap. The best move leads to the maximum entry.
    entries: Vec<u32>,
}

impl SubtractionLengths {
    pub fn new(amounts: Vec<usize>) -> Self {
        Self { amounts, entries: Vec::new() }
    }
}

/// Complements an even `length`, which is a loss for the mover. Losses then sort above wins, with
/// the shortest loss and the longest win highest.
fn encode_length(length: u32) -> u32 {
    if length.is_multiple_of(2) { !length } else { length }
}

fn decode_length(entry: u32) -> u32 {
    entry.min(!entry)
}

impl ValueSequence for SubtractionLengths {
    fn heap_count(&self) -> usize {
        self.entries.len()
    }

    fn get(&self, heap: usize) -> u32 {
        decode_length(self.entries[heap])
    }

    fn append_values(&mut self) -> Result<u64, TableError> {
        let heap = self.entries.len();
        let usable = &self.amounts[..self.amounts.partition_point(|&amount| amount <= heap)];
        let best_entry = usable.iter().map(|amount| self.entries[heap - amount]).max();
        let length = best_entry.map_or(0, |entry| decode_length(entry) + 1);
        self.entries.try_reserve(1)?;
        self.entries.push(encode_length(length));
        Ok(16 + 2 * usable.len() as u64)
    }

    /// Lengths are unbounded, so they have no period.
    fn min_repeated_suffix_length(&self) -> usize {
        usize::MAX
    }
}
