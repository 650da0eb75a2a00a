"""The settings that determine the result of a training run."""

from dataclasses import dataclass
from typing import Any

ARCHITECTURES: dict[str, dict[str, Any]] = {"add": {}, "concat": {"conv_layers": 2, "fusion": "concat"}}
"""The Student's constructor arguments for each architecture."""
TRAINING_SPLITS = {
    "both": ("train",),
    "test": ("train", "validation"),
    "none": ("train", "validation", "test"),
}
"""The splits that are trained on, for each value of `hold_out`."""


@dataclass(frozen=True)
class TrainingSettings:
    """The options of a training run. `docs/training.md` describes each."""

    step_count: int
    seed: int = 0
    dataset_weights: list[float] | None = None
    """Relative number of rows in a batch, for each data set. Default: the square root of its size."""
    copy_counts: list[int] | None = None
    """Number of augmented copies of an image, for each data set."""
    hold_out: str = "both"
    initial_model: str | None = None
    """Name or path of a model to fine-tune."""
    architecture: str = "add"
    loss: str = "wing"
    use_patches: bool = True
    """False disables the appearance branch."""
    learning_rate: float | None = None
    """The peak rate. The default depends on whether there is an `initial_model`."""
    teachers: list[str] | None = None
    """The models and tables of estimates that label the unlabeled data sets. Default: `initial_model`, or "open"."""
    has_eye_contact: bool = False
    """Whether many of the unlabeled faces look at the lens."""
    batch_size: int | None = None
    backbone: str | None = None
    """A pretrained ResNet that relabels the unlabeled data: its name on the Hugging Face Hub, or a directory."""
    backbone_step_count: int | None = None
    patch_windows: list[int] | None = None
    """Width and height of the two patches of an eye. Default: those of `initial_model`, or `DEFAULT_PATCH_WINDOWS`."""

    def to_dict(self) -> dict[str, Any]:
        """Return the settings under the keys of `settings.json`."""
        return {
            "steps": self.step_count,
            "seed": self.seed,
            "shares": self.dataset_weights,
            "copies": self.copy_counts,
            "hold_out": self.hold_out,
            "start": self.initial_model,
            "form": self.architecture,
            "loss": self.loss,
            "patches": self.use_patches,
            # An absent key reads as None, so the defaults of these must be None.
            "learning_rate": self.learning_rate,
            "teachers": self.teachers,
            "eye_contact": self.has_eye_contact or None,
            "batch_size": self.batch_size,
            "backbone": self.backbone,
            "backbone_steps": self.backbone_step_count,
            "patch_windows": self.patch_windows,
        }
