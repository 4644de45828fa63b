//! Arm NEON: 32 registers of 4 lanes.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{ByteDot, Simd};

token! {
    /// Every 64-bit Arm core.
    Neon: Neon, is_aarch64_feature_detected!("neon")
}
token! {
    /// With the int8 dot product: Cortex-A75, Neoverse N1, Apple M1 and later.
    NeonDot: Neon, is_aarch64_feature_detected!("neon", "dotprod")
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
        fn to_float(a: int32x4_t) -> float32x4_t { vcvtq_f32_s32(a) }

        fn splat_int(value: i32) -> int32x4_t { vdupq_n_s32(value) }
        fn add_int(a: int32x4_t, b: int32x4_t) -> int32x4_t { vaddq_s32(a, b) }
        fn sum_of_ints(a: int32x4_t) -> i32 { vaddvq_s32(a) }
        fn nibbles(a: int32x4_t) -> [int32x4_t; 2] {
            let bytes = vreinterpretq_u8_s32(a);
            [vreinterpretq_s32_u8(vandq_u8(bytes, vdupq_n_u8(15))), vreinterpretq_s32_u8(vshrq_n_u8::<4>(bytes))]
        }

        unsafe fn load_f16(from: *const u8) -> float32x4_t { vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from))) }
        unsafe fn load_bf16(from: *const u8) -> float32x4_t {
            vreinterpretq_f32_u32(vshll_n_u16::<16>(vreinterpret_u16_u8(vld1_u8(from))))
        }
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

/// Widening multiplies, then pairwise sums. Two products of values within 127 fit an i16.
impl ByteDot for Neon {
    const DOT_ROWS: usize = 4;
    const BYTE_OFFSET: i32 = 0;

    operations! {
        fn dot(sum: int32x4_t, weights: int32x4_t, inputs: int32x4_t) -> int32x4_t {
            let (weights, inputs) = (vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(inputs));
            let low = vmull_s8(vget_low_s8(weights), vget_low_s8(inputs));
            vpadalq_s16(sum, vpaddq_s16(low, vmull_high_s8(weights, inputs)))
        }
    }
}

impl ByteDot for NeonDot {
    const DOT_ROWS: usize = 4;
    const BYTE_OFFSET: i32 = 0;

    operations! {
        fn dot(sum: int32x4_t, weights: int32x4_t, inputs: int32x4_t) -> int32x4_t { sdot(sum, weights, inputs) }
    }
}

/// Stable Rust has no intrinsic for this instruction.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: the feature is enabled, and the instruction touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sum, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}
