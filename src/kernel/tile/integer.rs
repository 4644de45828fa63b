//! The integer loop, for ggml's blocks of 32 weights with one scale.
//!
//! Inputs are quantised to 8 bits per 32 values too. A block's products are summed exactly in i32,
//! then scaled into the f32 sum. Those two float multiplies share the pipes with eight dot
//! products, so the loop tops out at 80% of the int8 roof.

use half::f16;

use super::element::load_scales;
use super::{CACHE_LINE, Geometry, Job, LaneRecipe, Recipe, Sums, saturate};
use crate::format::{Arithmetic, BLOCK};
use crate::kernel::quantise::{self, Quantised};
use crate::kernel::simd::{ByteDot, Ints, MAX_VECTORS, Simd};

/// Dot products in a block. Each takes four values of k.
const GROUPS: usize = BLOCK / 4;

/// One block of one row of X.
#[repr(C)]
struct InputBlock {
    values: [i32; GROUPS],
    scale: f32,
    /// Cancels the offset that makes the packed weights unsigned: minus it, times the values' sum.
    correction: i32,
}

/// Weights of `BITS` bits: 8 or 4.
#[derive(Clone, Copy)]
pub(crate) struct IntegerTile<D, const BITS: usize>(pub D);

impl<D: ByteDot, const BITS: usize> IntegerTile<D, BITS> {
    const PANEL: usize = D::Simd::PANEL;
    /// Where the scales begin in a block of a panel.
    const SCALES: usize = Self::PANEL * BLOCK * BITS / 8;
    const OFFSET: i32 = if BITS == 4 { 8 } else { D::BYTE_OFFSET };
    const NARROW: bool = BITS == 4 && D::NARROW_NIBBLES;

    #[inline(always)]
    fn dot(self, sum: Ints<D>, weights: Ints<D>, inputs: Ints<D>) -> Ints<D> {
        if BITS == 4 {
            self.0.dot_nibbles(sum, weights, inputs)
        } else {
            self.0.dot(sum, weights, inputs)
        }
    }

    /// One vector of a group's weights. Two groups of 4-bit weights share their bytes.
    #[inline(always)]
    unsafe fn load(self, block: *const u8, group: usize, vector: usize) -> Ints<D> {
        let simd = self.0.simd();
        let lane = group * BITS / 8 * Self::PANEL + vector * D::Simd::LANES;
        // SAFETY: the caller vouches for the block, and the lane lies before its scales.
        let bytes = unsafe { simd.load_int(block.add(4 * lane)) };
        if BITS == 4 { simd.nibbles(bytes)[group % 2] } else { bytes }
    }
}

impl<D: ByteDot, const BITS: usize> Recipe for IntegerTile<D, BITS> {
    type Token = D;

    const GEOMETRY: Geometry = Geometry {
        panel: Self::PANEL,
        rows: D::DOT_ROWS,
        depth: BLOCK,
        weight_block: Self::SCALES + 2 * Self::PANEL,
        input_block: size_of::<InputBlock>(),
        arithmetic: if Self::NARROW { Arithmetic::Int4 } else { Arithmetic::Int8 },
    };

    #[inline(always)]
    fn token(self) -> D {
        self.0
    }

    #[inline(always)]
    unsafe fn pack_input_block(self, values: *const f32, block: *mut u8) {
        let (simd, lanes) = (self.0.simd(), D::Simd::LANES);
        // SAFETY: the caller vouches for one block at each pointer.
        unsafe {
            let mut largest = simd.abs(simd.load(values.cast()));
            for at in (lanes..BLOCK).step_by(lanes) {
                largest = simd.max(largest, simd.abs(simd.load(values.add(at).cast())));
            }
            let (scale, inverse) = quantise::input_scale(simd.largest_lane(largest));
            let mut total = simd.splat_int(0);
            for at in (0..BLOCK).step_by(lanes) {
                let levels =
                    simd.round(simd.mul(simd.load(values.add(at).cast()), simd.splat(inverse)));
                simd.store_bytes(block.add(at), levels);
                total = simd.add_int(total, levels);
            }
            let block = block.cast::<InputBlock>();
            (*block).scale = scale;
            (*block).correction = simd.sum_of_ints(total).wrapping_mul(-Self::OFFSET);
        }
    }

