//! The roofs of many runs in one chart, and their rankings as bars.

use itertools::{Itertools, chain};
use strum::VariantArray;

use super::runs::{Measure, Run, Runs, tally};
use crate::format::Arithmetic;
use crate::record::Point;
use crate::report::chart::{
    Bar, Bars, Body, Chart, Hue, Mark, Marker, Panel, Plot, Scale, Series, Spot, Trace,
};
use crate::report::figures::Work;
use crate::report::roofline_chart::{self, DeviceRoof, Plotted, Skyline, View};
use crate::report::steps::Step;
use crate::report::words;

/// With more runs than this, three are drawn in colour and the rest in grey.
const MOST_IN_COLOUR: usize = 6;

pub fn describe(title: &str, runs: &Runs) -> Vec<Chart> {
    let rankings = Measure::VARIANTS.iter().filter_map(|&measure| ranking(runs, measure));
    chain!([roofline(title, runs)], balance(runs), rankings).collect()
}

/// The arithmetic that most runs lead with, if all have a roof for it.
fn arithmetic(runs: &Runs) -> Arithmetic {
    let leading = runs.all.iter().filter_map(|it| Some(it.lead()?.first().arithmetic));
    let all_have =
        |kind: &_| runs.all.iter().all(|it| it.group.roofs.flops_per_second.contains_key(kind));
    tally(leading).first().map(|&(kind, _)| kind).filter(all_have).unwrap_or(Arithmetic::F32)
}

fn roofline(title: &str, runs: &Runs) -> Chart {
    let arithmetic = arithmetic(runs);
    let ranked = runs.ranked(Measure::Bandwidth).into_iter().map(|(it, _)| it).collect_vec();
    let is_crowd = ranked.len() > MOST_IN_COLOUR;
    let coloured = match ranked.len() {
        count if is_crowd => [0, count / 2, count - 1].map(|place| ranked[place]).into(),
        _ => runs.all.iter().collect_vec(),
    };
    let roofs = ranked.iter().map(|run| {
        let index = coloured.iter().position(|it| it.name == run.name);
        DeviceRoof {
            name: runs.marked_name(run),
            hue: index.map_or(Hue::Grey, Hue::nth),
            bandwidth: run.group.roofs.memory_bytes_per_second,
            peak: run.group.roofs.flops_per_second.get(&arithmetic).copied(),
        }
    });
    let series = coloured.iter().enumerate().map(|(index, run)| {
        let name = runs.marked_name(run);
        let marks = marks(run, arithmetic);
        let trace = if marks.is_empty() { Trace::Line } else { Trace::Path };
        Series { trace, ..Series::new(name, Hue::nth(index), marks) }
    });
    let skyline = Skyline::of_devices(&roofs.collect_vec());
    let view = View { series: series.collect(), ..View::under(skyline) };
    let mut chart = roofline_chart::chart(title, vec![view]);
    if let Body::Plot(plot) = &mut chart.body {
        plot.panels.iter_mut().for_each(fade_grey_roofs);
    }
    let crowd =
        if is_crowd { " The highest, the middle and the lowest bandwidth are named." } else { "" };
    Chart {
        note: Some(format!("DRAM and {arithmetic} roofs, with each run's leading series.{crowd}")),
        description: format!("The rooflines of {}.", words::count(ranked.len(), "run")),
        ..chart
    }
}

/// The points of its leading series, if they lie under the roofs that are drawn.
fn marks(run: &Run, arithmetic: Arithmetic) -> Vec<Mark> {
    let Some(lead) = run.lead() else { return vec![] };
    let roofs = run.group.roofs;
    let mark = |point: &Point| {
        let mark = match Step::of(point) {
            Some(step) => step.mark(roofs),
            None => Plotted::new(Work::of(point, roofs), Some(point.batch)).mark(&format!(
                "{}, batch {}",
                lead.name(),
                point.batch
            )),
        };
        Mark { detail: format!("{}, {}", run.name, mark.detail), ..mark }
    };
    lead.points()
        .filter(|it| it.arithmetic == arithmetic && it.ceiling.is_none())
        .map(mark)
        .collect()
}

/// Turns each grey pair of roofs into one pale line, which says whose it is only when asked.
fn fade_grey_roofs(panel: &mut Panel) {
    let grey = panel.limits.extract_if(.., |limit| limit.hue == Some(Hue::Grey)).collect_vec();
    panel.series.extend(grey.chunk_by(|a, b| a.name == b.name).map(|pair| {
        let detail = pair.iter().filter_map(|limit| limit.labels.first()).join("; ");
        let corners = chain!([pair[0].from], pair.iter().map(|limit| limit.to));
        let marks = corners.map(|at| Mark::new(at, &detail)).collect();
        let name = pair[0].name.clone().unwrap_or_default();
        Series { trace: Trace::Faint, ..Series::new(name, Hue::Grey, marks) }
    }));
}

/// Every run as one mark, which stays legible however many there are.
fn balance(runs: &Runs) -> Option<Chart> {
    let marks = runs.all.iter().filter_map(|run| {
        let at = Spot { x: run.value(Measure::Bandwidth)?, y: run.value(Measure::Peak)? };
        let mut figures = Measure::VARIANTS.iter().filter_map(|&measure| {
            Some(format!("{} {} {}", measure.name(), run.figure(measure)?, measure.unit()))
        });
        let detail = format!("{}: {}", runs.marked_name(run), figures.join(", "));
        let mark = Mark { label: Some(run.name.clone()), ..Mark::new(at, detail) };
        Some(((run.group.roofs.threads, run.group.threads()), mark))
    });
    let by_threads = marks.into_group_map().into_iter().sorted_by_key(|((threads, _), _)| *threads);
    let series = by_threads.enumerate().map(|(index, ((_, name), marks))| Series {
        trace: Trace::Scatter,
        marker: Marker::nth(index),
        ..Series::new(name, Hue::nth(index), marks)
    });
    let panels = vec![Panel { series: series.collect(), ..Panel::default() }];
    let plot = Plot::around(
        panels,
        (Scale::Log, "DRAM bandwidth (GB/s)"),
        (Scale::Log, "f32 peak (GFLOP/s)"),
    );
    (runs.all.len() > 2).then(|| Chart {
        footnote: "Further right, decode is faster. Higher up, prefill and large batches are."
            .into(),
        in_terminal: false,
        ..Chart::new("machines", "Peak against bandwidth", Body::Plot(plot))
    })
}

fn ranking(runs: &Runs, measure: Measure) -> Option<Chart> {
    let ranked = Some(runs.ranked(measure)).filter(|ranked| ranked.len() > 1)?;
    let is_partial = ranked.len() < runs.all.len() && measure == Measure::FreeBatch;
    let note =
        is_partial.then(|| format!("Only the runs of one setup compare: {}.", ranked[0].0.setup));
    let bars = ranked.into_iter().map(|(run, value)| Bar {
        name: runs.marked_name(run),
        lengths: vec![value],
        label: chain!(run.figure(measure), run.doubt().map(|it| format!("({it})"))).join(" "),
    });
    let title = format!("{} ({})", measure.name(), measure.unit());
    let bars = Bars::new(
        &title,
        vec![(measure.name().into(), Hue::nth(measure as usize))],
        bars.collect(),
    );
    let name = ["bandwidth", "peak", "ridge", "free-batch"][measure as usize];
    let chart = Chart::new(name, &format!("Runs by {}", measure.name()), Body::Bars(bars));
    Some(Chart { note, in_terminal: false, ..chart })
}
