"""PyTorch's `linear`, as an eager model calls it."""

import numpy as np
import torch

from . import Matmul, Point, looped

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
torch.set_grad_enabled(False)


def tensor(values: np.ndarray, format: str) -> torch.Tensor:
    return torch.from_numpy(values).to(DTYPES[format], copy=True)


def point_of(step, pool: list) -> Point:
    return looped(step, pool, lambda: step(pool[-1]).float().numpy())


def matmul(problem: Matmul, cpus: list[int]):
    if problem.format not in DTYPES:
        return None
    weights = tensor(problem.weights, problem.format)
    pool = [weights] + [weights.clone() for _ in range(problem.copies - 1)]
    linear = torch.nn.functional.linear

    def point(inputs: np.ndarray) -> Point:
        x = tensor(inputs, problem.format)
        return point_of(lambda w: linear(x, w), pool)

    return point
