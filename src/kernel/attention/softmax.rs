//! The online softmax, in base 2: queries are scaled by log₂e beforehand.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::kernel::simd::{Simd, exp2};
use crate::kernel::tile::MAX_ROWS;

/// What one row has seen so far. Its weights are `2^(score - largest)`, so none overflows.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Running {
    pub largest: f32,
    pub total: f32,
}

impl Running {
    /// Finite, so that a row with nothing visible yet gives weights of zero rather than NaN.
    pub const EMPTY: Self = Self { largest: f32::MIN, total: 0.0 };

    /// Raises `largest` if need be, and shrinks what has been summed to match.
    #[inline(always)]
    pub fn raise_to(&mut self, largest: f32, output: &mut [f32]) {
        if largest > self.largest {
            if self.total > 0.0 {
                let shrink = (self.largest - largest).exp2();
                self.total *= shrink;
                output.iter_mut().for_each(|sum| *sum *= shrink);
            }
            self.largest = largest;
        }
    }
}

/// The scores of one tile's rows.
pub(super) struct Scores<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
    /// Of each row. A whole number of panels.
    pub width: usize,
}

pub(super) trait Softmax: Send + Sync {
    /// Turns each row's scores into weights, with zeros outside its `visible` columns. `outputs` holds
    /// equal rows of what earlier weights have summed.
    fn weigh(
        &self,
        scores: Scores,
        visible: &[Range<usize>],
        running: &mut [Running],
        outputs: &mut [f32],
    );
}

impl<S: Simd> Softmax for S {
    fn weigh(
        &self,
        scores: Scores,
        visible: &[Range<usize>],
        running: &mut [Running],
        outputs: &mut [f32],
    ) {
        let (simd, Scores { values, stride, width }) = (*self, scores);
        let output_width = outputs.len() / running.len();
        simd.enter(
            #[inline(always)]
            move || {
                // Each loop runs over all rows before the next, so that one row's latency hides behind another's.
                let mut largest = [0.0; MAX_ROWS];
                for (row, visible) in visible.iter().enumerate() {
                    let scores = &mut values[row * stride..][..width];
                    if visible.len() < width {
                        scores[..visible.start].fill(f32::NEG_INFINITY);
                        scores[visible.end..].fill(f32::NEG_INFINITY);
                    }
                    let mut most = simd.splat(f32::MIN);
                    for pair in scores.chunks_exact(2 * S::LANES) {
                        // SAFETY: the chunk is two vectors.
                        let (a, b) = unsafe {
                            (
                                simd.load(pair.as_ptr().cast()),
                                simd.load(pair.as_ptr().add(S::LANES).cast()),
                            )
                        };
                        most = simd.max(most, simd.max(a, b));
                    }
                    largest[row] = simd.largest_lane(most);
                }
                for (row, running) in running.iter_mut().enumerate() {
                    running
                        .raise_to(largest[row], &mut outputs[row * output_width..][..output_width]);
                }
                for (row, running) in running.iter_mut().enumerate() {
                    let mut total = simd.splat(0.0);
                    for vector in values[row * stride..][..width].chunks_exact_mut(S::LANES) {
                        // SAFETY: the chunk is one vector.
                        unsafe {
                            let weights = exp2(
                                simd,
                                simd.sub(
                                    simd.load(vector.as_ptr().cast()),
                                    simd.splat(running.largest),
                                ),
                            );
                            simd.store(vector.as_mut_ptr(), weights);
                            total = simd.add(total, weights);
                        }
                    }
                    running.total += simd.sum_of_lanes(total);
                }
            },
        );
    }
}
