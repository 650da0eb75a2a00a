import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe.errors import ConfigurationError
from lipe.geometry import angles_from_rotation, angles_from_vector, vector_from_angles
from lipe.synthetic.script import Closure, Fixation, Glare, HandPass, Script, Yawn


def get_gaze_deg(script, time_s):
    state = script.get_state(time_s)
    return np.degrees(angles_from_vector(state.head @ vector_from_angles(state.eye_pitch, state.eye_yaw)))


def test_saccade_of_20_degrees_has_physiological_peak_velocity():
    script = Script(2, [Fixation(1, yaw=np.radians(20))])
    yaws = np.array([get_gaze_deg(script, 1 + ms / 1000)[1] for ms in range(71)])
    assert yaws[[0, -1]] == pytest.approx([0, 20])
    assert 400 < np.diff(yaws).max() * 1000 < 650


def test_gaze_is_constant_during_head_rotation():
    script = Script(2, [Fixation(0.5, head_yaw=0.5)], sway=0)
    assert [get_gaze_deg(script, t) for t in np.linspace(0, 2, 21)] == pytest.approx(
        np.zeros((21, 2)), abs=1e-9
    )
    assert angles_from_rotation(script.get_state(2).head)[1] == pytest.approx(0.5)
    assert script.get_state(2).eye_yaw == pytest.approx(-0.5)


def test_eye_yaw_is_clamped_until_head_rotates():
    script = Script(2, [Fixation(1, yaw=np.radians(80))])
    assert np.degrees(script.get_state(1.2).eye_yaw) == pytest.approx(45)
    assert get_gaze_deg(script, 2)[1] == pytest.approx(80)


@given(
    st.lists(st.tuples(st.floats(0, 3), st.floats(-0.7, 0.5), st.floats(-1.2, 1.2)), min_size=1, max_size=6)
)
def test_gaze_ends_at_last_of_overlapping_fixations(fixations):
    script = Script(5, [Fixation(*each) for each in fixations])
    _, *last = sorted(fixations, key=lambda each: each[0])[-1]
    assert get_gaze_deg(script, 5) == pytest.approx(np.degrees(last), abs=1e-6)


def test_fixation_at_time_zero_sets_initial_gaze():
    assert get_gaze_deg(Script(1, [Fixation(0, -0.5, 1)]), 0) == pytest.approx(np.degrees([-0.5, 1]))


def test_overlapping_closures_give_minimum_openness():
    script = Script(5, [Closure(1, 3, openness=0.4), Closure(2)])
    assert [script.get_state(t).openness[0] for t in (0.9, 1.5, 2.1, 2.5, 4.5)] == pytest.approx(
        [1, 0.4, 0, 0.4, 1]
    )


@pytest.mark.parametrize(
    "event",
    [
        Fixation(9),
        Fixation(1, yaw=20),
        Fixation(1, head_pitch=np.nan),
        Closure(1, openness=2),
        HandPass(1, -1),
        HandPass(1, eye="third"),
        Closure(1, head_drop=-0.1),
        Glare(1, opacity=1.5),
    ],
)
def test_script_rejects_out_of_range_event(event):
    with pytest.raises(ConfigurationError, match="must be"):
        Script(5, [event])


def test_head_drop_lowers_head_and_keeps_eye_pitch():
    script = Script(6, [Closure(1, 3, head_drop=0.5)], sway=0)
    states = [script.get_state(time_s) for time_s in (1, 1.5, 2, 4, 5)]
    assert [angles_from_rotation(state.head)[0] for state in states] == pytest.approx(
        [0, -0.25, -0.5, -0.5, 0]
    )
    assert [state.eye_pitch for state in states] == pytest.approx([0] * 5)


def test_head_drop_peaks_lower_in_short_closure():
    script = Script(3, [Closure(1, 0.5, head_drop=0.5)], sway=0)
    pitches = [angles_from_rotation(script.get_state(time_s).head)[0] for time_s in np.linspace(0, 3, 61)]
    assert (min(pitches), max(pitches), pitches[-1]) == pytest.approx((-0.25, 0, 0))


@pytest.mark.parametrize(
    ("event", "openness"),
    [
        (Closure(0, 2, eye="left"), [0, 1]),
        (Closure(0, 2, eye="right"), [1, 0]),
        (Yawn(0, 2, 0.3), [0.3, 0.3]),
    ],
)
def test_event_sets_openness_of_each_eye(event, openness):
    assert Script(3, [event]).get_state(1.5).openness == pytest.approx(openness)
