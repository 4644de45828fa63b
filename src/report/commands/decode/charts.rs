//! Whole steps on the roofline, and against the batch.

use itertools::Itertools;

use crate::record::{Claim, Phase};
use crate::report::batching::charts::{self, Line};
use crate::report::batching::{Curve, FreeBatch};
use crate::report::chart::{Annotation, Chart, Hue, Mark, Marker, Series};
use crate::report::roofline_chart::{self, View, position};
use crate::report::series::Group;
use crate::report::steps::Step;
use crate::report::words;

/// With more series than this, only the first is numbered.
const MOST_NUMBERED: usize = 4;

/// Each series of `group` with its looks, which are the same in every chart.
///
/// Hues tell storages apart and markers contexts. With one storage, hues are free to do that too.
fn styled<'a>(group: &Group<'a>) -> Vec<(Vec<Step<'a>>, Series)> {
    let storages = group.steps().map(|steps| steps[0].storage()).unique().collect_vec();
    let sizes = group.steps().map(|steps| steps[0].series_size()).unique().collect_vec();
    let styled = group.steps().map(|steps| {
        let first = steps[0];
        let storage = storages.iter().position(|it| *it == first.storage()).unwrap_or(0);
        let size = sizes.iter().position(|it| *it == first.series_size()).unwrap_or(0);
        let marker = |turn: usize| match first.model.phase {
            Phase::Decode => Marker::nth(turn % 3),
            Phase::Prefill => Marker::Diamond,
        };
        let style = match storages.len() {
            1 => Series {
                marker: marker(size / Hue::COUNT),
                ..Series::new(first.series_name(), Hue::nth(size), vec![])
            },
            _ => Series {
                marker: marker(size),
                variant: format!("in {}", first.storage()),
                ..Series::new(first.series_size(), Hue::nth(storage), vec![])
            },
        };
        (steps, style)
    });
    styled.collect()
}

pub fn roofline(title: &str, groups: &[Group]) -> Chart {
    let chart = roofline_chart::measured(title, groups, |group| {
        let series = styled(group).into_iter().enumerate().map(|(index, (steps, style))| {
            let has_numbers =
                steps[0].is_plain_decode() && (index == 0 || group.series.len() <= MOST_NUMBERED);
            let marks = steps.iter().map(|step| {
                let batch = step.point.batch;
                let is_numbered = has_numbers
                    && !step.point.extra
                    && (steps.len() < 12 || batch.is_power_of_two());
                Mark {
                    label: is_numbered.then(|| words::flagged(step.point.preempted, batch)),
                    ..step.mark(group.roofs)
                }
            });
            Series { marks: marks.collect(), ..style }
        });
        let ends = group.steps().unique_by(|steps| steps[0].model.phase).map(|steps| {
            let (step, text) = match steps[0].model.phase {
                Phase::Decode => (steps[0], format!("decode, batch {}", steps[0].point.batch)),
                Phase::Prefill => (steps[0], format!("prefill of {}", steps[0].model.new_tokens)),
            };
            Annotation {
                at: position(step.point),
                text,
                figures: Some(format!("{} tokens/s in {}", step.throughput(), step.point.format)),
                above: step.model.phase == Phase::Decode,
            }
        });
        View { series: series.collect(), annotations: ends.collect(), ..View::of(group) }
    });
    let mixed = " A step's operators lie under different roofs, so it may not be able to reach the \
                 one above it.";
    let note = "Each mark is a whole step, and numbers are batch sizes.";
    Chart { note: Some(note.into()), footnote: chart.footnote + mixed, ..chart }
}

pub fn against_batch<'a>(groups: &[Group<'a>], curves: &[Curve]) -> Vec<Chart> {
    let lines = |group: &Group<'a>| {
        let plain = styled(group).into_iter().filter(|(steps, _)| steps[0].is_plain_decode());
        let lines = plain.map(|(steps, style)| {
            let least = |step: &Step| (step.point.batch as f64, step.least_time(group.roofs));
            let curve = curves.iter().find(|curve| std::ptr::eq(curve.first(), steps[0].point));
            let free = curve.and_then(|curve| curve.free).filter(|it| it.claim == Claim::Holds);
            let name = |free: FreeBatch| {
                let name = format!("{}: free batch {}", steps[0].series_size(), free.figure()?);
                Some((free.batch? as f64, name))
            };
            Line {
                style,
                points: steps.iter().map(|step| step.point).collect(),
                predicted: steps.iter().map(least).collect(),
                knee: free.and_then(name),
            }
        });
        lines.collect()
    };
    charts::describe(groups, lines, "batch (sequences)", "tokens")
}
