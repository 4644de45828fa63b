//! Samples some points together with their roofs, and sums the samples up for the record.

use std::collections::BTreeMap;
use std::time::Instant;

use itertools::Itertools;

use super::breakdown;
use super::probe::{Probe, Work};
use super::sampler::{Checkpoint, Effort, Sample, Sampler, Samples, Task, Visit};
use crate::error::{Error, Result};
use crate::format::{Arithmetic, Format};
use crate::kernel::Kernels;
use crate::machine::Team;
use crate::record::{
    AttentionStep, Band, Ceiling, ModelStep, Point, Residence, Roofs, Round, Source, Spread,
};
use crate::roofline::{Cost, Roofline, Shape};
use crate::statistics::{Sorted, median};
use crate::units::{Bandwidth, Bytes, FlopRate, Seconds};

/// What a timed task is, as the record will describe it.
#[derive(Clone)]
pub(crate) struct Subject {
    pub kernel: String,
    pub format: Format,
    pub arithmetic: Arithmetic,
    pub shape: Option<Shape>,
    pub batch: usize,
    /// Its speed is filled in from the samples.
    pub attention: Option<AttentionStep>,
    /// So are its speeds and operators, from the task's breakdowns.
    pub model: Option<ModelStep>,
    pub cost: Cost,
    /// The ceiling that stands in for DRAM, from [`Survey::add_ceiling`]. `None` for cold data.
    pub ceiling: Option<usize>,
}

impl Subject {
    /// One row or sequence of cold data, with no shape, layer or model.
    pub fn new(kernel: impl ToString, format: Format, arithmetic: Arithmetic, cost: Cost) -> Self {
        let (kernel, batch) = (kernel.to_string(), 1);
        let (shape, attention, model, ceiling) = Default::default();
        Self { kernel, format, arithmetic, shape, batch, attention, model, cost, ceiling }
    }
}

/// A probe's place among the tasks, and the work of its step.
#[derive(Clone, Copy)]
struct Gauge {
    task: usize,
    work: Work,
}

impl Gauge {
    /// Bytes or operations per second, at the given time for a step.
    fn rate(self, step: Seconds) -> f64 {
        self.work.rate(step).per_second()
    }

    fn median<T>(self, samples: &Samples, unit: fn(f64) -> T) -> T {
        unit(self.rate(Seconds(samples.steady(self.task).median())))
    }

    fn band<T>(self, samples: &Samples, unit: fn(f64) -> T) -> Band<T> {
        let steps = samples.steady(self.task);
        let rate_at = |share| unit(self.rate(Seconds(steps.quantile(share))));
        Band { low: rate_at(0.9), high: rate_at(0.1) }
    }
}

struct Entry {
    subject: Subject,
    visit: usize,
    /// Its slanted roof, and its flat ones.
    memory: Gauge,
    peaks: Vec<(Arithmetic, Gauge)>,
}

/// The points and roofs of one thread count, collected and then run.
pub(crate) struct Survey<'a> {
    team: &'a Team<'a>,
    kernels: &'a Kernels,
    pub(super) sampler: Sampler<'a, Instant>,
    memory: Gauge,
    peaks: BTreeMap<Arithmetic, Gauge>,
    ceilings: Vec<(String, Option<Bytes>, Gauge)>,
    entries: Vec<Entry>,
}

impl<'a> Survey<'a> {
    /// Begins with the two roofs that every run has: `memory` and the f32 peak.
    pub fn new(team: &'a Team, kernels: &'a Kernels, memory: Probe<'a>) -> Self {
        let mut sampler = Sampler { clock: Instant::now(), tasks: Vec::new(), visits: Vec::new() };
        let memory = add_probe(&mut sampler, memory);
        let mut survey = Self {
            team,
            kernels,
            sampler,
            memory,
            peaks: BTreeMap::new(),
            ceilings: Vec::new(),
            entries: Vec::new(),
        };
        survey.add_peak(Arithmetic::F32);
        survey
    }

    /// Adds the compute roof of a kind of arithmetic that the kernels use.
    pub fn add_peak(&mut self, arithmetic: Arithmetic) {
        self.peaks.entry(arithmetic).or_insert_with(|| {
            add_probe(&mut self.sampler, Probe::peak(self.team, self.kernels, arithmetic))
        });
    }

    /// Returns its index.
    pub fn add_ceiling(&mut self, name: String, probe: Probe<'a>) -> usize {
        self.ceilings.push((name, probe.working_set, add_probe(&mut self.sampler, probe)));
        self.ceilings.len() - 1
    }

    pub fn add_point(&mut self, subject: Subject, task: impl Task + 'a) {
        self.add_mixed_point(subject, &[], task);
    }

    /// Adds a point whose operators use `others` beside its own arithmetic.
    pub fn add_mixed_point(
        &mut self,
        subject: Subject,
        others: &[Arithmetic],
        task: impl Task + 'a,
    ) {
        let memory = subject.ceiling.map_or(self.memory, |index| self.ceilings[index].2);
        let peak = |&arithmetic: &Arithmetic| {
            self.add_peak(arithmetic);
            (arithmetic, self.peaks[&arithmetic])
        };
        let peaks: Vec<_> =
            [&subject.arithmetic].into_iter().chain(others).unique().map(peak).collect();
        let probes = [memory.task].into_iter().chain(peaks.iter().map(|(_, gauge)| gauge.task));
        let visit = add_task(&mut self.sampler, task, probes.collect());
        self.entries.push(Entry { subject, visit, memory, peaks });
    }

