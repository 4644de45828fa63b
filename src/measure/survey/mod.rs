//! Samples some points together with their roofs.

#[cfg(test)]
mod fake;
mod follow_up;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use super::clock::{Clock, TeamClock};
use super::effort::{Checkpoint, Effort, Status};
use super::probe::{Probe, Work};
use super::sampler::{Sampler, Task};
use super::subject::Subject;
use crate::analysis::gap_after_a_free_batch;
use crate::error::{Error, Result};
use crate::format::Arithmetic;
use crate::kernel::Kernels;
use crate::machine::Team;
use crate::record::{Point, Roofs, Streaming};
use crate::roofline::Roofline;
use crate::units::{Bandwidth, Bytes, FlopRate, Seconds};

/// The share of its roof that a step is expected to reach, until it has run.
const USUAL_SHARE: f64 = 0.75;

/// A probe's slot, and the work of its step.
#[derive(Clone, Copy)]
struct Gauge {
    slot: usize,
    work: Work,
}

impl Gauge {
    /// Bytes or operations per second, at the given time for a step.
    fn rate(self, step: Seconds) -> f64 {
        self.work.rate(step).per_second()
    }
}

struct Entry {
    subject: Subject,
    /// For an extra batch, the number of the point that it was made from. Otherwise its own.
    origin: usize,
    is_extra: bool,
}

/// What the probes run on, as the record will name it.
struct Setup {
    threads: usize,
    isa: String,
    extensions: Vec<String>,
    streaming: Option<Streaming>,
}

/// Makes a point like the one with the given number, counted as they were added, at the given batch.
type Rebatch<'a> = Box<dyn Fn(usize, usize) -> (Subject, Box<dyn Task + 'a>) + 'a>;

/// The points and roofs of one thread count, collected and then run.
pub(crate) struct Survey<'a> {
    setup: Setup,
    peak_probe: Box<dyn Fn(Arithmetic) -> Probe<'a> + 'a>,
    pub(super) sampler: Sampler<'a>,
    memory: Gauge,
    peaks: BTreeMap<Arithmetic, Gauge>,
    ceilings: Vec<(String, Option<Bytes>, Gauge)>,
    /// By slot.
    entries: BTreeMap<usize, Entry>,
    rebatch: Option<Rebatch<'a>>,
}

impl<'a> Survey<'a> {
    /// Begins with the two roofs that every run has: `memory` and the f32 peak.
    pub fn new(team: &'a Team, kernels: &'a Kernels, memory: Probe<'a>) -> Self {
        let setup = Setup {
            threads: team.size(),
            isa: kernels.isa().to_string(),
            extensions: kernels.extensions().iter().map(ToString::to_string).collect(),
            streaming: Some(kernels.streaming()),
        };
        Self::on(setup, TeamClock::new(team), memory, |kind| Probe::peak(team, kernels, kind))
    }

    fn on(
        setup: Setup,
        clock: impl Clock + 'a,
        memory: Probe<'a>,
        peak_probe: impl Fn(Arithmetic) -> Probe<'a> + 'a,
    ) -> Self {
        let mut sampler = Sampler::new(Box::new(clock));
        let mut survey = Self {
            setup,
            peak_probe: Box::new(peak_probe),
            memory: add_probe(&mut sampler, memory),
            sampler,
            peaks: BTreeMap::new(),
            ceilings: Vec::new(),
            entries: BTreeMap::new(),
            rebatch: None,
        };
        survey.add_peak(Arithmetic::F32);
        survey
    }

    /// Adds the compute roof of a kind of arithmetic that the kernels use.
    pub fn add_peak(&mut self, arithmetic: Arithmetic) {
        let add = || add_probe(&mut self.sampler, (self.peak_probe)(arithmetic));
        self.peaks.entry(arithmetic).or_insert_with(add);
    }

    /// Returns its index.
    pub fn add_ceiling(&mut self, name: String, probe: Probe<'a>) -> usize {
        self.ceilings.push((name, probe.working_set, add_probe(&mut self.sampler, probe)));
        self.ceilings.len() - 1
    }

    pub fn add_point(&mut self, subject: Subject, task: impl Task + 'a) {
        subject.arithmetics().for_each(|arithmetic| self.add_peak(arithmetic));
        let entry = Entry { subject, origin: self.entries.len(), is_extra: false };
        self.insert(self.sampler.order.len(), entry, Box::new(task));
    }

