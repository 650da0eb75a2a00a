"""The expected error of the shipped weights, and profiles of their predecessors."""

import numpy as np
import pytest
from face_images import frame_with

from lipe import Profile, Tracker
from lipe.face.locator import FaceLocator
from lipe.gaze import profile as profile_module
from lipe.gaze.profile import AxisCorrection
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime
from lipe.training import eye_warps

RELEASED_FINGERPRINTS = {"default": "b1aca11e", "open": "c0ee5f0d"}  # Of release 0.1.0


@pytest.fixture(scope="module")
def frame(astronaut):
    return frame_with(astronaut, (320, 240, 2))


@pytest.fixture(scope="module", params=RELEASED_FINGERPRINTS)
def model(request):
    return request.param


def test_expected_error_grows_when_one_eye_is_rotated(frame, model, monkeypatch):
    points = FaceLocator(Runtime()).locate_face(ArraySampler(frame)).points
    errors = []
    with Tracker(model=model) as tracker:
        for eye_index, yaw_deg in ((0, 22), (1, -22)):
            for name in ("MIN_REDIRECTION", "MAX_REDIRECTION"):
                monkeypatch.setattr(eye_warps, name, np.radians([0, yaw_deg]))
            warped, _ = eye_warps.redirect_gaze(frame, points, np.random.default_rng(0), [eye_index])
            errors.append(tracker.estimate(warped).error)
        ratios = np.divide(errors, tracker.estimate(frame).error)
    assert ratios.mean() > 1.05


def test_profile_of_released_weights_is_applied_in_part_with_one_warning(frame, model, caplog):
    profile_module._warn_about_earlier_model.cache_clear()
    profile = Profile(RELEASED_FINGERPRINTS[model], pitch=AxisCorrection(offset=0.1))
    first, second, uncalibrated = (
        Tracker(model=model, profile=p).estimate(frame) for p in (profile, profile, None)
    )
    assert first.pitch == second.pitch
    assert 0.02 < first.pitch - uncalibrated.pitch < 0.09
    assert caplog.text.count("calibrating again") == 1
