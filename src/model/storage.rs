//! How many bytes a model's weights and cache take.

use std::collections::BTreeMap;

use super::program::Role;
use crate::format::{Encoding, Format};
use crate::roofline::Shape;

/// The weights as a file holds them.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredWeights {
    /// The file's name for its mix of types, such as `Q4_K_M`.
    pub label: String,
    /// For each role that has matrices, their true bits over their count of weights.
    pub bits_per_weight: BTreeMap<Role, f64>,
    /// The format nearest in size that can be run.
    pub stand_in: Format,
}

/// How the matrices are stored. Norms and biases are always f32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weighing<'a> {
    /// All in one way.
    Uniform(Encoding),
    /// As in a file.
    Stored(&'a StoredWeights),
}

/// How a model lies in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Storage<'a> {
    /// Its matrices.
    pub weights: Weighing<'a>,
    /// Its KV cache.
    pub cache: Encoding,
}

impl Storage<'_> {
    /// The storage of a model that is run.
    pub fn of(weights: Format, cache: Format) -> Self {
        Self { weights: Weighing::Uniform(weights.into()), cache: cache.into() }
    }
}

impl Weighing<'_> {
    /// The bytes in one row of a matrix.
    pub(super) fn row_bytes(self, role: Role, shape: Shape) -> f64 {
        let encoding = match self {
            Self::Uniform(encoding) => encoding,
            Self::Stored(stored) => {
                let bits = stored.bits_per_weight.get(&role);
                bits.map_or(stored.stand_in.into(), |&bits| Encoding::Bits(bits))
            }
        };
        encoding.row_bytes(shape.inputs())
    }
}
