//! Period detection at the end of a sequence.

use std::num::Wrapping;

use crate::fallible::{OutOfMemory, try_filled_vec};

/// `guess_period` requires at least this many values that equal the value one period earlier.
const MIN_MATCH_LENGTH: usize = 8;

/// `values[i] == values[i + length]` for every `i >= preperiod`.
#[derive(Clone, Copy)]
pub struct Period {
    pub preperiod: usize,
    pub length: usize,
}

/// For each `shift >= 1`, computes the length of the longest suffix of `values` that also occurs
/// `shift` items earlier. This is the Z algorithm on the reversed sequence, in linear time.
fn compute_suffix_z_array<T: PartialEq>(values: &[T]) -> Result<Vec<u32>, OutOfMemory> {
    let len = values.len();
    let mut z_array = try_filled_vec(0u32, len)?;
    let (mut left, mut right) = (0, 0);
    for shift in 1..len {
        let mut count =
            if shift < right { (z_array[shift - left] as usize).min(right - shift) } else { 0 };
        while shift + count < len && values[len - 1 - count] == values[len - 1 - count - shift] {
            count += 1;
        }
        z_array[shift] = count as u32;
        if shift + count > right {
            (left, right) = (shift, shift + count);
        }
    }
    Ok(z_array)
}

/// Returns the period of `values` that minimizes `preperiod + length`. It must occur at least twice
/// and cover more than a third of `values`. The result is a conjecture, not a proof.
pub fn guess_period<T: PartialEq>(values: &[T]) -> Option<Period> {
    let (length, match_length) = compute_suffix_z_array(values)
        .ok()?
        .into_iter()
        .map(|match_length| match_length as usize)
        .enumerate()
        .filter(|&(length, match_length)| match_length >= length.max(MIN_MATCH_LENGTH))
        .filter(|&(length, match_length)| 3 * (match_length + length) > values.len())
        .min_by_key(|&(length, match_length)| (values.len() - match_length, length))?;
    Some(Period { preperiod: values.len() - match_length - length, length })
}

/// Returns the minimum positive shift at which the last `suffix_len` of `len` values also occur
/// earlier. A rolling hash selects the shifts to compare, so this allocates nothing.
pub fn find_suffix_repeat(
    get_value: impl Fn(usize) -> u32,
    len: usize,
    suffix_len: usize,
) -> Option<usize> {
    const BASE: Wrapping<u64> = Wrapping(0x9e37_79b9_7f4a_7c15);
    let suffix_start = len.checked_sub(suffix_len).filter(|&start| start > 0)?;
    let get_term = |index| Wrapping(u64::from(get_value(index)));
    let suffix_hash =
        (suffix_start..len).rfold(Wrapping(0), |hash, index| hash * BASE + get_term(index));
    let base_power = Wrapping(BASE.0.wrapping_pow(suffix_len as u32));
    let mut hash = suffix_hash;
    (1..=suffix_start).find(|shift| {
        hash = hash * BASE + (get_term(suffix_start - shift) - base_power * get_term(len - shift));
        hash == suffix_hash
            && (suffix_start..len).all(|index| get_value(index) == get_value(index - shift))
    })
}
