"""PCA whitening of the landmarks during training, folded into the Student's first layer afterwards.

The iris position has far less variance than the head pose, so it is learned slowly from raw coordinates.
Folding restores the original architecture.
"""

import torch
from torch import Tensor, nn

from lipe.face import landmarks
from lipe.face.refinement import EYELID_POINT_COUNT, EYES, LIPS
from lipe.models.student import GEOMETRY_FEATURE_COUNT, LANDMARK_VALUE_COUNT, LIPEV2Student

COMPONENT_COUNT = 64
LANDMARK_NOISE_STD = 0.005  # in eye distances
NON_EYE_WEIGHT = 0.3


class Whitening:
    """Make `student` take whitened landmarks until `fold_into_student` is called.

    Args:
        student: The network whose first layer is replaced.
        examples: Landmarks (n, 956) to compute the principal components from.
        keep_weights: Preserve the function of a trained first layer. Otherwise the layer is initialized again.

    Attributes:
        noise_std: The standard deviation (64,) of the landmark noise in each whitened component.
    """

    def __init__(self, student: LIPEV2Student, examples: Tensor, keep_weights: bool) -> None:
        weight, bias = (parameter.detach() for parameter in student.geometry[0].parameters())
        self._student = student
        self._mean = student.landmark_mean if keep_weights else examples.mean(0)
        if keep_weights:  # A trained layer has rank `COMPONENT_COUNT`: whiten within its row space.
            basis = torch.linalg.svd(weight.double()).Vh[:COMPONENT_COUNT].T
        else:
            basis = torch.diag(_get_landmark_weights().flatten()).double()
        projected = (examples - self._mean).double() @ basis
        variances, axes = torch.linalg.eigh(projected.T @ projected / len(projected))
        scale = (variances[-COMPONENT_COUNT:] + LANDMARK_NOISE_STD**2).rsqrt()
        self._matrix = (basis @ axes[:, -COMPONENT_COUNT:] * scale).float()
        self.noise_std = (LANDMARK_NOISE_STD * scale).float()

        layer = nn.Linear(COMPONENT_COUNT, GEOMETRY_FEATURE_COUNT)
        if keep_weights:
            layer.weight.data, layer.bias.data = weight @ torch.linalg.pinv(self._matrix).T, bias
        student.geometry[0], student.landmark_mean = layer, torch.zeros(COMPONENT_COUNT)

    def transform_landmarks(self, landmarks: Tensor) -> Tensor:
        """Whiten `landmarks` (n, 956) to (n, 64), in ascending order of variance."""
        return (landmarks - self._mean) @ self._matrix

    def fold_into_student(self) -> None:
        """Replace the Student's first layer with an equivalent one that takes unwhitened landmarks."""
        weight, bias = self._student.geometry[0].parameters()
        layer = nn.Linear(LANDMARK_VALUE_COUNT, GEOMETRY_FEATURE_COUNT)
        layer.load_state_dict({"weight": weight @ self._matrix.T, "bias": bias})
        self._student.geometry[0], self._student.landmark_mean = layer, self._mean


def _get_landmark_weights() -> Tensor:
    weights = torch.full((landmarks.LANDMARK_COUNT, 2), NON_EYE_WEIGHT)
    weights[landmarks.MESH_COUNT :] = 1  # the irises
    for eye in EYES:
        weights[eye.indices[: 2 * EYELID_POINT_COUNT]] = 1  # the eyelids and the next contour
    weights[LIPS.indices] = 0  # Lips move in speech, can be masked, and are not refined in a stream.
    return weights
