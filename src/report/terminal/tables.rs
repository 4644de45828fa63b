//! The table of points, and the summary by format.

use itertools::Itertools;

use super::attention;
use super::grid::{self, Column, Need};
use super::page::{BOLD, DIM, PLAIN, Page};
use crate::record::{Batching, Command, Point, Record, Source};
use crate::report::series::{self, Entry, Group, Role, Series};
use crate::report::words;
use crate::units::three_digits;

pub fn column<Row>(
    header: &'static str,
    need: Need,
    cell: fn(&Row) -> Option<String>,
) -> Column<Row> {
    Column { header, need, cell }
}

/// Marks a figure that was not timed as it stands.
fn marked(source: Source, figure: String) -> String {
    if source == Source::Extrapolated { format!("~{figure}") } else { figure }
}

pub fn spread(point: &Point) -> String {
    format!("±{:.0}%", point.spread * 100.0)
}

fn point_columns<'a>() -> Vec<Column<Entry<'a>>> {
    use Need::{Essential, Extra, Useful};
    fn per_second(row: &Entry, count: usize) -> Option<String> {
        row.point.shape.map(|_| three_digits(count as f64 / row.point.seconds.0))
    }
    vec![
        column("batch", Essential, |row| row.point.shape.map(|_| row.point.batch.to_string())),
        column("FLOP/byte", Useful, |row| Some(three_digits(row.point.cost.intensity().0))),
        column("step", Essential, |row| {
            Some(marked(row.point.source, row.point.seconds.to_string()))
        }),
        column("steps/s", Extra, |row| per_second(row, 1)),
        column("rows/s", Extra, |row| per_second(row, row.point.batch)),
        column("GFLOP/s", Essential, |row| Some(words::giga(row.point.flop_rate().0))),
        column("GB/s", Useful, |row| Some(words::giga(row.point.bandwidth().0))),
        column("of roof", Essential, |row| Some(words::percent(row.point.efficiency))),
        column("speed-up", Useful, |row| {
            row.speed_up.map(|gain| marked(gain.source, words::times(gain.over_matvec)))
        }),
        column("bound", Useful, |row| Some(row.point.bound.to_string())),
        column("spread", Useful, |row| Some(spread(row.point))),
    ]
}

pub fn points(page: &mut Page, record: &Record, group: &Group) {
    if group.series.is_empty() {
        return;
    }
    let workload = series::workload(record).unwrap_or("Landmark".into());
    page.heading(&format!("{}, on {}", words::capitalised(&workload), group.threads()));
    if record.command == Command::Attention {
        return attention::table(page, group);
    }
    let rows = group.series.iter().flat_map(|series| series.entries.iter().copied()).collect_vec();
    let (header, body) = grid::lay_out(&point_columns(), &rows, page.room());
    let mut body = body.iter();
    for series in &group.series {
        let ceiling = series.first().ceiling;
        let against =
            ceiling.map(|_| format!(", against {}, not DRAM", group.memory_name(ceiling)));
        page.paragraph(BOLD, &(series.name() + &against.unwrap_or_default()));
        header.iter().for_each(|line| page.line(DIM, line));
        body.by_ref().take(series.entries.len()).for_each(|line| page.line(PLAIN, line));
        page.gap();
    }
}

/// Explains what the tables of points hold, once for all of them.
pub fn footnotes(page: &mut Page, record: &Record, groups: &[Group]) {
    let ran =
        |role| groups.iter().flat_map(|group| &group.series).any(|series| series.role == role);
    let speed_ups = || record.findings.speed_ups.iter();
    let notes = [
        (
            record.points.iter().any(|point| point.attention.is_some()),
            "Seqs is the batch: each sequence has a KV cache of its own, cold in DRAM. Bytes are that \
             cache, the queries and the outputs. Only unmasked work is counted.",
        ),
        (
            groups.iter().flat_map(Group::cases).any(|case| case.has_logical_bytes()),
            "Logical bytes add the scores, written and read twice. They may stay in cache.",
        ),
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
            !record.points.is_empty(),
            "Shares are paired with roof probes taken moments apart, so they can differ from a ratio \
             of medians. Spread is half the distance between the quartiles.",
        ),
        (
            ran(Role::Library),
            "matrixmultiply repacks its weights on every call, and that is timed.",
        ),
    ];
    page.gap();
    notes.iter().filter(|(applies, _)| *applies).for_each(|(_, note)| page.paragraph(DIM, note));
}

struct Summary<'a> {
    series: &'a Series<'a>,
    batching: Option<&'a Batching>,
    error: Option<f64>,
}

fn format_columns<'a>() -> Vec<Column<Summary<'a>>> {
    use Need::{Essential, Useful};
    vec![
        column("\nformat", Essential, |row| Some(row.series.format.to_string())),
        column("bytes per\nweight", Useful, |row| {
            let shape = row.series.first().shape?;
            let weights = shape.outputs() as f64 * shape.inputs() as f64;
            Some(format!("{:.2}", shape.weight_bytes(row.series.format).0 as f64 / weights))
        }),
        column("batch-1\nstep", Useful, |row| Some(row.series.decode()?.seconds.to_string())),
        column("free\nbatch", Essential, |row| {
            let (found, free) = (row.batching?, row.batching?.free_batch?);
            Some(format!("{}{free}", if free == found.top_batch { "≥" } else { "" }))
        }),
        column("predicted\nknee", Useful, |row| {
            row.batching?.predicted_knee.map(words::two_digits)
        }),
        column("measured\nknee", Useful, |row| row.batching?.measured_knee.map(words::two_digits)),
        column("best\nGFLOP/s", Useful, |row| {
            Some(words::giga(row.series.extremes().1.flop_rate().0))
        }),
        column("RMS error\nvs f32", Essential, |row| row.error.map(words::percent)),
    ]
}

pub fn formats(page: &mut Page, record: &Record, group: &Group) {
    let errors = &record.findings.format_errors;
    let rows = group.series.iter().unique_by(|series| series.format).map(|series| Summary {
        series,
        batching: group.batching_of(series),
        error: errors.iter().find(|it| it.format == series.format).map(|it| it.relative_error),
    });
    let rows = rows.collect_vec();
    let is_trivial = rows.len() < 2 && rows.iter().all(|row| row.error.is_none());
    if is_trivial || record.command == Command::Attention {
        return;
    }
    let kernels = words::list(rows.iter().map(|row| row.series.kernel()).unique());
    page.heading(&format!("By format: {kernels} on {}", group.threads()));
    let (header, body) = grid::lay_out(&format_columns(), &rows, page.room());
    header.iter().for_each(|line| page.line(DIM, line));
    body.iter().for_each(|line| page.line(PLAIN, line));
}
