//! Terms that reduce a list to a number: `fold(map(item) for item in slice(transform(list)))`.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::grammar::{
    Expr, INTEGER_OPS, MAGNITUDE_LIMIT, Op, OpUse, PREDICATE_OPS, ROW_COUNT, Values, compute_gcd,
    compute_hash_and_range, get_constants_with_cost, has_sufficient_range, is_allowed_composition,
};
use super::{Budget, ListFeature, SearchError, Symbol};

/// Added for a predicate map on a slice. Such a count is rarely the true rule, and often only
/// encodes a predicate on the length.
const SLICED_PREDICATE_PENALTY: usize = 2;
const MIN_MAP_COST: usize = 3;
const MAX_MAP_COST: usize = 10;

/// The inputs that a fold accepts.
#[derive(Clone, Copy)]
enum FoldInput {
    /// An ordered list, with no map and no slice.
    WholeList,
    Integers,
    IntegersOrPredicates,
    /// Integers or predicates from an ordered list.
    Indexed,
}

/// Returns `None` if the fold is undefined on the items.
type FoldFn = fn(&[i64]) -> Option<i64>;

struct Fold {
    symbol: Symbol,
    cost: usize,
    input: FoldInput,
    evaluate: FoldFn,
}

impl Fold {
    const fn new(symbol: Symbol, cost: usize, input: FoldInput, evaluate: FoldFn) -> Self {
        Self { symbol, cost, input, evaluate }
    }

    fn can_apply(&self, map: &ItemMap, slice: &Slice, is_ordered: bool) -> bool {
        let is_sliced = slice.symbol.is_some();
        if (is_sliced && !is_ordered) || (self.symbol == Symbol::ListXor && map.is_parity()) {
            return false;
        }
        match self.input {
            FoldInput::WholeList => is_ordered && !is_sliced && map.stages.is_empty(),
            FoldInput::Integers => !map.is_predicate,
            FoldInput::IntegersOrPredicates => true,
            FoldInput::Indexed => is_ordered,
        }
    }
}

const FOLDS: &[Fold] = {
    use FoldInput::*;
    use Symbol::*;
    &[
        Fold::new(Len, 2, WholeList, |items| Some(items.len() as i64)),
        Fold::new(FirstItem, 3, WholeList, |items| items.first().copied()),
        Fold::new(Sum, 3, IntegersOrPredicates, |items| Some(items.iter().sum())),
        Fold::new(ListXor, 3, Integers, |items| {
            Some(try_iter_unsigned(items)?.fold(0, |a, b| a ^ b))
        }),
        Fold::new(ListMax, 3, Integers, |items| items.iter().max().copied()),
        Fold::new(ListMin, 3, Integers, |items| items.iter().min().copied()),
        Fold::new(ListMaxOrZero, 4, Integers, |items| items.iter().max().copied().or(Some(0))),
        Fold::new(ListMinOrZero, 4, Integers, |items| items.iter().min().copied().or(Some(0))),
        Fold::new(LastItem, 4, WholeList, |items| items.last().copied()),
        Fold::new(SecondItem, 5, WholeList, |items| items.get(1).copied()),
        Fold::new(SecondLastItem, 6, WholeList, |items| items.iter().nth_back(1).copied()),
        Fold::new(AlternatingSum, 6, WholeList, |items| {
            Some(items.iter().rfold(0, |sum, item| item - sum))
        }),
        Fold::new(ListGcd, 7, Integers, |items| Some(items.iter().copied().fold(0, compute_gcd))),
        Fold::new(ListOr, 5, Integers, |items| {
            Some(try_iter_unsigned(items)?.fold(0, |a, b| a | b))
        }),
        Fold::new(ListAnd, 6, Integers, |items| try_iter_unsigned(items)?.reduce(|a, b| a & b)),
        Fold::new(Mex, 6, WholeList, |items| (0..).find(|number| !items.contains(number))),
        Fold::new(IndexOfMin, 6, WholeList, |items| find_index(items, items.iter().min()?)),
        Fold::new(IndexOfMax, 6, WholeList, |items| find_index(items, items.iter().max()?)),
        Fold::new(CountOfMin, 6, WholeList, |items| Some(count_equal(items, items.iter().min()?))),
        Fold::new(CountOfMax, 6, WholeList, |items| Some(count_equal(items, items.iter().max()?))),
        Fold::new(FirstIndex, 5, Indexed, |items| {
            Some(iter_nonzero_indices(items).next().unwrap_or(items.len() as i64))
        }),
        Fold::new(XorOfIndices, 6, Indexed, |items| {
            Some(iter_nonzero_indices(items).fold(0, |xor, index| xor ^ index))
        }),
        Fold::new(XorOfOneBasedIndices, 6, Indexed, |items| {
            Some(iter_nonzero_indices(items).fold(0, |xor, index| xor ^ (index + 1)))
        }),
    ]
};

