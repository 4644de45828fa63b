//! The report of `decode`.

mod answer;
mod charts;
mod operators;
mod sheets;
mod speculation;
mod tables;
#[cfg(test)]
mod tests;

use itertools::{Itertools, chain};

use crate::record::{Payoff, Record};
use crate::report::batching::{Curve, FreeBatch};
use crate::report::document::Document;
use crate::report::series::{self, Group};
use crate::report::steps::{Step, scaling};
use crate::report::{machine, notes, words};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let curves = curves(record, &groups);
    let headline = notes::headline(record, &answer::headline(&groups, &curves));
    let plain = Document {
        machine: machine::line(record, &groups),
        workload: record.model.as_ref().map(|model| words::long_name(&model.name)),
        summary: tables::summary(record, &groups, &curves),
        answer: answer::sentences(record, &groups, &curves),
        notes: notes::of_run(record),
        rounds: notes::rounds(&record.roofs),
        sections: chain!(
            machine::sections(record, &groups),
            machine::model(record),
            tables::steps(&groups),
            tables::scaling(record, &curves),
            operators::sections(&groups),
        )
        .collect(),
        charts: chain!(
            [charts::roofline(&headline, &groups)],
            operators::charts(&groups),
            charts::against_batch(&groups, &curves),
        )
        .collect(),
        sheets: vec![sheets::points(record), sheets::operators(record)],
        headline,
    };
    speculation::lead(record, &groups, plain)
}

/// One for each series of plain decode. Each is named by what sets it apart.
fn curves<'a>(record: &'a Record, groups: &[Group<'a>]) -> Vec<Curve<'a>> {
    let decodes =
        |group: &Group<'a>| group.steps().filter(|it| it[0].is_plain_decode()).collect_vec();
    let one_storage = groups.iter().flat_map(decodes).map(|it| it[0].storage()).all_equal();
    let curve = |group: &Group<'a>, steps: Vec<Step<'a>>| {
        let (first, threads) = (steps[0], series::on_threads(groups, group));
        let (storage, context) = (first.storage(), first.series_size());
        let found = scaling(record, first.point);
        let paying = found.filter(|it| matches!(it.payoff, Payoff::Stops | Payoff::Lasts));
        Curve {
            name: format!("{}{threads}", first.series_name()),
            setting: match one_storage {
                true => format!("at {context}{threads}"),
                false => format!("in {storage} at {context}{threads}"),
            },
            roofs: group.roofs,
            points: steps.iter().map(|step| step.point).collect(),
            free: found.map(|found| FreeBatch::of_model(record, found)),
            quoted: paying.iter().flat_map(|it| [it.paying_batch, 2 * it.paying_batch]).collect(),
        }
    };
    let all = groups.iter().flat_map(|group| decodes(group).into_iter().map(move |it| (group, it)));
    all.map(|(group, steps)| curve(group, steps)).collect()
}
