"""PyTorch's other form of grouped prefill: each KV head is repeated for its group, outside the timing."""

from . import Attention, pytorch


def attention(problem: Attention, cpus: list[int]):
    if problem.phase != "prefill" or problem.group == 1:
        return None
    problem.repeats = problem.group
    return pytorch.attention(problem, cpus)
