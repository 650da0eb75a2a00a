"""A driver's behavior over time. Angles are radians in the vehicle frame, which `mounts` defines."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lipe.errors import ConfigurationError
from lipe.geometry import Array, angles_from_vector, rotation_from_angles, vector_from_angles
from lipe.synthetic.trajectories import AngleTrajectory, PulseTrain
from lipe.synthetic.validation import validate_choice, validate_range

# A movement's duration: seconds, and seconds per degree. Saccades follow the main sequence.
SACCADE_TIMING, HEAD_TIMING = (0.021, 0.0022), (0.25, 0.005)
HEAD_DELAY_S = 0.03
# The head makes `HEAD_GAIN` of the pitch and the yaw that exceed `HEAD_DEAD_ZONE_DEG`.
HEAD_DEAD_ZONE_DEG, HEAD_GAIN = 12, (0.45, 0.7)
EYE_RANGE_DEG = ((-50, -45), (35, 45))  # Minimum and maximum pitch and yaw in the head
# Rise and fall times in seconds
LID_TIMING, HAND_TIMING, GLARE_TIMING = (0.08, 0.16), (0.35, 0.35), (0.1, 0.1)
HEAD_DROP_TIMING, YAWN_TIMING, LAUGH_TIMING = (1.0, 0.4), (0.8, 0.6), (0.3, 0.4)
SWAY_DEG, SWAY_HZ = 0.3, np.array([[0.11, 0.37], [0.07, 0.29], [0.13, 0.23]])
MAX_DURATION_S, MAX_EVENT_COUNT, MAX_SWAY = 24 * 3600, 100_000, 10
EYE_WEIGHTS = {"both": np.array([1, 1]), "left": np.array([1, 0]), "right": np.array([0, 1])}


@dataclass(frozen=True)
class Fixation:
    """A saccade at `at_s` to `pitch` and `yaw`. The head follows, unless its angles are given."""

    at_s: float
    pitch: float = 0.0
    yaw: float = 0.0
    head_pitch: float | None = None
    head_yaw: float | None = None


@dataclass(frozen=True)
class Closure:
    """The lids start to close at `at_s`, and stay at `openness` for `duration_s`. By default, a blink."""

    at_s: float
    duration_s: float = 0.04
    openness: float = 0.0
    eye: str = "both"  # Or "left" or "right" in the image, for a wink
    head_drop: float = 0.0  # Radians that the head pitches down, together with the eyes


@dataclass(frozen=True)
class HandPass:
    """A hand starts to rise at `at_s`, covers `eye` for `duration_s`, and is lowered again."""

    at_s: float
    duration_s: float = 0.3
    eye: str = "both"


@dataclass(frozen=True)
class Glare:
    """Glare of `opacity`, from 0 to 1, covers `eye` for `duration_s`."""

    at_s: float
    duration_s: float = 2.0
    eye: str = "both"
    opacity: float = 0.9


@dataclass(frozen=True)
class Yawn:
    """The jaw starts to open at `at_s`, and stays open for `duration_s` with the lids at `openness`."""

    at_s: float
    duration_s: float = 3.0
    openness: float = 0.6


@dataclass(frozen=True)
class Laugh:
    """The driver laughs with narrowed eyes for `duration_s`."""

    at_s: float
    duration_s: float = 2.0


type ScriptEvent = Fixation | Closure | HandPass | Glare | Yawn | Laugh


class DriverState(NamedTuple):
    """A script's values at one time. Arrays of shape (2,) are for the image's left and right eye."""

    head: Array  # Rotation (3, 3) in the vehicle frame
    eye_pitch: float  # In the head frame
    eye_yaw: float
    openness: Array  # (2,)
    hand: Array  # (2,): 0 is out of view, 1 is over that eye
    glare_opacity: Array  # (2,)
    yawn: float  # Intensity, 0 to 1
    laugh: float


class Script:
    """A timeline of events. The driver starts with open eyes, looking ahead or at a fixation at time 0.

    Args:
        duration_s: Length of the script in seconds.
        events: Events in any order; they may overlap.
        sway: Scale of the head's drift of about half a degree, from 0 to 10.

    Raises:
        ConfigurationError: If an argument or a field of an event is out of range.
    """

    def __init__(self, duration_s: float, events: Iterable[ScriptEvent] = (), sway: float = 1.0) -> None:
        self.duration_s, self.events, self.sway = duration_s, tuple(events), sway
        if not 0 < duration_s <= MAX_DURATION_S:
            raise ConfigurationError(
                f"duration_s must be above 0 and at most {MAX_DURATION_S}, got {duration_s}"
            )
        validate_range("the number of events", len(self.events), 0, MAX_EVENT_COUNT)
        validate_range("sway", sway, 0, MAX_SWAY)
        for event in self.events:
            _validate_event(event, duration_s)

        fixations = sorted(self._select_events(Fixation), key=lambda event: event.at_s)
        starts_s = np.array([fixation.at_s or -1.0 for fixation in fixations])
        self._gaze = AngleTrajectory(starts_s, [(each.pitch, each.yaw) for each in fixations], SACCADE_TIMING)
        self._head = AngleTrajectory(
            starts_s + HEAD_DELAY_S, [*map(_get_head_angles, fixations)], HEAD_TIMING
        )

        closures, yawns = self._select_events(Closure), self._select_events(Yawn)
        self._closure = PulseTrain(closures, LID_TIMING, lambda e: (1 - e.openness) * EYE_WEIGHTS[e.eye], 2)
        self._head_drop = PulseTrain(closures, HEAD_DROP_TIMING, lambda e: e.head_drop, rises_within=True)
        self._yawn = PulseTrain(yawns, YAWN_TIMING, lambda e: (1, 1 - e.openness), 2)
        self._laugh = PulseTrain(self._select_events(Laugh), LAUGH_TIMING, lambda e: 1)
        self._hand = PulseTrain(self._select_events(HandPass), HAND_TIMING, lambda e: EYE_WEIGHTS[e.eye], 2)
        self._glare = PulseTrain(
            self._select_events(Glare), GLARE_TIMING, lambda e: e.opacity * EYE_WEIGHTS[e.eye], 2
        )

    def get_state(self, time_s: float) -> DriverState:
        """Return the state at `time_s`. The eyes compensate for the head within `EYE_RANGE_DEG`."""
        sway = self.sway * np.radians(SWAY_DEG) * np.sin(2 * np.pi * SWAY_HZ * time_s).sum(axis=1)
        pitch, yaw, roll = np.append(self._head.evaluate(time_s), 0) + sway
        gaze = vector_from_angles(*self._gaze.evaluate(time_s)) @ rotation_from_angles(pitch, yaw, roll)
        eye_pitch, eye_yaw = np.clip(angles_from_vector(gaze), *np.radians(EYE_RANGE_DEG)).tolist()
        yawn, yawn_closure = self._yawn.evaluate(time_s)
        return DriverState(
            head=rotation_from_angles(pitch - self._head_drop.evaluate(time_s).item(), yaw, roll),
            eye_pitch=eye_pitch,
            eye_yaw=eye_yaw,
            openness=1 - np.maximum(self._closure.evaluate(time_s), yawn_closure),
            hand=self._hand.evaluate(time_s),
            glare_opacity=self._glare.evaluate(time_s),
            yawn=float(yawn),
            laugh=self._laugh.evaluate(time_s).item(),
        )

    def _select_events[T](self, event_type: type[T]) -> list[T]:
        return [event for event in self.events if isinstance(event, event_type)]


def _validate_event(event: ScriptEvent, duration_s: float) -> None:
    ranges = {
        "at_s": (0, duration_s),
        "duration_s": (0, MAX_DURATION_S),
        "openness": (0, 1),
        "opacity": (0, 1),
    }
    for name, value in vars(event).items():
        subject = f"{name} of the event at {event.at_s:g} s"
        if name == "eye":
            validate_choice(subject, value, EYE_WEIGHTS)
        elif name in ranges:
            validate_range(subject, value, *ranges[name])
        elif value is not None:
            validate_range(
                f"{subject}, in degrees,", math.degrees(value), 0 if name == "head_drop" else -90, 90
            )


def _get_head_angles(fixation: Fixation) -> tuple[float, float]:
    gaze = np.array([fixation.pitch, fixation.yaw])
    pitch, yaw = np.sign(gaze) * np.maximum(np.abs(gaze) - np.radians(HEAD_DEAD_ZONE_DEG), 0) * HEAD_GAIN
    return (
        pitch if fixation.head_pitch is None else fixation.head_pitch,
        yaw if fixation.head_yaw is None else fixation.head_yaw,
    )
