"""Loads LiteRT graphs on a device, and limits how many are resident in memory."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from lipe.errors import ConfigurationError
from lipe.geometry import Array
from lipe.inference.process import suppress_xnnpack_log, trim_heap
from lipe.lazy_logger import LazyLogger

logger = LazyLogger(__name__)

type Network = Callable[..., list[Array]]
"""Takes one array for each input of a graph, channels last, and returns its outputs."""

type Device = Literal["cpu", "gpu"]
type ResidencyGroup = Literal["tracking", "detection", "permanent"]
"""When a network runs: while a face is tracked, while none is, or at any time."""

_EVICTED_GROUP: dict[ResidencyGroup, ResidencyGroup] = {"tracking": "detection", "detection": "tracking"}


class Runtime:
    """A cache of the networks of one tracker.

    Args:
        device: "cpu" or "gpu".
        threads: Number of CPU threads for each network.

    Raises:
        ConfigurationError: `device` or `threads` is invalid.
    """

    def __init__(self, device: Device = "cpu", threads: int = 1) -> None:
        if device not in ("cpu", "gpu"):
            raise ConfigurationError(f"device must be cpu or gpu, got {device!r}")
        if not isinstance(threads, int | np.integer) or threads < 1:
            raise ConfigurationError(f"threads must be a positive integer, got {threads!r}")
        self._device = device
        self._thread_count = int(threads)
        self._eviction_enabled = False
        self._networks: dict[ResidencyGroup, dict[str | bytes, Network]] = {
            "tracking": {},
            "detection": {},
            "permanent": {},
        }

    def create_evicting_view(self) -> Runtime:
        """Return a runtime on the same cache whose "tracking" and "detection" loads evict each other's group.

        A stream needs one group at a time. GPU networks are never evicted: their shaders take seconds to compile.
        """
        view = copy.copy(self)
        view._eviction_enabled = self._device == "cpu"
        return view

    def load(self, graph: Path | bytes, group: ResidencyGroup = "tracking") -> Network:
        """Load `graph`, a `.tflite` file or its contents. The result reloads it after an eviction."""
        self._get_or_load(graph, group)
        networks, key = self._networks[group], _get_cache_key(graph)
        return lambda *inputs: (networks.get(key) or self._get_or_load(graph, group))(*inputs)

    def unload_all(self) -> None:
        """Free every network in the cache."""
        for networks in self._networks.values():
            networks.clear()

    def _get_or_load(self, graph: Path | bytes, group: ResidencyGroup) -> Network:
        networks, key = self._networks[group], _get_cache_key(graph)
        if key not in networks:
            if self._eviction_enabled and group in _EVICTED_GROUP:
                self._evict_group(_EVICTED_GROUP[group])
            networks[key] = self._create_network(graph)
            trim_heap()
        return networks[key]

    def _evict_group(self, group: ResidencyGroup) -> None:
        if self._networks[group]:
            logger.debug("evicting the %s networks", group)
            self._networks[group].clear()
            trim_heap()

    def _create_network(self, graph: Path | bytes) -> Network:
        if self._device == "cpu":
            return CpuNetwork(graph, self._thread_count)
        from lipe.inference.gpu import GpuNetwork

        return GpuNetwork(graph)


def _get_cache_key(graph: Path | bytes) -> str | bytes:
    return graph if isinstance(graph, bytes) else str(graph)  # Hashing a `Path` runs Python code.


class CpuNetwork:
    """A graph in LiteRT's XNNPACK interpreter."""

    def __init__(self, graph: Path | bytes, threads: int = 1) -> None:
        if isinstance(graph, Path) and not str(graph).isascii():
            graph = graph.read_bytes()  # LiteRT opens a path with fopen(), which misreads UTF-8 on Windows.
        if isinstance(graph, bytes):
            interpreter = Interpreter(model_content=graph, num_threads=threads)
        else:
            interpreter = Interpreter(str(graph), num_threads=threads)
        with suppress_xnnpack_log():
            interpreter.allocate_tensors()
        self._interpreter = interpreter
        self._inputs = [interpreter.tensor(tensor["index"]) for tensor in interpreter.get_input_details()]
        self._output_indices = [tensor["index"] for tensor in interpreter.get_output_details()]

    def __call__(self, *inputs: Array) -> list[Array]:
        for get_tensor, value in zip(self._inputs, inputs, strict=True):
            get_tensor()[0] = value
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._output_indices]
