//! The table of points, and the summary by format.

use itertools::Itertools;

use crate::record::{Batching, Record, Source};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{self, Block, Section, Table};
use crate::report::series::{self, Entry, Group, Role, Series};
use crate::report::{machine, words};
use crate::units::three_digits;

pub fn points(record: &Record, groups: &[Group]) -> Vec<Section> {
    let speed_ups = || record.findings.speed_ups.iter();
    let notes = document::notes([
        (
            record.points.iter().any(|point| point.shape.is_some()),
            "A batch is rows of X: one token each of B sequences (decode), or B tokens of one prompt \
             (prefill). Every sequence waits for the whole step.",
        ),
        (
            speed_ups().next().is_some(),
            "Speed-up is over matvec, which does one product for each row.",
        ),
        (
            speed_ups().any(|speed_up| speed_up.source == Source::Extrapolated),
            "~ matvec did not run at this batch, so its time per row was scaled up.",
        ),
        (
            record.points.iter().any(|point| point.source == Source::Extrapolated),
            "~ before a step time: a part was timed, and scaled up.",
        ),
        (
            groups.iter().flat_map(|group| &group.series).any(|it| it.role == Role::Library),
            "matrixmultiply repacks its weights on every call, and that is timed.",
        ),
    ]);
    machine::tables(&series::workload(record).unwrap_or("Landmark".into()), groups, table, notes)
}

fn table(group: &Group) -> Block {
    let runs = group.series.iter().map(|series| {
        let ceiling = series.first().ceiling;
        let against =
            ceiling.map(|_| format!(", against {}, not DRAM", group.memory_name(ceiling)));
        (series.name() + &against.unwrap_or_default(), series.entries.clone())
    });
    let per_second = |row: &Entry, count: usize| {
        row.point.shape.map(|_| three_digits(count as f64 / row.point.seconds.0))
    };
    Table::captioned(runs)
        .figures("batch", Essential, |row| row.point.shape.map(|_| row.point.batch.to_string()))
        .figures("FLOP/byte", Useful, |row| three_digits(row.point.cost.intensity().0))
        .figures("step", Essential, |row| words::marked(row.point.source, row.point.seconds))
        .figures("steps/s", Extra, |row| per_second(row, 1))
        .figures("rows/s", Extra, |row| per_second(row, row.point.batch))
        .figures("GFLOP/s", Essential, |row| words::giga(row.point.flop_rate().0))
        .figures("GB/s", Useful, |row| words::giga(row.point.bandwidth().0))
        .figures("of roof", Essential, |row| words::percent(row.point.efficiency))
        .figures("speed-up", Useful, |row| {
            row.speed_up.map(|gain| words::marked(gain.source, words::times(gain.over_matvec)))
        })
        .figures("bound", Useful, |row| row.point.bound.to_string())
        .figures("spread", Useful, |row| words::spread(row.point.spread))
        .block()
}

struct Summary<'a> {
    series: &'a Series<'a>,
    batching: Option<&'a Batching>,
    error: Option<f64>,
}

pub fn formats(record: &Record, group: &Group) -> Option<Section> {
    let errors = &record.findings.format_errors;
    let rows = group.series.iter().unique_by(|series| series.format).map(|series| Summary {
        series,
        batching: group.batching_of(series),
        error: errors.iter().find(|it| it.format == series.format).map(|it| it.relative_error),
    });
    let rows = rows.collect_vec();
    if rows.len() < 2 && rows.iter().all(|row| row.error.is_none()) {
        return None;
    }
    let kernels = words::list(rows.iter().map(|row| row.series.kernel()).unique());
    let table = Table::of(rows)
        .figures("format", Essential, |row| row.series.format.to_string())
        .figures("bytes per\nweight", Useful, |row| {
            let shape = row.series.first().shape?;
            let weights = shape.outputs() as f64 * shape.inputs() as f64;
            Some(format!("{:.2}", shape.weight_bytes(row.series.format).0 as f64 / weights))
        })
        .figures("batch-1\nstep", Useful, |row| Some(row.series.decode()?.seconds.to_string()))
        .figures("free\nbatch", Essential, |row| words::free_batch(row.batching?))
        .figures("predicted\nknee", Useful, |row| {
            row.batching?.predicted_knee.map(words::two_digits)
        })
        .figures("measured\nknee", Useful, |row| row.batching?.measured_knee.map(words::two_digits))
        .figures("best\nGFLOP/s", Useful, |row| words::giga(row.series.extremes().1.flop_rate().0))
        .figures("RMS error\nvs f32", Essential, |row| row.error.map(words::percent));
    Some(Section::new(format!("By format: {kernels} on {}", group.threads()), [table.block()]))
}
