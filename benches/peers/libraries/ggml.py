"""ggml, compiled for this CPU. A whole sample is one graph, as a whole model is in llama.cpp."""

import ctypes as c
import itertools
import os
import weakref
from pathlib import Path

import numpy as np

from . import Matmul, Point

TYPES = {"f32": 0, "f16": 1, "q4_0": 2, "q8_0": 8, "bf16": 30}
SILENT_LOG = c.CFUNCTYPE(None, c.c_int, c.c_char_p, c.c_void_p)(lambda *_: None)

folder = Path(os.environ["PEERS_HOME"], "llama", "bin")
c.CDLL(str(folder / "libggml-base.so"), c.RTLD_GLOBAL)
library = c.CDLL(str(folder / "libggml-cpu.so"))


def call(name: str, *args: object, returns: type = c.c_ssize_t) -> int:
    function = getattr(library, "ggml_" + name)
    function.restype = returns
    return function(*(c.c_ssize_t(arg) if isinstance(arg, int) else arg for arg in args))


call("log_set", SILENT_LOG, 0)
backend = call("backend_cpu_init")
device = call("backend_get_device", backend)
plain_buffers = call("backend_cpu_buffer_type")


class Context:
    """Room for some tensors and a graph of them, freed with this object."""

    class Parameters(c.Structure):
        _fields_ = [("size", c.c_size_t), ("buffer", c.c_void_p), ("no_alloc", c.c_bool)]

    def __init__(self, tensors: int):
        self._as_parameter_ = c.c_void_p(call("init", self.Parameters((tensors + 16) << 10, None, True)))
        weakref.finalize(self, call, "free", self._as_parameter_)

    def allocate(self, buffer_type: int) -> int:
        buffer = call("backend_alloc_ctx_tensors_from_buft", self, buffer_type)
        if not buffer:
            raise MemoryError
        weakref.finalize(self, call, "backend_buffer_free", buffer)
        return buffer


def best_buffer_type(kind: int, n: int, k: int) -> int:
    """As llama.cpp chooses on load: the first repacking buffer that can multiply these weights."""
    address = call("backend_reg_get_proc_address", call("backend_cpu_reg"), b"ggml_backend_dev_get_extra_bufts")
    extras = c.CFUNCTYPE(c.POINTER(c.c_ssize_t), c.c_ssize_t)(address)(device)
    for buffer_type in itertools.takewhile(bool, extras):
        trial = Context(3)
        w = call("new_tensor_2d", trial, kind, k, n)
        trial.allocate(buffer_type)
        product = call("mul_mat", trial, w, call("new_tensor_2d", trial, TYPES["f32"], k, 512))
        if call("backend_dev_supports_op", device, product, returns=c.c_bool):
            return buffer_type
    return plain_buffers


def matmul(problem: Matmul, cpus: list[int]):
    kind, n, k = TYPES[problem.format], problem.n, problem.k
    if k % call("blck_size", kind):
        return None
    call("backend_cpu_set_n_threads", backend, len(cpus))
    stored = np.empty(call("row_size", kind, k) * n, np.uint8)
    call("quantize_chunk", kind, problem.weights.ctypes.data, stored.ctypes.data, 0, n, k, 0)
    weights = Context(problem.copies)
    weights.pool = [call("new_tensor_2d", weights, kind, k, n) for _ in range(problem.copies)]
    weights.allocate(best_buffer_type(kind, n, k))
    for copy in weights.pool:
        call("backend_tensor_set", copy, stored.ctypes.data, 0, stored.nbytes)

    def point(inputs: np.ndarray) -> Point:
        activations = Context(2)
        x, y = (call("new_tensor_2d", activations, TYPES["f32"], width, len(inputs)) for width in (k, n))
        activations.buffer = activations.allocate(plain_buffers)
        call("backend_tensor_set", x, inputs.ctypes.data, 0, inputs.nbytes)

        def steps(turns: list[int]):
            nodes = Context(len(turns))
            nodes.graph = call("new_graph_custom", nodes, len(turns) + 2, 0)
            for turn in turns:
                product = call("mul_mat", nodes, weights.pool[turn % problem.copies], x)
                # Every product writes the same Y, which so stays in cache as ours does.
                call("backend_tensor_alloc", activations.buffer, product, call("get_data", y))
                call("build_forward_expand", nodes.graph, product)
            return lambda: call("backend_graph_compute", backend, nodes.graph)

        def result() -> np.ndarray:
            outputs = np.empty((len(inputs), n), np.float32)
            call("backend_tensor_get", y, outputs.ctypes.data, 0, outputs.nbytes)
            return outputs

        return Point(steps, result)

    return point
