//! The saved result of a run, as plain data. Every table, chart and sentence is drawn from it alone.
//!
//! Units are base units. A record holds no host name, user name or path, because people share it.

mod attention;
mod findings;
mod imported;
mod model;
mod placed;
mod point;
mod roofs;
mod serve;
mod set;
mod speculation;
mod streaming;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use strum::Display;

pub use self::attention::{AttentionKernel, AttentionStep, Change, Contrast, Phase};
pub use self::findings::{Batching, Claim, Disturbance, Findings, FormatError, Revision, SpeedUp};
pub use self::imported::{Import, Remark, Remedy};
pub use self::model::{Limit, ModelStep, ModelSummary, OperatorTime, Payoff, Scaling};
pub use self::placed::{Forecast, PlacedOperator, PlacedPoint, PlacedStep};
pub use self::point::{Kernel, Point, Residence, Source};
pub use self::roofs::{Backend, Band, Ceiling, Level, Origin, Profile, Roofs, Round, Spread};
pub use self::serve::{
    Capacity, Latency, Lengths, Occupancy, Outcome, Policy, PolicyContrast, Service, Serving,
    Traffic,
};
pub use self::set::RunSet;
pub use self::speculation::{Cycle, Drafting, SpeculatedBatch, Speculation};
pub use self::streaming::{ReadPattern, Streaming};
use crate::machine::Host;
use crate::roofline::Roofline;

/// The version of the layout of `run.json` that this release writes.
pub const SCHEMA: u32 = 1;

/// Everything that one command measured and found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Record {
    /// See [`SCHEMA`].
    pub schema: u32,
    /// The release of ridgewalk that made it.
    pub version: String,
    /// The question that it answers.
    pub command: Command,
    /// The user's name for the run.
    pub label: Option<String>,
    /// When it was made, in RFC 3339 form and UTC.
    pub created: String,
    /// The seed of the random inputs.
    pub seed: u64,
    /// Whether it took the few samples of `--quick`.
    pub quick: bool,
    /// Whether it was interrupted, so that it has fewer samples than usual and may lack points.
    #[serde(default)]
    pub partial: bool,
    /// The computer that it ran on.
    pub machine: Host,
    /// The model, if the command takes one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelSummary>,
    /// The workload and the server, in `serve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serving: Option<Serving>,
    /// The assumptions of speculation, if `decode` was asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drafting: Option<Drafting>,
    /// One entry for each device and thread count.
    pub roofs: Vec<Roofs>,
    /// What was run under those roofs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<Point>,
    /// What was predicted or imported instead. `run.json` holds these under `points` too.
    #[serde(rename(serialize = "points"), default, skip_serializing_if = "Vec::is_empty")]
    pub placed: Vec<PlacedPoint>,
    /// What the verdict says, as figures.
    pub findings: Findings,
}

/// The experiment behind a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Command {
    /// One weight matrix at a range of batches.
    Sweep,
    /// The roofs with their cache and lower ceilings.
    Roofs,
    /// One attention layer over its KV cache.
    Attention,
    /// A whole model's decode and prefill steps.
    Decode,
    /// A stream of requests under each policy of batching.
    Serve,
    /// A model's fit and speed on some devices, from their roofs alone.
    Predict,
    /// Someone else's measurements under a device's roofs.
    Place,
}

impl Command {
    /// Whether its record has `placed` points rather than `points` of its own timing.
    pub fn places_points(self) -> bool {
        matches!(self, Self::Predict | Self::Place)
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// The command decides which of the two lists `points` is.
impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut keys = serde_json::Map::deserialize(deserializer)?;
        let command = keys.get("command").and_then(|name| Command::deserialize(name).ok());
        keys.remove("placed");
        if command.is_some_and(Command::places_points) {
            let points = keys.remove("points");
            keys.extend(points.map(|points| ("placed".into(), points)));
        }
        Self::deserialize(Value::Object(keys)).map_err(D::Error::custom)
    }
}

impl Record {
    /// The model that `point` is of: the record's own, or the one that drafts for it.
    pub fn model_of(&self, point: &Point) -> Option<&ModelSummary> {
        if point.is_draft() { self.drafting.as_ref()?.draft.as_ref() } else { self.model.as_ref() }
    }

    /// Whether the data of `point` is hot, and small enough for a cache to hold it.
    pub fn stays_in_cache(&self, point: &Point) -> bool {
        let ceilings = &self.roofs[point.roofs].ceilings;
        point.ceiling.is_some_and(|index| ceilings[index].name != Ceiling::BEYOND_CACHE)
    }

    /// The pair of roofs that `point` is held against.
    pub fn roofline(&self, point: &Point) -> Roofline {
        self.roofs[point.roofs].roofline(point.arithmetic, point.ceiling)
    }
}
