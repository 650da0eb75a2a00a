"""Looks into a bend."""

import pytest
from scenarios import drive_attentively, get_alert_names, get_alerts, look_at, run_monitor, watch_road

from lipe import Monitor, Rules, Zone
from lipe.driver.zones import LEFT_HAND_DRIVE


@pytest.mark.parametrize(("fps", "noise"), [(5, 0), (5, 3), (30, 4)])
@pytest.mark.parametrize("rules", ["euro-ncap", "attend"])
@pytest.mark.parametrize("yaw", [-30, -24, 24, 30])
def test_level_look_into_bend_raises_nothing(yaw, rules, fps, noise):
    assert get_alerts([look_at((0, yaw), 10)], rules, fps=fps, noise=noise) == []


def test_consecutive_bends_raise_nothing():
    scenario = [look_at((0, 27), 10), look_at((0, -27), 10), watch_road(1), look_at((0, -27), 10)]
    assert get_alerts(scenario) == []


@pytest.mark.parametrize("target", [(0, -40), (0, -70), (0, 40), (-2, 55), (-12, 27), (13, 30)])
def test_window_passenger_display_and_mirror_are_not_bends(target):
    assert get_alert_names([look_at(target, 4)], noise=2) == ["long_distraction"]


def test_glance_that_drifts_just_inside_bend_limit_continues():
    assert get_alert_names([look_at((0, -40), 2), look_at((0, -33), 3)]) == ["long_distraction"]
    assert get_alerts([look_at((0, -40), 2), look_at((0, -29), 5)]) == []


def test_bend_expires_and_can_be_disabled():
    assert get_alerts([look_at((0, 27), 19)]) == [("long_distraction", pytest.approx(18, abs=0.1))]
    assert get_alerts([look_at((0, 27), 4)], Rules(bend_s=None)) == [("long_distraction", 3)]


@pytest.mark.parametrize(
    ("zones", "expected"),
    [
        (LEFT_HAND_DRIVE, "road"),
        (LEFT_HAND_DRIVE[:1], "road"),
        ([Zone("phone", (22, 32), (-5, 5)), *LEFT_HAND_DRIVE], "phone"),
        ([Zone("road", (-10, 10), (-10, 15), "road"), *LEFT_HAND_DRIVE[1:]], "right_window"),
    ],
)
def test_custom_zones_take_precedence_over_bend(zones, expected):
    monitor, _ = run_monitor([*drive_attentively(20), look_at((0, 27), 1)], Monitor(zones=zones), fps=10)
    assert monitor.status.zone == expected
