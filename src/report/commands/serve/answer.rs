//! Which policy served the workload better, why, and at what price.

use itertools::{Itertools, chain};

use super::{Policies, Run};
use crate::record::{Record, Serving};
use crate::report::document::Note;
use crate::report::figures::{self, ratio};
use crate::report::words;
use crate::units::three_digits;

/// Ratios nearer to 1 than this are within what two runs differ by.
const TIE: f64 = 1.05;
/// A server that is busy for less of the time than this is held back by its arrivals.
const SATURATED: f64 = 0.9;
/// One that takes this many times as long as the arrivals do has fallen behind them.
const BACKLOG: f64 = 1.5;

/// Why the run's times give no answer, and what would.
fn obstacle(record: &Record, runs: &[Run]) -> Option<&'static str> {
    if runs.iter().any(|run| run.point.preempted) {
        return Some("Steps were preempted or paused, so run it again on an idle machine.");
    }
    let is_cut_short = record.partial && runs.len() > 1;
    is_cut_short.then_some("The policies had not served the same requests, so let it finish.")
}

/// Whether each request was served alone, and alike. With fuller batches, different schedules can add up the same.
fn is_same_work(Policies { fixed, continuous }: Policies) -> bool {
    [fixed, continuous].iter().all(|run| run.outcome.mean_batch == 1.0)
        && fixed.outcome.steps == continuous.outcome.steps
}

fn speed_up(Policies { fixed, continuous }: Policies) -> f64 {
    ratio(continuous.outcome.tokens_per_second, fixed.outcome.tokens_per_second)
}

/// Such as `1.21× the`, to go before a quantity.
fn multiple(ratio: f64) -> String {
    let is_tie = ratio.max(ratio.recip()) < TIE;
    format!("{} the", if is_tie { "about".into() } else { words::times(ratio) })
}

pub fn headline(record: &Record, runs: &[Run]) -> String {
    match (Policies::of(runs), runs) {
        (Some(_), _) if obstacle(record, runs).is_some() => {
            "continuous against static batching is inconclusive".into()
        }
        (Some(both), _) if is_same_work(both) => "both policies ran the same steps".into(),
        (Some(both), _) => {
            format!("continuous batching has {} throughput of static", multiple(speed_up(both)))
        }
        (None, [run]) if !run.point.preempted => {
            format!("{} batching gives {} tokens/s", run.service.policy, run.throughput())
        }
        (None, _) => "the throughput is inconclusive".into(),
    }
}

pub fn sentences(record: &Record, runs: &[Run]) -> Vec<String> {
    let headline = words::capitalised(&headline(record, runs));
    if let Some(obstacle) = obstacle(record, runs) {
        return vec![format!("{headline}. {obstacle}")];
    }
    let Some(both @ Policies { fixed, continuous }) = Policies::of(runs) else {
        let wait = |run: &Run| format!("The median time to first token is {}.", run.first_token());
        return chain!([format!("{headline}.")], runs.iter().map(wait)).collect();
    };
    if is_same_work(both) {
        let remedy = "More --requests, or a higher --rate, would tell them apart.";
        return vec![format!("{headline}, so any difference is chance."), remedy.into()];
    }
    let waits = [continuous, fixed].map(|run| run.outcome.time_to_first_token.median);
    let answer = [
        format!("{headline}: {} against {} tokens/s.", continuous.throughput(), fixed.throughput()),
        format!(
            "It has {} median time to first token: {} against {}.",
            multiple(ratio(waits[0], waits[1])),
            continuous.first_token(),
            fixed.first_token(),
        ),
    ];
    chain!(answer, cause(both), price(both)).collect()
}

fn cause(both @ Policies { fixed, continuous }: Policies) -> Option<String> {
    let [fuller, emptier] = [continuous, fixed].map(|run| run.outcome.mean_batch);
    (ratio(fuller, emptier) >= TIE && speed_up(both) >= TIE).then(|| {
        let [fuller, emptier] = [fuller, emptier].map(three_digits);
        format!(
            "It refills the batch at every step, so the mean batch is {fuller} against {emptier}."
        )
    })
}

fn price(Policies { fixed, continuous }: Policies) -> Option<String> {
    let gaps = continuous.outcome.time_between_tokens?.p95;
    let before = fixed.outcome.time_between_tokens?.p95;
    (ratio(gaps, before) >= TIE).then(|| {
        let times = figures::times(gaps, before);
        format!("It has {times} the p95 inter-token latency; a smaller --chunk can lower that.")
    })
}

/// What besides the policies set the figures.
pub fn limits(record: &Record, runs: &[Run]) -> Vec<Note> {
    let busy = |run: &Run| run.outcome.busy_seconds / run.outcome.elapsed_seconds;
    let idle = runs.iter().any(|run| busy(run) < SATURATED).then(|| {
        let brief = "The engine was idle for part of the time, so arrivals limit its throughput.";
        Note::caveat(brief, "--rate inf shows the most that it can write.")
    });
    let waited = runs.iter().filter(|run| run.outcome.waited_for_kv > 0).map(|run| {
        let requests = words::count(run.outcome.waited_for_kv, "request");
        format!("{requests} under {}", run.service.policy)
    });
    let waited = words::some_of(waited).map(|waited| {
        let rest = "A larger --kv-budget, or --kv-format q8_0, lets more in.";
        Note::caveat(format!("The KV budget held back {waited}."), rest)
    });
    let scheduling = runs.iter().map(|run| run.service.scheduler_share).reduce(f64::max);
    let scheduling = scheduling.map(|share| {
        Note::detail(format!("Scheduling took {} of the time.", words::percent(share)))
    });
    chain!(idle, backlog(record, runs), waited, scheduling).collect_vec()
}

fn backlog(record: &Record, runs: &[Run]) -> Option<Note> {
    let Serving { traffic, capacity, .. } = record.serving?;
    let is_behind = |run: &Run| {
        let served = run.outcome.requests_served.unwrap_or(0);
        let arriving = traffic.requests_per_second.map_or(0.0, |rate| served as f64 / rate);
        served > capacity.max_batch && run.outcome.elapsed_seconds.0 > BACKLOG * arriving
    };
    let is_sound = !record.partial && runs.iter().all(|run| !run.point.preempted);
    (is_sound && runs.iter().all(is_behind)).then(|| {
        let brief = "Requests queued, so the time to first token grows with their number.";
        Note::caveat(brief, "A lower --rate shows a server that keeps up.")
    })
}
