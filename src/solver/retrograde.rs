//! Retrograde analysis: computes outcomes and lengths on a graph that may have cycles.
//!
//! Results propagate backwards along the edges in order of increasing length. So the first option
//! of a node to be resolved as a loss gives its shortest win, and the last to be resolved as a win
//! gives its longest loss. A node that is never resolved is a draw.

use std::collections::VecDeque;

use super::{Outcome, OutcomeWithLength, ResourceError};
use crate::fallible::{OutOfMemory, try_filled_vec, try_push};

/// Unsolved nodes, with internal edges to each other and boundary edges to solved nodes.
#[derive(Default)]
pub struct UnresolvedRegion {
    nodes: Vec<RegionNode>,
    /// The target index of each internal edge, grouped by source node.
    edge_targets: Vec<u32>,
}

/// Of the boundary edges, only the two that perfect play might choose need a stored length.
#[derive(Default)]
struct RegionNode {
    internal_edge_count: u32,
    /// The minimum length of a solved option that its mover loses.
    min_boundary_loss_length: Option<u32>,
    /// The maximum length of a solved option that its mover wins.
    max_boundary_win_length: Option<u32>,
    has_boundary_draw: bool,
    /// Set if the node has no options.
    terminal_outcome: Option<Outcome>,
}

impl UnresolvedRegion {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Appends a node, which is the source of the next `edge_count` edges that are added.
    pub fn add_node(&mut self, edge_count: usize) -> Result<(), ResourceError> {
        self.edge_targets.try_reserve(edge_count)?;
        self.nodes.try_reserve(1)?;
        self.nodes.push(RegionNode::default());
        Ok(())
    }

    #[inline]
    pub fn add_internal_edge(&mut self, target_index: u32) {
        self.edge_targets.push(target_index);
        self.last_node_mut().internal_edge_count += 1;
    }

    #[inline]
    pub fn add_boundary_edge(&mut self, target_result: OutcomeWithLength) {
        let node = self.last_node_mut();
        match target_result {
            OutcomeWithLength::Draw => node.has_boundary_draw = true,
            OutcomeWithLength::WinIn(length) => {
                node.max_boundary_win_length = node.max_boundary_win_length.max(Some(length));
            }
            OutcomeWithLength::LossIn(length) => {
                let min_length = node.min_boundary_loss_length.get_or_insert(length);
                *min_length = length.min(*min_length);
            }
        }
    }

    /// Marks the last node as terminal.
    pub fn set_terminal(&mut self, outcome: Outcome) {
        self.last_node_mut().terminal_outcome = Some(outcome);
    }

    fn last_node_mut(&mut self) -> &mut RegionNode {
        self.nodes.last_mut().expect("add_node is called first")
    }

    /// Returns the result of each node, by index. An error from `record_steps` aborts the analysis.
    pub fn solve<E: From<OutOfMemory>>(
        self,
        mut record_steps: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Vec<OutcomeWithLength>, E> {
        let (offsets, sources) = self.build_reverse_edges(&mut record_steps)?;
        let mut results = try_filled_vec(OutcomeWithLength::Draw, self.len())?;
        // For each node, the number of its edges that have not been propagated yet.
        let mut remaining_edge_counts = try_filled_vec(0, self.len())?;
        // Each item is (target's length, whether target is a loss, source's index).
        let mut boundary_edges = Vec::new();
        // The resolved nodes to propagate. Each item is (length, whether it is a loss, index).
        let mut queue = VecDeque::new();
        queue.try_reserve(self.len()).map_err(OutOfMemory::from)?;
        for (index, node) in self.nodes.iter().enumerate() {
            remaining_edge_counts[index] = node.internal_edge_count as usize;
            if node.has_boundary_draw {
                // This edge is never propagated, so the node cannot become a loss.
                remaining_edge_counts[index] += 1;
            }
            let boundary_lengths =
                [(node.min_boundary_loss_length, true), (node.max_boundary_win_length, false)];
            for (length, is_loss) in boundary_lengths {
                if let Some(length) = length {
                    try_push(&mut boundary_edges, (length, is_loss, index as u32))?;
                    remaining_edge_counts[index] += 1;
                }
            }
            if let Some(outcome @ (Outcome::Win | Outcome::Loss)) = node.terminal_outcome {
                results[index] = OutcomeWithLength::new(outcome, 0);
                queue.push_back((0, outcome == Outcome::Loss, index as u32));
            }
        }
        // Descending, so that the minimum length is popped first.
        boundary_edges.sort_unstable_by(|a, b| b.cmp(a));

        loop {
            let next_queued_length = queue.front().map_or(u32::MAX, |&(length, ..)| length);
            let boundary_edge = boundary_edges.pop_if(|edge| edge.0 < next_queued_length);
            let Some((length, is_loss, index)) = boundary_edge.or_else(|| queue.pop_front()) else {
                return Ok(results);
            };
            let predecessors = match boundary_edge {
                Some(_) => &[index][..],
                None => &sources[offsets[index as usize]..offsets[index as usize + 1]],
            };
            let source_outcome = if is_loss { Outcome::Win } else { Outcome::Loss };
            for &source in predecessors {
                let source_index = source as usize;
                remaining_edge_counts[source_index] -= 1;
                let is_decided = is_loss || remaining_edge_counts[source_index] == 0;
                if is_decided && results[source_index] == OutcomeWithLength::Draw {
                    results[source_index] = OutcomeWithLength::new(source_outcome, length + 1);
                    queue.push_back((length + 1, !is_loss, source));
                }
            }
            record_steps(1 + predecessors.len())?;
        }
    }

    /// Returns `(offsets, sources)` in compressed sparse row form: the predecessors of node `index`
    /// are `sources[offsets[index]..offsets[index + 1]]`.
    fn build_reverse_edges<E: From<OutOfMemory>>(
        &self,
        record_steps: &mut impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(Vec<usize>, Vec<u32>), E> {
        let mut offsets = try_filled_vec(0, self.len() + 1)?;
        for &target in &self.edge_targets {
            offsets[target as usize] += 1;
            record_steps(1)?;
        }
        for index in 0..self.len() {
            offsets[index + 1] += offsets[index];
        }
        // Each offset is now the end of its range. Filling the range decrements it to the start.
        let mut sources = try_filled_vec(0, self.edge_targets.len())?;
        let mut targets = self.edge_targets.iter();
        for (source, node) in self.nodes.iter().enumerate() {
            for &target in targets.by_ref().take(node.internal_edge_count as usize) {
                offsets[target as usize] -= 1;
                sources[offsets[target as usize]] = source as u32;
            }
            record_steps(node.internal_edge_count as usize)?;
        }
        Ok((offsets, sources))
    }
}
