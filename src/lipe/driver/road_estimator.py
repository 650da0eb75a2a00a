"""Online estimation of the road direction from gaze clusters.

Dwell time alone cannot tell the road from a phone, so two more cues are used. Displays are lower than the
road. And a driver makes checks from the road: brief glances, such as at a mirror, that return to it.
"""

import logging
import math
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter

from lipe.driver.road import Road
from lipe.driver.sample import MAX_SAMPLE_INTERVAL_S, TIME_TOLERANCE_S, Head, HeadSample
from lipe.geometry import Vector
from lipe.results import HeadPose
from lipe.vectors import get_angles, get_direction, is_within_angle, normalize_vector, rotate_vector

logger = logging.getLogger(__name__)


class RoadPhase(Enum):
    SEARCHING = auto()
    """No cluster has enough dwell, so there is no road."""
    PROVISIONAL = auto()
    """The road is the dominant cluster, which may still be a display."""
    CONFIRMED = auto()
    """The road was given, or the driver has made checks from it."""


@dataclass(frozen=True, slots=True)
class RoadSettings:
    """The estimator's parameters. Angles are in radians, and dwell is gaze time in seconds."""

    sample_interval_s: float = 0.2
    review_interval_s: float = 1.0
    decay_time_constant_s: float = 180.0
    """Dwell and checks decay with this time constant."""
    mean_window_s: float = 45.0
    """A cluster's mean covers about this much dwell, so that it follows the tracker's drift."""
    min_cluster_dwell_s: float = 0.1
    cluster_radius: float = math.radians(10)
    view_radius: float = math.radians(15)
    """Directions this close are the same view, such as two lanes."""
    max_eye_eccentricity: float = math.radians(28)
    eccentric_weight: float = 0.1
    """Weight of a sample whose gaze is over `max_eye_eccentricity` from the head's direction."""

    usable_dwell_s: float = 9.0
    settled_dwell_s: float = 30.0
    check_range_s: tuple[float, float] = (0.3, 2.0)
    """Minimum and maximum duration of a check."""
    confirmation_dwell_s: float = 15.0
    min_check_weight: float = 1.2
    """Evidence that a cluster is the road. A check weighs 1 and decays."""
    upward_check_weight: float = 0.25
    """An upward check may be a look from a display to the road, so it weighs less."""

    height_margin: float = math.radians(6)
    """A direction this far above another is higher."""
    max_display_yaw: float = math.radians(60)
    """A display is within this yaw of the road."""
    height_advantage: float = 4.0
    """Factor on the dwell of a higher cluster when it is compared with a provisional road."""
    abandonment_s: float = 30.0
    """A confirmed road can be replaced after this long with almost no gaze."""
    absence_recovery_rate: float = 10.0
    """Seconds of absence that one second on the road cancels."""

    pose_shift_ratio: float = 0.12
    """Head displacement, relative to its distance, that means a moved camera or driver: 7 cm at 60 cm."""
    pose_shift_dwell_s: float = 2.0
    """Shorter than the distraction thresholds, so that a moved camera raises no alert."""


@dataclass(slots=True)
class GazeCluster:
    """The weighted mean gaze and head pose of nearby samples."""

    gaze: Vector
    head: Head | None = None
    dwell_s: float = 0.0
    check_weight: float = 0.0

    def add_sample(
        self, gaze: Vector, head: Head | None, weight_s: float, window_s: float = math.inf
    ) -> None:
        self.dwell_s += weight_s
        fraction = weight_s / (self.dwell_s if self.dwell_s < window_s else window_s)
        self.gaze = normalize_vector(_lerp(self.gaze, gaze, fraction)) or gaze
        if head is None or (mean := self.head) is None:
            self.head = self.head or head
            return
        self.head = HeadSample(
            mean.pitch + fraction * (head.pitch - mean.pitch),
            mean.yaw + fraction * (head.yaw - mean.yaw),
            mean.roll + fraction * math.remainder(head.roll - mean.roll, math.tau),
            _lerp(mean.position, head.position, fraction),
        )

    def to_road(self) -> Road:
        head = self.head
        pose = None if head is None else HeadPose(head.pitch, head.yaw, head.roll, head.position)
        return Road(*get_angles(self.gaze), pose)


