//! Branch-free loops, which the compiler vectorizes where items are contiguous.
//!
//! They are compiled for AVX-512, AVX2 and the baseline target, and selected at run time. Each
//! `try_` function fails if the format is unsupported or an item is out of range, and the caller
//! then uses the scalar fallback. Small changes can prevent vectorization, so benchmark them.
//!
//! `or_bits` is the bitwise OR of all items read. Its sign bit is set if any item is negative.

use std::mem::MaybeUninit;

use multiversion::multiversion;

use super::view::{ArrayView1, ArrayView2, IntegerFormat, load_le, with_width};
use crate::games::divisor;
use crate::games::piles::PileSummary;

const CACHE_LINE_SIZE: usize = 64;
/// Interleaving several sequential read streams increases memory throughput.
const STREAM_COUNT: usize = 4;

/// An element of an uninitialized bool array, for whether Alice wins. Kernels never read it.
pub type OutputSlot = MaybeUninit<bool>;

pub fn try_summarize_piles(piles: ArrayView1) -> Option<PileSummary> {
    // Reversing an even number of piles negates their alternating sum.
    let reverse_summary = |summary: PileSummary| match summary.pile_count % 2 {
        0 => PileSummary { alternating_sum: summary.alternating_sum.wrapping_neg(), ..summary },
        _ => summary,
    };
    let format = piles.format();
    try_summarize_contiguous_piles(piles)
        .or_else(|| try_summarize_contiguous_piles(piles.to_reversed()).map(reverse_summary))
        .or_else(|| {
            let (summary, or_bits) = with_width!(format, summarize_strided_piles(piles));
            (!format.is_big_endian && !format.is_negative(or_bits)).then_some(summary)
        })
}

/// Returns the summary and `or_bits`.
#[inline(always)]
fn summarize_strided_piles<const WIDTH: usize>(piles: ArrayView1) -> (PileSummary, u64) {
    let mut sums = [0u64; 2];
    let mut or_bits = 0;
    let pile_count = piles.item_count();
    let mut add_pile = |piles: ArrayView1, index: usize, parity: usize| {
        let pile = piles.load_raw::<WIDTH>(index);
        sums[parity] = sums[parity].wrapping_add(pile);
        or_bits |= pile;
    };
    let mut start = 0;
    while start + 8 <= pile_count {
        let block = piles.slice(start..start + 8);
        (0..8).for_each(|index| add_pile(block, index, index % 2));
        start += 8;
    }
    (start..pile_count).for_each(|index| add_pile(piles, index, index % 2));
    let alternating_sum = sums[0].wrapping_sub(sums[1]);
    (PileSummary { pile_count: pile_count as u64, alternating_sum }, or_bits)
}

/// A summary depends only on each pile's least significant byte and sign bit, so one loop over
/// bytes supports every format.
#[inline]
fn try_summarize_contiguous_piles(piles: ArrayView1) -> Option<PileSummary> {
    let IntegerFormat { width, is_signed, is_big_endian } = piles.format();
    let bytes = piles
        .as_contiguous_bytes()
        .filter(|bytes| bytes.len() > (STREAM_COUNT + 1) * CACHE_LINE_SIZE)?;
    // Items `body_start..body_end` fill whole cache lines. The rest use the scalar fallback.
    let body_start = bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE_SIZE / width;
    let (lines, _) = bytes[body_start * width..].as_chunks();
    let lines = &lines[..lines.len() / STREAM_COUNT * STREAM_COUNT];
    let body_end = body_start + lines.len() * CACHE_LINE_SIZE / width;

    let (sums, or_bits) = reduce_cache_lines(lines);
    let (low_byte, sign_byte) = if is_big_endian { (width - 1, 0) } else { (0, width - 1) };
    if is_signed && or_bits[sign_byte..].iter().step_by(width).any(|&byte| byte >= 0x80) {
        return None;
    }
    let lane_summary: PileSummary =
        sums[low_byte..].iter().step_by(width).map(|&sum| sum.into()).collect();
    let mut summary = piles.slice(0..body_start).summarize_piles_scalar().ok()?;
    summary.append(PileSummary { pile_count: (body_end - body_start) as u64, ..lane_summary });
    summary.append(piles.slice(body_end..piles.item_count()).summarize_piles_scalar().ok()?);
    Some(summary)
}

