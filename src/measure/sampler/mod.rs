//! Times many tasks on a machine whose speed keeps changing.
//!
//! Sampling goes in rounds. A round visits every task, with short roof probes just before and after
//! it, so that any ratio can be taken between samples that saw the same machine.

#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::time::Instant;

use super::breakdown::Breakdown;
use crate::error::{Error, Result};
use crate::machine::Usage;
use crate::record::Round;
use crate::statistics::{Sorted, median};
use crate::units::Seconds;

/// A sample repeats its step until it lasts this long: over ten thousand ticks of any clock.
const SHORTEST_SAMPLE: Seconds = Seconds(1.5e-3);
/// Beside a sample longer than this, each probe runs more often, and its median counts.
const LONG_SAMPLE: Seconds = Seconds(0.1);
/// Over less time than this, the system's count of processor time is too coarse.
const SHORTEST_USAGE: Seconds = Seconds(0.15);
/// A round slower than this share of the upper quartile's pace is left out of the medians.
const STEADY_PACE: f64 = 0.85;
/// No median rests on fewer rounds.
const FEWEST_STEADY: usize = 3;
/// How far a disturbed run may overrun its time, to collect more steady rounds.
const MOST_OVERRUN: f64 = 1.15;

/// Hears the share of the work that is done, and says whether to go on.
pub(crate) type Checkpoint<'a> = &'a dyn Fn(f64) -> ControlFlow<()>;

pub(crate) trait Clock {
    fn now(&self) -> Seconds;
}

impl Clock for Instant {
    fn now(&self) -> Seconds {
        Seconds(self.elapsed().as_secs_f64())
    }
}

/// Something to time.
pub(crate) trait Task {
    fn step(&mut self) -> Result<()>;

    /// The time that so many steps take together.
    fn time(&mut self, steps: usize, clock: &dyn Clock) -> Result<Seconds> {
        let start = clock.now();
        (0..steps).try_for_each(|_| self.step())?;
        Ok(Seconds(clock.now().0 - start.0))
    }

    /// Runs one step and checks its result. Called once, before any timing.
    fn verify(&mut self) -> Result<()> {
        self.step()
    }

    /// Untimed steps before each sample, to bring back data that the other tasks have evicted.
    fn warm_up_steps(&self) -> usize {
        0
    }

    /// For a task that times its own operators, the mean of its steps since it was last asked.
    fn take_breakdown(&mut self) -> Option<Breakdown> {
        None
    }
}

/// A task made of two closures.
pub(crate) struct Timed<S, V> {
    pub step: S,
    pub verify: V,
    pub warm_up_steps: usize,
}

impl<S: Fn() -> Result<()>, V: Fn() -> Result<()>> Task for Timed<S, V> {
    fn step(&mut self) -> Result<()> {
        (self.step)()
    }

    fn verify(&mut self) -> Result<()> {
        (self.verify)()
    }

    fn warm_up_steps(&self) -> usize {
        self.warm_up_steps
    }
}

/// How long to sample.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub time: Seconds,
    pub fewest_rounds: usize,
    pub most_rounds: usize,
    /// How often, in one visit, a short task and its first probe alternate. On a shared host, bandwidth
    /// varies by a tenth from one millisecond to the next, and one pair of samples would show that.
    pub turns: usize,
}

impl Effort {
    pub const FULL: Self =
        Self { time: Seconds(14.0), fewest_rounds: 5, most_rounds: 30, turns: 4 };
    pub const QUICK: Self =
        Self { time: Seconds(1.2), fewest_rounds: 3, most_rounds: 15, turns: 1 };
}

/// A task's turn in a round, and the probes to run on both sides of it.
pub(super) struct Visit {
    pub task: usize,
    pub beside: Vec<usize>,
}

/// The time of one step in one visit.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub seconds: Seconds,
    /// For each probe of the visit, the typical one of its steps before, between and after.
    pub beside: Vec<Seconds>,
    /// If there is one, `seconds` is its total.
    pub breakdown: Option<Breakdown>,
}

pub(super) struct Samples {
    /// For each visit, one for each round, or none if the run was stopped before its first.
    pub of_visit: Vec<Vec<Sample>>,
    /// For each task and round, every time that a step took.
    of_task: Vec<Vec<Vec<Seconds>>>,
    pub rounds: Vec<Round>,
    /// At the start of each round.
    usage: Vec<Option<Usage>>,
}

