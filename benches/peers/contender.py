"""One library in a long-lived process of its own, which is frozen between requests.

Idle thread pools spin, so only the contender that is being asked may run. A request is one line
of JSON, and so is its answer:

    prepare  problem, batches        makes the cold copies; answers whether it has this problem
    select   batch                   does what may be done once for a batch, and checks the result
    time     warm_up, steps          answers the seconds per step, each on the next copy
    release                          frees the copies
    accuracy shape, formats, batch   answers each format's relative error

A problem has a `kind`, `matmul` or `attention`, and that kind's own fields. Ours also reads the
lists of the command line, through `read_lists` and `attention_steps`.
"""

import json
import os
import signal
import subprocess
from pathlib import Path

OURS = "ridgewalk"
# The environment that holds each peer, within PEERS_HOME.
ENVIRONMENTS = {"openblas": "venv", "pytorch": "torch", "pytorch_expanded": "torch", "onednn": "torch", "ggml": "venv", "onnxruntime": "venv"}
# Huge pages, as ours have, and a heap that keeps its pages, so that no timed output is faulted in.
MALLOC = {"hugetlb": 1, "mmap_max": 0, "trim_threshold": 1 << 40, "top_pad": 64 << 20}


def physical_cores() -> list[int]:
    """One allowed CPU of each core."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text(), cpu)
    return list(cores.values())


def peer_environment(name: str, cpus: list[int]) -> dict[str, str]:
    # An inherited setting such as OPENBLAS_CORETYPE could hold a peer to older instructions.
    tuning = ("OPENBLAS_", "OMP_", "MKL_", "ONEDNN_", "DNNL_", "ATEN_")
    return {key: value for key, value in os.environ.items() if not key.startswith(tuning)} | {
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{key}={value}" for key, value in MALLOC.items()),
        "OPENBLAS_NUM_THREADS": str(len(cpus) if name == "openblas" else 1),
        "OMP_NUM_THREADS": str(len(cpus)),
        "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in cpus),
        "OMP_PROC_BIND": "close",
        "OMP_WAIT_POLICY": "active",
    }


class Contender:
    def __init__(self, name: str, cpus: list[int]):
        if name == OURS:
            command, environment = [os.environ["RIDGEWALK_WORKER"], str(len(cpus))], None
        else:
            python = Path(os.environ["PEERS_HOME"], ENVIRONMENTS[name], "bin", "python")
            command = [python, Path(__file__).with_name("worker.py"), name, *map(str, cpus)]
            environment = peer_environment(name, cpus)
        self.name = name
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)

    def ask(self, request: str, **fields):
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps({"request": request, **fields}), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.name} failed on {request} {fields}")
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        return json.loads(answer)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
