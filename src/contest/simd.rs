//! The SIMD fast path: parses blocks of 64 bytes as bit masks.
//!
//! It supports blocks of only ASCII digits, spaces, tabs, CR and LF. At any other block, and at any
//! error, it returns and leaves the next token to the scalar tokenizer.

use super::ContestReader;
use super::tokenizer::append_digit;
use crate::games::piles::PileSummary;

const BLOCK_SIZE: usize = 64;

/// Bit `i` of each mask describes byte `i` of a block.
#[derive(Debug, Default, PartialEq)]
struct BlockMasks {
    digits: u64,
    spaces_and_tabs: u64,
    line_feeds: u64,
    carriage_returns: u64,
    /// Bits 0 and 1 of each byte. In an ASCII digit they equal those of its value.
    bit_0: u64,
    bit_1: u64,
}

impl BlockMasks {
    #[inline(always)]
    fn is_digits_or_whitespace(&self) -> bool {
        self.digits | self.spaces_and_tabs | self.line_feeds | self.carriage_returns == !0
    }

    /// Marks the last digit of each token. Excludes byte 63, whose token may continue in the next
    /// block.
    #[inline(always)]
    fn find_token_ends(&self) -> u64 {
        self.digits & !(self.digits >> 1) & make_low_bits_mask(63)
    }

    /// Marks the first byte of each line break: CR, LF or CRLF.
    #[inline(always)]
    fn find_line_breaks(&self, is_after_carriage_return: bool) -> u64 {
        let after_carriage_returns =
            self.carriage_returns << 1 | u64::from(is_after_carriage_return);
        self.carriage_returns | self.line_feeds & !after_carriage_returns
    }
}

/// Consumes complete tokens from the start of `text`, and returns the number of bytes consumed.
/// `reader` must be between tokens.
pub fn parse_blocks(reader: &mut ContestReader, text: &[u8], answers: &mut Vec<u8>) -> usize {
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: `is_available` checked every target feature that the function enables.
        return unsafe { avx2::parse_blocks(reader, text, answers) };
    }
    parse_blocks_with(classify_bytes_portable, reader, text, answers)
}

#[inline(always)]
fn parse_blocks_with(
    classify: impl Fn(&[u8; BLOCK_SIZE]) -> BlockMasks,
    reader: &mut ContestReader,
    text: &[u8],
    answers: &mut Vec<u8>,
) -> usize {
    let mut consumed_len = 0;
    loop {
        consumed_len += parse_long_case(&classify, reader, &text[consumed_len..], answers);
        let Some(block) = text[consumed_len..].first_chunk() else { return consumed_len };
        let masks = classify(block);
        let block_consumed_len = if masks.is_digits_or_whitespace() {
            parse_block_tokens(reader, block, &masks, answers)
        } else {
            0
        };
        if block_consumed_len == 0 {
            return consumed_len;
        }
        let line_breaks = masks.find_line_breaks(reader.tokenizer.is_after_carriage_return)
            & make_low_bits_mask(block_consumed_len);
        reader.tokenizer.skip_to_token_end(line_breaks.count_ones().into());
        consumed_len += block_consumed_len as usize;
    }
}

/// Consumes piles while the current case has at least as many remaining as a block can contain,
/// and returns the number of bytes consumed. The blocks have a fixed stride, so a block's address
/// does not depend on the previous block's result, and the CPU can pipeline them.
#[inline(always)]
fn parse_long_case(
    classify: &impl Fn(&[u8; BLOCK_SIZE]) -> BlockMasks,
    reader: &mut ContestReader,
    text: &[u8],
    answers: &mut Vec<u8>,
) -> usize {
    let remaining_pile_count = reader.parser.remaining_mod_4_pile_count();
    let mut piles = PileSummary::default();
    let mut consumed_len = 0;
    let mut consumed_line_count = 0;
    let mut start = 0;
    let mut scanned_line_count = 0;
    let mut unprocessed_mask = make_low_bits_mask(63);
    while piles.pile_count + BLOCK_SIZE as u64 / 2 <= remaining_pile_count
        && let Some(block) = text[start..].first_chunk()
    {
        let masks = classify(block);
        let token_ends = masks.find_token_ends() & unprocessed_mask;
        if !masks.is_digits_or_whitespace() || token_ends == 0 {
            break;
        }
        piles.append(summarize_piles_mod_4(&masks, token_ends));
        let end = token_ends.bit_width();
        let line_breaks =
            masks.find_line_breaks(reader.tokenizer.is_after_carriage_return) & unprocessed_mask;
        consumed_len = start + end as usize;
        consumed_line_count =
            scanned_line_count + u64::from((line_breaks & make_low_bits_mask(end)).count_ones());
        scanned_line_count += u64::from(line_breaks.count_ones());
        // The next block starts at the last byte processed here, which may be a tens digit.
        start = start + BLOCK_SIZE - 2;
        unprocessed_mask &= !1;
    }
    if consumed_len > 0 {
        reader.parser.consume_piles(piles, answers);
        reader.tokenizer.skip_to_token_end(consumed_line_count);
    }
    consumed_len
}

/// Consumes the tokens that end inside `block`, up to the first error. Returns the number of bytes
/// consumed.
#[inline(always)]
fn parse_block_tokens(
    reader: &mut ContestReader,
    block: &[u8],
    masks: &BlockMasks,
    answers: &mut Vec<u8>,
) -> u32 {
    let mut token_ends = masks.find_token_ends();
    let mut block_consumed_len = 0;
    while token_ends != 0 {
        let remaining_pile_count = reader.parser.remaining_mod_4_pile_count();
        let selected_ends = select_lowest_set_bits(token_ends, remaining_pile_count.max(1));
        let end = selected_ends.bit_width();
        if remaining_pile_count > 0 {
            reader.parser.consume_piles(summarize_piles_mod_4(masks, selected_ends), answers);
        } else {
            let start = (masks.digits & !make_low_bits_mask(block_consumed_len)).trailing_zeros();
            let digits = &block[start as usize..end as usize];
            let value = digits.iter().fold(0, |value, &digit| append_digit(value, digit));
            if reader.parser.consume_integer(value, answers).is_err() {
                break;
            }
        }
        token_ends &= !selected_ends;
        block_consumed_len = end;
    }
    block_consumed_len
}

