#!/usr/bin/env python3
"""Runs `decode`, then `predict` under the roofs of that same run, and prints how far their speeds differ.

Exits 1 if the median error passes 7% or the worst 20%. RIDGEWALK names the binary; without it, cargo builds one.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from targets import run

# The figures in src/analysis/prediction/own_kernels.rs were fitted on the first group alone.
RUNS = {
    "fitted": {
        "smollm2-135m": "--format f32,q8_0 --batch 1,8,64 --context 0,2k --prompt 256",
        "llama-3.2-1b": "--format f16,q4_0 --batch 1,4,16,64 --context 0,2k --prompt 256",
        "qwen3-4b": "--format bf16,q8_0 --batch 1,8,32 --context 0,4k --kv-format q8_0 --prompt 0",
        "qwen3-30b-a3b": "--format q4_0 --batch 1,4,16,64 --context 0,2k --prompt 256",
    },
    "held out": {
        "qwen2.5-0.5b": "--format bf16,q4_0 --batch 1,4,32 --context 0,4k --prompt 512",
        "gemma-3-1b": "--format f16,q8_0 --batch 1,8,32 --context 0,4k --prompt 0",
        "llama-3.1-8b": "--format q4_0 --batch 1,2,8,32 --context 0,8k --prompt 128",
        "gpt-oss-20b": "--format q8_0 --batch 1,4,16 --context 0,4k --prompt 0",
        "mixtral-8x7b": "--format q4_0 --batch 1,4,16 --context 1k --prompt 0",
    },
}
MEDIAN, WORST = 0.07, 0.20
KEYS = ("format", "kv_format", "phase", "batch", "context", "new_tokens")


def compare(model: str, flags: str, folder: Path, quick: bool) -> list[tuple[float, bool, str]]:
    """For each step: its error, whether the range holds the measured speed, and its name."""
    saved = folder / f"{model}.json"
    if not saved.exists():
        saved.write_text(json.dumps(run(f"decode {model} {flags}" + " --quick" * quick)))
    record = json.loads(saved.read_text())
    # `decode` also times a model that does not fit, which `predict` gives no speed.
    record["machine"]["memory_bytes"] = 2**50
    with tempfile.NamedTemporaryFile("w", suffix=".json") as device:
        json.dump(record, device)
        device.flush()
        predicted = run(f"predict {model} {flags} --device {device.name}")["points"]
    likely = {tuple(point[key] for key in KEYS): point for point in predicted}
    rows = []
    for point in record["points"]:
        key, speed = tuple(point[key] for key in KEYS), point["tokens_per_second"]
        band = likely[key]["tokens_per_second_range"]
        name = "{} {} (cache {}) {}, batch {}, context {}, {} new".format(model, *key)
        rows.append((likely[key]["tokens_per_second"] / speed - 1, band["low"] <= speed <= band["high"], name))
    return rows


def summarise(name: str, rows: list[tuple[float, bool, str]]) -> bool:
    errors = [abs(error) for error, _, _ in rows]
    error, _, worst = max(rows, key=lambda row: abs(row[0]))
    inside = sum(inside for _, inside, _ in rows)
    print(f"{name:14} median {median(errors):5.1%}  worst {error:+6.1%}  in range {inside}/{len(rows)}  ({worst})")
    return median(errors) <= MEDIAN and max(errors) <= WORST


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="run only these")
    parser.add_argument("--quick", action="store_true", help="take the few samples of --quick")
    parser.add_argument("--keep", type=Path, help="a folder for the decode records; those already there are reused")
    options = parser.parse_args()
    if unknown := set(options.models).difference(*RUNS.values()):
        parser.error(f"there is no run of {', '.join(unknown)}")

    met, everything = True, []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for group, runs in RUNS.items():
            rows = []
            for model in filter(lambda model: model in (options.models or runs), runs):
                found = compare(model, runs[model], folder, options.quick)
                summarise(model, found)
                rows += found
            if rows:
                met &= summarise(group.upper(), rows)
            everything += rows
    summarise("ALL", everything)
    sys.exit(not met)


if __name__ == "__main__":
    main()
