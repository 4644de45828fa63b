"""ONNX Runtime's MatMulNBits, on int8 arithmetic in blocks of 32. Its scales are f32, so a block is 2 bytes longer."""

import functools
import os

import numpy as np
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

from . import Matmul, Point, looped

BITS = {"q8_0": 8, "q4_0": 4}
BLOCK = 32
# One call runs a graph of at least so many bytes of weights, so that the call's own cost is lost in it.
GRAPH_BYTES = 32 << 20


def quantised(weights: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Unsigned levels around the operator's default zero point, and a scale for each block."""
    blocks, zero = weights.reshape(len(weights), -1, BLOCK), 1 << (bits - 1)
    scales = np.abs(blocks).max(axis=2) / (zero - 1)
    levels = (np.rint(blocks / scales[..., None]) + zero).astype(np.uint8)
    return (levels[..., 0::2] | levels[..., 1::2] << 4) if bits == 4 else levels, scales


def session(problem: Matmul, stored: tuple[np.ndarray, np.ndarray], copies: int) -> ort.InferenceSession:
    """A graph that multiplies X by so many copies. Their rows are rotated, or the runtime would store them once."""
    sizes = {"K": problem.k, "N": problem.n, "bits": BITS[problem.format], "block_size": BLOCK, "accuracy_level": 4}
    nodes, tensors = [], []
    for copy in range(copies):
        levels, scales = (np.roll(each, copy, axis=0) for each in stored)
        tensors += [numpy_helper.from_array(levels, f"w{copy}"), numpy_helper.from_array(scales.ravel(), f"s{copy}")]
        nodes += [helper.make_node("MatMulNBits", ["x", f"w{copy}", f"s{copy}"], [f"y{copy}"], domain="com.microsoft", **sizes)]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", problem.k])
    ys = [helper.make_tensor_value_info(f"y{copy}", TensorProto.FLOAT, ["batch", problem.n]) for copy in range(copies)]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph(nodes, "copies", [x], ys, tensors), opset_imports=opsets, ir_version=10)
    options = ort.SessionOptions()
    options.use_per_session_threads = False
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def matmul(problem: Matmul, cpus: list[int]):
    if problem.format not in BITS or problem.k % BLOCK:
        return None
    share_threads(*cpus)
    stored = quantised(problem.weights, BITS[problem.format])
    together = max(1, GRAPH_BYTES // stored[0].nbytes)
    sessions = [session(problem, stored, together) for _ in range(-(-problem.copies // together))]

    def point(inputs: np.ndarray) -> Point:
        # The first copy's output is checked. The others write one Y, which so stays in cache as ours does.
        y = np.empty((2, len(inputs), problem.n), np.float32)
        bindings = [each.io_binding() for each in sessions]
        for binding in bindings:
            binding.bind_cpu_input("x", inputs)
            for copy in range(together):
                binding.bind_output(f"y{copy}", "cpu", 0, np.float32, y.shape[1:], y[min(copy, 1)].ctypes.data)
        pool = list(zip(sessions, bindings))
        return looped(lambda graph: graph[0].run_with_iobinding(graph[1]), pool, lambda: y[0])._replace(together=together)

    return point


@functools.cache
def share_threads(*cpus: int) -> None:
    """One pinned pool for all sessions, or each idle session's threads would spin beside the one that runs."""
    before = set(os.listdir("/proc/self/task"))
    ort.set_global_thread_pool_sizes(len(cpus), 1)
    started = map(int, set(os.listdir("/proc/self/task")) - before)
    for thread, cpu in zip([0, *started], cpus, strict=True):
        os.sched_setaffinity(thread, [cpu])
