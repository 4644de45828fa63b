//! The flags of `attention`.

use clap::Args;
use ridgewalk::experiment::Attention;
use ridgewalk::format::Format;
use ridgewalk::input::{counts, kv_heads, names};
use ridgewalk::model::KvHeads;
use ridgewalk::record::{AttentionKernel, Phase};

use super::common::{List, Measuring, Output, count, kv_formats};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct AttentionArgs {
    /// Query heads
    #[arg(long, value_name = "N", default_value_t = Attention::default().heads, value_parser = count)]
    heads: usize,
    /// KV heads: divisors of the query heads, or mla for one latent of 576 [default: a quarter]
    #[arg(long, value_name = "LIST", value_parser = kv_heads)]
    kv_heads: Option<List<KvHeads>>,
    /// The width of a head
    #[arg(long, value_name = "N", default_value_t = Attention::default().head_dim, value_parser = count)]
    head_dim: usize,
    /// A sliding window of so many tokens [default: none]
    #[arg(long, value_name = "N", value_parser = count)]
    window: Option<usize>,
    /// Tokens in each sequence's cache [default: 2k]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    context: Option<List<usize>>,
    /// Sequences in a decode step; prefill takes one [default: 1,4,16]
    #[arg(long, value_name = "LIST", value_parser = counts)]
    batch: Option<List<usize>>,
    /// Formats of the cache: f32, f16, bf16, q8_0 or all [default: f16]
    #[arg(long, value_name = "LIST", value_parser = kv_formats)]
    kv_format: Option<List<Format>>,
    /// flash (fused), paged (the same over scattered pages), naive (writes out the scores) or all
    /// [default: flash,paged]
    #[arg(long, value_name = "LIST", value_parser = names::<AttentionKernel>)]
    kernel: Option<List<AttentionKernel>>,
    /// decode, prefill or all [default: decode, and prefill at contexts up to 4k]
    #[arg(long, value_name = "LIST", value_parser = names::<Phase>)]
    phase: Option<List<Phase>>,
    /// Queries for each sequence in a decode step: a few, as in speculative decoding
    #[arg(long, value_name = "N", default_value_t = Attention::default().new_tokens, value_parser = count)]
    new_tokens: usize,
    /// Tokens in a page of the cache, a multiple of 32
    #[arg(long, value_name = "N", default_value_t = Attention::default().page_tokens, value_parser = count)]
    page_size: usize,
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    pub output: Output,
}

impl AttentionArgs {
    pub fn attention(&self) -> Attention {
        Attention {
            heads: self.heads,
            kv_heads: self.kv_heads.clone(),
            head_dim: self.head_dim,
            window: self.window,
            contexts: self.context.clone(),
            batches: self.batch.clone(),
            formats: self.kv_format.clone(),
            kernels: self.kernel.clone(),
            phases: self.phase.clone(),
            new_tokens: self.new_tokens,
            page_tokens: self.page_size,
        }
    }
}
