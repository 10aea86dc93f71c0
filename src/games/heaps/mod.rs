//! Subtraction and octal games, solved by tables that grow until a period is proved.

mod octal;
mod rules;
mod subtraction;
mod table;
#[cfg(test)]
mod tests;
mod winners;

pub use octal::OctalValues;
pub use rules::{Move, ParseOctalError, Remainder, Rules};
pub use subtraction::{SubtractionLengths, SubtractionValues};
pub use table::{Table, TableError, ValueSequence};
pub use winners::SubtractionWinners;
