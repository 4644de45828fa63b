//! The points that each of two runs timed cleanly.

use std::collections::HashMap;

use super::runs::{Run, Runs};
use crate::record::Point;
use crate::report::attention::Case;
use crate::report::document::Need::Essential;
use crate::report::document::{Section, Table};
use crate::report::steps::Step;
use crate::report::{figures, words};

pub struct SharedPoint<'a> {
    first: &'a Point,
    second: &'a Point,
}

impl SharedPoint<'_> {
    /// Of the second run over the first.
    pub fn speed_up(&self) -> f64 {
        figures::ratio(self.first.seconds, self.second.seconds)
    }
}

fn name(point: &Point) -> String {
    let named = Case::of(point).map(Case::full_name).or(Step::of(point).map(Step::name));
    named.unwrap_or(format!(
        "{} {}, batch {}",
        words::name(&point.kernel),
        point.format,
        point.batch
    ))
}

/// Each point, after all that says what work it is.
fn points<'a>(run: &Run<'a>) -> impl Iterator<Item = (String, &'a Point)> {
    let model = run.record.model.as_ref().map(|model| &model.name);
    let points = run.group.series.iter().flat_map(|series| series.points());
    points.filter(|point| !point.preempted).map(
        move |point @ Point { shape, cache, cost, .. }| {
            (format!("{model:?} {} {shape:?} {cache} {}", name(point), cost.flops.0), point)
        },
    )
}

/// None unless there are exactly two runs.
pub fn find<'a>(runs: &Runs<'a>) -> Vec<SharedPoint<'a>> {
    let [first, second] = &runs.all[..] else { return vec![] };
    let second: HashMap<_, _> = points(second).collect();
    let shared = |(work, first)| Some(SharedPoint { first, second: second.get(&work)? });
    points(first).filter_map(shared).collect()
}

pub fn section(runs: &Runs, shared: &[SharedPoint]) -> Option<Section> {
    let [first, second] = &runs.all[..] else { return None };
    let table = Table::of(shared)
        .words("point", Essential, |row| words::clip(&name(row.first), 44))
        .figures("first", Essential, |row| words::marked(row.first, row.first.seconds))
        .figures("second", Essential, |row| words::marked(row.second, row.second.seconds))
        .figures("speed-up", Essential, |row| words::times(row.speed_up()));
    let heading =
        format!("The steps that both ran: first {}, and then {}", first.name, second.name);
    (!shared.is_empty()).then(|| Section::new(heading, [table.block()]))
}
