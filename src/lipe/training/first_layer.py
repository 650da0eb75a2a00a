"""Low-rank export of the Student's first layer, which training confines to `COMPONENT_COUNT` dimensions.

As two thin matrices it has under a third of the weights, all of which every frame reads.
"""

import torch
from torch import Tensor, nn

from lipe.training.whitening import COMPONENT_COUNT

RANK_TOLERANCE = 1e-6  # relative to the largest singular value


def factorize_weight(weight: Tensor) -> tuple[Tensor, Tensor] | None:
    """Return matrices (m, k) and (k, n) whose product is `weight` (m, n), or None if its rank exceeds k."""
    u, singular_values, vh = torch.linalg.svd(weight.detach().double(), full_matrices=False)
    if singular_values[COMPONENT_COUNT] > RANK_TOLERANCE * singular_values[0]:
        return None
    return (u * singular_values)[:, :COMPONENT_COUNT].float(), vh[:COMPONENT_COUNT].float()


def build_factorized_layer(expansion: Tensor, projection: Tensor, bias: Tensor) -> nn.Module:
    """Return layers that compute `expansion @ projection @ x + bias`."""
    layers = nn.Sequential(
        nn.Linear(projection.shape[1], len(projection), bias=False), nn.Linear(*expansion.shape[::-1])
    )
    layers.load_state_dict({"0.weight": projection, "1.weight": expansion, "1.bias": bias})
    return layers
