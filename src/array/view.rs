//! Safe strided views of a borrowed integer buffer, with scalar access to their items.

use std::marker::PhantomData;
use std::ops::Range;

use crate::games::piles::PileSummary;

/// Calls `$function` with `$format.width` as its first const generic argument.
macro_rules! with_width {
    ($format:expr, $($function:ident)::+ $(::<$second_const:literal>)? ($($argument:expr),*)) => {
        match $format.width {
            1 => $($function)::+::<1, $($second_const)?>($($argument),*),
            2 => $($function)::+::<2, $($second_const)?>($($argument),*),
            4 => $($function)::+::<4, $($second_const)?>($($argument),*),
            _ => $($function)::+::<8, $($second_const)?>($($argument),*),
        }
    };
}
pub(super) use with_width;

/// The binary representation of an array's items.
#[derive(Clone, Copy, Debug)]
pub struct IntegerFormat {
    /// 1, 2, 4 or 8 bytes.
    pub width: usize,
    pub is_signed: bool,
    pub is_big_endian: bool,
}

impl IntegerFormat {
    /// Whether the sign bit is set in `bits`: a little-endian item, or the bitwise OR of several.
    pub(super) fn is_negative(self, bits: u64) -> bool {
        self.is_signed && bits >> (8 * self.width - 1) != 0
    }

    /// Converts `raw`, a result of `load_le`, to the item's value.
    #[inline(always)]
    fn decode_item(self, raw: u64) -> i128 {
        let unused_bit_count = 64 - 8 * self.width;
        let left_aligned =
            if self.is_big_endian { raw.swap_bytes() } else { raw << unused_bit_count };
        if self.is_signed {
            (left_aligned as i64 >> unused_bit_count).into()
        } else {
            (left_aligned >> unused_bit_count).into()
        }
    }
}

/// Loads the first `WIDTH` bytes as a little-endian integer, zero-extended.
#[inline(always)]
pub(super) fn load_le<const WIDTH: usize>(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..WIDTH].copy_from_slice(&bytes[..WIDTH]);
    u64::from_le_bytes(word)
}

/// An item whose `value` is below the game's minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OutOfRangeItem {
    pub index: usize,
    pub value: i64,
}

impl OutOfRangeItem {
    /// Adds `offset` to `index`, to convert an index in a slice to one in the whole array.
    pub(super) fn with_index_offset(self, offset: usize) -> Self {
        Self { index: offset + self.index, ..self }
    }
}

/// A 1-D view of `len` integers, `stride` bytes apart. The bytes between items are not borrowed
/// and may be mutated, so no reference may cover them.
#[derive(Clone, Copy)]
pub struct ArrayView1<'a> {
    base_ptr: *const u8,
    format: IntegerFormat,
    stride: isize,
    len: usize,
    lifetime: PhantomData<&'a [u8]>,
}

// SAFETY: like a `&[u8]`, a view only reads, and its items are not mutated during its lifetime.
unsafe impl Send for ArrayView1<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for ArrayView1<'_> {}

impl<'a> ArrayView1<'a> {
    pub fn item_count(&self) -> usize {
        self.len
    }

    pub(super) fn format(&self) -> IntegerFormat {
        self.format
    }

    /// Returns the item at `index`, or an error if it is below `min_value`.
    #[inline(always)]
    pub fn read_item(&self, index: usize, min_value: u64) -> Result<u64, OutOfRangeItem> {
        let value = self.format.decode_item(with_width!(self.format, Self::load_raw(self, index)));
        if value >= min_value.into() {
            Ok(value as u64)
        } else {
            Err(OutOfRangeItem { index, value: value as i64 })
        }
    }

    /// Loads the item at `index` as an unsigned little-endian integer, whatever its format.
    #[inline(always)]
    pub(super) fn load_raw<const WIDTH: usize>(&self, index: usize) -> u64 {
        assert!(index < self.len && WIDTH == self.format.width);
        // SAFETY: by the assertion, these are exactly the bytes of one item.
        load_le::<WIDTH>(&unsafe { self.item_ptr(index).cast::<[u8; WIDTH]>().read() })
    }

    /// The scalar fallback: supports every format, and reports the first negative pile.
    pub(super) fn summarize_piles_scalar(&self) -> Result<PileSummary, OutOfRangeItem> {
        (0..self.len).map(|index| self.read_item(index, 0)).collect()
    }

    /// The items' bytes, if the view is non-empty and contiguous in ascending order.
    pub(super) fn as_contiguous_bytes(&self) -> Option<&'a [u8]> {
        let is_contiguous = self.stride == self.format.width as isize && self.len > 0;
        // SAFETY: `stride` equals the item width, so every byte of the slice belongs to an item.
        is_contiguous.then(|| unsafe {
            std::slice::from_raw_parts(self.base_ptr, self.len * self.format.width)
        })
    }

    pub(super) fn slice(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.len);
        Self { base_ptr: self.item_ptr(range.start), len: range.len(), ..self }
    }

    pub(super) fn to_reversed(self) -> Self {
        Self { base_ptr: self.item_ptr(self.len.saturating_sub(1)), stride: -self.stride, ..self }
    }

    #[inline(always)]
    fn item_ptr(&self, index: usize) -> *const u8 {
        self.base_ptr.wrapping_offset(self.stride * index as isize)
    }
}

/// A 2-D view of `row_count` rows like `first_row`, `row_stride` bytes apart. An `OutOfRangeItem`
/// in it has a flat, row-major `index`.
#[derive(Clone, Copy)]
pub struct ArrayView2<'a> {
    first_row: ArrayView1<'a>,
    row_stride: isize,
    row_count: usize,
}

impl<'a> ArrayView2<'a> {
    /// Creates the view whose item `[i][j]` is at `base_ptr + i * strides[0] + j * strides[1]`.
    ///
    /// # Safety
    /// For `'a`, the bytes of each item must be readable, and must not be mutated.
    pub unsafe fn new(
        base_ptr: *const u8,
        format: IntegerFormat,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        let first_row = ArrayView1 {
            base_ptr,
            format,
            stride: strides[1],
            len: shape[1],
            lifetime: PhantomData,
        };
        Self { first_row, row_stride: strides[0], row_count: shape[0] }
    }

    /// `(row_count, column_count)`.
    pub fn shape(&self) -> (usize, usize) {
        (self.row_count, self.first_row.len)
    }

    pub(super) fn format(&self) -> IntegerFormat {
        self.first_row.format
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> ArrayView1<'a> {
        self.slice(index..index + 1).first_row
    }

    pub(super) fn column(&self, index: usize) -> ArrayView1<'a> {
        ArrayView1 {
            stride: self.row_stride,
            len: self.row_count,
            ..self.first_row.slice(index..index + 1)
        }
    }

    #[inline(always)]
    pub(super) fn slice(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.row_count);
        let base_ptr =
            self.first_row.base_ptr.wrapping_offset(self.row_stride * range.start as isize);
        Self {
            first_row: ArrayView1 { base_ptr, ..self.first_row },
            row_count: range.len(),
            ..self
        }
    }

    /// The items' bytes, if the view is non-empty and C-contiguous (row-major).
    pub(super) fn as_contiguous_bytes(&self) -> Option<&'a [u8]> {
        let ArrayView1 { len, stride, .. } = self.first_row;
        let flattened = ArrayView1 { len: self.row_count * len, ..self.first_row };
        (self.row_stride == len as isize * stride).then(|| flattened.as_contiguous_bytes())?
    }
}
