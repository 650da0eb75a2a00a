"""The inputs of the quality network, which predicts the gaze error in format 1 models."""

import math

import numpy as np

from lipe.gaze.normalization import NormalizedFace
from lipe.gaze.patches import EYE_CROP_SIZE, create_averaging_matrix, standardize_rows
from lipe.geometry import Array

EYE_INPUT_SHAPE = (20, 32)  # Height and width of the network's input for one eye.
INPUT_WINDOW_SIZE = (54, 30)  # Width and height of the part of an eye crop that the input covers.
AUXILIARY_FEATURE_COUNT = 5

_ROW_WEIGHTS = create_averaging_matrix(EYE_INPUT_SHAPE[0], INPUT_WINDOW_SIZE[1], EYE_CROP_SIZE[1])
_COLUMN_WEIGHTS = create_averaging_matrix(EYE_INPUT_SHAPE[1], INPUT_WINDOW_SIZE[0], EYE_CROP_SIZE[0]).T.copy()


def downsample_eye_crops(eye_crops: Array) -> Array:
    """Convert `eye_crops` (..., 2, 40, 64) to standardized network inputs (..., 2, 20, 32)."""
    downsampled = _ROW_WEIGHTS @ eye_crops.astype(np.float32) @ _COLUMN_WEIGHTS
    return standardize_rows(downsampled.reshape(-1, math.prod(EYE_INPUT_SHAPE))).reshape(downsampled.shape)


def get_auxiliary_features(face: NormalizedFace) -> list[float]:
    """Return the eyelid apertures, the head direction and the log resolution, each scaled to about unit size."""
    left, right = face.eyelid_apertures.tolist()
    head_x, head_y, _ = face.head_rotation[:, 2].tolist()
    return [
        left * 20 - 2,
        right * 20 - 2,
        head_x * 2,
        head_y * 2,
        min(math.log(face.angular_eye_distance * face.camera.fx / 60), 0.5),
    ]
