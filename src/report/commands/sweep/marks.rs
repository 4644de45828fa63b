//! The series of one panel, and the words that point at them.

use crate::record::Point;
use crate::report::chart::{self, Annotation, Mark};
use crate::report::roofline_chart::{Work, position, styled};
use crate::report::series::{Group, Role, Series};

/// A longer series numbers only its ends and the powers of two.
const FULLY_NUMBERED: usize = 12;

/// Formats lie on top of each other along the memory roof, where only two rows of numbers fit.
const NUMBERED_FORMATS: usize = 2;

pub fn series(group: &Group) -> Vec<chart::Series> {
    let leading = group.leading().len();
    let described = group.series.iter().enumerate().map(|(index, series)| {
        let is_inner = leading > NUMBERED_FORMATS && (1..leading - 1).contains(&index);
        let mark = |point: &Point| Mark {
            label: is_numbered(series, point, is_inner).then(|| point.batch.to_string()),
            ..Work::of(point, group.roofs).mark(&format!(
                "{}, batch {}",
                series.name(),
                point.batch
            ))
        };
        styled(series, series.points().map(mark).collect())
    });
    described.collect()
}

fn is_numbered(series: &Series, point: &Point, top_only: bool) -> bool {
    let is_top = point.batch == series.top().batch;
    let is_round = point.batch == series.first().batch || point.batch.is_power_of_two();
    let has_path = series.role != Role::Control && point.shape.is_some();
    has_path && (is_top || !top_only && (is_round || series.entries.len() <= FULLY_NUMBERED))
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
