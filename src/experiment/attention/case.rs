//! One point of an attention run, and its cost.

use std::fmt;

use crate::format::Format;
use crate::kernel::PageLayout;
use crate::model::{Heads, Span};
use crate::record::{AttentionKernel, Phase};
use crate::roofline::Cost;
use crate::units::Bytes;

/// One point of an attention run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttentionCase {
    /// What runs.
    pub kernel: AttentionKernel,
    /// How the cache is stored.
    pub format: Format,
    /// The layer.
    pub layer: Heads,
    /// Each sequence's context and queries.
    pub span: Span,
    /// Decode or prefill.
    pub phase: Phase,
    /// Sequences.
    pub batch: usize,
}

impl AttentionCase {
    /// The work of one step. `naive` also pays for its scores.
    pub fn cost(self) -> Cost {
        let fused = self.layer.cost(self.format, self.span).times(self.batch);
        Cost { bytes: fused.bytes + self.score_bytes(), ..fused }
    }

    /// Each score is an f32 that is written, read, written as a weight, and read again.
    pub(super) fn score_bytes(self) -> Bytes {
        Bytes(16) * self.written_scores()
    }

    pub(super) fn written_scores(self) -> u64 {
        if self.kernel == AttentionKernel::Naive {
            self.layer.scores(self.span).saturating_mul(self.batch as u64)
        } else {
            0
        }
    }

    /// The pages that a step touches over what it reads of them, to the nearest whole number.
    pub(super) fn sparsity(self, page_tokens: usize) -> u64 {
        let first = self.layer.visible(self.span.queries().start).start;
        let covered =
            |grain: usize| self.span.context.next_multiple_of(grain) - first / grain * grain;
        (covered(page_tokens) as f64 / covered(PageLayout::GRAIN) as f64).round() as u64
    }

    /// Rows of queries and of outputs.
    pub(super) fn rows(self) -> usize {
        self.batch * self.span.new_tokens * self.layer.heads
    }
}

impl fmt::Display for AttentionCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, format, layer, span, phase, batch } = self;
        write!(
            f,
            "{kernel} {phase} of {layer} in {format} at context {} and batch {batch}",
            span.context
        )
    }
}
