"""The driver monitor: one sample in, alerts out."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lipe.driver.alerts import AlertInput, AlertPolicy
from lipe.driver.drowsiness import DrowsinessEstimator
from lipe.driver.eye_closure import EyeClosureDetector
from lipe.driver.fixation_filter import FixationFilter
from lipe.driver.glance_segmenter import Glance, GlanceSegmenter
from lipe.driver.records import Event, FrameRecord, MonitorSummary, Status
from lipe.driver.road import Road
from lipe.driver.road_estimator import RoadEstimator, RoadPhase
from lipe.driver.rules import DEFAULT_PRESET, Rules, get_preset
from lipe.driver.sample import (
    MAX_SAMPLE_INTERVAL_S,
    TIME_TOLERANCE_S,
    Face,
    Head,
    Measurement,
    validate_sample,
)
from lipe.driver.yawn_detector import YawnDetector
from lipe.driver.zone_classifier import TURNED_AWAY_THRESHOLD, ZoneClassifier
from lipe.driver.zones import EYES_SHUT, TURNED_AWAY, UNKNOWN, Zone, get_center_angles, resolve_zones
from lipe.errors import ConfigurationError, InputError
from lipe.geometry import Vector
from lipe.vectors import get_direction

MIN_LEARNING_SPEED_KMH = 5.0
"""Below this speed, the gaze is not used to estimate the road."""
MAX_GAZE_ERROR = math.radians(12)
"""A gaze with a larger expected error, as in a profile view, is replaced by a turned head's direction."""
MAX_PAUSE_S = 3.0
"""A gap between samples pauses the timers. A longer gap than this resets them."""
MIN_FREEZE_S = 0.5
"""A shorter run of frozen samples only pauses the timers."""
FREEZE_DETECTION_S = 2.0
"""The tracker reports a frozen camera this long after the first repeated frame."""


