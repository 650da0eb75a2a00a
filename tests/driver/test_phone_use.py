import pytest
from scenarios import drive_attentively, get_alert_names, get_alerts, look_at, run_monitor, watch_road

from lipe import Monitor, Rules, Zone
from lipe.driver.zones import LEFT_HAND_DRIVE


def glance_repeatedly(targets, away_s=1.5, back_s=2.5):
    return [segment for target in targets for segment in (look_at(target, away_s), watch_road(back_s))]


@pytest.mark.parametrize(("fps", "noise"), [(5, 3), (10, 0), (30, 4)])
@pytest.mark.parametrize("target", [(-42, 4), (-40, -25), (-24, 32), (-14, 27), (-14, -24)])
def test_repeated_glances_at_one_target_raise_phone_use_once(target, fps, noise):
    alerts = get_alerts(glance_repeatedly([target] * 15), fps=fps, noise=noise)
    assert alerts == [("phone_use", pytest.approx(20.5, abs=4))]


@pytest.mark.parametrize(
    "targets",
    [
        ["rear_mirror"] * 12,
        ["instruments"] * 12,
        ["left_mirror"] * 12,
        ["left_window"] * 12,
        [(-2, 45)] * 12,
        ["lap", "centre_stack", (-45, -25)] * 4,
        ["lap"] * 5,
    ],
)
def test_other_glance_patterns_are_not_phone_use(targets):
    assert get_alerts(glance_repeatedly(targets), noise=2, fps=10) == []


def test_two_long_glances_are_not_phone_use():
    assert "phone_use" not in get_alert_names(glance_repeatedly(["lap"] * 2, away_s=5))


def test_phone_use_ends_and_is_raised_again():
    session = [*glance_repeatedly(["lap"] * 6), watch_road(3)]
    assert run_monitor([*drive_attentively(20), *session])[0].status.alerts == ()
    assert get_alert_names(session * 2) == ["phone_use"] * 2


def test_custom_zone_at_eye_level_can_be_phone():
    monitor = Monitor(zones=[Zone("mount", (22, 32), (-5, 5)), *LEFT_HAND_DRIVE])
    _, events = run_monitor([*drive_attentively(20), *glance_repeatedly([(0, 27)] * 6)], monitor)
    assert [(event.name, event.zone) for event in events] == [("phone_use", "mount")]


def test_phone_use_needs_speed_and_can_be_disabled():
    assert get_alerts([look_at("lap", 1.5, speed=0), watch_road(2.5, speed=0)] * 8) == []
    assert get_alerts(glance_repeatedly(["lap"] * 8), Rules(phone_s=None)) == []
