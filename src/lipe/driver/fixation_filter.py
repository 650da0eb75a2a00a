"""Noise reduction that does not delay saccades."""

import math

from lipe.geometry import Vector

TIME_CONSTANT_S = 0.4
MAX_STEADY_WEIGHT = 0.3
"""Limits the weight of one sample at low frame rates."""
SACCADE_THRESHOLD = 2.0
"""In units of the mean distance between consecutive samples: about 3.5 standard deviations."""
MAX_SACCADE_THRESHOLD = math.radians(16)
NOISE_WEIGHT = 0.05
MIN_NOISE = math.radians(0.5)


class FixationFilter:
    """Averages the gaze within a fixation, and restarts at a jump that exceeds the measured noise."""

    def __init__(self) -> None:
        self.mean: Vector = (0.0, 0.0, 0.0)
        """The latest result of `update`."""
        self._previous = self.mean
        self._sample_count = 0.0  # Arithmetic that mixes integers and floats is slower.
        self._noise = 0.0

    def update(self, step_s: float, gaze: Vector) -> Vector:
        """Add a unit vector, and return the mean of its fixation (of nearly unit length)."""
        threshold = SACCADE_THRESHOLD * self._noise
        distance, limit = math.dist(gaze, self._previous), threshold + MIN_NOISE
        self._noise += NOISE_WEIGHT * ((distance if distance < limit else limit) - self._noise)
        self._previous = gaze
        jump = math.dist(gaze, self.mean)
        if jump >= threshold or jump >= MAX_SACCADE_THRESHOLD:
            self.mean, self._sample_count = gaze, 1.0
            return gaze
        self._sample_count += 1.0
        weight = step_s / TIME_CONSTANT_S
        if weight > MAX_STEADY_WEIGHT:
            weight = MAX_STEADY_WEIGHT
        if weight * self._sample_count < 1.0:
            weight = 1.0 / self._sample_count
        (x, y, z), (new_x, new_y, new_z) = self.mean, gaze
        self.mean = x + weight * (new_x - x), y + weight * (new_y - y), z + weight * (new_z - z)
        return self.mean
