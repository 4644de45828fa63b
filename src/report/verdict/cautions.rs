//! Reasons to distrust a run, each with its cause and its remedy.

use itertools::{Itertools, chain};

use crate::record::{Command, Disturbance, Point, Record};
use crate::report::attention::Case;
use crate::report::steps::Step;
use crate::report::{series, words};

/// The word for a run whose verdict is in doubt.
pub fn doubt(record: &Record) -> Option<&'static str> {
    let is_disturbed = record.findings.disturbances.iter().any(Disturbance::is_serious);
    record.partial.then_some("partial").or(is_disturbed.then_some("disturbed"))
}

pub fn is_doubtful(record: &Record) -> bool {
    doubt(record).is_some()
}

/// What must travel with a chart that is shown without its verdict.
pub fn caveats(record: &Record) -> Vec<String> {
    let caveats = [
        (record.partial, "This run was interrupted: repeat it before quoting it."),
        (
            doubt(record) == Some("disturbed"),
            "This run was disturbed: repeat it before quoting it.",
        ),
        (record.quick, "A quick run: the figures are rough."),
        (series::is_in_cache(record), "Real models do not fit in cache."),
    ];
    caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect()
}

/// What a step reads from DRAM.
fn stored(record: &Record) -> &'static str {
    if record.command == Command::Attention { "keys and values" } else { "weights" }
}

pub fn warnings(record: &Record) -> Vec<String> {
    let above = above_roof(record, false).map(|points| {
        format!(
            "{points}. The roof was probed too low, or the {} stayed in cache. Close other \
             programs and run again.",
            stored(record)
        )
    });
    let partial = "This run was interrupted, so it has few samples and may lack some of its work. \
                   Let it finish before quoting it.";
    chain!(record.partial.then(|| partial.into()), sentences(record, true), above).collect()
}

pub fn notes(record: &Record) -> Vec<String> {
    let cause = if record.command == Command::Attention {
        "Queries, outputs and naive's scores count as traffic, but may stay in cache. Only the KV \
         cache must come from DRAM."
    } else if record.model.is_some() {
        "Activations count as traffic, but may stay in cache."
    } else {
        "X and Y count as traffic, but may stay in cache. A larger --shape makes them matter less."
    };
    let above = above_roof(record, true).map(|points| format!("{points}. {cause}"));
    let quick = "This was a quick run, so its figures are rough. Drop --quick before quoting them.";
    sentences(record, false).chain(above).chain(record.quick.then(|| quick.into())).collect()
}

fn sentences(record: &Record, serious: bool) -> impl Iterator<Item = String> {
    let on_threads = |roofs: usize| match record.roofs.len() {
        1 => String::new(),
        _ => format!(" on {}", words::count(record.roofs[roofs].threads, "thread")),
    };
    let chosen = record.findings.disturbances.iter().filter(move |one| one.is_serious() == serious);
    chosen.filter_map(move |disturbance| match *disturbance {
        Disturbance::SlowRounds { roofs, left_out, slowest_pace } => Some(format!(
            "The machine slowed to {} of its pace for a while{}, as it does when it is hot or busy, so \
             the figures leave out {}. A cool, idle machine avoids that.",
            words::percent(slowest_pace),
            on_threads(roofs),
            words::count(left_out, "round"),
        )),
        Disturbance::Scatter { roofs, spread } => Some(format!(
            "The samples scatter by ±{}{}, probably because something else was using the machine. \
             Close other programs and run again.",
            words::percent(spread),
            on_threads(roofs),
        )),
        Disturbance::Contended { roofs, cpu_share } => Some(format!(
            "Other programs took {} of the processor's time{}, so roofs and speeds are too low. Close \
             them and run again.",
            words::percent(1.0 - cpu_share),
            on_threads(roofs),
        )),
        Disturbance::SmallPool { times_cache } => Some(format!(
            "Memory was short: the copies of the {} came to only {} the caches, so some may have \
             stayed there and look too fast. Free some memory and run again.",
            stored(record),
            words::times(times_cache),
        )),
        // There may be hundreds, so `above_roof` gives them one sentence.
        Disturbance::AboveRoof { .. } => None,
 Disturbance::PaceFell { .. } | Disturbance::Preempted { .. } | Disturbance::TooManyThreads { .. } => None,
    })
}

/// Counts the points above their roof, and names the highest.
fn above_roof(record: &Record, explained: bool) -> Option<String> {
    let points = record.findings.disturbances.iter().filter_map(|disturbance| match *disturbance {
        Disturbance::AboveRoof { point, activations_explain }
            if activations_explain == explained =>
        {
            Some(&record.points[point])
        }
        _ => None,
    });
    let points = points.collect_vec();
    let highest @ Point { kernel, format, batch, efficiency, .. } =
        *points.iter().max_by(|a, b| a.efficiency.total_cmp(&b.efficiency))?;
    let subject = match points.len() {
        1 => "One point is above its roof:".into(),
        many => format!("{many} points are above their roof, the highest being"),
    };
    let product = || format!("{} {format} at batch {batch}", words::name(kernel));
    let name = Case::of(highest).map(Case::full_name).or(Step::of(highest).map(Step::name));
    let policy = highest.service.as_ref().map(|service| format!("{} batching", service.policy));
    let name = name.or(policy).unwrap_or_else(product);
    Some(format!("{subject} {name}, with {}", words::percent(*efficiency)))
}