class CheckDetector:
    """Credits a cluster with each brief excursion that returns to it without visiting the road."""

    def __init__(self, settings: RoadSettings) -> None:
        self._settings = settings
        self._origin: GazeCluster | None = None
        self._excursion: GazeCluster | None = None
        self._has_visited_road = False

    def update(self, gaze: Vector, cluster: GazeCluster, is_road: bool, step_s: float) -> None:
        settings, origin, excursion = self._settings, self._origin, self._excursion
        min_s, max_s = settings.check_range_s
        if origin is None or (excursion and excursion.dwell_s > max_s):
            self._origin, self._excursion, self._has_visited_road = cluster, None, False
        elif cluster is not origin and not is_within_angle(gaze, origin.gaze, settings.view_radius):
            self._excursion = excursion or GazeCluster(gaze)
            self._excursion.add_sample(gaze, None, step_s)
            self._has_visited_road |= is_road
        else:
            if excursion and excursion.dwell_s >= min_s and not self._has_visited_road:
                is_upward = origin.to_road().get_vehicle_angles(excursion.gaze)[0] > settings.height_margin
                origin.check_weight += settings.upward_check_weight if is_upward else 1.0
            self._excursion, self._has_visited_road = None, False
            if cluster.dwell_s > origin.dwell_s:
                self._origin = cluster


