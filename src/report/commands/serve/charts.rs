//! Each policy on the roofline, and its batch and queue over time.

use itertools::chain;

use super::Run;
use crate::record::{Occupancy, Policy};
use crate::report::chart::{
    Annotation, Body, Chart, Hue, Mark, Marker, Panel, Plot, Scale, Series, Spot, Trace,
};
use crate::report::figures::Work;
use crate::report::roofline_chart::{self, Plotted, View};
use crate::report::series::{self, Group};
use crate::units::three_digits;

pub fn all(headline: &str, groups: &[Group]) -> Vec<Chart> {
    let roofline = Chart {
        footnote:
            "Each point is a whole run's FLOPs, bytes and busy time. Roofs are medians; bands \
            span their 10th to 90th percentile."
                .into(),
        note: Some(MIXED.into()),
        in_terminal: false,
        ..roofline_chart::measured(headline, groups, marks)
    };
    let batch = timeline(groups, "sequences in the batch", |it| it.decoding + it.prefilling);
    let queue = timeline(groups, "requests waiting", |it| it.waiting);
    vec![
        roofline,
        Chart::new("timeline", "Batch occupancy", batch),
        Chart { in_terminal: false, ..Chart::new("queue", "Requests waiting to start", queue) },
    ]
}

const MIXED: &str = "A run that mixes small steps with large ones lies below the roofs, even if each step is on them.";

fn styled(run: Run, marks: Vec<Mark>) -> Series {
    let (hue, marker) = match run.service.policy {
        Policy::Static => (Hue::Vermilion, Marker::Square),
        Policy::Continuous => (Hue::Blue, Marker::Dot),
    };
    Series { marker, ..Series::new(run.service.policy.to_string(), hue, marks) }
}

fn marks(group: &Group) -> View {
    let described = Run::all(group).into_iter().rev().map(|run| {
        let name = run.service.policy.to_string();
        let mark = Plotted::new(Work::of(run.point, group.roofs), None).mark(&name);
        let (speed, batch) = (run.throughput(), three_digits(run.outcome.mean_batch));
        let annotation = Annotation {
            at: mark.at,
            text: name,
            figures: Some(format!("{speed} tokens/s, mean batch {batch}")),
            above: run.service.policy == Policy::Continuous,
        };
        (Series { trace: Trace::Scatter, ..styled(run, vec![mark]) }, annotation)
    });
    let (series, annotations) = described.unzip();
    View { series, annotations, ..View::of(group) }
}

fn timeline(groups: &[Group], title: &str, height: fn(Occupancy) -> f64) -> Body {
    let line = |run: Run| {
        let slices = run.outcome.slices().map(|(start, slice)| (start, height(slice)));
        let marks = chain!(slices, [(run.outcome.elapsed_seconds, 0.0)]).map(|(time, y)| {
            let detail = format!("{} at {time}: {y:.1} {title}", run.service.policy);
            Mark::new(Spot { x: time.0, y }, detail)
        });
        Series { trace: Trace::Steps, marker: Marker::Dot, ..styled(run, marks.collect()) }
    };
    let panels = groups.iter().map(|group| Panel {
        heading: (groups.len() > 1).then(|| group.threads()),
        series: Run::all(group).into_iter().rev().map(line).collect(),
        ..Panel::default()
    });
    let x = (Scale::Linear, "seconds since the first arrival");
    let plot = Plot::around(panels.collect(), x, (Scale::Linear, title));
    Body::Plot(Plot { lead: series::widest_position(groups), ..plot })
}
