//! The binding of the formula search, which `Table.guess` calls.

use std::collections::BTreeMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use super::runtime::poller::Poller;
use crate::formula::{
    Budget, Expr, Features, Formula, ListFeature, ScalarFeature, Specification, Symbol,
    find_cheapest_formula, iter_ops,
};

const STEPS_PER_PROGRESS_UNIT: u64 = 1_000_000;

impl<'py> IntoPyObject<'py> for Expr {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    /// Converts to an `int`, a `str` for a symbol without operands, or `(symbol, *operands)`.
    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(match self {
            Self::Constant(constant) => constant.into_pyobject(py)?.into_any(),
            Self::Apply(symbol, operands) if operands.is_empty() => {
                PyString::new(py, symbol.as_str()).into_any()
            }
            Self::Apply(symbol, mut items) => {
                items.insert(0, Self::Apply(symbol, Vec::new()));
                PyTuple::new(py, items)?.into_any()
            }
        })
    }
}

/// Each item is `(cost, rows)`.
type ScalarTuples = Vec<(usize, Vec<i32>)>;
/// Each item is `(cost, is_ordered, rows)`.
type ListTuples = Vec<(usize, bool, Vec<Vec<i32>>)>;
type FeatureTuples = (ScalarTuples, ScalarTuples, ListTuples);

fn convert_features((numbers, predicates, lists): FeatureTuples) -> Features {
    let convert_scalar = |(cost, rows)| ScalarFeature { cost, rows };
    let convert_list = |(cost, is_ordered, rows)| ListFeature { cost, is_ordered, rows };
    Features {
        numbers: numbers.into_iter().map(convert_scalar).collect(),
        predicates: predicates.into_iter().map(convert_scalar).collect(),
        lists: lists.into_iter().map(convert_list).collect(),
    }
}

fn parse_excluded_op(name: &str) -> PyResult<Symbol> {
    name.parse().map_err(|error| PyValueError::new_err(format!("invalid excluded_ops: {error}")))
}

/// Return the cost of each unary and binary operator of the formula search, by name.
#[pyfunction]
pub fn get_operator_costs() -> BTreeMap<&'static str, usize> {
    iter_ops().map(|op| (op.symbol.as_str(), op.cost)).collect()
}

/// Return the cheapest formula for `expected_values` or None, and the updated `used_steps`.
///
/// `constraints` is `(max_cost, excluded_ops)`, and `steps` is `(used_steps, max_steps)`. The
/// formula may mismatch the last `optional_row_count` rows.
#[pyfunction]
pub fn find_formula(
    py: Python<'_>,
    features: FeatureTuples,
    expected_values: Vec<i32>,
    is_boolean: bool,
    optional_row_count: usize,
    constraints: (usize, Vec<String>),
    steps: (u64, u64),
) -> PyResult<(Option<Formula>, u64)> {
    let (max_cost, excluded_ops) = constraints;
    let (used_steps, max_steps) = steps;
    let spec = Specification {
        features: convert_features(features),
        expected_values,
        is_boolean,
        optional_row_count,
        max_cost,
        excluded_ops: excluded_ops
            .iter()
            .map(|name| parse_excluded_op(name))
            .collect::<PyResult<_>>()?,
    };
    let progress = ("Guessing", "million steps", Some(max_steps / STEPS_PER_PROGRESS_UNIT));
    Poller::run_with_progress(py, progress, |poller| {
        let mut poll_error = None;
        let mut poll = |used_steps: u64| {
            poller.completed_count = used_steps / STEPS_PER_PROGRESS_UNIT;
            poller.poll_now().map_err(|error| poll_error = Some(error)).is_ok()
        };
        let mut budget = Budget { used_steps, max_steps, poll: &mut poll };
        let result = find_cheapest_formula(&spec, &mut budget);
        let used_steps = budget.used_steps;
        match poll_error {
            Some(error) => Err(error),
            None => Ok((result?, used_steps)),
        }
    })
}
