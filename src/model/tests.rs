//! A program's costs against arithmetic done another way: from the sizes, with no list of operators.

use super::{Architecture, Load, Program, Role, Routing, Storage, Weighing};
use crate::format::Format;
use crate::input::read_model;

fn changed(preset: &str, change: impl FnOnce(&mut Architecture)) -> Program {
    let mut architecture = read_model(preset).unwrap().architecture;
    change(&mut architecture);
    architecture.lower().unwrap()
}

fn program(preset: &str) -> Program {
    changed(preset, |_| {})
}

/// FLOPs and bytes of each role, with weights and cache in f16.
fn work(program: &Program, loads: &[Load], routing: Routing) -> Vec<(Role, [u64; 2])> {
    let costs = program.costs(Storage::of(Format::F16, Format::F16), loads, routing);
    costs.iter().map(|each| (each.role, [each.cost.flops.0, each.cost.bytes.0])).collect()
}

fn of_role(program: &Program, load: Load, role: Role) -> [u64; 2] {
    let work = work(program, &[load], Routing::Uniform);
    work.iter().find(|work| work.0 == role).map_or([0; 2], |work| work.1)
}

/// `calls` products of `rows` rows with f16 weights.
fn products(calls: u64, rows: u64, [outputs, inputs]: [u64; 2]) -> [u64; 2] {
    [2 * rows * outputs * inputs, 2 * outputs * inputs + 4 * rows * (outputs + inputs)]
        .map(|one| calls * one)
}

fn sum(parts: &[[u64; 2]]) -> [u64; 2] {
    [0, 1].map(|at| parts.iter().map(|part| part[at]).sum())
}

#[test]
fn a_ragged_step_of_llama_costs_what_its_sizes_say() {
    // Three sequences decode at a context of 1000, and a prompt of 5 is read.
    let loads = [Load::decode(3, 999), Load::prefill(5)];
    let (rows, logits, pairs, positions) = (8, 4, 3 * 1000 + 15, 3 * 1000 + 5);
    let expected = [
        (Role::Embedding, [0, rows * 4096 * 2]),
        (Role::Norm, [0, 65 * 4096 * 4]),
        (Role::Qkv, products(32, rows, [6144, 4096])),
        (Role::Rope, [0, rows * 131_072]),
        (Role::Attention, [32 * pairs * 4 * 4096, positions * 131_072 + 32 * rows * 2 * 4096 * 4]),
        (Role::AttentionOutput, products(32, rows, [4096, 4096])),
        (Role::MlpUp, products(32, rows, [2 * 14336, 4096])),
        (Role::Activation, [0, 0]),
        (Role::MlpDown, products(32, rows, [4096, 14336])),
        (Role::Head, products(1, logits, [128_256, 4096])),
        (Role::Argmax, [0, 0]),
    ];
    assert_eq!(work(&program("llama-3.1-8b"), &loads, Routing::Uniform), expected);
}

#[test]
fn deepseek_decodes_over_its_latent_and_its_chosen_experts() {
    let (deepseek, load) = (program("deepseek-v3"), Load::decode(1, 999));
    let expert = |calls| sum(&[products(calls, 1, [4096, 7168]), products(calls, 1, [7168, 2048])]);
    let projections = [
        products(61, 1, [1536, 7168]),
        products(61, 1, [128 * 192, 1536]),
        products(61, 1, [576, 7168]),
        products(61 * 128, 1, [512, 128]),
        products(61 * 128, 1, [128, 512]),
    ];
    for (role, expected) in [
        (Role::Qkv, sum(&projections)),
        (Role::Attention, [61 * 128 * 1000 * 2 * 1088, 61 * (1000 * 576 * 2 + 128 * 1088 * 4)]),
        (Role::AttentionOutput, products(61, 1, [7168, 128 * 128])),
        (Role::MlpDown, products(3, 1, [7168, 18432])),
        (Role::Router, products(58, 1, [256, 7168])),
        (Role::Experts, expert(58 * 8)),
        (Role::SharedExperts, expert(58)),
    ] {
        assert_eq!(of_role(&deepseek, load, role), expected, "{role}");
    }
    assert_eq!(deepseek.parameters() - deepseek.active_parameters(), 58 * 248 * 3 * 2048 * 7168);
}

