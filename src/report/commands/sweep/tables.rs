//! The steps by batch, a row for each format, and every point.

use itertools::chain;

use crate::record::{Batching, Point, Record, Source};
use crate::report::batching::{Curve, tables};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Draft, Section, Summary, Table};
use crate::report::figures::{self, Work};
use crate::report::series::{self, Entry, Group, Role, Series};
use crate::report::{machine, words};
use crate::units::three_digits;

pub fn summary(record: &Record, curves: &[Curve]) -> Summary {
    let workload = series::workload(record).unwrap_or("no weights".into());
    let heading = format!("Measured steps over {workload}");
    match tables::by_batch(curves, Extra) {
        Some(table) => table.summary(heading),
        None => with_error(record, tables::by_curve(curves)).summary(heading),
    }
}

pub fn sections(record: &Record, groups: &[Group], curves: &[Curve]) -> Vec<Section> {
    let is_scaled = record.findings.speed_ups.iter().any(|it| it.source == Source::Extrapolated);
    let scaled = "~ matvec did not run at this batch, so its time for a row was scaled up.";
    let points = machine::tables("Every point", groups, |group| {
        chain!([points(group)], is_scaled.then(|| Block::Footnote(scaled.into())))
    });
    let has_matmul = curves.iter().any(|curve| curve.free.is_some());
    chain!(points, has_matmul.then(|| formats(record, curves))).collect()
}

fn points(group: &Group) -> Block {
    let runs = group.series.iter().map(|series| {
        let ceiling = series.first().ceiling;
        let against = ceiling.map(|_| format!(", against {}", group.memory_name(ceiling)));
        (series.name() + &against.unwrap_or_default(), series.entries.clone())
    });
    let work = |row: &Entry| Work::of(row.point, group.roofs);
    Table::captioned(runs)
        .figures("batch", Essential, |row| row.point.batch.to_string())
        .figures("FLOP\n/byte", Useful, |row| three_digits(row.point.cost.intensity().0))
        .figures("step", Essential, |row| words::marked(row.point, row.point.seconds))
        .figures("rows/s", Extra, |row| three_digits(row.point.batch as f64 / row.point.seconds.0))
        .figures("GB/s", Useful, |row| words::giga(row.point.bandwidth().0))
        .figures("MBU", Essential, |row| work(row).mbu().to_string())
        .figures("GFLOP/s", Essential, |row| words::giga(row.point.flop_rate().0))
        .figures("MFU", Essential, |row| work(row).mfu().to_string())
        .figures("bound", Useful, |row| work(row).bound().to_string())
        .figures("speed-up\non matvec", Useful, |row| speed_up(group, row))
        .figures("spread", Useful, |row| words::spread(row.point.spread))
        .block()
}

/// Its throughput over that of the control's nearest batch.
fn speed_up(group: &Group, &Entry { point, speed_up }: &Entry) -> Option<String> {
    let is_control = |it: &&Series| it.role == Role::Control && it.format == point.format;
    let controls = group.series.iter().find(is_control)?.points();
    let distance =
        |it: &&Point| (it.batch != point.batch, it.preempted, it.batch.abs_diff(point.batch));
    let control = controls.min_by_key(distance)?;
    let scaled = if speed_up?.source == Source::Extrapolated { "~" } else { "" };
    let [own, control] = [point, control].map(|point| point.flop_rate().0 / 1e9);
    Some(format!("{scaled}{}", figures::times(own, control)))
}

fn formats(record: &Record, curves: &[Curve]) -> Section {
    let found = |curve: &Curve| -> Option<&Batching> {
        let first = curve.first();
        record
            .findings
            .batching
            .iter()
            .find(|it| (it.roofs, it.format) == (first.roofs, first.format))
    };
    let table = Table::of(curves.iter().filter(|curve| curve.free.is_some()))
        .words("series", Essential, |curve| curve.name.clone())
        .figures("bytes per\nweight", Useful, |curve| {
            let (shape, format) = (curve.first().shape?, curve.first().format);
            let weights = shape.outputs() as f64 * shape.inputs() as f64;
            Some(format!("{:.2}", shape.weight_bytes(format).0 as f64 / weights))
        })
        .figures("ridge", Useful, |curve| {
            three_digits(figures::ridge(record.roofline(curve.first())).0)
        })
        .figures("free\nbatch", Essential, |curve| curve.free?.figure())
        .figures("predicted\nknee", Useful, |it| found(it)?.predicted_knee.map(words::two_digits))
        .figures("measured\nknee", Useful, |it| found(it)?.measured_knee.map(words::two_digits));
    Section::new("By format", [with_error(record, table).block()])
}

fn with_error<'c, 'a>(record: &Record, table: Draft<&'c Curve<'a>>) -> Draft<&'c Curve<'a>> {
    table.figures("RMS error\nvs f32", Useful, |curve| {
        let mut errors = record.findings.format_errors.iter();
        Some(words::percent(errors.find(|it| it.format == curve.first().format)?.relative_error))
    })
}
