"""Test-time augmentation for single images: averaging with the horizontal flip reduces landmark noise."""

import math
from typing import NamedTuple

import numpy as np

from lipe.face.eye_state import EyeState
from lipe.gaze.expected_error import ErrorWeights
from lipe.gaze.model import Angles
from lipe.gaze.normalization import NormalizedFace
from lipe.geometry import Array, angles_from_vector


class ImageEstimate(NamedTuple):
    """The State A estimate for one image, before calibration."""

    face: NormalizedFace
    patches: Array
    angles: Angles
    error: float
    eyes: EyeState

    def average_with_flip(self, flipped: ImageEstimate, weights: ErrorWeights) -> ImageEstimate:
        """Average the gaze with that of `flipped`, the estimate for the flipped image, and update the error."""
        direction = np.multiply(flipped.face.to_camera(*flipped.angles), (-1, 1, 1))
        flipped_angles = np.array(angles_from_vector(self.face.rotation.T @ direction))
        mean_error = (self.error + flipped.error) / 2
        error = weights.combine_flip_errors(mean_error, math.dist(self.angles, flipped_angles))
        pitch, yaw = ((flipped_angles + self.angles) / 2).tolist()
        return self._replace(angles=(pitch, yaw), error=error)
