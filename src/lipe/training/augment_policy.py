"""Selection of the augmentations for each copy of a training image."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from lipe.face import landmarks
from lipe.gaze.normalization import normalize_face
from lipe.geometry import Array, angles_from_vector
from lipe.training import augment, eye_warps
from lipe.training.samples import TrainingSample

GRAYSCALE_PROBABILITY = 0.25
DEGRADATION_PROBABILITY = 0.6
REDIRECTION_PROBABILITY = 0.8  # for samples whose gaze is within `MAX_FRONTAL_GAZE_ANGLE` of the lens
MAX_FRONTAL_GAZE_ANGLE = math.radians(3)
EYE_PROBABILITIES = {
    "unchanged": 0.8,
    "half_closed": 0.06,
    "wink": 0.04,
    "occluded": 0.07,
    "misaligned": 0.03,
}
LIGHT_PROBABILITIES = {"unchanged": 0.58, "shadows": 0.25, "night": 0.12, "glare": 0.05}


def augment_sample(
    image: Array, points: Array, sample: TrainingSample, rng: Generator
) -> tuple[Array, TrainingSample]:
    """Return an augmented copy of `image` in which the face has not moved, and `sample` with matching labels.

    Args:
        image: uint8 RGB or grayscale.
        points: The landmarks (478, 3) of `image`, in pixels.
        sample: The labels of `image`.
        rng: The generator. Changing the order of its calls changes the trained weights.
    """
    if image.ndim == 3 and rng.random() < GRAYSCALE_PROBABILITY:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if not (sample.openness < 1).any() and not sample.occlusion.any():
        image, sample = _augment_eyes(image, points, sample, rng)
    if rng.random() < DEGRADATION_PROBABILITY:
        image = augment.degrade_image(image, rng)
    match _sample_key(rng, LIGHT_PROBABILITIES):
        case "shadows":
            image = augment.add_shadows(image, points[landmarks.PUPILS, :2], rng)
        case "night":
            image = augment.add_night_noise(image, rng)
        case "glare":
            image = augment.add_glare(image, points[landmarks.PUPILS, :2], rng)
    return image, sample


def _augment_eyes(
    image: Array, points: Array, sample: TrainingSample, rng: Generator
) -> tuple[Array, TrainingSample]:
    condition, eye_index = _sample_key(rng, EYE_PROBABILITIES), int(rng.integers(2))
    face = normalize_face(points, sample.camera)
    angles = np.array(angles_from_vector(face.rotation.T @ sample.gaze))
    if (
        condition == "misaligned"
    ):  # The label stays that of the other eye, so the error head learns the ambiguity.
        return eye_warps.redirect_gaze(image, points, rng, [eye_index])[0], sample
    if condition == "half_closed":  # Not redirected: the eyelid's landmarks must be current.
        return eye_warps.lower_eyelids(image, points, np.full(2, rng.uniform(0.45, 0.75))), sample
    if condition == "wink":
        image = eye_warps.lower_eyelids(image, points, np.arange(2) != eye_index)
    if math.hypot(*angles) < MAX_FRONTAL_GAZE_ANGLE and rng.random() < REDIRECTION_PROBABILITY:
        eye_indices = [1 - eye_index] if condition == "wink" else [0, 1]
        image, change = eye_warps.redirect_gaze(image, points, rng, eye_indices)
        sample = replace(sample, gaze=np.array(face.to_camera(*(angles + change))))
    if condition == "occluded":
        image = augment.occlude_eye(image, points[landmarks.PUPILS, :2], eye_index, rng)
    return image, sample


def _sample_key(rng: Generator, probabilities: dict[str, float]) -> str:
    return str(rng.choice(list(probabilities), p=list(probabilities.values())))
