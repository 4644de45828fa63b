//! Counts are held against sums worked out from Llama 3.2 1B's published sizes.

use serde_json::{Value, json};

use super::*;
use crate::format::{Arithmetic, Format};
use crate::input::{read_device, read_model, read_timings};
use crate::model::{Role, StoredWeights, Weighing};
use crate::record::{Origin, PlacedStep, Remedy};
use crate::roofline::Bound;
use crate::units::{Bandwidth, FlopRate};

const LAYER_WEIGHTS: u64 = 16 * 2048 * (3072 + 2048 + 3 * 8192);
const HEAD_WEIGHTS: u64 = 128_256 * 2048;
const NORM_BYTES: u64 = 33 * 2048 * 4;
/// For each pair of a query and a position that it sees.
const ATTENTION_FLOPS: u64 = 16 * 32 * 2 * (64 + 64);
const CACHED_VALUES: u64 = 16 * 8 * (64 + 64);

/// A saved run of a CPU called `Made Up`, with 10 GB/s and 100 GFLOP/s for each of 1 and 2 threads.
fn saved() -> Device {
    let roofs = |threads: usize| {
        let mut roofs = crate::input::built_in_devices().remove(0);
        roofs.profile.as_mut().unwrap().origin = Origin::Saved;
        let peak = FlopRate(100e9 * threads as f64);
        Roofs {
            device: "Made Up".into(),
            threads,
            memory_bytes_per_second: Bandwidth(10e9 * threads as f64),
            flops_per_second: [(Arithmetic::F32, peak), (Arithmetic::Int8, peak * 4.0)].into(),
            ..roofs
        }
    };
    Device::Known(vec![roofs(1), roofs(2)])
}

fn merged(mut row: Value, changes: Value) -> String {
    row.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("{row}\n")
}

fn bench(changes: Value) -> String {
    let row = json!({"cpu_info": "OpenBLAS, Made  UP", "backends": "BLAS", "n_threads": 1,
        "model_type": "llama 1B Q4_0", "model_n_params": 1_235_814_432_u64, "n_gpu_layers": 99,
        "model_size": (LAYER_WEIGHTS + HEAD_WEIGHTS) / 32 * 18 + NORM_BYTES, "n_batch": 2048,
        "n_ubatch": 512, "n_prompt": 0, "n_gen": 8, "avg_ns": 800_000_000});
    merged(row, changes)
}

fn batched(changes: Value) -> String {
    let row = json!({"n_batch": 2048, "n_ubatch": 512, "n_threads": 2, "pp": 200, "tg": 2, "pl": 4,
        "n_kv": 808, "t_pp": 20, "t_tg": 1});
    merged(row, changes)
}

fn place(text: &str) -> Place {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let model = read_model("llama-3.2-1b").ok();
    Place { device: saved(), model, ..Place::new(read_timings(file.path()).unwrap()) }
}

fn run(place: Place) -> std::result::Result<Record, String> {
    let machine = Machine::detect();
    place.run(&machine, &Settings::for_machine(&machine), &|_| ()).map_err(|it| it.to_string())
}

fn point(text: &str, index: usize) -> PlacedPoint {
    run(place(text)).unwrap().placed.remove(index)
}

fn step(point: &PlacedPoint) -> &PlacedStep {
    point.step.as_ref().unwrap()
}

fn bytes_of(point: &PlacedPoint, role: Role) -> u64 {
    step(point).operators.iter().find(|operator| operator.name == role).unwrap().cost.bytes.0
}

#[test]
fn generation_is_the_mean_step_over_a_growing_cache() {
    let near = point(&bench(json!({"n_depth": 100})), 0);
    // The eight tokens see 101 to 108 positions.
    assert_eq!(near.cost.flops.0, 2 * (LAYER_WEIGHTS + HEAD_WEIGHTS) + ATTENTION_FLOPS * 209 / 2);
    assert_eq!((step(&near).context, step(&near).tokens_per_second), (100, Some(10.0)));
    assert_eq!((near.format.as_deref(), near.bound), (Some("q4_0"), Some(Bound::Memory)));
    assert!((near.efficiency.unwrap() - near.cost.bytes.0 as f64 / 10e9 / 0.1).abs() < 1e-9);

    let cached = |depth: u64| {
        let text = bench(json!({"n_depth": depth, "type_k": "q8_0", "type_v": "q4_0"}));
        bytes_of(&point(&text, 0), Role::Attention)
    };
    assert_eq!(cached(1100) - cached(100), 1000 * CACHED_VALUES * (34 + 18) / 64);
}

