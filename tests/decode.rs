//! `ridgewalk decode`, as a user runs it.

#[allow(dead_code)]
mod common;

use std::fs;

use serde_json::{Value, json};

use self::common::{Folder, Measured, column};

const SMALL: &str = "decode config.json --quick --prompt 0";

fn with_config(config: Value) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("config.json"), config.to_string()).unwrap();
    folder
}

fn small_moe() -> Value {
    json!({
        "model_type": "qwen3_moe", "hidden_size": 512, "num_hidden_layers": 6, "num_attention_heads": 8,
        "num_key_value_heads": 2, "head_dim": 64, "vocab_size": 32000, "max_position_embeddings": 1024,
        "num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 256,
    })
}

fn sum(rows: &Value, key: &str) -> f64 {
    rows.as_array().unwrap().iter().map(|row| row[key].as_f64().unwrap()).sum()
}

#[test]
fn a_preset_gives_every_point_with_operators_that_add_up() {
    let run = Measured::new(
        "decode SmolLM2-135M --quick --format q8_0 --batch 1,4 --context 0,300 --prompt 40 --layers all",
    );
    run.assert_report_draws_it_again();
    let record = run.record();
    assert_eq!(record["model"]["parameters"], 134_515_008);
    let points = &record["points"];
    assert_eq!(column(points, "phase"), json!(["decode", "decode", "decode", "decode", "prefill"]));
    // 30 layers, 3 KV heads of 64, keys and values, f16.
    assert_eq!(
        column(points, "kv_cache_bytes"),
        json!([0, 0, 300, 1200, 40].map(|tokens| tokens * 23_040))
    );
    // Every weight but the norms' is used once, and each of 9 heads sees one position.
    assert_eq!(points[0]["flops"], 2 * (134_515_008 - 61 * 576) + 30 * 9 * 4 * 64);
    for point in points.as_array().unwrap() {
        assert_eq!(point["source"], "measured");
        for key in ["flops", "bytes", "seconds"] {
            assert!(
                (sum(&point["operators"], key) / point[key].as_f64().unwrap() - 1.0).abs() < 1e-9,
                "{key}"
            );
        }
    }
}

#[test]
fn fewer_layers_are_labelled_and_counted_as_the_whole_model() {
    let folder = with_config(small_moe());
    let [some, all] = ["2", "all"].map(|layers| {
        folder.record(&format!("{SMALL} --batch 1,8 --context 2k --layers {layers}"))
    });
    let [some, all] = [&some["points"], &all["points"]];
    assert_eq!((&some[0]["source"], &some[0]["layers_run"]), (&json!("extrapolated"), &json!(2)));
    assert_eq!((&all[0]["source"], &all[0]["layers_run"]), (&json!("measured"), &json!(6)));
    assert_eq!(column(some, "flops"), column(all, "flops"));
    assert_eq!((&some[0]["bytes"], &some[0]["experts_touched"]), (&all[0]["bytes"], &json!(2.0)));
    // Uniform routing touches 16 · (1 - (7/8)⁸) = 10.5.
    assert!((9.0..12.0).contains(&all[1]["experts_touched"].as_f64().unwrap()));
}

#[test]
fn what_cannot_be_run_is_refused() {
    let folder = with_config(small_moe());
    folder.refuses("decode llama-3.1-8 --quick", 2, "llama-3.1-8b");
    folder.refuses(&format!("{SMALL} --layers 0"), 2, "at least 1 layer");
    folder.refuses(&format!("{SMALL} --batch 0"), 2, "a batch must be");
    folder.refuses(&format!("{SMALL} --kv-format q4_0"), 2, "KV cache cannot be q4_0");
    folder.refuses(&format!("{SMALL} --context 999999999"), 2, "a context and its new tokens");
    folder.refuses(&format!("{SMALL} --batch 64000 --context 250000"), 2, "for one step");
    folder.refuses("decode llama-3.1-70b --prompt 999999999", 2, "new tokens");
}
