//! The enumerated integer terms, cheapest first. Of the terms that have the same value in every
//! row (observational equivalence), only the first is stored.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::grammar::{
    Expr, Op, OpKind, OpUse, ROW_COUNT, Values, compute_hash_and_range, has_sufficient_range,
    is_allowed_composition, is_allowed_factor,
};
use super::{Budget, SearchError, Symbol};

/// The values of later terms are recomputed on demand.
const MAX_CACHED_TERMS: usize = 150_000;
const MAX_TERMS: usize = 3_000_000;

#[derive(Clone, Copy)]
pub enum Node {
    /// An index into `TermBank::leaves`.
    Leaf(u32),
    /// The operands are indices into `TermBank::terms`. A unary operator ignores the second.
    Apply(&'static Op, u32, u32),
}

impl Node {
    /// Whether this is the predicate `True`, which a search adds as its first leaf.
    pub fn is_true(self) -> bool {
        matches!(self, Self::Leaf(0))
    }
}

pub struct Term {
    pub node: Node,
    pub cost: u8,
    min: i32,
    max: i32,
}

impl Term {
    fn is_zero_or_one(&self) -> bool {
        self.min >= 0 && self.max <= 1
    }

    fn is_constant(&self) -> bool {
        self.min == self.max
    }
}

#[derive(Default)]
pub struct TermBank {
    terms: Vec<Term>,
    leaves: Vec<(Expr, Values)>,
    /// The values of the first `MAX_CACHED_TERMS` terms.
    cached_values: Vec<Values>,
    index_by_hash: FxHashMap<u64, u32>,
}

impl TermBank {
    fn find_indices_with_cost(&self, cost: usize) -> Range<usize> {
        let count_cheaper = |cost| self.terms.partition_point(|term| usize::from(term.cost) < cost);
        count_cheaper(cost)..count_cheaper(cost + 1)
    }

    pub fn find_by_values(&self, values: &Values) -> Option<&Term> {
        let (hash, ..) = compute_hash_and_range(values);
        self.index_by_hash.get(&hash).map(|&index| &self.terms[index as usize])
    }

    /// Stores a leaf. It is not an operand of other terms until its node is passed to `insert`.
    pub fn add_leaf(&mut self, expr: Expr, values: &Values) -> Result<Node, SearchError> {
        self.leaves.try_reserve(1)?;
        self.leaves.push((expr, *values));
        Ok(Node::Leaf(self.leaves.len() as u32 - 1))
    }

    /// Returns false if the term is redundant: a stored term has the same `values`, or they are
    /// constant and `node` is not a literal.
    pub fn insert(
        &mut self,
        node: Node,
        cost: usize,
        values: &Values,
    ) -> Result<bool, SearchError> {
        let (hash, min, max) = compute_hash_and_range(values);
        if (min == max && !self.is_literal(node)) || self.index_by_hash.contains_key(&hash) {
            return Ok(false);
        }
        if self.terms.len() < MAX_TERMS {
            self.terms.try_reserve(1)?;
            self.index_by_hash.try_reserve(1)?;
            self.index_by_hash.insert(hash, self.terms.len() as u32);
            self.terms.push(Term { node, cost: cost as u8, min, max });
        }
        if self.cached_values.len() < MAX_CACHED_TERMS {
            self.cached_values.try_reserve(1)?;
            self.cached_values.push(*values);
        }
        Ok(true)
    }

    fn is_literal(&self, node: Node) -> bool {
        let Node::Leaf(index) = node else { return false };
        matches!(self.leaves[index as usize], (Expr::Constant(_), _))
    }

