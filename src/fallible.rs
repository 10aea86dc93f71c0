//! `Vec` operations that return `OutOfMemory` where the standard ones would abort the process.

use std::collections::TryReserveError;

/// An allocation failed.
#[derive(Debug)]
pub struct OutOfMemory;

impl From<TryReserveError> for OutOfMemory {
    fn from(_: TryReserveError) -> Self {
        Self
    }
}

#[inline(always)]
pub fn try_push<T>(items: &mut Vec<T>, item: T) -> Result<(), OutOfMemory> {
    if items.len() == items.capacity() {
        items.try_reserve(1)?;
    }
    items.push(item);
    Ok(())
}

pub fn try_collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>, OutOfMemory> {
    let mut items = items.into_iter();
    let mut collected = Vec::new();
    collected.try_reserve_exact(items.size_hint().0)?;
    items.try_for_each(|item| try_push(&mut collected, item))?;
    Ok(collected)
}

/// The fallible form of `vec![value; len]`.
pub fn try_filled_vec<T: Clone>(value: T, len: usize) -> Result<Vec<T>, OutOfMemory> {
    try_collect(std::iter::repeat_n(value, len))
}
