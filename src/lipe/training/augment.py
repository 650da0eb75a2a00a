"""Image augmentations. They precede Face Mesh, so that the landmarks have realistic errors.

Images are uint8 RGB or grayscale, and are not modified in place. `pupils` is (2, 2), in pixels.
"""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from lipe.geometry import Array
from lipe.training.samples import TrainingSample

LOG_SCALE_STD = 0.05
NOISE_TILE_SIZE = 97
EYE_BAND_EXTENT = (1.43, 0.6, 0.71)  # eye distances to each side of, above and below the pupils' midpoint


def flip_horizontally(image: Array, sample: TrainingSample) -> tuple[Array, TrainingSample]:
    """Flip `image` horizontally, together with the labels and the camera of `sample`."""
    flipped = replace(
        sample,
        gaze=sample.gaze * (-1, 1, 1),
        camera=sample.camera.flip_horizontally(image.shape[1]),
        openness=sample.openness[::-1],
        occlusion=sample.occlusion[::-1],
    )
    return cv2.flip(image, 1), flipped


def mask_to_eye_band(image: Array, pupils: Array, rng: Generator) -> Array:
    """Fill `image` with gray outside a band from the eyebrows to the nose.

    Some data sets contain only such bands. Masking the others keeps the network from identifying the data set.
    """
    (x, y), eye_distance = pupils.mean(axis=0), math.dist(*pupils)
    half_width, above, below = np.array(EYE_BAND_EXTENT) * eye_distance * rng.uniform(0.95, 1.15, 3)
    rows, columns = (
        slice(max(round(start), 0), max(round(stop), 0))
        for start, stop in ((y - above, y + below), (x - half_width, x + half_width))
    )
    result = np.full_like(image, 128)
    result[rows, columns] = image[rows, columns]
    return result


def occlude_eye(image: Array, pupils: Array, eye_index: int, rng: Generator) -> Array:
    """Draw a flat or textured occluder, of a size from an eye patch to a hand, over the eye `eye_index`."""
    eye_distance = math.dist(*pupils)
    radii = eye_distance * rng.uniform((0.27, 0.17), (0.6, 0.9))
    center = pupils[eye_index] + rng.uniform(-1, 1, 2) * (radii - eye_distance * np.array([0.27, 0.17])) / 2
    mask = np.zeros(image.shape[:2], np.uint8)
    if rng.random() < 0.6:
        cv2.ellipse(mask, (center.tolist(), (2 * radii).tolist(), rng.normal(0, 10)), (255,), cv2.FILLED)
    else:
        start, end = np.array([center - radii, center + radii], int).tolist()
        cv2.rectangle(mask, start, end, (255,), cv2.FILLED)
    match rng.integers(4):
        case 0:  # any gray level
            texture = np.full_like(image, rng.integers(256))
        case 1:  # the cheek or the forehead
            texture = np.roll(image, int(eye_distance * rng.uniform(0.5, 0.75) * rng.choice((-1, 1))), axis=0)
        case _:  # the skin's color
            texture = cv2.blur(image, (int(eye_distance * rng.uniform(0.4, 1)) + 1,) * 2)
    alpha = cv2.blur(mask, (int(rng.integers(1, 6)),) * 2) / np.float32(255)
    return cv2.blendLinear(texture, image, alpha, 1 - alpha)


def add_glare(image: Array, pupils: Array, rng: Generator) -> Array:
    """Add a translucent white ellipse near each pupil, like a reflection in glasses."""
    eye_distance = math.dist(*pupils)
    mask = np.zeros(image.shape[:2], np.uint8)
    offset, size = eye_distance * rng.normal(0, 0.12, 2), eye_distance * rng.uniform(0.1, 0.8, 2)
    for center in pupils + offset + rng.normal(0, 0.03 * eye_distance, (2, 2)):
        opacity = int(255 * rng.uniform(0.1, 0.7))
        cv2.ellipse(mask, (center.tolist(), size.tolist(), rng.uniform(0, 180)), (opacity,), cv2.FILLED)
    alpha = cv2.blur(mask, (int(eye_distance * rng.uniform(0, 0.2)) + 1,) * 2) / np.float32(255)
    return cv2.blendLinear(np.full_like(image, 255), image, alpha, 1 - alpha)


