"""Splits the attention mesh into standard graphs around its three custom operators, which LiteRT lacks.

`lipe.face.refinement` implements those operators. Tensor indices refer to the file whose hash the build checks.
"""

import copy
import functools
import json
import runpy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

IMAGE, FEATURES, POINTS, PRESENCE = 0, 35, 186, 710
REGION_OPERATORS = {"lips": 192, "left_eye": 193, "right_eye": 194}  # left and right as in the image


# Loaded by path, because importing `lipe` needs run-time dependencies that the build environment lacks.
_SERIALIZATION_PATH = Path(__file__).parents[1] / "src/lipe/inference/serialization.py"
serialize_model = runpy.run_path(str(_SERIALIZATION_PATH))["serialize_model"]


def cut_mesh(original: bytes) -> dict[str, bytes]:
    """Return the files that `lipe.face.landmarker` loads, by name."""
    model = schema.ModelT.InitFromPackedBuf(original, 0)
    operators = model.subgraphs[0].operators
    regions = {
        name: flexbuffers.Loads(bytes(operators[index].customOptions))
        for name, index in REGION_OPERATORS.items()
    }
    _rewrite_first_convolution(model, input_divisor=255)
    points = _avoid_weight_packing(model, POINTS)
    graphs = {
        "trunk": _extract_subgraph(model, [IMAGE], [points, PRESENCE, FEATURES]),
        "lips": _extract_subgraph(model, [199], [684]),
        "eyes": _extract_subgraph(model, [200, 201], [687, 690, 693, 696]),
    }
    files = {f"{name}.tflite": serialize_model(graph) for name, graph in graphs.items()}
    return files | {"regions.json": json.dumps(regions).encode()}


def densify(original: bytes) -> bytes:
    """Convert a detector's sparse weights to dense ones, which load in half the time and run on a GPU."""
    model = schema.ModelT.InitFromPackedBuf(original, 0)
    graph = model.subgraphs[0]
    for operator in list(graph.operators):
        sparse = graph.tensors[operator.inputs[0]]
        if sparse.sparsity:
            rows = sparse.sparsity.dimMetadata[-1]  # compressed sparse rows, one for each filter
            counts = np.diff(rows.arraySegments.values)
            dense = np.zeros((len(counts), sparse.shape[-1]), np.float16)
            dense[np.arange(len(counts)).repeat(counts), rows.arrayIndices.values] = _read_float16(
                model, sparse
            )
            _replace_by_constant(model, operator, dense)
    return serialize_model(_extract_subgraph(model, graph.inputs, graph.outputs))


def pair_input_pixels(original: bytes) -> bytes:
    """Reduce the memory of the short-range detector, without changing its outputs."""
    model = schema.ModelT.InitFromPackedBuf(original, 0)
    graph = model.subgraphs[0]
    _rewrite_first_convolution(model)
    return serialize_model(_extract_subgraph(model, graph.inputs, graph.outputs))


