//! The formats of the float loop: how each lies in a block of a panel, and becomes a vector.

use std::mem::MaybeUninit;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::MAX_PANEL;
use crate::format::{Arithmetic, BLOCK};
use crate::kernel::quantise::{self, Quantised};
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use crate::kernel::simd::PairDot;
use crate::kernel::simd::{Floats, MAX_VECTORS, Simd, Token};

/// Turns of the loop in one unrolled run. Each takes one 32-bit word of every row of X.
pub(super) const WORDS: usize = 8;

/// One scale for each lane of a panel.
pub(crate) type Scales<T> = [Floats<T>; MAX_VECTORS];

/// How a format is read and multiplied with the instructions of `T`. Pointers are to a whole block.
pub(crate) trait Element<T: Token>: Copy + Send + Sync + 'static {
    const BLOCK_BYTES: usize;
    /// Runs of words in a block.
    const RUNS: usize = 1;
    /// Values of k in one lane, and so in one word of X.
    const PER_LANE: usize = 1;
    /// Whether each lane's sum over a block is multiplied by its [`Self::lane_scales`].
    const SCALES_LANES: bool = false;
    const ARITHMETIC: Arithmetic = Arithmetic::F32;

    #[inline(always)]
    unsafe fn lane_scales(token: T, _block: *const u8) -> Scales<T> {
        [token.simd().splat(1.0); MAX_VECTORS]
    }

    /// The words that multiply the block: `words` themselves, or a scaled copy of them in `room`.
    #[inline(always)]
    unsafe fn words<const R: usize>(
        _token: T,
        _block: *const u8,
        words: *const f32,
        _room: &mut MaybeUninit<[[f32; WORDS]; R]>,
    ) -> *const f32 {
        words
    }

    /// One vector of the weights that multiply `word`.
    unsafe fn load(token: T, block: *const u8, word: usize, vector: usize) -> Floats<T>;

    #[inline(always)]
    fn mul_add(token: T, weights: Floats<T>, input: Floats<T>, sum: Floats<T>) -> Floats<T> {
        token.simd().mul_add(weights, input, sum)
    }

    /// Turns one block of X into its words.
    #[inline(always)]
    unsafe fn pack_inputs(_token: T, values: *const f32, words: *mut u8) {
        // SAFETY: the caller vouches for one block at each pointer.
        unsafe { words.copy_from_nonoverlapping(values.cast(), 4 * WORDS * Self::RUNS) }
    }
}

/// Written one lane at a time, as weights and keys are.
pub(crate) trait Lanewise<T: Token>: Element<T> {
    fn write_lane(values: &[f32], lane: usize, block: &mut [u8]);
}

/// Written one k at a time, as values are: there a token is a k, and its row runs across the panels.
pub(crate) trait Rowwise<T: Token>: Element<T> {
    /// Writes the part of `row` that belongs to `panel`.
    fn write_row(row: &[f32], panel: usize, k: usize, block: &mut [u8]);
}

/// The first lane of a vector, counted from the start of its block.
#[inline(always)]
fn first_lane<T: Token>(word: usize, vector: usize) -> usize {
    word * T::Simd::PANEL + vector * T::Simd::LANES
}

