"""A peer as a contender: answers the requests that contender.py describes. Usage: NAME CPU..."""

import ctypes
import gc
import importlib
import json
import math
import sys
import time

from libraries import Attention, Matmul

PROBLEMS = {"matmul": Matmul, "attention": Attention}
# Twice the error of four-bit weights. A wrong result has an error near 1.
WRONG_RESULT = 0.2


class Worker:
    def __init__(self, name: str, cpus: list[int]):
        self.library = importlib.import_module(f"libraries.{name}")
        self.cpus = cpus
        self.problem = self.for_inputs = self.point = None
        self.cursor = 0

    def prepare(self, problem: dict, batches: list[int]) -> bool:
        kind = problem.pop("kind")
        if not hasattr(self.library, kind):
            return False
        self.problem = PROBLEMS[kind](**problem)
        self.for_inputs = getattr(self.library, kind)(self.problem, self.cpus)
        return self.for_inputs is not None

    def select(self, batch: int) -> float:
        self.point = None  # lets the next batch's packed copies take the place of the last's
        inputs = self.problem.inputs(batch)
        self.point = self.for_inputs(inputs)
        self.next_steps(1)()
        error = self.problem.relative_error(inputs, self.point.result())
        if not error < WRONG_RESULT:
            raise SystemExit(f"wrong result: the relative error is {error}")
        return error

    def next_steps(self, count: int):
        turns = range(self.cursor, self.cursor + count)
        self.cursor += count
        return self.point.steps(list(turns))

    def time(self, warm_up: int, steps: int) -> float:
        warm_up, turns = (math.ceil(count / self.point.together) for count in (warm_up, steps))
        untimed, timed = self.next_steps(warm_up), self.next_steps(turns)
        untimed()
        start = time.perf_counter()
        timed()
        return (time.perf_counter() - start) / (turns * self.point.together)

    def release(self) -> None:
        self.problem = self.for_inputs = self.point = None
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)

    def accuracy(self, shape: str, formats: list[str], batch: int) -> dict[str, float]:
        def error(format: str) -> float:
            self.prepare({"kind": "matmul", "shape": shape, "format": format, "pool_bytes": 1}, [batch])
            return self.select(batch)

        return {format: error(format) for format in formats}


if __name__ == "__main__":
    worker = Worker(sys.argv[1], [int(cpu) for cpu in sys.argv[2:]])
    gc.disable()  # a collection inside a sample would count against the peer
    for line in sys.stdin:
        fields = json.loads(line)
        print(json.dumps(getattr(worker, fields.pop("request"))(**fields)), flush=True)
