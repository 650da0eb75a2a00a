import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe import Monitor, Tracker
from lipe.face.eye_state import EYE_CLASSES, EyeClassifier
from lipe.synthetic.script import Closure, Fixation, Glare, HandPass, Laugh, Script
from lipe.synthetic.sequence import Sequence

BOTH_READABLE = [True, True]


def create_frames(y=200):
    return np.array([[[80, 0, 300], [0, 80, y]], [[-80, 0, 380], [0, 80, y]]], float)


def create_logits(*eyes):
    """Each eye is a class and its log odds against the others."""
    logits = np.zeros((2, 5))
    logits[:, EYE_CLASSES.index("occluded")] = -4
    for row, (name, margin) in zip(logits, eyes, strict=True):
        row[EYE_CLASSES.index(name)] = margin
    return logits


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (("open", 8), ("lowered", 8), ("open", "lowered")),
        (("closed", 8), ("open", 8), ("closed", "open")),
        (("closed", 8), ("open", 1), ("closed", "closed")),
        (("lowered", 0), ("open", 8), ("open", "open")),
        (("occluded", 12), ("closed", 8), ("occluded", "closed")),
    ],
    ids=["downward gaze", "wink", "uncertain open eye", "uncertain closed eye", "hand over one eye"],
)
def test_certain_eye_overrules_only_uncertain_eye(left, right, expected):
    assert (
        EyeClassifier().classify_eyes(create_logits(left, right), create_frames(), BOTH_READABLE, 0).classes
        == expected
    )


@given(
    st.lists(st.floats(-30, 30), min_size=10, max_size=10), st.lists(st.booleans(), min_size=2, max_size=2)
)
def test_openness_is_consistent_with_class(values, is_readable):
    state = EyeClassifier().classify_eyes(np.reshape(values, (2, 5)), create_frames(), is_readable, 0)
    for name, openness, is_eye_readable in zip(state.classes, state.openness, is_readable, strict=True):
        assert is_eye_readable or name == "occluded"
        assert math.isnan(openness) == (name == "occluded")
        assert (openness <= 0.1) == (name == "closed")
    assert state.is_gaze_valid == (state.max_openness >= 0.4)


@pytest.mark.parametrize(
    ("closed_s", "drop_px", "margin", "expected"),
    [(0.1, 30, 2, "lowered"), (0.5, 0, 2, "lowered"), (0.5, 30, 2, "closed"), (5, 30, 8, "lowered")],
    ids=["blink", "level head", "nodding off", "clear reopening"],
)
def test_weak_evidence_ends_any_closure_but_nodding_off(closed_s, drop_px, margin, expected):
    classifier = EyeClassifier()
    classifier.classify_eyes(create_logits(("closed", 8), ("closed", 8)), create_frames(), BOTH_READABLE, 1.0)
    logits, frames = create_logits(("lowered", margin), ("lowered", margin)), create_frames(y=200 + drop_px)
    assert classifier.classify_eyes(logits, frames, BOTH_READABLE, 1 + closed_s).classes == (
        expected,
        expected,
    )


def track_script(event, duration_s=1.0, seed=31, **options):
    """Return the last gaze, and the time of each alert, for a rendered driver at 5 frames per second."""
    sequence = Sequence(
        Script(duration_s, [event]), seed, fps=5, size=(320, 320), eye_distance_px=70, **options
    )
    tracker, monitor, alerts = Tracker(sequence.camera), Monitor(), {}
    for time_s, image, _ in sequence:
        gaze = tracker.update(image, time_s)
        alerts |= {event.name: event.time_s for event in monitor.update(time_s, gaze)}
    return gaze, alerts


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (Closure(0.2, 2), ("closed", "closed")),
        (Closure(0.2, 2, eye="left"), ("closed", "open")),
        (Fixation(0.2, math.radians(-35), 0, 0, 0), ("lowered", "lowered")),
        (Laugh(0.1, 2), ("open", "open")),
        (HandPass(0.1, 2, eye="right"), ("open", "occluded")),
        (Glare(0.1, 2, opacity=1), ("occluded", "occluded")),
    ],
    ids=["closure", "wink", "downward gaze", "laugh", "hand", "glare"],
)
def test_rendered_eyes_get_their_class(event, expected):
    gaze, _ = track_script(event, mount="frontal")
    assert gaze.eye_classes == expected
    assert (gaze.source == "eyes") == bool({"open", "lowered"} & set(expected))


@pytest.mark.parametrize(
    "options",
    [{"mount": "column", "light": "infrared"}, {"mount": "mirror", "eyewear": "glasses", "low_frames": True}],
    ids=["infrared", "low frames from the mirror"],
)
def test_closure_with_sinking_head_raises_alerts_in_time(options):
    """The mesh can lose a bowed head and then fit the hair, which ends the closure before `sleep`."""
    closure = Closure(0.4, 4, head_drop=math.radians(30))
    drivers = [track_script(closure, 4.0, seed, **options)[1] for seed in (33, 39, 40)]
    assert all(1.4 <= alerts["microsleep"] <= 1.9 for alerts in drivers)
    assert sum(3.4 <= alerts.get("sleep", 0) <= 3.9 for alerts in drivers) >= 2
