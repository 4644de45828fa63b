//! What a larger batch does to throughput, to the step, and to each sequence's latency.

use crate::record::Point;
use crate::report::chart::{
    Body, Chart, Mark, Panel, Plot, Ridge, Scale, Series, Spot, Stop, Trace,
};
use crate::report::series::Group;
use crate::report::words;
use crate::units::{Seconds, three_digits};

/// With more series than this in a panel, only the first is numbered or has its predicted curve.
const UNCROWDED: usize = 5;

/// One series, by rising batch.
pub struct Line<'a> {
    /// Its name and looks. Its marks are not used.
    pub style: Series,
    pub points: Vec<&'a Point>,
    /// The least time that the roofs allow at each of some batches.
    pub predicted: Vec<(f64, Seconds)>,
    /// A batch on that curve to point out, and its name.
    pub knee: Option<(f64, String)>,
}

/// From a batch and the time of its step to a spot.
type Projection = fn(f64, Seconds) -> Spot;

/// Three charts of each group's `lines`, or none if only one batch ran.
///
/// A step makes one `unit` for each of its `batch`.
pub fn describe<'a>(
    groups: &[Group<'a>],
    lines: impl Fn(&Group<'a>) -> Vec<Line<'a>>,
    batch: &str,
    unit: &str,
) -> Vec<Chart> {
    let panels: Vec<_> = groups.iter().map(|group| (group.threads(), lines(group))).collect();
    if panels.iter().flat_map(|(_, lines)| lines).all(|line| line.points.len() < 2) {
        return vec![];
    }
    let total = format!("throughput ({unit}/s)");
    let views: [(_, _, _, _, Projection); 3] = [
        (
            "throughput",
            "Throughput against batch",
            (Scale::Doubling, batch),
            &*total,
            |batch, time| Spot { x: batch, y: batch / time.0 },
        ),
        (
            "step-time",
            "Step time against batch",
            (Scale::Doubling, batch),
            "step time (ms)",
            |batch, time| Spot { x: batch, y: time.0 * 1e3 },
        ),
        (
            "latency",
            "Latency against throughput",
            (Scale::Log, &*total),
            "latency of a step (ms)",
            |batch, time| Spot { x: batch / time.0, y: time.0 * 1e3 },
        ),
    ];
    let charts = views.into_iter().map(|(name, heading, x, y, project)| {
        let against_batch = x.0 == Scale::Doubling;
        let panels = panels.iter().map(|(heading, lines)| {
            let detailed = if lines.len() > UNCROWDED { 1 } else { lines.len() };
            let predicted = lines.iter().filter(|it| against_batch && !it.predicted.is_empty());
            let predicted = predicted.take(detailed);
            let is_numbered = |index| !against_batch && index < detailed;
            let measured = lines.iter().zip(0..).map(|(it, n)| it.measured(project, unit, is_numbered(n)));
            Panel {
                heading: (groups.len() > 1).then(|| heading.clone()),
                ridges: predicted.clone().filter_map(|it| it.knee(project)).collect(),
                series: measured.chain(predicted.map(|it| it.predicted(project))).collect(),
                ..Panel::default()
            }
        });
        let plot = Plot::around(panels.collect(), x, (Scale::Log, y));
        let footnote = if against_batch {
            "Points are medians. A line without marks is predicted: the best that the median roofs allow."
        } else {
            "Numbers are batch sizes. Batching is free while the path runs level."
        };
        let chart = Chart::new(name, heading, Body::Plot(plot));
        Chart { footnote: footnote.into(), in_terminal: false, ..chart }
    });
    charts.collect()
}

impl Line<'_> {
    fn measured(&self, project: Projection, unit: &str, is_numbered: bool) -> Series {
        let marks = self.points.iter().map(|point @ &&Point { batch, seconds, .. }| {
            let detail = format!(
                "{}, batch {batch}: {} a step, {} {unit}/s in total",
                self.style.name(),
                words::marked(point, seconds),
                words::marked(point, three_digits(batch as f64 / seconds.0)),
            );
            Mark {
                label: (is_numbered && batch.is_power_of_two()).then(|| batch.to_string()),
                stop: Some(Stop::at(batch)),
                ..Mark::new(project(batch as f64, point.seconds), detail)
            }
        });
        Series { marks: marks.collect(), ..self.style.clone() }
    }

    fn predicted(&self, project: Projection) -> Series {
        let marks = self.predicted.iter().map(|&(batch, time)| Mark::new(project(batch, time), ""));
        let kind = format!("roofs for {}", self.style.kind);
        Series { kind, marks: marks.collect(), trace: Trace::Dashed, ..self.style.clone() }
    }

    /// On the predicted curve, if it lies among the batches that ran.
    fn knee(&self, project: Projection) -> Option<Ridge> {
        let (knee, name) = self.knee.clone()?;
        let &(batch, time) = self.predicted.iter().find(|(batch, _)| *batch == knee)?;
        Some(Ridge { at: project(batch, time), labels: vec![name] })
    }
}
