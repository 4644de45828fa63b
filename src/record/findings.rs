//! What the verdict says, as figures.

use serde::{Deserialize, Serialize};

use super::attention::Contrast;
use super::imported::Remark;
use super::model::Scaling;
use super::point::Source;
use super::roofs::Band;
use super::serve::PolicyContrast;
use super::speculation::Speculation;
use crate::format::Format;

/// The conclusions of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The rules that drew them. A report draws an earlier revision's findings again.
    #[serde(default = "Revision::unnumbered")]
    pub revision: Revision,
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

/// A version of the rules that turn times into shares and findings. The default is this release's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision(pub u32);

impl Revision {
    /// Its ratios were medians over rounds, and it kept samples in which a thread lost its CPU.
    fn unnumbered() -> Self {
        Self(0)
    }
}

impl Default for Revision {
    fn default() -> Self {
        Self(1)
    }
}

/// What batching bought in one format under one set of roofs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batching {
    /// Its entry in the record's `roofs`.
    pub roofs: usize,
    /// The format of the series.
    pub format: Format,
    /// Whether the batching claim holds.
    pub claim: Claim,
    /// Up to this batch, every step costs at most 20% more than batch 1. `None` without batch 1, or if inconclusive.
    pub free_batch: Option<usize>,
    /// Where the free batch may lie, if the noise cannot tell.
    pub free_batch_range: Option<Band<usize>>,
    /// The largest batch that was run.
    pub top_batch: usize,
    /// Rows per second at `top_batch`, over those at batch 1. `None` without batch 1.
    pub top_gain: Option<f64>,
    /// The batch at which the roofs put the ridge. `None` if no batch would reach it.
    pub predicted_knee: Option<f64>,
    /// Where the line through the first points past the free batch meets batch 1's time. `None` if they fix none.
    pub measured_knee: Option<f64>,
}

impl Batching {
    /// A step that takes at most this many times batch 1's counts as free.
    pub const FREE: f64 = 1.2;
}

/// The claim that more sequences ride on one pass over the weights at almost no cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    /// Some batch above 1 was free.
    Holds,
    /// Throughput rose by more than 20%, but no batch that was run was free.
    Partly,
    /// Throughput did not rise.
    Fails,
    /// The run lacks batch 1, or has nothing else.
    #[default]
    Untested,
    /// The steps that would decide it were preempted, or too noisy.
    Inconclusive,
}

/// How many times faster a point is than one matrix-vector product for each of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpeedUp {
    /// Its entry in the record's `points`.
    pub point: usize,
    /// The control's time for as many rows, over the point's.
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
    /// The pace fell and stayed down, as it does when a boost ends. The figures are of the pace that lasts.
    PaceFell {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// How many rounds came before the fall, and were left out.
        left_out: usize,
        /// The pace that lasts, over theirs.
        pace: f64,
    },
    /// Even the steady rounds disagree, as they do beside a busy process.
    Scatter {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// The typical point's spread in its share of the roof. Outside `sweep`, `attention` and `decode`, that of the memory roof.
        spread: f64,
    },
    /// The threads lost part of their CPUs' time, to other programs or a pause. Such samples were taken again.
    Contended {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// What was left for the run.
        cpu_share: f64,
    },
    /// Some steps never ran without a thread losing its CPU, so their times are too long.
    Preempted {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// Their entries in the record's `points`.
        points: Vec<usize>,
        /// Whether a probe is among them, so that a roof is too low.
        probes: bool,
        /// How many threads did keep their CPUs, and so would run undisturbed. `None` if none did.
        fewer_threads: Option<usize>,
    },
    /// There were more threads than CPUs, so they preempted each other.
    TooManyThreads {
        /// Its entry in the record's `roofs`.
        roofs: usize,
        /// The CPUs that the process may use.
        cpus: usize,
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

impl Disturbance {
    /// Whether it puts figures in doubt. The others are explained, or their samples were left out.
    pub fn is_serious(&self) -> bool {
        match self {
            Self::Scatter { .. }
            | Self::Preempted { .. }
            | Self::TooManyThreads { .. }
            | Self::SmallPool { .. } => true,
            Self::AboveRoof { activations_explain, .. } => !activations_explain,
            Self::SlowRounds { .. } | Self::PaceFell { .. } | Self::Contended { .. } => false,
        }
    }
}
