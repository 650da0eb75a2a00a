"""A teacher for unlabeled faces: a pretrained ResNet that sees the full-resolution eye crops."""

from pathlib import Path

import torch
from torch import Tensor, nn

from lipe.errors import DependencyError, InputError
from lipe.gaze.patches import EYE_CROP_SIZE

STAGE_COUNT = 3  # A fourth stage would reduce the eyes to a few cells.
FEATURE_COUNT = 256
NOISE_FLOOR = 2.0  # Gray levels that are added to a crop's standard deviation.
HEAD_ANGLE_SCALE, OUTPUT_SCALE = 3.0, 0.5  # Angles in radians have about unit variance in between.


class BackboneTeacher(nn.Module):
    """Predicts the gaze with `backbone`, the name of a ResNet on the Hugging Face Hub or its directory.

    Raises:
        DependencyError: `transformers` is not installed.
        InputError: `backbone` cannot be loaded, or is not a ResNet with safetensors weights.
    """

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone = _load_resnet(backbone)
        self.features = nn.Sequential(nn.LazyLinear(FEATURE_COUNT), nn.LayerNorm(FEATURE_COUNT))
        self.head_pose = nn.Linear(2, FEATURE_COUNT)
        self.output_head = nn.Sequential(
            nn.GELU(), nn.Linear(FEATURE_COUNT, 128), nn.GELU(), nn.Linear(128, 2)
        )
        self.eval()(torch.zeros(1, 2, *EYE_CROP_SIZE[::-1]), torch.zeros(1, 2))  # Sizes the lazy layer.

    def forward(self, eye_crops: Tensor, head_angles: Tensor) -> Tensor:
        """Map `eye_crops` (N, 2, 40, 64) in gray levels and `head_angles` (N, 2) to pitch and yaw (N, 2)."""
        std, mean = torch.std_mean(eye_crops, (2, 3), keepdim=True)
        stacked = ((eye_crops - mean) / (std + NOISE_FLOOR)).flatten(1, 2)[:, None].expand(-1, 3, -1, -1)
        feature_maps = self.backbone(stacked.contiguous(memory_format=torch.channels_last)).last_hidden_state
        features = self.features(feature_maps.flatten(1)) + self.head_pose(head_angles * HEAD_ANGLE_SCALE)
        return self.output_head(features) * OUTPUT_SCALE


def _load_resnet(name: str) -> nn.Module:
    if (name.startswith(".") or Path(name).is_absolute()) and not Path(name).is_dir():
        raise InputError(f"the backbone directory {name} does not exist")
    try:
        import transformers
    except ModuleNotFoundError:
        raise DependencyError(
            "a backbone needs transformers: install lipe-gaze with its teacher extra"
        ) from None
    transformers.logging.set_verbosity_error()  # It reports the unused classifier.
    transformers.logging.disable_progress_bar()
    try:
        config, _ = transformers.ResNetConfig.get_config_dict(name)
        if config.get("model_type") != "resnet":
            raise ValueError(f"its model_type is {config.get('model_type')!r}, expected 'resnet'")
        resnet = transformers.ResNetModel.from_pretrained(name, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the backbone {name}: {error}") from error
    del resnet.encoder.stages[STAGE_COUNT:]
    return resnet
