//! A sweep against the batch, beside what the roofs predict.

use itertools::Itertools;

use crate::record::Point;
use crate::report::batch_charts::{self, Ladder};
use crate::report::chart::Chart;
use crate::report::roofline_chart::styled;
use crate::report::series::{Group, Role, Series};
use crate::report::words;
use crate::units::Seconds;

pub fn charts(groups: &[Group]) -> Vec<Chart> {
    let panels = groups.iter().map(|group| {
        let ladders = group.series.iter().map(|series| ladder(group, series));
        ((groups.len() > 1).then(|| group.threads()), ladders.collect())
    });
    batch_charts::describe(&panels.collect_vec(), "batch (rows of X)", "rows")
}

fn ladder<'a>(group: &Group, series: &Series<'a>) -> Ladder<'a> {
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
    let name = |knee| format!("{} knee: {}", series.format, words::two_digits(knee));
    Ladder {
        style: styled(series, vec![]),
        points: series.points().collect(),
        predicted,
        knee: knee.map(|knee| (knee, name(knee))),
    }
}
