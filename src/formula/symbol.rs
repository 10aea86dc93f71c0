//! The operations and leaves of a formula, and the strings that represent them in Python.

use std::error::Error;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

macro_rules! define_symbols {
    ($($(#[$attribute:meta])* $variant:ident = $name:literal,)*) => {
        /// The label of a node in an `Expr`. `_tables/formula/grammar.py` has the Python source of the
        /// operations. Pickled formulas contain the strings, so a string must never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Symbol {
            $($(#[$attribute])* $variant,)*
        }

        impl Symbol {
            pub(super) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

define_symbols! {
    // Leaves.
    True = "True",
    /// The list item, inside the map of a fold.
    Item = "x",
    NumberFeature = "number",
    PredicateFeature = "test",
    ListFeature = "list",

    // Integer operators.
    Modulo = "%",
    Add = "+",
    Subtract = "-",
    FloorDivide = "//",
    Multiply = "*",
    AbsDiff = "distance",
    Min = "least",
    Max = "greatest",
    BitXor = "^",
    BitAnd = "&",
    BitOr = "|",
    Gcd = "common",
    BitLength = "bit_length",
    TrailingZeros = "twos",
    BitCount = "bit_count",
    OddPart = "odd_part",
    Isqrt = "isqrt",
    /// The floor of the operand times the golden ratio.
    TimesGoldenRatio = "golden",
    PrimeFactorCount = "factors",
    DigitSum = "digit_sum",

    // Predicates.
    Not = "not",
    Equal = "==",
    Greater = ">",
    IsEven = "is_even",
    IsPowerOfTwo = "is_power_of_2",
    IsSquare = "is_square",
    IsFibonacci = "is_fibonacci",

    // Lookup tables. The operands are the index and then the entries.
    ValueTable = "table",
    PredicateTable = "test_table",

    // Folds. The operands are a list and a map of `Item`.
    Len = "len",
    FirstItem = "[0]",
    SecondItem = "[1]",
    LastItem = "[-1]",
    SecondLastItem = "[-2]",
    Sum = "sum",
    AlternatingSum = "alternating",
    ListXor = "xor",
    ListOr = "or_all",
    ListAnd = "and_all",
    ListGcd = "gcd",
    ListMax = "max",
    ListMin = "min",
    ListMaxOrZero = "max_or_0",
    ListMinOrZero = "min_or_0",
    Mex = "mex",
    IndexOfMin = "index_of_min",
    IndexOfMax = "index_of_max",
    CountOfMin = "count_of_min",
    CountOfMax = "count_of_max",
    FirstIndex = "first_index",
    XorOfIndices = "xor_of_indices",
    XorOfOneBasedIndices = "xor_of_places",

    // Slices.
    EvenIndices = "[::2]",
    OddIndices = "[1::2]",
    SkipFirst = "[1:]",
    SkipLast = "[:-1]",
    EvenIndicesFromEnd = "[::-2]",
    OddIndicesFromEnd = "[-2::-2]",

    // List transforms.
    Sorted = "sorted",
    Distinct = "distinct",
    Differences = "gaps",
    /// Only Python's features use this, but Python also lists it in `excluded_ops`.
    PrefixXors = "prefix_xors",
}

impl Display for Symbol {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl FromStr for Symbol {
    type Err = ParseSymbolError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let symbol = Self::ALL.iter().copied().find(|symbol| symbol.as_str() == name);
        symbol.ok_or_else(|| ParseSymbolError { name: name.to_owned() })
    }
}

#[derive(Debug, PartialEq)]
pub struct ParseSymbolError {
    name: String,
}

impl Display for ParseSymbolError {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} is not an operation of the formula search", self.name)
    }
}

impl Error for ParseSymbolError {}