class Monitor:
    """Raises alerts for one driver during one drive.

    Args:
        rules: A preset ("euro-ncap", "addw" or "attend") or a `Rules`.
        zones: The driver's side of the vehicle ("left" or "right"), or a list of `Zone`.
        road: The `road` of an earlier drive. If None, distraction alerts start once it is estimated.

    Raises:
        ConfigurationError: If an argument is invalid.
    """

    def __init__(
        self,
        rules: str | Rules = DEFAULT_PRESET,
        zones: str | Sequence[Zone] = "left",
        road: Road | None = None,
    ) -> None:
        if not isinstance(rules, str | Rules):
            raise ConfigurationError(
                f"rules must be a preset name or a lipe.Rules, got {type(rules).__name__}"
            )
        if not isinstance(road, Road | None):
            raise ConfigurationError(f"road must be a lipe.Road or None, got {type(road).__name__}")
        self.rules = get_preset(rules) if isinstance(rules, str) else rules
        self.zones = resolve_zones(zones)
        self.record = FrameRecord(road=road, is_road_confirmed=road is not None)
        """The result of the latest `update`, for offline analysis. The next `update` overwrites its fields."""
        self._road_estimator = RoadEstimator(road)
        self._filter = FixationFilter()
        self._classifier = ZoneClassifier(self.rules, self.zones, self._road_estimator)
        self._glances = GlanceSegmenter(self._record_glance)
        self._eyes = EyeClosureDetector(self.rules)
        self._mouth = YawnDetector(self.rules)
        self._drowsiness = DrowsinessEstimator(self.rules)
        self._alerts = AlertPolicy(self.rules, self.zones)
        self._eyes_visible_s = -math.inf
        self._has_seen_head = False
        self._frozen_s: float | None = None
        self._can_skip = False
        """The classifier, the glances and the alerts have nothing to do for a gaze within `center_radius`."""

    @property
    def road(self) -> Road | None:
        """The current road estimate, which the next drive's monitor can start from."""
        return self._road_estimator.road

    @property
    def status(self) -> Status:
        """The driver's state after the latest `update`."""
        zone, estimator = self._glances.current.zone, self._road_estimator
        is_learning = estimator.road is None or (self._classifier.is_ambiguous and zone == UNKNOWN)
        return Status(
            zone.name,
            zone.kind == "road",
            is_learning,
            self._alerts.active,
            not is_learning and estimator.dwell_s >= estimator.settings.settled_dwell_s,
            self._drowsiness.perclos,
            self._drowsiness.level,
        )

    def summarize(self) -> MonitorSummary:
        """Return the totals since the first frame."""
        totals = self._eyes.totals
        return MonitorSummary(
            current_glance=replace(self._glances.current),
            provisional_road=self._road_estimator.provisional_road,
            road_dwell_s=self._road_estimator.dwell_s,
            blink_count=totals.blink_count,
            closure_count=totals.closure_count,
            longest_closure_s=totals.longest_closure_s,
            total_closure_s=totals.closure_s,
            eyelids_observed_s=totals.observed_s,
        )

    def update(
        self,
        time_s: float,
        gaze: Face | None,
        speed_kmh: float | None = None,
        *,
        zone: Zone | None = None,
    ) -> list[Event]:
        """Process the next frame, and return the alerts that it raises.

        Args:
            time_s: The frame's time in seconds. It must not decrease.
            gaze: The tracker's result, or None if there is no face or no frame.
            speed_kmh: Vehicle speed. If None, NaN or negative, it is unknown and all alerts are enabled.
            zone: Replaces the frame's zone, for replaying a corrected drive.

        Raises:
            InputError: If an argument is invalid. The monitor's state is then unchanged.
        """
        record = self.record
        try:
            step_s = time_s - record.time_s
            if speed_kmh is None or not speed_kmh >= 0.0:
                speed_kmh = math.inf
        except TypeError:
            raise InputError(
                "update takes time_s, a lipe.Gaze or lipe.Sample, and speed_kmh: time_s and speed_kmh must "
                f"be numbers, got {type(time_s).__name__} and {type(speed_kmh).__name__}"
            ) from None
        if not (step_s >= 0.0 and time_s < math.inf):
            previous = f" after {record.time_s}" if record.time_s > -math.inf else ""
            raise InputError(f"time_s must be finite and must not decrease, got {time_s}{previous}")
        measurement = gaze if type(gaze) is Measurement else validate_sample(gaze)

        eyes, mouth, drowsiness = self._eyes, self._mouth, self._drowsiness
        head = measurement.head
        record.time_s, record.has_face, record.completed_glance = time_s, measurement.has_face, None
        if step_s > MAX_SAMPLE_INTERVAL_S:
            self._skip_gap(time_s, step_s)
            step_s = 0.0
        if head is not None:
            self._has_seen_head, self._frozen_s = True, None
        else:
            self._update_freeze(step_s, measurement)
        mouth.update(step_s, measurement.mouth_openness)
        eyes.update(step_s if self._frozen_s is None else 0.0, measurement, mouth)
        if measurement.has_face and self._frozen_s is None:
            self._classifier.record_head(time_s, head)
        if time_s >= drowsiness.next_update_s:
            drowsiness.update(time_s, eyes.totals, mouth.yawn_count)

        direction = measurement.vector
        if direction is not None and not eyes.is_closed:
            record.gaze, record.eyes_visible, self._eyes_visible_s = direction, True, time_s
        else:
            record.gaze = direction = None
            record.eyes_visible = eyes.is_closed
            if eyes.is_closed:
                self._eyes_visible_s = time_s
        if direction is None or eyes.duration_s or measurement.error > MAX_GAZE_ERROR:
            if isinstance(result := self._replace_gaze(measurement), Zone):
                return self._raise_alerts(step_s, head, speed_kmh, result, zone)
            direction = result
        direction = self._filter.update(step_s, direction)
        if time_s >= self._road_estimator.next_sample_s and speed_kmh >= MIN_LEARNING_SPEED_KMH:
            self._update_road(direction, head)

        road = record.road
        if road is None:
            return self._raise_alerts(step_s, head, speed_kmh, UNKNOWN, zone)
        if (
            self._can_skip
            and math.dist(direction, road.forward) < self._classifier.center_radius
            and not (zone or mouth.is_yawning or drowsiness.is_drowsy)
        ):  # Most frames: the glance at the road continues, and no rule can change its state.
            self._glances.current.end_s, self._classifier.angles = time_s, None
            self._alerts.deferred_s += step_s
            return []
        measured_zone = self._classifier.classify_gaze(
            time_s, step_s, direction, road, self._glances.current.zone
        )
        return self._raise_alerts(step_s, head, speed_kmh, measured_zone, zone)

    def _replace_gaze(self, measurement: Measurement) -> Vector | Zone:
        """For a frame in a closure, or with a missing or inaccurate gaze, return a direction, or else the zone."""
        time_s, gaze, road, head = self.record.time_s, self.record.gaze, self.record.road, measurement.head
        if gaze is None or self._eyes.duration_s:
            self._can_skip = False
        if self._frozen_s is not None:
            return UNKNOWN
        if self._eyes.duration_s >= self.rules.blink_s - TIME_TOLERANCE_S:
            return EYES_SHUT
        if gaze is None and measurement.has_face and time_s - self._eyes_visible_s < self.rules.blink_s:
            return self._glances.current.zone  # A blink is part of the glance that it interrupts.
        if head is not None and (
            gaze is None or (measurement.error > MAX_GAZE_ERROR and _is_turned_away(head, road))
        ):
            gaze = road.infer_gaze(head) if road else get_direction(head.pitch, head.yaw)
        return gaze or (self._classifier.classify_loss(time_s, road) if road else UNKNOWN)

    def _update_road(self, direction: Vector, head: Head | None) -> None:
        record, estimator = self.record, self._road_estimator
        estimator.update(record.time_s, direction, head)
        if estimator.road is not record.road:
            record.road, record.restart_count = estimator.road, estimator.restart_count
            record.is_road_confirmed = estimator.phase is RoadPhase.CONFIRMED

    def _get_angles(self) -> tuple[float, float] | None:
        """Return the vehicle angles of the latest direction, even if the classifier skipped it."""
        angles, road = self._classifier.angles, self.record.road
        if angles is None and road and self._classifier.is_idle:
            return road.get_vehicle_angles(self._filter.mean)
        return angles

    def _raise_alerts(
        self, step_s: float, head: Head | None, speed_kmh: float, measured_zone: Zone, given_zone: Zone | None
    ) -> list[Event]:
        """Add the frame to the glances and the alert timers. `given_zone` replaces `measured_zone`."""
        record, alerts, zone = self.record, self._alerts, given_zone or measured_zone
        head_deviation = record.road.get_head_deviation(head) if zone.off_road and record.road else None
        zone_s = self._glances.update(record.time_s, zone, head_deviation)
        glance, closure_s = self._glances.current, self._eyes.unexcused_s
        is_yawning, is_drowsy = self._mouth.is_yawning, self._drowsiness.is_drowsy
        if (
            alerts.is_idle
            and glance.zone.kind == "road"
            and record.eyes_visible
            and not (closure_s >= alerts.min_closure_s or is_yawning or is_drowsy)
        ):
            alerts.deferred_s += zone_s
            self._can_skip = zone is glance.zone is self._classifier.road_zone and self._classifier.is_idle
            return []
        self._can_skip = False
        angles = get_center_angles(given_zone) if given_zone else self._get_angles()
        frame = AlertInput(
            record.time_s,
            step_s,
            speed_kmh,
            glance.zone,
            zone_s,
            None if glance.zone.name == TURNED_AWAY.name else angles,
            closure_s,
            record.eyes_visible,
            is_yawning,
            is_drowsy,
        )
        return [
            Event(record.time_s, name, glance.zone.name, glance.movement) for name in alerts.update(frame)
        ]

    def _record_glance(self, glance: Glance) -> None:
        self.record.completed_glance = glance

    def _skip_gap(self, time_s: float, gap_s: float) -> None:
        """Record the interval before `time_s` as data loss."""
        if gap_s == math.inf:  # The first frame.
            return
        self._can_skip = False
        self._glances.add_data_loss(time_s)
        self._alerts.add_data_loss(gap_s)
        if gap_s > MAX_PAUSE_S:
            self._reset_timers()

    def _update_freeze(self, step_s: float, measurement: Measurement) -> None:
        """Time the frames without a head pose that have only a face: that is how a frozen camera is reported."""
        is_empty = measurement.has_face and measurement.vector is None and math.isnan(measurement.openness)
        if not (is_empty and self._has_seen_head):
            self._frozen_s = None
            return
        previous_s = self._frozen_s
        self._frozen_s = 0.0 if previous_s is None else previous_s + step_s
        if (previous_s or 0.0) < MIN_FREEZE_S <= self._frozen_s:
            self._alerts.add_data_loss(FREEZE_DETECTION_S)
            self._reset_timers()

    def _reset_timers(self) -> None:
        self._alerts.reset_distraction()
        self._mouth.reset()
        self._eyes.end_closure()
        self._classifier.forget_last_frame()
        self._eyes_visible_s = -math.inf


def _is_turned_away(head: Head, road: Road | None) -> bool:
    return road is not None and (road.get_head_deviation(head) or 0) > TURNED_AWAY_THRESHOLD
