import pytest
from scenarios import NAN, close_eyes, drive_attentively, get_alert_names, get_alerts, run_monitor, watch_road

from lipe import Rules

pytestmark = pytest.mark.parametrize("fps", [5, 10, 30])


@pytest.mark.parametrize("mouth", [0.35, 0.8])
def test_sustained_opening_raises_one_yawn(mouth, fps):
    assert get_alerts([watch_road(1.4, mouth=mouth)], fps=fps) == []
    assert get_alerts([watch_road(5, mouth=mouth)], fps=fps) == [("yawn", pytest.approx(1.5, abs=0.11))]


@pytest.mark.parametrize("stray", [0, NAN])
def test_stray_frame_does_not_split_yawn(stray, fps):
    half = watch_road(2, mouth=0.6)
    assert get_alert_names([half, watch_road(1 / fps, mouth=stray), half], fps=fps) == ["yawn"]


@pytest.mark.parametrize(("low", "high"), [(0.02, 0.4), (0.15, 0.6), (0.25, 0.45)])
def test_talking_and_laughing_are_not_yawns(low, high, fps):
    assert get_alerts([watch_road(0.2, mouth=high), watch_road(0.2, mouth=low)] * 50, fps=fps) == []


def test_eyes_closed_in_yawn_raise_no_closure_alert_or_perclos(fps):
    yawn = [close_eyes(0.4, mouth=0.1), close_eyes(4, mouth=0.6), close_eyes(0.4, mouth=0.1)]
    monitor, events = run_monitor([*drive_attentively(40), *yawn, watch_road(2)], fps=fps)
    assert [event.name for event in events] == ["yawn"]
    assert monitor.status.perclos < 0.02


def test_eyes_closed_in_laugh_raise_nothing(fps):
    assert get_alerts([close_eyes(0.2, mouth=0.35), close_eyes(0.2, mouth=0.16)] * 6, fps=fps) == []


@pytest.mark.parametrize(
    ("scenario", "microsleep_s", "sleep_s"),
    [
        ([close_eyes(8, mouth=0.15)], 1, 3),
        ([close_eyes(8, mouth=0.4)], 3, 3),
        ([close_eyes(8, mouth=0.7)], 6, 6),
        ([close_eyes(1.2, mouth=0), close_eyes(7, mouth=0.7)], 1, 3),
        ([watch_road(12, mouth=0.3), close_eyes(8, mouth=0.3)], 13, 15),
        ([close_eyes(2, mouth=0.7), close_eyes(6, mouth=0)], 2.9, 4.9),
    ],
)
def test_sleeper_with_open_mouth_is_detected(scenario, microsleep_s, sleep_s, fps):
    times_s = dict(get_alerts(scenario, fps=fps))
    assert (times_s["microsleep"], times_s["sleep"]) == pytest.approx((microsleep_s, sleep_s), abs=0.11)


def test_yawn_and_its_allowance_can_be_disabled(fps):
    rules = Rules(yawn_s=None, yawn_closure_s=None)
    assert get_alerts([close_eyes(2, mouth=0.7)], rules, fps=fps) == [("microsleep", 1)]
