//! How far is a closure of the user's own from the roof?

use std::hint::black_box;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;
use std::{panic, thread};

use super::place::judged;
use super::session::{self, Progress, Session, Settings};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::machine::{Machine, RunQueueWaits, Team, Usage};
use crate::measure::{Clock, Pools, Subject, Task, Timing};
use crate::record::{Command, Disturbance, PlacedPoint, Point, Profile, Record};
use crate::roofline::Cost;
use crate::units::{Bytes, Seconds};

/// Probes that get this share of their CPUs' time have met no other program.
const IDLE: f64 = 0.97;

/// A closure, and the work of one call. [`custom`] times it.
pub struct CustomKernel<'a> {
    name: String,
    cost: Cost,
    operands: Format,
    call: Box<dyn FnMut() + 'a>,
}

impl<'a> CustomKernel<'a> {
    /// `cost` counts a multiply-add as two operations, and each byte that must cross the memory bus once.
    /// What `call` returns is kept from the optimiser.
    pub fn new<T>(name: impl Into<String>, cost: Cost, mut call: impl FnMut() -> T + 'a) -> Self {
        let call = Box::new(move || drop(black_box(call())));
        Self { name: name.into(), cost, operands: Format::F32, call }
    }

    /// Holds it against the compute roof of that format, and not of f32.
    pub fn multiplying(self, operands: Format) -> Self {
        Self { operands, ..self }
    }
}

/// Times each of `kernels` between probes of the roofs, and returns a record like that of [`Place`](super::Place).
///
/// They run on the calling thread while ridgewalk's own sleep, so they may start threads or use rayon. Give
/// `settings` as many threads as they use. Nothing is copied for them: data that fits in cache stays there.
///
/// The [crate's page](crate) has an example.
pub fn custom(
    kernels: &mut [CustomKernel],
    machine: &Machine,
    settings: &Settings,
    progress: Progress,
) -> Result<Record> {
    session::check_points(kernels.len() * settings.threads.len())?;
    if let Some(kernel) = kernels.iter().find(|kernel| kernel.cost.bytes == Bytes(0)) {
        let name = &kernel.name;
        return Err(Error::Invalid(format!("{name:?} moves no bytes, so it has no intensity")));
    }
    settings.validate()?;
    let pools = Pools::plan_with(machine, "free some memory", |_| Bytes(0))?;
    let session = Session::new(Command::Place, machine, settings, pools, progress);
    let subjects: Vec<_> = kernels.iter().map(|kernel| subject(kernel, settings)).collect();

    let outcome = thread::scope(|scope| {
        let (orders, inbox) = mpsc::channel();
        let sampling = scope.spawn(move || {
            session.for_each_team(|session, team, cold| {
                let mut survey = session.survey(team, cold);
                for (kernel, subject) in subjects.iter().cloned().enumerate() {
                    survey.add_point(subject, Remote { team, kernel, orders: &orders });
                }
                session.take(survey).map(|()| settle_preemption(&mut session.record))
            })
        });
        obey(inbox, kernels);
        sampling.join()
    });
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)).map(as_placed)
}

fn subject(kernel: &CustomKernel, settings: &Settings) -> Subject {
    let arithmetic = settings.kernels.arithmetic(kernel.operands);
    Subject::new(&kernel.name, kernel.operands, arithmetic, kernel.cost)
}

/// Asks the calling thread to time some calls of a kernel.
struct Order {
    kernel: usize,
    calls: usize,
    reply: Sender<Timing>,
}

fn obey(inbox: Receiver<Order>, kernels: &mut [CustomKernel]) {
    for Order { kernel, calls, reply } in inbox {
        let (before, start) = (RunQueueWaits::now(), Instant::now());
        (0..calls).for_each(|_| (kernels[kernel].call)());
        let seconds = Seconds(start.elapsed().as_secs_f64());
        let waited = RunQueueWaits::now().zip(before).map(|(now, it)| now.longest_since(&it));
        let running_share = waited.map_or(1.0, |waited| (1.0 - waited / seconds).max(0.0));
        let _ = reply.send(Timing { seconds, running_share, usage: None });
    }
}

/// A kernel as the sampler sees it. On the sampler's own thread it would be pinned to one core, and so would
/// any thread that it started.
struct Remote<'a> {
    team: &'a Team<'a>,
    kernel: usize,
    orders: &'a Sender<Order>,
}

impl Remote<'_> {
    fn order(&self, calls: usize) -> Result<Timing> {
        let (reply, answer) = mpsc::channel();
        self.team.rest(|| {
            let _ = self.orders.send(Order { kernel: self.kernel, calls, reply });
            // Only a kernel's panic leaves an order unanswered, and that reaches the caller instead.
            answer.recv().map_err(|_| Error::Interrupted)
        })
    }
}

impl Task for Remote<'_> {
    fn step(&mut self) -> Result<()> {
        self.order(1).map(drop)
    }

    fn time(&mut self, steps: usize, _: &dyn Clock) -> Result<Timing> {
        self.order(steps)
    }
}

/// Holds what the closures' threads show against what the probes beside them saw of other programs.
fn settle_preemption(record: &mut Record) {
    let is_known = RunQueueWaits::now().is_some();
    for point in &mut record.points {
        let cpu_share = record.roofs[point.roofs].cpu_share.unwrap_or(1.0);
        point.preempted = match is_known {
            // On an idle machine, a closure's threads wait only for each other, which is part of its cost.
            true => point.preempted && cpu_share < IDLE,
            false => cpu_share < Usage::UNDISTURBED,
        };
    }
}

/// Nothing is known of these points' formats, batches or caches, so they are drawn as `place` draws its own.
fn as_placed(mut record: Record) -> Record {
    let place = |point: Point| {
        let placed = PlacedPoint {
            roofs: point.roofs,
            source: point.source,
            kernel: point.kernel.clone(),
            format: None,
            arithmetic: Some(point.arithmetic),
            batch: None,
            step: None,
            forecast: None,
            import: None,
            cost: point.cost,
            seconds: Some(point.seconds),
            efficiency: Some(point.efficiency),
            bound: Some(point.bound),
        };
        judged(placed, point.kernel, 1)
    };
    record.placed = record.points.drain(..).map(place).collect();
    // That report explains a point above its roof itself.
    record.findings.disturbances.retain(|it| !matches!(it, Disturbance::AboveRoof { .. }));
    let profile = Profile::of_host(&record.machine);
    for roofs in &mut record.roofs {
        roofs.profile = Some(profile.clone());
    }
    record
}
