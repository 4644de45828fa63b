//! The report of `predict`.

mod charts;
mod row;
mod sheet;
mod tables;
mod verdict;

use itertools::{Itertools, chain};

use self::row::Row;
use crate::record::Record;
use crate::report::document::Document;
use crate::report::verdict::{caveats, headline};
use crate::report::words;

pub fn describe(record: &Record) -> Document {
    let names = row::device_names(record);
    let rows = Row::all(record, &names);
    let model = record.model.as_ref().map_or("the model".into(), |it| words::long_name(&it.name));
    let headline = headline(record, &verdict::headline(&model, &rows));
    let storages = rows.iter().map(Row::storage).unique().take(3).join("; ");
    let label = record.label.as_deref().map(words::long_name);
    Document {
        subtitle: chain!(label, [model, storages]).join(" · "),
        caveats: chain!(["Predicted, not measured.".into()], caveats(record)).collect(),
        verdict: verdict::passages(record, &rows),
        sections: tables::sections(record, &rows),
        charts: charts::all(&headline, &rows),
        sheets: vec![sheet::points(record, &rows)],
        headline,
    }
}
