//! One point on the roofline.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::attention::AttentionStep;
use super::model::ModelStep;
use super::serve::Service;
use crate::format::{Arithmetic, Format};
use crate::roofline::{Bound, Cost, Shape};
use crate::units::{Bandwidth, FlopRate, Seconds};

/// One kernel at one size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// Its entry in the record's `roofs`.
    pub roofs: usize,
    /// The cache ceiling of those roofs that stands in for DRAM, when the data is hot.
    pub ceiling: Option<usize>,
    /// Where its time came from.
    pub source: Source,
    /// Such as `matmul`, `matvec`, `matrixmultiply`, `naive`, `flash` or `vector add`.
    pub kernel: String,
    /// How the weights, or the KV cache, were stored.
    pub format: Format,
    /// Which compute roof applies.
    pub arithmetic: Arithmetic,
    /// The weight matrix, if the kernel has one.
    pub shape: Option<Shape>,
    /// Where the weights were when a step began.
    pub cache: Residence,
    /// Rows of X: one token each of so many sequences, or so many tokens of one prompt.
    /// In attention and with a model, always sequences.
    pub batch: usize,
    /// The layer and its cache, if the kernel is attention.
    #[serde(flatten)]
    pub attention: Option<AttentionStep>,
    /// The policy and what it achieved, if the point is a whole run of `serve`.
    // It comes before `model`, which takes away the keys that they share even when it is absent.
    #[serde(flatten)]
    pub service: Option<Service>,
    /// The step and its operators, if the kernel is a whole model.
    #[serde(flatten)]
    pub model: Option<ModelStep>,
    /// The `flops` and `bytes` of one step.
    #[serde(flatten)]
    pub cost: Cost,
    /// The time of one step: the median of the samples that count.
    pub seconds: Seconds,
    /// Whether a thread lost its CPU in each of those, so that `seconds` is too long.
    #[serde(default)]
    pub preempted: bool,
    /// Whether the run chose this batch itself, to find the free batch exactly.
    #[serde(default)]
    pub extra: bool,
    /// Its share of its roof: the least time that the record's roofs allow, over `seconds`.
    pub efficiency: f64,
    /// The roof that limits it.
    pub bound: Bound,
    /// Half the distance between the quartiles of the samples that count, as a share of `seconds`.
    pub spread: f64,
    /// The time of one step in each round, and then in any samples that followed up a doubt.
    pub samples: Vec<Seconds>,
    /// For each sample, the least time that the roof probes just before and after it allow.
    pub roof_samples: Vec<Seconds>,
    /// For each sample, whether it counts. If empty, those of the steady rounds do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counted: Vec<bool>,
}

impl Point {
    /// The kernel of a draft model's steps.
    pub(crate) const DRAFT: &str = "draft";

    /// Whether it is a step of the draft model, and not of the record's own.
    pub fn is_draft(&self) -> bool {
        self.kernel == Self::DRAFT
    }

    /// Whether it is a point of `kernel`.
    pub fn is(&self, kernel: Kernel) -> bool {
        self.kernel == <&str>::from(kernel)
    }

    /// Operations per second.
    pub fn flop_rate(&self) -> FlopRate {
        self.cost.flops / self.seconds
    }

    /// Compulsory bytes per second.
    pub fn bandwidth(&self) -> Bandwidth {
        self.cost.bytes / self.seconds
    }
}

/// Where a figure came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// It was timed as it stands.
    Measured,
    /// A part was timed, and scaled up.
    Extrapolated,
    /// It was worked out from the roofs.
    Predicted,
    /// Another program timed it.
    Imported,
}

/// Where data is when a step begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Display, EnumString, VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Residence {
    /// In DRAM, as a real model's weights are: each step takes the next of many copies.
    Cold,
    /// Wherever the last step left it: every step uses the same copy.
    Hot,
}

/// A way to compute the product of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Kernel {
    /// Ours: one pass over the weights for the whole batch.
    Matmul,
    /// The control: the same code, but one pass over the next copy of the weights for each row.
    Matvec,
    /// The general-purpose crate, in f32. It repacks the weights on every call.
    Matrixmultiply,
    /// Three plain loops, in f32.
    Naive,
}
