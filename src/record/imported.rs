//! What someone else's measurement adds to the record.

use serde::{Deserialize, Serialize};
use strum::Display;

/// How far an imported point is from its roof, and what could move it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// The engine's name for the test, such as `tg128 @ d512`, or the user's for a kernel.
    pub name: String,
    /// How many steps the test timed. The point is their mean.
    pub steps: usize,
    /// How many times faster the roofs would let it run. Below 1, it is above them.
    pub headroom: Option<f64>,
    /// The kind of change that could help. `None` if its bound is open.
    pub remedy: Option<Remedy>,
}

/// A kind of optimisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// It is above its roof, so its counts or its roof are wrong.
    CheckCounts,
    /// It is near the memory roof.
    FewerBytes,
    /// It is near the memory roof, and most of its bytes are the KV cache's.
    SmallerCache,
    /// It is far below the memory roof.
    BetterStreaming,
    /// It is near the compute roof.
    CheaperArithmetic,
    /// It is far below the compute roof.
    BetterKernels,
}

impl Remedy {
    /// From this share of its roof up, a point is near it.
    pub const NEAR: f64 = 0.7;
}

/// What a reader of imported points must know.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Remark {
    /// Some of the file's tests do not belong under these roofs, or to this model.
    LeftOut {
        /// How many.
        tests: usize,
        /// Where the first is in the file.
        first: String,
        /// Why, and what to do.
        reason: String,
    },
    /// Nothing shows that the tests ran on this device.
    UncheckedDevice {
        /// What the file says that they ran on.
        ran_on: Option<String>,
    },
    /// The file does not say which model it ran.
    UncheckedModel,
    /// Nothing says how the weights were stored, so f16 was taken.
    AssumedWeights,
    /// Nothing says how the cache was stored, so f16 was taken.
    AssumedCache,
    /// The weights are a mix of types, and their bytes were spread evenly.
    EvenBits,
    /// An option had no effect on this kind of file.
    Unused {
        /// Its flag.
        option: String,
    },
}
