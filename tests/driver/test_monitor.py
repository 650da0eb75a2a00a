import copy
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenarios import (
    ZONE_ANGLES_DEG,
    close_eyes,
    drive_attentively,
    generate_frames,
    look_at,
    lose_face,
    run_monitor,
    watch_road,
)

from lipe.driver.monitor import Monitor
from lipe.driver.road import Road
from lipe.driver.sample import Sample
from lipe.driver.zones import Zone
from lipe.errors import LipeError
from lipe.results import HeadPose


@pytest.mark.parametrize("name", ZONE_ANGLES_DEG)
def test_zone_is_classified_for_either_driver_side(name):
    pitch, yaw = ZONE_ANGLES_DEG[name]
    opposite = name.replace("left", "?").replace("right", "left").replace("?", "right")
    assert run_monitor([watch_road(12), look_at(name, 1)])[0].status.zone == name
    assert (
        run_monitor([watch_road(12), look_at((pitch, -yaw), 1)], Monitor(zones="right"))[0].status.zone
        == opposite
    )


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        ("middle", "'left', 'right' or a list"),
        ([Zone("phone")], "no zone is of the kind"),
        ([Zone("road", (5, -5), kind="road")], "yaw_deg must be an increasing pair"),
        ([Zone("unknown", kind="road")], "reserved"),
    ],
)
def test_monitor_rejects_invalid_zones(zones, message):
    with pytest.raises(LipeError, match=message):
        Monitor(zones=zones)


@pytest.mark.parametrize("yaw", [19, 20, 21])
def test_zone_is_stable_for_gaze_on_border(yaw):
    monitor, zones = Monitor(), []
    for frame in generate_frames([watch_road(12), look_at((0, yaw), 20)], noise=1):
        monitor.update(*frame)
        if not zones or zones[-1] != monitor.status.zone:
            zones.append(monitor.status.zone)
    assert zones[:2] == ["unknown", "road"]
    assert len(zones) <= 3


@pytest.mark.parametrize(("baseline", "closures"), [(1.0, 1), (0.5, 0)])
def test_closure_threshold_is_relative_to_baseline(baseline, closures):
    monitor, _ = run_monitor([watch_road(20, openness=baseline), watch_road(2, openness=0.16)])
    assert monitor.summarize().closure_count == closures


@pytest.mark.parametrize(("openness", "expected"), [((0, 0.9), ()), ((math.nan, 0), ("microsleep",))])
def test_closure_uses_wider_visible_eye(openness, expected):
    monitor = Monitor()
    for index in range(15):
        monitor.update(index / 10, Sample(openness=openness))
    assert monitor.status.alerts == expected


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_perclos_covers_last_minute_and_excludes_blinks(fps):
    drowsy = [watch_road(4), close_eyes(0.2), watch_road(4.8), close_eyes(1)] * 9
    monitor, _ = run_monitor([*drive_attentively(60), *drowsy, watch_road(0.5)], fps=fps)
    assert monitor.status.perclos == pytest.approx(0.1, abs=0.01)
    assert (monitor.summarize().blink_count, monitor.summarize().closure_count) == (15, 9)
    assert run_monitor([*drowsy, *drive_attentively(70)], fps=fps)[0].status.perclos == 0


def test_time_gap_raises_not_working():
    monitor, events = Monitor(), []
    for time_s, sample, _ in generate_frames([watch_road(20), close_eyes(0.2), watch_road(20)]):
        if not 20.1 < time_s < 30:
            events += monitor.update(time_s, sample)
    assert [(event.time_s, event.name) for event in events] == [(30, "not_working")]


@pytest.mark.parametrize("time_s", [math.nan, math.inf, 0.5])
def test_update_rejects_invalid_time_and_keeps_state(time_s):
    monitor = Monitor()
    monitor.update(1, None)
    with pytest.raises(LipeError, match="finite and must not decrease"):
        monitor.update(time_s, None)
    assert [event.name for index in range(2, 11) for event in monitor.update(index, None)] == ["not_working"]


