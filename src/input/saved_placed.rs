//! Makes sure that the predicted or imported points of a saved run can be drawn.

use super::saved_run::plausible;
use crate::record::{Command, PlacedPoint, PlacedStep, Record, Source};

/// The first such point that no run could have made.
pub(super) fn damage(record: &Record) -> Option<String> {
    if record.command.places_points() && record.placed.is_empty() {
        return Some("points".into());
    }
    let index = record.placed.iter().position(|point| !sound_point(record, point))?;
    Some(format!("points[{index}]"))
}

fn sound_point(record: &Record, point: &PlacedPoint) -> bool {
    // Someone else's kernel may only move bytes.
    let least_flops = (record.command == Command::Place).into();
    let counts = [point.cost.flops.0.max(least_flops) as f64, point.cost.bytes.0 as f64];
    let figures =
        [point.seconds.map(|seconds| seconds.0), point.efficiency, point.batch.map(|n| n as f64)];
    point.roofs < record.roofs.len()
        && matches!(
            (record.command, point.source),
            (Command::Predict, Source::Predicted)
                | (Command::Place, Source::Imported | Source::Measured)
        )
        && counts.into_iter().chain(figures.into_iter().flatten()).all(plausible)
        && point.step.as_ref().is_none_or(sound_step)
        && (record.command != Command::Predict || sound_prediction(record, point))
        && (record.command != Command::Place || sound_import(point))
}

fn sound_import(point: &PlacedPoint) -> bool {
    point.seconds.is_some()
        && point.import.as_ref().is_some_and(|import| import.headroom.is_none_or(plausible))
}

fn sound_prediction(record: &Record, point: &PlacedPoint) -> bool {
    let memory = record.roofs[point.roofs].profile.as_ref().map(|profile| profile.memory_bytes);
    let (Some(forecast), Some(step), Some(memory)) = (point.forecast, &point.step, memory) else {
        return false;
    };
    let range = forecast.tokens_per_second_range;
    let figures = [
        forecast.ridge.map(|ridge| ridge.0),
        forecast.overhead_seconds.map(|seconds| seconds.0),
        forecast.gain_from_double_bandwidth,
        forecast.gain_from_double_compute,
        range.map(|range| range.low),
        range.map(|range| range.high),
    ];
    figures.into_iter().flatten().all(plausible)
        && point.batch.is_some()
        && forecast.fits == (forecast.footprint_bytes <= memory)
        && point.seconds.is_some() == step.tokens_per_second.is_some()
        && (forecast.fits || point.seconds.is_none())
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
