"""The gaze of one eye, while the other is closed or covered.

Face Mesh still gives the hidden eye landmarks, which displace the gaze by 10 degrees or more. So the Student gets a
copy of the visible eye instead. Its estimate from one eye has an offset that depends on the person and the camera,
which is measured on earlier frames that showed both eyes.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lipe.face import landmarks
from lipe.face.eye_crops import get_eye_indices
from lipe.face.eye_state import EyeState
from lipe.face.landmarks import IRIS_POINT_COUNT
from lipe.gaze.model import Angles
from lipe.gaze.normalization import NormalizedFace
from lipe.geometry import Array

PUPIL_OFFSET = 0.022  # Eye distances from the midpoint of an eye's corners toward the temple, on average.
REFERENCE_INTERVAL_S, REFERENCE_COUNT = 0.45, 5
HOLD_S = 0.25  # An eye at the edge of a hand alternates between visible and occluded.
MAX_HEAD_YAW = math.radians(40)  # Beyond this the nose hides the far eye, which the Student is trained on.
ERROR_FACTOR = 1.3  # The error from one eye relative to that from both, measured on renders.


class Reference(NamedTuple):
    """The Student's inputs and output for a frame that showed both eyes."""

    face: NormalizedFace
    eye_crops: Array
    angles: Angles


class SingleEye(NamedTuple):
    eye_index: int
    """The visible eye: 0 on the image's left, 1 on its right."""
    offset: Angles = (0.0, 0.0)
    """The gaze from both eyes minus that from this eye."""

    def copy_landmarks(self, face: NormalizedFace) -> NormalizedFace:
        """Return `face` with the hidden eye's contours mirrored from the visible eye, and its iris moved alike."""
        visible, hidden = get_eye_indices()[[self.eye_index, 1 - self.eye_index]]
        centers = face.points[landmarks.EYE_CORNERS, :].mean(axis=1)
        shape = (face.points[visible] - centers[self.eye_index]) * (-1, 1)
        outward = PUPIL_OFFSET if self.eye_index else -PUPIL_OFFSET
        shape[-IRIS_POINT_COUNT:, 0] -= 2 * (shape[-IRIS_POINT_COUNT, 0] + outward)
        points = face.points.copy()
        points[hidden] = centers[1 - self.eye_index] + shape
        return face._replace(points=points)

    def copy_crops(self, eye_crops: Array) -> Array:
        """Return the visible eye's crop twice."""
        return eye_crops[[self.eye_index, self.eye_index]]

    def correct_estimate(self, angles: Angles, error: float) -> tuple[Angles, float]:
        """Convert the Student's gaze and expected error for the copied inputs to those of the person."""
        return (angles[0] + self.offset[0], angles[1] + self.offset[1]), error * ERROR_FACTOR


type Predictor = Callable[[Reference, SingleEye], Angles]
"""Runs State A on one eye of a reference."""


class SingleEyeSelector:
    """Decides when a track uses one eye."""

    def __init__(self) -> None:
        self._references: deque[Reference] = deque(maxlen=REFERENCE_COUNT)
        self._reference_time_s = self._hidden_time_s = -math.inf
        self._single_eye: SingleEye | None = None

    def record_reference(self, reference: Reference, eyes: EyeState, time_s: float) -> None:
        """Keep a State A result if both `eyes` gave a gaze, at most once in `REFERENCE_INTERVAL_S`."""
        last_time_s = max(self._reference_time_s, self._hidden_time_s)
        if time_s - last_time_s >= REFERENCE_INTERVAL_S and all(eyes.has_gaze):
            self._references.append(reference)
            self._reference_time_s = time_s

    def select_eye(
        self, face: NormalizedFace, eyes: EyeState, time_s: float, predict_angles: Predictor
    ) -> SingleEye | None:
        """Return the only eye to use in this frame, or None for both."""
        left, right = eyes.has_gaze
        if left != right and self._references and abs(face.head_angles[1]) < MAX_HEAD_YAW:
            self._hidden_time_s = time_s
            if not self._single_eye or self._single_eye.eye_index != right:
                self._single_eye = self._measure_offset(SingleEye(int(right)), predict_angles)
        elif time_s - self._hidden_time_s > HOLD_S:
            self._single_eye = None
        return self._single_eye

    def _measure_offset(self, eye: SingleEye, predict_angles: Predictor) -> SingleEye:
        """Take the median over the references, since the approaching hand may have displaced the last one."""
        offsets = [
            np.subtract(reference.angles, predict_angles(reference, eye)) for reference in self._references
        ]
        count = len(offsets)  # `np.median` would import `numpy.ma`, which takes 1 MB.
        pitch, yaw = np.sort(offsets, axis=0)[[(count - 1) // 2, count // 2]].mean(axis=0).tolist()
        return eye._replace(offset=(pitch, yaw))
