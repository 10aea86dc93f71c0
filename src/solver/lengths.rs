//! Computes lengths: collects the reachable unsolved nodes by breadth-first search, then solves
//! them by retrograde analysis.

use super::hashing::IntegerMap;
use super::options::expand_node;
use super::retrograde::UnresolvedRegion;
use super::{
    Component, NodeId, OutcomeWithLength, ResourceError, SearchContext, TranspositionTable,
};
use crate::fallible::try_push;
use crate::games::Player;

/// The number of sums grows so fast that a search that exceeds this rarely ends within `Limits`.
const MAX_BOUNDED_SUM_STEPS: u64 = 1_000_000;

/// The work limit for computing a length that is not cached.
#[derive(Clone, Copy)]
pub enum SearchBudget {
    CacheOnly,
    /// At most `MAX_BOUNDED_SUM_STEPS` steps of interning sums.
    Bounded,
    Unbounded,
}

/// Solves the sum of `components`, and caches the result of every node that is reachable from it.
pub fn compute_outcome_with_length<C: SearchContext>(
    context: &mut C,
    components: &[Component],
    turn: Player,
    budget: SearchBudget,
) -> Result<OutcomeWithLength, C::Error> {
    let mut table = context.lock_table();
    let id = table.intern_components(components)?;
    let root = table.encode_node(id, turn);
    if let Some(result) = table.outcome_with_length(root) {
        return Ok(result);
    }
    let max_sum_steps = match budget {
        SearchBudget::CacheOnly => return Err(ResourceError::BudgetExhausted.into()),
        SearchBudget::Bounded => table.sum_step_count + MAX_BOUNDED_SUM_STEPS,
        SearchBudget::Unbounded => u64::MAX,
    };
    drop(table);

    let mut builder = RegionBuilder::default();
    builder.intern_node(root)?;
    while let Some(&node) = builder.nodes.get(builder.region.len()) {
        let option_count = expand_node(context, node, max_sum_steps)?;
        builder.add_expanded_node(&context.lock_table(), node)?;
        context.record_steps(1 + option_count)?;
    }

    let results = builder.region.solve(|step_count| context.record_steps(step_count))?;
    let mut table = context.lock_table();
    for (&node, &result) in builder.nodes.iter().zip(&results) {
        table.set_outcome_with_length(node, result);
    }
    Ok(results[0])
}

#[derive(Default)]
struct RegionBuilder {
    /// The discovered nodes, by index in `region`. Those from `region.len()` on are the queue.
    nodes: Vec<NodeId>,
    /// The inverse of `nodes`.
    indices: IntegerMap<NodeId, u32>,
    region: UnresolvedRegion,
}

impl RegionBuilder {
    /// Adds `node` and its edges to `region`, and enqueues its unsolved options.
    fn add_expanded_node<State>(
        &mut self,
        table: &TranspositionTable<State>,
        node: NodeId,
    ) -> Result<(), ResourceError> {
        let options = table.options(node).expect("node is expanded before it is added");
        let (_, turn) = table.decode_node(node);
        let next_turn = turn.opponent();
        self.region.add_node(options.len())?;
        if options.is_empty() {
            self.region.set_terminal(table.terminal_outcome(node));
        }
        for option in options.iter().map(|&id| table.encode_node(id, next_turn)) {
            match table.outcome_with_length(option) {
                Some(result) => self.region.add_boundary_edge(result),
                None => {
                    let index = self.intern_node(option)?;
                    self.region.add_internal_edge(index);
                }
            }
        }
        Ok(())
    }

    /// Returns the index of `node` in `nodes`, appending it if it is new.
    #[inline]
    fn intern_node(&mut self, node: NodeId) -> Result<u32, ResourceError> {
        self.indices.try_reserve(1)?;
        let index = *self.indices.entry(node).or_insert(self.nodes.len() as u32);
        if index as usize == self.nodes.len() {
            try_push(&mut self.nodes, node)?;
        }
        Ok(index)
    }
}
