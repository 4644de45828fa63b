//! A point that ridgewalk did not time: a prediction, or someone else's measurement.

use serde::{Deserialize, Serialize};

use super::attention::Phase;
use super::imported::Import;
use super::point::Source;
use super::roofs::Band;
use crate::format::Arithmetic;
use crate::model::Role;
use crate::roofline::{Bound, Cost};
use crate::units::{Bytes, FlopRate, Intensity, Seconds};

/// One piece of work under a device's roofs. What cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedPoint {
    /// Its entry in the record's `roofs`.
    pub roofs: usize,
    /// `Predicted` or `Imported`.
    pub source: Source,
    /// Whose speed it is, such as `ridgewalk` or `llama.cpp`, or the user's name for a kernel.
    pub kernel: String,
    /// How the weights are stored, such as `q4_0`, `fp8`, `Q4_K_M` or `4.85-bit`.
    pub format: Option<String>,
    /// Which compute roof applies. The roofs may lack it.
    pub arithmetic: Option<Arithmetic>,
    /// Sequences.
    pub batch: Option<usize>,
    /// The step and its operators, if the work is a whole model's.
    #[serde(flatten)]
    pub step: Option<PlacedStep>,
    /// Its fit and its range, if it is a prediction.
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
    /// Its name and headroom, if it is imported.
    #[serde(flatten)]
    pub import: Option<Import>,
    /// The `flops` and `bytes` of one step.
    #[serde(flatten)]
    pub cost: Cost,
    /// The time of one step.
    pub seconds: Option<Seconds>,
    /// The least time that the roofs allow, over `seconds`.
    pub efficiency: Option<f64>,
    /// The roof that limits it. `None` if that depends on a peak which the roofs lack.
    pub bound: Option<Bound>,
}

impl PlacedPoint {
    /// Operations per second.
    pub fn flop_rate(&self) -> Option<FlopRate> {
        self.seconds.map(|seconds| self.cost.flops / seconds)
    }
}

/// One step of a whole model, whose sequences are all alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedStep {
    /// Decode or prefill. A prefill's `seconds` is the time to first token.
    pub phase: Phase,
    /// Tokens in each sequence's cache before the step.
    pub context: usize,
    /// Tokens that each sequence adds.
    pub new_tokens: usize,
    /// How the cache is stored.
    pub kv_format: String,
    /// The cache of all sequences: their contexts in decode, and the prompt in prefill.
    pub kv_cache_bytes: Bytes,
    /// The whole model's parameters.
    pub weight_bytes: Bytes,
    /// New tokens per second, over all sequences.
    pub tokens_per_second: Option<f64>,
    /// The same for one sequence.
    pub tokens_per_second_per_sequence: Option<f64>,
    /// The total speed with every operator on its roof.
    pub ceiling_tokens_per_second: Option<f64>,
    /// The work by role. They add up to the step.
    pub operators: Vec<PlacedOperator>,
}

/// All operators of one role in one step, over all layers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedOperator {
    /// Their role.
    pub name: Role,
    /// Which compute roof applies.
    pub arithmetic: Arithmetic,
    /// Their `flops` and `bytes`.
    #[serde(flatten)]
    pub cost: Cost,
    /// Their likely time, in a prediction.
    pub seconds: Option<Seconds>,
    /// The roof that limits them.
    pub bound: Option<Bound>,
}

/// What a prediction adds to a point. A step that does not fit has no speed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// Whether the footprint is within the device's memory.
    pub fits: bool,
    /// The weights and the cache together.
    pub footprint_bytes: Bytes,
    /// The most sequences of this length that fit. `None` if they are empty, and any number does.
    pub largest_batch: Option<usize>,
    /// The longest context that fits at this batch, whatever the model was trained on.
    pub largest_context: usize,
    /// Where the roofs of the products meet.
    pub ridge: Option<Intensity>,
    /// The slowest and the fastest plausible total speed.
    pub tokens_per_second_range: Option<Band<f64>>,
    /// The part of the step that neither roof would shorten.
    pub overhead_seconds: Option<Seconds>,
    /// The likely speed with twice the bandwidth, over this one.
    pub gain_from_double_bandwidth: Option<f64>,
    /// The same with every peak doubled.
    pub gain_from_double_compute: Option<f64>,
}
