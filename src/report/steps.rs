//! Steps of a whole model, and the words that name them.

use super::chart::Mark;
use super::figures::{Share, Work};
use super::roofline_chart::Plotted;
use super::words;
use crate::record::{ModelStep, OperatorTime, Phase, Point, Record, Roofs, Scaling};
use crate::units::{Seconds, three_digits};

/// A point that is known to be a step of a whole model.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub point: &'a Point,
    pub model: &'a ModelStep,
}

impl<'a> Step<'a> {
    pub fn of(point: &'a Point) -> Option<Self> {
        point.model.as_ref().map(|model| Self { point, model })
    }

    /// Whether it makes one token for each sequence.
    pub fn is_plain_decode(self) -> bool {
        self.model.phase == Phase::Decode && self.model.new_tokens == 1
    }

    /// Such as `q4_0`, or `q4_0, KV q8_0` for any cache but the usual one.
    pub fn storage(self) -> String {
        match self.model.kv_format {
            crate::format::Format::F16 => self.point.format.to_string(),
            other => format!("{}, KV {other}", self.point.format),
        }
    }

    /// What all steps of its series share besides their storage, such as `context 4096`.
    pub fn series_size(self) -> String {
        let ModelStep { phase, context, new_tokens, .. } = *self.model;
        match (phase, new_tokens) {
            (Phase::Prefill, _) => "prefill".into(),
            (Phase::Decode, 1) => format!("context {context}"),
            _ => format!("context {context}, {new_tokens} tokens each"),
        }
    }

    /// Such as `q4_0, context 4096`.
    pub fn series_name(self) -> String {
        format!("{}, {}", self.storage(), self.series_size())
    }

    /// Such as `q4_0, context 4096, batch 8`.
    pub fn name(self) -> String {
        let draft = if self.point.is_draft() { "the draft model, " } else { "" };
        match self.model.phase {
            Phase::Decode => format!("{draft}{}, batch {}", self.series_name(), self.point.batch),
            Phase::Prefill => format!("{} of {}", self.series_name(), self.model.new_tokens),
        }
    }

    /// A figure of time or speed, marked if it was scaled up or preempted.
    pub fn marked(self, figure: impl std::fmt::Display) -> String {
        words::marked(self.point, figure)
    }

    pub fn throughput(self) -> String {
        self.marked(three_digits(self.model.tokens_per_second))
    }

    /// The time of the operators that `counts`, as a share of the step.
    pub fn share(self, counts: impl Fn(&OperatorTime) -> bool) -> f64 {
        let counted = self.model.operators.iter().filter(|operator| counts(operator));
        counted.map(|operator| operator.seconds).sum::<Seconds>() / self.point.seconds
    }

    /// The least time that `roofs` allow, with each operator under its own.
    pub fn least_time(self, roofs: &Roofs) -> Seconds {
        let least = |operator: &OperatorTime| match operator.cost.flops.0 {
            0 => operator.cost.bytes / roofs.memory_bytes_per_second,
            _ => roofs.roofline(operator.arithmetic, None).least_time(operator.cost),
        };
        self.model.operators.iter().map(least).sum()
    }

    /// Its tokens per second with each operator on its roof.
    pub fn ceiling(self, roofs: &Roofs) -> f64 {
        self.model.tokens_per_second * (self.point.seconds / self.least_time(roofs))
    }

    pub fn share_of_roof(self, roofs: &Roofs) -> Share {
        Share::of_ceiling(self.model.tokens_per_second, self.ceiling(roofs))
    }

    /// The whole step on the roofline.
    pub fn mark(self, roofs: &Roofs) -> Mark {
        let &Point { cost, seconds, bound, batch, .. } = self.point;
        let batch = (self.model.phase == Phase::Decode).then_some(batch);
        let share = self.share_of_roof(roofs);
        Plotted { cost, seconds, bound, share, batch }.mark(&self.name())
    }
}

/// Of any point: a step's ceiling, or else the roof that limits it.
pub fn share_of_roof(point: &Point, roofs: &Roofs) -> Share {
    let of_kernel = || Work::of(point, roofs).share();
    Step::of(point).map_or_else(of_kernel, |step| step.share_of_roof(roofs))
}

/// `operator` under its own roofs, if it has a place on the roofline.
pub fn work(operator: &OperatorTime, roofs: &Roofs) -> Option<Work> {
    let &OperatorTime { cost, seconds, arithmetic, .. } = operator;
    has_intensity(operator).then(|| Work {
        cost,
        seconds,
        roofline: roofs.roofline(arithmetic, None),
    })
}

/// The part of an operator's time that its roof does not explain. It is negative above the roof.
pub fn overhead(operator: &OperatorTime) -> Seconds {
    operator.seconds * (1.0 - operator.efficiency)
}

/// Whether it has a place on the roofline.
pub fn has_intensity(operator: &OperatorTime) -> bool {
    operator.cost.flops.0 > 0 && operator.cost.bytes.0 > 0 && operator.seconds.0 > 0.0
}

/// What the analysis found of the series that starts at `first`.
pub fn scaling<'a>(record: &'a Record, first: &Point) -> Option<&'a Scaling> {
    let is_first = |&index: &usize| std::ptr::eq(&record.points[index], first);
    record.findings.scaling.iter().find(|found| found.points.first().is_some_and(is_first))
}
