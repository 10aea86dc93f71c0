//! The public functions `divisor_game` and `piles_winner`.

use pyo3::prelude::*;

use super::convert::integer::{N_CONSTRAINT, PILE_CONSTRAINT};
use super::convert::sequence::IntegerSequence;
use super::errors::{convert_scan_error, filter_traceback, make_empty_piles_error};
use super::runtime::poller::Poller;
use crate::array;
use crate::games::Player;
use crate::games::divisor;
use crate::games::piles::PileSummary;

/// Return True if Alice, moving first, wins the divisor game from n.
///
/// A move picks a divisor x of n with 0 < x < n and leaves n - x. Whoever cannot
/// move loses.
///
/// Args:
///     n: An integer of any size.
///
/// Raises:
///     TypeError: n is missing or not an integer. A bool is not one, nor is 4.0.
///     ValueError: n is below 1.
///
/// >>> divisor_game(2), divisor_game(3)
/// (True, False)
#[pyfunction]
pub fn divisor_game(n: &Bound<PyAny>) -> PyResult<bool> {
    N_CONSTRAINT
        .extract(n, || Ok("n".into()))
        .map(divisor::is_winning)
        .map_err(|error| filter_traceback(error, n.py()))
}

/// Return "Alice" or "Bob": who wins the piles game when Alice moves first.
///
/// Alice picks two indices of the same parity and removes a stone at each; she may
/// pick one index twice. Bob picks two indices of different parity and moves a
/// stone from one to the other. Whoever cannot move loses. Empty piles count.
///
/// Args:
///     piles: A list, tuple, iterator, array or column of integers of any size. It
///         is read once, in constant memory.
///
/// Raises:
///     TypeError: piles is not a sequence, or a pile is missing or not an integer.
///         A bool is not one, nor is 4.0.
///     ValueError: There are no piles, a pile is negative, or an array is not 1-D.
///     LimitError: There are over 10**10 piles.
///
/// >>> piles_winner([2, 1, 1]), piles_winner([2, 2])
/// ('Alice', 'Bob')
#[pyfunction]
pub fn piles_winner(piles: &Bound<PyAny>) -> PyResult<Player> {
    let summary = extract_pile_summary(piles, &|| "piles".into(), &mut Poller::new(piles.py()))
        .map_err(|error| filter_traceback(error, piles.py()))?;
    Ok(Player::from_is_alice(summary.alice_wins()))
}

/// Validates and summarizes a non-empty sequence of piles. `format_name` names it in errors.
pub fn extract_pile_summary(
    piles: &Bound<PyAny>,
    format_name: &dyn Fn() -> String,
    poller: &mut Poller,
) -> PyResult<PileSummary> {
    let format_item_name = &|index| Ok(format!("{}[{index}]", format_name()));
    let mut summary = PileSummary::default();
    match IntegerSequence::extract(piles, format_name)? {
        IntegerSequence::Array(buffer) => {
            let view = buffer.as_view1();
            let result =
                poller.run_scan(view.item_count(), |poll| array::summarize_piles(view, poll));
            summary = result
                .map_err(|error| convert_scan_error(error, PILE_CONSTRAINT, format_item_name))?;
        }
        sequence => sequence.for_each(PILE_CONSTRAINT, format_item_name, poller, |pile| {
            summary.push(pile);
            Ok(())
        })?,
    }
    if summary.pile_count == 0 { Err(make_empty_piles_error(&format_name())) } else { Ok(summary) }
}
