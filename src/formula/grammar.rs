//! The operators of a formula, and the heuristics that prune their uses.
//!
//! An operator has Python's semantics. Its cost is roughly its description length in bits.

use std::ops::Range;
use std::sync::LazyLock;

use multiversion::multiversion;

use super::Symbol;

/// The maximum number of states in a search. Fewer states are repeated to fill the rows.
pub const ROW_COUNT: usize = 256;
/// A term's value in each row.
pub type Values = [i32; ROW_COUNT];

/// Every value of a term is in `-MAGNITUDE_LIMIT..MAGNITUDE_LIMIT`.
pub const MAGNITUDE_LIMIT: i64 = 1 << 29;
/// An out-of-range result, for operands on which an operator is undefined.
const UNDEFINED: i64 = i64::MAX / 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Constant(i64),
    Apply(Symbol, Vec<Expr>),
}

impl Expr {
    pub(super) fn from_symbol(symbol: Symbol) -> Self {
        Self::Apply(symbol, Vec::new())
    }

    pub(super) fn from_feature(kind: Symbol, index: usize) -> Self {
        Self::Apply(kind, vec![Self::Constant(index as i64)])
    }

    pub(super) fn negate_if(self, should_negate: bool) -> Self {
        if should_negate { Self::Apply(Symbol::Not, vec![self]) } else { self }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum OpKind {
    Unary,
    Binary,
    /// Binary and commutative.
    Commutative,
}

pub struct Op {
    pub symbol: Symbol,
    pub cost: usize,
    pub kind: OpKind,
    /// The budget that one call of `evaluate` consumes: about its duration in nanoseconds.
    pub steps: u64,
    /// Takes `(left, right, results)`. Returns false if any result is undefined or out of range.
    pub evaluate: fn(&Values, &Values, &mut Values) -> bool,
}

impl Op {
    pub fn is_unary(&self) -> bool {
        self.kind == OpKind::Unary
    }
}

/// Each row is `symbol, cost, kind, steps, function`.
macro_rules! define_ops {
    ($($symbol:ident, $cost:literal, $kind:ident, $steps:literal, |$a:pat_param, $b:pat_param| $result:expr;)*) => {
        &[$(Op { symbol: Symbol::$symbol, cost: $cost, kind: OpKind::$kind, steps: $steps, evaluate: {
            #[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2"))]
            fn evaluate(left: &Values, right: &Values, results: &mut Values) -> bool {
                // The limit is a power of two, so one range check of the OR covers every result.
                let mut biased_bits = 0;
                for ((&left, &right), slot) in left.iter().zip(right).zip(results) {
                    let ($a, $b) = (left, right);
                    let result = i64::from($result);
                    *slot = result as i32;
                    biased_bits |= result + MAGNITUDE_LIMIT;
                }
                (0..2 * MAGNITUDE_LIMIT).contains(&biased_bits)
            }
            evaluate
        } }),*]
    };
}

pub const INTEGER_OPS: &[Op] = define_ops! {
    Modulo, 3, Binary, 250, |a, b| if b > 0 { i64::from(a - b * divide_floor(a, b)) } else { UNDEFINED };
    Add, 3, Commutative, 100, |a, b| a + b;
    Subtract, 3, Binary, 100, |a, b| a - b;
    FloorDivide, 4, Binary, 250, |a, b| if b > 0 { i64::from(divide_floor(a, b)) } else { UNDEFINED };
    Multiply, 4, Commutative, 100, |a, b| i64::from(a) * i64::from(b);
    AbsDiff, 4, Commutative, 100, |a, b| (a - b).abs();
    Min, 4, Commutative, 100, |a, b| a.min(b);
    Max, 4, Commutative, 100, |a, b| a.max(b);
    BitXor, 5, Commutative, 100, |a, b| a ^ b;
    BitAnd, 6, Commutative, 100, |a, b| a & b;
    BitOr, 6, Commutative, 100, |a, b| a | b;
    Gcd, 7, Commutative, 5000, |a, b| compute_gcd(a.into(), b.into());
    BitLength, 5, Unary, 200, |a, _| a.unsigned_abs().bit_width();
    TrailingZeros, 5, Unary, 200, |a, _| a.lowest_one().map_or(-1, |index| index as i32);
    BitCount, 6, Unary, 200, |a, _| a.unsigned_abs().count_ones();
    OddPart, 6, Unary, 300, |a, _| a >> a.lowest_one().unwrap_or(0);
    Isqrt, 7, Unary, 1000, |a, _| compute_isqrt(a.into());
    TimesGoldenRatio, 7, Unary, 1000, |a, _| (i64::from(a) + compute_isqrt(5 * i64::from(a).pow(2))) >> 1;
    PrimeFactorCount, 7, Unary, 500, |a, _| PRIME_FACTOR_COUNTS.get(a as usize).map_or(UNDEFINED, |&n| n.into());
    DigitSum, 9, Unary, 1000, |a, _| sum_digits(a.unsigned_abs());
};

/// Each returns 0 or 1, and can be negated at no cost.
pub const PREDICATE_OPS: &[Op] = define_ops! {
    Equal, 1, Commutative, 100, |a, b| a == b;
    Greater, 2, Binary, 100, |a, b| a > b;
    IsEven, 3, Unary, 100, |a, _| a % 2 == 0;
    IsPowerOfTwo, 5, Unary, 150, |a, _| a.unsigned_abs().is_power_of_two();
    IsSquare, 7, Unary, 1000, |a, _| is_square(a.into());
    IsFibonacci, 7, Unary, 2000, |a, _| [4, -4].iter().any(|d| is_square(5 * i64::from(a).pow(2) + d));
};

pub fn iter_ops() -> impl Iterator<Item = &'static Op> {
    INTEGER_OPS.iter().chain(PREDICATE_OPS)
}

/// Panics if `symbol` is not in `ops`. In a constant, that is a compile error.
pub const fn find_op(ops: &[Op], symbol: Symbol) -> &Op {
    let mut index = 0;
    while ops[index].symbol as usize != symbol as usize {
        index += 1;
    }
    &ops[index]
}

pub fn get_constants_with_cost(cost: usize) -> Range<i32> {
    const MIN_CONSTANT_BY_COST: [i32; 10] = [0, 0, 1, 3, 5, 8, 11, 15, 21, 33];
    MIN_CONSTANT_BY_COST.get(cost + 1).map_or(0..0, |&end| MIN_CONSTANT_BY_COST[cost]..end)
}

/// One use of an operator, as the pruning heuristics see it.
#[derive(Clone, Copy)]
pub struct OpUse {
    pub op: &'static Op,
    /// Whether `op` is binary, and its right operand is a constant.
    pub has_constant: bool,
}

impl OpUse {
    fn to_pair(self) -> (Symbol, bool) {
        (self.op.symbol, self.has_constant)
    }
}

/// Whether `outer` may be applied to the result of `inner`, which is `None` for a leaf. The
/// rejected compositions are obscure: a remainder or a branch expresses them more readably.
pub fn is_allowed_composition(outer: OpUse, inner: Option<OpUse>) -> bool {
    use Symbol::*;
    match (outer.op.symbol, inner.map(OpUse::to_pair)) {
        (AbsDiff, _) if outer.has_constant => false,
        (IsEven, Some((Modulo, true))) => true,
        (IsEven | Modulo, Some((Min | Max, true))) => false,
        (Equal | Greater, Some((TrailingZeros, _))) => !outer.has_constant,
        (Modulo | FloorDivide, Some((Modulo, true))) => outer.has_constant,
        (BitAnd | BitOr | Gcd | AbsDiff, Some((Modulo, true))) => false,
        (_, Some((Modulo, true))) => !outer.op.is_unary(),
        _ => true,
    }
}

/// Whether the result of `inner` may be a divisor or a multiplier. A value that is clamped to a
/// constant may not.
pub fn is_allowed_factor(inner: Option<OpUse>) -> bool {
    !matches!(inner.map(OpUse::to_pair), Some((Symbol::Min | Symbol::Max, true)))
}

/// Whether a left operand in `min..=max`, the result of `inner`, has enough values to be evidence
/// for `op`. `constant` is the right operand, if that is constant. On a small range, a rare
/// operator, a large modulus or a comparison near `max` overfits: it only enumerates the values.
pub fn has_sufficient_range(
    op: &Op,
    (min, max): (i32, i32),
    inner: Option<OpUse>,
    constant: Option<i32>,
) -> bool {
    use Symbol::*;
    const LARGE_RANGE_SIZE: i32 = 10;
    let range_size = max - min + 1;
    // The range of a remainder by a constant does not grow on larger states.
    let is_range_complete = matches!(inner.map(OpUse::to_pair), Some((Modulo, true)));
    match (op.symbol, constant) {
        _ if is_range_complete => true,
        // On 0..=2, `x == 1` is equivalent to "x is odd", which is far more often the true rule.
        (Equal, Some(1)) if (min, max) == (0, 2) => false,
        (IsEven, _) => range_size >= 3,
        _ if op.is_unary() => range_size >= LARGE_RANGE_SIZE,
        (Modulo, Some(modulus @ 3..)) if range_size < LARGE_RANGE_SIZE => range_size >= 2 * modulus,
        (Modulo, Some(modulus)) => 2 * range_size >= 3 * modulus,
        (BitXor | BitAnd | BitOr, Some(mask)) => range_size > 4 * mask,
        (Equal | Greater | Min | Max, Some(bound @ 2..)) if range_size < LARGE_RANGE_SIZE => {
            2 * bound <= min + max
        }
        _ => true,
    }
}

/// Floating-point division is exact for 32 bits and, unlike integer division, vectorizes.
#[inline(always)]
fn divide_floor(dividend: i32, divisor: i32) -> i32 {
    // SAFETY: `divisor` is clamped to at least 1, so the quotient is finite and no larger in
    // magnitude than `dividend`.
    unsafe { (f64::from(dividend) / f64::from(divisor.max(1))).floor().to_int_unchecked() }
}

#[inline(always)]
fn compute_isqrt(n: i64) -> i64 {
    if n < 0 { UNDEFINED } else { n.isqrt() }
}

#[inline(always)]
fn is_square(n: i64) -> bool {
    n >= 0 && n.isqrt().pow(2) == n
}

pub fn compute_gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { compute_gcd(b, a % b) }
}

