"""The `cabin` distribution of images: the conditions in which eye state is hard to classify."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lipe.geometry import (
    Array,
    angles_from_vector,
    normalize_vectors,
    rotation_from_angles,
)
from lipe.synthetic.expressions import LAUGH, SPEECH, SQUINT, YAWN
from lipe.synthetic.glare import GlarePatch
from lipe.synthetic.lighting import Lighting, sample_background
from lipe.synthetic.mounts import CameraPose
from lipe.synthetic.occluders import Glasses, sample_mask
from lipe.synthetic.person import SIDES, Person, Pose
from lipe.synthetic.renderer import render_scene
from lipe.synthetic.scene import Labels, Scene, fit_camera
from lipe.synthetic.scene_sampling import (
    IMAGE_SIZE,
    MAX_EYE_UP_DEG,
    AngleLimits,
    capture_jpeg,
    compute_relative_angles,
    sample_eye_hand,
    sample_hand,
    sample_key,
    sample_pose,
)

MOUNT_PROBABILITIES = {"column": 0.22, "dash": 0.2, "pillar": 0.1, "mirror": 0.28, "frontal": 0.2}
LIGHT_PROBABILITIES = {"day": 0.4, "sun": 0.1, "dark": 0.1, "infrared": 0.4}
EYEWEAR_PROBABILITIES = {"none": 0.52, "glasses": 0.45, "sunglasses": 0.03}
OCCLUDER_PROBABILITIES = {"none": 0.83, "eye_hand": 0.055, "hand": 0.03, "glare": 0.07, "mask": 0.015}
EXPRESSION_PROBABILITIES = {
    "neutral": 0.18,
    "talking": 0.05,
    "laughing": 0.07,
    "squinting": 0.04,
    "heavy_lids": 0.06,
    "looking_down": 0.25,
    "closed": 0.17,
    "nodding_off": 0.08,
    "yawning": 0.07,
    "winking": 0.03,
}
# Mean and standard deviation of the head's pitch in the vehicle, in degrees
HEAD_PITCH_DEG = {"looking_down": (-7, 10), "nodding_off": (-27, 8), "yawning": (5, 10), "closed": (-2, 11)}
DEFAULT_HEAD_PITCH_DEG = (-3, 11)
MAX_HEAD_DOWN_DEG, MAX_CAMERA_ELEVATION_DEG = 40, 55
LOW_FRAMES_PROBABILITY, REFLECTION_PROBABILITY = 0.5, 0.35


def render_cabin_image(person: Person, rng: Generator, limits: AngleLimits) -> tuple[bytes, Labels]:
    """Render `person` in a random cabin scene, and return the JPEG and its labels."""
    scene, conditions = sample_cabin_scene(person, rng, limits)
    radiance = render_scene(scene)
    return capture_jpeg(scene, radiance, rng), scene.compute_labels() | conditions | measure_eyes(
        scene, radiance
    )


def sample_cabin_scene(person: Person, rng: Generator, limits: AngleLimits) -> tuple[Scene, Labels]:
    """Sample a scene, and return it with the labels of the conditions that `Scene` does not store."""
    mount, light = sample_key(rng, MOUNT_PROBABILITIES), sample_key(rng, LIGHT_PROBABILITIES)
    eyewear, expression = sample_key(rng, EYEWEAR_PROBABILITIES), sample_key(rng, EXPRESSION_PROBABILITIES)
    camera_pose = CameraPose.sample(rng, mount)
    head = _sample_head_rotation(rng, camera_pose, expression, limits)
    rotation, position = camera_pose.rotation.T @ head, camera_pose.transform_to_camera(np.zeros(3))
    lighting = Lighting.sample(rng, light, -normalize_vectors(position))
    scene = Scene(
        person=person,
        pose=_sample_expression_pose(rng, head, expression, limits),
        head_rotation=rotation,
        head_position=position,
        camera=fit_camera(
            person, rotation, position, rng.uniform(40, 80), IMAGE_SIZE / 2 + rng.normal(0, 5, 2)
        ),
        mount=mount,
        lighting=lighting,
        background=sample_background(rng, (IMAGE_SIZE, IMAGE_SIZE), lighting),
        eyewear=eyewear,
        glasses=Glasses.sample(rng, eyewear, lighting.is_infrared),
    )
    has_low_frames = eyewear == "glasses" and rng.random() < LOW_FRAMES_PROBABILITY
    if scene.glasses and eyewear == "glasses":
        scene = replace(
            scene, glasses=_vary_glasses(rng, scene.glasses, scene.camera_position, has_low_frames)
        )
    scene = _add_occluder(rng, scene)
    conditions: Labels = {
        "expression": expression,
        "eye_shape": person.eye_shape,
        "low_frames": int(has_low_frames),
        "mouth_openness": round(scene.pose.mouth_openness, 3),
    }
    return scene, conditions


def _sample_head_rotation(
    rng: Generator, camera_pose: CameraPose, expression: str, limits: AngleLimits
) -> Array:
    """Sample the head's rotation in the vehicle frame, within the limits as seen from the camera."""
    _, camera_yaw = angles_from_vector(camera_pose.position)
    while True:
        pitch_deg = max(
            rng.normal(*HEAD_PITCH_DEG.get(expression, DEFAULT_HEAD_PITCH_DEG)), -MAX_HEAD_DOWN_DEG
        )
        yaw = camera_yaw * rng.random() ** 2 + np.radians(rng.normal(0, 16))
        head = rotation_from_angles(np.radians(pitch_deg), yaw, np.radians(rng.normal(0, 7)))
        relative = np.degrees(compute_relative_angles(head, camera_pose))
        if abs(relative[0]) <= MAX_CAMERA_ELEVATION_DEG and abs(relative[1]) <= limits.max_head_yaw_deg:
            return head


