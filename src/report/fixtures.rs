//! Made-up records for tests, shaped like those of a two-core server.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use strum::VariantArray;

use crate::format::{Arithmetic, Format};
use crate::record::*;
use crate::roofline::{Cost, Shape};
use crate::units::{Bandwidth, Bytes, FlopRate, Flops, Seconds};

const CPU: &str = "AMD EPYC 9B45 128-Core Processor";
const TOP_CONTROL_BATCH: usize = 32;

pub struct Sweep {
    pub kernels: Vec<&'static str>,
    pub formats: Vec<Format>,
    pub batches: Vec<usize>,
    pub threads: Vec<usize>,
    pub cache: Residence,
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            kernels: vec!["matmul", "matvec", "matrixmultiply"],
            formats: vec![Format::F32, Format::F16],
            batches: (0..10).map(|power| 1 << power).collect(),
            threads: vec![2],
            cache: Residence::Cold,
        }
    }
}

fn arithmetic(format: Format) -> Arithmetic {
    match format {
        Format::F32 | Format::F16 => Arithmetic::F32,
        Format::Bf16 => Arithmetic::Bf16,
        Format::Q8_0 | Format::Q4_0 => Arithmetic::Int8,
    }
}

fn cache(name: &str, bandwidth: f64, working_set: Bytes) -> Ceiling {
    let level = Level::BytesPerSecond(Bandwidth(bandwidth));
    Ceiling { name: name.into(), level, working_set_bytes: Some(working_set) }
}

fn roofs(threads: usize, formats: &[Format]) -> Roofs {
    let peak = |kind| match kind {
        Arithmetic::F32 => 205e9,
        Arithmetic::Bf16 => 425e9,
        _ => 875e9,
    };
    let kinds = formats.iter().map(|&format| arithmetic(format));
    let peaks: BTreeMap<_, _> =
        kinds.map(|kind| (kind, FlopRate(peak(kind) * threads as f64))).collect();
    let memory = Bandwidth(40e9 * (threads as f64 / 2.0).sqrt());
    let bands =
        peaks.iter().map(|(&kind, &peak)| (kind, Band { low: peak * 0.93, high: peak * 1.04 }));
    Roofs {
        device: CPU.into(),
        threads,
        isa: "avx512".into(),
        extensions: vec!["vnni".into()],
        memory_bytes_per_second: memory,
        spread: Spread {
            memory_bytes_per_second: Band { low: memory * 0.9, high: memory * 1.12 },
            flops_per_second: bands.collect(),
        },
        flops_per_second: peaks,
        ceilings: vec![],
        rounds: vec![],
    }
}

fn record(command: Command, roofs: Vec<Roofs>) -> Record {
    let caches = [(1, Bytes::kib(48), 2), (2, Bytes::mib(1), 2), (3, Bytes::mib(32), 1)];
    Record {
        schema: SCHEMA,
        version: "0.1.0".into(),
        command,
        label: None,
        created: "2026-01-01T00:00:00Z".into(),
        seed: 1,
        quick: false,
        machine: Host {
            cpu: CPU.into(),
            architecture: "x86_64".into(),
            os: "linux".into(),
            cores: 2,
            logical_cpus: 2,
            memory_bytes: Bytes::mib(8192),
            caches: caches
                .map(|(level, bytes, instances)| CacheLevel { level, bytes, instances })
                .into(),
        },
        roofs,
        points: vec![],
        findings: Findings::default(),
    }
}

/// An f32 point at batch 1, which still has to be timed.
fn untimed(kernel: &str, cost: Cost) -> Point {
    Point {
        roofs: 0,
        ceiling: None,
        source: Source::Measured,
        kernel: kernel.into(),
        format: Format::F32,
        arithmetic: Arithmetic::F32,
        shape: None,
        cache: Residence::Cold,
        batch: 1,
        cost,
        seconds: Seconds(0.0),
        efficiency: 0.0,
        bound: crate::roofline::Bound::Memory,
        spread: 0.02,
        samples: vec![],
        roof_samples: vec![],
        attention: None,
    }
}

