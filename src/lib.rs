//! Real LLM decode and prefill kernels on a measured roofline.
//!
//! [`experiment`] measures and returns a [`record`], which [`report`] draws. [`kernel`] has the matrix
//! products and attention on their own, on the threads of a [`machine`].
//!
//! This measures the roofs, and puts a closure of your own under them:
//!
//! ```
//! use ridgewalk::experiment::{CustomKernel, Settings, custom};
//! use ridgewalk::units::{Bytes, Flops};
//! use ridgewalk::{machine::Machine, report, roofline::Cost};
//!
//! let x = vec![1.0_f32; 1 << 26];
//! let cost = Cost { flops: Flops(1 << 26), bytes: Bytes(4 << 26) };
//! let sum = CustomKernel::new("sum", cost, || x.iter().sum::<f32>());
//! let machine = Machine::detect();
//! let settings = Settings { threads: vec![1], quick: true, ..Settings::for_machine(&machine) };
//! let record = custom(&mut [sum], &machine, &settings, &|_| ())?;
//! println!("{}", report::text(&record, report::Terminal::detect()));
//! assert!(report::svg(&record).contains(">sum<"));
//! # Ok::<(), ridgewalk::Error>(())
//! ```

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
