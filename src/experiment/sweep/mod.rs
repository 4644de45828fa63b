//! Does batching come free here, and up to which batch?

mod workload;

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use self::workload::Plan;
pub use self::workload::{Case, Workload};
use super::session::{self, Progress, Session, Settings};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::machine::{Machine, Team};
use crate::measure::{Probe, Rotation, Subject, Survey, Timed};
use crate::record::{Ceiling, Command, Kernel, Record, Residence};
use crate::roofline::Shape;
use crate::units::Bytes;

/// One weight matrix, multiplied at a range of batches.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// `None` is 4096x4096 when cold, with 4096 more outputs for each 16 more threads. When hot, it fits the cache.
    pub shape: Option<Shape>,
    /// Each is run by every kernel that has it.
    pub formats: Vec<Format>,
    /// What to run.
    pub kernels: Vec<Kernel>,
    /// `None` doubles from 1 to 512, stops the slow kernels sooner, and adds the few that find the free batch exactly.
    pub batches: Option<Vec<usize>>,
    /// Where the weights are when a step begins.
    pub cache: Residence,
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            shape: None,
            formats: vec![Format::F32, Format::F16],
            kernels: vec![Kernel::Matmul, Kernel::Matvec, Kernel::Matrixmultiply],
            batches: None,
            cache: Residence::Cold,
        }
    }
}

