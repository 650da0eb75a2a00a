"""Gaze angles in the vehicle frame, computed by column."""

import math
from array import array

import numpy as np

from lipe.driver.road import Road
from lipe.geometry import Array, angles_from_vector

NO_GAZE, NO_AXES = (math.nan,) * 3, (math.nan,) * 9
MAX_PENDING_VALUE_COUNT = 1 << 12


class AngleCollector:
    """Computes `Road.get_vehicle_angles` for many frames at once, each with the road of its time."""

    def __init__(self) -> None:
        self.gazes: list[float] = []
        """The caller appends the 3 components of each frame's gaze, or `NO_GAZE`."""
        self._angles = array("f")
        self._axes: list[tuple[float, ...]] = [NO_AXES]
        self._start_indices = [0]

    def set_road(self, road: Road | None) -> None:
        """Use `road` for the following frames."""
        self._axes.append(road.axes if road else NO_AXES)
        self._start_indices.append(len(self.gazes) // 3)

    def convert_gazes(self, min_value_count: int = MAX_PENDING_VALUE_COUNT) -> None:
        """Convert and clear `gazes` if it has `min_value_count` values. Regular calls bound its memory."""
        if len(self.gazes) < min_value_count:
            return
        gazes = np.fromiter(self.gazes, float).reshape(-1, 3)
        axes = np.repeat(self._axes, np.diff(self._start_indices, append=len(gazes)), axis=0)
        # The opposites of the right, up and forward axes follow the camera frame's convention for angles.
        vectors = -np.einsum("nij,nj->ni", axes.reshape(-1, 3, 3), gazes)
        self._angles.frombytes(np.column_stack(angles_from_vector(vectors)).astype(np.float32).tobytes())
        self.gazes, self._axes, self._start_indices = [], self._axes[-1:], [0]

    def finish(self) -> Array:
        """Return the pitch and yaw of each frame as (n, 2) radians. NaN without a gaze or a road."""
        self.convert_gazes(1)
        return np.asarray(self._angles).reshape(-1, 2)
