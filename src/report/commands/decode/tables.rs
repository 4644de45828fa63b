//! The model, its steps, and what batching bought.

use itertools::Itertools;

use crate::record::{Limit, Payoff, Phase, Record};
use crate::report::batching::{Curve, tables};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Draft, Section, Summary, Table};
use crate::report::figures::Work;
use crate::report::series::{self, Group};
use crate::report::steps::{self, Step};
use crate::report::{machine, words};
use crate::units::three_digits;

pub fn summary(record: &Record, groups: &[Group], curves: &[Curve]) -> Summary {
    let name = record.model.as_ref().map_or("the model".into(), |it| words::name(&it.name));
    let source = series::source(record);
    if curves.is_empty() {
        let group = series::widest(groups);
        let table = Table::of(group.steps().flatten()).key("format", |row| row.storage());
        let heading = format!("{source} prefill of {name}{}", series::on_threads(groups, group));
        return figures(group, Phase::Prefill, table).summary(heading);
    }
    let heading = format!("{source} decode of {name}; a step is the time per output token");
    match tables::by_batch(curves, Essential) {
        Some(table) => table.summary(heading),
        None => tables::by_curve(curves).summary(heading),
    }
}

/// The speed of every step, and then how near it comes to the roofs.
pub fn steps(groups: &[Group]) -> Vec<Section> {
    let speeds = machine::tables("Every step", groups, |group| {
        let tables = [Phase::Decode, Phase::Prefill].map(|phase| {
            figures(group, phase, by_series(group, |step| step.model.phase == phase)).block()
        });
        tables.into_iter().filter(|table| table.rows() > 0)
    });
    let shares = machine::tables("Every step against the roofs", groups, |it| [utilisation(it)]);
    speeds.into_iter().interleave(shares).collect()
}

fn by_series<'a>(group: &Group<'a>, is_wanted: impl Fn(Step) -> bool) -> Draft<Step<'a>> {
    let wanted = group.steps().filter(|steps| is_wanted(steps[0]));
    Table::captioned(wanted.map(|steps| (steps[0].series_name(), steps)))
}

fn figures<'a>(group: &Group, phase: Phase, table: Draft<Step<'a>>) -> Draft<Step<'a>> {
    let all_fit = group.steps().flatten().all(|step| step.model.fits);
    let table = match phase {
        Phase::Decode => table
            .figures("batch", Essential, |row| row.point.batch.to_string())
            .figures("time per\noutput token", Essential, |row| row.marked(row.point.seconds))
            .figures("tokens/s\neach", Useful, |row| {
                row.marked(three_digits(row.model.tokens_per_second_per_sequence))
            }),
        Phase::Prefill => table
            .figures("prompt", Essential, |row| row.model.new_tokens.to_string())
            .figures("time to\nfirst token", Essential, |row| row.marked(row.point.seconds)),
    };
    table
        .figures("tokens/s\nin total", Essential, |row| row.throughput())
        .figures("ceiling\ntokens/s", Essential, |row| three_digits(row.ceiling(group.roofs)))
        .figures("of\nroof", Essential, |row| row.share_of_roof(group.roofs).to_string())
        .figures("footprint", Essential, |row| row.model.footprint_bytes.to_string())
        .figures("fits", Essential, |row| {
            (!all_fit).then(|| if row.model.fits { "yes" } else { "no" }.into())
        })
        .figures("experts", Essential, |row| row.model.experts_touched.map(three_digits))
}

fn utilisation(group: &Group) -> Block {
    let work = |row: &Step| Work::of(row.point, group.roofs);
    by_series(group, |_| true)
        .figures("new\ntokens", Essential, |row| {
            (row.point.batch * row.model.new_tokens).to_string()
        })
        .figures("FLOP\n/byte", Useful, |row| three_digits(row.point.cost.intensity().0))
        .figures("GB/s", Useful, |row| words::giga(row.point.bandwidth().0))
        .figures("MBU", Essential, |row| work(row).mbu().to_string())
        .figures("GFLOP/s", Useful, |row| words::giga(row.point.flop_rate().0))
        .figures("MFU", Essential, |row| work(row).mfu().to_string())
        .figures("bound", Essential, |row| row.point.bound.to_string())
        .figures("overhead", Useful, |row| row.model.overhead_seconds.to_string())
        .figures("spread", Extra, |row| words::spread(row.point.spread))
        .block()
}

pub fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Compute => "compute",
        Limit::KvCache => "the KV cache",
        Limit::Experts => "reading experts",
        Limit::Overhead => "overhead",
        Limit::Memory => "memory size",
    }
}

pub fn scaling(record: &Record, curves: &[Curve]) -> Option<Section> {
    let rows = curves.iter().filter(|curve| curve.points.len() > 1);
    let rows = rows.filter_map(|curve| Some((curve, steps::scaling(record, curve.first())?)));
    let table = Table::of(rows)
        .words("series", Essential, |(curve, _)| curve.name.clone())
        .figures("free\nbatch", Essential, |(curve, _)| curve.free?.figure())
        .figures("pays\nup to", Essential, |(_, found)| {
            let batch = words::with_range(found.paying_batch, found.paying_batch_range);
            match found.payoff {
                Payoff::Stops => Some(batch),
                Payoff::Lasts => Some(format!("≥{batch}")),
                Payoff::Untested => None,
                Payoff::Inconclusive => Some("inconclusive".into()),
            }
        })
        .words("limited by", Essential, |(_, found)| found.limit.map(|it| limit_name(it).into()))
        .figures("of extra\ntime", Extra, |(_, found)| found.limit_share.map(words::percent))
        .figures("most\nthat fit", Useful, |(_, it)| Some(it.largest_batch_that_fits?.to_string()))
        .block();
    (table.rows() > 0).then(|| Section::new("Batching, in sequences", [table]))
}
