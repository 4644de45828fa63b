//! A sweep on the roofline, and against the batch beside what the roofs predict.

use itertools::{Itertools, chain};

use crate::record::Point;
use crate::report::batching::charts::{self, Line};
use crate::report::chart::{self, Annotation, Chart, Mark};
use crate::report::figures::Work;
use crate::report::roofline_chart::{self, Plotted, View, position, styled};
use crate::report::series::{Group, Role, Series};
use crate::report::words;
use crate::units::Seconds;

/// A longer series numbers only its ends and the powers of two.
const FULLY_NUMBERED: usize = 12;

/// Formats lie on top of each other along the memory roof, where only two rows of numbers fit.
const NUMBERED_FORMATS: usize = 2;

pub fn all<'a>(title: &str, groups: &[Group<'a>]) -> Vec<Chart> {
    let roofline = roofline_chart::measured(title, groups, |group| View {
        series: series(group),
        annotations: annotations(group),
        ..View::of(group)
    });
    let roofline = Chart { note: Some("Numbers are batch sizes.".into()), ..roofline };
    let lines = |group: &Group<'a>| group.series.iter().map(|series| line(group, series)).collect();
    chain!([roofline], charts::describe(groups, lines, "batch (rows of X)", "rows")).collect()
}

fn series(group: &Group) -> Vec<chart::Series> {
    let leading = group.leading().len();
    let described = group.series.iter().enumerate().map(|(index, series)| {
        let is_inner = leading > NUMBERED_FORMATS && (1..leading - 1).contains(&index);
        let mark = |point: &Point| Mark {
            label: is_numbered(series, point, is_inner)
                .then(|| words::flagged(point.preempted, point.batch)),
            ..Plotted::new(Work::of(point, group.roofs), Some(point.batch)).mark(&format!(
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
    let is_few =
        !point.extra && series.points().filter(|it| !it.extra).nth(FULLY_NUMBERED).is_none();
    series.role != Role::Control && (is_top || !top_only && (is_round || is_few))
}

/// Names the two ends of the leading series, and the control.
fn annotations(group: &Group) -> Vec<Annotation> {
    let Some(lead) = group.series.first() else { return vec![] };
    let with_figures = |point: &Point, text: &str, above| Annotation {
        at: position(point),
        text: text.into(),
        figures: Some(format!("{} in {}", point.flop_rate(), point.format)),
        above,
    };
    let control = group.series.iter().find(|series| series.role == Role::Control);
    let control = control.map(|series| Annotation {
        at: position(series.first()),
        text: if series.stays_put() { "matvec, any batch" } else { "matvec" }.into(),
        figures: None,
        above: false,
    });
    let annotations = [
        lead.decode().map(|point| with_figures(point, "decode, batch 1", true)),
        lead.prefill().map(|point| with_figures(point, "prefill or a large batch", false)),
        control,
    ];
    annotations.into_iter().flatten().collect()
}

fn line<'a>(group: &Group, series: &Series<'a>) -> Line<'a> {
    let &Point { arithmetic, ceiling, cost, batch, .. } = series.first();
    let roofline = group.roofs.roofline(arithmetic, ceiling);
    let ours = series.points().filter(|_| series.role == Role::Matmul);
    let mut predicted =
        ours.map(|point| (point.batch as f64, roofline.least_time(point.cost))).collect_vec();
    let knee = group.batching_of(series).and_then(|found| found.predicted_knee);
    let knee = knee.filter(|knee| (batch as f64..series.top().batch as f64).contains(knee));
    // The curve bends where the arithmetic takes as long as the traffic.
    let per_row: Seconds = cost.flops / roofline.peak * (batch as f64).recip();
    predicted.extend(knee.map(|knee| (knee, per_row * knee)));
    predicted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let name = |knee| format!("{} at the ridge: {}", series.format, words::two_digits(knee));
    Line {
        style: styled(series, vec![]),
        points: series.points().collect(),
        predicted,
        knee: knee.map(|knee| (knee, name(knee))),
    }
}
