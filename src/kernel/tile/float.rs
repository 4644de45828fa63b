//! The float loop. A format is an [`Element`]: a way to load a vector of weights and multiply by it.

use super::element::{Element, Lanewise, Scales, WORDS};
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
        ((Self::GEOMETRY.rows + row) / R).min(MOST_WAYS)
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
        rows: T::Simd::ROWS - E::SCALED as usize,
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
        let mut sets = [[[zero; MAX_VECTORS]; R]; MOST_WAYS];

        for _ in 0..job.blocks {
            // SAFETY: `weights` is at a block of the panel.
            let scales: Scales<T> = unsafe { E::scales(self.0, weights) };
            for first in (0..E::RUNS).map(|run| run * WORDS) {
                unrolled!(word in WORDS => {
                    lookahead.fetch_share((E::BLOCK_BYTES / E::RUNS).div_ceil(CACHE_LINE), word, WORDS);
                    let mut row_of_weights = [zero; MAX_VECTORS];
                    for (vector, weight) in row_of_weights[..vectors].iter_mut().enumerate() {
                        // SAFETY: the word and the vector lie in this block of the panel.
                        *weight = unsafe { E::load(self.0, weights, &scales, first + word, vector) };
                    }
                    unrolled!(row in R => {
                        let sums = &mut sets[word % ways(row)][row];
                        let at = row * E::RUNS * WORDS + first + word;
                        // SAFETY: the word lies in this block of the inputs.
                        let input = simd.splat(unsafe { inputs.cast::<f32>().add(at).read() });
                        for vector in 0..vectors {
                            sums[vector] = simd.pin(E::mul_add(self.0, row_of_weights[vector], input, sums[vector]));
                        }
                    });
                });
            }
            weights = weights.wrapping_add(Self::GEOMETRY.weight_block);
            inputs = inputs.wrapping_add(R * Self::GEOMETRY.input_block);
        }

        let mut total = [[zero; MAX_VECTORS]; R];
        unrolled!(row in R => {
            total[row] = sets[0][row];
            unrolled!(way in MOST_WAYS => {
                if 0 < way && way < ways(row) {
                    for vector in 0..vectors {
                        total[row][vector] = simd.add(total[row][vector], sets[way][row][vector]);
                    }
                }
            });
        });
        total
    }

    #[inline(always)]
    fn peak(self, turns: usize) -> usize {
        let instructions = saturate::<T::Simd, _>(
            turns,
            self.0.simd().splat(1.0),
            #[inline(always)]
            |sum, weights, input| E::mul_add(self.0, weights, input, sum),
        );
        instructions * T::Simd::LANES * E::PER_LANE
    }
}