    /// Samples everything. The points refer to their roofs as entry `index` of the record's.
    pub fn run(
        mut self,
        device: &str,
        index: usize,
        effort: Effort,
        checkpoint: Checkpoint,
    ) -> Result<(Roofs, Vec<Point>)> {
        let samples = self.sampler.run(effort, checkpoint)?;
        let is_sampled = |entry: &Entry| !samples.of_visit[entry.visit].is_empty();
        if self.entries.first().is_some_and(|first| !is_sampled(first)) {
            return Err(Error::Interrupted);
        }
        let roofs = self.roofs(device, &samples);
        let point = |entry: Entry| entry.into_point(&samples, (index, &roofs));
        let points = self.entries.into_iter().filter(is_sampled).map(point).collect();
        Ok((roofs, points))
    }

    /// The roofs that one step of each probe shows. `steps` is in the order of the tasks.
    pub(super) fn roofline(&self, steps: &[Seconds], arithmetic: Arithmetic) -> Roofline {
        let rate = |gauge: Gauge| gauge.rate(steps[gauge.task]);
        Roofline {
            bandwidth: Bandwidth(rate(self.memory)),
            peak: FlopRate(rate(self.peaks[&arithmetic])),
        }
    }

    pub(super) fn roofs(&self, device: &str, samples: &Samples) -> Roofs {
        let peaks = || self.peaks.iter().map(|(&arithmetic, &gauge)| (arithmetic, gauge));
        let ceiling = |&(ref name, working_set_bytes, gauge): &(String, _, Gauge)| {
            let level = gauge.work.rate(Seconds(samples.steady(gauge.task).median()));
            Ceiling { name: name.clone(), level, working_set_bytes }
        };
        Roofs {
            device: device.to_owned(),
            threads: self.team.size(),
            isa: self.kernels.isa().to_string(),
            extensions: self.kernels.extensions().iter().map(ToString::to_string).collect(),
            streaming: Some(self.kernels.streaming()),
            memory_bytes_per_second: self.memory.median(samples, Bandwidth),
            flops_per_second: peaks()
                .map(|(kind, gauge)| (kind, gauge.median(samples, FlopRate)))
                .collect(),
            ceilings: self.ceilings.iter().map(ceiling).collect(),
            spread: Spread {
                memory_bytes_per_second: self.memory.band(samples, Bandwidth),
                flops_per_second: peaks()
                    .map(|(kind, gauge)| (kind, gauge.band(samples, FlopRate)))
                    .collect(),
            },
            rounds: samples.rounds.clone(),
            cpu_share: samples.cpus_in_use().map(|cpus| cpus / self.team.at_once() as f64),
            preempted: false,
            undisturbed_threads: None,
            profile: None,
        }
    }
}

impl Entry {
    fn into_point(self, samples: &Samples, (index, roofs): (usize, &Roofs)) -> Point {
        let Subject { kernel, format, arithmetic, shape, batch, attention, model, cost, ceiling } =
            self.subject;
        let taken = &samples.of_visit[self.visit];
        let beside = |sample: &Sample, arithmetic: Arithmetic| {
            let mut peaks = self.peaks.iter().zip(&sample.beside[1..]);
            let ((_, peak), &step) = peaks
                .find(|((kind, _), _)| *kind == arithmetic)
                .expect("a probe of each arithmetic");
            Roofline {
                bandwidth: Bandwidth(self.memory.rate(sample.beside[0])),
                peak: FlopRate(peak.rate(step)),
            }
        };
        let least_time = |sample: &Sample| match &sample.breakdown {
            Some(breakdown) => breakdown.least_time(|arithmetic| beside(sample, arithmetic)),
            None => beside(sample, arithmetic).least_time(cost),
        };
        let steady = || Round::steady_only(&roofs.rounds, taken);
        let times: Sorted = steady().map(|sample| sample.seconds.0).collect();
        let point = Point {
            roofs: index,
            ceiling,
            source: Source::Measured,
            kernel,
            format,
            arithmetic,
            shape,
            cache: if ceiling.is_some() { Residence::Hot } else { Residence::Cold },
            batch,
            attention: attention.map(|step| AttentionStep {
                tokens_per_second: (batch * step.span.new_tokens) as f64 / times.median(),
                ..step
            }),
            service: None,
            model: None,
            cost,
            seconds: Seconds(times.median()),
            efficiency: median(steady().map(|sample| least_time(sample) / sample.seconds)),
            bound: roofs.roofline(arithmetic, ceiling).bound(cost),
            spread: times.spread(),
            samples: taken.iter().map(|sample| sample.seconds).collect(),
            preempted: false,
            extra: false,
            counted: Vec::new(),
            roof_samples: taken.iter().map(least_time).collect(),
        };
        let Some(step) = model else { return point };
        let rounds = steady().filter_map(|sample| {
            Some((sample.breakdown.as_ref()?, move |arithmetic| beside(sample, arithmetic)))
        });
        breakdown::complete(point, step, roofs, &rounds.collect::<Vec<_>>())
    }
}

/// Returns the index of both the task and its visit.
fn add_task<'a>(
    sampler: &mut Sampler<'a, Instant>,
    task: impl Task + 'a,
    beside: Vec<usize>,
) -> usize {
    let index = sampler.tasks.len();
    sampler.tasks.push(Box::new(task));
    sampler.visits.push(Visit { task: index, beside });
    index
}

fn add_probe<'a>(sampler: &mut Sampler<'a, Instant>, probe: Probe<'a>) -> Gauge {
    let work = probe.work;
    Gauge { task: add_task(sampler, probe, Vec::new()), work }
}
