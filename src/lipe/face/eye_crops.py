"""The eye network's input: a gray crop of each eye in that eye's own frame.

An eye's frame has its origin midway between the eye's corners, x toward the nose and y down. One unit is the
distance between the eyes. The frame of the eye on the image's right is mirrored, so one network reads both eyes.
"""

import functools
import math

import cv2
import numpy as np

from lipe.face import landmarks
from lipe.face.refinement import EYES
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler

CROP_SIZE = (40, 32)
CROP_SCALE = 60  # crop pixels per eye distance
MAX_UNFILTERED_STEP = 1.4  # image pixels per crop pixel; a larger step aliases without supersampling

_CORNERS = np.ravel(landmarks.EYE_CORNERS)


@functools.cache
def get_eye_indices() -> Array:
    """Return the indices (2, 76) of each eye's contours and iris, in orders that mirror each other."""
    left = np.r_[EYES[0].indices, landmarks.IRISES[0]]
    return np.stack([left, np.take(landmarks.FLIP_INDEX, left)])


def get_eye_frames(points: Array) -> Array:
    """Return the transforms (2, 2, 3) from each eye's frame to the image, for landmarks (478, 3) in pixels."""
    left, right = points.take(_CORNERS, axis=0).reshape(2, 2, 3).sum(axis=1).tolist()
    dx, dy = (right[0] - left[0]) / 2, (right[1] - left[1]) / 2
    foreshortening = math.dist(left[:2], right[:2]) / math.dist(left, right)
    dx, dy = dx / foreshortening, dy / foreshortening
    return np.array(
        [[[dx, -dy, left[0] / 2], [dy, dx, left[1] / 2]], [[-dx, -dy, right[0] / 2], [-dy, dx, right[1] / 2]]]
    )


def sample_eye(
    image: ImageSampler, frame: Array, size: tuple[int, int] = CROP_SIZE, scale: float = CROP_SCALE
) -> Array:
    """Return the uint8 crop of `size` pixels, at `scale` pixels per unit, around the origin of `frame` (2, 3)."""
    (a, b, x), (c, d, y) = frame.tolist()
    zoom = 2 if math.hypot(a, c) > MAX_UNFILTERED_STEP * scale else 1
    width, height, step = size[0] * zoom, size[1] * zoom, 1 / (scale * zoom)
    u, v = (width - 1) / 2 * step, (height - 1) / 2 * step
    matrix = np.array([[a * step, b * step, x - a * u - b * v], [c * step, d * step, y - c * u - d * v]])
    crop = image.warp(matrix, (width, height), True)
    return crop if zoom == 1 else cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
