"""The unknown never silences an alert, and is never counted as behavior."""

import math

import pytest
from scenarios import (
    NAN,
    close_eyes,
    drive_attentively,
    generate_frames,
    get_alert_names,
    get_alerts,
    look_at,
    lose_face,
    occlude_eyes,
    pause_recording,
    run_monitor,
    watch_road,
)

from lipe import HeadPose, Monitor, Sample

FRAME_RATES = [5, 10, 30]
CLOSURE_ALERTS = ["microsleep", "sleep", "unresponsive"]


@pytest.mark.parametrize("fps", FRAME_RATES)
@pytest.mark.parametrize("before", [look_at("left_mirror", 0.6), look_at("lap", 2.6), close_eyes(0.6)])
@pytest.mark.parametrize(("gap_s", "expected"), [(4, []), (600, ["not_working"])])
def test_time_gap_is_only_data_loss(before, gap_s, expected, fps):
    assert get_alert_names([before, pause_recording(gap_s), before], fps=fps) == expected


def test_time_gap_is_unknown_glance_and_not_closure():
    monitor, glances = Monitor(), []
    scenario = [*drive_attentively(60), close_eyes(0.7), pause_recording(600), watch_road(40)]
    for frame in generate_frames(scenario, fps=10):
        monitor.update(*frame)
        glances += filter(None, [monitor.record.completed_glance])
    assert (glances[-1].zone.name, glances[-1].duration_s) == ("unknown", pytest.approx(600.1))
    assert monitor.summarize().total_closure_s == pytest.approx(0.6)
    assert monitor.status.perclos == 0


@pytest.mark.parametrize(
    ("segment", "alert"), [(look_at("lap", 2), "long_distraction"), (close_eyes(0.7), "microsleep")]
)
def test_short_gap_pauses_timer(segment, alert):
    assert get_alert_names([segment, pause_recording(1.5), segment]) == [alert]


@pytest.mark.parametrize("fps", [10, 15, 30])
@pytest.mark.parametrize("closed_s", [0.3, 0.4, 0.8])
@pytest.mark.parametrize("loss", [lose_face(7), occlude_eyes(watch_road(7))])
def test_closure_continues_when_eyes_become_unobservable(loss, closed_s, fps):
    alerts = get_alerts([close_eyes(closed_s), loss], fps=fps)
    assert [name for name, _ in alerts] == CLOSURE_ALERTS
    assert alerts[1][1] == pytest.approx(3, abs=0.11)


def test_head_drop_confirms_unobservable_closure():
    alerts = get_alerts([close_eyes(0.3), occlude_eyes(look_at((-25, 0), 2, head=1))])
    assert alerts == [("microsleep", 1)]


@pytest.mark.parametrize("fps", FRAME_RATES)
@pytest.mark.parametrize(("blink_s", "loss_s"), [(0.2, 7), (0.4, 2)])
def test_dropout_after_blink_is_not_sleep(blink_s, loss_s, fps):
    assert get_alerts([close_eyes(blink_s), lose_face(loss_s)], fps=fps) == []


def test_blinks_around_dropout_are_not_one_closure():
    assert get_alerts([close_eyes(0.3), lose_face(1.5), close_eyes(0.3)]) == []


def test_inferred_closure_ends_behind_sunglasses_and_is_not_perclos():
    monitor, _ = run_monitor([*drive_attentively(60), close_eyes(0.6), occlude_eyes(watch_road(20))], fps=10)
    assert monitor.status.alerts == ("not_working",)
    assert monitor.status.perclos < 0.02