/// Adds a point at a share of its roof that is typical of its kernel.
fn add(record: &mut Record, point: Point) {
    let roofline = record.roofline(&point);
    let past_ridge = point.cost.intensity() / roofline.ridge();
    let near_ridge = past_ridge.min(1.0 / past_ridge);
    let efficiency = match point.kernel.as_str() {
        "matrixmultiply" => 0.11 + 0.38 * past_ridge / (past_ridge + 6.0),
        "naive" => 0.2 / (1.0 + 20.0 * past_ridge.min(1.0)),
        "vector add" => 0.72,
        _ if point.arithmetic == Arithmetic::Int8 && past_ridge > 1.0 => 0.7,
        _ => 0.98 - 0.14 * near_ridge - if past_ridge > 1.0 { 0.06 } else { 0.0 },
    };
    let seconds = roofline.least_time(point.cost) * efficiency.recip();
    record.points.push(Point { seconds, efficiency, bound: roofline.bound(point.cost), ..point });
}

impl Sweep {
    pub fn all_formats() -> Self {
        Self { formats: Format::VARIANTS.into(), ..Self::default() }
    }

    pub fn record(&self) -> Record {
        let all_roofs = self.threads.iter().map(|&threads| roofs(threads, &self.formats));
        let mut record = record(Command::Sweep, all_roofs.collect());
        let is_hot = self.cache == Residence::Hot;
        for roofs in record.roofs.iter_mut().filter(|_| is_hot) {
            roofs.ceilings =
                vec![cache("L3", 110e9, Bytes::mib(8)), cache("L2", 240e9, Bytes::mib(1))];
        }
        let shape = Shape::new(4096, 4096).unwrap();
        let cases = iproduct!(0..self.threads.len(), &self.kernels, &self.formats, &self.batches);
        for (roofs, &kernel, &format, &batch) in cases {
            let cost = match kernel {
                "matvec" if batch > TOP_CONTROL_BATCH => continue,
                "matvec" => shape.matmul_cost(format, 1).times(batch),
                "matrixmultiply" | "naive" if format != Format::F32 => continue,
                _ => shape.matmul_cost(format, batch),
            };
            let point = Point {
                roofs,
                ceiling: is_hot.then_some(usize::from(format != Format::F32)),
                format,
                arithmetic: arithmetic(format),
                shape: Some(shape),
                cache: self.cache,
                batch,
                ..untimed(kernel, cost)
            };
            add(&mut record, point);
        }
        record.findings = self.findings(&record);
        record
    }

    fn findings(&self, record: &Record) -> Findings {
        let matmul = record.points.iter().enumerate().filter(|(_, point)| point.kernel == "matmul");
        let mut findings = Findings::default();
        for (_, series) in &matmul.chunk_by(|(_, point)| (point.roofs, point.format)) {
            let (indices, points): (Vec<_>, Vec<_>) = series.unzip();
            findings.batching.push(batching(record, &points));
            let speed_ups = indices.into_iter().zip(&points).map(|(index, point)| SpeedUp {
                point: index,
                over_matvec: point.flop_rate() / points[0].flop_rate(),
                source: if point.batch > TOP_CONTROL_BATCH {
                    Source::Extrapolated
                } else {
                    Source::Measured
                },
            });
            findings.speed_ups.extend(speed_ups.filter(|_| self.kernels.contains(&"matvec")));
        }
        let errors = [
            (Format::F16, 2.1e-4),
            (Format::Bf16, 2.3e-3),
            (Format::Q8_0, 5.4e-3),
            (Format::Q4_0, 0.064),
        ];
        let errors = errors.into_iter().filter(|(format, _)| self.formats.contains(format));
        findings.format_errors =
            errors.map(|(format, relative_error)| FormatError { format, relative_error }).collect();
        findings
    }
}

