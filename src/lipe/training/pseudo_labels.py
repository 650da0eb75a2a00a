"""Labels for unlabeled faces, from an ensemble of teachers.

Each label is computed on the unmodified image and its flip, and applies to every augmented copy. The Student
therefore learns to be consistent under mirroring, noise, shadows and occlusion.
"""

import logging
import math
from dataclasses import replace

import numpy as np
from scipy.stats import multivariate_normal

from lipe.errors import InputError
from lipe.geometry import Array
from lipe.training.datasets import Dataset
from lipe.training.preprocessing import FLIPPED_COPY, ORIGINAL_COPY, Features
from lipe.training.teachers import average_by_sample

logger = logging.getLogger(__name__)

MAX_TEACHER_DEVIATION = math.radians(9)  # from the ensemble's mean

# The mixture of `infer_eye_contact`
EYE_CONTACT_STD = math.radians(3)  # The initial value
MIN_STD = math.radians(1)
MIN_EYE_CONTACT_FACE_COUNT = 200
EM_ITERATION_COUNT = 30


def apply_pseudo_labels(
    dataset: Dataset, features: Features, estimates: list[Array], has_eye_contact: bool
) -> Features:
    """Return the rows of `features` on which the teachers agree, with the mean of their estimates as the label.

    Args:
        dataset: The unlabeled samples.
        features: Those of `dataset`, including `ORIGINAL_COPY` and `FLIPPED_COPY`. The latter is not returned.
        estimates: The result of each `Teacher`; at least one.
        has_eye_contact: Whether to correct the estimates with `infer_eye_contact`.

    Raises:
        InputError: No face has an agreed estimate, or there are too few for `has_eye_contact`.
    """
    labels = np.mean(estimates, axis=0)
    is_valid = np.linalg.norm(np.subtract(estimates, labels), axis=2).max(axis=0) <= MAX_TEACHER_DEVIATION
    min_count = MIN_EYE_CONTACT_FACE_COUNT if has_eye_contact else 1
    logger.debug("%s: the teachers agree on %d of %d images", dataset.name, is_valid.sum(), len(labels))
    if is_valid.sum() < min_count:
        raise InputError(
            f"{dataset.name}: the teachers have agreeing estimates for {is_valid.sum()} images, "
            f"and at least {min_count} are required"
        )
    if has_eye_contact:
        originals = features.select_rows(features.copy_indices == ORIGINAL_COPY)
        head_angles = average_by_sample(originals.head_angles, originals, dataset)
        labels[is_valid] = infer_eye_contact(labels[is_valid], head_angles[is_valid])
    features = features.select_rows(
        is_valid[features.sample_indices] & (features.copy_indices != FLIPPED_COPY)
    )
    row_labels = labels[features.sample_indices].astype(np.float32) * features.flip_signs
    return replace(features, angles=features.angles + row_labels)


def infer_eye_contact(estimates: Array, head_angles: Array) -> Array:
    """Return the posterior mean gaze (n, 2) of faces of which many look at the lens, whose gaze is (0, 0).

    The `estimates` (n, 2) are modeled as a mixture of two Gaussians, with means that are linear in `head_angles`
    (n, 2). The narrow one is eye contact, so its mean is the teachers' bias and its spread is their error.
    """
    design = np.c_[np.ones(len(estimates)), head_angles]
    distances = np.linalg.norm(estimates - np.median(estimates, axis=0), axis=1)
    posterior = np.exp(-((distances / EYE_CONTACT_STD) ** 2) / 2).clip(1e-3, 1 - 1e-3)
    for _ in range(EM_ITERATION_COUNT):
        (unbiased, contact), (_, elsewhere) = (
            _fit_component(design, estimates, weights) for weights in (posterior, 1 - posterior)
        )
        posterior = (contact / (contact + elsewhere + 1e-300)).clip(1e-6, 1 - 1e-6)
    bias_deg = np.degrees((estimates - unbiased).mean(axis=0))
    logger.debug("eye contact: %.0f%% of the faces; bias of %s degrees", 100 * posterior.mean(), bias_deg)
    return unbiased * (1 - posterior[:, None])


def _fit_component(design: Array, estimates: Array, weights: Array) -> tuple[Array, Array]:
    """Fit a weighted linear regression. Return its residuals, and their density times the component's weight."""
    scale = np.sqrt(weights)[:, None]
    residuals = estimates - design @ np.linalg.lstsq(design * scale, estimates * scale)[0]
    variances = np.average(residuals**2, axis=0, weights=weights) + MIN_STD**2
    return residuals, weights.mean() * multivariate_normal.pdf(residuals, cov=np.diag(variances))
