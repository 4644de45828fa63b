//! Runs a model's operators on the kernels.
//!
//! A [`Blueprint`] says where each parameter lies, and packs them from a [`Source`]. An [`Engine`] holds
//! what changes: the KV cache and the activations. Its one step takes a ragged batch, so decode, prefill,
//! verification of drafts and continuous batching are all calls of it.

mod blueprint;
mod buffers;
mod forward;
mod positions;
mod routing;
mod schedule;
mod source;
mod step;
#[cfg(test)]
mod tests;

pub(crate) use self::blueprint::{Blueprint, Extent, Parameters};
pub(crate) use self::schedule::{Job, Scheduler, Turns};
pub(crate) use self::source::RandomSource;
pub(crate) use self::step::{CacheSize, Engine, Profile, Request};
