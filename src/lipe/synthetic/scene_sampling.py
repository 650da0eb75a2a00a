"""Sampling steps that the distributions of images have in common."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from lipe.geometry import Array, angles_from_rotation, angles_from_vector, rotation_from_angles
from lipe.synthetic.mounts import CameraPose
from lipe.synthetic.occluders import Hand, offset_toward_camera
from lipe.synthetic.person import SIDES, Pose
from lipe.synthetic.renderer import compute_exposure_gain
from lipe.synthetic.scene import Scene
from lipe.synthetic.sensor import Sensor
from lipe.synthetic.validation import validate_range

IMAGE_SIZE = 256
MAX_EYE_UP_DEG = 30
LID_STATE_PROBABILITIES = {"open": 0.83, "drooping": 0.08, "closed": 0.075, "wink": 0.015}
MINOR_EXPRESSIONS = (  # Blend shapes, probability, maximum weight, and the lid offsets in millimeters at that weight
    ("mouthSmileLeft mouthSmileRight", 0.25, 0.8, (-0.3, 1.3)),
    ("cheekSquintLeft cheekSquintRight", 0.12, 0.5, (-0.4, 1.2)),
    ("browInnerUp browOuterUpLeft browOuterUpRight", 0.18, 0.6, (1.0, 0.0)),
    ("browDownLeft browDownRight", 0.18, 0.6, (-0.6, 0.4)),
    ("mouthPressLeft mouthPressRight", 0.2, 0.6, (0.0, 0.0)),
    ("jawOpen", 0.22, 0.3, (0.0, 0.0)),
)


@dataclass(frozen=True)
class AngleLimits:
    """Bounds of the sampled angles, in degrees. Raises `ConfigurationError` if one is out of range."""

    max_head_yaw_deg: float = 60.0  # From facing the camera
    max_eye_deg: float = 40.0  # Yaw in the head
    max_eye_down_deg: float = 50.0

    def __post_init__(self) -> None:
        validate_range("max_head_yaw_deg", self.max_head_yaw_deg, 10, 75)
        validate_range("max_eye_deg", self.max_eye_deg, 10, 50)
        validate_range("max_eye_down_deg", self.max_eye_down_deg, 10, 55)


def sample_key(rng: Generator, probabilities: dict[str, float]) -> str:
    """Sample a key of `probabilities`, whose values sum to 1."""
    return list(probabilities)[rng.choice(len(probabilities), p=list(probabilities.values()))]


def compute_relative_angles(head: Array, camera_pose: CameraPose) -> tuple[float, float, float]:
    """Return the pitch, yaw and roll of the rotation `head` (vehicle frame) from facing the camera."""
    pitch, yaw = angles_from_vector(camera_pose.position)
    return angles_from_rotation(rotation_from_angles(float(pitch), float(yaw)).T @ head)


def sample_pose(rng: Generator, eye_pitch: float, eye_yaw: float, head: Array) -> Pose:
    """Sample lids, minor expressions and vergence for a gaze in radians and the rotation `head`."""
    blend_shapes: dict[str, float] = {}
    offsets = rng.normal(0, [0.35, 0.2])
    for names, probability, max_weight, max_offsets in MINOR_EXPRESSIONS:
        if rng.random() < probability:
            intensity = rng.random()
            blend_shapes |= dict.fromkeys(names.split(), intensity * max_weight)
            offsets += np.multiply(max_offsets, intensity)
    drooping, closed = rng.uniform(0.15, 0.9), max(0, rng.uniform(-0.25, 0.1))
    openness = {
        "open": [1, 1],
        "drooping": np.clip(drooping + rng.normal(0, 0.04, 2), 0, 1),
        "closed": [closed, closed],
        "wink": rng.permutation([closed, rng.uniform(0.7, 1)]),
    }
    left, right = np.asarray(openness[sample_key(rng, LID_STATE_PROBABILITIES)], float)
    torso = rotation_from_angles(*np.multiply(angles_from_rotation(head.T), 0.7))
    vergence_distance_m = 1 / rng.uniform(0.1, 2.4)
    return Pose(eye_pitch, eye_yaw, vergence_distance_m, (left, right), tuple(offsets), blend_shapes, torso)


def sample_hand(rng: Generator, scene: Scene) -> Hand:
    """Sample a hand over one eye, across both eyes, or at the mouth or cheek."""
    side = int(rng.choice([-1, 1]))
    eye_center = scene.person.eye_centers[int(side > 0)]
    targets_and_rolls = (
        (eye_center + np.array([12 * side, -15, 0]), 0.25),
        ((10 * side, 3, 0), 1.5),
        ((35 * side, -105, 0), 0.6),
    )
    target, roll = targets_and_rolls[rng.choice(3, p=[0.38, 0.37, 0.25])]
    center = offset_toward_camera(np.array(target), scene.camera_position, rng.uniform(62, 80)) + rng.normal(
        0, 6, 3
    )
    return Hand(
        center, side * rng.normal(roll, 0.15), max(0, rng.uniform(-1, 0.7)), rng.uniform(0, 0.6), side
    )


def sample_eye_hand(rng: Generator, scene: Scene) -> Hand:
    """Sample a hand that is close in front of one eye."""
    index = rng.integers(2)
    side = SIDES[index]
    target = scene.person.eye_centers[index] + rng.normal([18 * side, -15, 10], [5, 18, 0])
    center = offset_toward_camera(target, scene.camera_position, rng.uniform(45, 65))
    return Hand(center, rng.normal(0, 0.25), max(0, rng.uniform(-1, 0.2)), rng.uniform(0, 0.6), side)


def capture_jpeg(scene: Scene, radiance: Array, rng: Generator) -> bytes:
    """Expose the `radiance` of `scene` on a random sensor, and encode it at a random JPEG quality."""
    sensor = Sensor.sample(rng, scene.lighting.light_type)
    image = cv2.cvtColor(
        sensor.capture_image(radiance * compute_exposure_gain(scene), rng), cv2.COLOR_RGB2BGR
    )
    quality = int(rng.integers(35, 75) if rng.random() < 0.15 else rng.integers(78, 96))
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
