//! What the Criterion benchmarks share.

use std::io::Write;
use std::time::Duration;

use criterion::Criterion;
use ridgewalk::Result;
use ridgewalk::record::Record;
use ridgewalk::report::{self, Destination, Terminal};

/// Short enough that all the cases together take about two minutes. Its flags override this.
pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .nresamples(10_000)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(700))
        .configure_from_args()
}

/// `cargo test` runs a benchmark without `--bench`, and Criterion then tries each case once.
pub fn is_measuring() -> bool {
    let has_flag = |flag: &str| std::env::args().any(|arg| arg == flag);
    has_flag("--bench") && !has_flag("--test")
}

/// Ends as the commands do: with the short report of what `run` samples, and where it is saved.
pub fn report(run: impl FnOnce() -> Result<Record>) -> Result<()> {
    let destination = Destination::new(None)?;
    eprintln!("Sampling those cases in turn with their roofs…\n");
    let record = run()?;
    let saved = destination.save(&record);
    let _ = anstream::stdout().write_all(report::text(&record, Terminal::detect()).as_bytes());
    eprintln!("Saved report.html and its data in {}", saved?.display());
    Ok(())
}
