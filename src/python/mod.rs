//! The binding: `lastmove._core`. Doc comments on exported items are Python docstrings.
#![allow(clippy::doc_lazy_continuation, reason = "`>>>` starts a doctest, not a block quote")]

mod batch;
mod callbacks;
mod contest;
mod convert;
mod divisor;
mod errors;
mod formula;
mod game;
mod graph_layout;
mod heaps;
mod period;
mod piles;
mod runtime;
mod watch;
mod winners;

use pyo3::prelude::*;

/// The Rust core of lastmove. Private: import from `lastmove` instead.
#[pymodule(module = "lastmove")]
mod _core {
    use crate::contest::InputFormat;

    #[pymodule_export]
    use super::{
        batch::{evaluate_divisor_games, evaluate_piles_games},
        callbacks::resolve_callbacks,
        contest::{ContestReader, is_integer},
        convert::player::validate_turn,
        divisor::DivisorPosition,
        errors::{
            IllegalMoveError, LimitError, NoGrundyError, SearchTimeoutError,
            make_oversized_amount_error,
        },
        formula::{find_formula, get_operator_costs},
        game::{
            RulePosition, Solver, Sum, invalidate_all_caches, normalize_state, run_in_query_scope,
        },
        graph_layout::compute_graph_layout,
        heaps::{HeapRules, HeapTable},
        period::guess_period,
        piles::PilesPosition,
        watch::{reset_watch_overhead, start_case},
        winners::{divisor_game, piles_winner},
    };

    #[pymodule_export]
    const CONTEST_NAMES: [&str; 2] = [InputFormat::BY_NAME[0].0, InputFormat::BY_NAME[1].0];
    #[pymodule_export]
    const MAX_LENGTH: u64 = crate::limits::MAX_LENGTH;
    #[pymodule_export]
    const MAX_TABLED_N: u64 = crate::limits::MAX_TABLED_N;
    #[pymodule_export]
    const SAMPLE_MAGNITUDE_LIMIT: i64 = crate::formula::MAGNITUDE_LIMIT;
    #[pymodule_export]
    const SAMPLE_ROW_COUNT: usize = crate::formula::ROW_COUNT;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