fn sum_digits(n: u32) -> u32 {
    if n == 0 { 0 } else { n % 10 + sum_digits(n / 10) }
}

/// The number of prime factors of each index, with multiplicity.
static PRIME_FACTOR_COUNTS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut counts = vec![0; 1 << 16];
    for prime in 2..counts.len() {
        if counts[prime] == 0 {
            for cofactor in 1..counts.len().div_ceil(prime) {
                counts[cofactor * prime] = counts[cofactor] + 1;
            }
        }
    }
    counts
});

/// Returns `(hash, min, max)`. The hash is the same on every platform.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2"))]
pub fn compute_hash_and_range(values: &Values) -> (u64, i32, i32) {
    const KEYS: [u32; 2 * ROW_COUNT] = {
        let mut keys = [0; 2 * ROW_COUNT];
        let mut rng_state = 1u64;
        let mut index = 0;
        while index < keys.len() {
            rng_state = rng_state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            keys[index] = (rng_state >> 32) as u32;
            index += 1;
        }
        keys
    };
    let mut hash = 0u64;
    let mut min = i32::MAX;
    let mut max = i32::MIN;
    for (row, &value) in values.iter().enumerate() {
        let mix_key = |key: u32| u64::from(value as u32 ^ key);
        hash = hash.wrapping_add(mix_key(KEYS[row]) * mix_key(KEYS[ROW_COUNT + row]));
        min = min.min(value);
        max = max.max(value);
    }
    (hash, min, max)
}
