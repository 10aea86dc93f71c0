//! Compares scans of arrays with results computed directly from the arrays' values.

use fastrand::Rng;

use super::scan::CHUNK_LEN;
use super::*;
use crate::games::piles::PileSummary;

type ScanResult<T> = Result<T, ScanError<()>>;

const I64_FORMAT: IntegerFormat = IntegerFormat { width: 8, is_signed: true, is_big_endian: false };

/// Returns the output of `scan`. Runs it on slots preset to `false` and to `true`, to detect a slot
/// that it does not write.
fn collect_output(
    len: usize,
    scan: impl Fn(&mut [OutputSlot]) -> ScanResult<()>,
) -> ScanResult<Vec<bool>> {
    let [first, second] = [false, true].map(|initial_value| {
        let mut output = vec![OutputSlot::new(initial_value); len];
        scan(&mut output)?;
        // SAFETY: every slot was initialized with `initial_value`.
        Ok(output.iter().map(|slot| unsafe { slot.assume_init() }).collect())
    });
    assert!(first == second);
    first
}

fn iter_formats() -> impl Iterator<Item = IntegerFormat> {
    (0..16).map(|index| IntegerFormat {
        width: 1 << (index / 4),
        is_signed: index & 1 != 0,
        is_big_endian: index & 2 != 0,
    })
}

/// `values` and their encoding in `format`. Views of them start `offset` bytes into a buffer.
struct ArrayFixture {
    values: Vec<i128>,
    bytes: Vec<u8>,
    format: IntegerFormat,
    offset: usize,
}

impl ArrayFixture {
    fn new_random(format: IntegerFormat, len: usize, offset: usize) -> Self {
        let mut rng = Rng::with_seed((len * 64 + offset) as u64);
        let bytes = vec![0; len * format.width];
        let mut fixture = Self { values: vec![0; len], bytes, format, offset };
        let max_value = (1 << (8 * format.width - usize::from(format.is_signed))) - 1;
        (0..len).for_each(|index| fixture.set_item(index, rng.i128(1..=max_value)));
        fixture
    }

    fn set_item(&mut self, index: usize, value: i128) {
        let width = self.format.width;
        let item = &mut self.bytes[index * width..][..width];
        item.copy_from_slice(&value.to_le_bytes()[..width]);
        if self.format.is_big_endian {
            item.reverse();
        }
        self.values[index] = value;
    }

    /// Copies the items into `buffer` as rows of `column_count`. `steps` are the row and column
    /// strides, in items.
    fn make_view<'a>(
        &self,
        column_count: usize,
        steps: [isize; 2],
        buffer: &'a mut Vec<u8>,
    ) -> ArrayView2<'a> {
        let width = self.format.width;
        let shape = [self.values.len() / column_count, column_count];
        let extents = [0, 1].map(|axis| (shape[axis] as isize - 1) * steps[axis]);
        let origin = -extents[0].min(0) - extents[1].min(0);
        let to_byte_offset =
            |item_offset: isize| self.offset + (origin + item_offset) as usize * width;
        *buffer = vec![0xFF; to_byte_offset(extents[0].max(0) + extents[1].max(0) + 1)];
        for (row, bytes) in (0..).zip(self.bytes.chunks(column_count * width)) {
            if steps[1] == 1 {
                buffer[to_byte_offset(row * steps[0])..][..bytes.len()].copy_from_slice(bytes);
                continue;
            }
            for (column, item) in (0..).zip(bytes.chunks(width)) {
                let start = to_byte_offset(row * steps[0] + column * steps[1]);
                buffer[start..][..width].copy_from_slice(item);
            }
        }
        let strides = steps.map(|step| step * width as isize);
        // SAFETY: each item was just copied to its offset in `buffer`, which is borrowed for `'a`.
        unsafe {
            ArrayView2::new(buffer.as_ptr().add(to_byte_offset(0)), self.format, shape, strides)
        }
    }

    /// Returns the error expected for the first value below `min_value`, if any.
    fn validate_values(&self, min_value: i128) -> ScanResult<()> {
        let Some(index) = self.values.iter().position(|&value| value < min_value) else {
            return Ok(());
        };
        Err(ScanError::OutOfRange(OutOfRangeItem { index, value: self.values[index] as i64 }))
    }

    fn compute_expected_row_results(&self, column_count: usize) -> ScanResult<Vec<bool>> {
        self.validate_values(0)?;
        let evaluate_row =
            |row: &[i128]| PileSummary::from_iter(row.iter().map(|&pile| pile as u64)).alice_wins();
        Ok(self.values.chunks(column_count).map(evaluate_row).collect())
    }

    fn check_all_scans(&self, column_count: usize) {
        self.check_1d_scans();
        self.check_2d_scans(column_count);
    }

    /// Scans the values as one piles game, and as one divisor game each.
    fn check_1d_scans(&self) {
        let len = self.values.len();
        let buffer = &mut Vec::new();
        let context = (self.format, len, self.offset);
        let terms =
            self.values.iter().zip([1, -1].iter().cycle()).map(|(value, sign)| value * sign);
        let expected_residue =
            self.validate_values(0).map(|()| terms.sum::<i128>().rem_euclid(4) as u64);
        let expected_wins =
            self.validate_values(1).map(|()| self.values.iter().map(|n| n % 2 == 0).collect());
        for step in [1, -1, 3] {
            let view = self.make_view(len, [0, step], buffer).row(0);
            let residue =
                summarize_piles(view, &mut || Ok(())).map(|summary| summary.alternating_sum % 4);
            assert_eq!(residue, expected_residue, "{step} {context:?}");
            let wins =
                collect_output(len, |output| evaluate_divisor_games(view, output, &mut || Ok(())));
            assert!(wins == expected_wins, "{step} {context:?}");
        }
    }

    /// Scans the values as one piles game per row.
    fn check_2d_scans(&self, column_count: usize) {
        let len = self.values.len();
        let row_count = len / column_count;
        let buffer = &mut Vec::new();
        let context = (self.format, len, column_count, self.offset);
        let expected = self.compute_expected_row_results(column_count);
        let row_major = [column_count as isize, 1];
        let column_major = [1, row_count as isize];
        let reversed_strided = row_major.map(|step| -2 * step);
        for steps in [row_major, column_major, reversed_strided] {
            let view = self.make_view(column_count, steps, buffer);
            let actual = collect_output(row_count, |output| {
                evaluate_piles_games(view, output, &mut || Ok(()))
            });
            assert!(actual == expected, "{steps:?} {context:?}");
        }
    }

    fn check_out_of_range_item_at(&mut self, index: usize, column_counts: &[usize]) {
        let original_value = self.values[index];
        let min_signed_value = -(1 << (8 * self.format.width - 1));
        let invalid_values: &[i128] =
            if self.format.is_signed { &[0, -1, min_signed_value] } else { &[0] };
        for &value in invalid_values {
            self.set_item(index, value);
            self.check_1d_scans();
            column_counts.iter().for_each(|&column_count| self.check_2d_scans(column_count));
        }
        self.set_item(index, original_value);
    }
}

