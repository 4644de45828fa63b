//! The report of `attention`.

mod answer;
mod marks;
mod tables;
#[cfg(test)]
mod tests;

use itertools::{Itertools, chain};

use crate::record::Record;
use crate::report::attention::{contexts, workload};
use crate::report::chart::Chart;
use crate::report::document::Document;
use crate::report::roofline_chart::{self, View};
use crate::report::{machine, notes, series, spreadsheet};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let group = series::widest(&groups);
    let quoted = answer::quoted(group);
    let headline = notes::headline(record, &answer::headline(group, &quoted));
    let roofline = roofline_chart::measured(&headline, &groups, |group| View {
        series: marks::series(group),
        annotations: marks::annotations(group),
        ..View::of(group)
    });
    Document {
        machine: machine::line(record, &groups),
        workload: workload(record).map(|layer| chain!([layer], contexts(record)).join(" · ")),
        summary: tables::summary(&groups, &quoted),
        answer: answer::sentences(group, &quoted),
        notes: notes::of_run(record),
        rounds: notes::rounds(&record.roofs),
        sections: chain!(machine::sections(record, &groups), tables::sections(record, &groups))
            .collect(),
        charts: vec![Chart { note: marks::note(record), ..roofline }],
        sheets: vec![spreadsheet::points(record)],
        headline,
    }
}
