#!/usr/bin/env python3
"""Runs every measuring command on a quiet machine and then under hostile conditions, on Linux.

A run passes if it is refused with one message, or says that it was disturbed, or agrees with the quiet one:
no point is above 105% of its roof, and the typical point's share of roof is within 10 points. A share
jumps at the ridge, which moves with the host's bandwidth, so only points that keep their bound are compared.

With --free-batch it checks one target instead: beside one busy process on 2 CPUs, at least 8 quick runs of 10 give the
quiet free batch within 1.5 times, and the rest are inconclusive. A shared host's bandwidth drifts, and the free batch
with it. So busy and quiet runs alternate, and each busy one is held against the nearest quiet one whose memory roof is
within a quarter of its own, or else against the nearest.

Exits 1 if any fails. The memory limit needs the right to make a cgroup. RIDGEWALK names the binary; without it, cargo builds one.
"""

import argparse
import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from targets import binary, busy_after, share

COMMANDS = {
    "sweep": "sweep",
    "roofs": "roofs",
    "attention": "attention",
    "decode": "decode llama-3.2-1b",
    "speculate": "decode llama-3.2-1b --speculate 1,4 --batch 1,8 --draft smollm2-135m",
    "serve": "serve llama-3.2-1b --rate inf --requests 32",
    "predict": "predict llama-3.2-1b",
    "place": "place kernels.csv",
}
PR_SET_THP_DISABLE = 41
# These kinds of disturbance leave no figure in doubt.
NOTES = {"slow_rounds", "pace_fell", "contended"}


# A condition gets the quiet run's seconds. It yields more flags, and what the child calls before it starts.
@contextlib.contextmanager
def quiet(_):
    yield "", None


@contextlib.contextmanager
def one_cpu(_):
    yield "", lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])


@contextlib.contextmanager
def eight_threads_on_two_cpus(_):
    yield "--threads 8", lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


@contextlib.contextmanager
def one_gib(_):
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    controller, limit = ("memory", "memory.limit_in_bytes") if "memory" in groups else ("", "memory.max")
    group = Path("/sys/fs/cgroup", controller, groups[controller].lstrip("/"), f"ridgewalk-{os.getpid()}")
    group.mkdir()
    try:
        (group / limit).write_text(str(2**30))
        yield "", lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
    finally:
        group.rmdir()


@contextlib.contextmanager
def no_huge_pages(_):
    yield "", lambda: ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


@contextlib.contextmanager
def busy_halfway(seconds):
    with busy_after(seconds / 2, 1):
        yield "", None


@contextlib.contextmanager
def busy_throughout(_):
    with busy_after(0, 1):
        yield "", None


CONDITIONS = {
    it.__name__: it for it in (one_cpu, eight_threads_on_two_cpus, one_gib, no_huge_pages, busy_halfway, busy_throughout)
}


def run(command: str, condition, quiet_seconds: float = 0) -> tuple[subprocess.CompletedProcess, float]:
    with tempfile.TemporaryDirectory() as folder, condition(quiet_seconds) as (flags, prepare):
        Path(folder, "kernels.csv").write_text("name,flops,bytes,seconds\nadd,1e8,1e9,0.1\n")
        words, start = [binary(), *command.split(), *flags.split(), "--json"], time.monotonic()
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, preexec_fn=prepare)
        return done, time.monotonic() - start


def judge(done: subprocess.CompletedProcess, base: subprocess.CompletedProcess) -> tuple[bool, str]:
    if done.returncode:
        return done.returncode in (1, 2) and done.stderr.startswith("error: "), f"exit {done.returncode}, {done.stderr.strip()}"
    record, quiet_record = json.loads(done.stdout), json.loads(base.stdout)
    shares, pairs = list(map(share, record["points"])), zip(record["points"], quiet_record["points"])
    change = median([abs(share(a) - share(b)) for a, b in pairs if a["bound"] == b["bound"]] or [0])
    kinds = sorted({it["kind"] for it in record["findings"]["disturbances"]})
    in_doubt = not NOTES.issuperset(kinds)
    # The vector add also writes, which the read roof does not limit.
    is_under = max(shares) <= 105 or record["command"] == "roofs"
    roofs = record["roofs"][0]
    figures = (
        f"{roofs['memory_bytes_per_second'] / 1e9:.0f} GB/s, {roofs['flops_per_second']['f32'] / 1e9:.0f} GFLOP/s, "
        f"{roofs.get('cpu_share', 1):.0%} of the CPUs, shares {change:.0f} points off and at most {max(shares):.0f}%"
    )
    return in_doubt or is_under and change <= 10, ", ".join([figures, *kinds])


