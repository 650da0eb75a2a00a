"""Segmentation of the per-frame zones into glances."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from lipe.driver.sample import TIME_TOLERANCE_S
from lipe.driver.zones import TURNED_AWAY, UNKNOWN, Zone

type Movement = Literal["head", "eyes"]
MIN_GLANCE_S = 0.1
"""Minimum fixation duration. A shorter change of zone is an outlier."""
HEAD_MOVEMENT_THRESHOLD = math.radians(10)
"""Head deviation that separates Euro NCAP's "owl" (head) from its "lizard" (eyes) movement."""


@dataclass(slots=True)
class Glance:
    """An interval with the gaze in one zone."""

    zone: Zone
    start_s: float
    end_s: float
    head_frame_count: int = 0
    """Off-road frames with a head deviation of at least `HEAD_MOVEMENT_THRESHOLD`."""
    eye_frame_count: int = 0
    """Off-road frames with a smaller head deviation."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def movement(self) -> Movement | None:
        """What moved the gaze off the road. None on the road or without a head pose."""
        if self.zone == TURNED_AWAY or self.head_frame_count > self.eye_frame_count:
            return "head"
        return "eyes" if self.eye_frame_count else None


class GlanceSegmenter:
    """Accepts a change of zone after `MIN_GLANCE_S`, and backdates it to its first frame."""

    def __init__(self, on_completed: Callable[[Glance], None]) -> None:
        self.current = Glance(UNKNOWN, math.nan, math.nan)
        self._on_completed = on_completed
        self._is_first_frame, self._is_change_pending = True, False

    def update(self, time_s: float, zone: Zone, head_deviation: float | None) -> float:
        """Add a frame, and return the seconds added to the current glance (0 while a change is pending)."""
        glance = self.current
        if self._is_first_frame:
            glance = self.current = Glance(zone, time_s, time_s)
            self._is_first_frame = False
        if zone.name == glance.zone.name:
            self._is_change_pending = False
        elif not self._is_change_pending:
            self._is_change_pending, head_deviation = True, None
        elif time_s - glance.end_s < MIN_GLANCE_S - TIME_TOLERANCE_S:
            return 0.0
        else:
            self._on_completed(glance)
            self._is_change_pending = False
            glance = self.current = Glance(zone, glance.end_s, glance.end_s)
        if head_deviation is not None:
            if head_deviation >= HEAD_MOVEMENT_THRESHOLD:
                glance.head_frame_count += 1
            else:
                glance.eye_frame_count += 1
        elapsed_s, glance.end_s = time_s - glance.end_s, time_s
        return elapsed_s

    def add_data_loss(self, end_s: float) -> None:
        """End the current glance at its last frame, and continue in the zone `unknown` until `end_s`."""
        if self.current.zone != UNKNOWN:
            self._on_completed(self.current)
            self.current = Glance(UNKNOWN, self.current.end_s, end_s)
        self.current.end_s, self._is_change_pending = end_s, False
