//! A chunk's summary. Its type is not known while it is recorded, so it is summed as each of the
//! three formats that models compute in.

use std::array::from_fn;

use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::floats::from_half;
use crate::statistics::is_negated;
use crate::{FloatCounts, FloatFormat, Statistics, StoredCounts, THREADS};

const SUMMED: [FloatFormat; 3] = [FloatFormat::F32, FloatFormat::F16, FloatFormat::Bf16];

/// Sums are taken at this scale, at which no chunk's can overflow.
const SCALE: f32 = 1.0 / 65536.0;

/// How many elements are not zero; and then as floats the largest magnitude, the sum, the sum of the
/// squares and the sketch.
pub(crate) type Sums = [u32; 8];

/// What is kept of a chunk besides its hash.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    /// Its NaNs and infinities.
    pub counts: FloatCounts,
    pub(crate) sums: [Sums; 3],
}

/// The layout of a [`Summary`] in a recording.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct StoredSummary(StoredCounts, [[U32; 8]; 3]);

impl Summary {
    /// Of a chunk.
    pub fn of(chunk: &[u8]) -> Self {
        let sums = [
            sum::<1>(chunk, f32::from_bits),
            sum::<2>(chunk, |bits| from_half(bits as u16)),
            sum::<2>(chunk, |bits| f32::from_bits(bits << 16)),
        ];
        Self { counts: FloatCounts::of(chunk), sums }
    }

    /// Whether the statistics of a whole chunk in this format follow from its summary.
    pub fn covers(format: FloatFormat) -> bool {
        SUMMED.contains(&format)
    }

    /// Those statistics, for a chunk of this size.
    pub fn statistics(&self, format: FloatFormat, size: usize) -> Option<Statistics> {
        let [nonzeros, floats @ ..] = self.sums[SUMMED.iter().position(|&it| it == format)?];
        let [largest, sum, squares, sketch @ ..] = floats.map(f32::from_bits).map(f64::from);
        let count = (size / format.size()) as u64;
        let found = self.counts.get(format);
        Some(Statistics {
            largest,
            sum: sum / f64::from(SCALE),
            squares,
            sketch: sketch.map(|bucket| bucket / f64::from(SCALE)),
            zeros: count.saturating_sub(nonzeros.into()),
            nans: found.nans.count.into(),
            infinities: found.infinities.count.into(),
            count,
        })
    }

    /// As a recording holds it.
    pub fn encode(&self) -> StoredSummary {
        StoredSummary(self.counts.encode(), self.sums.map(|sums| sums.map(U32::new)))
    }

    /// The reverse of [`Self::encode`].
    pub fn decode(StoredSummary(counts, sums): StoredSummary) -> Self {
        Self { counts: FloatCounts::decode(counts), sums: sums.map(|sums| sums.map(U32::get)) }
    }
}

/// Adds up in the kernel's order. Each lane takes four words in turn, each with `PER_WORD` elements.
/// `decode` is given an element in its low bits.
fn sum<const PER_WORD: usize>(chunk: &[u8], decode: impl Fn(u32) -> f32) -> Sums {
    const ROW: usize = 16 * THREADS;
    let mut lanes = Lanes::EMPTY;
    let (mut columns, mut values) = ([[0; THREADS]; 4], [0.0; THREADS]);
    for (turn, bytes) in chunk.chunks(ROW).enumerate() {
        let mut row = [[U32::ZERO; 4]; THREADS];
        row.as_mut_bytes()[..bytes.len()].copy_from_slice(bytes);
        for (lane, words) in row.iter().enumerate() {
            for (column, word) in columns.iter_mut().zip(words) {
                column[lane] = word.get();
            }
        }
        for group in 0..PER_WORD {
            let number = |lane| (turn * THREADS + lane) * PER_WORD + group;
            let signs = from_fn(|lane| if is_negated(number(lane)) { -1.0 } else { 1.0 });
            for bucket in 0..4 {
                let element = 4 * group + bucket;
                let (word, shift) = (element / PER_WORD, element % PER_WORD * 16);
                for (value, bits) in values.iter_mut().zip(&columns[word]) {
                    *value = decode(bits >> shift);
                }
                lanes.add(&values, bucket, &signs);
            }
        }
    }
    let Lanes { nonzeros, largest, sum, squares, sketch } = lanes;
    let total = |lanes: [f32; THREADS]| lanes.iter().fold(0.0, |sum, lane| sum + lane).to_bits();
    let [a, b, c, d] = sketch.map(total);
    let largest = largest.into_iter().fold(0.0, f32::max).to_bits();
    [nonzeros.iter().sum(), largest, total(sum), total(squares), a, b, c, d]
}

/// The [`Sums`] of each lane.
struct Lanes {
    nonzeros: [u32; THREADS],
    largest: [f32; THREADS],
    sum: [f32; THREADS],
    squares: [f32; THREADS],
    sketch: [[f32; THREADS]; 4],
}

impl Lanes {
    const EMPTY: Self = Self {
        nonzeros: [0; THREADS],
        largest: [0.0; THREADS],
        sum: [0.0; THREADS],
        squares: [0.0; THREADS],
        sketch: [[0.0; THREADS]; 4],
    };

    /// Adds one value to each lane. It is kept apart from `sum` so that the compiler vectorises it.
    #[inline(never)]
    fn add(&mut self, values: &[f32; THREADS], bucket: usize, signs: &[f32; THREADS]) {
        let Self { nonzeros, largest, sum, squares, sketch } = self;
        let sketch = &mut sketch[bucket];
        for lane in 0..THREADS {
            let value = values[lane];
            nonzeros[lane] += u32::from(value != 0.0);
            let value = if value.abs() < f32::INFINITY { value } else { 0.0 };
            let magnitude = value.abs();
            largest[lane] = if magnitude > largest[lane] { magnitude } else { largest[lane] };
            squares[lane] += value * value;
            let scaled = value * SCALE;
            sum[lane] += scaled;
            sketch[lane] += scaled * signs[lane];
        }
    }
}

#[test]
fn the_sums_agree_with_those_in_double_precision() {
    let mut random = fastrand::Rng::with_seed(1);
    for (format, size) in SUMMED.into_iter().flat_map(|it| [(it, 65536), (it, 4100), (it, 8)]) {
        // Magnitudes below 2 in every format, with some zeros, NaNs and infinities.
        let mut half = || match random.u8(..) {
            0..20 => 0,
            20 => [0x7F80, 0x7C00, 0xFFFF][random.usize(..3)],
            _ => random.u16(0x3800..0x4000) | random.u16(..2) << 15,
        };
        let chunk: Vec<u8> = (0..size / 2).flat_map(|_| half().to_le_bytes()).collect();
        let found = Summary::of(&chunk).statistics(format, size).unwrap();
        let exact = Statistics::of(&chunk, 0, format);
        let (sum, squares, sketch) = (exact.sum, exact.squares, exact.sketch);
        assert_eq!(Statistics { sum, squares, sketch, ..found }, exact);
        for (found, exact_sum) in found.sketch.into_iter().zip(sketch).chain([(found.sum, sum)]) {
            assert!((found - exact_sum).abs() <= 1e-5 * exact.norm(), "{format:?} {size}");
        }
    }
}
