//! `cargo bench`: Criterion times matvec against matmul by format and batch, and then the cases that
//! it ran are sampled again, interleaved with their roofs, for the roofline and the answer.
//!
//! Criterion times one case after another, so a change in the machine's speed shifts its figures
//! against each other. Quote the roofline's.

mod common;

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use itertools::Itertools;
use ridgewalk::Result;
use ridgewalk::experiment::{Case, Settings, Sweep, Workload};
use ridgewalk::format::Format;
use ridgewalk::machine::{Machine, Workers};
use ridgewalk::record::Kernel;
use strum::VariantArray;

fn main() {
    let mut criterion = common::criterion();
    let machine = Machine::detect();
    let workers = or_exit(machine.workers(machine.host().cores));
    let bench = Bench { workers, settings: Settings::for_machine(&machine), machine };
    let ran: Vec<_> =
        Format::VARIANTS.iter().flat_map(|&format| bench.group(&mut criterion, format)).collect();
    criterion.final_summary();

    if common::is_measuring() && !ran.is_empty() {
        or_exit(bench.roofline(&ran));
    }
}

struct Bench {
    machine: Machine,
    settings: Settings,
    workers: Workers,
}

impl Bench {
    /// Offers one format's cases to Criterion, and returns those that its filter let through.
    fn group(&self, criterion: &mut Criterion, format: Format) -> Vec<Case> {
        let kernels = vec![Kernel::Matmul, Kernel::Matvec];
        let sweep = Sweep { formats: vec![format], kernels, ..Sweep::default() };
        let shape = sweep.shape_on(&self.machine, &self.settings);
        let prepare =
            || or_exit(self.workers.run(|team| sweep.prepare(&self.machine, &self.settings, team)));
        let mut workload = None;
        let mut ran = Vec::new();
        let mut group = criterion.benchmark_group(format.to_string());
        group.sampling_mode(SamplingMode::Flat);
        for case in sweep.cases(false) {
            let cost = case.cost(shape);
            // An element is one FLOP.
            group.throughput(Throughput::ElementsAndBytes {
                elements: cost.flops.0,
                bytes: cost.bytes.0,
            });
            group.bench_function(
                BenchmarkId::new(case.kernel.to_string(), case.batch),
                |bencher| {
                    let workload = workload.get_or_insert_with(prepare);
                    bencher.iter_custom(|steps| or_exit(self.time(workload, case, steps)));
                    ran.push(case);
                },
            );
        }
        group.finish();
        ran.dedup();
        ran
    }

    fn time(&self, workload: &mut Workload, case: Case, steps: u64) -> Result<Duration> {
        self.workers.run(move |team| {
            // This untimed step also gives the threads time to wake.
            workload.verify(team, case)?;
            let start = Instant::now();
            (0..steps).try_for_each(|_| workload.step(team, case))?;
            Ok(start.elapsed())
        })
    }

    fn roofline(&self, ran: &[Case]) -> Result<()> {
        let mut sweep = Sweep {
            formats: ran.iter().map(|case| case.format).unique().collect(),
            kernels: ran.iter().map(|case| case.kernel).unique().collect(),
            ..Sweep::default()
        };
        if !sweep.cases(false).iter().all(|case| ran.contains(case)) {
            sweep.batches = Some(ran.iter().map(|case| case.batch).collect());
        }
        common::report(|| sweep.run(&self.machine, &self.settings, &|_| ()))
    }
}

fn or_exit<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        std::process::exit(1)
    })
}
