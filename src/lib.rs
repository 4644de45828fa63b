//! Real LLM decode and prefill kernels on a measured roofline.

pub mod format;
pub mod record;
pub mod report;
pub mod roofline;
pub mod units;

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
