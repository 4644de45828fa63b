//! What one family of decoders may differ in from another.

use super::key::Key;
use crate::model::Activation;

/// The keys that a family reads, with the defaults of its class in transformers.
#[derive(Clone, Copy)]
pub(super) struct Family {
    /// Its `model_type`.
    pub name: &'static str,
    /// Options that would make it something other than a causal decoder.
    pub refused: Key<bool>,
    pub layers: Key<usize>,
    pub hidden: Key<usize>,
    pub context: Key<usize>,

    pub vocabulary: Key<usize>,
    /// `None` is the hidden size.
    pub embedding_width: Key<Option<usize>>,
    pub tied: Key<bool>,
    /// Whether a token's row is multiplied by the root of the hidden size.
    pub scaled_embedding: bool,
    pub positions: Positions,

    /// LayerNorm rather than RMSNorm.
    pub centred: bool,
    pub affine: Key<bool>,
    pub epsilon: Key<f64>,
    pub pre_norm: Key<bool>,
    pub sandwich: bool,
    pub parallel: Key<bool>,
    /// Norms in a parallel layer. `None` is two if `grouped`, and otherwise one.
    pub parallel_norms: Key<Option<usize>>,
    pub no_final_norm: Key<bool>,

    pub heads: Key<usize>,
    /// Whether `kv_heads` counts. If not, `multi_query` chooses between one and all.
    pub grouped: Key<bool>,
    /// `None` is one for each query head.
    pub kv_heads: Key<Option<usize>>,
    pub multi_query: Key<bool>,
    /// `None` is the hidden size over the heads.
    pub head_dim: Key<Option<usize>>,
    /// Whether that division must leave nothing over.
    pub whole_heads: bool,
    pub scaled_scores: Key<bool>,
    /// Scores are divided by its root. `None` is a query's width.
    pub score_scalar: Option<Key<f64>>,
    pub input_bias: Key<bool>,
    pub output_bias: Key<bool>,
    pub qk_norm: bool,
    pub sinks: bool,
    /// DeepSeek's MLA.
    pub latent: bool,
    pub windows: Option<Windows>,

    /// `None` is four times the hidden size.
    pub mlp_width: Key<Option<usize>>,
    pub gated: bool,
    pub activation: Key<Activation>,
    pub mlp_bias: Key<bool>,
    pub mixture: Option<Mixture>,
}

#[derive(Clone, Copy)]
pub(super) enum Positions {
    Rotary {
        theta: Key<f64>,
        /// Of each head.
        share: Key<f64>,
        /// ALiBi takes RoPE's place, and has no parameters.
        alibi: Key<bool>,
    },
    /// A table with a row for each position, and some to spare.
    Learned { spare_rows: usize },
}

/// Which layers see only a window.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    pub on: Key<bool>,
    pub size: Key<Option<usize>>,
    /// A list of each layer's type, which overrides `first` and `period`.
    pub listed: Key<()>,
    /// The first layer that slides.
    pub first: Key<usize>,
    /// The last of every so many layers does not slide.
    pub period: Key<Option<usize>>,
}

/// Which layers have experts, and of what size.
#[derive(Clone, Copy)]
pub(super) struct Mixture {
    pub count: Key<Option<usize>>,
    pub active: Key<Option<usize>>,
    /// `None` is the MLP's width.
    pub width: Key<Option<usize>>,
    /// How many shared experts there are.
    pub shared: Key<Option<usize>>,
    /// Of the router and the routed experts.
    pub bias: bool,
    pub renormalise: Key<bool>,
    /// The first layer that is routed.
    pub first: Key<usize>,
    /// Only the last of every so many layers is routed.
    pub period: Key<usize>,
    /// A list of layers that are not.
    pub dense: Key<()>,
}
