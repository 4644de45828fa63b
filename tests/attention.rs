//! `ridgewalk attention`, as a user meets it. No test depends on how fast anything ran.

mod common;

use std::sync::LazyLock;

use serde_json::{Value, json};

use self::common::{Folder, Measured, column};

/// A key and a value are 128 wide together, so a score is 256 operations. One token's queries and
/// outputs are 4 * 128 * 4 = 2,048 bytes, and its f16 cache is 2 * 128 * 2 = 512.
const LAYER: &str = "attention --quick --heads 4 --kv-heads 2 --head-dim 64 --context 100";

static RUN: LazyLock<Measured> = LazyLock::new(|| {
    Measured::new(&format!("{LAYER} --batch 1,3 --kv-format f16,q8_0 --kernel flash,paged,naive"))
});

fn points(record: &Value) -> &[Value] {
    record["points"].as_array().unwrap()
}

/// The FLOPs, bytes and cache bytes of the one point with this phase, kernel, KV format and batch.
fn counts(record: &Value, case: Value) -> [u64; 3] {
    let keys = ["phase", "kernel", "kv_format", "batch"];
    let is_case = |point: &&Value| json!(keys.map(|key| &point[key])) == case;
    let found: Vec<_> = points(record).iter().filter(is_case).collect();
    let [point] = found[..] else { panic!("{} points are {case}", found.len()) };
    ["flops", "bytes", "kv_cache_bytes"].map(|key| point[key].as_u64().unwrap())
}

#[test]
fn the_record_has_the_keys_of_the_contract() {
    let record = RUN.record();
    assert_eq!(record["command"], "attention");
    // Three kernels in two formats: decode at two batches, and prefill at one.
    assert_eq!(column(&record["points"], "context"), json!(vec![100; 18]));
    assert_eq!(RUN.files[0].lines().count(), 1 + 18);
    for point in points(&record) {
        assert_eq!(["cache", "source"].map(|key| &point[key]), ["cold", "measured"]);
        assert_eq!(point["kv_format"], point["format"]);
        let [rate, seconds, batch] =
            ["tokens_per_second", "seconds", "batch"].map(|key| point[key].as_f64().unwrap());
        let tokens = if point["phase"] == "prefill" { 100.0 } else { batch };
        assert!((rate * seconds / tokens - 1.0).abs() < 1e-9, "{point}");
    }
}

#[test]
fn decode_reads_each_kv_head_once() {
    for kernel in ["flash", "paged"] {
        let counted = counts(&RUN.record(), json!(["decode", kernel, "f16", 1]));
        assert_eq!(counted, [4 * 100 * 256, 51_200 + 2048, 51_200]);
    }
}

#[test]
fn prefill_counts_only_unmasked_scores() {
    let counted = counts(&RUN.record(), json!(["prefill", "flash", "f16", 1]));
    assert_eq!(counted, [4 * 5050 * 256, 51_200 + 100 * 2048, 51_200]);
}

#[test]
fn q8_0_takes_34_bytes_for_32_values() {
    let cache = 100 * 2 * 4 * 34;
    let counted = counts(&RUN.record(), json!(["decode", "flash", "q8_0", 1]));
    assert_eq!(counted, [4 * 100 * 256, cache + 2048, cache]);
}

#[test]
fn naive_pays_16_bytes_for_each_unmasked_score() {
    let record = RUN.record();
    for (phase, batch, scores) in [("decode", 3, 3 * 4 * 100), ("prefill", 1, 4 * 5050)] {
        let [flops, bytes, cache] = counts(&record, json!([phase, "flash", "f16", batch]));
        let naive = counts(&record, json!([phase, "naive", "f16", batch]));
        assert_eq!(naive, [flops, bytes + 16 * scores, cache]);
    }
}

#[test]
fn batch_leaves_intensity_unchanged() {
    let record = RUN.record();
    for kernel in ["flash", "paged", "naive"] {
        let at = |batch| counts(&record, json!(["decode", kernel, "f16", batch]));
        assert_eq!(at(3), at(1).map(|count| 3 * count));
    }
}

#[test]
fn a_window_hides_older_positions_from_each_new_token() {
    let record = Folder::new().record(&format!(
        "{LAYER} --window 40 --new-tokens 3 --batch 1 --kernel paged --page-size 32"
    ));
    // Three windows, each one position on, cover 42 positions.
    let decode = counts(&record, json!(["decode", "paged", "f16", 1]));
    assert_eq!(decode, [4 * 3 * 40 * 256, 42 * 512 + 3 * 2048, 42 * 512]);
    // The first 40 queries see 820 positions, and each of the other 60 a full window.
    let prefill = counts(&record, json!(["prefill", "paged", "f16", 1]));
    assert_eq!(prefill, [4 * (820 + 60 * 40) * 256, 51_200 + 100 * 2048, 51_200]);
}

#[test]
fn mla_stores_one_latent_for_keys_and_values() {
    let record = Folder::new().record(
        "attention --quick --heads 4 --kv-heads mla --context 100 --batch 1 --kernel flash --phase decode",
    );
    let (cache, widths) = (100 * 576 * 2, 4 * (576 + 512));
    let counted = counts(&record, json!(["decode", "flash", "f16", 1]));
    assert_eq!(counted, [2 * widths * 100, cache + 4 * widths, cache]);
}

#[test]
fn report_draws_the_same_text_and_files_again() {
    RUN.assert_report_draws_it_again();
}

#[test]
fn bad_usage_exits_2() {
    let cases = [
        ("--heads 32 --kv-heads 5", "choose a divisor of 32"),
        ("--kv-heads 0", "choose a divisor of 32"),
        ("--heads 0", "heads must be from 1"),
        ("--head-dim 0", "a head must be from 1"),
        ("--context 0", "a context must be from 1"),
        ("--window 0", "at least 1 token"),
        ("--batch 0", "a batch must be from 1"),
        ("--context 4 --new-tokens 5", "from 1 to 4 new tokens"),
        ("--page-size 48", "multiple of 32"),
        ("--kv-format q4_0", "q8_0"),
        ("--kernel matmul", "choose from flash"),
        ("--phase train", "choose from decode"),
    ];
    for (args, cause) in cases {
        Folder::new().refuses(&format!("attention {args}"), 2, cause);
    }
}

#[test]
fn a_job_that_cannot_fit_exits_1() {
    let cache = "--kv-heads 32 --context 16384k --batch 1024 --phase decode";
    // Only the scores are large: the cache, queries and outputs are 1.5 GiB together.
    let scores =
        "--heads 1 --kv-heads 1 --head-dim 32 --context 4096k --phase prefill --kernel naive";
    for (args, remedy) in [(cache, "a smaller batch"), (scores, "score matrix")] {
        Folder::new().refuses(&format!("attention {args} --out run"), 1, remedy);
    }
}
