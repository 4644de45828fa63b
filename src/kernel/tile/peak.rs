//! The loop of the compute roofs: multiply-adds and nothing else.

use std::hint::black_box;

use super::MAX_ROWS;
use crate::kernel::simd::{MAX_VECTORS, Simd, Unit};

/// What a run of a peak's loop did.
pub(crate) struct Peak {
    /// The products that it is credited with.
    pub products: usize,
    /// Its sums, added up. Every product is 1, so until they overflow this is the true count.
    #[cfg_attr(not(test), expect(dead_code))]
    pub total: f64,
}

/// Runs `multiply_add` on as many independent sums as a float tile has, so that no latency shows. Its
/// operands are hidden from the compiler, so that no product is hoisted out of the loop or shared.
/// `lanes_of` adds up the lanes of a sum.
#[inline(always)]
pub(super) fn saturate<S: Simd>(
    simd: S,
    turns: usize,
    Unit { one, per_lane }: Unit,
    multiply_add: impl Fn(S::I, S::I, S::I) -> S::I,
    lanes_of: impl Fn(S::I) -> f64,
) -> Peak {
    let (weights, mut input) = black_box((simd.splat_int(one), simd.splat_int(one)));
    let mut sums = [[simd.splat_int(0); MAX_VECTORS]; MAX_ROWS];
    for _ in 0..turns {
        unrolled!(row in S::ROWS => {
            unrolled!(vector in S::VECTORS => {
                let sum = multiply_add(sums[row][vector], weights, simd.conceal(&mut input));
                sums[row][vector] = simd.pin_int(sum);
            });
        });
    }
    let mut total = 0.0;
    unrolled!(row in S::ROWS => {
        unrolled!(vector in S::VECTORS => { total += lanes_of(simd.pin_int(sums[row][vector])); });
    });
    Peak { products: turns * S::ROWS * S::PANEL * per_lane, total: black_box(total) }
}
