"""Whole steps of the Llama-3.2-1B shape, all layers, in alternating runs with llama.cpp or a fork of it."""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import NamedTuple

from contender import physical_cores
from tables import POINT_TARGET, against, markdown

HOME = Path(os.environ["PEERS_HOME"])
RIDGEWALK = os.environ["RIDGEWALK"]
BATCHES = [1, 8, 32]
# llama-batched-bench needs a prompt. Ours holds the mean context of its steps.
PROMPT, STEPS = 4, 8
DEPTH, PREFILL = 4096, 512
MEAN_TARGET, DEPTH_TARGET, PREFILL_TARGET = 2.1, 2.5, 2
# Over a build that was named, such as ik_llama.cpp's, in every case.
FORK_TARGET = 1.6
# Whichever is faster in a case is the peer.
FLASH_ATTENTION = ["on", "off"]


def output(*command, stderr=subprocess.PIPE, cwd=None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, stderr=stderr, text=True, cwd=cwd).stdout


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


class Engine(NamedTuple):
    """A build of llama.cpp, or of a fork that keeps its llama-batched-bench."""

    build: Path
    flags: list[str]
    threads: int

    def speeds(self, column: str, format: str, flash: str, *case) -> list[float]:
        """A column of its Markdown table, which unlike its JSON every fork prints."""
        command = (self.build.resolve() / "bin/llama-batched-bench", "-m", gguf(format), "-t", self.threads, "-fa", flash)
        # ik_llama.cpp prints the table among its log, and leaves a log file where it ran.
        text = output(*command, "-c", 8192, *self.flags, *case, stderr=subprocess.STDOUT, cwd=HOME)
        header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in text.splitlines() if line.startswith("|"))
        return [float(row[header.index(column)]) for row in rows]

    def batches(self, format: str, flash: str) -> list[float]:
        # The first batch runs twice, and its first run only warms the threads and the file's pages.
        batches = ",".join(map(str, BATCHES[:1] + BATCHES))
        return self.speeds("S_TG t/s", format, flash, "-npp", PROMPT, "-ntg", STEPS, "-npl", batches)[1:]

    def at_depth(self, flash: str) -> list[float]:
        return self.speeds("S_TG t/s", "q4_0", flash, "-npp", DEPTH, "-ntg", 3 * STEPS, "-npl", 1)

    def prefill(self, flash: str) -> list[float]:
        return self.speeds("S_PP t/s", "q4_0", flash, "-npp", f"{PROMPT},{PREFILL}", "-ntg", 1, "-npl", 1)[1:]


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
    flags.add_argument("--build", metavar="DIR", type=Path, help="race the build that has DIR/bin/llama-batched-bench")
    flags.add_argument("--flags", metavar="TEXT", default="", help="more flags for it, as in --flags=-rtr")
    args = flags.parse_args()
    threads, rows, leads = args.threads, [], []
    engine = Engine(args.build or HOME / "llama", shlex.split(args.flags), threads)
    if not (engine.build / "bin/llama-batched-bench").is_file():
        flags.error(f"{engine.build} has no bin/llama-batched-bench")
    mean_target, depth_target, prefill_target = [FORK_TARGET] * 3 if args.build else (MEAN_TARGET, DEPTH_TARGET, PREFILL_TARGET)

    def add(name: str, result: tuple[float, float, float], target: float) -> None:
        rows.append([name, f"{result[0]:.1f}", f"{result[1]:.1f}", *against(result[2], target)])

    if "batches" in args.case:
        for format in ["f16", "q8_0", "q4_0"]:
            results = alternate(
                args.rounds,
                lambda: ours(format, threads, BATCHES, PROMPT + STEPS // 2),
                lambda flash: engine.batches(format, flash),
            )
            for batch, result in zip(BATCHES, map(strongest, results), strict=True):
                add(f"{format}, batch {batch}", result, POINT_TARGET)
                leads.append(result[2])
        rows.append(["geometric mean", "", "", *against(geometric_mean(leads), mean_target)])
    if "depth" in args.case:
        [result] = alternate(
            args.rounds,
            lambda: ours("q4_0", threads, [1], DEPTH),
            engine.at_depth,
        )
        # Here the setting decides much, so both are shown.
        for flash in FLASH_ATTENTION:
            add(f"q4_0, batch 1, context {DEPTH}, against -fa {flash}", result[flash], depth_target)
    if "prefill" in args.case:
        [result] = alternate(
            args.rounds,
            lambda: ours("q4_0", threads, [1], 0, PREFILL)[1:],
            engine.prefill,
        )
        add(f"q4_0, prefill of {PREFILL}", strongest(result), prefill_target)
    print(markdown(["Tokens/s", "ridgewalk", args.build or "llama.cpp", "Ratio", "Target"], rows))


main()
