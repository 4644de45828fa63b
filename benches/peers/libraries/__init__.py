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
POOL_BYTES = 512 << 20


class Point(NamedTuple):
    # Given some turns, each of which takes the next copy, does all that need not be timed and returns the call to time.
    steps: Callable[[list[int]], Callable[[], object]]
    # The output of a step, as f32.
    result: Callable[[], np.ndarray]
    # The steps in one turn.
    together: int = 1


def looped(step: Callable[[object], object], pool: list, result: Callable[[], np.ndarray]) -> Point:
    """A point of a library that takes one call for each step."""

    def steps(turns: list[int]) -> Callable[[], None]:
        copies = [pool[turn % len(pool)] for turn in turns]

        def run() -> None:
            for copy in copies:
                step(copy)

        return run

    return Point(steps, result)


def bell_shaped(*shape: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def spread(count: int, most: int = 4) -> slice:
    """Evenly spaced items, the last among them."""
    return slice(None, None, -math.ceil(count / most))


def distance(result: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(result - expected) / np.linalg.norm(expected))


class Matmul:
    """Y[batch, N] = X[batch, K] * W[N, K]^T, on the same distribution of values as ridgewalk's."""

    def __init__(self, shape: str, format: str, pool_bytes: int = POOL_BYTES):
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
        rows, columns = spread(len(x)), spread(self.n, most=2048)
        expected = np.einsum("bk,nk->bn", x[rows], self.weights[columns], dtype=np.float64)
        return distance(y[rows, columns], expected)


class Attention:
    """One step of causal attention. Every array is [batch, head, token, value]."""

    def __init__(self, heads: int, kv_heads: int, head_dim: int, context: int, phase: str, format: str):
        self.heads, self.head_dim, self.phase, self.format = heads, head_dim, phase, format
        self.positions = range(context - 1 if phase == "decode" else 0, context)
        self.cache_shape = (1, kv_heads, context, head_dim)
        # How many times a peer stores each KV head.
        self.repeats = 1

    @property
    def copies(self) -> int:
        copy = 2 * math.prod(self.cache_shape) * self.repeats * BYTES_PER_WEIGHT[self.format]
        return math.ceil(POOL_BYTES / copy)

    @property
    def group(self) -> int:
        """Query heads for each KV head."""
        return self.heads // self.cache_shape[1]

    @functools.cached_property
    def cache(self) -> list[np.ndarray]:
        """The keys and the values."""
        return [bell_shaped(*self.cache_shape, seed=seed) for seed in (1, 3)]

    def inputs(self, batch: int) -> np.ndarray:
        return bell_shaped(batch, self.heads, len(self.positions), self.head_dim, seed=2)

    def relative_error(self, queries: np.ndarray, outputs: np.ndarray) -> float:
        """The worst of some heads and tokens, against f64 sums of the unrounded values."""

        def error(head: int, token: int) -> float:
            seen = slice(self.positions[token] + 1)
            keys, values = (each[0, head // self.group, seen].astype(np.float64) for each in self.cache)
            scores = keys @ queries[0, head, token] / math.sqrt(self.head_dim)
            weights = np.exp(scores - scores.max())
            return distance(outputs[0, head, token], weights @ values / weights.sum())

        heads, tokens = (range(count)[spread(count)] for count in queries.shape[1:3])
        return float(np.max([error(head, token) for head in heads for token in tokens]))
