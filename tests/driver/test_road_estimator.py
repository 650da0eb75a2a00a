import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenarios import (
    ZONE_ANGLES_DEG,
    drive_attentively,
    generate_frames,
    look_at,
    occlude_eyes,
    run_monitor,
    watch_road,
)

from lipe.driver.monitor import Monitor
from lipe.driver.road import Road
from lipe.driver.sample import Sample
from lipe.errors import LipeError
from lipe.geometry import angle_between, rotation_from_angles, vector_from_angles


def get_road_error_deg(monitor, segment=None, **options):
    """Return the angle between the monitor's road and the gaze in `segment`."""
    _, sample, _ = next(generate_frames([segment or watch_road(1)], **options))
    return math.degrees(angle_between(monitor.road.forward, sample.vector))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.tuples(st.floats(-40, 40), st.floats(-60, 60), st.floats(-180, 180)))
def test_vehicle_angles_are_correct_from_any_camera(camera):
    monitor, _ = run_monitor(drive_attentively(20), camera=camera, fps=10)
    for target in ZONE_ANGLES_DEG.values():
        _, sample, _ = next(generate_frames([look_at(target, 1)], camera=camera))
        assert np.degrees(monitor.road.get_vehicle_angles(sample.vector)) == pytest.approx(target, abs=0.1)


def test_camera_is_assumed_level_without_head():
    to_camera = rotation_from_angles(0.4, 0) @ rotation_from_angles(0, 0.5)  # Panned, then tilted.
    monitor = Monitor()
    for index in range(150):
        monitor.update(index / 10, Sample(tuple(to_camera @ (0, 0, -1))))
    assert monitor.road.get_vehicle_angles(to_camera @ vector_from_angles(-0.3, 0.7)) == pytest.approx(
        (-0.3, 0.7)
    )


@pytest.mark.parametrize("seed", range(5))
def test_road_is_usable_in_20_s_and_settled_in_60_s(seed):
    noisy = {"noise": 4, "outlier_rate": 0.03, "seed": seed}
    assert run_monitor(drive_attentively(20)[:4], **noisy)[0].status.learning
    early, late = (
        run_monitor(drive_attentively(20), **noisy)[0],
        run_monitor(drive_attentively(60), **noisy)[0],
    )
    assert (early.status.learning, early.status.settled, late.status.settled) == (False, False, True)
    assert get_road_error_deg(early) < 2.5
    assert get_road_error_deg(late) < 1.5


@pytest.mark.parametrize("before_s", [20, 300])
@pytest.mark.parametrize(
    "phone",
    [
        look_at("lap", 60),
        look_at("lap", 60, head=0),
        look_at("lap", 60, head=1, lean=(0, 0.08, -0.08)),
        look_at((-8, 32), 60),
        look_at((-20, 30), 60, lean=(-0.15, 0.03, 0)),
        look_at((-16, 3), 60),
    ],
)
def test_one_minute_stare_does_not_move_road(phone, before_s):
    monitor, _ = run_monitor([*drive_attentively(before_s), phone], fps=10, noise=2)
    assert get_road_error_deg(monitor) < 2
    assert "long_distraction" in monitor.status.alerts


@pytest.mark.parametrize("phone", ["lap", "centre_stack"])
def test_initial_stare_is_corrected_within_20_s(phone):
    assert run_monitor([look_at(phone, 60), watch_road(2)], fps=10)[0].status.learning
    monitor, events = run_monitor([look_at(phone, 60), *drive_attentively(20)], fps=10)
    assert get_road_error_deg(monitor) < 1
    assert events == []


def test_upward_look_is_distraction_after_checks():
    assert [event.name for event in run_monitor([*drive_attentively(20), look_at((22, -35), 4)])[1]] == [
        "long_distraction"
    ]


def test_lane_scanning_does_not_delay_road():
    monitor, _ = run_monitor([look_at((0, -6), 1), look_at((0, 6), 1)] * 6, fps=10, noise=1)
    assert get_road_error_deg(monitor) < 2


def test_roof_is_distraction_once_road_is_confirmed():
    monitor, _ = run_monitor([*drive_attentively(100), look_at((35, 0), 60)], fps=10)
    assert get_road_error_deg(monitor) < 1
    assert "long_distraction" in monitor.status.alerts


@pytest.mark.parametrize("phone", [look_at("lap", 60, head=0.2), look_at("lap", 600, speed=0)])
def test_eccentric_gaze_and_standstill_give_no_road(phone):
    assert run_monitor([phone], fps=10)[0].status.learning


