"""PyTorch's `linear` and `scaled_dot_product_attention`, as an eager model calls them."""

import numpy as np
import torch
from torch.nn.attention import SDPBackend

from . import Attention, Matmul, Point, looped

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


def folded(queries: torch.Tensor, problem: Attention, threads: int) -> torch.Tensor:
    """Decode's query heads as the tokens of one head for each group, which so reads its KV head once.

    PyTorch shares out heads and not positions, so a group is cut where a thread would be left idle.
    """
    sizes = (size for size in range(problem.group, 0, -1) if problem.group % size == 0)
    size = next((size for size in sizes if problem.heads // size >= threads), 1)
    return queries.view(len(queries), -1, size, problem.head_dim)


def attention(problem: Attention, cpus: list[int]):
    if problem.format not in DTYPES:
        return None
    cache = [tensor(each, problem.format).repeat_interleave(problem.repeats, dim=1) for each in problem.cache]
    pool = [cache] + [[each.clone() for each in cache] for _ in range(problem.copies - 1)]
    attend = torch.nn.functional.scaled_dot_product_attention
    causal = problem.phase == "prefill"

    def point(inputs: np.ndarray) -> Point:
        queries = tensor(inputs, problem.format)
        if not causal:
            queries = folded(queries, problem, len(cpus))
        form = {"is_causal": causal, "enable_gqa": queries.shape[1] != cache[0].shape[1]}
        if torch._fused_sdp_choice(queries, *cache, **form) != SDPBackend.FLASH_ATTENTION.value:
            raise SystemExit("PyTorch would not take its fused kernel, so the race would be unfair")
        steps, result = point_of(lambda copy: attend(queries, *copy, **form), pool)
        return Point(steps, lambda: result().reshape(inputs.shape))

    return point
