//! Builds a roofline chart, in FLOP/byte and GFLOP/s.

mod devices;
mod marks;
mod skyline;

use itertools::Itertools;

pub use self::devices::DeviceRoof;
pub use self::marks::{Plotted, position, styled};
pub use self::skyline::Skyline;
use super::chart::{Annotation, Axis, Body, Chart, Panel, Plot, Series, Spot};
use super::series::{self, Group};
use super::words;
use crate::units::{FlopRate, Intensity};

// Margins, as factors. The roofs' labels go beside the outermost points and the annotations above.
const SIDE_MARGIN: f64 = 4.8;
const PAST_THE_RIDGE: f64 = 10.0;
const HEADROOM: f64 = 3.0;
const FOOTROOM: f64 = 1.6;

/// What goes in one panel.
pub struct View {
    /// What sets it apart, if there are several.
    pub heading: Option<String>,
    pub skyline: Skyline,
    pub series: Vec<Series>,
    pub annotations: Vec<Annotation>,
}

impl View {
    /// The measured roofs and ceilings of `group`, with no marks yet.
    pub fn of(group: &Group) -> Self {
        Self::under(Skyline::new(group))
    }

    pub fn under(skyline: Skyline) -> Self {
        Self { heading: None, skyline, series: vec![], annotations: vec![] }
    }
}

pub fn spot(intensity: Intensity, rate: FlopRate) -> Spot {
    Spot { x: intensity.0, y: rate.0 / 1e9 }
}

/// A panel for each thread count, which `view` fills.
pub fn measured<'a>(title: &str, groups: &[Group<'a>], view: impl Fn(&Group<'a>) -> View) -> Chart {
    let views = groups
        .iter()
        .map(|group| View { heading: (groups.len() > 1).then(|| group.threads()), ..view(group) });
    let footnote = "Points and roofs are medians; bands span a roof's 10th to 90th percentile.";
    let has_ridges = groups.iter().any(|group| group.pairings.len() > 1);
    let between = if has_ridges { " Between ridges, the bound depends on the format." } else { "" };
    let mut chart =
        Chart { footnote: format!("{footnote}{between}"), ..chart(title, views.collect()) };
    if let Body::Plot(plot) = &mut chart.body {
        plot.lead = series::widest_position(groups);
    }
    chart
}

/// Any roofs and marks, on axes that hold them all.
pub fn chart(title: &str, views: Vec<View>) -> Chart {
    let series = || views.iter().flat_map(|view| &view.series);
    let points = || series().flat_map(|series| &series.marks).map(|mark| mark.at);

    let corners = views.iter().flat_map(|view| view.skyline.corners());
    let around_corners = corners.flat_map(|x| [x / SIDE_MARGIN, x * PAST_THE_RIDGE]);
    let around_points = points().flat_map(|at| [at.x / SIDE_MARGIN, at.x * SIDE_MARGIN]);
    let x = Axis::log("arithmetic intensity (FLOP/byte)", around_corners.chain(around_points));

    let limits = views.iter().map(|view| view.skyline.limits(&x)).collect_vec();
    let ends = limits.iter().flatten().flat_map(|limit| [limit.from, limit.to]);
    let heights = ends.chain(points()).flat_map(|at| [at.y / FOOTROOM, at.y * HEADROOM]);
    let y = Axis::log("throughput (GFLOP/s)", heights);

    let points = words::count(points().count(), "point");
    let panels = views.into_iter().zip(limits).map(|(view, limits)| Panel {
        heading: view.heading,
        regions: view.skyline.regions(&x, &y),
        limits,
        ridges: view.skyline.into_ridges(),
        series: view.series,
        annotations: view.annotations,
    });
    let panels = panels.collect_vec();
    let description = format!(
        "A log-log roofline of throughput against intensity, with {points}. {}",
        panels.iter().map(roofs_in_words).join(" ")
    );
    let body = Body::Plot(Plot { x, y, panels, lead: 0 });
    Chart { title: title.into(), description, ..Chart::new("roofline", "Roofline", body) }
}

fn roofs_in_words(panel: &Panel) -> String {
    let limits = panel.limits.iter().filter_map(|limit| limit.labels.first());
    let ridges = panel.ridges.iter().filter_map(|ridge| ridge.labels.first());
    format!("{}.", panel.heading.iter().chain(limits).chain(ridges).join("; "))
}
