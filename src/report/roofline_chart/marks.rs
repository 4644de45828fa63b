//! The series of one panel, and the words that point at them.

use super::spot;
use crate::format::Format;
use crate::record::Point;
use crate::report::chart::{self, Annotation, Hue, Mark, Marker, Spot};
use crate::report::series::{Group, Role, Series};
use crate::report::words;

/// A longer series numbers only its ends and the powers of two.
const FULLY_NUMBERED: usize = 12;

/// Formats lie on top of each other along the memory roof, where only two rows of numbers fit.
const NUMBERED_FORMATS: usize = 2;

pub fn position(point: &Point) -> Spot {
    spot(point.cost.intensity(), point.flop_rate())
}

pub fn series(group: &Group) -> Vec<chart::Series> {
    let leading = group.leading().len();
    let described = group.series.iter().enumerate().map(|(index, series)| {
        let is_inner = leading > NUMBERED_FORMATS && (1..leading - 1).contains(&index);
        let mark = |point: &Point| Mark {
            at: position(point),
            label: is_numbered(series, point, is_inner).then(|| point.batch.to_string()),
            detail: detail(&format!("{}, batch {}", series.name(), point.batch), point),
        };
        styled(series, series.points().map(mark).collect())
    });
    described.collect()
}

/// A path through `marks`, with the marker of the series' kernel and the hue of its format.
pub fn styled(series: &Series, marks: Vec<Mark>) -> chart::Series {
    chart::Series {
        kind: series.kernel(),
        marker: marker(series.role),
        variant: series.format.to_string(),
        hue: hue(series.format),
        marks,
        is_path: true,
    }
}

fn is_numbered(series: &Series, point: &Point, top_only: bool) -> bool {
    let is_top = point.batch == series.top().batch;
    let is_round = point.batch == series.first().batch || point.batch.is_power_of_two();
    let has_path = series.role != Role::Control && point.shape.is_some();
    has_path && (is_top || !top_only && (is_round || series.entries.len() <= FULLY_NUMBERED))
}

pub fn detail(name: &str, point: &Point) -> String {
    format!(
        "{name}: {} at {}, {} of its {} roof",
        point.flop_rate(),
        point.cost.intensity(),
        words::percent(point.efficiency),
        point.bound,
    )
}

fn marker(role: Role) -> Marker {
    match role {
        Role::Matmul | Role::Flash => Marker::Dot,
        Role::Control | Role::Paged => Marker::Ring,
        Role::Library => Marker::Square,
        Role::Naive => Marker::Triangle,
        Role::Other => Marker::Diamond,
    }
}

fn hue(format: Format) -> Hue {
    match format {
        Format::F32 => Hue::Blue,
        Format::F16 => Hue::Vermilion,
        Format::Bf16 => Hue::Green,
        Format::Q8_0 => Hue::Purple,
        Format::Q4_0 => Hue::Orange,
    }
}

/// Names the same two ends as the verdict, then the control or the landmark.
pub fn annotations(group: &Group) -> Vec<Annotation> {
    let Some(lead) = group.series.first() else { return vec![] };
    let with_figures = |point: &Point, text: &str, above| Annotation {
        at: position(point),
        text: text.into(),
        figures: Some(format!("{} in {}", point.flop_rate(), point.format)),
        above,
    };
    let control = group.controls().next().map(|series| Annotation {
        at: position(series.first()),
        text: if series.stays_put() { "matvec, any batch" } else { "matvec" }.into(),
        figures: None,
        above: false,
    });
    let landmark = Some(lead.first()).filter(|point| point.shape.is_none());
    let annotations = [
        lead.decode().map(|point| with_figures(point, "decode, batch 1", true)),
        lead.prefill().map(|point| with_figures(point, "prefill or a large batch", false)),
        control,
        landmark.map(|point| with_figures(point, &lead.kernel(), false)),
    ];
    annotations.into_iter().flatten().collect()
}
