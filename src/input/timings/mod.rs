//! Other people's measurements: the output of llama.cpp's benchmarks, or a CSV of any kernels.

mod kernels;
mod llama;
mod number;
mod rows;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::Path;

use itertools::Itertools;

pub use self::kernels::KernelTiming;
pub use self::llama::{EngineTest, Offload, Setting, Work};
use self::rows::Row;
use super::text::read_text;
use crate::error::{Error, Result};
use crate::units::Bytes;

/// What is wrong with a file, worded to follow its name.
type Problem = String;

/// `llama-bench` writes about a kilobyte for each row.
const MAX_FILE: Bytes = Bytes::mib(16);
const MAX_ROWS: usize = 2000;
const MAX_THREADS: usize = 1 << 16;
const SECONDS: RangeInclusive<f64> = 1e-12..=1e7;
const BENCH_COLUMNS: [&str; 4] = ["n_prompt", "n_gen", "avg_ns", "model_size"];

/// The measurements in one file. Get them from [`read_timings`].
#[derive(Clone, Debug, PartialEq)]
pub struct Timings(pub(crate) Measurements);

/// Neither list is empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Measurements {
    Kernels(Vec<KernelTiming>),
    Engine(Vec<EngineTest>),
}

/// Reads `llama-bench` output (JSON, JSONL or CSV), `llama-batched-bench` JSONL, or a CSV of
/// `name, flops, bytes, seconds`. The contents tell which it is.
pub fn read_timings(path: &Path) -> Result<Timings> {
    let measurements = read_text(path, MAX_FILE, "file of timings").and_then(|text| parse(&text));
    measurements.map(Timings).map_err(|problem| Error::File { path: path.to_owned(), problem })
}

fn parse(text: &str) -> std::result::Result<Measurements, Problem> {
    let mut rows = rows::json(text)?;
    if rows.is_empty() {
        let known = [kernels::COLUMNS, BENCH_COLUMNS].concat();
        rows = rows::table(text, &known).ok_or_else(|| unknown_kind(text))??;
    }
    let first = rows.first().ok_or("has a header, but no row under it")?;
    if first.has("n_gen") || first.has("t_tg") {
        let tests = |row: &Row| match row.has("t_tg") {
            true => llama::batched_bench(row),
            false => llama::bench(row).map(|test| vec![test]),
        };
        rows.iter().map(tests).flatten_ok().try_collect().map(Measurements::Engine)
    } else if first.has("schema") {
        Err("is a saved run, which `ridgewalk report` draws, and --device takes".into())
    } else if let Some(column) = kernels::COLUMNS.iter().find(|column| !first.has(column)) {
        Err(format!("has no column called {column}; {}", kernels::NEEDED))
    } else {
        rows.iter().map(kernels::timing).try_collect().map(Measurements::Kernels)
    }
}

fn unknown_kind(text: &str) -> Problem {
    if text.contains("S_TG t/s") {
        "is the table of llama-batched-bench; run it again with --output-format jsonl".into()
    } else if text.contains("t/s |") {
        "is the table of llama-bench, which leaves out too much; run it again with -o json".into()
    } else {
        format!("has no header, and no test from llama.cpp's benchmarks; {}", kernels::NEEDED)
    }
}
