"""The tracker's result for one frame. `docs/conventions.md` defines the axes and signs."""

import math
from dataclasses import dataclass, field
from typing import Literal

from lipe.geometry import Array, Vector, rotation_from_angles

type EyeClass = Literal["open", "lowered", "closed", "occluded"]


@dataclass(frozen=True, slots=True)
class Gaze:
    """The gaze of one face. `pitch`, `yaw`, `vector` and `error` are NaN unless `source` is "eyes"."""

    pitch: float
    """Radians; positive is up."""
    yaw: float
    """Radians; positive is toward the left of the image, which is the person's right."""
    vector: Vector
    """The same direction as a unit vector in the camera frame."""
    source: Literal["eyes", "head"]
    """"head" if the eyes are closed, occluded or outside the frame, so that `head` gives the only direction."""
    state: Literal["A", "B"]
    """"A": inferred from the eye patches. "B": the last State A result, propagated with the landmarks."""
    head: HeadPose
    """The head's orientation and position."""
    openness: tuple[float, float]
    """The eyes on the image's left and right: 0 is closed, 1 is fully open for this gaze, NaN is not visible."""
    error: float
    """The expected angle between `vector` and the true gaze, in radians."""
    landmarks: Array = field(repr=False, compare=False)
    """(478, 2), read-only: the Face Mesh landmarks in frame pixels."""
    patches: Array | None = field(repr=False, compare=False)
    """(4, 8, 8), read-only, in [0, 1]: the network's input patches. None in State B."""
    mouth_openness: float = math.nan
    """The gap between the inner lips in eye distances, from 0 (closed) to 1. A wide yawn is about 0.6."""
    eye_classes: tuple[EyeClass, EyeClass] = ("occluded", "occluded")
    """The eyes on the image's left and right. A "lowered" eye is open and looks down."""

    @property
    def is_frozen(self) -> bool:
        """Whether the camera is repeating one image. All angles, positions and openness values are then NaN."""
        return math.isnan(self.head.pitch)


@dataclass(frozen=True, slots=True)
class HeadPose:
    """The head in the camera frame. All angles are zero for an upright face parallel to the image plane."""

    pitch: float
    """Radians; positive rotates the nose up."""
    yaw: float
    """Radians; positive rotates the nose toward the left of the image."""
    roll: float
    """Radians; positive is clockwise in the image."""
    position: Vector
    """The midpoint of the eyes in meters, assuming an eye distance of 63 mm."""

    @property
    def rotation(self) -> Array:
        """The rotation matrix (3, 3) from the head frame to the camera frame."""
        return rotation_from_angles(self.pitch, self.yaw, self.roll)
