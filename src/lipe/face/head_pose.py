"""Head rotation from the 3D landmarks."""

import math

import numpy as np

from lipe.face import landmarks
from lipe.geometry import Array, Vector, rotation_from_angles
from lipe.vectors import cross

# The pitch of the forehead-to-chin axis of a level head, measured on renders and portraits.
NEUTRAL_PITCH = math.radians(3)

# The product of these weights and the landmarks gives the head's x and y axes, approximately perpendicular.
AXIS_WEIGHTS = np.zeros((2, landmarks.LANDMARK_COUNT), np.float32)
AXIS_WEIGHTS[0, landmarks.RIGHT_SIDE], AXIS_WEIGHTS[0, landmarks.LEFT_SIDE] = 1, -1
AXIS_WEIGHTS[1, landmarks.LOWER_FACE], AXIS_WEIGHTS[1, landmarks.FOREHEAD] = 1, -1
_NEUTRAL_CORRECTION = rotation_from_angles(-NEUTRAL_PITCH, 0)


def estimate_head_rotation(x_axis: Vector, y_axis: Vector) -> Array:
    """Return the rotation (3, 3) from the head frame to the frame of the axes, which `AXIS_WEIGHTS` gives."""
    return rotation_from_axes(x_axis, cross(x_axis, y_axis)).dot(_NEUTRAL_CORRECTION)


def rotation_from_axes(x: Vector, z: Vector) -> Array:
    """Return the rotation (3, 3) whose first and last columns are parallel to the perpendicular `x` and `z`."""
    (a, b, c), x_length, (d, e, f), z_length = x, math.hypot(*x), z, math.hypot(*z)
    x, z = (a / x_length, b / x_length, c / x_length), (d / z_length, e / z_length, f / z_length)
    return np.array((x, cross(z, x), z)).T
