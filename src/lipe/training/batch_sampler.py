"""Random batches from several data sets."""

import torch
from torch import Tensor

type Columns = dict[str, Tensor]
"""Tensors with one row for each face."""


class WeightedBatchSampler:
    """Sample batches of about `batch_size` rows, taken from `datasets` in proportion to `weights`."""

    def __init__(self, datasets: list[Columns], weights: list[float], batch_size: int) -> None:
        self._datasets = datasets
        self._row_counts = [max(round(batch_size * weight / sum(weights)), 1) for weight in weights]

    def sample_batch(self) -> Columns:
        """Sample rows with replacement, using PyTorch's global generator."""
        parts = []
        for columns, row_count in zip(self._datasets, self._row_counts, strict=True):
            indices = torch.randint(len(next(iter(columns.values()))), (row_count,))
            parts.append({name: values[indices] for name, values in columns.items()})
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
