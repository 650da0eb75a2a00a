"""The error head: the Student's expected error, predicted from the Student's own features."""

import math

import torch
from torch import Tensor, nn

from lipe.models.student import GEOMETRY_FEATURE_COUNT

HIDDEN_UNIT_COUNT = 48
INITIAL_ERROR = math.radians(5)


class ErrorHead(nn.Module):
    """Two linear layers on the geometry features and `appearance_feature_count` appearance features."""

    def __init__(self, appearance_feature_count: int) -> None:
        super().__init__()
        self.output_head = nn.Sequential(
            nn.Linear(GEOMETRY_FEATURE_COUNT + appearance_feature_count, HIDDEN_UNIT_COUNT),
            nn.ReLU(),
            nn.Linear(HIDDEN_UNIT_COUNT, 1),
        )
        nn.init.zeros_(self.output_head[-1].get_parameter("weight"))
        nn.init.constant_(self.output_head[-1].get_parameter("bias"), math.log(INITIAL_ERROR))

    def forward(self, geometry: Tensor, appearance: Tensor) -> Tensor:
        """Return the log (N, 1) of the expected error in radians."""
        return self.output_head(torch.cat([geometry, appearance], 1))
