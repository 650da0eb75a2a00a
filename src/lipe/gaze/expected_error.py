"""The expected gaze error: the network's prediction, combined with indicators that renders cannot teach it."""

from typing import NamedTuple


class ErrorWeights(NamedTuple):
    """Weights of the terms of `Gaze.error`, which training fits. The field names are stored in the model file.

    The defaults are those of the models of release 0.1.0, whose files have no weights.
    """

    predicted: float = 0.72
    coarse_disagreement: float = 0.18
    head_yaw: float = 0.04
    flip_mean: float = 0.8
    flip_disagreement: float = 0.25

    def adjust_expected_error(self, predicted: float, coarse_disagreement: float, head_yaw: float) -> float:
        """Combine the predicted error, the angle between the fine and coarse gaze, and the head yaw (radians)."""
        return (
            self.predicted * predicted
            + self.coarse_disagreement * coarse_disagreement
            + self.head_yaw * abs(head_yaw)
        )

    def combine_flip_errors(self, mean_error: float, disagreement: float) -> float:
        """Combine the mean error of an image and its flip with the angle between their estimates (radians)."""
        return self.flip_mean * mean_error + self.flip_disagreement * disagreement