fn batching(record: &Record, points: &[&Point]) -> Batching {
    let (first, top) = (points[0], points[points.len() - 1]);
    let has_one = first.batch == 1;
    let free = points.iter().take_while(|point| point.seconds / first.seconds <= Batching::FREE);
    let free_batch = free.last().map(|point| point.batch).filter(|_| has_one);
    let top_gain = has_one.then(|| top.flop_rate() / first.flop_rate());
    Batching {
        roofs: first.roofs,
        format: first.format,
        claim: match free_batch {
            Some(2..) => Claim::Holds,
            Some(_) if top.batch > 1 => Claim::Partly,
            _ => Claim::Untested,
        },
        free_batch,
        top_batch: top.batch,
        top_gain,
        predicted_knee: record.roofline(first).knee(first.shape.unwrap(), first.format),
        measured_knee: top_gain.filter(|_| free_batch != Some(top.batch)),
    }
}

pub fn roofs_run() -> Record {
    let lower = |name: &str, level| Ceiling { name: name.into(), level, working_set_bytes: None };
    let ceilings = vec![
        cache("L1", 820e9, Bytes::kib(48)),
        cache("L2", 390e9, Bytes::mib(1)),
        cache("L3", 150e9, Bytes::mib(12)),
        lower("DRAM, 1 thread", Level::BytesPerSecond(Bandwidth(27e9))),
        lower("f32, 1 thread", Level::FlopsPerSecond(FlopRate(205e9))),
        lower("f32, no SIMD", Level::FlopsPerSecond(FlopRate(26e9))),
    ];
    let mut record = record(Command::Roofs, vec![Roofs { ceilings, ..roofs(2, &[Format::F32]) }]);
    add(&mut record, untimed("vector add", Cost { flops: Flops(1 << 24), bytes: Bytes(12 << 24) }));
    record
}

/// A hot sweep in which every string that a user controls is `text`.
pub fn named(text: &str) -> Record {
    let mut record = Sweep { cache: Residence::Hot, ..Sweep::default() }.record();
    let Record { label, machine, roofs, points, .. } = &mut record;
    let Roofs { device, isa, extensions, ceilings, .. } = &mut roofs[0];
    let strings =
        [label.insert(String::new()), &mut machine.cpu, &mut machine.os, &mut machine.architecture];
    let strings = strings.into_iter().chain([device, isa]).chain(extensions);
    let strings = strings.chain(ceilings.iter_mut().map(|ceiling| &mut ceiling.name));
    let kernels = points.iter_mut().map(|point| &mut point.kernel).filter(|name| *name != "matvec");
    strings.chain(kernels).for_each(|string| *string = text.into());
    record
}

/// A record of every kind that the renderers must cope with.
pub fn gallery() -> Vec<(&'static str, Record)> {
    let usual = Sweep::default;
    let one_point =
        Sweep { kernels: vec!["matmul"], formats: vec![Format::F16], batches: vec![8], ..usual() };
    let mut extreme = usual().record();
    extreme.points[0].seconds = Seconds(1e-300);
    extreme.points[1].seconds = Seconds(1e300);
    extreme.roofs[0].memory_bytes_per_second = Bandwidth(1e-300);
    vec![
        ("default", usual().record()),
        ("formats", Sweep::all_formats().record()),
        ("roofs", roofs_run()),
        ("hot", Sweep { cache: Residence::Hot, ..usual() }.record()),
        ("two-threads", Sweep { threads: vec![1, 2], ..usual() }.record()),
        ("many-threads", Sweep { threads: (1..=8).collect(), ..Sweep::all_formats() }.record()),
        (
            "dense",
            Sweep {
                batches: (1..=64).collect(),
                kernels: vec!["matmul", "matvec", "naive"],
                ..usual()
            }
            .record(),
        ),
        ("one-point", one_point.record()),
        ("no-batch-1", Sweep { batches: vec![4, 64], ..usual() }.record()),
        ("control", Sweep { kernels: vec!["matvec"], ..usual() }.record()),
        ("no-points", Sweep { kernels: vec![], ..usual() }.record()),
        ("hostile", named(&"<b>\"A&B\"</b>\x1b[2J\0\u{9b}\u{ffff}漢W".repeat(200))),
        ("extreme", extreme),
    ]
}