@pytest.mark.parametrize("camera_shift", [(0, 25), (-18, 0), (15, -15), (0, 9)])
def test_camera_shift_restarts_road_without_false_alert(camera_shift):
    scenario = [
        *drive_attentively(100),
        *drive_attentively(10, camera_shift=camera_shift),
        look_at("lap", 4, camera_shift=camera_shift),
    ]
    monitor, events = run_monitor(scenario, fps=10, noise=1)
    assert monitor.record.restart_count == 1
    assert get_road_error_deg(monitor, watch_road(1, camera_shift=camera_shift)) < 2
    assert [(event.name, event.zone) for event in events] == [("long_distraction", "lap")]


def test_new_driver_restarts_road():
    new_driver = look_at((-7, 3), 40, lean=(0, 0.06, -0.1))
    monitor, events = run_monitor([*drive_attentively(300), new_driver], fps=10)
    assert (monitor.record.restart_count, events) == (1, [])
    assert get_road_error_deg(monitor, new_driver) < 1.5


def test_wrong_saved_road_is_replaced():
    monitor, _ = run_monitor(drive_attentively(120), Monitor(road=Road(0.0, -0.4)), fps=10)
    assert get_road_error_deg(monitor) < 1


def test_saved_road_enables_alerts_from_first_frame():
    saved_road = run_monitor(drive_attentively(60))[0].road
    _, events = run_monitor([look_at("lap", 4)], Monitor(road=saved_road))
    assert [(event.time_s, event.name) for event in events] == [(3, "long_distraction")]


def test_road_is_estimated_from_head_alone():
    _, events = run_monitor(
        [occlude_eyes(segment) for segment in [*drive_attentively(20), look_at("centre_stack", 4)]]
    )
    assert [event.name for event in events] == ["not_working", "long_distraction"]


def test_road_rejects_degrees():
    with pytest.raises(LipeError, match="radians"):
        replace(Road(0, 0), yaw=20)


@pytest.mark.parametrize("phone", [(-15, 28), (-16, 0), (-42, 4), (-3, 42), (-12, -35)])
@pytest.mark.parametrize("road_s", [0, 2.5])
def test_confirmed_road_never_moves_to_phone(phone, road_s):
    usage = [look_at(phone, 7.5), watch_road(road_s)] * 90
    monitor, _ = run_monitor([*drive_attentively(60), *usage], fps=5, noise=3)
    assert get_road_error_deg(monitor) < 3
    assert "time_sharing" in monitor.status.alerts or road_s


def test_mirror_checks_from_phone_do_not_move_road():
    usage = [look_at("centre_stack", 8), look_at("left_mirror", 0.8)] * 40
    assert get_road_error_deg(run_monitor([*drive_attentively(60), *usage], fps=5)[0]) < 1


def test_lower_stare_does_not_replace_provisional_road():
    monitor, _ = run_monitor([watch_road(20), look_at("centre_stack", 300)], fps=5)
    assert (monitor.record.is_road_confirmed, get_road_error_deg(monitor) < 1) == (False, True)


@pytest.mark.parametrize("camera", [(0, 0, 0), (-20, 30, 8)])
@pytest.mark.parametrize("stare_s", [12, 40, 200])
@pytest.mark.parametrize("display", [(-15, 28), (-10, 22), (-13, -32), (-20, 0), (-25, 40)])
def test_display_at_start_is_never_confirmed_and_raises_nothing(display, stare_s, camera):
    monitor, events = Monitor(), []
    scenario = [look_at(display, stare_s), *drive_attentively(90), look_at("lap", 4)]
    for frame in generate_frames(scenario, fps=5, noise=2, camera=camera):
        events += monitor.update(*frame)
        assert frame[0] > stare_s or not monitor.record.is_road_confirmed
    assert [(event.name, round(event.time_s)) for event in events] == [("long_distraction", stare_s + 93)]
    assert monitor.record.is_road_confirmed


def test_display_at_start_with_looks_at_road_is_not_confirmed():
    monitor, _ = run_monitor([look_at((-15, 28), 4), watch_road(1)] * 8, fps=10, noise=2)
    assert not monitor.record.is_road_confirmed or get_road_error_deg(monitor) < 2


def test_saved_display_is_replaced_by_road():
    display_road = run_monitor([look_at((-15, 28), 20)], fps=5)[0].road
    assert get_road_error_deg(run_monitor(drive_attentively(60), Monitor(road=display_road), fps=5)[0]) < 1


def test_camera_shift_without_head_pose_is_followed():
    monitor, shift = Monitor(), (18, 15)
    scenario = [*drive_attentively(100), *drive_attentively(60, camera_shift=shift)]
    for time_s, sample, _ in generate_frames(scenario, fps=5, noise=2):
        monitor.update(time_s, sample._replace(head=None))
    assert get_road_error_deg(monitor, watch_road(1, camera_shift=shift)) < 2


def test_road_changes_are_logged(caplog):
    with caplog.at_level("DEBUG", "lipe.driver"):
        run_monitor([look_at((-15, 28), 12), *drive_attentively(30)], fps=5)
    assert "a higher cluster" in caplog.text
