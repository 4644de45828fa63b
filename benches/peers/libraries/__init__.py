"""The problems, and a module for each peer that solves them in its best form.

A module has one function for each kind of problem. It takes the problem and the CPUs, and returns
None if the peer lacks that form, or else a function from a batch's inputs to a Point.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

BYTES_PER_WEIGHT = {"f32": 4, "f16": 2, "bf16": 2, "q8_0": 34 / 32, "q4_0": 18 / 32}


class Point(NamedTuple):
    # Given the numbers of some copies, does all that need not be timed and returns the call to time.
    steps: Callable[[list[int]], Callable[[], object]]
    # The output of a step, as f32.
    result: Callable[[], np.ndarray]


def looped(step: Callable[[object], object], pool: list, result: Callable[[], np.ndarray]) -> Point:
    """A point of a library that takes one call for each step."""

    def steps(turns: list[int]) -> Callable[[], None]:
        copies = [pool[turn] for turn in turns]

        def run() -> None:
            for copy in copies:
                step(copy)

        return run

    return Point(steps, result)


def bell_shaped(rows: int, columns: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, columns), np.float32)


class Matmul:
    """Y[batch, N] = X[batch, K] * W[N, K]^T, on the same distribution of values as ridgewalk's."""

    def __init__(self, shape: str, format: str, pool_bytes: int = 512 << 20):
        self.n, self.k = map(int, shape.split("x"))
        self.format = format
        self.copies = math.ceil(pool_bytes / (self.n * self.k * BYTES_PER_WEIGHT[format]))

    @functools.cached_property
    def weights(self) -> np.ndarray:
        return bell_shaped(self.n, self.k, seed=1)

    def inputs(self, batch: int) -> np.ndarray:
        return bell_shaped(batch, self.k, seed=2)

    def relative_error(self, x: np.ndarray, y: np.ndarray) -> float:
        """Of rows and columns spread over all of Y, against f64 sums of the unrounded values."""
        rows, columns = slice(None, None, -math.ceil(len(x) / 4)), slice(None, None, -math.ceil(self.n / 2048))
        expected = np.einsum("bk,nk->bn", x[rows], self.weights[columns], dtype=np.float64)
        return float(np.linalg.norm(y[rows, columns] - expected) / np.linalg.norm(expected))
