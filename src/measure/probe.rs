//! The roof probes. They share work among the same threads, and in the same way, as the kernels.

use std::hint::black_box;
use std::rc::Rc;
use std::time::Instant;

use super::fastest_read::FastestRead;
use super::rotation::{Pools, Rotation};
use super::sampler::Task;
use crate::error::{Error, Result};
use crate::format::Arithmetic;
use crate::kernel::{Kernels, READ_GRAIN};
use crate::machine::{Pages, Team};
use crate::record::{Level, ReadPattern};
use crate::roofline::Cost;
use crate::units::{Bytes, Flops, Seconds};

/// What one step of a probe does.
#[derive(Clone, Copy)]
pub(super) enum Work {
    Reads(Bytes),
    Computes(Flops),
}

impl Work {
    pub fn rate(self, step: Seconds) -> Level {
        match self {
            Self::Reads(bytes) => Level::BytesPerSecond(bytes / step),
            Self::Computes(flops) => Level::FlopsPerSecond(flops / step),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Timed,
    WarmUp,
}

/// A task that does only one kind of work, as fast as the machine can.
pub(crate) struct Probe<'a> {
    pub(super) work: Work,
    /// For a probe of a cache, what it reads over and over.
    pub(super) working_set: Option<Bytes>,
    pub(super) step: Box<dyn FnMut(Step) + 'a>,
}

impl Task for Probe<'_> {
    fn step(&mut self) -> Result<()> {
        (self.step)(Step::Timed);
        Ok(())
    }

    /// A cache must be filled, and DRAM must first take back what the last task left dirty.
    fn warm_up(&mut self) -> Result<()> {
        if matches!(self.work, Work::Reads(_)) {
            (self.step)(Step::WarmUp);
        }
        Ok(())
    }
}

/// Units of work for each thread in a step: enough to even out unequal cores.
const UNITS: usize = 128;
/// Turns of a multiply-add loop in a unit: a few microseconds.
const TURNS: usize = 1024;

impl<'a> Probe<'a> {
    /// The buffer that DRAM probes read.
    pub fn cold_data(team: &Team, pools: Pools) -> Result<Rc<Rotation>> {
        let (step, copies) = pools.probe_rotation(team.at_once());
        Rotation::new(team, step.0 as usize, copies, |first| fill(team, first)).map(Rc::new)
    }

    /// Reads from DRAM and stores nothing, as decode does.
    pub fn dram(team: &'a Team, kernels: &'a Kernels, data: Rc<Rotation>) -> Self {
        const UNIT: usize = 4 * READ_GRAIN;
        Self::fastest_read(Bytes(data.len() as u64), None, move |pattern, parts| {
            let data = data.next_part(data.len() / parts);
            team.share(data.len() / UNIT, |claim| {
                black_box(kernels.read(&data[claim.start * UNIT..claim.end * UNIT], pattern));
            });
        })
    }

    /// As [`Self::dram`], on the leading thread alone.
    pub fn dram_alone(kernels: &'a Kernels, data: Rc<Rotation>) -> Self {
        let step = Pools::probe_step(1);
        Self::fastest_read(step, None, move |pattern, parts| {
            _ = black_box(kernels.read(data.next_part(step.0 as usize / parts), pattern))
        })
    }

    /// Each thread reads its own part of `working_set` over and over.
    pub fn cache(team: &'a Team, kernels: &'a Kernels, working_set: Bytes) -> Result<Self> {
        let part = (working_set.0 as usize / team.at_once() / READ_GRAIN).max(1) * READ_GRAIN;
        let mut data = Pages::new(part * team.at_once())?;
        fill(team, &mut data);
        let passes = ((32 << 20) / part).max(2) * team.at_once();
        let working_set = Some(Bytes(data.len() as u64));
        Ok(Self::fastest_read(Bytes((passes * part) as u64), working_set, move |pattern, parts| {
            let threads = team.at_once();
            let own_part = |worker: usize| &data[worker % threads * part..][..part];
            team.share_with(
                (passes / parts).next_multiple_of(threads).max(threads),
                own_part,
                |own, claim| claim.for_each(|_| _ = black_box(kernels.read(own, pattern))),
            );
        }))
    }

    /// One kind of multiply-add, on every thread.
    pub fn peak(team: &'a Team, kernels: &'a Kernels, arithmetic: Arithmetic) -> Self {
        Self::computing(team, move |turns| kernels.peak(arithmetic, turns))
    }

