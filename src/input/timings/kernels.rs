//! A row of the user's own counts and time.

use super::rows::Row;
use super::{MAX_THREADS, Problem, SECONDS};
use crate::format::{Encoding, Format};
use crate::roofline::Cost;
use crate::units::{Bytes, Flops, Seconds};

pub const COLUMNS: [&str; 4] = ["name", "flops", "bytes", "seconds"];
pub const NEEDED: &str = "a CSV of kernels starts with the line name,flops,bytes,seconds";
/// Within a u64.
const MAX_COUNT: f64 = 1e19;
/// A thousand times the fastest machines' operations, or bytes, in a second.
const MAX_RATE: f64 = 1e21;

/// One run of any kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelTiming {
    /// Where it is in its file, such as `line 3`.
    pub place: String,
    pub name: String,
    pub cost: Cost,
    pub seconds: Seconds,
    /// What it multiplies. Integers are `q8_0`.
    pub operands: Encoding,
    pub threads: Option<usize>,
}

pub fn timing(row: &Row) -> Result<KernelTiming, Problem> {
    let name = row.text("name").ok_or_else(|| row.fault("name", "is missing; fill it in"))?;
    let count = |column, least| {
        let count = row.number(column, least..=MAX_COUNT)?;
        // A mean may have a fraction, but a small one is far more likely to be in other units.
        let is_sound = count.fract() == 0.0 || count >= 1e4;
        let why = "is not a whole number; give the count itself, not millions or billions";
        is_sound.then_some(count.round()).ok_or_else(|| row.fault(column, why))
    };
    let (flops, bytes) = (count("flops", 0.0)?, count("bytes", 1.0)?);
    let seconds = row.number("seconds", SECONDS)?;
    if flops.max(bytes) / seconds > MAX_RATE {
        return Err(row.fault("seconds", "is far too short for that work; check the units"));
    }
    let operands = match &*row.text("arithmetic").unwrap_or("f32").to_lowercase() {
        "int8" => Format::Q8_0.into(),
        "fp8" => Encoding::Fp8,
        other => other.parse().map(Encoding::Format).map_err(|_| {
            row.fault("arithmetic", "has no roof; choose from f32, f16, bf16, fp8 and int8")
        })?,
    };
    Ok(KernelTiming {
        place: row.place.clone(),
        name: name.to_owned(),
        cost: Cost { flops: Flops(flops as u64), bytes: Bytes(bytes as u64) },
        seconds: Seconds(seconds),
        operands,
        threads: row.optional_count("threads", 1..=MAX_THREADS)?,
    })
}
