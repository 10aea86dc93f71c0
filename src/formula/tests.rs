//! Tests that the search recovers known formulas.

use fastrand::Rng;

use super::*;

fn format_expr(expr: &Expr) -> String {
    match expr {
        Expr::Constant(constant) => constant.to_string(),
        Expr::Apply(Symbol::NumberFeature, index) if index[0] == Expr::Constant(0) => "a".into(),
        Expr::Apply(Symbol::NumberFeature, _) => "b".into(),
        Expr::Apply(Symbol::ListFeature, _) => "list".into(),
        Expr::Apply(symbol, operands) if operands.is_empty() => symbol.to_string(),
        Expr::Apply(symbol, operands) => {
            format!("({symbol} {})", Vec::from_iter(operands.iter().map(format_expr)).join(" "))
        }
    }
}

/// Each state is `number_count` number features or, if that is 0, one list feature.
fn make_spec(
    states: Vec<Vec<i32>>,
    number_count: usize,
    mut reference: impl FnMut(&[i32]) -> i32,
) -> Specification {
    let expected_values: Vec<_> = states.iter().map(|state| reference(state)).collect();
    let mut features = Features { numbers: Vec::new(), predicates: Vec::new(), lists: Vec::new() };
    for index in 0..number_count {
        let rows = states.iter().map(|state| state[index]).collect();
        features.numbers.push(ScalarFeature { cost: number_count, rows });
    }
    if number_count == 0 {
        features.lists.push(ListFeature { cost: 0, is_ordered: true, rows: states });
    }
    Specification {
        features,
        is_boolean: expected_values.iter().all(|value| (0..2).contains(value)),
        expected_values,
        optional_row_count: 0,
        max_cost: 40,
        excluded_ops: Vec::new(),
    }
}

fn make_number_spec(mut reference: impl FnMut(i32) -> i32) -> Specification {
    make_spec((1..200).map(|n| vec![n]).collect(), 1, |state| reference(state[0]))
}

fn make_pair_spec(reference: impl Fn(i32, i32) -> i32) -> Specification {
    let states = (0..256).map(|index| vec![index / 16 + 1, index % 16 + 1]).collect();
    make_spec(states, 2, |state| reference(state[0], state[1]))
}

fn make_list_spec(reference: impl Fn(&[i32]) -> i32) -> Specification {
    let mut rng = Rng::with_seed(1);
    let generate_list = |_| (0..rng.usize(1..6)).map(|_| rng.i32(1..9)).collect();
    make_spec((0..200).map(generate_list).collect(), 0, reference)
}

/// Returns the predicate, value and cost of each branch, or "" if no formula is found.
fn find_and_format_formula(spec: &Specification) -> String {
    let budget = &mut Budget { used_steps: 0, max_steps: 60_000_000, poll: &mut |_| true };
    let formula = find_cheapest_formula(spec, budget).unwrap().unwrap_or_default();
    let branches = formula.iter().map(|(predicate, value, cost)| {
        let value = format_expr(value);
        match predicate {
            Some(predicate) => format!("if {}: {value} for {cost}", format_expr(predicate)),
            None => format!("{value} for {cost}"),
        }
    });
    Vec::from_iter(branches).join("; ")
}

fn find_op_by_name(name: &str) -> &'static grammar::Op {
    iter_ops().find(|op| op.symbol.as_str() == name).unwrap()
}

#[test]
fn symbols_round_trip_through_strings() {
    for &symbol in Symbol::ALL {
        assert_eq!(symbol.as_str().parse(), Ok(symbol));
    }
}

#[test]
fn unknown_symbol_is_an_error() {
    let error = "xor_all".parse::<Symbol>().unwrap_err();
    assert_eq!(error.to_string(), "\"xor_all\" is not an operation of the formula search");
}

