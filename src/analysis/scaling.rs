//! Where batching stops paying for a whole model, and why.

use itertools::{Itertools, chain};

use super::free_batch::{FreeBatch, throughput_gain};
use super::limit::{LastPassing, Trial};
use super::series;
use crate::model::Role;
use crate::record::{Band, Limit, ModelStep, OperatorTime, Payoff, Point, Record, Roofs, Scaling};
use crate::roofline::Bound;

/// Batches that are closer than this factor differ by less than the noise, and test no doubling.
const LEAST_GROWTH: f64 = 1.5;

pub(super) fn of_each_series(record: &Record) -> Vec<Scaling> {
    series::of_decode(&record.points).into_iter().map(|series| judge(record, series)).collect()
}

fn step(point: &Point) -> &ModelStep {
    point.model.as_ref().expect("a point of decode")
}

fn judge(record: &Record, series: Vec<usize>) -> Scaling {
    let points = series::members(&record.points, &series);
    let (first, roofs) = (points[0], &record.roofs[points[0].roofs]);
    let free = FreeBatch::of(&points, roofs);
    let free_point = points.iter().copied().find(|point| Some(point.batch) == free.batch);
    let paying = Paying::by_doublings(&points, roofs).at_least(free_point).within_memory(&points);

    let spare = record.machine.memory_bytes.0.saturating_sub(step(first).weight_bytes.0);
    let each = step(first).kv_cache_bytes.0 / first.batch as u64;
    Scaling {
        points: series,
        claim: free.claim,
        free_batch: free.batch,
        free_batch_range: free.range,
        payoff: paying.payoff,
        paying_batch: paying.last.batch,
        paying_batch_range: paying.range,
        gain: throughput_gain(first, paying.last),
        limit: paying.limit,
        limit_share: paying.limit_share,
        largest_batch_that_fits: spare.checked_div(each),
    }
}

/// How far batching pays, and what ends that.
struct Paying<'a> {
    payoff: Payoff,
    last: &'a Point,
    range: Option<Band<usize>>,
    limit: Option<Limit>,
    limit_share: Option<f64>,
}

impl<'a> Paying<'a> {
    fn new(payoff: Payoff, last: &'a Point) -> Self {
        Self { payoff, last, range: None, limit: None, limit_share: None }
    }

    /// Holds each batch that was asked for against about twice that batch.
    fn by_doublings(series: &[&'a Point], roofs: &Roofs) -> Self {
        let asked = chain!([series[0]], series[1..].iter().copied().filter(|it| !it.extra));
        let asked = asked.collect_vec();
        let trial = |&from: &&Point| {
            let to = doubled(&asked, from)?;
            let longest = growth(from, to) / Scaling::PAYS.powf(growth(from, to).log2());
            Some(Trial::new(to, from, longest, roofs))
        };
        let trials =
            asked.iter().filter_map(trial).dedup_by(|a, b| a.batch == b.batch).collect_vec();
        let found = LastPassing::find(series[0].batch, &trials, false);
        let at = |batch| *asked.iter().find(|it| it.batch == batch).expect("a batch that ran");
        let (last, range) = (at(found.batch), found.range);
        match trials.iter().find(|trial| !trial.passes) {
            _ if trials.is_empty() => Self::new(Payoff::Untested, last),
            _ if !found.is_conclusive => Self::new(Payoff::Inconclusive, last),
            None => Self { range, ..Self::new(Payoff::Lasts, last) },
            Some(failed) => {
                let (limit, share) = blame(last, doubled(&asked, last).unwrap_or(at(failed.batch)));
                let (limit, limit_share) = (Some(limit), Some(share));
                Self { payoff: Payoff::Stops, last, range, limit, limit_share }
            }
        }
    }

    /// A `free` batch pays, though it may lie between two doublings.
    fn at_least(self, free: Option<&'a Point>) -> Self {
        let is_further = |free: &&Point| free.batch > self.last.batch;
        let Some(last) = free.filter(is_further).filter(|_| self.payoff != Payoff::Untested) else {
            return self;
        };
        let range = self.range.map(|range| Band { low: last.batch, ..range });
        Self { last, range: range.filter(|range| range.low < range.high), ..self }
    }

    /// A model that does not fit at all is said to, and keeps the limit that a larger machine would meet.
    fn within_memory(self, series: &[&'a Point]) -> Self {
        match series.iter().rfind(|point| step(point).fits) {
            Some(last) if last.batch < self.last.batch && self.payoff != Payoff::Inconclusive => {
                Self { limit: Some(Limit::Memory), ..Self::new(Payoff::Stops, last) }
            }
            _ => self,
        }
    }
}

fn growth(from: &Point, to: &Point) -> f64 {
    to.batch as f64 / from.batch as f64
}

/// The point at about twice the batch of `from`.
fn doubled<'a>(points: &[&'a Point], from: &Point) -> Option<&'a Point> {
    let to = points.iter().find(|to| growth(from, to) >= 2.0).or(points.last());
    to.copied().filter(|to| growth(from, to) >= LEAST_GROWTH)
}

