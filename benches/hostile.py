#!/usr/bin/env python3
"""Runs every measuring command on a quiet machine and then under hostile conditions, on Linux.

A run passes if it is refused with one message, or says that it was disturbed, or agrees with the quiet one:
no point is above 105% of its roof, and the typical point's share of roof is within 10 points. A share
jumps at the ridge, which moves with the host's bandwidth, so only points that keep their bound are compared.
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
    in_doubt = any(kind != "slow_rounds" for kind in kinds)
    # The vector add also writes, which the read roof does not limit.
    is_under = max(shares) <= 105 or record["command"] == "roofs"
    roofs = record["roofs"][0]
    figures = (
        f"{roofs['memory_bytes_per_second'] / 1e9:.0f} GB/s, {roofs['flops_per_second']['f32'] / 1e9:.0f} GFLOP/s, "
        f"{roofs.get('cpu_share', 1):.0%} of the CPUs, shares {change:.0f} points off and at most {max(shares):.0f}%"
    )
    return in_doubt or is_under and change <= 10, ", ".join([figures, *kinds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--command", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--condition", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    options, failed = parser.parse_args(), 0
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
