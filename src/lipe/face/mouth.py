"""Mouth openness from the 3D landmarks."""

import math

import numpy as np

from lipe.face import landmarks
from lipe.geometry import Array

# The product of these weights and the landmarks gives the vectors between the lips and between the eyes.
MOUTH_WEIGHTS = np.zeros((2, landmarks.LANDMARK_COUNT), np.float32)
MOUTH_WEIGHTS[0, landmarks.INNER_LIP_CENTERS] = -1, 1
MOUTH_WEIGHTS[1, landmarks.EYE_CORNERS] = [[-0.5], [0.5]]


def measure_mouth_openness(points: Array) -> float:
    """Return the gap between the inner lips of `points` (478, 3) in eye distances, limited to 1.

    Both distances include depth, so head rotation does not foreshorten them.
    """
    return get_mouth_openness(*MOUTH_WEIGHTS.dot(points).tolist())


def get_mouth_openness(lips: list[float], eyes: list[float]) -> float:
    """Return the same from the two vectors that `MOUTH_WEIGHTS` gives."""
    return min(math.hypot(*lips) / math.hypot(*eyes), 1.0)
