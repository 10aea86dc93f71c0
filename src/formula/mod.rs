//! Finds the cheapest formula that maps some states to their expected values, by bottom-up
//! enumerative synthesis.
//!
//! In order of increasing cost, `terms` applies the operators of `grammar` to the `leaves`:
//! constants, the states' features, and `folds` of their lists. `search` compares each term with
//! the `target`. A term may be the whole formula, or one branch of a `decision_list`. The `budget`
//! counts steps, so the result depends on neither the clock nor the processor.

mod budget;
mod decision_list;
mod folds;
#[cfg(test)]
mod golden_tests;
mod grammar;
mod leaves;
mod row_set;
mod search;
mod symbol;
mod target;
mod terms;
#[cfg(test)]
mod tests;

pub use budget::{Budget, SearchError};
pub use grammar::{Expr, MAGNITUDE_LIMIT, ROW_COUNT, iter_ops};
pub use search::find_cheapest_formula;
pub use symbol::{ParseSymbolError, Symbol};

/// The inputs of a formula. An `Expr` refers to one by its index, as the operand of
/// `Symbol::NumberFeature`, `Symbol::PredicateFeature` or `Symbol::ListFeature`.
pub struct Features {
    pub numbers: Vec<ScalarFeature>,
    /// Each value is 0 or 1. A predicate is never an operand of arithmetic.
    pub predicates: Vec<ScalarFeature>,
    pub lists: Vec<ListFeature>,
}

pub struct ScalarFeature {
    pub cost: usize,
    /// The value for each state.
    pub rows: Vec<i32>,
}

pub struct ListFeature {
    pub cost: usize,
    /// Whether the order of the items is significant.
    pub is_ordered: bool,
    /// The list for each state.
    pub rows: Vec<Vec<i32>>,
}

/// The examples that a formula must match, and the constraints on it.
///
/// There are at most `ROW_COUNT` rows, one for each state, in no particular order. The absolute
/// value of every feature and expected value is below `MAGNITUDE_LIMIT`.
pub struct Specification {
    pub features: Features,
    pub expected_values: Vec<i32>,
    pub is_boolean: bool,
    /// Number of trailing rows that the formula may mismatch. Each mismatch adds
    /// `Target::outlier_cost` to its cost.
    pub optional_row_count: usize,
    pub max_cost: usize,
    pub excluded_ops: Vec<Symbol>,
}

impl Specification {
    fn is_op_allowed(&self, symbol: Symbol) -> bool {
        !self.excluded_ops.contains(&symbol)
    }

    fn is_expr_allowed(&self, expr: &Expr) -> bool {
        let Expr::Apply(symbol, operands) = expr else { return true };
        self.is_op_allowed(*symbol) && operands.iter().all(|operand| self.is_expr_allowed(operand))
    }
}

/// A decision list. Each branch is `(predicate, value, cost)`, and only the last has no predicate.
pub type Formula = Vec<(Option<Expr>, Expr, usize)>;
