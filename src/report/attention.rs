//! Points of attention, their contrasts, and the words that name them.

use itertools::Itertools;

use super::{figures, words};
use crate::analysis::is_comparable;
use crate::format::Format;
use crate::record::{AttentionKernel, AttentionStep, Change, Contrast, Phase, Point, Record};
use crate::units::three_digits;

/// A point that is known to be one of attention.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub point: &'a Point,
    pub step: &'a AttentionStep,
}

impl<'a> Case<'a> {
    pub fn of(point: &'a Point) -> Option<Self> {
        point.attention.as_ref().map(|step| Self { point, step })
    }

    pub fn is(self, kernel: AttentionKernel) -> bool {
        self.point.kernel.parse() == Ok(kernel)
    }

    pub fn kernel(self) -> String {
        words::name(&self.point.kernel)
    }

    /// Whether its bytes include scores, which may never leave the cache.
    pub fn has_logical_bytes(self) -> bool {
        self.step.score_bytes.0 > 0
    }

    /// The tokens that a decode step checks at once, if it speculates.
    pub fn speculation(self) -> Option<usize> {
        Some(self.step.span.new_tokens).filter(|&new| self.step.phase == Phase::Decode && new > 1)
    }

    /// Such as `prefill`, or `decode of 4 tokens`.
    pub fn phase(self) -> String {
        match self.speculation() {
            Some(tokens) => format!("decode of {tokens} tokens"),
            None => self.step.phase.to_string(),
        }
    }

    /// Such as `GQA 32:8, f16, flash`.
    pub fn configuration(self) -> String {
        format!("{}, {}, {}", self.step.layer, self.point.format, self.kernel())
    }

    /// Such as `context 2048, batch 16`.
    pub fn size(self) -> String {
        format!("context {}, batch {}", self.step.span.context, self.point.batch)
    }

    /// Such as `decode (GQA 32:8, f16, flash, context 2048, batch 16)`.
    pub fn full_name(self) -> String {
        format!("{} ({}, {})", self.phase(), self.configuration(), self.size())
    }

    pub fn throughput(self) -> String {
        words::marked(self.point, three_digits(self.step.tokens_per_second))
    }

    /// Higher for the case to quote: the usual kernel and format, at the largest size.
    pub fn prominence(self) -> impl Ord + use<> {
        let usual = (self.is(AttentionKernel::Flash), self.point.format == Format::F16);
        let fullness = (!self.step.layer.latent, self.step.layer.kv_heads);
        (usual, self.step.span.context, self.point.batch, self.speculation().is_none(), fullness)
    }
}

/// A contrast, with the points that it refers to.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub contrast: &'a Contrast,
    pub before: Case<'a>,
    pub after: Case<'a>,
    /// Whether both ran undisturbed, and at the pace of their roofs.
    pub is_sound: bool,
}

impl<'a> Pair<'a> {
    pub fn of(record: &'a Record, contrast: &'a Contrast) -> Option<Self> {
        let case = |index: usize| Case::of(&record.points[index]);
        let (before, after) = (case(contrast.base)?, case(contrast.point)?);
        let is_sound =
            [before, after].iter().all(|it| is_comparable(it.point, &record.roofs[it.point.roofs]));
        Some(Self { contrast, before, after, is_sound })
    }

    /// Tokens per second after the change, over those before.
    pub fn speed_up(self) -> f64 {
        figures::ratio(self.after.step.tokens_per_second, self.before.step.tokens_per_second)
    }

    pub fn intensity_ratio(self) -> f64 {
        let [after, before] = [self.after, self.before].map(|case| case.point.cost.intensity().0);
        figures::ratio(after, before)
    }

    /// Whether the speeds differ by more than their samples do.
    pub fn is_measurable(self) -> bool {
        /// Even the steadiest samples do not settle a smaller difference.
        const FINEST: f64 = 0.01;
        let spread = self.before.point.spread.max(self.after.point.spread).max(FINEST);
        self.speed_up().ln().abs() > spread.ln_1p()
    }

    /// What the change alters, as `case` has it.
    pub fn altered(self, case: Case) -> String {
        match self.contrast.change {
            Change::Batch => format!("batch {}", case.point.batch),
            Change::Layout => case.step.layer.to_string(),
            Change::KvFormat => case.point.format.to_string(),
            Change::Fusion | Change::Paging => case.kernel(),
        }
    }
}

/// The layer that ran, such as `one attention layer, 32 query heads of 128`.
pub fn workload(record: &Record) -> Option<String> {
    let steps = || record.points.iter().filter_map(|point| point.attention);
    let first = steps().next()?.layer;
    let heads = words::count(first.heads, "query head");
    let width = steps().find(|step| !step.layer.latent).map(|step| step.layer.key_width);
    let width = width.map(|width| format!(" of {width}")).unwrap_or_default();
    let window = first.window.map(|window| format!(", window {window}")).unwrap_or_default();
    Some(format!("one attention layer, {heads}{width}{window}"))
}

/// Such as `context 2048`, or `contexts 1024 to 32768`.
pub fn contexts(record: &Record) -> Option<String> {
    let contexts = record.points.iter().filter_map(|point| Some(point.attention?.span.context));
    Some(match contexts.minmax().into_option()? {
        (least, most) if least == most => format!("context {most}"),
        (least, most) => format!("contexts {least} to {most}"),
    })
}
