"""Inputs of the mesh's lip and eye refinement heads. This replaces its three custom operators, which LiteRT lacks."""

import functools
import json
from typing import Any

import numpy as np

from lipe.face import landmarks
from lipe.face.rotated_rect import RotatedRect
from lipe.geometry import Array
from lipe.imaging.sampler import warp_affine

FEATURE_STRIDE = 4  # Crop pixels per cell of the trunk's feature map.
REGION_MARGIN = 1.5
HEAD_INPUT_SIZE = 16  # Feature cells per side of a head's input.
HEAD_OUTPUT_SIZE = 64  # Pixels per side of the frame of a head's output points.
EYELID_POINT_COUNT = 16  # An eye's indices start with this many eyelid points; the outer contours follow.


class RefinementRegion:
    """The lips or one eye. `name` is its key in `regions.json`, which is read on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    @functools.cached_property
    def indices(self) -> Array:
        """The indices of the region's landmarks."""
        return np.array(self._options["subset_idxs"])

    def get_transform(self, points: Array) -> Array:
        """Return the affine transform (2, 3) from the head's output frame to the crop that contains `points`."""
        left, right = points[self._options["left_rotation_idx"]], points[self._options["right_rotation_idx"]]
        rect = RotatedRect.from_points(points.take(self.indices, axis=0)[:, :2], left, right)
        return rect.scale_size(REGION_MARGIN).get_crop_transform(HEAD_OUTPUT_SIZE)

    @functools.cached_property
    def _options(self) -> dict[str, Any]:
        return json.loads((landmarks.GRAPH_DIRECTORY / "regions.json").read_text("utf-8"))[self._name]


LIPS = RefinementRegion("lips")
EYES = RefinementRegion("left_eye"), RefinementRegion("right_eye")


def sample_features(features: Array, transform: Array) -> Array:
    """Return a head's input from the trunk's `features`."""
    (a, b, x), (c, d, y) = transform.tolist()
    x, y = x / FEATURE_STRIDE, y / FEATURE_STRIDE
    # Both frames have four pixels per cell, so the linear part is unchanged. Cell centers are at +0.5.
    matrix = np.array([[a, b, x + (a + b - 1) / 2], [c, d, y + (c + d - 1) / 2]])
    return warp_affine(features, matrix, (HEAD_INPUT_SIZE, HEAD_INPUT_SIZE))