/// Returns `None` if an item is negative: published solutions apply no bitwise fold to those.
fn try_iter_unsigned(items: &[i64]) -> Option<impl Iterator<Item = i64>> {
    items.iter().all(|&item| item >= 0).then(|| items.iter().copied())
}

fn find_index(items: &[i64], value: &i64) -> Option<i64> {
    items.iter().position(|item| item == value).map(|index| index as i64)
}

fn count_equal(items: &[i64], value: &i64) -> i64 {
    items.iter().filter(|&item| item == value).count() as i64
}

fn iter_nonzero_indices(items: &[i64]) -> impl Iterator<Item = i64> {
    (0..).zip(items).filter(|&(_, &item)| item != 0).map(|(index, _)| index)
}

/// Takes an item's index from the start and from the end, and returns whether it is selected.
type IndexFilter = fn(usize, usize) -> bool;

struct Slice {
    /// `None` for the whole list.
    symbol: Option<Symbol>,
    cost: usize,
    is_selected: IndexFilter,
    is_reversed: bool,
}

impl Slice {
    const WHOLE_LIST: Self =
        Self { symbol: None, cost: 0, is_selected: |_, _| true, is_reversed: false };

    const fn new(symbol: Symbol, cost: usize, is_selected: IndexFilter) -> Self {
        Self { symbol: Some(symbol), cost, is_selected, is_reversed: false }
    }

    const fn new_reversed(symbol: Symbol, cost: usize, is_selected: IndexFilter) -> Self {
        Self { symbol: Some(symbol), cost, is_selected, is_reversed: true }
    }
}

const SLICES: &[Slice] = &[
    Slice::WHOLE_LIST,
    Slice::new(Symbol::EvenIndices, 2, |index, _| index % 2 == 0),
    Slice::new(Symbol::OddIndices, 2, |index, _| index % 2 == 1),
    Slice::new(Symbol::SkipFirst, 3, |index, _| index > 0),
    Slice::new(Symbol::SkipLast, 4, |_, from_end| from_end > 0),
    Slice::new_reversed(Symbol::EvenIndicesFromEnd, 3, |_, from_end| from_end % 2 == 0),
    Slice::new_reversed(Symbol::OddIndicesFromEnd, 4, |_, from_end| from_end % 2 == 1),
];

struct ListTransform {
    /// `None` for the identity.
    symbol: Option<Symbol>,
    cost: usize,
    apply: fn(&mut Vec<i32>),
}

/// The first is the identity, which is the only one that applies to an unordered list.
const LIST_TRANSFORMS: &[ListTransform] = &[
    ListTransform { symbol: None, cost: 0, apply: |_| () },
    ListTransform { symbol: Some(Symbol::Sorted), cost: 3, apply: |items| items.sort_unstable() },
    ListTransform {
        symbol: Some(Symbol::Distinct),
        cost: 4,
        apply: |items| {
            items.sort_unstable();
            items.dedup();
        },
    },
    ListTransform {
        symbol: Some(Symbol::Differences),
        cost: 6,
        apply: |items| (1..items.len()).rev().for_each(|index| items[index] -= items[index - 1]),
    },
];

/// A list feature after one `ListTransform`.
pub struct ListView {
    expr: Expr,
    cost: usize,
    is_ordered: bool,
    /// The length of the list in each row.
    lengths: Vec<usize>,
    /// The lists of all rows, concatenated and padded to a whole number of chunks.
    chunks: Vec<Values>,
    /// The cheapest map for each distinct result on `chunks`.
    maps: Vec<&'static ItemMap>,
}

