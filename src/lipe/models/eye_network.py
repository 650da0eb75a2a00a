"""The eye network: one eye's crop in; its state, its openness and its landmarks out."""

import torch
from torch import Tensor, nn

from lipe.face.eye_state import EYE_CLASSES

CLASS_COUNT = len(EYE_CLASSES)
POINT_COUNT = 76  # Face Mesh's contours of one eye, then its iris
FEATURE_COUNT = 96
# Input channels, output channels, kernel size, stride and padding: 3.0 M multiply-adds for a 40x32 crop.
CONVOLUTIONS = (
    (1, 16, 6, 2, 2),
    (16, 16, 3, 1, 1),
    (16, 32, 4, 2, 1),
    (32, 32, 3, 1, 1),
    (32, 48, 4, 2, 1),
    (48, 64, 3, 1, 0),
    (64, FEATURE_COUNT, (2, 3), 1, 0),
)
NOISE_FLOOR = 2.0  # gray levels added to a crop's standard deviation, so that a blank crop stays blank
POINT_UNIT = 0.05  # eye distances per unit of the landmark head


class EyeNetwork(nn.Module):
    point_mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for convolution in CONVOLUTIONS:
            self.features.extend([nn.Conv2d(*convolution), nn.BatchNorm2d(convolution[1]), nn.ReLU()])
        self.state = nn.Linear(FEATURE_COUNT, CLASS_COUNT + 1)
        self.points = nn.Linear(FEATURE_COUNT, POINT_COUNT * 2)
        self.register_buffer("point_mean", torch.zeros(POINT_COUNT * 2))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Map crops (N, 1, 32, 40) in gray levels to the state (N, 5) and the landmarks (N, 152).

        The state is four class logits and the logit of the openness. Landmarks are x, y in the eye's frame.
        """
        centered = crops - crops.mean((2, 3), keepdim=True)
        variance = (centered * centered).mean((2, 3), keepdim=True)
        features = self.features(centered * torch.rsqrt(variance + NOISE_FLOOR**2))
        features = features.reshape(-1, FEATURE_COUNT)
        return self.state(features), self.points(features) * POINT_UNIT + self.point_mean
