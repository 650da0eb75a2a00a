import numpy as np
import pytest
from face_images import PUPILS, frame_with, get_eye_midpoint

from lipe import Tracker
from lipe.face import detector, landmarks
from lipe.face.locator import FaceLocator

DRIVER, PASSENGER = (160, 240, 1.3), (480, 240, 1.1)


def track_scenes(tracker, *scenes):
    """Track `scenes`, each a frame and its duration in seconds, at 10 frames per second."""
    frames = [frame for frame, seconds in scenes for _ in range(round(seconds * 10))]
    return [tracker.update(frame, index / 10) for index, frame in enumerate(frames)]


def test_pupil_landmarks_match_annotation(astronaut):
    points = Tracker().estimate(astronaut).landmarks
    assert points.shape == (478, 2)
    assert np.abs(points[landmarks.PUPILS] - PUPILS).max() < 1.5


def test_flip_index_maps_landmarks_of_flipped_image(astronaut):
    original, flipped = (Tracker().estimate(image).landmarks for image in (astronaut, astronaut[:, ::-1]))
    assert np.linalg.norm(flipped[landmarks.FLIP_INDEX] * (-1, 1) + (511, 0) - original, axis=1).max() < 5


@pytest.mark.parametrize(
    ("face", "size"),
    [
        ((320, 240, 3), (640, 480)),
        ((520, 100, 0.45), (640, 480)),
        ((1500, 300, 0.55), (1920, 1080)),
        ((320, 240, 1.5, 60), (640, 480)),
        ((320, 240, 1.5, -90), (640, 480)),
    ],
    ids=["close", "small", "distant", "roll 60", "roll -90"],
)
def test_estimate_finds_face_at_extreme_size_and_roll(astronaut, face, size):
    assert get_eye_midpoint(Tracker().estimate(frame_with(astronaut, face, size=size))) == pytest.approx(
        face[:2], abs=6
    )


def test_moving_face_is_tracked_with_one_short_range_pass_per_scan_period(astronaut, monkeypatch):
    tracker, input_sizes, detect_faces = Tracker(), [], detector.FaceDetector.detect_faces
    tracker.update(frame_with(astronaut, DRIVER), 0)
    monkeypatch.setattr(
        detector.FaceDetector,
        "detect_faces",
        lambda self, *args: input_sizes.append(self._input_size) or detect_faces(self, *args),
    )
    for step in range(1, 60):
        x = 160 + step * step / 12
        gaze = tracker.update(frame_with(astronaut, (x, 240, 1.3)), step / 30)
        assert get_eye_midpoint(gaze)[0] == pytest.approx(x, abs=2)
    assert input_sizes == [detector.SHORT_RANGE.input_size] * 2


@pytest.mark.parametrize(
    ("small_face", "large_face", "size"),
    [
        ((480, 240, 0.9), DRIVER, (640, 480)),
        ((1500, 300, 0.6), (300, 700, 1.0), (1920, 1080)),
        ((480, 240, 0.9, 90), (*DRIVER, 90), (640, 480)),
    ],
    ids=["near", "distant", "roll 90"],
)
def test_larger_face_replaces_first_face_within_three_seconds(astronaut, small_face, large_face, size):
    alone, both = (frame_with(astronaut, small_face, *others, size=size) for others in ([], [large_face]))
    gazes = track_scenes(Tracker(), (alone, 5), (both, 4))
    assert get_eye_midpoint(gazes[49]) == pytest.approx(small_face[:2], abs=6)
    assert all(get_eye_midpoint(gaze) == pytest.approx(large_face[:2], abs=6) for gaze in gazes[80:])
    assert gazes[50:].count(None) == 1


def test_driver_is_tracked_again_after_passer_by_leaves(astronaut):
    alone, both = frame_with(astronaut, DRIVER), frame_with(astronaut, DRIVER, (470, 240, 1.8))
    gazes = track_scenes(Tracker(), (alone, 6), (both, 4), (alone, 4))
    assert get_eye_midpoint(gazes[99])[0] > 400
    assert all(get_eye_midpoint(gaze)[0] < 200 for gaze in gazes[130:])


def test_new_driver_of_other_size_is_tracked_after_long_absence(astronaut):
    scenes = (
        (frame_with(astronaut, DRIVER), 6),
        (frame_with(astronaut), 10),
        (frame_with(astronaut, (200, 270, 0.95)), 1),
    )
    assert get_eye_midpoint(track_scenes(Tracker(), *scenes)[-5]) == pytest.approx((200, 270), abs=4)


def test_similar_faces_give_one_warning_and_no_switch(astronaut, caplog):
    gazes = track_scenes(Tracker(), (frame_with(astronaut, DRIVER, (480, 240, 1.27)), 8))
    assert len({get_eye_midpoint(gaze)[0] < 320 for gaze in gazes}) == 1
    (record,) = caplog.records
    assert (record.levelname, record.parameter) == ("WARNING", "driver")
    assert "the driver parameter" in record.getMessage()


def test_passenger_is_not_tracked_while_driver_is_occluded(astronaut):
    both, passenger_only = frame_with(astronaut, DRIVER, PASSENGER), frame_with(astronaut, PASSENGER)
    gazes = track_scenes(Tracker(), (both, 10), (passenger_only, 40), (both, 1))
    assert gazes[100:500] == [None] * 400
    assert all(get_eye_midpoint(gaze)[0] < 200 for gaze in gazes[:100] + gazes[502:])


def test_short_track_expires_after_lost_track_timeout(astronaut):
    gazes = track_scenes(
        Tracker(), (frame_with(astronaut, DRIVER, PASSENGER), 1), (frame_with(astronaut, PASSENGER), 6)
    )
    assert get_eye_midpoint(gazes[-1])[0] > 400


@pytest.mark.parametrize(
    ("driver", "x"), [("largest", 160), ("left", 160), ("right", 480), ((0.6, 0.2, 0.9, 0.8), 480)]
)
def test_driver_option_selects_face(astronaut, driver, x):
    assert get_eye_midpoint(Tracker(driver=driver).estimate(frame_with(astronaut, DRIVER, PASSENGER)))[
        0
    ] == pytest.approx(x, abs=4)


@pytest.mark.parametrize("frame_count", [1, 2, 3])
def test_update_returns_none_when_face_disappears_in_any_state(astronaut, frame_count):
    tracker = Tracker()
    for index in range(frame_count):
        assert tracker.update(frame_with(astronaut, DRIVER), index / 30)
    assert tracker.update(frame_with(astronaut), frame_count / 30) is None


def test_known_driver_is_found_again_without_inversion_check(astronaut, monkeypatch):
    tracker, face, empty = Tracker(), frame_with(astronaut, DRIVER), frame_with(astronaut)
    assert tracker.update(face, 0) and not tracker.update(empty, 0.1)
    monkeypatch.delattr(FaceLocator, "fit_with_inversion_check")
    assert get_eye_midpoint(tracker.update(face, 0.2)) == pytest.approx(DRIVER[:2], abs=4)