#[test]
fn a_prompt_reads_the_weights_once_for_each_micro_batch() {
    let prompt = |call: usize| {
        point(&bench(json!({"n_prompt": 1200, "n_gen": 0, "n_depth": 10, "n_batch": call})), 0)
    };
    let pairs = 1200 * 10 + 1200 * 1201 / 2;
    let down = |passes: u64| 16 * (passes * 2048 * 8192 / 32 * 18 + 1200 * (2048 + 8192) * 4);
    // Calls of 600 are passes of 512 and 88, and each call ends with logits.
    for (call, passes, heads) in [(2048, 3, 1), (600, 4, 2)] {
        let products = 2 * (1200 * LAYER_WEIGHTS + heads * HEAD_WEIGHTS);
        assert_eq!(prompt(call).cost.flops.0, products + ATTENTION_FLOPS * pairs);
        assert_eq!(bytes_of(&prompt(call), Role::MlpDown), down(passes));
    }
}

#[test]
fn a_prompt_with_generation_is_the_sum_of_both() {
    let tests = [(64, 8, 0), (64, 0, 0), (0, 8, 64)];
    let [both, prompt, token] = tests.map(|(prompt, generated, depth)| {
        let point =
            point(&bench(json!({"n_prompt": prompt, "n_gen": generated, "n_depth": depth})), 0);
        point.efficiency.unwrap() * point.seconds.unwrap().0
    });
    assert!((both / (prompt + 8.0 * token) - 1.0).abs() < 1e-6);
}

#[test]
fn a_shared_prompt_is_computed_once_and_may_be_read_once() {
    let one_prompt = 2 * (200 * LAYER_WEIGHTS + HEAD_WEIGHTS) + ATTENTION_FLOPS * 200 * 201 / 2;
    let texts = [json!({}), json!({"is_pp_shared": 1}), json!({"is_pp_shared": 1, "n_kv": 208})];
    let texts = texts.map(batched);
    let prompts = texts.each_ref().map(|text| point(text, 0).cost.flops.0);
    assert_eq!(prompts, [4 * one_prompt, one_prompt, one_prompt]);

    let [apart, copied, once] = texts.map(|text| point(&text, 1));
    assert_eq!((apart.cost, step(&apart).tokens_per_second), (copied.cost, Some(8.0)));
    assert_eq!(once.cost.flops, apart.cost.flops);
    assert_eq!(apart.cost.bytes.0 - once.cost.bytes.0, 3 * 200 * CACHED_VALUES * 2);
}

#[test]
fn the_weights_are_the_files_own_size_or_a_stated_assumption() {
    let mixed = bench(json!({"model_type": "llama 1B Q4_K - Medium", "model_size": 800_000_000}));
    let record = run(place(&mixed)).unwrap();
    assert_eq!(step(&record.placed[0]).weight_bytes.0, 800_000_000);
    assert_eq!(record.placed[0].format.as_deref(), Some("Q4_K_M"));
    assert_eq!(record.findings.remarks, [Remark::EvenBits]);

    let bits_per_weight = [(Role::MlpDown, 8.0)].into();
    let stored = StoredWeights { label: "mine".into(), bits_per_weight, stand_in: Format::Q4_0 };
    let model = Model { stored: Some(stored.clone()), ..read_model("llama-3.2-1b").unwrap() };
    let size = model.architecture.lower().unwrap().weight_bytes(Weighing::Stored(&stored));
    let format = |text: &str, model: Option<&Model>, format: Option<Format>| {
        let plain = Place { format: format.map(Into::into), ..place(text) };
        let record = run(Place { model: model.cloned().or(plain.model.clone()), ..plain }).unwrap();
        let assumed = record.findings.remarks.contains(&Remark::AssumedWeights);
        format!("{}{}", record.placed[0].format.as_ref().unwrap(), if assumed { "?" } else { "" })
    };
    assert_eq!(format(&bench(json!({"model_size": size})), Some(&model), None), "mine");
    assert_eq!(format(&mixed, Some(&model), None), "Q4_K_M");
    assert_eq!(format(&batched(json!({})), Some(&model), None), "mine");
    assert_eq!(format(&batched(json!({})), None, Some(Format::Q8_0)), "q8_0");
    assert_eq!(format(&batched(json!({})), None, None), "f16?");
}

