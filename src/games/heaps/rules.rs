//! The moves from a heap. A subtraction game is an octal game whose digits are 3 or 0.

use std::fmt;

// The bits of an octal digit.
const LEAVES_NOTHING: u8 = 1;
const LEAVES_ONE_HEAP: u8 = 2;
const LEAVES_TWO_HEAPS: u8 = 4;

/// The sizes of the two heaps that a move leaves, the smaller first. 0 means no heap.
pub type Move = (u64, u64);

/// `(amount, octal digit)` for each amount that a move may take, ascending.
#[derive(Debug, PartialEq)]
pub struct Rules(Vec<(u64, u8)>);

/// The stones that remain of a heap after one amount is taken.
pub struct Remainder {
    pub size: u64,
    /// Whether a move may leave them as one heap, or leave nothing if `size` is 0.
    pub may_stay_whole: bool,
    /// Whether a move may leave them as two nonempty heaps.
    pub may_split: bool,
}

impl Remainder {
    /// Returns `None` if `amount > heap`.
    fn new(heap: u64, (amount, digit): (u64, u8)) -> Option<Self> {
        let size = heap.checked_sub(amount)?;
        let whole_bit = if size == 0 { LEAVES_NOTHING } else { LEAVES_ONE_HEAP };
        Some(Self {
            size,
            may_stay_whole: digit & whole_bit != 0,
            may_split: digit & LEAVES_TWO_HEAPS != 0 && size >= 2,
        })
    }
}

#[derive(Debug, PartialEq)]
pub enum ParseOctalError {
    InvalidFormat,
    InvalidPrefix,
    InvalidDigit(char),
}

impl fmt::Display for ParseOctalError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InvalidFormat => write!(f, "it must have a point and digits, as in '0.77'"),
            Self::InvalidPrefix => write!(f, "only 0 or 4 may stand before the point"),
            Self::InvalidDigit(digit) => write!(f, "{digit:?} is not an octal digit, from 0 to 7"),
        }
    }
}

impl Rules {
    /// Panics unless `amounts` is positive and strictly ascending.
    pub fn from_subtraction_set(amounts: &[u64]) -> Self {
        assert!(amounts.is_sorted_by(|a, b| a < b) && amounts.first() != Some(&0));
        Self(amounts.iter().map(|&amount| (amount, LEAVES_NOTHING | LEAVES_ONE_HEAP)).collect())
    }

    pub fn from_octal_code(code: &str) -> Result<Self, ParseOctalError> {
        let (prefix, digits) =
            code.split_once('.').filter(|_| code != ".").ok_or(ParseOctalError::InvalidFormat)?;
        let mut rules = match prefix {
            "" | "0" => Vec::new(),
            "4" => vec![(0, LEAVES_TWO_HEAPS)],
            _ => return Err(ParseOctalError::InvalidPrefix),
        };
        for (amount, character) in (1..).zip(digits.chars()) {
            let digit = character.to_digit(8).ok_or(ParseOctalError::InvalidDigit(character))?;
            if digit != 0 {
                rules.push((amount, digit as u8));
            }
        }
        Ok(Self(rules))
    }

    pub fn iter_amounts(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|&(amount, _)| amount)
    }

    pub fn max_amount(&self) -> u64 {
        self.0.last().map_or(0, |&(amount, _)| amount)
    }

    /// Yields the remainder for each amount up to `heap`.
    pub fn iter_remainders(&self, heap: u64) -> impl Iterator<Item = Remainder> {
        self.0.iter().map_while(move |&rule| Remainder::new(heap, rule))
    }

    /// Yields the moves after `previous`, ordered by the amount taken and then by the smaller
    /// resulting heap. Omits splits whose smaller heap exceeds `max_smaller_heap`.
    pub fn iter_moves(
        &self,
        heap: u64,
        previous: Option<Move>,
        max_smaller_heap: u64,
    ) -> impl Iterator<Item = Move> {
        let min_amount = previous.map_or(0, |(a, b)| heap - a - b);
        let rules = &self.0[self.0.partition_point(|&(amount, _)| amount < min_amount)..];
        let remainders = rules.iter().map_while(move |&rule| Remainder::new(heap, rule));
        remainders.flat_map(move |Remainder { size, may_stay_whole, may_split }| {
            let first = match previous {
                Some((smaller, larger)) if smaller + larger == size => smaller + 1,
                _ if may_stay_whole => 0,
                _ => 1,
            };
            let last = if may_split { max_smaller_heap.min(size / 2) } else { 0 };
            (first..=last).map(move |smaller| (smaller, size - smaller))
        })
    }

    /// Returns the reason that the move from `heap` is illegal, or `None` if it is legal.
    pub fn explain_illegal_move(&self, heap: u64, (smaller, larger): Move) -> Option<String> {
        let Some(taken) = heap.checked_sub(smaller).and_then(|rest| rest.checked_sub(larger))
        else {
            return Some(format!("that is more than the heap of {heap}"));
        };
        let Ok(index) = self.0.binary_search_by_key(&taken, |&(amount, _)| amount) else {
            return Some(format!("the rules do not allow taking {taken} from {heap}"));
        };
        let remainder = Remainder::new(heap, self.0[index])?;
        let is_legal = if smaller > 0 { remainder.may_split } else { remainder.may_stay_whole };
        let description = match (smaller, larger) {
            (0, 0) => "nothing",
            (0, _) | (_, 0) => "one heap",
            _ => "two heaps",
        };
        (!is_legal).then(|| format!("taking {taken} may not leave {description}"))
    }
}