impl ListView {
    /// Builds each view of `list` whose cost, with its transform, is in `costs`.
    pub fn build_views(
        feature_index: usize,
        list: &ListFeature,
        costs: Range<usize>,
        budget: &mut Budget,
    ) -> Result<Vec<Self>, SearchError> {
        let transforms = if list.is_ordered { LIST_TRANSFORMS } else { &LIST_TRANSFORMS[..1] };
        transforms
            .iter()
            .filter(|transform| costs.contains(&(list.cost + transform.cost)))
            .map(|transform| Self::new(feature_index, list, transform, budget))
            .collect()
    }

    fn new(
        feature_index: usize,
        list: &ListFeature,
        transform: &ListTransform,
        budget: &mut Budget,
    ) -> Result<Self, SearchError> {
        let mut rows: Vec<_> = list.rows.iter().cycle().take(ROW_COUNT).cloned().collect();
        rows.iter_mut().for_each(transform.apply);
        let mut items = rows.concat();
        let padding = items.first().copied().unwrap_or(0);
        items.resize(items.len().next_multiple_of(ROW_COUNT), padding);
        let feature = Expr::from_feature(Symbol::ListFeature, feature_index);
        let mut view = Self {
            expr: wrap_expr(transform.symbol, feature),
            cost: list.cost + transform.cost,
            is_ordered: list.is_ordered,
            lengths: rows.iter().map(Vec::len).collect(),
            chunks: items.as_chunks().0.to_vec(),
            maps: Vec::new(),
        };
        let mut seen_hashes = FxHashSet::default();
        for map in ITEM_MAPS.iter() {
            let Some(mapped) = view.apply_map(map, budget)? else { continue };
            let hashes: Vec<_> =
                mapped.iter().map(|chunk| compute_hash_and_range(chunk).0).collect();
            if seen_hashes.insert(hashes) {
                view.maps.push(map);
            }
        }
        Ok(view)
    }

    /// Returns the mapped `chunks`, or `None` if `map` is undefined on an item or is pruned.
    fn apply_map(
        &self,
        map: &ItemMap,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Values>>, SearchError> {
        let mut mapped = self.chunks.clone();
        let mut inner = None;
        let mut range = compute_range(&mapped);
        for &(op, constant) in &map.stages {
            if !has_sufficient_range(op, range, inner, Some(constant)) {
                return Ok(None);
            }
            budget.consume(op.steps * mapped.len() as u64)?;
            let right = [constant; ROW_COUNT];
            if !mapped.iter_mut().all(|chunk| (op.evaluate)(&chunk.clone(), &right, chunk)) {
                return Ok(None);
            }
            inner = Some(to_stage_use(op));
            range = compute_range(&mapped);
            // A fold of a constant map is redundant: it depends only on the length.
            if range.0 == range.1 {
                return Ok(None);
            }
        }
        Ok(Some(mapped))
    }

    /// Returns the folds of this view that cost exactly `cost` and are defined in every row.
    pub fn generate_folds(
        &self,
        cost: usize,
        max_map_cost: usize,
        budget: &mut Budget,
    ) -> Result<Vec<(Expr, Values)>, SearchError> {
        let mut terms = Vec::new();
        let mut scratch = Vec::new();
        for map in &self.maps {
            if map.cost > max_map_cost || self.cost + map.cost >= cost {
                continue;
            }
            let Some(mapped) = self.apply_map(map, budget)? else { continue };
            for fold in FOLDS {
                for slice in SLICES {
                    let is_penalized = map.is_predicate && slice.symbol.is_some();
                    let penalty = if is_penalized { SLICED_PREDICATE_PENALTY } else { 0 };
                    if self.cost + map.cost + fold.cost + slice.cost + penalty != cost
                        || !fold.can_apply(map, slice, self.is_ordered)
                    {
                        continue;
                    }
                    budget.consume(8 * (ROW_COUNT * (1 + mapped.len())) as u64)?;
                    if let Some(values) = self.evaluate_fold(fold, slice, &mapped, &mut scratch) {
                        let list = wrap_expr(slice.symbol, self.expr.clone());
                        terms.push((Expr::Apply(fold.symbol, vec![list, map.to_expr()]), values));
                    }
                }
            }
        }
        Ok(terms)
    }

    /// Folds `slice` of each row of `mapped`. Returns `None` if any result is undefined or out of
    /// range.
    fn evaluate_fold(
        &self,
        fold: &Fold,
        slice: &Slice,
        mapped: &[Values],
        scratch: &mut Vec<i64>,
    ) -> Option<Values> {
        let mut values = [0; ROW_COUNT];
        let mut items = mapped.as_flattened().iter();
        for (slot, &length) in values.iter_mut().zip(&self.lengths) {
            let row = items.by_ref().take(length).enumerate();
            let selected = row.filter(|&(index, _)| (slice.is_selected)(index, length - 1 - index));
            scratch.clear();
            scratch.extend(selected.map(|(_, &item)| i64::from(item)));
            if slice.is_reversed {
                scratch.reverse();
            }
            let value = (fold.evaluate)(scratch).filter(|value| value.abs() < MAGNITUDE_LIMIT)?;
            *slot = value as i32;
        }
        Some(values)
    }
}

/// Returns `(min, max)`.
fn compute_range(chunks: &[Values]) -> (i32, i32) {
    let ranges = chunks.iter().map(compute_hash_and_range).map(|(_, min, max)| (min, max));
    ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
}

fn wrap_expr(symbol: Option<Symbol>, operand: Expr) -> Expr {
    match symbol {
        Some(symbol) => Expr::Apply(symbol, vec![operand]),
        None => operand,
    }
}

/// A function of one list item.
#[derive(Clone)]
struct ItemMap {
    /// The operators in order of application, each with its right operand. A unary one ignores it.
    stages: Vec<(&'static Op, i32)>,
    cost: usize,
    is_predicate: bool,
}

impl ItemMap {
    fn is_parity(&self) -> bool {
        matches!(self.stages[..], [(Op { symbol: Symbol::Modulo, .. }, 2)])
    }

