//! Configs and presets against the counts of transformers, and broken ones against their messages.

use std::fs;

use itertools::Itertools;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::families::FAMILIES;
use super::parse;
use crate::error::Error;
use crate::format::Format;
use crate::input::{presets, read_model};
use crate::model::{Load, Model, Routing, Storage};

/// Made by tests/reference/draw_configs.py.
const TABLES: [&str; 2] = [
    include_str!("../../../tests/reference/configs-4.tsv"),
    include_str!("../../../tests/reference/configs-5.tsv"),
];

/// Parameters and KV bytes, and the config.
fn rows(table: &str) -> impl Iterator<Item = ([u64; 2], &str)> {
    table.lines().skip(1).map(|line| {
        let (parameters, kv_bytes, config) = line.split('\t').collect_tuple().unwrap();
        ([parameters, kv_bytes].map(|count| count.parse().unwrap()), config)
    })
}

fn counts(model: &Model) -> [u64; 2] {
    let program = model.architecture.lower().unwrap();
    [program.parameters(), program.kv_bytes(Format::F16.into(), 1, 8192).0]
}

/// A small Llama, with `changes` laid over it.
fn config(changes: Value) -> Value {
    let mut config = json!({
        "model_type": "llama", "hidden_size": 64, "num_hidden_layers": 2,
        "num_attention_heads": 4, "intermediate_size": 96, "vocab_size": 100,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

#[track_caller]
fn assert_refused(text: impl ToString, expected: &str) {
    let problem = parse(&text.to_string(), "").unwrap_err();
    assert!(problem.contains(expected), "'{problem}' does not say '{expected}'");
}

#[test]
fn random_configs_of_every_family_count_as_in_transformers() {
    for table in TABLES {
        let read = |(expected, config)| {
            let model = parse(config, "").unwrap_or_else(|problem| panic!("{problem}: {config}"));
            assert_eq!(counts(&model), expected, "{config}");
            model.architecture.family
        };
        assert_eq!(rows(table).map(read).unique().count(), FAMILIES.len());
    }
}

#[test]
fn presets_count_as_transformers_counts_their_published_configs() {
    let expected = [
        ("smollm2-135m", [134_515_008, 188_743_680]),
        ("qwen2.5-0.5b", [494_032_768, 100_663_296]),
        ("gemma-3-1b", [999_885_952, 45_088_768]),
        ("llama-3.2-1b", [1_235_814_400, 268_435_456]),
        ("qwen3-4b", [4_022_468_096, 1_207_959_552]),
        ("mistral-7b-v0.1", [7_241_732_096, 536_870_912]),
        ("llama-3.1-8b", [8_030_261_248, 1_073_741_824]),
        ("gpt-oss-20b", [20_914_757_184, 204_472_320]),
        ("gemma-3-27b", [27_009_346_304, 1_107_296_256]),
        ("qwen3-30b-a3b", [30_532_122_624, 805_306_368]),
        ("mixtral-8x7b", [46_702_792_704, 1_073_741_824]),
        ("llama-3.1-70b", [70_553_706_496, 2_684_354_560]),
        ("deepseek-v3", [671_026_404_352, 575_668_224]),
    ];
    let found = presets().map(|name| (name, counts(&read_model(&name.to_uppercase()).unwrap())));
    assert_eq!(found.collect_vec(), expected);
}

#[test]
fn a_mistyped_preset_gets_a_suggestion() {
    for (typed, hint) in [
        ("lama-3.1-8b", "mean llama-3.1-8b?"),
        ("Llama3.1_70B", "mean llama-3.1-70b?"),
        ("llama-3.1-8b-instruct", "mean llama-3.1-8b?"),
        ("mixtral", "mean mixtral-8x7b?"),
        ("mistral-7b", "mean mistral-7b-v0.1?"),
        ("unheard-of", "smollm2-135m, "),
    ] {
        let error = read_model(typed).unwrap_err();
        assert!(matches!(&error, Error::Invalid(text) if text.contains(hint)), "{error}");
    }
}

#[test]
fn other_kinds_of_model_are_refused_by_name() {
    for (model_type, reason) in [
        ("bert", "\"bert\", an encoder;"),
        ("t5", "\"t5\", an encoder-decoder"),
        ("mamba", "\"mamba\", a state-space"),
        ("jamba", "\"jamba\", a hybrid"),
        ("llama9", "\"llama9\", a family that ridgewalk does not know"),
    ] {
        assert_refused(config(json!({ "model_type": model_type })), reason);
    }
    assert_refused(
        r#"{"model_type": "mamba2", "time_step_limit": [0.0, Infinity]}"#,
        "state-space",
    );
}

#[test]
fn a_broken_config_names_its_key() {
    let wrapped = |text| json!({ "model_type": "gemma3", "text_config": text });
    for (changes, expected) in [
        (json!({ "hidden_size": "64" }), "`hidden_size` must be a whole number"),
        (json!({ "hidden_size": 66 }), "`hidden_size` (66) over `num_attention_heads` (4)"),
        (json!({ "hidden_size": null }), "`hidden_size` must be"),
        (json!({ "num_attention_heads": 0 }), "`num_attention_heads` must be"),
        (json!({ "num_hidden_layers": -2 }), "`num_hidden_layers` must be"),
        (json!({ "num_hidden_layers": u64::MAX }), "`num_hidden_layers` must be"),
        (json!({ "intermediate_size": 9.5 }), "`intermediate_size` must be"),
        (json!({ "vocab_size": 1e300 }), "`vocab_size` must be"),
        (json!({ "num_key_value_heads": 3 }), "`num_key_value_heads` (3) must divide"),
        (json!({ "tie_word_embeddings": "no" }), "`tie_word_embeddings` must be true or false"),
        (json!({ "hidden_act": "xielu" }), "`hidden_act` must be"),
        (json!({ "rope_parameters": { "rope_theta": -1 } }), "`rope_parameters.rope_theta`"),
        (json!({ "model_type": 7 }), "`model_type` must be"),
        (
            json!({ "model_type": "gemma2", "layer_types": ["full_attention"] }),
            "`layer_types` lists 1",
        ),
        (json!({ "model_type": "qwen3", "layer_types": ["mamba", "mamba"] }), "`layer_types` must"),
        (json!({ "model_type": "mistral", "sliding_window": 0 }), "`sliding_window` must be"),
        (
            json!({ "model_type": "mixtral", "num_experts_per_tok": 9 }),
            "`num_experts_per_tok` must",
        ),
        (
            json!({ "model_type": "mixtral", "num_local_experts": 1 }),
            "`num_experts_per_tok` is missing",
        ),
        (
            json!({ "model_type": "gpt2", "add_cross_attention": true }),
            "`add_cross_attention` is on",
        ),
        (wrapped(json!({ "head_dim": [] })), "`text_config.head_dim` must be"),
        (wrapped(json!(null)), "`text_config` must be"),
        (
            json!({ "hidden_size": 1 << 20, "head_dim": 8, "intermediate_size": 1 << 20, "num_hidden_layers": 99 }),
            "at most 1e14 parameters",
        ),
    ] {
        assert_refused(config(changes), expected);
    }
    for key in config(json!({})).as_object().unwrap().keys() {
        let mut config = config(json!({}));
        config.as_object_mut().unwrap().remove(key);
        assert_refused(config, &format!("`{key}`"));
    }
    assert_refused("{\n\"model_type\": ", "line 2");
}

#[test]
fn a_file_is_named_after_its_stem_or_its_folder_and_an_error_after_its_path() {
    let root = tempfile::tempdir().unwrap();
    let save = |file: &str, bytes: &[u8]| {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    };
    let read = |name: &str| read_model(root.path().join(name).to_str().unwrap());
    let text = format!("\u{feff}{:#}", config(json!({}))).replace('\n', "\r\n");
    save("tiny-0.5b/config.json", text.as_bytes());
    save("models--owner--cached/snapshots/0123/config.json", text.as_bytes());
    save("wide-1.5b.JSON", &text.encode_utf16().flat_map(u16::to_le_bytes).collect_vec());
    for (given, name) in [
        ("tiny-0.5b", "tiny-0.5b"),
        ("tiny-0.5b/./config.json", "tiny-0.5b"),
        ("models--owner--cached/snapshots/0123", "cached"),
        ("wide-1.5b.JSON", "wide-1.5b"),
    ] {
        assert_eq!(read(given).unwrap(), parse(&text[3..], name).unwrap());
    }

    save("broken.json", config(json!({ "head_dim": 0 })).to_string().as_bytes());
    assert!(read("broken.json").unwrap_err().to_string().contains("broken.json: `head_dim`"));
    let empty = read("models--owner--cached").unwrap_err().to_string();
    assert!(empty.contains("config.json"), "{empty}");
}

fn odd_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        (0..64_u32, -1..=1_i64)
            .prop_map(|(bits, off)| json!((1_u64 << bits).saturating_add_signed(off))),
        (0..24_u32).prop_map(|bits| json!(1 << bits)),
        prop::sample::select(vec![
            json!(null),
            json!(true),
            json!(-1),
            json!(0.5),
            json!("x"),
            json!([1]),
            json!({})
        ]),
    ]
}

proptest! {
    #![proptest_config(crate::seeded_cases(4096))]

    #[test]
    fn a_damaged_config_is_refused_or_can_be_counted(
        text in prop::sample::select(rows(TABLES[1]).map(|row| row.1).collect_vec()),
        damage in prop::collection::vec((any::<prop::sample::Index>(), odd_value()), 1..4),
    ) {
        let mut config: serde_json::Map<_, _> = serde_json::from_str(text).unwrap();
        for (at, value) in damage {
            let at = at.index(config.len());
            *config.values_mut().nth(at).unwrap() = value;
        }
        match parse(&Value::from(config).to_string(), "") {
            Ok(model) => {
                let (program, storage) = (model.architecture.lower().unwrap(), Storage::of(Format::F32, Format::F32));
                let costs = program.costs(storage, &[Load::decode(1, 100)], Routing::Uniform);
                prop_assert!(costs.iter().map(|cost| cost.cost.flops.0).sum::<u64>() > 0);
                prop_assert!(program.active_parameters() <= program.parameters());
            }
            Err(problem) => prop_assert!(problem.contains('`') || problem.contains("model has"), "{}", problem),
        }
    }
}
