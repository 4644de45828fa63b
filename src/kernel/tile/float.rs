//! The float loop. A format is an [`Element`]: a way to load a vector of weights and multiply by it.

use std::mem::MaybeUninit;

use super::element::{Element, Lanewise, WORDS};
use super::peak::saturate;
use super::{CACHE_LINE, Geometry, InputRows, Job, LaneRecipe, Peak, Recipe, Sums, Walk};
use crate::kernel::simd::{MAX_VECTORS, Simd, Token, Unit};
use crate::machine::even_part;

/// The most sets of sums that a thin tile keeps.
const MOST_WAYS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct FloatTile<T, E>(pub T, pub E);

impl<T: Token, E: Element<T>> FloatTile<T, E> {
    /// How many sets of sums `row` keeps, when `R` rows share out the registers.
    #[inline(always)]
    fn ways<const R: usize>(row: usize) -> usize {
        // Scaled lanes keep a second total, which takes half of the registers.
        ((T::Simd::ROWS / (1 + usize::from(E::SCALES_LANES)) + row) / R.div_ceil(T::SPAN))
            .clamp(1, MOST_WAYS)
    }

    #[inline(always)]
    fn total<const R: usize>(self, sets: &[Sums<T, R>; MOST_WAYS]) -> Sums<T, R> {
        let simd = self.0.simd();
        let mut total = [[simd.splat(0.0); MAX_VECTORS]; R];
        unrolled!(row in R.div_ceil(T::SPAN) => {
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
        panel: T::Simd::PANEL / T::SPAN,
        rows: T::Simd::ROWS * T::SPAN,
        span: T::SPAN,
        depth: E::RUNS * WORDS * E::PER_LANE * T::SPAN,
        weight_block: E::BLOCK_BYTES,
        input_block: E::RUNS * WORDS * 4 * T::SPAN,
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
    unsafe fn sums<const R: usize>(self, job: &Job, walk: &mut Walk) -> Sums<T, R> {
        let (simd, vectors) = (self.0.simd(), T::Simd::VECTORS);
        let mut inputs = job.inputs;
        let (zero, lines) = (simd.splat(0.0), (E::BLOCK_BYTES / E::RUNS).div_ceil(CACHE_LINE));
        // A thin tile has too few sums to fill the pipes, so successive words go to separate sets.
        let ways = Self::ways::<R>;
        let nothing = [[zero; MAX_VECTORS]; R];
        let mut sets = [nothing; MOST_WAYS];
        let (mut scaled, mut room) = (nothing, MaybeUninit::uninit());

        for _ in 0..job.blocks {
            let weights = walk.weights;
            // SAFETY: `weights` and `inputs` are each at a block.
            let words = unsafe { E::words::<R>(self.0, weights, inputs.cast(), &mut room) };
            let rows = InputRows::<T, R> {
                token: self.0,
                first: words.cast(),
                len: Self::GEOMETRY.input_block,
            };
            for first in (0..E::RUNS).map(|run| run * WORDS) {
                unrolled!(word in WORDS => {
                    walk.fetch(first / WORDS * lines, even_part(lines, WORDS, word));
                    let mut row_of_weights = [zero; MAX_VECTORS];
                    for (vector, weight) in row_of_weights[..vectors].iter_mut().enumerate() {
                        // SAFETY: the word and the vector lie in this block of the panel.
                        *weight = unsafe { E::load(self.0, weights, first + word, vector) };
                    }
                    unrolled!(row in R.div_ceil(T::SPAN) => {
                        let sums = &mut sets[word % ways(row)][row];
                        // SAFETY: the word lies in this block of the inputs.
                        let input = unsafe { rows.word(row, first + word) };
                        for vector in 0..vectors {
                            sums[vector] = simd.pin(E::mul_add(self.0, row_of_weights[vector], input, sums[vector]));
                        }
                    });
                });
            }
            if E::SCALES_LANES {
                // SAFETY: `weights` is still at that block.
                let scales = unsafe { E::lane_scales(self.0, weights) };
                let total = self.total(&sets);
                unrolled!(row in R => {
                    for vector in 0..vectors {
                        scaled[row][vector] = simd.mul_add(total[row][vector], scales[vector], scaled[row][vector]);
                    }
                });
                sets = [nothing; MOST_WAYS];
            }
            walk.next_block();
            inputs = inputs.wrapping_add(R * Self::GEOMETRY.input_block);
        }

        if E::SCALES_LANES { scaled } else { self.total(&sets) }
    }

    #[inline(always)]
    fn peak(self, turns: usize) -> Peak {
        let simd = self.0.simd();
        let one = if E::PER_LANE == 2 { 0x3f80_3f80 } else { 1.0_f32.to_bits() as i32 };
        saturate(
            simd,
            turns,
            Unit { one, per_lane: E::PER_LANE * T::SPAN },
            #[inline(always)]
            |sum, weights, input| {
                let (weights, input) = (simd.as_float(weights), simd.as_float(input));
                simd.as_int(E::mul_add(self.0, weights, input, simd.as_float(sum)))
            },
            #[inline(always)]
            |sum| f64::from(simd.sum_of_lanes(simd.as_float(sum))),
        )
    }
}
