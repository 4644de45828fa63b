//! The limits of one device at one thread count.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::streaming::Streaming;
use crate::format::Arithmetic;
use crate::machine::Host;
use crate::roofline::Roofline;
use crate::units::{Bandwidth, Bytes, FlopRate};

/// The roofs, each the median of its clean probes in the steady rounds, or a figure from a data sheet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roofs {
    /// The processor's name, or the device's.
    pub device: String,
    /// Threads used by the probes and by every point under these roofs. 0 for a data sheet.
    pub threads: usize,
    /// `avx512`, `avx2`, `neon` or `portable`.
    pub isa: String,
    /// Dot-product instructions in use on top of `isa`, such as `vnni`.
    pub extensions: Vec<String>,
    /// How the kernels read their data. `None` for a data sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streaming: Option<Streaming>,
    /// Read bandwidth from DRAM.
    pub memory_bytes_per_second: Bandwidth,
    /// The peak of each kind of arithmetic in use.
    pub flops_per_second: BTreeMap<Arithmetic, FlopRate>,
    /// Cache ceilings above the memory roof, and lower ceilings under both roofs.
    pub ceilings: Vec<Ceiling>,
    /// How far the roofs moved during the run.
    pub spread: Spread,
    /// The rounds of sampling, in order. Each point has a sample for each.
    pub rounds: Vec<Round>,
    /// The share of their CPUs' time that the threads got while they were timed. They never sleep, so alone it is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_share: Option<f64>,
    /// Whether a thread lost its CPU in every sample of some probe, so that its roof is too low.
    #[serde(default)]
    pub preempted: bool,
    /// In the typical sample that was preempted, how many threads kept their CPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undisturbed_threads: Option<usize>,
    /// More about the device, in the records of commands that take one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

/// Where a device's roofs came from, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// Where they came from.
    pub origin: Origin,
    /// All its memory.
    pub memory_bytes: Bytes,
    /// Its full name, or the label of a saved run.
    pub description: Option<String>,
    /// Who gives the figures of a data sheet.
    pub source: Option<String>,
    /// How llama.cpp would drive it, if that is a way whose speed has been fitted.
    pub backend: Option<Backend>,
}

/// A GPU backend of llama.cpp. Each has its own fixed cost for a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// NVIDIA's.
    #[serde(alias = "CUDA", alias = "Cuda")]
    Cuda,
    /// Apple's.
    #[serde(alias = "METAL", alias = "Metal")]
    Metal,
}

impl Profile {
    pub(crate) fn of_host(host: &Host) -> Self {
        Self {
            origin: Origin::Measured,
            memory_bytes: host.memory_bytes,
            description: None,
            source: None,
            backend: None,
        }
    }
}

/// Where a device's roofs came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Probes in this run.
    Measured,
    /// Probes in an earlier run.
    Saved,
    /// The table of built-in devices.
    BuiltIn,
    /// A user's file of figures.
    User,
}

impl Roofs {
    /// Whether ridgewalk probed them, now or in an earlier run. Otherwise they are a data sheet's.
    pub fn is_measured(&self) -> bool {
        let origin = self.profile.as_ref().map(|profile| profile.origin);
        !matches!(origin, Some(Origin::BuiltIn | Origin::User))
    }

    /// How many of the `rounds` do not count.
    pub fn rounds_left_out(&self) -> usize {
        self.rounds.iter().filter(|round| !round.steady).count()
    }

    /// The roof for `arithmetic`, with DRAM's bandwidth or else that of the given entry of `ceilings`.
    pub fn roofline(&self, arithmetic: Arithmetic, ceiling: Option<usize>) -> Roofline {
        let bandwidth = match ceiling.map(|index| self.ceilings[index].level) {
            Some(Level::BytesPerSecond(bandwidth)) => bandwidth,
            _ => self.memory_bytes_per_second,
        };
        Roofline { bandwidth, peak: self.flops_per_second[&arithmetic] }
    }
}

/// A limit other than the two roofs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    /// Such as `L2`, `DRAM, 1 thread` or `f32, no SIMD`.
    pub name: String,
    /// Its height.
    #[serde(flatten)]
    pub level: Level,
    /// For a cache ceiling, how much the probe read over and over.
    pub working_set_bytes: Option<Bytes>,
}

impl Ceiling {
    /// The name of the ceiling over hot data that no cache holds.
    pub(crate) const BEYOND_CACHE: &str = "DRAM and cache";
}

/// The height of a ceiling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// A slanted ceiling.
    BytesPerSecond(Bandwidth),
    /// A flat one.
    FlopsPerSecond(FlopRate),
}

impl Level {
    /// Bytes or operations per second, whichever it counts.
    pub fn per_second(self) -> f64 {
        match self {
            Self::BytesPerSecond(Bandwidth(rate)) | Self::FlopsPerSecond(FlopRate(rate)) => rate,
        }
    }
}

/// The band of each roof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// Of the memory roof.
    pub memory_bytes_per_second: Band<Bandwidth>,
    /// Of each compute roof.
    pub flops_per_second: BTreeMap<Arithmetic, Band<FlopRate>>,
}

/// The ends of a range. For a roof, the 10th and 90th percentile of its probes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band<T> {
    /// The lower end.
    pub low: T,
    /// The upper end.
    pub high: T,
}

/// One visit to every point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// The speed of the whole round, where the upper quartile of the rounds since the last lasting fall is 1.
    pub pace: f64,
    /// Whether it counts. Medians leave out the rounds that were much slower, and those before a lasting fall.
    pub steady: bool,
}

impl Round {
    /// A machine that runs at less than this share of another pace is in another state.
    pub const SAME_PACE: f64 = 0.85;

    /// Of one item for each of `rounds`, those that count.
    pub fn steady_only<I: IntoIterator>(
        rounds: &[Self],
        items: I,
    ) -> impl Iterator<Item = I::Item> {
        rounds.iter().zip(items).filter_map(|(round, item)| round.steady.then_some(item))
    }
}
