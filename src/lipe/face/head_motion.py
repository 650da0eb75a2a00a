"""The head's rotation since a Face Mesh fit, by direct image alignment.

The fit gives each landmark a depth. Gauss-Newton steps find the rigid motion under which the landmarks have the
same gray levels in a later image as in the fitted one. This is the inverse compositional algorithm (Baker and
Matthews, 2004), which computes the Jacobian once per fit.
"""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from lipe.face import landmarks
from lipe.face.refinement import LIPS
from lipe.face.rotated_rect import RotatedRect, transform_points
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler

CROP_SIZE = 64
BLUR_STD = 1.0  # Crop pixels.
ITERATION_COUNT = 3
# Levenberg-Marquardt's factors on the Hessian's diagonal. Damping contrast and brightness would bias the motion.
DAMPING = np.array([0.05] * 6 + [0] * 2, np.float32)
MIN_CURVATURE = 1.0  # Added to that diagonal, which is zero for a uniform image.

_EYE_CORNERS = np.ravel(landmarks.EYE_CORNERS)
# A landmark, and the neighbors whose differences are its gradient: a row of x and a row of y.
_STENCIL = np.array([[0, 0.5, -0.5, 0, 0], [0, 0, 0, 0.5, -0.5]], np.float32)
# A Gaussian blur along one axis. At this size, two matrix products are faster than OpenCV's filter.
_BLUR = np.eye(CROP_SIZE, dtype=np.float32) + sum(
    math.exp(-((offset / BLUR_STD) ** 2) / 2) * np.eye(CROP_SIZE, k=offset, dtype=np.float32)
    for offset in (-2, -1, 1, 2)
)
_BLUR /= _BLUR.sum(axis=1, keepdims=True)


class HeadMotion(NamedTuple):
    points: Array
    """The fitted landmarks (478, 3), rotated and scaled about the midpoint of the eyes."""
    angle: float
    """The rotation in radians."""
    residual: float
    """The RMS difference of gray levels that remains, divided by their standard deviation in the fitted image."""
    lip_residual: float
    """The same over the lips alone."""


class _Template(NamedTuple):
    origin: Array
    """(3,): the midpoint of the eyes in image pixels."""
    crop_origin: Array
    """(2,): the same point in the crop."""
    points: Array
    """(4, 478): homogeneous, in crop pixels from the origin."""
    levels: Array
    """(478,): the gray level at each landmark."""
    variance: float
    """Of `levels`."""
    jacobian: Array
    """(8, 478): the change of `levels` with rotation (3), scale, translation (2), contrast and brightness."""
    solver: Array
    """(8, 478): the damped pseudo-inverse of `jacobian`."""


class HeadAligner:
    """Aligns later images with `image`, in which the mesh fitted the landmarks `points` (478, 3) inside `roi`."""

    def __init__(self, image: ImageSampler, points: Array, roi: RotatedRect) -> None:
        self._points, self._roi = points, roi
        self._reference = self._sample_crop(image, (0, 0))
        self._linear = np.eye(3)  # The last rotation and scale, from which the next alignment starts.

    def align_head(self, image: ImageSampler, shift: tuple[float, float]) -> HeadMotion:
        """Return the motion in `image`, whose eyes are about `shift` pixels from the fitted ones."""
        template, crop = self._template, self._sample_crop(image, shift)
        pose, update = np.eye(4), np.eye(4)
        pose[:3, :3], pose[:2, 3] = self._linear, template.crop_origin
        for _ in range(ITERATION_COUNT):
            errors = _get_levels(crop, pose[:2].astype(np.float32).dot(template.points)) - template.levels
            step = template.solver.dot(errors)
            update[:3, :3], update[:2, 3] = cv2.Rodrigues(-step[:3])[0] * (1 - step[3]), -step[4:6]
            pose = pose.dot(update)
        errors -= step.dot(template.jacobian)
        self._linear = linear = pose[:3, :3]
        pose[:3, 3] = template.origin - linear.dot(template.origin)
        (a, b, c), (_, e, _), (_, _, i) = linear.tolist()
        cosine = ((a + e + i) / math.hypot(a, b, c) - 1) / 2
        return HeadMotion(
            transform_points(self._points, pose[:3]),
            math.acos(min(max(cosine, -1), 1)),
            _get_relative_rms(errors, template.variance),
            _get_relative_rms(errors.take(LIPS.indices), template.variance),
        )

    @functools.cached_property
    def _template(self) -> _Template:
        origin = self._points.take(_EYE_CORNERS, axis=0).sum(axis=0) / len(_EYE_CORNERS)
        scale = CROP_SIZE / self._roi.width
        crop_origin = (origin[:2] - np.array(self._roi[:2], np.float32)) * scale + CROP_SIZE / 2
        points = np.ones((4, len(self._points)), np.float32)
        points[:3] = self._points.T
        points[:3] = (points[:3] - origin[:, None]) * scale
        positions = points[:2, None] + (crop_origin[:, None] + _STENCIL)[..., None]
        levels, right, left, below, above = _get_levels(self._reference, positions).reshape(
            _STENCIL.shape[1], -1
        )
        (x, y, z, _), dx, dy = points, right - left, below - above
        centered = levels - levels.sum() / len(levels)
        jacobian = np.array(
            [-dy * z, dx * z, dy * x - dx * y, dx * x + dy * y, dx, dy, centered, np.ones_like(levels)]
        )
        hessian = jacobian.dot(jacobian.T)
        hessian += np.diag(hessian.diagonal() * DAMPING + MIN_CURVATURE)
        solver = cv2.invert(hessian, flags=cv2.DECOMP_CHOLESKY)[1].dot(jacobian)
        variance = float(centered.dot(centered)) / len(levels)
        return _Template(origin, crop_origin, points, levels, variance, jacobian, solver)

    def _sample_crop(self, image: ImageSampler, shift: tuple[float, float]) -> Array:
        x, y, width, height, _ = self._roi
        matrix = RotatedRect(x + shift[0], y + shift[1], width, height).get_crop_transform(CROP_SIZE)
        crop = image.warp(matrix, (CROP_SIZE, CROP_SIZE), gray=True)
        return _BLUR.dot(crop.astype(np.float32)).dot(_BLUR.T)


def _get_relative_rms(errors: Array, variance: float) -> float:
    return math.sqrt(errors.dot(errors) / len(errors) / (variance + 1))


def _get_levels(crop: Array, positions: Array) -> Array:
    """Interpolate `crop` at `positions` (2, ...), as one row: OpenCV distributes rows over its thread pool."""
    x, y = positions.reshape(2, 1, -1)
    return cv2.remap(crop, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
