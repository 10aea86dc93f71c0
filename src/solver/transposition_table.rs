//! Interns a game's states and sums, and caches their solved values and options.

use std::collections::TryReserveError;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::hashing::IntegerMap;
use super::{NodeId, Outcome, OutcomeWithLength, PlayConvention, StateId};
use crate::fallible::{OutOfMemory, try_collect, try_push};
use crate::games::Player;

/// Sentinel for an absent id, index or value.
const NONE: u32 = u32::MAX;

/// A new entry gets a dense bucket if `hash < MIN_DENSE_BUCKETS + DENSE_BUCKETS_PER_ENTRY * id`.
const MIN_DENSE_BUCKETS: u64 = 4096;
const DENSE_BUCKETS_PER_ENTRY: u64 = 4;

/// The `StateKey::tag` of every sum.
const SUM_TAG: u64 = 1;

/// States with the same `hash` share a bucket. States with different nonzero `tag`s are unequal.
#[derive(Clone, Copy)]
pub struct StateKey {
    pub hash: u64,
    pub tag: u64,
}

impl StateKey {
    /// The bit that is set in `tag` if `hash` and `tag` identify the state uniquely. If no other
    /// bit is set, the state is the integer `hash`.
    pub const EXACT_TAG: u64 = 1 << 63;
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_positions: u32,
    pub max_moves: u32,
}

impl Limits {
    /// Limits the total size of the states, since states of unbounded size would exhaust memory
    /// long before their count reached `max_positions`.
    pub fn max_bytes(self) -> u64 {
        350 * u64::from(self.max_positions).max(2_000_000)
    }

    #[inline]
    pub fn check_counts(
        self,
        position_count: usize,
        move_count: usize,
    ) -> Result<(), ResourceError> {
        if position_count > self.max_positions as usize {
            Err(ResourceError::PositionLimit(self.max_positions))
        } else if move_count > self.max_moves as usize {
            Err(ResourceError::MoveLimit(self.max_moves))
        } else {
            Ok(())
        }
    }
}

/// A search ran out of a resource. Each `Limit` variant holds the value of the exceeded limit.
#[derive(Debug)]
pub enum ResourceError {
    PositionLimit(u32),
    MoveLimit(u32),
    ByteLimit(u64),
    NestingLimit(usize),
    /// A length search exceeded its `SearchBudget`.
    BudgetExhausted,
    OutOfMemory,
}

impl From<OutOfMemory> for ResourceError {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

impl From<TryReserveError> for ResourceError {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// One component of a position, with the values that were cached for it when it was probed.
#[derive(Clone, Copy)]
pub struct Component {
    pub id: StateId,
    pub(super) outcome: Option<Outcome>,
    pub(super) grundy: Option<u32>,
}

/// The cached values and options of one node.
#[derive(Clone, Copy)]
struct NodeData {
    outcome: Option<Outcome>,
    length: u32,
    /// The Grundy value or, if `reaches_cycle`, the id of a state on that cycle.
    grundy: u32,
    reaches_cycle: bool,
    /// The start and end of the node's options in `TranspositionTable::options`.
    option_range: (u32, u32),
    /// Whether the move function gave a sum. Interning does not preserve its original form.
    has_sum_option: bool,
    /// Scratch flag with which `set_options` removes duplicates.
    is_marked: bool,
}

const UNSOLVED_NODE: NodeData = NodeData {
    outcome: None,
    length: NONE,
    grundy: NONE,
    reaches_cycle: false,
    option_range: (NONE, NONE),
    has_sum_option: false,
    is_marked: false,
};

enum EntryKind<State> {
    State(State),
    /// The sorted ids of the components, since their order does not affect play.
    Sum(Box<[StateId]>),
}

struct Entry<State> {
    kind: EntryKind<State>,
    next_in_bucket: StateId,
    tag: u64,
}

/// The sizes to which a rollback truncates the table.
#[derive(Clone, Copy, Default)]
struct Savepoint {
    entry_count: usize,
    option_count: usize,
    size_bytes: u64,
}

pub struct TranspositionTable<State> {
    pub limits: Limits,
    convention: PlayConvention,
    is_partizan: bool,
    /// The first entry of each bucket whose hash is small, such as a heap size. Indexed by hash.
    dense_buckets: Vec<StateId>,
    /// The first entry of every other bucket.
    sparse_buckets: IntegerMap<u64, StateId>,
    entries: Vec<Entry<State>>,
    /// Indexed by `NodeId`.
    nodes: Vec<NodeData>,
    options: Vec<StateId>,
    size_bytes: u64,
    /// Work counter for `SearchBudget`: each lookup of a sum adds 1 plus its component count.
    pub(super) sum_step_count: u64,
    open_transaction_count: usize,
    savepoint: Savepoint,
    needs_rollback: bool,
    /// Whether the open transactions have overlapped, so that one may have exceeded a limit
    /// because of another's entries.
    pub has_overlapping_transactions: bool,
}

impl<State> TranspositionTable<State> {
    pub fn new(limits: Limits, convention: PlayConvention, is_partizan: bool) -> Self {
        Self {
            limits,
            convention,
            is_partizan,
            dense_buckets: Vec::new(),
            sparse_buckets: IntegerMap::default(),
            entries: Vec::new(),
            nodes: Vec::new(),
            options: Vec::new(),
            size_bytes: 0,
            sum_step_count: 0,
            open_transaction_count: 0,
            savepoint: Savepoint::default(),
            needs_rollback: false,
            has_overlapping_transactions: false,
        }
    }

