//! The points of attention, and the pairs of them that differ in one thing.

use itertools::{Itertools, chain};

use crate::record::{Phase, Record};
use crate::report::attention::{self, Case, Pair};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Summary, Table};
use crate::report::figures::Work;
use crate::report::grouping::grouped;
use crate::report::series::{self, Group};
use crate::report::{machine, words};
use crate::units::three_digits;

/// The points of the `quoted` pairs, and each series at its largest size.
pub fn summary(groups: &[Group], quoted: &[Pair]) -> Summary {
    let group = series::widest(groups);
    let pairs = quoted.iter().flat_map(|pair| [pair.before, pair.after]);
    let leading = [Phase::Decode, Phase::Prefill].map(|it| super::answer::leading(group, it));
    let tops = group.series.iter().map(|series| series.top());
    let first = chain!(pairs, leading.into_iter().flatten()).map(|case| case.point);
    let first = first.chain(tops).collect_vec();
    let context = group.cases().map(|case| case.step.span.context).all_equal_value().ok();
    let context = context.map(|tokens| format!(" at context {tokens}")).unwrap_or_default();
    Table::of(group.cases())
        .ranked(|row| {
            first.iter().position(|&it| std::ptr::eq(it, row.point)).unwrap_or(usize::MAX)
        })
        .words("phase", Essential, |row| row.step.phase.to_string())
        .words("layout", Essential, |row| row.step.layer.to_string())
        .words("KV", Essential, |row| row.point.format.to_string())
        .key("kernel", |row| row.kernel())
        .key("context", |row| row.step.span.context.to_string())
        .figures("batch", Essential, |row| row.point.batch.to_string())
        .figures("FLOP/byte", Essential, |row| three_digits(row.point.cost.intensity().0))
        .figures("step", Extra, |row| words::marked(row.point, row.point.seconds))
        .figures("tokens/s", Essential, |row| row.throughput())
        .figures("of roof", Useful, |row| Work::of(row.point, group.roofs).share().to_string())
        .summary(format!(
            "One measured attention layer{context}{}",
            series::on_threads(groups, group)
        ))
}

pub fn sections(record: &Record, groups: &[Group]) -> Vec<Section> {
    let heading = words::capitalised(&attention::workload(record).unwrap_or_default());
    let points = machine::tables(&heading, groups, |group| [points(group)]);
    let contrasts = machine::tables("One change at a time", groups, |group| [contrasts(group)]);
    chain!(points, contrasts).filter(|section| section.rows() > 0).collect()
}

fn points(group: &Group) -> Block {
    let runs = group.series.iter().filter_map(|series| {
        let case = Case::of(series.first())?;
        let phase = words::capitalised(&case.phase());
        let logical = if case.has_logical_bytes() { " (logical bytes)" } else { "" };
        let caption = format!("{phase}: {}{logical}", case.configuration());
        Some((caption, series.points().filter_map(Case::of).collect()))
    });
    let work = |row: &Case| Work::of(row.point, group.roofs);
    Table::captioned::<Case>(runs)
        .figures("context", Essential, |row| row.step.span.context.to_string())
        .figures("batch", Essential, |row| row.point.batch.to_string())
        .figures("KV\ncache", Useful, |row| row.step.kv_cache_bytes.to_string())
        .figures("FLOP\n/byte", Essential, |row| three_digits(row.point.cost.intensity().0))
        .figures("step", Essential, |row| words::marked(row.point, row.point.seconds))
        .figures("tokens/s", Extra, |row| row.throughput())
        .figures("GB/s", Useful, |row| words::giga(row.point.bandwidth().0))
        .figures("MBU", Essential, |row| work(row).mbu().to_string())
        .figures("GFLOP/s", Useful, |row| words::giga(row.point.flop_rate().0))
        .figures("MFU", Essential, |row| work(row).mfu().to_string())
        .figures("bound", Extra, |row| work(row).bound().to_string())
        .figures("spread", Useful, |row| words::spread(row.point.spread))
        .block()
}

fn contrasts(group: &Group) -> Block {
    let runs = grouped(group.contrasts.iter(), |it| it.before.full_name());
    Table::captioned(runs.into_iter().map(|(name, pairs)| (format!("From {name}"), pairs)))
        .words("to", Essential, |row| row.altered(row.after))
        .spanning("FLOP/byte")
        .figures("before", Useful, |row| three_digits(row.before.point.cost.intensity().0))
        .figures("after", Useful, |row| three_digits(row.after.point.cost.intensity().0))
        .figures("ratio", Essential, |row| words::times(row.intensity_ratio()))
        .spanning("tokens/s")
        .figures("before", Useful, |row| row.before.throughput())
        .figures("after", Useful, |row| row.after.throughput())
        .figures("ratio", Essential, |row| words::times(row.speed_up()))
        .block()
}
