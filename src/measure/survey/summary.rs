//! From a survey's samples to the record's roofs and points.

use itertools::{Itertools, izip};

use super::{Gauge, Survey};
use crate::analysis;
use crate::measure::breakdown;
use crate::measure::retake::Retakes;
use crate::measure::sampler::{Sample, Take};
use crate::measure::subject::Subject;
use crate::record::{Band, Ceiling, Point, Roofs, Round, Spread};
use crate::roofline::Roofline;
use crate::statistics::Sorted;
use crate::units::{Bandwidth, FlopRate, Seconds};

impl Survey<'_> {
    /// `outside` is the attempts at steps that the survey did not time itself.
    pub(in crate::measure) fn roofs(&self, device: &str, outside: Option<&Retakes>) -> Roofs {
        let peaks = || self.peaks.iter().map(|(&arithmetic, &gauge)| (arithmetic, gauge));
        let ceiling = |&(ref name, working_set_bytes, gauge): &(String, _, Gauge)| {
            let level = gauge.work.rate(self.usual_step(gauge));
            Ceiling { name: name.clone(), level, working_set_bytes }
        };
        let median = |gauge: Gauge| gauge.rate(self.usual_step(gauge));
        let own = self.sampler.slots.iter().map(|slot| &slot.timer.retakes);
        let attempts = own.chain(outside).collect_vec();
        let is_clean = |slot| self.sampler.steady_takes(slot).any(|take| take.is_clean);
        Roofs {
            device: device.to_owned(),
            threads: self.setup.threads,
            isa: self.setup.isa.clone(),
            extensions: self.setup.extensions.clone(),
            streaming: self.setup.streaming,
            memory_bytes_per_second: Bandwidth(median(self.memory)),
            flops_per_second: peaks().map(|(kind, it)| (kind, FlopRate(median(it)))).collect(),
            ceilings: self.ceilings.iter().map(ceiling).collect(),
            spread: Spread {
                memory_bytes_per_second: self.band(self.memory, Bandwidth),
                flops_per_second: peaks()
                    .map(|(kind, it)| (kind, self.band(it, FlopRate)))
                    .collect(),
            },
            rounds: self.sampler.rounds.clone(),
            cpu_share: Retakes::cpu_share(&attempts),
            preempted: !self.sampler.probes().into_iter().all(is_clean),
            undisturbed_threads: Retakes::undisturbed_threads(&attempts),
            profile: None,
        }
    }

    fn steps_of(&self, gauge: Gauge) -> Sorted {
        Take::cleanest(self.sampler.steady_takes(gauge.slot)).map(|take| take.seconds.0).collect()
    }

    /// That of the state which the machine was in most often, so that the points can have samples of it too.
    fn usual_step(&self, gauge: Gauge) -> Seconds {
        Seconds(self.steps_of(gauge).median_of_commonest(Round::SAME_PACE.powi(-2)))
    }

    fn band<T>(&self, gauge: Gauge, unit: fn(f64) -> T) -> Band<T> {
        let steps = self.steps_of(gauge);
        let rate_at = |share| unit(gauge.rate(Seconds(steps.quantile(share))));
        Band { low: rate_at(0.9), high: rate_at(0.1) }
    }

    /// The points that have samples, each with its slot.
    pub(super) fn points(&self, roofs: &Roofs) -> impl Iterator<Item = (usize, Point)> {
        let is_shown = |slot: &usize| {
            self.entries.contains_key(slot) && !self.sampler.slots[*slot].samples.is_empty()
        };
        self.sampler
            .order
            .iter()
            .copied()
            .filter(is_shown)
            .map(|slot| (slot, self.point(slot, roofs)))
    }

    fn point(&self, slot: usize, roofs: &Roofs) -> Point {
        let entry = &self.entries[&slot];
        let Subject { arithmetic, cost, ceiling, .. } = entry.subject;
        let samples = &self.sampler.slots[slot].samples;
        let least_time = |sample: &Sample, roofline: &dyn Fn(_) -> Roofline| match &sample.breakdown
        {
            Some(breakdown) => breakdown.least_time(roofline),
            None => roofline(arithmetic).least_time(cost),
        };
        let beside = |sample: &Sample| {
            least_time(sample, &|kind| self.roofline(kind, ceiling, |probe| sample.beside[&probe]))
        };
        let roof_samples = samples.iter().map(beside).collect_vec();
        let paces = izip!(samples, &roof_samples).map(|(sample, &beside)| {
            least_time(sample, &|it| roofs.roofline(it, ceiling)) / beside
        });
        let counted = choose(samples, &roofs.rounds, &paces.collect_vec());
        let chosen = || izip!(samples, &counted).filter_map(|(it, counts)| counts.then_some(it));
        let times: Sorted = chosen().map(|sample| sample.step.seconds.0).collect();

        let mut point = Point {
            preempted: chosen().any(|sample| !sample.step.is_clean),
            extra: entry.is_extra,
            spread: times.spread(),
            samples: samples.iter().map(|sample| sample.step.seconds).collect(),
            roof_samples,
            counted: counted.clone(),
            ..entry.subject.point(Seconds(times.median()))
        };
        if let Some(step) = entry.subject.model.clone() {
            let breakdowns = chosen().filter_map(|sample| sample.breakdown.as_ref());
            point = breakdown::complete(point, step, &breakdowns.collect_vec());
        }
        analysis::hold_point(&mut point, roofs);
        point
    }
}

/// Which samples count: of those in no unsteady round the cleanest, and of these the ones that saw the machine in the
/// state of the roofs, or else the nearest. `paces` has the speed of the probes beside each, where the roofs' is 1.
///
/// A sample's own time plays no part, so the choice favours no result.
fn choose(samples: &[Sample], rounds: &[Round], paces: &[f64]) -> Vec<bool> {
    let is_steady = |index: usize| rounds.get(index).is_none_or(|round| round.steady);
    let any_is_clean = samples.iter().positions(|sample| sample.step.is_clean).any(is_steady);
    let likeness = |(index, (sample, pace)): (usize, (&Sample, &f64))| {
        (is_steady(index) && sample.step.is_clean == any_is_clean).then(|| pace.min(pace.recip()))
    };
    let likenesses = izip!(samples, paces).enumerate().map(likeness).collect_vec();
    let nearest = likenesses.iter().flatten().copied().fold(0.0, f64::max);
    likenesses.iter().map(|it| it.is_some_and(|it| it >= nearest.min(Round::SAME_PACE))).collect()
}
