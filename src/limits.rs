//! The documented limits, each declared once.

/// The maximum length of a sequence, and the maximum case or pile count in contest input.
pub const MAX_LENGTH: u64 = 10_000_000_000;

/// The maximum number of piles in a position.
pub const MAX_PILES: usize = 10_000_000;

/// The maximum `n` in the divisor game's length table, and the maximum heap in a heap game's table.
pub const MAX_TABLED_N: u64 = 100_000_000;

/// Represents an integer above `u64::MAX` by the largest `u64` congruent to `low_bits` modulo 4.
/// The winner depends only on that residue and on the integer being large.
pub fn find_max_u64_congruent_mod_4(low_bits: u64) -> u64 {
    low_bits | !3
}
