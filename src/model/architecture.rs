//! One description for every family of decoder.

use super::attention::Heads;
use crate::error::{Error, Result};
use crate::roofline::Shape;

/// The sizes and options of a decoder-only transformer.
#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    /// The `model_type` of its config, such as `llama`.
    pub family: String,
    /// The width of the residual stream.
    pub hidden: usize,
    /// The longest context that it was trained on.
    pub trained_context: usize,
    /// The way in and the way out.
    pub embedding: Embedding,
    /// Every norm.
    pub norm: Norm,
    /// Where the norms of a layer stand.
    pub wiring: Wiring,
    /// Whether a norm comes before the output head.
    pub final_norm: bool,
    /// The attention of every layer.
    pub attention: SelfAttention,
    /// The MLP of a dense layer.
    pub mlp: Mlp,
    /// The experts of a routed layer.
    pub experts: Option<Experts>,
    /// Each layer, in order.
    pub layers: Vec<LayerKind>,
}

/// The token table and the output head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Embedding {
    /// Rows of both.
    pub vocabulary: usize,
    /// Their width. If it is not the hidden size, a projection stands on each side of the layers.
    pub width: usize,
    /// Whether the head is the token table itself.
    pub tied: bool,
    /// What a token's row is multiplied by.
    pub scale: f32,
    /// Rows in a table of learned positions, if there is one.
    pub positions: Option<usize>,
}

/// A kind of normalisation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Norm {
    /// Whether the mean is taken off first: LayerNorm rather than RMSNorm.
    pub centred: bool,
    /// Whether it has a learned gain.
    pub gain: bool,
    /// Whether it has a learned bias.
    pub bias: bool,
    /// Added to the variance.
    pub epsilon: f32,
}

/// How a layer's two branches join the residual stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wiring {
    /// A norm before each branch.
    PreNorm,
    /// A norm after each sum, as in OPT-350M.
    PostNorm,
    /// A norm before and after each branch, as in Gemma 2.
    Sandwich,
    /// Both branches read the layer's input, each through its own norm, as in NeoX.
    Parallel,
    /// Both branches read the layer's input through one norm, as in Falcon-7B.
    ParallelSharedNorm,
}

/// The attention block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SelfAttention {
    /// Query heads.
    pub heads: usize,
    /// Key and value heads. A latent has none.
    pub kv_heads: usize,
    /// The width of a query and a key. With a latent, of their part that is not rotated.
    pub head_dim: usize,
    /// What scores are multiplied by.
    pub scale: f32,
    /// Rotary positions.
    pub rope: Option<Rope>,
    /// Whether the projections that read the hidden state have a bias.
    pub input_bias: bool,
    /// Whether the output projection has one.
    pub output_bias: bool,
    /// Whether each head's query and key are normalised.
    pub qk_norm: bool,
    /// Whether each head has a learned sink. Sinks are counted, and left out of the softmax.
    pub sinks: bool,
    /// DeepSeek's MLA.
    pub latent: Option<Latent>,
}

/// Rotary positions. Scaling rules change no shape, byte or operation, and are not described.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rope {
    /// How many values of a head are rotated.
    pub width: usize,
    /// The base of the wavelengths.
    pub theta: f32,
}

/// The ranks of multi-head latent attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latent {
    /// Of the queries, if they are compressed too.
    pub query_rank: Option<usize>,
    /// Of the latent that the cache holds.
    pub rank: usize,
    /// The width of a head's value.
    pub value_dim: usize,
}

/// A feed-forward block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mlp {
    /// Its inner width.
    pub width: usize,
    /// Whether the activation gates a second projection.
    pub gated: bool,
    /// Its non-linearity.
    pub activation: Activation,
    /// Whether its projections have a bias.
    pub bias: bool,
}

/// A non-linearity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `x · sigmoid(x)`.
    Silu,
    /// GELU in its tanh form.
    Gelu,
    /// `max(x, 0)`.
    Relu,
}