class RoadEstimator:
    """Tracks the road through a drive. `road` is None in the phase `SEARCHING`."""

    def __init__(self, road: Road | None = None, settings: RoadSettings | None = None) -> None:
        self.settings = settings = settings or RoadSettings()
        self.road = road
        self.phase = RoadPhase.CONFIRMED if road else RoadPhase.SEARCHING
        self.restart_count = 0
        """How often the estimate has restarted because the camera or the driver moved."""
        self.next_sample_s = -math.inf
        """`update` ignores earlier samples."""
        # The first cluster is the road, or the best candidate.
        self._clusters = [GazeCluster(road.forward, road.head, 2 * settings.settled_dwell_s)] if road else []
        self._checks = CheckDetector(settings)
        self._shifted: GazeCluster | None = None
        self._previous_s = -math.inf
        self._unreviewed_s = self._absence_s = 0.0

    @property
    def dwell_s(self) -> float:
        """The dwell of the road, or of the best candidate."""
        return self._clusters[0].dwell_s if self._clusters else 0.0

    @property
    def provisional_road(self) -> Road | None:
        """The road, or the best candidate."""
        return self.road or (self._clusters[0].to_road() if self._clusters else None)

    def could_be_road(self, pitch: float, yaw: float) -> bool:
        """Return whether the true road may be at these vehicle angles, if the estimate is a display."""
        settings = self.settings
        is_above = pitch > settings.height_margin and abs(yaw) < settings.max_display_yaw
        return is_above and self.phase is RoadPhase.PROVISIONAL

    def update(self, time_s: float, gaze: Vector, head: Head | None) -> None:
        """Add a gaze direction and head pose in the camera frame."""
        if time_s < self.next_sample_s:
            return
        settings, step_s = self.settings, time_s - self._previous_s
        if step_s > MAX_SAMPLE_INTERVAL_S:
            step_s = settings.sample_interval_s
        self._previous_s = time_s
        self.next_sample_s = time_s + settings.sample_interval_s - TIME_TOLERANCE_S
        gaze = normalize_vector(gaze) or gaze
        expected = self._predict_shifted_road(gaze, head)
        if (expected or self._shifted) and self._follow_pose_shift(time_s, expected, head, step_s):
            return

        cluster = self._find_cluster(gaze)
        is_road = self.road is not None and cluster is self._clusters[0]
        if not is_road:
            self._absence_s = min(self._absence_s + step_s, 2 * settings.abandonment_s)
        elif self._absence_s:
            self._absence_s = max(self._absence_s - settings.absence_recovery_rate * step_s, 0.0)
        self._checks.update(gaze, cluster, is_road, step_s)
        # Outliers of a long stare nearby would otherwise drag the road towards it.
        if not (is_road and self._absence_s):
            is_eccentric = head is not None and not is_within_angle(
                gaze, get_direction(head.pitch, head.yaw), settings.max_eye_eccentricity
            )
            weight_s = step_s * settings.eccentric_weight if is_eccentric else step_s
            cluster.add_sample(gaze, head, weight_s, settings.mean_window_s)
        self._unreviewed_s += step_s
        if self._unreviewed_s >= settings.review_interval_s - TIME_TOLERANCE_S:
            self._review_clusters(time_s, head)

    def _find_cluster(self, gaze: Vector) -> GazeCluster:
        min_cosine, (x, y, z) = math.cos(self.settings.cluster_radius), gaze
        for cluster in self._clusters:
            center = cluster.gaze
            if x * center[0] + y * center[1] + z * center[2] > min_cosine:
                return cluster
        self._clusters.append(GazeCluster(gaze))
        return self._clusters[-1]

    def _review_clusters(self, time_s: float, head: Head | None) -> None:
        """Decay the clusters, select the road and advance the phase."""
        settings = self.settings
        decay, self._unreviewed_s = math.exp(-self._unreviewed_s / settings.decay_time_constant_s), 0.0
        for cluster in self._clusters:
            cluster.dwell_s *= decay
            cluster.check_weight *= decay
        selected, *others = self._clusters
        others = [cluster for cluster in others if cluster.dwell_s > settings.min_cluster_dwell_s]
        others.sort(key=attrgetter("dwell_s"), reverse=True)
        self._clusters = [selected, *others]
        if self.road is None:
            self._merge_dominant_view()
            if self.dwell_s < settings.usable_dwell_s:
                return
            self._set_phase(time_s, RoadPhase.PROVISIONAL)
        else:
            for index, cluster in enumerate(others, 1):
                if cluster.dwell_s < settings.usable_dwell_s:
                    break
                if reason := self._get_replacement_reason(cluster, self.road, head):
                    logger.debug("road replaced at %.1f s: %s", time_s, reason)
                    self._clusters.insert(0, self._clusters.pop(index))
                    self._absence_s = 0.0
                    break
        self.road = self._clusters[0].to_road()
        if self.phase is RoadPhase.PROVISIONAL and self._can_confirm(self.road):
            self._set_phase(time_s, RoadPhase.CONFIRMED)

    def _set_phase(self, time_s: float, phase: RoadPhase) -> None:
        logger.debug("road is %s at %.1f s, with %.0f s of dwell", phase.name.lower(), time_s, self.dwell_s)
        self.phase, self._absence_s = phase, 0.0

    def _merge_dominant_view(self) -> None:
        dominant, *others = sorted(self._clusters, key=lambda cluster: -cluster.dwell_s)
        self._clusters = [dominant]
        for cluster in others:
            if cluster.dwell_s and is_within_angle(cluster.gaze, dominant.gaze, self.settings.view_radius):
                dominant.add_sample(cluster.gaze, cluster.head, cluster.dwell_s)
                dominant.check_weight += cluster.check_weight
            else:
                self._clusters.append(cluster)

    def _can_confirm(self, road: Road) -> bool:
        settings, (cluster, *others) = self.settings, self._clusters
        if (
            cluster.dwell_s < settings.confirmation_dwell_s
            or cluster.check_weight < settings.min_check_weight
        ):
            return False
        higher_dwell_s = max(
            (other.dwell_s for other in others if self._is_higher_view(other, road)), default=0.0
        )
        return 2 * settings.height_advantage * higher_dwell_s < cluster.dwell_s

    def _is_higher_view(self, cluster: GazeCluster, road: Road) -> bool:
        is_distinct = not is_within_angle(cluster.gaze, road.forward, self.settings.view_radius)
        return is_distinct and self.could_be_road(*road.get_vehicle_angles(cluster.gaze))

    def _get_replacement_reason(self, cluster: GazeCluster, road: Road, head: Head | None) -> str | None:
        """Return why `cluster` should replace the road, or None."""
        settings = self.settings
        height = road.get_vehicle_angles(cluster.gaze)[0]
        is_higher, is_lower = height > settings.height_margin, height < -settings.height_margin
        has_checks = cluster.check_weight >= settings.min_check_weight
        if self.phase is RoadPhase.PROVISIONAL:
            if (
                self._is_higher_view(cluster, road)
                and settings.height_advantage * cluster.dwell_s > self.dwell_s
            ):
                return "a higher cluster has comparable dwell"
            if cluster.dwell_s > self.dwell_s and (has_checks or not is_lower):
                return "another cluster has more dwell"
        if self._absence_s < settings.abandonment_s:
            return None
        if self._is_head_in_place(road, head):  # The camera has not moved, so the road is not far lower.
            is_plausible = is_higher or is_within_angle(cluster.gaze, road.forward, settings.view_radius)
            if not (is_plausible and has_checks):
                return None
        elif not has_checks and (is_lower or cluster.dwell_s < 2 * settings.abandonment_s):
            return None
        return "the driver no longer looks at it"

    def _is_head_in_place(self, road: Road, head: Head | None) -> bool:
        """Return whether the head is known to be at the position that it had on the road."""
        if head is None or road.head is None:
            return False
        displacement = math.dist(head.position, road.head.position)
        return displacement < self.settings.pose_shift_ratio * math.hypot(*head.position)

    def _follow_pose_shift(
        self, time_s: float, expected: Vector | None, head: Head | None, step_s: float
    ) -> bool:
        """Restart once a displaced head keeps looking at the `expected` road. Return whether this one does."""
        if expected is None:
            if self._shifted:
                self._shifted.dwell_s -= step_s / 2
                self._shifted = self._shifted if self._shifted.dwell_s > 0 else None
            return False
        shifted = self._shifted = self._shifted or GazeCluster(expected)
        shifted.add_sample(expected, head, step_s)
        if shifted.dwell_s >= self.settings.pose_shift_dwell_s - TIME_TOLERANCE_S:
            logger.debug("road restarted at %.1f s: the camera or the driver moved", time_s)
            shifted.dwell_s = self.settings.usable_dwell_s
            self._clusters, self.road, self._shifted = [shifted], shifted.to_road(), None
            self._checks, self._absence_s = CheckDetector(self.settings), 0.0
            self.restart_count += 1
        return True

    def _predict_shifted_road(self, gaze: Vector, head: Head | None) -> Vector | None:
        """If the head is displaced, return the road hypothesis that `gaze` supports.

        A new driver or posture leaves the road unchanged. A camera rotation rotates the road as it rotates
        the head's position. Leaning towards a phone fits neither: the gaze then moves with the head, and
        after a camera rotation it moves the opposite way.
        """
        road = self.road
        if road is None or road.head is None or head is None or self._is_head_in_place(road, head):
            return None
        start, end = normalize_vector(road.head.position), normalize_vector(head.position)
        if start is None or end is None:
            return None
        hypotheses = road.forward, rotate_vector(road.forward, start, end)
        nearest = min(hypotheses, key=lambda hypothesis: math.dist(hypothesis, gaze))
        return nearest if is_within_angle(gaze, nearest, self.settings.cluster_radius) else None


def _lerp(start: Vector, end: Vector, fraction: float) -> Vector:
    x, y, z = start
    return x + fraction * (end[0] - x), y + fraction * (end[1] - y), z + fraction * (end[2] - z)
