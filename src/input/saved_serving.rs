//! Makes sure that the policies and the speculation of a saved run can be drawn.

use super::saved_run::plausible;
use crate::record::{Command, Latency, Outcome, Point, Record, SpeculatedBatch};

/// The first such part that no run could have made.
pub(super) fn damage(record: &Record) -> Option<String> {
    let findings = &record.findings;
    let serves = |index: usize| record.points.get(index).is_some_and(|it| it.service.is_some());
    let sound_policies = findings.policies.iter().all(|contrast| {
        let ratios = [contrast.speed_up, contrast.first_token_ratio];
        let mut ratios = ratios.into_iter().chain(contrast.between_tokens_ratio);
        serves(contrast.base) && serves(contrast.point) && ratios.all(plausible)
    });
    let sound_speculation = findings.speculation.iter().all(|series| {
        !series.batches.is_empty() && series.batches.iter().all(|it| sound_batch(record, it))
    });
    let has_workload = record.serving.is_some() && record.model.is_some() && serves(0);
    let parts = [
        ("serving", record.command != Command::Serve || has_workload),
        ("drafting", findings.speculation.is_empty() || record.drafting.is_some()),
        ("drafting", record.drafting.as_ref().is_none_or(|it| is_share(it.assumed_acceptance))),
        ("findings", sound_policies && sound_speculation),
    ];
    parts.into_iter().find(|(_, is_sound)| !is_sound).map(|(part, _)| part.into())
}

fn is_share(figure: f64) -> bool {
    (0.0..=1.0).contains(&figure)
}

pub(super) fn sound_service(point: &Point) -> bool {
    let Some(service) = &point.service else { return false };
    let outcome @ Outcome { timeline, .. } = &service.outcome;
    let latencies = [outcome.time_to_first_token].into_iter().chain(outcome.time_between_tokens);
    let figures = [
        outcome.elapsed_seconds.0,
        outcome.busy_seconds.0,
        outcome.tokens_per_second,
        outcome.mean_batch,
        outcome.mean_kv_use,
        outcome.peak_kv_use,
    ];
    let mut counts = timeline.iter().flat_map(|it| [it.decoding, it.prefilling, it.waiting]);
    latencies.flat_map(|Latency { median, p95 }| [median.0, p95.0]).chain(figures).all(plausible)
        && plausible(1.0 + service.scheduler_share.abs())
        && counts.all(|count| count >= 0.0 && plausible(1.0 + count))
        && (1..=10_000).contains(&timeline.len())
        && (point.attention, point.shape, point.ceiling) == (None, None, None)
        && point.model.is_none()
}

fn sound_batch(record: &Record, batch: &SpeculatedBatch) -> bool {
    let is_step = |index: usize| record.points.get(index).is_some_and(|it| it.model.is_some());
    let sound_cycles = batch.cycles.iter().all(|cycle| {
        let figures =
            [cycle.cost, cycle.expected_tokens, cycle.speed_up, cycle.expected_tokens_per_second];
        is_step(cycle.point)
            && figures.into_iter().all(plausible)
            && cycle.break_even_acceptance.is_none_or(is_share)
    });
    is_step(batch.plain)
        && batch.draft.is_none_or(is_step)
        && !batch.cycles.is_empty()
        && sound_cycles
}