@pytest.mark.parametrize("fps", [5, 7.5, 10, 15, 30])
@pytest.mark.parametrize("stray_index", [1, 2, 4])
@pytest.mark.parametrize(
    "stray", [None, Sample((0, 0, -1), openness=(0.8, 0.8)), Sample(openness=(NAN, NAN))]
)
def test_stray_frame_does_not_restart_closure(stray, stray_index, fps):
    monitor, events = Monitor(), []
    for index in range(round(3.5 * fps)):
        events += monitor.update(index / fps, stray if index == stray_index else Sample(openness=(0, 0)))
    assert [(event.name, event.time_s) for event in events] == [
        ("microsleep", pytest.approx(1, abs=0.1)),
        ("sleep", pytest.approx(3, abs=0.1)),
    ]


def test_rapid_blinks_at_5_fps_are_not_one_closure():
    assert get_alerts([close_eyes(0.2), watch_road(0.2)] * 6, fps=5) == []


@pytest.mark.parametrize("fps", FRAME_RATES)
@pytest.mark.parametrize(
    "departure",
    [
        look_at((-9, 0), 0.2, head=1),
        look_at((0, 12), 0.2, head=1),
        watch_road(0.2, lean=(0, 0.08, 0)),
        watch_road(0.2, lean=(-0.1, 0, 0)),
    ],
)
def test_face_lost_while_head_leaves_is_look_away(departure, fps):
    ((name, time_s),) = get_alerts([occlude_eyes(departure), lose_face(5)], fps=fps)
    assert name == "long_distraction"
    assert time_s <= 3.5


def test_face_lost_after_mirror_check_needs_longer_than_dropout():
    assert get_alerts([look_at("rear_mirror", 1.2), lose_face(2)]) == []
    assert get_alerts([look_at("rear_mirror", 1.2), lose_face(3)]) == [
        ("long_distraction", pytest.approx(3.7, abs=0.1))
    ]


@pytest.mark.parametrize("before", [look_at("lap", 1), close_eyes(0.6), look_at("left_window", 0.5)])
def test_face_without_measurements_raises_only_not_working(before):
    monitor, _ = run_monitor([*drive_attentively(20), before], fps=10)
    start_s = monitor.record.time_s + 0.1
    frozen = Sample((NAN, NAN, NAN), HeadPose(NAN, NAN, NAN, (NAN, NAN, NAN)), (NAN, NAN))
    events = [event for index in range(200) for event in monitor.update(start_s + index / 10, frozen)]
    assert [event.name for event in events] == ["not_working"]
    assert events[0].time_s == pytest.approx(start_s + 6, abs=0.11)
    assert monitor.status.alerts == ("not_working",)


def test_one_sample_without_measurements_does_not_restart_closure():
    monitor, closed = Monitor(), Sample(head=HeadPose(0, 0, 0, (0, 0, 0.6)), openness=(0, 0))
    for index in range(7):
        monitor.update(index / 5, Sample() if index == 3 else closed)
    assert monitor.status.alerts == ("microsleep",)


@pytest.mark.parametrize("speed", [None, math.nan, -1, -10])
def test_unknown_speed_enables_alerts(speed):
    assert get_alerts([watch_road(5, speed=0), look_at("lap", 4, speed=speed)]) == [("long_distraction", 8)]


@pytest.mark.parametrize(
    ("dip_start_s", "dip_s", "dip_kmh", "expected_s"),
    [(4.8, 0.4, 19, 5.7), (5, 2, 17, 5.7), (1, 2, 5, 5.7), (5, 1, 5, 6)],
)
def test_speed_dip_does_not_restart_timer(dip_start_s, dip_s, dip_kmh, expected_s):
    scenario = [look_at("lap", dip_start_s, speed=25), look_at("lap", dip_s, speed=dip_kmh)]
    alerts = get_alerts([*scenario, look_at("lap", 5, speed=25)], "addw")
    assert alerts == [("long_distraction", pytest.approx(expected_s, abs=0.05))]


@pytest.mark.parametrize("slow", [look_at("left_window", 9, speed=8), look_at("right_window", 9, speed=17)])
def test_braking_for_junction_raises_nothing(slow):
    assert get_alerts([look_at("left_window", 1.5, speed=25), slow]) == []
