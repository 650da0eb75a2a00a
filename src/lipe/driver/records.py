"""The monitor's outputs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from lipe.driver.glance_segmenter import Glance, Movement
from lipe.driver.road import Road
from lipe.geometry import Vector


class Event(NamedTuple):
    """The start of one alert."""

    time_s: float
    """When the alert was raised, on the clock of `Monitor.update`."""
    name: str
    """The kind of alert, such as "long_distraction" or "microsleep"."""
    zone: str
    """Name of the zone of the current glance."""
    movement: Movement | None
    """Whether the "head" or only the "eyes" left the road. None on the road or without a head pose."""


class Status(NamedTuple):
    """The driver's state after the latest frame."""

    zone: str
    """Name of the zone of the current glance."""
    on_road: bool
    """Whether that zone is of the kind "road"."""
    learning: bool
    """The road is unknown or ambiguous, so there are no zones and no distraction alerts."""
    alerts: tuple[str, ...]
    """Names of the active alerts, in order of increasing severity."""
    settled: bool = False
    """The road estimate has enough data to be precise."""
    perclos: float | None = None
    """Fraction of the last minute with the eyes closed, excluding blinks. None if under half was observed."""
    drowsiness: float | None = None
    """From 0 up; `drowsy` is raised at 1. None until the eyes were observed for half of `drowsy_window_s`."""


@dataclass(slots=True)
class FrameRecord:
    """The monitor's result for one frame, for offline analysis."""

    time_s: float = -math.inf
    has_face: bool = False
    eyes_visible: bool = False
    """The eyes gave a gaze or were seen to be closed."""
    gaze: Vector | None = None
    """Unit vector in the camera frame. None without a gaze from the eyes."""
    road: Road | None = None
    completed_glance: Glance | None = None
    """The glance whose end this frame confirmed. Consecutive glances are contiguous."""
    restart_count: int = 0
    """How often the road estimate has restarted because the camera or the driver moved."""
    is_road_confirmed: bool = False


class MonitorSummary(NamedTuple):
    """Totals since the first frame."""

    current_glance: Glance
    """A copy of the glance in progress."""
    provisional_road: Road | None
    """The road, or the best candidate while there is none."""
    road_dwell_s: float
    """Gaze time that supports `provisional_road`."""
    blink_count: int
    closure_count: int
    """Closures longer than a blink, excluding those in a yawn or laugh."""
    longest_closure_s: float
    total_closure_s: float
    """Time in those closures with the eyes seen to be closed."""
    eyelids_observed_s: float
    """Time with a known eye openness: the denominator of PERCLOS."""
