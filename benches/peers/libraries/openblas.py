"""OpenBLAS, as NumPy ships it. It has only f32, and no prepacked form."""

import os

import numpy as np

from . import Matmul, Point, looped


def matmul(problem: Matmul, cpus: list[int]):
    if problem.format != "f32":
        return None
    # Its pool is not OpenMP's, so OMP_PLACES does not pin it.
    for thread, cpu in zip(sorted(map(int, os.listdir("/proc/self/task"))), cpus):
        os.sched_setaffinity(thread, {cpu})
    pool = [problem.weights.copy().T for _ in range(problem.copies)]

    def point(x: np.ndarray) -> Point:
        y = np.full((len(x), problem.n), np.nan, np.float32)
        return looped(lambda w: np.matmul(x, w, y), pool, lambda: y)

    return point