/// Declares a format in which every weight stands alone.
macro_rules! unscaled {
    ($(#[$meta:meta])* $name:ident<$bound:ident>: $per_lane:literal $stored:ident by $encode:expr, $load:ident at $position:ident; $($rest:item)*) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name;

        impl<T: $bound> Element<T> for $name {
            const BLOCK_BYTES: usize = WORDS * T::Simd::PANEL * $per_lane * size_of::<$stored>();
            const PER_LANE: usize = $per_lane;

            #[inline(always)]
            unsafe fn load(token: T, block: *const u8, word: usize, vector: usize) -> Floats<T> {
                // SAFETY: the caller vouches for the block, and the vector lies in it.
                unsafe { $load(token.simd(), block.add(first_lane::<T>(word, 0) * $per_lane * size_of::<$stored>()), vector) }
            }

            $($rest)*
        }

        impl<T: $bound> Lanewise<T> for $name {
            #[inline(always)]
            fn write_lane(values: &[f32], lane: usize, block: &mut [u8]) {
                let block: &mut [$stored] = bytemuck::cast_slice_mut(block);
                let mut stored = [$stored::default(); BLOCK];
                let stored = &mut stored[..WORDS * $per_lane * T::SPAN];
                $encode(stored, values);
                for (k, &value) in stored.iter().enumerate() {
                    block[place::<T>(k, $position::<T>(lane), $per_lane)] = value;
                }
            }
        }

        impl<T: $bound> Rowwise<T> for $name {
            #[inline(always)]
            fn write_row(row: &[f32], panel: usize, k: usize, block: &mut [u8]) {
                let block: &mut [$stored] = bytemuck::cast_slice_mut(block);
                let width = T::Simd::PANEL / T::SPAN;
                let values = &row[panel * width..row.len().min((panel + 1) * width)];
                let stored = &mut [$stored::default(); MAX_PANEL][..values.len()];
                $encode(stored, values);
                for (lane, &value) in stored.iter().enumerate() {
                    block[place::<T>(k, $position::<T>(lane), $per_lane)] = value;
                }
            }
        }
    };
}

/// Where a weight lies among those of its block.
#[inline(always)]
fn place<T: Token>(k: usize, lane: usize, per_lane: usize) -> usize {
    let (run, panel) = (per_lane * T::SPAN, T::Simd::PANEL / T::SPAN);
    (k / run * panel + lane) * run + k % run
}

// Each of these reads one vector of a panel's row.

#[inline(always)]
unsafe fn load_whole<S: Simd>(simd: S, row: *const u8, vector: usize) -> S::F {
    // SAFETY: the caller vouches for the row.
    unsafe { simd.load(row.add(4 * vector * S::LANES)) }
}

#[inline(always)]
unsafe fn load_f16<S: Simd>(simd: S, row: *const u8, vector: usize) -> S::F {
    // SAFETY: the caller vouches for the row.
    unsafe { simd.load_f16(row.add(2 * vector * S::LANES)) }
}

/// Two vectors share their lanes, so that each is widened by one shift or one mask.
#[inline(always)]
unsafe fn load_bf16<S: Simd>(simd: S, row: *const u8, vector: usize) -> S::F {
    // SAFETY: the caller vouches for the row.
    let both = unsafe { simd.load_int(row.add(vector / 2 * 4 * S::LANES)) };
    simd.as_float(simd.halves(both)[vector % 2])
}

// Each of these says where in a panel's row a lane's weight lies.

#[inline(always)]
#[expect(clippy::extra_unused_type_parameters)]
fn in_order<T>(lane: usize) -> usize {
    lane
}

#[inline(always)]
fn in_shared_lane<T: Token>(lane: usize) -> usize {
    let (lanes, low_half) = (T::Simd::LANES, usize::from(cfg!(target_endian = "big")));
    let vector = lane / lanes;
    2 * (vector / 2 * lanes + lane % lanes) + (vector + low_half) % 2
}

unscaled!(F32<Token>: 1 f32 by <[f32]>::copy_from_slice, load_whole at in_order;);
unscaled!(F16<Token>: 1 f16 by <[f16]>::convert_from_f32_slice, load_f16 at in_order;);
unscaled!(Bf16<Token>: 1 bf16 by <[bf16]>::convert_from_f32_slice, load_bf16 at in_shared_lane;);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
unscaled! {
    /// bf16 on its own dot instruction, with the inputs rounded to bf16 too.
    Bf16Pairs<PairDot>: 2 bf16 by <[bf16]>::convert_from_f32_slice, load_whole at in_order;

    const ARITHMETIC: Arithmetic = Arithmetic::Bf16;

    #[inline(always)]
    fn mul_add(token: T, weights: Floats<T>, input: Floats<T>, sum: Floats<T>) -> Floats<T> {
        token.dot_pairs(weights, input, sum)
    }

    #[inline(always)]
    unsafe fn pack_inputs(token: T, values: *const f32, words: *mut u8) {
        for at in (0..2 * WORDS * T::SPAN).step_by(T::Simd::LANES) {
            // SAFETY: the caller vouches for one block at each pointer.
            unsafe { token.store_bf16(words.add(2 * at), token.simd().load(values.add(at).cast())) }
        }
    }
}

/// q8_0 keys, widened to f32: 32 rows of levels, then a scale for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Q8Keys;

impl<T: Token> Element<T> for Q8Keys {
    const BLOCK_BYTES: usize = (BLOCK + 2) * T::Simd::PANEL;
    const RUNS: usize = BLOCK / WORDS;
    const SCALES_LANES: bool = true;

    #[inline(always)]
    unsafe fn lane_scales(token: T, block: *const u8) -> Scales<T> {
        // SAFETY: the scales end the block.
        unsafe { load_scales(token, block.add(BLOCK * T::Simd::PANEL), T::Simd::VECTORS) }
    }

    #[inline(always)]
    unsafe fn load(token: T, block: *const u8, word: usize, vector: usize) -> Floats<T> {
        // SAFETY: the caller vouches for the block, and the vector lies in it.
        unsafe { token.simd().load_i8(block.add(first_lane::<T>(word, vector))) }
    }
}

impl<T: Token> Lanewise<T> for Q8Keys {
    #[inline(always)]
    fn write_lane(values: &[f32], lane: usize, block: &mut [u8]) {
        let Quantised { levels, scale } = quantise::weights::<8>(values);
        let (rows, scales) = block.split_at_mut(BLOCK * T::Simd::PANEL);
        levels
            .iter()
            .enumerate()
            .for_each(|(k, &level)| rows[place::<T>(k, lane, 1)] = level as u8);
        bytemuck::cast_slice_mut(scales)[lane] = scale;
    }
}

/// q8_0 values, widened to f32: a scale for each of eight tokens, then their rows of levels.
#[derive(Clone, Copy)]
pub(crate) struct Q8Values;

impl<T: Token> Element<T> for Q8Values {
    const BLOCK_BYTES: usize = WORDS * (2 + T::Simd::PANEL);

    /// A token's scale goes into its softmax weight, which takes far fewer multiplies than its levels would.
    #[inline(always)]
    unsafe fn words<const R: usize>(
        token: T,
        block: *const u8,
        words: *const f32,
        room: &mut MaybeUninit<[[f32; WORDS]; R]>,
    ) -> *const f32 {
        // SAFETY: the scales begin the block, and a vector wider than they are reads on into the
        // levels. The caller vouches for R rows of words.
        let (scales, words) = unsafe {
            let vectors = load_scales(token, block, WORDS.div_ceil(T::Simd::LANES));
            (vectors.as_ptr().cast::<[f32; WORDS]>().read(), &*words.cast::<[[f32; WORDS]; R]>())
        };
        let mut scaled = [[0.0; WORDS]; R];
        unrolled!(row in R => {
            for word in 0..WORDS {
                scaled[row][word] = words[row][word] * scales[word];
            }
        });
        // Broadcasts from memory are free, where those from a register would take a shuffle each.
        std::hint::black_box(room.write(scaled)).as_ptr().cast()
    }

    #[inline(always)]
    unsafe fn load(token: T, block: *const u8, word: usize, vector: usize) -> Floats<T> {
        // SAFETY: the caller vouches for the block, and the vector lies in it.
        unsafe { token.simd().load_i8(block.add(2 * WORDS + first_lane::<T>(word, vector))) }
    }
}

impl<T: Token> Rowwise<T> for Q8Values {
    #[inline(always)]
    fn write_row(row: &[f32], panel: usize, k: usize, block: &mut [u8]) {
        // A panel narrower than ggml's block keeps its own copy of the block's scale.
        let first = panel * T::Simd::PANEL;
        let Quantised { levels, scale } = quantise::weights::<8>(
            &row[first / BLOCK * BLOCK..row.len().min(first / BLOCK * BLOCK + BLOCK)],
        );
        let (scales, rows) = block.split_at_mut(2 * WORDS);
        bytemuck::cast_slice_mut(scales)[k] = scale;
        rows[k * T::Simd::PANEL..][..T::Simd::PANEL]
            .copy_from_slice(bytemuck::cast_slice(&levels[first % BLOCK..][..T::Simd::PANEL]));
    }
}

/// Reads so many vectors of f16.
#[inline(always)]
pub(super) unsafe fn load_scales<T: Token>(token: T, from: *const u8, vectors: usize) -> Scales<T> {
    let mut scales = [token.simd().splat(0.0); MAX_VECTORS];
    for (vector, scale) in scales[..vectors].iter_mut().enumerate() {
        // SAFETY: the caller vouches for so many vectors.
        *scale = unsafe { token.simd().load_f16(from.add(2 * vector * T::Simd::LANES)) };
    }
    scales
}
