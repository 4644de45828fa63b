//! The report of `roofs`.

mod answer;
mod heights;
mod rooflines;
mod table;
#[cfg(test)]
mod tests;
mod working_sets;

use itertools::chain;

use crate::record::Record;
use crate::report::document::Document;
use crate::report::{machine, notes, series, spreadsheet};

pub fn describe(record: &Record) -> Document {
    let groups = series::groups(record);
    let headline = notes::headline(record, &answer::headline(&groups));
    Document {
        machine: machine::line(record, &groups),
        workload: None,
        summary: table::summary(&groups),
        answer: answer::sentences(&groups),
        notes: chain!(notes::of_run(record), answer::landmark(&groups)).collect(),
        rounds: notes::rounds(&record.roofs),
        sections: machine::sections(record, &groups),
        charts: chain!(
            [rooflines::two_roofs(&headline, record), rooflines::with_ceilings(&groups)],
            working_sets::chart(record, &groups),
            heights::charts(series::widest(&groups)),
        )
        .collect(),
        sheets: vec![spreadsheet::points(record)],
        headline,
    }
}
