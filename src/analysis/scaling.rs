//! Where batching stops paying for a whole model, and why.

use itertools::Itertools;

use super::time_ratio;
use crate::model::Role;
use crate::record::{Batching, Limit, ModelStep, OperatorTime, Phase, Point, Record, Scaling};
use crate::roofline::Bound;

/// A point of a series, with its entry in the record.
#[derive(Clone, Copy)]
struct Rung<'a> {
    index: usize,
    point: &'a Point,
    step: &'a ModelStep,
}

pub(super) fn of_each_series(record: &Record) -> Vec<Scaling> {
    let rungs = record.points.iter().enumerate().filter_map(|(index, point)| {
        let step = point.model.as_ref().filter(|_| !point.is_draft())?;
        (step.phase == Phase::Decode && step.new_tokens == 1).then_some(Rung { index, point, step })
    });
    let series =
        |rung: &Rung| (rung.point.roofs, rung.point.format, rung.step.kv_format, rung.step.context);
    let sorted = rungs.sorted_by_key(|rung| (series(rung), rung.point.batch)).collect_vec();
    sorted.chunk_by(|a, b| series(a) == series(b)).map(|rungs| judge(record, rungs)).collect()
}

fn judge(record: &Record, rungs: &[Rung]) -> Scaling {
    let first = rungs[0];
    let growth = |from: Rung, to: Rung| to.point.batch as f64 / from.point.batch as f64;
    let gain = |from: Rung, to: Rung| growth(from, to) / time_ratio(record, to.point, from.point);
    // Neighbours in a dense list differ by less than the noise, so each is held against about twice its batch.
    let doubled = |from: Rung| {
        let to =
            *rungs.iter().find(|&&to| growth(from, to) >= 2.0).unwrap_or(&rungs[rungs.len() - 1]);
        (growth(from, to) >= 1.5).then_some(to)
    };
    let pays = |&from: &Rung| {
        doubled(from).filter(|&to| gain(from, to) >= Scaling::PAYS.powf(growth(from, to).log2()))
    };
    let mut paying = rungs.iter().rev().find_map(pays).unwrap_or(first);
    let mut cause = doubled(paying)
        .map(|next| blame(paying.step, next.step))
        .map(|(limit, share)| (limit, Some(share)));

    // A model that does not fit at all is said to, and keeps the limit that a larger machine would meet.
    let next_fits = doubled(paying).is_some() && paying.step.fits;
    if let Some(&last) = rungs
        .iter()
        .rfind(|rung| rung.step.fits)
        .filter(|last| !next_fits && last.index != rungs[rungs.len() - 1].index)
    {
        (paying, cause) = (last, Some((Limit::Memory, None)));
    }

    let spare = record.machine.memory_bytes.0.saturating_sub(first.step.weight_bytes.0);
    let free =
        rungs.iter().rfind(|rung| time_ratio(record, rung.point, first.point) <= Batching::FREE);
    Scaling {
        points: rungs.iter().map(|rung| rung.index).collect(),
        free_batch: free.filter(|_| first.point.batch == 1).map(|rung| rung.point.batch),
        claim: Default::default(),
        payoff: Default::default(),
        free_batch_range: None,
        paying_batch_range: None,
        paying_batch: paying.point.batch,
        gain: gain(first, paying),
        limit: cause.map(|(limit, _)| limit),
        limit_share: cause.and_then(|(_, share)| share),
        largest_batch_that_fits: spare
            .checked_div(first.step.kv_cache_bytes.0 / first.point.batch as u64),
    }
}