    /// Lets the run add the batches that find each free batch exactly. `rebatch` gets the number of a point,
    /// counted as they were added, and makes its like at another batch.
    pub fn find_free_batches<T: Task + 'a>(
        &mut self,
        rebatch: impl Fn(usize, usize) -> (Subject, T) + 'a,
    ) {
        self.rebatch = Some(Box::new(move |point, batch| {
            let (subject, task) = rebatch(point, batch);
            (subject, Box::new(task))
        }));
    }

    /// Checks every task, then samples until `effort` is spent or `checkpoint` says to stop.
    pub fn run(
        mut self,
        device: &str,
        effort: Effort,
        checkpoint: Checkpoint,
    ) -> Result<(Roofs, Vec<Point>)> {
        let began = self.sampler.clock.now();
        let report = |sampler: &Sampler, of_round: f64| {
            let (rounds, elapsed) = (sampler.rounds.len() as f64, sampler.clock.since(began));
            let needed = sampler.time_needed(effort.fewest_rounds);
            checkpoint(effort.status(rounds + of_round, elapsed, needed))
        };
        self.prepare_probes(checkpoint)?;
        let slots = self.entries.keys().copied().collect_vec();
        slots.iter().for_each(|&slot| self.expect(slot));
        for slot in slots {
            report(&self.sampler, 0.0).continue_value().ok_or(Error::Interrupted)?;
            self.sampler.prepare(slot)?;
        }
        while self.sampler.round(effort, report)?.is_continue() {
            let (rounds, elapsed) = (&self.sampler.rounds, self.sampler.clock.since(began));
            let between_rounds = |sampler: &Sampler| report(sampler, 0.0);
            if effort.is_spent(rounds, elapsed) {
                _ = self.follow_up(effort, elapsed * effort.follow_up, &between_rounds)?;
                break;
            }
            // Early on, so that the extra batches share most rounds.
            let is_due = rounds.len() == effort.fewest_rounds.div_ceil(2);
            if is_due
                && self
                    .add_extra_batches(gap_after_a_free_batch, effort, &between_rounds)?
                    .is_break()
            {
                break;
            }
        }
        self.drop_stray_extras();
        let roofs = self.roofs(device, None);
        let points = self.points(&roofs).map(|(_, it)| it).collect_vec();
        if points.is_empty() && !self.entries.is_empty() {
            return Err(Error::Interrupted);
        }
        Ok((roofs, points))
    }

    pub(super) fn prepare_probes(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.sampler.probes().into_iter().try_for_each(|slot| {
            checkpoint(Status::default()).continue_value().ok_or(Error::Interrupted)?;
            self.sampler.prepare(slot)
        })
    }

    /// The roofs that a `step` of each probe shows, given its slot.
    pub(super) fn roofline(
        &self,
        arithmetic: Arithmetic,
        ceiling: Option<usize>,
        step: impl Fn(usize) -> Seconds,
    ) -> Roofline {
        let rate = |gauge: Gauge| gauge.rate(step(gauge.slot));
        Roofline {
            bandwidth: Bandwidth(rate(self.memory_of(ceiling))),
            peak: FlopRate(rate(self.peaks[&arithmetic])),
        }
    }

    fn memory_of(&self, ceiling: Option<usize>) -> Gauge {
        ceiling.map_or(self.memory, |index| self.ceilings[index].2)
    }

    /// Returns its slot.
    fn insert(&mut self, place: usize, entry: Entry, task: Box<dyn Task + 'a>) -> usize {
        let peaks = entry.subject.arithmetics().map(|arithmetic| self.peaks[&arithmetic]);
        let probes = chain!([self.memory_of(entry.subject.ceiling)], peaks);
        let slot = self.sampler.insert(place, task, probes.map(|gauge| gauge.slot).collect());
        self.entries.insert(slot, entry);
        slot
    }

    /// Works out from the probes how long a step of a point will take.
    fn expect(&mut self, slot: usize) {
        let Subject { arithmetic, ceiling, cost, .. } = self.entries[&slot].subject;
        let roofline = self.roofline(arithmetic, ceiling, |it| self.sampler.slots[it].timer.step);
        self.sampler.slots[slot].timer.step = roofline.least_time(cost) * USUAL_SHARE.recip();
    }
}

fn add_probe<'a>(sampler: &mut Sampler<'a>, probe: Probe<'a>) -> Gauge {
    let work = probe.work;
    Gauge { slot: sampler.insert(sampler.order.len(), Box::new(probe), Vec::new()), work }
}
