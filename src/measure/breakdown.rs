//! A model's step, operator by operator: each is held against its own roofs.

use crate::format::Arithmetic;
use crate::model::Role;
use crate::record::{ModelStep, OperatorTime, Point, Roofs, Source};
use crate::roofline::{Bound, Cost, Roofline};
use crate::statistics::median;
use crate::units::{Bytes, Flops, Seconds};

/// One step, for the whole model.
#[derive(Clone, Debug)]
pub(crate) struct Breakdown {
    /// The same roles, in the same order, in every step of a task.
    pub shares: Vec<Share>,
    pub experts_touched: Option<f64>,
    /// `Extrapolated` if only some layers ran.
    pub source: Source,
}

/// One role's part in a step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    pub role: Role,
    pub arithmetic: Arithmetic,
    pub cost: Cost,
    pub seconds: Seconds,
}

impl Breakdown {
    pub fn total(&self) -> Seconds {
        self.shares.iter().map(|share| share.seconds).sum()
    }

    /// Operators run one after another, so their least times add up.
    pub fn least_time(&self, roofline: impl Fn(Arithmetic) -> Roofline) -> Seconds {
        self.shares.iter().map(|share| roofline(share.arithmetic).least_time(share.cost)).sum()
    }
}

/// Fills in what the steady `rounds` say of a point. Each has a breakdown, and the roofs that were probed beside it.
pub(super) fn complete(
    point: Point,
    step: ModelStep,
    roofs: &Roofs,
    rounds: &[(&Breakdown, impl Fn(Arithmetic) -> Roofline)],
) -> Point {
    let (first, count) = (rounds[0].0, rounds.len() as f64);
    let typical = |index: usize| {
        median(rounds.iter().map(|(round, _)| round.shares[index].seconds / round.total()))
    };
    let typical_total: f64 = (0..first.shares.len()).map(typical).sum();
    let operator = |(index, &Share { role, arithmetic, .. }): (usize, &Share)| {
        let costs = || rounds.iter().map(|(round, _)| round.shares[index].cost);
        // Only the experts' bytes differ from step to step.
        let bytes = costs().map(|cost| cost.bytes.0 as f64).sum::<f64>() / count;
        let cost = Cost { bytes: Bytes(bytes.round() as u64), ..first.shares[index].cost };
        let efficiency = median(rounds.iter().map(|(round, beside)| {
            let Share { cost, seconds, .. } = round.shares[index];
            // An operator can end within one tick of the clock.
            beside(arithmetic).least_time(cost).0 / seconds.0.max(1e-9)
        }));
        let seconds = point.seconds * (typical(index) / typical_total);
        let bound = roofs.roofline(arithmetic, None).bound(cost);
        OperatorTime { name: role, arithmetic, cost, seconds, efficiency, bound }
    };
    let operators: Vec<_> = first.shares.iter().enumerate().map(operator).collect();

    let least_under = |bound: Bound| {
        let limited = operators.iter().filter(|operator| operator.bound == bound);
        limited.map(|it| roofs.roofline(it.arithmetic, None).least_time(it.cost)).sum::<Seconds>()
    };
    let per_sequence = step.new_tokens as f64 / point.seconds.0;
    Point {
        source: first.source,
        cost: Cost {
            flops: operators.iter().map(|operator| operator.cost.flops).sum::<Flops>(),
            bytes: operators.iter().map(|operator| operator.cost.bytes).sum(),
        },
        bound: if least_under(Bound::Memory) >= least_under(Bound::Compute) {
            Bound::Memory
        } else {
            Bound::Compute
        },
        model: Some(ModelStep {
            experts_touched: rounds
                .iter()
                .map(|(round, _)| round.experts_touched)
                .sum::<Option<f64>>()
                .map(|sum| sum / count),
            tokens_per_second: per_sequence * point.batch as f64,
            tokens_per_second_per_sequence: per_sequence,
            overhead_seconds: point.seconds * (1.0 - point.efficiency),
            operators,
            ..step
        }),
        ..point
    }
}
