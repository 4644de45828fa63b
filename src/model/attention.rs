//! The shape of an attention layer, and the work of one step of it.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::{Encoding, Format};
use crate::roofline::Cost;
use crate::units::{Bytes, Flops};

/// The heads of one attention layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Heads {
    /// Query heads.
    pub heads: usize,
    /// Heads in the cache. Each serves `heads / kv_heads` query heads.
    pub kv_heads: usize,
    /// Values in a query, and in a key.
    pub key_width: usize,
    /// Values in a value, and in an output.
    pub value_width: usize,
    /// Whether the values are the start of the keys and are not stored again, as in MLA.
    pub latent: bool,
    /// How many positions a query sees, its own included. `None` is all that came before.
    pub window: Option<usize>,
}

/// What the query heads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KvHeads {
    /// So many heads of keys and values.
    Count(usize),
    /// MLA's one latent.
    Latent,
}

/// One sequence's part in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    /// Positions in the cache, the new ones included.
    pub context: usize,
    /// How many of the last positions have a query: 1 in decode, a few in speculation, all in prefill.
    pub new_tokens: usize,
}

impl Span {
    /// The longest context.
    pub const MAX_CONTEXT: usize = 1 << 24;

    /// The positions that have a query.
    pub fn queries(self) -> Range<usize> {
        self.context - self.new_tokens..self.context
    }

    /// Fails unless there is at least one query, and each is within the context.
    pub fn validate(self) -> Result<()> {
        let Self { context, new_tokens } = self;
        if !(1..=Self::MAX_CONTEXT).contains(&context) {
            return Err(Error::Invalid(format!(
                "a context must be from 1 to {} tokens, not {context}",
                Self::MAX_CONTEXT
            )));
        }
        let problem = || {
            Error::Invalid(format!(
                "a context of {context} takes from 1 to {context} new tokens, not {new_tokens}"
            ))
        };
        (1..=context).contains(&new_tokens).then_some(()).ok_or_else(problem)
    }
}

impl Heads {
    /// The most query heads.
    pub const MAX_HEADS: usize = 1024;
    /// The widest head.
    pub const MAX_WIDTH: usize = 4096;

    /// MHA where `kv_heads` equals `heads`, MQA where it is 1, and GQA between.
    pub fn grouped(heads: usize, kv_heads: usize, width: usize) -> Self {
        Self { heads, kv_heads, key_width: width, value_width: width, latent: false, window: None }
    }

    /// DeepSeek's MLA in its absorbed form: every head reads one latent of 512, and 64 more for position.
    pub fn mla(heads: usize) -> Self {
        Self { value_width: 512, latent: true, ..Self::grouped(heads, 1, 576) }
    }

    /// Fails unless the sizes make a layer.
    pub fn validate(self) -> Result<()> {
        let Self { heads, kv_heads, key_width, value_width, .. } = self;
        let odd_width = [key_width, value_width]
            .into_iter()
            .find(|width| !(1..=Self::MAX_WIDTH).contains(width));
        Err(Error::Invalid(if !(1..=Self::MAX_HEADS).contains(&heads) {
            format!("heads must be from 1 to {}, not {heads}", Self::MAX_HEADS)
        } else if !heads.is_multiple_of(kv_heads) {
            format!(
                "{heads} query heads cannot be shared evenly among {kv_heads} KV heads; choose a divisor of {heads}"
            )
        } else if let Some(width) = odd_width {
            format!("a head must be from 1 to {} wide, not {width}", Self::MAX_WIDTH)
        } else if self.latent && value_width > key_width {
            format!("a latent key of {key_width} cannot hold a value of {value_width}")
        } else if self.window == Some(0) {
            "a window must hold at least 1 token".to_owned()
        } else {
            return Ok(());
        }))
    }

    /// Query heads for each KV head.
    pub fn group(self) -> usize {
        self.heads / self.kv_heads
    }

    /// The positions that the query at `position` sees.
    pub fn visible(self, position: usize) -> Range<usize> {
        self.window.map_or(0, |window| (position + 1).saturating_sub(window))..position + 1
    }