    /// Returns the number of cached moves. Ids stay valid until the transaction ends.
    pub fn begin_transaction(&mut self) -> usize {
        if self.open_transaction_count == 0 {
            self.savepoint = Savepoint {
                entry_count: self.entries.len(),
                option_count: self.options.len(),
                size_bytes: self.size_bytes,
            };
        }
        self.has_overlapping_transactions = self.open_transaction_count > 0;
        self.open_transaction_count += 1;
        self.options.len()
    }

    /// If any of a group of overlapping transactions failed, the last to end rolls back the whole
    /// group, so that its entries do not count against `limits`. Returns the removed entries:
    /// drop them only after unlocking the table.
    #[must_use]
    #[inline]
    pub fn end_transaction(&mut self, has_failed: bool) -> Option<impl Sized + use<State>> {
        self.open_transaction_count -= 1;
        self.needs_rollback |= has_failed;
        if self.open_transaction_count == 0 && self.needs_rollback {
            self.roll_back()
        } else {
            None
        }
    }

    /// Truncates the table to `savepoint` and returns the removed entries. Solved values of the
    /// remaining nodes are kept, since they are still correct. Does nothing if allocation fails.
    #[cold]
    fn roll_back(&mut self) -> Option<Vec<Entry<State>>> {
        let Savepoint { entry_count, option_count, size_bytes } = self.savepoint;
        let mut retained = Vec::new();
        retained.try_reserve_exact(entry_count).ok()?;
        retained.extend(self.entries.drain(..entry_count));
        let removed = std::mem::replace(&mut self.entries, retained);
        let is_removed = |id: u32| id as usize >= entry_count;
        let links = self.entries.iter_mut().map(|entry| &mut entry.next_in_bucket);
        links
            .chain(&mut self.dense_buckets)
            .filter(|id| is_removed(**id))
            .for_each(|id| *id = NONE);
        self.sparse_buckets.retain(|_, head| !is_removed(*head));
        if self.sparse_buckets.is_empty() {
            self.sparse_buckets = IntegerMap::default();
        }
        self.nodes.truncate(self.encode_node(entry_count as StateId, Player::Alice) as usize);
        self.nodes.shrink_to_fit();
        for data in &mut self.nodes {
            if data.option_range.1 as usize > option_count {
                data.option_range = UNSOLVED_NODE.option_range;
            }
            if data.reaches_cycle && is_removed(data.grundy) {
                data.grundy = NONE;
                data.reaches_cycle = false;
            }
        }
        self.options.truncate(option_count);
        self.options.shrink_to_fit();
        self.size_bytes = size_bytes;
        self.needs_rollback = false;
        Some(removed)
    }

    #[inline]
    pub fn encode_node(&self, id: StateId, turn: Player) -> NodeId {
        if self.is_partizan { 2 * id + u32::from(turn == Player::Bob) } else { id }
    }

    #[inline]
    pub fn decode_node(&self, node: NodeId) -> (StateId, Player) {
        let id = node >> u32::from(self.is_partizan);
        let turn = Player::from_is_alice(!self.is_partizan || node.is_multiple_of(2));
        (id, turn)
    }

    /// Whether the Sprague-Grundy theorem applies to sums whose components reach no cycle.
    pub(super) fn supports_grundy_values(&self) -> bool {
        !self.is_partizan && self.convention == PlayConvention::Normal
    }

