//! Times many tasks on a machine whose speed keeps changing.
//!
//! Sampling goes in rounds. A round visits every task, with short roof probes just before and after
//! it, which tell what state the machine was in.

mod pace;
mod task;
mod timer;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use itertools::Itertools;

pub(crate) use self::task::{Task, Timed};
use self::timer::SHORTEST_TAKE;
pub(super) use self::timer::{Take, Timer};
use super::breakdown::Breakdown;
use super::clock::Clock;
use super::effort::Effort;
use crate::error::Result;
use crate::record::Round;
use crate::units::Seconds;

/// Beside a take longer than this, each probe runs more often.
const LONG_TAKE: Seconds = Seconds(0.1);

/// What one visit shows.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub step: Take,
    /// By slot, for each probe of the visit, the typical one of its steps before, between and after.
    pub beside: BTreeMap<usize, Seconds>,
    pub breakdown: Option<Breakdown>,
}

/// A task with its samples.
pub(super) struct Slot<'a> {
    pub timer: Timer<'a>,
    /// The slots of the probes to run on both sides of it. A probe has none.
    beside: Vec<usize>,
    /// One for each round, and then any of a follow-up. None if the run was stopped before its first.
    pub samples: Vec<Sample>,
    /// Every take of each round, also beside other tasks. A task that joined late lacks the earlier rounds'.
    takes: Vec<Vec<Take>>,
}

/// The takes of a visit in order, each with its slot.
type Takes = Vec<(usize, Take)>;

pub(super) struct Sampler<'a> {
    pub clock: Box<dyn Clock + 'a>,
    pub slots: Vec<Slot<'a>>,
    /// The slots, as a round visits them.
    pub order: Vec<usize>,
    pub rounds: Vec<Round>,
}

impl<'a> Sampler<'a> {
    pub fn new(clock: Box<dyn Clock + 'a>) -> Self {
        Self { clock, slots: Vec::new(), order: Vec::new(), rounds: Vec::new() }
    }

    /// Adds a task at this `place` of the order, and returns its slot.
    pub fn insert(&mut self, place: usize, task: Box<dyn Task + 'a>, beside: Vec<usize>) -> usize {
        let (timer, takes) = (Timer::new(task), vec![Vec::new(); self.rounds.len()]);
        self.order.insert(place, self.slots.len());
        self.slots.push(Slot { timer, beside, samples: Vec::new(), takes });
        self.slots.len() - 1
    }

    pub fn probes(&self) -> Vec<usize> {
        (0..self.slots.len()).filter(|&slot| self.slots[slot].beside.is_empty()).collect()
    }

    /// Checks a task, which must come before any timing of it.
    pub fn prepare(&mut self, slot: usize) -> Result<()> {
        self.slots[slot].timer.prepare(&*self.clock)
    }

    /// The time of the checks and takes that are still needed for so many `rounds`.
    pub fn time_needed(&self, rounds: usize) -> Seconds {
        let of_slot = |Slot { timer, samples, .. }: &Slot| {
            let takes = rounds.saturating_sub(samples.len()) + usize::from(!timer.is_checked());
            timer.length() * takes as f64
        };
        self.slots.iter().map(of_slot).sum()
    }

    /// A probe's takes in the steady rounds.
    pub fn steady_takes(&self, slot: usize) -> impl Iterator<Item = Take> + Clone {
        let rounds = self.rounds.iter().zip(&self.slots[slot].takes);
        rounds.filter(|(round, _)| round.steady).flat_map(|(_, takes)| takes).copied()
    }

    /// Visits every task. After each, `checkpoint` hears the share of the round that is done.
    pub fn round(
        &mut self,
        effort: Effort,
        checkpoint: impl Fn(&Self, f64) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        self.begin_round();
        let mut order = self.order.clone();
        // Going back and forth keeps a steady drift from favouring the first tasks.
        if self.rounds.len() % 2 == 1 {
            order.reverse();
        }
        let (mut last_probes, mut flow) = (Takes::new(), ControlFlow::Continue(()));
        for (position, &slot) in order.iter().enumerate() {
            // The probes still take their short turns, since the points so far need their roofs.
            if flow.is_break()
                && !self.slots[slot].beside.is_empty()
                && !self.is_short_first_point(slot)
            {
                continue;
            }
            for (taker, take) in self.visit(slot, effort, &mut last_probes)? {
                self.keep(taker, take);
            }
            if flow.is_continue() {
                flow = checkpoint(self, (position + 1) as f64 / order.len() as f64);
            }
        }
        self.drop_broken_round();
        self.judge_rounds();
        Ok(flow)
    }

