"""Each rule just under and just over its threshold, at 10, 30 and 60 frames a second."""

from dataclasses import replace

import pytest
from scenarios import (
    close_eyes,
    drive_attentively,
    get_alerts,
    look_at,
    lose_face,
    occlude_eyes,
    run_monitor,
    watch_road,
)

from lipe.driver.monitor import Monitor
from lipe.driver.rules import PRESETS, Rules
from lipe.errors import LipeError

LONG, SHARING, UNRESPONSIVE = "long_distraction", "time_sharing", "unresponsive"


def make_glance_series(glances, away_s=2.0, back_s=1.0):
    return [look_at("lap", away_s), watch_road(back_s)] * glances


WITHOUT_PHONE_USE = Rules(phone_s=None)  # Repeated glances at the lap raise it too: see test_phone_use.py.
EURO_NCAP = {
    "attentive": (drive_attentively(60), []),
    "glance just under": ([look_at("lap", 2.9)], []),
    "glance just over": ([look_at("lap", 3.1)], [(LONG, 3)]),
    "eyes only": ([look_at("centre_stack", 3.1, head=0)], [(LONG, 3)]),
    "a mirror is off the road too": ([look_at("left_mirror", 3.1)], [(LONG, 3)]),
    "one glance over two zones": ([look_at("lap", 1.6), look_at("centre_stack", 1.6)], [(LONG, 3)]),
    "a blink is no return": ([look_at("lap", 1.5), close_eyes(0.3), look_at("lap", 1.5)], [(LONG, 3)]),
    "a flick back is no return": ([look_at("lap", 2), watch_road(0.2), look_at("lap", 2)], [(LONG, 3)]),
    "a look back is": ([look_at("lap", 2), watch_road(0.4), look_at("lap", 2)], []),
    "two episodes": ([look_at("lap", 4), watch_road(5), look_at("lap", 4)], [(LONG, 3), (LONG, 12)]),
    "warning heeded": ([look_at("lap", 5.9)], [(LONG, 3)]),
    "warning ignored": ([look_at("lap", 6.1)], [(LONG, 3), (UNRESPONSIVE, 6)]),
    "one of each in a stare": ([look_at("lap", 40)], [(LONG, 3), (UNRESPONSIVE, 6), (SHARING, 10)]),
    "too slow": ([look_at("lap", 12, speed=19)], []),
    "fast enough": ([look_at("lap", 4, speed=20)], [(LONG, 3)]),
    "sharing just under": ([*make_glance_series(4), look_at("lap", 1.9)], []),
    "sharing just over": ([*make_glance_series(4), look_at("lap", 2.1)], [(SHARING, 14)]),
    "sharing goes on": (make_glance_series(20), [(SHARING, 14)]),
    "sharing not reset": (make_glance_series(5, 2.5, 1.9), [(SHARING, 15.7)]),
    "sharing reset": (make_glance_series(10, 2.5, 2.1), []),
    "sharing outside the window": (make_glance_series(30, 0.8, 1.8), []),
    "blinks": ([close_eyes(0.4), watch_road(0.5)] * 10, []),
    "microsleep just under": ([close_eyes(0.9)], []),
    "microsleep just over": ([close_eyes(1.1)], [("microsleep", 1)]),
    "sleep just under": ([close_eyes(2.9)], [("microsleep", 1)]),
    "sleep just over": ([close_eyes(3.1)], [("microsleep", 1), ("sleep", 3)]),
    "unresponsive just under": ([close_eyes(5.9)], [("microsleep", 1), ("sleep", 3)]),
    "unresponsive": ([close_eyes(30)], [("microsleep", 1), ("sleep", 3), (UNRESPONSIVE, 6)]),
    "a misread frame in a closure": (
        [close_eyes(0.6), watch_road(0.01), close_eyes(0.6)],
        [("microsleep", 1)],
    ),
    "lowered eyelids are not closed": ([look_at("lap", 2.5, openness=0.3)], []),
    "unless they give no gaze": ([close_eyes(1.5, openness=0.3)], [("microsleep", 1)]),
    "the sleeper's head sinks": ([close_eyes(1.5), lose_face(2)], [("microsleep", 1), ("sleep", 3)]),
    "lost just under": ([lose_face(7.8)], []),
    "lost just over": ([lose_face(8.2)], [("not_working", 8)]),
    "a dead camera": ([lose_face(60)], [("not_working", 8)]),
    "stray faces": ([lose_face(3), watch_road(0.1)] * 10, [("not_working", 8.4)]),
    "two losses": ([lose_face(9), watch_road(3), lose_face(9)], [("not_working", 8), ("not_working", 20)]),
    "turned too far to track": ([look_at("left_window", 0.2), lose_face(3)], [(LONG, 3)]),
    "loss is no return": ([look_at("lap", 2), lose_face(0.6), look_at("lap", 0.6)], [(LONG, 3)]),
    "sunglasses are not sleep": ([occlude_eyes(watch_road(30))], [("not_working", 8)]),
    "sunglasses leave the head": (
        [occlude_eyes(watch_road(1)), occlude_eyes(look_at("lap", 4))],
        [(LONG, 4)],
    ),
}
ADDW = {
    "fast just under": ([look_at("lap", 3.1, speed=50)], []),
    "fast just over": ([look_at("lap", 3.3, speed=50)], [(LONG, 3.2)]),
    "slow just under": ([look_at("lap", 5.6, speed=49)], []),
    "slow just over": ([look_at("lap", 5.8, speed=49)], [(LONG, 5.7)]),
    "too slow": ([look_at("lap", 9, speed=19)], []),
    "slowing down raises no second": (
        [look_at("lap", 4, speed=60), look_at("lap", 4, speed=30)],
        [(LONG, 3.2)],
    ),
    "above the plane": ([look_at((-28, 0), 9)], []),
    "below the plane": ([look_at((-32, 0), 9)], [(LONG, 3.2)]),
    "above it at the side": ([look_at((-21, 45), 9)], []),
    "below it at the side": ([look_at((-24, 45), 9)], [(LONG, 3.2)]),
    "area 1": ([look_at((-40, 58), 9)], []),
    "interrupted": ([look_at("lap", 2), watch_road(0.1), look_at("lap", 2)], [(LONG, 3.2)]),
}
ATTEND = {
    "just under": ([look_at("lap", 1.9)], []),
    "just over": ([look_at("lap", 2.1)], [("distraction", 2)]),
    "mirror just under": ([look_at("rear_mirror", 2.9)], []),
    "mirror just over": ([look_at("rear_mirror", 3.1)], [("distraction", 3)]),
    "refilled in part": ([look_at("lap", 1.5), watch_road(0.6), look_at("lap", 1.1)], [("distraction", 3.1)]),
    "refilled enough": ([look_at("lap", 1.5), watch_road(0.8), look_at("lap", 1.1)], []),
    "one episode until full": (make_glance_series(6, 2.2, 1), [("distraction", 2)]),
}
SCENARIOS = [
    pytest.param(WITHOUT_PHONE_USE if name.startswith("sharing") else rules, *scenario, id=f"{rules}: {name}")
    for rules, scenarios in (("euro-ncap", EURO_NCAP), ("addw", ADDW), ("attend", ATTEND))
    for name, scenario in scenarios.items()
]


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize(("rules", "scenario", "expected"), SCENARIOS)
def test_scenario_raises_expected_alerts(rules, scenario, expected, fps):
    assert get_alerts(scenario, rules, fps=fps) == [
        (name, pytest.approx(at, abs=0.11)) for name, at in expected
    ]


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("rules", PRESETS)
def test_noise_neither_raises_nor_suppresses_alerts(rules, fps):
    raised = get_alerts(
        [*drive_attentively(200), look_at("lap", 4)], rules, fps=fps, noise=3, outlier_rate=0.03
    )
    assert len(raised) == 1
    assert 201.9 <= raised[0][1] <= 203.5


