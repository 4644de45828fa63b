//! Arm NEON: 32 registers of 4 lanes.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{ByteDot, PairDot, Simd};

token! {
    /// Every 64-bit Arm core.
    Neon: Neon, is_aarch64_feature_detected!("neon")
}
token! {
    /// With the int8 dot product: Cortex-A75, Neoverse N1, Apple M1 and later.
    NeonDot: Neon, is_aarch64_feature_detected!("neon", "dotprod")
}
token! {
    /// With the int8 matrix product: Cortex-A510, Neoverse V1 and N2, Apple M2 and later.
    NeonI8mm: Neon, is_aarch64_feature_detected!("neon", "i8mm"), span 2
}
token! {
    /// With the bf16 matrix product, which came with the same cores.
    NeonBf16: Neon, is_aarch64_feature_detected!("neon", "bf16"), span 2
}

impl Simd for Neon {
    type F = float32x4_t;
    type I = int32x4_t;

    const LANES: usize = 4;
    const VECTORS: usize = 4;
    const ROWS: usize = 6;

    pins!("neon", vreg, "/* {:v} */": pin(float32x4_t), pin_int(int32x4_t));

    operations! {
        fn splat(value: f32) -> float32x4_t { vdupq_n_f32(value) }
        fn add(a: float32x4_t, b: float32x4_t) -> float32x4_t { vaddq_f32(a, b) }
        fn sub(a: float32x4_t, b: float32x4_t) -> float32x4_t { vsubq_f32(a, b) }
        fn mul(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmulq_f32(a, b) }
        fn div(a: float32x4_t, b: float32x4_t) -> float32x4_t { vdivq_f32(a, b) }
        fn mul_add(a: float32x4_t, b: float32x4_t, sum: float32x4_t) -> float32x4_t { vfmaq_f32(sum, a, b) }
        fn abs(a: float32x4_t) -> float32x4_t { vabsq_f32(a) }
        fn max(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmaxq_f32(a, b) }
        fn largest_lane(a: float32x4_t) -> f32 { vmaxvq_f32(a) }
        fn sum_of_lanes(a: float32x4_t) -> f32 { vaddvq_f32(a) }
        fn low_bits_as_exponent(a: float32x4_t) -> float32x4_t {
            vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(a)))
        }
        fn interleave(a: float32x4_t, b: float32x4_t) -> [float32x4_t; 2] { [vzip1q_f32(a, b), vzip2q_f32(a, b)] }
        fn round(a: float32x4_t) -> int32x4_t { vcvtnq_s32_f32(a) }

        fn splat_int(value: i32) -> int32x4_t { vdupq_n_s32(value) }
        fn add_int(a: int32x4_t, b: int32x4_t) -> int32x4_t { vaddq_s32(a, b) }
        fn sum_of_ints(a: int32x4_t) -> i32 { vaddvq_s32(a) }
        fn halves(a: int32x4_t) -> [int32x4_t; 2] { [vshlq_n_s32::<16>(a), vandq_s32(a, vdupq_n_s32(!0xffff))] }
        fn nibbles(a: int32x4_t) -> [int32x4_t; 2] {
            let bytes = vreinterpretq_u8_s32(a);
            [vreinterpretq_s32_u8(vandq_u8(bytes, vdupq_n_u8(15))), vreinterpretq_s32_u8(vshrq_n_u8::<4>(bytes))]
        }

        unsafe fn load_f16(from: *const u8) -> float32x4_t { fcvtl(vld1_u8(from)) }
        unsafe fn load_i8(from: *const u8) -> float32x4_t {
            let bytes = vreinterpret_s8_s32(vdup_n_s32(from.cast::<i32>().read_unaligned()));
            vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes))))
        }
        unsafe fn store_bytes(to: *mut u8, a: int32x4_t) {
            let words = vmovn_s32(a);
            let bytes = vmovn_s16(vcombine_s16(words, words));
            to.cast::<i32>().write_unaligned(vget_lane_s32::<0>(vreinterpret_s32_s8(bytes)))
        }
    }
}

/// Every Arm core has this instruction, but Rust's intrinsic asks for the `fp16` feature, and so would be a call.
#[inline(always)]
fn fcvtl(halves: uint8x8_t) -> float32x4_t {
    let widened;
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!("fcvtl {0:v}.4s, {1:v}.4h", lateout(vreg) widened, in(vreg) halves, options(pure, nomem, nostack, preserves_flags));
    }
    widened
}

