//! What every measuring experiment shares: its settings, and the way from surveys to a record.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::estimate::Estimate;
use crate::analysis;
use crate::error::{Error, Result};
use crate::kernel::Kernels;
use crate::machine::{Machine, Team, Workers};
use crate::measure::{self, Checkpoint, Effort, Pools, Probe, Rotation, Status, Survey};
use crate::record::{Command, Findings, Point, Record, Roofs, SCHEMA};
use crate::units::Seconds;

/// Hears the share of a run that is done, from 0 to 1.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// Stops a run from another thread. The run ends after its current step, with a [partial](Record::partial) record.
///
/// ```
/// use ridgewalk::experiment::{self, Settings};
///
/// let machine = ridgewalk::machine::Machine::detect();
/// let settings = Settings::for_machine(&machine);
/// let stop_early = |done| if done > 0.05 { settings.interrupt.request() };
/// assert!(experiment::roofs(&machine, &settings, &stop_early)?.partial);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Tells every run that holds a clone of it to stop.
    pub fn request(&self) {
        self.0.store(true, Relaxed);
    }

    fn is_requested(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// How to measure.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The whole experiment runs once for each of these.
    pub threads: Vec<usize>,
    /// The instructions to use, for roofs and points alike.
    pub kernels: Kernels,
    /// Take few samples, for a rough answer in seconds.
    pub quick: bool,
    /// The seed of the random inputs.
    pub seed: u64,
    /// A way to end the run early.
    pub interrupt: Interrupt,
    /// Where the run says how long it will still take.
    pub estimate: Estimate,
}

impl Settings {
    /// The most thread counts in one run.
    pub const MAX_THREAD_COUNTS: usize = 64;

    /// One thread for each physical core, and the fastest instructions.
    pub fn for_machine(machine: &Machine) -> Self {
        Self {
            threads: vec![machine.host().cores],
            kernels: Kernels::best(),
            quick: false,
            seed: 1,
            interrupt: Interrupt::default(),
            estimate: Estimate::default(),
        }
    }

    /// Chooses the read patterns of `kernels` by timing them on `team`, in under half a second, unless they
    /// are settled. Every experiment does so itself. Call it before you pack [`Weights`](crate::kernel::Weights).
    pub fn tune(&self, machine: &Machine, team: &Team) -> Result<()> {
        measure::tune(team, machine, &self.kernels)
    }

    fn effort(&self) -> Effort {
        if self.quick { Effort::QUICK } else { Effort::FULL }
    }

    pub(super) fn validate(&self) -> Result<()> {
        if !(1..=Self::MAX_THREAD_COUNTS).contains(&self.threads.len()) {
            return Err(Error::Invalid(format!(
                "a run takes from 1 to {} thread counts",
                Self::MAX_THREAD_COUNTS
            )));
        }
        self.threads.iter().try_for_each(|&threads| Workers::check(threads))?;
        if cfg!(debug_assertions) { Err(Error::DebugBuild) } else { Ok(()) }
    }
}

pub(super) fn check_batch(batch: usize) -> Result<()> {
    const MAX: usize = 1 << 16;
    (1..=MAX)
        .contains(&batch)
        .then_some(())
        .ok_or_else(|| Error::Invalid(format!("a batch must be from 1 to {MAX}, not {batch}")))
}

pub(super) fn check_points(points: usize) -> Result<()> {
    const MAX: usize = 5000;
    match points {
        0 => Err(Error::Invalid("there is nothing to run: a list is empty".into())),
        1..=MAX => Ok(()),
        _ => Err(Error::Invalid(format!(
            "that is {points} points or more, and a run takes at most {MAX}; shorten a list"
        ))),
    }
}

/// A record with no roofs or points yet.
pub(super) fn blank_record(command: Command, machine: &Machine, settings: &Settings) -> Record {
    Record {
        schema: SCHEMA,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        command,
        label: None,
        created: format!("{:.0}", jiff::Timestamp::now()),
        seed: settings.seed,
        quick: settings.quick,
        partial: false,
        machine: machine.host().clone(),
        model: None,
        serving: None,
        drafting: None,
        roofs: Vec::new(),
        points: Vec::new(),
        placed: Vec::new(),
        findings: Findings::default(),
    }
}

