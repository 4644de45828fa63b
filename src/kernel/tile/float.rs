//! The float loop. A format is a way to load a vector of weights and multiply by it.

use half::{bf16, f16};

use super::{CACHE_LINE, Geometry, Job, Recipe, Sums, saturate};
use crate::format::Arithmetic;
#[cfg(target_arch = "x86_64")]
use crate::kernel::simd::PairDot;
use crate::kernel::simd::{Floats, MAX_VECTORS, Simd, Token};

/// Turns of the loop in a block. Each takes one 32-bit word of every row of X.
const WORDS: usize = 8;
/// The most sets of sums that a thin tile keeps.
const MOST_WAYS: usize = 4;

/// How a float format is stored and multiplied with the instructions of `T`.
pub(crate) trait Element<T: Token>: Copy + Send + Sync + 'static {
    type Stored: bytemuck::Pod;
    /// Values of k in one lane, and so in one word of X.
    const PER_LANE: usize = 1;
    const ARITHMETIC: Arithmetic = Arithmetic::F32;

    fn encode(value: f32) -> Self::Stored;

    /// Reads one vector of weights.
    unsafe fn load(token: T, from: *const u8) -> Floats<T>;

    #[inline(always)]
    fn mul_add(token: T, weights: Floats<T>, input: Floats<T>, sum: Floats<T>) -> Floats<T> {
        token.simd().mul_add(weights, input, sum)
    }

    /// Turns one block of X into its words.
    #[inline(always)]
    unsafe fn pack_inputs(_token: T, values: *const f32, words: *mut u8) {
        // SAFETY: the caller vouches for one block at each pointer.
        unsafe { words.copy_from_nonoverlapping(values.cast(), 4 * WORDS) }
    }
}

macro_rules! widened_to_f32 {
    ($name:ident stores $stored:ty, by $encode:expr, and $load:ident) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name;

        impl<S: Simd> Element<S> for $name {
            type Stored = $stored;

            #[inline(always)]
            fn encode(value: f32) -> $stored {
                $encode(value)
            }

            #[inline(always)]
            unsafe fn load(simd: S, from: *const u8) -> S::F {
                // SAFETY: the caller vouches for one vector.
                unsafe { simd.$load(from) }
            }
        }
    };
}

widened_to_f32!(F32 stores f32, by f32::from, and load);
widened_to_f32!(F16 stores f16, by f16::from_f32, and load_f16);
widened_to_f32!(Bf16 stores bf16, by bf16::from_f32, and load_bf16);

/// bf16 on its own dot instruction, with the inputs rounded to bf16 too.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Bf16Pairs;

#[cfg(target_arch = "x86_64")]
impl<T: PairDot> Element<T> for Bf16Pairs {
    type Stored = bf16;
    const PER_LANE: usize = 2;
    const ARITHMETIC: Arithmetic = Arithmetic::Bf16;

    #[inline(always)]
    fn encode(value: f32) -> bf16 {
        bf16::from_f32(value)
    }

    #[inline(always)]
    unsafe fn load(token: T, from: *const u8) -> Floats<T> {
        // SAFETY: the caller vouches for one vector.
        unsafe { token.simd().load(from) }
    }

    #[inline(always)]
    fn mul_add(token: T, weights: Floats<T>, input: Floats<T>, sum: Floats<T>) -> Floats<T> {
        token.dot_pairs(weights, input, sum)
    }

    #[inline(always)]
    unsafe fn pack_inputs(token: T, values: *const f32, words: *mut u8) {
        for at in (0..2 * WORDS).step_by(T::Simd::LANES) {
            // SAFETY: the caller vouches for one block at each pointer.
            unsafe { token.store_bf16(words.add(2 * at), token.simd().load(values.add(at).cast())) }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FloatTile<T, E>(pub T, pub E);

impl<T: Token, E: Element<T>> FloatTile<T, E> {
    const PANEL: usize = T::Simd::LANES * T::Simd::VECTORS;
    const LANE_BYTES: usize = E::PER_LANE * size_of::<E::Stored>();

    /// How many sets of sums `row` keeps, when `R` rows share out the registers.
    #[inline(always)]
    fn ways<const R: usize>(row: usize) -> usize {
        ((T::Simd::ROWS + row) / R).min(MOST_WAYS)
    }
}

impl<T: Token, E: Element<T>> Recipe for FloatTile<T, E> {
    type Token = T;

    const GEOMETRY: Geometry = Geometry {
        panel: Self::PANEL,
        rows: T::Simd::ROWS,
        depth: WORDS * E::PER_LANE,
        weight_block: WORDS * Self::PANEL * Self::LANE_BYTES,
        input_block: WORDS * 4,
        arithmetic: E::ARITHMETIC,
    };

    #[inline(always)]
    fn token(self) -> T {
        self.0
    }

    #[inline(always)]
    fn pack_weight_block(self, values: &[f32], lane: usize, block: &mut [u8]) {
        let block: &mut [E::Stored] = bytemuck::cast_slice_mut(block);
        for (k, &value) in values.iter().enumerate() {
            block[(k / E::PER_LANE * Self::PANEL + lane) * E::PER_LANE + k % E::PER_LANE] =
                E::encode(value);
        }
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
            unrolled!(word in WORDS => {
                lookahead.fetch_share(Self::GEOMETRY.weight_block / CACHE_LINE, word, WORDS);
                let mut row_of_weights = [zero; MAX_VECTORS];
                for (vector, weight) in row_of_weights[..vectors].iter_mut().enumerate() {
                    let lane = word * Self::PANEL + vector * T::Simd::LANES;
                    // SAFETY: the lane lies in this block of the panel.
                    *weight = unsafe { E::load(self.0, weights.add(lane * Self::LANE_BYTES)) };
                }
                unrolled!(row in R => {
                    let sums = &mut sets[word % ways(row)][row];
                    // SAFETY: the word lies in this block of the inputs.
                    let input = simd.splat(unsafe { inputs.cast::<f32>().add(row * WORDS + word).read() });
                    for vector in 0..vectors {
                        sums[vector] = simd.pin(E::mul_add(self.0, row_of_weights[vector], input, sums[vector]));
                    }
                });
            });
            weights = weights.wrapping_add(Self::GEOMETRY.weight_block);
            inputs = inputs.wrapping_add(R * Self::GEOMETRY.input_block);
        }

        let mut total = sets[0];
        unrolled!(way in MOST_WAYS => {
            for row in 0..R {
                if 0 < way && way < ways(row) {
                    for vector in 0..vectors {
                        total[row][vector] = simd.add(total[row][vector], sets[way][row][vector]);
                    }
                }
            }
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
