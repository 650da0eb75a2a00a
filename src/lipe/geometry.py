"""Directions and rotations in the camera frame: x right, y down, z forward. Angles are radians."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
"""An array whose shape and dtype the docstring of its function gives."""
Vector = tuple[float, float, float]


def vector_from_angles(pitch: ArrayLike, yaw: ArrayLike) -> Array:
    """Return unit vectors (..., 3). Zero is (0, 0, -1); positive pitch is up, positive yaw is image left."""
    pitch, yaw = np.asarray(pitch), np.asarray(yaw)
    cos_pitch = np.cos(pitch)
    return -np.stack([cos_pitch * np.sin(yaw), np.sin(pitch), cos_pitch * np.cos(yaw)], axis=-1)


def angles_from_vector(vector: ArrayLike) -> tuple[Array, Array]:
    """Return the pitch and yaw of vectors (..., 3) of any length."""
    x, y, z = np.asarray(vector).T
    return np.arctan2(-y, np.hypot(x, z)).T, np.arctan2(-x, -z).T


def angle_between(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the angle between vectors (..., 3) of any length."""
    a, b = np.asarray(a), np.asarray(b)
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1))


def normalize_vectors(vectors: Array) -> Array:
    """Scale `vectors` (..., n) to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def rotation_from_angles(pitch: float, yaw: float, roll: float = 0.0) -> Array:
    """Return the rotation matrix (3, 3) that maps (0, 0, -1) to `vector_from_angles(pitch, yaw)`.

    Args:
        pitch: Radians; positive is up.
        yaw: Radians; positive is toward the left of the image.
        roll: Radians, applied first; positive is clockwise in the image.
    """
    sp, cp = math.sin(pitch), math.cos(pitch)
    sy, cy = math.sin(yaw), math.cos(yaw)
    sr, cr = math.sin(roll), math.cos(roll)
    return np.array(
        [
            [cy * cr - sy * sp * sr, -cy * sr - sy * sp * cr, sy * cp],
            [cp * sr, cp * cr, sp],
            [-sy * cr - cy * sp * sr, sy * sr - cy * sp * cr, cy * cp],
        ]
    )


def angles_from_rotation(rotation: Array) -> tuple[float, float, float]:
    """Return the pitch, yaw and roll of `rotation` (3, 3): the inverse of `rotation_from_angles`."""
    (_, _, x), (roll_sin, roll_cos, y), (_, _, z) = rotation.tolist()
    return math.atan2(y, math.hypot(x, z)), math.atan2(x, z), math.atan2(roll_sin, roll_cos)
