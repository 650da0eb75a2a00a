"""Training of the expected error: the error head, and the weights that combine it with other indicators."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from lipe.gaze.expected_error import ErrorWeights
from lipe.geometry import Array
from lipe.models.error_head import ErrorHead
from lipe.models.student import LIPEV2Student
from lipe.training.batch_sampler import WeightedBatchSampler
from lipe.training.preprocessing import (
    FLIPPED_COPY,
    ORIGINAL_COPY,
    Features,
    concatenate_features,
    map_in_chunks,
)
from lipe.training.trainer import run_training_loop
from lipe.training.validation import compute_angular_errors, predict_angles

BATCH_SIZE = 256
LEARNING_RATE = 2e-3
MAX_STEP_COUNT = 1500
MAX_ROW_COUNT = 30_000  # of each data set

# With few validation faces, the weights stay near those of the prior.
PRIOR_WEIGHTS = ErrorWeights(0.8, 0.1, 0.0, 0.85, 0.2)
PRIOR_FACE_COUNT = 100


def fit_error_head(
    head: ErrorHead,
    student: LIPEV2Student,
    feature_sets: list[Features],
    dataset_weights: list[float],
    step_count: int,
    seed: int,
    checkpoint_path: Path,
) -> None:
    """Train `head` in place on the errors of `student`, for at most `MAX_STEP_COUNT` of `step_count` steps.

    The other arguments are as in `fit_student`.
    """
    datasets = []
    for features in feature_sets:
        subset = features.select_rows(
            np.random.default_rng(seed).permutation(len(features.angles))[:MAX_ROW_COUNT]
        )
        errors = torch.from_numpy(compute_angular_errors(student, subset)).float()
        geometry, appearance = _embed_features(student, subset)
        datasets.append({"geometry": geometry, "appearance": appearance, "error": errors})
    sampler = WeightedBatchSampler(datasets, dataset_weights, BATCH_SIZE)

    def compute_loss() -> Tensor:
        batch = sampler.sample_batch()
        log_error = head(batch["geometry"], batch["appearance"])[:, 0]
        # Exponential negative log-likelihood: minimal where the predicted error is the mean error.
        return (batch["error"] * (-log_error).exp() + log_error).mean()

    run_training_loop(
        head, compute_loss, min(step_count, MAX_STEP_COUNT), LEARNING_RATE, seed, checkpoint_path
    )


@torch.no_grad()
def fit_error_weights(head: ErrorHead, student: LIPEV2Student, feature_sets: list[Features]) -> ErrorWeights:
    """Fit the weights on the validation `feature_sets`, which hold `ORIGINAL_COPY` and `FLIPPED_COPY`."""
    features = concatenate_features(
        [  # Make the sample indices unique across the data sets.
            replace(part, sample_indices=part.sample_indices * len(feature_sets) + index)
            for index, part in enumerate(feature_sets)
        ]
    )
    geometry, appearance = _embed_features(student, features)
    fine = predict_angles(student, features)
    terms = np.c_[
        head(geometry, appearance).exp().numpy(),
        np.linalg.norm(fine - student.fuse_features(geometry, None).numpy(), axis=1),
        np.abs(features.head_angles[:, 1]),
    ]
    weights = _fit_nonnegative(terms, compute_angular_errors(student, features), PRIOR_WEIGHTS[:3])

    originals, flips = (
        np.flatnonzero(features.copy_indices == index) for index in (ORIGINAL_COPY, FLIPPED_COPY)
    )
    indices = features.sample_indices
    _, left, right = np.intersect1d(indices[originals], indices[flips], return_indices=True)
    pairs = np.array([originals[left], flips[right]])
    residuals = ((fine - features.angles) * features.flip_signs)[pairs]
    flip_terms = np.c_[
        (terms @ weights)[pairs].mean(axis=0), np.linalg.norm(residuals[0] - residuals[1], axis=1)
    ]
    flip_weights = _fit_nonnegative(
        flip_terms, np.linalg.norm(residuals.mean(axis=0), axis=1), PRIOR_WEIGHTS[3:]
    )
    return ErrorWeights(*np.r_[weights, flip_weights].round(4).tolist())


def _fit_nonnegative(terms: Array, errors: Array, prior: tuple[float, ...]) -> Array:
    """Regress `errors` (n,) on `terms` (n, k), with nonnegative weights and a ridge penalty toward `prior`."""
    if not errors.size:
        return np.array(prior)
    penalty = np.diag(np.sqrt(PRIOR_FACE_COUNT * (terms**2).mean(axis=0)))
    return nnls(np.r_[terms, penalty], np.r_[errors, penalty @ prior])[0]


@torch.no_grad()
def _embed_features(student: LIPEV2Student, features: Features) -> tuple[Tensor, Tensor]:
    appearance = map_in_chunks(
        lambda patches: student.embed_appearance(torch.from_numpy(patches)).numpy(),
        features.extract_patches(student.patch_windows),
    )
    return student.embed_geometry(torch.from_numpy(features.landmarks)), torch.from_numpy(appearance)
