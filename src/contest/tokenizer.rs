//! The scalar tokenizer: splits UTF-8 into tokens, one byte at a time.

use super::error::{ErrorKind, TokenError};
use crate::limits::find_max_u64_congruent_mod_4;

/// The maximum number of a token's characters in an error message.
const MAX_PREFIX_LENGTH: usize = 24;
/// The end-of-file marker that DOS and `copy` write.
const CTRL_Z: char = '\x1A';
const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// Returns `10 * value` plus the ASCII `digit`. On overflow, saturates and keeps the residue
/// modulo 4.
#[inline]
pub fn append_digit(value: u64, digit: u8) -> u64 {
    let digit = u64::from(digit - b'0');
    let checked_result = value.checked_mul(10).and_then(|product| product.checked_add(digit));
    checked_result
        .unwrap_or_else(|| find_max_u64_congruent_mod_4(value.wrapping_mul(10).wrapping_add(digit)))
}

/// Whether `text` has the syntax of an integer token. It may be negative.
pub fn is_integer(text: &str) -> bool {
    let mut token = Token::default();
    text.chars().for_each(|character| token.push_char(character));
    token.to_integer() != Err(TokenError::NotAnInteger)
}

/// A whitespace-delimited token of any length. Only its `prefix` is stored.
#[derive(Default)]
pub struct Token {
    prefix: [char; MAX_PREFIX_LENGTH],
    length: usize,
    magnitude: u64,
    has_digit: bool,
    has_invalid_char: bool,
}

impl Token {
    fn push_char(&mut self, character: char) {
        match character {
            '0'..='9' => {
                self.magnitude = append_digit(self.magnitude, character as u8);
                self.has_digit = true;
            }
            '+' | '-' if self.length == 0 => {}
            _ => self.has_invalid_char = true,
        }
        if let Some(slot) = self.prefix.get_mut(self.length) {
            *slot = character;
        }
        self.length = self.length.saturating_add(1);
    }

    pub fn to_integer(&self) -> Result<u64, TokenError> {
        if self.has_invalid_char || !self.has_digit {
            Err(TokenError::NotAnInteger)
        } else if self.prefix[0] == '-' && self.magnitude > 0 {
            Err(TokenError::Negative)
        } else {
            Ok(self.magnitude)
        }
    }

    /// Formats `prefix` for an error message, with non-printable characters escaped.
    pub fn format_prefix(&self) -> String {
        let prefix: String = self.prefix.iter().take(self.length).collect();
        format!(
            "{}{}",
            prefix.escape_debug(),
            if self.length > MAX_PREFIX_LENGTH { "..." } else { "" }
        )
    }
}

pub struct Tokenizer {
    line: u64,
    pub last_token_line: u64,
    /// Whether the last character was CR, so that an LF would be part of the same line break.
    pub is_after_carriage_return: bool,
    pending_utf8_bytes: Vec<u8>,
    token: Token,
    is_in_token: bool,
    is_after_ctrl_z: bool,
}

impl Tokenizer {
    pub fn new() -> Self {
        Self {
            line: 1,
            last_token_line: 1,
            is_after_carriage_return: false,
            pending_utf8_bytes: Vec::new(),
            token: Token::default(),
            is_in_token: false,
            is_after_ctrl_z: false,
        }
    }

    pub fn is_between_tokens(&self) -> bool {
        !self.is_in_token && !self.is_after_ctrl_z && self.pending_utf8_bytes.is_empty()
    }

    /// Updates the line state after the SIMD path has consumed input up to the end of a token.
    #[inline]
    pub fn skip_to_token_end(&mut self, line_break_count: u64) {
        self.line += line_break_count;
        self.last_token_line = self.line;
        self.is_after_carriage_return = false;
    }

    /// Returns the token that `byte` terminates, if any.
    pub fn push_byte(&mut self, byte: u8) -> Result<Option<&Token>, ErrorKind> {
        let Some(character) = self.decode_utf8_byte(byte)? else { return Ok(None) };
        let is_crlf = self.is_after_carriage_return && character == '\n';
        self.is_after_carriage_return = character == '\r';
        if character.is_whitespace() {
            let is_line_break =
                matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
            self.line += u64::from(is_line_break && !is_crlf);
            return Ok(std::mem::take(&mut self.is_in_token).then_some(&self.token));
        }
        if character == CTRL_Z {
            self.is_after_ctrl_z = true;
            return Ok(None);
        }
        if self.is_after_ctrl_z {
            return Err(self.make_invalid_byte_error(CTRL_Z as u8));
        }
        if character.is_control() {
            return Err(self.make_invalid_byte_error(character as u8));
        }
        if !self.is_in_token {
            // Concatenated files may have a byte order mark at the start of each.
            if character == BYTE_ORDER_MARK {
                return Ok(None);
            }
            self.token = Token::default();
            self.is_in_token = true;
            self.last_token_line = self.line;
        }
        self.token.push_char(character);
        // An invalid token may be infinite, so return it as soon as it overflows `prefix`.
        Ok((self.token.has_invalid_char && self.token.length > MAX_PREFIX_LENGTH)
            .then_some(&self.token))
    }

    /// Returns the character that `byte` completes, if any.
    fn decode_utf8_byte(&mut self, byte: u8) -> Result<Option<char>, ErrorKind> {
        if byte.is_ascii() && self.pending_utf8_bytes.is_empty() {
            return Ok(Some(byte.into()));
        }
        self.pending_utf8_bytes.push(byte);
        match str::from_utf8(&self.pending_utf8_bytes) {
            Ok(text) => {
                let character = text.chars().next();
                self.pending_utf8_bytes.clear();
                Ok(character)
            }
            Err(error) if error.error_len().is_none() => Ok(None),
            Err(_) => Err(self.make_invalid_byte_error(self.pending_utf8_bytes[0])),
        }
    }

    /// Also sets `last_token_line`, so that the error reports the current line.
    fn make_invalid_byte_error(&mut self, byte: u8) -> ErrorKind {
        self.last_token_line = self.line;
        ErrorKind::InvalidByte(byte)
    }
}