def add_shadows(image: Array, pupils: Array, rng: Generator) -> Array:
    """Darken random regions of `image`, like the shadows of leaves."""
    size = image.shape[1::-1]
    cell_size = math.dist(*pupils) * np.exp(rng.uniform(-2, 0) + rng.normal(0, 0.3, 2))
    cells = rng.integers(64, 192, (image.shape[:2] / cell_size).astype(int) + 2, np.uint8)
    depth, sharpness = rng.uniform(0.35, 0.8), rng.uniform(0.03, 0.3)
    transmission = 1 - depth * (1 + np.tanh((np.arange(256) - 128) * sharpness)) / 2
    shadows = cv2.LUT(
        cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC), (255 * transmission).astype(np.uint8)
    )
    return cv2.multiply(image, _match_channels(shadows, image), scale=rng.uniform(1, 1.35) / 255)


def add_night_noise(image: Array, rng: Generator) -> Array:
    """Underexpose `image`, add strong sensor noise, and amplify the result by a random gain."""
    exposure = min(rng.uniform(18, 60) / (cv2.mean(image)[0] + 1), 1)
    gain = exposure ** -max(rng.uniform(-1, 1), 0)
    return _add_noise(image, exposure * gain, gain * rng.uniform(2, 9), rng)


def scale_anisotropically(
    image: Array, sample: TrainingSample, rng: Generator
) -> tuple[Array, TrainingSample]:
    """Scale each axis of `image`, and of the camera of `sample`, by a random factor.

    A face off the optical axis is distorted in this way, which biases the landmarks toward average proportions.
    """
    scale_x, scale_y = np.exp(rng.normal(0, LOG_SCALE_STD, 2)).tolist()
    transform = [[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2]]
    camera = sample.camera.apply_pixel_transform(transform, None)
    return cv2.resize(image, None, fx=scale_x, fy=scale_y), replace(sample, camera=camera)


def degrade_image(image: Array, rng: Generator) -> Array:
    """Apply a random loss of resolution, tone curve, shading and sensor noise to `image`."""
    size = image.shape[1::-1]
    if rng.random() < 0.4:
        scale = rng.uniform(0.4, 0.9)
        image = cv2.resize(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), size)
    tone_curve = 255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.25)) * rng.uniform(0.7, 1.15)
    image = cv2.LUT(image, tone_curve.clip(0, 255).astype(np.uint8))
    shading = cv2.resize(rng.normal(128, 18, (6, 6)).clip(0, 255).astype(np.uint8), size)
    image = cv2.multiply(image, _match_channels(shading, image), scale=1 / 128)
    return _add_noise(image, 1, rng.uniform(0, 3), rng)


def _add_noise(image: Array, gain: float, std: float, rng: Generator) -> Array:
    """Return `gain * image` plus Gaussian noise of `std` gray levels. Tiling the noise is faster than sampling it."""
    height, width = image.shape[:2]
    tile = rng.normal(128, 32, (NOISE_TILE_SIZE, NOISE_TILE_SIZE)).clip(0, 255).astype(np.uint8)
    noise = np.tile(tile, (height // NOISE_TILE_SIZE + 1, width // NOISE_TILE_SIZE + 1))[:height, :width]
    return cv2.addWeighted(image, gain, _match_channels(noise, image), std / 32, -127.5 * std / 32)


def _match_channels(layer: Array, image: Array) -> Array:
    return layer if image.ndim == 2 else cv2.cvtColor(layer, cv2.COLOR_GRAY2RGB)