def test_state_size_is_bounded():
    monitor, sizes = Monitor(), []
    scenario = [*drive_attentively(50), *[look_at("lap", 2), watch_road(1)] * 10, close_eyes(2)] * 40
    for index, frame in enumerate(generate_frames(scenario, fps=10, noise=3, outlier_rate=0.05)):
        monitor.update(*frame)
        if index % 8200 == 8199:
            sizes.append(len(pickle.dumps(monitor)))
    assert max(sizes) < min(sizes[0] * 1.5, 50_000)


numbers = st.floats(-3, 3) | st.sampled_from([math.nan, math.inf, 0.0])
vectors = st.tuples(numbers, numbers, numbers)
samples = st.none() | st.builds(
    Sample,
    st.none() | vectors,
    st.none() | st.builds(HeadPose, numbers, numbers, numbers, vectors),
    st.none() | st.tuples(numbers, numbers),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 2), samples, st.none() | numbers), max_size=40))
def test_sleep_alert_raised_after_invalid_samples(invalid_samples):
    monitor, time_s = Monitor(road=Road(0, 0, HeadPose(0, 0, 0, (0, 0, 0.6)))), 0
    for step_s, sample, speed in invalid_samples:
        monitor.update(time_s := time_s + step_s, sample, speed)
    for index in range(40):
        monitor.update(time_s + index / 10, Sample(openness=(0, 0)))
    assert "sleep" in monitor.status.alerts


@pytest.mark.parametrize(
    ("error", "head_yaw", "on_road"), [(0.1, 0.5, True), (0.4, 0.5, False), (0.4, 0.2, True)]
)
def test_turned_head_replaces_gaze_with_large_error(error, head_yaw, on_road):
    monitor = Monitor(road=Road(0, 0, HeadPose(0, 0, 0, (0, 0, 0.6))))
    monitor.update(0, Sample((0, 0, -1), HeadPose(0, head_yaw, 0, (0, 0, 0.6)), error=error))
    assert monitor.status.on_road == on_road


@pytest.mark.parametrize(
    "call",
    [
        lambda: Monitor(road="road.json"),
        lambda: Monitor().update(Sample(), 0),
        lambda: Monitor().update(0, Sample(openness=0.9)),
        lambda: Monitor().update(0, Sample(head=(0, 0, 0))),
        lambda: Monitor().update(0, Sample(vector=(0, -1))),
    ],
)
def test_wrong_argument_type_names_expected_type(call):
    with pytest.raises(LipeError, match=r"lipe\.[A-Z]"):
        call()


def test_sample_accepts_arrays_and_missing_error():
    head = HeadPose(0, 0, 0, (0, 0, 0.6))
    monitor = Monitor(road=Road(0, 0, head))
    monitor.update(0, Sample(np.array([0, 0, -2]), head, np.array([0.9, 0.9]), error=None))
    assert monitor.status.on_road


def test_rejected_sample_does_not_advance_clock():
    monitor = Monitor()
    with pytest.raises(LipeError):
        monitor.update(100, Sample(openness=0.9))
    assert monitor.update(1, None) == []


def test_deep_copy_behaves_like_original():
    scenario = [*drive_attentively(20), look_at("left_window", 1), lose_face(4), watch_road(3), close_eyes(2)]
    original, copied = Monitor(), Monitor()
    for frame in generate_frames(scenario, fps=10, noise=2):
        copied = copy.deepcopy(copied)
        assert copied.update(*frame) == original.update(*frame)
        assert (copied.status, copied.record) == (original.status, original.record)


def test_given_zone_replaces_measured_zone():
    monitor = Monitor("addw", road=Road(0, 0))
    lap = next(zone for zone in monitor.zones if zone.name == "lap")
    events = [
        event for index in range(40) for event in monitor.update(index / 10, Sample((0, 0, -1)), zone=lap)
    ]
    assert [event[:3] for event in events] == [(3.2, "long_distraction", "lap")]