/// Defines a function for an instruction that adds to its first register. Stable Rust has no intrinsic for these.
macro_rules! accumulating {
    ($feature:literal, $name:ident($sum:ty, $a:ty, $b:ty), $text:literal) => {
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(mut sum: $sum, a: $a, b: $b) -> $sum {
            // SAFETY: the feature is enabled, and the instruction touches only these registers.
            unsafe {
                asm!($text, inout(vreg) sum, in(vreg) a, in(vreg) b, options(pure, nomem, nostack, preserves_flags));
            }
            sum
        }
    };
}

// Taking the word from one lane saves a broadcast, which on Arm uses a vector pipe.
accumulating!("dotprod", sdot(int32x4_t, int32x4_t, f32), "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[0]");
accumulating!(
    "i8mm",
    smmla(int32x4_t, int32x4_t, int32x4_t),
    "smmla {0:v}.4s, {1:v}.16b, {2:v}.16b"
);
accumulating!(
    "bf16",
    bfmmla(float32x4_t, float32x4_t, float32x4_t),
    "bfmmla {0:v}.4s, {1:v}.8h, {2:v}.8h"
);

/// Two widening multiplies into one i16, which holds two products of values within 127, and a pairwise sum.
impl ByteDot for Neon {
    /// The word's first two bytes over and over, and its last two.
    type Inputs = (int8x8_t, int8x16_t);

    const DOT_ROWS: usize = 5;
    const RUN: usize = 2;

    operations! {
        fn inputs(word: int32x4_t, _magnitudes: int32x4_t) -> (int8x8_t, int8x16_t) {
            let halves = vreinterpretq_s16_s32(word);
            (vreinterpret_s8_s16(vdup_laneq_s16::<0>(halves)), vreinterpretq_s8_s16(vdupq_laneq_s16::<1>(halves)))
        }
        fn dot(sum: int32x4_t, weights: int32x4_t, inputs: (int8x8_t, int8x16_t)) -> int32x4_t {
            let weights = vreinterpretq_s8_s32(weights);
            vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8(weights), inputs.0), weights, inputs.1))
        }
        fn fastest_dot(sum: int32x4_t, weights: int32x4_t, word: int32x4_t) -> int32x4_t {
            let word = vreinterpretq_s8_s32(word);
            Self(()).dot(sum, weights, (vget_low_s8(word), word))
        }
    }
}

impl ByteDot for NeonDot {
    type Inputs = f32;

    const DOT_ROWS: usize = 6;

    operations! {
        fn inputs(word: int32x4_t, _magnitudes: int32x4_t) -> f32 { vgetq_lane_f32::<0>(vreinterpretq_f32_s32(word)) }
        fn dot(sum: int32x4_t, weights: int32x4_t, inputs: f32) -> int32x4_t { sdot(sum, weights, inputs) }
    }
}

impl ByteDot for NeonI8mm {
    type Inputs = int32x4_t;

    const DOT_ROWS: usize = 6;

    operations! {
        fn inputs(word: int32x4_t, _magnitudes: int32x4_t) -> int32x4_t { word }
        fn dot(sum: int32x4_t, weights: int32x4_t, inputs: int32x4_t) -> int32x4_t { smmla(sum, inputs, weights) }
    }
}

impl PairDot for NeonBf16 {
    operations! {
        fn dot_pairs(weights: float32x4_t, inputs: float32x4_t, sum: float32x4_t) -> float32x4_t { bfmmla(sum, inputs, weights) }
        unsafe fn store_bf16(to: *mut u8, a: float32x4_t) { to.cast::<uint16x4_t>().write_unaligned(bfcvtn(a)) }
    }
}

#[inline]
#[target_feature(enable = "bf16")]
fn bfcvtn(a: float32x4_t) -> uint16x4_t {
    let rounded;
    // SAFETY: the feature is enabled, and the instruction touches only these registers.
    unsafe {
        asm!("bfcvtn {0:v}.4h, {1:v}.4s", out(vreg) rounded, in(vreg) a, options(pure, nomem, nostack, preserves_flags));
    }
    rounded
}
