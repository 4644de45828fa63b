//! Which policy served the workload better, why, and at what price.

use itertools::{Itertools, chain};

use super::{Race, Run};
use crate::record::{Record, Serving};
use crate::report::series::Group;
use crate::report::words::{self, percent, times};
use crate::units::three_digits;

/// Ratios nearer to 1 than this are within what two runs differ by.
const TIE: f64 = 1.05;
/// A server that is busy for less of the time than this is held back by its arrivals.
const SATURATED: f64 = 0.9;
/// One that takes this many times as long as the arrivals do has fallen behind them.
const BACKLOG: f64 = 1.5;

fn is_tie(ratio: f64) -> bool {
    ratio.max(ratio.recip()) < TIE
}

/// Whether each request was served alone, and alike. With fuller batches, different schedules can add up the same.
fn is_same_work(Race { fixed, flowing, .. }: Race) -> bool {
    [fixed, flowing].iter().all(|run| run.outcome.mean_batch == 1.0)
        && fixed.outcome.steps == flowing.outcome.steps
}

fn speed(race: Race) -> String {
    match race.contrast.speed_up {
        ratio if is_tie(ratio) => "writes as many tokens/s as static".into(),
        ratio => format!("writes {} the tokens/s of static", times(ratio)),
    }
}

fn first_token(race: Race) -> String {
    match race.contrast.first_token_ratio {
        ratio if is_tie(ratio) => "just as soon".into(),
        ratio @ ..1.0 => format!("{} sooner", times(ratio.recip())),
        ratio => format!("{} later", times(ratio)),
    }
}

fn alone(run: Run) -> String {
    let (policy, speed, wait) = (run.service.policy, run.speed(), run.first_token());
    format!("{policy} batching writes {speed} tokens/s, and starts to answer in {wait}")
}

/// On the most threads.
pub fn finding(record: &Record, groups: &[Group]) -> String {
    let Some(group) = groups.iter().max_by_key(|group| group.roofs.threads) else {
        return String::new();
    };
    let finding = match Race::of(record, group) {
        Some(race) if is_same_work(race) => {
            "this workload gives both policies the same steps".into()
        }
        Some(race) => {
            format!("continuous batching {}, and answers {}", speed(race), first_token(race))
        }
        None => Run::all(group).into_iter().map(alone).join("; "),
    };
    if groups.len() > 1 { format!("on {}, {finding}", group.threads()) } else { finding }
}

pub fn answer(record: &Record, group: &Group) -> (String, Vec<String>) {
    let (runs, race) = (Run::all(group), Race::of(record, group));
    let answer = match race {
        Some(race @ Race { fixed, flowing, .. }) if is_same_work(race) => format!(
            "Both policies ran the same steps, so any difference in their speeds ({} against {} tokens/s) \
             is chance. More --requests, or a higher --rate, would tell them apart.",
            flowing.speed(),
            fixed.speed(),
        ),
        Some(race @ Race { fixed, flowing, .. }) => format!(
            "Continuous batching {} ({} against {}). The median request gets its first token {} \
             ({} against {}).",
            speed(race),
            flowing.speed(),
            fixed.speed(),
            first_token(race),
            flowing.first_token(),
            fixed.first_token(),
        ),
        None => words::capitalised(&runs.iter().copied().map(alone).join("; ")) + " at the median.",
    };
    let details = chain!(
        race.and_then(cause),
        race.filter(|&race| !is_same_work(race)).and_then(price),
        idleness(&runs),
        backlog(record, &runs),
        waits(&runs)
    );
    (answer, details.collect())
}

fn cause(Race { fixed, flowing, contrast }: Race) -> Option<String> {
    let ratio = flowing.outcome.mean_batch / fixed.outcome.mean_batch;
    let [batches, intensities] = [
        [flowing, fixed].map(|run| three_digits(run.outcome.mean_batch)),
        [flowing, fixed].map(|run| three_digits(run.point.cost.intensity().0)),
    ]
    .map(|pair| pair.join(" against "));
    (ratio >= TIE && contrast.speed_up >= TIE).then(|| {
        format!(
            "A static batch empties while its longest member runs, and nobody may join it. \
             Continuous refills it at every step, so a pass over the weights serves more sequences \
             ({batches}) and does more FLOP/byte ({intensities})."
        )
    })
}

fn price(Race { fixed, flowing, contrast }: Race) -> Option<String> {
    let ratio = contrast.between_tokens_ratio.filter(|&ratio| ratio >= TIE)?;
    Some(format!(
        "Its text is less even: at the 95th percentile, tokens come {} further apart \
         ({} against {}), since steps are fuller and carry other requests' prompts. A smaller \
         --chunk evens them out.",
        times(ratio),
        flowing.marked(flowing.outcome.time_between_tokens?.p95),
        fixed.marked(fixed.outcome.time_between_tokens?.p95),
    ))
}

fn idleness(runs: &[Run]) -> Option<String> {
    let busy = |run: &Run| run.outcome.busy_seconds / run.outcome.elapsed_seconds;
    let idle = runs.iter().filter(|run| busy(run) < SATURATED);
    let shares =
        idle.map(|run| format!("{} under {}", percent(1.0 - busy(run)), run.service.policy));
    let shares = Some(words::list(shares)).filter(|text| !text.is_empty())?;
    Some(format!(
        "The engine had nothing to do for part of the time ({shares}), so the arrivals limit its \
         tokens/s. --rate inf shows the most that it can write."
    ))
}

fn backlog(record: &Record, runs: &[Run]) -> Option<String> {
    let Serving { traffic, capacity, .. } = record.serving?;
    let arriving = traffic.requests_per_second.map_or(0.0, |rate| traffic.requests as f64 / rate);
    let is_behind = runs.iter().all(|run| run.outcome.elapsed_seconds.0 > BACKLOG * arriving);
    (is_behind && traffic.requests > capacity.max_batch).then(|| {
        "Requests came faster than they were served, so the time to first token grows with their \
         number. A lower --rate shows a server that keeps up."
            .into()
    })
}

fn waits(runs: &[Run]) -> Option<String> {
    let waited = runs.iter().filter(|run| run.outcome.waited_for_kv > 0).map(|run| {
        let requests = words::count(run.outcome.waited_for_kv, "request");
        format!("{requests} under {}", run.service.policy)
    });
    let waited = Some(words::list(waited)).filter(|text| !text.is_empty())?;
    Some(format!(
        "The KV budget held back {waited}, while the batch had room. A larger --kv-budget, or \
         --kv-format q8_0, lets more in."
    ))
}

pub fn method(record: &Record) -> String {
    let shares = record.points.iter().filter_map(Run::of).map(|run| run.service.scheduler_share);
    let turns = if record.findings.policies.is_empty() {
        ""
    } else {
        "The policies took turns on the machine, so both met its changes of speed. "
    };
    format!(
        "{turns}Every step was run and timed, and waits for arrivals were skipped. Scheduling took \
         {} of the time.",
        percent(shares.fold(0.0, f64::max))
    )
}
