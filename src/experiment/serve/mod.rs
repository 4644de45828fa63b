//! What does continuous batching buy a stream of requests?

mod demand;
mod plan;
mod race;
mod server;

use self::demand::Pace;
use self::plan::Plan;
use self::race::Race;
use self::server::Server;
use super::decode::Layers;
use super::session::{Progress, Session, Settings};
use crate::engine::Scheduler;
use crate::error::Result;
use crate::format::Format;
use crate::machine::Machine;
use crate::model::{Load, Model};
use crate::record::{Capacity, Command, Lengths, ModelSummary, Outcome, Policy, Record, Traffic};
use crate::units::{Bytes, Seconds};

/// One seeded workload through the real engine, under each policy in turns.
///
/// ```
/// use ridgewalk::experiment::{Arrivals, Serve, Settings};
/// use ridgewalk::{input::read_model, machine::Machine};
///
/// let machine = Machine::detect();
/// let model = read_model("smollm2-135m")?;
/// let serve = Serve { requests: Some(4), arrivals: Arrivals::AllAtOnce, ..Serve::new(model) };
/// let record = serve.run(&machine, &Settings::for_machine(&machine), &|_| ())?;
/// let written = |index: usize| record.points[index].service.as_ref().unwrap().outcome.output_tokens;
/// assert_eq!(written(0), written(1));
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Serve {
    /// What to run.
    pub model: Model,
    /// Each serves the whole workload.
    pub policies: Vec<Policy>,
    /// `None` is 32, or as many fewer as keep the run short.
    pub requests: Option<usize>,
    /// When they come.
    pub arrivals: Arrivals,
    /// The lengths of their prompts.
    pub prompt: Lengths,
    /// How many tokens each asks for.
    pub output: Lengths,
    /// The most sequences in a batch.
    pub max_batch: usize,
    /// The most prompt tokens in a step of the continuous policy.
    pub chunk: usize,
    /// The whole model's KV cache. `None` holds a full batch of the longest requests.
    pub kv_budget: Option<Bytes>,
    /// Tokens in a page of it, a multiple of 32.
    pub page_tokens: usize,
    /// How the matrices are stored.
    pub format: Format,
    /// How the KV cache is.
    pub kv_format: Format,
    /// How many layers to run.
    pub layers: Layers,
}

/// When the requests of a workload come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrivals {
    /// At random, about twice as fast as this machine can serve them on the first thread count.
    Matched,
    /// At random, with this mean count in a second.
    PerSecond(f64),
    /// Together, at the start.
    AllAtOnce,
}

impl Serve {
    /// Both policies with batches of up to 8, on short prompts and outputs of very different lengths.
    pub fn new(model: Model) -> Self {
        Self {
            policies: vec![Policy::Static, Policy::Continuous],
            requests: None,
            arrivals: Arrivals::Matched,
            prompt: Lengths { least: 8, most: 64 },
            output: Lengths { least: 8, most: 128 },
            max_batch: 8,
            chunk: 32,
            kv_budget: None,
            page_tokens: 32,
            format: super::decode::usual_format(&model),
            kv_format: Format::F16,
            layers: Layers::Enough,
            model,
        }
    }

    /// Runs and times every step, with probes of the roofs between them.
    pub fn run(
        &self,
        machine: &Machine,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Record> {
        let plan = Plan::new(machine, settings, self)?;
        let mut session = Session::new(Command::Serve, machine, settings, plan.pools, progress);
        session.record.model = Some(ModelSummary::new(&self.model, &plan.program));
        session.for_each_team(|session, team, cold| {
            let mut server = Server::new(team, &plan)?;
            // The first rehearsal pays for the engine's buffers, so that no step which counts does.
            Pace::rehearse(&mut server, &plan)?;
            let pace = Pace::rehearse(&mut server, &plan)?;
            // Every thread count gets the workload of the first.
            let serving = session.record.serving.get_or_insert_with(|| pace.settle(self, &plan));
            let (jobs, survey) = (serving.traffic.jobs(settings.seed), session.survey(team, cold));
            let race = Race { server, plan: &plan, jobs: &jobs, pace };
            session.add(|device, checkpoint| race.run(survey, device, checkpoint))
        })
    }
}

/// Schedules `traffic` with no model: `step` says how long each batch takes.
///
/// ```
/// use ridgewalk::record::{Capacity, Lengths, Policy, Traffic};
/// use ridgewalk::{experiment::simulate, units::Seconds};
///
/// let [prompt, output] = [20, 10].map(|tokens| Lengths { least: tokens, most: tokens });
/// let traffic = Traffic { requests: 8, requests_per_second: None, prompt, output };
/// let capacity = Capacity { max_batch: 4, chunk: 32, page_tokens: 32, pages: 4 };
/// let outcome = simulate(Policy::Static, traffic, capacity, 1, |_| Seconds(0.5))?;
/// assert_eq!(outcome.tokens_per_second, 8.0);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub fn simulate(
    policy: Policy,
    traffic: Traffic,
    capacity: Capacity,
    seed: u64,
    step: impl FnMut(&[Load]) -> Seconds,
) -> Result<Outcome> {
    capacity.validate(&traffic, None)?;
    let (jobs, pages) = (traffic.jobs(seed), 0..capacity.pages_reached(&traffic));
    Ok(Scheduler::new(policy, capacity, pages, &jobs, 1).simulate(step))
}
