//! The engine under the schedulers.

use std::time::Instant;

use itertools::Itertools;

use super::plan::Plan;
use crate::engine::{Engine, Parameters, Profile, RandomSource, Request, Scheduler};
use crate::error::{Error, Result};
use crate::machine::Team;
use crate::measure::{Breakdown, Clock, Retakes, Rotation, TeamClock, Timing};
use crate::units::Seconds;

/// The weights, and a cache that holds the pages of every policy.
pub(super) struct Server<'a> {
    team: &'a Team<'a>,
    plan: &'a Plan<'a>,
    weights: Rotation,
    engine: Engine,
    pub retakes: Retakes,
}

/// One step of a scheduler.
pub(super) struct Taken {
    /// Scaled up to the whole model.
    pub step: Breakdown,
    pub tokens: usize,
    /// The real time in the engine, and that in the scheduler.
    pub timing: Timing,
    pub deciding: Seconds,
}

impl<'a> Server<'a> {
    pub fn new(team: &'a Team, plan: &'a Plan) -> Result<Self> {
        let source = RandomSource::new(plan.settings.seed);
        let mut engine = Engine::new(&plan.settings.kernels, &plan.held.blueprint, plan.cache)?;
        // No step may pay for the first touch of a page.
        engine.fill_cache(team, &source)?;
        Ok(Self {
            team,
            plan,
            weights: plan.held.fill(team, &source)?,
            engine,
            retakes: Retakes::default(),
        })
    }

    /// Runs the scheduler's coming step, and tells it the time and the tokens.
    pub fn step(&mut self, scheduler: &mut Scheduler) -> Result<Taken> {
        let (requests, listing) = timed(|| scheduler.batch().collect_vec());
        // A step only writes its own positions of the cache, so it can be taken again.
        let (timing, profile) = self.retakes.take(|| {
            let (blueprint, mut profile) = (&self.plan.held.blueprint, Profile::default());
            let timing = TeamClock::new(self.team).time(&mut || {
                let parameters = Parameters { blueprint, bytes: self.weights.next() };
                self.engine.step(self.team, parameters, &requests).map(|it| profile = it)
            })?;
            Ok((timing, profile))
        })?;
        let loads = requests.iter().map(Request::load).collect_vec();
        if self.engine.next_tokens().count() != loads.iter().map(|load| load.outputs).sum::<usize>()
        {
            return Err(Error::NotFinite);
        }
        let ((), planning) = timed(|| scheduler.commit(profile.total(), self.engine.next_tokens()));
        Ok(Taken {
            step: self.plan.costing().breakdown(&loads, profile),
            tokens: loads.iter().map(|load| load.tokens()).sum(),
            timing,
            deciding: listing + planning,
        })
    }

    /// Fails unless the activations are still ordinary numbers.
    pub fn check_health(&self) -> Result<()> {
        self.engine.is_healthy().then_some(()).ok_or(Error::NotFinite)
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Seconds) {
    let start = Instant::now();
    (work(), Seconds(start.elapsed().as_secs_f64()))
}
