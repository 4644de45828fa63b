//! What the verdict says, as figures.

use serde::{Deserialize, Serialize};

use super::attention::Contrast;
use super::imported::Remark;
use super::model::Scaling;
use super::point::Source;
use super::serve::PolicyContrast;
use super::speculation::Speculation;
use crate::format::Format;

/// The conclusions of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// One entry for each series of `matmul` points.
    pub batching: Vec<Batching>,
    /// Each batched point against the `matvec` control of its format.
    pub speed_ups: Vec<SpeedUp>,
    /// What each format costs in accuracy.
    pub format_errors: Vec<FormatError>,
    /// What moves attention, and what does not.
    pub contrasts: Vec<Contrast>,
    /// Where batching stops paying, for each series of a model's decode points.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scaling: Vec<Scaling>,
    /// What was left out of imported points, or assumed of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    /// What speculation would buy each of those series.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub speculation: Vec<Speculation>,
    /// Continuous batching against static, for each set of roofs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyContrast>,
    /// Reasons to distrust the run. Empty on a quiet machine.
    pub disturbances: Vec<Disturbance>,
}

/// What batching bought in one format under one set of roofs. Ratios are paired within a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batching {
    /// Its entry in the record's `roofs`.
    pub roofs: usize,
    /// The format of the series.
    pub format: Format,
    /// Whether the batching claim holds.
    pub claim: Claim,
    /// The largest batch whose step costs at most 20% more than batch 1. `None` without batch 1.
    pub free_batch: Option<usize>,
    /// The largest batch that was run.
    pub top_batch: usize,
    /// Rows per second at `top_batch`, over those at batch 1. `None` without batch 1.
    pub top_gain: Option<f64>,
    /// The batch at which the roofs put the ridge. `None` if no batch would reach it.
    pub predicted_knee: Option<f64>,
    /// Where batch 1's step time meets the time per row of `top_batch`. `None` if the batches stop too soon.
    pub measured_knee: Option<f64>,
}

impl Batching {
    /// A step that takes at most this many times batch 1's counts as free.
    pub const FREE: f64 = 1.2;
}

/// The claim that more sequences ride on one pass over the weights at almost no cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    /// Some batch above 1 was free.
    Holds,
    /// Throughput rose by more than 20%, but no batch that was run was free.
    Partly,
    /// Throughput did not rise.
    Fails,
    /// The run lacks batch 1, or has nothing else.
    Untested,
}

/// How many times faster a point is than one matrix-vector product for each of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpeedUp {
    /// Its entry in the record's `points`.
    pub point: usize,
    /// The median of the ratios within each round.
    pub over_matvec: f64,
    /// `Extrapolated` where the control was not run at this batch, and its time per row was scaled up.
    pub source: Source,
}

/// How far a format's results are from those of the f32 weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormatError {
    /// The format.
    pub format: Format,
    /// The root-mean-square error of the outputs, as a share of their root-mean-square size.
    pub relative_error: f64,
}

/// A reason to distrust a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Disturbance {
    /// The machine slowed down for part of the run, and those rounds were left out.
    SlowRounds {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// How many rounds were left out.
        left_out: usize,
        /// The pace of the slowest, where a steady one is about 1.
        slowest_pace: f64,
    },
    /// Even the steady rounds disagree, as they do beside a busy process.
    Scatter {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// The typical point's spread in its share of the roof. Outside `sweep`, `attention` and `decode`, that of the memory roof.
        spread: f64,
    },
    /// Other programs took part of the CPUs' time, in the steady rounds too.
    Contended {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// What was left for the run.
        cpu_share: f64,
    },
    /// A point is more than 5% above its roof.
    AboveRoof {
        /// Its entry in the record's `points`.
        point: usize,
        /// Whether activations and scores explain it: they count as traffic, but may stay in cache.
        activations_explain: bool,
    },
    /// Memory was too short for enough copies of the data, so some may have stayed in cache.
    SmallPool {
        /// The size of a rotation, over that of all caches.
        times_cache: f64,
    },
}
