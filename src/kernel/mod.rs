//! Matrix products and attention on the CPU's own instructions, behind a safe API that takes ndarray views.
//!
//! From the inside out: `simd` wraps each instruction set, `tile` holds the two inner loops,
//! `matmul` cuts a product up for caches and threads, and [`Weights`] is the door.
//! `attention` runs the same tiles over the pages of a [`KvCache`].

/// A `for` loop over `0..steps` that is always unrolled. Left to itself the compiler keeps some of
/// these loops, and then their sums live in memory, at a third of the speed.
macro_rules! unrolled {
    ($step:ident in $steps:expr => $body:block) => {
        unrolled!(@each $step $steps, $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@each $step:ident $steps:expr, $body:block $($index:literal)+) => {
        const { assert!($steps <= [$($index),+].len()) };
        $(if const { $index < $steps } {
            let $step: usize = std::convert::identity($index);
            $body
        })+
    };
}

#[allow(unsafe_code)]
mod attention;
#[allow(unsafe_code)]
pub(crate) mod baseline;
#[allow(unsafe_code)]
mod elementwise;
mod isa;
#[allow(unsafe_code)]
mod matmul;
mod quantise;
#[allow(unsafe_code)]
mod race;
pub(crate) mod reference;
#[allow(unsafe_code)]
mod simd;
#[allow(unsafe_code)]
mod stream;
#[cfg(test)]
pub(crate) mod tests;
#[allow(unsafe_code)]
mod tile;
mod trial;
#[allow(unsafe_code)]
mod weights;

pub(crate) use self::attention::{AttentionPlan, PageLayout, Slot};
pub use self::attention::{Fusion, KvCache, Sequence};
pub(crate) use self::elementwise::{Elementwise, NormWeights};
pub use self::isa::{DotProducts, Isa, Kernels};
pub(crate) use self::matmul::Sums;
pub(crate) use self::stream::READ_GRAIN;
pub(crate) use self::trial::{Trial, TrialData};
pub(crate) use self::weights::Layout;
pub use self::weights::Weights;
