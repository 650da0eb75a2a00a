"""The Student's errors on extracted features, and the correction of its gain."""

import logging

import numpy as np
import torch

from lipe.geometry import Array, angle_between, vector_from_angles
from lipe.models.student import LIPEV2Student
from lipe.training.preprocessing import Features, map_in_chunks

logger = logging.getLogger(__name__)

MIN_LABEL_STD = np.radians(12)  # labels with less variation give no reliable gain
MAX_OUTPUT_SCALE = 1.1


@torch.no_grad()
def predict_angles(student: LIPEV2Student, features: Features) -> Array:
    """Return the State A pitch and yaw (n, 2) of `student` in radians."""

    def predict_chunk(patches: Array, landmarks: Array) -> Array:
        return student(torch.from_numpy(patches), torch.from_numpy(landmarks)).numpy()

    return map_in_chunks(predict_chunk, features.extract_patches(student.patch_windows), features.landmarks)


def compute_angular_errors(student: LIPEV2Student, features: Features) -> Array:
    """Return the angular errors (n,) of `student` in radians."""
    predicted = vector_from_angles(*predict_angles(student, features).T)
    return angle_between(predicted, vector_from_angles(*features.angles.T))


@torch.no_grad()
def correct_gain(student: LIPEV2Student, feature_sets: list[Features]) -> None:
    """Scale each output of `student` by `gain ** -0.5`, with the gain measured on `feature_sets`.

    Regression shrinks predictions toward the mean, which lowers the mean error but underestimates glances.
    """
    predicted = np.concatenate([predict_angles(student, features) for features in feature_sets])
    ground_truth = np.concatenate([features.angles for features in feature_sets])
    for axis, head in enumerate((student.pitch, student.yaw)):
        labels = ground_truth[:, axis]
        if labels.std() >= MIN_LABEL_STD:
            gain = np.polyfit(labels, predicted[:, axis], 1)[0]
            scale = np.clip(gain, MAX_OUTPUT_SCALE**-2, 1) ** -0.5
            logger.debug("%s gain is %.3f: scaling the output by %.3f", ("pitch", "yaw")[axis], gain, scale)
            for parameter in head[-1].parameters():
                parameter.mul_(scale)
