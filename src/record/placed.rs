//! A point that ridgewalk did not time: a prediction, or someone else's measurement.

use serde::{Deserialize, Serialize};

use super::attention::Phase;
use super::point::Source;
use crate::format::Arithmetic;
use crate::model::Role;
use crate::roofline::{Bound, Cost};
use crate::units::{Bytes, FlopRate, Seconds};

/// One piece of work under a device's roofs. What cannot be known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedPoint {
    /// Its entry in the record's `roofs`.
    pub roofs: usize,
    /// `Predicted` or `Imported`.
    pub source: Source,
    /// Whose speed it is, such as `ridgewalk` or `llama.cpp`, or the user's name for a kernel.
    pub kernel: String,
    /// How the weights are stored, such as `q4_0`, `fp8`, `Q4_K_M` or `4.85 bits`.
    pub format: Option<String>,
    /// Which compute roof applies. The roofs may lack it.
    pub arithmetic: Option<Arithmetic>,
    /// Sequences.
    pub batch: Option<usize>,
    /// The step and its operators, if the work is a whole model's.
    #[serde(flatten)]
    pub step: Option<PlacedStep>,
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
