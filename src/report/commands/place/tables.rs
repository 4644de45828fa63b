//! The imported points as tables, and as a sheet.

use itertools::{Itertools, chain};

use super::row::{Row, site};
use crate::record::{Origin, Record};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Sheet, Table, notes};
use crate::report::placed::{self, grouped, summary};
use crate::report::series::Group;
use crate::report::{machine, words};
use crate::units::{Flops, three_digits};

pub fn sections(record: &Record, groups: &[Group], rows: &[Row]) -> Vec<Section> {
    let model = record.model.as_ref().map(|model| summary(record, model));
    let points = if record.model.is_some() { tests(rows) } else { kernels(rows) };
    chain!(model, groups.iter().map(roofs), [points]).collect()
}

fn roofs(group: &Group) -> Section {
    let Group { roofs, .. } = group;
    let source = match roofs.profile.as_ref().map(|profile| profile.origin) {
        Some(Origin::Measured) | None => "measured just now",
        Some(Origin::Saved) => "from a saved run",
        Some(Origin::BuiltIn) => "from its data sheet",
        Some(Origin::User) => "from your file",
    };
    let device = words::long_name(&roofs.device);
    let threads = if roofs.is_measured() { format!(" on {}", group.threads()) } else { "".into() };
    Section { heading: format!("Roofs of {device}{threads}, {source}"), ..machine::roofs(group) }
}

/// A run of rows for each set of roofs and kind of storage, in the file's order.
fn runs<'a>(rows: &[Row<'a>]) -> Vec<(String, Vec<Row<'a>>)> {
    let caption = |row: &Row| chain!([site(row.roofs)], row.storage()).join(", ");
    let mut runs = grouped(rows.iter(), caption);
    runs.iter_mut().for_each(|(_, rows)| rows.sort_by_key(Row::phase));
    runs
}

fn bound(row: &Row) -> String {
    row.point.bound.map_or("unknown".into(), |bound| bound.to_string())
}

fn headroom(row: &Row) -> Option<String> {
    if row.is_above() { Some("above".into()) } else { row.import.headroom.map(words::times) }
}

fn tests(rows: &[Row]) -> Section {
    let is_batched = rows.iter().any(|row| row.point.batch > Some(1));
    let table = Table::captioned(runs(rows))
        .words("\ntest", Essential, Row::name)
        .figures("\nseqs", Essential, |row| {
            row.point.batch.filter(|_| is_batched).map(|it| it.to_string())
        })
        .figures("\ntok/s", Essential, Row::tokens_per_second)
        .figures("ceiling\ntok/s", Useful, Row::ceiling)
        .figures("FLOP\n/byte", Extra, |row| three_digits(row.point.cost.intensity().0))
        .figures("\nGB/s", Extra, |row| words::giga(row.bandwidth().0))
        .figures("\nGFLOP/s", Extra, |row| words::giga(row.flop_rate().0))
        .words("\nbound", Essential, bound)
        .figures("of\nroof", Essential, |row| row.point.efficiency.map(words::percent))
        .figures("head-\nroom", Essential, headroom)
        .words("what could\nhelp", Useful, Row::hint);
    let note = "pp is a prompt, tg is generation, and d is the tokens already in the cache. Speeds are \
        totals over the sequences. The ceiling has every operator on its roof.";
    Section::new("llama.cpp", [table.block(), Block::Note(note.into())])
}

fn kernels(rows: &[Row]) -> Section {
    let is_mixed = !rows.iter().map(|row| row.point.arithmetic).all_equal();
    let table = Table::captioned(runs(rows))
        .words("\nkernel", Essential, Row::name)
        .words("\nin", Useful, |row| {
            row.point.arithmetic.filter(|_| is_mixed).map(|it| it.to_string())
        })
        .figures("FLOP\n/byte", Useful, |row| three_digits(row.point.cost.intensity().0))
        .figures("\nGB/s", Extra, |row| words::giga(row.bandwidth().0))
        .figures("\nGFLOP/s", Extra, |row| words::giga(row.flop_rate().0))
        .figures("\ntime", Extra, |row| row.seconds.to_string())
        .words("\nbound", Essential, bound)
        .figures("of\nroof", Essential, |row| row.point.efficiency.map(words::percent))
        .figures("head-\nroom", Essential, headroom)
        .words("what could\nhelp", Useful, Row::hint);
    let only_moves = rows.iter().any(|row| row.point.cost.flops == Flops(0));
    let notes = notes([(only_moves, "A kernel with no FLOPs has no spot on the chart.")]);
    Section::new("Kernels", chain!([table.block()], notes))
}

pub fn sheet(record: &Record, rows: &[Row]) -> Sheet {
    let own = Sheet::of("points", rows)
        .column("name", |row| &row.import.name)
        .column("steps", |row| row.import.steps)
        .column("flops_per_second", |row| row.flop_rate().0)
        .column("bytes_per_second", |row| row.bandwidth().0)
        .optional("headroom", |row| row.import.headroom)
        .optional("remedy", |row| row.import.remedy);
    placed::sheet(record).joined(own.finish())
}
