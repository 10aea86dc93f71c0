//! Tests of the three searches, mostly against a reference solver on random graphs.

use std::assert_matches;
use std::cell::RefCell;
use std::ops::DerefMut;

use fastrand::Rng;

use super::*;

/// `graph[state]` lists the options of `state`. An option is a sum unless it has exactly one state.
type Graph = Vec<Vec<Vec<usize>>>;

struct GraphContext {
    /// Alice's moves, then Bob's.
    graphs: [Graph; 2],
    table: RefCell<TranspositionTable<usize>>,
    /// The value that `estimate_retained_bytes` returns.
    retained_bytes: u64,
    generate_call_count: usize,
}

const LARGE_LIMITS: Limits = Limits { max_positions: 100_000, max_moves: 1_000_000 };
const TURNS: [Player; 2] = [Player::Alice, Player::Bob];

impl GraphContext {
    fn new(
        alice_graph: Graph,
        bob_graph: Option<Graph>,
        convention: PlayConvention,
        limits: Limits,
    ) -> Self {
        let table = TranspositionTable::new(limits, convention, bob_graph.is_some()).into();
        Self {
            graphs: [alice_graph.clone(), bob_graph.unwrap_or(alice_graph)],
            table,
            retained_bytes: 0,
            generate_call_count: 0,
        }
    }

    /// Uses colliding hashes, both small and large, to cover dense and sparse buckets.
    fn intern_state(&self, state: usize, turn: Player) -> Result<Component, ResourceError> {
        let hash = (state / 2) as u64;
        let key = StateKey { hash: if hash % 3 == 1 { hash << 40 } else { hash }, tag: 0 };
        let mut table = self.lock_table();
        let mut previous = None;
        loop {
            match table.find_next_candidate(key, previous) {
                Ok((id, _)) if table.state(id) == Some(&state) => {
                    return Ok(table.probe_component(id, turn));
                }
                Ok((id, _)) => previous = Some(id),
                Err(bucket_tail) => {
                    return table
                        .insert_state(key, bucket_tail, state, 8)
                        .map(|id| table.probe_component(id, turn));
                }
            }
        }
    }

    fn run_transaction<T>(
        &mut self,
        states: &[usize],
        turn: Player,
        search: impl FnOnce(&mut Self, &mut Vec<Component>) -> Result<T, ResourceError>,
    ) -> Result<T, ResourceError> {
        self.lock_table().begin_transaction();
        let components: Result<Vec<_>, _> =
            states.iter().map(|&state| self.intern_state(state, turn)).collect();
        let result = components.and_then(|mut components| search(self, &mut components));
        drop(self.lock_table().end_transaction(result.is_err()));
        result
    }

    fn solve_outcome(&mut self, states: &[usize], turn: Player) -> Result<Outcome, ResourceError> {
        self.run_transaction(states, turn, |context, components| {
            WinnerSearch::default().compute_outcome(context, components, turn)
        })
    }

    fn solve_length(
        &mut self,
        states: &[usize],
        turn: Player,
        budget: SearchBudget,
    ) -> Result<OutcomeWithLength, ResourceError> {
        self.run_transaction(states, turn, |context, components| {
            compute_outcome_with_length(context, components, turn, budget)
        })
    }

    fn solve_grundy(&mut self, states: &[usize]) -> Option<u32> {
        self.run_transaction(states, Player::Alice, |context, components| {
            compute_grundy(context, components)
        })
        .unwrap()
        .ok()
    }
}

impl SearchContext for GraphContext {
    type State = usize;
    type MoveIterator = (std::vec::IntoIter<Vec<usize>>, Player);
    type Error = ResourceError;

    fn lock_table(&self) -> impl DerefMut<Target = TranspositionTable<usize>> {
        self.table.borrow_mut()
    }

    fn generate_moves(&mut self, node: NodeId) -> Result<Self::MoveIterator, ResourceError> {
        self.generate_call_count += 1;
        let (id, turn) = self.lock_table().decode_node(node);
        let state = *self.lock_table().state(id).unwrap();
        Ok((self.graphs[turn as usize][state].clone().into_iter(), turn.opponent()))
    }

    fn read_next_move(
        &mut self,
        (options, next_turn): &mut Self::MoveIterator,
        components: &mut Vec<Component>,
    ) -> Result<Option<bool>, ResourceError> {
        let Some(option) = options.next() else { return Ok(None) };
        for &state in &option {
            components.push(self.intern_state(state, *next_turn)?);
        }
        Ok(Some(option.len() != 1))
    }

    fn estimate_retained_bytes(&mut self, _: &Self::MoveIterator) -> Result<u64, ResourceError> {
        Ok(self.retained_bytes)
    }

    fn record_steps(&mut self, _: usize) -> Result<(), ResourceError> {
        Ok(())
    }
}

