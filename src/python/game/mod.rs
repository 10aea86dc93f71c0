//! The core of `lastmove.Game`: runs `crate::solver` with Python objects as states.
//!
//! A call passes through these modules, in order:
//!
//! 1. `solver` and `position` define the classes that Python calls. `batch` evaluates many states.
//! 2. `query` checks that the `result_cache` is still valid, and replaces it if not.
//! 3. `transaction` interns states in the cache's table, and rolls it back if the search fails.
//! 4. `move_iterator` calls the user's `rules`. `materialize` drains an iterator that is unsafe to
//!    suspend.
//!
//! `states` validates and hashes states, `sum` defines `Sum`, `size_estimate` estimates memory use,
//! and `error` defines `SolveError`.

mod batch;
mod error;
mod materialize;
mod move_iterator;
mod position;
mod query;
mod result_cache;
mod rules;
mod size_estimate;
mod solver;
mod states;
mod sum;
mod transaction;

pub use position::RulePosition;
pub use query::run_in_query_scope;
pub use result_cache::invalidate_all_caches;
pub use solver::Solver;
pub use states::normalize_state;
pub use sum::Sum;

use pyo3::prelude::*;

type State = Py<PyAny>;
