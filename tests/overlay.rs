//! `report` with several runs, as a teacher meets it.

#[allow(dead_code, reason = "nothing is measured here")]
mod common;

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};

use self::common::Folder;

/// A saved sweep with another bandwidth, and with `edits` at some JSON pointers.
fn run(bandwidth: f64, edits: &[(&str, Value)]) -> String {
    let mut record: Value =
        serde_json::from_str(include_str!("records/schema-1-sweep.json")).unwrap();
    record["label"] = Value::Null;
    record["roofs"][0]["memory_bytes_per_second"] = json!(bandwidth * 1e9);
    record["roofs"][0]["flops_per_second"]["f32"] = json!(400e9);
    for (pointer, value) in edits {
        *record.pointer_mut(pointer).unwrap() = value.clone();
    }
    record.to_string()
}

fn folder_with(files: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> Folder {
    let folder = Folder::new();
    for (name, text) in files {
        let path = folder.path(name.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// Some columns of each row of `out/runs.csv`.
fn ranking(folder: &Folder, keys: &[&str]) -> Vec<String> {
    let mut reader = csv::Reader::from_path(folder.path("out/runs.csv")).unwrap();
    let rows = reader.deserialize::<HashMap<String, String>>().map(Result::unwrap);
    rows.map(|row| keys.iter().map(|&key| &*row[key]).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_folder_of_runs_is_ranked_and_a_damaged_file_is_named() {
    let folder = folder_with([
        ("class/ann.json", run(20.0, &[])),
        ("class/bo/reports/today/run.json", run(80.0, &[])),
        ("class/c.JSON", run(40.0, &[("/label", json!("=1+1"))])),
        ("class/cut.json", run(40.0, &[])[..300].into()),
        ("class/._ann.json", String::new()),
        ("class/notes.txt", String::new()),
    ]);
    let output = folder.command("report class class/ann.json --out out").output().unwrap();
    assert!(output.status.success());
    for text in [&output.stdout, &output.stderr, &fs::read(folder.path("out/report.html")).unwrap()]
    {
        let text = String::from_utf8_lossy(text);
        assert!(text.contains("cut.json") && !text.contains("._ann"), "{text}");
    }
    let keys = ["run", "bandwidth_rank", "peak_rank", "f32_ridge", "ridge_rank"];
    assert_eq!(ranking(&folder, &keys), ["bo 1 1 5 3", "'=1+1 2 1 10 2", "ann 3 1 20 1"]);
    assert!(!folder.path("out/run.json").exists());
    assert_eq!(folder.record("report class").as_array().unwrap().len(), 3);
    folder.refuses("report class --out out", 2, "already holds a report.html");
}

#[test]
fn two_runs_are_compared_and_unlike_ones_are_marked() {
    let other_shape =
        run(50.0, &[("/roofs/0/threads", json!(7)), ("/points/0/shape", json!("8x8"))]);
    let folder = folder_with([
        ("before.json", run(40.0, &[])),
        ("after.json", run(50.0, &[])),
        ("odd.json", other_shape),
    ]);
    let alike = folder.run("report before.json after.json");
    assert!(
        alike.contains("after has 1.25× the DRAM")
            && alike.contains("has 1.00× the speed")
            && !alike.contains("setup"),
        "{alike}"
    );

    let unlike = folder.run("report before.json after.json odd.json --out out -v");
    assert!(unlike.contains("Setup 2  1 run   sweep, 8×8 weights"), "{unlike}");
    assert!(
        fs::read_to_string(folder.path("out/roofline.svg"))
            .unwrap()
            .contains("odd (7 threads, setup 2)")
    );
    assert_eq!(ranking(&folder, &["run", "free_batch_rank"]), ["after 1", "odd ", "before 1"]);
}

#[test]
fn three_hundred_runs_of_one_name_stay_apart_in_a_small_page() {
    let runs =
        (1..=300).map(|n| (format!("all/{n}.json"), run(n.into(), &[("/label", json!("laptop"))])));
    let folder = folder_with(runs);
    (0..30).for_each(|n| fs::write(folder.path(format!("all/cut-{n}.json")), "{").unwrap());
    let text = folder.briefly("report all --out out");
    assert!(
        text.contains("of 300 rows") && text.contains("29 others could not be drawn"),
        "{text}"
    );
    assert!(folder.run("report all --verbose").contains("laptop #150"));
    let names: std::collections::HashSet<_> = ranking(&folder, &["run"]).into_iter().collect();
    assert_eq!(names.len(), 300);
    assert!(fs::metadata(folder.path("out/report.html")).unwrap().len() < 500_000);
}

#[test]
fn runs_of_every_command_can_be_mixed() {
    let records = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records");
    let output = Folder::new().command("report").arg(records).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn an_overlay_with_nothing_to_draw_is_refused() {
    let folder = folder_with([("a.json", "{}".into()), ("b.json", String::new())]);
    folder.refuses("report a.json b.json absent.json", 1, "none of the 3 files can be drawn");
    let crowd = folder_with((0..=2000).map(|n| (format!("{n}.json"), String::new())));
    crowd.refuses("report .", 2, "at most 2000 runs");
}
