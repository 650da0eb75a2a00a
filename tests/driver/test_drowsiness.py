import pytest
from scenarios import close_eyes, drive_attentively, lose_face, run_monitor, watch_road

from lipe import Monitor, Rules


def blink_repeatedly(seconds, blink_s, period_s=4.0):
    return [watch_road(period_s - blink_s), close_eyes(blink_s)] * round(seconds / period_s)


def get_drowsy_times(scenario, rules="euro-ncap", fps=10):
    _, events = run_monitor(scenario, Monitor(rules), fps=fps)
    return [event.time_s for event in events if event.name == "drowsy"]


@pytest.mark.parametrize("fps", [5, 10, 30])
@pytest.mark.parametrize("alert_s", [0, 180])
def test_repeated_closures_raise_drowsy_once(alert_s, fps):
    (time_s,) = get_drowsy_times([*blink_repeatedly(alert_s, 0.2), *blink_repeatedly(240, 0.8, 2.8)], fps=fps)
    assert alert_s + 20 < time_s < alert_s + 70


def test_perclos_alone_raises_drowsy_at_its_threshold():
    rules = Rules(drowsy_blink_ratio=None)
    assert get_drowsy_times(blink_repeatedly(200, 0.7, 5), rules) == []
    assert len(get_drowsy_times(blink_repeatedly(200, 0.8, 5), rules)) == 1


@pytest.mark.parametrize(("baseline_s", "expected_count"), [(0.2, 1), (0.4, 0)])
def test_blink_duration_is_relative_to_baseline(baseline_s, expected_count):
    scenario = [*blink_repeatedly(120, baseline_s), *blink_repeatedly(200, 0.4)]
    assert len(get_drowsy_times(scenario)) == expected_count


def test_new_driver_gets_new_blink_baseline():
    assert get_drowsy_times([*blink_repeatedly(120, 0.1), lose_face(60), *blink_repeatedly(300, 0.3)]) == []


@pytest.mark.parametrize(("interval_s", "expected_count"), [(100, 1), (160, 0)])
def test_three_yawns_in_five_minutes_raise_drowsy(interval_s, expected_count):
    scenario = [watch_road(3, mouth=0.7), *drive_attentively(interval_s, mouth=0)] * 3
    assert len(get_drowsy_times(scenario, fps=5)) == expected_count


def test_one_long_closure_is_not_drowsiness():
    assert get_drowsy_times([*drive_attentively(100), close_eyes(30), *drive_attentively(30)]) == []


def test_drowsy_has_hysteresis_and_survives_data_loss():
    drowsy = blink_repeatedly(120, 0.8, 2.8)
    status = run_monitor([*drowsy, *blink_repeatedly(76, 0.2)], fps=10)[0].status
    assert (0.5 < status.drowsiness < 1, status.alerts) == (True, ("drowsy",))
    status = run_monitor([*drowsy, watch_road(1), lose_face(200)], fps=10)[0].status
    assert (status.drowsiness, status.alerts) == (None, ("not_working", "drowsy"))
    status = run_monitor([*drowsy, *blink_repeatedly(124, 0.2)], fps=10)[0].status
    assert (status.drowsiness, status.alerts) == (0, ())


def test_drowsy_can_be_disabled():
    rules = Rules(drowsy_perclos=None, drowsy_blink_ratio=None, drowsy_yawn_count=None)
    assert get_drowsy_times(blink_repeatedly(200, 0.8, 2.8), rules) == []
