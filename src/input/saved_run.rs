//! Opens a `run.json`, and makes sure that it can be drawn.

use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;

use super::text::read_text;
use crate::error::{Error, Result};
use crate::record::{
    Command, Contrast, Disturbance, Level, OperatorTime, Point, Record, Roofs, SCHEMA, Scaling,
};
use crate::roofline::Cost;
use crate::units::Bytes;

/// The largest run that can be asked for saves about half of this.
const MAX_FILE: Bytes = Bytes::mib(64);

/// Reads a saved record from a file, or from the `run.json` in a folder.
pub fn read_record(path: &Path) -> Result<Record> {
    let path = if path.is_dir() { path.join("run.json") } else { path.to_owned() };
    read_text(&path, MAX_FILE, "run.json")
        .and_then(|text| parse(&text))
        .map_err(|problem| Error::File { path, problem })
}

fn parse(text: &str) -> std::result::Result<Record, String> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }
    let foreign = |cause| format!("is not a run.json as ridgewalk saves it: {cause}");
    let Version { schema } = serde_json::from_str(text).map_err(foreign)?;
    if schema != SCHEMA {
        return Err(format!(
            "has schema {schema}, but this ridgewalk reads schema {SCHEMA}; upgrade ridgewalk"
        ));
    }
    let record = serde_json::from_str(text).map_err(foreign)?;
    damage(&record).map_or(Ok(record), |part| {
        Err(format!("is damaged: {part} has an impossible figure or index"))
    })
}

/// The first part of a record that no run could have made.
fn damage(record: &Record) -> Option<String> {
    if record.roofs.is_empty() {
        return Some("roofs".into());
    }
    let roofs = record
        .roofs
        .iter()
        .position(|roofs| !sound_roofs(roofs))
        .map(|index| format!("roofs[{index}]"));
    let point = || {
        record
            .points
            .iter()
            .position(|point| !sound_point(record, point))
            .map(|index| format!("points[{index}]"))
    };
    roofs
        .or_else(point)
        .or_else(|| super::saved_placed::damage(record))
        .or_else(|| super::saved_serving::damage(record))
        .or_else(|| (!sound_findings(record)).then(|| "findings".into()))
}

/// Wide enough for any real figure, and narrow enough that no product of a few overflows.
pub(super) fn plausible(figure: f64) -> bool {
    (1e-15..1e24).contains(&figure)
}

fn sound_roofs(roofs: &Roofs) -> bool {
    let memory = roofs.spread.memory_bytes_per_second;
    let peaks = roofs.flops_per_second.values().map(|peak| peak.0);
    let bands = roofs.spread.flops_per_second.values().flat_map(|band| [band.low.0, band.high.0]);
    let ceilings = roofs.ceilings.iter().map(|ceiling| ceiling.level.per_second());
    let mut figures = [roofs.memory_bytes_per_second.0, memory.low.0, memory.high.0]
        .into_iter()
        .chain(peaks)
        .chain(bands)
        .chain(ceilings);
    let was_probed = !roofs.flops_per_second.is_empty() && roofs.threads > 0;
    figures.all(plausible) && (was_probed || !roofs.is_measured())
}

fn sound_point(record: &Record, point: &Point) -> bool {
    let has_roofs = record.roofs.get(point.roofs).is_some_and(|roofs| {
        let slanted = |index: usize| {
            roofs
                .ceilings
                .get(index)
                .is_some_and(|ceiling| matches!(ceiling.level, Level::BytesPerSecond(_)))
        };
        roofs.flops_per_second.contains_key(&point.arithmetic) && point.ceiling.is_none_or(slanted)
    });
    let figures = [
        point.cost.flops.0 as f64,
        point.cost.bytes.0 as f64,
        point.batch as f64,
        point.seconds.0,
        point.efficiency,
    ];
    let fits_command = match record.command {
        Command::Predict | Command::Place => false,
        Command::Serve => super::saved_serving::sound_service(point),
        Command::Attention => sound_attention(point) && point.model.is_none(),
        Command::Decode => sound_step(record, point),
        Command::Sweep | Command::Roofs => point.attention.is_none() && point.model.is_none(),
    };
    let samples = point.samples.iter().chain(&point.roof_samples).map(|sample| sample.0);
    let is_countable = point.shape.is_none() || point.batch <= 1 << 32;
    has_roofs
        && fits_command
        && is_countable
        && figures.into_iter().chain(samples).all(plausible)
        && point.spread >= 0.0
}

