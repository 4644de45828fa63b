//! What serving a stream of requests adds to the record.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::format::Format;
use crate::units::{Bytes, Seconds};

/// When a waiting request may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumString, VariantArray, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// When the last member of the running batch has ended. A batch reads all its prompts before it decodes.
    Static,
    /// At any step. Its prompt is read in chunks, beside the others' next tokens.
    Continuous,
}

/// A range of lengths in tokens. Each doubling within it is as likely as any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lengths {
    /// The shortest.
    pub least: usize,
    /// The longest.
    pub most: usize,
}

impl std::fmt::Display for Lengths {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self { least, most } if least == most => write!(f, "{least}"),
            Self { least, most } => write!(f, "{least}-{most}"),
        }
    }
}

/// The requests that a server is sent. With a seed, this fixes each of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// How many there are.
    pub requests: usize,
    /// The mean rate of their Poisson arrivals. `None` is all at once.
    pub requests_per_second: Option<f64>,
    /// The lengths of their prompts.
    pub prompt: Lengths,
    /// How many tokens each asks for.
    pub output: Lengths,
}

/// What a server may hold and do at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capacity {
    /// The most sequences.
    pub max_batch: usize,
    /// The most prompt tokens in a step of the continuous policy.
    pub chunk: usize,
    /// Tokens in a page of the KV cache.
    pub page_tokens: usize,
    /// The pages in its budget.
    pub pages: usize,
}

/// What every policy of a run was given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Serving {
    /// The requests.
    #[serde(flatten)]
    pub traffic: Traffic,
    /// Whether the rate was set to about twice what this machine can serve.
    pub rate_is_matched: bool,
    /// The server.
    #[serde(flatten)]
    pub capacity: Capacity,
    /// What its pages take, over all layers of the model.
    pub kv_budget_bytes: Bytes,
    /// The whole model's parameters.
    pub weight_bytes: Bytes,
    /// Whether both together are within the machine's memory.
    pub fits: bool,
}

/// One policy's run through the whole workload. The point's `flops`, `bytes` and `seconds` are its mean step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    /// The policy.
    pub policy: Policy,
    /// How the cache is stored.
    pub kv_format: Format,
    /// How many of the layers ran. With fewer than all, the point is extrapolated.
    pub layers_run: usize,
    /// The experts held in memory, if a pool of them stood in for all.
    pub expert_pool: Option<usize>,
    /// The real time spent deciding, as a share of the real time in steps.
    pub scheduler_share: f64,
    /// What the requests got.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// What the requests got from one policy. Times are on a clock that skips the waits for arrivals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Requests that got their last token. `None` if the record does not say.
    pub requests_served: Option<usize>,
    /// Tokens read, over all requests.
    pub prompt_tokens: usize,
    /// Tokens written, over all requests.
    pub output_tokens: usize,
    /// Steps of the engine.
    pub steps: usize,
    /// From the first arrival to the last token.
    pub elapsed_seconds: Seconds,
    /// The part of that in steps.
    pub busy_seconds: Seconds,
    /// `output_tokens` over `elapsed_seconds`.
    pub tokens_per_second: f64,
    /// From a request's arrival to its first token, waiting included.
    pub time_to_first_token: Latency,
    /// From each token to its request's next. `None` if no request has two.
    pub time_between_tokens: Option<Latency>,
    /// Sequences in a step, as the mean over the steps.
    pub mean_batch: f64,
    /// The share of the KV budget that requests held, as the mean over the busy time.
    pub mean_kv_use: f64,
    /// The largest such share.
    pub peak_kv_use: f64,
    /// Requests that had a place in the batch, but had to wait for pages.
    pub waited_for_kv: usize,
    /// The elapsed time, in equal slices.
    pub timeline: Vec<Occupancy>,
}

impl Outcome {
    /// Each slice of the timeline, after the time at which it starts.
    pub fn slices(&self) -> impl Iterator<Item = (Seconds, Occupancy)> {
        let length = self.elapsed_seconds * (self.timeline.len() as f64).recip();
        self.timeline.iter().enumerate().map(move |(index, &slice)| (length * index as f64, slice))
    }
}

/// Two quantiles of a waiting time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    /// The median.
    pub median: Seconds,
    /// The 95th percentile.
    pub p95: Seconds,
}

/// How many requests are in each state, as the mean over a span of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Occupancy {
    /// In the batch, and past their first token.
    pub decoding: f64,
    /// In the batch, and before it.
    pub prefilling: f64,
    /// Arrived, and not yet in the batch.
    pub waiting: f64,
}

/// The continuous policy against the static one, under the same roofs. Each figure is continuous over static.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyContrast {
    /// The static policy's entry in the record's `points`.
    pub base: usize,
    /// The continuous policy's.
    pub point: usize,
    /// Of tokens per second.
    pub speed_up: f64,
    /// Of the median time to first token.
    pub first_token_ratio: f64,
    /// Of the 95th percentile of the time between tokens.
    pub between_tokens_ratio: Option<f64>,
}
