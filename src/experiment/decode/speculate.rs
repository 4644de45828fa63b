//! What speculation adds to a decode run.

use super::Decode;
use crate::error::{Error, Result};
use crate::model::{Load, Model, Program};
use crate::record::{Drafting, ModelSummary};

/// Speculative decoding: draft a few tokens for each sequence, and verify them all in one step.
#[derive(Clone, Debug)]
pub struct Speculate {
    /// Counts of drafted tokens.
    pub drafts: Vec<usize>,
    /// The chance that a drafted token is accepted. Random weights cannot show it, so it is assumed.
    pub acceptance: f64,
    /// The model that drafts, run in the same formats. `None` takes drafts to be free.
    pub draft: Option<Model>,
}

impl Speculate {
    /// The most drafted tokens.
    pub const MAX_DRAFTS: usize = 256;

    /// Free drafts, of which 70% are accepted.
    pub fn new(drafts: Vec<usize>) -> Self {
        Self { drafts, acceptance: 0.7, draft: None }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let (acceptance, most) = (self.acceptance, Self::MAX_DRAFTS);
        let problem = if !(0.0..=1.0).contains(&acceptance) {
            format!("the acceptance is a chance from 0 to 1, such as 0.7, not {acceptance}")
        } else if !self.drafts.iter().max().is_some_and(|k| (1..=most).contains(k)) {
            format!("speculation drafts from 1 to {most} tokens, as in --speculate 1-8")
        } else {
            return Ok(());
        };
        Err(Error::Invalid(problem))
    }

    /// The steps that verify drafts in place of the `plain` one. Each new token needs its logits.
    pub(super) fn verifying(&self, plain: Load) -> impl Iterator<Item = Load> + Clone {
        self.drafts.iter().map(move |k| Load { new_tokens: k + 1, outputs: k + 1, ..plain })
    }

    /// `draft` is the draft model, lowered.
    pub(super) fn summary(&self, target: &Model, draft: Option<&Program>) -> Drafting {
        let vocabulary = |model: &Model| model.architecture.embedding.vocabulary;
        let model = self.draft.as_ref();
        Drafting {
            assumed_acceptance: self.acceptance,
            draft: model.zip(draft).map(|(model, program)| ModelSummary::new(model, program)),
            same_vocabulary: model.is_none_or(|model| vocabulary(model) == vocabulary(target)),
        }
    }
}

impl Decode {
    /// Speculation at batches from 1 to 32, on an empty cache and with no prefill. Each count of drafts is
    /// one more step at every batch, so the lists are shorter than those of [`Decode::new`].
    pub fn speculative(model: Model, speculate: Speculate) -> Self {
        Self {
            batches: vec![1, 2, 4, 8, 16, 32],
            contexts: vec![0],
            prompts: Vec::new(),
            speculate: Some(speculate),
            ..Self::new(model)
        }
    }

    /// The draft model's plain steps, one beside each of this run's.
    pub(super) fn of_draft(&self) -> Option<Self> {
        let model = self.speculate.as_ref()?.draft.clone()?;
        Some(Self { model, prompts: Vec::new(), speculate: None, ..self.clone() })
    }
}
