//! Verifying steps on the roofline, and what each count of drafts is expected to gain.

use itertools::{Itertools, chain};

use super::{Ladder, Rung};
use crate::record::Record;
use crate::report::chart::{
    Annotation, Body, Chart, Hue, Mark, Marker, Panel, Plot, Scale, Series, Spot, Trace,
};
use crate::report::roofline_chart::{self, position};
use crate::report::series::Group;
use crate::report::steps::Step;
use crate::units::three_digits;

fn styled(index: usize, name: String, marks: Vec<Mark>) -> Series {
    Series { marker: Marker::nth(index / Hue::COUNT), ..Series::new(name, Hue::nth(index), marks) }
}

/// The smallest batch of each series, from its plain step through each count of drafts.
pub fn roofline(record: &Record, title: &str, groups: &[Group]) -> Option<Chart> {
    record.drafting.as_ref()?;
    let chart = roofline_chart::measured(title, groups, |group| {
        let rungs = Ladder::of(record, group).map(|ladder| ladder.first()).collect_vec();
        let path = |(index, rung): (usize, &Rung)| {
            let steps = chain!([rung.plain], rung.trials().map(|trial| trial.verifying));
            let mark = |step: Step| Mark {
                label: Some(step.model.new_tokens.saturating_sub(1).to_string()),
                stop: None,
                ..step.mark(group.roofs)
            };
            styled(index, rung.plain.name(), steps.map(mark).collect())
        };
        let series = rungs.iter().enumerate().map(path).collect();
        (series, rungs.first().map(|&rung| ends(rung)).unwrap_or_default())
    });
    let note = "Each mark is a whole step, and numbers are the drafted tokens that it verifies.";
    Some(Chart { note: Some(note.into()), ..chart })
}

fn ends(rung: Rung) -> Vec<Annotation> {
    let plain = Annotation {
        at: position(rung.plain.point),
        text: "plain decode".into(),
        figures: Some(format!("{} tokens/s", rung.plain.total_speed())),
        above: true,
    };
    let best = rung.fastest().filter(|_| rung.pays()).map(|trial| Annotation {
        at: position(trial.verifying.point),
        text: format!("best k = {}", trial.cycle.k),
        figures: Some(format!("{} tokens/s expected", trial.expected_speed())),
        above: false,
    });
    chain!([plain], best).collect()
}

/// A line for each batch of the first series.
pub fn speed_ups(record: &Record, groups: &[Group]) -> Option<Chart> {
    let name = Ladder::all(record).next()?.name();
    let line = |(index, rung): (usize, &Rung)| {
        let marks = rung.trials().map(|trial| {
            let (k, gain) = (trial.cycle.k, three_digits(trial.cycle.speed_up));
            let detail = format!("{}, k = {k}: {gain}× expected", rung.plain.sequences());
            Mark::new(Spot { x: k as f64, y: trial.cycle.speed_up }, detail)
        });
        let plain = Mark::new(Spot { x: 0.0, y: 1.0 }, "plain decode");
        styled(index, rung.plain.sequences(), chain!([plain], marks).collect())
    };
    let panel = |group: &Group| {
        let rungs = Ladder::of(record, group).next()?.rungs;
        // Past one for each hue, the lines could not be told apart.
        let shown = rungs.iter().step_by(rungs.len().div_ceil(Hue::COUNT - 1));
        let ends = [0, rungs[0].found.cycles.last()?.k];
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
        (Scale::Linear, "expected speed over plain decode"),
    );
    let heading = format!("Speculation at each batch ({name})");
    Some(Chart { in_terminal: false, ..Chart::new("speculation", &heading, Body::Plot(plot)) })
}
