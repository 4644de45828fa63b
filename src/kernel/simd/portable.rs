//! The route for any CPU: 4 lanes in whatever the compiler's baseline has, such as SSE2.

use bytemuck::cast;
use wide::{f32x4, i16x8, i32x4};

use super::{ByteDot, Simd, Token, Unit};

/// Needs no proof.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Token for Portable {
    type Simd = Self;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(never)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

impl Simd for Portable {
    type F = f32x4;
    type I = i32x4;

    const LANES: usize = 4;
    const VECTORS: usize = 2;
    const ROWS: usize = 5;
    const FUSED: bool = false;

    operations! {
        fn pin(a: f32x4) -> f32x4 { a }
        fn pin_int(a: i32x4) -> i32x4 { a }
        fn conceal(a: &mut i32x4) -> i32x4 { std::ptr::read_volatile(a) }

        fn splat(value: f32) -> f32x4 { f32x4::splat(value) }
        fn add(a: f32x4, b: f32x4) -> f32x4 { a + b }
        fn sub(a: f32x4, b: f32x4) -> f32x4 { a - b }
        fn mul(a: f32x4, b: f32x4) -> f32x4 { a * b }
        fn div(a: f32x4, b: f32x4) -> f32x4 { a / b }
        fn mul_add(a: f32x4, b: f32x4, sum: f32x4) -> f32x4 { a * b + sum }
        fn abs(a: f32x4) -> f32x4 { a.abs() }
        fn max(a: f32x4, b: f32x4) -> f32x4 { a.fast_max(b) }
        fn largest_lane(a: f32x4) -> f32 { a.reduce_max() }
        fn sum_of_lanes(a: f32x4) -> f32 { a.reduce_add() }
        fn low_bits_as_exponent(a: f32x4) -> f32x4 { cast::<i32x4, _>(cast::<_, i32x4>(a) << 23) }
        fn interleave(a: f32x4, b: f32x4) -> [f32x4; 2] { [a.interleave_low(b), a.interleave_high(b)] }
        fn round(a: f32x4) -> i32x4 { a.fast_round_int() }

        fn splat_int(value: i32) -> i32x4 { i32x4::splat(value) }
        fn add_int(a: i32x4, b: i32x4) -> i32x4 { a + b }
        fn sum_of_ints(a: i32x4) -> i32 { a.reduce_add() }
        fn halves(a: i32x4) -> [i32x4; 2] { [a << 16, a & i32x4::splat(!0xffff)] }
        fn nibbles(a: i32x4) -> [i32x4; 2] {
            let low = i32x4::splat(0x0f0f_0f0f);
            [a & low, (a >> 4) & low]
        }

        unsafe fn load_f16(from: *const u8) -> f32x4 { widen_f16(load_upper_halves(from)) }
        unsafe fn load_i8(from: *const u8) -> f32x4 {
            i32x4::from_array(from.cast::<[i8; 4]>().read().map(i32::from)).round_float()
        }
        unsafe fn store_bytes(to: *mut u8, a: i32x4) { to.cast::<[i8; 4]>().write(a.to_array().map(|lane| lane as i8)) }
    }
}

impl ByteDot for Portable {
    type Inputs = i32x4;

    const DOT_ROWS: usize = 4;
    const PEAK: Unit = Unit::WIDENED;

    operations! {
        fn inputs(word: i32x4, _magnitudes: i32x4) -> i32x4 { word }
        fn fastest_dot(sum: i32x4, weights: i32x4, word: i32x4) -> i32x4 { sum + cast::<_, i16x8>(weights).dot(cast(word)) }
        fn dot(sum: i32x4, weights: i32x4, inputs: i32x4) -> i32x4 {
            let (weights, inputs): (i16x8, i16x8) = (cast(weights), cast(inputs));
            let even = |bytes: i16x8| -> i16x8 { (bytes << 8) >> 8 };
            let odd = |bytes: i16x8| -> i16x8 { bytes >> 8 };
            sum + even(weights).dot(even(inputs)) + odd(weights).dot(odd(inputs))
        }
    }
}

/// Four 16-bit values, each in the top of its lane.
#[inline(always)]
unsafe fn load_upper_halves(from: *const u8) -> i32x4 {
    // SAFETY: the caller vouches for eight bytes.
    let halves = unsafe { from.cast::<u64>().read_unaligned() };
    let halves: i16x8 = cast([halves, 0]);
    // Each value fills its lane twice, so the shift is right in either byte order.
    cast::<_, i32x4>(halves.interleave_low(halves)) << 16
}

/// Moves the bits into place and corrects the exponent, with no branch.
#[inline(always)]
fn widen_f16(upper: i32x4) -> f32x4 {
    let (f16_exponent, f32_exponent) = (i32x4::splat(0x7c00_0000), i32x4::splat(0x7f80_0000));
    // The shift copies the sign into three bits, which the mask clears again.
    let moved: i32x4 = (upper >> 3) & i32x4::splat(!0x7000_0000);
    // 2¹¹² is the difference of the two biases. As a multiply, it gets subnormals right too.
    let finite = cast::<_, f32x4>(moved) * f32x4::splat(f32::from_bits((127 + 112) << 23));
    finite | cast::<_, f32x4>((upper & f16_exponent).simd_eq(f16_exponent) & f32_exponent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_widens_exactly() {
        for bits in 0..=u16::MAX {
            let widened = widen_f16(i32x4::splat(i32::from(bits) << 16)).to_array()[0];
            let expected = half::f16::from_bits(bits).to_f32();
            assert!(
                widened.to_bits() == expected.to_bits() || widened.is_nan() && expected.is_nan(),
                "{bits:x}"
            );
        }
    }
}
