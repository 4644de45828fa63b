"""oneDNN, with the weights packed anew for each batch, as `torch.compile` packs a frozen model's."""

import numpy as np
import torch

from . import Matmul, Point
from .pytorch import point_of, tensor

ops = torch.ops.mkldnn


def matmul(problem: Matmul, cpus: list[int]):
    supported = {"f32": True, "f16": ops._is_mkldnn_fp16_supported(), "bf16": ops._is_mkldnn_bf16_supported()}
    if not supported.get(problem.format):
        return None
    weights = tensor(problem.weights, problem.format)
    linear = ops._linear_pointwise.default  # naming the overload saves a search on every call

    def point(inputs: np.ndarray) -> Point:
        x = tensor(inputs, problem.format)
        pool = [ops._reorder_linear_weight(weights, len(x)) for _ in range(problem.copies)]
        return point_of(lambda w: linear(x, w, None, "none", [], ""), pool)

    return point
