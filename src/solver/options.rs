//! Enumerates a node's options, either lazily from the move function or eagerly into the table.

use super::{Component, NodeId, ResourceError, SearchContext, StateId};
use crate::fallible::{try_collect, try_push};
use crate::games::Player;

pub enum OptionIterator<Moves> {
    Lazy(Moves),
    Materialized { ids: std::vec::IntoIter<StateId>, next_turn: Player },
}

impl<Moves> OptionIterator<Moves> {
    /// The iterator is lazy unless `node` is a sum or has cached options.
    #[inline(always)]
    pub fn new<C: SearchContext<MoveIterator = Moves>>(
        context: &mut C,
        node: NodeId,
    ) -> Result<Self, C::Error> {
        let table = context.lock_table();
        let (id, turn) = table.decode_node(node);
        let is_lazy = table.options(node).is_none() && table.sum_components(id).is_none();
        drop(table);
        if is_lazy {
            return context.generate_moves(node).map(Self::Lazy);
        }
        let ids = collect_options(context, node)?.into_iter();
        Ok(Self::Materialized { ids, next_turn: turn.opponent() })
    }

    /// Overwrites `components` with those of the next option. Returns `false` if there is none.
    #[inline(always)]
    pub fn read_next<C: SearchContext<MoveIterator = Moves>>(
        &mut self,
        context: &mut C,
        components: &mut Vec<Component>,
    ) -> Result<bool, C::Error> {
        components.clear();
        match self {
            Self::Lazy(moves) => Ok(context.read_next_move(moves, components)?.is_some()),
            Self::Materialized { ids, next_turn } => {
                let Some(id) = ids.next() else { return Ok(false) };
                context.record_steps(1)?;
                let table = context.lock_table();
                for &component_id in table.sum_components(id).unwrap_or(&[id]) {
                    try_push(components, table.probe_component(component_id, *next_turn))?;
                }
                Ok(true)
            }
        }
    }
}

/// Exhausts `moves`. Returns the ids of the remaining options, and whether any of them was a sum.
pub fn drain_moves<C: SearchContext>(
    context: &mut C,
    moves: &mut C::MoveIterator,
) -> Result<(Vec<StateId>, bool), C::Error> {
    let mut options = Vec::new();
    let mut components = Vec::new();
    let mut has_sum_option = false;
    while let Some(is_sum) = context.read_next_move(moves, &mut components)? {
        has_sum_option |= is_sum;
        let id = if is_sum {
            context.lock_table().intern_components(&components)?
        } else {
            components[0].id
        };
        try_push(&mut options, id)?;
        components.clear();
    }
    Ok((options, has_sum_option))
}

/// Caches the options of `node` if they are not cached yet, and returns their count.
///
/// Returns `BudgetExhausted` once the table's `sum_step_count` exceeds `max_sum_steps`.
pub fn expand_node<C: SearchContext>(
    context: &mut C,
    node: NodeId,
    max_sum_steps: u64,
) -> Result<usize, C::Error> {
    check_budget(context, max_sum_steps)?;
    let table = context.lock_table();
    if let Some(options) = table.options(node) {
        return Ok(options.len());
    }
    let (id, turn) = table.decode_node(node);
    let component_ids =
        table.sum_components(id).map(|ids| try_collect(ids.iter().copied())).transpose()?;
    drop(table);
    let (options, has_sum_option) = match component_ids {
        Some(ids) => (generate_sum_options(context, ids, turn, max_sum_steps)?, true),
        None => {
            let mut moves = context.generate_moves(node)?;
            drain_moves(context, &mut moves)?
        }
    };
    let option_count = options.len();
    context.lock_table().set_options(node, options, has_sum_option)?;
    Ok(option_count)
}

fn check_budget(context: &impl SearchContext, max_sum_steps: u64) -> Result<(), ResourceError> {
    if context.lock_table().sum_step_count > max_sum_steps {
        return Err(ResourceError::BudgetExhausted);
    }
    Ok(())
}

/// Expands `node` and returns a copy of its options.
fn collect_options<C: SearchContext>(
    context: &mut C,
    node: NodeId,
) -> Result<Vec<StateId>, C::Error> {
    expand_node(context, node, u64::MAX)?;
    Ok(try_collect(context.lock_table().options(node).unwrap_or_default().iter().copied())?)
}

/// Interns every sum that results from a move in one of the sorted `component_ids`.
fn generate_sum_options<C: SearchContext>(
    context: &mut C,
    component_ids: Vec<StateId>,
    turn: Player,
    max_sum_steps: u64,
) -> Result<Vec<StateId>, C::Error> {
    let component_ids = remove_terminal_components(context, component_ids, max_sum_steps)?;
    let mut options = Vec::new();
    for (index, &id) in component_ids.iter().enumerate() {
        let preceding = &component_ids[..index];
        let following = &component_ids[index + 1..];
        if preceding.last() == Some(&id) {
            // Equal components have the same options.
            continue;
        }
        let node = context.lock_table().encode_node(id, turn);
        for option in collect_options(context, node)? {
            let replacement = try_collect(
                context.lock_table().sum_components(option).unwrap_or(&[option]).iter().copied(),
            )?;
            let replacement = remove_terminal_components(context, replacement, max_sum_steps)?;
            let sum = try_collect(preceding.iter().chain(&replacement).chain(following).copied())?;
            try_push(&mut options, context.lock_table().intern_sum(sum)?)?;
            check_budget(context, max_sum_steps)?;
            context.record_steps(8 + component_ids.len())?;
        }
    }
    Ok(options)
}

/// Removes the components in which neither player can move. They do not affect play, and would
/// multiply the number of distinct sums.
fn remove_terminal_components<C: SearchContext>(
    context: &mut C,
    component_ids: Vec<StateId>,
    max_sum_steps: u64,
) -> Result<Vec<StateId>, C::Error> {
    let mut nonterminal_ids = Vec::new();
    for id in component_ids {
        let [alice_node, bob_node] =
            [Player::Alice, Player::Bob].map(|turn| context.lock_table().encode_node(id, turn));
        if expand_node(context, alice_node, max_sum_steps)? > 0
            || expand_node(context, bob_node, max_sum_steps)? > 0
        {
            try_push(&mut nonterminal_ids, id)?;
        }
    }
    Ok(nonterminal_ids)
}
