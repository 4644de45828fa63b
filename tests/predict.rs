//! `predict`, as its users run it.

#[allow(dead_code, reason = "each test uses a part of it")]
mod common;

use std::fs;

use common::{Folder, Measured, column};
use serde_json::{Value, json};

const SAVED: &str = include_str!("records/schema-1-predict.json");

fn points(args: &str) -> Value {
    Folder::new().record(&format!("predict {args}"))["points"].take()
}

fn figure(point: &Value, key: &str) -> f64 {
    point[key].as_f64().unwrap_or_else(|| panic!("no {key} in {point}"))
}

fn near(figure: f64, expected: f64) -> bool {
    (figure / expected - 1.0).abs() < 0.005
}

#[test]
fn the_counts_and_the_ceiling_match_a_sum_by_hand() {
    let point = &points("llama-3.1-8b --device h100 --format f16 --context 8k")[0];
    // Of 8,030,261,248 parameters, a step reads all but the table of tokens. The cache is 128 KiB a token.
    let (read, cache) = (8_030_261_248.0 - 128_256.0 * 4096.0, 131_072.0 * 8192.0);
    assert_eq!(figure(point, "kv_cache_bytes"), cache);
    assert!(near(figure(point, "bytes"), 2.0 * read + cache));
    assert!(near(figure(point, "flops"), 2.0 * read + 4.0 * 4096.0 * 8192.0 * 32.0));
    assert!(near(figure(point, "ceiling_tokens_per_second"), 3.35e12 / (2.0 * read + cache)));
    let keys = ["source", "kernel", "format", "phase", "bound"].map(|key| &point[key]);
    assert_eq!(keys, ["predicted", "llama.cpp", "f16", "decode", "memory"]);
}

#[test]
fn speeds_lie_in_their_range_under_the_ceiling_and_operators_add_up() {
    let points = points("qwen3-30b-a3b --device all --format all --batch 1,64,1k --context 0,8k");
    let timed = points.as_array().unwrap().iter().filter(|point| !point["seconds"].is_null());
    assert!(timed.clone().count() > 200);
    for point in timed {
        let range = &point["tokens_per_second_range"];
        let speeds = [
            figure(range, "low"),
            figure(point, "tokens_per_second"),
            figure(range, "high"),
            figure(point, "ceiling_tokens_per_second"),
        ];
        assert!(speeds.is_sorted(), "{point}");
        for key in ["flops", "bytes", "seconds"] {
            let operators = point["operators"].as_array().unwrap().iter();
            assert!(near(operators.map(|it| figure(it, key)).sum(), figure(point, key)));
        }
    }
}

#[test]
fn the_largest_batch_and_context_fit_and_one_more_gets_no_speed() {
    let ask = |flags: String| points(&format!("gemma-3-27b --device rtx-4090 --prompt 0 {flags}"));
    let first = &ask("--batch 2 --context 8k".into())[0];
    let [batch, context] = ["largest_batch", "largest_context"].map(|key| figure(first, key));
    for points in [
        ask(format!("--batch {batch},{} --context 8k", batch + 1.0)),
        ask(format!("--batch 2 --context {context},{}", context + 1.0)),
    ] {
        assert_eq!(column(&points, "fits"), json!([true, false]));
        for key in ["seconds", "tokens_per_second", "ceiling_tokens_per_second", "efficiency"] {
            assert!(points[0][key].is_f64() && points[1][key].is_null(), "{key}");
        }
    }
    let too_big = &points("llama-3.1-70b --device rtx-4090 --context 0")[0];
    assert_eq!([&too_big["largest_batch"], &too_big["largest_context"]], [0, 0]);
}

#[test]
fn fp8_and_any_bits_are_counted() {
    let flags =
        "--device h100 --format f16,FP8 --bits 4.85 --kv-format fp8 --context 1k --prompt 0";
    let points = points(&format!("llama-3.1-8b {flags}"));
    assert_eq!(column(&points, "format"), json!(["f16", "fp8", "4.85-bit"]));
    for (index, bits, ridge) in [(0, 16.0, 295.0), (1, 8.0, 591.0), (2, 4.85, 591.0)] {
        assert!(near(figure(&points[index], "weight_bytes"), 8_030_261_248.0 * bits / 8.0));
        assert!(near(figure(&points[index], "ridge"), ridge));
        assert_eq!(points[index]["kv_cache_bytes"], 65_536 * 1024);
    }
}

#[test]
fn a_missing_peak_gives_no_compute_bound_answer() {
    let folder = Folder::with_record(include_str!("records/schema-1-sweep.json"));
    fs::write(folder.path("box.toml"), "memory_gb = 64\nbandwidth_gbs = 500").unwrap();
    for device in ["m4-max", "a100", "box.toml", "saved.json"] {
        let flags = format!("--device {device} --format fp8 --batch 1,2k --context 0 --prompt 4k");
        let points = &folder.record(&format!("predict llama-3.2-1b {flags}"))["points"];
        assert_eq!(column(points, "bound"), json!(["memory", null, null]), "{device}");
        assert_eq!(column(points, "ridge"), json!([null, null, null]));
        let has = |key| [0, 1, 2].map(|index| points[index][key].is_f64());
        assert_eq!(has("tokens_per_second"), [true, false, false]);
        assert_eq!(has("ceiling_tokens_per_second"), [true, true, false]);
    }
}

