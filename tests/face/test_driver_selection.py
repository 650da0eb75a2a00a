import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe.face.driver_selection import DriverSelector, SelectionState
from lipe.face.rotated_rect import RotatedRect

STEP_S = 0.5


def create_face(x, size):
    return RotatedRect(x, 200, size, size)


DRIVER, REAR_PASSENGER, PASSER_BY = create_face(500, 100), create_face(200, 50), create_face(200, 160)


def select_faces(*scenes, selector=None):
    """Return the selected face in each step. A scene is a duration in seconds and the visible faces."""
    selector, selected = selector or DriverSelector(), []
    steps = [faces for duration_s, *faces in scenes for _ in range(round(duration_s / STEP_S))]
    for index, faces in enumerate(steps):
        time_s = index * STEP_S
        selector.expire_records(time_s)
        driver = next(filter(selector.matches_driver, sorted(faces, key=lambda face: -face.width)), None)
        if driver:
            selector.record_driver(driver, time_s)
        elif selector.driver:
            selector.record_loss()
        others = [face for face in faces if face != driver]
        selected.append(next((face for face in others if selector.record_other_face(face, time_s)), driver))
    return selected


@given(st.floats(-1000, 350), st.floats(20, 85), st.booleans())
def test_smaller_face_elsewhere_is_never_selected(x, size, was_seen_with_driver):
    other = create_face(x, size)
    first_scene = (5, DRIVER, other) if was_seen_with_driver else (5, DRIVER)
    assert set(select_faces(first_scene, (300, other), (1, DRIVER, other))) == {DRIVER, None}


def test_known_passenger_beside_driver_is_not_taken_for_new_driver():
    adjacent = create_face(425, 80)
    assert select_faces((10, DRIVER), (5, adjacent))[-1] == adjacent
    assert select_faces((10, DRIVER, adjacent), (60, adjacent))[-1] is None


@pytest.mark.parametrize("passenger_duration_s", [1, 10, 600])
def test_late_driver_replaces_passenger_permanently(passenger_duration_s):
    selected = select_faces(
        (passenger_duration_s, REAR_PASSENGER), (8, REAR_PASSENGER, DRIVER), (60, REAR_PASSENGER)
    )
    assert selected[-134:] == [DRIVER] * 14 + [None] * 120


def test_momentary_larger_face_is_never_selected():
    assert set(select_faces(*[(5, DRIVER), (1, DRIVER, PASSER_BY)] * 3)) == {DRIVER}


@pytest.mark.parametrize("visible_with_passer_by", [[DRIVER], []], ids=["driver visible", "driver occluded"])
def test_driver_is_restored_after_each_passer_by(visible_with_passer_by):
    visit = (5, PASSER_BY, *visible_with_passer_by), (2, DRIVER, REAR_PASSENGER)
    selected = select_faces((20, DRIVER), *visit * 4)
    assert selected[53::14] == [DRIVER] * 4


def test_driver_is_restored_when_long_lean_ends():
    leaning_back = [(0.5, DRIVER, create_face(200, size)) for size in (140, 120)]
    selected = select_faces(
        (60, DRIVER), (20, DRIVER, PASSER_BY), *leaning_back, (2, DRIVER, create_face(200, 100))
    )
    assert selected[-1] == DRIVER


def test_similar_face_that_sways_causes_no_switch_and_one_warning(caplog):
    scenes = [
        (3, DRIVER, create_face(200, size)) for size in itertools.islice(itertools.cycle([95, 125]), 20)
    ]
    assert set(select_faces(*scenes, (30, create_face(200, 100)))) == {DRIVER, None}
    assert len(caplog.records) == 1


@pytest.mark.parametrize("new_driver", [create_face(550, 70), create_face(420, 130), create_face(100, 95)])
def test_new_driver_is_selected_after_long_absence(new_driver):
    assert select_faces((60, DRIVER), (600,), (1.5, new_driver))[-1] == new_driver


def test_state_returns_to_searching_only_after_short_track():
    for duration_s, expected in (2, SelectionState.SEARCHING), (10, SelectionState.LOST):
        selector = DriverSelector()
        select_faces((duration_s, DRIVER), (60,), selector=selector)
        assert selector.state is expected