/// Returns the wrapping sum and the bitwise OR of each byte lane, over all `lines`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn reduce_cache_lines(
    lines: &[[u8; CACHE_LINE_SIZE]],
) -> ([u8; CACHE_LINE_SIZE], [u8; CACHE_LINE_SIZE]) {
    // One accumulator per stream, so that the additions are independent.
    let mut sums = [[0u8; CACHE_LINE_SIZE]; STREAM_COUNT];
    let mut or_bits = [0u8; CACHE_LINE_SIZE];
    let stream_len = lines.len() / STREAM_COUNT;
    let streams: [_; STREAM_COUNT] =
        std::array::from_fn(|stream_index| &lines[stream_index * stream_len..][..stream_len]);
    for line_index in 0..stream_len {
        for (stream, sums) in streams.iter().zip(&mut sums) {
            for (lane, &byte) in stream[line_index].iter().enumerate() {
                sums[lane] = sums[lane].wrapping_add(byte);
                or_bits[lane] |= byte;
            }
        }
    }
    let sum_lane =
        |lane: usize| sums.iter().fold(0u8, |total, sums| total.wrapping_add(sums[lane]));
    (std::array::from_fn(sum_lane), or_bits)
}

/// Returns whether `output` now holds the result for every row.
pub fn try_evaluate_piles_games(rows: ArrayView2, output: &mut [OutputSlot]) -> bool {
    let format = rows.format();
    let (_, column_count) = rows.shape();
    let or_bits = match (rows.as_contiguous_bytes(), column_count) {
        _ if format.is_big_endian => return false,
        (Some(bytes), 1) => with_width!(format, evaluate_fixed_length_rows::<1>(bytes, output)),
        (Some(bytes), 2) => with_width!(format, evaluate_fixed_length_rows::<2>(bytes, output)),
        (Some(bytes), 3) => with_width!(format, evaluate_fixed_length_rows::<3>(bytes, output)),
        (Some(bytes), 4) => with_width!(format, evaluate_fixed_length_rows::<4>(bytes, output)),
        (Some(bytes), 8) => with_width!(format, evaluate_fixed_length_rows::<8>(bytes, output)),
        (Some(bytes), _) => {
            with_width!(format, evaluate_dynamic_length_rows(bytes, column_count, output))
        }
        (None, 2..) if rows.column(0).as_contiguous_bytes().is_some() => {
            with_width!(format, evaluate_column_major_rows(rows, output))
        }
        (None, _) => with_width!(format, evaluate_strided_rows(rows, output)),
    };
    !format.is_negative(or_bits)
}

/// Returns `or_bits`.
fn evaluate_strided_rows<const WIDTH: usize>(rows: ArrayView2, output: &mut [OutputSlot]) -> u64 {
    output.iter_mut().enumerate().fold(0, |or_bits, (row_index, slot)| {
        let (summary, row_or_bits) = summarize_strided_piles::<WIDTH>(rows.row(row_index));
        slot.write(summary.alice_wins());
        or_bits | row_or_bits
    })
}

/// Requires contiguous columns, as in a DataFrame. Returns `or_bits`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn evaluate_column_major_rows<const WIDTH: usize>(
    rows: ArrayView2,
    output: &mut [OutputSlot],
) -> u64 {
    let mut sums = vec![0u8; output.len()];
    let mut or_bits = 0;
    let (_, column_count) = rows.shape();
    let columns =
        (0..column_count).rev().filter_map(|index| rows.column(index).as_contiguous_bytes());
    for column in columns {
        for (pile, sum) in column.as_chunks::<WIDTH>().0.iter().zip(&mut sums) {
            let pile = load_le::<WIDTH>(pile);
            or_bits |= pile;
            *sum = (pile as u8).wrapping_sub(*sum);
        }
    }
    for (sum, slot) in sums.into_iter().zip(output) {
        let summary = PileSummary { pile_count: column_count as u64, alternating_sum: sum.into() };
        slot.write(summary.alice_wins());
    }
    or_bits
}