    /// Finds the next entry after `previous` in the bucket of `key` whose tag is compatible.
    ///
    /// Returns `Ok((id, is_exact_match))`; unless `is_exact_match`, the caller must compare the
    /// states. If there is no such entry, returns `Err` with the last entry of the bucket.
    #[inline(always)]
    pub fn find_next_candidate(
        &self,
        key: StateKey,
        mut previous: Option<StateId>,
    ) -> Result<(StateId, bool), Option<StateId>> {
        loop {
            let id = match (previous, self.dense_buckets.get(key.hash as usize)) {
                (Some(id), _) => self.entries[id as usize].next_in_bucket,
                (None, Some(&head)) if head != NONE && key.hash >> 32 == 0 => head,
                (None, _) => self.sparse_buckets.get(&key.hash).copied().unwrap_or(NONE),
            };
            let tag = self.entries.get(id as usize).ok_or(previous)?.tag;
            if tag == key.tag || tag.min(key.tag) == 0 {
                return Ok((id, tag == key.tag && tag >= StateKey::EXACT_TAG));
            }
            previous = Some(id);
        }
    }

    /// Fast path for the state that is the integer `number`. Searches only `dense_buckets`.
    #[inline(always)]
    pub fn find_small_integer(&self, number: u64, turn: Player) -> Option<Component> {
        let id = *self.dense_buckets.get(usize::try_from(number).ok()?)?;
        (self.entries.get(id as usize)?.tag == StateKey::EXACT_TAG)
            .then(|| self.probe_component(id, turn))
    }

    /// Appends `state` to the bucket of `key`. `bucket_tail` must be the last entry of that bucket.
    #[inline]
    pub fn insert_state(
        &mut self,
        key: StateKey,
        bucket_tail: Option<StateId>,
        state: State,
        size_bytes: u64,
    ) -> Result<StateId, ResourceError> {
        self.insert_entry(key, bucket_tail, EntryKind::State(state), size_bytes)
    }

    #[inline]
    fn insert_entry(
        &mut self,
        key: StateKey,
        bucket_tail: Option<StateId>,
        kind: EntryKind<State>,
        size_bytes: u64,
    ) -> Result<StateId, ResourceError> {
        let id = self.entries.len() as StateId;
        self.limits.check_counts(self.entries.len() + 1, 0)?;
        if self.size_bytes.saturating_add(size_bytes) > self.limits.max_bytes() {
            return Err(ResourceError::ByteLimit(self.limits.max_bytes()));
        }
        self.entries.try_reserve(1)?;
        self.nodes.try_reserve(2)?;
        if let Some(bucket_tail) = bucket_tail {
            self.entries[bucket_tail as usize].next_in_bucket = id;
        } else if key.hash < MIN_DENSE_BUCKETS + DENSE_BUCKETS_PER_ENTRY * u64::from(id) {
            while self.dense_buckets.len() as u64 <= key.hash {
                try_push(&mut self.dense_buckets, NONE)?;
            }
            self.dense_buckets[key.hash as usize] = id;
        } else {
            self.sparse_buckets.try_reserve(1)?;
            self.sparse_buckets.insert(key.hash, id);
        }
        self.entries.push(Entry { kind, next_in_bucket: NONE, tag: key.tag });
        self.nodes.push(UNSOLVED_NODE);
        if self.is_partizan {
            self.nodes.push(UNSOLVED_NODE);
        }
        self.size_bytes += size_bytes;
        Ok(id)
    }

    /// Returns the id of the sum of the states `component_ids`, inserting the sum if it is new.
    pub(super) fn intern_sum(
        &mut self,
        mut component_ids: Vec<StateId>,
    ) -> Result<StateId, ResourceError> {
        if let [only] = component_ids[..] {
            return Ok(only);
        }
        component_ids.sort_unstable();
        self.sum_step_count += 1 + component_ids.len() as u64;
        let key = StateKey { hash: FxBuildHasher.hash_one(&component_ids), tag: SUM_TAG };
        let mut previous = None;
        loop {
            match self.find_next_candidate(key, previous) {
                Ok((id, _)) if self.sum_components(id) == Some(&component_ids) => return Ok(id),
                Ok((id, _)) => previous = Some(id),
                Err(bucket_tail) => {
                    let size_bytes = 4 * component_ids.len() as u64;
                    return self.insert_entry(
                        key,
                        bucket_tail,
                        EntryKind::Sum(component_ids.into()),
                        size_bytes,
                    );
                }
            }
        }
    }

    /// Like `intern_sum`, but does not allocate for a single component.
    pub(super) fn intern_components(
        &mut self,
        components: &[Component],
    ) -> Result<StateId, ResourceError> {
        match components {
            [only] => Ok(only.id),
            _ => self.intern_sum(try_collect(components.iter().map(|component| component.id))?),
        }
    }

