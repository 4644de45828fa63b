//! Probes the roofs between steps that are all different, and so cannot be sampled over and over.

use std::time::{Duration, Instant};

use super::breakdown::Breakdown;
use super::sampler::{Checkpoint, Samples};
use super::survey::Survey;
use crate::error::Result;
use crate::format::{Arithmetic, Format};
use crate::record::{Point, Residence, Roofs, Source};
use crate::roofline::Cost;
use crate::statistics::Sorted;
use crate::units::{Bytes, Flops, Seconds};

/// Probes this far apart see much the same machine, and add about a tenth to the run.
const BETWEEN_PROBES: Duration = Duration::from_millis(50);
/// The most rounds that a run is cut into.
const ROUNDS: f64 = 16.0;

/// Sums over one subject's steps in one round.
#[derive(Clone, Copy, Default)]
struct Tally {
    steps: f64,
    seconds: Seconds,
    least: Seconds,
    flops: f64,
    bytes: f64,
}

/// Holds each step of some subjects against the probes before and after it. No step is left out.
pub(crate) struct Watch<'a> {
    survey: Survey<'a>,
    subjects: usize,
    source: Source,
    repeats: Vec<usize>,
    samples: Samples,
    /// The latest step of each probe, and when they ended.
    probed: (Vec<Seconds>, Instant),
    /// The steps since then, each with its subject.
    pending: Vec<(usize, Breakdown)>,
    /// For each round, one for each subject.
    tallies: Vec<Vec<Tally>>,
}

impl<'a> Watch<'a> {
    /// `survey` has no points, and a peak for every arithmetic of the steps.
    pub fn new(mut survey: Survey<'a>, subjects: usize, checkpoint: Checkpoint) -> Result<Self> {
        let (repeats, mut samples) = survey.sampler.prepare(checkpoint)?;
        samples.begin_round();
        let probed = (survey.sampler.each_once(&repeats, &mut samples)?, Instant::now());
        Ok(Self {
            tallies: vec![vec![Tally::default(); subjects]],
            survey,
            subjects,
            source: Source::Measured,
            repeats,
            samples,
            probed,
            pending: Vec::new(),
        })
    }

    /// Takes a step that has just ended.
    pub fn note(&mut self, subject: usize, step: Breakdown) -> Result<()> {
        self.source = step.source;
        self.pending.push((subject, step));
        if self.probed.1.elapsed() < BETWEEN_PROBES { Ok(()) } else { self.probe() }
    }

    /// Whether every subject has taken a step in this round, so that the run could end here.
    pub fn is_round_whole(&self) -> bool {
        let round = &self.tallies[self.tallies.len() - 1];
        (0..round.len()).all(|subject| {
            round[subject].steps > 0.0 || self.pending.iter().any(|(it, _)| *it == subject)
        })
    }

    /// Hears the share of the run that is done, and may begin a round. Every subject must have a step to come.
    pub fn reach(&mut self, share: f64) -> Result<()> {
        if share * ROUNDS >= self.tallies.len() as f64 && self.is_round_whole() {
            self.probe()?;
            self.samples.begin_round();
            self.tallies.push(vec![Tally::default(); self.subjects]);
        }
        Ok(())
    }

    fn probe(&mut self) -> Result<()> {
        let after = self.survey.sampler.each_once(&self.repeats, &mut self.samples)?;
        let around: Vec<_> =
            after.iter().zip(&self.probed.0).map(|(&a, &b)| (a + b) * 0.5).collect();
        let round = self.tallies.last_mut().expect("a round has begun");
        for (subject, step) in self.pending.drain(..) {
            let tally = &mut round[subject];
            let least = step.least_time(|arithmetic| self.survey.roofline(&around, arithmetic));
            tally.steps += 1.0;
            tally.seconds = tally.seconds + step.total();
            tally.least = tally.least + least;
            tally.flops += step.shares.iter().map(|it| it.cost.flops.0 as f64).sum::<f64>();
            tally.bytes += step.shares.iter().map(|it| it.cost.bytes.0 as f64).sum::<f64>();
        }
        self.probed = (after, Instant::now());
        Ok(())
    }

    /// The roofs, and each subject's mean step as a point that refers to them as entry `index`. The caller sets its batch.
    pub fn finish(
        mut self,
        device: &str,
        index: usize,
        (format, arithmetic): (Format, Arithmetic),
    ) -> Result<(Roofs, Vec<Point>)> {
        self.probe()?;
        self.samples.judge_rounds();
        self.samples.rounds.iter_mut().for_each(|round| round.steady = true);
        let roofs = self.survey.roofs(device, &self.samples);
        let point = |subject: usize| {
            let rounds = || self.tallies.iter().map(|round| round[subject]);
            let sum = |part: fn(Tally) -> f64| rounds().map(part).sum::<f64>();
            let mean = |part| sum(part) / sum(|it| it.steps);
            let cost = Cost {
                flops: Flops(mean(|it| it.flops).round() as u64),
                bytes: Bytes(mean(|it| it.bytes).round() as u64),
            };
            let samples: Vec<_> = rounds().map(|it| it.seconds * it.steps.recip()).collect();
            Point {
                roofs: index,
                ceiling: None,
                source: self.source,
                kernel: "model".into(),
                format,
                arithmetic,
                shape: None,
                cache: Residence::Cold,
                batch: 1,
                attention: None,
                service: None,
                model: None,
                cost,
                seconds: Seconds(mean(|it| it.seconds.0)),
                efficiency: sum(|it| it.least.0) / sum(|it| it.seconds.0),
                bound: roofs.roofline(arithmetic, None).bound(cost),
                spread: Sorted::from_iter(samples.iter().map(|step| step.0)).spread(),
                samples,
                preempted: false,
                extra: false,
                counted: Vec::new(),
                roof_samples: rounds().map(|it| it.least * it.steps.recip()).collect(),
            }
        };
        let points = (0..self.subjects).map(point).collect();
        Ok((roofs, points))
    }
}