// No AVX-512 version: the compiler emits gather instructions for it, which are slower.
#[multiversion(targets("x86_64+avx2"))]
fn evaluate_fixed_length_rows<const WIDTH: usize, const COLUMN_COUNT: usize>(
    bytes: &[u8],
    output: &mut [OutputSlot],
) -> u64 {
    evaluate_contiguous_rows::<WIDTH>(bytes, COLUMN_COUNT, output)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn evaluate_dynamic_length_rows<const WIDTH: usize>(
    bytes: &[u8],
    column_count: usize,
    output: &mut [OutputSlot],
) -> u64 {
    evaluate_contiguous_rows::<WIDTH>(bytes, column_count, output)
}

/// Returns `or_bits`.
#[inline(always)]
fn evaluate_contiguous_rows<const WIDTH: usize>(
    bytes: &[u8],
    column_count: usize,
    output: &mut [OutputSlot],
) -> u64 {
    let mut or_bits = 0;
    for (row, slot) in bytes.as_chunks::<WIDTH>().0.chunks_exact(column_count).zip(output) {
        let (pairs, remainder) = row.as_chunks::<2>();
        let mut alternating_sum = remainder.first().map_or(0, |last| load_le::<WIDTH>(last));
        or_bits |= alternating_sum;
        for [even, odd] in pairs {
            let even = load_le::<WIDTH>(even);
            let odd = load_le::<WIDTH>(odd);
            alternating_sum = alternating_sum.wrapping_add(even).wrapping_sub(odd);
            or_bits |= even | odd;
        }
        slot.write(PileSummary { pile_count: column_count as u64, alternating_sum }.alice_wins());
    }
    or_bits
}

/// Returns whether `output` now holds the result for every item of `numbers`.
pub fn try_evaluate_divisor_games(numbers: ArrayView1, output: &mut [OutputSlot]) -> bool {
    let format = numbers.format();
    let (or_bits, has_zero) = match numbers.as_contiguous_bytes() {
        _ if format.is_big_endian => return false,
        Some(bytes) => with_width!(format, evaluate_contiguous_divisor_games(bytes, output)),
        None => with_width!(format, evaluate_strided_divisor_games(numbers, output)),
    };
    !has_zero && !format.is_negative(or_bits)
}

/// Returns `or_bits`, and whether any item is 0.
fn evaluate_strided_divisor_games<const WIDTH: usize>(
    numbers: ArrayView1,
    output: &mut [OutputSlot],
) -> (u64, bool) {
    let mut or_bits = 0;
    let mut has_zero = false;
    for (index, slot) in (0..numbers.item_count()).zip(output) {
        let n = numbers.load_raw::<WIDTH>(index);
        or_bits |= n;
        has_zero |= n == 0;
        slot.write(divisor::is_winning(n));
    }
    (or_bits, has_zero)
}

/// Returns `or_bits`, and whether any item is 0.
#[multiversion(targets("x86_64+avx2"))]
fn evaluate_contiguous_divisor_games<const WIDTH: usize>(
    bytes: &[u8],
    output: &mut [OutputSlot],
) -> (u64, bool) {
    const BLOCK_LEN: usize = 256;
    let mut or_bits = 0;
    let mut borrow_bits = 0;
    let (numbers, _) = bytes.as_chunks::<WIDTH>();
    let block_count = numbers.len().div_ceil(BLOCK_LEN);
    // Two read streams: blocks alternate between the first and second halves of `numbers`.
    for step in 0..block_count {
        let start = (step / 2 + step % 2 * block_count.div_ceil(2)) * BLOCK_LEN;
        let end = numbers.len().min(start + BLOCK_LEN);
        for (n, slot) in numbers[start..end].iter().zip(&mut output[start..end]) {
            let n = load_le::<WIDTH>(n);
            or_bits |= n;
            borrow_bits |= n.wrapping_sub(1) & !n;
            slot.write(divisor::is_winning(n));
        }
    }
    // `n - 1` borrows through bit 63 only if `n` is 0.
    (or_bits, borrow_bits >> 63 != 0)
}
