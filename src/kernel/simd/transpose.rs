//! Transposes a square of as many vectors as they have lanes.

use super::{MAX_LANES, Simd};

/// Transposes each 4×4 within its quad of lanes, which is cheap, and then the square of quads.
#[inline(always)]
pub(crate) fn transposed<S: Simd>(simd: S, mut rows: [S::F; MAX_LANES]) -> [S::F; MAX_LANES] {
    unrolled!(quad in S::LANES / 4 => {
        let four = &mut rows[4 * quad..][..4];
        let ([a, b], [c, d]) = (simd.interleave(four[0], four[2]), simd.interleave(four[1], four[3]));
        let ([a, c], [b, d]) = (simd.interleave(a, c), simd.interleave(b, d));
        four.copy_from_slice(&[simd.pin(a), simd.pin(c), simd.pin(b), simd.pin(d)]);
    });
    unrolled!(_shuffle in (S::LANES / 4).ilog2() as usize => {
        let before = rows;
        unrolled!(pair in S::LANES / 2 => {
            let first = pair / 4 * 8 + pair % 4;
            let [even, odd] = simd.deal_quads(before[first], before[first + 4]);
            (rows[pair], rows[pair + S::LANES / 2]) = (simd.pin(even), simd.pin(odd));
        });
    });
    rows
}
