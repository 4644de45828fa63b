//! Real LLM decode and prefill kernels on a measured roofline.
//!
//! [`experiment`] measures and returns a [`record`], which [`report`] draws. [`kernel`] has the matrix
//! products and attention on their own, on the threads of a [`machine`].

mod analysis;
mod engine;
mod error;
pub mod experiment;
pub mod format;
pub mod input;
pub mod kernel;
pub mod machine;
mod measure;
pub mod model;
pub mod record;
pub mod report;
pub mod roofline;
mod statistics;
pub mod units;

pub use ndarray;

pub use crate::error::{Error, Result};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