impl Sweep {
    /// Checks every kernel against the reference, and then times it between probes of its roofs.
    pub fn run(
        &self,
        machine: &Machine,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Record> {
        let plan = self.plan(machine, settings)?;
        let session = Session::new(Command::Sweep, machine, settings, plan.pools, progress);
        session.for_each_team(|session, team, cold| measure(self, &plan, session, team, cold))
    }

    /// Makes the matrices, for a caller that does its own timing.
    pub fn prepare(&self, machine: &Machine, settings: &Settings, team: &Team) -> Result<Workload> {
        let plan = self.plan(machine, settings)?;
        settings.tune(machine, team)?;
        Workload::new(team, &plan)
    }

    /// Every kernel, format and batch that will run, but for those that the run adds to find the free batch.
    pub fn cases(&self, quick: bool) -> Vec<Case> {
        let mut cases = Vec::new();
        for &kernel in self.kernels.iter().unique() {
            let batches = self.batches.clone().unwrap_or_else(|| default_batches(kernel, quick));
            let formats =
                self.formats.iter().unique().filter(|&&format| workload::supports(kernel, format));
            let pairs = formats.cartesian_product(batches.into_iter().sorted().dedup());
            cases.extend(pairs.map(|(&format, batch)| Case { kernel, format, batch }));
        }
        cases
    }

    /// The shape that will run: its own, or the default for that machine.
    pub fn shape_on(&self, machine: &Machine, settings: &Settings) -> Shape {
        self.shape.unwrap_or_else(|| self.default_shape(machine, settings))
    }

    fn plan(&self, machine: &Machine, settings: &Settings) -> Result<Plan> {
        let cases = self.cases(settings.quick);
        cases.iter().try_for_each(|case| session::check_batch(case.batch))?;
        if !self
            .kernels
            .iter()
            .cartesian_product(&self.formats)
            .any(|(&kernel, &format)| workload::supports(kernel, format))
        {
            let problem = "there is nothing to run: matrixmultiply and naive have only f32, so add that format or the matmul kernel";
            return Err(Error::Invalid(problem.into()));
        }
        session::check_points(cases.len() * settings.threads.len())?;
        settings.validate()?;
        Plan::new(machine, settings, self.shape_on(machine, settings), self.cache, cases)
    }

    fn default_shape(&self, machine: &Machine, settings: &Settings) -> Shape {
        let shape = |outputs, inputs| Shape::new(outputs, inputs).expect("small sides");
        let at_once = settings.threads.iter().map(|&it| machine.at_once(it));
        let most_threads = at_once.max().unwrap_or(1);
        // Threads share out the outputs. Each needs a few panels, and a step far longer than its hand-over.
        if self.cache == Residence::Cold {
            return shape(4096 * most_threads.div_ceil(16), 4096);
        }
        // A quarter of the last level leaves room for X and Y. A guest may get little of its host's.
        let threads = settings.threads.iter().copied().min().unwrap_or(1);
        let last_level =
            machine.caches_of(threads).last().map_or(Bytes::mib(2), |level| level.total());
        let room = Bytes(last_level.0 / 4).min(Bytes::mib(4) * threads as u64);
        let fits =
            |shape: &Shape| self.formats.iter().all(|&format| shape.weight_bytes(format) <= room);
        let sides = (1..=32).rev().map(|step| 128 * step);
        let mut shapes = sides.map(|side| shape(side.max(64 * most_threads), side));
        shapes.find(fits).unwrap_or(shape(64, 64))
    }
}

fn default_batches(kernel: Kernel, quick: bool) -> Vec<usize> {
    let top = match (kernel, quick) {
        (Kernel::Matmul, _) | (Kernel::Matrixmultiply, false) => 512,
        (Kernel::Matvec, false) => 32,
        (Kernel::Matvec | Kernel::Matrixmultiply, true) | (Kernel::Naive, false) => 8,
        (Kernel::Naive, true) => 2,
    };
    (0..=usize::ilog2(top)).map(|power| 1 << power).collect()
}

fn measure(
    sweep: &Sweep,
    plan: &Plan,
    session: &mut Session,
    team: &Team,
    cold: Rc<Rotation>,
) -> Result<()> {
    let kernels = &session.settings.kernels;
    let workload = Workload::new(team, plan)?;
    let mut survey = session.survey(team, cold);

    let ceilings = match plan.cache {
        Residence::Cold => BTreeMap::new(),
        Residence::Hot => add_cache_ceilings(plan, session, team, &mut survey)?,
    };
    let workload = &workload;
    let point = move |case: Case| {
        let (arithmetic, cost) = (kernels.arithmetic(case.format), case.cost(plan.shape));
        let subject = Subject {
            shape: Some(plan.shape),
            batch: case.batch,
            ceiling: ceilings.get(&plan.shape.weight_bytes(case.format)).copied(),
            ..Subject::new(case.kernel, case.format, arithmetic, cost)
        };
        let task = Timed {
            step: move || workload.step(team, case),
            verify: move || workload.verify(team, case),
            warm_up_steps: if plan.cache == Residence::Hot { 2 } else { 0 },
        };
        (subject, task)
    };
    for (subject, task) in plan.cases.iter().copied().map(&point) {
        survey.add_point(subject, task);
    }
    if sweep.batches.is_none() {
        survey.find_free_batches(move |like, batch| point(Case { batch, ..plan.cases[like] }));
    }
    session.record.findings.format_errors = workload.format_errors(team)?;
    session.take(survey)
}

/// For each size of weights, the ceiling of the smallest cache that holds it. A level's probe
/// rereads as much as the smallest weights in that level.
fn add_cache_ceilings<'a>(
    plan: &Plan,
    session: &Session<'a>,
    team: &'a Team,
    survey: &mut Survey<'a>,
) -> Result<BTreeMap<Bytes, usize>> {
    let caches = session.machine.caches_of(team.size());
    let sizes = plan.cases.iter().map(|case| plan.shape.weight_bytes(case.format)).sorted().dedup();
    let mut ceilings = BTreeMap::new();
    for (cache, sizes) in &sizes.chunk_by(|&size| caches.iter().find(|cache| cache.total() >= size))
    {
        let sizes: Vec<_> = sizes.collect();
        let name = cache.map_or(Ceiling::BEYOND_CACHE.into(), |cache| format!("L{}", cache.level));
        let index =
            survey.add_ceiling(name, Probe::cache(team, &session.settings.kernels, sizes[0])?);
        ceilings.extend(sizes.into_iter().map(|size| (size, index)));
    }
    Ok(ceilings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hot_default_fits_the_cache_or_a_small_guess() {
        let sweep = Sweep { cache: Residence::Hot, ..Sweep::default() };
        let shape = |caches: &[_]| {
            let machine = Machine::imagined(4, caches, Bytes::mib(8000));
            sweep.default_shape(&machine, &Settings::for_machine(&machine)).to_string()
        };
        assert_eq!(shape(&[(2, Bytes::kib(256), 1), (3, Bytes::mib(6), 4)]), "512x512");
        assert_eq!(shape(&[(3, Bytes::mib(504), 4)]), "2048x2048");
        assert_eq!(shape(&[]), "256x256");
    }

    #[test]
    fn the_default_shape_grows_with_a_large_host() {
        let shapes = |cores| {
            let caches = [(2, Bytes::mib(1), 1), (3, Bytes::mib(32), 8)];
            let machine = Machine::imagined(cores, &caches, Bytes::mib(256 << 10));
            [Residence::Cold, Residence::Hot].map(|cache| {
                let sweep = Sweep { cache, ..Sweep::default() };
                sweep.plan(&machine, &Settings::for_machine(&machine)).unwrap().shape.to_string()
            })
        };
        assert_eq!(shapes(16), ["4096x4096", "2048x2048"]);
        assert_eq!(shapes(64), ["16384x4096", "4096x4096"]);
        assert_eq!(shapes(192), ["49152x4096", "12288x4096"]);
    }

    #[test]
    fn the_control_pays_for_the_weights_on_every_row() {
        let shape = Shape::new(4096, 4096).unwrap();
        let cost = Case { kernel: Kernel::Matvec, format: Format::F16, batch: 8 }.cost(shape);
        assert_eq!((cost.flops.0, cost.bytes.0), (268_435_456, 8 * (33_554_432 + 32_768)));
    }
}
