//! The report of `place`.

mod chart;
mod remarks;
mod row;
mod tables;
mod verdict;

use itertools::{Itertools, chain};

use self::row::Row;
use crate::record::Record;
use crate::report::document::Document;
use crate::report::series::{self, Group, Pairing};
use crate::report::verdict::{caveats, headline};
use crate::report::words;

pub fn describe(record: &Record) -> Document {
    let rows = Row::all(record);
    let groups = groups(record, &rows);
    let headline = headline(record, &verdict::headline(&rows));
    let subtitle = chain!(
        record.label.as_deref().map(words::long_name),
        record.roofs.iter().map(|roofs| words::long_name(&roofs.device)).unique().take(3),
        record.model.as_ref().map(|model| words::long_name(&model.name)),
        rows.iter().filter_map(Row::storage).unique().exactly_one().ok(),
    );
    let imported = rows.iter().any(Row::is_imported);
    let imported = imported.then(|| "Imported: ridgewalk did not time these points.".to_owned());
    Document {
        subtitle: subtitle.collect_vec().join(" · "),
        caveats: chain!(imported, remarks::caveats(record), caveats(record)).collect(),
        verdict: verdict::passages(record, &rows),
        sections: tables::sections(record, &groups, &rows),
        charts: vec![chart::roofline(&headline, &groups, &rows)],
        sheets: vec![tables::sheet(record, &rows)],
        headline,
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