#[test]
fn the_cache_is_sized_by_kv_heads_and_not_by_query_heads() {
    let llama = program("llama-3.1-8b");
    let read = |cached| of_role(&llama, Load::decode(1, cached), Role::Attention)[1];
    assert_eq!(read(501) - read(500), 131_072);
    assert_eq!(llama.kv_bytes(Format::F16.into(), 3, 10).0, 30 * 131_072);
}

#[test]
fn a_stated_head_size_wins_over_the_hidden_size() {
    let wide = changed("llama-3.1-8b", |model| model.hidden = 5120);
    let cost = |role| of_role(&wide, Load::decode(1, 0), role);
    assert_eq!(cost(Role::Qkv), products(32, 1, [4096 + 2 * 1024, 5120]));
    assert_eq!(cost(Role::AttentionOutput), products(32, 1, [5120, 4096]));
}

#[test]
fn only_the_experts_that_get_a_token_are_read() {
    let qwen = program("qwen3-30b-a3b");
    let (weights, activations) = (3 * 768 * 2048, 4 * (2048 + 1536 + 768 + 2048));
    let touched = |batch: u64, routing| {
        let work = work(&qwen, &[Load::decode(batch as usize, 0)], routing);
        let [flops, bytes] = work.iter().find(|work| work.0 == Role::Experts).unwrap().1;
        assert_eq!(flops, 48 * batch * 8 * 2 * weights);
        format!("{:.1}", (bytes / 48 - batch * 8 * activations) as f64 / (2 * weights) as f64)
    };
    assert_eq!([1, 8, 32].map(|batch| touched(batch, Routing::Uniform)), ["8.0", "51.6", "111.8"]);
    assert_eq!(touched(8, Routing::Counted(20.5)), "20.5");
}

#[test]
fn tying_changes_the_footprint_and_not_the_work() {
    let [tied, untied] =
        [true, false].map(|tied| changed("llama-3.2-1b", |model| model.embedding.tied = tied));
    let step = |program| work(program, &[Load::decode(4, 100)], Routing::Uniform);
    assert_eq!(step(&tied), step(&untied));
    assert_eq!(of_role(&tied, Load::decode(4, 100), Role::Embedding), [0, 4 * 2048 * 2]);

    let size = |program: &Program| program.weight_bytes(Weighing::Uniform(Format::Q4_0.into())).0;
    let norms = 33 * 2048;
    assert_eq!(size(&tied), (1_235_814_400 - norms) / 32 * 18 + norms * 4);
    assert_eq!(size(&untied) - size(&tied), 128_256 * 2048 / 32 * 18);
}

#[test]
fn a_sliding_layer_reads_only_its_window() {
    // Four of its 26 layers see everything, and the others 512 tokens. A token takes 1 KiB in each.
    let (gemma, load) = (program("gemma-3-1b"), Load::decode(1, 8191));
    let layers =
        |count: u64, seen: u64| [count * seen * 4 * 1024, count * (seen * 1024 + 2 * 1024 * 4)];
    assert_eq!(of_role(&gemma, load, Role::Attention), layers(4, 8192));
    assert_eq!(of_role(&gemma, load, Role::SlidingAttention), layers(22, 512));
    assert_eq!(of_role(&gemma, Load::decode(1, 99), Role::SlidingAttention), layers(22, 100));
}

#[test]
fn biases_and_sinks_are_read_as_f32() {
    let (oss, load) = (program("gpt-oss-20b"), Load::decode(1, 0));
    let biased =
        |calls, shape: [u64; 2]| sum(&[products(calls, 1, shape), [0, calls * shape[0] * 4]]);
    assert_eq!(of_role(&oss, load, Role::Qkv), biased(24, [5120, 2880]));
    let experts = sum(&[biased(24 * 4, [5760, 2880]), biased(24 * 4, [2880, 2880])]);
    assert_eq!(of_role(&oss, load, Role::Experts), experts);
    assert_eq!(of_role(&oss, load, Role::Attention)[1], 12 * (2048 + 2 * 4096 * 4 + 64 * 4));
}

#[test]
fn a_chunk_of_a_prompt_does_not_run_the_head() {
    let chunk = Load { outputs: 0, ..Load::prefill(64) };
    assert_eq!(of_role(&program("smollm2-135m"), chunk, Role::Head), [0, 0]);
    assert!(chunk.validate().is_ok());
    assert!(Load { outputs: 65, ..chunk }.validate().is_err());
}
