//! The divisor game: a move subtracts a proper divisor from `n`. Every function requires `n >= 1`.

mod lengths;

pub use lengths::LengthTable;

use std::fmt;

/// Whether the player to move wins.
#[inline]
pub fn is_winning(n: u64) -> bool {
    n.is_multiple_of(2)
}

pub fn compute_grundy(n: u64) -> u32 {
    n.trailing_zeros()
}

/// Returns the proper divisors of `n`, ascending. No 64-bit number has more than 184,320 divisors.
pub fn list_moves(n: u64) -> Vec<u64> {
    let mut divisors = vec![1];
    for (prime, exponent) in num_prime::nt_funcs::factorize64(n) {
        for index in 0..divisors.len() * exponent {
            divisors.push(divisors[index] * prime);
        }
    }
    divisors.sort_unstable();
    divisors.pop();
    divisors
}

/// Returns `n - x` if `x` is a legal move.
pub fn apply_move(n: u64, x: u64) -> Result<u64, MoveError> {
    if x == 0 || x >= n {
        Err(MoveError::OutOfRange { n })
    } else if !n.is_multiple_of(x) {
        Err(MoveError::NotADivisor { n })
    } else {
        Ok(n - x)
    }
}

#[derive(Debug, PartialEq)]
pub enum MoveError {
    OutOfRange { n: u64 },
    NotADivisor { n: u64 },
}

impl fmt::Display for MoveError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutOfRange { n } => write!(f, "a move must be more than 0 and less than {n}"),
            Self::NotADivisor { n } => write!(f, "a move must divide {n}"),
        }
    }
}
