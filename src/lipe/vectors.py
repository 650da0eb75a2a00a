"""Arithmetic on single vectors, as tuples. On three numbers, NumPy is ten times slower than Python."""

import math
from collections.abc import Sequence

from lipe.geometry import Vector


def get_direction(pitch: float, yaw: float) -> Vector:
    """Return the unit vector of `pitch` and `yaw`: the scalar form of `geometry.vector_from_angles`."""
    cos_pitch = math.cos(pitch)
    return -cos_pitch * math.sin(yaw), -math.sin(pitch), -cos_pitch * math.cos(yaw)


def get_angles(vector: Vector) -> tuple[float, float]:
    """Return the pitch and yaw of `vector`: the scalar form of `geometry.angles_from_vector`."""
    x, y, z = vector
    return math.atan2(-y, math.hypot(x, z)), math.atan2(-x, -z)


def lerp(start: Sequence[float], end: Sequence[float], weight: float) -> list[float]:
    """Interpolate linearly from `start` (`weight` 0) to `end` (`weight` 1)."""
    return [a + weight * (b - a) for a, b in zip(start, end, strict=True)]


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def add_scaled(a: Vector, b: Vector, scale: float = 1.0) -> Vector:
    """Return `a + scale * b`."""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


def normalize_vector(vector: Vector | None) -> Vector | None:
    """Scale `vector` to length 1. Return None if it is None, zero or not finite."""
    if vector is None:
        return None
    x, y, z = vector
    length = math.hypot(x, y, z)
    return (x / length, y / length, z / length) if 0.0 < length < math.inf else None


def is_within_angle(a: Vector, b: Vector, angle: float) -> bool:
    """Return whether the unit vectors `a` and `b` are less than `angle` radians apart."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] > math.cos(angle)


def rotate_vector(vector: Vector, start: Vector, end: Vector) -> Vector:
    """Apply to `vector` the shortest rotation that maps the unit vector `start` to `end`."""
    axis = cross(start, end)
    tangent = cross(axis, vector)
    return add_scaled(add_scaled(vector, tangent), cross(axis, tangent), 1 / max(1 + dot(start, end), 1e-9))
