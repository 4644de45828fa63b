//! Whole steps on the roofline, and against the batch.

use itertools::Itertools;

use super::tables::Climb;
use crate::record::{Phase, Record};
use crate::report::batch_charts::{self, Ladder};
use crate::report::chart::{Annotation, Chart, Hue, Mark, Marker, Series};
use crate::report::roofline_chart::{self, position};
use crate::report::series::Group;
use crate::report::steps::Step;

/// The looks of the series at `index` in its group, which are the same in every chart.
fn styled(index: usize, first: Step, marks: Vec<Mark>) -> Series {
    let marker = match first.model.phase {
        Phase::Decode => Marker::nth(index / Hue::COUNT),
        Phase::Prefill => Marker::Diamond,
    };
    Series { marker, ..Series::new(first.series_name(), Hue::nth(index), marks) }
}

pub fn roofline(title: &str, groups: &[Group]) -> Chart {
    let chart = roofline_chart::measured(title, groups, |group| {
        let series = group.steps().enumerate().map(|(index, steps)| {
            let marks = steps.iter().map(|step| {
                let batch = step.point.batch;
                let is_numbered =
                    step.is_plain_decode() && (steps.len() < 12 || batch.is_power_of_two());
                Mark { label: is_numbered.then(|| batch.to_string()), ..step.mark(group.roofs) }
            });
            styled(index, steps[0], marks.collect())
        });
        let ends = group.steps().unique_by(|steps| steps[0].model.phase).map(|steps| {
            let (step, text) = match steps[0].model.phase {
                Phase::Decode => (steps[0], format!("decode, {}", steps[0].sequences())),
                Phase::Prefill => (steps[0], format!("prefill of {}", steps[0].model.new_tokens)),
            };
            Annotation {
                at: position(step.point),
                text,
                figures: Some(format!("{} tokens/s in {}", step.total_speed(), step.point.format)),
                above: step.model.phase == Phase::Decode,
            }
        });
        (series.collect(), ends.collect())
    });
    let note = "Each mark is a whole step, and numbers are sequences. Its operators lie under \
                different roofs, so it may not be able to reach the one above it.";
    Chart { note: Some(note.into()), ..chart }
}

pub fn against_batch(record: &Record, groups: &[Group]) -> Vec<Chart> {
    let knees = Climb::all(record).filter(|climb| climb.found.limit.is_some());
    let knees = knees.map(|climb| climb.paying().point).collect_vec();
    let panels = groups.iter().map(|group| {
        let plain = group.steps().enumerate().filter(|(_, steps)| steps[0].is_plain_decode());
        let ladders = plain.map(|(index, steps)| {
            let least = |step: &Step| (step.point.batch as f64, step.least_time(group.roofs));
            let knee =
                steps.iter().find(|step| knees.iter().any(|it| std::ptr::eq(*it, step.point)));
            let named = |step: &Step| {
                let batch = step.point.batch;
                (batch as f64, format!("pays up to {batch} at {}", step.model.context))
            };
            Ladder {
                style: styled(index, steps[0], vec![]),
                points: steps.iter().map(|step| step.point).collect(),
                predicted: steps.iter().map(least).collect(),
                knee: knee.map(named),
            }
        });
        ((groups.len() > 1).then(|| group.threads()), ladders.collect())
    });
    batch_charts::describe(&panels.collect_vec(), "sequences", "tokens")
}
