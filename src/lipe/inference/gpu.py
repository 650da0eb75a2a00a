"""Inference through LiteRT's GPU accelerator: on Linux, WebGPU over Vulkan."""

import ctypes
import functools
import math
import threading
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.compiled_model import CompiledModel, Environment, GpuOptions, HardwareAccelerator, Options

from lipe.errors import DependencyError
from lipe.geometry import Array
from lipe.inference.process import capture_stderr
from lipe.inference.serialization import serialize_model

NO_DEVICE_LOG_LINE = b"Failed to initialize WebGPU environment"

_device_lock = threading.RLock()  # Every tracker in a process shares one device.


@functools.cache
def _get_environment() -> Environment:
    environment = Environment.create()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(environment))  # Freeing it would log at exit.
    return environment


class GpuNetwork:
    """A graph compiled for the GPU. Raises `DependencyError` if no GPU can run all of its operators."""

    def __init__(self, graph: Path | bytes) -> None:
        model = schema.ModelT.InitFromPackedBuf(graph if isinstance(graph, bytes) else graph.read_bytes(), 0)
        subgraph = model.subgraphs[0]
        for index in [*subgraph.inputs, *subgraph.outputs]:
            subgraph.tensors[index].name = f"tensor{index}"  # Buffers are bound by name, and these have none.
        self._graph = serialize_model(model)
        self._output_shapes = [subgraph.tensors[index].shape[1:].tolist() for index in subgraph.outputs]

        # Without the CPU among the accelerators, LiteRT rejects a graph that the GPU cannot run completely.
        # Half precision, its default, is too coarse for landmarks.
        options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
        try:
            with _device_lock, capture_stderr() as log:
                self._model = CompiledModel.from_buffer(self._graph, None, _get_environment(), options)
                self._inputs = self._model.create_input_buffers(0)
                self._outputs = self._model.create_output_buffers(0)
                self(
                    *(np.zeros(subgraph.tensors[index].shape) for index in subgraph.inputs)
                )  # The first run logs.
        except RuntimeError as error:
            if any(NO_DEVICE_LOG_LINE in line for line in log):
                raise DependencyError(
                    "no usable GPU: install a recent graphics driver, or choose the device cpu"
                ) from error
            cause = str(error).splitlines()[-1].lstrip("└ ")
            raise DependencyError(f"LiteRT cannot run a network on this GPU: {cause}") from error

    def __call__(self, *inputs: Array) -> list[Array]:
        with _device_lock:
            for buffer, value in zip(self._inputs, inputs, strict=True):
                buffer.write(np.asarray(value, np.float32))
            self._model.run_by_index(0, self._inputs, self._outputs)
            return [
                buffer.read(math.prod(shape), np.float32).reshape(shape)
                for buffer, shape in zip(self._outputs, self._output_shapes, strict=True)
            ]
