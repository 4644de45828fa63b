//! The engine under the schedulers.

use std::time::Instant;

use itertools::{Itertools, izip};

use super::plan::Plan;
use crate::engine::{Engine, Job, Parameters, RandomSource, Request, Scheduler, Turns};
use crate::error::{Error, Result};
use crate::machine::Team;
use crate::measure::{Breakdown, Checkpoint, Rotation, Survey, Watch};
use crate::model::Load;
use crate::record::{Point, Roofs, Service};
use crate::units::Seconds;

/// The weights, and a cache that holds the pages of every policy.
pub(super) struct Server<'a> {
    team: &'a Team<'a>,
    plan: &'a Plan<'a>,
    weights: Rotation,
    engine: Engine,
}

/// One step of a scheduler.
pub(super) struct Taken {
    /// Scaled up to the whole model.
    pub step: Breakdown,
    pub tokens: usize,
    /// The real time in the engine, and that in the scheduler.
    pub running: Seconds,
    pub deciding: Seconds,
}

impl<'a> Server<'a> {
    pub fn new(team: &'a Team, plan: &'a Plan) -> Result<Self> {
        let source = RandomSource::new(plan.settings.seed);
        let mut engine = Engine::new(&plan.settings.kernels, &plan.held.blueprint, plan.cache)?;
        // No step may pay for the first touch of a page.
        engine.fill_cache(team, &source)?;
        Ok(Self { team, plan, weights: plan.held.fill(team, &source)?, engine })
    }

    /// Runs the scheduler's coming step, and tells it the time and the tokens.
    pub fn step(&mut self, scheduler: &mut Scheduler) -> Result<Taken> {
        let parameters =
            Parameters { blueprint: &self.plan.held.blueprint, bytes: self.weights.next() };
        let (requests, listing) = timed(|| scheduler.batch().collect_vec());
        let (profile, running) = timed(|| self.engine.step(self.team, parameters, &requests));
        let (profile, loads) = (profile?, requests.iter().map(Request::load).collect_vec());
        if self.engine.next_tokens().count() != loads.iter().map(|load| load.outputs).sum::<usize>()
        {
            return Err(Error::NotFinite);
        }
        let ((), planning) = timed(|| scheduler.commit(profile.total(), self.engine.next_tokens()));
        Ok(Taken {
            step: self.plan.costing().breakdown(&loads, profile),
            tokens: loads.iter().map(|load| load.tokens()).sum(),
            running,
            deciding: listing + planning,
        })
    }

    /// Serves `jobs` under every policy, in turns that follow the `expected` time of a step.
    /// The points refer to their roofs as entry `index`.
    pub fn race(
        &mut self,
        mut survey: Survey,
        (jobs, expected): (&[Job], impl Fn(&[Load]) -> Seconds),
        (device, index): (&str, usize),
        checkpoint: Checkpoint,
    ) -> Result<(Roofs, Vec<Point>)> {
        let (plan, costing) = (self.plan, self.plan.costing());
        survey.add_peak(costing.products);
        survey.add_peak(costing.attention);
        let policies = plan.policies.iter().enumerate();
        let fresh = policies.map(|(at, &it)| plan.scheduler(at, it, jobs));
        let mut turns = Turns::new(fresh.clone(), expected);
        let mut schedulers = fresh.collect_vec();
        let mut spent = vec![[Seconds(0.0); 2]; schedulers.len()];
        let mut watch = Watch::new(survey, schedulers.len(), checkpoint)?;
        while let Some(turn) = turns.next(&schedulers) {
            if checkpoint(schedulers[turn].progress()).is_break() {
                // Once one policy has something to show, the others get as far.
                if !schedulers.iter().any(Scheduler::has_answered) {
                    return Err(Error::Interrupted);
                } else if schedulers.iter().all(Scheduler::has_answered) && watch.is_round_whole() {
                    break;
                }
            }
            if !schedulers.iter().any(Scheduler::is_done) {
                watch.reach(schedulers[turn].progress())?;
            }
            let Taken { step, running, deciding, .. } = self.step(&mut schedulers[turn])?;
            spent[turn] = [spent[turn][0] + running, spent[turn][1] + deciding];
            watch.note(turn, step)?;
        }
        if !self.engine.is_healthy() {
            return Err(Error::NotFinite);
        }

        let (roofs, points) = watch.finish(device, index, (plan.format, costing.products))?;
        let runs = izip!(points, &plan.policies, schedulers, spent);
        let points = runs.map(|(point, &policy, scheduler, [running, deciding])| {
            let service = Service {
                policy,
                kv_format: plan.cache.format,
                layers_run: plan.held.layers(),
                expert_pool: plan.held.blueprint.extent.expert_pool,
                scheduler_share: deciding / running,
                outcome: scheduler.outcome(),
            };
            let batch = service.outcome.mean_batch.round() as usize;
            Point { batch, service: Some(service), ..point }
        });
        Ok((roofs, points.collect()))
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Seconds) {
    let start = Instant::now();
    (work(), Seconds(start.elapsed().as_secs_f64()))
}
