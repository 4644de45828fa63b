//! A model's step, operator by operator: each is held against its own roofs.

use crate::format::Arithmetic;
use crate::model::Role;
use crate::record::{ModelStep, OperatorTime, Point, Source};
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

/// Fills in the operators and the speeds of a point from the `breakdowns` of its samples that count.
/// Their shares and bounds are left to be set against the roofs.
pub(super) fn complete(point: Point, step: ModelStep, breakdowns: &[&Breakdown]) -> Point {
    let (first, count) = (breakdowns[0], breakdowns.len() as f64);
    let typical =
        |index: usize| median(breakdowns.iter().map(|it| it.shares[index].seconds / it.total()));
    let typical_total: f64 = (0..first.shares.len()).map(typical).sum();
    let operator = |(index, &Share { role, arithmetic, cost, .. }): (usize, &Share)| {
        // Only the experts' bytes differ from step to step.
        let bytes: f64 = breakdowns.iter().map(|it| it.shares[index].cost.bytes.0 as f64).sum();
        OperatorTime {
            name: role,
            arithmetic,
            cost: Cost { bytes: Bytes((bytes / count).round() as u64), ..cost },
            seconds: point.seconds * (typical(index) / typical_total),
            efficiency: 0.0,
            bound: Bound::Memory,
        }
    };
    let operators: Vec<_> = first.shares.iter().enumerate().map(operator).collect();
    let touched = breakdowns.iter().map(|it| it.experts_touched).sum::<Option<f64>>();
    let per_sequence = step.new_tokens as f64 / point.seconds.0;
    Point {
        source: first.source,
        cost: Cost {
            flops: operators.iter().map(|operator| operator.cost.flops).sum::<Flops>(),
            bytes: operators.iter().map(|operator| operator.cost.bytes).sum(),
        },
        model: Some(ModelStep {
            experts_touched: touched.map(|sum| sum / count),
            tokens_per_second: per_sequence * point.batch as f64,
            tokens_per_second_per_sequence: per_sequence,
            operators,
            ..step
        }),
        ..point
    }
}