fn make_random_graph(rng: &mut Rng, state_count: usize, has_cycles: bool) -> Graph {
    let mut generate_options = |state: usize| {
        let end = if has_cycles && rng.bool() { state_count } else { state };
        (0..rng.usize(..4).min(end)).map(|_| vec![rng.usize(..end)]).collect()
    };
    (0..state_count).map(&mut generate_options).collect()
}

/// Returns `results[turn][state]`. Iteration `length` solves the positions of that length.
fn compute_reference_outcomes(
    graphs: &[Graph; 2],
    convention: PlayConvention,
) -> [Vec<(Outcome, OutcomeWithLength)>; 2] {
    let state_count = graphs[0].len();
    let mut results = [(); 2].map(|()| vec![(Outcome::Draw, OutcomeWithLength::Draw); state_count]);
    for length in 0..=2 * state_count as u32 {
        let previous = results.clone();
        for (turn, state) in
            (0..2).flat_map(|turn| (0..state_count).map(move |state| (turn, state)))
        {
            let option_outcomes: Vec<_> =
                graphs[turn][state].iter().map(|option| previous[1 - turn][option[0]].0).collect();
            if previous[turn][state].0 != Outcome::Draw {
                continue;
            }
            if option_outcomes.contains(&Outcome::Loss)
                || (option_outcomes.is_empty() && convention == PlayConvention::Misere)
            {
                results[turn][state] = (Outcome::Win, OutcomeWithLength::WinIn(length));
            } else if !option_outcomes.contains(&Outcome::Draw) {
                results[turn][state] = (Outcome::Loss, OutcomeWithLength::LossIn(length));
            }
        }
    }
    results
}

#[test]
fn outcomes_and_lengths_match_reference_in_any_query_order() {
    let mut rng = Rng::with_seed(1);
    for iteration in 0..600 {
        let state_count = rng.usize(1..16);
        let convention = PlayConvention::from_is_misere(rng.bool());
        let bob_graph =
            rng.bool().then(|| make_random_graph(&mut rng, state_count, iteration % 3 > 0));
        let mut context = GraphContext::new(
            make_random_graph(&mut rng, state_count, iteration % 3 > 0),
            bob_graph,
            convention,
            LARGE_LIMITS,
        );
        context.retained_bytes = rng.u64(..3) << 25;
        let expected = compute_reference_outcomes(&context.graphs, convention);
        for _ in 0..2 * state_count {
            let (state, turn) = (rng.usize(..state_count), TURNS[rng.usize(..2)]);
            let (expected_outcome, expected_with_length) = expected[turn as usize][state];
            assert_eq!(context.solve_outcome(&[state], turn).unwrap(), expected_outcome);
            if rng.u8(..4) == 0 {
                assert_eq!(
                    context.solve_length(&[state], turn, SearchBudget::Bounded).unwrap(),
                    expected_with_length
                );
                assert_eq!(
                    context.solve_length(&[state], turn, SearchBudget::CacheOnly).unwrap(),
                    expected_with_length
                );
            }
        }
    }
}

#[test]
fn sum_matches_reference_on_product_graph() {
    let mut rng = Rng::with_seed(2);
    for iteration in 0..200 {
        let state_count = rng.usize(1..6);
        let convention = PlayConvention::from_is_misere(iteration % 3 == 0);
        let bob_graph =
            (iteration % 4 == 0).then(|| make_random_graph(&mut rng, state_count, false));
        let mut context = GraphContext::new(
            make_random_graph(&mut rng, state_count, iteration % 2 == 1),
            bob_graph,
            convention,
            LARGE_LIMITS,
        );
        let product_graphs = context.graphs.each_ref().map(|graph| {
            let list_options = |a: usize, b: usize| {
                let moves_in_a = graph[a].iter().map(|option| vec![option[0] * state_count + b]);
                moves_in_a
                    .chain(graph[b].iter().map(|option| vec![a * state_count + option[0]]))
                    .collect()
            };
            (0..state_count * state_count)
                .map(|pair| list_options(pair / state_count, pair % state_count))
                .collect()
        });
        let expected = compute_reference_outcomes(&product_graphs, convention);
        for pair in (0..state_count * state_count).rev() {
            let (components, turn) =
                ([pair / state_count, pair % state_count], TURNS[rng.usize(..2)]);
            let (expected_outcome, expected_with_length) = expected[turn as usize][pair];
            assert_eq!(context.solve_outcome(&components, turn).unwrap(), expected_outcome);
            if pair % 2 == 0 {
                assert_eq!(
                    context.solve_length(&components, turn, SearchBudget::Unbounded).unwrap(),
                    expected_with_length
                );
            }
        }
    }
}

fn make_kayles_graph(state_count: usize) -> Graph {
    let list_splits = |remaining: usize| (0..=remaining).map(move |a| vec![a, remaining - a]);
    (0..state_count).map(|n| (n.saturating_sub(2)..n).flat_map(list_splits).collect()).collect()
}

