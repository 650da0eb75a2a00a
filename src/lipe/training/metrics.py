"""Accuracy metrics of gaze vectors: error, bias and gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lipe.geometry import Array, angle_between, angles_from_vector, vector_from_angles

MIN_LABEL_STD = math.radians(3)  # labels with less variation give no reliable gain
BOOTSTRAP_SAMPLE_COUNT = 1000


@dataclass(frozen=True, kw_only=True)
class Score:
    """Metrics of a set of images. The angles cover the images that have a gaze, and are NaN without any."""

    subject_count: int
    image_count: int
    face_fraction: float
    """Fraction of the images in which a face was detected."""
    gaze_fraction: float
    """Fraction of the images that have a gaze from the eyes."""
    error_deg: float = math.nan
    error_low_deg: float = math.nan
    error_high_deg: float = math.nan
    """With `error_low_deg`, a 95% confidence interval. NaN for a single subject."""
    debiased_error_deg: float = math.nan
    """Mean error after each subject's mean residual in pitch and yaw is subtracted."""
    pitch_bias_deg: float = math.nan
    yaw_bias_deg: float = math.nan
    pitch_gain: float = math.nan
    """Slope of the predicted angle on the true one. NaN if the labels vary by less than `MIN_LABEL_STD`."""
    yaw_gain: float = math.nan


def compute_score(subjects: Sequence[str], has_face: Array, predicted: Array, ground_truth: Array) -> Score:
    """Score n images, at least one.

    Args:
        subjects: The subject of each image.
        has_face: (n,), whether a face was detected.
        predicted: Unit vectors (n, 3); NaN for an image without a gaze.
        ground_truth: Unit vectors (n, 3).
    """
    has_gaze = np.isfinite(predicted[:, 0])
    score = Score(
        subject_count=len(set(subjects)),
        image_count=len(subjects),
        face_fraction=float(has_face.mean()),
        gaze_fraction=float(has_gaze.mean()),
    )
    if not has_gaze.any():
        return score
    predicted, ground_truth = predicted[has_gaze], ground_truth[has_gaze]
    _, subject_indices, image_counts = np.unique(
        np.array(subjects)[has_gaze], return_inverse=True, return_counts=True
    )
    errors_deg = np.degrees(angle_between(predicted, ground_truth))
    predicted_angles, true_angles = (np.array(angles_from_vector(v)) for v in (predicted, ground_truth))
    residuals = predicted_angles - true_angles
    subject_biases = np.array([np.bincount(subject_indices, axis) / image_counts for axis in residuals])
    debiased = vector_from_angles(*(predicted_angles - subject_biases[:, subject_indices]))
    low_deg, high_deg = _bootstrap_interval(np.bincount(subject_indices, errors_deg), image_counts)
    return replace(
        score,
        error_deg=errors_deg.mean(),
        error_low_deg=low_deg,
        error_high_deg=high_deg,
        debiased_error_deg=math.degrees(angle_between(debiased, ground_truth).mean()),
        pitch_bias_deg=math.degrees(residuals[0].mean()),
        yaw_bias_deg=math.degrees(residuals[1].mean()),
        pitch_gain=_fit_gain(true_angles[0], predicted_angles[0]),
        yaw_gain=_fit_gain(true_angles[1], predicted_angles[1]),
    )


def _fit_gain(ground_truth: Array, predicted: Array) -> float:
    return np.polyfit(ground_truth, predicted, 1)[0] if ground_truth.std() >= MIN_LABEL_STD else math.nan


def _bootstrap_interval(error_sums: Array, image_counts: Array) -> Array:
    """Return a 95% interval of the mean error. Subjects are resampled, since their images are correlated."""
    subject_count = len(image_counts)
    if subject_count < 2:
        return np.full(2, np.nan)
    indices = np.random.default_rng(0).integers(subject_count, size=(BOOTSTRAP_SAMPLE_COUNT, subject_count))
    return np.percentile(error_sums[indices].sum(axis=1) / image_counts[indices].sum(axis=1), (2.5, 97.5))
