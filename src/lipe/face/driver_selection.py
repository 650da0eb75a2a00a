"""Decides which face is the driver's, from positions and sizes alone. `docs/driver-selection.md` gives the rules."""

import enum
import math
from collections import deque
from dataclasses import dataclass

from lipe.face.rotated_rect import RotatedRect
from lipe.lazy_logger import LazyLogger
from lipe.vectors import lerp

logger = LazyLogger(__name__)

# Two faces match inside an ellipse with these semi-axes: a distance in face widths, and a size ratio.
MAX_MATCH_DISTANCE, MAX_MATCH_SIZE_RATIO = 1.1, 1.8
MEAN_ROI_TIME_CONSTANT_S = 30.0
MAX_STEP_S = 1.0  # A longer gap between fits does not count as tracked time.
PASSENGER_HISTORY_LENGTH = 16

# Thresholds on another face's size, relative to the driver's.
TAKEOVER_RATIO = 1.15
RIVAL_TAKEOVER_RATIO = 1.4  # For a rival: a face that has had a similar size.
REPLACEMENT_RATIO = 0.9  # For an unknown face while the driver is lost, and for the previous driver.
SIMILAR_SIZE_RATIO = 0.8
RIVAL_OBSERVATION_COUNT = 3

CHALLENGE_DURATION_S = 0.95  # A challenger must qualify for this long to become the driver.
CHALLENGE_TIMEOUT_S = 1.2  # A challenge ends if it is not renewed within this time.
PROBATION_S = 6.0  # Until a new driver has been tracked this long, losing them restores the previous driver.
# A track shorter than `MIN_TRACK_DURATION_S` is forgotten after it has been lost for the timeout.
MIN_TRACK_DURATION_S, SHORT_TRACK_TIMEOUT_S = 4.0, 2.0


class SelectionState(enum.Enum):
    SEARCHING = enum.auto()
    """No driver is known, so any face is accepted."""
    TRACKING = enum.auto()
    LOST = enum.auto()
    """The driver is out of view."""


@dataclass
class TrackRecord:
    """Where one face has been, and for how long."""

    last_roi: RotatedRect
    mean_roi: RotatedRect
    last_seen_s: float
    duration_s: float = 0.0

    def add_observation(self, roi: RotatedRect, time_s: float) -> None:
        step_s = min(time_s - self.last_seen_s, MAX_STEP_S)
        self.duration_s += step_s
        if step_s > 0:
            weight = step_s / min(self.duration_s, MEAN_ROI_TIME_CONSTANT_S)
            x, y, width, height = lerp(self.mean_roi[:4], roi[:4], weight)
            self.mean_roi = RotatedRect(x, y, width, height, roi.angle)
        self.last_roi, self.last_seen_s = roi, time_s

    def get_match_cost(self, roi: RotatedRect) -> float:
        return min(get_match_cost(self.last_roi, roi), get_match_cost(self.mean_roi, roi))