/// Summarizes, modulo 4, the piles whose last digits `token_ends` marks.
#[inline(always)]
fn summarize_piles_mod_4(masks: &BlockMasks, token_ends: u64) -> PileSummary {
    // Modulo 4, a number is its last digit plus twice the digit before.
    let residue_bit_0 = masks.bit_0 & token_ends;
    let residue_bit_1 = (masks.bit_1 ^ (masks.bit_0 & masks.digits) << 1) & token_ends;
    // Every second number is subtracted, and -x = x + 2 modulo 4 for odd x. The prefix XOR of
    // `token_ends` marks the numbers that are added.
    let added_mask =
        [1, 2, 4, 8, 16, 32].iter().fold(token_ends, |parity, shift| parity ^ parity << shift);
    let sum =
        residue_bit_0.count_ones() + 2 * (residue_bit_1 ^ residue_bit_0 & !added_mask).count_ones();
    PileSummary { pile_count: token_ends.count_ones().into(), alternating_sum: sum.into() }
}

/// Returns the lowest `count` set bits of `mask`, or all of them if it has fewer.
#[inline(always)]
fn select_lowest_set_bits(mask: u64, count: u64) -> u64 {
    if count >= mask.count_ones().into() {
        return mask;
    }
    mask ^ (0..count).fold(mask, |rest, _| rest & (rest - 1))
}

#[inline(always)]
fn make_low_bits_mask(bit_count: u32) -> u64 {
    (1 << bit_count) - 1
}

#[inline(always)]
fn classify_bytes_portable(block: &[u8; BLOCK_SIZE]) -> BlockMasks {
    #[inline(always)]
    fn compute_mask(block: &[u8; BLOCK_SIZE], predicate: impl Fn(u8) -> bool) -> u64 {
        // The multiplication gathers the lowest bit of eight bytes into its top byte.
        let gather =
            |flags: [u8; 8]| u64::from_le_bytes(flags).wrapping_mul(0x0102040810204080) >> 56;
        let flags = block.map(|byte| u8::from(predicate(byte)));
        flags.as_chunks().0.iter().rfold(0, |mask, &group| mask << 8 | gather(group))
    }
    BlockMasks {
        digits: compute_mask(block, |byte| byte.is_ascii_digit()),
        spaces_and_tabs: compute_mask(block, |byte| byte == b' ' || byte == b'\t'),
        line_feeds: compute_mask(block, |byte| byte == b'\n'),
        carriage_returns: compute_mask(block, |byte| byte == b'\r'),
        bit_0: compute_mask(block, |byte| byte & 1 != 0),
        bit_1: compute_mask(block, |byte| byte & 2 != 0),
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{BLOCK_SIZE, BlockMasks, ContestReader, parse_blocks_with};

    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    pub fn parse_blocks(reader: &mut ContestReader, text: &[u8], answers: &mut Vec<u8>) -> usize {
        parse_blocks_with(|block| classify_bytes(block), reader, text, answers)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn classify_bytes(block: &[u8; BLOCK_SIZE]) -> BlockMasks {
        let mut masks = BlockMasks::default();
        for (half, shift) in block.as_chunks::<32>().0.iter().zip([0, 32]) {
            // SAFETY: `half` is 32 readable bytes, and this load needs no alignment.
            let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
            let to_mask = |flags| u64::from(_mm256_movemask_epi8(flags) as u32) << shift;
            let compare_equal = |byte: u8| _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8));
            let compare_greater = |byte: u8| _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8(byte as i8));
            masks.digits |=
                to_mask(_mm256_andnot_si256(compare_greater(b'9'), compare_greater(b'0' - 1)));
            masks.spaces_and_tabs |=
                to_mask(_mm256_or_si256(compare_equal(b' '), compare_equal(b'\t')));
            masks.line_feeds |= to_mask(compare_equal(b'\n'));
            masks.carriage_returns |= to_mask(compare_equal(b'\r'));
            masks.bit_0 |= to_mask(_mm256_slli_epi16(bytes, 7));
            masks.bit_1 |= to_mask(_mm256_slli_epi16(bytes, 6));
        }
        masks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contest::{ContestReader, InputFormat};

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn avx2_and_portable_classifiers_agree_on_every_byte_at_every_index() {
        if !avx2::is_available() {
            return;
        }
        for first_byte in 0..=255u8 {
            let block = std::array::from_fn(|index| first_byte.wrapping_add(3 * index as u8));
            // SAFETY: AVX2 is available.
            assert_eq!(unsafe { avx2::classify_bytes(&block) }, classify_bytes_portable(&block));
        }
    }

    #[test]
    fn portable_path_parses_digits_and_whitespace() {
        let text = format!("99\r\n{}", "3\r\n2\t1 1\r\n".repeat(20));
        let mut reader = ContestReader::new(InputFormat::Piles);
        let mut answers = Vec::new();
        let consumed_len =
            parse_blocks_with(classify_bytes_portable, &mut reader, text.as_bytes(), &mut answers);
        assert!(consumed_len > text.len() - BLOCK_SIZE);
        assert_eq!(answers, b"Alice\n".repeat((consumed_len - 2) / 10));
    }
}
