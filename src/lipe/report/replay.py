"""Replay of a whole drive through a `Monitor`, with the road known from the first frame."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lipe.driver.glance_segmenter import Glance
from lipe.driver.monitor import Monitor
from lipe.driver.records import Event
from lipe.driver.road import Road
from lipe.driver.rules import Rules
from lipe.driver.sample import MAX_SAMPLE_INTERVAL_S, TimedSamples
from lipe.errors import InputError
from lipe.geometry import Array
from lipe.report.corrections import SpanCursor
from lipe.report.spans import Span
from lipe.report.vehicle_angles import NO_GAZE, AngleCollector

LEVEL_INTERVAL_S = 1.0
MIN_PROVISIONAL_DWELL_S = 6.0
"""Minimum dwell for a provisional road. A shorter one may be a single glance at the lap."""


class Visibility(IntEnum):
    """What a frame shows."""

    NO_FACE = 0
    EYES_OCCLUDED = 1
    EYES_VISIBLE = 2


class LevelSample(NamedTuple):
    """The monitor's PERCLOS and drowsiness level at one time."""

    time_s: float
    perclos: float | None
    drowsiness: float | None


class FrameColumns(NamedTuple):
    """Measurements for the n intervals between n + 1 frames. An interval has the state of its first frame."""

    times: Array
    """(n + 1,) seconds."""
    visibility: Array
    """(n,) `Visibility` values. A gap in time is `NO_FACE`."""
    angles: Array
    """(n, 2) pitch and yaw in radians in the vehicle frame. NaN without a gaze from the eyes."""

    def select_range(self, start_s: float, end_s: float) -> FrameColumns:
        """Return a view of the intervals that overlap the range."""
        first = max(int(np.searchsorted(self.times, start_s, "right")) - 1, 0)
        last = int(np.searchsorted(self.times, end_s))
        return FrameColumns(
            self.times[first : last + 1], self.visibility[first:last], self.angles[first:last]
        )


@dataclass(frozen=True)
class Replay:
    """The outputs of one pass over a drive."""

    monitor: Monitor
    """In its final state."""
    events: list[Event]
    glances: list[Span]
    levels: list[LevelSample]
    """One every `LEVEL_INTERVAL_S`."""
    frames: FrameColumns


def find_initial_road(frames: TimedSamples, rules: str | Rules) -> tuple[Road | None, bool]:
    """Return the road at the start of the drive, estimated from later frames, and whether it is provisional."""
    monitor, road = Monitor(rules), None
    for frame in frames:
        monitor.update(*frame)
        record = monitor.record
        if record.restart_count:
            return road, False
        road = monitor.road
        if record.is_road_confirmed:
            return road, False
    summary = monitor.summarize()
    if road is None and summary.road_dwell_s >= MIN_PROVISIONAL_DWELL_S:
        return summary.provisional_road, True
    return road, False


def replay_drive(frames: TimedSamples, monitor: Monitor, changes: Sequence[Span] = ()) -> Replay:
    """Pass `frames` to `monitor`, with the zones of `changes` in place of the classified ones.

    Raises:
        InputError: If the frames span no time.
    """
    events: list[Event] = []
    glances: list[Span] = []
    levels: list[LevelSample] = []
    times, visibility, angles = array("d"), bytearray(), AngleCollector()
    cursor, next_level_s, road = SpanCursor(changes), -math.inf, None
    record = monitor.record
    for time_s, sample, speed_kmh in frames:
        if changes:
            events += monitor.update(time_s, sample, speed_kmh, zone=cursor.advance(time_s))
        else:  # A call without keywords is faster.
            events += monitor.update(time_s, sample, speed_kmh)
        times.append(time_s)
        visibility.append(record.has_face + record.eyes_visible)
        if record.road is not road:
            angles.set_road(road := record.road)
        angles.gazes += record.gaze or NO_GAZE
        if record.completed_glance:
            glances.append(_convert_glance(record.completed_glance))
        if time_s >= next_level_s:
            status, next_level_s = monitor.status, time_s + LEVEL_INTERVAL_S
            levels.append(LevelSample(time_s, status.perclos, status.drowsiness))
            angles.convert_gazes()
    if not times or times[0] == times[-1]:
        raise InputError("a report needs at least two frames at different times")
    glances.append(_convert_glance(monitor.summarize().current_glance))
    columns = FrameColumns(np.asarray(times), np.asarray(visibility)[:-1], angles.finish()[:-1])
    is_gap = np.diff(columns.times) > MAX_SAMPLE_INTERVAL_S
    columns.visibility[is_gap], columns.angles[is_gap] = Visibility.NO_FACE, math.nan
    return Replay(monitor, events, [glance for glance in glances if glance.duration_s > 0], levels, columns)


def _convert_glance(glance: Glance) -> Span:
    return Span(glance.start_s, glance.end_s, glance.zone, glance.movement)
