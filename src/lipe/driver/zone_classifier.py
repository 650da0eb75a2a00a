"""The zone of each frame, including frames in a bend and frames without a gaze."""

import math
from collections import deque

from lipe.driver.road import Road
from lipe.driver.road_estimator import RoadEstimator, RoadPhase
from lipe.driver.rules import Rules
from lipe.driver.sample import Head
from lipe.driver.zones import ELSEWHERE, HYSTERESIS_DEG, LAYOUTS, TURNED_AWAY, UNKNOWN, Zone, ZoneMap
from lipe.geometry import Vector

BEND_YAW_HYSTERESIS_DEG, BEND_PITCH_HYSTERESIS_DEG = 3.0, 2.0
BEND_RECOVERY_RATE = 10.0
"""Seconds in a bend that one second straight ahead cancels."""
MAX_MIRROR_CHECK_S = 1.5
"""A longer look at a mirror above a provisional road may be a look at the true road."""
TURNED_AWAY_THRESHOLD = math.radians(20)
"""A face lost at this head deviation has rotated out of the tracker's range."""
HEAD_HISTORY_INTERVAL_S, HEAD_HISTORY_LENGTH = 0.25, 4
DEPARTURE_ROTATION, DEPARTURE_SHIFT_RATIO = math.radians(6), 0.08
"""A face lost after its deviation or relative position changed this much within the history is leaving."""
MIRROR_DROPOUT_S = 0.7
"""The start of a loss during a driving-related glance is not counted, since it may be a dropout."""


