//! Makes sure that the predicted or imported points of a saved run can be drawn.

use super::saved_run::plausible;
use crate::record::{PlacedPoint, PlacedStep, Record, Source};

/// The first such point that no run could have made.
pub(super) fn damage(record: &Record) -> Option<String> {
    if record.command.places_points() && record.placed.is_empty() {
        return Some("points".into());
    }
    let index = record.placed.iter().position(|point| !sound_point(record, point))?;
    Some(format!("points[{index}]"))
}

fn sound_point(record: &Record, point: &PlacedPoint) -> bool {
    let counts = [point.cost.flops.0 as f64, point.cost.bytes.0 as f64];
    let figures =
        [point.seconds.map(|seconds| seconds.0), point.efficiency, point.batch.map(|n| n as f64)];
    point.roofs < record.roofs.len()
        && matches!(point.source, Source::Predicted | Source::Imported)
        && counts.into_iter().chain(figures.into_iter().flatten()).all(plausible)
        && point.step.as_ref().is_none_or(sound_step)
}

fn sound_step(step: &PlacedStep) -> bool {
    let speeds = [
        step.tokens_per_second,
        step.tokens_per_second_per_sequence,
        step.ceiling_tokens_per_second,
    ];
    let mut times = step.operators.iter().filter_map(|operator| operator.seconds);
    speeds.into_iter().flatten().all(plausible)
        && step.new_tokens > 0
        && step.weight_bytes.0.checked_add(step.kv_cache_bytes.0).is_some()
        && times.all(|seconds| seconds.0 == 0.0 || plausible(seconds.0))
}
