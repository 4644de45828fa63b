//! Every policy through one workload, in turns.

use std::time::Instant;

use itertools::{Itertools, izip};

use super::demand::Pace;
use super::plan::Plan;
use super::server::{Server, Taken};
use crate::engine::{Job, Scheduler, Turns};
use crate::error::{Error, Result};
use crate::measure::{Checkpoint, Status, Subject, Survey, Watch};
use crate::record::{Point, Roofs, Service};
use crate::roofline::Cost;
use crate::units::{Bytes, Flops, Seconds};

/// In an estimate of the time left, the rehearsal weighs as much as this much of the run itself.
const REHEARSAL_WEIGHT: Seconds = Seconds(10.0);

pub(super) struct Race<'a> {
    pub server: Server<'a>,
    pub plan: &'a Plan<'a>,
    pub jobs: &'a [Job],
    pub pace: Pace,
}

/// One policy's real time in the engine, and in its scheduler.
#[derive(Clone, Copy, Default)]
struct Spent {
    running: Seconds,
    deciding: Seconds,
}

impl Race<'_> {
    /// Returns the roofs, and a point for each policy.
    pub fn run(
        self,
        mut survey: Survey,
        device: &str,
        checkpoint: Checkpoint,
    ) -> Result<(Roofs, Vec<Point>)> {
        let Self { mut server, plan, jobs, pace } = self;
        let costing = plan.costing();
        survey.add_peak(costing.products);
        survey.add_peak(costing.attention);
        let fresh = plan.policies.iter().enumerate().map(|(at, &it)| plan.scheduler(at, it, jobs));
        let mut turns = Turns::new(fresh.clone(), |loads| pace.step(loads));
        let mut schedulers = fresh.collect_vec();
        let mut spent = vec![Spent::default(); schedulers.len()];
        let mut watch = Watch::new(survey, schedulers.len(), checkpoint)?;
        let (expected, began) = (pace.real_time(jobs, turns.total()), Instant::now());
        loop {
            let left =
                time_left(expected, turns.share_done(), Seconds(began.elapsed().as_secs_f64()));
            let Some(turn) = turns.next(&schedulers) else { break };
            let done = schedulers[turn].progress();
            if checkpoint(Status { done, time_left: Some(left) }).is_break() {
                // Once one policy has something to show, the others get as far.
                if !schedulers.iter().any(Scheduler::has_answered) {
                    return Err(Error::Interrupted);
                } else if schedulers.iter().all(Scheduler::has_answered) && watch.is_round_whole() {
                    break;
                }
            }
            if !schedulers.iter().any(Scheduler::is_done) {
                watch.reach(done)?;
            }
            let Taken { step, timing, deciding, .. } = server.step(&mut schedulers[turn])?;
            spent[turn].running = spent[turn].running + timing.seconds;
            spent[turn].deciding = spent[turn].deciding + deciding;
            watch.note(turn, &step, timing)?;
        }
        server.check_health()?;

        let uncounted = Cost { flops: Flops(0), bytes: Bytes(0) };
        let like = Subject::new("model", plan.format, costing.products, uncounted);
        let (roofs, points) = watch.finish(device, &like, &server.retakes)?;
        let runs = izip!(points, &plan.policies, schedulers, spent);
        let points = runs.map(|(point, &policy, scheduler, spent)| {
            let service = Service {
                policy,
                kv_format: plan.cache.format,
                layers_run: plan.held.layers(),
                expert_pool: plan.held.blueprint.extent.expert_pool,
                scheduler_share: spent.deciding / spent.running,
                outcome: scheduler.outcome(),
            };
            let batch = service.outcome.mean_batch.round() as usize;
            Point { batch, service: Some(service), ..point }
        });
        Ok((roofs, points.collect()))
    }
}

/// For a run that was `expected` to take so long, and has taken `elapsed` for the share that is `done`.
fn time_left(expected: Seconds, done: f64, elapsed: Seconds) -> Seconds {
    let slowness = (elapsed + REHEARSAL_WEIGHT) / (expected * done + REHEARSAL_WEIGHT);
    expected * (1.0 - done) * slowness
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_starts_from_the_rehearsal_and_then_follows_the_run() {
        let left = |done, elapsed| time_left(Seconds(1000.0), done, Seconds(elapsed)).0.round();
        assert_eq!([left(0.0, 0.0), left(0.5, 500.0), left(0.5, 1010.0)], [1000.0, 500.0, 1000.0]);
    }
}
