//! The main loop: enumerates terms by increasing cost, and keeps the cheapest matching formula.

use std::array::from_fn;
use std::iter::once;
use std::ops::Range;

use super::decision_list::{CandidateSet, DecisionListSearch, SignedTerm};
use super::grammar::{Expr, INTEGER_OPS, Op, PREDICATE_OPS, ROW_COUNT, Values, find_op};
use super::leaves::LeafGenerator;
use super::row_set::{RowSet, count_rows, find_equal_rows, find_true_rows};
use super::target::Target;
use super::terms::{Node, TermBank};
use super::{Budget, Formula, SearchError, Specification, Symbol};

const ADD: &Op = find_op(INTEGER_OPS, Symbol::Add);
const SUBTRACT: &Op = find_op(INTEGER_OPS, Symbol::Subtract);
const BIT_XOR: &Op = find_op(INTEGER_OPS, Symbol::BitXor);
const EQUAL: &Op = find_op(PREDICATE_OPS, Symbol::Equal);

const MAX_TERM_COST: usize = 40;
/// The cost of `== 0`. The constant 0 costs 1.
const EQUALS_ZERO_COST: usize = EQUAL.cost + 1;
/// The cost of a lookup table, without its index and its entries.
const LOOKUP_TABLE_COST: usize = 5;
/// After the first match, folds that exceed the current cost by up to this much are still tried.
const LOOKAHEAD_COST: usize = 4;
/// The costliest map in those folds. It admits `x - 1` and `x % 2`.
const LOOKAHEAD_MAX_MAP_COST: usize = 4;
/// After a match, the search is limited to `REFINEMENT_FACTOR` times its steps so far, plus
/// `REFINEMENT_EXTRA_STEPS`.
const REFINEMENT_FACTOR: u64 = 6;
const REFINEMENT_EXTRA_STEPS: u64 = 50_000_000;
/// The `width` of the decision-list search, per candidate predicate or value.
const WIDTH_PER_CANDIDATE: usize = 4;

struct FormulaSearch<'a> {
    spec: &'a Specification,
    target: Target,
    predicates: CandidateSet,
    /// Empty if the target is boolean: then `predicates` are also the values of branches.
    values: CandidateSet,
    best_formula: Option<Formula>,
    /// Exclusive upper bound on the cost. It decreases whenever `best_formula` is replaced.
    cost_bound: usize,
}

/// If `budget` is exhausted, returns the best formula so far rather than an error.
pub fn find_cheapest_formula(
    spec: &Specification,
    budget: &mut Budget,
) -> Result<Option<Formula>, SearchError> {
    let mut search = FormulaSearch {
        spec,
        target: Target::new(spec),
        predicates: CandidateSet::default(),
        values: CandidateSet::default(),
        best_formula: None,
        cost_bound: spec.max_cost + 1,
    };
    match search.enumerate_by_cost(budget) {
        Ok(()) | Err(SearchError::BudgetExhausted) => Ok(search.best_formula),
        Err(error) => Err(error),
    }
}

