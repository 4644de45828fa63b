//! A made-up machine of two threads, whose true step times are known, under the real survey.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{Setup, Survey};
use crate::error::Result;
use crate::format::{Arithmetic, Format};
use crate::input::read_record;
use crate::machine::Usage;
use crate::measure::probe::{Probe, Work};
use crate::measure::{Breakdown, Clock, Effort, Share, Status, Subject, Task, Timing};
use crate::model::Role;
use crate::record::{Batching, Command, Findings, Kernel, Record, Source};
use crate::roofline::{Cost, Roofline, Shape};
use crate::units::{Bandwidth, Bytes, FlopRate, Flops, Seconds};

pub const ROOFLINE: Roofline = Roofline { bandwidth: Bandwidth(40e9), peak: FlopRate(400e9) };
/// The share of its roof that every kernel reaches.
pub const SHARE: f64 = 0.9;
/// A busy program and one of the threads take turns this long on a CPU.
const TIME_SLICE: f64 = 4e-3;

/// How a speed changes with the time, as a factor.
#[derive(Clone, Copy, Debug, Default)]
pub enum Course {
    #[default]
    Level,
    /// Between 1 and `factor`, with a new draw after each `dwell` seconds.
    Bimodal { factor: f64, dwell: f64 },
    /// A sine of this relative `depth`.
    Drifts { depth: f64, period: f64 },
    /// From 1 to `factor`, for good.
    Falls { factor: f64, at: f64 },
}

impl Course {
    fn at(self, time: f64, seed: u64) -> f64 {
        match self {
            Self::Bimodal { factor, dwell } => {
                let mut draw = SmallRng::seed_from_u64(seed ^ (time / dwell) as u64);
                if draw.random() { factor } else { 1.0 }
            }
            Self::Drifts { depth, period } => {
                1.0 + depth * (time / period * std::f64::consts::TAU).sin()
            }
            Self::Falls { factor, at } if time >= at => factor,
            Self::Level | Self::Falls { .. } => 1.0,
        }
    }
}

/// What befalls a run. The default is a quiet machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    pub seed: u64,
    /// The standard deviation of the logarithm of a step's time.
    pub noise: f64,
    pub bandwidth: Course,
    pub peak: Course,
    /// When a busy program starts on one thread's CPU.
    pub busy_from: Option<f64>,
    /// When the process is suspended, for ten seconds.
    pub paused_at: Option<f64>,
}

pub struct FakeMachine {
    conditions: Conditions,
    now: Cell<f64>,
    /// The time so far in which the second thread was off its CPU.
    lost: Cell<f64>,
    pause: Cell<Option<f64>>,
    random: RefCell<SmallRng>,
}

impl Clock for &FakeMachine {
    fn now(&self) -> Seconds {
        Seconds(self.now.get())
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Timing> {
        self.advance(1e-6);
        let (start, lost) = (self.now(), self.lost.get());
        work()?;
        let seconds = self.since(start);
        let shares = [1.0, 1.0 - (self.lost.get() - lost) / seconds.0];
        Ok(Timing::new(seconds, Some(Usage::of(&shares, 2))))
    }
}

impl FakeMachine {
    pub fn new(conditions: Conditions) -> Self {
        Self {
            conditions,
            now: Cell::new(0.0),
            lost: Cell::new(0.0),
            pause: Cell::new(conditions.paused_at),
            random: RefCell::new(SmallRng::seed_from_u64(conditions.seed)),
        }
    }

    /// Lets both threads run for so long, and returns the time that this takes.
    fn advance(&self, running: f64) -> Seconds {
        let (start, mut lost) = (self.now.get(), 0.0);
        if self.conditions.busy_from.is_some_and(|from| start >= from) {
            let into_turn = start % (2.0 * TIME_SLICE);
            let slices_ended = ((into_turn.min(TIME_SLICE) + running) / TIME_SLICE).floor();
            lost += TIME_SLICE * slices_ended - (into_turn - TIME_SLICE).max(0.0);
        }
        if self.pause.get().is_some_and(|at| start + running >= at) {
            self.pause.set(None);
            lost += 10.0;
        }
        self.lost.set(self.lost.get() + lost);
        self.now.set(start + running + lost);
        Seconds(running + lost)
    }

