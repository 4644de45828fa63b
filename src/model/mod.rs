//! The parts of a transformer, and what each costs. Pure.
//!
//! An [`Architecture`] is lowered to a [`Program`], the one list of operators that is counted, run and predicted.

mod architecture;
mod attention;
mod cost;
mod lower;
mod program;
mod storage;
#[cfg(test)]
mod tests;

pub use self::architecture::{
    Activation, Architecture, Embedding, Experts, Latent, LayerKind, Mlp, Norm, Rope,
    SelfAttention, Wiring,
};
pub use self::attention::{Heads, KvHeads, Span};
pub use self::cost::{Load, OperatorCost, Routing};
pub(crate) use self::program::{Action, Buffer, Matrix, Operator, Part, Stage, Tensor};
pub use self::program::{Program, Role};
pub use self::storage::{Storage, StoredWeights, Weighing};

/// A model that a user has named.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What reports call it. Never a path.
    pub name: String,
    /// Its sizes.
    pub architecture: Architecture,
    /// How its file stores the weights, if it came from one that holds them.
    pub stored: Option<StoredWeights>,
}
