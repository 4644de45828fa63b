//! What speculation would buy, from measured steps and an assumed acceptance.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::acceptance::{break_even, expected_tokens};
use crate::record::{Cycle, Phase, Record, SpeculatedBatch, Speculation};
use crate::units::Seconds;

/// The decode points of one batch, as entries in the record.
#[derive(Default)]
struct Steps {
    draft: Option<usize>,
    /// By their count of drafts. The plain step has none.
    verifying: BTreeMap<usize, usize>,
}

pub(super) fn of_each_series(record: &Record) -> Vec<Speculation> {
    let Some(drafting) = &record.drafting else { return Vec::new() };
    let mut series = BTreeMap::<_, BTreeMap<_, Steps>>::new();
    for (index, point) in record.points.iter().enumerate() {
        let Some(step) = point.model.as_ref().filter(|it| it.phase == Phase::Decode) else {
            continue;
        };
        let key = (point.roofs, point.format, step.kv_format, step.context);
        let steps = series.entry(key).or_default().entry(point.batch).or_default();
        if point.is_draft() {
            steps.draft = Some(index);
        } else {
            steps.verifying.insert(step.new_tokens - 1, index);
        }
    }
    let judge = |batches: BTreeMap<_, Steps>| {
        let weigh = |steps| weigh(record, drafting.assumed_acceptance, steps);
        // An interrupted run may have stopped at a plain step.
        let verified = batches
            .values()
            .filter(|steps| steps.verifying.len() > 1 && steps.verifying.contains_key(&0));
        let batches = verified.map(weigh).collect_vec();
        let losing = batches.iter().rev().take_while(|batch| batch.best_k == 0);
        Speculation { stops_paying_at_batch: losing.last().map(|it| it.batch), batches }
    };
    series.into_values().map(judge).filter(|series| !series.batches.is_empty()).collect()
}

fn weigh(record: &Record, acceptance: f64, steps: &Steps) -> SpeculatedBatch {
    let plain = &record.points[steps.verifying[&0]];
    let draft = steps.draft.map_or(Seconds(0.0), |index| record.points[index].seconds);
    let cycle = |(&k, &point): (&usize, &usize)| {
        let cost = (draft * k as f64 + record.points[point].seconds) / plain.seconds;
        let expected_tokens = expected_tokens(acceptance, k);
        let speed_up = expected_tokens / cost;
        Cycle {
            k,
            point,
            cost,
            expected_tokens,
            speed_up,
            expected_tokens_per_second: speed_up * plain.batch as f64 / plain.seconds.0,
            break_even_acceptance: break_even(cost, k),
        }
    };
    let batch = SpeculatedBatch {
        batch: plain.batch,
        plain: steps.verifying[&0],
        draft: steps.draft,
        best_k: 0,
        cycles: steps.verifying.range(1..).map(cycle).collect(),
    };
    let best_k = batch.fastest().filter(|it| it.speed_up >= Cycle::PAYS).map_or(0, |it| it.k);
    SpeculatedBatch { best_k, ..batch }
}