    fn to_expr(&self) -> Expr {
        self.stages.iter().fold(Expr::from_symbol(Symbol::Item), |expr, &(op, constant)| {
            if op.is_unary() {
                Expr::Apply(op.symbol, vec![expr])
            } else {
                Expr::Apply(op.symbol, vec![expr, Expr::Constant(constant.into())])
            }
        })
    }
}

/// In an `ItemMap`, the right operand of every binary operator is a constant.
fn to_stage_use(op: &'static Op) -> OpUse {
    OpUse { op, has_constant: !op.is_unary() }
}

static ITEM_MAPS: LazyLock<Vec<ItemMap>> = LazyLock::new(enumerate_item_maps);

/// Returns every allowed map that costs at most `MAX_MAP_COST`, cheapest first.
fn enumerate_item_maps() -> Vec<ItemMap> {
    let constants: Vec<_> = (1..MAX_MAP_COST)
        .flat_map(|cost| get_constants_with_cost(cost).map(move |constant| (constant, cost)))
        .collect();
    let mut maps = vec![ItemMap { stages: Vec::new(), cost: 0, is_predicate: false }];
    let mut next_index = 0;
    while let Some(map) = maps.get(next_index).cloned() {
        next_index += 1;
        if map.is_predicate {
            continue;
        }
        let inner = map.stages.last().map(|&(op, _)| to_stage_use(op));
        for (ops, is_predicate) in [(INTEGER_OPS, false), (PREDICATE_OPS, true)] {
            for op in ops.iter().filter(|op| is_allowed_composition(to_stage_use(op), inner)) {
                let operands = if op.is_unary() { &constants[..1] } else { &constants };
                for &(constant, constant_cost) in operands {
                    let is_parity =
                        map.stages.is_empty() && op.symbol == Symbol::Modulo && constant == 2;
                    let cost = if is_parity {
                        MIN_MAP_COST
                    } else {
                        (map.cost + op.cost + constant_cost - 1).max(MIN_MAP_COST)
                    };
                    if cost <= MAX_MAP_COST {
                        let stages = [&map.stages[..], &[(op, constant)]].concat();
                        maps.push(ItemMap { stages, cost, is_predicate });
                    }
                }
            }
        }
    }
    maps.sort_by_key(|map| map.cost);
    maps
}
