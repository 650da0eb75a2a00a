import cv2
import numpy as np
import pytest
from face_images import frame_with

from lipe.face.eye_crops import get_eye_frames, sample_eye
from lipe.face.eye_tracker import CHECK_INTERVAL_S, MAX_FIT_AGE_S, EyeObserver, EyeTrack
from lipe.face.landmarker import LandmarkResult
from lipe.face.landmarks import FLIP_INDEX, INNER_LIP_CENTERS, PUPILS
from lipe.face.locator import FaceLocator
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime

EYE_DISTANCE_PX = 86


@pytest.fixture(scope="module")
def frame(astronaut):
    return frame_with(astronaut, (320, 240, 2, 20))


@pytest.fixture(scope="module")
def fit(frame):
    return FaceLocator(Runtime()).locate_face(ArraySampler(frame))


@pytest.fixture(scope="module")
def points(fit):
    return fit.points


@pytest.fixture
def track(frame, fit):
    return EyeTrack(EyeObserver(Runtime()), ArraySampler(frame), fit, 0.0)


@pytest.fixture(scope="module")
def closed_mouth_fit(fit):
    return move_landmarks(fit, INNER_LIP_CENTERS[1], np.subtract(*fit.crop_points[INNER_LIP_CENTERS]))


def move_landmarks(fit, indices, offset):
    crop_points = fit.crop_points.copy()
    crop_points[indices] += offset
    return LandmarkResult(fit.matrix, crop_points, fit.presence_logit)


def create_next_track(frame, fit, previous_track):
    return EyeTrack(EyeObserver(Runtime()), ArraySampler(frame), fit, 0.0, previous_track.bias)


def shift_frame(frame, dx, dy):
    return ArraySampler(cv2.warpAffine(frame, np.float32([[1, 0, dx], [0, 1, dy]]), (640, 480)))


def test_flipped_face_gives_same_crops_in_opposite_order(frame, points):
    flipped_points = points[FLIP_INDEX] * (-1, 1, 1) + (639, 0, 0)
    crops = [sample_eye(ArraySampler(frame), eye) for eye in get_eye_frames(points)]
    flipped = [sample_eye(ArraySampler(frame[:, ::-1]), eye) for eye in get_eye_frames(flipped_points)]
    np.testing.assert_allclose(np.float32(flipped[::-1]), np.float32(crops), atol=2)


@pytest.mark.parametrize("shift", [(0, 0), (3, 0), (-2, 3)])
def test_landmarks_follow_small_shift(track, frame, points, shift):
    for time_s in (0.03, 0.06):
        assert track.propagate_landmarks(shift_frame(frame, *shift), time_s)
    assert np.abs(track.points[:, :2] - points[:, :2] - shift).max() < 0.01 * EYE_DISTANCE_PX
    assert track.eyes.classes == ("open", "open")


def test_large_shift_old_fit_and_missing_face_each_need_new_fit(track, frame):
    assert not track.propagate_landmarks(shift_frame(frame, 0, 0.4 * EYE_DISTANCE_PX), 0.03)
    assert not track.propagate_landmarks(ArraySampler(np.full_like(frame, 110)), 0.06)
    assert track.propagate_landmarks(ArraySampler(frame), 0.09)
    assert not track.propagate_landmarks(ArraySampler(frame), MAX_FIT_AGE_S)


def test_gradual_translation_needs_no_fit(track, frame, points):
    for index in range(1, 9):
        assert track.propagate_landmarks(shift_frame(frame, 3 * index, 0), index / 30)
    assert np.abs(track.points[:, :2] - points[:, :2] - (24, 0)).mean() < 0.03 * EYE_DISTANCE_PX


def test_gradual_roll_about_neck_needs_fit_past_rotation_limit(track, frame):
    results = [
        track.propagate_landmarks(
            ArraySampler(cv2.warpAffine(frame, cv2.getRotationMatrix2D((320, 420), degrees, 1), (640, 480))),
            degrees / 60,
        )
        for degrees in range(1, 19)
    ]
    assert 13 <= results.index(False) <= 16


def test_large_step_is_followed_and_shifts_next_roi(track, frame, fit):
    assert track.propagate_landmarks(shift_frame(frame, 0, 10), 0.03)
    assert np.abs(track.points[:, :2] - fit.points[:, :2] - (0, 10)).mean() < 0.02 * EYE_DISTANCE_PX
    assert track.predict_roi()[:2] == pytest.approx((fit.roi.x, fit.roi.y + 10), abs=2)


def test_noise_of_one_fit_is_averaged_with_previous_fit(track, frame, fit):
    noisy_fit = move_landmarks(fit, PUPILS, (2, 0, 0))
    expected = (fit.points + noisy_fit.points) / 2
    np.testing.assert_allclose(create_next_track(frame, noisy_fit, track).points, expected, atol=0.01)


def test_unchanged_eyes_reuse_observation_for_limited_time(track, frame):
    fitted_points = track.points
    assert track.propagate_landmarks(ArraySampler(frame), 0.03) and track.points is fitted_points
    assert track.propagate_landmarks(ArraySampler(frame), 0.1) and track.points is not fitted_points


def test_change_in_one_eye_prevents_reuse(track, frame):
    fitted_points = track.points
    center = fitted_points[PUPILS[0], :2].round().astype(int) + np.array((6, 0))
    changed = cv2.circle(frame.copy(), center.tolist(), 5, (20, 20, 20), cv2.FILLED)
    assert track.propagate_landmarks(ArraySampler(changed), 0.03) and track.points is not fitted_points


def test_confirmed_fit_lasts_until_max_age(track, frame, closed_mouth_fit):
    next_track = create_next_track(frame, closed_mouth_fit, track)
    assert next_track.propagate_landmarks(ArraySampler(frame), CHECK_INTERVAL_S)
    assert not next_track.propagate_landmarks(ArraySampler(frame), MAX_FIT_AGE_S)


def test_first_fit_and_fit_of_open_mouth_expire_at_check_interval(track, frame, closed_mouth_fit):
    first_track = EyeTrack(EyeObserver(Runtime()), ArraySampler(frame), closed_mouth_fit, 0.0)
    open_mouth_fit = move_landmarks(closed_mouth_fit, INNER_LIP_CENTERS[1], (0, 12, 0))
    for expiring_track in first_track, create_next_track(frame, open_mouth_fit, track):
        assert not expiring_track.propagate_landmarks(ArraySampler(frame), CHECK_INTERVAL_S)


def test_change_of_lips_needs_fit_at_check_interval(track, frame, closed_mouth_fit):
    next_track = create_next_track(frame, closed_mouth_fit, track)
    center = closed_mouth_fit.points[INNER_LIP_CENTERS[0], :2].round().astype(int).tolist()
    changed = ArraySampler(cv2.circle(frame.copy(), center, 9, (40, 20, 20), cv2.FILLED))
    assert next_track.propagate_landmarks(changed, CHECK_INTERVAL_S / 2)
    assert not next_track.propagate_landmarks(changed, CHECK_INTERVAL_S)
