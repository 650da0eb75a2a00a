"""The eye network's loss, for labels that may leave several classes possible."""

import torch
from torch import Tensor
from torch.nn import functional

from lipe.face.eye_state import EYE_CLASSES
from lipe.face.landmarks import IRIS_POINT_COUNT
from lipe.face.refinement import EYELID_POINT_COUNT
from lipe.models.eye_network import CLASS_COUNT, POINT_COUNT, EyeNetwork
from lipe.training.eyes.augmentation import augment_eyes

OPENNESS_WEIGHT, POINT_WEIGHT = 1.0, 60.0
CLOSED_INDEX = EYE_CLASSES.index("closed")
CLASS_SMOOTHING = 0.004  # keeps the logits finite, so that the two eyes' evidence can be compared


def compute_loss(network: EyeNetwork, batch: dict[str, Tensor]) -> Tensor:
    """Return the loss on an augmented copy of `batch`, whose columns `lipe.training.eyes.examples` defines."""
    crops, points, occluded = augment_eyes(
        batch["crop"], batch["points"], batch["likelihood"].argmax(1) == CLOSED_INDEX
    )
    state, predicted_points = network(crops)

    likelihood = batch["likelihood"].masked_fill(occluded[:, None], 0)
    likelihood[:, -1] += occluded
    log_probabilities = state[:, :CLASS_COUNT].log_softmax(1)
    class_loss = -(log_probabilities + (likelihood + 1e-6).log()).logsumexp(1)
    class_loss = class_loss - CLASS_SMOOTHING * log_probabilities.sum(1)

    # The label is an interval; the target is the point of it that is nearest to the prediction.
    openness = state[:, CLASS_COUNT]
    target = openness.detach().sigmoid().clamp(*batch["openness"].T)
    openness_loss = functional.binary_cross_entropy_with_logits(openness, target, reduction="none")

    distances = (predicted_points.view(-1, POINT_COUNT, 2) - points).abs().sum(2)
    point_loss = (
        distances[:, :EYELID_POINT_COUNT].mean(1)
        + distances[:, EYELID_POINT_COUNT:-IRIS_POINT_COUNT].mean(1)
        + distances[:, -IRIS_POINT_COUNT:].mean(1)
    ) / 3
    regression = OPENNESS_WEIGHT * openness_loss + POINT_WEIGHT * batch["point_weight"] * point_loss
    return torch.mean(class_loss + regression * ~occluded)
