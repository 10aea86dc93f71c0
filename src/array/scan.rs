//! Scans whole arrays in chunks, so that a scan can be parallelized and interrupted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::kernels::{self, OutputSlot};
use super::parallel::{PollFn, ScanError, for_each_parallel};
use super::view::{ArrayView1, ArrayView2, OutOfRangeItem};
use crate::games::divisor;
use crate::games::piles::PileSummary;

/// Items per chunk. It is even, so the chunks' alternating sums can be added in any order.
pub(super) const CHUNK_LEN: usize = 1 << 17;

/// Summarizes `piles` as one game. Fails at the first negative pile.
pub fn summarize_piles<E>(piles: ArrayView1, poll: PollFn<E>) -> Result<PileSummary, ScanError<E>> {
    let pile_count = piles.item_count();
    if pile_count <= CHUNK_LEN {
        return summarize_chunk(piles).map_err(ScanError::OutOfRange);
    }
    let alternating_sum = AtomicU64::new(0);
    let chunk_starts = (0..pile_count).step_by(CHUNK_LEN);
    let size_bytes = pile_count * piles.format().width;
    for_each_parallel(chunk_starts, size_bytes, poll, |start| {
        let chunk = piles.slice(start..pile_count.min(start + CHUNK_LEN));
        let summary = summarize_chunk(chunk).map_err(|item| item.with_index_offset(start))?;
        alternating_sum.fetch_add(summary.alternating_sum, Relaxed);
        Ok(())
    })?;
    Ok(PileSummary { pile_count: pile_count as u64, alternating_sum: alternating_sum.into_inner() })
}

/// Sets `output[i]` to whether Alice wins the piles game in row `i`. Rows must not be empty.
pub fn evaluate_piles_games<E>(
    rows: ArrayView2,
    output: &mut [OutputSlot],
    poll: PollFn<E>,
) -> Result<(), ScanError<E>> {
    let (row_count, column_count) = rows.shape();
    if column_count > CHUNK_LEN {
        for (row_index, slot) in output.iter_mut().enumerate() {
            let summary = match summarize_piles(rows.row(row_index), poll) {
                Err(ScanError::OutOfRange(item)) => {
                    let item = item.with_index_offset(row_index * column_count);
                    return Err(ScanError::OutOfRange(item));
                }
                result => result?,
            };
            slot.write(summary.alice_wins());
        }
        return Ok(());
    }
    let rows_per_chunk = CHUNK_LEN / column_count.max(1);
    let chunks = (0..).step_by(rows_per_chunk).zip(output.chunks_mut(rows_per_chunk));
    let size_bytes = row_count * column_count * rows.format().width;
    for_each_parallel(chunks, size_bytes, poll, |(start, output)| {
        if !kernels::try_evaluate_piles_games(rows.slice(start..start + output.len()), output) {
            for (row_index, slot) in (start..).zip(output) {
                let summary = summarize_chunk(rows.row(row_index))
                    .map_err(|item| item.with_index_offset(row_index * column_count))?;
                slot.write(summary.alice_wins());
            }
        }
        Ok(())
    })
}

/// Sets `output[i]` to whether Alice wins the divisor game from `numbers[i]`.
pub fn evaluate_divisor_games<E>(
    numbers: ArrayView1,
    output: &mut [OutputSlot],
    poll: PollFn<E>,
) -> Result<(), ScanError<E>> {
    let chunks = (0..).step_by(CHUNK_LEN).zip(output.chunks_mut(CHUNK_LEN));
    let size_bytes = numbers.item_count() * numbers.format().width;
    for_each_parallel(chunks, size_bytes, poll, |(start, output)| {
        let chunk = numbers.slice(start..start + output.len());
        if !kernels::try_evaluate_divisor_games(chunk, output) {
            for (index, slot) in (start..).zip(output) {
                slot.write(divisor::is_winning(numbers.read_item(index, 1)?));
            }
        }
        Ok(())
    })
}

#[inline]
fn summarize_chunk(piles: ArrayView1) -> Result<PileSummary, OutOfRangeItem> {
    kernels::try_summarize_piles(piles).map_or_else(|| piles.summarize_piles_scalar(), Ok)
}
