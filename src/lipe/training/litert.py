"""Conversion of a traced PyTorch function to a LiteRT graph, and extraction of the graph's weights.

Only the layers of LIPE's networks are supported: the general converter pins an older LiteRT and depends on JAX.
Images are channels-last in the graph, so a network may reshape only those with one channel or one pixel.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, fx, nn

from lipe.geometry import Array
from lipe.inference.serialization import serialize_model
from lipe.training.checkpoints import get_stored_name

BINARY_OPERATORS = {operator.add: "ADD", operator.sub: "SUB", operator.mul: "MUL"}
CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def convert_to_litert(
    network: nn.Module, function: Callable[..., Any], *input_shapes: Sequence[int]
) -> bytes:
    """Return a serialized graph of `function`, for a batch size of 1.

    Args:
        network: The module that owns the layers that `function` calls.
        function: The computation to trace.
        input_shapes: The shape of each argument of `function`, without the batch dimension.

    Raises:
        NotImplementedError: `function` uses an unsupported operation.
    """
    examples = [torch.zeros(1, *shape) for shape in input_shapes]
    tracer = fx.Tracer()
    tracer.proxy_buffer_attributes = True
    module = _FunctionModule(network, function)
    placeholders: Any = (fx.PH,) * len(examples)
    traced = fx.GraphModule(module, tracer.trace(module, placeholders))
    return _Converter(traced).build_graph(examples)


def read_litert_weights(graph: bytes) -> dict[str, Tensor]:
    """Return the weights in `graph`, a result of `convert_to_litert`, by stored name and in PyTorch's layout."""
    model = schema.ModelT.InitFromPackedBuf(graph, 0)
    weights = {}
    for tensor in model.subgraphs[0].tensors:
        if tensor.name and tensor.buffer:
            values = torch.tensor(model.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape))
            weights[tensor.name.decode()] = values.permute(CHANNELS_FIRST) if values.ndim == 4 else values
    return weights


class _FunctionModule(nn.Module):
    def __init__(self, network: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self._function(*inputs)


class _Converter(fx.Interpreter):
    """Run a trace on example tensors to obtain the shapes, and append each operation to a LiteRT graph."""

    def build_graph(self, examples: Sequence[Tensor]) -> bytes:
        self._graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self._model = schema.ModelT(3, [], [self._graph], buffers=[schema.BufferT()])
        self._indices: dict[fx.Node, int] = {}
        with torch.no_grad():
            self.run(*examples)
        return serialize_model(self._model)

    def run_node(self, node: fx.Node) -> Any:
        value = super().run_node(node)
        inputs: list[int] = []
        fx.map_arg(node.args, lambda argument: inputs.append(self._indices[argument]))
        if node.op == "output":
            self._graph.outputs = inputs
        else:
            self._indices[node] = self._add_node(node, inputs, value)
        return value

    def _add_node(self, node: fx.Node, inputs: list[int], value: Tensor) -> int:
        if node.op == "placeholder":
            self._graph.inputs.append(self._add_tensor(value.shape))
            return self._graph.inputs[-1]
        if node.op == "get_attr":
            return self._add_constant(value.numpy(), str(node.target))
        shape = list((value.permute(CHANNELS_LAST) if value.ndim == 4 else value).shape)
        if node.op == "call_module":
            return self._add_layer(str(node.target), inputs[0], shape)
        if node.target in BINARY_OPERATORS:
            scalars = [self._add_constant(np.float32([x])) for x in node.args[1:] if isinstance(x, float)]
            return self._add_operator(BINARY_OPERATORS[node.target], inputs + scalars, shape)
        if node.target is torch.rsqrt:
            return self._add_operator("RSQRT", inputs, shape)
        if node.target == "mean" and node.args[1] == (2, 3):
            return self._add_mean(inputs[0], [1, 2], shape)
        if node.target == "reshape":
            return self._add_operator(
                "RESHAPE", [*inputs, self._add_constant(np.array(shape, np.int32))], shape
            )
        if node.target is torch.cat:
            return self._add_operator("CONCATENATION", inputs, shape, schema.ConcatenationOptionsT(axis=1))
        if getattr(node.target, "__name__", "") == "pad":
            padding = np.array([(0, 0), node.args[1]], np.int32)
            return self._add_operator("PAD", [*inputs, self._add_constant(padding)], shape)
        raise NotImplementedError(f"cannot export {node.format_node()}")

    def _add_layer(self, name: str, input_index: int, shape: list[int]) -> int:
        layer = self.module.get_submodule(name)
        weights = [
            self._add_constant(
                (value.permute(CHANNELS_LAST) if value.ndim == 4 else value).numpy(), f"{name}.{key}"
            )
            for key, value in layer.state_dict().items()
        ]
        match layer:
            case nn.Dropout() | nn.Identity():
                return input_index
            case nn.ReLU():
                return self._add_operator("RELU", [input_index], shape)
            case nn.Linear():
                return self._add_operator(
                    "FULLY_CONNECTED", [input_index, *weights], shape, schema.FullyConnectedOptionsT()
                )
            case nn.Conv2d(stride=(stride_y, stride_x)):  # Any padding must be LiteRT's SAME.
                padding = schema.Padding.SAME if any(layer.padding) else schema.Padding.VALID
                options = schema.Conv2DOptionsT(padding, stride_x, stride_y)
                return self._add_operator("CONV_2D", [input_index, *weights], shape, options)
            case nn.AdaptiveAvgPool2d(output_size=1):
                return self._add_mean(input_index, [1, 2], shape)
            case nn.LayerNorm():
                centered = self._add_operator(
                    "SUB", [input_index, self._add_mean(input_index, [1], [1, 1])], shape
                )
                variance = self._add_mean(self._add_operator("MUL", [centered, centered], shape), [1], [1, 1])
                variance = self._add_operator(
                    "ADD", [variance, self._add_constant(np.array([layer.eps], "f4"))], [1, 1]
                )
                scaled = self._add_operator(
                    "MUL", [centered, self._add_operator("RSQRT", [variance], [1, 1])], shape
                )
                return self._add_operator(
                    "ADD", [self._add_operator("MUL", [scaled, weights[0]], shape), weights[1]], shape
                )
        raise NotImplementedError(f"cannot export {layer}")

    def _add_mean(self, input_index: int, axes: list[int], shape: list[int]) -> int:
        inputs = [input_index, self._add_constant(np.array(axes, np.int32))]
        return self._add_operator("MEAN", inputs, shape, schema.ReducerOptionsT(keepDims=True))

    def _add_operator(self, name: str, inputs: list[int], shape: list[int], options: Any = None) -> int:
        code = getattr(schema.BuiltinOperator, name)
        options_type = (
            getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")) if options else 0
        )
        output = self._add_tensor(shape)
        self._graph.operators.append(
            schema.OperatorT(len(self._model.operatorCodes), inputs, [output], options_type, options)
        )
        self._model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        return output

    def _add_constant(self, values: Array, name: str = "") -> int:
        self._model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        tensor_type = schema.TensorType.INT32 if values.dtype == np.int32 else schema.TensorType.FLOAT32
        stored_name = get_stored_name(name.removeprefix("network.")) if name else ""
        return self._add_tensor(values.shape, tensor_type, len(self._model.buffers) - 1, stored_name)

    def _add_tensor(self, shape: Sequence[int], tensor_type: int = 0, buffer: int = 0, name: str = "") -> int:
        self._graph.tensors.append(schema.TensorT(list(shape), tensor_type, buffer, name))
        return len(self._graph.tensors) - 1
