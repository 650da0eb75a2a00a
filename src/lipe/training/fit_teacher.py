"""Fine-tuning of a pretrained backbone, and its estimates for unlabeled faces."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from lipe.geometry import Array
from lipe.models.backbone_teacher import BackboneTeacher
from lipe.training.batch_sampler import Columns, WeightedBatchSampler
from lipe.training.feature_flip import FLIP_FUNCTIONS
from lipe.training.optimizer import AdamOptimizer
from lipe.training.preprocessing import Features, map_in_chunks
from lipe.training.trainer import run_training_loop

BACKBONE_STEP_COUNT, BATCH_SIZE, LEARNING_RATE = 2000, 32, 6e-4
LOG_GAMMA_STD, LOG_SHADING_STD, RELATIVE_NOISE_STD = 0.3, 0.15, 0.05


def fit_teacher(
    teacher: BackboneTeacher,
    feature_sets: list[Features],
    dataset_weights: list[float],
    step_count: int,
    seed: int,
    checkpoint_path: Path,
) -> None:
    """Train `teacher` in place for `step_count` steps. The other arguments are as in `fit_student`."""
    datasets = [
        {name: torch.from_numpy(getattr(features, name)) for name in ("eye_crops", "head_angles", "angles")}
        for features in feature_sets
    ]
    sampler = WeightedBatchSampler(datasets, dataset_weights, BATCH_SIZE)

    def compute_loss() -> Tensor:
        batch = _flip_half(sampler.sample_batch())
        angles = teacher(_augment_crops(batch["eye_crops"].float()), batch["head_angles"])
        return (angles - batch["angles"]).norm(dim=1).mean()

    run_training_loop(teacher, compute_loss, step_count, LEARNING_RATE, seed, checkpoint_path, AdamOptimizer)


@torch.no_grad()
def predict_teacher_angles(teacher: nn.Module, features: Features) -> Array:
    """Return the pitch and yaw (n, 2) of `teacher` in radians."""

    def predict_chunk(eye_crops: Array, head_angles: Array) -> Array:
        return teacher(torch.from_numpy(eye_crops).float(), torch.from_numpy(head_angles)).numpy()

    return map_in_chunks(predict_chunk, features.eye_crops, features.head_angles)


def _flip_half(batch: Columns) -> Columns:
    rows = torch.rand(len(batch["angles"])) < 0.5
    for name, values in batch.items():
        values[rows] = FLIP_FUNCTIONS[name](values[rows])
    return batch


def _augment_crops(crops: Tensor) -> Tensor:
    """Apply a random gamma, shading, blur or sharpening, and noise to `crops` (N, 2, 40, 64)."""
    shape = len(crops), 1, 1, 1
    crops = 255 * (crops / 255) ** (LOG_GAMMA_STD * torch.randn(shape)).exp()
    shading = LOG_SHADING_STD * torch.randn(len(crops), 2, 3, 4)
    crops = crops * functional.interpolate(shading, crops.shape[2:], mode="bilinear").exp()
    blurred = functional.avg_pool2d(functional.pad(crops, (1, 1, 1, 1), mode="replicate"), 3, 1)
    crops = crops.lerp(blurred, torch.empty(shape).uniform_(-0.8, 1))
    noise_std = RELATIVE_NOISE_STD * crops.std((1, 2, 3), keepdim=True) * torch.randn(shape)
    return crops + noise_std * torch.randn_like(crops)
