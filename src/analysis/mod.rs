//! From a record's points to its findings. Every ratio is paired: both times come from one round.

mod acceptance;
mod batching;
mod contrast;
mod disturbance;
mod held;
mod policies;
mod prediction;
mod revision;
mod scaling;
mod share;
mod speculation;
#[cfg(test)]
mod tests;

pub(crate) use self::held::{Step, hold_kernel};
pub(crate) use self::prediction::predict;
#[allow(unused_imports)]
pub(crate) use self::revision::revised;
pub(crate) use self::share::hold_point;
use crate::record::{Point, Record, Round};
use crate::statistics::median;

/// Adds what the points show to the findings that the experiment made itself.
pub(crate) fn conclude(record: &mut Record) {
    record.findings.revision = Default::default();
    record.findings.batching = batching::of_each_series(record);
    record.findings.speed_ups = batching::speed_ups(record);
    record.findings.contrasts = contrast::find(record);
    record.findings.scaling = scaling::of_each_series(record);
    record.findings.speculation = speculation::of_each_series(record);
    record.findings.policies = policies::contrasts(record);
    let disturbances = disturbance::find(record);
    record.findings.disturbances.extend(disturbances);
}

/// How many times longer a step of `point` takes than one of `base`, under the same roofs.
fn time_ratio(record: &Record, point: &Point, base: &Point) -> f64 {
    let pairs = point.samples.iter().zip(&base.samples);
    median(
        Round::steady_only(&record.roofs[point.roofs].rounds, pairs)
            .map(|(&time, &base)| time / base),
    )
}