    /// Caches `options` without duplicates. Does nothing if `node` already has cached options.
    pub fn set_options(
        &mut self,
        node: NodeId,
        mut options: Vec<StateId>,
        has_sum_option: bool,
    ) -> Result<(), ResourceError> {
        if self.options(node).is_some() {
            return Ok(());
        }
        options.retain(|&id| !std::mem::replace(&mut self.nodes[id as usize].is_marked, true));
        for &id in &options {
            self.nodes[id as usize].is_marked = false;
        }
        let start = self.options.len();
        self.limits.check_counts(0, start + options.len())?;
        self.options.try_reserve(options.len())?;
        self.options.append(&mut options);
        let data = &mut self.nodes[node as usize];
        data.option_range = (start as u32, self.options.len() as u32);
        data.has_sum_option = has_sum_option;
        Ok(())
    }

    pub fn states(&self) -> impl Iterator<Item = &State> {
        (0..self.entries.len()).filter_map(|id| self.state(id as StateId))
    }

    /// The states that the open transactions inserted.
    pub fn uncommitted_states(&self) -> impl DoubleEndedIterator<Item = &State> {
        (self.savepoint.entry_count..self.entries.len()).filter_map(|id| self.state(id as StateId))
    }

    /// Returns `None` if `id` is a sum.
    #[inline]
    pub fn state(&self, id: StateId) -> Option<&State> {
        if let EntryKind::State(state) = &self.entries[id as usize].kind {
            Some(state)
        } else {
            None
        }
    }

    /// Returns `None` unless `id` is a sum.
    #[inline]
    pub(super) fn sum_components(&self, id: StateId) -> Option<&[StateId]> {
        if let EntryKind::Sum(components) = &self.entries[id as usize].kind {
            Some(components)
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn probe_component(&self, id: StateId, turn: Player) -> Component {
        let node = self.encode_node(id, turn);
        Component {
            id,
            outcome: self.outcome(node),
            grundy: self.grundy(node).and_then(Result::ok),
        }
    }

    #[inline]
    pub(super) fn options(&self, node: NodeId) -> Option<&[StateId]> {
        let (start, end) = self.nodes[node as usize].option_range;
        (start != NONE).then(|| &self.options[start as usize..end as usize])
    }

    /// The cached options of `node`, or `None` if there are none cached or one was given as a sum.
    pub fn non_sum_options(&self, node: NodeId) -> Option<&[StateId]> {
        self.options(node).filter(|_| !self.nodes[node as usize].has_sum_option)
    }

    #[inline]
    pub(super) fn outcome(&self, node: NodeId) -> Option<Outcome> {
        self.nodes[node as usize].outcome
    }

    #[inline]
    pub(super) fn set_outcome(&mut self, node: NodeId, outcome: Outcome) {
        self.nodes[node as usize].outcome = Some(outcome);
    }

    pub(super) fn outcome_with_length(&self, node: NodeId) -> Option<OutcomeWithLength> {
        let NodeData { outcome, length, .. } = self.nodes[node as usize];
        let is_known = length != NONE || outcome == Some(Outcome::Draw);
        outcome.filter(|_| is_known).map(|outcome| OutcomeWithLength::new(outcome, length))
    }

    pub fn set_outcome_with_length(&mut self, node: NodeId, result: OutcomeWithLength) {
        self.set_outcome(node, result.outcome());
        self.nodes[node as usize].length = result.length().unwrap_or(NONE);
    }

    /// The outcome of a `node` with no moves: the one that an end condition stored, if any, or
    /// else the one that `convention` gives.
    pub(super) fn terminal_outcome(&self, node: NodeId) -> Outcome {
        let default_outcome =
            if self.convention == PlayConvention::Misere { Outcome::Win } else { Outcome::Loss };
        self.outcome(node).unwrap_or(default_outcome)
    }

    /// The cached Grundy value, or `Err` with a state on a cycle that is reachable from `node`.
    #[inline]
    pub(super) fn grundy(&self, node: NodeId) -> Option<Result<u32, StateId>> {
        let NodeData { grundy, reaches_cycle, .. } = self.nodes[node as usize];
        (grundy != NONE).then_some(if reaches_cycle { Err(grundy) } else { Ok(grundy) })
    }

    pub(super) fn set_grundy(&mut self, node: NodeId, result: Result<u32, StateId>) {
        let (Ok(grundy) | Err(grundy)) = result;
        let data = &mut self.nodes[node as usize];
        data.grundy = grundy;
        data.reaches_cycle = result.is_err();
        if let Ok(value) = result {
            data.outcome = Some(if value == 0 { Outcome::Loss } else { Outcome::Win });
        }
    }
}
