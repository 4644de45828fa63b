//! What the Criterion benchmarks share.

use std::time::Duration;

use criterion::Criterion;

/// Short enough that all the cases together take about two minutes. Its flags override this.
pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .nresamples(10_000)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(700))
        .configure_from_args()
}
