//! One point of a decode run.

use std::fmt;

use crate::format::Format;
use crate::model::{Load, Storage};
use crate::record::Phase;

/// One step of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecodeCase {
    /// How the matrices are stored.
    pub format: Format,
    /// How the KV cache is.
    pub kv_format: Format,
    /// Decode or prefill.
    pub phase: Phase,
    /// Its sequences.
    pub load: Load,
}

impl DecodeCase {
    pub(super) fn with_batch(self, sequences: usize) -> Self {
        Self { load: Load { sequences, ..self.load }, ..self }
    }

    pub(super) fn storage(self) -> Storage<'static> {
        Storage::of(self.format, self.kv_format)
    }
}

impl fmt::Display for DecodeCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, phase, load: Load { sequences, cached, new_tokens, .. }, .. } = self;
        match phase {
            Phase::Decode => write!(f, "{format} decode at batch {sequences} and context {cached}"),
            Phase::Prefill => write!(f, "{format} prefill of {new_tokens} tokens"),
        }
    }
}