/// What most of the extra time from one step to a larger one goes to, and its share of that time.
fn blame(from: &Point, to: &Point) -> (Limit, f64) {
    let cause = |operator: &OperatorTime| match operator.name {
        role if role.attends() => Limit::KvCache,
        Role::Experts if operator.bound == Bound::Memory => Limit::Experts,
        _ if operator.bound == Bound::Compute && to.bound == Bound::Compute => Limit::Compute,
        _ => Limit::Overhead,
    };
    let extra = |limit: Limit| {
        let pairs = step(from)
            .operators
            .iter()
            .zip(&step(to).operators)
            .filter(|(_, after)| cause(after) == limit);
        (
            limit,
            pairs.map(|(before, after)| after.seconds.0 - before.seconds.0).sum::<f64>().max(0.0),
        )
    };
    let extras = [Limit::Experts, Limit::KvCache, Limit::Overhead, Limit::Compute].map(extra);
    let total: f64 = extras.iter().map(|(_, seconds)| seconds).sum();
    let (limit, seconds) =
        extras.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("four causes");
    (limit, seconds / total.max(f64::MIN_POSITIVE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::read_record;
    use crate::record::Round;
    use crate::units::{Bytes, Seconds};

    /// A series whose step takes 8 ms, and `extra` more in `role`. Only the MLP's is compute-bound.
    /// Each sequence's cache is 1 GiB.
    fn scaling(batches: &[usize], role: Role, extra: fn(f64) -> f64, room_for: u64) -> Scaling {
        let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records/schema-1-decode.json");
        let mut record = read_record(saved.as_ref()).unwrap();
        record.roofs[0].rounds = vec![Round { pace: 1.0, steady: true }; 3];
        let template = record.points[0].clone();
        let step = template.model.clone().unwrap();
        let gib = Bytes::mib(1024);
        record.machine.memory_bytes = step.weight_bytes + gib * room_for;
        let point = |&batch: &usize| {
            let is_computed = role == Role::MlpUp && extra(batch as f64) > 0.0;
            let bound = if is_computed { Bound::Compute } else { Bound::Memory };
            let operator = |name, milliseconds: f64| OperatorTime {
                name,
                seconds: Seconds(milliseconds / 1e3),
                bound,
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
                samples: vec![seconds; 3],
                roof_samples: vec![seconds; 3],
                efficiency: 1.0,
                bound,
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
            (Role::MlpDown, Limit::Overhead),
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
    fn batches_that_hold_no_doubling_show_nothing_of_what_pays() {
        let found = scaling(&[8, 9, 10], Role::MlpUp, |batch| batch, 1000);
        assert_eq!((found.payoff, found.limit), (Payoff::Untested, None));
        assert_eq!(scaling(&[8, 16], Role::MlpUp, |_| 0.0, 1000).payoff, Payoff::Lasts);
    }

    #[test]
    fn a_later_doubling_that_pays_does_not_hide_one_that_did_not() {
        let found =
            scaling(&DOUBLINGS, Role::MlpUp, |batch| if batch < 8.0 { 0.0 } else { 8.0 }, 1000);
        assert_eq!((found.payoff, found.paying_batch), (Payoff::Stops, 4));
    }

    #[test]
    fn the_paying_batch_is_no_less_than_the_free_one() {
        let found =
            scaling(&[1, 2, 4, 8, 9, 32], Role::MlpUp, |batch| 2.0 * (batch - 9.0).max(0.0), 1000);
        assert_eq!((found.free_batch, found.paying_batch, found.gain), (Some(9), 9, 9.0));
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
