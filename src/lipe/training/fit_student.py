"""Training of the Student, on State A and State B together."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lipe.gaze.patches import PATCH_RANGE_STDS, PATCH_SIZE, PatchWindows
from lipe.models.loss import AdaptiveWingLoss
from lipe.models.student import LIPEV2Student
from lipe.training.batch_sampler import Columns, WeightedBatchSampler
from lipe.training.feature_flip import append_flipped_rows
from lipe.training.preprocessing import Features
from lipe.training.settings import TrainingSettings
from lipe.training.trainer import run_training_loop
from lipe.training.whitening import Whitening

LOSSES = {"wing": AdaptiveWingLoss, "l1": nn.L1Loss, "mse": nn.MSELoss}
BATCH_SIZE = 128
LEARNING_RATE, FINE_TUNING_LEARNING_RATE = 3e-3, 3e-4
STATE_B_LOSS_WEIGHT = 0.3
WHITENING_SAMPLE_COUNT = 12_000
# Landmark noise prevents memorizing few faces. It also hides small iris movements, so many faces get less of it.
LARGE_ROW_COUNT, LARGE_DATA_NOISE_FACTOR = 100_000, 0.5
WIDE_YAW = np.radians(52)
WIDE_YAW_REPEAT_COUNT = 3

# Standard deviations of the patch augmentations: tone curvature, illumination gradient and pixel noise.
TONE_STD, GRADIENT_STD, NOISE_STD = 0.3, 0.04, 0.04

MIXUP_PROBABILITY = 0.7
MIXUP_POSE_WEIGHT = 0.15  # radians of gaze that are as distant as one standard deviation of head pose


def fit_student(
    student: LIPEV2Student,
    feature_sets: list[Features],
    dataset_weights: list[float],
    settings: TrainingSettings,
    checkpoint_path: Path,
) -> None:
    """Train `student` in place.

    Args:
        student: A new network, or a trained one if `settings.initial_model` is set.
        feature_sets: The features of each data set.
        dataset_weights: Relative number of rows in a batch, for each data set.
        settings: The step count, seed, loss and use of patches.
        checkpoint_path: The checkpoint to write, and to resume from if it exists.
    """
    is_fine_tuning = bool(settings.initial_model)
    examples = _sample_landmarks(feature_sets, dataset_weights)
    whitening = Whitening(student, examples, keep_weights=is_fine_tuning)
    datasets = [_build_columns(features, student.patch_windows) for features in feature_sets]
    for columns in datasets:
        columns["landmarks"] = whitening.transform_landmarks(columns["landmarks"])
    sampler = WeightedBatchSampler(datasets, dataset_weights, settings.batch_size or BATCH_SIZE)
    is_large = sum(len(features.angles) for features in feature_sets) >= LARGE_ROW_COUNT
    noise_std = whitening.noise_std * (LARGE_DATA_NOISE_FACTOR if is_large else 1)
    criterion = LOSSES[settings.loss]()

    def compute_loss() -> Tensor:
        batch = _apply_mixup(sampler.sample_batch())
        noise = noise_std * torch.randn_like(batch["landmarks"])
        geometry = student.embed_geometry(batch["landmarks"] + noise)
        state_a = student.regress_angles(geometry, _augment_patches(batch["patches"]))
        state_b = student.regress_angles(geometry, None)
        return criterion(state_a, batch["angles"]) + STATE_B_LOSS_WEIGHT * criterion(state_b, batch["angles"])

    if not is_fine_tuning:
        _rescale_initial_weights(student)
    if not settings.use_patches:
        _disable_appearance_branch(student)
    learning_rate = settings.learning_rate or (FINE_TUNING_LEARNING_RATE if is_fine_tuning else LEARNING_RATE)
    run_training_loop(
        student, compute_loss, settings.step_count, learning_rate, settings.seed, checkpoint_path
    )
    whitening.fold_into_student()


def _sample_landmarks(feature_sets: list[Features], dataset_weights: list[float]) -> Tensor:
    """Sample the landmarks that define the whitening, from the augmented copies and their flips."""
    landmark_sets = (features.landmarks[features.copy_indices > 0] for features in feature_sets)
    datasets = [append_flipped_rows({"landmarks": torch.from_numpy(values)}) for values in landmark_sets]
    return WeightedBatchSampler(datasets, dataset_weights, WHITENING_SAMPLE_COUNT).sample_batch()["landmarks"]


def _build_columns(features: Features, windows: PatchWindows) -> Columns:
    """Return the rows and their flips. Repeat those with a wide yaw, which regression otherwise underestimates."""
    repeats = np.where(np.abs(features.angles[:, 1]) > WIDE_YAW, WIDE_YAW_REPEAT_COUNT, 1)
    arrays = {
        "landmarks": features.landmarks,
        "patches": features.extract_patches(windows),
        "angles": features.angles,
    }
    return append_flipped_rows(
        {name: torch.from_numpy(values.repeat(repeats, 0)) for name, values in arrays.items()}
    )


def _apply_mixup(batch: Columns) -> Columns:
    """Interpolate rows toward their nearest neighbor in gaze and head pose, to simulate more subjects."""
    pose = batch["landmarks"][:, -2:]  # the two largest principal components
    keys = torch.cat([batch["angles"], MIXUP_POSE_WEIGHT * pose], 1)
    nearest = torch.cdist(keys, keys).fill_diagonal_(torch.inf).argmin(1)
    weight = torch.rand(len(keys)) / 2 * (torch.rand(len(keys)) < MIXUP_PROBABILITY)
    return {
        name: values.lerp(values[nearest], weight.view(-1, *[1] * (values.ndim - 1)))
        for name, values in batch.items()
    }


def _augment_patches(patches: Tensor) -> Tensor:
    """Apply a random tone curve, illumination gradient and noise, then normalize the contrast again."""
    row_count, coordinates = len(patches), torch.linspace(-1, 1, PATCH_SIZE)
    curvature, slope_x, slope_y = torch.randn(3, row_count, 4, 1, 1)
    gradient = slope_x * coordinates + slope_y * coordinates[:, None]
    patches = patches + TONE_STD * curvature * (patches - 0.5) ** 2 + GRADIENT_STD * gradient
    patches = patches + NOISE_STD * torch.rand(row_count, 1, 1, 1) * torch.randn_like(patches)
    std, mean = torch.std_mean(patches, (2, 3), keepdim=True)
    return ((patches - mean) / (PATCH_RANGE_STDS * std + 0.01) + 0.5).clamp(0, 1)


@torch.no_grad()
def _rescale_initial_weights(student: LIPEV2Student) -> None:
    """Adapt an initialization that assumes unit variance to patches with mean 0.5 and to small angles."""
    weight, bias = student.appearance[0].parameters()
    bias.sub_(weight.mul_(3).sum((1, 2, 3)) / 2)
    for head in (student.pitch, student.yaw):
        head[-1].get_parameter("weight").mul_(0.1)


def _disable_appearance_branch(student: LIPEV2Student) -> None:
    """Freeze the appearance branch at zero, for an ablation."""
    for parameter in student.appearance.parameters():
        parameter.requires_grad_(False).zero_()
