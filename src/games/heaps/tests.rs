//! Compares the tables with reference implementations that follow the definitions.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::period::Period;

fn compute_mex(values: impl Iterator<Item = u32>) -> u32 {
    let mut is_present = [false; 1024];
    values.for_each(|value| is_present[value as usize] = true);
    is_present.iter().take_while(|&&is_present| is_present).count() as u32
}

fn list_reference_moves(code: &str, heap: u64) -> Vec<Move> {
    let mut moves = Vec::new();
    for (amount, digit) in (0..=heap).zip(code.chars().filter_map(|digit| digit.to_digit(8))) {
        let remainder = heap - amount;
        if digit & if remainder == 0 { 1 } else { 2 } != 0 {
            moves.push((0, remainder));
        }
        if digit & 4 != 0 {
            moves.extend((1..=remainder / 2).map(|smaller| (smaller, remainder - smaller)));
        }
    }
    moves
}

fn compute_reference_values(heap_count: u64, list_moves: impl Fn(u64) -> Vec<Move>) -> Vec<u32> {
    let mut values = vec![0];
    for heap in 1..heap_count {
        let moves = list_moves(heap);
        let option_values = moves.iter().map(|&(a, b)| values[a as usize] ^ values[b as usize]);
        values.push(compute_mex(option_values));
    }
    values
}

fn compute_value<S: ValueSequence>(table: &mut Table<S>, heap: u64) -> u32 {
    loop {
        table.grow_toward(heap, 1 << 32).unwrap();
        if let Some(value) = table.get(heap) {
            return value;
        }
    }
}

fn compute_first_values(sequence: impl ValueSequence, heap_count: u64) -> Vec<u32> {
    let mut table = Table::new(sequence);
    (0..heap_count).map(|heap| compute_value(&mut table, heap)).collect()
}

/// Returns `(preperiod, length)`.
fn prove_period(sequence: impl ValueSequence) -> (usize, usize) {
    let mut table = Table::new(sequence);
    compute_value(&mut table, u64::MAX);
    let Period { preperiod, length } = table.period.unwrap();
    (preperiod, length)
}

fn make_octal_values(code: &str) -> OctalValues {
    OctalValues::new(Arc::new(Rules::from_octal_code(code).unwrap()))
}

#[test]
fn octal_moves_match_reference() {
    for code in ["0.77", "4.0", "0.137", "4.25", "0.0406"] {
        let rules = Rules::from_octal_code(code).unwrap();
        for heap in 0..12 {
            let expected = list_reference_moves(code, heap);
            assert_eq!(Vec::from_iter(rules.iter_moves(heap, None, u64::MAX)), expected);
            for (index, &previous) in expected.iter().enumerate() {
                let remaining = Vec::from_iter(rules.iter_moves(heap, Some(previous), u64::MAX));
                assert_eq!(remaining, expected[index + 1..]);
            }
            for candidate in (0..14).flat_map(|b| (0..=b).map(move |a| (a, b))) {
                let is_legal = rules.explain_illegal_move(heap, candidate).is_none();
                assert_eq!(is_legal, expected.contains(&candidate));
            }
        }
    }
}

#[test]
fn parse_error_states_reason() {
    let format_error = |code| Rules::from_octal_code(code).unwrap_err().to_string();
    assert!(format_error(".").contains("a point"));
    assert!(format_error("2.7").contains("0 or 4"));
    assert!(format_error("0.8").contains("'8'"));
}

#[test]
fn illegal_move_explanation_states_reason() {
    let explain_move = |code, heap, candidate| {
        Rules::from_octal_code(code).unwrap().explain_illegal_move(heap, candidate).unwrap()
    };
    assert_eq!(explain_move("0.2", 1, (0, 0)), "taking 1 may not leave nothing");
    assert_eq!(explain_move("0.1", 3, (0, 2)), "taking 1 may not leave one heap");
    assert_eq!(explain_move("0.3", 3, (1, 1)), "taking 1 may not leave two heaps");
}

#[test]
fn octal_values_match_reference_with_and_without_sparse_space() {
    for code in ["0.77", "0.16", "0.007", "0.56", "4.045", "0.6"] {
        let heap_count = if code == "0.16" { 5000 } else { 2200 };
        let expected = compute_reference_values(heap_count, |n| list_reference_moves(code, n));
        assert_eq!(compute_first_values(make_octal_values(code), heap_count), expected);
    }
}

#[test]
fn subtraction_tables_match_reference_at_lane_word_and_block_boundaries() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..20 {
        let mut amounts =
            rng.choose_multiple([1, 2, 7, 8, 9, 63, 64, 65, 2047, 2048, 2049, 4000], 4);
        amounts.sort_unstable();
        let iter_options =
            |heap: usize| amounts.iter().filter_map(move |&amount| heap.checked_sub(amount));
        let values = compute_reference_values(9000, |heap| {
            iter_options(heap as usize).map(|option| (0, option as u64)).collect()
        });
        assert_eq!(compute_first_values(SubtractionValues::new(amounts.clone()), 9000), values);
        let wins = Vec::from_iter(values.iter().map(|&value| value.min(1)));
        assert_eq!(compute_first_values(SubtractionWinners::new(amounts.clone()), 9000), wins);
        let lengths = compute_first_values(SubtractionLengths::new(amounts.clone()), 9000);
        for (heap, &length) in lengths.iter().enumerate() {
            let winning_moves = iter_options(heap).filter(|&option| values[option] == 0);
            let shortest_win = winning_moves.map(|option| lengths[option]).min();
            let longest = iter_options(heap).map(|option| lengths[option]).max();
            assert_eq!(length, shortest_win.or(longest).map_or(0, |length| length + 1));
        }
    }
}

#[test]
fn published_periods_are_proved() {
    assert_eq!(
        ["0.77", "0.137", "0.07"].map(|code| prove_period(make_octal_values(code))),
        [(71, 12), (52, 34), (53, 34)]
    );
    assert_eq!(prove_period(SubtractionValues::new(vec![2, 4, 7])), (8, 3));
}

#[test]
fn apparent_period_below_max_amount_is_not_proved() {
    assert_eq!(prove_period(SubtractionValues::new(vec![1, 1000])), (0, 1001));
    assert_eq!(prove_period(SubtractionWinners::new(vec![1, 9000])), (0, 9001));
    let code = format!("0.{}2", "0".repeat(70));
    let expected = compute_reference_values(3000, |heap| list_reference_moves(&code, heap));
    assert_eq!(compute_first_values(make_octal_values(&code), 3000), expected);
}

#[test]
fn table_stops_at_max_steps() {
    let mut table = Table::new(make_octal_values("0.007"));
    let error = (0..99).find_map(|_| table.grow_toward(u64::MAX, 1_000_000).err());
    assert_eq!(error, Some(TableError::StepLimit));
    assert!((500..5000).contains(&table.values.heap_count()));
}
