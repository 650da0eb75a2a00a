"""The offset from the eye network's landmarks to Face Mesh's, averaged over the recent fits of one face.

The network has a bias on each face, which changes slowly. The mesh has noise, which changes with every fit.
"""

from typing import NamedTuple

import numpy as np

from lipe.face.eye_crops import get_eye_indices
from lipe.face.eye_state import EyeState
from lipe.geometry import Array

# The weight of one fit. Neither model locates an iris that it cannot see.
FIT_WEIGHTS = {"open": 1.0, "lowered": 1.0, "closed": 0.2, "occluded": 0.2}
MAX_PRIOR_WEIGHT = 1.5  # Of all earlier fits together.


class EyeBias(NamedTuple):
    offsets: Array
    """(2, 76, 2), in each eye's frame."""
    weights: Array
    """(2,): the total weight of the fits in each eye's mean."""


def estimate_eye_bias(
    mesh_points: Array, network_points: Array, frames: Array, eyes: EyeState, prior: EyeBias | None
) -> EyeBias:
    """Return the offsets in one fit, averaged with `prior` for each visible eye.

    Args:
        mesh_points: The fit's landmarks (478, 3) in image pixels.
        network_points: The eye network's landmarks (2, 76, 2) in `frames`.
        frames: (2, 2, 3), from each eye's frame to the image.
        eyes: The state of the eyes in the fitted image.
        prior: The result for the previous fit of the same face.
    """
    axes, origins = frames[..., :2], frames[:, None, :, 2]
    inverse_axes = axes / axes[0, :, 0].dot(axes[0, :, 0])  # The axes are orthogonal and of equal length.
    offsets = (mesh_points.take(get_eye_indices(), axis=0)[..., :2] - origins) @ inverse_axes - network_points
    weights = np.array([FIT_WEIGHTS[eye_class] for eye_class in eyes.classes])
    if prior:
        prior_weights = np.minimum(prior.weights, MAX_PRIOR_WEIGHT) * eyes.is_visible
        weights += prior_weights
        offsets += (prior.offsets - offsets) * (prior_weights / weights)[:, None, None]
    return EyeBias(offsets, weights)
