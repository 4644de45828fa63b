//! Whether batching came free, and up to which batch.

use itertools::Itertools;

use crate::record::{Batching, Claim, Record};
use crate::report::series::{self, Group, Role};
use crate::report::words;

/// The claim in one clause, over all formats and thread counts.
pub fn headline(record: &Record, groups: &[Group]) -> String {
    let all = &record.findings.batching;
    let tested = all.iter().filter(|found| found.claim != Claim::Untested).collect_vec();
    let free = tested.iter().copied().filter(|found| found.claim == Claim::Holds).collect_vec();
    let finding = if tested.is_empty() {
        return untested_headline(record, groups);
    } else if free.len() == tested.len() {
        format!("batching is nearly free up to {}", reach(&tested))
    } else if !free.is_empty() && record.roofs.len() == 1 {
        let formats = words::list(free.iter().map(|found| found.format));
        format!("batching is nearly free only in {formats}")
    } else if !free.is_empty() {
        format!("batching is nearly free in only {} of {} series", free.len(), tested.len())
    } else if tested.iter().all(|found| found.claim == Claim::Partly) {
        "batching raises throughput, but no batch that ran is free".into()
    } else if tested.iter().all(|found| found.claim == Claim::Fails) {
        "batching does little or nothing for throughput".into()
    } else {
        "no batch that ran is free".into()
    };
    if series::is_in_cache(record) { format!("with weights in cache, {finding}") } else { finding }
}

fn untested_headline(record: &Record, groups: &[Group]) -> String {
    let mut all = groups.iter().flat_map(|group| &group.series).peekable();
    if all.peek().is_some() && all.all(|series| series.role == Role::Control && series.stays_put())
    {
        return "matvec gains nothing from a batch".into();
    }
    let point = match record.points.as_slice() {
        [point] => point,
        points => {
            return format!("where {} sit on the roofline", words::count(points.len(), "point"));
        }
    };
    let (batch, share) = (point.batch, words::percent(point.efficiency));
    format!("batch {batch} in {} reaches {share} of its {} roof", point.format, point.bound)
}

/// How far batching is free, briefly enough for a title.
fn reach(tested: &[&Batching]) -> String {
    let one_thread_count = tested.iter().map(|found| found.roofs).all_equal();
    let agree = tested.iter().map(|found| free_batch(found)).all_equal();
    if agree || one_thread_count && tested.len() == 2 {
        return by_format(tested, free_batch);
    }
    let batches = tested.iter().filter_map(|found| found.free_batch);
    let (least, most) = batches.minmax().into_option().unwrap_or((1, 1));
    let open_ended = tested.iter().any(|found| found.free_batch == Some(found.top_batch));
    let cause = match (one_thread_count, tested.iter().map(|found| found.format).all_equal()) {
        (true, _) => "format",
        (false, true) => "thread count",
        (false, false) => "format and threads",
    };
    match (least == most, open_ended) {
        (true, _) => format!("at least batch {least}"),
        (false, true) => format!("batch {least}–{most} or more, by {cause}"),
        (false, false) => format!("batch {least}–{most}, depending on {cause}"),
    }
}

/// A sentence for each way in which the claim came out.
pub fn answer(group: &Group, doubtful: bool) -> String {
    let outcomes = [Claim::Holds, Claim::Partly, Claim::Fails].into_iter().filter_map(|claim| {
        let found =
            group.batching.iter().copied().filter(|found| found.claim == claim).collect_vec();
        let place = if found.len() == group.batching.len() {
            "here".into()
        } else {
            format!("in {}", words::list(found.iter().map(|found| found.format)))
        };
        let (sure, unsure, evidence) = outcome(claim, &found)?;
        let verb = if doubtful { unsure } else { sure };
        Some(format!("The batching claim {verb} {place}: {evidence}."))
    });
    let answer = outcomes.format(" ").to_string();
    if answer.is_empty() {
        return "This run does not test the batching claim. That takes the matmul kernel at batch 1 \
                and at larger batches, as in --batch 1-512x2."
            .into();
    }
    answer
}

/// The verb for a quiet run, the verb for a disturbed one, and the evidence.
fn outcome(claim: Claim, found: &[&Batching]) -> Option<(&'static str, &'static str, String)> {
    let margin = words::percent(Batching::FREE - 1.0);
    let top = found.first()?.top_batch;
    let gains = by_format(found, |found| found.top_gain.map_or("unknown".into(), words::times));
    let same_top = found.iter().all(|found| found.top_batch == top);
    let top = if same_top { format!("batch {top}") } else { "the top batch".into() };
    let gain = format!("against batch 1, throughput at {top} is {gains}");
    match claim {
        Claim::Holds => {
            let reach = by_format(found, free_batch);
            let evidence =
                format!("up to {reach}, a step costs at most {margin} more than at batch 1");
            Some(("holds", "seems to hold", evidence))
        }
        Claim::Partly => {
            let evidence = format!(
                "{gain}, but a step already costs over {margin} more at the next batch that ran"
            );
            Some(("holds only in part", "seems to hold only in part", evidence))
        }
        Claim::Fails => Some(("fails", "seems to fail", gain)),
        Claim::Untested | Claim::Inconclusive => None,
    }
}

fn free_batch(found: &Batching) -> String {
    match found.free_batch.unwrap_or(1) {
        batch if batch == found.top_batch => format!("at least batch {batch}"),
        batch => format!("batch {batch}"),
    }
}

/// Each value once, with its formats if they differ: `batch 16 (f32) and batch 8 (f16, bf16)`.
fn by_format(found: &[&Batching], value_of: impl Fn(&Batching) -> String) -> String {
    let values = found.iter().map(|found| value_of(found)).unique().collect_vec();
    if let [value] = &values[..] {
        return value.clone();
    }
    words::list(values.into_iter().map(|value| {
        let sharing = found.iter().filter(|found| value_of(found) == value);
        format!("{value} ({})", sharing.map(|found| found.format).join(", "))
    }))
}
