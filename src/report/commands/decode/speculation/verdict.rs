//! Whether speculation pays, with how many drafts, and up to which batch.

use itertools::{Itertools, chain};

use super::{Ladder, Rung, chance};
use crate::record::{Record, Source};
use crate::report::notices::Notice;
use crate::report::series::Group;
use crate::report::words;
use crate::units::three_digits;

/// The finding of the first series on the most threads.
pub fn headline(record: &Record, groups: &[Group]) -> Option<String> {
    let group = groups.iter().max_by_key(|group| group.roofs.threads)?;
    let ladder = Ladder::of(record, group).next()?;
    let (rung, assumed) = (ladder.first(), chance(record.drafting.as_ref()?.assumed_acceptance));
    let (trial, sequences) = (rung.fastest()?, rung.plain.sequences());
    let outcome = match ladder.found.stops_paying_at_batch {
        _ if !rung.pays() => format!("does not pay for {sequences}"),
        Some(batch) => {
            format!("gives {sequences} {}, and stops paying at {batch}", trial.speed_up())
        }
        None => format!("gives {sequences} {}", trial.speed_up()),
    };
    Some(format!("if {assumed} of drafts are accepted, speculation {outcome}"))
}

/// Puts the answer about speculation before the `answer` and the `details` about batching.
pub fn lead(
    record: &Record,
    group: &Group,
    (answer, details): (String, Vec<String>),
) -> (String, Vec<String>) {
    let ladders = Ladder::of(record, group).collect_vec();
    let Some((drafting, first)) = record.drafting.as_ref().zip(ladders.first()) else {
        return (answer, details);
    };
    // The longest context of the first storage too. The tables have the rest.
    let storage = |ladder: &Ladder| ladder.first().plain.storage();
    let longest = ladders[1..].iter().rfind(|ladder| storage(ladder) == storage(first));
    let findings = chain!([first], longest).filter_map(finding).join(" ");
    let assumed = chance(drafting.assumed_acceptance);
    let reasons = chain!(mechanism(first.first()), draft(record, first.first()));
    (
        format!("Assume that {assumed} of drafts are accepted. {findings}"),
        chain!(reasons, [answer], details).collect(),
    )
}

fn finding(ladder: &Ladder) -> Option<String> {
    let (rung, trial) = (ladder.first(), ladder.first().fastest()?);
    let (name, k) = (rung.plain.name(), trial.cycle.k);
    let gain = if rung.pays() {
        format!(
            "For {name}, the best k is {k}: {} tokens/s expected, {} plain decode.",
            trial.expected_speed(),
            trial.speed_up()
        )
    } else {
        format!("For {name}, no k pays: the fastest, {k}, gives {} plain decode.", trial.speed_up())
    };
    let break_even = match trial.cycle.break_even_acceptance {
        Some(share) => format!("It breaks even at {:.0}% acceptance.", 100.0 * share),
        None => "No acceptance would make it break even.".into(),
    };
    let top = ladder.rungs.last()?.plain.sequences();
    let reach = match ladder.found.stops_paying_at_batch {
        Some(_) if !rung.pays() && ladder.rungs.iter().all(|rung| !rung.pays()) => None,
        Some(batch) => Some(format!("Speculation stops paying at {batch} sequences.")),
        None if ladder.rungs.len() == 1 => None,
        None => Some(format!("Speculation pays at {top}, the largest batch that ran.")),
    };
    Some(chain!([gain, break_even], reach).join(" "))
}

fn mechanism(rung: Rung) -> Option<String> {
    let (plain, top) = (rung.plain, rung.trials().last()?);
    let [from, to] = [plain, top.verifying].map(|step| three_digits(step.point.cost.intensity().0));
    let experts = plain.model.experts_touched.zip(top.verifying.model.experts_touched);
    let experts = experts.map(|(from, to)| {
        let [from, to] = [from, to].map(words::two_digits);
        format!(" Drafts also bring experts of their own: a layer reads {to} in place of {from}.")
    });
    Some(format!(
        "Drafts ride on the same pass over the weights: verifying {} moves the step from {from} to \
         {to} FLOP/byte, where it is {}-bound. A larger batch uses up the same spare arithmetic.{}",
        top.cycle.k,
        top.verifying.point.bound,
        experts.unwrap_or_default(),
    ))
}

fn draft(record: &Record, Rung { plain, draft, .. }: Rung) -> Option<String> {
    let (step, model) = (draft?, record.drafting.as_ref()?.draft.as_ref()?);
    Some(format!(
        "A step of the draft model, {}, takes {}: {} of a plain step, for each drafted token.",
        words::long_name(&model.name),
        step.marked(step.point.seconds),
        words::percent(step.point.seconds / plain.point.seconds),
    ))
}

/// What the figures rest on.
pub fn notices(record: &Record) -> Vec<Notice> {
    let Some(drafting) = &record.drafting else { return vec![] };
    let assumed = Notice::new(
        format!("The acceptance of {} is assumed.", chance(drafting.assumed_acceptance)),
        "Random weights cannot show it: pass your own engine's as --acceptance.",
    );
    let free = drafting.draft.is_none().then(|| {
        let rest =
            "So the gains are the most that any drafter could give; --draft times a real one.";
        Notice::new("Drafts are taken to be free.".into(), rest)
    });
    let foreign = (!drafting.same_vocabulary).then(|| {
        let rest = "Its time holds, but engines may refuse the pair.";
        Notice::new("The draft model's vocabulary differs in size.".into(), rest)
    });
    let drafts = Ladder::all(record)
        .flat_map(|it| it.rungs)
        .filter_map(|rung| Some((rung.plain, rung.draft?)));
    let drafts = drafts.collect_vec();
    let scaled = drafts.iter().any(|(_, it)| it.point.source == Source::Extrapolated).then(|| {
        Notice::new("The draft's step is extrapolated.".into(), "Only some of its layers ran.")
    });
    let memory = record.machine.memory_bytes.0;
    let crowds = drafts.iter().any(|(plain, draft)| {
        plain.model.fits
            && plain.model.footprint_bytes.0.saturating_add(draft.model.footprint_bytes.0) > memory
    });
    let too_big = crowds.then(|| {
        let rest = "The model alone would, at some of the steps that ran.";
        Notice::new("Both models together would not fit this machine.".into(), rest)
    });
    chain!([assumed], free, foreign, scaled, too_big).collect()
}
