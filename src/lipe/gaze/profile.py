"""A personal calibration: a correction of one model's gaze angles for one person."""

import functools
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict

from lipe.errors import ConfigurationError
from lipe.gaze.model import Angles, Model
from lipe.gaze.versioned_json import decode_versioned_json
from lipe.lazy_logger import LazyLogger

logger = LazyLogger(__name__)

PROFILE_FORMAT = 1
MAX_PROFILE_BYTES = 1 << 16
MAX_OFFSET = math.radians(60)


class _StoredAxis(TypedDict):
    offset: float
    gaze: tuple[float, float, float]
    """The slope, and the lowest and highest calibrated angle."""
    head: tuple[float, float, float]


class _StoredProfile(TypedDict):
    """The schema of a profile file. The keys are a stored format."""

    format: int
    model: str
    pitch: _StoredAxis
    yaw: _StoredAxis


class ClampedLinear(NamedTuple):
    """`slope * angle`, with the angle clamped to the calibrated range so that the slope is not extrapolated."""

    slope: float = 0.0
    min_angle: float = 0.0
    max_angle: float = 0.0

    def __call__(self, angle: float) -> float:
        return self.slope * min(max(angle, self.min_angle), self.max_angle)


@dataclass(frozen=True)
class AxisCorrection:
    """The correction of pitch or of yaw, in radians."""

    offset: float = 0.0
    gaze_term: ClampedLinear = field(default_factory=ClampedLinear)
    head_term: ClampedLinear = field(default_factory=ClampedLinear)
    """Deep-set or protruding eyes appear to rotate with or against the head."""

    def __post_init__(self) -> None:
        if not abs(self.offset) <= MAX_OFFSET:
            raise ConfigurationError(
                f"offset must be within {MAX_OFFSET:.3f} radians of 0, got {self.offset}"
            )
        for name, term in ("gaze", self.gaze_term), ("head", self.head_term):
            if not (abs(term.slope) < 1 and -math.inf < term.min_angle <= term.max_angle < math.inf):
                raise ConfigurationError(
                    f"{name} must be a slope in (-1, 1) and two ascending angles, got {list(term)}"
                )

    def __call__(self, angle: float, head_angle: float) -> float:
        return angle + self.offset + self.gaze_term(angle) + self.head_term(head_angle)

    def scale(self, weight: float) -> AxisCorrection:
        """Return the fraction `weight` of this correction."""
        gaze_term, head_term = (
            term._replace(slope=weight * term.slope) for term in (self.gaze_term, self.head_term)
        )
        return AxisCorrection(weight * self.offset, gaze_term, head_term)


@dataclass(frozen=True)
class Profile:
    """A personal calibration from `Tracker.calibrate`, for `Tracker(profile=...)`.

    Its angles are radians in the virtual camera's frame, so it applies at any position in the image.
    """

    model: str
    """The fingerprint of the model that it was fitted with."""
    pitch: AxisCorrection = AxisCorrection()
    yaw: AxisCorrection = AxisCorrection()

    def correct_angles(self, angles: Angles, head_angles: Angles) -> Angles:
        """Return the calibrated pitch and yaw for the model's `angles`."""
        return self.pitch(angles[0], head_angles[0]), self.yaw(angles[1], head_angles[1])

    def adapt_to_model(self, model: Model) -> Profile:
        """Return the profile to apply to `model`: this one, or a part of it if it belongs to a predecessor.

        Raises:
            ConfigurationError: The profile was fitted with an unrelated model.
        """
        if self.model == model.fingerprint:
            return self
        if (weight := model.profile_weights.get(self.model)) is None:
            raise ConfigurationError(
                "the profile was fitted with another model: use that model, or calibrate again"
            )
        _warn_about_earlier_model(weight)
        return Profile(model.fingerprint, self.pitch.scale(weight), self.yaw.scale(weight))

    def to_json(self) -> str:
        """Return the contents of a file that `Profile.load` reads."""
        stored = _StoredProfile(
            format=PROFILE_FORMAT,
            model=self.model,
            pitch=_encode_axis(self.pitch),
            yaw=_encode_axis(self.yaw),
        )
        return json.dumps(stored, indent=2) + "\n"

    @classmethod
    def load(cls, path: str | Path) -> Profile:
        """Read the profile file at `path`.

        Raises:
            ConfigurationError: The file is unreadable, over 64 KiB, or not a valid profile.
        """
        try:
            with Path(path).open("rb") as file:
                content = file.read(MAX_PROFILE_BYTES + 1)
            if len(content) > MAX_PROFILE_BYTES:
                raise ValueError(f"it exceeds {MAX_PROFILE_BYTES >> 10} KiB")
            stored = decode_versioned_json(content, _StoredProfile, PROFILE_FORMAT)
            return cls(stored["model"], _decode_axis(stored["pitch"]), _decode_axis(stored["yaw"]))
        except OSError as error:
            raise ConfigurationError(f"{path}: {error.strerror}") from error
        except ValueError as error:
            raise ConfigurationError(f"{path} is not a valid profile: {error}") from error


@functools.cache  # Once for each process, however many trackers it creates.
def _warn_about_earlier_model(weight: float) -> None:
    logger.warning(
        "the profile was fitted with earlier weights, so %.0f%% of its correction is applied; "
        "calibrating again is more accurate",
        100 * weight,
    )


def _encode_axis(axis: AxisCorrection) -> _StoredAxis:
    gaze, head = ((term.slope, term.min_angle, term.max_angle) for term in (axis.gaze_term, axis.head_term))
    return {"offset": axis.offset, "gaze": gaze, "head": head}


def _decode_axis(stored: _StoredAxis) -> AxisCorrection:
    gaze_term, head_term = (
        ClampedLinear(slope=slope, min_angle=min_angle, max_angle=max_angle)
        for slope, min_angle, max_angle in (stored["gaze"], stored["head"])
    )
    return AxisCorrection(stored["offset"], gaze_term, head_term)
