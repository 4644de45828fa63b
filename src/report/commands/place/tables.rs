//! The imported points as tables, and as a sheet.

use itertools::{Itertools, chain};

use super::row::{Row, site};
use crate::record::Record;
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Draft, Section, Sheet, Summary, Table};
use crate::report::grouping::grouped;
use crate::report::series::Group;
use crate::report::{machine, placed, words};
use crate::units::{Flops, three_digits};

/// Every point, in the file's order within each phase. A short report keeps the `quoted` ones.
pub fn summary(model: Option<&str>, rows: &[Row], quoted: &[Row]) -> Summary {
    let table = Table::of(rows.iter().copied().sorted_by_key(Row::phase))
        .ranked(|row| !quoted.iter().any(|it| std::ptr::eq(it.point, row.point)))
        .key("roofs", |row| site(row.roofs))
        .key("weights", |row| row.point.format.as_deref().map(words::name))
        .key("KV", |row| row.point.step.as_ref().map(|step| words::name(&step.kv_format)));
    let table = named(rows, table);
    let heading = match model {
        Some(model) => format!("llama.cpp on {model}"),
        None if rows.iter().any(Row::is_imported) => "Imported kernels".into(),
        None => "Measured kernels".into(),
    };
    let table = match model {
        Some(_) => table
            .figures("tokens/s", Essential, Row::tokens_per_second)
            .figures("ceiling", Essential, Row::ceiling)
            .figures("MBU", Extra, |row| row.mbu().to_string())
            .figures("MFU", Extra, |row| Some(row.mfu()?.to_string())),
        None => table
            .figures("GB/s", Essential, |row| row.marked(words::giga(row.bandwidth().0)))
            .figures("GFLOP/s", Essential, |row| row.marked(words::giga(row.flop_rate().0))),
    };
    table
        .figures("of roof", Essential, |row| Some(row.share()?.to_string()))
        .words("bound", Useful, |row| row.point.bound.map_or("unknown".into(), |it| it.to_string()))
        .words("what could help", Useful, Row::hint)
        .summary(heading)
}

fn named<'a>(rows: &[Row], table: Draft<Row<'a>>) -> Draft<Row<'a>> {
    let is_batched = rows.iter().any(|row| row.point.batch > Some(1));
    let batch = |row: &Row| row.point.batch.filter(|_| is_batched).map(|it| it.to_string());
    table.words("name", Essential, Row::name).figures("batch", Essential, batch)
}

pub fn sections(record: &Record, groups: &[Group], rows: &[Row]) -> Vec<Section> {
    chain!(machine::model(record), groups.iter().map(roofs), [utilisation(rows)]).collect()
}

fn roofs(group: &Group) -> Section {
    let Group { roofs, .. } = group;
    let (device, source) = (words::long_name(&roofs.device), placed::origin(roofs));
    let threads = if roofs.is_measured() { format!(" on {}", group.threads()) } else { "".into() };
    Section { heading: format!("Roofs of {device}{threads} ({source})"), ..machine::roofs(group) }
}

/// A run of rows for each set of roofs and kind of storage, in the file's order.
fn runs<'a>(rows: &[Row<'a>]) -> Vec<(String, Vec<Row<'a>>)> {
    let caption = |row: &Row| chain!([site(row.roofs)], row.storage()).join(", ");
    let mut runs = grouped(rows.iter(), caption);
    runs.iter_mut().for_each(|(_, rows)| rows.sort_by_key(Row::phase));
    runs
}

fn utilisation(rows: &[Row]) -> Section {
    let is_mixed = !rows.iter().map(|row| row.point.arithmetic).all_equal();
    let table = named(rows, Table::captioned(runs(rows)))
        .words("in", Useful, |row| {
            row.point.arithmetic.filter(|_| is_mixed).map(|it| it.to_string())
        })
        .figures("FLOP\n/byte", Useful, |row| three_digits(row.point.cost.intensity().0))
        .figures("step", Useful, |row| row.marked(row.seconds))
        .figures("GB/s", Essential, |row| words::giga(row.bandwidth().0))
        .figures("MBU", Essential, |row| row.mbu().to_string())
        .figures("GFLOP/s", Essential, |row| words::giga(row.flop_rate().0))
        .figures("MFU", Essential, |row| Some(row.mfu()?.to_string()))
        .figures("headroom", Useful, |row| {
            Some(row.share().filter(|_| !row.is_above())?.headroom())
        });
    let only_moves = rows.iter().any(|row| row.point.cost.flops == Flops(0));
    let note = only_moves.then(|| "A kernel with no FLOPs has no spot on the chart.".into());
    Section::new("Against the roofs", chain!([table.block()], note.map(Block::Footnote)))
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