class ZoneClassifier:
    """Assigns a zone to a frame, given the zone of the current glance."""

    def __init__(self, rules: Rules, zones: tuple[Zone, ...], estimator: RoadEstimator) -> None:
        self.angles: tuple[float, float] | None = None
        """Pitch and yaw in radians in the vehicle frame, of the latest classified direction."""
        self.is_ambiguous = False
        """The gaze may be on the true road, above a provisional one."""
        self.is_idle = False
        """Another direction in a road zone would change only `angles`."""
        self._rules, self._zone_map, self._estimator = rules, ZoneMap(zones), estimator
        self.road_zone = next(zone for zone in zones if zone.kind == "road")
        self.center_radius = math.sin(math.radians(self._zone_map.get_clear_radius_deg(self.road_zone)))
        """During a glance at `road_zone`, a vector this close to the road's unit vector is in that zone."""
        self._bend_zone_names = _get_bend_zone_names(zones, self.road_zone) if rules.bend_s else set()
        self._bend_s = 0.0
        self._is_bend_right = self._is_in_bend = False
        self._upward_s = self._off_road_s = 0.0
        self._last_zone, self._last_gaze_s = UNKNOWN, -math.inf
        self._last_head: Head | None = None
        self._head_history: deque[Head] = deque(maxlen=HEAD_HISTORY_LENGTH)
        self._next_history_s = -math.inf

    def record_head(self, time_s: float, head: Head | None) -> None:
        """Record the head pose of a frame with a face."""
        self._last_head = head
        if head is not None and time_s >= self._next_history_s:
            self._head_history.append(head)
            self._next_history_s = time_s + HEAD_HISTORY_INTERVAL_S

    def forget_last_frame(self) -> None:
        """After data loss, stop inferring the zone from earlier frames."""
        self._last_zone, self._last_head, self.angles = UNKNOWN, None, None
        self.is_idle = False
        self._head_history.clear()

    def classify_gaze(self, time_s: float, step_s: float, gaze: Vector, road: Road, current: Zone) -> Zone:
        """Return the zone of a direction in the camera frame."""
        pitch, yaw = self.angles = road.get_vehicle_angles(gaze)
        pitch_deg, yaw_deg = math.degrees(pitch), math.degrees(yaw)
        zone = self._zone_map.find_zone(pitch_deg, yaw_deg, current)
        self.is_idle = zone.kind == "road" and not self._bend_s
        if zone.kind == "road":
            self.is_ambiguous, self._is_in_bend, self._upward_s = False, False, 0.0
            if self._bend_s:
                self._bend_s = max(self._bend_s - BEND_RECOVERY_RATE * step_s, 0)
        elif self._update_bend(step_s, zone, pitch_deg, yaw_deg):
            zone = self.road_zone
        elif self._update_ambiguity(step_s, zone, pitch, yaw):
            zone = UNKNOWN
        self._last_zone, self._last_gaze_s = zone, time_s
        return zone

    def classify_loss(self, time_s: float, road: Road) -> Zone:
        """Return the zone of a frame without a direction, from the last frames with one."""
        if self._last_zone.kind == "driving":
            return TURNED_AWAY if time_s - self._last_gaze_s > MIRROR_DROPOUT_S else UNKNOWN
        return TURNED_AWAY if self._last_zone.off_road or self._was_head_leaving(road) else UNKNOWN

    def _was_head_leaving(self, road: Road) -> bool:
        head = self._last_head
        if head is None:
            return False
        earlier = self._head_history[0] if self._head_history else head
        deviation = road.get_head_deviation(head) or 0.0
        return (
            deviation > TURNED_AWAY_THRESHOLD
            or deviation - (road.get_head_deviation(earlier) or 0.0) > DEPARTURE_ROTATION
            or math.dist(head.position, earlier.position) > DEPARTURE_SHIFT_RATIO * math.hypot(*head.position)
        )

    def _update_bend(self, step_s: float, zone: Zone, pitch_deg: float, yaw_deg: float) -> bool:
        """Return whether this is a level look through the windscreen that has not exceeded `bend_s`."""
        rules, was_in_bend = self._rules, 1.0 if self._is_in_bend else 0.0
        # A long glance must come back past the limit by the same margin, or its drift would end it.
        self._off_road_s = self._off_road_s + step_s if self._last_zone.off_road else 0.0
        is_glance = self._off_road_s > MAX_MIRROR_CHECK_S
        yaw_margin = BEND_YAW_HYSTERESIS_DEG * (was_in_bend or -is_glance)
        self._is_in_bend = (
            abs(pitch_deg) <= rules.bend_pitch_deg + was_in_bend * BEND_PITCH_HYSTERESIS_DEG
            and abs(yaw_deg) <= rules.bend_yaw_deg + yaw_margin
            and zone.name in self._bend_zone_names
        )
        if not self._is_in_bend:
            return False
        if self._is_bend_right != (yaw_deg > 0):
            self._is_bend_right, self._bend_s = yaw_deg > 0, 0.0
        limit_s = rules.bend_s or 0.0
        self._bend_s = min(self._bend_s + step_s, limit_s)
        return self._bend_s < limit_s

    def _update_ambiguity(self, step_s: float, zone: Zone, pitch: float, yaw: float) -> bool:
        if self._estimator.phase is not RoadPhase.PROVISIONAL:
            self.is_ambiguous = False
            return False
        margin = 2 * math.radians(HYSTERESIS_DEG) if self.is_ambiguous else 0.0
        could_be_road = self._estimator.could_be_road(pitch + margin, yaw)
        self._upward_s += step_s if could_be_road else 0.0
        self.is_ambiguous = could_be_road and (zone.kind == "away" or self._upward_s > MAX_MIRROR_CHECK_S)
        return self.is_ambiguous


def _get_bend_zone_names(zones: tuple[Zone, ...], road_zone: Zone) -> set[str]:
    """Return the zones that a bend overrides: unmodified built-in ones, unless the road zone was narrowed."""
    left, right = LAYOUTS["left"][0].yaw_deg
    if road_zone.yaw_deg[0] > left or road_zone.yaw_deg[1] < right:
        return set()
    built_in = {ELSEWHERE, *LAYOUTS["left"], *LAYOUTS["right"]}
    return {zone.name for zone in (*zones, ELSEWHERE) if zone in built_in}
