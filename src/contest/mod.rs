//! A streaming parser that answers contest input in constant memory.
//!
//! `tokenizer` converts bytes to integers, and `parser` converts integers to answers. `simd` is a
//! fast path that bypasses `tokenizer` for blocks of ASCII digits and whitespace.

mod error;
mod parser;
mod simd;
#[cfg(test)]
mod tests;
mod tokenizer;

pub use error::InputError;
pub use parser::InputFormat;
pub use tokenizer::is_integer;

use error::ErrorKind;
use parser::CaseParser;
use tokenizer::Tokenizer;

/// Answers contest input that arrives in chunks of UTF-8, which may be split at any byte.
pub struct ContestReader {
    tokenizer: Tokenizer,
    parser: CaseParser,
}

impl ContestReader {
    pub fn new(format: InputFormat) -> Self {
        Self { tokenizer: Tokenizer::new(), parser: CaseParser::new(format) }
    }

    /// Appends a line to `answers` for each case that `chunk` completes before any error.
    pub fn feed(&mut self, chunk: &[u8], answers: &mut Vec<u8>) -> Result<(), InputError> {
        self.parse_chunk(chunk, answers).map_err(|kind| self.make_input_error(kind))
    }

    /// Marks the end of the input: terminates the last token, and fails if a case is missing.
    pub fn finish(&mut self, answers: &mut Vec<u8>) -> Result<(), InputError> {
        self.parse_byte(b' ', answers).map_err(|kind| self.make_input_error(kind))?;
        if self.is_complete() {
            Ok(())
        } else {
            Err(self.make_input_error(ErrorKind::UnexpectedEof))
        }
    }

    /// Whether every declared case has been answered.
    pub fn is_complete(&self) -> bool {
        self.parser.is_complete()
    }

    fn make_input_error(&self, kind: ErrorKind) -> InputError {
        InputError { line: self.tokenizer.last_token_line, location: self.parser.location(), kind }
    }

    fn parse_chunk(&mut self, mut chunk: &[u8], answers: &mut Vec<u8>) -> Result<(), ErrorKind> {
        while !chunk.is_empty() {
            if self.tokenizer.is_between_tokens() {
                let consumed_len = simd::parse_blocks(self, chunk, answers);
                chunk = &chunk[consumed_len..];
            }
            // Parse one token on the scalar path, then retry the fast path.
            while let Some(&byte) = chunk.split_off_first()
                && !self.parse_byte(byte, answers)?
            {}
        }
        Ok(())
    }

    /// Returns whether `byte` terminated a token.
    fn parse_byte(&mut self, byte: u8, answers: &mut Vec<u8>) -> Result<bool, ErrorKind> {
        let Some(token) = self.tokenizer.push_byte(byte)? else { return Ok(false) };
        let result =
            token.to_integer().and_then(|value| self.parser.consume_integer(value, answers));
        result.map(|()| true).map_err(|error| ErrorKind::InvalidToken(token.format_prefix(), error))
    }
}