    #[inline(always)]
    unsafe fn sums<const R: usize>(self, job: &Job) -> Sums<D, R> {
        let (simd, vectors) = (self.0.simd(), D::Simd::VECTORS);
        let Job { mut weights, mut lookahead, .. } = *job;
        let (zero, no_products) = (simd.splat(0.0), simd.splat_int(0));
        let mut sums = [[zero; MAX_VECTORS]; R];
        // SAFETY: the caller vouches for so many blocks of R rows.
        let blocks =
            unsafe { std::slice::from_raw_parts(job.inputs.cast::<[InputBlock; R]>(), job.blocks) };

        for inputs in blocks {
            let mut products = [[no_products; MAX_VECTORS]; R];
            if Self::OFFSET != 0 && !Self::NARROW {
                for row in 0..R {
                    products[row] = [simd.splat_int(inputs[row].correction); MAX_VECTORS];
                }
            }
            unrolled!(group in GROUPS => {
                lookahead.fetch_share(Self::GEOMETRY.weight_block.div_ceil(CACHE_LINE), group, GROUPS);
                let mut row_of_weights = [no_products; MAX_VECTORS];
                for (vector, weight) in row_of_weights[..vectors].iter_mut().enumerate() {
                    // SAFETY: `weights` is at a block of the panel.
                    *weight = unsafe { self.load(weights, group, vector) };
                }
                for row in 0..R {
                    let input = simd.splat_int(inputs[row].values[group]);
                    for vector in 0..vectors {
                        products[row][vector] = simd.pin_int(self.dot(products[row][vector], row_of_weights[vector], input));
                    }
                }
            });
            // SAFETY: the scales end this block of the panel.
            let scales = unsafe { load_scales(self.0, weights.add(Self::SCALES), vectors) };
            for row in 0..R {
                for vector in 0..vectors {
                    let mut exact = products[row][vector];
                    if Self::NARROW {
                        exact = simd
                            .add_int(self.0.widen(exact), simd.splat_int(inputs[row].correction));
                    }
                    let scaled = simd.mul(simd.to_float(exact), simd.splat(inputs[row].scale));
                    sums[row][vector] = simd.mul_add(scaled, scales[vector], sums[row][vector]);
                }
            }
            weights = weights.wrapping_add(Self::GEOMETRY.weight_block);
        }
        sums
    }

    #[inline(always)]
    fn peak(self, turns: usize) -> usize {
        // Signed weights take several instructions and their registers, so a taller probe would spill.
        let rows = if D::BYTE_OFFSET == 0 { D::DOT_ROWS } else { D::Simd::ROWS };
        let instructions = saturate::<D::Simd, _>(
            rows,
            turns,
            self.0.simd().splat_int(0x0102_0304),
            #[inline(always)]
            |sum, weights, inputs| self.0.simd().pin_int(self.dot(sum, weights, inputs)),
        );
        instructions * D::Simd::LANES * 4
    }
}

impl<D: ByteDot, const BITS: usize> LaneRecipe for IntegerTile<D, BITS> {
    #[inline(always)]
    fn pack_weight_block(self, values: &[f32], lane: usize, block: &mut [u8]) {
        let Quantised { levels, scale } = quantise::weights::<BITS>(values);
        let bytes = levels.map(|level| (i32::from(level) + Self::OFFSET) as u8);
        let groups: [u32; GROUPS] = bytemuck::cast(bytes);
        let (lanes, scales) = block.split_at_mut(Self::SCALES);
        for (index, shared) in groups.chunks(8 / BITS).enumerate() {
            let word = if BITS == 4 { shared[0] | shared[1] << 4 } else { shared[0] };
            bytemuck::cast_slice_mut(lanes)[index * Self::PANEL + lane] = word;
        }
        bytemuck::cast_slice_mut::<_, f16>(scales)[lane] = scale;
    }
}
