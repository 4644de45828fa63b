//! The integer loop, for ggml's blocks of 32 weights with one scale.
//!
//! Inputs are quantised to 8 bits per 32 values too. A block's products are summed exactly in i32,
//! then scaled into the f32 sum. Those two float multiplies share the pipes with eight dot
//! products, so the loop tops out at 80% of the int8 roof.
//!
//! A block's sum starts from the bits of [`UNITS`], so it is a float already and needs no conversion.

use std::sync::atomic::{Ordering, compiler_fence};

use half::f16;

use super::element::load_scales;
use super::peak::saturate;
use super::{CACHE_LINE, Geometry, InputRows, Job, LaneRecipe, Peak, Recipe, Sums, Walk};
use crate::format::{Arithmetic, BLOCK};
use crate::kernel::quantise::{self, Quantised, UNITS};
use crate::kernel::simd::{ByteDot, Floats, Ints, MAX_VECTORS, Simd, Unit};
use crate::machine::even_part;

/// Vectors of outputs in a panel. Each sum takes a register for its block and one for its total.
const VECTORS: usize = 2;

/// Weights of `BITS` bits, 8 or 4, that take `STORED` bits each.
#[derive(Clone, Copy)]
pub(crate) struct IntegerTile<D, const BITS: usize, const STORED: usize = BITS>(pub D);

impl<D: ByteDot, const BITS: usize, const STORED: usize> IntegerTile<D, BITS, STORED> {
    const PANEL: usize = VECTORS * D::Simd::LANES;
    /// Registers across a panel, for each span of rows.
    pub(super) const REGISTERS: usize = VECTORS * D::SPAN;
    /// Dot products in a block.
    pub(super) const GROUPS: usize = BLOCK / 4 / D::SPAN;
    /// Where the scales begin in a block of a panel.
    pub(super) const SCALES: usize = Self::PANEL * BLOCK * STORED / 8;
    const OFFSET: i32 = if BITS == 4 { 8 } else { D::BYTE_OFFSET };
    const NARROW: bool = BITS == 4 && D::NARROW_NIBBLES;
    const MAGNITUDES: bool = BITS == 8 && D::MAGNITUDES;

    /// The words of a block of X are its levels, their magnitudes if wanted, and then three more.
    /// The first is where each sum starts: `UNITS`, less what the weights' offset will add.
    const START: usize = Self::GROUPS * (1 + Self::MAGNITUDES as usize);
    const SCALE: usize = Self::START + 1;
    /// Minus `UNITS` times the scale.
    const BIAS: usize = Self::START + 2;

    /// One register of a group's weights. Two groups of 4-bit weights share their bytes.
    #[inline(always)]
    pub(super) unsafe fn load(self, block: *const u8, group: usize, register: usize) -> Ints<D> {
        let simd = self.0.simd();
        let vector = group * STORED / 8 * Self::REGISTERS + register;
        // SAFETY: the caller vouches for the block, and the vector lies before its scales.
        let bytes = unsafe { simd.load_int(block.add(vector * size_of::<Ints<D>>())) };
        if STORED == 4 { simd.nibbles(bytes)[group % 2] } else { bytes }
    }

    /// A word of X, as integers.
    #[inline(always)]
    unsafe fn word<const R: usize>(
        self,
        rows: InputRows<D, R>,
        row: usize,
        index: usize,
    ) -> Ints<D> {
        // SAFETY: the caller vouches for the word.
        let (simd, word) = (self.0.simd(), unsafe { rows.word(row, index) });
        // Without VNNI every pipe is needed. A pin keeps this a float broadcast, which the float loop shows to be free.
        simd.as_int(if D::NARROW_NIBBLES { simd.pin(word) } else { word })
    }

    /// The weights' scales, in the lanes of their sums.
    #[inline(always)]
    unsafe fn scales(self, block: *const u8) -> [Floats<D>; MAX_VECTORS] {
        // SAFETY: the caller vouches for the block, which the scales end.
        let scales = unsafe { load_scales(self.0, block.add(Self::SCALES), VECTORS) };
        if D::SPAN == 1 {
            return scales;
        }
        let simd = self.0.simd();
        let ([a, b], [c, d]) =
            (simd.zip_halves(scales[0], scales[0]), simd.zip_halves(scales[1], scales[1]));
        [a, b, c, d]
    }
}

impl<D: ByteDot, const BITS: usize, const STORED: usize> Recipe for IntegerTile<D, BITS, STORED> {
    type Token = D;