impl FormulaSearch<'_> {
    fn enumerate_by_cost(&mut self, budget: &mut Budget) -> Result<(), SearchError> {
        let spec = self.spec;
        let initial_steps = budget.used_steps;
        let mut leaves = LeafGenerator::new(&spec.features);
        let mut bank = TermBank::default();
        let mut searched_candidate_count = 0;
        let mut is_lookahead_done = false;
        let true_node = bank.add_leaf(Expr::from_symbol(Symbol::True), &[1; ROW_COUNT])?;
        self.add_predicate(&bank, true_node, 1, &[1; ROW_COUNT])?;
        for cost in 1..MAX_TERM_COST {
            if cost >= self.cost_bound {
                break;
            }
            for (expr, values) in leaves.generate_integer_leaves(cost, budget)? {
                if spec.is_expr_allowed(&expr) {
                    let node = bank.add_leaf(expr, &values)?;
                    self.add_term(&mut bank, node, cost, &values)?;
                }
            }
            for (expr, values) in leaves.generate_predicate_leaves(cost) {
                let node = bank.add_leaf(expr, &values)?;
                self.add_predicate(&bank, node, cost, &values)?;
            }
            for op in PREDICATE_OPS.iter().filter(|op| spec.is_op_allowed(op.symbol)) {
                bank.visit_applications(op, cost, budget, |bank, node, values| {
                    self.add_predicate(bank, node, cost, values)
                })?;
            }
            if self.count_candidates() >= 2 * searched_candidate_count {
                searched_candidate_count = self.count_candidates();
                self.search_decision_lists(&bank, budget)?;
            }
            if self.best_formula.is_some() {
                if !is_lookahead_done {
                    is_lookahead_done = true;
                    let costs = cost + 1..cost + 1 + LOOKAHEAD_COST;
                    self.try_costlier_folds(&mut leaves, costs, budget)?;
                }
                // Costlier terms may still give a cheaper formula, so continue on a reduced budget.
                let elapsed_steps = budget.used_steps - initial_steps;
                let allowed_steps = REFINEMENT_FACTOR * elapsed_steps + REFINEMENT_EXTRA_STEPS;
                budget.max_steps = budget.max_steps.min(initial_steps + allowed_steps);
            }
            for op in INTEGER_OPS.iter().filter(|op| spec.is_op_allowed(op.symbol)) {
                bank.visit_applications(op, cost, budget, |bank, node, values| {
                    self.add_term(bank, node, cost, values)
                })?;
            }
        }
        self.search_decision_lists(&bank, budget)
    }

    fn count_candidates(&self) -> usize {
        self.predicates.len() + self.values.len()
    }

    /// Tries each fold with a cost in `costs` as the whole formula. One fold is simpler than a
    /// decision list of cheaper ones, and the budget may end before the enumeration reaches it.
    fn try_costlier_folds(
        &mut self,
        leaves: &mut LeafGenerator,
        costs: Range<usize>,
        budget: &mut Budget,
    ) -> Result<(), SearchError> {
        for cost in costs.start..costs.end.min(self.cost_bound.saturating_sub(EQUALS_ZERO_COST)) {
            for (expr, values) in leaves.generate_folds(cost, LOOKAHEAD_MAX_MAP_COST, budget)? {
                if !self.spec.is_expr_allowed(&expr) {
                    continue;
                }
                if self.target.is_boolean {
                    let equals_zero = Expr::Apply(Symbol::Equal, vec![expr, Expr::Constant(0)]);
                    let signature = find_equal_rows(&values, &[0; ROW_COUNT]);
                    self.update_best(signature, cost + EQUALS_ZERO_COST, || equals_zero);
                } else {
                    self.update_best(find_equal_rows(&values, &self.target.values), cost, || expr);
                }
            }
        }
        Ok(())
    }

    fn add_predicate(
        &mut self,
        bank: &TermBank,
        node: Node,
        cost: usize,
        values: &Values,
    ) -> Result<(), SearchError> {
        let signature = find_true_rows(values);
        if self.target.is_boolean {
            self.update_best(signature, cost, || bank.build_expr(node));
        }
        self.predicates.insert(node, cost, signature, true)
    }

    fn add_term(
        &mut self,
        bank: &mut TermBank,
        node: Node,
        cost: usize,
        values: &Values,
    ) -> Result<(), SearchError> {
        if !bank.insert(node, cost, values)? {
            return Ok(());
        }
        if let Some(modulus) = bank.get_constant_modulus(node) {
            self.try_lookup_table(bank, node, cost, values, modulus);
        }
        if self.target.is_boolean {
            return Ok(());
        }
        let signature = find_equal_rows(values, &self.target.values);
        self.update_best(signature, cost, || bank.build_expr(node));
        self.try_invertible_ops(bank, node, cost, values);
        if count_rows(signature) > 2 {
            self.values.insert(node, cost, signature, false)?;
        }
        Ok(())
    }

    /// Meet in the middle: solves `left op right == target` for `right`, and looks that up in
    /// `bank`. This doubles the depth of the search.
    fn try_invertible_ops(&mut self, bank: &TermBank, left: Node, cost: usize, values: &Values) {
        let expected = self.target.values;
        for (op, right_values) in [
            (ADD, from_fn(|row| expected[row] - values[row])),
            (SUBTRACT, from_fn(|row| values[row] - expected[row])),
            (BIT_XOR, from_fn(|row| expected[row] ^ values[row])),
        ] {
            if let Some(right) = bank.find_by_values(&right_values)
                && self.spec.is_op_allowed(op.symbol)
            {
                let total_cost = cost + op.cost + usize::from(right.cost);
                self.update_best(self.target.expected_signature, total_cost, || {
                    Expr::Apply(op.symbol, vec![bank.build_expr(left), bank.build_expr(right.node)])
                });
            }
        }
    }

    /// Tries a table of `modulus` entries, indexed by `node`, whose values are `remainders`.
    fn try_lookup_table(
        &mut self,
        bank: &TermBank,
        node: Node,
        cost: usize,
        remainders: &Values,
        modulus: usize,
    ) {
        let target = &self.target;
        let mut table = vec![None; modulus];
        let mut rows = remainders.iter().zip(target.values).take(count_rows(target.required_rows));
        if !rows.all(|(&index, value)| *table[index as usize].get_or_insert(value) == value) {
            return;
        }
        let Some(table) = table.into_iter().collect::<Option<Vec<i32>>>() else { return };
        let outputs = from_fn(|row| table[remainders[row] as usize]);
        let (symbol, signature) = if target.is_boolean {
            (Symbol::PredicateTable, find_true_rows(&outputs))
        } else {
            (Symbol::ValueTable, find_equal_rows(&outputs, &target.values))
        };
        let bit_widths = table.iter().map(|value| value.unsigned_abs().max(1).bit_width());
        let entry_cost = bit_widths.max().unwrap_or(1) as usize;
        self.update_best(signature, cost + LOOKUP_TABLE_COST + modulus * entry_cost, || {
            let entries = table.iter().map(|&value| Expr::Constant(value.into()));
            Expr::Apply(symbol, once(bank.build_expr(node)).chain(entries).collect())
        });
    }

    /// Replaces `best_formula` with a candidate or its negation, if that matches the target and
    /// costs less than `cost_bound`, outliers included.
    fn update_best(&mut self, signature: RowSet, cost: usize, build_expr: impl FnOnce() -> Expr) {
        if let Some((outlier_cost, is_negated)) =
            self.target.match_signature(signature, self.target.state_rows)
            && cost + outlier_cost < self.cost_bound
        {
            self.cost_bound = cost + outlier_cost;
            let expr = build_expr().negate_if(is_negated);
            self.best_formula = Some(vec![(None, expr, self.cost_bound)]);
        }
    }

    fn search_decision_lists(
        &mut self,
        bank: &TermBank,
        budget: &mut Budget,
    ) -> Result<(), SearchError> {
        let width = WIDTH_PER_CANDIDATE * self.count_candidates();
        let mut search = DecisionListSearch {
            predicates: &self.predicates,
            values: if self.target.is_boolean { &self.predicates } else { &self.values },
            target: &self.target,
            budget,
            cost_bound: self.cost_bound,
            best_branches: Vec::new(),
        };
        // A result that was found before an error is still recorded.
        let result = search.extend_prefix(self.target.state_rows, &mut Vec::new(), width);
        if search.cost_bound < self.cost_bound {
            let build_expr =
                |term: SignedTerm| bank.build_expr(term.node).negate_if(term.is_negated);
            let branches = search.best_branches.iter().map(|branch| {
                (branch.predicate.map(build_expr), build_expr(branch.value), branch.cost)
            });
            self.best_formula = Some(branches.collect());
            self.cost_bound = search.cost_bound;
        }
        result
    }
}