#[test]
fn kayles_matches_published_values_and_generates_moves_once_per_state() {
    let mut context =
        GraphContext::new(make_kayles_graph(13), None, PlayConvention::Normal, LARGE_LIMITS);
    let values: Vec<_> = (0..13).rev().map(|n| context.solve_grundy(&[n]).unwrap()).collect();
    assert_eq!(values, [4, 6, 2, 4, 1, 2, 3, 4, 1, 3, 2, 1, 0]);
    assert_eq!(context.solve_grundy(&[11, 12, 4]), Some(3));
    assert_eq!(context.solve_outcome(&[0], Player::Bob).unwrap(), Outcome::Loss);
    assert_eq!(context.generate_call_count, 13);
}

#[test]
fn state_that_reaches_cycle_has_no_grundy_value() {
    let graph = vec![vec![], vec![vec![0], vec![2]], vec![vec![1]], vec![vec![2]], vec![vec![0]]];
    let mut context = GraphContext::new(graph, None, PlayConvention::Normal, LARGE_LIMITS);
    assert_eq!(
        [3, 2, 1, 0, 4].map(|n| context.solve_grundy(&[n])),
        [None, None, None, Some(0), Some(1)]
    );
}

fn make_path_graph(state_count: usize) -> Graph {
    (0..state_count)
        .map(|n| n.checked_sub(1).map(|option| vec![option]).into_iter().collect())
        .collect()
}

#[test]
fn limits_are_exact_and_failed_search_is_rolled_back() {
    for limits in
        [Limits { max_positions: 11, ..LARGE_LIMITS }, Limits { max_moves: 10, ..LARGE_LIMITS }]
    {
        let mut context =
            GraphContext::new(make_path_graph(40), None, PlayConvention::Normal, limits);
        let mut solve_length =
            |n| context.solve_length(&[n], Player::Alice, SearchBudget::Unbounded);
        assert_eq!(solve_length(3).unwrap(), OutcomeWithLength::WinIn(3));
        assert!(
            solve_length(11).is_err() && solve_length(39).is_err() && solve_length(11).is_err()
        );
        assert_eq!(solve_length(10).unwrap(), OutcomeWithLength::LossIn(10));
        assert_eq!(context.lock_table().states().count(), 11);
    }
}

#[test]
fn insert_state_enforces_byte_limit() {
    let mut table = TranspositionTable::new(LARGE_LIMITS, PlayConvention::Normal, false);
    let mut insert =
        |hash, size_bytes| table.insert_state(StateKey { hash, tag: 0 }, None, (), size_bytes);
    assert!(insert(0, 300_000_000).is_ok() && insert(1, 400_000_000).is_ok());
    assert_matches!(insert(2, 1), Err(ResourceError::ByteLimit(700_000_000)));
}

#[test]
fn length_search_respects_budget() {
    let mut context = GraphContext::new(
        make_kayles_graph(200),
        None,
        PlayConvention::Normal,
        Limits { max_positions: u32::MAX / 4, max_moves: u32::MAX },
    );
    assert_matches!(
        context.solve_length(&[1], Player::Alice, SearchBudget::CacheOnly),
        Err(ResourceError::BudgetExhausted)
    );
    assert_matches!(
        context.solve_length(&[199], Player::Alice, SearchBudget::Bounded),
        Err(ResourceError::BudgetExhausted)
    );
    assert!(context.solve_length(&[9], Player::Alice, SearchBudget::Bounded).is_ok());
}

#[test]
fn suspended_iterators_are_materialized_above_byte_threshold() {
    let graph: Graph = (0..9).map(|n| (0..n).rev().map(|option| vec![option]).collect()).collect();
    for (retained_bytes, expect_materialized) in [(0, false), (1 << 23, false), (1 << 25, true)] {
        let mut graph = graph.clone();
        graph[3] = vec![vec![2], vec![0], vec![8]];
        graph[5] = vec![vec![4]];
        graph[4] = vec![vec![3]];
        let mut context = GraphContext::new(graph, None, PlayConvention::Normal, LARGE_LIMITS);
        context.retained_bytes = retained_bytes;
        assert_eq!(context.solve_outcome(&[5], Player::Alice).unwrap(), Outcome::Win);
        assert_eq!(context.lock_table().states().any(|&state| state == 8), expect_materialized);
    }
}

#[test]
fn only_last_overlapping_transaction_rolls_back() {
    let mut table = TranspositionTable::new(LARGE_LIMITS, PlayConvention::Normal, false);
    table.begin_transaction();
    assert!(!table.has_overlapping_transactions);
    table.begin_transaction();
    table.insert_state(StateKey { hash: 5, tag: StateKey::EXACT_TAG }, None, 5, 8).unwrap();
    drop(table.end_transaction(true));
    assert!(table.has_overlapping_transactions && table.uncommitted_states().eq(&[5]));
    assert!(table.find_small_integer(5, Player::Alice).is_some());
    drop(table.end_transaction(false));
    assert!(table.find_small_integer(5, Player::Alice).is_none());
}
