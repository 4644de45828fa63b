//! How fast a whole model decodes, how far batching is free, and what limits its throughput.

use itertools::{Itertools, chain};

use super::tables::limit_name;
use crate::analysis::is_comparable;
use crate::record::{Claim, Payoff, Phase, Record, Scaling};
use crate::report::batching::{self, Curve};
use crate::report::figures::Work;
use crate::report::series::{self, Group};
use crate::report::steps::{Step, scaling};
use crate::report::{machine, words};

const UNTESTED: &str = "To find the free batch, run batch 1 and above, as in --batch 1-64x2.";

fn first_step<'a>(group: &Group<'a>) -> Option<Step<'a>> {
    group.steps().flatten().next()
}

pub fn headline(groups: &[Group], curves: &[Curve]) -> String {
    batching::free_batch(curves).unwrap_or_else(|| match first_step(series::widest(groups)) {
        None => "no step was measured".into(),
        Some(step) if step.model.phase == Phase::Prefill => first_token(step),
        Some(step) => speed(step),
    })
}

pub fn sentences(record: &Record, groups: &[Group], curves: &[Curve]) -> Vec<String> {
    let group = series::widest(groups);
    let free = batching::free_batch_in_full(record, curves);
    let decode = first_step(group).filter(|step| step.is_plain_decode());
    let prefill = group.steps().find(|steps| steps[0].model.phase == Phase::Prefill);
    let prefill = prefill.and_then(|steps| steps.last().copied());
    let sentence = |clause: String| words::capitalised(&clause) + ".";

    let speed = decode.filter(|_| free.is_none()).map(speed).map(sentence);
    let ridge = machine::ridge(group).map(|ridge| {
        let clean = first_step(group)
            .filter(|it| is_comparable(it.point, group.roofs) && !group.roofs.preempted);
        sentence(chain!([ridge], clean.map(|step| utilisation(group, step))).join("; "))
    });
    // The first sentence has said why the others have no answer.
    let is_conclusive =
        |curve: &&Curve| curve.free.is_none_or(|it| it.claim != Claim::Inconclusive);
    let payoffs = quoted(group, curves).into_iter().filter(is_conclusive).filter_map(|curve| {
        payoff(curve, scaling(record, curve.first())?).map(|it| format!("{}, {it}", curve.setting))
    });
    let mut payoffs = payoffs.map(sentence);
    let first_token = prefill.map(first_token).map(sentence);
    let untested = (free.is_none() && decode.is_some()).then(|| UNTESTED.into());
    match decode {
        Some(_) => {
            chain!(free, speed, ridge, payoffs.next(), first_token, payoffs, untested).collect()
        }
        None => chain!(first_token, ridge).collect(),
    }
}

/// The shortest and the longest context of the first storage. The tables have the rest.
fn quoted<'c, 'a>(group: &Group, curves: &'c [Curve<'a>]) -> Vec<&'c Curve<'a>> {
    let storage = |curve: &Curve| Step::of(curve.first()).map(Step::storage);
    let lead = first_step(group).map(Step::storage);
    let alike = curves.iter().filter(|it| it.first().roofs == group.index && storage(it) == lead);
    chain!(alike.clone().next(), alike.skip(1).last()).collect()
}

fn utilisation(group: &Group, Step { point, model }: Step) -> String {
    let work = Work::of(point, group.roofs);
    match model.phase {
        Phase::Decode => {
            format!("batch {} reads {} ({} MBU)", point.batch, point.bandwidth(), work.mbu())
        }
        Phase::Prefill => {
            format!(
                "a prompt of {} does {} ({} MFU)",
                model.new_tokens,
                point.flop_rate(),
                work.mfu()
            )
        }
    }
}

/// `None` if the batches lie too close together to tell.
fn payoff(curve: &Curve, found: &Scaling) -> Option<String> {
    let (first, paying) = (curve.first(), curve.at(found.paying_batch)?);
    let batch = words::with_range(paying.batch, found.paying_batch_range);
    let (gain, limit) = (batching::gain(first, paying), found.limit.map(limit_name));
    let is_sound = [first, paying].iter().all(|point| is_comparable(point, curve.roofs));
    Some(match found.payoff {
        Payoff::Untested => return None,
        Payoff::Lasts if is_sound => format!("throughput grows {gain} by batch {batch}"),
        Payoff::Stops if is_sound && paying.batch == first.batch => {
            format!("{} limits throughput from batch {batch} on", limit?)
        }
        Payoff::Stops if is_sound => {
            format!("throughput grows {gain} by batch {batch}; then {} limits it", limit?)
        }
        _ => "noise leaves the limit of throughput inconclusive; try an idle machine".into(),
    })
}

fn speed(step: Step) -> String {
    let (name, speed, time) = (step.name(), step.throughput(), step.marked(step.point.seconds));
    match step.point.preempted {
        true => "the throughput of decode is inconclusive".into(),
        false => format!("decode ({name}) gives {speed} tokens/s, in steps of {time}"),
    }
}

fn first_token(step @ Step { point, model }: Step) -> String {
    let time = if point.preempted { "inconclusive".into() } else { step.marked(point.seconds) };
    format!("time to first token is {time} for a prompt of {}", model.new_tokens)
}
