//! What the kernels should compute, in plain f64, and a check of their output against it.

use half::{bf16, f16};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::quantise;
use crate::format::{Arithmetic, BLOCK, Format};

/// `y[B,N] = x[B,K] · w[N,K]ᵀ`.
pub(crate) fn product(w: ArrayView2<f32>, x: ArrayView2<f32>) -> Array2<f64> {
    Array2::from_shape_fn((x.nrows(), w.nrows()), |(row, output)| {
        x.row(row).iter().zip(w.row(output)).map(|(&x, &w)| f64::from(x) * f64::from(w)).sum()
    })
}

/// One head's output for one query: `softmax(q·Kᵀ / √width) · V`, over the keys and values that it sees.
pub(crate) fn attention<'a>(
    query: ArrayView1<f32>,
    seen: impl Iterator<Item = [ArrayView1<'a, f32>; 2]>,
) -> Array1<f64> {
    let score = |key: ArrayView1<f32>| {
        query.iter().zip(key).map(|(&q, &k)| f64::from(q) * f64::from(k)).sum::<f64>()
            / (query.len() as f64).sqrt()
    };
    let scored: Vec<_> = seen.map(|[key, value]| (score(key), value)).collect();
    let largest = scored.iter().map(|(score, _)| *score).fold(f64::NEG_INFINITY, f64::max);
    let (mut output, mut total) = (Array1::zeros(scored[0].1.len()), 0.0);
    for (score, value) in scored {
        let weight = (score - largest).exp();
        output
            .zip_mut_with(&value, |output: &mut f64, &value| *output += weight * f64::from(value));
        total += weight;
    }
    output / total
}

/// Whether one head's output is as near to `exact` as `arithmetic` allows, for scores of ordinary size.
pub(crate) fn attention_agrees(
    output: ArrayView1<f32>,
    exact: &Array1<f64>,
    arithmetic: Arithmetic,
    context: usize,
) -> bool {
    // bf16 rounds the queries and the softmax's weights to eight bits.
    let rounding = if arithmetic == Arithmetic::Bf16 { 2e-2 } else { 2e-4 };
    // An f32 sum over repeating pages drifts with their number, which shows past a million tokens.
    let tolerance = rounding + context as f64 * f64::from(f32::EPSILON) / 256.0;
    // Values are of size 1, and an output can cancel to nothing.
    let size = exact.pow2().sum().max(1.0 / exact.len() as f64);
    (output.mapv(f64::from) - exact).pow2().sum() <= tolerance.powi(2) * size
}

/// Replaces a row of weights by the values that `format` stores for them.
pub(crate) fn round_weights(format: Format, row: &mut [f32]) {
    fn quantised<const BITS: usize>(block: &mut [f32]) {
        let quantise::Quantised { levels, scale } = quantise::weights::<BITS>(block);
        let scale = scale.to_f32();
        block.iter_mut().zip(levels).for_each(|(value, level)| *value = f32::from(level) * scale);
    }
    match format {
        Format::F32 => {}
        Format::F16 => row.iter_mut().for_each(|value| *value = f16::from_f32(*value).to_f32()),
        Format::Bf16 => row.iter_mut().for_each(|value| *value = bf16::from_f32(*value).to_f32()),
        Format::Q8_0 => row.chunks_mut(BLOCK).for_each(quantised::<8>),
        Format::Q4_0 => row.chunks_mut(BLOCK).for_each(quantised::<4>),
    }
}

/// Replaces a row of inputs by the values that `arithmetic` multiplies.
pub(crate) fn round_inputs(arithmetic: Arithmetic, row: &mut [f32]) {
    match arithmetic {
        Arithmetic::F32 => {}
        Arithmetic::F16 | Arithmetic::Fp8 => unreachable!("no kernel multiplies in {arithmetic}"),
        Arithmetic::Bf16 => round_weights(Format::Bf16, row),
        Arithmetic::Int8 | Arithmetic::Int4 => {
            for block in row.chunks_mut(BLOCK) {
                let (scale, inverse) = quantise::input_scale(
                    block.iter().fold(0.0, |most, value| value.abs().max(most)),
                );
                block
                    .iter_mut()
                    .for_each(|value| *value = (*value * inverse).round_ties_even() * scale);
            }
        }
    }
}

/// The root-mean-square error of `y` against the unrounded product, relative to that product, over
/// the first few thousand outputs.
pub(crate) fn relative_error(w: ArrayView2<f32>, x: ArrayView2<f32>, y: ArrayView2<f32>) -> f64 {
    let (rows, outputs) = (y.nrows().min(4), y.ncols().min(1024));
    let exact = product(w.slice(s![..outputs, ..]), x.slice(s![..rows, ..]));
    let error = y.slice(s![..rows, ..outputs]).mapv(f64::from) - &exact;
    (error.pow2().sum() / exact.pow2().sum().max(f64::MIN_POSITIVE)).sqrt()
}

/// Checks every output of a product for the price of one pass over each matrix (Freivalds' method).
///
/// With random signs `r`, each row must satisfy `y·r = x·(Wᵀr)`. Both sides are summed in f64 from
/// the rounded operands, so only f32 summation separates them, and one wrong output shows.
pub(crate) struct Checksums {
    signs: Array1<f64>,
    /// For each row of X, the expected `y·r` and how far off it may be.
    rows: Vec<(f64, f64)>,
}

impl Checksums {
    pub fn new(
        w: ArrayView2<f32>,
        x: ArrayView2<f32>,
        format: Format,
        arithmetic: Arithmetic,
    ) -> Self {
        let mut random = SmallRng::seed_from_u64(w.len() as u64);
        let signs =
            Array1::from_shape_simple_fn(w.nrows(), || if random.random() { 1.0 } else { -1.0 });
        let (mut folded, mut squares) = (vec![0.0; w.ncols()], vec![0.0; w.ncols()]);
        for (row, sign) in w.rows().into_iter().zip(&signs) {
            let mut row = row.to_vec();
            round_weights(format, &mut row);
            for ((folded, square), weight) in folded.iter_mut().zip(&mut squares).zip(row) {
                *folded += sign * f64::from(weight);
                *square += f64::from(weight).powi(2);
            }
        }
        let weight_norm = squares.iter().sum::<f64>().sqrt();
        let expect = |row: ArrayView1<f32>| {
            let mut row = row.to_vec();
            round_inputs(arithmetic, &mut row);
            let norm = row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
            // Rounding errors add like a random walk, to about a quarter of ε·‖x‖·‖W‖.
            let tolerance = 8.0 * f64::from(f32::EPSILON) * norm * weight_norm;
            (
                row.iter().zip(&folded).map(|(&value, folded)| f64::from(value) * folded).sum(),
                tolerance,
            )
        };
        let rows = x.rows().into_iter().map(expect).collect();
        Self { signs, rows }
    }

    /// Whether `y` is the product for the first rows of X.
    pub fn accept(&self, y: ArrayView2<f32>) -> bool {
        y.rows().into_iter().zip(&self.rows[..y.nrows()]).all(|(row, (expected, tolerance))| {
            (row.mapv(f64::from).dot(&self.signs) - expected).abs() <= *tolerance
        })
    }
}
