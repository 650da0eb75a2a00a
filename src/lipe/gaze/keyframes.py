"""Scheduling of keyframes (State A), and interpolation of the gaze between them (State B)."""

import math
from typing import NamedTuple

import numpy as np

from lipe.errors import ConfigurationError
from lipe.face.eye_state import EyeState
from lipe.gaze.model import Angles
from lipe.lazy_logger import LazyLogger

logger = LazyLogger(__name__)

MAX_KEYFRAME_AGE_S = 0.25

# Changes since the last keyframe that force a new one.
MAX_COARSE_CHANGE = math.radians(6)
MAX_FULL_MESH_COARSE_CHANGE = math.radians(3.5)  # Beside a fit, the cost of a keyframe is negligible.
MAX_APERTURE_CHANGE = 0.02  # Eye distances; about 1 mm.

# The coarse estimate is noisy, so the weight of its change rises with its size and with the keyframe's age.
COARSE_NOISE_STD = math.radians(3)
BLEND_TIME_CONSTANT_S = 0.2


class Keyframe(NamedTuple):
    """A keyframe: the result of State A."""

    time_s: float
    fine: Angles
    coarse: Angles
    eyelid_apertures: list[float]
    error: float
    is_gaze_valid: bool
    max_coarse_change: float = MAX_COARSE_CHANGE

    def is_stale(self, coarse: Angles, eyelid_apertures: list[float], eyes: EyeState) -> bool:
        """Return whether `eyes` give a gaze, and have just opened or have moved too far for State B."""
        if eyes.is_gaze_valid and not self.is_gaze_valid:
            return True
        if eyes.is_gaze_valid and (change := math.dist(coarse, self.coarse)) > self.max_coarse_change:
            logger.debug("keyframe of %.3f s is stale: coarse gaze changed by %.3f rad", self.time_s, change)
            return True
        if (
            eyes.is_gaze_valid
            and (change := math.dist(eyelid_apertures, self.eyelid_apertures)) > MAX_APERTURE_CHANGE
        ):
            logger.debug("keyframe of %.3f s is stale: eyelids moved %.3f eye distances", self.time_s, change)
            return True
        return False

    def blend_gaze(self, coarse: Angles, time_s: float) -> Angles:
        """Return the fine estimate plus the weighted change from the keyframe's coarse estimate to `coarse`."""
        pitch, yaw = coarse[0] - self.coarse[0], coarse[1] - self.coarse[1]
        age_s = time_s - self.time_s
        variance_ratio = (pitch * pitch + yaw * yaw) / COARSE_NOISE_STD**2 + age_s / BLEND_TIME_CONSTANT_S
        weight = variance_ratio / (1 + variance_ratio)
        return self.fine[0] + weight * pitch, self.fine[1] + weight * yaw


class KeyframeScheduler:
    """Makes a keyframe due `period` frames, or over `MAX_KEYFRAME_AGE_S`, after the last one."""

    def __init__(self, period: int) -> None:
        if not isinstance(period, int | np.integer) or period < 1:
            raise ConfigurationError(f"period must be a positive integer number of frames, got {period!r}")
        self._period = int(period)
        self.reset()

    @property
    def is_due(self) -> bool:
        return self._age_frames >= self._period or self._age_s > MAX_KEYFRAME_AGE_S

    def reset(self) -> None:
        self.record_keyframe(-math.inf)

    def record_keyframe(self, time_s: float) -> None:
        self._keyframe_time_s, self._age_frames, self._age_s = time_s, 0, 0.0

    def advance_frame(self, time_s: float) -> None:
        self._age_frames += 1
        self._age_s = time_s - self._keyframe_time_s
