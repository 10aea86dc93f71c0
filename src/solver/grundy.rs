//! Computes Sprague-Grundy values by iterative depth-first search. Caches values, but no moves.

use super::hashing::IntegerSet;
use super::options::OptionIterator;
use super::{Component, ResourceError, SearchContext, StateId};
use crate::fallible::{try_filled_vec, try_push};

/// There is no Grundy value, because a cycle is reachable. Holds a state on that cycle.
pub struct CycleError(pub StateId);

/// Terminates the component ids of one option in `GrundySearch::pending_options`.
const OPTION_TERMINATOR: StateId = StateId::MAX;

enum Task {
    Expand(StateId),
    /// The state's items start at `values_start` in `GrundySearch::option_values`, and at
    /// `pending_start` in `GrundySearch::pending_options`.
    ComputeMex {
        id: StateId,
        values_start: usize,
        pending_start: usize,
    },
}

#[derive(Default)]
struct GrundySearch {
    tasks: Vec<Task>,
    /// The states on the current search path, for cycle detection.
    ancestors: IntegerSet<StateId>,
    /// The known Grundy values of the options of each state on the path.
    option_values: Vec<u32>,
    /// The component ids of the options whose value was unknown when they were generated.
    pending_options: Vec<StateId>,
    /// Scratch buffer for the current option.
    components: Vec<Component>,
}

/// Computes the Grundy value of the sum of `components`. Requires an impartial, normal-play game.
#[inline]
pub fn compute_grundy<C: SearchContext>(
    context: &mut C,
    components: &[Component],
) -> Result<Result<u32, CycleError>, C::Error> {
    let mut nim_sum = 0;
    for component in components {
        let result = match component.grundy {
            Some(value) => Ok(value),
            None => GrundySearch::default().compute_value(context, component.id)?,
        };
        match result {
            Ok(value) => nim_sum ^= value,
            Err(id) => return Ok(Err(CycleError(id))),
        }
    }
    Ok(Ok(nim_sum))
}

impl GrundySearch {
    /// The inner result is the Grundy value of `root`, or a state on a reachable cycle.
    fn compute_value<C: SearchContext>(
        mut self,
        context: &mut C,
        root: StateId,
    ) -> Result<Result<u32, StateId>, C::Error> {
        try_push(&mut self.tasks, Task::Expand(root))?;
        while let Some(task) = self.tasks.pop() {
            context.record_steps(8)?;
            let id = match task {
                Task::Expand(id) => id,
                Task::ComputeMex { id, values_start, pending_start } => {
                    self.store_mex(context, id, values_start, pending_start)?;
                    continue;
                }
            };
            let cached = context.lock_table().grundy(id);
            match cached.or(self.ancestors.contains(&id).then_some(Err(id))) {
                None => self.expand_state(context, id)?,
                Some(Ok(_)) => {}
                Some(cycle) => {
                    // Cache the cycle, or each state that reaches it would search this path again.
                    let mut table = context.lock_table();
                    for &ancestor in &self.ancestors {
                        table.set_grundy(ancestor, cycle);
                    }
                    break;
                }
            }
        }
        Ok(context.lock_table().grundy(root).expect("the search caches a value or cycle for root"))
    }

    /// Generates the options of `id`. Schedules their unsolved components, then the mex of `id`.
    fn expand_state<C: SearchContext>(
        &mut self,
        context: &mut C,
        id: StateId,
    ) -> Result<(), C::Error> {
        let values_start = self.option_values.len();
        let pending_start = self.pending_options.len();
        try_push(&mut self.tasks, Task::ComputeMex { id, values_start, pending_start })?;
        let mut options = OptionIterator::new(context, id)?;
        let mut unsolved_ids = Vec::new();
        while options.read_next(context, &mut self.components)? {
            let cached_value = self
                .components
                .iter()
                .try_fold(0, |nim_sum, component| Some(nim_sum ^ component.grundy?));
            if let Some(value) = cached_value {
                try_push(&mut self.option_values, value)?;
                continue;
            }
            for component in &self.components {
                try_push(&mut self.pending_options, component.id)?;
                if component.grundy.is_none() {
                    try_push(&mut unsolved_ids, component.id)?;
                }
            }
            try_push(&mut self.pending_options, OPTION_TERMINATOR)?;
        }
        // Use a pseudorandom order. In the move function's order, the path is often as long as the
        // game, and `pending_options` then holds every move of the game.
        unsolved_ids.sort_unstable_by_key(|id| id.wrapping_mul(0x9E37_79B9));
        unsolved_ids.dedup();
        if !unsolved_ids.is_empty() {
            self.ancestors.try_reserve(1).map_err(ResourceError::from)?;
            self.ancestors.insert(id);
        }
        for unsolved_id in unsolved_ids {
            try_push(&mut self.tasks, Task::Expand(unsolved_id))?;
        }
        Ok(())
    }

    /// Pops the options of `id`, which are all solved, and caches their mex as the value of `id`.
    fn store_mex<C: SearchContext>(
        &mut self,
        context: &C,
        id: StateId,
        values_start: usize,
        pending_start: usize,
    ) -> Result<(), ResourceError> {
        let mut table = context.lock_table();
        let mut nim_sum = 0;
        for component_id in self.pending_options.drain(pending_start..) {
            if component_id == OPTION_TERMINATOR {
                try_push(&mut self.option_values, nim_sum)?;
                nim_sum = 0;
            } else {
                let value = table.grundy(component_id).and_then(Result::ok);
                nim_sum ^= value.expect("components are solved before their parent");
            }
        }
        let mut is_present = try_filled_vec(false, self.option_values.len() - values_start)?;
        for value in self.option_values.drain(values_start..) {
            if let Some(flag) = is_present.get_mut(value as usize) {
                *flag = true;
            }
        }
        let mex = is_present.iter().take_while(|&&flag| flag).count();
        table.set_grundy(id, Ok(mex as u32));
        self.ancestors.remove(&id);
        Ok(())
    }
}
