//! Probes the roofs between steps that are all different, and so cannot be sampled over and over.

use super::breakdown::Breakdown;
use super::clock::Timing;
use super::effort::Checkpoint;
use super::retake::Retakes;
use super::subject::Subject;
use super::survey::Survey;
use crate::analysis;
use crate::error::Result;
use crate::record::{Point, Roofs, Source};
use crate::roofline::Cost;
use crate::statistics::Sorted;
use crate::units::{Bytes, Flops, Seconds};

/// Probes this far apart see much the same machine, and add about a tenth to the run.
const BETWEEN_PROBES: Seconds = Seconds(0.05);
/// The most rounds that a run is cut into.
const ROUNDS: f64 = 16.0;
/// A subject is preempted if its steps lost more of their time than this, even after their retakes.
const MOST_LOST: f64 = 0.05;

/// Sums over some steps of one subject.
#[derive(Clone, Copy, Default)]
struct Tally {
    steps: f64,
    seconds: Seconds,
    /// The part of those in which a thread of a preempted step was off its CPU.
    lost: Seconds,
    flops: f64,
    bytes: f64,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            seconds: self.seconds + other.seconds,
            lost: self.lost + other.lost,
            flops: self.flops + other.flops,
            bytes: self.bytes + other.bytes,
        }
    }

    fn mean_step(self) -> Seconds {
        self.seconds * self.steps.recip()
    }

    fn mean_cost(self) -> Cost {
        let mean = |sum: f64| (sum / self.steps).round() as u64;
        Cost { flops: Flops(mean(self.flops)), bytes: Bytes(mean(self.bytes)) }
    }
}

/// Sums up the steps of some subjects, and probes the roofs between them. No step is left out.
pub(crate) struct Watch<'a> {
    survey: Survey<'a>,
    source: Source,
    /// When the latest probes ended.
    probed: Seconds,
    /// For each round, one for each subject.
    tallies: Vec<Vec<Tally>>,
}

impl<'a> Watch<'a> {
    /// `survey` has no points, and a peak for every arithmetic of the steps.
    pub fn new(mut survey: Survey<'a>, subjects: usize, checkpoint: Checkpoint) -> Result<Self> {
        survey.prepare_probes(checkpoint)?;
        let mut watch =
            Self { survey, source: Source::Measured, probed: Seconds(0.0), tallies: Vec::new() };
        watch.begin_round(subjects).map(|()| watch)
    }

    /// Takes a step that has just ended.
    pub fn note(&mut self, subject: usize, step: &Breakdown, timing: Timing) -> Result<()> {
        self.source = step.source;
        let tally = &mut self.tallies.last_mut().expect("a round has begun")[subject];
        *tally = tally.plus(Tally {
            steps: 1.0,
            seconds: step.total(),
            lost: step.total() * if timing.is_clean() { 0.0 } else { 1.0 - timing.running_share },
            flops: step.shares.iter().map(|it| it.cost.flops.0 as f64).sum(),
            bytes: step.shares.iter().map(|it| it.cost.bytes.0 as f64).sum(),
        });
        let is_due = self.survey.sampler.clock.since(self.probed) >= BETWEEN_PROBES;
        if is_due { self.probe() } else { Ok(()) }
    }

    /// Whether every subject has taken a step in this round, so that the run could end here.
    pub fn is_round_whole(&self) -> bool {
        self.tallies[self.tallies.len() - 1].iter().all(|tally| tally.steps > 0.0)
    }

    /// Hears the share of the run that is done, and may begin a round. Every subject must have a step to come.
    pub fn reach(&mut self, share: f64) -> Result<()> {
        let is_due = share * ROUNDS >= self.tallies.len() as f64 && self.is_round_whole();
        if is_due { self.begin_round(self.tallies[0].len()) } else { Ok(()) }
    }

    fn begin_round(&mut self, subjects: usize) -> Result<()> {
        self.survey.sampler.begin_round();
        self.tallies.push(vec![Tally::default(); subjects]);
        self.probe()
    }

    fn probe(&mut self) -> Result<()> {
        self.survey.sampler.probe()?;
        self.probed = self.survey.sampler.clock.now();
        Ok(())
    }

    /// The roofs, and each subject's mean step as a point of the kernel and formats of `like`.
    /// `attempts` are those at the steps. The caller sets each point's batch.
    pub fn finish(
        mut self,
        device: &str,
        like: &Subject,
        attempts: &Retakes,
    ) -> Result<(Roofs, Vec<Point>)> {
        self.probe()?;
        self.survey.sampler.judge_rounds();
        self.survey.sampler.rounds.iter_mut().for_each(|round| round.steady = true);
        let roofs = self.survey.roofs(device, Some(attempts));
        let points = (0..self.tallies[0].len()).map(|it| self.point(it, like, &roofs)).collect();
        Ok((roofs, points))
    }

    fn point(&self, subject: usize, like: &Subject, roofs: &Roofs) -> Point {
        let rounds = || self.tallies.iter().map(|round| round[subject]);
        let least_time = |(round, tally): (usize, Tally)| {
            let step = |probe| self.survey.sampler.step_in(probe, round);
            self.survey.roofline(like.arithmetic, None, step).least_time(tally.mean_cost())
        };
        let whole = rounds().fold(Tally::default(), Tally::plus);
        let mut point = Point {
            source: self.source,
            cost: whole.mean_cost(),
            preempted: whole.lost / whole.seconds > MOST_LOST,
            samples: rounds().map(Tally::mean_step).collect(),
            roof_samples: rounds().enumerate().map(least_time).collect(),
            spread: rounds().map(|tally| tally.mean_step().0).collect::<Sorted>().spread(),
            ..like.point(whole.mean_step())
        };
        analysis::hold_point(&mut point, roofs);
        point
    }
}