    /// Does work at this `share` of the roofs of the moment.
    pub fn run(&self, cost: Cost, share: f64) -> Seconds {
        let (Conditions { seed, noise, bandwidth, peak, .. }, now) =
            (self.conditions, self.now.get());
        let reading = cost.bytes / (ROOFLINE.bandwidth * bandwidth.at(now, seed));
        let computing = cost.flops / (ROOFLINE.peak * peak.at(now, seed));
        let scatter = (noise * self.random.borrow_mut().sample::<f64, _>(StandardNormal)).exp();
        self.advance(reading.0.max(computing.0) / share * scatter)
    }

    fn probe(&self, work: Work) -> Probe<'_> {
        let cost = match work {
            Work::Reads(bytes) => Cost { flops: Flops(0), bytes },
            Work::Computes(flops) => Cost { flops, bytes: Bytes(0) },
        };
        Probe { work, working_set: None, step: Box::new(move |_| _ = self.run(cost, 1.0)) }
    }

    pub fn survey(&self) -> Survey<'_> {
        let setup = Setup { threads: 2, isa: "fake".into(), extensions: vec![], streaming: None };
        let peak = |_| self.probe(Work::Computes(Flops(200_000_000)));
        Survey::on(setup, self, self.probe(Work::Reads(Bytes::mib(32))), peak)
    }

    /// The concluded record of a `sweep` or a `decode` of [`shape`], which looks for the free batch.
    pub fn record(&self, command: Command, effort: Effort, checkpoint: impl Fn(Status)) -> Record {
        let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records/schema-1-decode.json");
        let blank =
            Record { findings: Findings::default(), ..read_record(saved.as_ref()).unwrap() };
        let is_decode = command == Command::Decode;
        let model = blank.points[0].model.clone().filter(|_| is_decode);
        let point = |kernel: Kernel, batch: usize| {
            let cost = match kernel {
                Kernel::Matvec => shape().matmul_cost(Format::F32, 1).times(batch),
                _ => shape().matmul_cost(Format::F32, batch),
            };
            let name = if is_decode { "model".into() } else { kernel.to_string() };
            let subject = Subject {
                batch,
                shape: Some(shape()).filter(|_| !is_decode),
                model: model.clone(),
                ..Subject::new(name, Format::F32, Arithmetic::F32, cost)
            };
            (subject, Product { machine: self, cost, is_decode, taken: Vec::new() })
        };
        let mut survey = self.survey();
        let matmuls = (0..=8).map(|power| point(Kernel::Matmul, 1 << power));
        let controls =
            [1, 4].into_iter().filter(|_| !is_decode).map(|it| point(Kernel::Matvec, it));
        matmuls.chain(controls).for_each(|(subject, task)| survey.add_point(subject, task));
        survey.find_free_batches(|_, batch| point(Kernel::Matmul, batch));
        let checkpoint = |status| {
            checkpoint(status);
            ControlFlow::Continue(())
        };
        let (roofs, points) = survey.run("fake", effort, &checkpoint).unwrap();
        let mut record = Record { command, roofs: vec![roofs], points, ..blank };
        record.machine.logical_cpus = 2;
        crate::analysis::conclude(&mut record);
        record
    }
}

pub fn shape() -> Shape {
    Shape::new(4096, 4096).unwrap()
}

/// The free batch of [`shape`] under these roofs, by the model alone.
pub fn true_free_batch(roofline: Roofline) -> usize {
    let time = |batch| roofline.least_time(shape().matmul_cost(Format::F32, batch));
    (1..).take_while(|&batch| time(batch) / time(1) <= Batching::FREE).count()
}

/// One product, which in `decode` is the only operator of a model.
struct Product<'a> {
    machine: &'a FakeMachine,
    cost: Cost,
    is_decode: bool,
    taken: Vec<Seconds>,
}

impl Task for Product<'_> {
    fn step(&mut self) -> Result<()> {
        self.taken.push(self.machine.run(self.cost, SHARE));
        Ok(())
    }

    fn verify(&mut self) -> Result<()> {
        self.machine.run(self.cost, SHARE);
        Ok(())
    }

    fn take_breakdown(&mut self) -> Option<Breakdown> {
        let steps = self.taken.len() as f64;
        let seconds = self.taken.drain(..).sum::<Seconds>() * steps.recip();
        let share =
            Share { role: Role::MlpUp, arithmetic: Arithmetic::F32, cost: self.cost, seconds };
        let (shares, source) = (vec![share], Source::Measured);
        self.is_decode.then_some(Breakdown { shares, experts_touched: None, source })
    }
}
