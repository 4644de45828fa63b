//! Fits the workload to the machine, where the user has left it open.
//!
//! Policies differ only under load. A fixed rate would idle a fast machine and swamp a slow one.

use itertools::Itertools;

use super::Serve;
use super::plan::Plan;
use super::server::{Server, Taken};
use crate::engine::Job;
use crate::error::Result;
use crate::model::Load;
use crate::record::{Capacity, Policy, Serving, Traffic};
use crate::statistics::median;
use crate::units::Seconds;

/// The time that a run aims to stay under, and a quick one. A machine may halve its speed meanwhile.
const TIME: Seconds = Seconds(24.0);
const QUICK_TIME: Seconds = Seconds(5.0);
/// A policy's mean batch is not full, so it takes about this many times as long as full batches would.
const SLACK: f64 = 1.5;
/// Arrivals over what full batches could serve. At 1, a run this short ends before its batch has filled.
const OVERLOAD: f64 = 2.0;
const FEWEST_REQUESTS: usize = 2;
/// Decode steps in a rehearsal: of the full batch, and then of one sequence.
const DECODES: usize = 5;
const LONE_DECODES: usize = 3;

/// What one more token takes in a full batch.
#[derive(Clone, Copy)]
struct PerToken {
    prompt: Seconds,
    output: Seconds,
}

impl PerToken {
    fn of(&self, jobs: &[Job]) -> Seconds {
        let each =
            |job: &Job| self.prompt * job.prompt as f64 + self.output * (job.output - 1) as f64;
        jobs.iter().map(each).sum()
    }
}

/// How fast this machine serves.
pub(super) struct Pace {
    whole_model: PerToken,
    /// Of the layers that run.
    real: PerToken,
    /// The whole model's shortest step.
    shortest: Seconds,
}

impl Pace {
    /// Runs one short static batch, whose first step is as large as any to come.
    pub fn rehearse(server: &mut Server, plan: &Plan) -> Result<Self> {
        let Serving { traffic, capacity, .. } = plan.serving;
        let batch = capacity.max_batch.min(traffic.requests);
        let prompt = traffic.prompt.most.min(Capacity::STATIC_CHUNK.div_ceil(batch));
        let output = |seed| 1 + DECODES + if seed == 0 { LONE_DECODES } else { 0 };
        let output = |seed| traffic.output.most.min(output(seed));
        let job = |seed| Job { arrival: Seconds(0.0), prompt, output: output(seed), seed };
        let jobs = (0..batch as u64).map(job).collect_vec();
        let mut scheduler = plan.scheduler(0, Policy::Static, &jobs);
        let (mut prompts, mut outputs) = (Vec::new(), Vec::new());
        while !scheduler.is_done() {
            let is_decode = scheduler.batch().all(|request| request.cached >= prompt);
            let steps = if is_decode { &mut outputs } else { &mut prompts };
            steps.push(server.step(&mut scheduler)?);
        }
        let per_token = |time: fn(&Taken) -> Seconds| {
            let tokens: usize = prompts.iter().map(|it| it.tokens).sum();
            let prompt = prompts.iter().map(time).sum::<Seconds>() * (tokens as f64).recip();
            let each = outputs.iter().take(DECODES).map(|it| time(it).0 / it.tokens as f64);
            let output = if outputs.is_empty() { prompt } else { Seconds(median(each)) };
            PerToken { prompt, output }
        };
        let steps = prompts.iter().chain(&outputs).map(|it| it.step.total().0);
        Ok(Self {
            whole_model: per_token(|it| it.step.total()),
            real: per_token(|it| it.timing.seconds),
            shortest: Seconds(steps.fold(f64::INFINITY, f64::min)),
        })
    }

    /// About how long a step takes: one pass over the weights, or its arithmetic if that is longer.
    pub fn step(&self, loads: &[Load]) -> Seconds {
        let PerToken { prompt, output } = self.whole_model;
        let each = |load: &Load| {
            if load.new_tokens > 1 { prompt * load.new_tokens as f64 } else { output }
        };
        Seconds(loads.iter().map(each).sum::<Seconds>().0.max(self.shortest.0))
    }

    /// The real time that `jobs` take, if the whole model would take `busy` over them.
    pub fn real_time(&self, jobs: &[Job], busy: Seconds) -> Seconds {
        busy * (self.real.of(jobs) / self.whole_model.of(jobs))
    }

    /// The workload, with its count of requests and its rate.
    pub fn settle(&self, serve: &Serve, plan: &Plan) -> Serving {
        let Serving { traffic, rate_is_matched, .. } = plan.serving;
        let mut jobs = traffic.jobs(plan.settings.seed);
        let time = if plan.settings.quick { QUICK_TIME } else { TIME };
        let is_slow =
            |jobs: &[Job]| self.real.of(jobs) * (SLACK * plan.policies.len() as f64) > time;
        while serve.requests.is_none() && jobs.len() > FEWEST_REQUESTS && is_slow(&jobs) {
            jobs.truncate(jobs.len() / 2);
        }
        let matched = rate_is_matched
            .then(|| rounded(OVERLOAD * jobs.len() as f64 / self.whole_model.of(&jobs).0));
        let requests_per_second = matched.or(traffic.requests_per_second);
        let traffic = Traffic { requests: jobs.len(), requests_per_second, ..traffic };
        Serving { traffic, ..plan.serving }
    }
}

/// To two digits, so that `--rate` can repeat it exactly.
fn rounded(rate: f64) -> f64 {
    format!("{rate:.1e}").parse().expect("a number that was just printed")
}
