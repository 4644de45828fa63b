//! From a record's points to its findings. Every ratio is of times and roofs that the record shows.

mod acceptance;
mod batching;
mod contrast;
mod disturbance;
mod doubt;
mod free_batch;
mod held;
mod limit;
mod noise;
mod policies;
mod prediction;
mod revision;
mod scaling;
mod series;
mod share;
mod speculation;
#[cfg(test)]
mod tests;

pub(crate) use self::doubt::{Gap, gap_after_a_free_batch, gap_in_a_range, points_in_doubt};
pub(crate) use self::held::{Step, hold_kernel};
pub(crate) use self::noise::is_comparable;
pub(crate) use self::prediction::predict;
pub(crate) use self::revision::revised;
pub(crate) use self::share::hold_point;
use crate::record::{Disturbance, Record};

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
    // Only the experiment knows its pools.
    record.findings.disturbances.retain(|it| matches!(it, Disturbance::SmallPool { .. }));
    record.findings.disturbances.extend(disturbances);
}
