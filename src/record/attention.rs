//! What a point of attention adds to the record.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::format::Format;
use crate::model::{Heads, Span};
use crate::units::Bytes;

/// One step of one attention layer. The point's `batch` counts its sequences, which are all alike.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttentionStep {
    /// Decode or prefill.
    pub phase: Phase,
    /// The layer.
    #[serde(flatten)]
    pub layer: Heads,
    /// The `context` and `new_tokens` of each sequence.
    #[serde(flatten)]
    pub span: Span,
    /// How the cache is stored. The point's `format` is the same.
    pub kv_format: Format,
    /// The cache that the step reads, for all sequences.
    pub kv_cache_bytes: Bytes,
    /// The part of the point's `bytes` that is the score matrix. It is logical: it may stay in cache.
    pub score_bytes: Bytes,
    /// Tokens in a page of the cache.
    pub page_tokens: usize,
    /// New tokens per second through this one layer, for all sequences.
    pub tokens_per_second: f64,
}

/// The two kinds of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumString, VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// One new token for each sequence, or a few, against a filled cache.
    Decode,
    /// A whole prompt, each token against those before it.
    Prefill,
}

/// A way to compute attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AttentionKernel {
    /// Fused, with an online softmax, over pages that lie in order.
    Flash,
    /// The same loop, over scattered pages.
    Paged,
    /// The same tiles in three passes, with the whole score matrix written out between them.
    Naive,
}

/// Two points of attention that differ in one thing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contrast {
    /// The thing.
    pub change: Change,
    /// The entry in the record's `points` before the change.
    pub base: usize,
    /// The entry after it.
    pub point: usize,
    /// Intensity after, over intensity before.
    pub intensity_ratio: f64,
    /// Tokens per second after, over those before: the median of the ratios within each round.
    pub speed_up: f64,
}

/// What a [`Contrast`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// From the smallest batch that ran to the largest.
    Batch,
    /// From the layer with the most KV heads to one with fewer, or to MLA.
    Layout,
    /// From an f16 cache, or else the widest that ran, to another format.
    KvFormat,
    /// From `naive` to `flash`.
    Fusion,
    /// From `flash` to `paged`.
    Paging,
}
