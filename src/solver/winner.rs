//! Computes outcomes by an iterative depth-first search that stops at a node's first winning move.
//!
//! A node with no winning move is deferred if one of its options is unresolved: on the stack,
//! deferred itself, or a draw. All moves of a deferred node have been read, so retrograde analysis
//! solves these nodes exactly when the search ends.

use super::hashing::IntegerMap;
use super::options::{OptionIterator, drain_moves};
use super::retrograde::UnresolvedRegion;
use super::{
    Component, NodeId, Outcome, OutcomeWithLength, ResourceError, SearchContext, compute_grundy,
};
use crate::fallible::try_push;
use crate::games::Player;

/// A move iterator is materialized as ids if suspending it would take `suspended_bytes` above this.
const MAX_SUSPENDED_BYTES: u64 = 1 << 26;

struct Frame<Moves> {
    node: NodeId,
    options: OptionIterator<Moves>,
    /// The index of this frame's first item in `WinnerSearch::unresolved_options`.
    unresolved_start: usize,
    /// This frame's contribution to `WinnerSearch::suspended_bytes`. Set on its first suspension.
    retained_bytes: Option<u64>,
    has_move: bool,
    next_turn: Player,
}

/// The buffers of a search. A successful search leaves them empty, so they can be reused.
pub struct WinnerSearch<Moves> {
    /// The suspended ancestors of the current frame.
    stack: Vec<Frame<Moves>>,
    /// The estimated memory that the move iterators on `stack` retain.
    suspended_bytes: u64,
    /// Maps each deferred node to its index in `deferred_nodes`, and each node on `stack` to 0.
    visited: IntegerMap<NodeId, u32>,
    /// The unresolved options of the frames on `stack`, then those of the current frame.
    unresolved_options: Vec<NodeId>,
    /// Each deferred node, with the end index of its unresolved options in `deferred_options`.
    deferred_nodes: Vec<(NodeId, usize)>,
    deferred_options: Vec<NodeId>,
}

impl<Moves> Default for WinnerSearch<Moves> {
    fn default() -> Self {
        Self {
            stack: Vec::new(),
            suspended_bytes: 0,
            visited: IntegerMap::default(),
            unresolved_options: Vec::new(),
            deferred_nodes: Vec::new(),
            deferred_options: Vec::new(),
        }
    }
}

/// The reason why `WinnerSearch::scan_options` returned.
enum ScanResult {
    WinningMove,
    Exhausted,
    /// This option must be searched before the scan resumes.
    Descend(NodeId),
}

/// Finds the outcome of the sum of `components` from the table, or from Grundy values, which it
/// computes if necessary. If neither applies, the inner result is `Err` with the node to search.
#[inline(always)]
fn probe_outcome<C: SearchContext>(
    context: &mut C,
    components: &[Component],
    turn: Player,
) -> Result<Result<Outcome, NodeId>, C::Error> {
    if let [Component { outcome: Some(outcome), .. }] = components {
        return Ok(Ok(*outcome));
    }
    if components.len() != 1
        && context.lock_table().supports_grundy_values()
        && let Ok(value) = compute_grundy(context, components)?
    {
        return Ok(Ok(if value == 0 { Outcome::Loss } else { Outcome::Win }));
    }
    let mut table = context.lock_table();
    let id = table.intern_components(components)?;
    let node = table.encode_node(id, turn);
    Ok(table.outcome(node).ok_or(node))
}

impl<Moves> WinnerSearch<Moves> {
    /// Computes the outcome of the sum of `components`, and reuses that vector as scratch space.
    #[inline]
    pub fn compute_outcome<C: SearchContext<MoveIterator = Moves>>(
        &mut self,
        context: &mut C,
        components: &mut Vec<Component>,
        turn: Player,
    ) -> Result<Outcome, C::Error> {
        let root = match probe_outcome(context, components, turn)? {
            Ok(outcome) => return Ok(outcome),
            Err(node) => node,
        };
        let mut frame = self.create_frame(context, root, turn)?;
        let mut scan_result = self.scan_options(context, &mut frame, components)?;
        loop {
            if let ScanResult::Descend(node) = scan_result {
                let turn = frame.next_turn;
                self.suspend_frame(context, frame)?;
                frame = self.create_frame(context, node, turn)?;
                scan_result = self.scan_options(context, &mut frame, components)?;
                continue;
            }
            let has_winning_move = matches!(scan_result, ScanResult::WinningMove);
            let outcome = self.finish_frame(context, &frame, has_winning_move)?;
            let Some(parent) = self.stack.pop() else {
                return match outcome {
                    Some(outcome) if self.deferred_nodes.is_empty() => Ok(outcome),
                    _ => std::mem::take(self).solve_deferred_nodes(context, root),
                };
            };
            if matches!(outcome, None | Some(Outcome::Draw)) {
                try_push(&mut self.unresolved_options, frame.node)?;
            }
            frame = parent;
            self.suspended_bytes -= frame.retained_bytes.unwrap_or(0);
            scan_result = match outcome {
                Some(Outcome::Loss) => ScanResult::WinningMove,
                _ => self.scan_options(context, &mut frame, components)?,
            };
        }
    }

