//! The float loop. A format is an [`Element`]: a way to load a vector of weights and multiply by it.

use std::mem::MaybeUninit;

use super::element::{Element, Lanewise, WORDS};
use super::{CACHE_LINE, Geometry, Job, LaneRecipe, Recipe, Sums, saturate};
use crate::kernel::simd::{MAX_VECTORS, Simd, Token};

/// The most sets of sums that a thin tile keeps.
const MOST_WAYS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct FloatTile<T, E>(pub T, pub E);

impl<T: Token, E: Element<T>> FloatTile<T, E> {
    /// How many sets of sums `row` keeps, when `R` rows share out the registers.
    #[inline(always)]
    fn ways<const R: usize>(row: usize) -> usize {
        // Scaled lanes keep a second total, which takes half of the registers.
        ((T::Simd::ROWS / (1 + usize::from(E::SCALES_LANES)) + row) / R).clamp(1, MOST_WAYS)
    }

    #[inline(always)]
    fn total<const R: usize>(self, sets: &[Sums<T, R>; MOST_WAYS]) -> Sums<T, R> {
        let simd = self.0.simd();
        let mut total = [[simd.splat(0.0); MAX_VECTORS]; R];
        unrolled!(row in R => {
            total[row] = sets[0][row];
            unrolled!(way in MOST_WAYS => {
                if 0 < way && way < Self::ways::<R>(row) {
                    for vector in 0..T::Simd::VECTORS {
                        total[row][vector] = simd.add(total[row][vector], sets[way][row][vector]);
                    }
                }
            });
        });
        total
    }
}

impl<T: Token, E: Lanewise<T>> LaneRecipe for FloatTile<T, E> {
    #[inline(always)]
    fn pack_weight_block(self, values: &[f32], lane: usize, block: &mut [u8]) {
        E::write_lane(values, lane, block);
    }
}

impl<T: Token, E: Element<T>> Recipe for FloatTile<T, E> {
    type Token = T;

    const GEOMETRY: Geometry = Geometry {
        panel: T::Simd::PANEL,
        rows: T::Simd::ROWS,
        depth: E::RUNS * WORDS * E::PER_LANE,
        weight_block: E::BLOCK_BYTES,
        input_block: E::RUNS * WORDS * 4,
        arithmetic: E::ARITHMETIC,
    };

    #[inline(always)]
    fn token(self) -> T {
        self.0
    }

    #[inline(always)]
    unsafe fn pack_input_block(self, values: *const f32, block: *mut u8) {
        // SAFETY: the caller vouches for one block at each pointer.
        unsafe { E::pack_inputs(self.0, values, block) }
    }

    #[inline(always)]
    unsafe fn sums<const R: usize>(self, job: &Job) -> Sums<T, R> {
        let (simd, vectors) = (self.0.simd(), T::Simd::VECTORS);
        let Job { mut weights, mut inputs, mut lookahead, .. } = *job;
        let zero = simd.splat(0.0);
        // A thin tile has too few sums to fill the pipes, so successive words go to separate sets.
        let ways = Self::ways::<R>;
        let nothing = [[zero; MAX_VECTORS]; R];
        let mut sets = [nothing; MOST_WAYS];
        let (mut scaled, mut room) = (nothing, MaybeUninit::uninit());

        for _ in 0..job.blocks {
            // SAFETY: `weights` and `inputs` are each at a block.
            let words = unsafe { E::words::<R>(self.0, weights, inputs.cast(), &mut room) };
            for first in (0..E::RUNS).map(|run| run * WORDS) {
                unrolled!(word in WORDS => {
                    lookahead.fetch_share((E::BLOCK_BYTES / E::RUNS).div_ceil(CACHE_LINE), word, WORDS);
                    let mut row_of_weights = [zero; MAX_VECTORS];
                    for (vector, weight) in row_of_weights[..vectors].iter_mut().enumerate() {
                        // SAFETY: the word and the vector lie in this block of the panel.
                        *weight = unsafe { E::load(self.0, weights, first + word, vector) };
                    }
                    unrolled!(row in R => {
                        let sums = &mut sets[word % ways(row)][row];
                        let at = row * E::RUNS * WORDS + first + word;
                        // SAFETY: the word lies in this block of the inputs.
                        let input = simd.splat(unsafe { words.add(at).read() });
                        for vector in 0..vectors {
                            sums[vector] = simd.pin(E::mul_add(self.0, row_of_weights[vector], input, sums[vector]));
                        }
                    });
                });
            }
            if E::SCALES_LANES {
                // SAFETY: `weights` is still at that block.
                let scales = unsafe { E::lane_scales(self.0, weights) };
                let block = self.total(&sets);
                unrolled!(row in R => {
                    for vector in 0..vectors {
                        scaled[row][vector] = simd.mul_add(block[row][vector], scales[vector], scaled[row][vector]);
                    }
                });
                sets = [nothing; MOST_WAYS];
            }
            weights = weights.wrapping_add(Self::GEOMETRY.weight_block);
            inputs = inputs.wrapping_add(R * Self::GEOMETRY.input_block);
        }

        if E::SCALES_LANES { scaled } else { self.total(&sets) }
    }

    #[inline(always)]
    fn peak(self, turns: usize) -> usize {
        let instructions = saturate::<T::Simd, _>(
            T::Simd::ROWS,
            turns,
            self.0.simd().splat(1.0),
            #[inline(always)]
            |sum, weights, input| E::mul_add(self.0, weights, input, sum),
        );
        instructions * T::Simd::LANES * E::PER_LANE
    }
}
