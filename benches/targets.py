#!/usr/bin/env python3
"""Prints each speed target beside its measured figure, and exits 1 if any is missed.

A machine's speed drifts, so every figure is a share of roof or a ratio of neighbouring samples.
RIDGEWALK names the binary; without it, cargo builds one.
"""

import argparse
import contextlib
import functools
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from statistics import median

SHAPES = "576x576,896x4864,4096x4096,14336x4096,4096x14336,128256x2048"
# What is measured, its figure, "<=" or ">=", and the target.
Checks = Iterator[tuple[str, float, str, float]]


@functools.cache
def binary() -> str:
    if "RIDGEWALK" in os.environ:
        return os.environ["RIDGEWALK"]
    build = ["cargo", "build", "--release", "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(build, cwd=Path(__file__).parent).splitlines())
    return next(filter(None, (message.get("executable") for message in messages)))


def run(flags: str = "") -> dict:
    """The record of one run, with its `wall_seconds` and `peak_gib` added."""
    with tempfile.TemporaryDirectory() as folder:
        command, start = [binary(), *flags.split(), "--json", "--out", folder], time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        record, message = process.stdout.read(), process.stderr.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"ridgewalk {flags}: {message}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return json.loads(record) | {"wall_seconds": time.monotonic() - start, "peak_gib": peak_bytes / 2**30}


def sampled(options: argparse.Namespace, flags: str) -> dict:
    return run(flags + " --quick" * options.quick)


def route_flags(route: str) -> str:
    isa, _, no_dot = route.partition("-")
    return f"--isa {isa}" + " --no-dot" * bool(no_dot)


def matmul(options: argparse.Namespace, flags: str) -> dict:
    return sampled(options, f"--kernel matmul {flags}")


def by_format(record: dict) -> dict[str, list[dict]]:
    series = defaultdict(list)
    for point in record["points"]:
        series[point["format"]].append(point)
    return series


def share(point: dict) -> float:
    return 100 * point["efficiency"]


def name(point: dict) -> str:
    size = "context" if "context" in point else "batch"
    return f"{point['kernel']} {point['format']} at {size} {point[size]}"


def time_ratio(point: dict, base: dict) -> float:
    return point["seconds"] / base["seconds"]


def under_the_roof(label: str, *records: dict) -> Checks:
    highest = max((point for record in records for point in record["points"]), key=share)
    yield f"{label}: highest % of roof ({name(highest)})", share(highest), "<=", 105


def shares_agree(label: str, records: list[dict]) -> Checks:
    def width(same: tuple[dict, ...]) -> float:
        return max(map(share, same)) - min(map(share, same))

    # The batches that a run adds for itself differ from run to run.
    planned = ([point for point in record["points"] if not point.get("extra")] for record in records)
    widest = max(zip(*planned, strict=True), key=width)
    yield f"{label}: widest range of % of roof ({name(widest[0])})", width(widest), "<=", 5


def share_targets(points: list[dict], roofs: dict) -> Iterator[tuple[str, list[dict], float]]:
    """The points of one format in each regime, with the least share of roof that it asks for."""
    arithmetic = points[0]["arithmetic"]
    ridge = roofs["flops_per_second"][arithmetic] / roofs["memory_bytes_per_second"]
    is_integer = arithmetic.startswith("int")
    has_dots = bool({"vnni", "sdot", "i8mm"} & set(roofs["extensions"]))
    # Block scales cap an integer loop below its roof, at the ridge too.
    compute_target = 90 if not is_integer else 70 if has_dots else 68 if arithmetic == "int4" else 85

    def within(low: float, high: float) -> list[dict]:
        return [point for point in points[1:] if low <= point["flops"] / point["bytes"] / ridge < high]

    yield "batch 1", points[:1], 92
    yield "memory-bound", within(0, 2 / 3), 85
    yield "at the ridge", within(2 / 3, 3 / 2), min(80, compute_target)
    yield "compute-bound", within(3 / 2, math.inf)[-1:], compute_target


def shares(options: argparse.Namespace) -> Checks:
    """matmul's share of its roof, on each shape, route and thread count"""
    for route, shape in product(options.isa.split(","), options.shape.split(",")):
        lists = f"--shape {shape} --format {options.format} --threads {options.threads} --batch 1-32x2,128,512"
        record = matmul(options, f"{route_flags(route)} {lists}")
        for index, roofs in enumerate(record["roofs"]):
            label = f"{route} {shape} on {roofs['threads']} at {roofs['memory_bytes_per_second'] / 1e9:.0f} GB/s"
            own = record | {"points": [point for point in record["points"] if point["roofs"] == index]}
            for format, points in by_format(own).items():
                for regime, among, target in share_targets(points, roofs):
                    if worst := min(among, key=share, default=None):
                        yield f"{label}, {format}: least % of roof, {regime} (batch {worst['batch']})", share(worst), ">=", target
        yield from under_the_roof(f"{route} {shape}", record)


def repeats(_: argparse.Namespace) -> Checks:
    """ten default runs: their agreement, time and memory"""
    records = [run() for _ in range(10)]
    yield from under_the_roof("ten runs", *records)
    yield from shares_agree("runs 1 to 5", records[:5])
    yield from shares_agree("runs 6 to 10", records[5:])
    yield "longest run, seconds", max(record["wall_seconds"] for record in records), "<=", 20
    yield "most resident memory, GiB", max(record["peak_gib"] for record in records), "<=", 2
    # Pages that were never written would all be one cached page, and not resident.
    yield "least resident memory, GiB", min(record["peak_gib"] for record in records), ">=", 1
    yield "longest --quick run, seconds", max(run("--quick")["wall_seconds"] for _ in range(3)), "<=", 4


def likwid(options: argparse.Namespace) -> Checks:
    """our roofs in turn with likwid-bench's"""

    def ours() -> dict:
        return run("--quick --isa avx512 --kernel matmul --format f32 --batch 1,64")

    def theirs(test: str, size: str, unit: str) -> float:
        workgroup = f"N:{size}:{cores}:1:{host['logical_cpus'] // cores}"
        command = ["likwid-bench", "-t", test, "-W", workgroup, "-s", "1"]
        output = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
        return 1e6 * float(re.search(rf"^{unit}:\s+(\S+)", output, re.MULTILINE)[1])

    before = ours()
    host, cores = before["machine"], before["machine"]["cores"]
    for test, size, unit, height in [
        ("load_avx512", "1GB", "MByte/s", lambda roofs: roofs["memory_bytes_per_second"]),
        ("peakflops_sp_avx512_fma", f"{16 * cores}kB", "MFlops/s", lambda roofs: roofs["flops_per_second"]["f32"]),
    ]:
        ratios = []
        for _ in range(1 if options.quick else 5):
            rate, after = theirs(test, size, unit), ours()
            ratios.append((height(before["roofs"][0]) + height(after["roofs"][0])) / 2 / rate)
            before = after
        yield f"our roof over {test} (from {min(ratios):.2f} to {max(ratios):.2f})", median(ratios), ">=", 0.95


def neighbours(options: argparse.Namespace) -> Checks:
    """no drop in throughput from one batch to the next"""
    record = matmul(options, f"--format {options.format} --batch 1-17,59-66")
    for format, points in by_format(record).items():
        gain, batch = min(
            (point["batch"] / last["batch"] / time_ratio(point, last), point["batch"])
            for last, point in pairwise(points)
            if point["batch"] == last["batch"] + 1
        )
        yield f"{format}: least throughput over the previous batch's (batch {batch})", gain, ">=", 0.9


def pitfalls(options: argparse.Namespace) -> Checks:
    """faults that other tools had: warm weights, slow f16, strides and threads"""

    def alike(label: str, record: dict, base: dict) -> Checks:
        for point, other in zip(record["points"], base["points"]):
            detail = f"{name(point)}: {share(point):.0f}% and {share(other):.0f}%"
            yield f"{label}: % difference in share ({detail})", 100 * abs(share(point) / share(other) - 1), "<=", 10

    large = matmul(options, "--batch 1")
    yield from alike("512x512 against 4096x4096", matmul(options, "--batch 1 --shape 512x512"), large)
    f32, f16 = large["points"]
    # A lone rotation is twice as large as each of two.
    doubled = [share(matmul(options, "--batch 1 --format f32")["points"][0]), share(f32)]
    yield "% change in share when the pool is doubled", 100 * abs(doubled[0] / doubled[1] - 1), "<=", 5
    yield "f16's time over f32's at batch 1", time_ratio(f16, f32), "<=", 0.6
    strides = (matmul(options, f"--batch 1,16,128 --shape 4096x{k}") for k in (4096, 4128))
    yield from alike("K 4096 against 4128", *strides)

    cores = large["machine"]["cores"]
    record = matmul(options, f"--format f32 --batch 1 --threads 1,2,{cores},{4 * cores}")
    points = {record["roofs"][point["roofs"]]["threads"]: point for point in record["points"]}
    yield from under_the_roof("every thread count", record)
    yield "share of roof on 2 threads over that on 1", share(points[2]) / share(points[1]), ">=", 0.9
    yield "share of roof at four threads per core over that at one", share(points[4 * cores]) / share(points[cores]), ">=", 0.8
    # A collapse would take the probes down too, and so hide in a share. The margin allows for drift.
    bandwidth = {roofs["threads"]: roofs["memory_bytes_per_second"] for roofs in record["roofs"]}
    yield "memory roof at four threads per core over that at one", bandwidth[4 * cores] / bandwidth[cores], ">=", 0.5


@contextlib.contextmanager
def busy_after(seconds: float, processes: int) -> Iterator[None]:
    spin = [sys.executable, "-c", f"import time\ntime.sleep({seconds})\nwhile True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(processes)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def load(options: argparse.Namespace) -> Checks:
    """load that starts halfway through is reported, and bends no curve"""
    quiet = matmul(options, "")
    with busy_after(quiet["wall_seconds"] / 2, quiet["machine"]["logical_cpus"]):
        loaded = matmul(options, "")
    kinds = [disturbance["kind"] for disturbance in loaded["findings"]["disturbances"]]
    yield "warnings of the load", sum(kind in ("slow_rounds", "scatter", "contended", "preempted", "pace_fell") for kind in kinds), ">=", 1
    yield from shares_agree("with and without load", [quiet, loaded])


def flash_shares(label: str, record: dict) -> Checks:
    for format, points in by_format(record).items():
        flash = [point for point in points if point["kernel"] == "flash"]
        each = ", ".join(f"{share(point):.0f} at {point['context']}" for point in flash)
        target = 65 if flash[0]["phase"] == "prefill" else 70 if format == "q8_0" else 80
        yield f"{label} {format}: least % of roof ({each})", min(map(share, flash)), ">=", target


def paging_cost(label: str, record: dict) -> Checks:
    flash = {(point["format"], point["context"]): point for point in record["points"] if point["kernel"] == "flash"}
    ratio, where = max(
        (time_ratio(point, flash[point["format"], point["context"]]), name(point))
        for point in record["points"]
        if point["kernel"] == "paged"
    )
    yield f"{label}: most % of time that paging adds ({where})", 100 * (ratio - 1), "<=", 10


def attention_decode(options: argparse.Namespace, isa: str) -> Checks:
    # A run takes as long with two layouts as with one, and more would need too much memory.
    for layouts in {"MHA": "32", "GQA": "8"}, {"MQA": "1", "MLA": "mla"}:
        lists = f"--kv-heads {','.join(layouts.values())} --kv-format f32,f16,bf16,q8_0 --context 1k,4k,32k"
        record = sampled(options, f"attention {route_flags(isa)} --phase decode --batch 1 --kernel flash,paged {lists}")
        for layout, kv_heads in layouts.items():
            points = [each for each in record["points"] if kv_heads == ("mla" if each["latent"] else str(each["kv_heads"]))]
            label, part = f"{isa} {layout} decode", record | {"points": points}
            yield from flash_shares(label, part)
            yield from paging_cost(label, part)
            yield from under_the_roof(label, part)


def uneven_group(options: argparse.Namespace, isa: str) -> Checks:
    """Seven query heads to a KV head fill no tile evenly."""
    lists = "--heads 28 --kv-heads 4 --kv-format f32,f16 --context 4k"
    for point in sampled(options, f"attention {route_flags(isa)} --phase decode --batch 1 --kernel flash {lists}")["points"]:
        yield f"{isa} 28:4 decode, {name(point)}: % of roof", share(point), ">=", 85


def attention_prefill(options: argparse.Namespace, isa: str) -> Checks:
    prefill = f"attention {route_flags(isa)} --phase prefill"
    # One head keeps a long step short.
    one_head = f"{prefill} --heads 1 --kv-heads 1 --kernel flash"
    usual = sampled(options, f"{prefill} --context 1k,4k --kernel flash,paged")
    long = sampled(options, f"{one_head} --context 32k")
    yield from flash_shares(f"{isa} GQA prefill", usual)
    yield from flash_shares(f"{isa} one-head prefill", long)
    yield from paging_cost(f"{isa} GQA prefill", usual)
    yield from under_the_roof(f"{isa} prefill", usual, long)

    # What grows with the context alone is a few percent of the unmasked scores as f32.
    scores_gib = 4 * 32768**2 / 2 / 2**30
    growth = long["peak_gib"] - run(f"{one_head} --context 1k --quick")["peak_gib"]
    yield f"{isa} prefill: peak memory added from 1k to 32k, % of the scores' size", 100 * growth / scores_gib, "<=", 10


def attention(options: argparse.Namespace) -> Checks:
    """flash's share of its roof, its memory, and the cost of paging"""
    for isa in options.isa.split(","):
        yield from attention_decode(options, isa)
        yield from uneven_group(options, isa)
        yield from attention_prefill(options, isa)
    yield "run with no flags, seconds", run("attention")["wall_seconds"], "<=", 30


def decode(options: argparse.Namespace) -> Checks:
    """a whole step's share of its roof, extrapolation, and the largest model's time and memory"""
    for model in ("llama-3.2-1b", "smollm2-135m"):
        record = sampled(options, f"decode {model} --layers all --format f16,q8_0,q4_0 --batch 1 --context 0,2k --prompt 0")
        bandwidth = record["roofs"][0]["memory_bytes_per_second"] / 1e9
        for point in record["points"]:
            label = f"{model} {point['format']} at context {point['context']}: % of {bandwidth:.0f} GB/s"
            yield label, 100 * point["efficiency"], ">=", 85
    for model in ("llama-3.2-1b", "gemma-3-1b", "qwen3-4b"):
        # Both count the whole model's work, so their shares of roof are their speeds with the drift taken out.
        flags = f"decode {model} --quick --batch 1,16 --context 1k --prompt 128"
        pairs = [(run(flags)["points"], run(f"{flags} --layers all")["points"]) for _ in range(1 if options.quick else 5)]
        for index, point in enumerate(pairs[0][0]):
            ratio = median(some[index]["efficiency"] / every[index]["efficiency"] for some, every in pairs)
            label = f"{model} {point['phase']} at batch {point['batch']}: % off from {point['layers_run']} layers"
            yield label, 100 * abs(ratio - 1), "<=", 5
    # Sequences and experts share memory in these, and must still come from DRAM.
    for flags in ("llama-3.1-8b --batch 1-64x2 --context 4k", "llama-3.1-8b --batch 1 --context 128k", "deepseek-v3 --batch 1-32x2 --context 0"):
        steps = sampled(options, f"decode {flags} --prompt 0")["points"]
        shared = [it for step in steps for it in step["operators"] if it["name"] in ("attention", "experts")]
        yield f"{flags}: highest % of roof of attention or experts", max(map(share, shared)), "<=", 105
    largest = run("decode llama-3.1-70b --format q4_0")
    yield "llama-3.1-70b, seconds", largest["wall_seconds"], "<=", 45
    yield "llama-3.1-70b, peak GiB", largest["peak_gib"], "<=", 4


def serve(_: argparse.Namespace) -> Checks:
    """the time of a run with no flags, and the scheduler's part of it"""
    record = run("serve llama-3.2-1b")
    yield "llama-3.2-1b, seconds", record["wall_seconds"], "<=", 60
    for model, points in ("llama-3.2-1b", record["points"]), ("smollm2-135m", run("serve smollm2-135m")["points"]):
        yield f"{model}: scheduler's % of the time", 100 * max(point["scheduler_share"] for point in points), "<=", 1


GROUPS = {group.__name__: group for group in (shares, repeats, likwid, neighbours, pitfalls, load, attention, decode, serve)}


def main() -> None:
    groups = "groups:\n" + "\n".join(f"  {key:12}{group.__doc__}" for key, group in GROUPS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=groups, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help="default: all")
    parser.add_argument("--shape", default=SHAPES, help="for shares; default: %(default)s")
    parser.add_argument("--isa", default="auto,avx2-no-dot", help="for shares and attention; default: %(default)s")
    parser.add_argument("--threads", default="1,2", help="for shares; default: %(default)s")
    parser.add_argument("--format", default="all", help="for shares and neighbours; default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="take few samples, for rough figures")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is called {', '.join(unknown)}; choose from {', '.join(GROUPS)}")

    missed = 0
    for key in options.groups:
        print(f"\n{key}: {GROUPS[key].__doc__}")
        for label, figure, relation, target in GROUPS[key](options):
            met = figure <= target if relation == "<=" else figure >= target
            missed += not met
            print(f"  {'ok' if met else 'MISSED':6} {figure:7.2f} {relation} {target:<5} {label}", flush=True)
    sys.exit(f"\n{missed} missed" if missed else 0)


if __name__ == "__main__":
    main()
