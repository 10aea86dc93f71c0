//! Sets of rows, as bitsets.

use std::array::from_fn;

use multiversion::multiversion;

use super::grammar::{ROW_COUNT, Values};

pub type RowSet = [u64; ROW_COUNT / 64];

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2"))]
pub fn find_equal_rows(left: &Values, right: &Values) -> RowSet {
    let mut rows = RowSet::default();
    for (word_index, word) in rows.iter_mut().enumerate() {
        for bit_index in 0..64 {
            let row = 64 * word_index + bit_index;
            *word |= u64::from(left[row] == right[row]) << bit_index;
        }
    }
    rows
}

/// The rows in which the `values` of a predicate are 1.
pub fn find_true_rows(values: &Values) -> RowSet {
    find_equal_rows(values, &[1; ROW_COUNT])
}

pub fn select_first_rows(row_count: usize) -> RowSet {
    find_true_rows(&from_fn(|row| (row < row_count).into()))
}

pub fn invert_if(rows: RowSet, should_invert: bool) -> RowSet {
    rows.map(|word| if should_invert { !word } else { word })
}

pub fn intersect(left: RowSet, right: RowSet) -> RowSet {
    from_fn(|index| left[index] & right[index])
}

pub fn subtract(left: RowSet, right: RowSet) -> RowSet {
    from_fn(|index| left[index] & !right[index])
}

pub fn count_rows(rows: RowSet) -> usize {
    rows.iter().map(|word| word.count_ones() as usize).sum()
}

pub fn hash_rows(rows: RowSet) -> u64 {
    rows.iter().fold(0, |hash, word| {
        let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}