impl Samples {
    /// Every step time of `task` in the steady rounds.
    pub fn steady(&self, task: usize) -> Sorted {
        Round::steady_only(&self.rounds, &self.of_task[task])
            .flatten()
            .map(|seconds| seconds.0)
            .collect()
    }

    /// The mean count of CPUs that the process was running on in the steady rounds, which must have just ended.
    pub fn cpus_in_use(&self) -> Option<f64> {
        let readings: Vec<_> =
            self.usage.iter().copied().chain([Usage::now()]).collect::<Option<_>>()?;
        let rounds = || Round::steady_only(&self.rounds, readings.windows(2));
        let cpu: f64 = rounds().map(|ends| ends[1].cpu.0 - ends[0].cpu.0).sum();
        let elapsed: f64 = rounds().map(|ends| (ends[1].at - ends[0].at).as_secs_f64()).sum();
        (elapsed >= SHORTEST_USAGE.0).then(|| cpu / elapsed)
    }

    pub fn begin_round(&mut self) {
        self.usage.push(Usage::now());
        self.of_task.iter_mut().for_each(|rounds| rounds.push(Vec::new()));
    }

    /// Leaves the latest round out, unless it is whole or the only one.
    fn drop_broken_round(&mut self) {
        let whole = self.rounds.len();
        if whole > 0 && self.of_visit.iter().any(|samples| samples.len() == whole) {
            self.of_visit.iter_mut().for_each(|samples| samples.truncate(whole));
            self.of_task.iter_mut().for_each(|rounds| rounds.truncate(whole));
        }
    }

    /// A round's pace is the geometric mean of its tasks' speeds, each against that task's median.
    pub fn judge_rounds(&mut self) {
        let mut log_paces = vec![0.0; self.of_task[0].len()];
        for rounds in self.of_task.iter().filter(|rounds| !rounds[0].is_empty()) {
            let means: Vec<_> = rounds.iter().map(|times| mean(times.iter().copied()).0).collect();
            let usual = median(means.iter().copied());
            for (log_pace, mean) in log_paces.iter_mut().zip(means) {
                *log_pace += (usual / mean).ln() / self.of_task.len() as f64;
            }
        }
        let upper_quartile = Sorted::from_iter(log_paces.iter().copied()).quantile(0.75);
        let paces = log_paces.iter().map(|log_pace| (log_pace - upper_quartile).exp());
        self.rounds = paces.map(|pace| Round { pace, steady: pace >= STEADY_PACE }).collect();
    }
}

pub(super) struct Sampler<'a, C> {
    pub clock: C,
    pub tasks: Vec<Box<dyn Task + 'a>>,
    /// Every task must be in one, as its subject or beside it.
    pub visits: Vec<Visit>,
}

