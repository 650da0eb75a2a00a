"""False alerts and detection delays of the monitor on simulated drives. No images are involved.

    python benchmarks/simulated_drives.py [--drives 150] [--minutes 30] [--first-seed 1000]

Each seed draws a driver, a camera position, a frame rate and the tracker's noise. A drive has lane scanning,
mirror checks, bends, junctions, stops, blinks, speech and dropouts, and scripted distractions and closures.
"""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lipe import HeadPose, Monitor, Sample
from lipe.geometry import Array, rotation_from_angles, vector_from_angles

FRAME_RATES = (5, 7.5, 10, 15, 25, 30)
# Pitch and yaw in degrees, for a driver on the left.
CHECK_TARGETS = ((13, 32), (13, 32), (-9, -43), (-7, 60), (-19, 0), (-19, 0), (-24, 32))
DISTRACTION_TARGETS = ((-42, 4), (-33, -10), (-24, 32), (-15, 28), (0, -65), (-2, 55))
DEADLINES_S = {"long_distraction": 4.0, "microsleep": 1.5}
FOLLOW_UP_ALERTS = {"long_distraction": {"unresponsive"}, "microsleep": {"sleep"}}
DRIFT_TIME_CONSTANT_S = 300.0
OUTLIER_RATE = 0.005
DROPOUT_INTERVAL_S = 120.0


class Episode(NamedTuple):
    """A scripted behavior, and the alert that it must raise."""

    alert: str
    start_s: float
    end_s: float


class DriveScript:
    """What a driver does: a list of fixations, and the scripted episodes among them."""

    def __init__(self, rng: np.random.Generator, duration_s: float) -> None:
        self.fixations: list[tuple[float, float, float, float]] = []
        """Start time, pitch and yaw in degrees, and speed in km/h."""
        self.episodes: list[Episode] = []
        self.time_s, self._rng, self._speed_kmh = 0.0, rng, 50.0
        self._add_cruise(40)
        actions = self._add_bend, self._add_junction, self._add_stop, self._add_distraction, self._add_closure
        while self.time_s < duration_s:
            actions[rng.choice(len(actions), p=(0.4, 0.15, 0.1, 0.175, 0.175))]()
            self._speed_kmh = rng.uniform(30, 120)
            self._add_cruise(rng.uniform(20, 50))

    def _add_fixation(self, target: tuple[float, float], duration_s: float, scatter_deg: float = 1.5) -> None:
        self.fixations.append((self.time_s, *(target + self._rng.normal(0, scatter_deg, 2)), self._speed_kmh))
        self.time_s += duration_s

    def _add_scanning(self, duration_s: float) -> None:
        end_s = self.time_s + duration_s
        while self.time_s < end_s:
            self._add_fixation((0, self._rng.normal(0, 5)), self._rng.uniform(0.3, 1.2))

    def _add_cruise(self, duration_s: float) -> None:
        rng, end_s = self._rng, self.time_s + duration_s
        while self.time_s < end_s:
            self._add_scanning(rng.uniform(2, 10))
            self._add_fixation(rng.choice(CHECK_TARGETS), rng.uniform(0.5, 1.4))
        self._add_scanning(4)

    def _add_bend(self) -> None:
        rng = self._rng
        yaw, end_s = rng.choice((-1, 1)) * rng.uniform(10, 30), self.time_s + rng.uniform(4, 10)
        while self.time_s < end_s:
            self._add_fixation((0, yaw), min(rng.uniform(0.4, 1), end_s - self.time_s), scatter_deg=1)

    def _add_junction(self) -> None:
        rng = self._rng
        side = rng.choice((-1, 1))
        for speed_kmh in (28, 17, 10, 5, 12):  # The first look to the side starts while still braking.
            self._speed_kmh, side = speed_kmh, -side
            self._add_fixation(
                (0, side * rng.uniform(40, 75)), rng.uniform(0.8, 1.5 if speed_kmh > 15 else 3)
            )
            self._add_scanning(0.3)

    def _add_stop(self) -> None:
        rng, self._speed_kmh = self._rng, 0.0
        for _ in range(rng.integers(3, 12)):
            self._add_fixation((rng.uniform(-45, 15), rng.uniform(-70, 70)), rng.uniform(1, 8))
        self._add_scanning(2)

    def _add_distraction(self) -> None:
        start_s = self.time_s
        self._add_fixation(self._rng.choice(DISTRACTION_TARGETS), self._rng.uniform(4, 5.5))
        self.episodes.append(Episode("long_distraction", start_s, self.time_s))

    def _add_closure(self) -> None:
        start_s = self.time_s
        self._add_fixation((0, 0), self._rng.uniform(1.4, 2.5))
        self.episodes.append(Episode("microsleep", start_s, self.time_s))