    /// The f32 multiply-add, one value at a time, on every thread.
    pub fn scalar_peak(team: &'a Team, kernels: &'a Kernels) -> Self {
        Self::computing(team, |turns| kernels.scalar_peak(turns))
    }

    /// The f32 multiply-add on the leading thread alone.
    pub fn peak_alone(kernels: &'a Kernels) -> Self {
        let run = || kernels.peak(Arithmetic::F32, UNITS * TURNS);
        Self { work: Work::Computes(run()), working_set: None, step: Box::new(move |_| _ = run()) }
    }

    fn computing(team: &'a Team, run: impl Fn(usize) -> Flops + Sync + 'a) -> Self {
        let units = UNITS * team.at_once();
        let work = Work::Computes(run(TURNS) * units as u64);
        Self {
            work,
            working_set: None,
            step: Box::new(move |_| team.share(units, |claim| _ = run(claim.len() * TURNS))),
        }
    }

    /// Reads in the fastest pattern of late, so that no kernel reads better than its roof. `read` does one of so
    /// many parts of a step. A warm-up is a step's worth of them, and all but its first are trials.
    fn fastest_read(
        step: Bytes,
        working_set: Option<Bytes>,
        mut read: impl FnMut(ReadPattern, usize) + 'a,
    ) -> Self {
        const PARTS: usize = 4;
        let mut fastest = FastestRead::default();
        let mut run = move |step| {
            read(fastest.pattern(), if step == Step::Timed { 1 } else { PARTS });
            if step == Step::WarmUp {
                fastest.try_next(|pattern| {
                    let start = Instant::now();
                    read(pattern, PARTS);
                    Seconds(start.elapsed().as_secs_f64())
                });
            }
        };
        (0..FastestRead::FIRST_TRIALS).for_each(|_| run(Step::WarmUp));
        Self { work: Work::Reads(step), working_set, step: Box::new(run) }
    }
}

/// Writes ordinary floats that differ from page to page, so that no page is shared or merged.
fn fill(team: &Team, bytes: &mut [u8]) {
    const CHUNK: usize = 4096;
    team.share_chunks(bytemuck::cast_slice_mut::<_, f32>(bytes), CHUNK, |index, chunk| {
        chunk
            .iter_mut()
            .enumerate()
            .for_each(|(at, value)| *value = ((index * CHUNK + at) % 1_000_003 + 1) as f32);
    });
}

/// `c = a + b` over cold arrays: one operation for twelve bytes.
pub(crate) struct VectorAdd<'a> {
    team: &'a Team<'a>,
    kernels: &'a Kernels,
    terms: Rc<Rotation>,
    sums: Pages,
    turn: usize,
}

impl<'a> VectorAdd<'a> {
    /// Reads the probes' buffer, and writes a rotation of its own.
    pub fn new(
        team: &'a Team,
        kernels: &'a Kernels,
        terms: Rc<Rotation>,
        pools: Pools,
    ) -> Result<Self> {
        let mut sums = Pages::new(terms.len() * pools.copies(Bytes(terms.len() as u64)))?;
        sums.chunks_mut(terms.len()).for_each(|copy| fill(team, copy));
        Ok(Self { team, kernels, terms, sums, turn: 0 })
    }

    pub fn cost(&self) -> Cost {
        let array = self.terms.len() as u64;
        Cost { flops: Flops(array / 4), bytes: Bytes(3 * array) }
    }

    fn add(&mut self) -> [&[f32]; 3] {
        const CHUNK: usize = 16 << 10;
        let [a, b]: [&[f32]; 2] = [(); 2].map(|()| bytemuck::cast_slice(self.terms.next()));
        self.turn = (self.turn + a.len()) % self.sums.floats().len();
        let (sums, kernels) = (&mut self.sums.floats_mut()[self.turn..][..a.len()], self.kernels);
        self.team.share_chunks(sums, CHUNK, |index, sums| {
            kernels.add(&a[index * CHUNK..], &b[index * CHUNK..], sums)
        });
        [a, b, sums]
    }
}

impl Task for VectorAdd<'_> {
    fn step(&mut self) -> Result<()> {
        self.add();
        Ok(())
    }

    fn verify(&mut self) -> Result<()> {
        let [a, b, sums] = self.add();
        let right = itertools::izip!(a, b, sums)
            .all(|(&a, &b, &sum)| f64::from(a) + f64::from(b) == f64::from(sum));
        right.then_some(()).ok_or_else(|| Error::WrongResult("the vector add".into()))
    }
}
