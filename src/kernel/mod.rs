//! Matrix products on the CPU's own instructions, behind a safe API that takes ndarray views.
//!
//! From the inside out: `simd` wraps each instruction set, `tile` holds the two inner loops,
//! `matmul` cuts a product up for caches and threads, and [`Weights`] is the door.

#[allow(unsafe_code)]
pub(crate) mod baseline;
mod isa;
#[allow(unsafe_code)]
mod matmul;
mod quantise;
pub(crate) mod reference;
#[allow(unsafe_code)]
mod simd;
#[allow(unsafe_code)]
mod stream;
#[cfg(test)]
mod tests;
#[allow(unsafe_code)]
mod tile;
mod weights;

pub use self::isa::{DotProducts, Isa, Kernels};
pub(crate) use self::stream::{READ_GRAIN, ReadPattern};
pub(crate) use self::weights::Layout;
pub use self::weights::Weights;