    const GEOMETRY: Geometry = Geometry {
        panel: Self::PANEL,
        rows: D::DOT_ROWS,
        span: D::SPAN,
        depth: BLOCK,
        weight_block: Self::SCALES + 2 * Self::PANEL,
        input_block: (Self::BIAS + 1) * 4 * D::SPAN,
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
                let scaled = simd.mul(simd.load(values.add(at).cast()), simd.splat(inverse));
                let levels = simd.round(scaled);
                simd.store_bytes(block.add(at), levels);
                if Self::MAGNITUDES {
                    simd.store_bytes(block.add(BLOCK + at), simd.round(simd.abs(scaled)));
                }
                total = simd.add_int(total, levels);
            }
            let added = simd.sum_of_ints(total).wrapping_mul(Self::OFFSET);
            let start = UNITS.to_bits().wrapping_sub(added as u32);
            let words = [start, scale.to_bits(), (-UNITS * scale).to_bits()];
            for index in 0..words.len() * D::SPAN {
                let at = block.cast::<u32>().add(Self::START * D::SPAN + index);
                at.write_unaligned(words[index / D::SPAN]);
            }
        }
    }

    #[inline(always)]
    unsafe fn sums<const R: usize>(self, job: &Job, walk: &mut Walk) -> Sums<D, R> {
        let (simd, len) = (self.0.simd(), Self::GEOMETRY.input_block);
        let mut inputs = job.inputs;
        let lines = Self::GEOMETRY.weight_block.div_ceil(CACHE_LINE);
        let zero = simd.splat_int(0);
        let mut sums = [[simd.splat(0.0); MAX_VECTORS]; R];

        for _ in 0..job.blocks {
            let weights = walk.weights;
            let rows = InputRows::<D, R> { token: self.0, first: inputs, len };
            let mut products = [[zero; MAX_VECTORS]; R];
            // SAFETY: `weights` and `inputs` are each at a block, which has these groups and words.
            unsafe {
                unrolled!(group in Self::GROUPS => {
                    walk.fetch(0, even_part(lines, Self::GROUPS, group));
                    if STORED == 4 && R > 2 {
                        // Loading a group's bytes again costs less than the registers that would keep them.
                        compiler_fence(Ordering::SeqCst);
                    }
                    let mut row_of_weights = [zero; MAX_VECTORS];
                    for (register, weight) in row_of_weights[..Self::REGISTERS].iter_mut().enumerate() {
                        *weight = self.load(weights, group, register);
                    }
                    for (row, products) in products[..R.div_ceil(D::SPAN)].iter_mut().enumerate() {
                        if group == 0 && !Self::NARROW {
                            *products = [self.word(rows, row, Self::START); MAX_VECTORS];
                        }
                        let word = self.word(rows, row, group);
                        let magnitudes = if Self::MAGNITUDES { self.word(rows, row, Self::GROUPS + group) } else { word };
                        for (sum, &weight) in products[..Self::REGISTERS].iter_mut().zip(&row_of_weights) {
                            *sum = simd.pin_int(match BITS {
                                4 => self.0.dot_nibbles(*sum, weight, word),
                                _ => self.0.dot(*sum, weight, self.0.inputs(word, magnitudes)),
                            });
                        }
                    }
                });
                let scales = self.scales(weights);
                for row in 0..R.div_ceil(D::SPAN) {
                    let (scale, bias) = (rows.word(row, Self::SCALE), rows.word(row, Self::BIAS));
                    let start = if Self::NARROW { self.word(rows, row, Self::START) } else { zero };
                    for register in 0..Self::REGISTERS {
                        let mut exact = products[row][register];
                        if Self::NARROW {
                            exact = simd.add_int(self.0.widen(exact), start);
                        }
                        let scaled = match D::Simd::FUSED {
                            true => simd.mul_add(simd.as_float(exact), scale, bias),
                            false => {
                                simd.mul(simd.sub(simd.as_float(exact), simd.splat(UNITS)), scale)
                            }
                        };
                        let sum = &mut sums[row][register];
                        *sum = simd.mul_add(scaled, scales[register], *sum);
                    }
                }
            }
            walk.next_block();
            inputs = inputs.wrapping_add(R * len);
        }
        sums
    }

    #[inline(always)]
    fn peak(self, turns: usize) -> Peak {
        let simd = self.0.simd();
        saturate(
            simd,
            turns,
            if Self::NARROW { Unit::bytes(4) } else { D::PEAK },
            #[inline(always)]
            |sum, weights, word| match Self::NARROW {
                true => self.0.dot_nibbles(sum, weights, word),
                false => self.0.fastest_dot(sum, weights, word),
            },
            #[inline(always)]
            |sum| f64::from(simd.sum_of_ints(if Self::NARROW { self.0.widen(sum) } else { sum })),
        )
    }
}

impl<D: ByteDot, const BITS: usize> LaneRecipe for IntegerTile<D, BITS> {
    #[inline(always)]
    fn pack_weight_block(self, values: &[f32], lane: usize, block: &mut [u8]) {
        let Quantised { levels, scale } = quantise::weights::<BITS>(values);
        let bytes = levels.map(|level| (i32::from(level) + Self::OFFSET) as u8);
        let (group_len, outputs) = (4 * D::SPAN, D::Simd::LANES / D::SPAN);
        let (vectors, scales) = block.split_at_mut(Self::SCALES);
        for (index, shared) in bytes.chunks_exact(group_len * 8 / BITS).enumerate() {
            let vector = (index * Self::REGISTERS + lane / outputs) * size_of::<Ints<D>>();
            for run in 0..group_len / D::RUN {
                let at = vector + (run * outputs + lane % outputs) * D::RUN;
                for (byte, k) in vectors[at..at + D::RUN].iter_mut().zip(run * D::RUN..) {
                    *byte =
                        if BITS == 4 { shared[k] | shared[group_len + k] << 4 } else { shared[k] };
                }
            }
        }
        bytemuck::cast_slice_mut::<_, f16>(scales)[lane] = scale;
    }
}
