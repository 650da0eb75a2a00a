import math

import cv2
import numpy as np
import pytest
from face_images import frame_with
from hypothesis import given
from hypothesis import strategies as st

from lipe.face.eye_tracker import MAX_RESIDUAL
from lipe.face.head_motion import HeadAligner
from lipe.face.landmarks import EYE_CORNERS
from lipe.face.locator import FaceLocator
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime


@pytest.fixture(scope="module")
def frame(astronaut):
    return frame_with(astronaut, (320, 240, 2))


@pytest.fixture(scope="module")
def fit(frame):
    return FaceLocator(Runtime()).locate_face(ArraySampler(frame))


def align_head(frame, fit, later_frame, shift=(0, 0)):
    return HeadAligner(ArraySampler(frame), fit.points, fit.roi).align_head(ArraySampler(later_frame), shift)


@given(st.floats(-3, 3), st.floats(0.98, 1.02), st.floats(-20, 20), st.floats(0.8, 1))
def test_alignment_recovers_roll_and_scale_despite_shift_and_exposure(frame, fit, roll_deg, scale, dx, gain):
    matrix = cv2.getRotationMatrix2D(fit.points[EYE_CORNERS, :2].mean(axis=(0, 1)).tolist(), roll_deg, scale)
    moved = cv2.warpAffine(
        cv2.convertScaleAbs(frame, alpha=gain), np.add(matrix, [[0, 0, dx], [0, 0, 0]]), (640, 480)
    )
    motion = align_head(frame, fit, moved, (dx, 0))
    expected = fit.points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    assert np.abs(motion.points[:, :2] - expected).mean() < 0.7
    assert math.degrees(motion.angle) == pytest.approx(abs(roll_deg), abs=1)
    assert motion.residual < MAX_RESIDUAL


def test_occluder_leaves_large_residual(frame, fit):
    occluded = cv2.rectangle(frame.copy(), (280, 270), (360, 380), (0, 0, 0), cv2.FILLED)
    assert align_head(frame, fit, occluded).residual > MAX_RESIDUAL


def test_uniform_image_gives_no_motion(frame, fit):
    motion = align_head(np.zeros_like(frame), fit, np.zeros_like(frame))
    np.testing.assert_allclose(motion.points, fit.points, atol=1e-3)
