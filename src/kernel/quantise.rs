//! ggml's rules for the scale of a block of 32 values.

use half::f16;

use crate::format::BLOCK;

/// 1.5 × 2²³. The floats around it are the integers, and their low bits count them.
pub(super) const UNITS: f32 = 12_582_912.0;

/// A block of weights: each is its level times the scale.
pub(super) struct Quantised {
    pub levels: [i8; BLOCK],
    pub scale: f16,
}

/// Quantises one block, filled up with zeros, to `BITS` bits. As in ggml, the largest value becomes ±127 in 8 bits and -8
/// in 4. Levels are chosen for the scale as stored, so no weight is further off than in ggml.
#[inline(always)]
pub(super) fn weights<const BITS: usize>(values: &[f32]) -> Quantised {
    let mut block = [0.0; BLOCK];
    block[..values.len()].copy_from_slice(values);
    let values = block;
    let magnitude = |value: &f32| value.abs().to_bits();
    let largest = values.iter().map(magnitude).max().unwrap_or(0);
    let (scale, lowest, highest) = if BITS == 4 {
        let extreme = values.iter().find(|value| magnitude(value) == largest).unwrap_or(&0.0);
        (f16::from_f32(extreme / -8.0), -8.0, 7.0)
    } else {
        (f16::from_f32(f32::from_bits(largest) / 127.0), -127.0, 127.0)
    };
    let inverse = if scale.to_f32() == 0.0 { 0.0 } else { scale.to_f32().recip() };
    // This way of rounding vectorises on every CPU.
    let level = |value: f32| ((value * inverse).clamp(lowest, highest) + UNITS).to_bits() as i8;
    Quantised { levels: values.map(level), scale }
}

/// The scale of a block of inputs whose largest magnitude is given, and the factor that gives their levels.
#[inline(always)]
pub(super) fn input_scale(largest: f32) -> (f32, f32) {
    // The floor keeps the factor finite for a block of zeros.
    const SMALLEST: f32 = 1e-30;
    // With two bits spare, the integer loop can multiply it by `UNITS` exactly.
    let scale = f32::from_bits(((largest * (1.0 / 127.0)).to_bits() + 2) & !3);
    (scale, 127.0 / if largest > SMALLEST { largest } else { SMALLEST })
}
