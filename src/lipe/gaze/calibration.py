"""Fits a personal profile to images of a person who fixates known targets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lipe.camera import Camera
from lipe.errors import ConfigurationError, InputError
from lipe.gaze.flip_averaging import ImageEstimate
from lipe.gaze.normalization import NormalizedFace
from lipe.gaze.profile import AxisCorrection, ClampedLinear, Profile
from lipe.geometry import Array, Vector, angles_from_vector
from lipe.imaging.sampler import ImageSampler

MAX_LOOKS = 25
MAX_DISPERSION = math.radians(5)  # Upper quartile of the distance of a look's frames from their median.
MAX_RESIDUAL = math.radians(20)  # Between a look's gaze and its target. More is not a personal bias.
MAX_DISAGREEMENT = math.radians(14)  # Between a look's residual and the median residual of the other looks.

# The ridge regression's noise model and priors.
MEASUREMENT_NOISE_STD = math.radians(2.7)
OFFSET_PRIOR_STD = math.radians(1.6)
SLOPE_PRIOR_STDS = (0.15, 0.25)  # For the gaze angle and the head angle.
SIGNIFICANCE_Z = 3.5  # An offset beyond this many standard errors widens its prior.
MAX_SLOPE = 0.4


@dataclass(frozen=True)
class Look:
    """One calibration sample: images of a person who fixates one target, by default the lens.

    Args:
        images: One uint8 image, RGB or grayscale, or an iterable of them.
        target: The fixated point in the camera frame, in meters.
        direction: The true gaze vector in the camera frame, which overrides `target`.
        camera: The intrinsics of these images, which override the tracker's.

    Raises:
        ConfigurationError: `target` or `direction` is not three finite numbers, or `direction` is zero.
    """

    images: Iterable[Array | ImageSampler]
    target: Vector = (0.0, 0.0, 0.0)
    direction: Vector | None = None
    camera: Camera | None = None

    def __post_init__(self) -> None:
        name, value = ("target", self.target) if self.direction is None else ("direction", self.direction)
        vector = np.asarray(value, float)
        if vector.shape != (3,) or not np.isfinite(vector).all():
            raise ConfigurationError(f"{name} must be three finite numbers, got {vector.tolist()}")
        if self.direction is not None and not vector.any():
            raise ConfigurationError("direction must not be the zero vector")
        if isinstance(self.images, np.ndarray) and (self.images.ndim == 2 or self.images.shape[2:] == (3,)):
            object.__setattr__(self, "images", [self.images])

    def get_ground_truth(self, face: NormalizedFace) -> Array:
        """Return the true pitch and yaw in the virtual camera's frame of `face`."""
        direction = (
            np.subtract(self.target, face.head_pose.position) if self.direction is None else self.direction
        )
        return np.array(angles_from_vector(face.rotation.T @ np.asarray(direction)))


class _LookSummary(NamedTuple):
    """The median pitch and yaw over the frames of a look."""

    predicted: Array
    head: Array
    residual: Array
    """The ground truth minus the prediction."""


def fit_profile(
    looks: Sequence[Look], estimates: Sequence[Sequence[ImageEstimate]], fingerprint: str
) -> Profile:
    """Fit a profile for the model with `fingerprint`. `estimates` has the frames with a face, for each look.

    Raises:
        ConfigurationError: The number of looks is not 1 to `MAX_LOOKS`.
        InputError: A look is invalid. The message gives its number, from 1.
    """
    if not 1 <= len(looks) <= MAX_LOOKS:
        raise ConfigurationError(f"calibration takes 1 to {MAX_LOOKS} looks, got {len(looks)}")
    summaries = [
        _summarize_look(number, *pair) for number, pair in enumerate(zip(looks, estimates, strict=True), 1)
    ]
    predicted, head, residuals = np.swapaxes(summaries, 0, 1)
    pitch, yaw = (fit_axis(predicted[:, axis], head[:, axis], residuals[:, axis]) for axis in (0, 1))
    profile = Profile(fingerprint, pitch, yaw)
    if len(looks) > 1:
        corrected = [profile.correct_angles(*angles) for angles in zip(predicted, head, strict=True)]
        _check_agreement(predicted + residuals - corrected)
    return profile


def fit_axis(predicted: Array, head: Array, residuals: Array) -> AxisCorrection:
    """Fit `residuals` (n,) to the `predicted` gaze angles and the `head` angles by ridge regression."""
    noise_bound = (SIGNIFICANCE_Z * MEASUREMENT_NOISE_STD) ** 2 / len(residuals)
    offset_variance = max(OFFSET_PRIOR_STD**2, residuals.mean() ** 2 - noise_bound)
    terms = np.stack([np.ones_like(predicted), predicted - predicted.mean(), head])
    ridge_penalty = np.diag(
        MEASUREMENT_NOISE_STD**2 / np.array([offset_variance, *np.square(SLOPE_PRIOR_STDS)])
    )
    offset, *slopes = np.linalg.solve(terms @ terms.T + ridge_penalty, terms @ residuals).tolist()
    gaze_slope, head_slope = np.clip(slopes, -MAX_SLOPE, MAX_SLOPE).tolist()
    # The head range includes 0, so that the head term vanishes for a frontal face.
    return AxisCorrection(
        offset - gaze_slope * float(predicted.mean()),
        ClampedLinear(gaze_slope, float(predicted.min()), float(predicted.max())),
        ClampedLinear(head_slope, float(head.min(initial=0)), float(head.max(initial=0))),
    )


def _summarize_look(number: int, look: Look, estimates: Sequence[ImageEstimate]) -> _LookSummary:
    if not estimates:
        raise InputError(f"look {number} shows no face")
    valid = [estimate for estimate in estimates if estimate.eyes.is_gaze_valid]
    if 2 * len(valid) <= len(estimates):
        raise InputError(f"look {number}: the eyes are closed or occluded in at least half of the frames")
    predicted = np.array([estimate.angles for estimate in valid])
    residuals = np.array([look.get_ground_truth(estimate.face) for estimate in valid]) - predicted
    residual = np.median(residuals, axis=0)
    dispersion = np.percentile(np.linalg.norm(residuals - residual, axis=1), 75)
    if dispersion > MAX_DISPERSION:
        raise InputError(
            f"look {number}: the gaze varies by {math.degrees(dispersion):.0f} degrees; keep it on the target"
        )
    if (distance := math.hypot(*residual)) > MAX_RESIDUAL:
        raise InputError(
            f"look {number} is {math.degrees(distance):.0f} degrees from its target: check the target's position"
        )
    head = np.median([estimate.face.head_angles for estimate in valid], axis=0)
    return _LookSummary(np.median(predicted, axis=0), head, residual)


def _check_agreement(residuals: Array) -> None:
    """Raise `InputError` if one of the calibrated `residuals` (n, 2) is an outlier."""
    distances = [
        math.dist(residual, np.median(np.delete(residuals, index, 0), axis=0))
        for index, residual in enumerate(residuals)
    ]
    if max(distances) > MAX_DISAGREEMENT:
        raise InputError(
            f"look {np.argmax(distances) + 1} disagrees with the other looks by "
            f"{math.degrees(max(distances)):.0f} degrees: check the targets, or record it again"
        )
