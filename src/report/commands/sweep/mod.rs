//! The report of `sweep`.

mod answer;
mod charts;
mod tables;
#[cfg(test)]
mod tests;

use itertools::{Itertools, chain};

use crate::record::Record;
use crate::report::batching::{Curve, FreeBatch};
use crate::report::document::Document;
use crate::report::series::{self, Group, Role, Series};
use crate::report::{machine, notes, spreadsheet};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let curves = groups.iter().flat_map(|group| curves(&groups, group)).collect_vec();
    let headline = notes::headline(record, &answer::headline(record, &curves));
    Document {
        machine: machine::line(record, &groups),
        workload: series::workload(record),
        summary: tables::summary(record, &curves),
        answer: answer::sentences(record, &groups, &curves),
        notes: chain!(notes::of_run(record), answer::hot(record)).collect(),
        rounds: notes::rounds(&record.roofs),
        sections: chain!(
            machine::sections(record, &groups),
            tables::sections(record, &groups, &curves)
        )
        .collect(),
        charts: charts::all(&headline, &groups),
        sheets: vec![spreadsheet::points(record)],
        headline,
    }
}

fn curves<'a>(groups: &[Group], group: &Group<'a>) -> Vec<Curve<'a>> {
    let threads = series::on_threads(groups, group);
    let curve = |series: &Series<'a>| Curve {
        name: series.name() + &threads,
        setting: format!("in {}{threads}", series.format),
        roofs: group.roofs,
        points: series.points().collect(),
        free: group.batching_of(series).map(FreeBatch::of_sweep),
        quoted: series
            .top_comparable(group.roofs)
            .filter(|_| series.role != Role::Control)
            .map(|it| it.batch)
            .into_iter()
            .collect(),
    };
    group.series.iter().map(curve).collect()
}
