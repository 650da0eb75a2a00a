"""Trains the eye network on a mixture of rendered and photographed eyes."""

from pathlib import Path

import torch

from lipe.geometry import Array
from lipe.models.eye_network import EyeNetwork
from lipe.training.batch_sampler import WeightedBatchSampler
from lipe.training.eyes.loss import compute_loss
from lipe.training.trainer import run_training_loop

BATCH_SIZE, LEARNING_RATE = 192, 3e-3
GROUP_WEIGHTS = {
    "rendered": 0.46,
    # Model-labelled photographs
    "open": 0.015, "lowered": 0.03, "closed": 0.07, "occluded": 0.06, "ambiguous": 0.01,
    # Photographs by eyelid aperture, and crops that miss the eye
    "none": 0.06, "narrow": 0.04, "medium": 0.06, "wide": 0.13, "displaced": 0.015,
    "edited closed": 0.06, "edited lowered": 0.09,
}  # fmt: skip


def fit_eye_network(
    groups: dict[str, dict[str, Array]], step_count: int, checkpoint_path: Path
) -> EyeNetwork:
    """Train on `groups`, a result of `group_examples`, resuming from `checkpoint_path` if it exists."""
    torch.manual_seed(0)
    datasets = [
        {name: torch.from_numpy(values) for name, values in group.items()} for group in groups.values()
    ]
    sampler = WeightedBatchSampler(datasets, [GROUP_WEIGHTS[name] for name in groups], BATCH_SIZE)
    network = EyeNetwork()
    network.point_mean = sampler.sample_batch()["points"].float().mean(0).flatten()
    run_training_loop(
        network,
        lambda: compute_loss(network, sampler.sample_batch()),
        step_count,
        LEARNING_RATE,
        0,
        checkpoint_path,
    )
    return network