#[test]
fn scans_match_reference_for_every_length_and_offset() {
    for format in iter_formats() {
        for len in 1..700 / format.width {
            for offset in 0..64 {
                ArrayFixture::new_random(format, len, offset).check_all_scans(len);
            }
        }
    }
}

#[test]
fn scans_match_reference_for_every_shape() {
    for format in iter_formats() {
        for column_count in (1..20).chain([63, 64, 65, 400]) {
            for row_count in 1..70 {
                let fixture = ArrayFixture::new_random(format, row_count * column_count, row_count);
                fixture.check_all_scans(column_count);
            }
        }
    }
}

#[test]
fn scans_report_out_of_range_item_at_every_index() {
    for format in iter_formats() {
        let mut fixture = ArrayFixture::new_random(format, 672, 3);
        for index in 0..672 {
            fixture.check_out_of_range_item_at(index, &[1, 2, 3, 4, 7, 8, 672]);
        }
    }
}

#[test]
fn parallel_scans_report_first_out_of_range_item() {
    let len = 4 * (CHUNK_LEN + 2);
    let mut fixture = ArrayFixture::new_random(I64_FORMAT, len, 8);
    for column_count in [8, CHUNK_LEN + 2] {
        fixture.check_all_scans(column_count);
        fixture.check_out_of_range_item_at(len - 1, &[column_count]);
    }
    fixture.set_item(2 * CHUNK_LEN, -7);
    for index in [0, CHUNK_LEN - 1, CHUNK_LEN, 2 * CHUNK_LEN - 1, 3 * CHUNK_LEN] {
        fixture.check_out_of_range_item_at(index, &[8]);
    }
    for len in [CHUNK_LEN - 1, CHUNK_LEN, CHUNK_LEN + 1, 2 * CHUNK_LEN + 1] {
        ArrayFixture::new_random(I64_FORMAT, len, 0).check_all_scans(len);
    }
}

#[test]
fn kernels_accept_valid_little_endian_input_without_fallback() {
    let fixture = ArrayFixture::new_random(I64_FORMAT, 80, 0);
    let buffer = &mut Vec::new();
    let output = &mut [OutputSlot::uninit(); 80];
    for step in [1, -1, 2] {
        let view = fixture.make_view(80, [0, step], buffer).row(0);
        assert!(kernels::try_summarize_piles(view).is_some());
        assert!(kernels::try_evaluate_divisor_games(view, output));
        let rows = fixture.make_view(8, [8 * step, step], buffer);
        assert!(kernels::try_evaluate_piles_games(rows, &mut output[..10]));
    }
}
