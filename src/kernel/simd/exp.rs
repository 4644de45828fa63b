//! The exponential, for the softmax and the activations.

use super::Simd;

/// `2^x` for `x ≤ 127`, within 4 parts in a million, and exactly 0 from -127 down.
#[inline(always)]
pub(crate) fn exp2<S: Simd>(simd: S, x: S::F) -> S::F {
    use std::f32::consts::LN_2;
    // Adding 1.5 × 2²³ rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
    let shift = simd.splat(12_582_912.0 + 127.0);
    let x = simd.max(simd.splat(-127.0), x);
    let whole = simd.add(x, shift);
    let fraction = simd.sub(x, simd.sub(whole, shift));
    // Taylor's series of e^(fraction · ln 2), by Horner's rule.
    const TERMS: [f32; 6] = {
        let (mut terms, mut power) = ([1.0; 6], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] * LN_2 / power as f32;
            power += 1;
        }
        terms
    };
    let mut series = simd.splat(TERMS[5]);
    unrolled!(step in 5 => {
        series = simd.mul_add(series, fraction, simd.splat(TERMS[4 - step]));
    });
    simd.mul(series, simd.low_bits_as_exponent(whole))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::simd::portable::Portable;

    #[test]
    fn exp2_is_close_over_its_range_and_zero_below() {
        let ours = |x: f32| exp2(Portable, Portable.splat(x)).to_array()[0];
        for x in (-12_500..12_500).map(|step| step as f32 * -0.01) {
            assert!((f64::from(ours(x)) / f64::from(x).exp2() - 1.0).abs() < 4e-6, "{x}");
        }
        assert_eq!([0.0, -127.0, -1e30, f32::NEG_INFINITY].map(ours), [1.0, 0.0, 0.0, 0.0]);
    }
}
