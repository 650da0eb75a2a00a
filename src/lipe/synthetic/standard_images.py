"""The `standard` distribution of images, for training gaze.

A stored set is continued from its seed, so the order and number of random draws is part of the format.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lipe.geometry import (
    Array,
    angle_between,
    angles_from_vector,
    normalize_vectors,
    rotation_from_angles,
    vector_from_angles,
)
from lipe.synthetic.lighting import Lighting, sample_background
from lipe.synthetic.mounts import CameraPose
from lipe.synthetic.occluders import Glasses, sample_mask
from lipe.synthetic.person import Person
from lipe.synthetic.renderer import render_scene
from lipe.synthetic.scene import Labels, Scene, fit_camera
from lipe.synthetic.scene_sampling import (
    IMAGE_SIZE,
    MAX_EYE_UP_DEG,
    AngleLimits,
    capture_jpeg,
    compute_relative_angles,
    sample_hand,
    sample_key,
    sample_pose,
)

MOUNT_PROBABILITIES = {"column": 0.2, "dash": 0.17, "pillar": 0.13, "mirror": 0.15, "frontal": 0.35}
LIGHT_PROBABILITIES = {"day": 0.52, "sun": 0.13, "dark": 0.1, "infrared": 0.25}
EYEWEAR_PROBABILITIES = {"none": 0.69, "glasses": 0.24, "sunglasses": 0.07}
OCCLUDER_PROBABILITIES = {"none": 0.87, "hand": 0.08, "mask": 0.05}
LAP_GAZE_PROBABILITY, EYE_CONTACT_PROBABILITY = 0.1, 0.14
MAX_HEAD_PITCH_DEG = 38
MAX_GAZE_FROM_CAMERA_DEG = 78  # The iris is not visible beyond this angle.


def render_standard_image(person: Person, rng: Generator, limits: AngleLimits) -> tuple[bytes, Labels]:
    """Render `person` in a random scene, and return the JPEG and its labels."""
    scene = sample_standard_scene(person, rng, limits)
    return capture_jpeg(scene, render_scene(scene), rng), scene.compute_labels()


def sample_standard_scene(person: Person, rng: Generator, limits: AngleLimits) -> Scene:
    """Sample a scene of `person` with angles within `limits`."""
    mount, light_type = sample_key(rng, MOUNT_PROBABILITIES), sample_key(rng, LIGHT_PROBABILITIES)
    eyewear, occluder = sample_key(rng, EYEWEAR_PROBABILITIES), sample_key(rng, OCCLUDER_PROBABILITIES)
    camera_pose = CameraPose.sample(rng, mount)
    head, eye_pitch, eye_yaw = _sample_head_and_gaze(rng, camera_pose, limits)
    rotation, position = camera_pose.rotation.T @ head, camera_pose.transform_to_camera(np.zeros(3))
    lighting = Lighting.sample(rng, light_type, -normalize_vectors(position))
    pose = sample_pose(rng, eye_pitch, eye_yaw, head)
    eye_distance_px = rng.uniform(35, 55) if rng.random() < 0.14 else rng.uniform(55, 93)
    scene = Scene(
        person=person,
        pose=pose,
        head_rotation=rotation,
        head_position=position,
        camera=fit_camera(person, rotation, position, eye_distance_px, IMAGE_SIZE / 2 + rng.normal(0, 5, 2)),
        mount=mount,
        lighting=lighting,
        background=sample_background(rng, (IMAGE_SIZE, IMAGE_SIZE), lighting),
        eyewear=eyewear,
        glasses=Glasses.sample(rng, eyewear, lighting.is_infrared),
        mask=sample_mask(person, rng) if occluder == "mask" else None,
    )
    return replace(scene, hand=sample_hand(rng, scene)) if occluder == "hand" else scene


def _sample_head_and_gaze(
    rng: Generator, camera_pose: CameraPose, limits: AngleLimits
) -> tuple[Array, float, float]:
    """Sample the head's rotation in the vehicle frame, and the eyes' pitch and yaw in the head frame.

    Except for eye contact, the two are independent, so that a model cannot infer one from the other.
    """
    camera_angles = np.array(angles_from_vector(camera_pose.position))
    max_yaw, max_eye, max_down = np.radians(
        [limits.max_head_yaw_deg, limits.max_eye_deg, limits.max_eye_down_deg]
    )
    gaze_type_draw = rng.random()
    while True:
        pitch, yaw = camera_angles * rng.random() + np.radians(rng.normal([-2, 0], [11, 22]))
        if abs(yaw - camera_angles[1]) >= max_yaw:
            yaw = camera_angles[1] + rng.uniform(-max_yaw, max_yaw)
        head = rotation_from_angles(pitch, yaw, np.radians(rng.normal(0, 6)))
        eye_stds = [0.3 * min(max_down, np.radians(45)), 0.47 * max_eye]
        eye_pitch, eye_yaw = rng.normal([-0.05 * max_down, 0], eye_stds)
        if gaze_type_draw < LAP_GAZE_PROBABILITY:
            eye_pitch, eye_yaw = -max_down * rng.uniform(0.5, 1), 0.7 * eye_yaw
        elif gaze_type_draw < LAP_GAZE_PROBABILITY + EYE_CONTACT_PROBABILITY:
            lens_angles = np.array(angles_from_vector(camera_pose.position @ head))
            eye_pitch, eye_yaw = lens_angles + np.radians(rng.normal(0, 8, 2))
        relative_pitch, relative_yaw, _ = compute_relative_angles(head, camera_pose)
        gaze_from_camera = angle_between(head @ vector_from_angles(eye_pitch, eye_yaw), camera_pose.position)
        if (
            abs(relative_yaw) <= max_yaw
            and abs(relative_pitch) <= np.radians(MAX_HEAD_PITCH_DEG)
            and abs(eye_yaw) <= max_eye
            and -max_down <= eye_pitch <= min(max_eye, np.radians(MAX_EYE_UP_DEG))
            and gaze_from_camera <= np.radians(MAX_GAZE_FROM_CAMERA_DEG)
        ):
            return head, eye_pitch, eye_yaw
