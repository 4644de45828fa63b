//! What a larger batch does to the total speed, to the step, and to each sequence's wait.

use super::chart::{Body, Chart, Mark, Panel, Plot, Ridge, Scale, Series, Spot, Stop, Trace};
use super::words;
use crate::record::Point;
use crate::units::{Seconds, three_digits};

/// With more series than this in a panel, only the first is numbered or has its predicted curve.
const UNCROWDED: usize = 5;

/// One series, by rising batch.
pub struct Ladder<'a> {
    /// Its name and looks. Its marks are not used.
    pub style: Series,
    pub points: Vec<&'a Point>,
    /// The least time that the roofs allow at each of some batches.
    pub predicted: Vec<(f64, Seconds)>,
    /// A batch to point out, and its name.
    pub knee: Option<(f64, String)>,
}

/// The ladders of one panel, and its heading.
pub type Ladders<'a> = (Option<String>, Vec<Ladder<'a>>);

/// From a batch and the time of its step to a spot.
type Projection = fn(f64, Seconds) -> Spot;

/// Three charts, or none if only one batch ran. A step makes one `unit` for each of its `batch`.
pub fn describe(panels: &[Ladders], batch: &str, unit: &str) -> Vec<Chart> {
    if panels.iter().flat_map(|(_, ladders)| ladders).all(|ladder| ladder.points.len() < 2) {
        return vec![];
    }
    let total = format!("total speed ({unit}/s)");
    let views: [(_, _, _, _, Projection); 3] = [
        (
            "throughput",
            "Total speed against batch",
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
            "Each sequence's wait against total speed",
            (Scale::Log, &*total),
            "wait for each step (ms)",
            |batch, time| Spot { x: batch / time.0, y: time.0 * 1e3 },
        ),
    ];
    let charts = views.into_iter().map(|(name, heading, x, y, project)| {
        let against_batch = x.0 == Scale::Doubling;
        let panels = panels.iter().map(|(heading, ladders)| {
            let predicted = ladders.iter().filter(|it| against_batch && !it.predicted.is_empty());
let detailed = if ladders.len() > UNCROWDED { 1 } else { ladders.len() };
let predicted = predicted.take(detailed);
            let measured = ladders.iter().enumerate().map(|(index, it)| it.measured(project, unit, !against_batch && index < detailed));
            Panel {
                heading: heading.clone(),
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

impl Ladder<'_> {
    fn measured(&self, project: Projection, unit: &str, is_numbered: bool) -> Series {
        let marks = self.points.iter().map(|point @ &&Point { batch, seconds, source, .. }| {
            let detail = format!(
                "{}, batch {batch}: {} a step, {} {unit}/s in total",
                self.style.name(),
                words::marked(source, seconds),
                words::marked(source, three_digits(batch as f64 / seconds.0)),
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
