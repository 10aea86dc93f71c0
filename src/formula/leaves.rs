//! The leaves of terms: constants, the features of a state, and folds of its lists.

use std::array::from_fn;

use super::folds::ListView;
use super::grammar::{Expr, ROW_COUNT, Values, get_constants_with_cost};
use super::{Budget, Features, ScalarFeature, SearchError, Symbol};

/// Each `generate_` method returns the leaves whose cost is exactly `cost`.
pub struct LeafGenerator<'a> {
    features: &'a Features,
    /// Built lazily: the views whose cost is below `view_cost_bound`.
    views: Vec<ListView>,
    view_cost_bound: usize,
}

impl<'a> LeafGenerator<'a> {
    pub fn new(features: &'a Features) -> Self {
        Self { features, views: Vec::new(), view_cost_bound: 0 }
    }

    pub fn generate_integer_leaves(
        &mut self,
        cost: usize,
        budget: &mut Budget,
    ) -> Result<Vec<(Expr, Values)>, SearchError> {
        let mut leaves = select_features(Symbol::NumberFeature, &self.features.numbers, cost);
        let constants = get_constants_with_cost(cost);
        leaves.extend(constants.map(|n| (Expr::Constant(n.into()), [n; ROW_COUNT])));
        leaves.extend(self.generate_folds(cost, cost, budget)?);
        Ok(leaves)
    }

    pub fn generate_predicate_leaves(&self, cost: usize) -> Vec<(Expr, Values)> {
        select_features(Symbol::PredicateFeature, &self.features.predicates, cost)
    }

    pub fn generate_folds(
        &mut self,
        cost: usize,
        max_map_cost: usize,
        budget: &mut Budget,
    ) -> Result<Vec<(Expr, Values)>, SearchError> {
        for (index, list) in self.features.lists.iter().enumerate() {
            let costs = self.view_cost_bound..cost;
            self.views.extend(ListView::build_views(index, list, costs, budget)?);
        }
        self.view_cost_bound = self.view_cost_bound.max(cost);
        let mut folds = Vec::new();
        for view in &self.views {
            folds.extend(view.generate_folds(cost, max_map_cost, budget)?);
        }
        Ok(folds)
    }
}

fn select_features(kind: Symbol, features: &[ScalarFeature], cost: usize) -> Vec<(Expr, Values)> {
    let selected = features.iter().enumerate().filter(|(_, feature)| feature.cost == cost);
    selected
        .map(|(index, ScalarFeature { rows, .. })| {
            (Expr::from_feature(kind, index), from_fn(|row| rows[row % rows.len()]))
        })
        .collect()
}
