//! The roofs and ceilings of one thread count, or the roofs of each of several.

use itertools::chain;

use crate::format::Arithmetic;
use crate::record::Level;
use crate::report::document::Need::{Essential, Useful};
use crate::report::document::{Summary, Table};
use crate::report::series::{self, Group};
use crate::report::{figures, words};
use crate::roofline::Roofline;
use crate::units::three_digits;

pub fn summary(groups: &[Group]) -> Summary {
    match groups {
        [only] => limits(only),
        _ => by_threads(groups),
    }
}

struct Limit {
    name: String,
    level: Level,
    is_roof: bool,
}

fn limits(group: &Group) -> Summary {
    let (roofs, bandwidth) = (group.roofs, group.roofs.memory_bytes_per_second);
    let roof = |name, level| Limit { name, level, is_roof: true };
    let peaks = roofs.flops_per_second.iter();
    let limits = chain!(
        [roof("memory roof: DRAM".into(), Level::BytesPerSecond(bandwidth))],
        peaks.map(|(kind, &peak)| roof(
            format!("compute roof: {kind}"),
            Level::FlopsPerSecond(peak)
        )),
        roofs.ceilings.iter().map(|ceiling| Limit {
            name: format!("ceiling: {}", words::name(&ceiling.name)),
            level: ceiling.level,
            is_roof: false,
        }),
    );
    Table::of(limits)
        .words("limit", Essential, |row| row.name.clone())
        .figures("GB/s", Essential, |row| match row.level {
            Level::BytesPerSecond(rate) => Some(words::giga(rate.0)),
            Level::FlopsPerSecond(_) => None,
        })
        .figures("GFLOP/s", Essential, |row| match row.level {
            Level::BytesPerSecond(_) => None,
            Level::FlopsPerSecond(rate) => Some(words::giga(rate.0)),
        })
        .figures("ridge", Essential, |row| match row.level {
            Level::FlopsPerSecond(peak) if row.is_roof => {
                Some(three_digits(figures::ridge(Roofline { bandwidth, peak }).0))
            }
            _ => None,
        })
        .words("against its roof", Useful, |row| match row.level {
            _ if row.is_roof => None,
            Level::BytesPerSecond(rate) => Some(figures::times(rate, bandwidth) + " DRAM"),
            Level::FlopsPerSecond(rate) => {
                Some(figures::times(rate, *roofs.flops_per_second.get(&Arithmetic::F32)?) + " f32")
            }
        })
        .summary("Measured roofs and ceilings, with ridges in FLOP/byte")
}

fn by_threads(groups: &[Group]) -> Summary {
    let widest = series::widest(groups);
    let table = Table::of(groups)
        .ranked(|group| (group.index != widest.index, !group.roofs.threads.is_power_of_two()))
        .figures("threads", Essential, |group| group.roofs.threads.to_string())
        .figures("DRAM GB/s", Essential, |group| {
            words::giga(group.roofs.memory_bytes_per_second.0)
        });
    let table = widest.roofs.flops_per_second.keys().fold(table, |table, kind| {
        let roofline = |group: &Group| {
            group
                .roofs
                .flops_per_second
                .contains_key(kind)
                .then(|| group.roofs.roofline(*kind, None))
        };
        table
            .spanning(kind.to_string())
            .figures("GFLOP/s", Essential, |group| Some(words::giga(roofline(group)?.peak.0)))
            .figures("ridge", Essential, |it| Some(three_digits(figures::ridge(roofline(it)?).0)))
    });
    table.summary("Measured roofs, with ridges in FLOP/byte")
}
