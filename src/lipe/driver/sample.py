"""The monitor's input for one frame."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from lipe.errors import InputError
from lipe.geometry import Vector
from lipe.results import Gaze, HeadPose
from lipe.vectors import normalize_vector

TIME_TOLERANCE_S = 0.002
"""Tolerance when a duration is compared with a threshold: containers round timestamps to 1 ms."""
MAX_SAMPLE_INTERVAL_S = 1.1
"""A longer interval between two samples is data loss."""


class Sample(NamedTuple):
    """One face as measured by another tracker. Every field is optional; `lipe.Gaze` has the same fields."""

    vector: Vector | None = None
    """Gaze direction in the camera frame, of any length. None or NaN if there is no gaze."""
    head: HeadPose | None = None
    """Head pose in the camera frame."""
    openness: tuple[float, float] | None = None
    """Each eye, from 0 (closed) to 1 (open). NaN for an occluded eye."""
    error: float | None = math.nan
    """Expected gaze error in radians."""
    mouth_openness: float | None = math.nan
    """Gap between the inner lips in eye distances, from 0 (closed) to 1."""


class HeadSample(Struct, gc=False):
    """The fields of `HeadPose`. A `Struct` is created ten times faster than a frozen dataclass."""

    pitch: float
    yaw: float
    roll: float
    position: Vector


type Head = HeadPose | HeadSample


class Measurement(Struct, gc=False):
    """A validated `Sample` or `Gaze`. An unknown gaze or head is None, and an unknown number is NaN."""

    vector: Vector | None = None
    """Of unit length."""
    head: Head | None = None
    openness: float = math.nan
    """Of the wider eye: a wink is not a closure."""
    error: float = math.nan
    mouth_openness: float = math.nan
    has_face: bool = True


NO_FACE = Measurement(has_face=False)

type Face = Gaze | Sample | Measurement
type TimedSamples = Iterable[tuple[float, Face | None, float | None]]
"""The arguments of `Monitor.update` for each frame: `time_s`, `gaze` and `speed_kmh`."""


def validate_sample(sample: object) -> Measurement:
    """Convert a `Face` or None. A gaze or head that is not finite becomes unknown.

    Raises:
        InputError: If `sample` or one of its fields has the wrong type.
    """
    if sample is None:
        return NO_FACE
    if isinstance(sample, Measurement):
        return sample
    if not isinstance(sample, (Sample, Gaze)):
        raise InputError(f"gaze must be a lipe.Gaze, a lipe.Sample or None, got {type(sample).__name__}")
    vector, head, error, mouth_openness = sample.vector, sample.head, sample.error, sample.mouth_openness
    try:
        if head is not None:
            x, y, z = head.position
            if not math.isfinite(head.pitch + head.yaw + head.roll + x + y + z):
                head = None
        left, right = (math.nan, math.nan) if sample.openness is None else sample.openness
        return Measurement(
            normalize_vector(vector),
            head,
            float(right if math.isnan(left) or right > left else left),
            math.nan if error is None else float(error),
            math.nan if mouth_openness is None else float(mouth_openness),
        )
    except TypeError, ValueError, AttributeError:
        raise InputError(
            "a lipe.Sample takes a vector of 3 numbers, a lipe.HeadPose, an openness for each of 2 eyes, "
            f"and numbers for error and mouth_openness, got {sample!r}"
        ) from None


def has_reached(duration_s: float, threshold_s: float | None) -> bool:
    """Return whether `duration_s` has reached `threshold_s`. A threshold of None is never reached."""
    return threshold_s is not None and duration_s >= threshold_s - TIME_TOLERANCE_S