def simulate_tracker(
    script: DriveScript, rng: np.random.Generator, fps: float
) -> Iterator[tuple[float, Sample | None, float]]:
    """Yield the arguments of `Monitor.update` as a noisy tracker on a random mount would give them."""
    times = np.arange(0, script.time_s, 1 / fps)
    starts, *columns = np.array(script.fixations).T
    *angles, speeds = (column[np.searchsorted(starts, times, "right") - 1] for column in columns)
    true_deg = np.array(angles)
    camera = rotation_from_angles(*np.radians(rng.uniform((-25, -35, -10), (20, 35, 10))))

    # The noise is per axis. The drift's root mean square is over both axes.
    gaze_deg = true_deg + rng.normal(0, rng.uniform(3, 5), true_deg.shape)
    gaze_deg += _simulate_drift(rng, times, rng.uniform(3, 5) / math.sqrt(2), 2)
    gaze_deg += rng.normal(0, 25, true_deg.shape) * (rng.random(len(times)) < OUTLIER_RATE)
    vectors = vector_from_angles(*np.radians(gaze_deg)) @ camera.T
    head_deg = rng.uniform(0.3, 0.7) * true_deg + rng.normal(0, 1, true_deg.shape)
    head_deg += _simulate_drift(rng, times, 2, 2)
    positions = np.array([[0.02], [-0.03], [0.65]]) + _simulate_drift(rng, times, 0.015, 3)
    positions += rng.normal(0, 0.003, positions.shape)

    blink_starts = np.cumsum(0.8 + rng.exponential(3.2, int(script.time_s)))
    blink_durations = np.minimum(rng.uniform(0.12, 0.25) * rng.lognormal(0, 0.25, len(blink_starts)), 0.45)
    is_closed = _mark_intervals(times, blink_starts, blink_durations)
    is_asleep = np.zeros(len(times), bool)
    for episode in script.episodes:
        if episode.alert == "microsleep":
            is_asleep |= (episode.start_s <= times) & (times < episode.end_s)
    is_closed = (is_closed | is_asleep) ^ (rng.random(len(times)) < OUTLIER_RATE)
    lowering = np.clip(1 + true_deg[0] / 100, 0.55, 1)  # The eyelids follow a downward gaze.
    openness = np.where(is_closed, 0.05, rng.uniform(0.55, 0.95) * lowering) + rng.normal(0, 0.03, len(times))
    vectors[is_closed] = np.nan
    is_talking = (np.sin(times / 20) > 0.5) & ~is_asleep
    mouth_openness = is_talking * rng.uniform(0, 0.3, len(times))
    dropout_starts = np.cumsum(rng.exponential(DROPOUT_INTERVAL_S, int(script.time_s / 30)))
    dropout_durations = np.minimum(rng.lognormal(math.log(0.5), 0.8, len(dropout_starts)), 2.0)
    is_lost = _mark_intervals(times, dropout_starts, dropout_durations)

    arrays = times, is_lost, vectors, _to_camera_angles(camera, head_deg), positions.T
    arrays += np.clip(openness, 0, 1), mouth_openness, speeds
    for time_s, lost, vector, angles, position, eye, mouth, speed_kmh in zip(
        *(array.tolist() for array in arrays), strict=True
    ):
        head = HeadPose(*angles, tuple(position))
        yield time_s, None if lost else Sample(vector, head, (eye, eye), mouth_openness=mouth), speed_kmh


