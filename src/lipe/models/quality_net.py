"""The quality network of format 1 models. Only its last output, the expected error, is read."""

import torch
from torch import Tensor, nn

from lipe.gaze.quality_inputs import AUXILIARY_FEATURE_COUNT, EYE_INPUT_SHAPE

EYE_FEATURE_COUNT = 32


class QualityNet(nn.Module):
    """A convolutional encoder that both eyes share, followed by a two-layer head."""

    def __init__(self) -> None:
        super().__init__()
        self.eye_encoder = nn.Sequential(
            nn.Conv2d(1, 16, 4, stride=2),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2),
            nn.ReLU(),
            nn.Conv2d(32, 32, 3),
            nn.ReLU(),
            nn.Conv2d(32, EYE_FEATURE_COUNT, (2, 5)),
            nn.ReLU(),
        )
        self.output_head = nn.Sequential(
            nn.Linear(2 * EYE_FEATURE_COUNT + AUXILIARY_FEATURE_COUNT, 64), nn.ReLU(), nn.Linear(64, 5)
        )

    def forward(self, eye_images: Tensor, auxiliary_features: Tensor) -> Tensor:
        """Map `eye_images` (N, 2, 20, 32) and `auxiliary_features` (N, 5) to outputs (N, 5).

        The outputs are two openness logits, two occlusion logits and the log of the error in radians.
        """
        encoded = self.eye_encoder(eye_images.reshape(-1, 1, *EYE_INPUT_SHAPE)).reshape(
            -1, 2 * EYE_FEATURE_COUNT
        )
        return self.output_head(torch.cat([encoded, auxiliary_features], 1))
