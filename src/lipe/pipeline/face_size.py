"""The size of the tracked face, and the warning that it is too small."""

import math
from statistics import median

from lipe.errors import WarningHandler
from lipe.face.landmarks import PUPILS
from lipe.results import Gaze

MIN_PUPIL_DISTANCE_PX = 30  # docs/mounting.md has the measurements
MAX_HEAD_YAW = math.radians(45)  # A larger rotation foreshortens the distance by over 30%.
WINDOW_LENGTH = 60


def measure_pupil_distance(gaze: Gaze) -> float:
    """Return the distance between the pupils in pixels."""
    return math.dist(gaze.landmarks[PUPILS[0]].tolist(), gaze.landmarks[PUPILS[1]].tolist())


class FaceSizeCheck:
    """Calls `on_warning` once, when the median pupil distance of `WINDOW_LENGTH` faces is below the minimum."""

    def __init__(self, on_warning: WarningHandler) -> None:
        self._on_warning = on_warning
        self._distances: list[float] = []
        self._has_checked = self._has_warned = False

    def add_gaze(self, gaze: Gaze | None) -> None:
        """Record the result of one frame."""
        if gaze is not None and not self._has_warned and abs(gaze.head.yaw) <= MAX_HEAD_YAW:
            self._distances.append(measure_pupil_distance(gaze))
            if len(self._distances) == WINDOW_LENGTH:
                self._check_window()

    def finish_source(self) -> None:
        """Check a source that ended before one window was full."""
        if self._distances and not self._has_checked:
            self._check_window()

    def _check_window(self) -> None:
        distance = median(self._distances)
        self._distances.clear()
        self._has_checked, self._has_warned = True, distance < MIN_PUPIL_DISTANCE_PX
        if self._has_warned:
            self._on_warning(
                f"the face is too small for reliable results: {int(distance)} px between the pupils, and at least "
                f"{MIN_PUPIL_DISTANCE_PX} are needed; use a higher resolution, a narrower lens or a closer camera"
            )