/// What most of the extra time from one step to a larger one goes to, and its share of that time.
fn blame(from: &ModelStep, to: &ModelStep) -> (Limit, f64) {
    let cause = |operator: &OperatorTime| match operator.name {
        role if role.attends() => Limit::KvCache,
        Role::Experts if operator.bound == Bound::Memory => Limit::Experts,
        _ => Limit::Compute,
    };
    let extra = |limit: Limit| {
        let pairs =
            from.operators.iter().zip(&to.operators).filter(|(_, after)| cause(after) == limit);
        (
            limit,
            pairs.map(|(before, after)| after.seconds.0 - before.seconds.0).sum::<f64>().max(0.0),
        )
    };
    let extras = [Limit::Experts, Limit::KvCache, Limit::Compute].map(extra);
    let total: f64 = extras.iter().map(|(_, seconds)| seconds).sum();
    let (limit, seconds) =
        extras.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("three causes");
    (limit, seconds / total.max(f64::MIN_POSITIVE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::read_record;
    use crate::units::{Bytes, Seconds};

    /// A series whose step takes 8 ms, and `extra` more in `role`. Each sequence's cache is 1 GiB.
    fn scaling(batches: &[usize], role: Role, extra: fn(f64) -> f64, room_for: u64) -> Scaling {
        let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records/schema-1-decode.json");
        let mut record = read_record(saved.as_ref()).unwrap();
        let template = record.points[0].clone();
        let step = template.model.clone().unwrap();
        let gib = Bytes::mib(1024);
        record.machine.memory_bytes = step.weight_bytes + gib * room_for;
        let point = |&batch: &usize| {
            let operator = |name, milliseconds: f64| OperatorTime {
                name,
                seconds: Seconds(milliseconds / 1e3),
                bound: Bound::Memory,
                ..step.operators[0]
            };
            let operators = vec![operator(Role::Head, 8.0), operator(role, extra(batch as f64))];
            let seconds = operators.iter().map(|operator| operator.seconds).sum();
            let step = ModelStep {
                operators,
                kv_cache_bytes: gib * batch as u64,
                fits: batch as u64 <= room_for,
                ..step.clone()
            };
            Point {
                batch,
                seconds,
                samples: vec![seconds; template.samples.len()],
                model: Some(step),
                ..template.clone()
            }
        };
        record.points = batches.iter().rev().map(point).collect();
        of_each_series(&record).into_iter().exactly_one().unwrap()
    }

    const DOUBLINGS: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

    #[test]
    fn batching_stops_paying_at_the_knee_and_blames_what_grew() {
        let past_eight = |batch: f64| (batch - 8.0).max(0.0);
        for (role, limit) in [
            (Role::MlpUp, Limit::Compute),
            (Role::SlidingAttention, Limit::KvCache),
            (Role::Experts, Limit::Experts),
        ] {
            let found = scaling(&DOUBLINGS, role, past_eight, 1000);
            assert_eq!((found.free_batch, found.paying_batch, found.gain), (Some(8), 8, 8.0));
            assert_eq!((found.limit, found.limit_share), (Some(limit), Some(1.0)));
            assert_eq!((found.points[0], found.largest_batch_that_fits), (6, Some(1000)));
        }
    }

    #[test]
    fn a_dense_list_finds_about_the_same_knee() {
        let found =
            scaling(&(1..=40).collect_vec(), Role::MlpUp, |batch| (batch - 8.0).max(0.0), 1000);
        assert!(
            (8..=12).contains(&found.paying_batch) && found.limit == Some(Limit::Compute),
            "{found:?}"
        );
    }

    #[test]
    fn memory_is_the_limit_only_if_it_comes_first() {
        let outcome = |extra, room_for| {
            let found = scaling(&DOUBLINGS, Role::MlpUp, extra, room_for);
            (found.paying_batch, found.limit)
        };
        let [free, past_eight]: [fn(f64) -> f64; 2] = [|_| 0.0, |batch| (batch - 8.0).max(0.0)];
        assert_eq!(outcome(free, 1000), (64, None));
        assert_eq!(outcome(free, 20), (16, Some(Limit::Memory)));
        assert_eq!(outcome(past_eight, 5), (4, Some(Limit::Memory)));
        assert_eq!(outcome(past_eight, 20), (8, Some(Limit::Compute)));
        assert_eq!(outcome(past_eight, 0), (8, Some(Limit::Compute)));
    }
}