#[test]
fn operators_evaluate_positive_and_negative_operands() {
    let cases = [
        ("%", [2, 4]),
        ("+", [17, -1]),
        ("-", [7, -11]),
        ("//", [2, -2]),
        ("*", [60, -30]),
        ("distance", [7, 11]),
        ("least", [5, -6]),
        ("greatest", [12, 5]),
        ("^", [9, -1]),
        ("&", [4, 0]),
        ("|", [13, -1]),
        ("common", [1, 1]),
        ("bit_length", [4, 3]),
        ("twos", [2, 1]),
        ("bit_count", [2, 2]),
        ("odd_part", [3, -3]),
        ("golden", [19, 3]),
        ("digit_sum", [3, 6]),
        (">", [1, 0]),
        ("==", [0, 0]),
        ("is_square", [0, 0]),
    ];
    let left = std::array::from_fn(|row| [12, -6][row % 2]);
    for (name, expected) in cases {
        let mut results = [0; ROW_COUNT];
        assert!((find_op_by_name(name).evaluate)(&left, &[5; ROW_COUNT], &mut results));
        assert_eq!(results[..2], expected, "{name}");
    }
}

#[test]
fn undefined_or_out_of_range_result_is_rejected() {
    for (name, a, b) in [("%", 1, 0), ("//", 1, 0), ("isqrt", -1, 0), ("*", 1 << 15, 1 << 15)] {
        let op = find_op_by_name(name);
        assert!(!(op.evaluate)(&[a; ROW_COUNT], &[b; ROW_COUNT], &mut [0; ROW_COUNT]), "{name}");
    }
}

#[test]
fn search_finds_known_terms_and_predicates() {
    let cases = [
        (make_number_spec(|n| (n % 3 != 0).into()), "(not (== (% a 3) 0)) for 9"),
        (make_number_spec(|n| n.trailing_zeros() as i32), "(twos a) for 6"),
        (make_number_spec(|n| [5, 0, 3][n as usize % 3]), "(table (% a 3) 5 0 3) for 21"),
        (make_number_spec(|n| (n.isqrt().pow(2) == n).into()), "(is_square a) for 8"),
        (make_pair_spec(|a, b| a % (b + 1)), "(% a (+ b 1)) for 12"),
        (make_list_spec(|a| a.iter().fold(0, |xor, x| xor ^ x)), "(xor list x) for 3"),
        (make_list_spec(|a| a.iter().skip(1).step_by(2).sum()), "(sum ([1::2] list) x) for 5"),
        (make_list_spec(|a| a.iter().fold(0, |or, x| or | x)), "(or_all list x) for 5"),
        (
            make_list_spec(|a| (0..).zip(a).min_by_key(|item| item.1).unwrap().0),
            "(index_of_min list x) for 6",
        ),
        (
            make_list_spec(|a| (1..).zip(a).fold(0, |xor, (index, x)| xor ^ (x % 2 * index))),
            "(xor_of_places list (% x 2)) for 9",
        ),
        (make_list_spec(|a| a.iter().map(|x| x % 3).max().unwrap()), "(max list (% x 3)) for 8"),
    ];
    for (spec, expected) in cases {
        assert_eq!(find_and_format_formula(&spec), expected);
    }
}

#[test]
fn search_finds_a_decision_list() {
    let spec = make_pair_spec(|a, b| if a % 2 == 0 { b } else { a });
    assert_eq!(find_and_format_formula(&spec), "if (is_even a): b for 10; a for 2");
}

#[test]
fn only_optional_rows_may_be_outliers_and_each_adds_cost() {
    let mut spec = make_number_spec(|n| (n % 2 == 0 || n == 199).into());
    spec.max_cost = 14;
    assert_eq!(find_and_format_formula(&spec), "");
    spec.optional_row_count = 1;
    assert_eq!(find_and_format_formula(&spec), "(is_even a) for 14");
    spec.max_cost = 13;
    assert_eq!(find_and_format_formula(&spec), "");
}

#[test]
fn search_on_random_labels_ends_at_max_steps_or_on_interrupt() {
    let mut rng = Rng::with_seed(2);
    let spec = make_number_spec(|_| rng.bool().into());
    let budget = &mut Budget { used_steps: 0, max_steps: 20_000_000, poll: &mut |_| true };
    assert_eq!(find_cheapest_formula(&spec, budget), Ok(None));
    assert!((20_000_000..22_000_000).contains(&budget.used_steps));
    let poll = &mut |used_steps| used_steps < 5_000_000;
    let budget = &mut Budget { used_steps: 0, max_steps: u64::MAX, poll };
    assert_eq!(find_cheapest_formula(&spec, budget), Err(SearchError::Interrupted));
}
