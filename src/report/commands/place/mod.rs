//! The report of `place`.

mod answer;
mod chart;
mod notes;
mod row;
mod tables;

use itertools::{Itertools, chain};

use self::row::Row;
use crate::record::Record;
use crate::report::document::Document;
use crate::report::notes::{headline, rounds};
use crate::report::series::{self, Group, Pairing};
use crate::report::{placed, words};

pub fn describe(record: &Record) -> Document {
    let rows = Row::all(record);
    let groups = groups(record, &rows);
    let headline = headline(record, &answer::headline(&rows));
    let workload = record.model.as_ref().map(|model| {
        let storage = rows.iter().filter_map(Row::storage).unique().exactly_one().ok();
        chain!([words::long_name(&model.name)], storage).join(" · ")
    });
    Document {
        machine: placed::machine_line(record),
        summary: tables::summary(workload.as_deref(), &rows, &answer::quoted(&rows)),
        answer: answer::sentences(&rows),
        notes: notes::all(record, &rows),
        rounds: rounds(&record.roofs),
        sections: tables::sections(record, &groups, &rows),
        charts: vec![chart::roofline(&headline, &groups, &rows)],
        sheets: vec![tables::sheet(record, &rows)],
        headline,
        workload,
    }
}

/// Each set of roofs, with the peaks that its points are held against.
fn groups<'a>(record: &'a Record, rows: &[Row]) -> Vec<Group<'a>> {
    let mut groups = series::groups(record);
    groups.iter_mut().for_each(|group| group.pairings.clear());
    for row in rows.iter().filter(|row| row.peak().is_some()) {
        let pairing = row.point.arithmetic.map(|arithmetic| Pairing { arithmetic, ceiling: None });
        groups[row.point.roofs].pairings.extend(pairing);
    }
    groups
}
