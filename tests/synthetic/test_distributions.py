import numpy as np
import pytest

from lipe.errors import ConfigurationError
from lipe.geometry import angle_between, angles_from_vector, rotation_from_angles
from lipe.synthetic.cabin_images import sample_cabin_scene
from lipe.synthetic.glance_images import sample_glance_scene
from lipe.synthetic.person import Person
from lipe.synthetic.scene_sampling import AngleLimits
from lipe.synthetic.standard_images import sample_standard_scene


@pytest.fixture(scope="module")
def person():
    return Person(np.random.default_rng(0))


def sample_labels(person, count, limits):
    rng = np.random.default_rng(1)
    rows = [sample_standard_scene(person, rng, limits).compute_labels() for _ in range(count)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def test_standard_scenes_cover_all_conditions_with_uncorrelated_head_and_eyes(person):
    labels = sample_labels(person, 600, AngleLimits())
    assert set(labels["light"]) == {"day", "sun", "dark", "infrared"}
    assert set(labels["mount"]) == {"column", "dash", "pillar", "mirror", "frontal"}
    assert set(labels["eyewear"]) == {"none", "glasses", "sunglasses"}
    assert set(labels["occluder"]) == {"none", "hand", "mask"}
    assert np.degrees(labels["eye_pitch"].min()) < -45
    is_visible = (labels["openness_left"] > 0.5) & (labels["hidden_left"] == 0)
    assert 0.72 < is_visible.mean() < 0.88
    for axis in ("pitch", "yaw"):
        assert abs(np.corrcoef(labels[f"head_{axis}"], labels[f"eye_{axis}"])[0, 1]) < 0.25


@pytest.mark.parametrize("limits", [AngleLimits(10, 10, 10), AngleLimits(45, 35, 35)])
def test_standard_angles_reach_but_do_not_exceed_limits(person, limits):
    labels, yaws = sample_labels(person, 150, limits), []
    columns = (labels[f"head_{name}"] for name in ("pitch", "yaw", "roll", "x", "y", "z"))
    for *angles, x, y, z in zip(*columns, strict=True):
        yaws.append(angles_from_vector(-np.array([x, y, z]) @ rotation_from_angles(*angles))[1])
    # The camera's yaw in the head frame also depends on the head's pitch and roll.
    assert np.degrees(np.abs(yaws).max()) == pytest.approx(limits.max_head_yaw_deg, abs=8)
    assert 0.8 < np.degrees(np.abs(labels["eye_yaw"]).max()) / limits.max_eye_deg < 1.0001
    assert 0.8 < np.degrees(-labels["eye_pitch"].min()) / limits.max_eye_down_deg < 1.0001


@pytest.mark.parametrize("degrees", [0, -5, 90, float("nan")])
def test_angle_limits_reject_out_of_range_value(degrees):
    with pytest.raises(ConfigurationError, match="max_eye_deg must be from 10 to 50"):
        AngleLimits(max_eye_deg=degrees)


def sample_cabin_labels(person, count, limits):
    rng = np.random.default_rng(1)
    samples = (sample_cabin_scene(person, rng, limits) for _ in range(count))
    rows = [scene.compute_labels() | conditions for scene, conditions in samples]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def test_cabin_scenes_have_documented_class_fractions(person):
    labels = sample_cabin_labels(person, 600, AngleLimits())
    is_closed, has_glasses = labels["openness_left"] < 0.1, labels["eyewear"] == "glasses"
    fractions = {
        "closed": is_closed.mean(),
        "lowered": (~is_closed & (np.degrees(labels["eye_pitch"]) <= -20)).mean(),
        "occluded": (np.maximum(labels["hidden_left"], labels["hidden_right"]) == 1).mean(),
        "glasses": has_glasses.mean(),
        "infrared": (labels["light"] == "infrared").mean(),
    }
    expected = {"closed": 0.3, "lowered": 0.25, "occluded": 0.13, "glasses": 0.45, "infrared": 0.4}
    assert fractions == pytest.approx(expected, abs=0.05)
    assert labels["low_frames"][has_glasses].mean() == pytest.approx(0.5, abs=0.1)
    assert labels["mouth_openness"][labels["expression"] == "yawning"].min() >= 0.55


def test_cabin_eye_angles_do_not_exceed_limits(person):
    labels = sample_cabin_labels(person, 60, AngleLimits(10, 10, 10))
    assert np.degrees(np.abs([labels["eye_pitch"], labels["eye_yaw"]]).max()) == pytest.approx(10, abs=1e-3)


def test_glance_scenes_have_open_eye_and_include_far_glances_and_half_closed_lids(person):
    rng = np.random.default_rng(1)
    scenes = [sample_glance_scene(person, rng, AngleLimits()) for _ in range(200)]
    openness = np.array([scene.pose.openness for scene in scenes])
    gazes = [[scene.compute_labels()[f"gaze_{axis}"] for axis in "xyz"] for scene in scenes]
    angles_deg = np.degrees(angle_between(gazes, [-scene.head_position for scene in scenes]))
    assert openness.max(axis=1).min() > 0.35
    assert 0.1 < np.mean(openness.max(axis=1) < 0.75) < 0.3
    assert 0.15 < np.mean(angles_deg > 55) < 0.35
