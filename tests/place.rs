//! `place`, as a user runs it.

#[allow(dead_code)]
mod common;

use std::fs;

use serde_json::{Value, json};

use self::common::{Folder, column};

const SAVED: &str = include_str!("records/schema-1-place.json");
const KERNELS: &str =
    "name,flops,bytes,seconds\n=<b>add</b>,1e9,3.35e9,0.002\ncached,1e9,6.7e9,0.001\n";

fn folder_with(name: &str, contents: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path(name), contents).unwrap();
    folder
}

fn bench(cpu: &Value, threads: usize) -> String {
    let test = json!({"cpu_info": cpu, "backends": "CPU", "model_filename": "/home/someone/m.gguf",
        "model_type": "llama 1B Q4_0", "model_size": 695_377_920, "model_n_params": 1_235_814_400,
        "n_batch": 2048, "n_threads": threads, "n_prompt": 0, "n_gen": 16, "avg_ns": 16e9});
    json!([test]).to_string()
}

#[test]
fn this_machine_is_measured_on_the_files_own_threads() {
    let folder = folder_with("kernels.csv", KERNELS);
    let cpu = &folder.record("place kernels.csv --device h100")["machine"]["cpu"];
    fs::write(folder.path("bench.json"), bench(cpu, 1)).unwrap();
    let record = folder.record("place bench.json --model llama-3.2-1b --quick --out run");
    assert_eq!(column(&record["roofs"], "threads"), json!([1]));
    let point = &record["points"][0];
    assert_eq!((&point["source"], &point["tokens_per_second"]), (&json!("imported"), &json!(1.0)));
    assert!(!record.to_string().contains("someone"));
    let again = folder.record("place bench.json --model llama-3.2-1b --device run");
    assert_eq!(again["points"], record["points"]);
}

#[test]
fn a_point_above_the_roof_is_explained_and_names_stay_text() {
    let utf16: Vec<u8> =
        format!("\u{feff}{KERNELS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = folder_with("kernels.csv", utf16);
    let text = folder.briefly("place kernels.csv --device h100 --out run");
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.contains("cached is above the memory roof, at 200%. Its data may have been cached"),
        "{text}"
    );
    assert_eq!(folder.run("report run --out again"), text);

    let read = |name| fs::read_to_string(folder.path("run").join(name)).unwrap();
    assert!(read("points.csv").contains(",'=<b>add</b>,"));
    let chart = read("roofline.svg");
    let chart = roxmltree::Document::parse(&chart).unwrap();
    assert!(chart.descendants().any(|node| node.text() == Some("=<b>add</b>")));
}

#[test]
fn what_cannot_be_placed_gets_one_message() {
    let folder = folder_with("bench.json", bench(&json!("Made Up"), 1));
    fs::write(folder.path("bad.csv"), format!("{KERNELS}late,1,1,soon\n")).unwrap();
    fs::write(folder.path("kernels.csv"), KERNELS).unwrap();
    folder.refuses("place bench.json", 2, "add --model");
    folder.refuses("place bench.json --model llama-3.2-1b", 2, "another CPU (Made Up)");
    folder.refuses("place bench.json --model llama-3.1-8b", 2, "another model");
    folder.refuses("place bad.csv", 1, "bad.csv: line 4: seconds \"soon\"");
    folder.refuses("place absent.csv", 1, "cannot be read");
    folder.refuses("place kernels.csv --device all", 2, "name one");
    folder.refuses("place kernels.csv --threads 1,2", 2, "one thread count");
}

#[test]
fn a_damaged_record_is_refused() {
    let damages = [
        ("roofs", json!(9)),
        ("seconds", Value::Null),
        ("bytes", json!(0)),
        ("steps", Value::Null),
        ("headroom", json!(-1.0)),
    ];
    for (key, value) in damages {
        let mut record: Value = serde_json::from_str(SAVED).unwrap();
        record["points"][0][key] = value;
        Folder::with_record(record.to_string()).refuses("report saved.json", 1, "points[0]");
    }
}
