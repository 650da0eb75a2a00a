"""MediaPipe's 478-point attention mesh.

A trunk network predicts 468 coarse landmarks from a face crop. Refinement heads then read the trunk's early
features around the lips and each eye, refine those contours and add the irises.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lipe.face import landmarks
from lipe.face.mouth import measure_mouth_openness
from lipe.face.refinement import EYELID_POINT_COUNT, EYES, LIPS, sample_features
from lipe.face.rotated_rect import RotatedRect, transform_points
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler
from lipe.inference.runtime import Network, Runtime

CROP_SIZE = 192
CROP_MARGIN = 1.5
MIN_PRESENCE_LOGIT = 0.0  # A score of 0.5, as in MediaPipe.
ANTIALIAS_SCALE = 2.3  # Image pixels per crop pixel, from which a crop is supersampled.
LIP_REFINEMENT_THRESHOLD = 0.08  # The mouth openness of the trunk's landmarks.


@dataclass(frozen=True)
class LandmarkResult:
    """The output of one full fit: a run of the trunk and the refinement heads."""

    matrix: Array
    """The affine transform (2, 3) from the crop to the image."""
    crop_points: Array
    presence_logit: float

    @cached_property
    def points(self) -> Array:
        """The landmarks (478, 3) in image pixels; z increases away from the camera."""
        return transform_points(self.crop_points, self.matrix_3d)

    @cached_property
    def matrix_3d(self) -> Array:
        """`matrix` extended to (3, 4), with z scaled like x and y."""
        (a, b, x), (c, d, y) = self.matrix.tolist()
        return np.array([[a, b, 0, x], [c, d, 0, y], [0, 0, (a * d - b * c) ** 0.5, 0]])

    @cached_property
    def roi(self) -> RotatedRect:
        """The square bounding box of the landmarks, which is the ROI of the next fit."""
        left, right = self.points[landmarks.OUTER_CORNERS]
        return RotatedRect.from_points(self.points[:, :2], left, right).expand_to_square()


class FaceLandmarker:
    """Runs the mesh's networks. It keeps no state between calls."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._trunk = runtime.load(landmarks.GRAPH_DIRECTORY / "trunk.tflite")
        self._eye_heads = runtime.load(landmarks.GRAPH_DIRECTORY / "eyes.tflite")
        # The landmarks that the eye heads predict, in output order.
        self._eye_indices = np.r_[EYES[0].indices, landmarks.IRISES[0], EYES[1].indices, landmarks.IRISES[1]]

    def fit_landmarks(
        self, image: ImageSampler, roi: RotatedRect, refine_lips: bool = False
    ) -> LandmarkResult | None:
        """Fit all landmarks to the face in `roi`. Return None if it contains no face.

        The lip head runs if `refine_lips` is set or the mouth is open, which the trunk underestimates by half.
        """
        matrix = roi.scale_size(CROP_MARGIN).get_crop_transform(CROP_SIZE)
        crop = _sample_crop(image, matrix, (CROP_SIZE, CROP_SIZE))
        coarse_points, presence_logit, features = self._trunk(crop)
        if presence_logit.item() < MIN_PRESENCE_LOGIT:
            return None
        points = np.zeros((landmarks.LANDMARK_COUNT, 3), np.float32)
        points[: landmarks.MESH_COUNT] = coarse_points.reshape(-1, 3)
        if refine_lips or measure_mouth_openness(points) > LIP_REFINEMENT_THRESHOLD:
            transform = LIPS.get_transform(points)
            (contour,) = self._lip_head(sample_features(features, transform))
            points[LIPS.indices, :2] = transform_points(contour.reshape(-1, 2), transform)
        eye_transforms = [eye.get_transform(points) for eye in EYES]
        points[self._eye_indices, :2] = self._refine_eyes(features, eye_transforms)
        for eye, iris in zip(EYES, landmarks.IRISES, strict=True):
            points[iris, 2] = points[eye.indices[:EYELID_POINT_COUNT], 2].sum() / EYELID_POINT_COUNT
        return LandmarkResult(matrix, points, presence_logit.item())

    def _refine_eyes(self, features: Array, transforms: list[Array]) -> Array:
        """Return each eye's contours and iris in crop pixels, in the order of `_eye_indices`."""
        left, right = transforms
        outputs = self._eye_heads(*(sample_features(features, transform) for transform in transforms))
        pairs = zip(outputs, (left, left, right, right), strict=True)
        return np.concatenate([transform_points(points.reshape(-1, 2), matrix) for points, matrix in pairs])

    @cached_property
    def _lip_head(self) -> Network:
        return self._runtime.load(landmarks.GRAPH_DIRECTORY / "lips.tflite")


def _sample_crop(image: ImageSampler, matrix: Array, size: tuple[int, int]) -> Array:
    """Warp `image`. Average two samples half a pixel apart for a large face, where aliasing causes gaze drift."""
    (a, b, _), (c, d, _) = matrix.tolist()
    if math.hypot(a, c) < ANTIALIAS_SCALE:
        return image.warp(matrix, size)
    offset = np.array([[0, 0, (a + b) / 4], [0, 0, (c + d) / 4]])
    return cv2.addWeighted(image.warp(matrix - offset, size), 0.5, image.warp(matrix + offset, size), 0.5, 0)