def _rewrite_first_convolution(model: schema.ModelT, input_divisor: float = 1) -> None:
    """Make the first convolution, of stride 2, read pairs of pixels, and fold a division of the input into it.

    XNNPACK stores a pointer for each output pixel and kernel position, and pairs have a third fewer positions.
    """
    graph = model.subgraphs[0]
    image = graph.inputs[0]
    convolution = next(operator for operator in graph.operators if operator.inputs[0] == image)
    weights, bias = (_read_weights(model, index) for index in convolution.inputs[1:])
    filter_count, size = weights.shape[:2]
    left_count = (size - 2) // 2 % 2  # Zero columns that keep the kernel aligned with the input's padding.
    weights = np.pad(weights / input_divisor, [(0, 0), (0, 0), (left_count, 1 - left_count), (0, 0)])
    _, height, width, _ = graph.tensors[image].shape
    pairs = _insert_reshape(model, convolution, image, [1, height, width // 2, 6])
    # XNNPACK accepts a convolution only if its bias has the type of its weights.
    weights = weights.reshape(filter_count, size, -1, 6)
    convolution.inputs = [pairs, _add_constant(model, weights), _add_constant(model, bias)]
    convolution.builtinOptions.strideW = 1


def _avoid_weight_packing(model: schema.ModelT, output: int) -> int:
    """Replace the convolution that computes the 1x1 tensor `output` by a product and a sum. Return the new output.

    XNNPACK copies a convolution's weights to private memory, but reads a product's from the mapped file.
    """
    convolution = _get_producer(model, output)
    weights, bias = (_read_weights(model, index) for index in convolution.inputs[1:])
    matrix = weights.reshape(1, 1, len(bias), -1)
    insert = functools.partial(_insert_operator, model, convolution)
    row = _insert_reshape(model, convolution, convolution.inputs[0], [1, 1, 1, matrix.shape[3]])
    products = insert("MUL", schema.MulOptionsT(), row, matrix, matrix.shape)
    column = insert(
        "SUM", schema.ReducerOptionsT(keepDims=True), products, np.int32([3]), [1, 1, len(bias), 1]
    )
    shape = [1, 1, 1, len(bias)]
    return insert(
        "ADD", schema.AddOptionsT(), _insert_reshape(model, convolution, column, shape), bias, shape
    )


def _insert_reshape(model: schema.ModelT, successor: schema.OperatorT, tensor: int, shape: list[int]) -> int:
    return _insert_operator(model, successor, "RESHAPE", None, tensor, np.int32(shape), shape)


def _insert_operator(
    model: schema.ModelT,
    successor: schema.OperatorT,
    name: str,
    options: object,
    tensor: int,
    constant: np.ndarray,
    output_shape: Sequence[int],
) -> int:
    """Insert the operator `name` of `tensor` and `constant` before `successor`, and return its output's index."""
    code, graph = getattr(schema.BuiltinOperator, name), model.subgraphs[0]
    model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
    inputs = [tensor, _add_constant(model, constant)]
    graph.tensors.append(schema.TensorT(list(output_shape)))
    output = len(graph.tensors) - 1
    options_type = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")) if options else 0
    operator = schema.OperatorT(len(model.operatorCodes) - 1, inputs, [output], options_type, options)
    graph.operators.insert(graph.operators.index(successor), operator)
    return output


def _add_constant(model: schema.ModelT, values: np.ndarray) -> int:
    """Add a tensor of the float32 or int32 `values`, and return its index."""
    tensors, tensor_type = model.subgraphs[0].tensors, getattr(schema.TensorType, values.dtype.name.upper())
    tensors.append(schema.TensorT(list(values.shape), tensor_type, len(model.buffers)))
    model.buffers.append(schema.BufferT(data=values.ravel().view(np.uint8)))
    return len(tensors) - 1


def _get_producer(model: schema.ModelT, tensor: int) -> schema.OperatorT:
    return next(operator for operator in model.subgraphs[0].operators if operator.outputs[0] == tensor)


def _read_weights(model: schema.ModelT, tensor: int) -> np.ndarray:
    """Return the float32 values of `tensor`, which the graph dequantizes from float16."""
    source = model.subgraphs[0].tensors[_get_producer(model, tensor).inputs[0]]
    return _read_float16(model, source).astype(np.float32).reshape(source.shape)


def _read_float16(model: schema.ModelT, tensor: schema.TensorT) -> np.ndarray:
    return model.buffers[tensor.buffer].data.view(np.float16)


def _replace_by_constant(model: schema.ModelT, operator: schema.OperatorT, values: np.ndarray) -> None:
    graph = model.subgraphs[0]
    graph.operators.remove(operator)
    graph.tensors[operator.outputs[0]].buffer = len(model.buffers)
    model.buffers.append(schema.BufferT(data=values.ravel().view(np.uint8)))


def _extract_subgraph(model: schema.ModelT, inputs: list[int], outputs: list[int]) -> schema.ModelT:
    """Return a model with only the operators that compute `outputs` from `inputs`."""
    graph = model.subgraphs[0]
    required_tensors, operators = set(outputs), []
    for operator in reversed(graph.operators):
        if operator.outputs[0] in required_tensors and operator.outputs[0] not in inputs:
            required_tensors.update(operator.inputs)
            operators.insert(0, copy.copy(operator))
    order = sorted(required_tensors)
    codes = sorted({operator.opcodeIndex for operator in operators})
    for operator in operators:
        operator.inputs = [order.index(tensor) for tensor in operator.inputs]
        operator.outputs = [order.index(tensor) for tensor in operator.outputs]
        operator.opcodeIndex = codes.index(operator.opcodeIndex)
    tensors, buffers = [copy.copy(graph.tensors[index]) for index in order], [schema.BufferT()]
    for tensor in tensors:
        buffers.append(model.buffers[tensor.buffer])
        tensor.buffer = len(buffers) - 1
    subgraph = schema.SubGraphT(
        tensors, list(map(order.index, inputs)), list(map(order.index, outputs)), operators
    )
    return schema.ModelT(
        model.version, [model.operatorCodes[code] for code in codes], [subgraph], buffers=buffers
    )
