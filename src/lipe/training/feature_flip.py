"""Horizontal flips of training rows, which double the data and make it left-right symmetric."""

import torch

from lipe.face import landmarks
from lipe.training.batch_sampler import Columns

FLIP_FUNCTIONS = {
    "landmarks": lambda rows: (
        rows.reshape(-1, landmarks.LANDMARK_COUNT, 2)[:, landmarks.FLIP_INDEX] * torch.tensor([-1, 1])
    ).flatten(1),
    "patches": lambda rows: rows.roll(2, 1).flip(-1),
    "eye_crops": lambda rows: rows.flip(1, -1),
    "angles": lambda rows: rows * torch.tensor([1, -1]),
    "head_angles": lambda rows: rows * torch.tensor([1, -1]),
}


def append_flipped_rows(columns: Columns) -> Columns:
    """Return `columns` followed by the horizontal flip of every row."""
    return {name: torch.cat([values, FLIP_FUNCTIONS[name](values)]) for name, values in columns.items()}