class DriverSelector:
    """The driver's track, and the other faces that compete with it."""

    def __init__(self) -> None:
        self._has_warned = False
        self.reset()

    def reset(self) -> None:
        """Forget all faces."""
        self.state = SelectionState.SEARCHING
        self.driver: TrackRecord | None = None
        self.challenger: TrackRecord | None = None
        self._previous_driver: TrackRecord | None = None
        self._passengers: deque[RotatedRect] = deque(maxlen=PASSENGER_HISTORY_LENGTH)
        self._rival: RotatedRect | None = None
        self._similar_size_count = 0

    def matches_driver(self, roi: RotatedRect) -> bool:
        """Return whether `roi` continues the driver's track: it matches it, and no passenger matches better."""
        if self.driver is None:
            return True
        cost = self.driver.get_match_cost(roi)
        return cost <= 1 and cost <= self._get_passenger_cost(roi)

    def can_challenge(self, roi: RotatedRect) -> bool:
        """Return whether the face at `roi`, which is not the driver's, qualifies to replace the driver."""
        driver = self.driver
        if driver is None:
            return False
        is_lost = self.state is SelectionState.LOST
        size_ratio = roi.width / (driver.mean_roi if is_lost else driver.last_roi).width
        is_lost_on_probation = is_lost and driver.duration_s < PROBATION_S
        if self._is_previous_driver(roi) and (size_ratio >= REPLACEMENT_RATIO or is_lost_on_probation):
            return True
        if self._is_rival(roi):
            return size_ratio >= RIVAL_TAKEOVER_RATIO
        is_replacement = is_lost and self._get_passenger_cost(roi) > 1
        return size_ratio >= (REPLACEMENT_RATIO if is_replacement else TAKEOVER_RATIO)

    def needs_measurement(self, roi: RotatedRect) -> bool:
        """Return whether a face as large as `roi` could be a challenger or a new rival."""
        return self.can_challenge(roi) or (self._has_similar_size(roi) and not self._is_rival(roi))

    def record_driver(self, roi: RotatedRect, time_s: float) -> None:
        """Extend the driver's track with `roi`, or start it."""
        if self.state is not SelectionState.TRACKING:
            logger.debug("%.3f s: track acquired at %s", time_s, roi)
        self.state, self.driver = SelectionState.TRACKING, self.driver or TrackRecord(roi, roi, time_s)
        self.driver.add_observation(roi, time_s)

    def record_loss(self) -> None:
        self.state = SelectionState.LOST

    def record_passenger(self, roi: RotatedRect) -> None:
        """Remember a face that is in view together with the driver's."""
        if self.state is SelectionState.TRACKING:
            self._passengers.append(roi)

    def record_other_face(self, roi: RotatedRect, time_s: float) -> bool:
        """Process a measured face that is not the driver's. Return True if it has become the driver."""
        if not self.can_challenge(roi):
            self.record_passenger(roi)
            if self._has_similar_size(roi):
                self._record_similar_face(roi)
            return False
        self.challenger = challenger = self.challenger or TrackRecord(roi, roi, time_s)
        if challenger.get_match_cost(roi) > 1:
            return False
        challenger.add_observation(roi, time_s)
        if challenger.duration_s < CHALLENGE_DURATION_S:
            return False
        self._replace_driver(challenger)
        return True

    def expire_records(self, time_s: float) -> None:
        """End a challenge that was not renewed, and forget a short track that stays lost."""
        if self.challenger and time_s - self.challenger.last_seen_s > CHALLENGE_TIMEOUT_S:
            self.challenger = None
        if self.state is SelectionState.LOST and self.driver:
            duration_s = max(record.duration_s for record in (self.driver, self._previous_driver) if record)
            if duration_s < MIN_TRACK_DURATION_S and time_s - self.driver.last_seen_s > SHORT_TRACK_TIMEOUT_S:
                logger.debug("%.3f s: forgetting a track of %.1f s", time_s, duration_s)
                self.reset()

    def _replace_driver(self, challenger: TrackRecord) -> None:
        assert self.driver is not None
        driver, previous, roi = self.driver, self._previous_driver, challenger.last_roi
        logger.debug(
            "%.3f s: the face at %s replaces the driver at %s", challenger.last_seen_s, roi, driver.last_roi
        )
        others = [other for other in self._passengers if get_match_cost(other, roi) > 1]
        self._passengers = deque(others, PASSENGER_HISTORY_LENGTH)
        self.record_passenger(driver.last_roi)
        if self._is_previous_driver(roi):
            self.driver, self._previous_driver = previous, None
        elif get_match_cost(driver.mean_roi, roi) >= min(get_match_cost(driver.mean_roi, driver.last_roi), 1):
            self.driver = challenger
            if previous is None or driver.duration_s >= min(previous.duration_s, PROBATION_S):
                self._previous_driver = driver
        # Otherwise the track had drifted to another face, and the challenger resumes it.
        self.challenger = None
        self.record_driver(roi, challenger.last_seen_s)

    def _record_similar_face(self, roi: RotatedRect) -> None:
        self._similar_size_count += 1
        if self._similar_size_count < RIVAL_OBSERVATION_COUNT:
            return
        self._rival, self._similar_size_count = roi, 0
        if not self._has_warned and self.driver:
            self._has_warned = True
            logger.warning(
                "two faces have a similar size: tracking the one at %s, and not the one at %s; "
                "to choose, set the driver parameter to left, right or a region",
                self.driver.last_roi,
                roi,
                extra={"parameter": "driver"},
            )

    def _has_similar_size(self, roi: RotatedRect) -> bool:
        is_tracking = self.state is SelectionState.TRACKING
        return (
            is_tracking
            and self.driver is not None
            and roi.width >= SIMILAR_SIZE_RATIO * self.driver.last_roi.width
        )

    def _is_previous_driver(self, roi: RotatedRect) -> bool:
        """Return whether `roi` matches the previous driver, who was tracked for longer than the present one."""
        driver, previous = self.driver, self._previous_driver
        if driver is None or previous is None:
            return False
        return previous.duration_s > driver.duration_s and previous.get_match_cost(roi) <= 1

    def _is_rival(self, roi: RotatedRect) -> bool:
        return self._rival is not None and get_match_cost(self._rival, roi) <= 1

    def _get_passenger_cost(self, roi: RotatedRect) -> float:
        return min((get_match_cost(other, roi) for other in self._passengers), default=math.inf)


def get_match_cost(reference: RotatedRect, roi: RotatedRect) -> float:
    """Return the difference in position and size between two faces: 0 if equal, at most 1 for a match."""
    return math.hypot(
        reference.get_relative_distance(roi) / MAX_MATCH_DISTANCE,
        math.log(roi.width / reference.width, MAX_MATCH_SIZE_RATIO),
    )
