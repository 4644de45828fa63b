//! The report of `predict`.

mod answer;
mod charts;
mod notes;
mod row;
mod sheet;
mod tables;

use itertools::{Itertools, chain};

use self::row::Row;
use crate::record::Record;
use crate::report::document::Document;
use crate::report::notes::{headline, rounds};
use crate::report::{placed, words};

pub fn describe(record: &Record) -> Document {
    let names = row::device_names(record);
    let rows = Row::all(record, &names);
    let leading = answer::leading(&rows);
    let model = record.model.as_ref().map_or("the model".into(), |it| words::long_name(&it.name));
    let headline = headline(record, &answer::headline(&model, &leading));
    let storages = rows.iter().map(Row::storage).unique().take(3).join("; ");
    Document {
        machine: placed::machine_line(record),
        workload: Some(chain!([model.clone()], [storages]).join(" · ")),
        summary: tables::summary(&rows, &leading),
        answer: answer::sentences(&model, &rows, &leading),
        notes: notes::all(record, &rows),
        rounds: rounds(&record.roofs),
        sections: tables::sections(record, &rows),
        charts: charts::all(&headline, &rows, &leading),
        sheets: vec![sheet::points(record, &rows)],
        headline,
    }
}
