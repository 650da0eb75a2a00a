"""The gaze while one eye is closed or covered."""

import functools
import math

import numpy as np
import pytest
from face_images import frame_with

from lipe import Camera, Tracker
from lipe.face import landmarks
from lipe.face.eye_state import EyeState
from lipe.face.locator import FaceLocator
from lipe.gaze.normalization import normalize_face
from lipe.gaze.single_eye import HOLD_S, Reference, SingleEye, SingleEyeSelector
from lipe.geometry import angle_between
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime
from lipe.synthetic.script import Closure, Fixation, HandPass, Script
from lipe.synthetic.sequence import Sequence

BOTH_OPEN, LEFT_CLOSED = EyeState(("open", "open"), (1, 1)), EyeState(("closed", "open"), (0, 1))


@pytest.fixture(scope="module")
def face(astronaut):
    points = FaceLocator(Runtime()).locate_face(ArraySampler(frame_with(astronaut, (320, 240, 2)))).points
    return normalize_face(points, Camera.from_default_fov(640, 480))


@pytest.mark.parametrize("index", [0, 1])
def test_copied_iris_is_near_real_one_and_moves_with_visible_iris(face, index):
    hidden_pupil, points = landmarks.PUPILS[1 - index], face.points.copy()
    points[landmarks.IRISES[index]] += (0.05, -0.02)
    still, moved = (SingleEye(index).copy_landmarks(f).points for f in (face, face._replace(points=points)))
    assert still[hidden_pupil] == pytest.approx(face.points[hidden_pupil], abs=0.02)
    assert moved[hidden_pupil] - still[hidden_pupil] == pytest.approx((0.05, -0.02), abs=1e-5)


def test_offset_ignores_displaced_last_reference_and_outlasts_short_reopening(face):
    selector = SingleEyeSelector()
    select_eye = functools.partial(selector.select_eye, predict_angles=lambda reference, eye: (0.0, 0.0))
    assert select_eye(face, LEFT_CLOSED, 0) is None  # No reference exists yet.
    for time_s, angles in enumerate([(0.1, 0.2), (0.1, 0.2), (0.9, 0.9)], 1):
        selector.record_reference(Reference(face, None, angles), BOTH_OPEN, time_s)
    assert select_eye(face, LEFT_CLOSED, 4) == SingleEye(1, (0.1, 0.2))
    assert select_eye(face, BOTH_OPEN, 4 + 0.9 * HOLD_S).eye_index == 1
    assert select_eye(face, BOTH_OPEN, 4 + 1.1 * HOLD_S) is None


@pytest.mark.parametrize(
    "event", [HandPass(1.5, 3, "left"), Closure(1.5, 3, eye="right")], ids=["hand", "wink"]
)
def test_gaze_is_steady_when_one_eye_is_hidden_and_follows_other_eye(event):
    errors_deg, yaws = [], []
    for seed in (41, 42, 43):
        script = Script(4, [event, Fixation(3, 0, math.radians(20), 0, 0)])
        sequence = Sequence(script, seed, "column", fps=5, size=(256, 256))
        tracker = Tracker(sequence.camera)
        gazes = [tracker.update(image, time_s) for time_s, image, _ in sequence]
        before, hidden, glance = gazes[6], gazes[14], gazes[-1]
        assert (
            hidden.patches is None or (hidden.patches[:2] == hidden.patches[2:]).all()
        ) and hidden.source == "eyes"
        errors_deg.append(math.degrees(angle_between(before.vector, hidden.vector)))
        yaws.append(math.degrees(glance.yaw - hidden.yaw))
    assert np.median(errors_deg) < 5 and np.median(yaws) == pytest.approx(20, abs=6)
