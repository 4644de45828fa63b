//! The forward pass against transformers.

use std::f32::consts::SQRT_2;
use std::mem::discriminant;
use std::path::PathBuf;
use std::{env, fs};

use itertools::{Itertools, iproduct};
use safetensors::SafeTensors;
use serde::Deserialize;
use strum::EnumCount;

use super::checkpoint::Checkpoint;
use super::subject::{F32_ERROR, Formats, PAGES, Subject, Tiny, assert_same, errors};
use crate::engine::Request;
use crate::format::Format;
use crate::input::read_model;
use crate::kernel::Kernels;
use crate::kernel::tests::with_team;
use crate::model::Action;

#[test]
fn the_checkpoints_hold_every_action() {
    let all = Tiny::all();
    let operators =
        all.iter().flat_map(|tiny| &tiny.program.stages).flat_map(|stage| &stage.operators);
    assert_eq!(
        operators.map(|operator| discriminant(&operator.action)).unique().count(),
        Action::COUNT
    );
}

#[test]
fn f32_gives_the_logits_and_tokens_of_transformers_on_every_route() {
    with_team(2, |team| {
        for (tiny, kernels) in iproduct!(&Tiny::all(), Kernels::all()) {
            let mut subject = tiny.load(team, &kernels, Formats::F32);
            let what = format!("{} on {kernels:?}", tiny.name);
            assert_same(subject.prefill(&tiny.tokens).view(), tiny.logits.view(), &what);
            let greedy = tiny
                .logits
                .outer_iter()
                .map(|row| row.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap() as u32);
            assert_eq!(subject.engine.next_tokens().collect_vec(), greedy.collect_vec(), "{what}");
        }
    });
}

/// The checkpoints' weights are exact in f16, bf16 and q4_0, so what is left is the rounding of
/// activations, of the cache and of q8_0's weights. Each is allowed a fixed multiple of one rounding.
#[test]
fn other_formats_differ_by_no_more_than_their_rounding() {
    /// About twenty-five roundings lie on a path, and add up as their root.
    const ROUNDINGS: f32 = 5.0;
    /// A sharp softmax or a steep gate makes a few tokens more sensitive than the median.
    const UNLUCKY: f32 = 4.0;
    // The root mean square of one rounding: a step over √12. An 8-bit block peaks at about 2.5 deviations.
    let [f16, bf16, int8] =
        [0.75 / 1024.0, 0.75 / 128.0, 2.5 / 127.0].map(|step| step / 12_f32.sqrt());
    let weights = |weights| Formats { weights, ..Formats::F32 };
    let cache = |cache| Formats { cache, ..Formats::F32 };
    let cases = [
        (weights(Format::F16), 0.0),
        (weights(Format::Bf16), bf16),
        (weights(Format::Q8_0), int8 * SQRT_2),
        (weights(Format::Q4_0), int8),
        (cache(Format::F16), f16),
        (cache(Format::Bf16), bf16),
        (cache(Format::Q8_0), int8),
    ];
    with_team(1, |team| {
        for (tiny, kernels, (formats, rounding)) in iproduct!(&Tiny::all(), Kernels::all(), cases) {
            let found = tiny.load(team, &kernels, formats).prefill(&tiny.tokens);
            let errors = errors(found.view(), tiny.logits.view());
            // A rounding may tip a close choice of experts, which changes that token wholly.
            let tipped = if tiny.program.architecture().experts.is_some() && rounding > 0.0 {
                errors.len() / 10
            } else {
                0
            };
            let (median, worst) = (errors[errors.len() / 2], errors[errors.len() - 1 - tipped]);
            let typical = F32_ERROR + ROUNDINGS * rounding;
            assert!(
                median < typical && worst < UNLUCKY * typical,
                "{} in {formats:?} on {kernels:?}: off by {median}, and at worst {worst}",
                tiny.name
            );
        }
    });
}

#[test]
#[ignore = "needs real weights: set SMOLLM2 to the folder that tests/reference/greedy_tokens.py prints"]
fn smollm2_gives_the_greedy_tokens_of_transformers() {
    #[derive(Deserialize)]
    struct Reference {
        prompt: Vec<u32>,
        answer: Vec<u32>,
    }
    let Reference { prompt, answer } =
        serde_json::from_str(include_str!("../../../tests/reference/smollm2.json")).unwrap();
    let folder = env::var("SMOLLM2")
        .expect("SMOLLM2 names the folder of HuggingFaceTB/SmolLM2-135M-Instruct");
    let architecture = read_model(&folder).unwrap().architecture;
    assert_eq!(architecture, read_model("smollm2-135m").unwrap().architecture);
    let bytes = fs::read(PathBuf::from(folder).join("model.safetensors")).unwrap();
    let checkpoint = Checkpoint::new(&SafeTensors::deserialize(&bytes).unwrap(), &architecture);
    let program = architecture.lower().unwrap();

    with_team(2, |team| {
        for kernels in Kernels::all() {
            let mut subject = Subject::new(team, &kernels, (&program, &checkpoint), Formats::F32);
            let (mut text, mut cached) = (prompt.clone(), 0);
            for _ in 0..32 {
                subject.step(&[Request {
                    pages: &PAGES,
                    cached,
                    tokens: &text[cached..],
                    outputs: 1,
                }]);
                cached = text.len();
                text.extend(subject.engine.next_tokens());
            }
            assert_eq!(text[prompt.len()..], answer, "{kernels:?}");
        }
    });
}
