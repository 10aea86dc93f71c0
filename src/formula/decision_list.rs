//! Beam search for a decision list: predicates and values combined by `if`, `elif` and `else`.
//! `and` and `or` are the cases in which the value of a branch is a boolean constant.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::row_set::{RowSet, count_rows, hash_rows, intersect, invert_if, subtract};
use super::target::Target;
use super::terms::Node;
use super::{Budget, SearchError};

/// A branch whose value is a boolean constant is written with `and` or `or`, which reads best.
const CONSTANT_BRANCH_COST: usize = 1;
const INTEGER_BRANCH_COST: usize = 3;
const PREDICATE_BRANCH_COST: usize = 5;
const MAX_BRANCHES: usize = 4;
const MAX_CANDIDATES: usize = 4_000_000;
/// Number of top-scoring branches that the search tries to complete with one final branch.
const WIDE_BEAM: usize = 300;
/// Number of those that it also extends recursively.
const NARROW_BEAM: usize = 12;
/// A branch must cover at least `1 / MIN_COVERAGE_DIVISOR` of the remaining rows.
const MIN_COVERAGE_DIVISOR: usize = 6;

/// Predicates or integer terms with distinct signatures (see `Target`), cheapest first.
#[derive(Default)]
pub struct CandidateSet {
    signatures: Vec<RowSet>,
    costs: Vec<u8>,
    nodes: Vec<Node>,
    seen_hashes: FxHashSet<u64>,
}

impl CandidateSet {
    pub fn len(&self) -> usize {
        self.signatures.len()
    }

    /// Does nothing if the set is full or has `signature`, or has its complement and `can_negate`.
    pub fn insert(
        &mut self,
        node: Node,
        cost: usize,
        signature: RowSet,
        can_negate: bool,
    ) -> Result<(), SearchError> {
        if self.len() >= MAX_CANDIDATES {
            return Ok(());
        }
        let canonical_signature = invert_if(signature, can_negate && signature[0] % 2 == 1);
        self.seen_hashes.try_reserve(1)?;
        if self.seen_hashes.insert(hash_rows(canonical_signature)) {
            self.signatures.try_reserve(1)?;
            self.costs.try_reserve(1)?;
            self.nodes.try_reserve(1)?;
            self.signatures.push(signature);
            self.costs.push(cost as u8);
            self.nodes.push(node);
        }
        Ok(())
    }

    fn count_cheaper_than(&self, cost_bound: usize, max_count: usize) -> usize {
        let costs = &self.costs[..max_count.min(self.len())];
        costs.partition_point(|&cost| usize::from(cost) < cost_bound)
    }
}

#[derive(Clone, Copy)]
pub struct SignedTerm {
    pub node: Node,
    pub is_negated: bool,
}

#[derive(Clone, Copy)]
pub struct Branch {
    /// `None` in the final branch.
    pub predicate: Option<SignedTerm>,
    pub value: SignedTerm,
    pub cost: usize,
}

struct BeamEntry {
    score: i64,
    covered_rows: RowSet,
    branch: Branch,
}

pub struct DecisionListSearch<'a, 'b> {
    pub predicates: &'a CandidateSet,
    pub values: &'a CandidateSet,
    pub target: &'a Target,
    pub budget: &'a mut Budget<'b>,
    /// Exclusive upper bound on the cost. It decreases whenever `best_branches` is replaced.
    pub cost_bound: usize,
    pub best_branches: Vec<Branch>,
}

impl DecisionListSearch<'_, '_> {
    /// Searches for branches that follow `prefix` and cover `rows`, and updates `best_branches`.
    pub fn extend_prefix(
        &mut self,
        rows: RowSet,
        prefix: &mut Vec<Branch>,
        width: usize,
    ) -> Result<(), SearchError> {
        let prefix_cost: usize = prefix.iter().map(|branch| branch.cost).sum();
        let beam = self.build_beam(rows, prefix_cost, width)?;
        for (rank, BeamEntry { covered_rows, branch, .. }) in (1..).zip(beam) {
            let remaining_rows = subtract(rows, covered_rows);
            let extended_cost = prefix_cost + branch.cost;
            let remaining_cost = self.cost_bound.saturating_sub(extended_cost);
            prefix.push(branch);
            if let Some(final_branch) =
                self.find_cheapest_value(remaining_rows, 2 * width / rank, remaining_cost)?
            {
                self.cost_bound = extended_cost + final_branch.cost;
                self.best_branches = [&prefix[..], &[final_branch]].concat();
            }
            if rank <= NARROW_BEAM && prefix.len() + 2 <= MAX_BRANCHES {
                self.extend_prefix(remaining_rows, prefix, width / (3 * rank))?;
            }
            prefix.pop();
        }
        Ok(())
    }

