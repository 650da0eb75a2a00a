"""A trained model at run time. Its file is a zip archive of LiteRT graphs and `model.json`, with no code."""

import json
import math
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from lipe.errors import DependencyError, InputError
from lipe.gaze.expected_error import ErrorWeights
from lipe.gaze.normalization import NormalizedFace
from lipe.gaze.patches import DEFAULT_PATCH_WINDOWS, PatchWindows, validate_patch_windows
from lipe.gaze.quality_inputs import downsample_eye_crops, get_auxiliary_features
from lipe.gaze.versioned_json import decode_versioned_json
from lipe.geometry import Array
from lipe.inference.runtime import Runtime

MODEL_FORMAT = 2
BUNDLED_MODELS = {name: Path(__file__).with_name("weights") / f"{name}.lipe" for name in ("default", "open")}
METADATA_FILE = "model.json"
GRAPH_NAMES = {1: ("coarse", "fine", "inspector"), 2: ("coarse", "fine")}
"""By format. The expected error is an output of "inspector", the quality network, or of "fine"."""
MAX_MEMBER_BYTES = 64 << 20

type Angles = tuple[float, float]
"""Pitch and yaw in the virtual camera's frame, in radians."""


class ModelMetadata(TypedDict):
    """The schema of `model.json`. The keys are a stored format."""

    format: int
    form: dict[str, Any]
    """The Student's constructor options."""
    people: list[str]
    """Hashes of the training and validation subjects."""
    error_weights: NotRequired[dict[str, float]]
    """The fields of `ErrorWeights`, by name."""
    profile_weights: NotRequired[dict[str, float]]
    """By the fingerprint of an earlier model: the fraction of its profiles' correction that applies to this one."""
    patch_windows: NotRequired[PatchWindows]


def _decode_metadata(content: bytes) -> ModelMetadata:
    return decode_versioned_json(content, ModelMetadata, MODEL_FORMAT)


def _decode_bundled_metadata(content: bytes) -> ModelMetadata:
    """Decode `content` without schema validation and with `people` empty. Each would take 1 MB of memory."""
    return json.loads(re.sub(rb'"people": \[[^]]*\]', b'"people": []', content))


def read_model(
    model: str | Path, decode_metadata: Callable[[bytes], ModelMetadata] = _decode_metadata
) -> tuple[ModelMetadata, dict[str, bytes]]:
    """Read the metadata and the graphs of `model`, a key of `BUNDLED_MODELS` or a path.

    Raises:
        InputError: The file is missing, corrupt or of another format version.
    """
    path = BUNDLED_MODELS.get(model, Path(model)) if isinstance(model, str) else model
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.file_size > MAX_MEMBER_BYTES for member in archive.infolist()):
                raise ValueError(f"a member exceeds {MAX_MEMBER_BYTES >> 20} MB")
            metadata = decode_metadata(archive.read(METADATA_FILE))
            _validate_weights(metadata)
            validate_patch_windows(metadata.get("patch_windows", DEFAULT_PATCH_WINDOWS))
            return metadata, {
                name: archive.read(f"{name}.tflite") for name in GRAPH_NAMES[metadata["format"]]
            }
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}; model must be {', '.join(BUNDLED_MODELS)} or an exported file"
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a valid model file: {error}") from error


def _validate_weights(metadata: ModelMetadata) -> None:
    for key, weight in metadata.get("error_weights", {}).items():
        if key not in ErrorWeights._fields:
            raise ValueError(f"error_weights has the unknown key {key!r}")
        if weight < 0:
            raise ValueError(f"error_weights.{key} must not be negative, got {weight}")
    for key, weight in metadata.get("profile_weights", {}).items():
        if not 0 <= weight <= 1:
            raise ValueError(f"profile_weights.{key} must be from 0 to 1, got {weight}")


class Model:
    """The networks of `model`, a key of `BUNDLED_MODELS` or a path. Raises `InputError` if they cannot be loaded."""

    def __init__(self, model: str | Path, runtime: Runtime) -> None:
        metadata, graphs = read_model(
            model, _decode_bundled_metadata if model in BUNDLED_MODELS else _decode_metadata
        )
        self.fingerprint = f"{zlib.crc32(graphs['fine']):08x}"
        self.error_weights = ErrorWeights(**metadata.get("error_weights", {}))
        self.profile_weights = metadata.get("profile_weights", {})
        (a, b), (c, d) = metadata.get("patch_windows", DEFAULT_PATCH_WINDOWS)
        self.patch_windows = (a, b), (c, d)  # A bundled model's are lists, which cannot be a cache key.
        try:
            self._coarse, self._fine = runtime.load(graphs["coarse"]), runtime.load(graphs["fine"])
            self._quality = runtime.load(graphs["inspector"]) if "inspector" in graphs else None
        except DependencyError:
            raise
        except (ValueError, RuntimeError) as error:
            raise InputError(f"cannot load the model {model}: {error}") from error

    def predict_coarse(self, face: NormalizedFace) -> tuple[Array, Angles]:
        """Return the geometry features of `face`, and the gaze predicted from them alone."""
        features, angles = self._coarse(face.points.ravel())
        return features, tuple(angles.tolist())

    def predict_fine(
        self, face: NormalizedFace, features: Array, coarse: Angles, eye_crops: Array, patches: Array
    ) -> tuple[Angles, float]:
        """Return the State A gaze and its expected error in radians.

        Args:
            face: The normalized landmarks.
            features: The geometry features from `predict_coarse`.
            coarse: The gaze from `predict_coarse`.
            eye_crops: (2, 40, 64), from `crop_eyes`.
            patches: (4, 8, 8), from `extract_patches`.
        """
        angles, *outputs = self._fine(features, patches)
        if self._quality:
            outputs = [*self._quality(downsample_eye_crops(eye_crops), get_auxiliary_features(face))]
        fine, predicted = tuple(angles.tolist()), math.exp(min(outputs[0].item(-1), 0.0))
        disagreement = math.dist(fine, coarse)
        return fine, self.error_weights.adjust_expected_error(predicted, disagreement, face.head_angles[1])
