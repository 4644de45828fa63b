//! The imported points under their roofs.

use itertools::Itertools;

use super::row::{Row, site};
use crate::record::Phase;
use crate::report::chart::{Chart, Hue, Mark, Marker, Series, Trace};
use crate::report::roofline_chart::{self, DeviceRoof, Skyline, View, spot};
use crate::report::series::Group;
use crate::report::words;
use crate::units::Flops;

/// A panel for each set of roofs.
pub fn roofline(title: &str, groups: &[Group], rows: &[Row]) -> Chart {
    let variants = rows.iter().map(variant).unique().collect_vec();
    let view = |(index, group): (usize, &Group)| {
        let drawn = rows.iter().filter(|row| row.point.roofs == index);
        let drawn = drawn.filter(|row| row.point.cost.flops > Flops(0));
        let kinds = drawn.into_group_map_by(|row| {
            (variants.iter().position(|known| *known == variant(row)).unwrap_or(0), row.phase())
        });
        let kinds = kinds.into_iter().sorted_by_key(|(kind, _)| *kind);
        View {
            heading: (groups.len() > 1).then(|| site(group.roofs)),
            skyline: skyline(group),
            series: kinds.map(|((hue, _), rows)| series(Hue::nth(hue), &rows)).collect(),
            annotations: Vec::new(),
        }
    };
    let footnote = if rows.iter().any(|row| row.phase().is_some()) {
        "A share holds each operator against its own roof, so a whole model may be nearer than it looks."
    } else {
        "Each kernel is held against the flat roof of its own arithmetic."
    };
    let views = groups.iter().enumerate().map(view).collect();
    Chart { footnote: footnote.into(), ..roofline_chart::chart(title, views) }
}

/// What a hue stands for.
fn variant(row: &Row) -> String {
    let arithmetic = row.point.arithmetic.map(|arithmetic| arithmetic.to_string());
    row.point.format.as_deref().map(words::name).or(arithmetic).unwrap_or_default()
}

fn skyline(group: &Group) -> Skyline {
    if !group.pairings.is_empty() {
        return Skyline::new(group);
    }
    let (name, bandwidth) = (group.memory_name(None), group.roofs.memory_bytes_per_second);
    Skyline::of_devices(&[DeviceRoof { name, hue: Hue::Grey, bandwidth, peak: None }])
}

/// One test at rising batches is a path, and its marks give the sequences.
fn series(hue: Hue, rows: &[&Row]) -> Series {
    let is_path = rows.len() > 1
        && rows.iter().map(|row| &row.import.name).all_equal()
        && rows.is_sorted_by(|a, b| a.point.batch < b.point.batch);
    let mark = |row: &&Row| {
        let (rate, intensity) = (row.flop_rate(), row.point.cost.intensity());
        let standing = row.standing().map(|standing| format!(", {standing}")).unwrap_or_default();
        let detail = format!("{}: {rate} at {intensity}{standing}", row.full_name());
        let label = match row.point.batch {
            Some(batch) if is_path => batch.to_string(),
            Some(batch @ 2..) => format!("{} ×{batch}", row.name()),
            _ => row.name(),
        };
        Mark { label: Some(label), ..Mark::new(spot(intensity, rate), detail) }
    };
    let (kind, marker) = match rows[0].phase() {
        Some(Phase::Decode) => ("decode", Marker::Dot),
        Some(Phase::Prefill) => ("prefill", Marker::Square),
        None => ("kernel", Marker::Diamond),
    };
    Series {
        marker,
        trace: if is_path { Trace::Path } else { Trace::Scatter },
        variant: variant(rows[0]),
        ..Series::new(kind, hue, rows.iter().map(mark).collect())
    }
}