/// A mixture of experts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Experts {
    /// Routed experts in a layer.
    pub count: usize,
    /// How many of them each token takes.
    pub active: usize,
    /// One of them.
    pub mlp: Mlp,
    /// The shared experts together, which every token takes.
    pub shared: Option<Mlp>,
    /// Whether the router has a bias.
    pub router_bias: bool,
    /// Whether the weights of the chosen experts are scaled to sum to 1.
    pub renormalise: bool,
}

/// What may differ from layer to layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayerKind {
    /// How many positions a query sees, its own included. `None` is all.
    pub window: Option<usize>,
    /// Whether it has experts in place of the MLP.
    pub routed: bool,
}

impl SelfAttention {
    /// How many values of a head are rotated.
    pub fn rope_width(self) -> usize {
        self.rope.map_or(0, |rope| rope.width)
    }

    /// The heads as the cache sees them. A latent is in its absorbed form.
    pub fn cached(self, window: Option<usize>) -> Heads {
        let grouped = Heads { window, ..Heads::grouped(self.heads, self.kv_heads, self.head_dim) };
        self.latent.map_or(grouped, |Latent { rank, .. }| Heads {
            kv_heads: 1,
            key_width: rank.saturating_add(self.rope_width()),
            value_width: rank,
            latent: true,
            ..grouped
        })
    }
}

impl Architecture {
    /// The most layers. The deepest open models have an eighth of it.
    pub const MAX_LAYERS: usize = 1024;
    /// The largest hidden size, and inner width of an MLP.
    pub const MAX_WIDTH: usize = 1 << 20;
    /// The most experts in a layer.
    pub const MAX_EXPERTS: usize = 4096;
    /// The most parameters.
    pub const MAX_PARAMETERS: f64 = 1e14;

    /// Fails unless each size is within its limit, so that no product of two overflows.
    pub(super) fn validate(&self) -> Result<()> {
        let (attention, experts, latent) = (self.attention, self.experts, self.attention.latent);
        let routed = self.layers.iter().any(|layer| layer.routed);
        let rope_limit = if latent.is_some() { Heads::MAX_WIDTH } else { attention.head_dim };
        let sizes = [
            ("layers", Some(self.layers.len()), Self::MAX_LAYERS),
            ("the hidden size", Some(self.hidden), Self::MAX_WIDTH),
            ("the vocabulary", Some(self.embedding.vocabulary), Shape::MAX_SIDE),
            ("the embedding's width", Some(self.embedding.width), Self::MAX_WIDTH),
            ("learned positions", self.embedding.positions, Shape::MAX_SIDE),
            ("a head's width", Some(attention.head_dim), Heads::MAX_WIDTH),
            ("RoPE's width", attention.rope.map(|rope| rope.width), rope_limit),
            ("the query rank", latent.and_then(|latent| latent.query_rank), Self::MAX_WIDTH),
            ("a value's width", latent.map(|latent| latent.value_dim), Heads::MAX_WIDTH),
            ("the MLP's width", Some(self.mlp.width), Self::MAX_WIDTH),
            (
                "experts",
                experts.map(|experts| experts.count).or(routed.then_some(0)),
                Self::MAX_EXPERTS,
            ),
            ("experts per token", experts.map(|e| e.active), experts.map_or(0, |e| e.count)),
            ("an expert's width", experts.map(|experts| experts.mlp.width), Self::MAX_WIDTH),
            (
                "the shared experts' width",
                experts.and_then(|e| e.shared).map(|mlp| mlp.width),
                Self::MAX_WIDTH,
            ),
        ];
        for (what, size, limit) in sizes {
            if let Some(size) = size.filter(|size| !(1..=limit).contains(size)) {
                return Err(Error::Invalid(format!(
                    "{what} must be from 1 to {limit}, not {size}"
                )));
            }
        }
        self.layers.iter().try_for_each(|layer| attention.cached(layer.window).validate())
    }
}
