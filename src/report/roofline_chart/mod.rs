//! Describes a record as a roofline chart, in FLOP/byte and GFLOP/s.

mod attention;
mod marks;
mod skyline;

use itertools::Itertools;

use self::skyline::Skyline;
use super::chart::{Axis, Chart, Panel, Spot};
use super::series::{self, Group};
use super::{verdict, words};
use crate::record::{Command, Record};
use crate::units::{FlopRate, Intensity};

// Margins, as factors. The roofs' labels go beside the outermost points and the annotations above.
const SIDE_MARGIN: f64 = 4.8;
const PAST_THE_RIDGE: f64 = 10.0;
const HEADROOM: f64 = 3.0;
const FOOTROOM: f64 = 1.6;

fn spot(intensity: Intensity, rate: FlopRate) -> Spot {
    Spot { x: intensity.0, y: rate.0 / 1e9 }
}

pub fn describe(record: &Record) -> Chart {
    let groups = series::groups(record);
    let skylines = groups.iter().map(Skyline::new).collect_vec();
    let points = || record.points.iter().map(marks::position);

    let corners = skylines.iter().flat_map(Skyline::corners);
    let around_corners = corners.flat_map(|x| [x / SIDE_MARGIN, x * PAST_THE_RIDGE]);
    let around_points = points().flat_map(|at| [at.x / SIDE_MARGIN, at.x * SIDE_MARGIN]);
    let x = Axis::spanning("arithmetic intensity (FLOP/byte)", around_corners.chain(around_points));

    let limits = skylines.iter().map(|skyline| skyline.limits(&x)).collect_vec();
    let ends = limits.iter().flatten().flat_map(|limit| [limit.from, limit.to]);
    let heights = ends.chain(points()).flat_map(|at| [at.y / FOOTROOM, at.y * HEADROOM]);
    let y = Axis::spanning("throughput (GFLOP/s)", heights);

    let panels = itertools::izip!(&groups, &skylines, limits).map(|(group, skyline, limits)| {
        let (series, annotations) = match record.command {
            Command::Attention => (attention::series(group), attention::annotations(group)),
            Command::Sweep | Command::Roofs | Command::Decode => {
                (marks::series(group), marks::annotations(group))
            }
        };
        Panel {
            heading: (groups.len() > 1).then(|| group.threads()),
            regions: skyline.regions(&x, &y),
            limits,
            ridges: skyline.ridges(),
            series,
            annotations,
        }
    });
    let panels = panels.collect_vec();
    Chart {
        title: verdict::headline(record, &groups),
        subtitle: subtitle(record, &groups),
        description: description(record, &panels),
        note: attention::note(record),
        footnote: footnote(record, &panels),
        caveat: verdict::caveats(record).join(" "),
        x,
        y,
        panels,
    }
}

fn subtitle(record: &Record, groups: &[Group]) -> String {
    let threads = match groups {
        [group] => Some(group.threads()),
        _ => None,
    };
    let parts = [
        record.label.as_deref().map(words::long_name),
        Some(words::long_name(&record.machine.cpu)),
        threads,
        groups.first().map(Group::instructions),
        series::workload(record),
        super::attention::contexts(record),
    ];
    parts.into_iter().flatten().join(" · ")
}

fn description(record: &Record, panels: &[Panel]) -> String {
    let points = words::count(record.points.len(), "point");
    let mut panels = panels.iter().map(|panel| {
        let limits = panel.limits.iter().filter_map(|limit| limit.labels.first());
        let ridges = panel.ridges.iter().filter_map(|ridge| ridge.labels.first());
        format!("{}.", panel.heading.iter().chain(limits).chain(ridges).join("; "))
    });
    format!(
        "A log-log roofline of throughput against intensity, with {points}. {}",
        panels.join(" ")
    )
}

fn footnote(record: &Record, panels: &[Panel]) -> String {
    let has_ridges = panels.iter().any(|panel| panel.ridges.len() > 1);
    let notes = [
        (record.command == Command::Sweep).then_some("Numbers are batch sizes."),
        Some("Points and roofs are medians; bands span a roof's 10th to 90th percentile."),
        has_ridges.then_some("Between ridges, the bound depends on the format."),
    ];
    notes.into_iter().flatten().join(" ")
}
