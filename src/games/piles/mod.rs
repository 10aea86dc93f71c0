//! The piles game: Alice removes two stones at indices of the same parity, and Bob moves one
//! between indices of different parity. `docs/games.md` proves the formulas.

mod line;
mod pile_sizes;
mod position;

pub use pile_sizes::PileSizes;
pub use position::{InvalidPilesError, Move, MoveError, Position};

/// The statistics of consecutive piles that determine the winner. Summaries can be concatenated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub struct PileSummary {
    pub pile_count: u64,
    /// `piles[0] - piles[1] + piles[2] - ...`: exact for one pile, correct modulo 4 for more.
    pub alternating_sum: u64,
}

impl PileSummary {
    #[inline]
    pub fn push(&mut self, pile: u64) {
        self.append(Self { pile_count: 1, alternating_sum: pile });
    }

    /// Appends the summary of the piles that immediately follow.
    #[inline]
    pub fn append(&mut self, next: Self) {
        self.alternating_sum = if self.pile_count.is_multiple_of(2) {
            self.alternating_sum.wrapping_add(next.alternating_sum)
        } else {
            self.alternating_sum.wrapping_sub(next.alternating_sum)
        };
        self.pile_count += next.pile_count;
    }

    /// Whether Alice wins when she is to move.
    #[inline]
    pub fn alice_wins(self) -> bool {
        if self.pile_count == 1 { self.alternating_sum >= 2 } else { self.alternating_sum % 4 == 2 }
    }
}

impl FromIterator<u64> for PileSummary {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u64>>(piles: I) -> Self {
        let mut summary = Self::default();
        piles.into_iter().for_each(|pile| summary.push(pile));
        summary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summary_matches_reference_at_any_split_index() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let piles: Vec<u64> = (0..rng.usize(2..12)).map(|_| rng.u64(..)).collect();
            let total: u128 = piles.iter().map(|&pile| u128::from(pile)).sum();
            let even_indexed_total: u128 =
                piles.iter().step_by(2).map(|&pile| u128::from(pile)).sum();
            let (front, back) = piles.split_at(rng.usize(..=piles.len()));
            let mut summary: PileSummary = front.iter().copied().collect();
            summary.append(back.iter().copied().collect());
            assert_eq!(
                summary.alice_wins(),
                total.is_multiple_of(2) && (even_indexed_total + total / 2) % 2 == 1
            );
        }
    }

    #[test]
    fn empty_piles_affect_winner() {
        assert!(PileSummary::from_iter([4]).alice_wins());
        assert!(!PileSummary::from_iter([4, 0]).alice_wins());
        assert!(!PileSummary::from_iter([0]).alice_wins());
    }
}
