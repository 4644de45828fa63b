//! Ridgewalk as a contender. It answers the requests that `contender.py` describes.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;

use ridgewalk::experiment::{Case, Settings, Sweep, Workload};
use ridgewalk::format::Format;
use ridgewalk::input::{counts, names};
use ridgewalk::machine::{Machine, Workers};
use ridgewalk::record::Kernel;
use ridgewalk::roofline::Shape;
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
enum Request {
    ReadLists { shapes: String, formats: String, batches: String },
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
}

struct Worker {
    machine: Machine,
    settings: Settings,
    workers: Workers,
    prepared: Option<(Workload, Case)>,
}

fn matmul_sweep(shape: Shape, formats: Vec<Format>, batches: Vec<usize>) -> Sweep {
    let (shape, kernels, batches) = (Some(shape), vec![Kernel::Matmul], Some(batches));
    Sweep { shape, formats, kernels, batches, ..Sweep::default() }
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
            Request::Prepare { problem: Problem::Matmul { shape, format }, batches } => {
                let sweep = matmul_sweep(shape, vec![format], batches);
                let workload = workers.run(|team| sweep.prepare(machine, settings, team))?;
                *prepared = Some((workload, Case { kernel: Kernel::Matmul, format, batch: 1 }));
                json!(true)
            }
            Request::Select { batch } => {
                let (workload, case) = prepared.as_mut().ok_or("nothing is prepared")?;
                case.batch = batch;
                workers.run(move |team| workload.verify(team, *case))?;
                Value::Null
            }
            Request::Time { warm_up, steps } => {
                let (workload, case) = prepared.as_mut().ok_or("nothing is prepared")?;
                let elapsed = workers.run(move |team| {
                    let run = |steps| (0..steps).try_for_each(|_| workload.step(team, *case));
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
