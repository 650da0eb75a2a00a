"""The networks' inputs and targets, computed from images by the tracker's own code."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from lipe.face import landmarks
from lipe.face.landmarker import LandmarkResult
from lipe.face.locator import FaceLocator
from lipe.face.rotated_rect import RotatedRect
from lipe.gaze.normalization import normalize_face
from lipe.gaze.patches import PatchWindows, crop_eyes, extract_patches
from lipe.geometry import Array, angles_from_vector
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime
from lipe.training import augment
from lipe.training.augment_policy import augment_sample
from lipe.training.samples import TrainingSample, has_visible_eye

CHUNK_SIZE = 250
ORIGINAL_COPY, FLIPPED_COPY = 0, -1
"""The indices of the copies that are not augmented. Every odd copy is flipped horizontally."""
MIN_TRAINING_OPENNESS = 0.4  # Half-closed eyes are trained on, so that they do not read as a look down.
EYE_BAND_PROBABILITY = 0.15
SCALING_PROBABILITY = 0.5
ROI_JITTER_STDS = (0.02, 0.02, 0.05, 0.04)  # x and y in face widths, log size, and angle in radians


@dataclass(frozen=True)
class Features:
    """Arrays with one row for each of n faces."""

    landmarks: Array
    """(n, 956), normalized."""
    eye_crops: Array
    """uint8 (n, 2, 40, 64)."""
    rotations: Array
    """(n, 3, 3), from the virtual camera's frame to the real camera's."""
    head_angles: Array
    """(n, 2), pitch and yaw in radians, in the virtual camera's frame."""
    angles: Array
    """(n, 2), the gaze label: pitch and yaw in radians, in the virtual camera's frame.

    For an unlabeled sample, the change that the augmentation made to the gaze.
    """
    sample_indices: Array
    """(n,), the index of each row's sample in its data set."""
    copy_indices: Array
    """(n,)."""

    @property
    def flip_signs(self) -> Array:
        """(n, 2), the factors that convert pitch and yaw between each row and its unflipped image."""
        return np.where(self.copy_indices[:, None] % 2, np.float32([1, -1]), np.float32(1))

    def extract_patches(self, windows: PatchWindows) -> Array:
        """Return the Student's patches (n, 4, 8, 8)."""
        return map_in_chunks(functools.partial(extract_patches, windows=windows), self.eye_crops)

    def select_rows(self, rows: Array) -> Features:
        """Select `rows`, a mask or an array of indices."""
        return Features(**{name: values[rows] for name, values in vars(self).items()})


def concatenate_features(parts: Sequence[Features]) -> Features:
    """Concatenate the rows of `parts`, which must not be empty."""
    return Features(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


def compute_features(
    sample: TrainingSample, sample_index: int, generators: dict[int, Generator]
) -> list[Features]:
    """Return one row for each copy of `sample` with a face and a visible eye. `generators` is keyed by copy index."""
    if not has_visible_eye(sample.openness, sample.occlusion, MIN_TRAINING_OPENNESS):
        return []
    image = sample.read_pixels()
    original = _get_face_locator().locate_face(ArraySampler(image))
    if original is None:
        return []
    if np.isnan(sample.gaze).any():
        sample = replace(sample, gaze=-normalize_face(original.points, sample.camera).rotation[:, 2])
    rows = []
    for copy_index, rng in generators.items():
        pixels, labels, result = _create_copy(image, sample, original, copy_index, rng)
        if result:
            face = normalize_face(result.points, labels.camera)
            rows.append(
                Features(
                    landmarks=np.array([face.points.ravel()], np.float32),
                    eye_crops=crop_eyes(ArraySampler(pixels), face)[None],
                    rotations=np.array([face.rotation], np.float32),
                    head_angles=np.array([face.head_angles], np.float32),
                    angles=np.array([angles_from_vector(face.rotation.T @ labels.gaze)], np.float32),
                    sample_indices=np.array([sample_index]),
                    copy_indices=np.array([copy_index]),
                )
            )
    return rows


def _create_copy(
    image: Array, sample: TrainingSample, original: LandmarkResult, copy_index: int, rng: Generator
) -> tuple[Array, TrainingSample, LandmarkResult | None]:
    """Return the pixels, the labels and the landmarks of one copy of `image`, whose landmarks are `original`."""
    if copy_index == ORIGINAL_COPY:
        return image, sample, original
    roi, is_eye_band = original.roi, False
    if copy_index != FLIPPED_COPY:
        image, sample = augment_sample(image, original.points, sample, rng)
        if is_eye_band := rng.random() < EYE_BAND_PROBABILITY:
            gray = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
            image = augment.mask_to_eye_band(gray, original.points[landmarks.PUPILS, :2], rng)
        height, width = image.shape[:2]
        if rng.random() < SCALING_PROBABILITY:
            image, sample = augment.scale_anisotropically(image, sample, rng)
        roi = _jitter_roi(roi, image.shape[1] / width, image.shape[0] / height, rng)
    if copy_index % 2:
        image, sample = augment.flip_horizontally(image, sample)
        roi = roi.flip_horizontally(image.shape[1])
    locator, sampler = _get_face_locator(), ArraySampler(image)
    # As in a stream, known landmarks define the crop. Those of an eye band depend on the detector's guess.
    return (
        image,
        sample,
        locator.locate_face(sampler) if is_eye_band else locator.landmarker.fit_landmarks(sampler, roi),
    )


def _jitter_roi(roi: RotatedRect, scale_x: float, scale_y: float, rng: Generator) -> RotatedRect:
    dx, dy, log_scale, rotation = rng.normal(0, ROI_JITTER_STDS).tolist()
    size = roi.width * scale_y * math.exp(log_scale)
    return RotatedRect(
        roi.x * scale_x + dx * size, roi.y * scale_y + dy * size, size, size, roi.angle + rotation
    )


def map_in_chunks(function: Callable[..., Array], *arrays: Array) -> Array:
    """Apply `function` to `CHUNK_SIZE` rows of `arrays` at a time, to bound the size of its temporaries."""
    chunks = (slice(start, start + CHUNK_SIZE) for start in range(0, len(arrays[0]), CHUNK_SIZE))
    return np.concatenate([function(*(array[chunk] for array in arrays)) for chunk in chunks])


@functools.cache
def _get_face_locator() -> FaceLocator:
    return FaceLocator(Runtime())
