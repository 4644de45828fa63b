//! Imports run one way, in the order that docs/architecture.md gives.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 15] = [
    "units",
    "statistics",
    "error",
    "format",
    "roofline",
    "machine",
    "model",
    "record",
    "analysis",
    "input",
    "kernel",
    "engine",
    "measure",
    "experiment",
    "report",
];
/// A report is drawn from the record alone.
const HIDDEN_FROM_REPORT: [&str; 5] = ["input", "kernel", "engine", "measure", "experiment"];

/// The layers that a file names outside its tests and comments.
fn imports(path: &Path) -> Vec<usize> {
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let lines = || code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let is_named = |layer: &str| {
        let paths = [format!("crate::{layer}"), format!("crate::{{{layer}")];
        lines().any(|line| paths.iter().any(|path| line.contains(path)))
    };
    (0..LAYERS.len()).filter(|&layer| is_named(LAYERS[layer])).collect()
}

#[test]
fn a_layer_imports_only_from_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&source).unwrap().with_extension("");
        let is_code = file.path().extension().is_some_and(|extension| extension == "rs");
        let is_outside = path
            .iter()
            .any(|part| ["tests", "fixtures", "cli", "lib"].iter().any(|it| part == *it));
        if !is_code || is_outside {
            continue;
        }
        let own = LAYERS.iter().position(|layer| path.starts_with(layer)).expect("a listed layer");
        for other in imports(file.path()) {
            let is_hidden = LAYERS[own] == "report" && HIDDEN_FROM_REPORT.contains(&LAYERS[other]);
            assert!(other <= own && !is_hidden, "{} imports {}", path.display(), LAYERS[other]);
        }
    }
}
