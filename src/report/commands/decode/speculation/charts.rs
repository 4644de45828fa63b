//! Verifying steps on the roofline, and what each count of drafts is expected to gain.

use itertools::{Itertools, chain};

use super::{Batch, Setting};
use crate::record::Record;
use crate::report::chart::{
    Annotation, Body, Chart, Hue, Mark, Marker, Panel, Plot, Scale, Series, Spot, Trace,
};
use crate::report::roofline_chart::{self, View, position};
use crate::report::series::Group;
use crate::report::steps::Step;

fn styled(index: usize, name: String, marks: Vec<Mark>) -> Series {
    Series { marker: Marker::nth(index / Hue::COUNT), ..Series::new(name, Hue::nth(index), marks) }
}

/// The smallest batch of each series, from its plain step through each count of drafts.
pub fn roofline(record: &Record, title: &str, groups: &[Group]) -> Chart {
    let chart = roofline_chart::measured(title, groups, |group| {
        let batches = Setting::of(record, group).map(|setting| setting.first()).collect_vec();
        let path = |(index, batch): (usize, &Batch)| {
            let steps = chain!([batch.plain], batch.trials().map(|trial| trial.verifying));
            let mark = |step: Step| Mark {
                label: Some(step.model.new_tokens.saturating_sub(1).to_string()),
                stop: None,
                ..step.mark(group.roofs)
            };
            styled(index, batch.plain.name(), steps.map(mark).collect())
        };
        let series = batches.iter().enumerate().map(path).collect();
        let annotations = batches.first().map(|&batch| ends(batch)).unwrap_or_default();
        View { series, annotations, ..View::of(group) }
    });
    let note = "Each mark is a whole step, and numbers are the drafted tokens that it verifies.";
    Chart { note: Some(note.into()), ..chart }
}

fn ends(batch: Batch) -> Vec<Annotation> {
    let plain = Annotation {
        at: position(batch.plain.point),
        text: "plain decode".into(),
        figures: Some(format!("{} tokens/s", batch.plain.throughput())),
        above: true,
    };
    let best =
        batch.fastest().filter(|_| batch.pays() && batch.is_sound()).map(|trial| Annotation {
            at: position(trial.verifying.point),
            text: format!("best k = {}", trial.cycle.k),
            figures: Some(format!("{} tokens/s expected", trial.expected_speed())),
            above: false,
        });
    chain!([plain], best).collect()
}

/// A line for each batch of the first series.
pub fn speed_ups(record: &Record, groups: &[Group]) -> Option<Chart> {
    let name = Setting::all(record).next()?.name();
    let line = |(index, batch): (usize, &Batch)| {
        let marks = batch.trials().map(|trial| {
            let (k, gain) = (trial.cycle.k, trial.speed_up());
            let detail = format!("batch {}, k = {k}: {gain} expected", batch.found.batch);
            Mark::new(Spot { x: k as f64, y: trial.cycle.speed_up }, detail)
        });
        let plain = Mark::new(Spot { x: 0.0, y: 1.0 }, "plain decode");
        styled(index, format!("batch {}", batch.found.batch), chain!([plain], marks).collect())
    };
    let panel = |group: &Group| {
        let batches = Setting::of(record, group).next()?.batches;
        // Past one for each hue, the lines could not be told apart.
        let shown = batches.iter().step_by(batches.len().div_ceil(Hue::COUNT - 1));
        let ends = [0, batches[0].found.cycles.last()?.k];
        let level = ends.map(|k| Mark::new(Spot { x: k as f64, y: 1.0 }, "plain decode"));
        let plain =
            Series { trace: Trace::Dashed, ..Series::new("plain decode", Hue::Grey, level.into()) };
        Some(Panel {
            heading: (groups.len() > 1).then(|| group.threads()),
            series: shown.enumerate().map(line).chain([plain]).collect(),
            ..Panel::default()
        })
    };
    let plot = Plot::around(
        groups.iter().filter_map(panel).collect(),
        (Scale::Linear, "drafted tokens, k"),
        (Scale::Linear, "expected throughput over plain decode"),
    );
    let heading = format!("Speculation at each batch ({name})");
    Some(Chart { in_terminal: false, ..Chart::new("speculation", &heading, Body::Plot(plot)) })
}