    /// Visits some `slots` outside any round. Their takes enter no round's pace and no roof.
    pub fn revisit(&mut self, slots: Vec<usize>, effort: Effort) -> Result<()> {
        let mut last_probes = Takes::new();
        slots.into_iter().try_for_each(|slot| self.visit(slot, effort, &mut last_probes).map(drop))
    }

    pub fn begin_round(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.takes.push(Vec::new()));
    }

    /// Adds a take of each probe to the latest round.
    pub fn probe(&mut self) -> Result<()> {
        for slot in self.probes() {
            let (take, _) = self.slots[slot].timer.take(&*self.clock)?;
            self.keep(slot, take);
        }
        Ok(())
    }

    /// A probe's typical step in one round.
    pub fn step_in(&self, slot: usize, round: usize) -> Seconds {
        Take::typical(self.slots[slot].takes[round].iter().copied()).seconds
    }

    /// Sets each round's pace from its clean takes, and whether it counts.
    pub fn judge_rounds(&mut self) {
        let step = |takes: &Vec<Take>| {
            let is_known = takes.iter().any(|take| take.is_clean);
            is_known.then(|| Take::typical(takes.iter().copied()).seconds)
        };
        let from_the_start = self.slots.iter().filter(|slot| !slot.takes[0].is_empty());
        let steps = from_the_start.map(|slot| slot.takes.iter().map(step).collect());
        self.rounds = pace::judge(&steps.collect_vec(), self.slots[0].takes.len());
    }

    /// A stopped run with no point has nothing to save, so it still takes one that is quick.
    fn is_short_first_point(&self, slot: usize) -> bool {
        let is_sampled_point = |it: &Slot| !it.beside.is_empty() && !it.samples.is_empty();
        self.slots[slot].timer.length() < LONG_TAKE && !self.slots.iter().any(is_sampled_point)
    }

    fn keep(&mut self, slot: usize, take: Take) {
        self.slots[slot].takes.last_mut().expect("a round has begun").push(take);
    }

    /// Adds a sample to `slot`, and returns the new takes. The probes that end one visit begin the next.
    fn visit(&mut self, slot: usize, effort: Effort, last_probes: &mut Takes) -> Result<Takes> {
        let probes = self.slots[slot].beside.clone();
        let (mut takes, mut breakdowns) = (Takes::new(), Vec::new());
        let mut take = |taker: usize| -> Result<Seconds> {
            let timer = &mut self.slots[taker].timer;
            let (take, breakdown) = timer.take(&*self.clock)?;
            takes.push((taker, take));
            breakdowns.extend(breakdown);
            Ok(timer.length())
        };
        for &probe in probes.iter().filter(|&&it| last_probes.iter().all(|(ran, _)| *ran != it)) {
            take(probe)?;
        }
        let mut spent = take(slot)?;
        for _ in 1..effort.turns {
            if let Some(&probe) = probes.first().filter(|_| effort.probes_between) {
                take(probe)?;
            }
            if spent < SHORTEST_TAKE * effort.turns as f64 {
                spent = spent + take(slot)?;
            }
        }
        // A hiccup that a long step hardly feels would halve a probe, and so pass for another state.
        let closing = probes.len() * if spent > LONG_TAKE { 4 } else { 1 };
        probes.iter().cycle().take(closing).try_for_each(|&probe| take(probe).map(drop))?;

        let typical = |taker: usize| {
            let all = last_probes.iter().filter(|_| taker != slot).chain(&takes);
            Take::typical(all.filter(|(ran, _)| *ran == taker).map(|&(_, take)| take))
        };
        let step = typical(slot);
        let distance = |it: &Breakdown| (it.total().0 - step.seconds.0).abs();
        self.slots[slot].samples.push(Sample {
            step,
            beside: probes.iter().map(|&probe| (probe, typical(probe).seconds)).collect(),
            breakdown: breakdowns.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b))),
        });
        *last_probes = takes[takes.len() - closing..].to_vec();
        Ok(takes)
    }

    /// Leaves the latest round out, unless it is whole or the only one.
    fn drop_broken_round(&mut self) {
        let whole = self.rounds.len();
        if whole > 0 && self.order.iter().any(|&slot| self.slots[slot].samples.len() == whole) {
            for slot in &mut self.slots {
                slot.samples.truncate(whole);
                slot.takes.truncate(whole);
            }
        }
    }
}
