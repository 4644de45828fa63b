//! The charts of `predict`: one roof for each device, and its likely speed beside its ceiling.

use std::collections::HashMap;

use itertools::Itertools;

use super::row::Row;
use crate::report::chart::{Bar, Bars, Body, Chart, Hue, Mark, Marker, Series, Trace};
use crate::report::grouping::grouped;
use crate::report::roofline_chart::{self, DeviceRoof, Skyline, View, spot};
use crate::report::words;
use crate::units::three_digits;

/// More roofs than this in a panel cannot be told apart.
const ROOFS_PER_PANEL: usize = 5;

/// The roofline, and the speeds if there are several. A terminal has room for only one panel of roofs.
pub fn all(title: &str, rows: &[Row], leading: &[Row]) -> Vec<Chart> {
    let is_crowded = rows.iter().any(|row| row.point.roofs >= ROOFS_PER_PANEL);
    let speeds = speeds(leading).map(|chart| Chart { in_terminal: is_crowded, ..chart });
    let roofline = Chart { in_terminal: !is_crowded, ..roofline(title, rows, is_crowded) };
    [roofline].into_iter().chain(speeds).collect()
}

/// For each set of roofs, its panel and its hue. Many are dealt out by bandwidth, so that those of a panel lie far apart.
fn seats(rows: &[Row], is_crowded: bool) -> HashMap<usize, (usize, Hue)> {
    let mut devices = rows.iter().unique_by(|row| row.point.roofs).collect_vec();
    let panels = if is_crowded { devices.len().div_ceil(ROOFS_PER_PANEL - 1) } else { 1 };
    if is_crowded {
        let bandwidth = |row: &Row| row.roofs.memory_bytes_per_second.0;
        devices.sort_by(|a, b| bandwidth(b).total_cmp(&bandwidth(a)));
    }
    let seat =
        |(rank, row): (usize, &Row)| (row.point.roofs, (rank % panels, Hue::nth(rank / panels)));
    devices.into_iter().enumerate().map(seat).collect()
}

/// Each format has its own compute roof, and so its own panels.
fn roofline(title: &str, rows: &[Row], is_crowded: bool) -> Chart {
    let seats = seats(rows, is_crowded);
    let hue = |row: &Row| seats[&row.point.roofs].1;
    let panels = grouped(rows.iter(), |row| (row.format(), seats[&row.point.roofs].0));
    let view = |((format, _), rows): &((String, usize), Vec<Row>)| {
        let roof = |row: &Row| DeviceRoof {
            name: row.device.into(),
            hue: hue(row),
            bandwidth: row.roofs.memory_bytes_per_second,
            peak: row.peak(),
        };
        let roofs = rows.iter().unique_by(|row| row.point.roofs).map(roof);
        let roofs = roofs.sorted_by_key(|roof| roof.hue as usize).collect_vec();
        let timed = rows.iter().filter(|row| row.point.seconds.is_some());
        let paths = grouped(timed, |row| (row.point.roofs, row.setting()));
        // Hues come again in the next panel, so there the roofs' own labels name them.
        let named = |it: Series| if is_crowded { Series { variant: "".into(), ..it } } else { it };
        let devices =
            is_crowded.then(|| format!(": {}", roofs.iter().map(|it| &it.name).join(", ")));
        View {
            heading: (panels.len() > 1).then(|| format!("{format}{}", devices.unwrap_or_default())),
            skyline: Skyline::of_devices(&roofs),
            series: paths.into_iter().map(|(_, rows)| named(series(hue(&rows[0]), rows))).collect(),
            annotations: Vec::new(),
        }
    };
    let open = rows.iter().any(|row| row.peak().is_none());
    Chart {
        note: open.then(|| {
            "A dashed roof with no flat part is of a device whose peak is unknown.".into()
        }),
        footnote: "Marks are likely speeds, and numbers are sequences.".into(),
        ..roofline_chart::chart(title, panels.iter().map(view).collect())
    }
}

/// The steps of one setting on one device.
fn series(hue: Hue, mut rows: Vec<Row>) -> Series {
    rows.sort_by_key(|row| row.batch);
    let mark = |row: &Row| {
        let (rate, intensity) = (row.point.flop_rate()?, row.point.cost.intensity());
        let detail = format!(
            "{}, {}, {}: likely {} tokens/s, which is {rate} at {intensity}",
            row.device,
            row.setting(),
            words::count(row.batch, "sequence"),
            three_digits(row.step.tokens_per_second?),
        );
        let label = row.is_decode().then(|| row.batch.to_string());
        Some(Mark { label, ..Mark::new(spot(intensity, rate), detail) })
    };
    let (first, marks) = (rows[0], rows.iter().filter_map(mark).collect());
    let (marker, trace) = if first.is_decode() {
        (Marker::Dot, Trace::Path)
    } else {
        (Marker::Square, Trace::Scatter)
    };
    Series {
        marker,
        trace,
        variant: first.device.into(),
        ..Series::new(first.step.phase.to_string(), hue, marks)
    }
}

/// `None` unless there are speeds to compare.
fn speeds(leading: &[Row]) -> Option<Chart> {
    let bar = |row: &Row| {
        let (likely, ceiling) = (row.step.tokens_per_second?, row.step.ceiling_tokens_per_second?);
        Some(Bar {
            name: row.device.into(),
            lengths: vec![likely, ceiling - likely],
            label: format!("{} of {}", three_digits(likely), three_digits(ceiling)),
        })
    };
    let bars = leading.iter().filter_map(bar).collect_vec();
    let parts = vec![("likely".into(), Hue::Blue), ("up to the ceiling".into(), Hue::Grey)];
    (bars.len() > 1).then(|| Chart {
        title: format!(
            "Predicted tokens/s with {}, {}",
            leading[0].setting(),
            words::count(leading[0].batch, "sequence")
        ),
        ..Chart::new("speed", "Decode speed", Body::Bars(Bars::new("tokens/s", parts, bars)))
    })
}
