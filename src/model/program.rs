//! The operator list: what one step does, in order, and to which buffers.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, VariantArray};

use super::architecture::{Activation, Architecture, LayerKind};
use super::attention::Heads;
use crate::roofline::Shape;

/// An architecture that is known to be sound, with its operators. Get one from [`Architecture::lower`].
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub(super) architecture: Architecture,
    /// The way in, each kind of layer once, and the way out.
    pub(crate) stages: Vec<Stage>,
}

impl Program {
    /// What it was lowered from.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }
}

/// Operators that a step runs `repeats` times, each time with weights of their own.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stage {
    pub part: Part,
    pub repeats: usize,
    pub operators: Vec<Operator>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Input,
    Layer(LayerKind),
    /// Runs only on the tokens whose logits are wanted.
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Operator {
    pub role: Role,
    pub action: Action,
}

/// The name under which operators are counted and timed, over all layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumCount, VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Looking up tokens and learned positions.
    Embedding,
    /// Projections between a narrow embedding and the hidden size.
    EmbeddingProjection,
    /// Norms, and the sums that are not part of a product.
    Norm,
    /// The projections to queries, keys and values, or to and from a latent.
    Qkv,
    /// Rotating queries and keys, and writing the KV cache.
    Rope,
    /// Attention over the whole context.
    Attention,
    /// Attention over a window.
    SlidingAttention,
    /// The projection after attention.
    AttentionOutput,
    /// The MLP's gate and up projections.
    MlpUp,
    /// Non-linearities.
    Activation,
    /// The MLP's down projection.
    MlpDown,
    /// The router's projection.
    Router,
    /// Choosing experts, and moving tokens to them and back.
    Dispatch,
    /// The routed experts' projections.
    Experts,
    /// The shared experts' projections.
    SharedExperts,
    /// The output head.
    Head,
    /// Picking the next token.
    Argmax,
}

impl Role {
    /// Whether it reads the KV cache.
    pub fn attends(self) -> bool {
        matches!(self, Self::Attention | Self::SlidingAttention)
    }

    /// Whether it multiplies by weights.
    pub fn multiplies(self) -> bool {
        use Role::*;
        !self.attends() && !matches!(self, Embedding | Norm | Rope | Activation | Dispatch | Argmax)
    }
}

/// Rows of activations. Whatever writes one sets its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub(crate) enum Buffer {
    Residual,
    Normed,
    /// A branch's result, where a norm comes before it joins the residual.
    Branch,
    /// Queries, keys and values side by side, or a latent.
    Projected,
    Queries,
    /// What attention returns.
    Mixed,
    Wide,
    Narrow,
    /// The router's.
    Scores,
    /// A row for each token and chosen expert, grouped by expert.
    Routed,
    Logits,
}

/// A parameter's name within its layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tensor {
    Tokens,
    Positions,
    ProjectIn,
    AttentionNorm,
    /// The rows of the queries, then the keys, then the values.
    Qkv,
    QueryNorm,
    KeyNorm,
    QueryDown,
    QueryDownNorm,
    QueryUp,
    LatentDown,
    LatentNorm,
    /// For each head, from its query to the latent.
    KeyUp,
    /// For each head, from the latent to its value.
    ValueUp,
    AttentionOutput,
    AttentionOutputNorm,
    MlpNorm,
    /// The rows of the gate, if there is one, then those of the up projection.
    Up,
    Down,
    MlpOutputNorm,
    Router,
    ExpertUp,
    ExpertDown,
    FinalNorm,
    ProjectOut,
    Head,
}

/// Equal matrices of weights: one, or one for each head or expert.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Matrix {
    pub tensor: Tensor,
    pub shape: Shape,
    pub count: usize,
    pub bias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(test, derive(EnumCount))]
pub(crate) enum Action {
    /// Writes each token's row of the table.
    LookUp { table: Matrix, to: Buffer },
    /// Adds each position's row of the table to the residual.
    AddPositions { table: Matrix },
    /// Works out each position's angles for RoPE.
    Angles,
    /// Normalises the first `width` values of each row.
    Norm { tensor: Tensor, width: usize, from: Buffer, to: Buffer },
    /// `to = from · Wᵀ`, or `+=` if `add`.
    Linear { matrix: Matrix, from: Buffer, to: Buffer, add: bool },
    /// Each head's own product. It reads the start of its part of `from`, and fills the start of `stride` values of `to`.
    PerHead { matrix: Matrix, from: Buffer, to: Buffer, stride: usize },
    /// Normalises and rotates queries and keys, and stores the new tokens in the cache.
    Place(Heads),
    /// From `Queries` to `Mixed`.
    Attend(Heads),
    /// From `Wide` to `Narrow`.
    Activate { activation: Activation, gated: bool },
    /// Adds `Branch` to the residual.
    Join,
    /// Chooses each token's experts by `Scores`, and copies its row to `Routed` for each.
    Dispatch { from: Buffer },
    /// Each expert's product on its own rows.
    PerExpert { matrix: Matrix, from: Buffer, to: Buffer },
    /// Adds each token's weighted rows of `Routed` to `to`, or replaces it unless `add`.
    Collect { to: Buffer, add: bool },
    /// Copies to `Branch` the rows of the residual whose logits are wanted.
    Pick,
    /// The largest of each row of `Logits`.
    Argmax,
}

impl Action {
    /// Its weights, if it has a matrix of them.
    pub fn matrix(self) -> Option<Matrix> {
        match self {
            Self::LookUp { table: matrix, .. }
            | Self::AddPositions { table: matrix }
            | Self::Linear { matrix, .. }
            | Self::PerHead { matrix, .. }
            | Self::PerExpert { matrix, .. } => Some(matrix),
            _ => None,
        }
    }
}
