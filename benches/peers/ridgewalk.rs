//! Ridgewalk as a contender. It answers the requests that `contender.py` describes.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;

use ridgewalk::experiment::{
    Attention, AttentionCase, AttentionWorkload, Case, Settings, Sweep, Workload,
};
use ridgewalk::format::Format;
use ridgewalk::input::{counts, names};
use ridgewalk::machine::{Machine, Team, Workers};
use ridgewalk::model::KvHeads;
use ridgewalk::record::{AttentionKernel, Kernel, Phase};
use ridgewalk::roofline::Shape;
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
enum Request {
    ReadLists { shapes: String, formats: String, batches: String },
    AttentionSteps(AttentionLists),
    Prepare { problem: Problem, batches: Vec<usize> },
    Select { batch: usize },
    Time { warm_up: u32, steps: u32 },
    Release,
    Accuracy { shape: Shape, formats: Vec<Format>, batch: usize },
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Problem {
    Matmul { shape: Shape, format: Format },
    Attention(AttentionProblem),
}

#[derive(Deserialize)]
struct Layer {
    heads: usize,
    kv_heads: usize,
    head_dim: usize,
}

#[derive(Deserialize)]
struct AttentionLists {
    #[serde(flatten)]
    layer: Layer,
    contexts: String,
    formats: String,
    phases: Option<String>,
}

#[derive(Deserialize)]
struct AttentionProblem {
    #[serde(flatten)]
    layer: Layer,
    context: usize,
    format: Format,
    phase: Phase,
}

impl Layer {
    fn flash(
        self,
        contexts: Vec<usize>,
        formats: Vec<Format>,
        phases: Option<Vec<Phase>>,
    ) -> Attention {
        Attention {
            heads: self.heads,
            kv_heads: Some(vec![KvHeads::Count(self.kv_heads)]),
            head_dim: self.head_dim,
            contexts: Some(contexts),
            batches: Some(vec![1]),
            formats: Some(formats),
            kernels: Some(vec![AttentionKernel::Flash]),
            phases,
            ..Attention::default()
        }
    }
}

enum Prepared {
    Matmul(Workload, Case),
    Attention(AttentionWorkload, AttentionCase),
}

impl Prepared {
    fn select(&mut self, team: &Team, batch: usize) -> ridgewalk::Result<()> {
        match self {
            Self::Matmul(workload, case) => {
                case.batch = batch;
                workload.verify(team, *case)
            }
            Self::Attention(workload, case) => {
                case.batch = batch;
                workload.verify(team, *case)
            }
        }
    }

    fn step(&self, team: &Team) -> ridgewalk::Result<()> {
        match self {
            Self::Matmul(workload, case) => workload.step(team, *case),
            Self::Attention(workload, case) => workload.step(team, *case),
        }
    }
}

struct Worker {
    machine: Machine,
    settings: Settings,
    workers: Workers,
    prepared: Option<Prepared>,
}

fn matmul_sweep(shape: Shape, formats: Vec<Format>, batches: Vec<usize>) -> Sweep {
    let (shape, kernels, batches) = (Some(shape), vec![Kernel::Matmul], Some(batches));
    Sweep { shape, formats, kernels, batches, ..Sweep::default() }
}

/// A step and its work, which every contender is credited with.
fn describe(case: AttentionCase) -> Value {
    json!({
        "phase": case.phase,
        "format": case.format,
        "context": case.span.context,
        "flops": case.cost().flops,
        "kv_cache_bytes": case.layer.cache_bytes(case.format, case.span),
    })
}

impl Worker {
    fn answer(&mut self, request: Request) -> Result<Value> {
        let Self { machine, settings, workers, prepared } = self;
        Ok(match request {
            Request::ReadLists { shapes, formats, batches } => {
                let shapes: std::result::Result<Vec<Shape>, _> =
                    shapes.split(',').map(str::parse).collect();
                json!([shapes?, names::<Format>(&formats)?, counts(&batches)?])
            }
            Request::AttentionSteps(AttentionLists { layer, contexts, formats, phases }) => {
                let phases = phases.as_deref().map(names).transpose()?;
                let attention = layer.flash(counts(&contexts)?, names(&formats)?, phases);
                attention.cases()?.into_iter().map(describe).collect()
            }
            Request::Prepare { problem: Problem::Attention(problem), .. } => {
                let AttentionProblem { layer, context, format, phase } = problem;
                let attention = layer.flash(vec![context], vec![format], Some(vec![phase]));
                let workload = workers.run(|team| attention.prepare(machine, settings, team))?;
                *prepared = Some(Prepared::Attention(workload, attention.cases()?[0]));
                json!(true)
            }
            Request::Prepare { problem: Problem::Matmul { shape, format }, batches } => {
                let sweep = matmul_sweep(shape, vec![format], batches);
                let workload = workers.run(|team| sweep.prepare(machine, settings, team))?;
                let case = Case { kernel: Kernel::Matmul, format, batch: 1 };
                *prepared = Some(Prepared::Matmul(workload, case));
                json!(true)
            }
            Request::Select { batch } => {
                let prepared = prepared.as_mut().ok_or("nothing is prepared")?;
                workers.run(move |team| prepared.select(team, batch))?;
                Value::Null
            }
            Request::Time { warm_up, steps } => {
                let prepared = prepared.as_mut().ok_or("nothing is prepared")?;
                let elapsed = workers.run(move |team| {
                    let run = |steps| (0..steps).try_for_each(|_| prepared.step(team));
                    run(warm_up)?;
                    let start = Instant::now();
                    run(steps).map(|()| start.elapsed())
                })?;
                json!(elapsed.as_secs_f64() / f64::from(steps))
            }
            Request::Release => {
                *prepared = None;
                Value::Null
            }
            Request::Accuracy { shape, formats, batch } => {
                let quick = Settings { quick: true, ..settings.clone() };
                let record =
                    matmul_sweep(shape, formats, vec![batch]).run(machine, &quick, &|_| ())?;
                let errors = record.findings.format_errors.iter();
                json!(BTreeMap::from_iter(errors.map(|each| (each.format, each.relative_error))))
            }
        })
    }
}

fn serve() -> Result<()> {
    let threads = std::env::args().nth(1).ok_or("run benches/peers/run.sh instead")?.parse()?;
    let machine = Machine::detect();
    let settings = Settings { threads: vec![threads], ..Settings::for_machine(&machine) };
    let mut worker =
        Worker { workers: machine.workers(threads)?, machine, settings, prepared: None };
    for line in std::io::stdin().lines() {
        println!("{}", worker.answer(serde_json::from_str(&line?)?)?);
    }
    Ok(())
}

fn main() {
    if let Err(error) = serve() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
