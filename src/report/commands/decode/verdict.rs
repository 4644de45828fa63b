//! Where batching stops paying for a whole model, and why.

use itertools::{Itertools, chain};

use super::tables::{Climb, limit_name};
use crate::record::{Limit, Phase, Record};
use crate::report::series::Group;
use crate::report::steps::{self, Step};
use crate::report::verdict::is_doubtful;
use crate::report::words;

/// The shortest and the longest context of the first storage. The table has the rest.
fn quoted<'a>(climbs: impl Iterator<Item = Climb<'a>>) -> Vec<Climb<'a>> {
    let mut climbs = climbs.collect_vec();
    let storage = climbs.first().map(|climb| climb.first().storage());
    climbs.retain(|climb| Some(climb.first().storage()) == storage);
    climbs.sort_by_key(|climb| climb.first().model.context);
    climbs.drain(climbs.len().min(1)..climbs.len().saturating_sub(1).max(climbs.len().min(1)));
    climbs
}

pub fn headline(record: &Record) -> String {
    let roofs = record.roofs.iter().position_max_by_key(|roofs| roofs.threads);
    let is_shown = |step: Step| Some(step.point.roofs) == roofs;
    let climbs = quoted(Climb::all(record).filter(|climb| is_shown(climb.first())));
    let Some(step) = climbs
        .first()
        .map(Climb::first)
        .or_else(|| record.points.iter().filter_map(Step::of).find(|&step| is_shown(step)))
    else {
        return "no step was measured".into();
    };
    let storages = record.points.iter().filter_map(Step::of).map(Step::storage);
    let which = [
        (storages.unique().count() > 1).then(|| format!("in {} ", step.storage())),
        (record.roofs.len() > 1).then(|| {
            format!("on {} ", words::count(record.roofs[step.point.roofs].threads, "thread"))
        }),
    ];
    let which: String = which.into_iter().flatten().collect();
    let reach = |climb: &Climb, noun: bool| {
        let floor = if climb.found.limit.is_none() { "at least " } else { "" };
        let batch =
            if noun { climb.paying().sequences() } else { climb.found.paying_batch.to_string() };
        format!("{floor}{batch} at context {}", climb.first().model.context)
    };
    match (&climbs[..], step.model.phase) {
        ([], Phase::Prefill) => {
            let time = step.marked(step.point.seconds);
            format!("{which}a prompt of {} takes {time} to its first token", step.model.new_tokens)
        }
        ([], Phase::Decode) => format!(
            "{which}decode gives {} tokens/s to {} at context {}",
            step.total_speed(),
            step.sequences(),
            step.model.context
        ),
        ([short, rest @ ..], _) => {
            let rest = rest.iter().map(|long| format!(", and {}", reach(long, false))).join("");
            format!("{which}batching pays up to {}{rest}", reach(short, true))
        }
    }
}

/// The answer and the details.
pub fn passages(record: &Record, group: &Group) -> (String, Vec<String>) {
    let is_own =
        |climb: &Climb| std::ptr::eq(&record.roofs[climb.first().point.roofs], group.roofs);
    let climbs = quoted(Climb::all(record).filter(is_own));
    let answer = climbs.iter().map(|climb| batching(climb, is_doubtful(record))).join(" ");
    let decodes = group.steps().filter(|steps| steps[0].is_plain_decode()).collect_vec();
    let prefill = group.steps().find(|steps| steps[0].model.phase == Phase::Prefill);
    let mut paragraphs = chain!(
        Some(answer).filter(|answer| !answer.is_empty()),
        decodes.first().map(|steps| standing(steps[0])),
        long_context(&decodes),
        storages(&decodes),
        decodes.first().and_then(|steps| experts(record, steps)),
        prefill.and_then(|steps| steps.last().copied()).map(first_token),
        (climbs.is_empty() && !decodes.is_empty()).then(|| {
            "To see where batching stops paying, run several batches, as in --batch 1-64x2.".into()
        }),
    );
    (
        paragraphs.next().unwrap_or("No plain decode or prefill was measured.".into()),
        paragraphs.collect(),
    )
}

