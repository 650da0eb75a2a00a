"""The shipped pipeline over time: on a rendered driver, and on real clips if LIPE_DATA is set."""

import math

import numpy as np
import pytest
from video_helpers import get_column, read_rows, run_cli

from lipe import Tracker
from lipe.gaze.blink import BlinkDetector
from lipe.geometry import angle_between
from lipe.synthetic.script import Closure, Fixation, Script
from lipe.synthetic.sequence import Sequence

GLANCE, GLANCE_END, BLINK, LAP, LAP_END, SLEEP = 12, 27, 39, 54, 69, 81  # Frame indices.


@pytest.fixture(scope="module")
def gazes():
    events = [
        Fixation(GLANCE / 30, 0, math.radians(20), 0, 0),
        Fixation(GLANCE_END / 30, 0, 0, 0, 0),
        Closure(BLINK / 30),
        Fixation(LAP / 30, math.radians(-35), 0, 0, 0),
        Fixation(LAP_END / 30, 0, 0, 0, 0),
        Closure(SLEEP / 30, 1),
    ]
    sequence = Sequence(Script(3.3, events), seed=7, mount="frontal", size=(256, 256))
    tracker = Tracker(sequence.camera)
    return [tracker.update(image, time_s) for time_s, image, _ in sequence]


def test_rightward_glance_gives_positive_yaw_within_100_ms(gazes):
    before, after_100_ms, settled = (gazes[GLANCE + frames].yaw for frames in (-1, 3, 13))
    assert 14 < math.degrees(settled - before) < 26
    assert after_100_ms - before > 0.85 * (settled - before)


def test_blink_is_detected_and_gaze_deviation_stays_small(gazes):
    during = gazes[BLINK : BLINK + 11]
    assert any(gaze.source == "head" for gaze in during)
    deviations = angle_between([gaze.vector for gaze in during], gazes[BLINK - 1].vector)
    assert math.degrees(np.nanmax(deviations)) < 4


def test_lap_glance_leaves_road_with_valid_gaze(gazes):
    assert all(
        gaze.source == "eyes" and math.degrees(gaze.pitch - gazes[5].pitch) < -15
        for gaze in gazes[LAP + 6 : LAP_END]
    )


def test_lap_glance_lowers_pitch_of_most_drivers_and_half_closed_eyelids_do_not():
    script = Script(3, [Fixation(0.2, math.radians(-35), 0, 0, 0), Fixation(1.2), Closure(1.2, 2, 0.5)])
    changes_deg = []
    for seed in range(1, 11):
        sequence = Sequence(script, seed, mount="frontal", fps=1, size=(256, 256))
        tracker = Tracker(sequence.camera)
        ahead, *others = (tracker.estimate(image).pitch for _, image, _ in sequence)
        changes_deg.append(np.degrees(np.subtract(others, ahead)))
    lap, half_closed = np.transpose(changes_deg)
    assert np.count_nonzero(lap < -24) >= 9
    assert abs(np.median(half_closed)) < 5


def test_closed_eyes_give_no_gaze(gazes):
    assert all(math.isnan(gaze.pitch) and max(gaze.openness) < 0.2 for gaze in gazes[SLEEP + 4 :])


def test_consecutive_blinks_do_not_hold_gaze_through_glance(monkeypatch):
    monkeypatch.setattr(BlinkDetector, "is_blinking", True)
    monkeypatch.setattr(BlinkDetector, "update", lambda *_: None)
    script = Script(1.3, [Fixation(0.1, 0, math.radians(20), 0, 0)])
    sequence = Sequence(script, seed=7, mount="frontal", fps=10, size=(256, 256))
    tracker = Tracker(sequence.camera)
    yaws = [math.degrees(tracker.update(image, time_s).yaw) for time_s, image, _ in sequence]
    assert yaws[3] == yaws[0] and yaws[5] - yaws[0] > 12


def test_real_clip_has_large_glance_amplitude_and_low_jitter(real_data, tmp_path):
    assert run_cli("run", real_data / "video/phone-rotated.mp4", "-o", tmp_path / "gaze.csv") == 0
    rows = read_rows(tmp_path / "gaze.csv")
    angles = np.degrees([get_column(rows, "pitch"), get_column(rows, "yaw")])
    before, during = angles[:, 10:111], angles[:, 150:236]
    assert during[1].mean() - before[1].mean() >= 20
    # The standard deviation includes a slow pitch drift in the first fixation. Frame-to-frame jitter excludes it.
    assert math.sqrt((before.var(axis=1) + during.var(axis=1)).sum() / 2) < 0.8
    steps = np.concatenate([np.diff(before), np.diff(during)], axis=1)
    assert math.sqrt((steps**2).sum(axis=0).mean()) < 0.2
    assert 0.3 <= np.mean([row["state"] == "A" for row in rows]) <= 0.6


def test_real_downward_gaze_is_not_classified_as_closed(real_data, tmp_path):
    assert run_cli("run", real_data / "closeup", "-o", tmp_path / "gaze.csv") == 0
    assert {row["source"] for row in read_rows(tmp_path / "gaze.csv")} == {"eyes"}