impl<C: Clock> Sampler<'_, C> {
    /// Checks every task, then samples until `effort` is spent or `checkpoint` says to stop.
    pub fn run(&mut self, effort: Effort, checkpoint: Checkpoint) -> Result<Samples> {
        let began = self.clock.now();
        let (repeats, mut samples) = self.prepare(checkpoint)?;
        loop {
            let done = samples.rounds.len();
            let flow = self.round(&repeats, effort.turns, &mut samples, &|elapsed, within| {
                let rounds = done as f64 + within;
                let by_time =
                    ((elapsed.0 - began.0) / effort.time.0).max(rounds / effort.most_rounds as f64);
                checkpoint(by_time.min(rounds / effort.fewest_rounds as f64).min(1.0))
            })?;
            samples.drop_broken_round();
            samples.judge_rounds();
            if flow.is_break() {
                return Ok(samples);
            }

            let (rounds, steady) =
                (done + 1, samples.rounds.iter().filter(|round| round.steady).count());
            let allowed = effort.time * if 3 * steady < 2 * rounds { MOST_OVERRUN } else { 1.0 };
            let in_time = self.clock.now() < began + allowed && steady < effort.most_rounds;
            // A quarter of the rounds are always steady, so this wait is bounded.
            if rounds >= effort.fewest_rounds && steady >= FEWEST_STEADY && !in_time {
                return Ok(samples);
            }
        }
    }

    /// Checks every task. Returns how many steps make a sample of each, and room for the samples.
    pub fn prepare(&mut self, checkpoint: Checkpoint) -> Result<(Vec<usize>, Samples)> {
        let mut repeats = Vec::new();
        for task in 0..self.tasks.len() {
            checkpoint(0.0).continue_value().ok_or(Error::Interrupted)?;
            repeats.push(self.calibrate(task)?);
        }
        self.tasks.iter_mut().for_each(|task| _ = task.take_breakdown());
        let samples = Samples {
            of_visit: vec![Vec::new(); self.visits.len()],
            of_task: vec![Vec::new(); self.tasks.len()],
            rounds: Vec::new(),
            usage: Vec::new(),
        };
        Ok((repeats, samples))
    }

    /// Adds one sample of every task to the latest round, and returns them.
    pub fn each_once(&mut self, repeats: &[usize], samples: &mut Samples) -> Result<Vec<Seconds>> {
        let take = |(task, rounds): (usize, &mut Vec<Vec<Seconds>>)| {
            let round = rounds.last_mut().expect("a round has begun");
            self.time(task, repeats[task]).inspect(|&step| round.push(step))
        };
        samples.of_task.iter_mut().enumerate().map(take).collect()
    }

    /// Finds how many steps make a sample.
    fn calibrate(&mut self, task: usize) -> Result<usize> {
        self.tasks[task].verify()?;
        let mut repeats = 1;
        loop {
            let mut step = self.time(task, repeats)?;
            // One interruption must not pass for a long step.
            if step < SHORTEST_SAMPLE * 20.0 {
                step.0 = step.0.min(self.time(task, repeats)?.0);
            }
            if step * repeats as f64 >= SHORTEST_SAMPLE * 0.25 {
                return Ok((SHORTEST_SAMPLE / step).ceil() as usize);
            }
            repeats *= 4;
        }
    }

    fn time(&mut self, task: usize, repeats: usize) -> Result<Seconds> {
        let task = &mut self.tasks[task];
        (0..task.warm_up_steps()).try_for_each(|_| task.step())?;
        Ok(Seconds(task.time(repeats, &self.clock)?.0 / repeats as f64))
    }

    fn round(
        &mut self,
        repeats: &[usize],
        turns: usize,
        samples: &mut Samples,
        checkpoint: &dyn Fn(Seconds, f64) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let round = samples.rounds.len();
        samples.begin_round();
        let mut order: Vec<_> = (0..self.visits.len()).collect();
        // Going back and forth keeps a steady drift from favouring the first tasks.
        if round % 2 == 1 {
            order.reverse();
        }
        let (mut just_run, mut flow) = (Vec::new(), ControlFlow::Continue(()));
        for (position, &visit) in order.iter().enumerate() {
            let (task, probes) = (self.visits[visit].task, self.visits[visit].beside.clone());
            // The probes still take their short turns, since the points so far need their roofs.
            if flow.is_break() && !probes.is_empty() {
                continue;
            }
            let mut take = |task: usize| {
                self.time(task, repeats[task])
                    .inspect(|&step| samples.of_task[task][round].push(step))
            };
            // What the last visit ran after its task serves this one as before.
            let mut taken: Vec<(usize, Seconds)> = just_run;
            for &probe in &probes {
                if taken.iter().all(|(ran, _)| *ran != probe) {
                    taken.push((probe, take(probe)?));
                }
            }
            let (before, mut spent) = (taken.len(), Seconds(0.0));
            for turn in 0..turns {
                if spent < SHORTEST_SAMPLE * turns as f64 {
                    let step = take(task)?;
                    taken.push((task, step));
                    spent = spent + step * repeats[task] as f64;
                }
                for &probe in probes.iter().take(if turn + 1 < turns { 1 } else { probes.len() }) {
                    taken.push((probe, take(probe)?));
                }
            }
            // A hiccup that a long step hardly feels would halve a probe, and so double the step's share of roof.
            let long = spent > LONG_SAMPLE;
            for &probe in probes.iter().cycle().take(if long { 3 * probes.len() } else { 0 }) {
                taken.push((probe, take(probe)?));
            }
            let typical = |task: usize| {
                let steps = taken.iter().filter(|(ran, _)| *ran == task).map(|(_, step)| *step);
                if long { Seconds(median(steps.map(|step| step.0))) } else { mean(steps) }
            };
            let breakdown = self.tasks[task].take_breakdown();
            samples.of_visit[visit].push(Sample {
                seconds: breakdown.as_ref().map_or_else(|| typical(task), Breakdown::total),
                breakdown,
                beside: probes.iter().copied().map(typical).collect(),
            });
            just_run = taken.split_off(before);
            if flow.is_continue() {
                flow = checkpoint(self.clock.now(), (position + 1) as f64 / order.len() as f64);
            }
        }
        Ok(flow)
    }
}

fn mean(times: impl Iterator<Item = Seconds> + Clone) -> Seconds {
    times.clone().sum::<Seconds>() * (times.count() as f64).recip()
}
