//! The table of attention.

use crate::record::Record;
use crate::report::attention::{self, Case};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{self, Block, Section, Table};
use crate::report::series::Group;
use crate::report::{machine, words};
use crate::units::three_digits;

pub fn sections(record: &Record, groups: &[Group]) -> Vec<Section> {
    let notes = document::notes([
        (
            true,
            "Seqs is the batch: each sequence has a KV cache of its own, cold in DRAM. Bytes are that \
             cache, the queries and the outputs. Only unmasked work is counted.",
        ),
        (
            groups.iter().flat_map(Group::cases).any(|case| case.has_logical_bytes()),
            "Logical bytes add the scores, written and read twice. They may stay in cache.",
        ),
    ]);
    machine::tables(&attention::workload(record).unwrap_or_default(), groups, table, notes)
}

fn table(group: &Group) -> Block {
    let runs = group.series.iter().filter_map(|series| {
        let case = Case::of(series.first())?;
        let phase = words::capitalised(&case.phase());
        let logical = if case.has_logical_bytes() { " (logical bytes)" } else { "" };
        let caption = format!("{phase}: {}{logical}", case.configuration());
        Some((caption, series.points().filter_map(Case::of).collect()))
    });
    Table::captioned::<Case>(runs)
        .figures("context", Essential, |row| row.step.span.context.to_string())
        .figures("seqs", Essential, |row| row.point.batch.to_string())
        .figures("KV\ncache", Useful, |row| row.step.kv_cache_bytes.to_string())
        .figures("FLOP\n/byte", Essential, |row| three_digits(row.point.cost.intensity().0))
        .figures("step", Essential, |row| row.point.seconds.to_string())
        .figures("total\ntokens/s", Extra, |row| three_digits(row.step.tokens_per_second))
        .figures("GFLOP/s", Useful, |row| words::giga(row.point.flop_rate().0))
        .figures("GB/s", Useful, |row| words::giga(row.point.bandwidth().0))
        .figures("of\nroof", Essential, |row| words::percent(row.point.efficiency))
        .figures("bound", Useful, |row| row.point.bound.to_string())
        .figures("spread", Useful, |row| words::spread(row.point.spread))
        .block()
}
