//! What speculative decoding adds to the record.

use serde::{Deserialize, Serialize};

use super::model::ModelSummary;

/// What a run of speculation was told. Neither is measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drafting {
    /// The assumed chance that a drafted token is accepted, given that those before it were.
    pub assumed_acceptance: f64,
    /// The model that drafts. Its points have the kernel `draft`. `None` takes drafts to be free.
    pub draft: Option<ModelSummary>,
    /// Whether its vocabulary has the size of the model's.
    pub same_vocabulary: bool,
}

/// What speculation would buy one series of decode points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speculation {
    /// One entry for each batch, rising.
    pub batches: Vec<SpeculatedBatch>,
    /// The smallest batch from which on no count of drafts pays. `None` if some pays at the largest.
    pub stops_paying_at_batch: Option<usize>,
}

/// Every count of drafts at one batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpeculatedBatch {
    /// Sequences.
    pub batch: usize,
    /// The plain step's entry in the record's `points`.
    pub plain: usize,
    /// That of the draft model's step.
    pub draft: Option<usize>,
    /// The count of drafts with the highest expected speed. 0 if none pays.
    pub best_k: usize,
    /// By rising count of drafts.
    pub cycles: Vec<Cycle>,
}

/// Drafting `k` tokens for each sequence, and verifying them in one step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    /// Drafted tokens.
    pub k: usize,
    /// The verifying step's entry in the record's `points`.
    pub point: usize,
    /// The time of `k` draft steps and the verifying step, over that of a plain step.
    pub cost: f64,
    /// The tokens that a sequence is expected to gain, at the assumed acceptance.
    pub expected_tokens: f64,
    /// `expected_tokens` over `cost`.
    pub speed_up: f64,
    /// The plain step's tokens per second over all sequences, times `speed_up`.
    pub expected_tokens_per_second: f64,
    /// The acceptance at which `speed_up` is 1. `None` if no acceptance is enough.
    pub break_even_acceptance: Option<f64>,
}

impl Cycle {
    /// The least speed-up that counts as paying. Steps differ by less from run to run.
    pub const PAYS: f64 = 1.05;
}

impl SpeculatedBatch {
    /// The cycle with the highest expected speed, whether or not it pays.
    pub fn fastest(&self) -> Option<&Cycle> {
        self.cycles.iter().max_by(|a, b| a.speed_up.total_cmp(&b.speed_up))
    }
}