    /// The cache's size for one token of this layer.
    ///
    /// ```
    /// use ridgewalk::{format::Format, model::Heads};
    /// assert_eq!(Heads::grouped(32, 8, 128).bytes_per_token(Format::F16).0, 4096);
    /// ```
    pub fn bytes_per_token(self, format: Format) -> Bytes {
        Bytes(self.token_bytes(format.into()) as u64)
    }

    pub(super) fn token_bytes(self, cache: Encoding) -> f64 {
        let values = if self.latent { 0.0 } else { cache.row_bytes(self.value_width) };
        (cache.row_bytes(self.key_width) + values) * self.kv_heads as f64
    }

    /// The part of one sequence's cache that a step reads.
    pub fn cache_bytes(self, format: Format, span: Span) -> Bytes {
        self.encoded_bytes(format.into(), span)
    }

    fn encoded_bytes(self, cache: Encoding, span: Span) -> Bytes {
        let read = span.context - self.visible(span.queries().start).start;
        Bytes((self.token_bytes(cache) * read as f64) as u64)
    }

    /// Unmasked scores of one sequence, over all heads.
    pub fn scores(self, span: Span) -> u64 {
        let up_to = |queries: usize| {
            let (queries, growing) =
                (queries as u64, queries.min(self.window.unwrap_or(queries)) as u64);
            growing * (growing + 1) / 2 + (queries - growing) * growing
        };
        (up_to(span.context) - up_to(span.queries().start)) * self.heads as u64
    }

    /// The work for one sequence: each KV head is read once, and queries and outputs move once as f32.
    /// Operations stop at `u64::MAX`, far past anything that can be run.
    pub fn cost(self, format: Format, span: Span) -> Cost {
        self.encoded_cost(format.into(), span)
    }

    pub(super) fn encoded_cost(self, cache: Encoding, span: Span) -> Cost {
        let widths = self.key_width + self.value_width;
        let activations = Format::F32.row_bytes(widths * self.heads) * span.new_tokens as u64;
        Cost {
            flops: Flops(self.scores(span).saturating_mul(2 * widths as u64)),
            bytes: self.encoded_bytes(cache, span) + activations,
        }
    }
}

/// The usual name of the layout, such as `GQA 32:8`.
impl fmt::Display for Heads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kv_heads {
            _ if self.latent => f.write_str("MLA"),
            same if same == self.heads => f.write_str("MHA"),
            1 => f.write_str("MQA"),
            kv_heads => write!(f, "GQA {}:{kv_heads}", self.heads),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_cache_is_sized_by_kv_heads_and_holds_a_latent_once() {
        assert_eq!(Heads::grouped(32, 8, 128).bytes_per_token(Format::F16) * 32, Bytes(131_072));
        assert_eq!(Heads::mla(128).bytes_per_token(Format::F16), Bytes(1152));
        assert_eq!(Heads::grouped(32, 8, 128).bytes_per_token(Format::Q8_0), Bytes(8 * 8 * 34));
    }

    #[test]
    fn a_decode_step_reads_its_window_once() {
        let heads = Heads { window: Some(1000), ..Heads::grouped(32, 8, 128) };
        let cost = heads.cost(Format::F16, Span { context: 4096, new_tokens: 1 });
        assert_eq!(
            cost,
            Cost { flops: Flops(2 * 256 * 32 * 1000), bytes: Bytes(4096 * 1000 + 4 * 256 * 32) }
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn scores_are_the_unmasked_pairs(cached in 0..40_usize, new_tokens in 1..40_usize, window in proptest::option::of(1..50_usize)) {
            let span = Span { context: cached + new_tokens, new_tokens };
            let sees = |&(query, key): &(usize, usize)| key <= query && query - key < window.unwrap_or(usize::MAX);
            let pairs = itertools::iproduct!(cached..span.context, 0..span.context).filter(sees).count();
            prop_assert_eq!(Heads { window, ..Heads::grouped(3, 1, 8) }.scores(span), 3 * pairs as u64);
        }
    }
}
