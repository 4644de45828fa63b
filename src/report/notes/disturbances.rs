//! What disturbed a run, each kind with its cause and its remedy.

use std::mem::discriminant;

use itertools::Itertools;

use crate::record::{Disturbance, Point, Record};
use crate::report::attention::Case;
use crate::report::document::Note;
use crate::report::grouping::grouped;
use crate::report::steps::{self, Step};
use crate::report::words;

/// One note for each kind, however many points and thread counts it struck.
pub fn notes(record: &Record) -> Vec<Note> {
    let all = record.findings.disturbances.iter().collect_vec();
    let kinds = grouped(all.iter(), |&it| (discriminant(it), it.is_serious()));
    let note = |(_, kind): &(_, Vec<&Disturbance>)| {
        let worst = kind.iter().max_by(|a, b| size(record, a).total_cmp(&size(record, b)))?;
        Some(note(record, worst, kind))
    };
    kinds.iter().filter_map(note).collect()
}

/// Larger for the worse of two of a kind.
fn size(record: &Record, disturbance: &Disturbance) -> f64 {
    match *disturbance {
        Disturbance::SlowRounds { slowest_pace: pace, .. } | Disturbance::PaceFell { pace, .. } => {
            -pace
        }
        Disturbance::Scatter { spread, .. } => spread,
        Disturbance::Contended { cpu_share, .. } => -cpu_share,
        Disturbance::Preempted { roofs, .. } | Disturbance::TooManyThreads { roofs, .. } => {
            record.roofs[roofs].threads as f64
        }
        Disturbance::AboveRoof { point, .. } => record.points[point].efficiency,
        Disturbance::SmallPool { times_cache } => -times_cache,
    }
}

fn note(record: &Record, worst: &Disturbance, kind: &[&Disturbance]) -> Note {
    let on = |roofs: usize| match (record.roofs.len(), kind.len()) {
        (1, _) => String::new(),
        (_, 1) => format!(" on {}", words::count(record.roofs[roofs].threads, "thread")),
        (_, struck) => format!(" in the worst of {struck} thread counts"),
    };
    match *worst {
        Disturbance::SlowRounds { roofs, left_out, slowest_pace } => Note::detail(format!(
            "The machine slowed to {} of its pace for a while{}, so the figures leave out {}.",
            words::percent(slowest_pace),
            on(roofs),
            words::count(left_out, "round"),
        )),
        Disturbance::PaceFell { roofs, pace, .. } => Note::caveat(
            format!(
                "The machine slowed to {} of its first pace{}, and the figures are of that lasting pace.",
                words::percent(pace),
                on(roofs),
            ),
            "A chip does that when its boost ends, or when other work starts.",
        ),
        Disturbance::Contended { roofs, cpu_share } => Note::detail(format!(
            "Other programs, or a pause, took {} of the CPUs' time{}.",
            words::percent(1.0 - cpu_share),
            on(roofs),
        )),
        Disturbance::Scatter { roofs, spread } => Note::warning(
            format!("The samples scatter by {}{}.", words::spread(spread), on(roofs)),
            remedy(record, None),
        ),
        Disturbance::Preempted { roofs, fewer_threads, .. } => {
            let on = if kind.len() == 1 {
                on(roofs)
            } else {
                format!(" on {} thread counts", kind.len())
            };
            Note::warning(format!("{}{on}.", preempted(kind)), remedy(record, fewer_threads))
        }
        Disturbance::TooManyThreads { roofs, cpus } => Note::warning(
            format!(
                "{} shared {}, and preempted each other.",
                words::count(record.roofs[roofs].threads, "thread"),
                words::count(cpus, "CPU"),
            ),
            remedy(record, None),
        ),
        Disturbance::SmallPool { times_cache } => Note::warning(
            "Memory was short, so some data may have been cached, and look too fast.",
            format!(
                "Its copies came to only {} the caches. Free some memory and run again.",
                words::times(times_cache)
            ),
        ),
        Disturbance::AboveRoof { point, activations_explain } => {
            let above = above_roof(record, &record.points[point], kind.len());
            if activations_explain {
                Note::caveat(above, "Activations count as traffic, but may stay in cache.")
            } else {
                Note::warning(above, "The roof was probed too low, or the data was cached.")
            }
        }
    }
}

/// Too many threads disturb a run by themselves, so then no other program is blamed.
fn remedy(record: &Record, fewer_threads: Option<usize>) -> String {
    let cpus = record.findings.disturbances.iter().find_map(|disturbance| match disturbance {
        Disturbance::TooManyThreads { cpus, .. } => Some(cpus),
        _ => None,
    });
    match (cpus, fewer_threads) {
        (Some(cpus), _) => format!("Use --threads {cpus}."),
        (None, Some(threads)) => format!("Close other programs, or use --threads {threads}."),
        (None, None) => "Close other programs and run again.".into(),
    }
}

fn preempted(kind: &[&Disturbance]) -> String {
    let (mut all, mut any_probe) = (0, false);
    for disturbance in kind {
        if let Disturbance::Preempted { points, probes, .. } = disturbance {
            (all, any_probe) = (all + points.len(), any_probe || *probes);
        }
    }
    let points = format!("{} too slow (marked !)", points_are(all));
    let effects = [(all > 0).then_some(&*points), any_probe.then_some("a roof is too low")];
    format!("Threads lost their CPUs, so {}", words::list(effects.into_iter().flatten()))
}

fn points_are(count: usize) -> String {
    format!("{} {}", words::count(count, "point"), if count == 1 { "is" } else { "are" })
}

fn above_roof(record: &Record, highest: &Point, count: usize) -> String {
    let Point { kernel, format, batch, .. } = highest;
    let name = match (Step::of(highest), Case::of(highest), &highest.service) {
        (Some(step), ..) => step.name(),
        (_, Some(case), _) => case.full_name(),
        (.., Some(service)) => format!("{} batching", service.policy),
        _ => format!("{} {format} at batch {batch}", words::name(kernel)),
    };
    let share = steps::share_of_roof(highest, &record.roofs[highest.roofs]);
    let up_to = if count == 1 { "at" } else { "up to" };
    format!("{} above the roof, {up_to} {share} for {name}.", points_are(count))
}