    #[inline(always)]
    fn create_frame<C: SearchContext<MoveIterator = Moves>>(
        &self,
        context: &mut C,
        node: NodeId,
        turn: Player,
    ) -> Result<Frame<Moves>, C::Error> {
        Ok(Frame {
            node,
            options: OptionIterator::new(context, node)?,
            unresolved_start: self.unresolved_options.len(),
            retained_bytes: None,
            has_move: false,
            next_turn: turn.opponent(),
        })
    }

    /// Reads the options of `frame` until one is a winning move or needs to be searched.
    #[inline(always)]
    fn scan_options<C: SearchContext<MoveIterator = Moves>>(
        &mut self,
        context: &mut C,
        frame: &mut Frame<Moves>,
        components: &mut Vec<Component>,
    ) -> Result<ScanResult, C::Error> {
        while frame.options.read_next(context, components)? {
            frame.has_move = true;
            match probe_outcome(context, components, frame.next_turn)? {
                Ok(Outcome::Win) => {}
                Ok(Outcome::Loss) => return Ok(ScanResult::WinningMove),
                Err(node) if node != frame.node && !self.visited.contains_key(&node) => {
                    return Ok(ScanResult::Descend(node));
                }
                Ok(Outcome::Draw) | Err(_) => {
                    let mut table = context.lock_table();
                    let id = table.intern_components(components)?;
                    try_push(&mut self.unresolved_options, table.encode_node(id, frame.next_turn))?;
                }
            }
        }
        Ok(ScanResult::Exhausted)
    }

    /// Pushes `frame` on `stack`. If its moves are materialized, they count against `Limits`.
    #[inline]
    fn suspend_frame<C: SearchContext<MoveIterator = Moves>>(
        &mut self,
        context: &mut C,
        mut frame: Frame<Moves>,
    ) -> Result<(), C::Error> {
        if let OptionIterator::Lazy(moves) = &mut frame.options
            && frame.retained_bytes.is_none()
        {
            let retained_bytes = context.estimate_retained_bytes(moves)?;
            if retained_bytes > 0 && self.suspended_bytes + retained_bytes > MAX_SUSPENDED_BYTES {
                let (remaining_ids, _) = drain_moves(context, moves)?;
                frame.options = OptionIterator::Materialized {
                    ids: remaining_ids.into_iter(),
                    next_turn: frame.next_turn,
                };
            } else {
                frame.retained_bytes = Some(retained_bytes);
            }
        }
        self.suspended_bytes += frame.retained_bytes.unwrap_or(0);
        self.mark_visited(frame.node, 0)?;
        Ok(try_push(&mut self.stack, frame)?)
    }

    #[inline]
    fn mark_visited(&mut self, node: NodeId, deferred_index: usize) -> Result<(), ResourceError> {
        self.visited.try_reserve(1)?;
        self.visited.insert(node, deferred_index as u32);
        Ok(())
    }

    /// Caches and returns the outcome of `frame.node`, or defers that node and returns `None`.
    #[inline]
    fn finish_frame<C: SearchContext>(
        &mut self,
        context: &C,
        frame: &Frame<Moves>,
        has_winning_move: bool,
    ) -> Result<Option<Outcome>, ResourceError> {
        let start = frame.unresolved_start;
        if !has_winning_move && self.unresolved_options.len() > start {
            self.mark_visited(frame.node, self.deferred_nodes.len())?;
            self.deferred_options.try_reserve(self.unresolved_options.len() - start)?;
            self.deferred_options.extend(self.unresolved_options.drain(start..));
            try_push(&mut self.deferred_nodes, (frame.node, self.deferred_options.len()))?;
            return Ok(None);
        }
        self.unresolved_options.truncate(start);
        if !self.visited.is_empty() {
            self.visited.remove(&frame.node);
        }
        let mut table = context.lock_table();
        let outcome = match (has_winning_move, frame.has_move) {
            (true, _) => Outcome::Win,
            (false, true) => Outcome::Loss,
            (false, false) => table.terminal_outcome(frame.node),
        };
        table.set_outcome(frame.node, outcome);
        Ok(Some(outcome))
    }

    /// Solves `deferred_nodes` by retrograde analysis, and returns the outcome of `root`.
    #[cold]
    fn solve_deferred_nodes<C: SearchContext>(
        self,
        context: &mut C,
        root: NodeId,
    ) -> Result<Outcome, C::Error> {
        let mut region = UnresolvedRegion::default();
        let mut start = 0;
        for &(_, end) in &self.deferred_nodes {
            region.add_node(end - start)?;
            for option in &self.deferred_options[start..end] {
                match (self.visited.get(option), context.lock_table().outcome(*option)) {
                    (Some(&index), _) => region.add_internal_edge(index),
                    // Only outcomes are cached here, so the length is arbitrary.
                    (None, Some(outcome)) => {
                        region.add_boundary_edge(OutcomeWithLength::new(outcome, 0));
                    }
                    (None, None) => region.add_boundary_edge(OutcomeWithLength::Draw),
                }
            }
            context.record_steps(end - start)?;
            start = end;
        }
        let results = region.solve(|step_count| context.record_steps(step_count))?;
        let mut table = context.lock_table();
        for (&(node, _), result) in self.deferred_nodes.iter().zip(results) {
            table.set_outcome(node, result.outcome());
        }
        Ok(table.outcome(root).expect("root is either solved or deferred"))
    }
}
