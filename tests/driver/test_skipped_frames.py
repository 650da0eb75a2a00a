import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenarios import (
    close_eyes,
    drive_attentively,
    generate_frames,
    look_at,
    lose_face,
    occlude_eyes,
    pause_recording,
    watch_road,
)

from lipe import HeadPose, Monitor, Road, Rules, Zone
from lipe.driver.zones import LEFT_HAND_DRIVE, ZoneMap
from lipe.vectors import dot, get_direction

MOUNT_ZONES = [Zone("mount", (-26, -5), (-12, -2)), *LEFT_HAND_DRIVE]
EPISODES = [
    look_at("lap", 4),
    look_at((0, 27), 6),
    look_at((-6, -9), 4),
    close_eyes(1.5),
    watch_road(3, mouth=0.6),
    lose_face(9),
    occlude_eyes(watch_road(9)),
    pause_recording(2),
    pause_recording(5),
    look_at("lap", 4, speed=5),
]


def record_drive(rules, zones):
    scenario = [*drive_attentively(30), *(part for episode in EPISODES for part in (episode, watch_road(5)))]
    monitor = Monitor(rules, zones)
    return [
        (monitor.update(*frame), monitor.status, astuple(monitor.record), monitor.summarize())
        for frame in generate_frames(scenario, fps=10, noise=3, outlier_rate=0.01)
    ]


@pytest.mark.parametrize(
    ("rules", "zones"), [("euro-ncap", "left"), ("attend", MOUNT_ZONES), (Rules(blink_s=1.2), "right")]
)
def test_skipping_central_frames_changes_no_result(monkeypatch, rules, zones):
    results = record_drive(rules, zones)
    monkeypatch.setattr(ZoneMap, "get_clear_radius_deg", lambda *_: 0.0)
    assert results == record_drive(rules, zones)
    assert {event.name for events, *_ in results for event in events} >= {"microsleep", "yawn", "not_working"}


@pytest.mark.parametrize(
    ("zones", "expected_deg"),
    [
        (LEFT_HAND_DRIVE, 13),
        (MOUNT_ZONES, 5),
        ([Zone("display", (-2, 2), (-2, 2)), *LEFT_HAND_DRIVE], 0),
        ([Zone("road", (10, 30), kind="road")], 0),
    ],
)
def test_clear_radius_ends_at_nearest_border(zones, expected_deg):
    road_zone = next(zone for zone in zones if zone.kind == "road")
    assert ZoneMap(zones).get_clear_radius_deg(road_zone) == expected_deg


@given(*[st.floats(-0.6, 0.6)] * 3)
def test_vehicle_up_axis_is_normal_to_interaural_axis(pitch, yaw, roll):
    head = HeadPose(pitch, yaw, roll, (0, 0, 0.6))
    up = Road(0.1, 0.2, head).axes[3:6]
    assert (math.hypot(*up), dot(up, get_direction(0.1, 0.2))) == pytest.approx((1, 0))
    assert np.dot(up, head.rotation[:, 0]) == pytest.approx(0, abs=1e-12)
