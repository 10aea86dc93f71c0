//! Copy-on-write pile sizes. A clone shares the base vector and copies only the overrides.

use std::collections::TryReserveError;
use std::sync::Arc;

/// Above this number, the overrides are merged into a new base vector.
const MAX_OVERRIDES: usize = 64;

#[derive(Clone)]
pub struct PileSizes {
    base: Arc<Vec<u64>>,
    /// `(index, size)` entries that replace those of `base`, sorted by index.
    overrides: Vec<(usize, u64)>,
}

impl PileSizes {
    pub fn new(sizes: Vec<u64>) -> Self {
        Self { base: Arc::new(sizes), overrides: Vec::new() }
    }

    pub fn pile_count(&self) -> usize {
        self.base.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        match self.find_override(index) {
            Ok(override_index) => self.overrides[override_index].1,
            Err(_) => self.base[index],
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        (0..self.pile_count()).map(|index| self.get(index))
    }

    pub fn set(&mut self, index: usize, size: u64) -> Result<(), TryReserveError> {
        match self.find_override(index) {
            Ok(override_index) => self.overrides[override_index].1 = size,
            Err(insertion_index) => self.overrides.insert(insertion_index, (index, size)),
        }
        if self.overrides.len() > MAX_OVERRIDES {
            let mut sizes = Vec::new();
            sizes.try_reserve_exact(self.pile_count())?;
            sizes.extend_from_slice(&self.base);
            self.overrides.iter().for_each(|&(index, size)| sizes[index] = size);
            *self = Self::new(sizes);
        }
        Ok(())
    }

    #[inline]
    fn find_override(&self, pile_index: usize) -> Result<usize, usize> {
        self.overrides.binary_search_by_key(&pile_index, |&(index, _)| index)
    }
}
