"""Warps that rotate the eyeballs or lower the eyelids in a photograph.

`points` are the image's landmarks (478, 3) in pixels. Images are not modified in place.
"""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from lipe.face import landmarks
from lipe.face.refinement import EYES
from lipe.geometry import Array

MIN_REDIRECTION, MAX_REDIRECTION = np.radians([-18, -22]), np.radians([14, 22])  # pitch and yaw

# Lengths in units of the distance between the pupils.
EYE_ROTATION_RADIUS = 0.2  # At this value, a warp moves the landmarks as far as a real rotation does.
IRIS_RADIUS = 0.1
MIN_CORNER_DISTANCE = 0.07  # from a redirected pupil
EYELID_SKIN_HEIGHT, EYELASH_HEIGHT = 0.12, 0.03
WARP_RADIUS = 0.4


def redirect_gaze(
    image: Array, points: Array, rng: Generator, eye_indices: Sequence[int] = (0, 1)
) -> tuple[Array, Array]:
    """Rotate the eyes `eye_indices`, which look roughly at the lens, by a random angle.

    Most photographed people look at the lens. Without this, the network learns that every real face does.

    Returns:
        The image, and the change of pitch and yaw in radians, in the virtual camera's frame.
    """
    axes, eye_distance = _get_eye_axes(points)
    pupils = points[landmarks.PUPILS, :2]
    corners = ((points[landmarks.EYE_CORNERS, :2] - pupils[:, None]) @ axes[0]) / eye_distance
    corners = np.sort(corners, axis=1)
    limits = corners.mean(axis=0) + np.array([1, -1]) * MIN_CORNER_DISTANCE
    shift_y, shift_x = -EYE_ROTATION_RADIUS * np.sin(rng.uniform(MIN_REDIRECTION, MAX_REDIRECTION))
    shift_x = np.clip(shift_x, min(limits[0], 0), max(limits[1], 0))
    # The fractions of the vertical shift by which the upper eyelid, the lower one and the corners move.
    upper_gain, lower_gain, corner_gain = rng.uniform((0.8, 0.15, 0.0), (1.25, 0.55, 0.4))

    for index in eye_indices:

        def get_source(x: Array, y: Array, ends: Array = corners[index] - shift_x) -> tuple[Array, Array]:
            dx, dy = x - shift_x, y - shift_y
            left, right = min(ends[0], -1.4 * IRIS_RADIUS), max(ends[1], 1.4 * IRIS_RADIUS)
            knots = (left - 0.1, left, -IRIS_RADIUS, IRIS_RADIUS, right, right + 0.1)
            x_weight = np.interp(dx, knots, (0, 0, 1, 1, 0, 0))
            x_weight *= np.interp(dy, (-0.16, -0.07, 0.06, 0.13), (0, 1, 1, 0))
            y_weight = np.interp(dx, knots, (0, corner_gain, 1, 1, corner_gain, 0))
            y_weight *= np.interp(dy, (-0.3, -0.07, 0.01, 0.08, 0.25), (0, upper_gain, 1, lower_gain, 0))
            return x - shift_x * x_weight, y - shift_y * y_weight

        image = _warp_eye(image, pupils[index], axes * eye_distance, get_source)
    return image, np.arcsin(np.array([shift_y, shift_x]) / -EYE_ROTATION_RADIUS)


def lower_eyelids(image: Array, points: Array, openness: Array) -> Array:
    """Stretch each upper eyelid down until the fraction `openness` (2,) of its aperture remains."""
    axes, eye_distance = _get_eye_axes(points)
    for eye, pupil, fraction in zip(EYES, points[landmarks.PUPILS, :2], openness, strict=True):
        contour = (points[eye.indices[:16], :2] - pupil) @ axes.T / eye_distance

        def get_source(
            x: Array, y: Array, contour: Array = contour, fraction: float = fraction
        ) -> tuple[Array, Array]:
            lids = contour[[0, *range(9, 16), 8]], contour[:9]
            top, bottom = (np.interp(x, *lid[np.argsort(lid[:, 0])].T) for lid in lids)
            descent = (1 - fraction) * np.maximum(bottom - top, 0)
            # The skin is stretched, the eyelashes are translated, and the rest of the eye is unchanged.
            stretch = (y - top + EYELID_SKIN_HEIGHT) / (EYELID_SKIN_HEIGHT - EYELASH_HEIGHT + descent)
            return x, y - descent * stretch.clip(0, 1) * (y <= top + descent)

        if fraction < 1:
            image = _warp_eye(image, pupil, axes * eye_distance, get_source)
    return image


def _get_eye_axes(points: Array) -> tuple[Array, float]:
    """Return the unit vectors (2, 2) along and across the line of the eyes, and their 3D distance in pixels."""
    left, right = points[landmarks.EYE_CORNERS, :].mean(axis=1)
    x, y = (right - left)[:2] / math.dist(left[:2], right[:2])
    return np.array([[x, y], [-y, x]]), math.dist(left, right)


def _warp_eye(
    image: Array, pupil: Array, axes: Array, get_source: Callable[[Array, Array], tuple[Array, Array]]
) -> Array:
    """Resample the region around `pupil`. `get_source` maps coordinates along the rows of `axes` to their source."""
    radius = WARP_RADIUS * math.hypot(*axes[0])
    bounds = np.clip([pupil - radius, pupil + radius], 0, image.shape[1::-1])
    (left, top), (right, bottom) = bounds.astype(int)
    if left == right or top == bottom:
        return image
    pixels = np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)))
    coordinates = (pixels - pupil) @ np.linalg.inv(axes)
    source = np.dstack(get_source(coordinates[..., 0], coordinates[..., 1])) @ axes + pupil
    result = image.copy()
    x, y = np.moveaxis(source, 2, 0).astype(np.float32)
    result[top:bottom, left:right] = cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return result