def test_closure_alerts_are_enabled_while_learning():
    monitor, events = run_monitor([close_eyes(1.5), watch_road(2), look_at("lap", 4)])
    assert [event.name for event in events] == ["microsleep"]
    assert monitor.status.learning


def test_event_has_zone_and_movement():
    scenario = [
        *drive_attentively(20),
        look_at("lap", 4, head=0.1),
        watch_road(5),
        look_at("centre_stack", 4),
        watch_road(5),
        close_eyes(2),
    ]
    assert [event[1:] for event in run_monitor(scenario)[1]] == [
        (LONG, "lap", "eyes"),
        (LONG, "centre_stack", "head"),
        ("microsleep", "eyes_shut", None),
    ]


def test_status_lists_alert_until_episode_ends():
    assert run_monitor([*drive_attentively(20), close_eyes(4)])[0].status[:4] == (
        "eyes_shut",
        False,
        False,
        ("microsleep", "sleep"),
    )
    assert run_monitor([*drive_attentively(20), close_eyes(4), watch_road(1)])[0].status[:4] == (
        "road",
        True,
        False,
        (),
    )


def test_thresholds_can_be_changed_and_disabled():
    rules = Rules(long_distraction_s=2, microsleep_s=None, eyes_from_kmh=10)
    scenario = [
        look_at("lap", 2.5),
        watch_road(3),
        close_eyes(2),
        watch_road(1),
        close_eyes(4, speed=0),
        watch_road(1, speed=0),
    ]
    assert get_alerts(scenario, rules) == [(LONG, 2)]


@pytest.mark.parametrize(
    "change", [{"sleep_s": -1}, {"sleep_s": 0}, {"sleep_s": "3"}, {"blink_s": None}, {"time_sharing_s": 31}]
)
def test_rules_reject_invalid_threshold(change):
    with pytest.raises(LipeError, match=next(iter(change))):
        replace(Rules(), **change)


def test_monitor_rejects_unknown_preset():
    with pytest.raises(LipeError, match="euro-ncap, addw, attend"):
        Monitor("ncap")


@pytest.mark.parametrize(
    ("rules", "alert"), [("euro-ncap", LONG), ("addw", LONG), (Rules(long_distraction_s=1), LONG)]
)
def test_distraction_alert_is_held_for_2_s_after_return(rules, alert):
    scenario = [*drive_attentively(20), look_at("lap", 3.5)]
    assert alert in run_monitor([*scenario, watch_road(1.9)], Monitor(rules))[0].status.alerts
    assert run_monitor([*scenario, watch_road(2.1)], Monitor(rules))[0].status.alerts == ()


def test_new_glance_during_hold_raises_new_event():
    assert get_alerts([look_at("lap", 3.5), watch_road(1), look_at("lap", 3.5)]) == [(LONG, 3), (LONG, 7.5)]


@pytest.mark.parametrize(
    ("baseline", "openness", "expected"),
    [(0.55, 0.3, True), (0.45, 0.3, True), (0.6, 0.4, True), (0.4, 0.38, False), (0.9, 0.5, False)],
)
def test_heavy_eyelids_do_not_hide_closure(baseline, openness, expected):
    _, events = run_monitor([watch_road(60, openness=baseline), close_eyes(1.5, openness=openness)], fps=10)
    assert [event.name for event in events] == ["microsleep"] * expected
