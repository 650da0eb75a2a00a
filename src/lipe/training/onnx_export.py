"""Export of the Student to ONNX, for other runtimes."""

import json
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from lipe.filesystem.atomic import atomic_write
from lipe.models.student import LANDMARK_VALUE_COUNT, PATCH_SHAPE, LIPEV2Student
from lipe.training.triton_preload import preload_triton

OPSET_VERSION = 18


class _BothStates(nn.Module):
    def __init__(self, student: LIPEV2Student) -> None:
        super().__init__()
        self.student = student

    def forward(self, patches: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor]:
        geometry = self.student.embed_geometry(landmarks)
        return self.student.regress_angles(geometry, patches), self.student.regress_angles(geometry, None)


def write_onnx(student: LIPEV2Student, path: Path) -> None:
    """Write `student` to `path` as one ONNX file with a variable batch size N.

    The inputs are `patches` (N, 4, 8, 8) and `landmarks` (N, 956). The outputs are `gaze` (State A) and
    `coarse_gaze` (State B), each (N, 2): pitch and yaw in radians, in the virtual camera's frame.
    """
    import onnx  # Only this output format needs it.

    preload_triton()
    with warnings.catch_warnings(action="ignore"):  # The exporter warns about its own internals.
        program = torch.onnx.export(
            _BothStates(student).eval(),
            (torch.zeros(2, *PATCH_SHAPE), torch.zeros(2, LANDMARK_VALUE_COUNT)),
            input_names=["patches", "landmarks"],
            output_names=["gaze", "coarse_gaze"],
            dynamic_shapes=({0: "batch"}, {0: "batch"}),
            opset_version=OPSET_VERSION,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, which contain local paths.
    onnx.helper.set_model_props(model, {"patch_windows": json.dumps(student.patch_windows)})
    with atomic_write(path) as temporary:
        onnx.save(model, temporary, "protobuf")