#[test]
fn what_doubling_buys_is_the_speed_of_a_doubled_device() {
    let folder = Folder::new();
    for (name, bandwidth, peak) in [("a", 100, 10), ("b", 200, 10), ("c", 100, 20)] {
        let sheet = format!("memory_gb = 64\nbandwidth_gbs = {bandwidth}\nf16_tflops = {peak}");
        fs::write(folder.path(format!("{name}.toml")), sheet).unwrap();
    }
    let ask = |batch| {
        format!(
            "predict llama-3.1-8b --device a.toml,b.toml,c.toml --format f16 --context 0 --batch {batch}"
        )
    };
    for (batch, advice) in [(1, "  bandwidth"), (512, "  compute")] {
        let points = &folder.record(&ask(batch))["points"];
        let gain = |to: usize| figure(&points[0], "seconds") / figure(&points[to], "seconds");
        assert!(near(figure(&points[0], "gain_from_double_bandwidth"), gain(1)));
        assert!(near(figure(&points[0], "gain_from_double_compute"), gain(2)));
        let text = folder.run(&format!("{} --verbose", ask(batch)));
        assert!(text.lines().any(|it| it.starts_with("a  ") && it.ends_with(advice)), "{text}");
    }
}

#[test]
fn every_device_at_once_still_ends_on_one_screen() {
    let text =
        Folder::new().briefly("predict llama-3.1-70b --device all --format all --batch 1-32");
    assert!(text.contains("Predicted, not measured.") && text.contains(" rows."), "{text}");
}

#[test]
fn this_machine_is_measured_and_its_record_serves_as_a_device() {
    let run = Measured::new("predict smollm2-135m --format all --batch 1,64 --quick");
    run.assert_report_draws_it_again();
    let (record, folder) = (run.record(), Folder::with_record(run.record_text()));
    assert_eq!(record["points"][0]["kernel"], "ridgewalk");
    let again = folder.record("predict smollm2-135m --format all --batch 1,64 --device saved.json");
    assert_eq!(again["points"], record["points"]);
    assert_eq!(again["roofs"][0]["profile"]["origin"], "saved");
}

#[test]
fn a_record_names_no_path_and_keeps_a_name_as_text() {
    let folder = Folder::new();
    let sheet = "name = \"=<b>\\u001b[2J\"\nmemory_gb = 64\nbandwidth_gbs = 500";
    fs::write(folder.path("box.toml"), sheet).unwrap();
    let mut command = folder.command("predict llama-3.2-1b --out run --device");
    let output = command.arg(folder.path("box.toml")).output().unwrap();
    assert!(output.status.success() && !output.stdout.contains(&0x1b));
    let read = |name| fs::read_to_string(folder.path("run").join(name)).unwrap();
    assert!(!read("run.json").contains("box") && read("points.csv").contains(",'=<b>"));
    roxmltree::Document::parse(&read("roofline.svg")).unwrap();
}

#[test]
fn bad_requests_and_files_are_refused() {
    let folder = Folder::new();
    fs::write(folder.path("box.toml"), "memory_gb = 64").unwrap();
    for (flags, code, cause) in [
        ("--device h101", 2, "rtx-4090"),
        ("--device h100,", 2, "neither a file"),
        ("--device absent.json", 1, "cannot be read"),
        ("--device box.toml", 1, "bandwidth_gbs"),
        ("--bits 0", 2, "from 1 to 32 bits"),
        ("--bits nan", 2, "from 1 to 32 bits"),
        ("--format q4_k_m", 2, "--bits"),
        ("--batch 0", 2, "a batch must be"),
        ("--context 16384k", 2, "not 16777216 and 1 more"),
        ("--device all --batch 1-1000", 2, "at most 5000"),
        ("--context 16000k --batch 64k", 2, "cannot be counted"),
    ] {
        folder.refuses(&format!("predict deepseek-v3 {flags}"), code, cause);
    }
}

#[test]
fn a_damaged_record_is_refused() {
    for (place, damage) in [
        ("/points", json!([])),
        ("/points/0/roofs", json!(9)),
        ("/points/0/source", json!("measured")),
        ("/points/0/fits", json!(false)),
        ("/points/0/phase", json!(3)),
        ("/points/0/seconds", json!(0.0)),
        ("/points/0/batch", json!(null)),
        ("/points/0/weight_bytes", json!(u64::MAX)),
        ("/points/0/tokens_per_second_range/low", json!(-1.0)),
        ("/roofs/0/profile", json!(null)),
    ] {
        let mut record: Value = serde_json::from_str(SAVED).unwrap();
        *record.pointer_mut(place).unwrap() = damage;
        Folder::with_record(record.to_string()).refuses("report saved.json", 1, "is damaged");
    }
}
