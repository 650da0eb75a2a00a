"""The trained networks, and their two stored forms: `networks.pt` and the `.lipe` model file."""

import copy
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from lipe.errors import InputError
from lipe.filesystem.atomic import atomic_write
from lipe.gaze.model import METADATA_FILE, MODEL_FORMAT, read_model
from lipe.gaze.patches import DEFAULT_PATCH_WINDOWS
from lipe.gaze.quality_inputs import AUXILIARY_FEATURE_COUNT, EYE_INPUT_SHAPE
from lipe.models.error_head import ErrorHead
from lipe.models.quality_net import QualityNet
from lipe.models.student import GEOMETRY_FEATURE_COUNT, LANDMARK_VALUE_COUNT, PATCH_SHAPE, LIPEV2Student
from lipe.training.checkpoints import dump_weights, load_weights, open_checkpoint, write_checkpoint
from lipe.training.first_layer import build_factorized_layer, factorize_weight
from lipe.training.litert import convert_to_litert, read_litert_weights


@dataclass
class ModelBundle:
    """The networks and metadata of one model. The string keys in this class are stored formats."""

    student: LIPEV2Student
    error_network: ErrorHead | QualityNet
    """A quality network makes this a format 1 model."""
    architecture: dict[str, Any] = field(default_factory=dict)
    """The Student's constructor arguments."""
    subject_hashes: list[str] = field(default_factory=list)
    """The training and validation subjects, which evaluation excludes by default."""
    error_weights: dict[str, float] = field(default_factory=dict)
    """The fields of `ErrorWeights`, by name."""
    profile_weights: dict[str, float] = field(default_factory=dict)
    """As in `ModelMetadata`."""
    _stored_factors: tuple[Tensor, Tensor] | None = None
    """Those of the first layer in the file that was read. Reusing them makes another export identical."""

    @classmethod
    def read_checkpoint(cls, path: Path) -> Self:
        """Read the `networks.pt` at `path`. Raise `InputError` if it is corrupt."""
        with open_checkpoint(path) as content:
            has_quality_net = "inspector" in content
            weights = content["student"] | content["inspector" if has_quality_net else "error_head"]
            return cls._from_stored(weights, content, has_quality_net)

    @classmethod
    def read_model(cls, model: str | Path) -> Self:
        """Read `model`: "default", "open" or a `.lipe` file. Raise `InputError` if it is missing or corrupt."""
        metadata, graphs = read_model(model)
        try:
            weights = {
                name: value for graph in graphs.values() for name, value in read_litert_weights(graph).items()
            }
            factors = None
            if "geometry.0.0.weight" in weights:
                factors = weights["geometry.0.1.weight"], weights["geometry.0.0.weight"]
                weights["geometry.0.weight"] = torch.matmul(*factors)
                weights["geometry.0.bias"] = weights["geometry.0.1.bias"]
            bundle = cls._from_stored(weights, metadata, "inspector" in graphs)
        except Exception as error:  # The flatbuffer parser has no error type of its own.
            raise InputError(f"{model} has corrupt or unknown networks: {error!r}") from error
        bundle._stored_factors = factors
        return bundle

    def write_checkpoint(self, path: Path) -> None:
        """Write the PyTorch tensors and the metadata to `path`, in the format of `networks.pt`."""
        error_key = "inspector" if isinstance(self.error_network, QualityNet) else "error_head"
        weights = {"student": dump_weights(self.student), error_key: dump_weights(self.error_network)}
        write_checkpoint(path, weights | self._dump_metadata())

    def write_model(self, path: Path) -> None:
        """Convert the networks to LiteRT graphs and write them to the `.lipe` file `path`."""
        graphs = {"coarse": self._convert_coarse_graph()} | self._convert_fine_graphs()
        metadata = {"format": 1 if "inspector" in graphs else MODEL_FORMAT} | self._dump_metadata()
        with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            # ZipInfo's default timestamp is constant, so equal weights give identical files.
            archive.writestr(zipfile.ZipInfo(METADATA_FILE), json.dumps(metadata))
            for name, graph in graphs.items():
                archive.writestr(zipfile.ZipInfo(f"{name}.tflite"), graph)

    def _convert_coarse_graph(self) -> bytes:
        student = copy.deepcopy(self.student).eval()
        weight, bias = student.geometry[0].parameters()
        factors = self._stored_factors
        if not (factors and torch.matmul(*factors).equal(weight)):
            factors = factorize_weight(weight)
        if factors and isinstance(self.error_network, ErrorHead):
            student.geometry[0] = build_factorized_layer(*factors, bias)

        def run_state_b(landmarks: Tensor) -> tuple[Tensor, Tensor]:
            geometry = student.embed_geometry(landmarks)
            return geometry, student.regress_angles(geometry, None)

        return convert_to_litert(student, run_state_b, (LANDMARK_VALUE_COUNT,))

    def _convert_fine_graphs(self) -> dict[str, bytes]:
        student, network = copy.deepcopy(self.student).eval(), self.error_network.eval()
        input_shapes = (GEOMETRY_FEATURE_COUNT,), PATCH_SHAPE
        if isinstance(network, QualityNet):
            quality_shapes = (2, *EYE_INPUT_SHAPE), (AUXILIARY_FEATURE_COUNT,)
            return {
                "fine": convert_to_litert(student, student.regress_angles, *input_shapes),
                "inspector": convert_to_litert(network, network.forward, *quality_shapes),
            }
        student.output_head = network.output_head  # The traced module must own every layer.

        def run_state_a(geometry: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
            appearance = student.embed_appearance(patches)
            return student.fuse_features(geometry, appearance), network.forward(geometry, appearance)

        return {"fine": convert_to_litert(student, run_state_a, *input_shapes)}

    def _dump_metadata(self) -> dict[str, Any]:
        windows = self.student.patch_windows
        optional = {
            "error_weights": self.error_weights,
            "profile_weights": self.profile_weights,
            "patch_windows": windows != DEFAULT_PATCH_WINDOWS and windows,
        }
        metadata = {"form": self.architecture, "people": self.subject_hashes}
        return metadata | {key: value for key, value in optional.items() if value}

    @classmethod
    def _from_stored(
        cls, weights: Mapping[str, Tensor], metadata: Mapping[str, Any], has_quality_net: bool
    ) -> Self:
        architecture = metadata["form"]
        student = LIPEV2Student(architecture.get("conv_layers", 3), architecture.get("fusion", "add"))
        student.patch_windows = metadata.get("patch_windows", DEFAULT_PATCH_WINDOWS)
        error_network = QualityNet() if has_quality_net else ErrorHead(student.appearance_feature_count)
        for network in (student, error_network):
            load_weights(network.eval(), weights)
        error_weights, profile_weights = (
            metadata.get(key, {}) for key in ("error_weights", "profile_weights")
        )
        return cls(student, error_network, architecture, metadata["people"], error_weights, profile_weights)
