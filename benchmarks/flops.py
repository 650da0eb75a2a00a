"""Count the floating-point operations of the graphs that a tracker invokes."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from ai_edge_litert import schema_py_generated as schema

from lipe.inference.runtime import Network, Runtime

Op = schema.BuiltinOperator
DATA_MOVEMENT_OPS = {Op.RESHAPE, Op.PAD, Op.CONCATENATION, Op.DEPTH_TO_SPACE, Op.DEQUANTIZE}


@functools.cache
def count_flops(graph: Path | bytes) -> int:
    """Count 2 per multiply-add, including zero weights, and 1 per element for other arithmetic operators."""
    model = schema.ModelT.InitFromPackedBuf(graph if isinstance(graph, bytes) else graph.read_bytes(), 0)
    tensors, flops = model.subgraphs[0].tensors, 0
    for operator in model.subgraphs[0].operators:
        code = model.operatorCodes[operator.opcodeIndex]
        kind = max(code.builtinCode, code.deprecatedBuiltinCode)
        output, *inputs = (
            list(map(int, tensors[index].shape)) for index in (*operator.outputs, *operator.inputs)
        )
        if kind in (Op.CONV_2D, Op.DEPTHWISE_CONV_2D, Op.FULLY_CONNECTED):
            flops += 2 * math.prod(output[:-1]) * math.prod(inputs[1])
        elif kind not in DATA_MOVEMENT_OPS:
            flops += max(math.prod(output), math.prod(inputs[0]))
    return flops


@contextlib.contextmanager
def record_invocations() -> Iterator[list[Path | bytes]]:
    """Yield a list to which each network that is loaded in this context appends its graph when invoked."""
    invoked, load = [], Runtime.load

    def load_recorded(runtime: Runtime, graph: Path | bytes, *args, **options) -> Network:
        network = load(runtime, graph, *args, **options)
        return lambda *inputs: invoked.append(graph) or network(*inputs)

    with mock.patch.object(Runtime, "load", load_recorded):
        yield invoked
