"""The Student: the network that regresses pitch and yaw from four 8x8 eye patches and 478 landmarks."""

import itertools
from typing import Literal

import torch
from torch import Tensor, nn

from lipe.errors import ConfigurationError
from lipe.gaze.patches import DEFAULT_PATCH_WINDOWS

LANDMARK_VALUE_COUNT = 956
PATCH_SHAPE = (4, 8, 8)
GEOMETRY_FEATURE_COUNT = 256


class LIPEV2Student(nn.Module):
    """An appearance branch and a geometry branch, fused before one head for each angle.

    Args:
        conv_layers: Convolutions in the appearance branch: 3 with `fusion="add"` (367,618 parameters),
            or 2 with `fusion="concat"`.
        fusion: Whether the two branches' features are added or concatenated.

    Raises:
        ConfigurationError: `conv_layers` and `fusion` are another combination.
    """

    landmark_mean: Tensor

    def __init__(self, conv_layers: Literal[2, 3] = 3, fusion: Literal["add", "concat"] = "add") -> None:
        super().__init__()
        if (conv_layers, fusion) not in {(3, "add"), (2, "concat")}:
            raise ConfigurationError(
                f"(conv_layers, fusion) must be (3, 'add') or (2, 'concat'), got {(conv_layers, fusion)}"
            )
        self.fusion = fusion
        self.patch_windows = DEFAULT_PATCH_WINDOWS  # The parts of the eye crops that the weights expect.
        channels = [1, 16, 32, 64][: conv_layers + 1]
        self.appearance_feature_count = PATCH_SHAPE[0] * channels[-1]

        self.appearance = nn.Sequential()
        for in_channels, out_channels in itertools.pairwise(channels):
            self.appearance.extend([nn.Conv2d(in_channels, out_channels, 3), nn.ReLU(inplace=True)])
        self.appearance.append(nn.AdaptiveAvgPool2d(1))
        self.geometry = nn.Sequential(
            nn.Linear(LANDMARK_VALUE_COUNT, GEOMETRY_FEATURE_COUNT),
            nn.LayerNorm(GEOMETRY_FEATURE_COUNT),
            nn.ReLU(),
            nn.Dropout(0.05),
            nn.Linear(GEOMETRY_FEATURE_COUNT, GEOMETRY_FEATURE_COUNT),
            nn.ReLU(),
        )
        fused_count = GEOMETRY_FEATURE_COUNT + (self.appearance_feature_count if fusion == "concat" else 0)
        self.pitch = nn.Sequential(nn.Linear(fused_count, 64), nn.ReLU(), nn.Linear(64, 1))
        self.yaw = nn.Sequential(nn.Linear(fused_count, 64), nn.ReLU(), nn.Linear(64, 1))

        # Training sets the mean, so that callers pass normalized landmarks without further preprocessing.
        self.register_buffer("landmark_mean", torch.zeros(LANDMARK_VALUE_COUNT))
        self._initialize_weights()

    def forward(self, patches: Tensor | None, landmarks: Tensor) -> Tensor:
        """Predict pitch and yaw (N, 2), in radians in the virtual camera's frame.

        Args:
            patches: (N, 4, 8, 8) in [0, 1] for State A, or None for State B.
            landmarks: (N, 956), the normalized x and y of each landmark.
        """
        return self.regress_angles(self.embed_geometry(landmarks), patches)

    def embed_geometry(self, landmarks: Tensor) -> Tensor:
        """Map `landmarks` (N, 956) to the geometry features (N, 256) that both states use."""
        return self.geometry(landmarks - self.landmark_mean)

    def regress_angles(self, geometry: Tensor, patches: Tensor | None) -> Tensor:
        """Predict pitch and yaw (N, 2) from `geometry` (N, 256) and `patches`, as in `forward`."""
        return self.fuse_features(geometry, None if patches is None else self.embed_appearance(patches))

    def embed_appearance(self, patches: Tensor) -> Tensor:
        """Map `patches` (N, 4, 8, 8) to the appearance features (N, `appearance_feature_count`)."""
        return self.appearance(patches.reshape(-1, 1, *PATCH_SHAPE[1:])).reshape(
            -1, self.appearance_feature_count
        )

    def fuse_features(self, geometry: Tensor, appearance: Tensor | None) -> Tensor:
        """Predict pitch and yaw (N, 2) from the features of both branches. `appearance` is None for State B."""
        if appearance is not None:
            fused = geometry + appearance if self.fusion == "add" else torch.cat([geometry, appearance], 1)
        elif self.fusion == "concat":
            fused = nn.functional.pad(geometry, (0, self.appearance_feature_count))
        else:
            fused = geometry
        return torch.cat([self.pitch(fused), self.yaw(fused)], 1)

    def _initialize_weights(self) -> None:
        """Apply Kaiming initialization before each ReLU, and Xavier initialization to the output layers."""
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                if layer in (self.pitch[-1], self.yaw[-1]):
                    nn.init.xavier_uniform_(layer.weight)
                else:
                    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.get_parameter("bias"))