#[test]
fn a_test_from_elsewhere_is_left_out_with_its_reason() {
    let gpu = "NVIDIA GeForce RTX 4090";
    let cases = [
        (json!({"cpu_info": "Made Up 2"}), "another CPU (Made Up 2)"),
        (json!({"gpu_info": gpu}), "give --device rtx-4090"),
        (json!({"gpu_info": gpu, "n_gpu_layers": 16}), "shared its work"),
        (json!({"n_threads": 3}), "`ridgewalk roofs --threads 3`"),
        (json!({"model_n_params": 1_250_000_000}), "another model"),
        (json!({"embeddings": true}), "made embeddings"),
        (json!({"model_size": 1000}), "bits a weight"),
    ];
    for (changes, cause) in cases {
        let stray = bench(changes);
        let message = run(place(&stray)).unwrap_err();
        assert!(message.contains(cause), "{message}");
        let record =
            run(place(&format!("{}{stray}{stray}", bench(json!({"n_threads": 2}))))).unwrap();
        let [Remark::LeftOut { tests: 2, first, reason }] = &record.findings.remarks[..] else {
            panic!("{:?}", record.findings.remarks)
        };
        assert!(first == "line 2" && reason.contains(cause));
        assert_eq!((record.placed.len(), record.roofs.len(), record.roofs[0].threads), (1, 1, 2));
    }
    let endless = bench(json!({"n_gen": 1 << 20}));
    assert!(run(place(&endless)).unwrap_err().contains("more than 1048576 steps"));
}

#[test]
fn a_built_in_device_takes_only_its_own_gpu() {
    let device = |gpu: &str| {
        let place = Place {
            device: read_device("all").unwrap(),
            ..place(&bench(json!({"gpu_info": gpu})))
        };
        run(place).map_or(String::new(), |record| record.roofs[0].device.clone())
    };
    let names = ["NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe", "Apple M4 Max", "NVIDIA GB10"];
    assert_eq!(names.map(device), ["h100", "h100-pcie", "m4-max", "dgx-spark"]);
    let others = ["GeForce RTX 4090 Laptop GPU", "RTX 3090 Ti", "A100-SXM4-40GB", "Apple M4", ""];
    assert_eq!(others.map(device), [""; 5]);
}

#[test]
fn a_kernel_gets_its_bound_and_remedy_and_is_never_clamped() {
    let text = "name,flops,bytes,seconds,arithmetic,threads\ncopy,0,18e9,1\nlazy,1e9,2e9,1\n\
        gemm,180e9,1e9,1\ndot,180e9,1e9,1,int8\nlone,300e9,1e9,1,f16,1\nodd,1e12,1e9,1,fp8";
    let found = run(place(text)).unwrap().placed.into_iter().map(|point| {
        (point.efficiency.map(|share| (share * 1000.0).round()), point.import.unwrap().remedy)
    });
    let expected = [
        (900.0, Remedy::FewerBytes),
        (100.0, Remedy::BetterStreaming),
        (900.0, Remedy::CheaperArithmetic),
        (225.0, Remedy::BetterKernels),
        (3000.0, Remedy::CheckCounts),
    ];
    let expected = expected.into_iter().map(|(share, remedy)| (Some(share), Some(remedy)));
    assert_eq!(found.collect_vec(), expected.chain([(None, None)]).collect_vec());

    let deep = point(&bench(json!({"n_depth": 30_000, "avg_ns": 1_600_000_000})), 0);
    assert_eq!(deep.import.unwrap().remedy, Some(Remedy::SmallerCache));
}