    /// Returns the values of the term at `index`, recomputed in `scratch` if they are not stored.
    fn evaluate_term<'a>(
        &'a self,
        index: usize,
        scratch: &'a mut Values,
        steps: &mut u64,
    ) -> &'a Values {
        match (self.cached_values.get(index), self.terms[index].node) {
            (Some(values), _) => values,
            (None, Node::Leaf(leaf_index)) => &self.leaves[leaf_index as usize].1,
            (None, Node::Apply(op, left, right)) => {
                self.evaluate_op(op, left as usize, right as usize, scratch, steps);
                scratch
            }
        }
    }

    /// Calls `op.evaluate` on two terms, and adds the work to `steps`.
    fn evaluate_op(
        &self,
        op: &Op,
        left_index: usize,
        right_index: usize,
        results: &mut Values,
        steps: &mut u64,
    ) -> bool {
        *steps += op.steps;
        if let Some((left, right)) = self.get_cached_pair(left_index, right_index) {
            return (op.evaluate)(left, right, results);
        }
        let [left_scratch, right_scratch] = &mut [[0; ROW_COUNT]; 2];
        let left = self.evaluate_term(left_index, left_scratch, steps);
        let right = self.evaluate_term(right_index, right_scratch, steps);
        (op.evaluate)(left, right, results)
    }

    fn get_cached_pair(&self, left_index: usize, right_index: usize) -> Option<(&Values, &Values)> {
        self.cached_values.get(left_index).zip(self.cached_values.get(right_index))
    }

    /// Calls `visitor` for each application of `op` to stored terms that costs exactly `cost`, is
    /// defined in every row and is not pruned. `visitor` may insert terms.
    pub fn visit_applications(
        &mut self,
        op: &'static Op,
        cost: usize,
        budget: &mut Budget,
        mut visitor: impl FnMut(&mut Self, Node, &Values) -> Result<(), SearchError>,
    ) -> Result<(), SearchError> {
        let operands_cost = cost.saturating_sub(op.cost);
        let mut values = [0; ROW_COUNT];
        for left_cost in (1..=operands_cost).rev() {
            let right_indices = match (op.is_unary(), operands_cost - left_cost) {
                (true, 0) => 0..1,
                (false, right_cost @ 1..) => self.find_indices_with_cost(right_cost),
                _ => continue,
            };
            for left in self.find_indices_with_cost(left_cost) {
                budget.consume(right_indices.len() as u64)?;
                for right in right_indices.clone() {
                    let mut steps = 0;
                    if !self.should_prune(op, left, right)
                        && self.evaluate_op(op, left, right, &mut values, &mut steps)
                    {
                        visitor(self, Node::Apply(op, left as u32, right as u32), &values)?;
                    }
                    budget.consume(steps)?;
                }
            }
        }
        Ok(())
    }

    /// Whether applying `op` to two terms is redundant, obscure or likely to overfit.
    fn should_prune(&self, op: &'static Op, left_index: usize, right_index: usize) -> bool {
        use Symbol::*;
        let left = &self.terms[left_index];
        let right = &self.terms[right_index];
        if !self.are_operands_allowed(op, left, right) {
            return true;
        }
        if op.is_unary() {
            return left.is_constant();
        }
        if left.is_constant() {
            return op.symbol != Subtract || right.is_constant() || right.is_zero_or_one();
        }
        let is_range_rejected = match op.symbol {
            Modulo if right.max == right.min + 1 => true,
            FloorDivide if left.max <= 0 => true,
            Modulo | FloorDivide => right.min <= 0 || (left.min >= 0 && left.max < right.min),
            Equal | Greater | Min | Max => left.min > right.max || right.min > left.max,
            _ => false,
        };
        is_range_rejected
            || (!right.is_constant()
                && self.should_prune_variable_operands(op, left_index, right_index))
    }

    /// Applies the heuristics of `grammar` to the operands of `op`.
    fn are_operands_allowed(&self, op: &'static Op, left: &Term, right: &Term) -> bool {
        let outer = OpUse { op, has_constant: !op.is_unary() && right.is_constant() };
        let constant = right.is_constant().then_some(right.min);
        let left_op = self.get_root_op(left.node);
        let has_factor =
            matches!(op.symbol, Symbol::Modulo | Symbol::FloorDivide | Symbol::Multiply);
        has_sufficient_range(op, (left.min, left.max), left_op, constant)
            && (!has_factor || is_allowed_factor(self.get_root_op(right.node)))
            && is_allowed_composition(outer, left_op)
            && (op.kind != OpKind::Commutative
                || is_allowed_composition(outer, self.get_root_op(right.node)))
    }

    /// The rules of `should_prune` for a binary operator of which neither operand is constant.
    fn should_prune_variable_operands(
        &self,
        op: &Op,
        left_index: usize,
        right_index: usize,
    ) -> bool {
        use Symbol::*;
        let left = &self.terms[left_index];
        let right = &self.terms[right_index];
        match op.symbol {
            Subtract => false,
            _ if op.kind == OpKind::Commutative && left_index > right_index => true,
            Equal => false,
            // Arithmetic on two booleans, and a quotient with few values, only encode branches.
            _ if left.is_zero_or_one() && right.is_zero_or_one() => true,
            FloorDivide if left.max <= 4 * right.min => true,
            Modulo | FloorDivide => {
                !self.is_often_true(left_index, right_index, |a, b| a.abs() >= 2 * b)
            }
            Min | Max => {
                !self.is_often_true(left_index, right_index, |a, b| a < b)
                    || !self.is_often_true(left_index, right_index, |a, b| a > b)
            }
            _ => false,
        }
    }

    /// Whether `relation` holds between two terms in more than a tenth of the rows. Returns true
    /// if the values of either are not cached.
    fn is_often_true(
        &self,
        left_index: usize,
        right_index: usize,
        relation: impl Fn(i32, i32) -> bool,
    ) -> bool {
        let Some((left, right)) = self.get_cached_pair(left_index, right_index) else {
            return true;
        };
        let mut matching_rows = left.iter().zip(right).filter(|&(&a, &b)| relation(a, b));
        matching_rows.nth(ROW_COUNT / 10).is_some()
    }

    fn get_root_op(&self, node: Node) -> Option<OpUse> {
        let Node::Apply(op, _, right) = node else { return None };
        Some(OpUse { op, has_constant: !op.is_unary() && self.terms[right as usize].is_constant() })
    }

    /// Returns the modulus if `node` is a remainder by a constant.
    pub fn get_constant_modulus(&self, node: Node) -> Option<usize> {
        let Node::Apply(Op { symbol: Symbol::Modulo, .. }, _, right) = node else { return None };
        let modulus = &self.terms[right as usize];
        modulus.is_constant().then_some(modulus.min as usize)
    }

    pub fn build_expr(&self, node: Node) -> Expr {
        match node {
            Node::Leaf(index) => self.leaves[index as usize].0.clone(),
            Node::Apply(op, left, right) => {
                let mut operands = [left, right].map(|index| &self.terms[index as usize]);
                if op.kind == OpKind::Commutative {
                    operands.sort_by_key(|term| (term.is_constant(), Reverse(term.cost)));
                }
                let arity = if op.is_unary() { 1 } else { 2 };
                let operands = operands[..arity].iter().map(|term| self.build_expr(term.node));
                Expr::Apply(op.symbol, operands.collect())
            }
        }
    }
}
