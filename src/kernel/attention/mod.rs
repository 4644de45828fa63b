//! Attention over a paged KV cache, on the tiles of the matrix product.
//!
//! A page holds some tokens of one KV head, as two small weight matrices:
//!
//! ```text
//! keys     panels of tokens, with k along the head's width     scores = queries · keys
//! values   panels of the head's width, with k along the tokens  output += softmax(scores) · values
//! ```
//!
//! The rows of a tile are the queries of every head that shares the KV head, so it is read once.
//! A block table says where each sequence's pages are. Contiguous storage is a table in order.

mod cache;
mod fetch;
mod pass;
mod plan;
mod softmax;
mod step;
#[cfg(test)]
mod tests;
mod tiles;

pub use self::cache::KvCache;
pub(crate) use self::cache::{PageLayout, Slot};
pub(crate) use self::plan::Plan as AttentionPlan;
pub use self::plan::Sequence;
pub use self::step::Fusion;
pub(super) use self::tiles::CacheTiles;
