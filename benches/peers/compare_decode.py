"""Whole steps of the Llama-3.2-1B shape, all layers, in alternating runs with llama.cpp."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean, median

from contender import physical_cores
from tables import POINT_TARGET, against, markdown

HOME = Path(os.environ["PEERS_HOME"])
RIDGEWALK = os.environ["RIDGEWALK"]
BATCHES = [1, 8, 32]
# llama-batched-bench needs a prompt. Ours holds the mean context of its steps.
PROMPT, STEPS = 4, 8
DEPTH, PREFILL = 4096, 512
MEAN_TARGET, DEPTH_TARGET, PREFILL_TARGET = 2, 2.5, 2
# Whichever is faster in a case is the peer.
FLASH_ATTENTION = ["on", "off"]


def output(*command) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def gguf(format: str) -> Path:
    """Made on first use. --pure keeps every matrix in the format, so the bytes equal ours."""
    path = HOME / f"llama-3.2-1b-{format}.gguf"
    if not path.exists():
        partial = path.with_suffix(".partial")
        if format == "f16":
            output(HOME / "venv/bin/python", Path(__file__).with_name("random_gguf.py"), partial)
        else:
            output(HOME / "llama/bin/llama-quantize", "--pure", gguf("f16"), partial, format)
        partial.rename(path)
    return path


def ours(format: str, threads: int, batches: list[int], context: int, prompt: int = 0) -> list[float]:
    """Tokens/s of each point, over all its samples: llama.cpp leaves out no slow ones either."""
    with tempfile.TemporaryDirectory() as folder:
        record = output(
            *(RIDGEWALK, "decode", "llama-3.2-1b", "--layers", "all", "--quick", "--json", "--out", folder),
            *("--format", format, "--threads", threads, "--context", context, "--prompt", prompt),
            *("--batch", ",".join(map(str, batches))),
        )
    return [point["batch"] * point["new_tokens"] / mean(point["samples"]) for point in json.loads(record)["points"]]


def their_batches(format: str, threads: int, flash: str) -> list[float]:
    # The first batch runs twice, and its first run only warms the threads and the file's pages.
    lines = output(
        *(HOME / "llama/bin/llama-batched-bench", "-m", gguf(format), "-t", threads, "-fa", flash, "-c", 8192),
        *("-npp", PROMPT, "-ntg", STEPS, "-npl", ",".join(map(str, BATCHES[:1] + BATCHES)), "--output-format", "jsonl"),
    )
    return [json.loads(line)["speed_tg"] for line in lines.splitlines() if line.startswith("{")][1:]


def their_single(threads: int, flash: str, *case) -> list[float]:
    command = (HOME / "llama/bin/llama-bench", "-m", gguf("q4_0"), "-t", threads, "-fa", flash, "-o", "json")
    return [test["avg_ts"] for test in json.loads(output(*command, *case))]


def alternate(rounds: int, run_ours, run_theirs) -> list[dict[str, tuple[float, float, float]]]:
    """For each point and setting: our speed, theirs, and the median ratio within a round. Ours runs between their two."""
    taken = []
    for number in range(rounds):
        first, last = FLASH_ATTENTION[:: -1 if number % 2 else 1]
        taken.append({first: run_theirs(first), "ours": run_ours(), last: run_theirs(last)})

    def point(index: int, flash: str) -> tuple[float, float, float]:
        pairs = [(each["ours"][index], each[flash][index]) for each in taken]
        return *map(median, zip(*pairs)), median(our / their for our, their in pairs)

    return [{flash: point(index, flash) for flash in FLASH_ATTENTION} for index in range(len(taken[0]["ours"]))]


def strongest(settings: dict[str, tuple[float, float, float]]) -> tuple[float, float, float]:
    return min(settings.values(), key=lambda result: result[2])


def main() -> None:
    cases = ["batches", "depth", "prefill"]
    flags = argparse.ArgumentParser("run.sh decode", description=__doc__)
    flags.add_argument("--threads", metavar="N", type=int, default=len(physical_cores()))
    flags.add_argument("--rounds", metavar="N", type=int, default=5)
    flags.add_argument("--case", choices=cases, nargs="+", default=cases)
    args = flags.parse_args()
    threads, rows, leads = args.threads, [], []

    def add(name: str, result: tuple[float, float, float], target: float) -> None:
        rows.append([name, f"{result[0]:.1f}", f"{result[1]:.1f}", *against(result[2], target)])

    if "batches" in args.case:
        for format in ["f16", "q8_0", "q4_0"]:
            results = alternate(
                args.rounds,
                lambda: ours(format, threads, BATCHES, PROMPT + STEPS // 2),
                lambda flash: their_batches(format, threads, flash),
            )
            for batch, result in zip(BATCHES, map(strongest, results), strict=True):
                add(f"{format}, batch {batch}", result, POINT_TARGET)
                leads.append(result[2])
        rows.append(["geometric mean", "", "", *against(geometric_mean(leads), MEAN_TARGET)])
    if "depth" in args.case:
        [result] = alternate(
            args.rounds,
            lambda: ours("q4_0", threads, [1], DEPTH),
            lambda flash: their_single(threads, flash, "-p", 0, "-n", STEPS, "-d", DEPTH, "-r", 3),
        )
        # Here the setting decides much, so both are shown.
        for flash in FLASH_ATTENTION:
            add(f"q4_0, batch 1, context {DEPTH}, against -fa {flash}", result[flash], DEPTH_TARGET)
    if "prefill" in args.case:
        [result] = alternate(
            args.rounds,
            lambda: ours("q4_0", threads, [1], 0, PREFILL)[1:],
            lambda flash: their_single(threads, flash, "-p", PREFILL, "-n", 0, "-r", 1),
        )
        add(f"q4_0, prefill of {PREFILL}", strongest(result), PREFILL_TARGET)
    print(markdown(["Tokens/s", "ridgewalk", "llama.cpp", "Ratio", "Target"], rows))


main()
