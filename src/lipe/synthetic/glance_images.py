"""The `glances` distribution of images: the cabin conditions in which the gaze is visible but hard to estimate."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lipe.geometry import angles_from_vector
from lipe.synthetic.person import Person
from lipe.synthetic.renderer import render_scene
from lipe.synthetic.scene import Labels, Scene
from lipe.synthetic.scene_sampling import AngleLimits, capture_jpeg, sample_eye_hand, sample_key
from lipe.synthetic.standard_images import sample_standard_scene

GAZE_PROBABILITIES = {"standard": 0.75, "away": 0.25}
EYE_PROBABILITIES = {"open": 0.65, "half_closed": 0.2, "wink": 0.07, "hand": 0.08}
MIN_AWAY_YAW_FRACTION = 0.55  # Of the maximum head yaw


def render_glance_image(person: Person, rng: Generator, limits: AngleLimits) -> tuple[bytes, Labels]:
    """Render `person` in a random scene with at least one visible eye, and return the JPEG and its labels."""
    scene = sample_glance_scene(person, rng, limits)
    return capture_jpeg(scene, render_scene(scene), rng), scene.compute_labels()


def sample_glance_scene(person: Person, rng: Generator, limits: AngleLimits) -> Scene:
    """Sample a `standard` scene without sunglasses or a hand, then resample its gaze, lids and hand."""
    is_away = sample_key(rng, GAZE_PROBABILITIES) == "away"
    min_yaw = is_away * MIN_AWAY_YAW_FRACTION * math.radians(limits.max_head_yaw_deg)
    while True:
        scene = sample_standard_scene(person, rng, limits)
        _, camera_yaw = angles_from_vector(-scene.head_position @ scene.head_rotation)  # In the head frame
        if scene.eyewear != "sunglasses" and not scene.hand and abs(camera_yaw) >= min_yaw:
            break
    pose = replace(scene.pose, openness=(1.0, 1.0))
    if is_away:
        eye_yaw_deg = -np.sign(camera_yaw) * rng.uniform(0, 0.85 * limits.max_eye_deg)
        pose = replace(pose, eye_yaw=math.radians(eye_yaw_deg))
    match sample_key(rng, EYE_PROBABILITIES):
        case "half_closed":
            left, right = rng.uniform(0.42, 0.8) + rng.normal(0, 0.02, 2)
            pose = replace(pose, openness=(left, right), eye_pitch=0.6 * pose.eye_pitch)
        case "wink":
            left, right = rng.permutation([0, rng.uniform(0.75, 1)])
            pose = replace(pose, openness=(left, right))
        case "hand":
            scene = replace(scene, hand=sample_eye_hand(rng, scene))
    return replace(scene, pose=pose)