    /// Returns the top-scoring branches that cover a proper subset of `rows`, best first. The
    /// predicate at index `rank` is paired with the first `width / rank` values.
    fn build_beam(
        &mut self,
        rows: RowSet,
        prefix_cost: usize,
        width: usize,
    ) -> Result<Vec<BeamEntry>, SearchError> {
        let mut beam = Vec::new();
        let row_count = count_rows(rows);
        let allowed_coverage = row_count.div_ceil(MIN_COVERAGE_DIVISOR)..row_count;
        let remaining_cost = self.cost_bound.saturating_sub(prefix_cost + CONSTANT_BRANCH_COST + 1);
        // The predicate at index 0 is `True`.
        for rank in 1..self.predicates.count_cheaper_than(remaining_cost, width) {
            let predicate_cost = usize::from(self.predicates.costs[rank]);
            let value_cost_bound = remaining_cost - predicate_cost;
            for is_negated in [false, true] {
                let true_rows = invert_if(self.predicates.signatures[rank], is_negated);
                let covered_rows = intersect(rows, true_rows);
                let coverage = count_rows(covered_rows);
                self.budget.consume(8)?;
                if allowed_coverage.contains(&coverage)
                    && let Some(mut branch) =
                        self.find_cheapest_value(covered_rows, width / rank, value_cost_bound)?
                {
                    let node = self.predicates.nodes[rank];
                    branch.predicate = Some(SignedTerm { node, is_negated });
                    branch.cost += predicate_cost + self.get_branching_cost(branch.value.node);
                    let score = coverage as i64 - 2 * branch.cost as i64;
                    beam.try_reserve(1)?;
                    beam.push(BeamEntry { score, covered_rows, branch });
                    if beam.len() == 16 * WIDE_BEAM {
                        prune_beam(&mut beam);
                    }
                }
            }
        }
        prune_beam(&mut beam);
        Ok(beam)
    }

    fn get_branching_cost(&self, value: Node) -> usize {
        match self.target.is_boolean {
            true if value.is_true() => CONSTANT_BRANCH_COST,
            true => PREDICATE_BRANCH_COST,
            false => INTEGER_BRANCH_COST,
        }
    }

    /// Returns a branch without a predicate: the cheapest of the first `max_count` values (at
    /// least 4) that matches the target on `rows` for less than `cost_bound`.
    #[inline]
    fn find_cheapest_value(
        &mut self,
        rows: RowSet,
        max_count: usize,
        mut cost_bound: usize,
    ) -> Result<Option<Branch>, SearchError> {
        let Self { values, target, .. } = *self;
        let required_word = rows[0] & target.required_rows[0];
        let negated_mismatches = if target.is_boolean { required_word } else { 0 };
        let mut best = None;
        let mut steps = 0;
        let end = values.count_cheaper_than(cost_bound, max_count.max(4));
        for (index, signature) in values.signatures[..end].iter().enumerate() {
            // Fast filter on the first 64 rows: the value or its negation must match them.
            let mismatches = (signature[0] ^ target.expected_signature[0]) & required_word;
            if mismatches == 0 || mismatches == negated_mismatches {
                let cost = usize::from(values.costs[index]);
                steps += 12;
                if let Some((outlier_cost, is_negated)) = target.match_signature(*signature, rows)
                    && cost + outlier_cost < cost_bound
                {
                    cost_bound = cost + outlier_cost;
                    let value = SignedTerm { node: values.nodes[index], is_negated };
                    best = Some(Branch { predicate: None, value, cost: cost_bound });
                }
                if cost >= cost_bound {
                    return self.budget.consume((index + steps) as u64).map(|()| best);
                }
            }
        }
        self.budget.consume((8 + end + steps) as u64).map(|()| best)
    }
}

/// Sorts `beam` by decreasing score, and keeps the first `WIDE_BEAM` entries with distinct rows.
fn prune_beam(beam: &mut Vec<BeamEntry>) {
    let mut seen_rows = FxHashSet::default();
    beam.sort_by_key(|entry| Reverse(entry.score));
    beam.retain(|entry| seen_rows.len() < WIDE_BEAM && seen_rows.insert(entry.covered_rows));
}
