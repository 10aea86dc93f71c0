//! The state machine that parses a stream of integers into cases, and writes their answers.

use super::error::{InputLocation, TokenError};
use crate::games::Player;
use crate::games::divisor;
use crate::games::piles::PileSummary;
use crate::limits::MAX_LENGTH;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputFormat {
    Piles,
    Divisor,
}

impl InputFormat {
    pub const BY_NAME: [(&str, Self); 2] = [("piles", Self::Piles), ("divisor", Self::Divisor)];

    /// The format and an example, for error messages.
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Piles => "the number of cases, then N and N piles for each, as in: 1 3 2 1 1",
            Self::Divisor => "the number of cases, then n for each, as in: 1 2",
        }
    }
}

/// The parser's state: the meaning of the next token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExpectedToken {
    CaseCount,
    PileCount,
    Pile,
    N,
    EndOfInput,
}

pub struct CaseParser {
    format: InputFormat,
    expected: ExpectedToken,
    case_count: u64,
    completed_case_count: u64,
    pile_count: u64,
    summary: PileSummary,
}

impl CaseParser {
    pub fn new(format: InputFormat) -> Self {
        Self {
            format,
            expected: ExpectedToken::CaseCount,
            case_count: 0,
            completed_case_count: 0,
            pile_count: 0,
            summary: PileSummary::default(),
        }
    }

    /// Consumes the next integer. On an error, the parser's state is unchanged.
    #[inline]
    pub fn consume_integer(&mut self, value: u64, answers: &mut Vec<u8>) -> Result<(), TokenError> {
        match self.expected {
            ExpectedToken::EndOfInput => return Err(TokenError::TrailingInput),
            ExpectedToken::CaseCount | ExpectedToken::PileCount if value > MAX_LENGTH => {
                return Err(TokenError::CountTooLarge);
            }
            ExpectedToken::PileCount | ExpectedToken::N if value == 0 => {
                return Err(TokenError::Zero);
            }
            ExpectedToken::CaseCount => {
                self.case_count = value;
                self.start_next_case();
            }
            ExpectedToken::PileCount => {
                self.pile_count = value;
                self.summary = PileSummary::default();
                self.expected = ExpectedToken::Pile;
            }
            ExpectedToken::Pile => self.consume_piles(PileSummary::from_iter([value]), answers),
            ExpectedToken::N => self.finish_case(divisor::is_winning(value), answers),
        }
        Ok(())
    }

    /// Consumes the next `piles.pile_count` piles, which must all belong to the current case.
    #[inline]
    pub fn consume_piles(&mut self, piles: PileSummary, answers: &mut Vec<u8>) {
        self.summary.append(piles);
        if self.summary.pile_count == self.pile_count {
            self.finish_case(self.summary.alice_wins(), answers);
        }
    }

    /// The number of piles remaining in the current case, if their values modulo 4 determine the
    /// answer. Otherwise 0: the next token is not a pile, or is the only pile of its case.
    #[inline]
    pub fn remaining_mod_4_pile_count(&self) -> u64 {
        let is_mod_4_sufficient = self.expected == ExpectedToken::Pile && self.pile_count > 1;
        if is_mod_4_sufficient { self.pile_count - self.summary.pile_count } else { 0 }
    }

    pub fn is_complete(&self) -> bool {
        self.expected == ExpectedToken::EndOfInput
    }

    pub fn location(&self) -> InputLocation {
        InputLocation {
            format: self.format,
            expected: self.expected,
            case_number: self.completed_case_count + 1,
            case_count: self.case_count,
            pile_number: self.summary.pile_count + 1,
            pile_count: self.pile_count,
        }
    }

    #[inline]
    fn finish_case(&mut self, alice_wins: bool, answers: &mut Vec<u8>) {
        answers.extend_from_slice(Player::from_is_alice(alice_wins).name().as_bytes());
        answers.push(b'\n');
        self.completed_case_count += 1;
        self.start_next_case();
    }

    #[inline]
    fn start_next_case(&mut self) {
        self.expected = match self.format {
            _ if self.completed_case_count == self.case_count => ExpectedToken::EndOfInput,
            InputFormat::Piles => ExpectedToken::PileCount,
            InputFormat::Divisor => ExpectedToken::N,
        };
    }
}