class Quick(NamedTuple):
    """What one run of --quick found."""

    free_batches: dict[str, int | None]
    gb_per_second: float
    seconds: float

    @classmethod
    def under(cls, condition) -> "Quick":
        done, seconds = run("--quick", condition)
        done.check_returncode()
        record = json.loads(done.stdout)
        batches = {it["format"]: it["free_batch"] for it in record["findings"]["batching"]}
        return cls(batches, record["roofs"][0]["memory_bytes_per_second"] / 1e9, seconds)

    def __str__(self) -> str:
        return f"{self.free_batches} at {self.gb_per_second:.0f} GB/s in {self.seconds:.1f} s"


def outcome_of(busy: Quick, quiet_runs: list[Quick]) -> tuple[str, Quick]:
    """`quiet_runs` has the nearest in time first. Returns the one that `busy` is held against too."""
    answered = [it for it in quiet_runs if all(it.free_batches.values())] or sys.exit("no quiet run gave an answer")
    reference = next((it for it in answered if 0.8 < it.gb_per_second / busy.gb_per_second < 1.25), answered[0])
    ratios = [found / reference.free_batches[format] for format, found in busy.free_batches.items() if found]
    if any(not 1 / 1.5 <= ratio <= 1.5 for ratio in ratios):
        return "wrong", reference
    return "right" if all(busy.free_batches.values()) else "inconclusive", reference


def free_batch_target(busy_cpus: list[int], runs: int) -> bool:
    @contextlib.contextmanager
    def busy(_):
        spin = [sys.executable, "-c", "while True: pass"]
        with subprocess.Popen(spin, preexec_fn=lambda: os.sched_setaffinity(0, busy_cpus)) as spinner:
            try:
                yield "", None
            finally:
                spinner.kill()

    print(f"\n--quick beside a busy process on CPUs {busy_cpus}")
    quiet_runs, busy_runs, outcomes = [Quick.under(quiet)], [], []
    for _ in range(runs):
        busy_runs.append(Quick.under(busy))
        quiet_runs.append(Quick.under(quiet))
    for index, found in enumerate(busy_runs):
        by_distance = sorted(range(len(quiet_runs)), key=lambda other: abs(other - index - 0.5))
        outcome, reference = outcome_of(found, [quiet_runs[other] for other in by_distance])
        outcomes.append(outcome)
        print(f"  {outcome:13} {found}; quiet: {reference}", flush=True)
    return "wrong" not in outcomes and outcomes.count("right") >= 0.8 * runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--command", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--condition", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--free-batch", nargs="+", choices=["unpinned", "pinned"], help="where the busy process may run")
    parser.add_argument("--runs", type=int, default=10, help="busy runs for --free-batch")
    options, failed = parser.parse_args(), 0
    if options.free_batch:
        cpus = sorted(os.sched_getaffinity(0))[:2]
        os.sched_setaffinity(0, cpus)
        met = [free_batch_target(cpus[:1] if it == "pinned" else cpus, options.runs) for it in options.free_batch]
        sys.exit(0 if all(met) else "\nthe target is missed")
    for name in options.command:
        print(f"\n{COMMANDS[name]}")
        base, base_seconds = run(COMMANDS[name], quiet)
        base.check_returncode()
        print(f"  {'':6} {'quiet':26} {base_seconds:5.1f} s  {judge(base, base)[1]}", flush=True)
        for condition in options.condition:
            done, seconds = run(COMMANDS[name], CONDITIONS[condition], base_seconds)
            passed, outcome = judge(done, base)
            failed += not passed
            print(f"  {'ok' if passed else 'FAILED':6} {condition:26} {seconds:5.1f} s  {outcome}", flush=True)
    sys.exit(f"\n{failed} failed" if failed else 0)


if __name__ == "__main__":
    main()
