//! The bare loops that the roof probes time.

use std::hint::black_box;

use strum::VariantArray;

use super::isa::Kernels;
use super::simd::{self, Simd};
use super::tile::CACHE_LINE;
use crate::format::{Arithmetic, Format};
use crate::machine::prefetch;
use crate::units::Flops;

/// [`Kernels::read`] takes its data in whole multiples of this many bytes.
pub(crate) const READ_GRAIN: usize = 1024;
/// Independent sums: two pipes of latency four.
const CHAINS: usize = 8;

/// How a read probe walks its data. CPUs differ in which is fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadPattern {
    /// One stream, left to the hardware's prefetcher.
    Plain,
    /// One stream, with software prefetches as in the tiles.
    Prefetched,
    /// Four streams at once.
    Split,
}

pub(super) trait Streams: Send + Sync {
    fn read(&self, data: &[u8], pattern: ReadPattern) -> f32;
    fn add(&self, a: &[f32], b: &[f32], sum: &mut [f32]);
    fn scalar_peak(&self, turns: usize) -> Flops;
}

impl<S: Simd> Streams for S {
    fn read(&self, data: &[u8], pattern: ReadPattern) -> f32 {
        assert!(data.len().is_multiple_of(READ_GRAIN));
        match pattern {
            ReadPattern::Plain => read::<S, 1, 0>(*self, data),
            ReadPattern::Prefetched => {
                read::<S, 1, { super::matmul::STREAM_LOOKAHEAD }>(*self, data)
            }
            ReadPattern::Split => read::<S, 4, 1024>(*self, data),
        }
    }

    fn add(&self, a: &[f32], b: &[f32], sum: &mut [f32]) {
        self.enter(
            #[inline(always)]
            || sum.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum = a + b),
        );
    }

    fn scalar_peak(&self, turns: usize) -> Flops {
        const SUMS: usize = 12;
        self.enter(
            #[inline(always)]
            move || {
                let (factor, term) = black_box((0.5, 1.0));
                let mut sums = [1.0_f32; SUMS];
                for _ in 0..turns {
                    for sum in &mut sums {
                        *sum = simd::keep_scalar(if S::FUSED {
                            sum.mul_add(factor, term)
                        } else {
                            *sum * factor + term
                        });
                    }
                }
                black_box(sums);
            },
        );
        Flops((2 * SUMS * turns) as u64)
    }
}

fn read<S: Simd, const STREAMS: usize, const AHEAD: usize>(simd: S, data: &[u8]) -> f32 {
    simd.enter(
        #[inline(always)]
        move || {
            let (vector_bytes, stream_bytes) = (4 * S::LANES, data.len() / STREAMS);
            let turn_bytes = (CHAINS * vector_bytes / STREAMS).max(CACHE_LINE);
            let mut largest = [simd.splat(0.0); CHAINS];
            for turn in 0..stream_bytes / turn_bytes {
                for stream in 0..STREAMS {
                    for vector in 0..turn_bytes / vector_bytes {
                        let at = data.as_ptr().wrapping_add(
                            stream * stream_bytes + turn * turn_bytes + vector * vector_bytes,
                        );
                        if AHEAD > 0 && (vector * vector_bytes).is_multiple_of(CACHE_LINE) {
                            prefetch::read(at.wrapping_add(AHEAD));
                        }
                        let chain =
                            &mut largest[(stream * turn_bytes / vector_bytes + vector) % CHAINS];
                        // SAFETY: whole turns fit in each stream, and the streams in `data`.
                        *chain = simd.max(*chain, unsafe { simd.load(at) });
                    }
                }
            }
            for chain in 1..CHAINS {
                largest[0] = simd.max(largest[0], largest[chain]);
            }
            simd.largest_lane(largest[0])
        },
    )
}

impl Kernels {
    /// Reads every byte of `data` and stores nothing. Returns the largest f32 in it, or zero.
    pub(crate) fn read(&self, data: &[u8], pattern: ReadPattern) -> f32 {
        self.streams.read(data, pattern)
    }

    /// `sum = a + b`, element by element.
    pub(crate) fn add(&self, a: &[f32], b: &[f32], sum: &mut [f32]) {
        self.streams.add(a, b, sum);
    }

    /// Does nothing but multiply-adds of a kind that some format uses, and counts them.
    pub(crate) fn peak(&self, arithmetic: Arithmetic, turns: usize) -> Flops {
        let format = Format::VARIANTS.iter().find(|&&format| self.arithmetic(format) == arithmetic);
        self.tile(*format.expect("arithmetic in use")).peak(turns)
    }

    /// Does nothing but f32 multiply-adds, one value at a time, and counts them.
    pub(crate) fn scalar_peak(&self, turns: usize) -> Flops {
        self.streams.scalar_peak(turns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_read_pattern_sees_every_value() {
        for kernels in Kernels::all() {
            for pattern in [ReadPattern::Plain, ReadPattern::Prefetched, ReadPattern::Split] {
                for at in 0..3 * READ_GRAIN / 4 {
                    let mut data = [1.0_f32; 3 * READ_GRAIN / 4];
                    data[at] = 2.0;
                    assert_eq!(
                        kernels.read(bytemuck::cast_slice(&data), pattern),
                        2.0,
                        "{kernels:?} {pattern:?} {at}"
                    );
                }
            }
        }
    }
}
