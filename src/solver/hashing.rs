//! Locality-preserving hash tables for integer keys, since searches often visit consecutive keys.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

pub type IntegerMap<K, V> = HashMap<K, V, BuildHasherDefault<LocalityHasher>>;
pub type IntegerSet<K> = HashSet<K, BuildHasherDefault<LocalityHasher>>;

#[derive(Default)]
pub struct LocalityHasher(u64);

impl Hasher for LocalityHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are u32 or u64");
    }

    fn write_u32(&mut self, key: u32) {
        self.0 = key.into();
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    /// Hashes each block of 8 consecutive keys to adjacent buckets. The offset in the block is also
    /// added to the top 3 bits, because `HashMap` filters candidates by the top bits.
    #[inline]
    fn finish(&self) -> u64 {
        let product = u128::from(self.0 >> 3) * 0x9E37_79B9_7F4A_7C15;
        let block_hash = product as u64 ^ (product >> 64) as u64;
        let offset = self.0 & 7;
        block_hash.wrapping_add(offset * (1 << 61 | 1))
    }
}
