//! Step times against the batch, which `sweep` and `decode` report alike.

mod answer;
pub mod charts;
mod free_batch;
pub mod tables;

pub use self::answer::{free_batch, free_batch_in_full};
pub use self::free_batch::FreeBatch;
use super::figures::{self, PreciseTime};
use super::words;
use crate::record::{Batching, Point, Roofs};
use crate::units::three_digits;

/// One series, by rising batch. Never empty.
pub struct Curve<'a> {
    /// Such as `matmul f32`.
    pub name: String,
    /// What sets it apart in a sentence, such as `in f32` or `at context 4096`.
    pub setting: String,
    pub roofs: &'a Roofs,
    pub points: Vec<&'a Point>,
    /// `None` for a series that is only there to be compared with.
    pub free: Option<FreeBatch>,
    /// Other batches that the answer quotes.
    pub quoted: Vec<usize>,
}

impl<'a> Curve<'a> {
    pub fn first(&self) -> &'a Point {
        self.points[0]
    }

    pub fn at(&self, batch: usize) -> Option<&'a Point> {
        let index = self.points.binary_search_by_key(&batch, |point| point.batch).ok()?;
        Some(self.points[index])
    }

    /// The next that ran.
    pub fn after(&self, batch: usize) -> Option<&'a Point> {
        self.points.iter().copied().find(|point| point.batch > batch)
    }

    /// Up to this batch its steps are within the limit of a free one, however noisy they are.
    fn last_within_limit(&self) -> Option<usize> {
        let single = self.at(1)?;
        let within = self.points.iter().take_while(|point| is_within_limit(point, single));
        within.last().map(|point| point.batch)
    }

    fn throughput_unit(&self) -> &'static str {
        if self.first().model.is_some() { "tokens/s" } else { "GFLOP/s" }
    }

    /// Its steps, with enough digits that rounding moves none across the limit of a free batch.
    fn steps(&self) -> StepTimes<'a> {
        const MOST_EXTRA_DIGITS: usize = 4;
        let with = |extra_digits| StepTimes { single: self.at(1), extra_digits };
        let is_faithful = |steps: &StepTimes| self.points.iter().all(|it| steps.is_faithful(it));
        (0..MOST_EXTRA_DIGITS).map(with).find(is_faithful).unwrap_or(with(MOST_EXTRA_DIGITS))
    }
}

fn is_within_limit(point: &Point, single: &Point) -> bool {
    point.seconds / single.seconds <= Batching::FREE
}

/// In its curve's unit.
fn throughput(point: &Point) -> f64 {
    point.model.as_ref().map_or(point.flop_rate().0 / 1e9, |step| step.tokens_per_second)
}

/// The throughput at `to` over that at `from`.
pub fn gain(from: &Point, to: &Point) -> String {
    figures::times(throughput(to), throughput(from))
}

/// Prints the steps of one curve.
#[derive(Clone, Copy)]
struct StepTimes<'a> {
    /// Batch 1.
    single: Option<&'a Point>,
    extra_digits: usize,
}

impl StepTimes<'_> {
    fn time(self, point: &Point) -> PreciseTime {
        PreciseTime { time: point.seconds, extra_digits: self.extra_digits }
    }

    fn step(self, point: &Point) -> String {
        words::marked(point, self.time(point))
    }

    fn ratio(self, point: &Point) -> Option<f64> {
        Some(figures::ratio(self.time(point), self.time(self.single?)))
    }

    fn digits(self, ratio: f64) -> String {
        if ratio < 2.0 { format!("{ratio:.*}", 2 + self.extra_digits) } else { three_digits(ratio) }
    }

    /// Its time over that of batch 1.
    fn slowdown(self, point: &Point) -> Option<String> {
        Some(self.digits(self.ratio(point)?) + "×")
    }

    fn is_faithful(self, point: &Point) -> bool {
        self.single.zip(self.ratio(point)).is_none_or(|(single, ratio)| {
            let printed = self.digits(ratio).parse().unwrap_or(ratio);
            let is_free = is_within_limit(point, single);
            [ratio, printed].iter().all(|&shown| (shown <= Batching::FREE) == is_free)
        })
    }
}
