//! `cargo bench --bench decode`: Criterion times whole steps of one model, with all its layers.
//! The cases that it ran are then sampled again, interleaved with their roofs, for the report.

mod common;

use std::time::Duration;

use criterion::{BenchmarkId, SamplingMode, Throughput};
use itertools::Itertools;
use ridgewalk::experiment::{Decode, DecodeWorkload, Layers, Settings};
use ridgewalk::input::read_model;
use ridgewalk::machine::{Machine, Team};
use ridgewalk::record::Phase;

const MODEL: &str = "smollm2-135m";

fn main() -> ridgewalk::Result<()> {
    let mut criterion = common::criterion();
    let machine = Machine::detect();
    let (workers, settings) =
        (machine.workers(machine.host().cores)?, Settings::for_machine(&machine));
    let decode = Decode {
        batches: vec![1, 8, 32],
        contexts: vec![0, 512],
        prompts: vec![128],
        layers: Layers::All,
        ..Decode::new(read_model(MODEL)?)
    };

    // Made only if the filter lets a case through.
    let mut workload: Option<DecodeWorkload> = None;
    let mut ran = Vec::new();
    let mut group = criterion.benchmark_group(MODEL);
    group.sampling_mode(SamplingMode::Flat);
    for case in decode.cases()? {
        let load = case.load;
        let mut time = |team: &Team, steps| {
            let ready =
                workload.take().map_or_else(|| decode.prepare(&machine, &settings, team), Ok)?;
            let ready = workload.insert(ready);
            // This untimed step also gives the threads time to wake.
            ready.verify(team, case)?;
            (0..steps)
                .map(|_| ready.step(team, case).map(|step| step.0))
                .sum::<ridgewalk::Result<f64>>()
        };
        // An element is one token.
        group.throughput(Throughput::Elements(load.tokens() as u64));
        let id = BenchmarkId::new(format!("{}/context {}", case.phase, load.cached), load.tokens());
        group.bench_function(id, |bencher| {
            bencher.iter_custom(|steps| {
                Duration::from_secs_f64(
                    workers.run(|team| time(team, steps)).unwrap_or_else(|error| panic!("{error}")),
                )
            });
            ran.push(case);
        });
    }
    group.finish();
    criterion.final_summary();
    drop(workload);
    if !common::is_measuring() || ran.is_empty() {
        return Ok(());
    }
    let loads = |phase| ran.iter().filter(move |case| case.phase == phase).map(|case| case.load);
    let batches = loads(Phase::Decode).map(|load| load.sequences).unique().collect();
    let contexts = loads(Phase::Decode).map(|load| load.cached).unique().collect();
    let prompts = loads(Phase::Prefill).map(|load| load.new_tokens).unique().collect();
    let sampled = Decode { batches, contexts, prompts, ..decode };
    common::report(|| sampled.run(&machine, &settings, &|_| ()))
}