/// A record in the making.
pub(super) struct Session<'a> {
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub pools: Pools,
    pub record: Record,
    progress: Progress<'a>,
}

impl<'a> Session<'a> {
    pub fn new(
        command: Command,
        machine: &'a Machine,
        settings: &'a Settings,
        pools: Pools,
        progress: Progress<'a>,
    ) -> Self {
        settings.estimate.set(None);
        let mut record = blank_record(command, machine, settings);
        record.findings.disturbances.extend(pools.shortfall());
        Self { machine, settings, pools, record, progress }
    }

    /// Calls `measure` with a team of each size and the cold data for its probes, and draws the conclusions.
    pub fn for_each_team(
        mut self,
        measure: impl Fn(&mut Self, &Team, Rc<Rotation>) -> Result<()> + Sync,
    ) -> Result<Record> {
        // Read patterns differ most on few threads. Many fill the bus with any of them.
        let (machine, settings) = (self.machine, self.settings);
        let fewest = settings.threads.iter().copied().min().unwrap_or(1);
        machine.workers(fewest)?.run(|team| settings.tune(machine, team))?;
        for &threads in &self.settings.threads {
            let outcome = machine.workers(threads)?.run(|team| {
                // It comes before the workload, since on small pages it would show too low a roof.
                let cold = Probe::cold_data(team, self.pools)?;
                measure(&mut self, team, cold)
            });
            match outcome {
                Err(Error::Interrupted) if !self.record.roofs.is_empty() => {
                    self.record.partial = true
                }
                outcome => outcome?,
            }
            if self.record.partial {
                break;
            }
        }
        analysis::conclude(&mut self.record);
        Ok(self.record)
    }

    /// A survey with the two roofs that every run has.
    pub fn survey<'t>(&self, team: &'t Team, cold: Rc<Rotation>) -> Survey<'t>
    where
        'a: 't,
    {
        let kernels = &self.settings.kernels;
        Survey::new(team, kernels, Probe::dram(team, kernels, cold))
    }

    /// Runs `survey`, and adds its roofs and points to the record.
    pub fn take(&mut self, survey: Survey) -> Result<()> {
        let effort = self.settings.effort();
        self.add(|device, checkpoint| survey.run(device, effort, checkpoint))
    }

    /// Adds the roofs and points that `measure` returns. It is told the device, and where to report progress.
    pub fn add(
        &mut self,
        measure: impl FnOnce(&str, Checkpoint) -> Result<(Roofs, Vec<Point>)>,
    ) -> Result<()> {
        let (index, count) = (self.record.roofs.len(), self.settings.threads.len());
        let (began, stopped) = (Instant::now(), Cell::new(false));
        let checkpoint = |Status { done, time_left }| {
            if let Some(left) = time_left {
                let whole = Seconds(began.elapsed().as_secs_f64()) + left;
                self.settings.estimate.set(Some(left + self.time_of_later_teams(whole)));
            }
            (self.progress)((index as f64 + done) / count as f64);
            stopped.set(self.settings.interrupt.is_requested());
            if stopped.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let (roofs, points) = measure(&self.record.machine.cpu, &checkpoint)?;
        self.record.partial = stopped.get();
        self.record.roofs.push(roofs);
        self.record.points.extend(points.into_iter().map(|point| Point { roofs: index, ..point }));
        Ok(())
    }

    /// What the thread counts after the present one will take, if that takes `whole`.
    fn time_of_later_teams(&self, whole: Seconds) -> Seconds {
        let counts = &self.settings.threads[self.record.roofs.len()..];
        let cpus = |threads: usize| self.machine.at_once(threads) as f64;
        // Short steps fill the usual time on any team. Only long ones go faster on more threads.
        let usual = self.settings.effort().time;
        let later = |&threads: &usize| match whole > usual * 2.0 {
            true => Seconds(usual.0.max(whole.0 * cpus(counts[0]) / cpus(threads))),
            false => whole,
        };
        counts[1..].iter().map(later).sum()
    }
}