def _sample_expression_pose(rng: Generator, head: Array, expression: str, limits: AngleLimits) -> Pose:
    uniform = rng.uniform
    pitch_deg, yaw_deg = rng.normal([0, 0], [9 if expression == "neutral" else 6, 15])
    if expression == "looking_down":
        pitch_deg = -rng.triangular(20, 25, 50)
    elif expression in ("closed", "nodding_off"):
        pitch_deg = rng.normal(-4, 9)
    pitch_deg = np.clip(pitch_deg, -limits.max_eye_down_deg, min(limits.max_eye_deg, MAX_EYE_UP_DEG))
    yaw_deg = np.clip(yaw_deg, -limits.max_eye_deg, limits.max_eye_deg)
    pose = replace(sample_pose(rng, np.radians(pitch_deg), np.radians(yaw_deg), head), openness=(1.0, 1.0))
    residual = max(0, uniform(-0.4, 0.07))
    # Relaxed closed lids meet on an arc below the eye's corners, as lowered lids nearly do.
    sagging_offsets = (pose.lid_offsets[0], pose.lid_offsets[1] - uniform(0, 2.8))
    closed = replace(pose, openness=(residual, residual), lid_offsets=sagging_offsets)
    match expression:
        case "talking":
            return SPEECH.apply(pose, uniform(0.2, 1))
        case "laughing":
            return LAUGH.apply(pose, uniform(0.5, 1))
        case "squinting":
            return SQUINT.apply(pose, uniform(0.5, 1))
        case "heavy_lids":
            left, right = uniform(0.35, 0.7) + rng.normal(0, 0.03, 2)
            return replace(pose, openness=(left, right))
        case "closed" | "nodding_off":
            return SQUINT.apply(closed, max(0, uniform(-4, 1)))
        case "yawning":
            yawn = YAWN.apply(closed if rng.random() < 0.55 else pose, uniform(0.55, 1))
            return SQUINT.apply(yawn, uniform(0, 0.8))
        case "winking":
            left, right = rng.permutation([0, uniform(0.75, 1)])
            return SQUINT.apply(replace(pose, openness=(left, right)), uniform(0, 0.5))
    return pose


def _vary_glasses(rng: Generator, glasses: Glasses, camera_position: Array, is_low: bool) -> Glasses:
    """Resample the rims as thick, thin or half rims, and slide the glasses down if `is_low`."""
    thick, thin = rng.uniform(1.4, 2.8), rng.uniform(0.45, 1.0)
    rim_radii = rng.choice([[thick, 0.8 * thick], [thin, thin], [0.7 * thick, 0.15]], p=[0.45, 0.3, 0.25])
    color = glasses.color * rng.choice([0.1, 1])  # The darker plastics are black in infrared too.
    half_size = glasses.half_size * [1, rng.uniform(0.85, 1)]
    glasses = replace(glasses, rim_radii=rim_radii, half_size=half_size, color=color)
    if not is_low:
        return glasses
    # The rim is about 20 mm in front of the cornea, so a high camera sees it lower on the eye.
    parallax = 20 * camera_position[1] / np.hypot(camera_position[0], camera_position[2])
    return glasses.slide_down(float(np.clip(rng.uniform(-1, 8) + parallax, 0, 15)))


def _add_occluder(rng: Generator, scene: Scene) -> Scene:
    eye_centers = scene.person.eye_centers
    match sample_key(rng, OCCLUDER_PROBABILITIES):
        case "eye_hand":
            return replace(scene, hand=sample_eye_hand(rng, scene))
        case "hand":
            return replace(scene, hand=sample_hand(rng, scene))
        case "mask":
            return replace(scene, mask=sample_mask(scene.person, rng))
        case "glare":
            opacity = rng.uniform(0.8, 1) if rng.random() < 0.75 else rng.uniform(0.08, 0.28)
            covered = rng.permutation(eye_centers)[: rng.integers(1, 3)]
            return replace(scene, glare=tuple(GlarePatch.sample_veil(rng, eye, opacity) for eye in covered))
    if scene.glasses and rng.random() < REFLECTION_PROBABILITY:
        return replace(scene, glare=tuple(GlarePatch.sample_reflection(rng, eye) for eye in eye_centers))
    return scene


def measure_eyes(scene: Scene, radiance: Array) -> Labels:
    """Return each eye's apertures in millimeters and center pixel, from `scene` and its `radiance`."""
    labels: Labels = {}
    for index, (name, side) in enumerate(zip(("left", "right"), SIDES, strict=True)):
        column_heights = np.maximum(side * radiance[..., 3], 0).sum(axis=0)
        corners = scene.person.eye_centers[index] + scene.person.eyes.corners * [side, 1, 1]
        x, y = scene.project_points(corners).mean(axis=0)
        values = {
            "aperture": scene.head.eyes[index].aperture,
            "visible_aperture": column_heights.max() / scene.pixels_per_mm,
            "eye_x": x,
            "eye_y": y,
        }
        labels |= {f"{key}_{name}": round(float(value), 2) for key, value in values.items()}
    return labels
