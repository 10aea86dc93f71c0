//! The outputs that a formula must produce.

use std::array::from_fn;

use super::Specification;
use super::grammar::{ROW_COUNT, Values};
use super::row_set::{RowSet, count_rows, find_true_rows, intersect, invert_if, select_first_rows};

/// The cost of an outlier if the state is a single number.
const SCALAR_OUTLIER_COST: usize = 10;
const COMPOUND_OUTLIER_COST: usize = 16;

/// A candidate is compared with the target by its signature: the rows in which it is true if
/// `is_boolean`, and otherwise the rows in which it equals `values`.
pub struct Target {
    pub values: Values,
    pub is_boolean: bool,
    /// The signature of a candidate that matches every row.
    pub expected_signature: RowSet,
    /// One row for each state. The other rows are padding that repeats these.
    pub state_rows: RowSet,
    /// The rows that may not be outliers.
    pub required_rows: RowSet,
    /// The cost of each mismatched row.
    pub outlier_cost: usize,
}

impl Target {
    pub fn new(spec: &Specification) -> Self {
        let state_count = spec.expected_values.len();
        let values = from_fn(|row| spec.expected_values[row % state_count]);
        let is_scalar = spec.features.numbers.len() == 1 && spec.features.lists.is_empty();
        Self {
            values,
            is_boolean: spec.is_boolean,
            expected_signature: if spec.is_boolean {
                find_true_rows(&values)
            } else {
                select_first_rows(ROW_COUNT)
            },
            state_rows: select_first_rows(state_count),
            required_rows: select_first_rows(state_count - spec.optional_row_count),
            outlier_cost: if is_scalar { SCALAR_OUTLIER_COST } else { COMPOUND_OUTLIER_COST },
        }
    }

    /// Compares a candidate with the target on `rows`, and its negation too if `is_boolean`.
    /// Returns the cheaper `(cost of the outliers, is_negated)`, or `None` if each mismatches a
    /// required row.
    #[inline]
    pub fn match_signature(&self, signature: RowSet, rows: RowSet) -> Option<(usize, bool)> {
        let mismatches: RowSet = from_fn(|index| signature[index] ^ self.expected_signature[index]);
        [false, true]
            .into_iter()
            .filter(|&is_negated| self.is_boolean || !is_negated)
            .map(|is_negated| (intersect(invert_if(mismatches, is_negated), rows), is_negated))
            .filter(|&(outliers, _)| intersect(outliers, self.required_rows) == RowSet::default())
            .map(|(outliers, is_negated)| (self.outlier_cost * count_rows(outliers), is_negated))
            .min()
    }
}
