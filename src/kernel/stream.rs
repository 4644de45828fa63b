//! The bare loops that the roof probes time.

use std::hint::black_box;

use super::simd::{self, Simd};
use super::tile::CACHE_LINE;
use crate::machine::prefetch;
use crate::record::ReadPattern;

/// [`Streams::read`] takes its data in whole multiples of this many bytes.
pub(crate) const READ_GRAIN: usize = 4096;
/// Independent maxima: two pipes of latency four.
const CHAINS: usize = 8;
/// Independent scalar sums. Arm cores have up to four pipes of latency four, and x86 has two of up
/// to five, and only 16 registers.
const SCALAR_SUMS: usize = if cfg!(target_arch = "x86_64") { 14 } else { 24 };

pub(super) trait Streams: Send + Sync {
    fn read(&self, data: &[u8], pattern: ReadPattern) -> f32;
    fn add(&self, a: &[f32], b: &[f32], sum: &mut [f32]);
    /// Returns the count of multiply-adds, and their sum. Each adds 1.
    fn scalar_peak(&self, turns: usize) -> (usize, f32);
}

impl<S: Simd> Streams for S {
    fn read(&self, data: &[u8], pattern: ReadPattern) -> f32 {
        assert!(data.len().is_multiple_of(READ_GRAIN));
        match pattern.prefetch_bytes {
            0 => read::<S, false>(*self, data, pattern),
            _ => read::<S, true>(*self, data, pattern),
        }
    }

    fn add(&self, a: &[f32], b: &[f32], sum: &mut [f32]) {
        self.enter(
            #[inline(always)]
            || sum.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum = a + b),
        );
    }

    fn scalar_peak(&self, turns: usize) -> (usize, f32) {
        let total = self.enter(
            #[inline(always)]
            move || {
                let (factor, term) = black_box((1.0, 1.0));
                let mut sums = [0.0_f32; SCALAR_SUMS];
                for _ in 0..turns {
                    for sum in &mut sums {
                        *sum = simd::keep_scalar(if S::FUSED {
                            sum.mul_add(factor, term)
                        } else {
                            *sum * factor + term
                        });
                    }
                }
                sums.iter().sum()
            },
        );
        (SCALAR_SUMS * turns, total)
    }
}

/// Takes the streams in turn, as much of each at a time as an f32 tile does.
fn read<S: Simd, const PREFETCH: bool>(simd: S, data: &[u8], pattern: ReadPattern) -> f32 {
    simd.enter(
        #[inline(always)]
        move || {
            let (vector_bytes, stream_bytes) = (4 * S::LANES, data.len() / pattern.streams);
            let turn_bytes = CHAINS * S::VECTORS * vector_bytes;
            let mut largest = [simd.splat(0.0); CHAINS];
            for turn in 0..stream_bytes / turn_bytes {
                let mut start = data.as_ptr().wrapping_add(turn * turn_bytes);
                for _ in 0..pattern.streams {
                    for vector in 0..CHAINS * S::VECTORS {
                        let at = start.wrapping_add(vector * vector_bytes);
                        if PREFETCH && (vector * vector_bytes).is_multiple_of(CACHE_LINE) {
                            prefetch::read(at.wrapping_add(pattern.prefetch_bytes));
                        }
                        let chain = &mut largest[vector % CHAINS];
                        // SAFETY: whole turns fit in each stream, and the streams in `data`.
                        *chain = simd.max(*chain, unsafe { simd.load(at) });
                    }
                    start = start.wrapping_add(stream_bytes);
                }
            }
            for chain in 1..CHAINS {
                largest[0] = simd.max(largest[0], largest[chain]);
            }
            simd.largest_lane(largest[0])
        },
    )
}
