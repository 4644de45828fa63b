//! What a whole model adds to the record.

use serde::{Deserialize, Serialize};

use super::attention::Phase;
use super::findings::Claim;
use super::roofs::Band;
use crate::format::{Arithmetic, Format};
use crate::model::{Model, Program, Role};
use crate::roofline::{Bound, Cost};
use crate::units::{Bytes, Seconds};

/// The model that a command was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelSummary {
    /// A preset, a Hugging Face id, or the name of a file or folder.
    pub name: String,
    /// Such as `llama`.
    pub family: String,
    /// All of them, with a tied head counted once.
    pub parameters: u64,
    /// Without the experts that a token does not choose.
    pub active_parameters: u64,
    /// How many it has.
    pub layers: usize,
    /// The width of the residual stream.
    pub hidden: usize,
    /// The layout of its attention, such as `GQA 32:8`.
    pub attention: String,
    /// Routed experts in a layer.
    pub experts: Option<usize>,
    /// How many of them each token takes.
    pub experts_per_token: Option<usize>,
    /// The longest context that it was trained on.
    pub trained_context: usize,
    /// How its file stores the weights, such as `Q4_K_M`.
    pub stored_as: Option<String>,
    /// Their size in that file.
    pub stored_bytes: Option<Bytes>,
}

impl ModelSummary {
    pub(crate) fn new(model: &Model, program: &Program) -> Self {
        let (architecture, stored) = (&model.architecture, model.stored.as_ref());
        Self {
            name: model.name.clone(),
            family: architecture.family.clone(),
            parameters: program.parameters(),
            active_parameters: program.active_parameters(),
            layers: architecture.layers.len(),
            hidden: architecture.hidden,
            attention: architecture.attention.cached(None).to_string(),
            experts: architecture.experts.map(|experts| experts.count),
            experts_per_token: architecture.experts.map(|experts| experts.active),
            trained_context: architecture.trained_context,
            stored_as: stored.map(|stored| stored.label.clone()),
            stored_bytes: stored
                .map(|stored| program.weight_bytes(crate::model::Weighing::Stored(stored))),
        }
    }
}

/// One step of a whole model. The point's `batch` counts its sequences, which are all alike.
///
/// The point's `efficiency` holds each operator against its own roofs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelStep {
    /// Decode or prefill. A prefill's `seconds` is the time to first token.
    pub phase: Phase,
    /// Tokens in each sequence's cache before the step.
    pub context: usize,
    /// Tokens that each sequence adds: 1, or 1 and the drafted ones, or the prompt.
    pub new_tokens: usize,
    /// How the cache is stored.
    pub kv_format: Format,
    /// The cache of all sequences: their contexts in decode, and the prompt in prefill.
    pub kv_cache_bytes: Bytes,
    /// The whole model's parameters.
    pub weight_bytes: Bytes,
    /// The weights and the cache together.
    pub footprint_bytes: Bytes,
    /// Whether that is within the machine's memory.
    pub fits: bool,
    /// How many of the layers ran. With fewer than all, the point is extrapolated.
    pub layers_run: usize,
    /// The experts held in memory, if a pool of them stood in for all.
    pub expert_pool: Option<usize>,
    /// The mean count of experts that got a token in a routed layer.
    pub experts_touched: Option<f64>,
    /// New tokens per second, over all sequences.
    pub tokens_per_second: f64,
    /// The same for one sequence.
    pub tokens_per_second_per_sequence: f64,
    /// The part of the step that no roof explains.
    pub overhead_seconds: Seconds,
    /// Where the time went. They add up to the step.
    pub operators: Vec<OperatorTime>,
}

/// All operators of one role in one step, over all layers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperatorTime {
    /// Their role.
    pub name: Role,
    /// Which compute roof applies.
    pub arithmetic: Arithmetic,
    /// Their `flops` and `bytes`. Only products and attention earn FLOPs.
    #[serde(flatten)]
    pub cost: Cost,
    /// Their time.
    pub seconds: Seconds,
    /// The share of it that their roof explains.
    pub efficiency: f64,
    /// The roof that limits them.
    pub bound: Bound,
}

/// What batching bought a whole model, in one series of decode points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// The series' entries in the record's `points`, by rising batch.
    pub points: Vec<usize>,
    /// Whether the batching claim holds.
    #[serde(default)]
    pub claim: Claim,
    /// Up to this batch, every step costs at most 20% more than batch 1. `None` without batch 1, or if inconclusive.
    pub free_batch: Option<usize>,
    /// Where the free batch may lie, if the noise cannot tell.
    pub free_batch_range: Option<Band<usize>>,
    /// What the run shows of where batching stops paying.
    #[serde(default)]
    pub payoff: Payoff,
    /// Up to this batch, every doubling adds 25% to the total speed, and fits. A free batch also pays.
    pub paying_batch: usize,
    /// Where that batch may lie, if the noise cannot tell.
    pub paying_batch_range: Option<Band<usize>>,
    /// Tokens per second at `paying_batch`, over those at the smallest batch.
    pub gain: f64,
    /// Why it stops there, if `payoff` says that it does.
    pub limit: Option<Limit>,
    /// The share of the next batch's extra time that goes to that limit. `None` for memory.
    pub limit_share: Option<f64>,
    /// The most sequences of this context that fit the machine beside the weights. `None` at context 0.
    pub largest_batch_that_fits: Option<u64>,
}

impl Scaling {
    /// A doubling of the batch pays if it raises the total speed by this factor.
    pub const PAYS: f64 = 1.25;
}

/// What a series shows of where batching stops paying.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Payoff {
    /// The next doubling does not pay, or does not fit.
    Stops,
    /// Every doubling that ran paid.
    Lasts,
    /// The batches lie too close together to hold a doubling.
    #[default]
    Untested,
    /// The steps that would decide it were preempted, or too noisy.
    Inconclusive,
}

/// What ends the gain from batching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The products have reached the compute roof.
    Compute,
    /// Each sequence has its own cache to attend over.
    KvCache,
    /// More tokens bring more experts to read.
    Experts,
    /// The step is still memory-bound, but falls further below its roof.
    Overhead,
    /// A larger batch does not fit.
    Memory,
}
