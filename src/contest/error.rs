//! Errors in contest input, and their messages.

use std::fmt;

use super::parser::{ExpectedToken, InputFormat};
use crate::limits::MAX_LENGTH;

#[derive(Debug, PartialEq)]
pub struct InputError {
    pub(super) line: u64,
    pub(super) location: InputLocation,
    pub(super) kind: ErrorKind,
}

/// The parser's location in the input format. `case_number` and `pile_number` are 1-based.
#[derive(Debug, PartialEq)]
pub struct InputLocation {
    pub format: InputFormat,
    pub expected: ExpectedToken,
    pub case_number: u64,
    pub case_count: u64,
    pub pile_number: u64,
    pub pile_count: u64,
}

#[derive(Debug, PartialEq)]
pub enum ErrorKind {
    /// A control character, or the first byte of an invalid UTF-8 sequence.
    InvalidByte(u8),
    InvalidToken(String, TokenError),
    UnexpectedEof,
}

#[derive(Debug, PartialEq)]
pub enum TokenError {
    NotAnInteger,
    Negative,
    Zero,
    /// A case count or pile count is above `MAX_LENGTH`.
    CountTooLarge,
    /// The token follows the last declared case.
    TrailingInput,
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let InputLocation { format, expected, case_number, case_count, pile_number, pile_count } =
            self.location;
        write!(f, "line {}, ", self.line)?;
        match expected {
            ExpectedToken::CaseCount => write!(f, "before case 1: ")?,
            ExpectedToken::EndOfInput => write!(f, "after case {case_count} of {case_count}: ")?,
            _ => write!(f, "case {case_number} of {case_count}: ")?,
        }
        let field = match expected {
            ExpectedToken::CaseCount | ExpectedToken::EndOfInput => "the number of cases".into(),
            ExpectedToken::PileCount => "the number of piles".into(),
            ExpectedToken::Pile => format!("pile {pile_number} of {pile_count}"),
            ExpectedToken::N => "n".into(),
        };
        match (&self.kind, expected) {
            (ErrorKind::InvalidByte(byte), _) => {
                write!(f, "byte 0x{byte:02X} is not text; save the input as plain UTF-8")
            }
            (ErrorKind::UnexpectedEof, ExpectedToken::CaseCount) => {
                write!(f, "the input is empty, but it must start with {field}")
            }
            (ErrorKind::UnexpectedEof, _) => write!(f, "the input ends before {field}"),
            (ErrorKind::InvalidToken(text, _), ExpectedToken::EndOfInput) => {
                write!(f, "\"{text}\" is left over; the input starts with {field}, {case_count}")
            }
            (ErrorKind::InvalidToken(text, TokenError::NotAnInteger), _) => {
                write!(
                    f,
                    "{field} is \"{text}\", but it must be a whole number in plain digits; "
                )?;
                write!(f, "the layout is {}", format.description())
            }
            (ErrorKind::InvalidToken(text, TokenError::CountTooLarge), _) => {
                write!(f, "{field} is {text}, but the limit is {MAX_LENGTH}")
            }
            (ErrorKind::InvalidToken(text, _), ExpectedToken::CaseCount | ExpectedToken::Pile) => {
                write!(f, "{field} is {text}, but it cannot be negative")
            }
            (ErrorKind::InvalidToken(text, _), _) => {
                write!(f, "{field} is {text}, but it must be at least 1")
            }
        }
    }
}