def _simulate_drift(rng: np.random.Generator, times: Array, deviation: float, axis_count: int) -> Array:
    """Return (axis_count, len(times)) values of an Ornstein-Uhlenbeck process."""
    decay = math.exp(-1 / DRIFT_TIME_CONSTANT_S)
    values = [rng.normal(0, deviation, axis_count)]
    for step in rng.normal(0, deviation * math.sqrt(1 - decay**2), (int(times[-1]) + 1, axis_count)):
        values.append(decay * values[-1] + step)
    return np.array([np.interp(times, np.arange(len(values)), axis) for axis in np.array(values).T])


def _mark_intervals(times: Array, starts: Array, durations: Array) -> Array:
    """Return whether each time is within the interval that started last before it."""
    ends = np.concatenate([[-np.inf], starts + durations])
    return times < ends[np.searchsorted(starts, times, "right")]


def _to_camera_angles(camera: Array, head_deg: Array) -> Array:
    """Return (n, 3) head pitch, yaw and roll in the camera frame for (2, n) angles in the vehicle frame."""
    pitch, yaw = np.radians(head_deg)
    x, y, z = camera @ -vector_from_angles(pitch, yaw).T
    right = camera @ vector_from_angles(0 * yaw, yaw - np.pi / 2).T
    down = camera @ vector_from_angles(pitch - np.pi / 2, yaw).T
    return np.column_stack([np.arctan2(y, np.hypot(x, z)), np.arctan2(x, z), np.arctan2(right[1], down[1])])


@dataclass
class Score:
    duration_s: float = 0.0
    delays_s: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By alert, from each episode's start; infinite if it was missed."""
    false_alerts: Counter[str] = field(default_factory=Counter)

    def count_timely(self, alert: str) -> int:
        return sum(delay_s <= DEADLINES_S[alert] for delay_s in self.delays_s[alert])


def score_drive(seed: int, duration_s: float, score: Score) -> None:
    """Simulate one drive and add its results to `score`. Print each false, late or missed alert."""
    rng, fps, monitor = np.random.default_rng(seed), FRAME_RATES[seed % len(FRAME_RATES)], Monitor()
    script = DriveScript(rng, duration_s)
    events = [event for frame in simulate_tracker(script, rng, fps) for event in monitor.update(*frame)]
    score.duration_s += script.time_s
    for alert, start_s, end_s in script.episodes:
        during = [event for event in events if start_s <= event.time_s <= end_s + 1]
        first = next((event for event in during if event.name == alert), None)
        explained = [first, *(event for event in during if event.name in FOLLOW_UP_ALERTS[alert])]
        events = [event for event in events if event not in explained]
        score.delays_s[alert].append(delay_s := first.time_s - start_s if first else math.inf)
        if delay_s > DEADLINES_S[alert]:
            print(f"seed {seed}, {fps} fps: {alert} from {start_s:.1f} s has a delay of {delay_s:.1f} s")
    for event in events:
        print(f"seed {seed}, {fps} fps: false {event.name} at {event.time_s:.1f} s in {event.zone}")
        score.false_alerts[event.name] += 1


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--drives", type=int, default=150)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--first-seed", type=int, default=1000, help="seeds below 1000 are for tuning")
    args, score = parser.parse_args(), Score()
    for seed in range(args.first_seed, args.first_seed + args.drives):
        score_drive(seed, 60 * args.minutes, score)
    print(f"false alerts in {score.duration_s / 3600:.1f} h: {score.false_alerts.total()}")
    for alert, delays_s in sorted(score.delays_s.items()):
        print(
            f"{alert} within {DEADLINES_S[alert]} s: {score.count_timely(alert)} of {len(delays_s)}, "
            f"median delay {np.median(delays_s):.2f} s"
        )


if __name__ == "__main__":
    main()
