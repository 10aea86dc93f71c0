//! Checks the golden file `tests/formula_terms.txt` against the enumeration.
//! `tests/tables/test_codegen.py` compares each line of that file with the term's Python source.

use std::collections::HashSet;
use std::fmt::Write;

use fastrand::Rng;

use super::grammar::{INTEGER_OPS, PREDICATE_OPS};
use super::leaves::LeafGenerator;
use super::terms::TermBank;
use super::{Budget, Expr, Features, ListFeature, ScalarFeature, SearchError, Symbol};

/// Returns every term and predicate up to `max_cost`, with its value on each state.
fn enumerate_terms(
    features: &Features,
    state_count: usize,
    max_cost: usize,
) -> Result<Vec<(Expr, Vec<i32>)>, SearchError> {
    let budget = &mut Budget { used_steps: 0, max_steps: u64::MAX, poll: &mut |_| true };
    let mut leaves = LeafGenerator::new(features);
    let mut bank = TermBank::default();
    let mut terms = Vec::new();
    for cost in 1..=max_cost {
        for (expr, values) in leaves.generate_integer_leaves(cost, budget)? {
            let node = bank.add_leaf(expr.clone(), &values)?;
            bank.insert(node, cost, &values)?;
            terms.push((expr, values[..state_count].to_vec()));
        }
        for (expr, values) in leaves.generate_predicate_leaves(cost) {
            terms.push((expr, values[..state_count].to_vec()));
        }
        for (ops, is_predicate) in [(PREDICATE_OPS, true), (INTEGER_OPS, false)] {
            for op in ops {
                bank.visit_applications(op, cost, budget, |bank, node, values| {
                    terms.push((bank.build_expr(node), values[..state_count].to_vec()));
                    if !is_predicate {
                        bank.insert(node, cost, values)?;
                    }
                    Ok(())
                })?;
            }
        }
    }
    Ok(terms)
}

/// The number features are named `a` and `b`.
fn format_python_literal(expr: &Expr) -> String {
    match expr {
        Expr::Constant(constant) => constant.to_string(),
        Expr::Apply(Symbol::NumberFeature, index) if index[0] == Expr::Constant(0) => "'a'".into(),
        Expr::Apply(Symbol::NumberFeature, _) => "'b'".into(),
        Expr::Apply(Symbol::ListFeature, _) => "'list'".into(),
        Expr::Apply(symbol, operands) if operands.is_empty() => format!("'{symbol}'"),
        Expr::Apply(symbol, operands) => {
            let operands = Vec::from_iter(operands.iter().map(format_python_literal));
            format!("('{symbol}', {})", operands.join(", "))
        }
    }
}

/// Inserts a key for each edge of `expr`: the parent's symbol, the operand's index and its symbol.
fn collect_edges(expr: &Expr, edges: &mut HashSet<String>) {
    let Expr::Apply(parent, operands) = expr else { return };
    for (index, operand) in operands.iter().enumerate() {
        let child = if let Expr::Apply(child, _) = operand { child.as_str() } else { "" };
        edges.insert(format!("{parent} {index} {child}"));
        collect_edges(operand, edges);
    }
}

/// Returns a line for `states`, and one for each term that has an edge that no earlier term has.
fn format_section(states: &[Vec<i32>], is_pair: bool, max_cost: usize) -> String {
    let mut features = Features { numbers: Vec::new(), predicates: Vec::new(), lists: Vec::new() };
    if is_pair {
        for index in 0..2 {
            let rows = states.iter().map(|state| state[index]).collect();
            features.numbers.push(ScalarFeature { cost: 1, rows });
        }
    } else {
        features.lists.push(ListFeature { cost: 0, is_ordered: true, rows: states.to_vec() });
    }
    let mut section = format!("'{}', {states:?}\n", if is_pair { "pairs" } else { "lists" });
    let mut edges = HashSet::new();
    for (expr, values) in enumerate_terms(&features, states.len(), max_cost).unwrap() {
        let previous_edge_count = edges.len();
        collect_edges(&expr, &mut edges);
        if edges.len() > previous_edge_count {
            writeln!(section, "{}, {values:?}", format_python_literal(&expr)).unwrap();
        }
    }
    section
}

#[test]
fn golden_file_matches_enumerated_terms() {
    let mut rng = Rng::with_seed(0);
    let large_pairs = Vec::from_iter((0..12).map(|n| vec![rng.i32(0..1 << n), rng.i32(1..14)]));
    let signed_pairs = Vec::from_iter((-6..6).map(|n| vec![n, 3 - 2 * n]));
    let generate_list = |_| (0..rng.usize(2..8)).map(|_| rng.i32(0..14)).collect();
    let random_lists = Vec::from_iter((0..10).map(generate_list));
    let edge_case_lists = [vec![], vec![3], vec![-2, 5], vec![4, 4, -7], vec![0, 1, 6, 2]];
    let actual = [
        format_section(&large_pairs, true, 13),
        format_section(&signed_pairs, true, 12),
        format_section(&random_lists, false, 11),
        format_section(&edge_case_lists, false, 8),
    ]
    .concat();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formula_terms.txt");
    if std::env::var_os("LASTMOVE_REGENERATE").is_some() {
        std::fs::write(path, &actual).unwrap();
    }
    let expected = std::fs::read_to_string(path).unwrap();
    assert!(
        expected.lines().eq(actual.lines()),
        "{path} differs from the enumerated terms; to regenerate it, set LASTMOVE_REGENERATE=1"
    );
}
