//! How far batching is free, in words.

use itertools::{Itertools, chain};

use super::{Curve, FreeBatch};
use crate::record::{Batching, Claim, Disturbance, Record};
use crate::report::words;

/// More series than this are counted, and the table names them.
const MOST_NAMED: usize = 2;

/// A curve whose batches test the claim.
#[derive(Clone, Copy)]
struct Tested<'a> {
    curve: &'a Curve<'a>,
    free: FreeBatch,
}

fn tested<'a>(curves: &'a [Curve]) -> Vec<Tested<'a>> {
    let all = curves.iter().filter_map(|curve| Some(Tested { curve, free: curve.free? }));
    all.filter(|it| it.free.claim != Claim::Untested).collect()
}

/// A clause such as `batching is nearly free up to batch 8`. `None` if no curve tests that.
pub fn free_batch(curves: &[Curve]) -> Option<String> {
    let all = tested(curves);
    let with = |claims: &[Claim]| {
        let some = all.iter().copied().filter(|it| claims.contains(&it.free.claim)).collect_vec();
        Some(some).filter(|some| !some.is_empty())
    };
    let among = |some: &[Tested]| match some.len() {
        count if count == all.len() => String::new(),
        1..=MOST_NAMED => format!(" {}", words::list(some.iter().map(|it| &it.curve.setting))),
        count => format!(" in {count} of {} series", all.len()),
    };
    let free = with(&[Claim::Holds]).map(|free| {
        let reach = match free.iter().map(|it| reach(it.free)).all_equal_value() {
            Ok(reach) => reach + &among(&free),
            Err(_) if free.len() <= MOST_NAMED => words::list(
                free.iter().map(|it| format!("{} {}", reach(it.free), it.curve.setting)),
            ),
            Err(_) => {
                let batches = free.iter().filter_map(|it| it.free.batch);
                let (least, most) = batches.minmax().into_option().unwrap_or_default();
                let best = (most > least).then(|| format!(", and up to {most} in the best series"));
                format!("at least batch {least}{}{}", among(&free), best.unwrap_or_default())
            }
        };
        format!("batching is nearly free up to {reach}")
    });
    // A batch between 1 and the next that ran may still be free.
    let unfree = with(&[Claim::Partly, Claim::Fails]).map(|some| {
        let next = some.iter().filter_map(|it| Some(it.curve.after(1)?.batch)).all_equal_value();
        let next = next.map_or("the next batch".into(), |batch| format!("batch {batch}"));
        let outcome = match some.iter().map(|it| it.free.range.is_some()).all_equal_value() {
            Ok(false) => "not free",
            Ok(true) => "borderline",
            Err(_) => "borderline at best",
        };
        format!("{next} is {outcome}{}", among(&some))
    });
    let open = with(&[Claim::Inconclusive])
        .map(|some| format!("the free batch is inconclusive{}", among(&some)));
    (!all.is_empty()).then(|| chain!(free, unfree, open).join("; "))
}

fn reach(free: FreeBatch) -> String {
    let floor = if free.is_floor { "at least " } else { "" };
    format!("{floor}batch {}", free.with_range().unwrap_or_default())
}

/// The same as sentences, with what `free` means, or why the run cannot tell and what would.
pub fn free_batch_in_full(record: &Record, curves: &[Curve]) -> Option<String> {
    let (clause, all) = (words::capitalised(&free_batch(curves)?), tested(curves));
    let open = all.iter().filter(|it| it.free.claim == Claim::Inconclusive).collect_vec();
    let is_preempted = open.iter().flat_map(|it| &it.curve.points).any(|point| point.preempted);
    let is_busy = record.findings.disturbances.iter().any(|disturbance| {
        matches!(disturbance, Disturbance::Contended { .. } | Disturbance::Preempted { .. })
    });
    let remedy = if record.quick && !is_busy { "without --quick" } else { "on an idle machine" };
    let doubt = match (open.is_empty(), is_preempted) {
        (false, true) => Some("Steps were preempted"),
        (false, false) => Some("The steps are too noisy to tell"),
        _ => all.iter().any(|it| it.free.range.is_some()).then_some("Noise leaves a range"),
    };
    let doubt = doubt.map(|cause| format!("{cause}; run it {remedy}."));
    let margin = words::percent(Batching::FREE - 1.0);
    let meaning = (open.len() < all.len())
        .then(|| format!("Free means at most {margin} slower than batch 1."));
    Some(chain!([format!("{clause}.")], doubt, meaning).join(" "))
}
