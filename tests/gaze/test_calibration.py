import json
import math

import cv2
import numpy as np
import pytest
from face_images import PUPILS, frame_with
from hypothesis import given
from hypothesis import strategies as st
from video_helpers import get_column, read_rows, run_cli, write_image, write_video

from lipe import LipeError, Look, Profile, Tracker
from lipe.errors import ConfigurationError
from lipe.gaze.calibration import MEASUREMENT_NOISE_STD, OFFSET_PRIOR_STD, fit_axis
from lipe.geometry import angle_between, vector_from_angles


@pytest.fixture(scope="module")
def frame(astronaut):
    return frame_with(astronaut, (320, 240, 2))


def create_offset_look(frame, pitch_deg, yaw_deg):
    """Return a look whose true direction is offset from the tracker's estimate."""
    gaze = Tracker().estimate(frame)
    return Look(
        frame,
        direction=vector_from_angles(gaze.pitch + math.radians(pitch_deg), gaze.yaw + math.radians(yaw_deg)),
    )


def test_profile_removes_offset_and_round_trips_through_file(frame, tmp_path):
    look = create_offset_look(frame, 6, -5)
    profile = Tracker().calibrate([look] * 9)
    (tmp_path / "me.json").write_text(profile.to_json())
    assert Profile.load(tmp_path / "me.json") == profile
    estimated = Tracker(profile=profile).estimate(frame)
    assert math.degrees(angle_between(estimated.vector, look.direction)) < 0.5
    # `update` has no flip averaging, so it is compared with its own uncalibrated result.
    calibrated, uncalibrated = (Tracker(profile=option).update(frame, 0) for option in (profile, None))
    correction = np.degrees([calibrated.pitch - uncalibrated.pitch, calibrated.yaw - uncalibrated.yaw])
    assert correction == pytest.approx((6, -5), abs=0.5)
    with pytest.raises(LipeError, match="another model"):
        Tracker(model="open", profile=profile)


angles = st.floats(-0.3, 0.3)


@given(st.lists(st.tuples(angles, angles, st.floats(-0.1, 0.1)), min_size=1, max_size=9), st.floats(0.3, 1.2))
def test_correction_is_bounded_and_constant_beyond_calibrated_range(looks, outer_angle):
    correct = fit_axis(*np.array(looks).T)
    for sign in (1, -1):
        assert correct(sign * outer_angle, sign * outer_angle) - sign * outer_angle == pytest.approx(
            correct(sign * 0.3, sign * 0.3) - sign * 0.3
        )
        assert abs(correct(sign * outer_angle, sign * outer_angle) - sign * outer_angle) < 0.2


@pytest.mark.parametrize("look_count", [1, 5, 9])
def test_small_offset_is_shrunk_by_posterior_weight(look_count):
    zeros, offset = np.zeros(look_count), math.radians(2)
    weight = OFFSET_PRIOR_STD**2 / (OFFSET_PRIOR_STD**2 + MEASUREMENT_NOISE_STD**2 / look_count)
    assert fit_axis(zeros, zeros, zeros + offset)(0, 0) == pytest.approx(weight * offset)


def test_fit_axis_corrects_low_gain_and_head_dependent_error():
    # Ridge shrinkage leaves up to 1 degree of an error of 9 degrees.
    expected, head = np.radians([-30, 0, 30] * 3), np.radians([-20, 0, 20]).repeat(3)
    predicted = 0.8 * expected + 0.15 * head
    correct = fit_axis(predicted, head, expected - predicted)
    assert np.degrees(list(map(correct, predicted, head, strict=False))) == pytest.approx(
        np.degrees(expected), abs=1
    )


def test_invalid_look_error_names_cause(astronaut, frame):
    occluded = cv2.line(astronaut.copy(), *PUPILS.astype(int).tolist(), (0, 0, 0), 24)
    valid = create_offset_look(frame, 0, 0)
    cases = {
        "1 to": [],
        "look 2 shows no face": [valid, Look(frame_with(astronaut))],
        "look 1: the eyes are closed": [Look(frame_with(occluded, (320, 240, 2)))],
        # The fit absorbs part of the outlier, but the distance between the residuals stays 15 degrees.
        "look 3 disagrees": [valid, valid, create_offset_look(frame, 0, 15), valid],
        "30 degrees from its target": [create_offset_look(frame, 30, 0)],
        "gaze varies": [Look([frame_with(astronaut, (x, 240, 2)) for x in (180, 460)], direction=(0, 0, -1))],
    }
    for cause, looks in cases.items():
        with pytest.raises(LipeError, match=cause):
            Tracker().calibrate(looks)


VALID_AXIS = {"offset": 0, "gaze": [0, 0, 0], "head": [0, 0, 0]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format is 2"),
        ({"pitch": VALID_AXIS | {"offset": 3}}, "offset must be within"),
        ({"yaw": VALID_AXIS | {"offset": math.nan}}, "malformed"),
        ({"yaw": VALID_AXIS | {"head": [0, 1, -1]}}, "head must be"),
        ({"yaw": VALID_AXIS | {"gaze": []}}, r"length 3.*yaw\.gaze"),
        ({"yaw": {"gain": 1}}, "missing required field `offset`"),
        ({"pitch": 1}, "got `int`.*pitch"),
        ({"model": "x" * 70_000}, "exceeds 64 KiB"),
    ],
)
def test_invalid_profile_error_names_file_and_cause(tmp_path, change, cause):
    (tmp_path / "me.json").write_text(json.dumps(json.loads(Profile("x").to_json()) | change))
    with pytest.raises(ConfigurationError, match=rf"me\.json.*{cause}"):
        Profile.load(tmp_path / "me.json")


def test_cli_fits_and_applies_profile(frame, tmp_path):
    image, look = write_image(tmp_path / "look.png", frame), create_offset_look(frame, -10, 10)
    write_video(tmp_path / "look.mp4", [frame] * 20)
    x, y, z = look.direction
    rows = f"look.png;;{x};{y};{z}\nlook.mp4;0.3;{x};{y};{z}\n" * 2
    (tmp_path / "looks.csv").write_text(f"Source;start_s;gaze_x;gaze_y;gaze_z\n{rows}")
    assert run_cli("calibrate", tmp_path / "looks.csv", "-o", tmp_path / "me.json") == 0
    assert run_cli("run", image, "--profile", tmp_path / "me.json", "-o", tmp_path / "gaze.csv") == 0
    vector = [get_column(read_rows(tmp_path / "gaze.csv"), f"gaze_{axis}")[0] for axis in "xyz"]
    assert math.degrees(angle_between(vector, look.direction)) < 1.5

    assert run_cli("calibrate", image, "-o", tmp_path / "lens.json") == 0
    assert Profile.load(tmp_path / "lens.json") == Tracker().calibrate([Look(frame)])
    assert run_cli("calibrate", image, "-o", tmp_path / "look.mp4") == 1
    assert (tmp_path / "look.mp4").stat().st_size > 1000