fn sound_attention(point: &Point) -> bool {
    point.attention.is_some_and(|step| {
        let parts = step.kv_cache_bytes.0.checked_add(step.score_bytes.0);
        step.layer.validate().and(step.span.validate()).is_ok()
            && point.shape.is_none()
            && step.kv_format == point.format
            && parts.is_some_and(|parts| parts <= point.cost.bytes.0)
            && plausible(step.tokens_per_second)
    })
}

fn sound_step(record: &Record, point: &Point) -> bool {
    let (Some(model), Some(step), Some(roofs)) =
        (record.model_of(point), &point.model, record.roofs.get(point.roofs))
    else {
        return false;
    };
    let or_zero = |figure: f64| figure == 0.0 || plausible(figure);
    let sound_operator = |operator: &OperatorTime| {
        let Cost { flops, bytes } = operator.cost;
        (flops.0 == 0 || bytes.0 > 0)
            && roofs.flops_per_second.contains_key(&operator.arithmetic)
            && flops <= point.cost.flops
            && bytes <= point.cost.bytes
            && [operator.seconds.0, operator.efficiency].into_iter().all(or_zero)
    };
    step.operators.iter().all(sound_operator)
        && step.operators.iter().any(|operator| operator.cost.flops.0 > 0)
        && step.operators.iter().map(|operator| operator.name).all_unique()
        && (point.attention, point.shape, point.ceiling) == (None, None, None)
        && (1..=model.layers).contains(&step.layers_run)
        && step.new_tokens > 0
        && [step.tokens_per_second, step.tokens_per_second_per_sequence].into_iter().all(plausible)
        && step.experts_touched.is_none_or(plausible)
        && step.overhead_seconds.0.abs() < 1e24
}

fn sound_scaling(record: &Record, scaling: &Scaling) -> bool {
    let step = |&index: &usize| record.points.get(index).filter(|point| point.model.is_some());
    scaling.points.iter().map(step).collect::<Option<Vec<_>>>().is_some_and(|points| {
        points.iter().any(|point| point.batch == scaling.paying_batch)
            && points.iter().map(|point| point.roofs).all_equal()
            && plausible(scaling.gain)
    })
}

fn sound_contrast(record: &Record, contrast: &Contrast) -> bool {
    let roofs_of = |index: usize| {
        record.points.get(index).filter(|point| point.attention.is_some()).map(|point| point.roofs)
    };
    contrast.base != contrast.point
        && roofs_of(contrast.base).is_some_and(|roofs| roofs_of(contrast.point) == Some(roofs))
        && [contrast.intensity_ratio, contrast.speed_up].into_iter().all(plausible)
}

fn sound_findings(record: &Record) -> bool {
    let (findings, roofs, points) = (&record.findings, record.roofs.len(), record.points.len());
    let refers_within = |disturbance: &Disturbance| match *disturbance {
        Disturbance::SlowRounds { roofs: index, .. }
        | Disturbance::PaceFell { roofs: index, .. }
        | Disturbance::TooManyThreads { roofs: index, .. }
        | Disturbance::Contended { roofs: index, .. }
        | Disturbance::Scatter { roofs: index, .. } => index < roofs,
        Disturbance::Preempted { roofs: index, points: ref preempted, .. } => {
            index < roofs && preempted.iter().all(|&point| point < points + record.placed.len())
        }
        Disturbance::AboveRoof { point, .. } => point < points,
        Disturbance::SmallPool { .. } => true,
    };
    findings.disturbances.iter().all(refers_within)
        && findings.scaling.iter().all(|scaling| sound_scaling(record, scaling))
        && findings.contrasts.iter().all(|contrast| sound_contrast(record, contrast))
        && findings
            .speed_ups
            .iter()
            .all(|speed_up| speed_up.point < points && plausible(speed_up.over_matvec))
        && findings.batching.iter().all(|batching| {
            let mut figures = [batching.top_gain, batching.predicted_knee, batching.measured_knee]
                .into_iter()
                .flatten();
            batching.roofs < roofs && figures.all(plausible)
        })
}
