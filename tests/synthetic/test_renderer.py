"""Rendered images agree with their labels."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from lipe.camera import Camera
from lipe.face.landmarks import EYE_CORNERS, LOWER_EYELIDS, PUPILS, UPPER_EYELIDS
from lipe.face.locator import FaceLocator
from lipe.geometry import normalize_vectors, rotation_from_angles
from lipe.imaging.image_files import read_image
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime
from lipe.synthetic.cabin_images import measure_eyes
from lipe.synthetic.eye_shapes import EYE_SHAPES, vary_eye_region
from lipe.synthetic.gl_context import get_gl_context
from lipe.synthetic.glare import GlarePatch
from lipe.synthetic.lighting import Lighting
from lipe.synthetic.occluders import Glasses, Hand, offset_toward_camera
from lipe.synthetic.person import Person, Pose
from lipe.synthetic.renderer import compute_exposure_gain, render_scene
from lipe.synthetic.scene import Scene
from lipe.synthetic.sensor import Sensor

PUPIL_DISTANCE_M = 0.0105  # From the eye's center of rotation to the entrance pupil


def build_scene(seed=0, light="day", **overrides):
    rng = np.random.default_rng(seed)
    scene = Scene(
        person=Person(rng),
        pose=Pose(),
        head_rotation=np.eye(3),
        head_position=np.array([0, 0, 2.0]),
        camera=Camera(2700, 2700, 128, 95),
        mount="frontal",
        lighting=Lighting.sample(rng, light, np.array([0, 0, -1.0])),
        background=np.full((256, 256, 4), (0.2, 0.2, 0.2, 0), np.float32),
    )
    return replace(scene, **overrides)


def render_pupils(scene):
    """Return the radiance of the pupils alone, as the difference between bright and dark pupils."""
    dark, bright = (
        render_scene(
            replace(scene, lighting=replace(scene.lighting, pupil_ratio=0.25, pupil_brightness=brightness))
        )[..., 0]
        for brightness in (0, 1)
    )
    return bright - dark


def get_vector(labels, name):
    return np.array([labels[f"{name}_{axis}"] for axis in "xyz"])


@pytest.mark.parametrize(
    ("head_deg", "eye_deg", "position"),
    [
        ((0, 0, 0), (0, 0), (0, 0, 0.6)),
        ((0, 0, 0), (15, 25), (0, 0, 0.6)),
        ((10, 25, 15), (-10, -30), (0, 0, 0.4)),
        ((-10, -10, -20), (10, -15), (-0.2, 0.1, 0.5)),
    ],
)
def test_pupil_position_matches_gaze_labels(head_deg, eye_deg, position):
    x, y, z = position
    scene = build_scene(
        light="infrared",
        pose=Pose(*np.radians(eye_deg)),
        head_rotation=rotation_from_angles(*np.radians(head_deg)),
        head_position=np.array(position),
        camera=Camera(2000 * z, 2000 * z, 128 - 2000 * x, 128 - 2000 * y),
    )
    scene.person.eyes = replace(scene.person.eyes, kappa=np.zeros((2, 2)), pivot_offsets=np.zeros(2))
    labels, pupils = scene.compute_labels(), render_pupils(scene)
    halves = [
        cv2.moments(np.where(side, pupils, 0)) for side in (np.arange(256) < 128, np.arange(256) >= 128)
    ]
    rendered = np.mean([[half["m10"] / half["m00"], half["m01"] / half["m00"]] for half in halves], axis=0)

    head = rotation_from_angles(labels["head_pitch"], labels["head_yaw"], labels["head_roll"])
    eyes = get_vector(labels, "head") + scene.person.eye_centers * [1, -1, -1] @ head.T / 1000
    camera = Camera(*(labels[name] for name in ("fx", "fy", "cx", "cy")))
    expected = camera.project(eyes + PUPIL_DISTANCE_M * get_vector(labels, "gaze")).mean(axis=0)
    assert rendered == pytest.approx(expected, abs=0.5)  # A quarter of a millimeter, or 1.4 degrees


def test_closed_lids_cover_only_eye_with_zero_openness():
    pupils = render_pupils(build_scene(light="infrared", pose=Pose(openness=(0, 1))))
    assert pupils[:, :128].sum() == 0
    assert pupils[:, 128:].sum() > 3


@pytest.mark.parametrize("seed", range(3))
def test_pupils_are_visible_from_column_at_downward_gaze(seed):
    looking_down = Pose(eye_pitch=np.radians(-40))
    scene = build_scene(
        seed, "infrared", pose=looking_down, head_rotation=rotation_from_angles(np.radians(20), 0)
    )
    assert render_pupils(scene).sum() > 2


@pytest.mark.parametrize(
    ("target", "roll", "occlusion"),
    [((-45, -15), 0, [1, 0]), ((45, -15), 0, [0, 1]), ((10, 0), 1.5, [1, 1]), ((0, -110), 1.5, [0, 0])],
)
def test_hand_occlusion_matches_labels(target, roll, occlusion):
    scene = build_scene(light="infrared")
    center = offset_toward_camera(np.array([*target, 0]), scene.camera_position, 70)
    scene = replace(scene, hand=Hand(center, roll, side=int(np.copysign(1, target[0]))))
    pupils, labels = render_pupils(scene), scene.compute_labels()
    assert [labels["hidden_left"], labels["hidden_right"]] == occlusion
    assert [pupils[:, :128].sum() == 0, pupils[:, 128:].sum() == 0] == occlusion


@pytest.mark.parametrize(("transmission", "occlusion"), [(0.9, 0), (0.1, 0.5), (0.005, 1)])
def test_lens_attenuation_matches_labels(transmission, occlusion):
    glasses = Glasses.sample(np.random.default_rng(0), "sunglasses", is_infrared=False)
    without_glasses = build_scene()
    with_glasses = replace(without_glasses, glasses=replace(glasses, transmission=np.full(3, transmission)))
    assert render_pupils(with_glasses).sum() / render_pupils(without_glasses).sum() == pytest.approx(
        transmission, rel=0.3
    )
    assert with_glasses.compute_labels()["hidden_left"] == occlusion


def test_opaque_lenses_do_not_occlude_eyes_seen_from_below():
    glasses = Glasses.sample(np.random.default_rng(0), "sunglasses", is_infrared=False)
    glasses = replace(glasses, transmission=np.zeros(3), half_size=np.array([25, 13]), height=2)
    scene = build_scene(glasses=glasses, head_rotation=rotation_from_angles(np.radians(55), 0))
    assert scene.compute_labels()["hidden_left"] == 0


def measure_scene(scene):
    return measure_eyes(scene, render_scene(scene))


def test_visible_aperture_matches_lid_aperture_from_front():
    scene = build_scene(light="infrared", pose=Pose(openness=(0, 1)))
    labels = measure_scene(scene)
    assert labels["aperture_left"] == labels["visible_aperture_left"] == 0
    assert labels["aperture_right"] > 6
    assert labels["visible_aperture_right"] == pytest.approx(labels["aperture_right"], abs=1)
    pupil = cv2.moments(render_pupils(scene))
    pupil_position = [pupil["m10"] / pupil["m00"], pupil["m01"] / pupil["m00"]]
    assert [labels["eye_x_right"], labels["eye_y_right"]] == pytest.approx(pupil_position, abs=5)


@pytest.mark.parametrize("eye_shape", EYE_SHAPES)
def test_lowered_lids_leave_visible_slit_for_each_eye_shape(eye_shape):
    scene = build_scene(pose=Pose(eye_pitch=np.radians(-40)))
    person = vary_eye_region(scene.person, np.random.default_rng(0), eye_shape)
    assert 1 < measure_scene(replace(scene, person=person))["visible_aperture_left"] < 5


def test_overhang_reduces_visible_aperture_only():
    scene = build_scene()
    before = measure_scene(scene)
    scene.person.eyes = replace(scene.person.eyes, overhang=1)
    after = measure_scene(replace(scene))
    assert after["aperture_left"] == before["aperture_left"]
    assert after["visible_aperture_left"] < before["visible_aperture_left"] - 0.1


def test_low_frame_rim_crosses_eye_seen_from_above():
    glasses = Glasses.sample(np.random.default_rng(0), "glasses", is_infrared=False)
    glasses = replace(glasses, rim_radii=np.full(2, 2.5))
    scene = build_scene(head_rotation=rotation_from_angles(np.radians(-13), 0))
    high, low = (measure_scene(replace(scene, glasses=glasses.slide_down(mm))) for mm in (18, 4))
    assert low["visible_aperture_left"] < high["visible_aperture_left"] - 2


@pytest.mark.parametrize(("opacity", "occlusion"), [(0.2, 0), (0.5, 0.5), (0.95, 1)])
def test_glare_attenuation_matches_labels(opacity, occlusion):
    clear = build_scene()
    patch = GlarePatch.sample_veil(np.random.default_rng(0), clear.person.eye_centers[0], opacity)
    scene = replace(clear, glare=(patch,))
    labels = scene.compute_labels()
    assert (labels["hidden_left"], labels["hidden_right"]) == (occlusion, 0)
    attenuation = render_pupils(scene)[:, :128].sum() / render_pupils(clear)[:, :128].sum()
    assert attenuation == pytest.approx(1 - opacity, abs=0.02)


def test_set_uniforms_rejects_unknown_name():
    with pytest.raises(KeyError, match="misspelled"):
        get_gl_context().set_uniforms(misspelled=1)


def measure_eye_heights_mm(images):
    """Return Face Mesh's mean iris and lid heights above the eye corners, at an eye distance of 63 mm."""
    locator, heights = FaceLocator(Runtime()), []
    for image in images:
        points = locator.locate_face(ArraySampler(image)).points[:, :2]
        left, right = points[EYE_CORNERS].mean(axis=1)
        up = normalize_vectors(right - left)[::-1] * [1, -1] * 63 / np.hypot(*(right - left))
        parts = (PUPILS, np.array(UPPER_EYELIDS)[:, 1], np.array(LOWER_EYELIDS)[:, 1])
        heights.append([(points[part].mean(axis=0) - (left + right) / 2) @ up for part in parts])
    return np.mean(heights, axis=0)


@pytest.fixture(scope="module")
def rendered_heights():
    scenes = [(build_scene(seed), np.random.default_rng(seed)) for seed in range(25)]
    return measure_eye_heights_mm(
        Sensor.sample_in_focus(rng, "day").capture_image(render_scene(s) * compute_exposure_gain(s), rng)
        for s, rng in scenes
    )


def test_iris_height_matches_value_measured_on_real_faces(rendered_heights):
    """An error of 0.5 mm would cause a pitch bias of 10 degrees in a trained model."""
    assert rendered_heights[0] == pytest.approx(1.88, abs=0.25)


def test_eye_heights_match_real_portraits(rendered_heights, real_data):
    paths = sorted((real_data / "london").glob("??[234789]_neutral.jpg"))  # The others are held out.
    real = measure_eye_heights_mm(map(read_image, paths))
    assert (np.abs(rendered_heights - real) < [0.25, 0.6, 0.5]).all(), (rendered_heights, real)