fn batching(climb: &Climb, doubtful: bool) -> String {
    let (first, paying, found) = (climb.first(), climb.paying(), climb.found);
    let subject = format!("At context {} ({}), batching", first.model.context, first.storage());
    let (pays, does_not) =
        if doubtful { ("seems to pay", "seems not to pay") } else { ("pays", "does not pay") };
    let outcome = if paying.point.batch == first.point.batch {
        format!("{subject} {does_not} beyond {}.", first.sequences())
    } else {
        format!(
            "{subject} {pays} up to {}{}: {} tokens/s in total, {} the speed of {}, and {} for each.",
            if found.limit.is_none() { "at least " } else { "" },
            paying.sequences(),
            paying.total_speed(),
            words::times(found.gain),
            first.sequences(),
            paying.speed_of_each(),
        )
    };
    let Some(limit) = found.limit else {
        return format!("{outcome} The batches stop too soon to show a limit.");
    };
    let cause = match (limit, found.largest_batch_that_fits) {
        (Limit::Compute, _) => "every sequence adds its own arithmetic".into(),
        (Limit::KvCache, _) => "every sequence attends over a cache of its own".into(),
        (Limit::Experts, _) => "more tokens choose more of them".into(),
        (Limit::Overhead, _) => "the step falls further below its roof".into(),
        (Limit::Memory, Some(0)) => "not even one sequence fits this machine".into(),
        (Limit::Memory, Some(most)) => {
            format!("at most {most} of this context fit beside the weights")
        }
        (Limit::Memory, None) => "a larger batch does not fit this machine".into(),
    };
    let share = found.limit_share.map(|share| {
        format!(", which is {} of the next batch's extra time", words::percent(share))
    });
    format!(
        "{outcome} Then {} is the limit: {cause}{}.",
        limit_name(limit),
        share.unwrap_or_default()
    )
}

fn standing(step @ Step { point, model }: Step) -> String {
    let worst =
        model.operators.iter().max_by(|a, b| steps::overhead(a).0.total_cmp(&steps::overhead(b).0));
    let overhead = worst.filter(|_| model.overhead_seconds.0 > 0.0).map(|worst| {
        format!(
            " No roof explains {} of it, of which {} has the largest part.",
            model.overhead_seconds, worst.name
        )
    });
    format!(
        "Decode ({}) gives {} tokens/s. A step moves {} in {}, is {}-bound, and reaches {} of what \
         the roofs allow.{}",
        step.name(),
        step.total_speed(),
        point.cost.bytes,
        step.marked(point.seconds),
        point.bound,
        words::percent(point.efficiency),
        overhead.unwrap_or_default(),
    )
}

fn long_context(decodes: &[Vec<Step>]) -> Option<String> {
    let short = decodes.first()?[0];
    let alike = decodes.iter().filter(|steps| steps[0].storage() == short.storage());
    let long = alike.max_by_key(|steps| steps[0].model.context)?;
    let (first, top) = (long[0], long[long.len() - 1]);
    let attention = |step: Step| {
        let share = words::percent(step.share(|operator| operator.name.attends()));
        format!(
            "{share} of a step with {} ({} of KV cache)",
            step.sequences(),
            step.model.kv_cache_bytes
        )
    };
    let ends = [first, top].into_iter().unique_by(|step| step.point.batch).map(attention);
    (first.model.context > 0).then(|| {
        format!("At context {}, attention takes {}.", first.model.context, words::list(ends))
    })
}

fn storages(decodes: &[Vec<Step>]) -> Option<String> {
    let lead = decodes.first()?[0];
    let size = |step: &Step| (step.model.context, step.point.batch);
    let alike = decodes.iter().map(|steps| steps[0]).filter(|step| size(step) == size(&lead));
    let speeds =
        alike.map(|step| format!("{} ({})", step.total_speed(), step.storage())).collect_vec();
    (speeds.len() > 1).then(|| {
        let (sequences, context) = (lead.sequences(), lead.model.context);
        format!(
            "By format, tokens/s for {sequences} at context {context} are {}.",
            words::list(speeds)
        )
    })
}

fn experts(record: &Record, steps: &[Step]) -> Option<String> {
    let all = record.model.as_ref()?.experts?;
    let ends = [steps.first()?, steps.last()?].into_iter().unique_by(|step| step.point.batch);
    let touched = ends.map(|step| {
        Some(format!(
            "{} with {}",
            words::two_digits(step.model.experts_touched?),
            step.sequences()
        ))
    });
    Some(format!(
        "Of a layer's {all} experts, a step reads {}. Only tokens that choose the same expert share \
         its weights.",
        words::list(touched.collect::<Option<Vec<_>>>()?)
    ))
}

fn first_token(step @ Step { point, model }: Step) -> String {
    format!(
        "A prompt of {} ({}) takes {} to its first token: {} tokens/s, {}-bound, at {} of what the \
         roofs allow.",
        words::count(model.new_tokens, "token"),
        step.storage(),
        step.marked(point.seconds),
        step.total_speed(),
        point.bound,
        words::percent(point.efficiency),
    )
}
