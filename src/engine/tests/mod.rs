//! The engine against independent references, and against itself.

mod batching;
mod checkpoint;
mod logits;
mod running;
mod serving;
mod subject;
